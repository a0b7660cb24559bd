"""The variants of a cohort or a model: their places, names and alleles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.chromosomes import chromosome_key
from genofit.tables import limits

NO_ID = "."
LABELS_AT_ONCE = 10_000
NOT_AUTOSOMES = {"X", "Y", "XY", "MT", "PAR1", "PAR2"}
ARRAYS = {"contig": "i4", "position": "i8", "id": "O", "effect_allele": "O", "other_allele": "O"}


@dataclass(frozen=True, eq=False)
class Variants:
    contigs: list[str]  # as first spelled, in order of appearance
    contig: np.ndarray  # int32, into `contigs`
    position: np.ndarray  # int64; 0 or less is unknown
    id: np.ndarray
    effect_allele: np.ndarray  # the one that is counted
    other_allele: np.ndarray

    def __len__(self) -> int:
        return len(self.id)

    @property
    def columns(self) -> list[np.ndarray]:
        """As `VariantCollector.add` takes them."""
        chrom = np.array(self.contigs, object)[self.contig]
        return [chrom, self.position, self.id, self.effect_allele, self.other_allele]

    @property
    def autosomal(self) -> np.ndarray:
        return np.array([chromosome_key(n) not in NOT_AUTOSOMES for n in self.contigs])[self.contig]

    def take(self, rows: np.ndarray) -> "Variants":
        """The variants at these row numbers, or where this mask is true."""
        return Variants(self.contigs, **{name: getattr(self, name)[rows] for name in ARRAYS})


class VariantCollector:
    """Joins blocks of variants, numbering the chromosomes across all of them."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._contigs: dict[str, tuple[int, str]] = {}
        self._arrays = {name: np.empty(0, kind) for name, kind in ARRAYS.items()}

    def add(
        self,
        chrom: Sequence[str],
        position: Sequence[int] | np.ndarray,
        ids: Sequence[str],
        effect: Sequence[str],
        other: Sequence[str],
    ) -> None:
        start = len(self._arrays["id"])
        if start + len(ids) > limits.MAX_VARIANTS:
            raise UserError(
                f"{self._path}: more than {limits.MAX_VARIANTS:,} variants.\n"
                "Take a subset with plink2 --extract or --maf."
            )
        number = {
            name: self._contigs.setdefault(chromosome_key(name), (len(self._contigs), name))[0]
            for name in dict.fromkeys(chrom)
        }
        ids = [name or NO_ID for name in ids] if "" in ids else ids
        columns = (list(map(number.__getitem__, chrom)), position, ids, effect, other)
        for array, column in zip(self._arrays.values(), columns, strict=True):
            # Growing in place takes half the memory of joining pieces.
            array.resize(start + len(ids), refcheck=False)
            array[start:] = column

    def variants(self) -> Variants:
        return Variants([name for _, name in self._contigs.values()], **self._arrays)


def collect_variants(path: Path, rows: Iterator[tuple[str, int, str, str, str]]) -> Variants:
    """From one row for each variant, with the columns that `VariantCollector.add` takes."""
    collector = VariantCollector(path)
    while block := list(islice(rows, LABELS_AT_ONCE)):
        collector.add(*zip(*block, strict=True))
    return collector.variants()
