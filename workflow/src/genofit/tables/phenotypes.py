"""Traits, from a table or from the .fam."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.tables.columns import (
    Column,
    drop_minus_nine,
    have_a_unit,
    label,
    minus_nine_in_doubt,
    number,
    warn_of_codes,
)
from genofit.tables.matching import examples, quote
from genofit.tables.samples import Samples
from genofit.tables.table import Table, find_name, require_name

log = logging.getLogger(__name__)

FAM_TRAIT = "phenotype"

# YAML turns each of these words into a boolean before we see it.
_YAML_WORDS = {"true": {"true", "yes", "on"}, "false": {"false", "no", "off"}}
# Only for the example in a message, which users copy.
_CASE_WORDS = {"true", "yes", "y", "case", "affected", "positive", "present"}


@dataclass(frozen=True)
class Trait:
    name: str
    values: np.ndarray  # float64 in the .fam's order; NaN missing; binary as 0/1
    binary: bool
    case: str | None = None  # the value taken as the case
    control: str | None = None


class _NoTrait(UserError):
    """A column such as remarks, which is a fault only if the config names it."""


@dataclass(frozen=True)
class _Wishes:
    """What the config says of one trait."""

    kind: str | None
    case: str | None
    missing: list[str] | None
    in_fam: bool

    @property
    def leave_out(self) -> str:
        if self.in_fam:
            return "Name a table of traits in phenotypes.file."
        return "To leave this column out, list the ones that you want in phenotypes.traits."


def read_traits(
    settings: Mapping[str, Any],
    samples: Samples,
    skip: Collection[str] = (),
    optional: bool = False,
) -> list[Trait]:
    """The traits that the `phenotypes` section asks for. `skip` is left out of the default.

    With `optional`, even a named column that does not vary is only warned of.
    """
    wanted = settings.get("traits")
    if settings.get("file") is None:
        if samples.phenotype is None:
            raise ConfigError(
                "phenotypes.file", f"is required, as {samples.path} holds no trait. Name a table."
            )
        where = f"{samples.path} (read because phenotypes.file is not set)"
        for name in wanted or ():
            require_name(name, [FAM_TRAIT], "phenotypes.traits", where)
        everyone = np.arange(len(samples))
        name = wanted[0] if wanted else FAM_TRAIT
        cells = list(samples.phenotype)
        column = Column(samples.path, name, cells, everyone + 1, everyone, len(samples))
        return [_trait(column, _wishes(settings, [name], [FAM_TRAIT], where)[name])]
    table = Table(Path(settings["file"]), samples, "phenotypes.file", stem="PHENO")
    names = wanted or table.all_but(skip)
    if not names:
        raise UserError(f"{table.path} has no column of traits beside its IDs and groups. Add one.")
    wishes = _wishes(settings, names, table.names, str(table.path))
    traits, faults = [], []
    for column in table.columns(names, "phenotypes.traits"):
        wish = wishes[column.name]
        try:
            traits.append(_trait(column, wish))
        except _NoTrait as fault:
            if (wanted or wish.kind or wish.case) and not optional:
                raise
            faults.append(str(fault))
    if not traits and not optional:
        raise UserError(faults[0])
    for text in faults:
        log.warning("%s The column is left out.", text.partition("\n")[0])
    return traits


def _wishes(
    settings: Mapping[str, Any], names: Sequence[str], columns: Sequence[str], where: str
) -> dict[str, _Wishes]:
    types, cases = (
        {
            require_name(str(name), columns, f"phenotypes.{key}", where): str(value)
            for name, value in (settings.get(key) or {}).items()
        }
        for key in ("types", "cases")
    )
    codes = settings.get("missing")
    missing = None if codes is None else [str(code).strip() for code in codes]
    known = set(columns)
    owns = {name: find_name(name, known) or name for name in names}
    in_fam = settings.get("file") is None
    return {n: _Wishes(types.get(own), cases.get(own), missing, in_fam) for n, own in owns.items()}


def _trait(column: Column, wishes: _Wishes) -> Trait:
    if wishes.kind == "quantitative" and wishes.case is not None:
        raise ConfigError(
            "phenotypes.cases",
            f"{quote(column.name)} is quantitative in phenotypes.types, so it has no cases. "
            "Remove one of the two.",
        )
    values, words = column.numbers(wishes.missing or ())
    if wishes.missing is None:
        _settle_minus_nine(column, values)
    if words:
        return _from_words(column, wishes, values, words)
    levels = _levels(values)
    if wishes.in_fam and wishes.kind != "quantitative" and {0} <= set(levels) <= {0, 1, 2}:
        _settle_fam_zero(column, wishes, values, levels)
        levels = _levels(values)
    _require_variation(column, wishes, [f"{level:g}" for level in levels])
    if wishes.kind is None and wishes.case is None and levels == [0, 1, 2]:
        raise UserError(
            f"{column.where()}: 0, 1 and 2 could be a count, or PLINK's missing, control and case."
            f"\nFor a count, set phenotypes.types to {{{quote(column.name)}: quantitative}}. "
            "For PLINK's codes, set phenotypes.missing to [0, -9]."
        )
    coded = wishes.kind is None and levels in ([0, 1], [1, 2])
    if coded or wishes.kind == "binary" or wishes.case is not None:
        return _from_codes(column, wishes, values, levels)
    warn_of_codes(column, values, "add it to phenotypes.missing")
    log.info("Trait %s: %d values.", quote(column.name), np.count_nonzero(~np.isnan(values)))
    return Trait(column.name, column.by_sample(values), binary=False)


def _levels(values: np.ndarray) -> list[float]:
    """The smallest distinct values: enough to tell two or three from many."""
    return (np.unique(values[~np.isnan(values)])[:6] + 0.0).tolist()


def _settle_minus_nine(column: Column, values: np.ndarray) -> None:
    if minus_nine_in_doubt(values):
        raise UserError(
            f"{column.where(int((values == -9).argmax()))}: -9 could be PLINK's code for missing, "
            "or a measurement like others near it.\n"
            "Set phenotypes.missing to [-9] if it means missing, or to [NA] if it is a value."
        )
    drop_minus_nine(column, values)


def _settle_fam_zero(
    column: Column, wishes: _Wishes, values: np.ndarray, levels: list[float]
) -> None:
    if levels != [0, 1]:
        log.info("%s: 0 is read as missing (%d values).", column.where(), (values == 0).sum())
        values[values == 0] = np.nan
    elif wishes.case is None and wishes.kind is None:
        raise UserError(
            f"{column.where()}: only 0 and 1, which in a .fam mean missing and control.\n"
            f"If 1 means case and 0 control, set phenotypes.cases to {{{FAM_TRAIT}: 1}}."
        )


def _require_variation(column: Column, wishes: _Wishes, levels: Sequence[str]) -> None:
    if len(levels) < 2:
        fault = f"every value is {quote(levels[0])}" if levels else "every value is missing"
        raise _NoTrait(
            f"{column.where()}: {fault} among the genotyped samples, so there is nothing to "
            f"predict.\n{wishes.leave_out}"
        )


def _from_codes(column: Column, wishes: _Wishes, values: np.ndarray, levels: list[float]) -> Trait:
    shown = [f"{level:.15g}" for level in levels]
    if len(levels) > 2:
        raise UserError(
            f"{column.where()}: a binary trait has two values, but this has {examples(shown, 5)}.\n"
            "Add the codes that mean missing to phenotypes.missing, or remove the trait from "
            "phenotypes.types and phenotypes.cases."
        )
    if wishes.case is not None:
        case = number(wishes.case)
    else:
        case = levels[1] if levels in ([0, 1], [1, 2]) else None
    if case is None or case not in levels:
        raise _which_case(column, wishes, shown)
    if shown[levels.index(case)] != shown[1]:
        shown.reverse()
    return _binary(column, np.where(np.isnan(values), np.nan, values == case), *shown)


def _from_words(column: Column, wishes: _Wishes, values: np.ndarray, words: list[int]) -> Trait:
    labels = column.labels(("-9",) if wishes.missing is None else wishes.missing)
    spellings: dict[str, str] = {}
    for text in dict.fromkeys(labels):
        if text is not None:
            spellings.setdefault(text.casefold(), text)
    levels = list(spellings.values())
    n_numbers = np.count_nonzero(~np.isnan(values))
    numeric = wishes.kind == "quantitative" or have_a_unit(levels)
    if numeric or (n_numbers and (len(levels) > 2 or wishes.case is None)):
        also = " A code for missing can also go in phenotypes.missing."
        raise column.not_a_number(words[0], otherwise=also)
    _require_variation(column, wishes, levels)
    if len(levels) > 2:
        third = int((labels == levels[2]).argmax())
        # Three words are more likely a binary trait with a slip than a column of remarks.
        raise (UserError if len(levels) == 3 else _NoTrait)(
            f"{column.where(third)}: a trait holds numbers or two words, but this has "
            f"{examples(levels, 5)}.\nFix the values, or add those that mean missing to "
            f"phenotypes.missing. {wishes.leave_out}"
        )
    asked = (label(wishes.case or "") or "").casefold()
    cases = {asked} & spellings.keys() or _YAML_WORDS.get(asked, set()) & spellings.keys()
    if len(cases) != 1:
        raise _which_case(column, wishes, levels)
    case = cases.pop()
    control = next(text for folded, text in spellings.items() if folded != case)
    coded = [np.nan if text is None else text.casefold() == case for text in labels]
    return _binary(column, np.array(coded, dtype=np.float64), control, spellings[case])


def _which_case(column: Column, wishes: _Wishes, levels: Sequence[str]) -> ConfigError:
    likely = levels[0] if levels[0].casefold() in _CASE_WORDS else levels[1]
    fault = "" if wishes.case is None else f", not {quote(wishes.case)}"
    return ConfigError(
        "phenotypes.cases",
        f"{column.where()} holds {quote(levels[0])} and {quote(levels[1])}{fault}.\n"
        f"Say which means case, as in {{{quote(column.name)}: {quote(likely)}}}. "
        f"{'' if wishes.in_fam else wishes.leave_out}".rstrip(),
    )


def _binary(column: Column, values: np.ndarray, control: str, case: str) -> Trait:
    log.info(
        "Trait %s is binary: %s is the case (%d samples), %s the control (%d).",
        quote(column.name),
        quote(case),
        (values == 1).sum(),
        quote(control),
        (values == 0).sum(),
    )
    return Trait(column.name, column.by_sample(values), binary=True, case=case, control=control)
