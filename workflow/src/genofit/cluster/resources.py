"""Cuts a step's cost into jobs that fit the machine or the cluster."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from genofit.cluster.commands import tightest
from genofit.cluster.site import Site
from genofit.costs import SMALLEST_TILES, Cost, Tiling
from genofit.errors import ConfigError

SNAKEMAKE_MB = 335  # a cluster job also holds two Snakemake processes of 160 MB, and srun
# A cost is an estimate, so a job asks for this many times its memory and its time, and then some.
MEMORY_MARGIN = 1.1
TIME_MARGIN = 4
SPARE_MINUTES = 10
GROWTH_PER_RETRY = 2  # of a job's memory and time
JOB_SECONDS = 300  # of work in a cluster job: long enough to hide its start-up
MAX_JOBS = 200  # of one step: few enough to queue
START_UPS_PER_LOCAL_JOB = 2  # a local job's work lasts at least this many times its start-up
# A step within both of these is not worth a wait in the queue.
LOGIN_SECONDS = 60
LOGIN_MB = 1000
UNKNOWN_MB_PER_CPU = 1000  # assumed where Slurm does not know its nodes' memory
# The largest tiles, which are halved until a job fits.
TILE_MB = 250
MAX_TRAIT_BATCH = 16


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
    """Where a run's jobs go: to a Slurm site, or without one to this machine's cores."""

    cores: int  # of a local run
    site: Site | None = None
    max_memory_mb: int | None = None  # the config's cap on one job

    @property
    def memory_limit(self) -> int | None:
        """The most MB that a cluster job may ask for. None in a local run, or if it is unknown."""
        if self.site is None:
            return None
        return tightest(self.max_memory_mb, self.site.memory_mb)

    @property
    def packs(self) -> bool:
        """Whether each job gets a whole node, and so should fill it with work."""
        return self.site is not None and self.site.whole_node

    @property
    def cpus(self) -> int:
        """The most CPUs that one job can have."""
        return self.site.cpus if self.site else self.cores

    @property
    def longest_seconds(self) -> float:
        """The most work to plan for one job, so that it keeps to the time limit with a margin."""
        if self.site and self.site.minutes:
            return 60 * self.site.minutes / TIME_MARGIN
        return math.inf

    def request(self, cost: Cost, processes: int = 1) -> int:
        """Return the MB that a job asks for, to run so many processes of this cost at once."""
        memory_mb = _with_memory_margin(cost, processes)
        if self.site:
            memory_mb += SNAKEMAKE_MB
        return memory_mb

    def fits(self, cost: Cost, processes: int = 1) -> bool:
        """Return whether one job can have the memory for so many processes of this cost."""
        return self.request(cost, processes) <= (self.memory_limit or math.inf)

    def tiling(self, cost: Callable[[Tiling], Cost], n_samples: int, width: int) -> Tiling:
        """Return the largest tiles whose cost fits a job's memory, or else the smallest tiles.

        A tile holds `width` bytes of each of its samples.
        """
        least_samples = SMALLEST_TILES.samples
        most_samples = min(n_samples, TILE_MB * 10**6 // width)
        tiling = Tiling(samples=max(least_samples, most_samples), traits=MAX_TRAIT_BATCH)
        while not self.fits(cost(tiling)) and tiling != SMALLEST_TILES:
            tiling = Tiling(
                samples=max(least_samples, tiling.samples // 2),
                traits=max(1, tiling.traits // 2),
            )
        return tiling

    def processes(self, cost: Cost, most: int) -> int:
        """Return how many processes of this cost one job can hold: from 1 up to `most`."""
        processes = min(most, self.cpus)
        if self.site:
            limit_mb = self.memory_limit or UNKNOWN_MB_PER_CPU * self.cpus
            mb_per_process = MEMORY_MARGIN * cost.memory_mb
            processes = min(processes, int((limit_mb - SNAKEMAKE_MB) / mb_per_process))
        return max(1, processes)

    def single(self, step: str, cost: Cost) -> Jobs:
        """Return one job for a whole step, which runs on the login node if it is small."""
        return self.small_on_login_node(self.jobs(step, cost, count=1), cost)

    def small_on_login_node(self, jobs: Jobs, cost: Cost) -> Jobs:
        """Return the jobs moved to the login node if their cost is small, or else as they are."""
        if cost.seconds > LOGIN_SECONDS or cost.memory_mb > LOGIN_MB:
            return jobs
        memory_mb = _with_memory_margin(cost, processes=1)
        return replace(jobs, on_login_node=True, threads=1, memory_mb=memory_mb)

    def batched(self, step: str, cost: Cost, units: int, count: int | None = None) -> Jobs:
        """Return the jobs among which a step's independent units of work are shared.

        `count` fixes their number, as is needed when some of them have run already.
        """
        processes = self.processes(cost, most=units) if self.packs else 1
        if not count:
            jobs_with_work = units // processes
            count = max(1, min(self._worthwhile_jobs(cost, processes), jobs_with_work))
        return self.jobs(step, cost, count, threads=processes, processes=processes)

    def jobs(self, step: str, cost: Cost, count: int, threads: int = 1, processes: int = 1) -> Jobs:
        """Return `count` jobs that share a step's cost evenly. Raises if one would not fit."""
        memory_mb = self.request(cost, processes)
        if not self.fits(cost, processes):
            raise self._too_large_error(step, memory_mb)
        return Jobs(
            count=count,
            threads=threads,
            memory_mb=memory_mb,
            minutes=self.minutes_for(cost.seconds / count / threads),
            cpu_seconds=cost.seconds,
            disk_mb=cost.disk_mb,
        )

    def minutes_for(self, seconds: float) -> int:
        """Return the time limit that a job first asks for, if it should take so many seconds."""
        wanted_minutes = SPARE_MINUTES + math.ceil(TIME_MARGIN * seconds / 60)
        return self.minutes(wanted_minutes, attempt=1)

    def memory_mb(self, first_mb: int, attempt: int) -> int:
        """Return the memory for a job's attempt, counted from 1, within the site's bounds."""
        least_mb = self.site.least_mb if self.site else 0
        return max(least_mb, _grown_by_retries(first_mb, attempt, self.memory_limit))

    def job_cpus(self, threads: int, first_mb: int, attempt: int) -> int:
        """Return the CPUs for a job's attempt: its threads, or more if memory comes with CPUs."""
        if self.site is None:
            return threads
        return self.site.cpus_for(threads, self.memory_mb(first_mb, attempt))

    def minutes(self, first_minutes: int, attempt: int) -> int:
        """Return the time limit for a job's attempt, counted from 1, within the site's."""
        limit = self.site.minutes if self.site else None
        return _grown_by_retries(first_minutes, attempt, limit)

    def _worthwhile_jobs(self, cost: Cost, processes: int) -> int:
        """Return into how many jobs it pays to cut this cost, which may be 0 for a small one."""
        if self.site is None:
            least_job_seconds = START_UPS_PER_LOCAL_JOB * cost.start_seconds
            return min(self.cores, int(cost.seconds // least_job_seconds))
        wall_seconds = cost.seconds / processes
        jobs_for_speed = min(MAX_JOBS, int(wall_seconds // JOB_SECONDS))
        jobs_for_time_limit = math.ceil(wall_seconds / self.longest_seconds)
        return max(jobs_for_speed, jobs_for_time_limit)

    def _too_large_error(self, step: str, needed_mb: int) -> ConfigError:
        """Return the error for a step that needs too much memory, under the key that limits it."""
        problem = f"{step} needs {needed_mb:,} MB even with the smallest tiles"
        or_select_less = "or select fewer samples or a smaller `chunks.variants`."
        if self.memory_limit == self.max_memory_mb:
            return ConfigError(
                "cluster.max_memory_mb",
                f"{problem}, and this allows {self.max_memory_mb:,}.\n"
                f"Raise it to {needed_mb}, {or_select_less}",
            )
        return ConfigError(
            "cluster.partition",
            f"{problem}, and a job here can have {self.memory_limit:,}.\n"
            f"Choose a partition with more memory, {or_select_less}",
        )


def _with_memory_margin(cost: Cost, processes: int) -> int:
    """Return the whole MB that so many processes of this cost take, with the safety margin."""
    return math.ceil(MEMORY_MARGIN * cost.memory_mb * processes)


def _grown_by_retries(first_amount: int, attempt: int, limit: int | None) -> int:
    """Return an amount as it has grown by this attempt, counted from 1, but at most `limit`."""
    amount: int = first_amount * GROWTH_PER_RETRY ** (attempt - 1)
    return min(amount, limit) if limit else amount
