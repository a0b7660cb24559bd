"""PLINK 2 filesets, read by pgenlib. Each ALT allele is counted."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.dosages import dtype_of
from genofit.genotypes.indexing import as_slice, slices
from genofit.genotypes.plink.checks import PLINK_MAGIC
from genofit.genotypes.plink.psam import read_psam
from genofit.genotypes.plink.pvar_cm import read_pvar_cm
from genofit.genotypes.positions import warn_if_unsorted
from genofit.genotypes.source import Source, short_fault
from genofit.genotypes.streamed import LOGIN_SECONDS
from genofit.genotypes.variants import VariantRow, Variants, collect_variants
from genofit.tables.samples import Samples

PGEN_LABEL_SUFFIXES = (".pvar", ".pvar.zst", ".psam")
# For each file of labels, the suffixes that it may have, the preferred one first.
SUFFIXES_OF_ROLE = {"pvar": (".pvar", ".pvar.zst", ".bim"), "psam": (".psam", ".fam")}

# A pgen's header gives its storage mode. Those up to 2 hold only calls. Those from 16 have records
# of varying types, and four bits then tell how wide a type is: only a wide one can mark dosages.
PGEN_HEADER_BYTES = 12
MODE_OFFSET = 2
SHAPE_OFFSET = 3
LAST_CALLS_ONLY_MODE = 2
FIRST_VARIABLE_MODE = 16
# In these modes, the rest of the header is in a file of its own, the .pgen.pgi.
EXTERNAL_INDEX_MODES = (0x20, 0x21)
RECORD_FORMAT_OFFSET = 11
RECORD_FORMAT_MASK = 0b1111
WIDE_RECORD_FORMATS = range(4, 8)

# The search for a dosage reads so many variants at a time.
VARIANTS_PER_SEARCH = 100


def pgen_prefix(name: str) -> str:
    """Return a name without its .pgen, .pvar, .pvar.zst or .psam, if it ends in one of them."""
    for suffix in (".pgen", *PGEN_LABEL_SUFFIXES):
        if name.endswith(suffix):
            return name.removesuffix(suffix)
    return name


class Pgen(Source):
    """A .pgen with its .pvar and .psam. A site becomes one variant for each ALT allele.

    Its notes give the number of `sites`, and whether any is `multiallelic`.
    """

    suffix = ".pgen"

    @classmethod
    def find(cls, name: str) -> Path | None:
        """Return the .pgen of a fileset that is named by its prefix, or any of its three files."""
        return super().find(pgen_prefix(name) + cls.suffix)

    @cached_property
    def files(self) -> dict[str, Path]:
        """Return the files under the roles "pgen", "pvar" and "psam". All three must exist."""
        files = {"pgen": self.path}
        prefix = str(self.path).removesuffix(self.suffix)
        for role, suffixes in SUFFIXES_OF_ROLE.items():
            candidates = [Path(prefix + suffix) for suffix in suffixes]
            existing = [path for path in candidates if path.is_file()]
            if not existing:
                raise UserError(
                    f"{self.path}: there is no {prefix}.{role}.\n"
                    "A fileset needs a .pgen, a .pvar and a .psam with the same prefix."
                )
            files[role] = existing[0]
        return files

    def identity(self) -> dict[str, Any]:
        """Return the files' identity, with the option that chooses between calls and dosages."""
        return super().identity() | {"reading": self.options.values}

    def read_samples(self) -> Samples:
        """Return the samples of the .psam."""
        return read_psam(self.files["psam"])

    def read_variants(self) -> Variants:
        """Return the variants of the .pvar, and note what opening the .pgen needs to know."""
        path = self.files["pvar"]
        with _explain_errors(path):
            pvar = self._open_pvar()
            variants = collect_variants(path, _variant_rows(pvar, read_pvar_cm(path)))
        self.notes["multiallelic"] = pvar.get_max_allele_ct() > 2
        self.notes["sites"] = pvar.get_variant_ct()
        warn_if_unsorted(path, variants)
        return variants

    def count_at_a_glance(self) -> int | None:
        """Return the header's number of sites. One that holds a bed's bytes has none."""
        shape = self._shape_in_header()
        return shape[0] if shape else None

    def _shape_in_header(self) -> tuple[int, int] | None:
        """Return the numbers of sites and of samples that the header gives, if it gives any."""
        header = self._header()
        if header[MODE_OFFSET] < LAST_CALLS_ONLY_MODE:
            return None
        n_sites, n_samples = struct.unpack_from("<II", header, SHAPE_OFFSET)
        return n_sites, n_samples

    def estimate(self) -> int | None:
        """Return the number of sites if a search for dosages is needed and slow; else None.

        Until that search, the file is taken to hold dosages.
        """
        shape = self._shape_in_header()
        if shape is None or self._surely_gives_calls():
            return None
        self.notes["holds"] = "dosages"
        n_sites, n_samples = shape
        return n_sites if n_sites * n_samples * self.seconds_per_call > LOGIN_SECONDS else None

    def check(self) -> None:
        """Refuse a .pgen that is cut, and note whether it holds calls or dosages."""
        n_variants, n_samples = self.shape
        gives_calls = self._surely_gives_calls()
        self.notes["holds"] = "calls" if gives_calls else "dosages"
        # Reading the last variant fails if the file is cut.
        self.read(np.array([n_variants - 1]), np.arange(n_samples))
        if not gives_calls and not self._has_fractional_dosage():
            self.notes["holds"] = "calls"

    def _has_fractional_dosage(self) -> bool:
        """Return whether any dosage is not a whole number. The file is read up to the first."""
        n_variants, n_samples = self.shape
        all_samples = np.arange(n_samples)
        for rows in slices(n_variants, VARIANTS_PER_SEARCH):
            dosages = self.read(np.arange(rows.start, rows.stop), all_samples)
            if (dosages != np.rint(dosages)).any():
                return True
        return False

    def may_have_been_misread(self) -> bool:
        """Return whether there is a .pgen.pgi, whose flag for dosages was once overlooked."""
        return self.options.values != "calls" and self._has_external_index

    @cached_property
    def _has_external_index(self) -> bool:
        """Return whether the .pgen says that its header is in a .pgen.pgi."""
        start = _first_bytes(self.path)
        return any(start.startswith(PLINK_MAGIC + bytes([mode])) for mode in EXTERNAL_INDEX_MODES)

    def _header(self) -> bytes:
        """Return the first bytes of the header, from the .pgen or from its .pgen.pgi."""
        path = self.path
        if self._has_external_index:
            path = Path(f"{self.path}.pgi")
            if not path.is_file():
                raise UserError(
                    f"{self.path}: there is no {path}, which holds its index.\n"
                    "Copy it from where the .pgen was made."
                )
        header = _first_bytes(path)
        if len(header) < PGEN_HEADER_BYTES or not header.startswith(PLINK_MAGIC):
            raise self.damaged(f"{path.name} does not start as a pgen does")
        return header

    def _surely_gives_calls(self) -> bool:
        """Return whether the options ask for calls, or the header rules dosages out.

        pgenlib does not tell whether a file has dosages, so two flags of the header are read here.
        """
        header = self._header()
        mode = header[MODE_OFFSET]
        if self.options.values == "calls" or mode <= LAST_CALLS_ONLY_MODE:
            return True
        record_format = header[RECORD_FORMAT_OFFSET] & RECORD_FORMAT_MASK
        return mode >= FIRST_VARIABLE_MODE and record_format not in WIDE_RECORD_FORMATS

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return copies of the effect allele, variants × samples, with -1 where missing."""
        calls: np.ndarray = np.empty((len(variants), len(samples)), dtype_of(self.holds))
        all_samples = np.empty(self.shape[1], calls.dtype)
        columns = as_slice(samples)
        with _explain_errors(self.path):
            reader, first_variant_of_site = self._thread_reader()
            read_allele = reader.read if self.holds == "calls" else reader.read_dosages
            sites, alleles = _sites_and_alleles(variants, first_variant_of_site)
            for row, (site, allele) in enumerate(zip(sites, alleles, strict=True)):
                read_allele(site, all_samples, allele)
                # pgenlib gives -9 for a missing call.
                np.maximum(all_samples[columns], -1, out=calls[row])
        return calls

    def _thread_reader(self) -> tuple[Any, np.ndarray | None]:
        """Return the reader of this thread and process, and each site's first variant number.

        The numbers are None if every site is one variant.
        """
        import pgenlib

        state = self._thread_state
        if getattr(state, "process_id", None) != os.getpid():
            allele_offsets = None
            state.first_variant_of_site = None
            if self.notes["multiallelic"]:
                allele_offsets = self._open_pvar().get_allele_idx_offsets()
                # The offsets count every earlier site's REF too, which is no variant.
                n_earlier_sites = np.arange(len(allele_offsets))
                state.first_variant_of_site = allele_offsets.astype(int) - n_earlier_sites
            state.reader = pgenlib.PgenReader(
                os.fsencode(self.path),
                raw_sample_ct=self.shape[1],
                variant_ct=self.notes["sites"],
                allele_idx_offsets=allele_offsets,
            )
            state.process_id = os.getpid()
        return state.reader, state.first_variant_of_site

    def _open_pvar(self) -> Any:
        """Return pgenlib's reader of the .pvar, which holds it whole."""
        import pgenlib

        return pgenlib.PvarReader(os.fsencode(self.files["pvar"]))


