"""The `samples` and `variants` filters that need no genotypes, and the record of exclusions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from genofit.config.regions import parse_region
from genofit.errors import ConfigError
from genofit.genotypes.chromosomes import chromosome_key
from genofit.genotypes.variants import Variants
from genofit.tables.ids import read_sample_list, read_variant_list
from genofit.tables.samples import Samples


class Sieve:
    """Which items remain, and for each of the others the first filter that took it."""

    def __init__(self, noun: str, size: int) -> None:
        self.noun = noun
        self.reasons: list[str | None] = [None]
        self.code = np.zeros(size, np.uint8)

    @property
    def remains(self) -> np.ndarray:
        return self.code == 0

    @property
    def kept(self) -> np.ndarray:
        return np.flatnonzero(self.remains)

    def apply(self, key: str, passes: np.ndarray, hint: str = "", reason: str = "") -> None:
        """`passes` has an entry for each item that remains."""
        kept = self.kept
        if not passes.any():
            problem = f"this leaves none of the {len(kept):,} {self.noun}s that reached it. {hint}"
            raise ConfigError(key, f"{problem.strip()}\nLoosen or remove this filter.")
        self.code[kept[~passes]] = len(self.reasons)
        self.reasons.append(reason or key)

    def excluded(self) -> np.ndarray:
        return np.array(self.reasons, object)[self.code]

    def counts(self) -> dict[str, int]:
        found = np.bincount(self.code, minlength=len(self.reasons))
        return {
            reason: int(n) for reason, n in zip(self.reasons, found, strict=True) if reason and n
        }


def filter_samples(settings: Mapping[str, Any], samples: Samples) -> Sieve:
    sieve = Sieve("sample", len(samples))
    for name, wanted in (("keep", True), ("remove", False)):
        if settings[name]:
            key = f"samples.{name}"
            listed = read_sample_list(Path(settings[name]), samples, key)
            sieve.apply(key, listed[sieve.kept] == wanted)
    _take_first(sieve, "samples.first", settings["first"])
    return sieve


def filter_variants(settings: Mapping[str, Any], variants: Variants) -> Sieve:
    sieve = Sieve("variant", len(variants))
    if settings["chromosomes"]:
        key = "variants.chromosomes"
        wanted = [_contig(variants, name, key) for name in settings["chromosomes"]]
        sieve.apply(key, np.isin(variants.contig, wanted))
    if settings["regions"]:
        key, inside = "variants.regions", np.zeros(len(variants), bool)
        for region in map(parse_region, settings["regions"]):
            inside |= (
                (variants.contig == _contig(variants, region.chrom, key))
                & (variants.position >= max(region.start, 1))
                & (variants.position <= region.end)
            )
        sieve.apply(key, inside[sieve.kept])
    for name, wanted_state in (("extract", True), ("exclude", False)):
        if settings[name]:
            key = f"variants.{name}"
            listed = read_variant_list(Path(settings[name]), variants.id, key)
            sieve.apply(key, listed[sieve.kept] == wanted_state)
    _take_first(sieve, "variants.first", settings["first"])
    return sieve


def barred_variants(settings: Mapping[str, Any], variants: Variants) -> np.ndarray:
    """Those that principal components must leave out too. The other filters only choose a part."""
    if not settings["exclude"]:
        return np.zeros(len(variants), bool)
    return read_variant_list(Path(settings["exclude"]), variants.id, "variants.exclude")


def _take_first(sieve: Sieve, key: str, first: int | None) -> None:
    if first is not None:
        sieve.apply(key, np.arange(len(sieve.kept)) < first)


def _contig(variants: Variants, name: str, key: str) -> int:
    keys = [chromosome_key(contig) for contig in variants.contigs]
    if chromosome_key(name) not in keys:
        shown = ", ".join(variants.contigs[:40]) + (", ..." if len(keys) > 40 else "")
        raise ConfigError(
            key, f'no variant lies on chromosome "{name}".\nChoose from those in the .bim: {shown}.'
        )
    return keys.index(chromosome_key(name))
