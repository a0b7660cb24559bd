"""The sampler's working file: packed calls and block Grams, one segment in memory at a time."""

import math
import os
import zlib
from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from genofit.files import disk_full, is_disk_full
from genofit.genotypes.dosages import STEPS, to_steps
from genofit.genotypes.indexing import slices
from genofit.models.bayes import dense, layout
from genofit.models.bayes.gibbs import Blocks
from genofit.models.bayes.lanes import aligned
from genofit.models.bayes.layout import BLOCK, LANES, READ
from genofit.models.bayes.packed import Doubles, add_cross, cross, pack, unpack
from genofit.models.bayes.threads import Threads
from genofit.models.bayes.training import Rows
from genofit.models.bayes.workspace import damaged
from genofit.study.genotypes import Genotypes

GRAM_ROWS = 1536
# With Z in whole multiples of this, Z'Z is exact in float64 up to two million samples. So BLAS may
# sum it in any order, and a held-out fold can be taken off the total without leaving a trace.
GRAIN = 2.0**-16


def code_values(genotypes: Genotypes, variants: slice) -> Doubles:
    """Z for the dosages 0, 1 and 2 and for a missing call, as (variant, code); but see dense.py."""
    mean, scale = genotypes.mean[variants, None], genotypes.scale[variants, None]
    if not genotypes.has_calls:
        return np.hstack([mean * STEPS, 1 / (scale * STEPS), np.zeros((len(mean), 2))])
    return _coarse(np.hstack([(np.arange(3) - mean) / scale, np.zeros_like(mean)]))


def _coarse(z: Doubles) -> Doubles:
    return np.asarray(np.rint(z / GRAIN) * GRAIN)


