"""Where things lie in a store.

    zarr.json                     written last: a store that has it is whole, and never changes
    call_dosage/c.SHARD.0         the tiles of SHARD_VARIANTS variants, for all samples
    variant_*/, sample_*/ ...     plain zarr arrays
    genofit/source.json           format version, shape, and the identity of the source
    genofit/shards/SHARD          a record of the source's bytes, and each variant's call counts
    genofit/values.json           in format 2: whether every dosage is 0, 1 or 2
    genofit/manifest.json         size and checksum of every file

Format 1 holds diploid calls as int8. Format 2 holds 128ths of a copy as int16. -1 is missing.
zarr reads an absent file as its fill value, so the manifest is what tells loss from missingness.
"""

import math
import os
from dataclasses import dataclass
from pathlib import Path

CALLS_FORMAT, DOSAGES_FORMAT = 1, 2
TILE_VARIANTS = 100
TILE_SAMPLES = 10_000
SHARD_VARIANTS = 1000

ROOT_METADATA = "zarr.json"
PENDING_ROOT_METADATA = "genofit/root.json"
SOURCE = "genofit/source.json"
MANIFEST = "genofit/manifest.json"
VALUES = "genofit/values.json"


@dataclass(frozen=True)
class Layout:
    n_variants: int
    n_samples: int
    tile_variants: int
    tile_samples: int
    shard_variants: int

    @classmethod
    def for_shape(cls, n_variants: int, n_samples: int) -> "Layout":
        # Equal tiles waste no padding; a multiple of 8 lets Blosc shuffle bits.
        even = math.ceil(n_samples / math.ceil(n_samples / TILE_SAMPLES))
        return cls(n_variants, n_samples, TILE_VARIANTS, 8 * math.ceil(even / 8), SHARD_VARIANTS)

    @property
    def n_shards(self) -> int:
        return math.ceil(self.n_variants / self.shard_variants)

    @property
    def tile_grid(self) -> tuple[int, int]:
        """Tiles in one shard, down and across."""
        across = math.ceil(self.n_samples / self.tile_samples)
        return self.shard_variants // self.tile_variants, across

    def shard_span(self, shard: int) -> tuple[int, int]:
        start = shard * self.shard_variants
        return start, min(start + self.shard_variants, self.n_variants)


def shard_name(shard: int) -> str:
    return f"call_dosage/c.{shard}.0"


def record_name(shard: int) -> str:
    return f"genofit/shards/{shard}"


def is_started(store: Path) -> bool:
    return os.path.isfile(store / SOURCE)  # noqa: PTH113 (never raises)


def is_finalised(store: Path) -> bool:
    return is_started(store) and (store / ROOT_METADATA).is_file()
