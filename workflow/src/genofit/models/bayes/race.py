"""The fastest of several ways to do a repeated task, on a machine whose load changes."""

from collections import defaultdict, deque
from collections.abc import Sequence
from statistics import median

TRIES = 3  # one alone may have met a compiler or a page fault
PATIENCE = 50  # a slower way is tried again after this many times its own duration


class Race:
    def __init__(self) -> None:
        self._latest: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=TRIES))
        self._rested: dict[int, float] = defaultdict(float)

    def choose(self, ways: Sequence[int]) -> int:
        due = (way for way in ways if self._rested[way] >= PATIENCE * self._usual(way))
        return next(due, min(ways, key=self._usual))

    def record(self, way: int, seconds: float) -> None:
        self._latest[way].append(seconds)
        for other in self._rested:
            self._rested[other] += seconds
        self._rested[way] = 0

    def _usual(self, way: int) -> float:
        return median(self._latest[way]) if len(self._latest[way]) == TRIES else 0
