"""How many jobs each step of a run gets, and how large."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from genofit.cluster import costs
from genofit.cluster.costs import Shape
from genofit.cluster.resources import MAX_JOBS, Jobs, Machine
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.store.layout import SHARD_VARIANTS, TILE_SAMPLES
from genofit.models.bayes.cost import useful_threads
from genofit.steps.plan import Model
from genofit.steps.planning.conversion import earlier_count

SCHEDULER_MB, LOCAL_WORKERS = 100, 4
LINK_STRETCH = 1.5  # a link may be longer than other jobs: it resumes from its checkpoint
THREAD_EFFICIENCY = 0.7  # of a bayes fit
MIN_THREADED_SECONDS = 600  # a shorter fit would wait longer for more CPUs than it saves


def size_conversion(
    machine: Machine, shape: Shape, cohort: Cohort, count: int | None
) -> dict[str, Jobs]:
    jobs = {}
    if count != 0:
        reordered = cohort.outline["reordered"]
        shards = math.ceil(shape.all_variants / SHARD_VARIANTS)
        jobs["init_store"] = machine.single("init_store", costs.init_store(shape))
        cost = costs.convert(shape, reordered)
        jobs["convert_partition"] = machine.batched("convert_partition", cost, shards, count)
    return jobs | {"finalise_store": machine.single("finalise_store", costs.finalise_store(shape))}


def size_analysis(machine: Machine, shape: Shape, config: dict[str, Any]) -> dict[str, Jobs]:
    filters_calls = config["samples"]["max_missing"] < 1
    scans = 2 if filters_calls else int(shape.samples < shape.all_samples)
    steps = {
        "select_subset": costs.select(shape, scans, config["covariates"]["pcs"]),
        "check_relatives": costs.check_relatives(shape),
        "aggregate_r2": costs.aggregate(shape, len(config["models"])),
        "write_report": costs.report(shape, len(config["models"])),
    }
    return {step: machine.single(step, cost) for step, cost in steps.items()}


def size_model(
    machine: Machine, shape: Shape, model: Model, work: Path, scheduler: str
) -> tuple[Model, dict[str, Jobs]]:
    shape, folder = replace(shape, traits=len(model.traits)), work / model.folder
    if model.per_chunk:
        model, fitting = _size_chunks(machine, shape, model, folder, scheduler)
        jobs = {"fit_chunks": fitting}
    else:
        model, fitting = _size_chain(machine, shape, model, folder)
        jobs = {"fit_genome": fitting}
    if model.per_chunk and model.genome_wide:
        cost, count = costs.stack_chunks(shape), earlier_count(folder, "stack_chunks")
        stacking = machine.batched("stack_chunks", cost, shape.traits, count)
        jobs["stack_chunks"] = machine.small_on_login_node(stacking, cost)
    if model.genome_wide:
        jobs["write_model"] = machine.single("write_model", costs.write_tables(shape))
    return model, {f"{step}/{model.stem}": each for step, each in jobs.items()}


def _size_chunks(
    machine: Machine, shape: Shape, model: Model, folder: Path, scheduler: str
) -> tuple[Model, Jobs]:
    kind, step = model.settings["estimator"], f"fitting {model.name}"
    choices = math.prod(map(len, model.settings["grid"].values()))

    def cost_of(tiling: costs.Tiling) -> costs.Cost:
        return costs.fit_chunks(shape, kind, choices, tiling)

    tiling = machine.tiling(cost_of, shape.samples, shape.chunk_variants)
    cost, count = cost_of(tiling), earlier_count(folder, "fit_chunks")
    if model.uses_dask and scheduler != "threads":
        jobs = _size_owner(machine, step, cost, scheduler, count)
    elif choices > 1 and shape.chunks < machine.cpus:
        threads = machine.processes(cost, choices)
        jobs = machine.jobs(step, cost, count or 1, threads, threads)
    else:
        jobs = machine.batched(step, cost, shape.chunks, count)
    return replace(model, tile_samples=tiling.samples, trait_batch=tiling.traits), jobs


def _size_owner(
    machine: Machine, step: str, cost: costs.Cost, scheduler: str, count: int | None
) -> Jobs:
    """One job at a time owns the scheduler. It must be able to do all the work by itself."""
    cost, workers = replace(cost, memory_mb=cost.memory_mb + SCHEDULER_MB), 1
    if scheduler == "local":
        workers = machine.cpus if machine.packs or not machine.site else LOCAL_WORKERS
        workers = machine.processes(cost, workers)
    count = count or max(1, math.ceil(cost.seconds / workers / machine.longest_seconds))
    with_client = workers + (scheduler == "local" and machine.fits(cost, workers + 1))
    return machine.jobs(step, cost, min(count, MAX_JOBS), workers, with_client)


def _size_chain(machine: Machine, shape: Shape, model: Model, folder: Path) -> tuple[Model, Jobs]:
    alone = costs.fit_genome(replace(shape, traits=1), costs.Tiling(TILE_SAMPLES, 1), 1).seconds
    threads = min(machine.cpus, useful_threads(shape.folds))
    if not machine.site:
        threads = max(1, min(threads, machine.cores // shape.traits))
    elif alone < MIN_THREADED_SECONDS and not machine.packs:
        threads = 1
    tiling = machine.tiling(lambda t: costs.fit_genome(shape, t, threads), TILE_SAMPLES, 1)
    cost, side_by_side = costs.fit_genome(shape, tiling, threads), 1
    if machine.packs:
        side_by_side = machine.processes(cost, min(shape.traits, machine.cpus // threads))
    count = min(math.ceil(shape.traits / side_by_side), MAX_JOBS if machine.site else machine.cores)
    in_turn = math.ceil(shape.traits / side_by_side / count)
    seconds = in_turn * alone / (1 + THREAD_EFFICIENCY * (threads - 1))
    links = max(1, math.ceil(seconds / (LINK_STRETCH * machine.longest_seconds)))
    for marker in folder.glob("fit_genome.*.done"):
        count, links = map(int, re.findall(r"of(\d+)", marker.name))
    jobs = machine.jobs(
        f"fitting {model.name}", cost, count * links, threads * side_by_side, side_by_side
    )
    minutes = machine.minutes_for(seconds / links)
    return replace(model, tile_samples=tiling.samples, links=links), replace(jobs, minutes=minutes)


def size_target(
    machine: Machine, shape: Shape, cohort: Cohort, scores: int, folder: Path
) -> dict[str, Jobs]:
    size = len(cohort.samples), len(cohort.variants)
    cost, count = costs.score_cohort(shape, *size, scores), earlier_count(folder, "score_cohort")
    units = math.ceil(shape.variants / SHARD_VARIANTS)
    return {
        "match_cohort": machine.single("match_cohort", costs.match_cohort(shape, *size)),
        "score_cohort": machine.batched("score_cohort", cost, units, count),
        "write_scores": machine.single("write_scores", costs.write_scores(shape, *size, scores)),
    }
