"""Step: fit one model to a batch of chunks. A chunk that is on disk is not fitted again."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from genofit.models.chunked.chunk_file import write_fits
from genofit.models.chunked.chunk_fit import ChunkModel, cv_judge, score_chunk
from genofit.models.chunked.nesting import Nesting, needs_nesting, plan_nesting
from genofit.steps.job import Job, for_each
from genofit.steps.plan import Model
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait

log = logging.getLogger(__name__)


def fit_chunks(job: Job) -> None:
    plan, model, selection = job.plan, job.model, job.selection()
    members, study, genotypes = selection.chunk_variants, selection.study, selection.genotypes
    chunks = job.share(range(1, len(members) + 1))
    todo = [chunk for chunk in chunks if not plan.chunk_file(model, chunk).exists()]
    if len(todo) < len(chunks):
        log.info(f"{len(chunks) - len(todo):,} of {len(chunks):,} chunks are fitted already.")
    if not todo:
        return
    traits = [selection.trait(name) for name in model.traits]
    judges = {trait.name: cv_judge(study, trait, model.log_odds) for trait in traits}
    calibrates = not model.log_odds and any(trait.binary for trait in traits)
    nested = model.genome_wide and needs_nesting(len(members), calibrates)
    estimator = _estimator(model, study, traits, plan_nesting(study.splits.n_folds, nested))

    def fit(chunk: int) -> None:
        fits = estimator.fit(genotypes.subset(members[chunk - 1]), chunk)
        scored = ((t.name, each, score_chunk(each, study, judges[t.name])) for t, each in fits)
        write_fits(plan.chunk_file(model, chunk), scored, with_arrays=model.genome_wide)
        log.debug(f"Fitted chunk {chunk}.")

    def fit_on_threads(chunk: int) -> None:
        with _scheduler(job, max(1, job.threads // len(todo))):
            fit(chunk)

    if model.uses_dask and plan.config["dask"]["scheduler"] != "threads":
        with _scheduler(job, job.threads):
            for_each(fit, todo, 1, "Fitting chunks")
    else:
        for_each(fit_on_threads, todo, job.threads, "Fitting chunks")


def _estimator(model: Model, study: Study, traits: Sequence[Trait], nesting: Nesting) -> ChunkModel:
    """Each kind is imported only here, as each takes up to several seconds."""
    settings = model.settings
    if settings["estimator"] not in ("ridge", "linear"):
        from genofit.models.chunked.adapter import Estimator
        from genofit.models.chunked.search import Search

        estimator = Estimator.from_settings(model.name, settings)
        return Search(estimator, settings["grid"], study, traits, nesting)
    from genofit.models.chunked.equations import Problem
    from genofit.models.chunked.ridge import Ridge

    kind = Ridge
    if settings["estimator"] == "linear":
        from genofit.models.chunked.linear import Linear

        kind = Linear
    problem = Problem(study, traits, nesting)
    return kind(problem, settings["params"]["alpha"], model.tile_samples, model.trait_batch)


def _scheduler(job: Job, threads: int) -> AbstractContextManager[None]:
    if not job.model.uses_dask:
        return nullcontext()
    from genofit.cluster.scheduler import dask_scheduler
    from genofit.steps.workers import worker_name, worker_size

    plan, jobs = job.plan, job.plan.jobs[f"fit_chunks/{job.stem}"]
    return dask_scheduler(
        plan.config["dask"],
        plan.config["cluster"],
        plan.machine.site,
        threads=threads,
        memory_mb=jobs.memory_mb,
        worker=worker_size(jobs),
        name=worker_name(plan),
        directory=plan.path("logs/dask"),
        extra=plan.sbatch_extra,
    )
