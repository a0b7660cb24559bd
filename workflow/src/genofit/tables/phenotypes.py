"""Reads traits from a table or from the .fam, and tells binary ones from quantitative ones."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.notices import SampleIds
from genofit.tables.codes import likely_codes
from genofit.tables.columns import Column, label, number
from genofit.tables.missing import ColumnNumbers, MissingCodes, read_missing, suspect_codes
from genofit.tables.names import find_name, require_name
from genofit.tables.notes import Notes
from genofit.tables.samples import Samples
from genofit.tables.spellings import decorated_numbers, have_a_unit
from genofit.tables.table import Table
from genofit.wording import examples, quote

FAM_TRAIT = "phenotype"

# The levels that make a trait binary unasked, as control and then case.
_BINARY_CODINGS = ([0, 1], [1, 2])
# A message shows this many of a column's levels.
_LEVELS_SHOWN = 5
# YAML turns each of these words into a boolean before we see it.
_YAML_WORDS = {"true": {"true", "yes", "on"}, "false": {"false", "no", "off"}}
# Only for the example in a message, which users copy.
_CASE_WORDS = {"true", "yes", "y", "case", "affected", "positive", "present"}


@dataclass(frozen=True)
class TraitColumn:
    name: str
    values: np.ndarray  # one for each record; NaN where missing, and 0 or 1 if binary
    binary: bool
    case: str | None = None  # the value taken as the case
    control: str | None = None
    column: str | None = None  # that `split_by` made it of
    may_omit_rows: bool = True  # whether its table may have rows of samples without genotypes


class _NotATrait(UserError):
    """A column that is no trait, such as remarks. It is a fault only if the config names it.

    Such a column may hold names or parents, so `cause` quotes its cells as `SampleIds`.
    """

    def __init__(self, cause: list[str | SampleIds], fix: str) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return "".join(map(str, self.cause)) + "\n" + self.fix


@dataclass(frozen=True)
class _TraitSettings:
    """What the config says of one trait."""

    declared_type: str | None  # "binary" or "quantitative", from phenotypes.types
    case: str | None  # from phenotypes.cases
    missing: MissingCodes
    is_in_fam: bool

    @property
    def is_declared(self) -> bool:
        """Whether the config gives the trait's type or its case."""
        return self.declared_type is not None or self.case is not None

    @property
    def how_to_leave_out(self) -> str:
        """A sentence that tells the user how to do without this column."""
        if self.is_in_fam:
            return "Name a table of traits in phenotypes.file."
        return "To leave this column out, list the ones that you want in phenotypes.traits."


def read_traits(
    settings: Mapping[str, Any],
    samples: Samples,
    skip: Collection[str] = (),
    optional: bool = False,
    by_row: bool = False,
) -> list[TraitColumn]:
    """Return the traits that the config's `phenotypes` section asks for.

    If it names none, every column but those in `skip` is read, and those that are no traits are
    left out with a warning. With `optional`, named columns are left out in the same way, and none
    need remain. With `by_row`, `values` has an entry for each row of a genotyped sample.
    """
    if settings.get("file") is None:
        return [_read_fam_trait(settings, samples)]
    id_heading = settings.get("id")
    path = Path(settings["file"])
    table = Table(path, samples, "phenotypes.file", stem="PHENO", ids=id_heading, by_row=by_row)
    if id_heading and not (table.has_named_ids or optional):
        raise ConfigError(
            "phenotypes.id",
            f"{path} has no column {quote(id_heading)} with the IDs of {samples.path}.\n"
            "Give the heading as the file spells it.",
        )
    listed_names = settings.get("traits")
    names = listed_names or table.all_but(skip)
    if not names:
        raise UserError(f"{path} has no column of traits beside its IDs and groups. Add one.")

    settings_by_name = _settings_by_trait(settings, names, table.names, str(path))
    traits = []
    faults: dict[str, _NotATrait] = {}
    for column in table.columns(names, "phenotypes.traits"):
        trait_settings = settings_by_name[column.name]
        try:
            trait = _read_trait(column, trait_settings)
            traits.append(replace(trait, may_omit_rows=table.may_have_unmatched_rows))
        except _NotATrait as fault:
            if (listed_names or trait_settings.is_declared) and not optional:
                raise
            # Its traceback would keep the column's cells in memory.
            faults[column.name] = fault.with_traceback(None)
    if not traits and not optional:
        raise next(iter(faults.values()))
    _warn_of_left_out_columns(faults)
    return traits


def _warn_of_left_out_columns(faults: Mapping[str, _NotATrait]) -> None:
    """Say why each of these columns, given by name, is not read as a trait."""
    notes = Notes()
    for name, fault in faults.items():
        notes.warn("columns that are left out", name, *fault.cause, " The column is left out.")
    notes.sum_up()


