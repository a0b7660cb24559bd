"""The sizes that fix how much work a fit is. The login node imports this: stdlib only.

Nothing here that moves a result depends on a phenotype, on other traits, on threads or on memory.
"""

import math
from dataclasses import dataclass

LANES = 8  # chains that run side by side, in one 256-bit vector of float32
GROUP = 4  # variants in one byte
WINDOW = 16  # neighbours that share a variance
BLOCK = 64  # variants that share a Gram matrix
READ = 256  # variants asked of the store at once
SEGMENT_BYTES = 32_000_000  # threads rest between segments, and are slow to wake
STRIPE_ROWS = 6000  # at least: each stripe has its own tables to clear and to sum
FEWEST_PASSES, MOST_PASSES = 120, 300
DRAWS = 128  # of the final fit's effects, kept for the map
MAPPED_SAMPLES = 4000  # on which a chunk's variance is measured


@dataclass(frozen=True)
class Settings:
    passes: int
    sweeps: int  # per visit to a block: their cost, unlike the visit's, is free of the samples
    chains: int = 1  # per training set
    stripes: int = 1  # sets of rows that are summed apart, so that threads can share a block
    # For checking against the closed form: one normal prior, with this ratio of noise to effect
    # variance, and nothing learnt.
    ridge_alpha: float | None = None

    @classmethod
    def for_size(cls, n_samples: int, n_fits: int) -> "Settings":
        """A small cohort's chains are cheap, and mix slowly as its linkage is long."""
        chains = 1 + sum(n_samples < limit for limit in (1000, 8000, 12_000))
        return cls(
            passes=max(
                FEWEST_PASSES, min(MOST_PASSES, round(MOST_PASSES * (1200 / n_samples) ** (1 / 3)))
            ),
            sweeps=min(6, 1 + n_samples // 4000),
            chains=chains if n_fits > 1 else 1,
            stripes=2 ** int(math.log2(max(1, n_samples / STRIPE_ROWS))),
        )

    @property
    def burn_in(self) -> int:
        return self.passes // 4

    @property
    def warm_up(self) -> int:
        """Passes with the background alone. Among relatives, the first variants that a chain meets
        would take the families' differences for large effects, and keep them."""
        return max(0, (self.passes - FEWEST_PASSES) // 16)

    @property
    def kept(self) -> int:
        return self.passes - self.burn_in


def teams(n_fits: int) -> list[list[int]]:
    """The fit of each lane, vector by vector. The final fit has all spare lanes, at least two."""
    lanes = LANES * math.ceil((n_fits + 1) / LANES)
    fits = [min(lane, n_fits - 1) for lane in range(lanes)]
    return [fits[start : start + LANES] for start in range(0, lanes, LANES)]


def row_bytes(dosages: bool) -> int:
    return 2 * BLOCK if dosages else BLOCK // GROUP


def block_bytes(n_samples: int, n_grams: int, n_columns: int, dosages: bool) -> int:
    """Size of a block on disk: packed calls, their values, Grams and covariate loadings."""
    return n_samples * row_bytes(dosages) + BLOCK * (16 + 4 * LANES * n_grams * (BLOCK + n_columns))


def segment_variants(n_variants: int, bytes_in_block: int, dosages: bool) -> int:
    """Variants in a segment, the run of blocks that is read from disk at once."""
    fitting = max(4 if dosages else 16, SEGMENT_BYTES // bytes_in_block)
    blocks = math.ceil(n_variants / BLOCK)
    return BLOCK * math.ceil(blocks / math.ceil(blocks / fitting))
