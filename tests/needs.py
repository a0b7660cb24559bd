"""What some tests need from the machine. Without it they skip; in CI they fail."""

import os
import shutil
from pathlib import Path

import pytest

COHORTS = ["maize_drops", "mice", "mouse_hs1940", "pine", "salmon", "soynam", "wheat"]


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI may not skip: {reason}")
    pytest.skip(reason)


def cohort(name):
    """The folder of a real cohort."""
    root = os.environ.get("GENOFIT_DATA")
    if not root or not (Path(root) / name).is_dir():
        unavailable(f"set GENOFIT_DATA to the folder that holds the cohort {name}")
    return (Path(root) / name).resolve()


def program(name):
    path = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if path is None:
        unavailable(f"{name} is not installed")
    return path


def formats(name):
    """A folder of public files, which lies beside the cohorts."""
    return cohort(f"../formats/{name}")
