"""How many jobs a model's fit gets, and how large."""

import math
from dataclasses import replace
from typing import cast

from genofit.cluster.resources import MAX_JOBS, Jobs, Machine
from genofit.costs import Cost, Shape, Tiling
from genofit.genotypes.store.layout import TILE_SAMPLES
from genofit.models.method import GenomeMethod, Method
from genofit.steps.planning.stages import Sizer

SCHEDULER_MB, LOCAL_WORKERS = 100, 4
LINK_STRETCH = 1.5  # a link may be longer than other jobs: it resumes from its checkpoint
THREAD_EFFICIENCY = 0.7  # of a genome-wide fit
MIN_THREADED_SECONDS = 600  # a shorter fit would wait longer for more CPUs than it saves


def size_chunks(
    machine: Machine, shape: Shape, method: Method, scheduler: str
) -> tuple[Tiling, Sizer]:
    step, choices = f"fitting {method.name}", method.useful_threads(shape.folds)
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


def size_chains(machine: Machine, shape: Shape, method: Method) -> tuple[Tiling, Sizer]:
    """Each chain of jobs fits a batch of traits."""
    alone = method.cost(replace(shape, traits=1), Tiling(TILE_SAMPLES, 1), 1).seconds
    threads = min(machine.cpus, method.useful_threads(shape.folds))
    if not machine.site:
        threads = max(1, min(threads, machine.cores // shape.traits))
    elif alone < MIN_THREADED_SECONDS and not machine.packs:
        threads = 1
    tiling = machine.tiling(lambda t: method.cost(shape, t, threads), TILE_SAMPLES, 1)
    cost, side_by_side = method.cost(shape, tiling, threads), 1
    if machine.packs:
        side_by_side = machine.processes(cost, min(shape.traits, machine.cpus // threads))

    def size(count: int | None, links: int | None) -> tuple[Jobs, int]:
        most = MAX_JOBS if machine.site else machine.cores
        count = count or min(math.ceil(shape.traits / side_by_side), most)
        in_turn = math.ceil(shape.traits / side_by_side / count)
        seconds = in_turn * alone / (1 + THREAD_EFFICIENCY * (threads - 1))
        needed = math.ceil(seconds / (LINK_STRETCH * machine.longest_seconds))
        links = links or max(1, needed * cast(GenomeMethod, method).resumes)
        step = f"fitting {method.name}"
        jobs = machine.jobs(step, cost, count * links, threads * side_by_side, side_by_side)
        return replace(jobs, minutes=machine.minutes_for(seconds / links)), links

    return tiling, size
