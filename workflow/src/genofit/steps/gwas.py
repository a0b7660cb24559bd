"""Steps: from a file of summary statistics under `trained` to its table under weights/.

What a killed attempt left in a job's draft folder is not made again.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from genofit.errors import ConfigError
from genofit.files import load_arrays, save_arrays, write_json
from genofit.genotypes.store.selected import open_store
from genofit.models.fit import Fit
from genofit.outputs import GWAS_VARIANTS
from genofit.scoring.gwas import alignment
from genofit.scoring.gwas.alignment import AlignedGwas, align_gwas
from genofit.scoring.gwas.chunk import (
    ChunkPosterior,
    EffectSizes,
    LinkedChunk,
    link_chunk,
    load_probe,
)
from genofit.scoring.gwas.entry import open_gwas
from genofit.scoring.gwas.overlap import Probe, warn_if_in_gwas
from genofit.scoring.gwas.score import GwasScore, warn_of_doubts
from genofit.steps.job import Job, for_each
from genofit.steps.plan import GWAS_COUNTS
from genofit.steps.write import write_weights
from genofit.study import saved
from genofit.tsv import cells

ALIGNED = "aligned.npz"
PRIOR = "prior.npz"


def match_gwas(job: Job) -> None:
    """Read the file, and save the statistics of the cohort's kept variants."""
    name = job.scorer.name
    file = open_gwas(name, job.plan.config["trained"][name])
    assert file is not None, "the plan found summary statistics in this file, which has not changed"
    genotypes = job.selection().genotypes
    kept = open_store(Path(job.plan.store)).read_variants().take(genotypes.variants)
    align_gwas(file, kept, genotypes).save(job.draft / ALIGNED)


def link_gwas(job: Job) -> None:
    """Find the correlations of this job's share of the chunks, and check their statistics."""
    gwas = _aligned_gwas(job)
    genotypes = job.selection().genotypes

    def link(index: int) -> None:
        link_chunk(gwas, genotypes, gwas.spans[index]).save(job.draft / f"{index}.npz")

    _for_each_unfinished_chunk(job, gwas, link, "Correlating chunks")


def tune_gwas(job: Job) -> None:
    """Learn the prior that all chunks share."""
    from genofit.scoring.gwas.prior import learn_prior  # it imports numba

    prior = learn_prior(_aligned_gwas(job), lambda index: _linked_chunk(job, index), _seed(job))
    save_arrays(job.draft / PRIOR, prior._asdict())


def fit_gwas(job: Job) -> None:
    """Fit the effects of this job's share of the chunks."""
    from genofit.scoring.gwas.posterior import fit_chunk  # it imports numba

    prior_file = job.plan.folder("tune_gwas", job.stem) / PRIOR
    prior = EffectSizes(*load_arrays(prior_file, *EffectSizes._fields))

    def fit(index: int) -> None:
        chunk_fit = fit_chunk(_linked_chunk(job, index), prior, _seed(job), index)
        save_arrays(job.draft / f"{index}.npz", chunk_fit._asdict())

    _for_each_unfinished_chunk(job, _aligned_gwas(job), fit, "Fitting chunks")


def write_gwas(job: Job) -> None:
    """Join the chunks, and write the table of weights and what became of each variant."""
    name = job.scorer.name
    gwas = _aligned_gwas(job)
    selection = job.selection()
    genotypes = selection.genotypes
    fit_files = (_chunk_file(job, "fit_gwas", index) for index in range(len(gwas.spans)))
    fits = (ChunkPosterior(*load_arrays(path, *ChunkPosterior._fields)) for path in fit_files)
    score = GwasScore.of(gwas, genotypes, fits)
    warn_of_doubts(name, gwas, score, genotypes.n_samples)
    if not score.is_used.any():
        raise ConfigError(
            f"trained.{name}",
            "the fit diverged everywhere, as these statistics do not fit the linkage in "
            "`genotypes`.\nCheck the GWAS's alleles, and give `genotypes` samples of its ancestry.",
        )
    fit = Fit(fixed=np.empty(0), weights=score.weights * genotypes.scale)
    write_weights(Path(job.scorer.path), selection, fit, job.plan.ploidy, is_listed=score.is_used)
    _write_outcomes(job, gwas, score)


def check_overlap(job: Job) -> None:
    """Warn if the study's own samples seem to be in the GWAS, which would inflate its accuracy."""
    gwas = _aligned_gwas(job)
    selection = job.selection()
    chunk_files = (_chunk_file(job, "link_gwas", index) for index in range(len(gwas.spans)))
    probe = Probe.joined(gwas, map(load_probe, chunk_files))
    traits = map(selection.trait, job.stage.params["traits"])
    warn_if_in_gwas(job.scorer.name, probe, selection.genotypes, selection.study, traits)


def _write_outcomes(job: Job, gwas: AlignedGwas, score: GwasScore) -> None:
    """Write the outcome of each kept variant, and save their counts for the report."""
    selection = job.selection()
    [variants] = selection.arrays("variants")
    names = np.array(alignment.OUTCOMES, object)
    columns = {
        "chrom\tpos\tid\teffect_allele\tother_allele": selection.labels(
            saved.VARIANT_ROWS, variants
        ),
        "outcome": cells(names[score.outcome]),
    }
    GWAS_VARIANTS.write_columns(job.plan.path(GWAS_VARIANTS.path.format(model=job.stem)), columns)
    counts = np.bincount(score.outcome, minlength=len(names)).tolist()
    facts = {
        "n_in_file": gwas.n_in_file,
        "n_used": counts[alignment.USED],
        "n_samples": selection.genotypes.n_samples,
        "outcomes": {name: count for name, count in zip(names, counts, strict=True) if count},
    }
    write_json(job.draft / GWAS_COUNTS, facts)


def _for_each_unfinished_chunk(
    job: Job, gwas: AlignedGwas, function: Callable[[int], None], label: str
) -> None:
    """Call the function on the index of each of the job's chunks that has no file in its draft."""
    share = job.share(range(len(gwas.spans)))
    unfinished = [index for index in share if not (job.draft / f"{index}.npz").exists()]
    for_each(function, unfinished, job.threads, label)


def _aligned_gwas(job: Job) -> AlignedGwas:
    return AlignedGwas.load(job.plan.folder("match_gwas", job.stem) / ALIGNED)


def _linked_chunk(job: Job, index: int) -> LinkedChunk:
    return LinkedChunk.load(_chunk_file(job, "link_gwas", index))


def _chunk_file(job: Job, step: str, index: int) -> Path:
    """Return the file that one of the step's finished jobs wrote for the chunk with this index."""
    return job.plan.folder(step, job.stem, index) / f"{index}.npz"


def _seed(job: Job) -> int:
    return int(job.plan.config["validation"]["seed"])
