"""How a job's threads share the work: by vector of chains, and within one by stripe of rows."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from genofit.models.bayes import barrier
from genofit.models.bayes.gibbs import Crew
from genofit.models.bayes.lanes import vectors
from genofit.models.bayes.layout import BLOCK, LANES
from genofit.models.bayes.race import Race

SWEEP_SHARE = 0.2  # of a stripe's time: what every thread of a crew repeats


class Threads(ThreadPoolExecutor):
    def __init__(self, count: int) -> None:
        super().__init__(count)
        self.count, self._race = count, Race()

    def run(self, tasks: Iterable[Callable[[], Any]]) -> list[Any]:
        if self.count == 1:
            return [task() for task in tasks]
        return list(self.map(lambda task: task(), tasks))

    def visit(self, visitors: Sequence[Callable[..., None]], stripes: int) -> None:
        """A crew meets at every block, so where other work interrupts its cores, as on a busy
        virtual machine, one thread alone is faster. Both give the same bits."""
        size = self._race.choose([crew_size(self.count, len(visitors), stripes), 1])
        started = time.perf_counter()
        self._visit_in_crews(size, visitors, stripes)
        self._race.record(size, time.perf_counter() - started)

    def _visit_in_crews(
        self, size: int, visitors: Sequence[Callable[..., None]], stripes: int
    ) -> None:
        """Tasks start in order, and no crew is larger than the pool, so each crew gets together."""
        crews = [_crew(size, stripes) for _ in visitors]

        def work(visitor: Callable[..., None], crew: Crew, thread: int) -> None:
            try:
                visitor(crew, thread)
            finally:
                crew.reached[thread * barrier.APART] = barrier.OPEN

        try:
            self.run(
                partial(work, visitor, crew, thread)
                for visitor, crew in zip(visitors, crews, strict=True)
                for thread in range(size)
            )
        finally:  # after Ctrl-C, a thread may be waiting for one that will never start
            for crew in crews:
                crew.reached[:] = barrier.OPEN


def _crew(size: int, stripes: int) -> Crew:
    products = vectors(2 * stripes * BLOCK).reshape(2, stripes, BLOCK, LANES)
    return Crew(size, barrier.counters(size), barrier.counters(stripes), products)


def crew_size(threads: int, n_vectors: int, stripes: int) -> int:
    def duration(size: int) -> float:
        return math.ceil(n_vectors / (threads // size)) * (math.ceil(stripes / size) + SWEEP_SHARE)

    return min(range(1, min(threads, stripes) + 1), key=duration)
