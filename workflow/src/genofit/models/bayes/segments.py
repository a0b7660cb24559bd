"""The sampler's working file: packed genotypes and Gram matrices, a segment in memory at a time."""

import math
import os
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from genofit.files import disk_full, is_disk_full
from genofit.genotypes.dosages import to_steps
from genofit.genotypes.indexing import slices
from genofit.models.bayes import dense, layout, packed
from genofit.models.bayes.arrays import Doubles
from genofit.models.bayes.grams import GramMaker, code_values_of
from genofit.models.bayes.kernel_data import SegmentBlocks
from genofit.models.bayes.lanes import aligned_bytes
from genofit.models.bayes.layout import BLOCK, LANES, N_CALL_CODES
from genofit.models.bayes.threads import SamplerThreads
from genofit.models.bayes.training import TrainingRows
from genofit.models.bayes.workspace import damaged_file_error
from genofit.study.genotypes import Genotypes


class SegmentFile:
    """Segments of equal size in one file, each written once and read at its offset on every pass.

    All traits share the genotypes. Those with one pattern of missing values also share their Gram
    matrices. One buffer holds the segment in hand.
    """

    def __init__(
        self,
        path: Path,
        genotypes: Genotypes,
        rows: TrainingRows,
        gram_makers: Sequence[GramMaker],
        threads: SamplerThreads,
    ) -> None:
        """Lay out the Gibbs sampler's working file, without touching it yet.

        It is made of segments: runs of variants whose packed genotypes and Gram matrices are in
        memory together. `rows` are the samples that train some fit. There is a `GramMaker` for each
        pattern of missing values among the traits.
        """
        self._path = path
        self._genotypes = genotypes
        self._rows = rows
        self._gram_makers = gram_makers
        self._threads = threads
        self._fit_groups = layout.fit_groups(rows.splits.n_fits)

        has_dosages = not genotypes.has_calls
        bytes_per_block = layout.block_bytes(
            n_samples=len(rows),
            n_fit_groups=len(gram_makers) * len(self._fit_groups),
            n_columns=rows.design.shape[1],
            has_dosages=has_dosages,
        )
        segment_length = layout.segment_variants(genotypes.n_variants, bytes_per_block, has_dosages)
        self.variants = slices(genotypes.n_variants, segment_length)  # of each segment

        segment_type = self._segment_type(n_blocks=segment_length // BLOCK)
        self._buffer = aligned_bytes(segment_type.itemsize)
        self._fields = self._buffer.view(segment_type)[0]
        self._segment_in_buffer: int | None = None
        self._verified_segments: set[int] = set()

    def _segment_type(self, n_blocks: int) -> np.dtype:
        """Return the structured type of one segment, in the file and in the buffer.

        A segment is `n_blocks` blocks of neighbouring variants. `codes` are their packed genotypes,
        and `code_values` standardise those. Each pattern of missing values, and each group of fits,
        has its own Gram matrices and loadings (the genotypes on the orthonormal covariates), with a
        lane for each Gibbs chain.
        """
        leading_axes = (len(self._gram_makers), len(self._fit_groups), n_blocks)
        n_columns = self._rows.design.shape[1]
        row_bytes = layout.row_bytes(has_dosages=not self._genotypes.has_calls)
        return np.dtype(
            [
                ("grams", np.float32, (*leading_axes, BLOCK, BLOCK, LANES)),
                ("loadings", np.float32, (*leading_axes, n_columns, BLOCK, LANES)),
                ("code_values", np.float32, (n_blocks, BLOCK, N_CALL_CODES)),
                ("codes", np.uint8, (n_blocks, len(self._rows), row_bytes)),
                ("checksum", np.uint32),
            ]
        )

    def blocks(self, pattern: int, fit_group: int) -> SegmentBlocks:
        """Return the packed genotypes and Gram matrices of whichever run of variants is loaded.

        They are views of the buffer. `pattern` numbers a pattern of missing values among the
        traits, and `fit_group` a group of training sets whose chains run side by side.
        """
        return SegmentBlocks(
            codes=self._fields["codes"],
            code_values=self._fields["code_values"],
            grams=self._fields["grams"][pattern, fit_group],
            loadings=self._fields["loadings"][pattern, fit_group],
        )

    def loading_tasks(self, segment: int) -> list[Callable[[], None]]:
        """Return tasks that read a segment into the buffer, in any order; none if it is there.

        A segment is one run of variants in the sampler's working file. `finish_loading` must follow
        the tasks.
        """
        if segment == self._segment_in_buffer:
            return []
        # There are two for each thread, less one for the thread that also draws random numbers.
        n_tasks = 2 * self._threads.count - 1
        byte_ranges = slices(len(self._buffer), math.ceil(len(self._buffer) / n_tasks))
        return [partial(self._read, segment, byte_range) for byte_range in byte_ranges]

    def _read(self, segment: int, byte_range: slice) -> None:
        """Read some of a segment's bytes into the buffer, and ask for those of the next segment.

        A segment is one run of variants in the sampler's working file, and is as long as the
        buffer.
        """
        destination = self._buffer[byte_range]
        self._read_at(segment * len(self._buffer) + byte_range.start, destination)

    def _read_at(self, offset: int, destination: np.ndarray) -> None:
        """Fill an array of bytes from the file, and ask for the same bytes of the next segment."""
        try:
            with self._path.open("rb") as handle:
                handle.seek(offset)
                if handle.readinto(destination.data) != len(destination):
                    raise damaged_file_error(self._path)
                if hasattr(os, "posix_fadvise"):  # the disk fetches the next while we compute
                    next_offset = offset + len(self._buffer)
                    os.posix_fadvise(
                        handle.fileno(), next_offset, len(destination), os.POSIX_FADV_WILLNEED
                    )
        except FileNotFoundError:
            raise damaged_file_error(self._path) from None

    def finish_loading(self, segment: int) -> None:
        """Note that the buffer holds this segment (a run of variants), and verify its checksum.

        That is verified once in each job that did not build it. On every pass of the sampler over
        the genome, it would leave the other threads idle.
        """
        if segment not in self._verified_segments and self._fields["checksum"] != self._checksum():
            raise damaged_file_error(self._path)
        self._verified_segments.add(segment)
        self._segment_in_buffer = segment

    def variant_z(self, variant: int) -> Doubles:
        """Return every row's standardised genotype at one variant, faster than the store can."""
        segment, in_segment = divmod(variant, len(self._fields["codes"]) * BLOCK)
        if segment not in self._verified_segments:
            self._threads.run(self.loading_tasks(segment))
            self.finish_loading(segment)
        block, in_block = divmod(in_segment, BLOCK)
        codes = np.empty_like(self._fields["codes"][block])
        _, start_of_codes = self._fields.dtype.fields["codes"]
        offset = segment * len(self._buffer) + start_of_codes + block * codes.nbytes
        self._read_at(offset, codes.reshape(-1))
        first_variant = variant - in_block
        code_values = code_values_of(self._genotypes, slice(first_variant, first_variant + BLOCK))
        kernels = packed if self._genotypes.has_calls else dense
        return np.asarray(kernels.variant_z(codes, code_values, in_block))

    def _checksum(self) -> int:
        """Return the CRC of the buffer, without the stored checksum at its end."""
        return zlib.crc32(self._buffer[: -self._fields["checksum"].nbytes].data)

    def build(self, segment: int, tiles: list[slice]) -> None:
        """Compute one segment of the sampler's working file from the genotype store, and write it.

        A segment is a run of variants: their packed genotypes, and a Gram matrix for each block of
        them and each pattern of missing values. `tiles` are the runs of samples that are read at
        once. It is safe to repeat.
        """
        variants = self.variants[segment]
        n_variants = variants.stop - variants.start
        parts = np.array_split(self._buffer, self._threads.count)
        self._threads.run(partial(part.fill, 0) for part in parts)
        per_read = layout.variants_per_read(has_dosages=not self._genotypes.has_calls)
        reads = slices(variants.stop, per_read, start=variants.start)
        self._threads.run(
            partial(self._pack_tile, variants.start, read, tile)
            for read, tile in product(reads, tiles)
        )
        # The Gram matrices are made from these in float64, though the file holds float32.
        code_values = np.zeros(self._fields["code_values"].shape)
        by_variant = code_values.reshape(-1, N_CALL_CODES)
        by_variant[:n_variants] = code_values_of(self._genotypes, variants)
        self._fields["code_values"][:] = code_values
        blocks = range(math.ceil(n_variants / BLOCK))
        self._threads.run(
            partial(self._fill_grams, pattern, block, code_values[block])
            for block, pattern in product(blocks, range(len(self._gram_makers)))
        )
        self._fields["checksum"] = self._checksum()
        self._write(segment)
        self._verified_segments.add(segment)
        self._segment_in_buffer = segment

    def _pack_tile(self, segment_start: int, variants: slice, tile: slice) -> None:
        """Read some variants of a tile of samples, and pack those that train into the buffer.

        The tile is a run of samples. `segment_start` is the index of the buffer's first variant. A
        hard call takes two bits, and a dosage sixteen.
        """
        genotypes = self._genotypes.read(variants, tile)
        row_of_sample = self._rows.row_of_sample[tile]
        trains = row_of_sample >= 0
        first_block = (variants.start - segment_start) // BLOCK
        for block, in_block in enumerate(slices(len(genotypes), BLOCK), first_block):
            codes = self._fields["codes"][block]
            if self._genotypes.has_calls:
                packed.pack(np.ascontiguousarray(genotypes[in_block]), row_of_sample, codes)
            else:
                dosages = to_steps(genotypes[in_block][:, trains]).T
                codes.view(np.int16)[row_of_sample[trains], : dosages.shape[1]] = dosages

    def _fill_grams(self, pattern: int, block: int, code_values: Doubles) -> None:
        """Put into the buffer one block of variants' Gram matrices and loadings, for every chain.

        Loadings are the genotypes on the orthonormal covariates. Each chain (lane) gets those of
        its own training set (fit). `pattern` numbers a pattern of missing values among the traits,
        and `code_values` standardise the packed genotypes.
        """
        codes = self._fields["codes"][block]
        grams_of_fits = self._gram_makers[pattern].grams_of_fits(codes, code_values)
        for fit_group, fit_of_lane in enumerate(self._fit_groups):
            blocks = self.blocks(pattern, fit_group)
            for lane, fit in enumerate(fit_of_lane):
                blocks.grams[block, ..., lane] = grams_of_fits[fit].gram
                blocks.loadings[block, ..., lane] = grams_of_fits[fit].loadings

    def _write(self, segment: int) -> None:
        """Write the buffer to disk as this segment, which becomes the file's last.

        A segment is one run of variants in the sampler's working file. All earlier ones must be
        there.
        """
        offset = segment * len(self._buffer)
        try:
            with self._path.open("ab") as handle:
                if handle.tell() < offset:
                    raise damaged_file_error(self._path)
                handle.truncate(offset)  # what a killed job wrote after its last checkpoint
                handle.write(self._buffer.data)
                handle.flush()
                os.fsync(handle.fileno())
        except OSError as error:
            if is_disk_full(error):
                raise disk_full(self._path) from None
            raise
