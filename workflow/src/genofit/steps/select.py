"""Step: choose samples and variants, deal the folds, and record every exclusion."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import save_arrays
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.formats import open_cohort
from genofit.genotypes.store.reader import Store
from genofit.genotypes.variants import Variants
from genofit.steps.job import Job
from genofit.steps.labels import COMPONENTS, VARIANT_ROWS, save_sample_names, save_variant_names
from genofit.steps.plan import Plan
from genofit.study.chunks import assign_chunks, chunk_size, group_indices
from genofit.study.components import principal_components
from genofit.study.design import Design, read_design
from genofit.study.filters import Sieve, filter_samples, filter_variants
from genofit.study.genotypes import Genotypes
from genofit.study.quality import filter_sample_calls, filter_variant_calls, variant_statistics
from genofit.study.saved import save_selection
from genofit.study.study import Study
from genofit.tables.samples import Samples
from genofit.tsv import cells, read_lines, write_columns

log = logging.getLogger(__name__)


def select_subset(job: Job) -> None:
    plan, config = job.plan, job.plan.config
    cohort, store = open_cohort(config["genotypes"]), Store(Path(plan.store))
    folder = plan.work(plan.selection_folder)
    samples = filter_samples(config["samples"], cohort.samples)
    variants = filter_variants(config["variants"], cohort.variants)
    cohort.variants = save_variant_names(folder, cohort.variants)

    filter_sample_calls(store, samples, variants.kept, config["samples"]["max_missing"])
    genotypes, chunk = _choose_variants(plan, store, cohort.variants, variants, samples.kept)
    design = read_design(config, cohort.samples, samples.kept)
    study = _with_components(design.study, config["covariates"]["pcs"], genotypes, cohort, folder)
    facts = {
        "n_samples": genotypes.n_samples,
        "n_variants": genotypes.n_variants,
        "excluded": {"samples": samples.counts(), "variants": variants.counts()},
        "folds": design.study.splits.labels,
        "encoding": design.encoding.to_json(),
        "chunks": list(_chunk_rows(cohort.variants, genotypes.variants, chunk)),
    }
    save_selection(
        folder, genotypes, chunk, study, design.traits, design.study.splits.is_test, facts
    )
    save_sample_names(folder, cohort.samples, genotypes.samples)
    _write_samples(plan.path("selection/samples.tsv"), cohort.samples, samples, design)
    for sieve in (samples, variants):
        reasons = ", ".join(f"{count:,} by {reason}" for reason, count in sieve.counts().items())
        log.info(f"Kept {len(sieve.kept):,} {sieve.noun}s; excluded {reasons or 'none'}.")


def _choose_variants(
    plan: Plan, store: Store, variants: Variants, sieve: Sieve, samples: np.ndarray
) -> tuple[Genotypes, np.ndarray]:
    """Applies the filters that read genotypes, cuts the chunks, and writes the table of both."""
    wanted, was_read = plan.config["variants"], sieve.remains
    statistics = variant_statistics(store, sieve.kept, samples)
    filter_variant_calls(sieve, statistics, wanted["min_maf"], wanted["max_missing"])
    contig = variants.contig[sieve.remains]
    chunk = assign_chunks(contig, chunk_size(plan.config["chunks"]["variants"], len(contig)))
    names = read_lines(plan.work(plan.selection_folder, VARIANT_ROWS))
    columns = {
        "chrom\tpos\tid\teffect_allele\tother_allele": names,
        "frequency": _where(was_read, statistics.mean / 2),
        "missing": _where(was_read, statistics.missing),
        "chunk": _where(sieve.remains, chunk),
        "excluded": cells(sieve.excluded()),
    }
    write_columns(plan.path("selection/variants.tsv"), columns)
    kept = sieve.remains[was_read]
    return Genotypes(
        store, sieve.kept, samples, statistics.mean[kept], statistics.scale[kept]
    ), chunk


def _where(present: np.ndarray, values: np.ndarray) -> Iterator[str]:
    texts = cells(values)
    return (next(texts) if found else "NA" for found in present.tobytes())


def _with_components(
    study: Study, count: int, genotypes: Genotypes, cohort: Cohort, folder: Path
) -> Study:
    if not count:
        return study
    store, samples = genotypes.store, genotypes.samples
    found = principal_components(store, cohort.variants, samples, count, study.seed)
    save_arrays(folder / COMPONENTS, vars(found))
    return replace(study, covariates=np.hstack([study.covariates, found.scores]))


def _chunk_rows(
    variants: Variants, kept: np.ndarray, chunk: np.ndarray
) -> Iterator[dict[str, Any]]:
    for number, members in enumerate(group_indices(chunk), 1):
        positions = variants.position[kept[members]]
        known = positions[positions > 0].tolist()
        yield {
            "chunk": number,
            "chrom": variants.contigs[variants.contig[kept[members[0]]]],
            "start": min(known, default=None),
            "end": max(known, default=None),
            "n_variants": len(members),
        }


def _write_samples(path: Path, samples: Samples, sieve: Sieve, design: Design) -> None:
    splits = design.study.splits
    phenotyped = np.any([~np.isnan(trait.values) for trait in design.traits], axis=0)
    split, fold = np.full((2, len(samples)), None)
    names = np.array(["unphenotyped", "cv", "test"], object)
    split[sieve.kept] = names[np.where(splits.is_test, 2, phenotyped)]
    fold[sieve.kept] = np.array([*splits.labels, None], object)[splits.fold]
    columns = {"FID": samples.fid, "IID": samples.iid, "split": split, "fold": fold}
    columns["excluded"] = sieve.excluded()
    write_columns(path, {name: cells(values) for name, values in columns.items()})
