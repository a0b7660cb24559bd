"""The formats, and the way from what the user typed to their files."""

import glob
import logging
import os
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from genofit.errors import ConfigError
from genofit.files import read_json, write_json
from genofit.genotypes.absent import (
    NAMED_IN_FULL,
    refuse_absent,
    refuse_other_format,
    where_to_look,
)
from genofit.genotypes.bgen import Bgen
from genofit.genotypes.chromosomes import chromosome_key, natural_order
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.plink.bed import Bed
from genofit.genotypes.plink.checks import SUFFIXES
from genofit.genotypes.plink.packed_bed import PackedBed
from genofit.genotypes.plink.pgen import Pgen
from genofit.genotypes.source import Names, Options, Source
from genofit.genotypes.store.reader import Store
from genofit.genotypes.text.hapmap import HapMap
from genofit.genotypes.text.matrix import Matrix
from genofit.genotypes.vcf import Vcf

log = logging.getLogger(__name__)

PLACEHOLDER = "{chrom}"
OUTLINE = "outline.json"
# The first that knows a name opens it.
FORMATS: list[type[Source]] = [
    Bed,
    Store,
    PackedBed,
    Pgen,
    Vcf,
    Bgen,
    HapMap,
    Matrix,
]


def open_cohort(
    genotypes: str | Sequence[str],
    key: str = "genotypes",
    options: Mapping[str, Any] | None = None,
    samples: Names = frozenset,
    markers: Names = frozenset,
    may_estimate: bool = False,
) -> Cohort:
    """With its labels read and checked, unless it `may_estimate` and that would be slow.

    `genotypes` is a path, a pattern with {chrom}, or a list of them. Errors name the config `key`.
    `samples` and `markers` give the names in other files, which tell how a matrix lies.
    """
    settings = Options(**options or {})
    entries = [genotypes] if isinstance(genotypes, str | os.PathLike) else genotypes
    sources: dict[Path, Source] = {}
    for name in (name for entry in entries for name in _expand(os.fspath(entry), key)):
        kind, path = _find(name) or refuse_absent(_prefix(name), key)
        source = kind(path, options=settings)
        if (first := sources.setdefault(source.path.resolve(), source)) is not source:
            raise ConfigError(
                key, f'"{first.path}" and "{name}" are the same fileset. List it once.'
            )
    _check_options(settings, list(sources.values()), key)
    for source in sources.values():
        source.settle(samples, markers)
    cohort = Cohort(list(sources.values()))
    if not (may_estimate and cohort.estimate()):
        cohort.check(key)
    return cohort


def _check_options(options: Options, sources: list[Source], key: str) -> None:
    for name, source in product(("ploidy", "map", "samples"), sources):
        if getattr(options, name) != getattr(Options, name) and name not in source.takes:
            raise ConfigError(
                f"{key.removesuffix('genotypes')}genotype_options.{name}",
                f"this does not apply to {source.path}.\nRemove it.",
            )


def reopen_cohort(outline: dict[str, Any], surveyed: Path | None = None) -> Cohort:
    """From `Cohort.outline`, for a job that needs no labels.

    Where the plan had only an estimate, the job that read the labels left more in `surveyed`.
    """
    kinds, options = {kind.__name__: kind for kind in FORMATS}, Options(**outline["options"])
    learnt = read_json(surveyed / OUTLINE) if surveyed and outline["estimated"] else outline
    sources = [
        kinds[kind](Path(path), shape, options, dict(notes))
        for (kind, path, *_), (*_, shape, notes) in zip(
            outline["sources"], learnt["sources"], strict=True
        )
    ]
    return Cohort(sources, None if outline["reordered"] else [None] * len(sources))


def survey_cohort(outline: dict[str, Any], key: str, folder: Path) -> Cohort:
    """Reads and checks its labels, and leaves in `folder` what later jobs need."""
    cohort = reopen_cohort(outline)
    cohort.check(key)
    write_json(folder / OUTLINE, cohort.outline)
    return cohort


def _find(name: str) -> tuple[type[Source], Path] | None:
    return next(((kind, path) for kind in FORMATS if (path := kind.find(name))), None)


def _prefix(name: str) -> str:
    return name[:-4] if name.endswith(SUFFIXES) else name


def _expand(entry: str, key: str) -> list[str]:
    if PLACEHOLDER not in entry or _find(entry):
        return [entry]
    prefix = _prefix(entry)
    # A numbered .bim without its .bed is a missing file, not a chromosome to leave out.
    names = _matches(prefix + ".bed") | set(filter(str.isdecimal, _matches(prefix + ".bim")))
    for pattern in (prefix + ".bed.gz", prefix + ".pgen", entry):
        names = names or {n for n in _matches(pattern) if _find(entry.replace(PLACEHOLDER, n))}
    if not names:
        for suffix in ("", *NAMED_IN_FULL):
            for name in sorted(_matches(prefix + suffix), key=natural_order):
                refuse_other_format(prefix.replace(PLACEHOLDER, name), key)
        raise ConfigError(key, f'no file matches "{entry}". {where_to_look(prefix)}')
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
