"""BGEN 1.2 and 1.3, read by the bgen package. Each allele after the first is counted."""

import logging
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
from genofit.notices import SampleIds, warn
from genofit.tables.rows import SPACES, TableFile
from genofit.tables.samples import Samples, named_samples

# It takes this long to find one site's labels on a disk.
SURVEY_SECONDS_PER_SITE = 5e-5
# What the bgen package raises on a damaged file or index.
READER_ERRORS = (ValueError, RuntimeError, IndexError, MemoryError, OverflowError, sqlite3.Error)


class Bgen(Streamed):
    """A BGEN file, with its .sample file if it has one."""

    suffix = ".bgen"
    seconds_per_call = 1e-8
    supported_options = ("ploidy", "samples")

    @property
    def holds(self) -> str:
        """Return "dosages", unless the options ask for the hard calls of diploids."""
        return "calls" if self.options.values == "calls" and self.ploidy == 2 else "dosages"

    @property
    def seeks(self) -> bool:
        """Return True, as a BGEN's variants can be found by number even without an index."""
        return True

    @property
    def files(self) -> dict[str, Path]:
        """Return the BGEN, and the .sample file that the options name or that lies beside it."""
        files = {"genotypes": self.path}
        sample_file = Path(self.options.samples or self.path.with_suffix(".sample"))
        if self.options.samples or sample_file.is_file():
            files["sample"] = sample_file
        return files

    def read_samples(self) -> Samples:
        """Return the samples of the .sample file, or without one those that the BGEN names."""
        with self._open() as reader:
            n_samples = reader.header.nsamples
            embedded_ids = reader.samples if reader.header.has_sample_ids else []
        sample_file = self.files.get("sample")
        if sample_file:
            samples = _read_sample_file(sample_file)
            if len(samples) != n_samples:
                raise UserError(
                    f"{sample_file} lists {len(samples):,} samples, but {self.path} has "
                    f"{n_samples:,}.\nGive the .sample that came with this BGEN, whole."
                )
            self._check_order(samples, embedded_ids)
            return samples
        if not embedded_ids:
            raise UserError(
                f"{self.path} holds no sample IDs, and there is no "
                f"{self.path.with_suffix('.sample')}.\n"
                "Name its .sample file in `genotype_options.samples`."
            )
        return named_samples(self.path, embedded_ids)

    def _check_order(self, samples: Samples, embedded_ids: list[str]) -> None:
        """Refuse a .sample file that has the BGEN's own IDs in another order.

        One that the options name may be meant to correct them, and gets only a warning.
        """
        moved_ids = _moved_ids(samples, embedded_ids)
        if not moved_ids:
            return
        finding = (
            f"{samples.path} lists {len(moved_ids):,} samples in other places than {self.path} "
            "itself does"
        )
        if not self.options.samples:
            raise UserError(
                f"{finding}, so they would get each other's genotypes.\nIf it has been sorted, "
                "move it away, and the BGEN's own IDs are used. If it is meant to correct them, "
                "name it in `genotype_options.samples`."
            )
        warn(
            "sample_file_reordered",
            f"{finding} (",
            SampleIds(moved_ids),
            "). Its order is used. If it has only been sorted, they get each other's genotypes: "
            "then remove `genotype_options.samples`, and move the file away.",
        )

    def estimate(self) -> int | None:
        """Return the header's number of sites, or None if the survey would be quick."""
        with self._open() as reader:
            n_sites = reader.header.nvariants
        return n_sites if n_sites * SURVEY_SECONDS_PER_SITE > LOGIN_SECONDS else None

    def surveyed_sites(self) -> Iterator[Locus]:
        """Yield all sites, and then refuse a file that does not end where the last one does."""
        with self._open() as reader:
            end_offset = reader.header.offset
            for record in islice(reader, reader.header.nvariants):
                end_offset = record.next_variant_offset
                yield self._site(record)
        size = self.path.stat().st_size
        if end_offset != size:
            raise self.damaged(f"it has {size:,} bytes, but its variants end at {end_offset:,}")

    def sites(self, start: Bookmark | None) -> Iterator[Locus]:
        """Yield the sites from a bookmark to the end, or all of them if `start` is None."""
        first_site = start.site if start else 0
        with self._explain_errors():
            reader = self._thread_reader()
            for site_number in range(first_site, reader.header.nvariants):
                yield self._site(reader[site_number])

    def _bookmark_before(self, variant: int) -> Bookmark | None:
        """Return a point to read from: the variant itself, if its site's number can be told.

        It can where every site between two bookmarks is one variant.
        """
        before = super()._bookmark_before(variant) or Bookmark(0, 0, "", 0)
        after = next(self._bookmarks_from(variant + 1), None)
        if after is None or after.variant - before.variant != after.site - before.site:
            return before
        return Bookmark(variant, before.site + variant - before.variant, chrom="", position=0)

    def _thread_reader(self) -> Any:
        """Return the reader of this thread and process, which stays open.

        One reader serves every jump, since without an index its first jump must find all sites.
        """
        state = self._thread_state
        if getattr(state, "process_id", None) != os.getpid():
            state.reader = self._new_reader()
            state.process_id = os.getpid()
        return state.reader

    def _new_reader(self) -> Any:
        """Return a reader that has read nothing but the header."""
        from bgen import BgenReader

        # The package logs through the root logger. If that has no handler, Python gives it one for
        # good, which then prints every line of Snakemake's a second time.
        placeholder = logging.NullHandler()
        logging.root.addHandler(placeholder)
        try:
            return BgenReader(str(self.path.absolute()), delay_parsing=True)
        finally:
            logging.root.removeHandler(placeholder)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        """Open a reader that is closed afterwards, and whose errors become UserErrors."""
        with self._explain_errors(), self._new_reader() as reader:
            yield reader

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        """Turn the bgen package's errors into a UserError. It blames the index, if there is one."""
        try:
            yield
        except READER_ERRORS as error:
            index = Path(f"{self.path}.bgi")
            if index.exists():
                raise UserError(
                    f"{self.path} cannot be read by its index {index} ({error}).\nMake the index "
                    "again, or delete it. If that does not help, copy or export the BGEN again."
                ) from None
            raise self.damaged(error) from None

    def _site(self, record: Any) -> Locus:
        """Return a record's labels, with a function that decodes its genotypes on demand."""
        reference, *alternates = record.alleles
        name = record.varid if record.rsid in ("", ".") else record.rsid
        copies = partial(self._copies, record)
        return Locus(record.chrom or "0", record.pos, name, reference, alternates, copies)

    def _copies(self, record: Any, allele: int) -> np.ndarray:
        """Return each sample's expected copies of an allele, with NaN where missing.

        A sample of a lower ploidy than the cohort's is scaled up to it.
        """
        with self._explain_errors():
            sample_ploidy = record.ploidy
            n_alleles = len(record.alleles)
            if sample_ploidy.max() > self.ploidy:
                excess = f"a call of {sample_ploidy.max()} alleles"
                raise self.beyond_ploidy(self._site(record), excess)
            all_diploid = sample_ploidy.min() == self.ploidy == 2
            if all_diploid and n_alleles == 2 and not record.is_phased:
                return record.alt_dosage

            probabilities = record.probabilities
            dosages = np.full(len(sample_ploidy), np.nan, np.float32)
            for ploidy in np.unique(sample_ploidy[sample_ploidy > 0]).tolist():
                if record.is_phased:
                    # There is a probability for each allele on each haplotype.
                    copies = np.tile(np.arange(n_alleles) == allele, ploidy)
                else:
                    copies = genotype_copies(n_alleles, ploidy)[:, allele]
                has_ploidy = sample_ploidy == ploidy
                expected = probabilities[has_ploidy, : len(copies)] @ copies
                dosages[has_ploidy] = expected * (self.ploidy / ploidy)
            return dosages


