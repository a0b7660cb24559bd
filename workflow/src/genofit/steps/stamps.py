"""Whether a user's file is still the one that the plan was made from."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from genofit.errors import UserError
from genofit.files import file_digest

BY_TIME = "time "


def time_stamp(path: Path) -> str:
    """For genotypes, which are too large to digest."""
    status = path.stat()
    return f"{BY_TIME}{status.st_mtime_ns} {status.st_size}"


def has_changed(name: str, stamp: str) -> bool:
    restamp = time_stamp if stamp.startswith(BY_TIME) else file_digest
    return not Path(name).is_file() or restamp(Path(name)) != stamp


@contextmanager
def unchanged(stamps: Mapping[str, str]) -> Iterator[None]:
    """The times also catch an edit that is undone before the job ends."""
    times = {name: time_stamp(Path(name)) for name in stamps}
    _refuse_changes(stamps)
    try:
        yield
    finally:  # a half-written table may be why the job failed
        _refuse_changes(times)
        _refuse_changes(stamps)


def _refuse_changes(stamps: Mapping[str, str]) -> None:
    for name, stamp in stamps.items():
        if has_changed(name, stamp):
            raise UserError(f"{name} has changed since this run began.\nRun again.")
