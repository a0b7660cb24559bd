"""Step: choose samples and variants, record every exclusion, and find principal components."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import save_arrays, write_json
from genofit.genotypes.store.reader import Store
from genofit.genotypes.variants import Variants
from genofit.scoring.match import unique_ids
from genofit.steps.job import Job
from genofit.study import saved
from genofit.study.chunks import assign_chunks, group_indices
from genofit.study.components import principal_components
from genofit.study.filters import Sieve, barred_variants, filter_samples, filter_variants
from genofit.study.genotypes import Genotypes
from genofit.study.quality import filter_sample_calls, filter_variant_calls, variant_counts
from genofit.tables.variant_labels import read_variant_labels
from genofit.tsv import cells, read_lines, write_columns

log = logging.getLogger(__name__)


def select_subset(job: Job) -> None:
    config, store = job.plan.config, Store(Path(job.plan.store))
    people = replace(store.read_samples(), path=Path(job.plan.samples_file))
    samples = filter_samples(config["samples"], people)
    variants = filter_variants(config["variants"], labels := store.read_variants())
    barred = barred_variants(config["variants"], labels) if config["covariates"]["pcs"] else None
    groups = config["variants"]["groups"]
    label = read_variant_labels(Path(groups), labels.id) if groups else None
    labels = saved.save_variant_labels(job.draft, labels, unique_ids(labels))

    filter_sample_calls(store, samples, variants.kept, config["samples"]["max_missing"])
    genotypes, chunk = _choose_variants(job, store, labels, variants, samples.kept)
    if count := config["covariates"]["pcs"]:
        components = principal_components(store, labels, samples.kept, count, barred)
        save_arrays(job.draft / saved.COMPONENTS, vars(components))
    arrays = {name: getattr(genotypes, name) for name in ("variants", "samples", "mean", "scale")}
    arrays["contig"] = labels.contig[genotypes.variants]
    arrays["label"] = None if label is None else label[genotypes.variants]
    save_arrays(job.draft / saved.ARRAYS, arrays | {"chunk": chunk, "excluded": samples.code})
    facts = {
        "n_samples": genotypes.n_samples,
        "n_variants": genotypes.n_variants,
        "excluded": {"samples": samples.counts(), "variants": variants.counts()},
        "reasons": samples.reasons,
        "chunks": list(_chunk_rows(labels, genotypes.variants, chunk)),
    }
    write_json(job.draft / saved.FACTS, facts)
    names = {"FID": cells(people.fid[samples.kept]), "IID": cells(people.iid[samples.kept])}
    write_columns(job.draft / saved.SAMPLE_NAMES, names)
    for sieve in (samples, variants):
        reasons = ", ".join(f"{count:,} by {reason}" for reason, count in sieve.counts().items())
        log.info(f"Kept {len(sieve.kept):,} {sieve.noun}s; excluded {reasons or 'none'}.")


def _choose_variants(
    job: Job, store: Store, variants: Variants, sieve: Sieve, samples: np.ndarray
) -> tuple[Genotypes, np.ndarray]:
    """Applies the filters that read genotypes, cuts the chunks, and writes the table of both."""
    plan = job.plan
    wanted, was_read = plan.config["variants"], sieve.remains
    statistics = filter_variant_calls(
        sieve,
        wanted,
        variant_counts(store, sieve.kept, samples),
        len(samples),
        store.ploidy,
        variants.autosomal[was_read],
    )
    contig = variants.contig[sieve.remains]
    chunk = assign_chunks(contig, plan.config["chunks"]["variants"])
    names = read_lines(job.draft / saved.VARIANT_ROWS)
    columns = {
        "chrom\tpos\tid\teffect_allele\tother_allele": names,
        "frequency": _where(was_read, statistics.mean / store.ploidy),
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


def _chunk_rows(
    variants: Variants, kept: np.ndarray, chunk: np.ndarray
) -> Iterator[dict[str, Any]]:
    for number, members in enumerate(group_indices(chunk), 1):
        positions = variants.position[kept[members]]
        names = [variants.contigs[each] for each in np.unique(variants.contig[kept[members]])]
        known = positions[positions > 0].tolist() if len(names) == 1 else []
        yield {
            "chunk": number,
            "chrom": names[0] if len(names) == 1 else f"{names[0]}..{names[-1]}",
            "start": min(known, default=None),
            "end": max(known, default=None),
            "n_variants": len(members),
        }