class Segments:
    """Equal records in one file, each written once and read at its offset on every pass.

    All traits share the calls. Those with one pattern of gaps also share their Grams: `patterns`
    has one such trait's values for each, and `bases` its `Rows.bases`.
    """

    def __init__(
        self,
        path: Path,
        genotypes: Genotypes,
        rows: Rows,
        patterns: Sequence[Doubles],
        bases: Doubles,
        threads: Threads,
    ) -> None:
        self._path, self._genotypes, self._rows, self._bases = path, genotypes, rows, bases
        self._threads, self._teams = threads, layout.teams(bases.shape[1])
        self._folds = [
            [np.flatnonzero(known & (rows.fold == fold)) for fold in range(rows.splits.n_folds)]
            for known in (rows.training(values, -1) for values in patterns)
        ]
        n, width, dosages = len(rows.samples), bases.shape[2], not genotypes.has_calls
        grams = len(patterns), len(self._teams)
        in_block = layout.block_bytes(n, math.prod(grams), width, dosages)
        size = layout.segment_variants(genotypes.n_variants, in_block, dosages)
        self.variants, blocks = slices(genotypes.n_variants, size), size // BLOCK
        record = np.dtype(
            [
                ("grams", np.float32, (*grams, blocks, BLOCK, BLOCK, LANES)),
                ("loadings", np.float32, (*grams, blocks, width, BLOCK, LANES)),
                ("values", np.float32, (blocks, BLOCK, 4)),
                ("codes", np.uint8, (blocks, n, layout.row_bytes(dosages))),
                ("checksum", np.uint32),
            ]
        )
        self._buffer = aligned(record.itemsize)
        self._record = self._buffer.view(record)[0]
        self._loaded: int | None = None
        self._checked: set[int] = set()

    def blocks(self, pattern: int, team: int) -> Blocks:
        """A view of whichever segment is loaded."""
        own = (self._record[name][pattern, team] for name in ("grams", "loadings"))
        return Blocks(self._record["codes"], self._record["values"], *own)

    def readers(self, segment: int) -> list[partial[None]]:
        """Tasks that load a segment, in any order. `check` follows them."""
        size = len(self._buffer)
        parts = slices(size, math.ceil(size / (2 * self._threads.count - 1)))  # one also draws
        return [partial(self._read, segment * size, part) for part in parts] * (
            segment != self._loaded
        )

    def _read(self, origin: int, part: slice) -> None:
        into = self._buffer[part]
        try:
            with self._path.open("rb") as handle:
                handle.seek(origin + part.start)
                if handle.readinto(into.data) != len(into):
                    raise damaged(self._path)
                if hasattr(os, "posix_fadvise"):  # the disk fetches the next while we compute
                    ahead = origin + len(self._buffer) + part.start
                    os.posix_fadvise(handle.fileno(), ahead, len(into), os.POSIX_FADV_WILLNEED)
        except FileNotFoundError:
            raise damaged(self._path) from None

    def check(self, segment: int) -> None:
        """Once per job: on every pass, the checksum would leave the other threads idle."""
        if segment not in self._checked and self._record["checksum"] != self._checksum():
            raise damaged(self._path)
        self._checked.add(segment)
        self._loaded = segment

    def _checksum(self) -> int:
        return zlib.crc32(self._buffer[: -self._record["checksum"].nbytes].data)

    def build(self, segment: int, tiles: list[slice]) -> None:
        """Compute a segment from the store and write it. Safe to repeat."""
        variants = self.variants[segment]
        self._buffer[:] = 0
        parts = product(slices(variants.stop, READ, start=variants.start), tiles)
        self._threads.run(partial(self._pack, variants.start, *part) for part in parts)
        values = np.zeros(self._record["values"].shape)
        count = variants.stop - variants.start
        values.reshape(-1, 4)[:count] = code_values(self._genotypes, variants)
        self._record["values"][:] = values
        self._threads.run(
            partial(self._multiply, pattern, block, values[block])
            for block in range(math.ceil(count / BLOCK))
            for pattern in range(len(self._bases))
        )
        self._record["checksum"] = self._checksum()
        self._write(segment)
        self._loaded = segment

    def _pack(self, origin: int, variants: slice, tile: slice) -> None:
        calls, rows = self._genotypes.read(variants, tile), self._rows.of_sample[tile]
        for part in slices(len(calls), BLOCK):
            codes = self._record["codes"][(variants.start - origin + part.start) // BLOCK]
            if self._genotypes.has_calls:
                pack(np.ascontiguousarray(calls[part]), rows, codes)
            else:
                steps = to_steps(calls[part][:, rows >= 0]).T
                codes.view(np.int16)[rows[rows >= 0], : steps.shape[1]] = steps

    def _multiply(self, pattern: int, block: int, values: Doubles) -> None:
        """Each training set's Z'Z, with its covariates projected out, from those of the folds."""
        folds, design = self._folds[pattern], self._rows.design
        codes, has_calls = self._record["codes"][block], self._genotypes.has_calls
        grams = np.zeros((len(folds), BLOCK, BLOCK))
        sums = np.zeros((len(folds), design.shape[1], BLOCK))
        for fold, own in enumerate(folds):
            for rows in (own[part] for part in slices(len(own), GRAM_ROWS)):
                z = (unpack if has_calls else dense.unpack)(codes, values, rows)
                z = z if has_calls else _coarse(z)
                grams[fold] += z.T @ z
                add_cross(design[rows], z, sums[fold])
        total, found = grams.sum(0), []
        for held_out, basis in zip(self._rows.splits.held_out, self._bases[pattern], strict=True):
            loadings = cross(basis, np.delete(sums, held_out, axis=0).sum(0))
            gram = total - grams[list(held_out)].sum(0) - cross(loadings, loadings)
            np.fill_diagonal(gram, np.maximum(gram.diagonal(), 0))
            found.append((gram, loadings))
        for team, fits in enumerate(self._teams):
            for lane, fit in enumerate(fits):
                for name, array in zip(("grams", "loadings"), found[fit], strict=True):
                    self._record[name][pattern, team, block, ..., lane] = array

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
