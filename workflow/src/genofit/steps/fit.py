"""Steps: fit one model to a batch of chunks or of traits, and stack its chunks.

What a killed attempt left in the job's draft folder is not fitted again.
"""

import logging
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from threadpoolctl import threadpool_limits

from genofit.costs import Tiling
from genofit.errors import ConfigError
from genofit.files import atomic, digest
from genofit.genotypes.indexing import slices
from genofit.models import kinship
from genofit.models.chunked.method import ChunkMethod
from genofit.models.fit import Fit
from genofit.models.method import Allowance, Method
from genofit.models.registry import method_of
from genofit.steps.allocator import reuse_freed_memory
from genofit.steps.job import Job, for_each, fraction
from genofit.steps.plan import SCORE_SET
from genofit.steps.results import has_result, save_results

if TYPE_CHECKING:  # it imports SciPy and numba
    from genofit.models.pedigree.single_step import SingleStep

log = logging.getLogger(__name__)


def fit_chunks(job: Job) -> None:
    """Fit this job's share of the chunks for every trait, and leave a file for each chunk."""
    reuse_freed_memory()
    model = job.model
    selection = job.selection()
    chunk_variants = selection.chunk_variants
    genotypes = selection.genotypes
    share = job.share(range(1, len(chunk_variants) + 1))
    unfitted = [chunk for chunk in share if not _chunk_file(job, chunk).exists()]
    if len(unfitted) < len(share):
        log.info(f"{len(share) - len(unfitted):,} of {len(share):,} chunks are fitted already.")
    write_chunk = cast(ChunkMethod, _method(job)).chunk_writer(
        selection.study,
        [selection.trait(name) for name in model.traits],
        len(chunk_variants),
        Tiling(model.tile_samples, model.trait_batch),
    )

    def fit_chunk(chunk: int) -> None:
        write_chunk(genotypes.subset(chunk_variants[chunk - 1]), chunk, _chunk_file(job, chunk))
        log.debug(f"Fitted chunk {chunk}.")

    def fit_chunk_on_own_threads(chunk: int) -> None:
        with _dask_scheduler(job, threads=max(1, job.threads // len(unfitted))):
            fit_chunk(chunk)

    has_dask_workers = model.uses_dask and job.plan.config["dask"]["scheduler"] != "threads"
    if unfitted and has_dask_workers:  # the workers share each chunk, so chunks go one at a time
        with _dask_scheduler(job, job.threads):
            for_each(fit_chunk, unfitted, 1, "Fitting chunks")
    else:
        for_each(fit_chunk_on_own_threads, unfitted, job.threads, "Fitting chunks")


def stack_chunks(job: Job) -> None:
    """Combine the chunks' fits into one model, for each of this job's share of the traits."""
    model = job.model
    selection = job.selection()
    method = cast(ChunkMethod, _method(job))
    chunks = selection.facts["chunks"]
    chunk_files = job.plan.chunk_files(model, len(chunks))
    indices_by_chromosome: dict[str, list[int]] = {}
    for index, chunk in enumerate(chunks):
        indices_by_chromosome.setdefault(chunk["chrom"], []).append(index)
    chromosomes = {name: np.array(indices) for name, indices in indices_by_chromosome.items()}

    def stack_trait(name: str) -> None:
        trait = selection.trait(name)
        fits = method.stack(
            selection.study, trait, chunk_files, selection.chunk_variants, chromosomes
        )
        if model.has_weights and fits[-1].weights is None:
            raise ConfigError(
                f"models.{model.name}",
                f'this estimator has weights on a trial fit, but not on every chunk of "{name}".\n'
                "Keep to settings that give coefficients, or add `stack: false`.",
            )
        save_results(job, method, selection.study, [trait], [fits])

    for_each(stack_trait, job.share(list(model.traits)), job.threads, "Stacking traits")


def fit_genome(job: Job) -> None:
    """Fit this job's share of the traits on all variants at once.

    A long fit is a chain of jobs. Each does a further share of the work, in a folder that they
    share, and only the last has results to save.
    """
    model = job.model
    selection = job.selection()
    method = _method(job)
    study = selection.study
    link, n_links = fraction(job.link)
    shared_folder = job.folder.parent / "unfinished" / job.batch
    names = job.share(list(model.traits))
    batches = [names[batch] for batch in slices(len(names), model.trait_batch)]
    unfitted = [batch for batch in batches if not all(has_result(job, name) for name in batch)]
    n_processes = max(1, min(job.stage.jobs.processes, job.threads, len(unfitted)))

    fit = _with_scores(job, method) if model.scores else method.fit

    def load_kinship() -> np.ndarray:
        partial_sums = job.plan.folders("relate_samples")
        return kinship.load_kinship(partial_sums, selection.genotypes.n_variants)

    def fit_batch(batch: Sequence[str]) -> None:
        traits = [selection.trait(name) for name in batch]
        allowance = Allowance(
            folder=shared_folder / digest(batch),
            share=link / n_links,
            threads=job.threads // n_processes,
            tile_samples=model.tile_samples,
            load_kinship=load_kinship,
            load_single_step=partial(_load_single_step, job)
            if job.plan.config["pedigree"]
            else None,
        )
        # This may be lazy, so that only one trait's large matrices are held at a time.
        fits_by_trait = fit(selection.genotypes, study, traits, allowance)
        if link < n_links:
            list(fits_by_trait)  # does this link's share of the work, which gives no fits yet
            return
        with threadpool_limits(allowance.threads):  # the baseline may be a mixed model too
            save_results(job, method, study, traits, fits_by_trait)
        shutil.rmtree(allowance.folder, ignore_errors=True)

    for_each(fit_batch, unfitted, n_processes, "Fitting batches of traits")
    if link == n_links:
        shutil.rmtree(shared_folder, ignore_errors=True)


def relate_samples(job: Job) -> None:
    """Sum ZZ' over this job's share of the variants, as one part of the relationship matrix."""
    genotypes = job.selection().genotypes
    variant_runs = job.share(kinship.runs_of(genotypes.n_variants))
    partial_sum = kinship.partial_sum(genotypes, variant_runs, job.threads)
    with atomic(job.draft / kinship.FILE) as file:
        np.save(file, partial_sum)


def _load_single_step(job: Job) -> "SingleStep":
    """Return the single-step relationships. A further repeat needs no pedigree-only individuals."""
    from genofit.models.pedigree.single_step import SingleStep

    single_step = SingleStep.load(job.plan.folder("relate_pedigree"))
    if job.model.repeat:
        return replace(single_step, listed=np.empty(0, int), listed_diagonal=np.empty(0))
    return single_step


def _with_scores(job: Job, method: Method) -> Callable[..., Iterable[list[Fit]]]:
    """Return a function like `method.fit`, whose fits build on the job's model's scores."""
    from genofit.models.scores.folding import fit_with_scores
    from genofit.models.scores.score_set import ScoreSet

    scores = ScoreSet.load(job.plan.folder("sum_scores", job.model.first_stem) / SCORE_SET)
    return partial(fit_with_scores, method, scores=scores)


def _chunk_file(job: Job, chunk: int) -> Path:
    """Return where this job writes the fits of the chunk with this number."""
    return job.draft / f"{chunk}.fit"


def _method(job: Job) -> Method:
    """Return the method of the job's model, with its settings from the config."""
    return method_of(job.model.name, job.plan.config["models"][job.model.name])


def _dask_scheduler(job: Job, threads: int) -> AbstractContextManager[None]:
    """Return a context in which dask uses the config's scheduler, if the model uses dask."""
    if not job.model.uses_dask:
        return nullcontext()
    from genofit.cluster.scheduler import dask_scheduler
    from genofit.steps.workers import worker_name, worker_size

    plan = job.plan
    return dask_scheduler(
        plan.config["dask"],
        plan.config["cluster"],
        plan.machine.site,
        threads=threads,
        memory_mb=job.stage.jobs.memory_mb,
        worker=worker_size(job.stage.jobs),
        name=worker_name(),
        directory=plan.path("logs/dask"),
        extra=plan.sbatch_extra,
    )
