import logging
from types import SimpleNamespace

from genofit import progress


def test_a_slow_first_item_does_not_inflate_the_time_left(monkeypatch, caplog):
    clock = iter([0, *range(60, 90)])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=clock.__next__))
    with caplog.at_level(logging.INFO, "genofit"):
        list(progress.progress(range(30), 30, "Passes"))
    assert caplog.messages == ["Passes: 1 of 30", "Passes: 16 of 30, about 14 s left"]
