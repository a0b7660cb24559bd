"""How many jobs a model's fit gets, how large they are, and what tiles they work on."""

import math
from dataclasses import dataclass, replace

import psutil

from genofit.cluster.resources import MAX_JOBS, MEMORY_MARGIN, Jobs, Machine
from genofit.costs import MB, Cost, Shape, Tiling
from genofit.genotypes.store.layout import TILE_SAMPLES
from genofit.models.method import GenomeMethod, Method
from genofit.steps.planning.sizing import EarlierRun, SizedJobs, Sizer

SCHEDULER_MB = 100  # of a dask scheduler that runs in the job
LOCAL_WORKERS = 4  # of `dask.scheduler: local`, in a cluster job that shares its node
GUESS_MARGIN = 1.2  # the room that each MB of guessed memory needs under a job's limit
LINK_STRETCH = 1.5  # a link may be longer than other jobs: it resumes from its checkpoint
MIN_LOCAL_SECONDS = 25  # of a trait; a shorter fit is too much Python for threads to share
THREAD_EFFICIENCY = 0.7  # what each further thread adds to a genome-wide fit's speed
MIN_THREADED_SECONDS = 600  # a shorter fit would wait longer for more CPUs than it saves


@dataclass(frozen=True)
class ChunkFitSizer(Sizer):
    """For a per-chunk model, whose jobs each fit a share of the chunks."""

    method: Method
    shape: Shape
    scheduler: str  # the config's `dask.scheduler`
    tiling: Tiling
    cost: Cost

    @classmethod
    def of(cls, machine: Machine, shape: Shape, method: Method, scheduler: str) -> "ChunkFitSizer":
        """Return the sizer with the largest tiles that fit on the machine.

        The memory that a user's own scikit-learn class needs is only a guess. So the cost includes
        as much of that guess as a job can have, and the rest is no reason to refuse the run.
        """

        def cost_with(tiling: Tiling) -> Cost:
            return method.cost(shape, tiling, threads=1)

        tiling = machine.tiling(cost_with, shape.samples, shape.chunk_variants)
        cost = cost_with(tiling)
        spare_mb = (machine.memory_limit or math.inf) - machine.request(cost) - SCHEDULER_MB
        granted_mb = max(0, min(cost.guessed_mb, spare_mb / GUESS_MARGIN))
        cost = replace(cost, memory_mb=cost.memory_mb + granted_mb)
        return cls(method, shape, scheduler, tiling, cost)

    def size(self, machine: Machine, step_name: str, earlier: EarlierRun) -> SizedJobs:
        """Return the jobs that share the chunks. Few chunks share their CPUs by threads instead."""
        task = f"fitting {self.method.name}"
        threads_per_chunk = self.method.useful_threads(self.shape)
        if self.method.uses_dask and self.scheduler != "threads":
            jobs = self._jobs_with_dask_workers(machine, task, earlier)
        elif threads_per_chunk > 1 and self.shape.chunks < machine.cpus:
            threads = machine.processes(self.cost, threads_per_chunk)
            n_jobs = earlier.batches or 1
            # Each thread runs a fit of its own, and so takes the memory of a process.
            jobs = machine.jobs(task, self.cost, n_jobs, threads=threads, processes=threads)
        else:
            jobs = machine.batched(task, self.cost, self.shape.chunks, earlier.batches)
        return SizedJobs(jobs, memory_is_guessed=not self.method.knows_its_memory)

    def _jobs_with_dask_workers(self, machine: Machine, task: str, earlier: EarlierRun) -> Jobs:
        """Return jobs that each run a dask scheduler, one job at a time.

        Workers outside the job may never arrive, so it is sized to do all its work without them.
        """
        cost = replace(self.cost, memory_mb=self.cost.memory_mb + SCHEDULER_MB)
        n_workers = 1
        n_processes = 1
        if self.scheduler == "local":
            wanted_workers = machine.cpus if _has_whole_machine(machine) else LOCAL_WORKERS
            n_workers = machine.processes(cost, wanted_workers)
            has_room_for_client = machine.fits(cost, n_workers + 1)
            n_processes = n_workers + 1 if has_room_for_client else n_workers
        needed_jobs = max(1, math.ceil(cost.seconds / n_workers / machine.longest_seconds))
        n_jobs = min(earlier.batches or needed_jobs, MAX_JOBS)
        return machine.jobs(task, cost, n_jobs, threads=n_workers, processes=n_processes)


