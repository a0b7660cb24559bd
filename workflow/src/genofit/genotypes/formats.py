"""The formats, and the way from what the user typed to an open cohort."""

import glob
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

from genofit.config.settings import reading_options
from genofit.errors import ConfigError, UserError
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
from genofit.genotypes.first_lines import first_lines
from genofit.genotypes.joined.batches import sort_into_batches
from genofit.genotypes.joined.cohort import JoinedCohort, load_alignment, save_alignment
from genofit.genotypes.labs.blupf90 import Blupf90
from genofit.genotypes.labs.dart import DartReport
from genofit.genotypes.labs.final_matrix import FinalReportMatrix
from genofit.genotypes.labs.final_report import FinalReport
from genofit.genotypes.plink.bed import Bed
from genofit.genotypes.plink.checks import bed_prefix
from genofit.genotypes.plink.packed_bed import PackedBed
from genofit.genotypes.plink.pgen import Pgen
from genofit.genotypes.source import GenotypeOptions, Names, Source, TableColumns
from genofit.genotypes.store.reader import Store
from genofit.genotypes.text.coding import AUTO, require_one_coding
from genofit.genotypes.text.hapmap import HapMap
from genofit.genotypes.text.matrix import Matrix
from genofit.genotypes.vcf import Vcf
from genofit.notices import collecting, warn

log = logging.getLogger(__name__)

PLACEHOLDER = "{chrom}"
OUTLINE_FILE = "outline.json"
# The options that only some formats take. See `Source.supported_options`.
FORMAT_OPTIONS = ("ploidy", "map", "map_unit", "samples", "coding", "missing")
# Their order decides between two formats that claim a file, or that know its name.
FORMATS: list[type[Source]] = [
    Bed,
    Store,
    PackedBed,
    Pgen,
    Vcf,
    Bgen,
    DartReport,
    FinalReportMatrix,
    FinalReport,
    Blupf90,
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
    tables: TableColumns | None = None,
) -> Cohort:
    """Return the cohort that the user named, with its labels read and checked.

    `genotypes` is a path, a pattern with {chrom}, or a list of them. Errors name the config `key`.
    `samples` and `markers` give the names in other files, which tell which way a matrix lies.
    If it `may_estimate` and the labels would be slow to read, it gets only an approximate shape.
    `tables` names the traits and covariates, which a matrix must not take for markers.
    """
    genotype_options = GenotypeOptions(**reading_options(options or {}))
    sources = _open_sources(genotypes, genotype_options, key)
    _check_options(genotype_options, sources, key)
    _resolve_layouts(sources, samples, markers, tables)
    _refuse_coding_of_letters(genotype_options, sources)
    batches = sort_into_batches(sources)
    cohort = batches[0] if len(batches) == 1 else JoinedCohort(batches)
    if may_estimate and cohort.estimate():
        return cohort
    cohort.check(key)
    require_one_coding(sources)
    return cohort


def _resolve_layouts(
    sources: list[Source], samples: Names, markers: Names, tables: TableColumns | None
) -> None:
    """Let each source learn how it is laid out. A later one may go by the first one's markers.

    A file of new candidates has no sample that the phenotypes name.
    """
    first_source, *later_sources = sources
    first_source.resolve_layout(samples, markers)
    if tables:
        first_source.set_aside(tables)

    @cache
    def first_markers() -> set[str]:
        with collecting():  # the cohort reads these labels again, and warns then
            return set(first_source.read_variants().id)

    for source in later_sources:
        try:
            source.resolve_layout(samples, markers)
        except UserError:
            source.resolve_layout(samples, first_markers)
        if tables:
            source.set_aside(tables)


