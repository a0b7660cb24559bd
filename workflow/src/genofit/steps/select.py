"""Step: choose samples and variants, record every exclusion, and find principal components."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import save_arrays, write_json
from genofit.genotypes.formats import reopen_cohort
from genofit.genotypes.matching.match import unique_ids
from genofit.genotypes.store.genetic_map import variants_with_cm
from genofit.genotypes.store.selected import open_store
from genofit.genotypes.variants import CM_DIGITS, Variants
from genofit.steps.job import Job
from genofit.study import saved
from genofit.study.chunks import group_indices
from genofit.study.filters import Sieve, barred_variants, filter_variants
from genofit.study.genotypes import Genotypes
from genofit.study.selection import ChosenGenotypes, choose_genotypes
from genofit.study.ungenotyped import filter_genotyped
from genofit.tables.samples import Samples
from genofit.tables.variant_labels import read_variant_labels
from genofit.tsv import cells, cells_or_na, read_lines, write_columns

log = logging.getLogger(__name__)


def select_subset(job: Job) -> None:
    """Apply every filter, write selection/variants.tsv, and save the selection for later steps."""
    config = job.plan.config
    store = open_store(Path(job.plan.store))
    samples = replace(store.read_samples(), path=Path(job.plan.samples_file))
    variants = variants_with_cm(store, reopen_cohort(job.plan.outline))
    sample_sieve = filter_genotyped(config, samples)
    variant_sieve = filter_variants(config["variants"], variants)
    is_barred = None
    if config["covariates"]["pcs"]:
        is_barred = barred_variants(config["variants"], variants)
    group_of_variant = None
    if config["variants"]["groups"]:
        group_of_variant = read_variant_labels(Path(config["variants"]["groups"]), variants.id)
    # The IDs and alleles go to disk, and leave memory, before any genotype is read.
    variants = saved.save_variant_labels(job.draft, variants, unique_ids(variants))

    chosen = choose_genotypes(
        config, store, variants, sample_sieve, variant_sieve, group_of_variant, is_barred
    )
    _write_variant_table(job, chosen, variant_sieve, variants)
    _save_selection(job.draft, chosen, samples, variants, sample_sieve, variant_sieve)
    for sieve in (sample_sieve, variant_sieve):
        reasons = ", ".join(f"{count:,} by {reason}" for reason, count in sieve.counts().items())
        log.info(f"Kept {len(sieve.kept):,} {sieve.noun}s; excluded {reasons or 'none'}.")


def _write_variant_table(
    job: Job, chosen: ChosenGenotypes, sieve: Sieve, variants: Variants
) -> None:
    """Write every variant of the store, with its chunk or the reason that it was excluded."""
    frequency = chosen.statistics.mean / chosen.genotypes.store.ploidy
    columns = {
        "chrom\tpos\tid\teffect_allele\tother_allele": read_lines(job.draft / saved.VARIANT_ROWS),
        "frequency": _cells_with_gaps(chosen.was_read, frequency),
        "missing": _cells_with_gaps(chosen.was_read, chosen.statistics.missing),
        "chunk": _cells_with_gaps(sieve.remains, chosen.genotypes.chunks),
        "excluded": cells(sieve.excluded()),
        "cm": cells_or_na(variants.cm, len(variants), digits=CM_DIGITS),
    }
    write_columns(job.plan.path("selection/variants.tsv"), columns)


def _cells_with_gaps(has_value: np.ndarray, values: np.ndarray) -> Iterator[str]:
    """Yield a cell for each entry of the mask: the next of the values if it is true, else NA."""
    texts = cells(values)
    return (next(texts) if is_true else "NA" for is_true in has_value.tobytes())


def _save_selection(
    folder: Path,
    chosen: ChosenGenotypes,
    samples: Samples,
    variants: Variants,
    sample_sieve: Sieve,
    variant_sieve: Sieve,
) -> None:
    """Write the files that `Selection` reads."""
    genotypes = chosen.genotypes
    names = ("variants", "samples", "mean", "scale", "chunk", "label", "contig")
    arrays = {name: getattr(genotypes, name) for name in names}
    if variants.cm is not None:
        arrays["cm"] = variants.cm[genotypes.variants]
    save_arrays(folder / saved.ARRAYS, arrays | {"excluded": sample_sieve.code})
    if chosen.components:
        save_arrays(folder / saved.COMPONENTS, vars(chosen.components))
    facts = {
        "n_samples": genotypes.n_samples,
        "n_variants": genotypes.n_variants,
        "excluded": {"samples": sample_sieve.counts(), "variants": variant_sieve.counts()},
        "reasons": sample_sieve.reasons,
        "chunks": list(_chunk_rows(variants, genotypes)),
    }
    write_json(folder / saved.FACTS, facts)
    fid = samples.fid[genotypes.samples]
    iid = samples.iid[genotypes.samples]
    write_columns(folder / saved.SAMPLE_NAMES, {"FID": cells(fid), "IID": cells(iid)})


def _chunk_rows(variants: Variants, genotypes: Genotypes) -> Iterator[dict[str, Any]]:
    """Yield where each chunk lies. One that pools several contigs has no start or end."""
    for number, members in enumerate(group_indices(genotypes.chunks), 1):
        contigs = [variants.contigs[index] for index in np.unique(genotypes.contigs[members])]
        if len(contigs) == 1:
            chrom = contigs[0]
            positions = variants.position[genotypes.variants[members]]
            known_positions = positions[positions > 0].tolist()
        else:
            chrom = f"{contigs[0]}..{contigs[-1]}"
            known_positions = []
        yield {
            "chunk": number,
            "chrom": chrom,
            "start": min(known_positions, default=None),
            "end": max(known_positions, default=None),
            "n_variants": len(members),
        }
