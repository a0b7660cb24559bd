"""VCF and BCF, read by cyvcf2. Each ALT allele is counted."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.chromosomes import HAPLOID_IN_MALES, chromosome_key
from genofit.genotypes.dosages import ROUNDING_SLACK, genotype_copies
from genofit.genotypes.paths import is_file
from genofit.genotypes.streamed import BOOKMARK_VARIANTS, LOGIN_SECONDS, Bookmark, Locus, Streamed
from genofit.genotypes.variants import NO_ID
from genofit.notices import warn
from genofit.tables.samples import Samples, named_samples

SUFFIXES = (".vcf", ".vcf.gz", ".vcf.bgz", ".bcf", ".bcf.gz")
INDEX_SUFFIXES = (".csi", ".tbi")
DOSAGE_FIELDS = ("DS", "GP", "HDS")

# The first bytes of a bgzip file, and the last bytes of the empty block that ends it.
BGZF_START = b"\x1f\x8b\x08\x04"
BGZF_END = b"BC\x02\x00\x1b\x00\x03" + bytes(9)
# An index that is older than its file by more than this is not used.
INDEX_GRACE_SECONDS = 60

# The survey skips the genotypes, which takes this long for each.
SURVEY_SECONDS_PER_CALL = 1e-8
# Reading a site's labels takes as long as skipping so many calls.
CALLS_PER_SITE = 200
# Without an index, the number of sites is estimated from the bytes that so many calls take.
PROBED_CALLS = 20_000_000

# In cyvcf2's array of GT, these stand for a dot, and pad a call that is shorter than another.
MISSING_ALLELE = -1
NO_ALLELE = -2
# htslib keeps the eight lowest integers to mean missing values and the like.
LOWEST_REAL_INTEGER = np.iinfo(np.int32).min + 8
# A sample's GP may sum to this much more or less than 1. Further off, they are no probabilities.
GP_SUM_TOLERANCE = 0.1


class Vcf(Streamed):
    """A VCF or BCF file, with or without an index."""

    suffix = ".vcf"
    seconds_per_call = 5e-8
    variants_passed_over = BOOKMARK_VARIANTS // 2
    supported_options = ("ploidy",)

    @classmethod
    def find(cls, name: str) -> Path | None:
        """Return the path if it is a file with the suffix of a VCF or BCF, in any case."""
        if name.lower().endswith(SUFFIXES) and is_file(name):
            return Path(name)
        return None

    def read_samples(self) -> Samples:
        """Return the header's samples. Also note whether it promises calls or dosages."""
        with self._open() as file:
            try:
                names = file.samples
            except UnicodeDecodeError:
                raise UserError(
                    f"{self.path}: a sample's name is not UTF-8.\nSave it so."
                ) from None
        declares_dosages = not self._declared_fields.isdisjoint(DOSAGE_FIELDS)
        reads_calls = self.options.values == "calls" or not declares_dosages
        self.notes["holds"] = "calls" if reads_calls and self.ploidy == 2 else "dosages"
        self._check_end()
        return named_samples(self.path, names)

    @cached_property
    def _declared_fields(self) -> set[str]:
        """Return those of GT and the fields of dosages that the header declares."""
        with self._open() as file:
            header = file.raw_header
        return {field for field in ("GT", *DOSAGE_FIELDS) if f"##FORMAT=<ID={field}," in header}

    @cached_property
    def _is_bcf_with_y(self) -> bool:
        """Return whether this is a BCF whose header has chromosome Y, by letter or as 24."""
        if not self.path.name.lower().endswith((".bcf", ".bcf.gz")):
            return False
        with self._open() as file:
            return any(chromosome_key(name) in ("Y", "24") for name in file.seqnames)

    def may_have_been_misread(self) -> bool:
        """Return whether the file has HDS, a DS that may be a haploid's, or is a BCF with Y."""
        if self._is_bcf_with_y:
            return True
        fields = self._declared_fields
        if self.options.values == "calls" and "GT" in fields:
            return False
        return "HDS" in fields or ("DS" in fields and len(fields) > 1)

    def _check_end(self) -> None:
        """Refuse a bgzip file that lacks its last block, and warn of text with no last line break.

        htslib takes a file that is cut between blocks, or within its last cell, for whole.
        """
        with self.path.open("rb") as file:
            start = file.read(len(BGZF_START))
            file.seek(max(0, self.path.stat().st_size - len(BGZF_END)))
            end = file.read()
        if start == BGZF_START and end != BGZF_END:
            raise self.damaged("it lacks the block that ends a bgzip file")
        if start.startswith(b"##") and not end.endswith(b"\n"):
            warn("cut_file", f"{self.path} does not end with a line break. It may be cut.")

    @cached_property
    def _n_indexed_sites(self) -> int | None:
        """Return the number of sites by the file's index, or None without an up-to-date one."""
        for suffix in INDEX_SUFFIXES:
            index = Path(f"{self.path}{suffix}")
            if not index.is_file():
                continue
            if index.stat().st_mtime + INDEX_GRACE_SECONDS >= self.path.stat().st_mtime:
                with self._open() as file, suppress(ValueError, AssertionError):
                    return file.num_records
        return None

    @property
    def seeks(self) -> bool:
        """Return whether there is an index. After the survey, it must also have proved right."""
        return self.notes.get("indexed", bool(self._n_indexed_sites))

    def estimate(self) -> int | None:
        """Return about how many sites there are, or None if the survey would be quick."""
        calls_per_site = len(self.read_samples()) + CALLS_PER_SITE
        n_sites = self._n_indexed_sites or self._extrapolated_sites(calls_per_site)
        if n_sites is None:
            return None
        survey_seconds = n_sites * calls_per_site * SURVEY_SECONDS_PER_CALL
        return n_sites if survey_seconds > LOGIN_SECONDS else None

    def _extrapolated_sites(self, calls_per_site: int) -> int | None:
        """Estimate the number of sites from the bytes that the first ones take.

        Return None if the file is so short that it ends among them.
        """
        n_probed = PROBED_CALLS // calls_per_site + 1
        with self.path.open("rb") as raw:
            # htslib closes the descriptor that it is given, so it gets a copy.
            descriptor = os.dup(raw.fileno())
            with self._open(descriptor, with_genotypes=False) as file:
                n_read = sum(1 for _ in islice(self._checked_records(file), n_probed))
                if n_read < n_probed:
                    return None
                bytes_read = os.lseek(descriptor, 0, os.SEEK_CUR)
        return n_probed * self.path.stat().st_size // bytes_read

    def surveyed_sites(self) -> Iterator[Locus]:
        """Yield all sites without their genotypes.

        At the end, note whether the index counts as many, and if so the order of the chromosomes.
        """
        contigs: dict[str, None] = {}  # a set that keeps its order
        n_sites = 0
        with self._open(with_genotypes=False) as file:
            for record in self._checked_records(file):
                n_sites += 1
                contigs[record.CHROM] = None
                yield self._site(record)
        is_indexed = n_sites == self._n_indexed_sites
        self.notes["indexed"] = is_indexed
        self.notes["contigs"] = list(contigs) if is_indexed else []
        if self._declared_fields == {"DS"} and "X" in map(chromosome_key, contigs):
            warn(
                "haploids_unknown",
                f"{self.path} has only DS, which does not show who is haploid on X. If males' "
                "dosages run from 0 to 1, they count half as much as in other formats. Then "
                "export the file with GT too.",
            )

    def sites(self, start: Bookmark | None) -> Iterator[Locus]:
        """Yield the sites from a bookmark to the end, or all of them if `start` is None."""
        with self._open() as file:
            records = file if start is None else self._query_from(file, start)
            yield from map(self._site, self._checked_records(records))

    def _query_from(self, file: Any, start: Bookmark) -> Iterator[Any]:
        """Yield the records from a bookmark to the end of the file, through its index."""
        # In a region, braces enclose the chromosome, whose name may hold a colon.
        for record in file(f"{{{start.chrom}}}:{max(start.position, 1)}-"):
            # A query also gives the earlier deletions that reach the position.
            if start.position <= record.POS:
                yield record
        contigs = self.notes["contigs"]
        for chrom in contigs[contigs.index(start.chrom) + 1 :]:
            yield from file(f"{{{chrom}}}")

    @contextmanager
    def _open(self, descriptor: int | None = None, *, with_genotypes: bool = True) -> Iterator[Any]:
        """Open the file with cyvcf2, by its path or by a descriptor that is already open."""
        import cyvcf2

        _silence_htslib()
        samples: list[str] | None = None if with_genotypes else []
        try:
            file = cyvcf2.VCF(descriptor or str(self.path.absolute()), samples=samples)
        except Exception:  # cyvcf2 raises nothing narrower
            raise self.damaged("it has no sound VCF header, or names a sample twice") from None
        with file:
            yield file

    def _checked_records(self, records: Iterable[Any]) -> Iterator[Any]:
        """Yield cyvcf2's records, less blank lines. A fault is named by the record before it."""
        last_read = "its header"
        try:
            for record in records:
                # htslib gives a line without tabs no alleles, and crashes if asked for them.
                has_no_tabs = record.start == record.end == 0
                if has_no_tabs:
                    if record.CHROM.strip():
                        raise ValueError
                    continue
                last_read = f"{record.CHROM}:{record.POS}"
                yield record
        except Exception:
            raise self.damaged(f"what follows {last_read} cannot be read") from None

    def _site(self, record: Any) -> Locus:
        """Return a record's labels, with a function that decodes its genotypes on demand."""
        copies = partial(self._copies, record)
        return Locus(record.CHROM, record.POS, record.ID or NO_ID, record.REF, record.ALT, copies)

    def _copies(self, record: Any, allele: int) -> np.ndarray:
        """Return each sample's copies of an allele: from the first it has of DS, GP, HDS and GT.

        Where hard calls are wanted and the record has GT, only that is used.
        """
        fields = record.FORMAT
        if "GT" not in fields:
            if not _dosage_fields(record):
                raise UserError(
                    f"{self._where(record)} has no GT, DS or GP, nor the HDS of one ALT.\n"
                    "Give a VCF with genotypes, or remove such lines."
                )
            return self._copies_from_dosage_fields(record, allele, self._ploidy_without_gt(record))

        calls, sample_ploidy = self._copies_from_gt(record, allele)
        if self.options.values == "calls":
            return calls
        if self.holds == "calls":
            # The header promised no dosages, and they must not be dropped in silence.
            for field in DOSAGE_FIELDS:
                if field in fields:
                    raise self._undeclared(record, field)
            return calls

        dosages = self._copies_from_dosage_fields(record, allele, sample_ploidy)
        has_only_gt = np.isnan(dosages) & (calls >= 0)
        if has_only_gt.any():
            dosages[has_only_gt] = calls[has_only_gt]
        return dosages

    def _copies_from_gt(self, record: Any, allele: int) -> tuple[np.ndarray, np.ndarray | int]:
        """Return each sample's copies of an allele by GT, and how many alleles its call has.

        If every call has the full ploidy, the copies are int8 with -1 where missing, and the
        second value is that ploidy. Otherwise shorter calls are scaled up to the ploidy, the
        copies are floats with NaN where missing, and the second value has an entry per sample.
        """
        # Alleles of a call × samples. cyvcf2's last column, which is dropped, is the phase.
        alleles = record.genotype.array(NO_ALLELE)[:, :-1].T.copy()
        longest_call = len(alleles)
        if longest_call > self.ploidy:
            raise self.beyond_ploidy(self._site(record), f"a call of {longest_call} alleles")
        if alleles.max() > len(record.ALT):
            raise UserError(
                f"{self._where(record)} has a call of an allele that it lacks.\nCorrect the file."
            )
        calls = (alleles == allele).sum(axis=0, dtype=np.int8)
        lowest_code = alleles.min()
        if longest_call == self.ploidy and lowest_code != NO_ALLELE:
            if lowest_code < 0:
                calls[(alleles == MISSING_ALLELE).any(axis=0)] = -1
            return calls, self.ploidy

        # In a BCF, plink2 gives a female on Y a call of no alleles at all.
        is_missing = (alleles == MISSING_ALLELE).any(axis=0) | (alleles[0] == NO_ALLELE)
        sample_ploidy = np.maximum((alleles != NO_ALLELE).sum(axis=0), 1)
        is_lone_dot = is_missing & (sample_ploidy == 1)
        has_haploid_call = bool((sample_ploidy[~is_missing] == 1).any())
        sample_ploidy[is_missing] = self.ploidy
        if self._lone_dots_are_haploid(record, is_lone_dot, has_haploid_call=has_haploid_call):
            sample_ploidy[is_lone_dot] = 1
        scaled = (calls * self.ploidy / sample_ploidy).astype(np.float32)
        scaled[is_missing] = np.nan
        return scaled, sample_ploidy

    def _lone_dots_are_haploid(
        self, record: Any, is_lone_dot: np.ndarray, *, has_haploid_call: bool
    ) -> bool:
        """Return whether the samples whose GT is one dot, given as a mask, have a haploid's DS.

        plink2 writes one dot for an uncertain haploid, but other programs do for any missing call.
        So the site must be one where haploids occur, and no such sample's DS may be above 1.
        """
        reads_ds = "DS" in record.FORMAT and self.options.values != "calls"
        if not (reads_ds and is_lone_dot.any()):
            return False
        if not has_haploid_call and chromosome_key(record.CHROM) not in HAPLOID_IN_MALES:
            return False
        totals = np.nansum(self._field_values(record, "DS")[is_lone_dot], axis=1)
        return bool(totals.max() <= 1 + ROUNDING_SLACK)

    def _ploidy_without_gt(self, record: Any) -> np.ndarray | int:
        """Return each sample's ploidy in a record without GT, which its HDS or GP may show.

        A haploid has one HDS, or one GP for each allele. Any other sample has the cohort's ploidy.
        """
        fields = _dosage_fields(record)
        if "DS" not in fields:
            return self.ploidy
        for field, n_haploid_values in (("HDS", 1), ("GP", len(record.ALT) + 1)):
            if field in fields and record.ALT:
                n_values = np.sum(~np.isnan(self._field_values(record, field)), axis=1)
                return np.where(n_values == n_haploid_values, 1, self.ploidy)
        return self.ploidy

    def _copies_from_dosage_fields(
        self, record: Any, allele: int, sample_ploidy: np.ndarray | int
    ) -> np.ndarray:
        """Return each sample's dosage of an allele from DS, GP or HDS; NaN where it has none.

        A DS is scaled up from `sample_ploidy`, the number of alleles in the sample's call.
        """
        fields = _dosage_fields(record)
        if "DS" in fields and record.ALT:
            ds = self._field_values(record, "DS", n_needed=len(record.ALT))
            dosages = ds[:, allele - 1] * (self.ploidy / sample_ploidy)
        else:
            dosages = np.full(self.shape[1], np.nan, np.float32)
        if "GP" in fields and record.ALT:
            lacks_ds = np.isnan(dosages)
            if lacks_ds.any():
                dosages[lacks_ds] = self._copies_from_gp(record, allele, lacks_ds)
        if "HDS" in fields and record.ALT:
            lacks_both = np.isnan(dosages)
            if lacks_both.any():
                dosages[lacks_both] = self._copies_from_hds(record)[lacks_both]
        return dosages

    def _copies_from_hds(self, record: Any) -> np.ndarray:
        """Return the sum of each sample's haplotype dosages, scaled up to the ploidy; or NaN."""
        haplotype_dosages = self._field_values(record, "HDS")
        n_haplotypes = np.sum(~np.isnan(haplotype_dosages), axis=1)
        if n_haplotypes.max() > self.ploidy:
            raise self.beyond_ploidy(self._site(record), f"{n_haplotypes.max()} values of HDS")
        scaled = np.nansum(haplotype_dosages, axis=1) * self.ploidy / np.maximum(n_haplotypes, 1)
        return np.where(n_haplotypes > 0, scaled, np.nan)

    def _copies_from_gp(self, record: Any, allele: int, samples: np.ndarray) -> np.ndarray:
        """Return the expected copies of an allele under GP, for the samples of a mask.

        The number of a sample's probabilities tells its ploidy, and the result is scaled up from
        that. A sample without probabilities gets NaN.
        """
        probabilities = self._field_values(record, "GP")[samples]
        n_values = np.sum(~np.isnan(probabilities), axis=1)
        totals = np.nansum(probabilities, axis=1)
        has_gp = (n_values > 1) & (totals > 0)
        dosages = np.full(len(probabilities), np.nan)
        for ploidy in range(1, self.ploidy + 1):
            copies = genotype_copies(len(record.ALT) + 1, ploidy)[:, allele]
            has_ploidy = has_gp & (n_values == len(copies))
            if has_ploidy.any():
                expected = probabilities[has_ploidy, : len(copies)] @ copies / totals[has_ploidy]
                dosages[has_ploidy] = expected * self.ploidy / ploidy
        if np.isnan(dosages[has_gp]).any():
            raise self.beyond_ploidy(self._site(record), f"{n_values.max()} values of GP")
        if (np.abs(totals[has_gp] - 1) > GP_SUM_TOLERANCE).any():
            raise UserError(
                f"{self._where(record)} has GP that do not sum to 1.\nIf they are "
                "phred-scaled, set `genotype_options.values: calls`."
            )
        return dosages

    def _field_values(self, record: Any, field: str, n_needed: int = 1) -> np.ndarray:
        """Return a field of dosages as floats, samples × values, with NaN where missing.

        The result has at least `n_needed` columns. A field that the header does not declare as
        numbers is refused.
        """
        try:
            values = record.format(field)
        except KeyError:
            values = None
        is_numeric = values is not None and values.dtype.kind in "if"
        header_promised_calls = self.holds == "calls" and self.options.values != "calls"
        if not is_numeric or header_promised_calls:
            raise self._undeclared(record, field)
        if values.dtype.kind == "i":
            values = np.where(values < LOWEST_REAL_INTEGER, np.nan, values)
        if values.shape[1] >= n_needed:
            return values
        # One dot may stand for all of a sample's values.
        if not np.isnan(values).all():
            raise self.damaged(f"{record.CHROM}:{record.POS} lacks a {field} for each ALT")
        return np.tile(values, n_needed)

    def _undeclared(self, record: Any, field: str) -> UserError:
        """Return the error for a DS, GP or HDS that the header does not declare as numbers."""
        return UserError(
            f"{self._where(record)} has {field}, which the header does not declare "
            f"as numbers.\nAdd a line ##FORMAT=<ID={field},Number=.,Type=Float>, or set "
            "`genotype_options.values: calls`."
        )

    def _where(self, record: Any) -> str:
        """Return the words with which an error names the file and a record in it."""
        return self.where(self._site(record))


def _dosage_fields(record: Any) -> set[str]:
    """Return the fields of dosages that a record has. HDS is defined only for a single ALT."""
    fields = set(DOSAGE_FIELDS).intersection(record.FORMAT)
    if len(record.ALT) > 1:
        fields.discard("HDS")
    return fields


def _silence_htslib() -> None:
    """Stop htslib from printing its own warnings, as it does for each contig without a header."""
    import ctypes

    from cyvcf2 import cyvcf2

    with suppress(AttributeError):
        ctypes.CDLL(cyvcf2.__file__).hts_set_log_level(0)
