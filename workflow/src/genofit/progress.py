"""Progress lines for long work: sparse enough for a job's log."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

log = logging.getLogger(__name__)
Item = TypeVar("Item")
QUIET_SECONDS = 15.0


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """The first item does not count towards the pace, as it may compile the code."""
    start = last = warm = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        warm = now if done == 1 else warm
        # The longer the work, the rarer the lines.
        if now - last >= max(QUIET_SECONDS, (now - start) / 20) and done < total:
            text = f"{label}: {done:,} of {total:,}"
            if done > 1:
                text += f", about {duration((now - warm) / (done - 1) * (total - done))} left"
            log.info(text)
            last = now
