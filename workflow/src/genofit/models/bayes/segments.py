"""The sampler's working file: packed calls and block Grams, one segment in memory at a time."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.files import disk_full, is_disk_full
from genofit.models.bayes import layout
from genofit.models.bayes.gibbs import Blocks
from genofit.models.bayes.layout import BLOCK, PANEL, READ
from genofit.models.bayes.packed import BYTES, Doubles, add_cross, cross, pack, unpack
from genofit.models.bayes.training import Calls, Rows

Each = Callable[[Callable[[Any], None], Iterable[Any]], None]  # calls a function on every item
GRAM_ROWS = 1024


def runs(start: int, stop: int, size: int) -> Iterator[slice]:
    return (slice(i, min(i + size, stop)) for i in range(start, stop, size))


def code_values(genotypes: Calls, variants: slice) -> Doubles:
    """Z for the dosages 0, 1 and 2 and for a missing call, as (variant, code)."""
    mean, scale = genotypes.mean[variants, None], genotypes.scale[variants, None]
    return np.hstack([(np.arange(3) - mean) / scale, np.zeros_like(mean)])


def damaged(path: Path) -> UserError:
    return UserError(
        f"{path}: this working file of the bayes model is missing or damaged.\n"
        f"Delete the folder {path.parent} and run again."
    )


class Segments:
    """Equal records in one file, each written once and read at its offset on every pass."""

    def __init__(self, path: Path, genotypes: Calls, rows: Rows, bases: Doubles) -> None:
        self._path, self._genotypes, self._rows, self._bases = path, genotypes, rows, bases
        fits, width, _ = bases.shape
        size = layout.segment_variants(genotypes.n_samples, genotypes.n_variants, fits, width)
        self.variants = list(runs(0, genotypes.n_variants, size))
        blocks = size // BLOCK
        record = np.dtype(
            [
                ("grams", np.float32, (fits, blocks, BLOCK, BLOCK)),
                ("loadings", np.float32, (fits, blocks, width, BLOCK)),
                ("values", np.float32, (blocks, BLOCK, 4)),
                ("codes", np.uint8, (blocks, BLOCK // PANEL, len(rows.samples), BYTES)),
            ]
        )
        self._buffer = np.zeros(record.itemsize, np.uint8)
        self._record = self._buffer.view(record)[0]
        self._loaded: int | None = None

    def blocks(self, fit: int) -> Blocks:
        """The loaded segment, as one training set sees it."""
        record = self._record
        return Blocks(
            record["codes"], record["values"], record["grams"][fit], record["loadings"][fit]
        )

    def load(self, segment: int) -> None:
        if segment == self._loaded:
            return
        try:
            with self._path.open("rb") as handle:
                handle.seek(segment * len(self._buffer))
                if handle.readinto(self._buffer.data) != len(self._buffer):
                    raise damaged(self._path)
        except FileNotFoundError:
            raise damaged(self._path) from None
        self._loaded = segment

    def build(self, segment: int, tile_samples: int, each: Each) -> None:
        """Compute a segment from the store and write it. Safe to repeat."""
        variants = self.variants[segment]
        self._buffer[:] = 0
        parts = runs(variants.start, variants.stop, READ)
        each(lambda part: self._pack(part, variants.start, tile_samples), parts)
        values = np.zeros(self._record["values"].shape)
        count = variants.stop - variants.start
        values.reshape(-1, 4)[:count] = code_values(self._genotypes, variants)
        self._record["values"][:] = values
        each(lambda block: self._multiply(block, values[block]), range(math.ceil(count / BLOCK)))
        self._write(segment)
        self._loaded = segment

    def _pack(self, variants: slice, origin: int, tile_samples: int) -> None:
        blocks = self._record["codes"]
        codes = blocks.reshape(len(blocks) * BLOCK // PANEL, *blocks.shape[2:])
        for tile in runs(0, self._genotypes.n_samples, tile_samples):
            calls = np.ascontiguousarray(self._genotypes.read(variants, tile))
            pack(calls, variants.start - origin, self._rows.of_sample[tile], codes)

    def _multiply(self, block: int, values: Doubles) -> None:
        rows, record = self._rows, self._record
        grams = np.zeros((rows.n_folds, BLOCK, BLOCK))
        sums = np.zeros((rows.n_folds, rows.design.shape[1], BLOCK))
        for fold in range(rows.n_folds):
            for part in runs(rows.bounds[fold], rows.bounds[fold + 1], GRAM_ROWS):
                z = unpack(record["codes"][block], values, part.start, part.stop)
                add_cross(z, z, grams[fold])
                add_cross(rows.design[part], z, sums[fold])
        for fit, basis in enumerate(self._bases):
            # Total minus the fold's would leave the held-out rows' rounding behind.
            others = np.arange(rows.n_folds) != fit
            loadings = cross(basis, sums[others].sum(0))
            gram = grams[others].sum(0) - cross(loadings, loadings)
            np.fill_diagonal(gram, np.maximum(gram.diagonal(), 0))
            record["grams"][fit, block], record["loadings"][fit, block] = gram, loadings

    def _write(self, segment: int) -> None:
        offset = segment * len(self._buffer)
        try:
            with self._path.open("ab") as handle:
                if handle.tell() < offset:
                    raise damaged(self._path)
                handle.truncate(offset)  # what a killed job wrote after its last checkpoint
                handle.write(self._buffer.data)
                handle.flush()
                os.fsync(handle.fileno())
        except OSError as error:
            if is_disk_full(error):
                raise disk_full(self._path) from None
            raise
