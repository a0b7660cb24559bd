"""BGEN 1.2 and 1.3, read by the bgen package. The second allele is counted."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.dosages import genotype_copies
from genofit.genotypes.streamed import LOGIN_SECONDS, Bookmark, Locus, Streamed
from genofit.tables.rows import SPACES, TableFile
from genofit.tables.samples import Samples, named_samples

SECONDS_PER_SITE = 5e-5  # to find its labels on a disk
FAULTS = (ValueError, RuntimeError, IndexError, MemoryError, OverflowError, sqlite3.Error)


class Bgen(Streamed):
    suffix = ".bgen"
    seconds_per_call = 1e-8
    takes = ("ploidy", "samples")

    @property
    def holds(self) -> str:
        return "calls" if self.options.values == "calls" and self.ploidy == 2 else "dosages"

    @property
    def seeks(self) -> bool:
        return True

    @property
    def files(self) -> dict[str, Path]:
        listing = Path(self.options.samples or self.path.with_suffix(".sample"))
        is_used = self.options.samples or listing.is_file()
        return {"genotypes": self.path} | ({"sample": listing} if is_used else {})

    def read_samples(self) -> Samples:
        with self._open() as file:
            count, names = file.header.nsamples, file.header.has_sample_ids and file.samples
        if listing := self.files.get("sample"):
            if len(samples := _read_sample_file(listing)) != count:
                raise UserError(
                    f"{listing} lists {len(samples):,} samples, but {self.path} has {count:,}.\n"
                    "Give the .sample that came with this BGEN, whole."
                )
            return samples
        if not names:
            raise UserError(
                f"{self.path} holds no sample IDs, and there is no "
                f"{self.path.with_suffix('.sample')}.\n"
                "Name its .sample file in `genotype_options.samples`."
            )
        return named_samples(self.path, names)

    def estimate(self) -> int | None:
        with self._open() as file:
            count = file.header.nvariants
        return count if count * SECONDS_PER_SITE > LOGIN_SECONDS else None

    def surveyed_sites(self) -> Iterator[Locus]:
        with self._open() as file:
            end = file.header.offset
            for record in islice(file, file.header.nvariants):
                end = record.next_variant_offset
                yield self._site(record)
        if end != (size := self.path.stat().st_size):
            raise self.damaged(f"it has {size:,} bytes, but its variants end at {end:,}")

    def sites(self, start: Bookmark | None) -> Iterator[Locus]:
        """One reader serves every jump, as without an index its first must find all variants."""
        if getattr(self._local, "process", None) != os.getpid():
            with self._guard():
                self._local.process, self._local.file = os.getpid(), self._reader()
        file = self._local.file
        with self._guard():
            for number in range(start.site if start else 0, file.header.nvariants):
                yield self._site(file[number])

    def _reader(self) -> Any:
        from bgen import BgenReader

        return BgenReader(str(self.path.absolute()), delay_parsing=True)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self._guard(), self._reader() as file:
            yield file

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except FAULTS as error:
            if (index := Path(f"{self.path}.bgi")).exists():
                raise UserError(
                    f"{self.path} cannot be read by its index {index} ({error}).\nMake the index "
                    "again, or delete it. If that does not help, copy or export the BGEN again."
                ) from None
            raise self.damaged(error) from None

    def _site(self, record: Any) -> Locus:
        first, *others = record.alleles
        name = record.rsid if record.rsid not in ("", ".") else record.varid
        return Locus(
            record.chrom or "0", record.pos, name, first, others, partial(self._copies, record)
        )

    def _copies(self, record: Any, allele: int) -> np.ndarray:
        with self._guard():
            own, n_alleles = record.ploidy, len(record.alleles)
            if own.max() > self.ploidy:
                raise self.beyond_ploidy(self._site(record), f"a call of {own.max()} alleles")
            if n_alleles == 2 and own.min() == self.ploidy == 2 and not record.is_phased:
                return record.alt_dosage
            chances, found = record.probabilities, np.full(len(own), np.nan, np.float32)
            for ploidy in np.unique(own[own > 0]).tolist():
                if record.is_phased:
                    copies = np.tile(np.arange(n_alleles) == allele, ploidy)
                else:
                    copies = genotype_copies(n_alleles, ploidy)[:, allele]
                rows = own == ploidy
                found[rows] = chances[rows, : len(copies)] @ copies * (self.ploidy / ploidy)
            return found


def _read_sample_file(path: Path) -> Samples:
    """Oxford's form, with its two header lines; or a bare list of IIDs, or of FID and IID."""
    rows = list(TableFile(path, "genotype_options.samples").rows(SPACES))
    header = [cell.upper().lstrip("#") for cell in rows[0][1]] if rows else []
    has_fid = len(header) > 1
    if header and header[0] in ("ID_1", "ID", "FID", "IID"):
        has_fid = header[1:2] in (["ID_2"], ["IID"])
        has_types = rows[1:] and set(rows[1][1][: 1 + has_fid]) == {"0"}
        rows = rows[2:] if has_types else rows[1:]
    for line, cells in rows:
        if len(cells) != len(header):
            raise UserError(
                f"{path}, line {line}: {len(cells)} columns, but the first line has {len(header)}."
                "\nSeparate the columns with spaces, and put none in an ID."
            )
    fid = [cells[0] for _, cells in rows] if has_fid else None
    return named_samples(path, [cells[has_fid] for _, cells in rows], fid)