def _first_bytes(path: Path) -> bytes:
    """Return as much of a file's start as a pgen's header takes."""
    with path.open("rb") as file:
        return file.read(PGEN_HEADER_BYTES)


def _variant_rows(pvar: Any, cm_of_site: np.ndarray | None) -> Iterator[VariantRow]:
    """Yield the labels of one variant for each ALT allele of each site in a .pvar."""

    # Through the cache, equal chromosomes and alleles share one string, which saves memory.
    @cache
    def shared_text(raw: bytes) -> str:
        return raw.decode(errors="replace")

    for site in range(pvar.get_variant_ct()):
        chrom = shared_text(pvar.get_variant_chrom(site))
        position = pvar.get_variant_pos(site)
        name = pvar.get_variant_id(site).decode(errors="replace")
        reference = shared_text(pvar.get_allele_code(site, 0))
        cm = np.nan if cm_of_site is None else cm_of_site[site]
        for allele in range(1, pvar.get_allele_ct(site)):
            alternate = shared_text(pvar.get_allele_code(site, allele))
            yield chrom, position, name, alternate, reference, cm


def _sites_and_alleles(
    variants: np.ndarray, first_variant_of_site: np.ndarray | None
) -> tuple[list[int], list[int]]:
    """Return each variant's site in the file, and the number of its allele there, from 1.

    `first_variant_of_site` is None if every site is one variant.
    """
    if first_variant_of_site is None:
        return variants.tolist(), [1] * len(variants)
    sites = np.searchsorted(first_variant_of_site, variants, side="right") - 1
    alleles = 1 + variants - first_variant_of_site[sites]
    return sites.tolist(), alleles.tolist()


@contextmanager
def _explain_errors(path: Path) -> Iterator[None]:
    """Turn pgenlib's errors into a UserError that names this file."""
    try:
        yield
    except RuntimeError as error:
        message = error.args[0]
        fault = message.decode(errors="replace") if isinstance(message, bytes) else error
        raise UserError(
            f"{path}: the file is cut or damaged, or does not fit the others of its fileset "
            f"({short_fault(fault)}).\nCopy or export all three again."
        ) from None
