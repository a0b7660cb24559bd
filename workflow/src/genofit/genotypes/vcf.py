"""VCF and BCF, read by cyvcf2."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.dosages import genotype_copies
from genofit.genotypes.streamed import LOGIN_SECONDS, Bookmark, Locus, Streamed
from genofit.genotypes.variants import NO_ID
from genofit.tables.samples import Samples, named_samples

log = logging.getLogger(__name__)

SUFFIXES = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf", ".bcf.gz")
BGZF_START, BGZF_END = b"\x1f\x8b\x08\x04", b"BC\x02\x00\x1b\x00\x03" + bytes(9)
CALLS_PER_SITE = 200  # a site's labels take as long as so many calls
PROBED_CALLS = 20_000_000
NO_ALLELE = -2  # pads a call that has fewer alleles than another


class Vcf(Streamed):
    suffix = ".vcf"
    seconds_per_call = 5e-8
    takes = ("ploidy",)

    @classmethod
    def find(cls, name: str) -> Path | None:
        return Path(name) if name.lower().endswith(SUFFIXES) and os.path.isfile(name) else None  # noqa: PTH113

    def read_samples(self) -> Samples:
        with self._open() as file:
            try:
                names = file.samples
            except UnicodeDecodeError:
                raise UserError(
                    f"{self.path}: a sample's name is not UTF-8.\nSave it so."
                ) from None
            has_dosages = any(self._declares(file, field) for field in ("DS", "GP"))
        as_calls = self.options.values == "calls" or not has_dosages
        self.notes["holds"] = "calls" if as_calls and self.ploidy == 2 else "dosages"
        self._check_end()
        return named_samples(self.path, names)

    @staticmethod
    def _declares(file: Any, field: str) -> bool:
        return f"##FORMAT=<ID={field}," in file.raw_header

    def _check_end(self) -> None:
        """htslib takes a file that is cut between blocks, or within its last cell, for whole."""
        with self.path.open("rb") as file:
            start = file.read(len(BGZF_START))
            file.seek(max(0, self.path.stat().st_size - len(BGZF_END)))
            end = file.read()
        if start == BGZF_START and end != BGZF_END:
            raise self.damaged("it lacks the block that ends a bgzip file")
        if start.startswith(b"##") and not end.endswith(b"\n"):
            log.warning("%s does not end with a line break. It may be cut.", self.path)

    @cached_property
    def _indexed_sites(self) -> int | None:
        """An index that is older than its file is not used."""
        for suffix in (".csi", ".tbi"):
            index = Path(f"{self.path}{suffix}")
            if index.is_file() and index.stat().st_mtime + 60 >= self.path.stat().st_mtime:
                with self._open() as file, suppress(ValueError, AssertionError):
                    return file.num_records
        return None

    @property
    def seeks(self) -> bool:
        return self.notes.get("indexed", bool(self._indexed_sites))

    def estimate(self) -> int | None:
        """From its index, or else from the bytes that its first sites take."""
        width = len(self.read_samples()) + CALLS_PER_SITE
        if not (count := self._indexed_sites):
            probed = PROBED_CALLS // width + 1
            with self.path.open("rb") as raw, self._open(copy := os.dup(raw.fileno()), []) as file:
                if sum(1 for _ in zip(range(probed), self._records(file), strict=False)) < probed:
                    return None
                count = probed * self.path.stat().st_size // os.lseek(copy, 0, os.SEEK_CUR)
        return count if count * width * 1e-8 > LOGIN_SECONDS else None

    def surveyed_sites(self) -> Iterator[Locus]:
        contigs: dict[str, None] = {}
        count = 0
        with self._open(samples=[]) as file:
            for record in self._records(file):
                count, contigs[record.CHROM] = count + 1, None
                yield self._site(record)
        self.notes["indexed"] = count == self._indexed_sites
        self.notes["contigs"] = list(contigs) * self.notes["indexed"]

    def sites(self, start: Bookmark | None) -> Iterator[Locus]:
        with self._open() as file:
            records = self._records(file if start is None else self._from(file, start))
            yield from map(self._site, records)

    def _from(self, file: Any, start: Bookmark) -> Iterator[Any]:
        # A query also gives the earlier deletions that reach the position.
        reached = file(f"{{{start.chrom}}}:{max(start.position, 1)}-")
        yield from (record for record in reached if start.position <= record.POS)
        for chrom in self.notes["contigs"][self.notes["contigs"].index(start.chrom) + 1 :]:
            yield from file(f"{{{chrom}}}")

    @contextmanager
    def _open(self, descriptor: int | None = None, samples: Any = None) -> Iterator[Any]:
        import cyvcf2

        _silence_htslib()
        try:
            file = cyvcf2.VCF(descriptor or str(self.path.absolute()), samples=samples)
        except Exception:  # cyvcf2 raises nothing narrower
            raise self.damaged("it has no sound VCF header, or names a sample twice") from None
        with file:
            yield file

    def _records(self, records: Any) -> Iterator[Any]:
        place = "its header"
        try:
            for record in records:
                # htslib gives a line without tabs no alleles, and crashes if asked for them.
                if record.start == record.end == 0:
                    if record.CHROM.strip():
                        raise ValueError
                    continue
                place = f"{record.CHROM}:{record.POS}"
                yield record
        except Exception:
            raise self.damaged(f"what follows {place} cannot be read") from None

    def _site(self, record: Any) -> Locus:
        labels = record.CHROM, record.POS, record.ID or NO_ID, record.REF, record.ALT
        return Locus(*labels, partial(self._copies, record))

    def _copies(self, record: Any, allele: int) -> np.ndarray:
        """From DS, or else GP, or else GT, for each sample."""
        fields = record.FORMAT
        if "GT" not in fields and "DS" not in fields and "GP" not in fields:
            raise UserError(
                f"{self.where(self._site(record))} has no GT, DS or GP.\n"
                "Give a VCF with genotypes, or remove such lines."
            )
        calls, own = self._called(record, allele) if "GT" in fields else (None, self.ploidy)
        if calls is not None and (self.holds == "calls" or self.options.values == "calls"):
            for field in (
                {"DS", "GP"}.intersection(fields) if self.options.values != "calls" else ()
            ):
                self._numbers(record, field)  # which refuses it, as the header lacks it
            return calls
        found = np.full(self.shape[1], np.nan, np.float32)
        if "DS" in fields and record.ALT:
            found = self._numbers(record, "DS", len(record.ALT))[:, allele - 1] * (
                self.ploidy / own
            )
        if "GP" in fields and record.ALT and (gaps := np.isnan(found)).any():
            found[gaps] = self._expected(record, allele, gaps)
        if calls is not None and (gaps := np.isnan(found) & (calls >= 0)).any():
            found[gaps] = calls[gaps]
        return found

    def _called(self, record: Any, allele: int) -> tuple[np.ndarray, Any]:
        """The calls, scaled up to the ploidy, and how many alleles each one has."""
        columns = record.genotype.array(NO_ALLELE)[:, :-1].T.copy()
        if len(columns) > self.ploidy:
            raise self.beyond_ploidy(self._site(record), f"a call of {len(columns)} alleles")
        if columns.max() > len(record.ALT):
            where = self.where(self._site(record))
            raise UserError(f"{where} has a call of an allele that it lacks.\nCorrect the file.")
        calls = (columns == allele).sum(axis=0, dtype=np.int8)
        own, lowest = len(columns), columns.min()
        missing = (columns == -1).any(axis=0) if lowest < 0 else slice(0)
        if lowest == NO_ALLELE or own < self.ploidy:
            own = np.maximum((columns != NO_ALLELE).sum(axis=0), 1)
            own[missing] = self.ploidy  # a lone dot tells nothing
            scaled = (calls * self.ploidy / own).astype(np.float32)
            scaled[missing] = np.nan
            return scaled, own
        calls[missing] = -1
        return calls, own

    def _expected(self, record: Any, allele: int, rows: np.ndarray) -> np.ndarray:
        chances = self._numbers(record, "GP")[rows]
        counts, found = np.sum(~np.isnan(chances), axis=1), np.full(len(chances), np.nan)
        known = (counts > 1) & ((totals := np.nansum(chances, axis=1)) > 0)
        for ploidy in range(1, self.ploidy + 1):
            copies = genotype_copies(len(record.ALT) + 1, ploidy)[:, allele]
            if (own := known & (counts == len(copies))).any():
                found[own] = (
                    chances[own, : len(copies)] @ copies / totals[own] * self.ploidy / ploidy
                )
        if np.isnan(found[known]).any():
            raise self.beyond_ploidy(self._site(record), f"{counts.max()} values of GP")
        if (np.abs(totals[known] - 1) > 0.1).any():
            raise UserError(
                f"{self.where(self._site(record))} has GP that do not sum to 1.\nIf they are "
                "phred-scaled, set `genotype_options.values: calls`."
            )
        return found

    def _numbers(self, record: Any, field: str, width: int = 1) -> np.ndarray:
        try:
            values = record.format(field)
        except KeyError:
            values = None
        if values is not None and values.dtype.kind == "i":  # the lowest integers mean missing
            values = np.where(values < np.iinfo(np.int32).min + 8, np.nan, values)
        is_numbers = values is not None and values.dtype.kind == "f"
        if not is_numbers or self.holds == "calls" != self.options.values:
            raise UserError(
                f"{self.where(self._site(record))} has {field}, which the header does not declare "
                f"as numbers.\nAdd a line ##FORMAT=<ID={field},Number=.,Type=Float>, or set "
                "`genotype_options.values: calls`."
            )
        if values.shape[1] < width:
            if not np.isnan(values).all():
                raise self.damaged(f"{record.CHROM}:{record.POS} lacks a {field} for each ALT")
            return np.tile(values, width)
        return values


def _silence_htslib() -> None:
    """It prints warnings of its own, as for every contig that the header lacks."""
    import ctypes

    from cyvcf2 import cyvcf2

    with suppress(AttributeError):
        ctypes.CDLL(cyvcf2.__file__).hts_set_log_level(0)
