"""PLINK 2 filesets, read by pgenlib. ALT is counted."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.dosages import dtype_of
from genofit.genotypes.indexing import as_slice, slices
from genofit.genotypes.plink.bim import warn_if_unsorted
from genofit.genotypes.plink.psam import read_psam
from genofit.genotypes.source import Source
from genofit.genotypes.streamed import LOGIN_SECONDS
from genofit.genotypes.variants import Variants, collect_variants
from genofit.tables.samples import Samples

LABELS = {"pvar": (".pvar", ".pvar.zst", ".bim"), "psam": (".psam", ".fam")}
SUFFIXES = (".pgen", ".pvar", ".pvar.zst", ".psam")


def pgen_prefix(name: str) -> str:
    return next((name.removesuffix(each) for each in SUFFIXES if name.endswith(each)), name)


class Pgen(Source):
    suffix = ".pgen"

    @classmethod
    def find(cls, name: str) -> Path | None:
        """The prefix will do, or any of the three files."""
        return super().find(pgen_prefix(name) + cls.suffix)

    @cached_property
    def files(self) -> dict[str, Path]:
        found, prefix = {"pgen": self.path}, str(self.path).removesuffix(self.suffix)
        for role, suffixes in LABELS.items():
            if not (paths := [prefix + s for s in suffixes if Path(prefix + s).is_file()]):
                raise UserError(
                    f"{self.path}: there is no {prefix}.{role}.\n"
                    "A fileset needs a .pgen, a .pvar and a .psam with the same prefix."
                )
            found[role] = Path(paths[0])
        return found

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"reading": self.options.values}

    def read_samples(self) -> Samples:
        return read_psam(self.files["psam"])

    def read_variants(self) -> Variants:
        with self._guard(self.files["pvar"]):
            variants = collect_variants(self.files["pvar"], self._labels(pvar := self._pvar()))
        self.notes["multiallelic"] = pvar.get_max_allele_ct() > 2
        self.notes["sites"] = pvar.get_variant_ct()
        warn_if_unsorted(self.files["pvar"], variants)
        return variants

    @staticmethod
    def _labels(pvar: Any) -> Iterator[tuple[str, int, str, str, str]]:
        shared: dict[bytes, str] = {}

        def text(raw: bytes) -> str:
            return shared.get(raw) or shared.setdefault(raw, raw.decode(errors="replace"))

        for site in range(pvar.get_variant_ct()):
            place = text(pvar.get_variant_chrom(site)), pvar.get_variant_pos(site)
            name = pvar.get_variant_id(site).decode(errors="replace")
            reference = text(pvar.get_allele_code(site, 0))
            for allele in range(1, pvar.get_allele_ct(site)):
                yield *place, name, text(pvar.get_allele_code(site, allele)), reference

    def estimate(self) -> int | None:
        """Where only its genotypes tell whether it has dosages, it is taken to until then."""
        if self._stated_values() is not None:
            return None
        self.shape = count, n_samples = len(self.read_variants()), len(self.read_samples())
        self.notes["holds"] = "dosages"
        return count if count * n_samples * self.seconds_per_call > LOGIN_SECONDS else None

    def check(self) -> None:
        count, everyone = self.shape[0], np.arange(self.shape[1])
        stated = self._stated_values()
        self.notes["holds"] = stated or "dosages"
        self.read(np.array([count - 1]), everyone)  # fails if the file is cut
        if stated is None:
            blocks = (self.read(np.arange(count)[rows], everyone) for rows in slices(count, 100))
            if all((block == np.rint(block)).all() for block in blocks):
                self.notes["holds"] = "calls"

    def _stated_values(self) -> str | None:
        """pgenlib does not tell whether there are dosages. Two flags tell where there are none."""
        with self.path.open("rb") as file:
            start = file.read(12)
        if len(start) < 12 or start[:2] != b"\x6c\x1b":
            raise self.damaged("it does not start as a pgen does")
        has_only_calls = start[2] <= 2 or (start[2] >= 16 and start[11] & 15 not in range(4, 8))
        return "calls" if has_only_calls or self.options.values == "calls" else None

    def read(self, variants: np.ndarray, samples: np.ndarray) -> np.ndarray:
        found: np.ndarray = np.empty((len(variants), len(samples)), dtype_of(self.holds))
        with self._guard(self.path):
            reader, firsts = self._reader()
            one = reader.read if self.holds == "calls" else reader.read_dosages
            row, columns = np.empty(self.shape[1], found.dtype), as_slice(samples)
            sites = variants if firsts is None else np.searchsorted(firsts, variants, "right") - 1
            alleles = 1 + variants - (sites if firsts is None else firsts[sites])
            for place, (site, allele) in enumerate(
                zip(sites.tolist(), alleles.tolist(), strict=True)
            ):
                one(site, row, allele)
                np.maximum(row[columns], -1, out=found[place])
        return found

    def _reader(self) -> tuple[Any, np.ndarray | None]:
        """Of this thread and process; and each site's first variant, if any has several."""
        import pgenlib

        local = self._local
        if getattr(local, "process", None) != os.getpid():
            offsets = self._pvar().get_allele_idx_offsets() if self.notes["multiallelic"] else None
            local.reader = pgenlib.PgenReader(
                os.fsencode(self.path),
                raw_sample_ct=self.shape[1],
                variant_ct=self.notes["sites"],
                allele_idx_offsets=offsets,
            )
            local.firsts = (
                None if offsets is None else offsets.astype(int) - np.arange(len(offsets))
            )
            local.process = os.getpid()
        return local.reader, local.firsts

    def _pvar(self) -> Any:
        import pgenlib

        return pgenlib.PvarReader(os.fsencode(self.files["pvar"]))

    @contextmanager
    def _guard(self, path: Path) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            said = (
                error.args[0].decode(errors="replace")
                if isinstance(error.args[0], bytes)
                else error
            )
            raise UserError(
                f"{path}: the file is cut or damaged, or does not fit the others of its fileset "
                f"({' '.join(str(said).split())[:200]}).\nCopy or export all three again."
            ) from None
