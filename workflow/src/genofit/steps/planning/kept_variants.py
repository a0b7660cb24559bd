"""Which variants the filters on IDs and positions keep or, in a large file, at most how many."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genofit.config.settings import Config
from genofit.genotypes.cohort import Cohort
from genofit.study.chunks import assign_chunks, even_chunk_sizes
from genofit.study.filters import filter_variants
from genofit.tables.ids import count_listed_variants
from genofit.tables.rows import TableFile
from genofit.tables.variant_labels import read_variant_labels


@dataclass(frozen=True)
class KeptVariants:
    """What the login node knows of the variants that a run keeps."""

    indices: np.ndarray  # unless they `are_known`, only the length of this means anything
    chunk_sizes: np.ndarray
    are_known: bool


def kept_variants(config: Config, cohort: Cohort) -> KeptVariants:
    """Apply the filters on labels, if those are quick to read.

    Otherwise `extract` and `first` bound the number, and all variants are taken to lie on one
    contig. The job that reads the labels then checks the rest.
    """
    settings = config["variants"]
    chunk_setting = config["chunks"]["variants"]
    if cohort.has_quick_labels:
        variants = cohort.variants
        kept = filter_variants(settings, variants).kept
        if settings["groups"]:
            read_variant_labels(Path(settings["groups"]), variants.id)
        chunk_sizes = np.bincount(assign_chunks(variants.contig[kept], chunk_setting))[1:]
        return KeptVariants(kept, chunk_sizes, are_known=True)

    for name in ("exclude", "groups"):
        if settings[name]:
            TableFile(Path(settings[name]), f"variants.{name}")  # refuses an unreadable file
    count = min(cohort.shape[0], settings["first"] or cohort.shape[0])
    if settings["extract"]:
        n_listed = count_listed_variants(Path(settings["extract"]), "variants.extract")
        count = min(count, max(n_listed, 1))
    placeholders = np.broadcast_to(0, count)  # which takes no memory
    return KeptVariants(placeholders, even_chunk_sizes(count, chunk_setting), are_known=False)