def reopen_cohort(outline: dict[str, Any], surveyed: Path | None = None) -> Cohort:
    """Return the cohort of a `Cohort.outline`, for a job that need not read its labels.

    If the outline has only estimates, the true shapes and notes are taken from the folder
    `surveyed`, where `survey_cohort` left them. So is the alignment of a joined cohort.
    """
    latest_outline = outline
    if surveyed and outline["estimated"]:
        latest_outline = read_json(surveyed / OUTLINE_FILE)
    if "batches" not in outline:
        return _reopen_batch(outline, latest_outline)
    batches = list(map(_reopen_batch, outline["batches"], latest_outline["batches"]))
    return JoinedCohort(batches, load_alignment(surveyed) if surveyed else None)


def _reopen_batch(outline: dict[str, Any], latest_outline: dict[str, Any]) -> Cohort:
    """Return the files of `outline` end to end, with the shapes and notes of `latest_outline`."""
    format_of_name = {source_class.__name__: source_class for source_class in FORMATS}
    options = GenotypeOptions(**outline["options"])
    sources = []
    for planned, latest in zip(outline["sources"], latest_outline["sources"], strict=True):
        format_name, path, _, _ = planned
        _, _, shape, notes = latest
        source_class = format_of_name[format_name]
        sources.append(source_class(Path(path), shape, options, dict(notes)))
    if outline["reordered"]:
        return Cohort(sources)
    return Cohort(sources, orders=[None] * len(sources))


def survey_cohort(outline: dict[str, Any], key: str, folder: Path) -> Cohort:
    """Return an outline's cohort with its labels read and checked.

    Its exact outline is written into `folder`, for later jobs. Errors name the config `key`.
    """
    cohort = reopen_cohort(outline)
    cohort.check(key)
    require_one_coding(cohort.sources)
    write_json(folder / OUTLINE_FILE, cohort.outline)
    if isinstance(cohort, JoinedCohort):
        save_alignment(folder, cohort.alignment)
    return cohort


def _open_sources(
    genotypes: str | Sequence[str], options: GenotypeOptions, key: str
) -> list[Source]:
    """Return a source for each file that the user named. One that is named twice is refused."""
    source_at_path: dict[Path, Source] = {}
    for name in _file_names(genotypes, key):
        format_and_path = _find_format(name)
        if format_and_path is None:
            refuse_absent(bed_prefix(name), key)
        source_class, path = format_and_path
        source = source_class(path, options=options)
        real_path = source.path.resolve()
        if real_path in source_at_path:
            earlier_path = source_at_path[real_path].path
            raise ConfigError(
                key, f'"{earlier_path}" and "{name}" are the same fileset. List it once.'
            )
        source_at_path[real_path] = source
    return list(source_at_path.values())


def _check_options(options: GenotypeOptions, sources: list[Source], key: str) -> None:
    """Refuse an option that the user has set, but that no source takes.

    The ploidy is the whole cohort's, so every source must take that.
    """
    defaults = GenotypeOptions()
    for option in FORMAT_OPTIONS:
        if getattr(options, option) == getattr(defaults, option):
            continue
        option_key = f"{key.removesuffix('genotypes')}genotype_options.{option}"
        unaffected = [source for source in sources if option not in source.supported_options]
        if len(unaffected) == len(sources):
            raise ConfigError(option_key, f"this does not apply to {sources[0].path}.\nRemove it.")
        if unaffected and option == "ploidy":
            raise ConfigError(
                option_key,
                f"this does not apply to {unaffected[0].path}, whose format is diploid.\n"
                "List files of one ploidy.",
            )


def _refuse_coding_of_letters(options: GenotypeOptions, sources: list[Source]) -> None:
    """Refuse a `coding` if every matrix among the sources has letters for calls."""
    if options.coding == AUTO:
        return
    matrices = [source for source in sources if "coding" in source.supported_options]
    if all(matrix.notes["alphabet"] for matrix in matrices):
        raise UserError(
            f"{matrices[0].path} has letters for calls.\nRemove `genotype_options.coding`, which "
            "is for numbers."
        )


def _find_format(name: str) -> tuple[type[Source], Path] | None:
    """Return the format of what the user typed, with the path to open; or None.

    It is the first that claims the file by its first lines, or else the first that knows the name.
    """
    lines = first_lines(name)
    for source_class in FORMATS:
        if lines and source_class.claims(lines):
            return source_class, Path(name)
    for source_class in FORMATS:
        path = source_class.find(name)
        if path:
            return source_class, path
    return None


