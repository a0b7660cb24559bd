"""The names of the selected samples and variants, ready to be copied into every table."""

from pathlib import Path

import numpy as np

from genofit.inputs.plink import Cohort
from genofit.selection.genotypes import Genotypes
from genofit.tsv import cells, write_columns

SAMPLE_NAMES, VARIANT_NAMES, VARIANT_PLACES = "samples.tsv", "names.tsv", "places.tsv"
COMPONENTS = "components.npz"


def write_labels(folder: Path, cohort: Cohort, genotypes: Genotypes, ids: np.ndarray) -> None:
    samples, variants, kept = cohort.samples, cohort.variants, genotypes.variants
    tables = {
        SAMPLE_NAMES: {
            "FID": samples.fid[genotypes.samples],
            "IID": samples.iid[genotypes.samples],
        },
        VARIANT_NAMES: {"id": ids[kept], "effect_allele": variants.effect_allele[kept]},
        VARIANT_PLACES: {
            "other_allele": variants.other_allele[kept],
            "chrom": np.array(variants.contigs, object)[variants.contig[kept]],
            "pos": variants.position[kept],
            "frequency": genotypes.mean / 2,
        },
    }
    for name, columns in tables.items():
        write_columns(folder / name, {title: cells(values) for title, values in columns.items()})
