"""Warnings as data."""

import logging

from genofit.notices import collecting, warn


def test_the_innermost_block_collects_a_notice_whatever_the_level_of_logging(caplog):
    caplog.set_level(logging.ERROR, logger="genofit")
    with collecting() as outer:
        with collecting() as inner:
            warn("first", "One.")
        warn("second", "Two.")
    assert [notice.kind for notice in inner] == ["first"]
    assert [notice.kind for notice in outer] == ["second"]
