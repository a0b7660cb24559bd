"""How many jobs a model's fit gets, and how large."""

import math
from dataclasses import replace

import psutil

from genofit.cluster.resources import MAX_JOBS, MEMORY_MARGIN, Jobs, Machine
from genofit.costs import MB, Cost, Shape, Tiling
from genofit.genotypes.store.layout import TILE_SAMPLES
from genofit.models.method import GenomeMethod, Method
from genofit.steps.planning.stages import Sizer

SCHEDULER_MB, LOCAL_WORKERS = 100, 4
LINK_STRETCH = 1.5  # a link may be longer than other jobs: it resumes from its checkpoint
MIN_LOCAL_SECONDS = 25  # of a trait; a shorter fit is too much Python for threads to share
THREAD_EFFICIENCY = 0.7  # of a genome-wide fit
MIN_THREADED_SECONDS = 600  # a shorter fit would wait longer for more CPUs than it saves


def size_chunks(
    machine: Machine, shape: Shape, method: Method, scheduler: str
) -> tuple[Tiling, Sizer]:
    step, choices = f"fitting {method.name}", method.useful_threads(shape)
    tiling = machine.tiling(lambda t: method.cost(shape, t, 1), shape.samples, shape.chunk_variants)
    cost = method.cost(shape, tiling, 1)
    room = ((machine.memory_limit or math.inf) - machine.request(cost) - SCHEDULER_MB) / 1.2
    cost = replace(cost, memory_mb=cost.memory_mb + max(0, min(cost.guessed_mb, room)))

    def size(count: int | None, _: int | None) -> tuple[Jobs, int]:
        if method.uses_dask and scheduler != "threads":
            return _size_owner(machine, step, cost, scheduler, count), 0
        if choices > 1 and shape.chunks < machine.cpus:
            threads = machine.processes(cost, choices)
            return machine.jobs(step, cost, count or 1, threads, threads), 0
        return machine.batched(step, cost, shape.chunks, count), 0

    return tiling, size


def _size_owner(machine: Machine, step: str, cost: Cost, scheduler: str, count: int | None) -> Jobs:
    """One job at a time owns the scheduler. It must be able to do all the work by itself."""
    cost, workers = replace(cost, memory_mb=cost.memory_mb + SCHEDULER_MB), 1
    if scheduler == "local":
        workers = machine.cpus if machine.packs or not machine.site else LOCAL_WORKERS
        workers = machine.processes(cost, workers)
    count = count or max(1, math.ceil(cost.seconds / workers / machine.longest_seconds))
    with_client = workers + (scheduler == "local" and machine.fits(cost, workers + 1))
    return machine.jobs(step, cost, min(count, MAX_JOBS), workers, with_client)


def size_chains(machine: Machine, shape: Shape, method: GenomeMethod) -> tuple[Tiling, Sizer]:
    """Each chain of jobs fits a share of the traits, a batch at a time."""
    own = machine.memory_limit or machine.max_memory_mb or psutil.virtual_memory().total / MB
    limit = own if machine.memory_limit or not machine.site else math.inf
    method.check_memory(shape, (limit - machine.request(Cost(0, 0))) / MEMORY_MARGIN)
    alone = method.cost(replace(shape, traits=1), Tiling(TILE_SAMPLES, 1), 1).seconds
    batch = replace(shape, traits=min(shape.traits, method.most_together(shape)))
    threads = min(machine.cpus, method.useful_threads(batch))
    if machine.site and not machine.packs:
        threads = min(threads, math.ceil(alone * batch.traits / MIN_THREADED_SECONDS))
    elif alone < MIN_LOCAL_SECONDS:
        threads = max(1, min(threads, machine.cpus // shape.traits))
    tiling = machine.tiling(lambda t: method.cost(batch, t, threads), TILE_SAMPLES, 1)
    room = machine.cpus // threads if machine.packs or not machine.site else 1
    together = min(batch.traits, tiling.traits, math.ceil(shape.traits / room))
    together = shape.traits if method.is_joint else together
    tiling, batches = Tiling(tiling.samples, together), math.ceil(shape.traits / together)
    cost = method.cost(shape, tiling, threads)
    side_by_side = machine.processes(cost, min(batches, room)) if machine.packs else 1
    room = max(1, min(room, int(own // machine.request(cost))))

    def size(count: int | None, links: int | None) -> tuple[Jobs, int]:
        count = count or min(math.ceil(batches / side_by_side), MAX_JOBS if machine.site else room)
        seconds = math.ceil(batches / side_by_side / count) * cost.seconds / batches
        seconds /= 1 + THREAD_EFFICIENCY * (threads - 1)
        needed = math.ceil(seconds / (LINK_STRETCH * machine.longest_seconds))
        links = links or max(1, needed * method.resumes)
        step = f"fitting {method.name}"
        jobs = machine.jobs(step, cost, count * links, threads * side_by_side, side_by_side)
        minutes = machine.minutes_for(seconds / links)
        return replace(jobs, minutes=minutes, processes=side_by_side), links

    return tiling, size