def _read_fam_trait(settings: Mapping[str, Any], samples: Samples) -> TraitColumn:
    """Return the one trait that the genotypes' own list of samples holds, as a .fam does."""
    if samples.phenotype is None:
        raise ConfigError(
            "phenotypes.file", f"is required, as {samples.path} holds no trait. Name a table."
        )
    where = f"{samples.path} (read because phenotypes.file is not set)"
    listed_names = settings.get("traits") or [FAM_TRAIT]
    for name in listed_names:
        require_name(name, [FAM_TRAIT], "phenotypes.traits", where)
    name = listed_names[0]
    positions = np.arange(len(samples))
    column = Column(
        samples.path,
        name,
        cells=list(samples.phenotype),
        lines=positions + 1,
        positions=positions,
        n_samples=len(samples),
    )
    trait_settings = _settings_by_trait(settings, [name], [FAM_TRAIT], where)[name]
    return _read_trait(column, trait_settings)


def _settings_by_trait(
    settings: Mapping[str, Any], names: Sequence[str], columns: Sequence[str], where: str
) -> dict[str, _TraitSettings]:
    """Return what the `phenotypes` section says of each of `names`.

    `columns` are all columns of the table `where`. A setting for any other column is an error.
    """
    headings = dict.fromkeys(columns)  # ordered for messages, and quick to search
    types = _by_heading(settings.get("types") or {}, headings, "phenotypes.types", where)
    cases = _by_heading(settings.get("cases") or {}, headings, "phenotypes.cases", where)
    missing = read_missing(settings.get("missing"), "phenotypes.missing", names, headings, where)
    settings_by_name = {}
    for name in names:
        heading = find_name(name, headings) or name
        settings_by_name[name] = _TraitSettings(
            declared_type=types.get(heading),
            case=cases.get(heading),
            missing=missing[name],
            is_in_fam=settings.get("file") is None,
        )
    return settings_by_name


def _by_heading(
    entries: Mapping[str, Any], headings: Collection[str], key: str, where: str
) -> dict[str, str]:
    """Return the entries of a config key as text, under their columns' headings in the table."""
    return {
        require_name(str(name), headings, key, where): str(value) for name, value in entries.items()
    }


def _read_trait(column: Column, settings: _TraitSettings) -> TraitColumn:
    """Read one column as a trait, and log what it holds."""
    if settings.declared_type == "quantitative" and settings.case is not None:
        raise ConfigError(
            "phenotypes.cases",
            f"{quote(column.name)} is quantitative in phenotypes.types, so it has no cases. "
            "Remove one of the two.",
        )
    numbers = settings.missing.read_numbers(column, trait=column.name)
    settings.missing.refuse_doubtful_minus_nine(column, numbers.values)
    if numbers.word_rows:
        trait = _trait_from_words(column, settings, numbers)
    else:
        if settings.is_in_fam:
            numbers = _without_fam_zeros(column, settings, numbers)
        trait = _trait_from_numbers(column, settings, numbers)
    _log_trait(trait, column.notes, numbers.remark)
    return trait


def _log_trait(trait: TraitColumn, notes: Notes, remark_on_codes: str) -> None:
    """Log how many values a trait has, or how many cases and controls."""
    if trait.case is not None and trait.control is not None:
        kind = "binary traits"
        n_cases = (trait.values == 1).sum()
        n_controls = (trait.values == 0).sum()
        text = (
            f"Trait {quote(trait.name)} is binary: {quote(trait.case)} is the case "
            f"({n_cases} samples), {quote(trait.control)} the control ({n_controls})."
        )
    else:
        kind = "traits"
        text = f"Trait {quote(trait.name)}: {np.count_nonzero(~np.isnan(trait.values))} values."
    if remark_on_codes:
        kind += " with values missing by a code"
    notes.tell(kind, trait.name, text + remark_on_codes)


def _lowest_levels(values: np.ndarray) -> list[float]:
    """Return the lowest few distinct values: enough to tell two or three from many."""
    levels = np.unique(values[~np.isnan(values)])[: _LEVELS_SHOWN + 1]
    return (levels + 0.0).tolist()  # adding 0 turns −0 into 0


