"""Encodes covariates as a matrix, in a way that is saved with a model for other cohorts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.notices import SampleIds
from genofit.tables.covariate_columns import Covariate
from genofit.tables.names import find_name
from genofit.tables.notes import Notes
from genofit.wording import quote


@dataclass(frozen=True)
class Term:
    """How one covariate is encoded: by `levels` if it has them, else by `mean` and `sd`.

    The names of the fields are keys in a saved model's JSON.
    """

    name: str
    n_samples: int  # that it was learnt on
    n_missing: int  # among those samples
    levels: list[str | None] | None = None  # None among them is the level of missing values
    mean: float = 0.0
    sd: float = 1.0
    low: float = 0.0  # the lowest of its numbers
    high: float = 0.0  # the highest
    missing: list[str] | None = None  # the codes that it was read with
    by_row: bool = False  # whether it came from a table of records

    @property
    def width(self) -> int:
        """The number of columns that it takes in the matrix."""
        return len(self.levels) if self.levels else 1

    def encode(self, values: np.ndarray, notes: Notes) -> np.ndarray:
        """Return a covariate's values as a matrix of shape (values, width).

        Numbers are standardised, with 0 where missing. Labels are one-hot, and an unknown label
        gets an equal share of every level, with a warning.
        """
        if self.levels is None:
            standardised = np.where(np.isnan(values), 0.0, (values - self.mean) / self.sd)
            return standardised[:, None]
        column_of_level = {level: column for column, level in enumerate(self.levels)}
        n_levels = len(column_of_level)
        columns = np.array([column_of_level.get(value, -1) for value in values], dtype=np.intp)
        one_hot = (columns[:, None] == np.arange(n_levels)).astype(np.float64)
        is_unknown = columns < 0
        if is_unknown.any():
            one_hot[is_unknown] = 1 / n_levels
            unknown_levels = dict.fromkeys(value or "NA" for value in values[is_unknown])
            notes.warn(
                "covariates with a level that the models never saw",
                self.name,
                f"Covariate {quote(self.name)}: {is_unknown.sum()} samples have a level that the "
                "models never saw (",
                SampleIds(unknown_levels),  # the levels may be the IDs of families or of parents
                "), and get the average effect of the known levels.",
            )
        return one_hot


@dataclass(frozen=True)
class Encoding:
    """How all covariates are encoded. No level is dropped, and there is no intercept."""

    terms: tuple[Term, ...] = ()

    @property
    def columns(self) -> list[str]:
        """The names of the covariates."""
        return [term.name for term in self.terms]

    @property
    def categorical(self) -> list[str]:
        """The names of the covariates that hold labels."""
        return [term.name for term in self.terms if term.levels is not None]

    @property
    def missing(self) -> dict[str, list[str] | None]:
        """The codes for missing that each covariate was read with, by its name."""
        return {term.name: term.missing for term in self.terms}

    @property
    def levels_with_missing(self) -> list[tuple[int, int]]:
        """Where the columns start and end of each term whose last level is that of the missing."""
        spans = []
        start = 0
        for term in self.terms:
            if term.levels and None in term.levels:
                spans.append((start, start + term.width))
            start += term.width
        return spans

    def matrix(self, covariates: Sequence[Covariate], rows: np.ndarray) -> np.ndarray:
        """Return the encoded covariates, of shape (chosen rows, total width of the terms).

        `rows` chooses among the covariates' values, as a mask or as positions.
        """
        covariates_by_name = {covariate.name: covariate for covariate in covariates}
        n_rows = np.count_nonzero(rows) if rows.dtype == bool else len(rows)
        blocks = [np.empty((n_rows, 0))]  # gives the shape when there are no terms
        notes = Notes()
        for term in self.terms:
            covariate = _covariate_of(term, covariates_by_name)
            values = covariate.values[rows]
            n_missing = _count_missing(values)
            # The samples that the term was learnt on have had their warning.
            is_as_learnt = len(values) == term.n_samples and n_missing == term.n_missing
            # Where missing is an unknown level, `encode` warns of it.
            provides_for_missing = term.levels is None or None in term.levels
            if provides_for_missing and not is_as_learnt:
                _warn_of_missing(covariate, n_missing, len(values), notes)
            blocks.append(term.encode(values, notes))
        notes.sum_up()
        return np.hstack(blocks)

    def to_json(self) -> list[dict[str, Any]]:
        """Return the terms as plain data for a saved model."""
        return [asdict(term) for term in self.terms]

    @classmethod
    def from_json(cls, terms: Sequence[Mapping[str, Any]]) -> "Encoding":
        """Return the encoding that `to_json` wrote."""
        return cls(tuple(Term(**term) for term in terms))


def learn_encoding(covariates: Sequence[Covariate], rows: np.ndarray) -> Encoding:
    """Learn each covariate's levels, or its mean and SD, from its values at `rows`.

    A covariate that does not vary there is left out, with a warning.
    """
    terms = []
    notes = Notes()
    for covariate in covariates:
        values = covariate.values[rows]
        if covariate.categorical:
            term = _learn_levels(covariate.name, values)
        else:
            term = _learn_scale(covariate.name, values)
        if term is None:
            notes.warn(
                "covariates that are left out",
                covariate.name,
                f"Covariate {quote(covariate.name)} is constant or missing in all selected "
                "samples, and is left out.",
            )
        else:
            _warn_of_missing(covariate, term.n_missing, term.n_samples, notes)
            terms.append(replace(term, missing=covariate.missing, by_row=covariate.by_row))
    notes.sum_up()
    return Encoding(tuple(terms))


def _learn_levels(name: str, labels: np.ndarray) -> Term | None:
    """Return the term of a covariate of labels, or None if it has one level. Missing is a level."""
    n_missing = _count_missing(labels)
    levels = sorted(set(labels) - {None})
    if n_missing:
        levels.append(None)
    if len(levels) < 2:
        return None
    return Term(name, n_samples=len(labels), n_missing=n_missing, levels=levels)


def _learn_scale(name: str, values: np.ndarray) -> Term | None:
    """Return the term of a covariate of numbers, or None if they do not vary."""
    known = values[~np.isnan(values)]
    if not known.size or known.min() == known.max():
        return None
    # As for genotypes, the variance is 1 once the missing values are filled in.
    sd = known.std() * np.sqrt(len(known) / len(values))
    return Term(
        name,
        n_samples=len(values),
        n_missing=len(values) - len(known),
        mean=float(known.mean()),
        sd=float(sd),
        low=float(known.min()),
        high=float(known.max()),
    )


def _covariate_of(term: Term, covariates_by_name: Mapping[str, Covariate]) -> Covariate:
    """Return the covariate that a term encodes. It must exist, and be of the same type."""
    covariate = covariates_by_name.get(find_name(term.name, covariates_by_name) or "")
    needs_labels = term.levels is not None
    if covariate is None or covariate.categorical != needs_labels:
        raise UserError(
            f"The models were fitted with the covariate {quote(term.name)}, as "
            f"{'labels' if needs_labels else 'numbers'}. "
            "Give this cohort's covariates such a column."
        )
    return covariate


def _count_missing(values: np.ndarray) -> int:
    """Count the None among labels, or the NaN among numbers."""
    if values.dtype == object:
        return values.tolist().count(None)
    return int(np.isnan(values).sum())


def _warn_of_missing(covariate: Covariate, n_missing: int, n_samples: int, notes: Notes) -> None:
    """Say how a covariate's missing values are filled in, if it has any."""
    if not n_missing:
        return
    filler = "the mean"
    if covariate.categorical:
        filler = "a level of their own (or the mean, where none of them trains a model)"
    notes.warn(
        "covariates with missing values",
        covariate.name,
        f"Covariate {quote(covariate.name)} is missing for {n_missing} of {n_samples} samples, "
        f"which get {filler}.",
    )
