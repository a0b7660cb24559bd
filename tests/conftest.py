import logging
import os

import pytest

from genofit.cluster.threads import thread_environment

# Tests run side by side, so none may take every CPU.
os.environ.update(thread_environment(1))


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(autouse=True)
def notes_are_captured(caplog):
    caplog.set_level(logging.INFO, "genofit")
