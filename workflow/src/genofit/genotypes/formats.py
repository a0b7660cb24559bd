"""The formats, and the way from what the user typed to their files."""

import glob
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from genofit.errors import ConfigError
from genofit.genotypes.absent import (
    OTHER_FORMATS,
    refuse_absent,
    refuse_other_format,
    where_to_look,
)
from genofit.genotypes.chromosomes import chromosome_key, natural_order
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.plink.bed import Bed
from genofit.genotypes.plink.checks import SUFFIXES
from genofit.genotypes.source import Source
from genofit.genotypes.store.reader import Store

log = logging.getLogger(__name__)

PLACEHOLDER = "{chrom}"
# The first that knows a name opens it.
FORMATS: list[type[Source]] = [
    Bed,
    Store,
]


def open_cohort(genotypes: str | Sequence[str], key: str = "genotypes") -> Cohort:
    """With its labels read and checked.

    `genotypes` is a path, a pattern with {chrom}, or a list of them. Errors name the config `key`.
    """
    entries = [genotypes] if isinstance(genotypes, str | os.PathLike) else genotypes
    sources: dict[Path, Source] = {}
    for name in (name for entry in entries for name in _expand(os.fspath(entry), key)):
        source = _open(name) or refuse_absent(_prefix(name), key)
        if (first := sources.setdefault(source.path.resolve(), source)) is not source:
            raise ConfigError(
                key, f'"{first.path}" and "{name}" are the same fileset. List it once.'
            )
    cohort = Cohort(list(sources.values()))
    cohort.check(key)
    return cohort


def reopen_cohort(outline: dict[str, Any]) -> Cohort:
    """From `Cohort.outline`, for a job that needs no labels."""
    kinds = {kind.__name__: kind for kind in FORMATS}
    sources = [kinds[kind](Path(path), (m, n)) for kind, path, (m, n) in outline["sources"]]
    return Cohort(sources, None if outline["reordered"] else [None] * len(sources))


def _open(name: str) -> Source | None:
    return next((kind(path) for kind in FORMATS if (path := kind.find(name))), None)


def _prefix(name: str) -> str:
    return name[:-4] if name.endswith(SUFFIXES) else name


def _expand(entry: str, key: str) -> list[str]:
    if PLACEHOLDER not in entry or _open(entry):
        return [entry]
    prefix = _prefix(entry)
    # A numbered .bim without its .bed is a missing file, not a chromosome to leave out.
    names = _matches(prefix + ".bed") | set(filter(str.isdecimal, _matches(prefix + ".bim")))
    names = names or {name for name in _matches(entry) if _open(entry.replace(PLACEHOLDER, name))}
    if not names:
        for suffix in ("", *OTHER_FORMATS):
            for name in sorted(_matches(prefix + suffix), key=natural_order):
                refuse_other_format(prefix.replace(PLACEHOLDER, name), key)
        raise ConfigError(key, f'no file matches "{prefix}.bed". {where_to_look(prefix)}')
    _warn_of_gaps(entry, names)
    ordered = sorted(names, key=natural_order)
    log.info("%s matches %d filesets: %s", entry, len(ordered), ", ".join(ordered))
    return [entry.replace(PLACEHOLDER, name) for name in ordered]


def _matches(pattern: str) -> set[str]:
    """What the placeholder stands for in existing paths."""
    parts = str(Path(pattern)).split(PLACEHOLDER)
    first, *rest = map(re.escape, parts)
    regex = re.compile(first + "(?P<chrom>[^/]+)" + "(?P=chrom)".join(rest))
    paths = glob.glob("*".join(map(glob.escape, parts)))  # noqa: PTH207 (may be absolute)
    return {match["chrom"] for match in map(regex.fullmatch, paths) if match}


def _warn_of_gaps(pattern: str, names: set[str]) -> None:
    numbers = sorted({int(key) for key in map(chromosome_key, names) if key.isdecimal()})
    gaps = [
        str(low + 1) if high - low == 2 else f"{low + 1} to {high - 1}"
        for low, high in zip([0, *numbers], numbers, strict=False)
        if high - low > 1
    ]
    if gaps:
        log.warning("%s matches no fileset for chromosome %s.", pattern, ", ".join(gaps))
