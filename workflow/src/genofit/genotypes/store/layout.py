"""Where things lie in a store.

    zarr.json                     written last: a store that has it is whole, and never changes
    call_dosage/c.SHARD.0         the tiles of SHARD_VARIANTS variants, for all samples
    variant_*/, sample_*/ ...     plain zarr arrays
    genofit/source.json           format version, shape, and the identity of the source
    genofit/root.json             what becomes zarr.json once the store is whole
    genofit/shards/SHARD          a record of the source's bytes, and each variant's call counts
    genofit/values.json           in format 2: whether every dosage is 0, 1 or 2
    genofit/variants, samples     in format 3: the source's index of each that it holds, as int64
    source/                       in format 3: the labels of all the source's variants and samples
    genofit/manifest.json         size and checksum of every file

Format 1 holds diploid calls as int8. Format 2 holds 128ths of a copy as int16. -1 is missing.
Format 3 holds only a part of its source, in either of those ways, as source.json's `stores` says.
Each has variant_cm/ if source.json says `has_cm`. The first two releases wrote no such key.
zarr reads an absent file as its fill value, so the manifest is what tells loss from missingness.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from genofit.genotypes.paths import is_file

CALLS_FORMAT = 1
DOSAGES_FORMAT = 2
SELECTED_FORMAT = 3
BYTES_PER_GENOTYPE = {"calls": 0.25, "dosages": 1.0}  # about, once they are compressed
# A store whose source.json lacks this key was filled by the first or second release's readers.
READERS_KEY = "readers"
READERS_REVISION = 3

# A tile is the least that can be read: so many variants, for at most about so many samples.
TILE_VARIANTS = 100
TILE_SAMPLES = 10_000
# Blosc shuffles bits only where a tile's size is a multiple of this.
TILE_SAMPLES_MULTIPLE = 8
# A shard is one file of tiles, and the least that can be written.
SHARD_VARIANTS = 1000

ROOT_METADATA = "zarr.json"
PENDING_ROOT_METADATA = "genofit/root.json"
SOURCE = "genofit/source.json"
MANIFEST = "genofit/manifest.json"
VALUES = "genofit/values.json"
SELECTED_VARIANTS = "genofit/variants"
SELECTED_SAMPLES = "genofit/samples"


@dataclass(frozen=True)
class Layout:
    """The shape of a store's genotypes, and how they are cut into shards and tiles."""

    n_variants: int
    n_samples: int
    tile_variants: int
    tile_samples: int
    shard_variants: int

    @classmethod
    def for_shape(cls, n_variants: int, n_samples: int) -> "Layout":
        """Return the usual layout, whose tiles share the samples evenly and so pad little."""
        tiles_across = math.ceil(n_samples / TILE_SAMPLES)
        even_share = math.ceil(n_samples / tiles_across)
        tile_samples = TILE_SAMPLES_MULTIPLE * math.ceil(even_share / TILE_SAMPLES_MULTIPLE)
        return cls(n_variants, n_samples, TILE_VARIANTS, tile_samples, SHARD_VARIANTS)

    @property
    def n_shards(self) -> int:
        """Return the number of shards. The last may hold fewer variants than the others."""
        return math.ceil(self.n_variants / self.shard_variants)

    @property
    def tile_grid(self) -> tuple[int, int]:
        """Return how many tiles a shard has down its variants, and across its samples."""
        tiles_down = self.shard_variants // self.tile_variants
        tiles_across = math.ceil(self.n_samples / self.tile_samples)
        return tiles_down, tiles_across

    def shard_span(self, shard: int) -> tuple[int, int]:
        """Return a shard's first variant, and the one after its last."""
        start = shard * self.shard_variants
        return start, min(start + self.shard_variants, self.n_variants)


def shard_name(shard: int) -> str:
    """Return the path, within a store, of the file with a shard's genotypes."""
    return f"call_dosage/c.{shard}.0"


def is_shard_name(name: str) -> bool:
    """Return whether a path within a store is that of a shard's genotypes."""
    return name.startswith("call_dosage/c")


def record_name(shard: int) -> str:
    """Return the path, within a store, of a shard's `ShardRecord`."""
    return f"genofit/shards/{shard}"


def is_started(store: Path) -> bool:
    """Return whether a folder is a store, which may still lack its genotypes."""
    return is_file(store / SOURCE)


def is_finalised(store: Path) -> bool:
    """Return whether a folder is a store whose conversion has finished."""
    return is_started(store) and (store / ROOT_METADATA).is_file()
