"""The `samples` and `variants` filters that need no genotypes, and the record of exclusions."""

import logging
import re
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

log = logging.getLogger(__name__)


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
        wanted = [at for name in settings["chromosomes"] for at in _contigs(variants, name, key)]
        sieve.apply(key, np.isin(variants.contig, wanted))
    if settings["regions"]:
        for region in settings["regions"]:
            _contigs(variants, parse_region(region).chrom, "variants.regions")
        sieve.apply("variants.regions", _inside(variants, settings["regions"])[sieve.kept])
    if settings["exclude_regions"]:
        key, inside = "variants.exclude_regions", _inside(variants, settings["exclude_regions"])
        if not inside.any():
            log.warning(f"No variant lies in `{key}`. Check its chromosomes and genome build.")
        sieve.apply(key, ~inside[sieve.kept])
    for name, wanted_state in (("extract", True), ("exclude", False)):
        if settings[name]:
            key = f"variants.{name}"
            listed = read_variant_list(Path(settings[name]), variants.id, key)
            sieve.apply(key, listed[sieve.kept] == wanted_state)
    _take_first(sieve, "variants.first", settings["first"])
    return sieve


def barred_variants(settings: Mapping[str, Any], variants: Variants) -> np.ndarray:
    """Those that principal components must leave out too. The other filters only choose a part."""
    barred = _inside(variants, settings["exclude_regions"] or [])
    if settings["exclude"]:
        barred |= read_variant_list(Path(settings["exclude"]), variants.id, "variants.exclude")
    return barred


def _inside(variants: Variants, regions: list[str]) -> np.ndarray:
    inside = np.zeros(len(variants), bool)
    numbers = {chromosome_key(name): number for number, name in enumerate(variants.contigs)}
    for region in map(parse_region, regions):
        inside |= (
            (variants.contig == numbers.get(chromosome_key(region.chrom), -1))
            & (variants.position >= region.start)
            & (variants.position <= region.end)
        )
    return inside


def _take_first(sieve: Sieve, key: str, first: int | None) -> None:
    if first is not None:
        sieve.apply(key, np.arange(len(sieve.kept)) < first)


def _contigs(variants: Variants, name: str, key: str) -> list[int]:
    """The one of this name, or those in a range such as 1-22."""
    keys = [chromosome_key(contig) for contig in variants.contigs]
    found = [keys.index(chromosome_key(name))] if chromosome_key(name) in keys else []
    ends = [chromosome_key(end) for end in re.split(r"-|–|\.\.", name)]
    if (
        not found
        and key == "variants.chromosomes"
        and len(ends) == 2
        and all(map(str.isdecimal, ends))
    ):
        span = range(int(ends[0]), int(ends[1]) + 1)
        found = [at for at, own in enumerate(keys) if own.isdecimal() and int(own) in span]
    if not found:
        shown = ", ".join(variants.contigs[:40]) + (", ..." if len(keys) > 40 else "")
        raise ConfigError(
            key,
            f'no variant lies on chromosome "{name}".\nChoose from those that there are: {shown}.',
        )
    return found
