import logging
import os
import re
import sys

import pytest

from genofit.cluster.threads import thread_environment

# Tests run side by side, so none may take every CPU.
os.environ.update(thread_environment(1))


SLOW_PROGRAMS = re.compile(r"\b(snakemake|munged|mungekey|slurmctld)\b")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="skip whole runs and slow tests")


def pytest_configure(config):
    if config.getoption("--quick"):
        sys.addaudithook(skip_on_launching_a_slow_program)


def pytest_runtest_setup(item):
    if item.config.getoption("--quick") and item.get_closest_marker("slow"):
        pytest.skip("it is marked as slow")


def skip_on_launching_a_slow_program(event, arguments):
    """This way no test needs a mark, which could be forgotten."""
    if event == "subprocess.Popen" and SLOW_PROGRAMS.search(" ".join(map(str, arguments[1]))):
        pytest.skip("it launches Snakemake or Slurm")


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