def _without_fam_zeros(
    column: Column, settings: _TraitSettings, numbers: ColumnNumbers
) -> ColumnNumbers:
    """Make 0 missing if a .fam's column has PLINK's coding: 0 missing, 1 control and 2 case.

    A column of only 0 and 1 is left as it is if the config declares the trait, and else refused.
    """
    levels = _lowest_levels(numbers.values)
    has_plink_zeros = 0 in levels and set(levels) <= {0, 1, 2}
    if not has_plink_zeros or settings.declared_type == "quantitative":
        return numbers
    if levels == [0, 1]:
        if settings.is_declared:
            return numbers
        raise UserError(
            f"{column.where()}: only 0 and 1, which in a .fam mean missing and control.\n"
            f"If 1 means case and 0 control, set phenotypes.cases to {{{FAM_TRAIT}: 1}}."
        )
    is_zero = numbers.values == 0
    return numbers._replace(
        values=np.where(is_zero, np.nan, numbers.values),
        remark=f"{numbers.remark} In a .fam, 0 is read as missing ({is_zero.sum():,} values).",
    )


def _require_variation(
    column: Column, settings: _TraitSettings, levels: Sequence[str], remark_on_codes: str = ""
) -> None:
    """Refuse a column that has fewer than two distinct values."""
    if len(levels) >= 2:
        return
    cause: list[str | SampleIds] = [
        f"{column.where()}: every value is ",
        SampleIds(levels) if levels else "missing",
        f" among the genotyped samples, so there is nothing to predict.{remark_on_codes}",
    ]
    raise _NotATrait(cause, settings.how_to_leave_out)


def _trait_from_numbers(
    column: Column, settings: _TraitSettings, numbers: ColumnNumbers
) -> TraitColumn:
    """Return the trait of a column of numbers, which is binary if it is so coded or declared."""
    values = numbers.values
    missing = settings.missing
    levels = _lowest_levels(values)
    _require_variation(column, settings, [f"{level:g}" for level in levels], numbers.remark)
    if levels == [0, 1, 2] and not settings.is_declared:
        raise UserError(
            f"{column.where()}: 0, 1 and 2 could be a count, or PLINK's missing, control and case."
            f"\nFor a count, set phenotypes.types to {{{quote(column.name)}: quantitative}}. "
            f"For PLINK's codes, set {missing.advice_to_set(column.name, ['0', *missing.codes])}."
        )
    is_coded_binary = settings.declared_type is None and levels in _BINARY_CODINGS
    is_declared_binary = settings.declared_type == "binary" or settings.case is not None
    if is_coded_binary or is_declared_binary:
        return _binary_from_numbers(column, settings, values, levels)

    suspected = suspect_codes(values)
    if suspected:
        would_be_binary = suspected.other_levels in _BINARY_CODINGS
        consequence = ", so the trait is not binary" if would_be_binary else ""
        missing.warn_of_suspected_codes(column, suspected, consequence, trait=column.name)
    return TraitColumn(column.name, column.by_sample(values), binary=False)


def _binary_from_numbers(
    column: Column, settings: _TraitSettings, values: np.ndarray, levels: list[float]
) -> TraitColumn:
    """Return the binary trait of a column of numbers, whose lowest distinct values are `levels`.

    The case is the config's, or else the higher value of 0/1 or of 1/2.
    """
    level_names = [f"{level:.15g}" for level in levels]
    if len(levels) > 2:
        codes = [f"{code:.15g}" for code in likely_codes(values)] or ["CODE"]
        raise UserError(
            f"{column.where()}: a binary trait has two values, but this has "
            f"{examples(level_names, _LEVELS_SHOWN)}.\n"
            f"For codes that mean missing, set {settings.missing.advice_to_add(column, codes)}. "
            "Otherwise remove the trait from phenotypes.types and phenotypes.cases."
        )
    case = None
    if settings.case is not None:
        case = number(settings.case)
    elif levels in _BINARY_CODINGS:
        case = levels[1]
    if case is None or case not in levels:
        raise _unknown_case_error(column, settings, level_names)
    case_index = levels.index(case)
    is_case = np.where(np.isnan(values), np.nan, values == case)
    return _binary_trait(
        column, is_case, case=level_names[case_index], control=level_names[1 - case_index]
    )


def _trait_from_words(
    column: Column, settings: _TraitSettings, numbers: ColumnNumbers
) -> TraitColumn:
    """Return the binary trait of a column of two labels. Any other use of words is an error."""
    labels = column.labels(settings.missing.codes)
    spellings = _first_spellings(labels)
    levels = list(spellings.values())
    if settings.declared_type == "quantitative" or have_a_unit(levels):
        raise _stray_word_error(column, settings, numbers)
    has_numbers = not np.isnan(numbers.values).all()
    if has_numbers and (len(levels) > 2 or settings.case is None):
        raise _words_and_numbers_error(column, settings, numbers, labels, levels)
    _require_variation(column, settings, levels)
    _refuse_decorated_numbers(column, settings, levels)
    if len(levels) > 2:
        raise _too_many_words_error(column, settings, labels, levels)

    case = _find_case_word(settings.case, spellings)
    if case is None:
        raise _unknown_case_error(column, settings, levels)
    [control] = spellings.keys() - {case}
    is_case = [np.nan if text is None else text.casefold() == case for text in labels]
    return _binary_trait(
        column, np.array(is_case, np.float64), case=spellings[case], control=spellings[control]
    )