def _file_names(genotypes: str | Sequence[str], key: str) -> Iterator[str]:
    """Yield the names that the user typed, with each pattern replaced by those that it matches."""
    entries = [genotypes] if isinstance(genotypes, str | os.PathLike) else genotypes
    for entry in map(os.fspath, entries):
        # A file's own name may hold the placeholder.
        if PLACEHOLDER not in entry or _find_format(entry):
            yield entry
        else:
            yield from _expand_pattern(entry, key)


def _expand_pattern(pattern: str, key: str) -> list[str]:
    """Return the names that a pattern with {chrom} matches, in the order of their chromosomes."""
    chromosomes = sorted(_chromosomes_of(pattern), key=natural_order)
    if not chromosomes:
        _refuse_pattern(pattern, key)
    _warn_of_gaps(pattern, chromosomes)
    log.info("%s matches %d filesets: %s", pattern, len(chromosomes), ", ".join(chromosomes))
    return [pattern.replace(PLACEHOLDER, chromosome) for chromosome in chromosomes]


def _chromosomes_of(pattern: str) -> set[str]:
    """Return the values of {chrom} for which a pattern names genotypes.

    The pattern is tried as the prefix of a bed, of a gzipped bed and of a pgen, and then as a whole
    name. The first reading that matches anything decides.
    """
    prefix = bed_prefix(pattern)
    # A numbered .bim without its .bed is a missing file, not a chromosome to leave out.
    numbered_bims = set(filter(str.isdecimal, _placeholder_values(prefix + ".bim")))
    chromosomes = _placeholder_values(prefix + ".bed") | numbered_bims
    for file_pattern in (prefix + ".bed.gz", prefix + ".pgen", pattern):
        if chromosomes:
            break
        for chromosome in _placeholder_values(file_pattern):
            if _find_format(pattern.replace(PLACEHOLDER, chromosome)):
                chromosomes.add(chromosome)
    return chromosomes


def _refuse_pattern(pattern: str, key: str) -> NoReturn:
    """Raise the error for a pattern that names no genotypes, with advice if it nearly does."""
    prefix = bed_prefix(pattern)
    for suffix in ("", *NAMED_IN_FULL):
        for chromosome in sorted(_placeholder_values(prefix + suffix), key=natural_order):
            refuse_other_format(prefix.replace(PLACEHOLDER, chromosome), key)
    raise ConfigError(key, f'no file matches "{pattern}". {where_to_look(prefix)}')


def _placeholder_values(pattern: str) -> set[str]:
    """Return the texts that make an existing path when they replace every {chrom} in a pattern."""
    fixed_pieces = str(Path(pattern)).split(PLACEHOLDER)
    first_piece, *later_pieces = map(re.escape, fixed_pieces)
    regex = re.compile(first_piece + "(?P<chrom>[^/]+)" + "(?P=chrom)".join(later_pieces))
    wildcard = "*".join(map(glob.escape, fixed_pieces))
    paths = glob.glob(wildcard)  # noqa: PTH207 (Path.glob takes no absolute pattern)
    return {match["chrom"] for match in map(regex.fullmatch, paths) if match}


def _warn_of_gaps(pattern: str, chromosomes: list[str]) -> None:
    """Warn of the numbers from 1 to the highest chromosome for which a pattern has no file."""
    numbers = sorted({int(key) for key in map(chromosome_key, chromosomes) if key.isdecimal()})
    gaps = []
    for previous, following in pairwise([0, *numbers]):
        first_absent = previous + 1
        last_absent = following - 1
        if first_absent == last_absent:
            gaps.append(str(first_absent))
        elif first_absent < last_absent:
            gaps.append(f"{first_absent} to {last_absent}")
    if gaps:
        warn(
            "absent_chromosomes", f"{pattern} matches no fileset for chromosome {', '.join(gaps)}."
        )
