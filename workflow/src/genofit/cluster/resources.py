"""Cutting a step's cost into jobs that fit the machine or the cluster."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from genofit.cluster.commands import tightest
from genofit.cluster.site import Site
from genofit.costs import SMALLEST_TILES, Cost, Tiling
from genofit.errors import ConfigError

SNAKEMAKE_MB = 335  # a cluster job also holds two Snakemake processes of 160 MB, and srun
MEMORY_MARGIN = 1.1
TIME_MARGIN, SPARE_MINUTES = 3, 10
GROWTH_PER_RETRY = 2
JOB_SECONDS, MAX_JOBS = 300, 200  # of one step: long enough to hide start-up, few enough to queue
LOGIN_SECONDS, LOGIN_MB = 60, 1000  # a smaller step is not worth a wait in the queue
UNKNOWN_MB_PER_CPU = 1000
TILE_MB, MAX_TRAIT_BATCH = 250, 16


@dataclass(frozen=True)
class Jobs:
    """The jobs of one step, all of one size."""

    count: int
    threads: int
    memory_mb: int
    minutes: int
    cpu_seconds: float  # of all of them
    disk_mb: float
    on_login_node: bool = False
    processes: int = 1  # that share the threads of a genome-wide fit


@dataclass(frozen=True)
class Machine:
    cores: int  # of a local run
    site: Site | None = None
    max_memory_mb: int | None = None

    @property
    def memory_limit(self) -> int | None:
        return tightest(self.max_memory_mb, self.site.memory_mb) if self.site else None

    @property
    def packs(self) -> bool:
        return self.site is not None and self.site.whole_node

    @property
    def cpus(self) -> int:
        return self.site.cpus if self.site else self.cores

    @property
    def longest_seconds(self) -> float:
        """The most work to plan for one job."""
        minutes = self.site.minutes if self.site else None
        return 60 * minutes / TIME_MARGIN if minutes else math.inf

    def request(self, cost: Cost, processes: int = 1) -> int:
        return math.ceil(MEMORY_MARGIN * cost.memory_mb * processes) + SNAKEMAKE_MB * bool(
            self.site
        )

    def fits(self, cost: Cost, processes: int = 1) -> bool:
        return self.request(cost, processes) <= (self.memory_limit or math.inf)

    def tiling(self, cost: Callable[[Tiling], Cost], n_samples: int, width: int) -> Tiling:
        """The largest tiles that fit, or else the smallest."""
        least = SMALLEST_TILES.samples
        tiling = Tiling(max(least, min(n_samples, TILE_MB * 10**6 // width)), MAX_TRAIT_BATCH)
        while not self.fits(cost(tiling)) and tiling != SMALLEST_TILES:
            tiling = Tiling(max(least, tiling.samples // 2), max(1, tiling.traits // 2))
        return tiling

    def processes(self, cost: Cost, most: int) -> int:
        """How many processes one job can hold, of at most `most`."""
        limit = self.memory_limit or UNKNOWN_MB_PER_CPU * self.cpus
        room = (limit - SNAKEMAKE_MB) / (MEMORY_MARGIN * cost.memory_mb) if self.site else most
        return max(1, min(most, self.cpus, int(room)))

    def single(self, step: str, cost: Cost) -> Jobs:
        return self.small_on_login_node(self.jobs(step, cost, count=1), cost)

    def small_on_login_node(self, jobs: Jobs, cost: Cost) -> Jobs:
        if cost.seconds <= LOGIN_SECONDS and cost.memory_mb <= LOGIN_MB:
            memory = self.request(cost) - SNAKEMAKE_MB * bool(self.site)
            return replace(jobs, on_login_node=True, threads=1, memory_mb=memory)
        return jobs

    def batched(self, step: str, cost: Cost, units: int, count: int | None = None) -> Jobs:
        """For work in independent units. `count` is set when some jobs have run already."""
        processes = self.processes(cost, units) if self.packs else 1
        if self.site:
            seconds = cost.seconds / processes
            wanted = min(MAX_JOBS, seconds // JOB_SECONDS)
            wanted = max(wanted, math.ceil(seconds / self.longest_seconds))
        else:
            wanted = min(self.cores, cost.seconds // (2 * cost.start_seconds))
        count = count or int(max(1, min(wanted, units // processes)))
        return self.jobs(step, cost, count, processes, processes)

    def jobs(self, step: str, cost: Cost, count: int, threads: int = 1, processes: int = 1) -> Jobs:
        memory = self.request(cost, processes)
        if not self.fits(cost, processes):
            raise self._too_large(step, memory)
        minutes = self.minutes_for(cost.seconds / count / threads)
        return Jobs(count, threads, memory, minutes, cost.seconds, cost.disk_mb)

    def minutes_for(self, seconds: float) -> int:
        return self.minutes(SPARE_MINUTES + math.ceil(TIME_MARGIN * seconds / 60), attempt=1)

    def memory_mb(self, first: int, attempt: int) -> int:
        return max(
            _grown(first, attempt, self.memory_limit), self.site.least_mb if self.site else 0
        )

    def job_cpus(self, threads: int, first_mb: int, attempt: int) -> int:
        """More than its threads, where a job's memory comes with its CPUs."""
        memory = self.memory_mb(first_mb, attempt)
        return self.site.cpus_for(threads, memory) if self.site else threads

    def minutes(self, first: int, attempt: int) -> int:
        return _grown(first, attempt, self.site.minutes if self.site else None)

    def _too_large(self, step: str, needed: int) -> ConfigError:
        problem = f"{step} needs {needed:,} MB even with the smallest tiles"
        less = "or select fewer samples or a smaller `chunks.variants`."
        if self.memory_limit == self.max_memory_mb:
            return ConfigError(
                "cluster.max_memory_mb",
                f"{problem}, and this allows {self.max_memory_mb:,}.\nRaise it to {needed}, {less}",
            )
        return ConfigError(
            "cluster.partition",
            f"{problem}, and a job here can have {self.memory_limit:,}.\n"
            f"Choose a partition with more memory, {less}",
        )


def _grown(first: int, attempt: int, limit: int | None) -> int:
    wanted: int = first * GROWTH_PER_RETRY ** (attempt - 1)
    return min(wanted, limit or wanted)
