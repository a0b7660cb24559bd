"""The names of samples and variants on disk, so that a job can copy them without holding them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from genofit.genotypes.variants import Variants
from genofit.scoring.match import unique_ids
from genofit.tables.samples import Samples
from genofit.tsv import cells, write_columns

SAMPLE_NAMES = "samples.tsv"  # of the selected samples
# These have a row for every variant.
VARIANT_ROWS, WEIGHT_NAMES, WEIGHT_PLACES = "variants.tsv", "names.tsv", "places.tsv"
COMPONENTS = "components.npz"


def save_sample_names(folder: Path, samples: Samples, rows: np.ndarray) -> None:
    names = {"FID": cells(samples.fid[rows]), "IID": cells(samples.iid[rows])}
    write_columns(folder / SAMPLE_NAMES, names)


def save_variant_names(folder: Path, variants: Variants) -> Variants:
    """Gives back the map alone, as names take five times its memory."""
    weight_id = unique_ids(variants)
    chrom, pos = np.array(variants.contigs, object)[variants.contig], variants.position
    effect, other = variants.effect_allele, variants.other_allele
    tables = {
        VARIANT_ROWS: [chrom, pos, variants.id, effect, other],
        WEIGHT_NAMES: [weight_id, effect],
        WEIGHT_PLACES: [other, chrom, pos],
    }
    for name, columns in tables.items():
        write_columns(folder / name, {str(n): cells(values) for n, values in enumerate(columns)})
    nameless = np.broadcast_to(np.array(None), len(variants))
    return replace(variants, id=nameless, effect_allele=nameless, other_allele=nameless)