def _first_spellings(labels: Iterable[str | None]) -> dict[str, str]:
    """Map each distinct label, in lower case, to the way it is first spelt."""
    spellings: dict[str, str] = {}
    for text in dict.fromkeys(labels):
        if text is not None:
            spellings.setdefault(text.casefold(), text)
    return spellings


def _find_case_word(configured_case: str | None, words: Collection[str]) -> str | None:
    """Return the one of the lower-case `words` that the config calls the case, or else None."""
    case = (label(configured_case or "") or "").casefold()
    if case in words:
        return case
    synonyms = _YAML_WORDS.get(case, set()).intersection(words)
    return synonyms.pop() if len(synonyms) == 1 else None


def _refuse_decorated_numbers(column: Column, settings: _TraitSettings, levels: list[str]) -> None:
    """Refuse a column whose labels are numbers with signs around them, such as (0.015)."""
    decorated = decorated_numbers(levels)
    if decorated:
        cause: list[str | SampleIds] = [
            f"{column.where()}: ",
            SampleIds(decorated),
            " are numbers but for their spelling; write them plainly, without brackets, units or "
            "other signs.",
        ]
        raise _NotATrait(cause, settings.how_to_leave_out)


def _stray_word_error(
    column: Column, settings: _TraitSettings, numbers: ColumnNumbers
) -> UserError:
    """Return the error that points to the first word in a column that should hold numbers."""
    row = numbers.word_rows[0]
    return column.not_a_number(row, otherwise=f" {settings.missing.advice_on_word(column, row)}")


def _words_and_numbers_error(
    column: Column,
    settings: _TraitSettings,
    numbers: ColumnNumbers,
    labels: np.ndarray,
    levels: list[str],
) -> UserError:
    """Return the error for a column of both words and numbers, blaming the likelier slip.

    `labels` has each cell's text, and `levels` the distinct ones.
    """
    number_rows = np.flatnonzero(~np.isnan(numbers.values)).tolist()
    words = {labels[row].casefold() for row in numbers.word_rows if labels[row]}
    is_mostly_two_words = len(words) == 2 and len(number_rows) < len(numbers.word_rows)
    if not is_mostly_two_words or len(levels) > _LEVELS_SHOWN:
        return _stray_word_error(column, settings, numbers)
    # Two words among a few numbers are a binary trait with codes for missing.
    codes = [labels[row] for row in number_rows]
    return UserError(
        f"{column.where(number_rows[0])}: a trait holds numbers or two words, but this has "
        f"{examples(levels, _LEVELS_SHOWN)}.\nIf the numbers mean missing, set "
        f"{settings.missing.advice_to_add(column, codes)}."
    )


def _too_many_words_error(
    column: Column, settings: _TraitSettings, labels: np.ndarray, levels: list[str]
) -> UserError:
    """Return the error for a column of over two words. With four or more, it can be left out."""
    row_of_third_word = int((labels == levels[2]).argmax())
    cause: list[str | SampleIds] = [
        f"{column.where(row_of_third_word)}: a trait holds numbers or two words, but this has ",
        SampleIds(levels, _LEVELS_SHOWN),
        ".",
    ]
    fix = (
        "Fix the values, or for those that mean missing set "
        f"{settings.missing.advice_to_add(column, ['CODE'])}. {settings.how_to_leave_out}"
    )
    error = _NotATrait(cause, fix)
    if len(levels) == 3:
        # Three words are more likely a binary trait with a slip than a column of remarks.
        return UserError(str(error))
    return error


def _unknown_case_error(
    column: Column, settings: _TraitSettings, levels: Sequence[str]
) -> ConfigError:
    """Return the error that asks which of a column's two `levels` means case."""
    first, second = levels
    likely_case = first if first.casefold() in _CASE_WORDS else second
    mismatch = "" if settings.case is None else f", not {quote(settings.case)}"
    problem = (
        f"{column.where()} holds {quote(first)} and {quote(second)}{mismatch}.\n"
        f"Say which means case, as in {{{quote(column.name)}: {quote(likely_case)}}}."
    )
    if not settings.is_in_fam:
        problem += f" {settings.how_to_leave_out}"
    return ConfigError("phenotypes.cases", problem)


def _binary_trait(column: Column, is_case: np.ndarray, *, case: str, control: str) -> TraitColumn:
    """Return a binary trait from 1, 0 or NaN for each cell of its column."""
    return TraitColumn(
        column.name, column.by_sample(is_case), binary=True, case=case, control=control
    )
