"""The sizes that fix how much work a fit is.

Nothing here that moves a result depends on a phenotype, on other traits, on threads or on memory.
The login node imports this module, so it uses the standard library only.
"""

import math
from dataclasses import dataclass, replace

LANES = 8  # chains that run side by side, in one 256-bit vector of float32
CALLS_PER_BYTE = 4
N_CALL_CODES = 4  # two bits stand for a dosage of 0, 1 or 2, or for a missing call
BYTES_PER_DOSAGE = 2
FLOAT32_BYTES = 4

WINDOW = 16  # neighbouring variants that share a term of their prior variance
BLOCK = 64  # variants that share a Gram matrix
# How many variants are asked of the store at once. A tile at either end of a read is decompressed
# twice, so reads are as long as memory allows.
CALL_VARIANTS_PER_READ = 1024
DOSAGE_VARIANTS_PER_READ = 256

# A segment is large because threads rest between segments, and are slow to wake.
SEGMENT_BYTES = 32_000_000
MIN_SEGMENT_BLOCKS_OF_CALLS = 16
MIN_SEGMENT_BLOCKS_OF_DOSAGES = 4
# A row set is at least this large, as each has its own lookup tables to clear and to sum.
MIN_ROW_SET_SIZE = 6000

# A small cohort's chains are cheap, and mix slowly as its linkage is long. So it gets more passes,
# and one more chain for each of the sizes that it is below.
MIN_PASSES = 120
MAX_PASSES = 300
LARGEST_COHORT_WITH_MAX_PASSES = 1200
EXTRA_CHAIN_BELOW_SAMPLES = (1000, 8000, 12_000)
# Without cross-validation all eight chains serve one fit, so in a large cohort each can be short.
MIN_SHORT_PASSES = 20
SMALLEST_COHORT_WITH_MIN_SHORT_PASSES = 20_000
# From this size the data settle the mixture, and Gibbs sampling alone is slow to find where.
SMALLEST_COHORT_WITH_FAST_START = 10_000
PASSES_AFTER_FAST_START = 80  # in place of MIN_PASSES, since they need less burn-in
FAST_START = range(1, 9)  # its passes; the very first tells only of the starting point
# A sweep costs the same at any number of samples, unlike the rest of a block's update.
SAMPLES_PER_EXTRA_SWEEP = 4000
MAX_SWEEPS = 6
EXTRA_PASSES_PER_WARM_UP_PASS = 16

REGION_DRAWS = 128  # draws of the final fit's effects that are kept for the chunks' variances
REGION_SAMPLES = 4000  # the most samples on which a chunk's variance is measured


@dataclass(frozen=True)
class SamplerSettings:
    """How long and how many the chains are."""

    passes: int
    sweeps: int  # of each block in each pass
    chains: int = 1  # vectors of chains for each fit group
    row_sets: int = 1
    climbing_passes: range = range(0)  # those of the fast start
    # For checking against the closed form: one normal prior, with this ratio of noise to effect
    # variance, and nothing learnt.
    ridge_alpha: float | None = None

    @classmethod
    def for_size(
        cls, n_samples: int, n_fits: int, n_training: int | None = None
    ) -> "SamplerSettings":
        """Return the settings that the workflow uses for a study of this size.

        `n_training` is how many of the samples train a trait's final fit; by default, all.
        """
        passes = round(MAX_PASSES * (LARGEST_COHORT_WITH_MAX_PASSES / n_samples) ** (1 / 3))
        chains = 1
        if n_fits > 1:  # a lone fit already has a chain in every lane
            chains += len([size for size in EXTRA_CHAIN_BELOW_SAMPLES if n_samples < size])
        most_row_sets = max(1, n_samples / MIN_ROW_SET_SIZE)
        usual = cls(
            passes=max(MIN_PASSES, min(MAX_PASSES, passes)),
            sweeps=min(MAX_SWEEPS, 1 + n_samples // SAMPLES_PER_EXTRA_SWEEP),
            chains=chains,
            row_sets=2 ** int(math.log2(most_row_sets)),
        )
        if (n_samples if n_training is None else n_training) < SMALLEST_COHORT_WITH_FAST_START:
            return usual
        passes = PASSES_AFTER_FAST_START
        if n_fits == 1:
            shortfall = max(1, SMALLEST_COHORT_WITH_MIN_SHORT_PASSES / n_samples)
            passes = round(MIN_SHORT_PASSES * shortfall**2)
        return replace(usual, passes=passes, climbing_passes=FAST_START)

    @property
    def learns_prior(self) -> bool:
        """Whether the prior is learnt, as it always is outside the check against ridge."""
        return self.ridge_alpha is None

    @property
    def burn_in(self) -> int:
        """How many passes are discarded at the start."""
        return max(self.passes // 4, self.climbing_passes.stop)

    @property
    def warm_up(self) -> int:
        """How many passes a chain may first make with the polygenic background alone.

        Among relatives, the first variants that a chain meets would take the families' differences
        for large effects, and keep them.
        """
        return max(0, (self.passes - MIN_PASSES) // EXTRA_PASSES_PER_WARM_UP_PASS)

    @property
    def kept_passes(self) -> int:
        """How many passes follow the burn-in."""
        return self.passes - self.burn_in


def fit_groups(n_fits: int) -> list[list[int]]:
    """Return, for each fit group, the index of the fit that each of its lanes runs.

    Every fit has one lane, except the final one, which has all that are spare and at least two.
    """
    n_lanes = LANES * math.ceil((n_fits + 1) / LANES)
    fit_of_lane = [min(lane, n_fits - 1) for lane in range(n_lanes)]
    return [fit_of_lane[start : start + LANES] for start in range(0, n_lanes, LANES)]


def variants_per_read(has_dosages: bool) -> int:
    """Return how many variants are asked of the store at once."""
    return DOSAGE_VARIANTS_PER_READ if has_dosages else CALL_VARIANTS_PER_READ


def row_bytes(has_dosages: bool) -> int:
    """Return how many bytes hold one sample's genotypes at a block's variants."""
    return BLOCK * BYTES_PER_DOSAGE if has_dosages else BLOCK // CALLS_PER_BYTE


def block_bytes(n_samples: int, n_fit_groups: int, n_columns: int, has_dosages: bool) -> int:
    """Return the size of a block in the working file.

    It holds the packed genotypes and the values of their codes. For each lane of each fit group it
    also holds a Gram matrix, and the loadings on the design's `n_columns` columns.
    """
    genotypes = n_samples * row_bytes(has_dosages)
    code_values = BLOCK * N_CALL_CODES * FLOAT32_BYTES
    per_lane = BLOCK * (BLOCK + n_columns) * FLOAT32_BYTES
    return genotypes + code_values + n_fit_groups * LANES * per_lane


def segment_variants(n_variants: int, bytes_per_block: int, has_dosages: bool) -> int:
    """Return how many variants a segment holds: whole blocks, shared evenly among the segments."""
    fewest_blocks = MIN_SEGMENT_BLOCKS_OF_DOSAGES if has_dosages else MIN_SEGMENT_BLOCKS_OF_CALLS
    blocks_that_fit = max(fewest_blocks, SEGMENT_BYTES // bytes_per_block)
    n_blocks = math.ceil(n_variants / BLOCK)
    n_segments = math.ceil(n_blocks / blocks_that_fit)
    return BLOCK * math.ceil(n_blocks / n_segments)
