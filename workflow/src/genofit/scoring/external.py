"""Another cohort's phenotypes and covariates, read as those of training were."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.files import listed
from genofit.scoring.quality import warn_of_range
from genofit.scoring.saved import Reading, TraitModel
from genofit.study.observed import Observations, report_columns
from genofit.study.splits import Splits
from genofit.study.study import Study
from genofit.tables.covariates import Covariate, Encoding, read_covariates
from genofit.tables.missing import Setting, codes_of
from genofit.tables.phenotypes import FAM_TRAIT
from genofit.tables.records import Phenotypes, read_phenotypes
from genofit.tables.samples import Samples
from genofit.tables.table import Table, find_name

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class External:
    """A cohort under `predict`."""

    config: Mapping[str, Any]
    name: str
    samples: Samples

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.config["predict"][self.name]

    @property
    def ids(self) -> str | None:
        return self.config["phenotypes"]["id"]

    @cached_property
    def headings(self) -> list[str]:
        return self._headings("phenotypes", "PHENO")

    def _headings(self, part: str, stem: str) -> list[str]:
        key, files = f"predict.{self.name}.{part}", listed(self.settings[part])
        return [n for f in files for n in Table(Path(f), self.samples, key, stem, self.ids).names]

    def column(self, trait: str) -> str | None:
        if trait.casefold() == FAM_TRAIT and len(self.headings) == 1:
            return self.headings[0]  # a .fam's trait has no name to look for
        return find_name(trait, self.headings)

    def require_any(self, traits: Sequence[TraitModel]) -> None:
        names = list(dict.fromkeys(trait.column or trait.name for trait in traits))
        if not any(map(self.column, [*names, *(trait.name for trait in traits)])):
            raise ConfigError(
                f"predict.{self.name}.phenotypes",
                f"{self.settings['phenotypes']} has none of the trained traits "
                f"({', '.join(names[:10])}).\n"
                "Give its columns the same names, or remove this key.",
            )

    def observe(self, trained: Sequence[TraitModel], reading: Reading) -> Observations:
        """With those of the trained traits that the table has, under their trained names."""
        path, given = self.settings["phenotypes"], self.config["phenotypes"]
        split_by = reading.split_by and self.column(reading.split_by)
        names = {t.name: (t.column or t.name) if split_by else t.name for t in trained}
        columns = {column: t for t in trained if (column := self.column(names[t.name]))}
        own = {
            "file": path,
            "id": self.ids,
            "traits": list(columns),
            "types": {c: "binary" if t.binary else "quantitative" for c, t in columns.items()},
            "cases": {c: t.case for c, t in columns.items() if t.binary and not _is_usual(t)},
            "missing": {
                c: _codes(given["missing"], names[t.name], t.missing) for c, t in columns.items()
            },
            "repeated": reading.repeated or given["repeated"],
            "split_by": split_by,
        }
        wished = {
            part: {c: v for name, v in given[part].items() if (c := self.column(name)) in columns}
            for part in ("types", "cases")
        }
        if trained[0].binary is None:  # a bare score, whose trait is read as a study's would be
            own |= wished
        elif not self.config["genotypes"]:  # then the config can only mean this cohort
            own["cases"] |= wished["cases"]
        found = Phenotypes([], None, None)
        if columns:
            keep_rows = bool(reading.random or any(t.by_row for t in reading.encoding.terms))
            found = read_phenotypes(own, self.samples, optional=True, keep_rows=keep_rows)
        traits = [
            replace(trait, name=name)
            for trait in found.traits
            for column in [trait.column or trait.name]
            if (name := names[columns[column].name] + trait.name.removeprefix(column)) in names
        ]
        if path and (absent := [name for name in names if name not in {t.name for t in traits}]):
            log.warning(f"{path} lacks {', '.join(absent)}: scores are written, but not judged.")
        config = {"phenotypes": own, "covariates": {"file": self.settings["covariates"]}}
        everyone = np.arange(len(self.samples))
        return Observations(config, self.samples, everyone, replace(found, traits=traits))

    def study(self, seen: Observations, reading: Reading, is_bare: bool) -> Study:
        """With the model's covariates, but no components; for a bare score, the cohort's own."""
        key, n = f"predict.{self.name}.covariates", len(self.samples)
        random, report_by = (
            [name for name in names if seen.source.offers(name, key)]
            for names in (reading.random, report_columns(self.config["validation"]))
        )
        splits = Splits(np.zeros(n, int), [], np.ones(n, bool))
        seed = self.config["validation"]["seed"]
        if is_bare:
            found = self._own_covariates(seen, key)
            matrix, records = seen.encode(seen.learn_encoding(found), found, (), report_by)
            return Study(splits, matrix, seed, records)
        present, found = self._trained_covariates(seen, reading, key)
        matrix, records = seen.encode(present, found, random, report_by)
        places = np.flatnonzero(
            [term in present.terms for term in reading.encoding.terms for _ in range(term.width)]
        )
        whole = np.tile(np.array(reading.means, float), (n, 1))
        whole[:, places] = matrix
        return Study(
            splits, whole, seed, records and replace(records, varying=places[records.varying])
        )

    def _trained_covariates(
        self, seen: Observations, reading: Reading, key: str
    ) -> tuple[Encoding, list[Covariate]]:
        """Where a table is given for judging, it must have all that belong to a sample."""
        path, terms = self.settings["covariates"], reading.encoding.terms
        known = self._headings("covariates", "COVAR") + self.headings * seen.by_row
        needed = bool(path and seen.traits)
        present = Encoding(
            tuple(t for t in terms if find_name(t.name, known) or (needed and not t.by_row))
        )
        if absent := [t.name for t in terms if t not in present.terms and (path or seen.traits)]:
            lack = f"{key} is not set, so that cohort is judged with every covariate"
            if path or present.terms:
                lack = f'"{self.name}" lacks {", ".join(absent[:10])}, so it is predicted with each'
            log.warning(f"{lack} at its training mean.")
        if not present.terms:
            return present, []
        settings = {"file": path, "columns": present.columns, "categorical": present.categorical}
        given = self.config["covariates"]["missing"]
        settings["missing"] = {n: _codes(given, n, own) for n, own in present.missing.items()}
        found = read_covariates(settings, self.samples, (), key, self.ids, seen.records_file)
        for term, covariate in zip(present.terms, found, strict=True):
            warn_of_range(" or ".join(listed(path or seen.records_file)), term, covariate)
        return present, found

    def _own_covariates(self, seen: Observations, key: str) -> list[Covariate]:
        if not (path := self.settings["covariates"]):
            return []
        wanted = self.config["covariates"] | {"file": path}
        skip = [*seen.config["phenotypes"]["traits"], *wanted["random"]]
        skip += listed(self.config["validation"]["group_by"])
        return read_covariates(wanted, self.samples, skip, key, self.ids, seen.records_file)


def _codes(given: Setting, name: str, saved: list[str] | None) -> list[str] | None:
    """A column's codes for missing: this run's, or else those that it was trained with."""
    return saved if (codes := codes_of(given, name)) is None else codes


def _is_usual(trait: TraitModel) -> bool:
    """Then the other cohort may use either usual coding, though 1 means the opposite in each."""
    return (trait.control, trait.case) in (("0", "1"), ("1", "2"))