@dataclass(frozen=True)
class GenomeFitSizer(Sizer):
    """For a genome-wide model. Each chain of jobs fits a share of the traits, a batch at a time."""

    method: GenomeMethod
    tiling: Tiling  # its traits are those of one batch
    cost: Cost
    n_batches: int
    threads: int  # of the process that fits one batch
    processes: int  # that fit batches side by side in one job
    most_chains: int

    @classmethod
    def of(cls, machine: Machine, shape: Shape, method: GenomeMethod) -> "GenomeFitSizer":
        """Return the sizer with the threads, tiles and batches of traits that suit the machine.

        Raises a `ConfigError` if the model needs more memory than the machine has.
        """
        memory_mb = machine.memory_limit or machine.max_memory_mb or _physical_memory_mb()
        # This machine's memory says nothing of a cluster's nodes.
        limit_mb = math.inf if machine.site and not machine.memory_limit else memory_mb
        overhead_mb = machine.request(Cost(seconds=0, memory_mb=0))
        method.check_memory(shape, (limit_mb - overhead_mb) / MEMORY_MARGIN)

        threads = _threads_per_batch(machine, shape, method)
        fits_at_once = machine.cpus // threads if _has_whole_machine(machine) else 1
        tiling = _genome_tiling(machine, shape, method, threads=threads, fits_at_once=fits_at_once)
        n_batches = math.ceil(shape.traits / tiling.traits)
        cost = method.cost(shape, tiling, threads)

        processes = machine.processes(cost, min(n_batches, fits_at_once)) if machine.packs else 1
        if machine.site:
            most_chains = MAX_JOBS
        else:
            fits_in_memory = int(memory_mb // machine.request(cost))
            most_chains = max(1, min(fits_at_once, fits_in_memory))
        return cls(method, tiling, cost, n_batches, threads, processes, most_chains)

    def size(self, machine: Machine, step_name: str, earlier: EarlierRun) -> SizedJobs:
        """Return the chains of jobs, each with enough links to keep within the site's time limit.

        A method that cannot resume from a checkpoint gets chains of one link.
        """
        n_rounds = math.ceil(self.n_batches / self.processes)
        n_chains = earlier.batches or min(n_rounds, self.most_chains)
        batches_in_turn = math.ceil(self.n_batches / self.processes / n_chains)
        speedup = 1 + THREAD_EFFICIENCY * (self.threads - 1)
        chain_seconds = batches_in_turn * self.cost.seconds / self.n_batches / speedup

        if earlier.links:
            n_links = earlier.links
        elif self.method.resumes:
            n_links = max(1, math.ceil(chain_seconds / (LINK_STRETCH * machine.longest_seconds)))
        else:
            n_links = 1

        jobs = machine.jobs(
            f"fitting {self.method.name}",
            self.cost,
            n_chains * n_links,
            threads=self.threads * self.processes,
            processes=self.processes,
        )
        minutes = machine.minutes_for(chain_seconds / n_links)
        n_running = min(self.n_batches, n_chains * self.processes)
        disk_mb = jobs.disk_mb + n_running * self.cost.scratch_mb
        jobs = replace(jobs, minutes=minutes, processes=self.processes, disk_mb=disk_mb)
        return SizedJobs(jobs, links=n_links)


def _threads_per_batch(machine: Machine, shape: Shape, method: GenomeMethod) -> int:
    """Return how many threads fit one batch of traits: all that it can use, unless it is short."""
    one_trait = replace(shape, traits=1)
    seconds_per_trait = method.cost(one_trait, Tiling(TILE_SAMPLES, traits=1), 1).seconds
    batch = _largest_batch(shape, method)
    threads = min(machine.cpus, method.useful_threads(batch))
    if not _has_whole_machine(machine):
        return min(threads, math.ceil(seconds_per_trait * batch.traits / MIN_THREADED_SECONDS))
    if seconds_per_trait < MIN_LOCAL_SECONDS:
        cpus_per_trait = machine.cpus // shape.traits
        return max(1, min(threads, cpus_per_trait))
    return threads


def _genome_tiling(
    machine: Machine, shape: Shape, method: GenomeMethod, threads: int, fits_at_once: int
) -> Tiling:
    """Return the samples in a tile, and the traits in a batch, of a genome-wide fit.

    A batch is as large as the method and the memory allow, but small enough that there is one for
    each of the `fits_at_once` that the machine can run. A joint model has all traits in one batch.
    """
    batch = _largest_batch(shape, method)

    def cost_with(tiling: Tiling) -> Cost:
        return method.cost(batch, tiling, threads)

    largest = machine.tiling(cost_with, TILE_SAMPLES, 1)
    if method.is_joint:
        return Tiling(largest.samples, shape.traits)
    even_share = math.ceil(shape.traits / fits_at_once)
    return Tiling(largest.samples, min(batch.traits, largest.traits, even_share))


def _largest_batch(shape: Shape, method: GenomeMethod) -> Shape:
    """Return the shape with only as many traits as the method fits together."""
    return replace(shape, traits=min(shape.traits, method.most_together(shape)))


def _has_whole_machine(machine: Machine) -> bool:
    """Return whether all of a machine's CPUs are ours: locally, or on a site of whole nodes."""
    return machine.site is None or machine.packs


def _physical_memory_mb() -> float:
    return psutil.virtual_memory().total / MB
