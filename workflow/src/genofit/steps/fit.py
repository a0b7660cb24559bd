"""Steps: fit one model to a batch of chunks or traits, and stack its chunks.

What a killed attempt left in the job's draft is not fitted again.
"""

import logging
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import cast

import numpy as np

from genofit.costs import Tiling
from genofit.errors import ConfigError
from genofit.files import atomic, digest
from genofit.genotypes.indexing import slices
from genofit.models import kinship
from genofit.models.chunked.assemble import assemble
from genofit.models.chunked.chunk_file import TraitFits, write_fits
from genofit.models.chunked.chunk_fit import cv_judge, score_chunk
from genofit.models.chunked.method import ChunkMethod
from genofit.models.method import Allowance, GenomeMethod, Method
from genofit.models.registry import method_of
from genofit.steps.job import Job, for_each, fraction
from genofit.steps.results import has_result, save_result

log = logging.getLogger(__name__)


def fit_chunks(job: Job) -> None:
    model, selection, method = job.model, job.selection(), cast(ChunkMethod, _method(job))
    members, study, genotypes = selection.chunk_variants, selection.study.inner, selection.genotypes
    chunks = job.share(range(1, len(members) + 1))
    todo = [chunk for chunk in chunks if not (job.draft / f"{chunk}.fit").exists()]
    if len(todo) < len(chunks):
        log.info(f"{len(chunks) - len(todo):,} of {len(chunks):,} chunks are fitted already.")
    traits = [selection.trait(name) for name in model.traits]
    judges = {trait.name: cv_judge(study.of(trait.name), trait, model.log_odds) for trait in traits}
    calibrates = not model.log_odds and any(trait.binary for trait in traits)
    nesting = method.nesting(study.splits.n_folds, len(members), calibrates)
    tiling = Tiling(model.tile_samples, model.trait_batch)
    alike = [[trait] for trait in traits] if study.splits.by_trait else [traits]
    fitters = [method.fitter(study.of(own[0].name), own, nesting, tiling) for own in alike]

    def fit(chunk: int) -> None:
        fits = (
            pair for f in fitters for pair in f.fit(genotypes.subset(members[chunk - 1]), chunk)
        )
        scored = (
            (t.name, each, score_chunk(each, study.of(t.name), judges[t.name])) for t, each in fits
        )
        write_fits(job.draft / f"{chunk}.fit", scored, with_arrays=model.predicts)
        log.debug(f"Fitted chunk {chunk}.")

    def fit_on_threads(chunk: int) -> None:
        with _scheduler(job, max(1, job.threads // len(todo))):
            fit(chunk)

    if todo and model.uses_dask and job.plan.config["dask"]["scheduler"] != "threads":
        with _scheduler(job, job.threads):
            for_each(fit, todo, 1, "Fitting chunks")
    else:
        for_each(fit_on_threads, todo, job.threads, "Fitting chunks")


def stack_chunks(job: Job) -> None:
    model, selection = job.model, job.selection()
    chunks = selection.facts["chunks"]
    paths = job.plan.chunk_files(model, len(chunks))
    chromosomes: dict[str, list[int]] = {}
    for place, chunk in enumerate(chunks):
        chromosomes.setdefault(chunk["chrom"], []).append(place)

    def stack(name: str) -> None:
        trait, groups = selection.trait(name), list(map(np.array, chromosomes.values()))
        fits = TraitFits(paths, name)
        found = assemble(
            selection.study.inner.of(name), trait, fits, selection.chunk_variants, groups
        )
        if model.has_weights and found.prediction.weights is None:
            raise ConfigError(
                f"models.{model.name}",
                f'this estimator has weights on a trial fit, but not on every chunk of "{name}".\n'
                "Keep to settings that give coefficients, or add `stack: false`.",
            )
        rows = [
            {"chrom": chrom, "n_variants": sum(chunks[i]["n_variants"] for i in places), **row}
            for (chrom, places), row in zip(chromosomes.items(), found.chromosomes, strict=True)
        ]
        tables = {"chromosomes": rows, "drops": found.chunk_drops}
        save_result(job, selection.study, trait, found.prediction, **tables)

    for_each(stack, job.share(list(model.traits)), job.threads, "Stacking traits")


def fit_genome(job: Job) -> None:
    model, selection, method = job.model, job.selection(), cast(GenomeMethod, _method(job))
    study, (link, links) = selection.study, fraction(job.link)
    names, unfinished = job.share(list(model.traits)), job.folder.parent / "unfinished" / job.batch
    batches = [names[part] for part in slices(len(names), model.trait_batch)]
    todo = [batch for batch in batches if not all(has_result(job, name) for name in batch)]
    processes = max(1, min(job.stage.jobs.processes, job.threads, len(todo)))

    def fit(batch: Sequence[str]) -> None:
        traits, folder = [*map(selection.trait, batch)], unfinished / digest(batch)
        threads, parts = job.threads // processes, _kinship_folders(job)
        allowance = Allowance(folder, link / links, threads, model.tile_samples, parts)
        predictions = method.fit(selection.genotypes, study, traits, allowance)
        for trait, prediction in zip(traits, predictions, strict=link == links):
            save_result(job, study, trait, prediction)
        if link == links:
            shutil.rmtree(folder, ignore_errors=True)

    for_each(fit, todo, processes, "Fitting batches of traits")
    if link == links:
        shutil.rmtree(unfinished, ignore_errors=True)


def relate_samples(job: Job) -> None:
    selection = job.selection()
    runs = job.share(kinship.runs_of(selection.genotypes.n_variants))
    total = kinship.partial_sum(selection.genotypes, runs, job.threads)
    with atomic(job.draft / kinship.FILE) as handle:
        np.save(handle, total)


def _kinship_folders(job: Job) -> list[Path]:
    return job.plan.folders("relate_samples") if job.model.uses_kinship else []


def _method(job: Job) -> Method:
    return method_of(job.model.name, job.plan.config["models"][job.model.name])


def _scheduler(job: Job, threads: int) -> AbstractContextManager[None]:
    if not job.model.uses_dask:
        return nullcontext()
    from genofit.cluster.scheduler import dask_scheduler
    from genofit.steps.workers import worker_name, worker_size

    plan, jobs = job.plan, job.stage.jobs
    return dask_scheduler(
        plan.config["dask"],
        plan.config["cluster"],
        plan.machine.site,
        threads=threads,
        memory_mb=jobs.memory_mb,
        worker=worker_size(jobs),
        name=worker_name(),
        directory=plan.path("logs/dask"),
        extra=plan.sbatch_extra,
    )