def _moved_ids(samples: Samples, embedded_ids: list[str]) -> list[str]:
    """Return the IDs of a .sample file that the BGEN has in another place, as IID or FID_IID.

    If the BGEN lacks most of them, its IDs are of another kind, and none is returned.
    """
    known_ids = set(embedded_ids)
    n_shared = 0
    moved_ids = []
    for fid, iid, embedded_id in zip(samples.fid, samples.iid, embedded_ids, strict=False):
        spellings = (iid, f"{fid}_{iid}")
        if not known_ids.isdisjoint(spellings):
            n_shared += 1
            if embedded_id not in spellings:
                moved_ids.append(iid)
    return moved_ids if n_shared > len(samples) / 2 else []


def _read_sample_file(path: Path) -> Samples:
    """Return the samples of a .sample file.

    It may have Oxford's two header lines, or only the first. It may also be a bare list of IIDs,
    or of FID and IID.
    """
    rows = list(TableFile(path, "genotype_options.samples").rows(SPACES))
    first_row = [cell.upper().lstrip("#") for cell in rows[0][1]] if rows else []
    has_header = bool(first_row) and first_row[0] in ("ID_1", "ID", "FID", "IID")
    has_fid = len(first_row) > 1
    if has_header:
        has_fid = has_fid and first_row[1] in ("ID_2", "IID")
        n_id_columns = 2 if has_fid else 1
        rows = rows[1:]
        # Oxford's second line gives each column's type, which is 0 for an ID.
        if rows and set(rows[0][1][:n_id_columns]) == {"0"}:
            rows = rows[1:]
    for line, cells in rows:
        if len(cells) != len(first_row):
            raise UserError(
                f"{path}, line {line}: {len(cells)} columns, but the first line has "
                f"{len(first_row)}.\nSeparate the columns with spaces, and put none in an ID."
            )
    first_column = [cells[0] for _, cells in rows]
    if not has_fid:
        return named_samples(path, iid=first_column)
    return named_samples(path, iid=[cells[1] for _, cells in rows], fid=first_column)
