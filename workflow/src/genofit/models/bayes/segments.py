"""The sampler's working file: packed calls and block Grams, one segment in memory at a time."""

import math
import os
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import disk_full, is_disk_full
from genofit.genotypes.dosages import STEPS, to_steps
from genofit.genotypes.indexing import slices
from genofit.models.bayes import dense, layout
from genofit.models.bayes.gibbs import Blocks
from genofit.models.bayes.layout import BLOCK, PANEL, READ
from genofit.models.bayes.packed import BYTES, Bytes, Doubles, add_cross, cross, pack, unpack
from genofit.models.bayes.training import Rows
from genofit.models.bayes.workspace import damaged
from genofit.study.genotypes import Genotypes

Each = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]  # `map`, on the job's threads
GRAM_ROWS = 1024


def code_values(genotypes: Genotypes, variants: slice) -> Doubles:
    """Z for the dosages 0, 1 and 2 and for a missing call, as (variant, code); but see dense.py."""
    mean, scale = genotypes.mean[variants, None], genotypes.scale[variants, None]
    if not genotypes.has_calls:
        return np.hstack([mean * STEPS, 1 / (scale * STEPS), np.zeros((len(mean), 2))])
    return np.hstack([(np.arange(3) - mean) / scale, np.zeros_like(mean)])


class Segments:
    """Equal records in one file, each written once and read at its offset on every pass."""

    def __init__(self, path: Path, genotypes: Genotypes, rows: Rows, bases: Doubles) -> None:
        self._path, self._genotypes, self._rows, self._bases = path, genotypes, rows, bases
        fits, width, _ = bases.shape
        size = layout.segment_variants(
            genotypes.n_samples, genotypes.n_variants, fits, width, not genotypes.has_calls
        )
        self.variants = slices(genotypes.n_variants, size)
        blocks, row_bytes = size // BLOCK, BYTES if genotypes.has_calls else dense.BYTES
        record = np.dtype(
            [
                ("grams", np.float32, (fits, blocks, BLOCK, BLOCK)),
                ("loadings", np.float32, (fits, blocks, width, BLOCK)),
                ("values", np.float32, (blocks, BLOCK, 4)),
                ("codes", np.uint8, (blocks, BLOCK // PANEL, len(rows.samples), row_bytes)),
                ("checksum", np.uint32),
            ]
        )
        self._buffer = np.zeros(record.itemsize, np.uint8)
        self._record = self._buffer.view(record)[0]
        self._loaded: int | None = None
        self._checked: set[int] = set()

    def blocks(self, fit: int) -> Blocks:
        """The loaded segment, as one training set sees it."""
        record = self._record
        return Blocks(
            record["codes"], record["values"], record["grams"][fit], record["loadings"][fit]
        )

    def load(self, segment: int) -> None:
        if segment == self._loaded:
            return
        size = len(self._buffer)
        try:
            with self._path.open("rb") as handle:
                handle.seek(segment * size)
                if handle.readinto(self._buffer.data) != size:
                    raise damaged(self._path)
                if hasattr(os, "posix_fadvise"):  # the disk fetches the next while we compute
                    os.posix_fadvise(handle.fileno(), handle.tell(), size, os.POSIX_FADV_WILLNEED)
        except FileNotFoundError:
            raise damaged(self._path) from None
        # Once per job: on every pass, the checksum would leave the other threads idle.
        if segment not in self._checked and self._record["checksum"] != self._checksum():
            raise damaged(self._path)
        self._checked.add(segment)
        self._loaded = segment

    def _checksum(self) -> int:
        return zlib.crc32(self._buffer[: -self._record["checksum"].nbytes].data)

    def build(self, segment: int, tiles: list[slice], each: Each) -> None:
        """Compute a segment from the store and write it. Safe to repeat."""
        variants = self.variants[segment]
        self._buffer[:] = 0
        parts = product(slices(variants.stop, READ, start=variants.start), tiles)
        each(lambda part: self._pack(variants.start, *part), parts)
        values = np.zeros(self._record["values"].shape)
        count = variants.stop - variants.start
        values.reshape(-1, 4)[:count] = code_values(self._genotypes, variants)
        self._record["values"][:] = values
        for block in range(math.ceil(count / BLOCK)):
            multiply = partial(self._multiply, self._record["codes"][block], values[block])
            grams, sums = zip(*each(multiply, range(self._rows.n_folds)), strict=True)
            self._combine(block, np.array(grams), np.array(sums))
        self._record["checksum"] = self._checksum()
        self._write(segment)
        self._loaded = segment

    def _pack(self, origin: int, variants: slice, tile: slice) -> None:
        blocks = self._record["codes"]
        codes = blocks.reshape(len(blocks) * BLOCK // PANEL, *blocks.shape[2:])
        calls = self._genotypes.read(variants, tile)
        rows = self._rows.of_sample[tile]
        if self._genotypes.has_calls:
            pack(calls, variants.start - origin, rows, codes)
            return
        for part in slices(len(calls), PANEL):
            steps = codes[(variants.start - origin + part.start) // PANEL].view(np.int16)
            steps[rows[rows >= 0], : part.stop - part.start] = to_steps(calls[part][:, rows >= 0]).T

    def _multiply(self, codes: Bytes, values: Doubles, fold: int) -> tuple[Doubles, Doubles]:
        """Z'Z and design'Z over one fold's rows of a block."""
        rows = self._rows
        gram, sums = np.zeros((BLOCK, BLOCK)), np.zeros((rows.design.shape[1], BLOCK))
        for part in slices(rows.bounds[fold + 1], GRAM_ROWS, start=rows.bounds[fold]):
            z = (unpack if self._genotypes.has_calls else dense.unpack)(
                codes, values, part.start, part.stop
            )
            add_cross(z, z, gram)
            add_cross(rows.design[part], z, sums)
        return gram, sums

    def _combine(self, block: int, grams: Doubles, sums: Doubles) -> None:
        """From the folds' products to each training set's, with its covariates projected out."""
        for fit, basis in enumerate(self._bases):
            # Total minus the fold's would leave the held-out rows' rounding behind.
            others = np.arange(len(grams)) != fit
            loadings = cross(basis, sums[others].sum(0))
            gram = grams[others].sum(0) - cross(loadings, loadings)
            np.fill_diagonal(gram, np.maximum(gram.diagonal(), 0))
            self._record["grams"][fit, block] = gram
            self._record["loadings"][fit, block] = loadings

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
