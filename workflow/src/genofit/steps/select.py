"""Step: choose samples and variants, deal the folds, and record every exclusion."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import save_arrays
from genofit.inputs.plink import Cohort, Samples, Variants, read_cohort
from genofit.scoring.match import unique_ids
from genofit.selection.chunks import assign_chunks, chunk_size, group_indices
from genofit.selection.components import principal_components
from genofit.selection.design import Design, read_design
from genofit.selection.filters import Sieve, filter_samples, filter_variants
from genofit.selection.genotypes import Genotypes
from genofit.selection.quality import filter_sample_calls, filter_variant_calls, variant_statistics
from genofit.selection.saved import save_selection
from genofit.selection.study import Study
from genofit.steps.job import Job
from genofit.steps.labels import COMPONENTS, write_labels
from genofit.store.reader import Store
from genofit.tsv import cells, write_columns

log = logging.getLogger(__name__)


def select_subset(job: Job) -> None:
    plan, config = job.plan, job.plan.config
    cohort, store = read_cohort(config["genotypes"]), Store(Path(plan.store))
    folder, wanted = plan.work(plan.selection_folder), config["variants"]
    samples = filter_samples(config["samples"], cohort.samples)
    variants = filter_variants(wanted, cohort.variants)
    filter_sample_calls(store, samples, variants.kept, config["samples"]["max_missing"])
    read = variants.kept
    statistics = variant_statistics(store, read, samples.kept)
    filter_variant_calls(variants, statistics, wanted["min_maf"], wanted["max_missing"])

    kept, place = variants.kept, np.searchsorted(read, variants.kept)
    genotypes = Genotypes(
        store, kept, samples.kept, statistics.mean[place], statistics.scale[place]
    )
    size = chunk_size(config["chunks"]["variants"], len(kept))
    chunk = assign_chunks(cohort.variants.contig[kept], size)
    design = read_design(config, cohort.samples, samples.kept)
    study = _with_components(design.study, config["covariates"]["pcs"], genotypes, cohort, folder)
    facts = {
        "n_samples": genotypes.n_samples,
        "n_variants": genotypes.n_variants,
        "excluded": {"samples": samples.counts(), "variants": variants.counts()},
        "folds": design.splits.labels,
        "encoding": design.encoding.to_json(),
        "chunks": list(_chunk_rows(cohort.variants, kept, chunk)),
    }
    save_selection(folder, genotypes, chunk, study, design.traits, design.splits.is_test, facts)
    write_labels(folder, cohort, genotypes, unique_ids(cohort.variants))
    _write_samples(plan.path("selection/samples.tsv"), cohort.samples, samples, design)
    measured = {
        "frequency": (read, statistics.mean / 2),
        "missing": (read, statistics.missing),
        "chunk": (kept, chunk),
    }
    _write_variants(plan.path("selection/variants.tsv"), cohort.variants, variants, measured)
    for sieve in (samples, variants):
        reasons = ", ".join(f"{count:,} by {reason}" for reason, count in sieve.counts().items())
        log.info(f"Kept {len(sieve.kept):,} {sieve.noun}s; excluded {reasons or 'none'}.")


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
    splits = design.splits
    phenotyped = np.any([~np.isnan(trait.values) for trait in design.traits], axis=0)
    split, fold = np.full((2, len(samples)), None)
    names = np.array(["unphenotyped", "cv", "test"], object)
    split[sieve.kept] = names[np.where(splits.is_test, 2, phenotyped)]
    fold[sieve.kept] = np.array([*splits.labels, None], object)[splits.fold]
    columns = {"FID": samples.fid, "IID": samples.iid, "split": split, "fold": fold}
    columns["excluded"] = sieve.excluded()
    write_columns(path, {name: cells(values) for name, values in columns.items()})


def _write_variants(
    path: Path, variants: Variants, sieve: Sieve, measured: dict[str, tuple[np.ndarray, np.ndarray]]
) -> None:
    columns = {
        "chrom": np.array(variants.contigs, object)[variants.contig],
        "pos": variants.position,
        "id": variants.id,
        "effect_allele": variants.effect_allele,
        "other_allele": variants.other_allele,
    }
    for name, (rows, values) in measured.items():
        columns[name] = np.full(len(variants), np.nan)
        columns[name][rows] = values
    columns["excluded"] = sieve.excluded()
    write_columns(path, {name: cells(values) for name, values in columns.items()})
