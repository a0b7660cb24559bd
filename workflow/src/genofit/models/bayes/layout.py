"""The sizes that fix how much work a fit is. The login node imports this: stdlib only.

Nothing here depends on a phenotype, on threads or on memory, so none of those moves a result.
"""

import math

CHAINS = 8  # per training set; they fill one 256-bit vector of float32
GROUP = 4  # variants in one byte
PANEL = 16  # variants whose bytes lie side by side
BLOCK = 64  # variants that share a Gram matrix
READ = 256  # variants asked of the store at once
SEGMENT_BYTES = 8_000_000


def passes(n_samples: int) -> int:
    """Passes over the genome. Large cohorts make fewer, and sweep each block more often."""
    return max(200, min(400, round(400 * math.sqrt(700 / n_samples))))


def sweeps(n_samples: int) -> int:
    """Gibbs sweeps per visit to a block: their cost, unlike the visit's, is free of n."""
    return min(8, 1 + n_samples // 2500)


def block_bytes(n_samples: int, n_fits: int, n_columns: int, dosages: bool = False) -> int:
    """Size of a block on disk: packed calls, their values, Grams and covariate loadings."""
    return BLOCK * (
        (2 * n_samples if dosages else n_samples // GROUP) + 16 + 4 * n_fits * (BLOCK + n_columns)
    )


def segment_variants(
    n_samples: int, n_variants: int, n_fits: int, n_columns: int, dosages: bool = False
) -> int:
    """Variants in a segment, the run of blocks that is read from disk at once."""
    fitting = max(
        1 if dosages else READ // BLOCK,
        SEGMENT_BYTES // block_bytes(n_samples, n_fits, n_columns, dosages),
    )
    blocks = math.ceil(n_variants / BLOCK)
    return BLOCK * math.ceil(blocks / math.ceil(blocks / fitting))
