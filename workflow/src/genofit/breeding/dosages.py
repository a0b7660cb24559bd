"""How the parents' genotypes are read: a block of variants at a time, in any order."""

from collections.abc import Callable, Iterator

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.progress import progress

# It takes the indices of variants, and gives variants × parents, with NaN for a missing call.
DosageReader = Callable[[np.ndarray], np.ndarray]

# Products are near their best speed with so many variants, and a block of them stays small.
BLOCK_VARIANTS = 500


def variant_blocks(n_variants: int, label: str) -> Iterator[slice]:
    """Yield the blocks that so many variants are read in, and log the progress under `label`."""
    blocks = slices(n_variants, BLOCK_VARIANTS)
    yield from progress(blocks, len(blocks), label)
