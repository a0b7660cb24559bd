"""A scored cohort's phenotypes and covariates, read as those of training were."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.files import listed
from genofit.notices import collecting, warn
from genofit.scoring.quality import warn_of_range
from genofit.scoring.trained import Reading, ScoredTrait, TraitModel
from genofit.study.kinds import kind_of_column
from genofit.study.observations import Observations, report_columns
from genofit.study.splits import Splits
from genofit.study.study import Study
from genofit.study.trait import Trait
from genofit.tables.covariate_columns import Covariate
from genofit.tables.covariates import read_covariates
from genofit.tables.encoding import Encoding, Term
from genofit.tables.ids import find_possibly_listed, read_sample_list
from genofit.tables.missing import Setting, codes_of
from genofit.tables.names import find_name
from genofit.tables.phenotypes import FAM_TRAIT, TraitColumn
from genofit.tables.records import Phenotypes, read_phenotypes
from genofit.tables.samples import Samples
from genofit.tables.table import Table
from genofit.wording import examples

MOST_NAMED = 10


@dataclass(frozen=True)
class ScoredStudy:
    """A scored cohort as a study. No record of it trains anything."""

    study: Study
    traits: dict[str, Trait]  # those that its table has, under their trained names


def all_held_out(n_records: int) -> Splits:
    """Return the splits of a scored cohort: one fit, made elsewhere, that predicts every record."""
    return Splits.final_fit_only(np.zeros(n_records, int), labels=[])


@dataclass(frozen=True)
class CohortTables:
    """The tables of one cohort under `predict`."""

    config: Mapping[str, Any]
    name: str
    samples: Samples

    @property
    def settings(self) -> Mapping[str, Any]:
        """The cohort's own entry under `predict`."""
        return self.config["predict"][self.name]

    @cached_property
    def kept(self) -> np.ndarray:
        """The indices of the samples to score: all but those in the cohort's `remove`."""
        if not self.settings["remove"]:
            return np.arange(len(self.samples))
        is_training = self.settings.get("is_training")
        key = "samples.remove" if is_training else f"predict.{self.name}.remove"
        return np.flatnonzero(~read_sample_list(Path(self.settings["remove"]), self.samples, key))

    def require_samples(self) -> None:
        """Refuse a `remove` that leaves no sample to score."""
        if not len(self.kept):
            raise ConfigError(
                f"predict.{self.name}.remove",
                f"{self.settings['remove']} lists every sample of this cohort.\n"
                "Shorten the list, or leave the cohort out.",
            )

    def removed_from_training(self) -> np.ndarray:
        """Return the positions, among the kept samples, of those that `samples.remove` lists."""
        path = self.config["samples"]["remove"]
        if not path:
            return np.empty(0, int)
        with collecting():  # any warning about the list's form was given in training
            is_listed = find_possibly_listed(Path(path), self.samples, "samples.remove")
        return np.flatnonzero(is_listed[self.kept])

    def require_any(self, traits: Sequence[ScoredTrait]) -> None:
        """Refuse a phenotype table that has none of these traits."""
        columns = list(dict.fromkeys(trait.column or trait.name for trait in traits))
        names = [*columns, *(trait.name for trait in traits)]
        if not any(self._find_column(name) for name in names):
            raise ConfigError(
                f"predict.{self.name}.phenotypes",
                f"{self.settings['phenotypes']} has none of the trained traits "
                f"({', '.join(columns[:MOST_NAMED])}).\n"
                "Give its columns the same names, or remove this key.",
            )

    def read_for_model(self, trained: Sequence[TraitModel], reading: Reading) -> ScoredStudy:
        """Return the cohort with a saved model's traits and covariates, but no components.

        A covariate that the cohort lacks has its training mean.
        """
        trait_by_column = self._traits_by_column(trained, reading)
        types = {column: trait.kind.name for column, trait in trait_by_column.items()}
        cases = {
            column: case
            for column, trait in trait_by_column.items()
            if (case := trait.kind.case_to_ask_for()) is not None
        }
        if not self.config["models"]:  # nothing is trained, so the config means this cohort
            cases |= self._config_entries("cases", trait_by_column)
        observations = self._observe(trained, reading, types, cases)

        present, covariates = self._read_trained_covariates(observations, reading)
        random = self._offered(observations, reading.random)
        self._warn_of_absent_random([name for name in reading.random if name not in random])
        study = self._study(observations, present, covariates, random)
        return _scored_study(_with_absent_covariates(study, present, reading), observations)

    def read_for_score(self, scored: Sequence[ScoredTrait]) -> ScoredStudy | None:
        """Return the cohort with a bare score's trait and its own covariates, as a study has them.

        It is None if the cohort lacks the trait, as there is then nothing to fit or evaluate.
        """
        reading = Reading()
        trait_by_column = self._traits_by_column(scored, reading)
        types = self._config_entries("types", trait_by_column)
        cases = self._config_entries("cases", trait_by_column)
        observations = self._observe(scored, reading, types, cases)
        if not observations.trait_columns:
            return None
        covariates = self._read_own_covariates(observations)
        encoding = observations.learn_encoding(covariates)
        return _scored_study(self._study(observations, encoding, covariates), observations)

    @property
    def _id_column(self) -> str | None:
        return self.config["phenotypes"]["id"]

    @property
    def _covariates_key(self) -> str:
        return f"predict.{self.name}.covariates"

    @cached_property
    def _phenotype_headings(self) -> list[str]:
        return self._headings("phenotypes", unnamed_prefix="PHENO")

    def _headings(self, setting: str, unnamed_prefix: str) -> list[str]:
        """Return the names of the columns in the cohort's "phenotypes" or "covariates" tables."""
        key = f"predict.{self.name}.{setting}"
        names = []
        for file in listed(self.settings[setting]):
            names += Table(Path(file), self.samples, key, unnamed_prefix, self._id_column).names
        return names

    def _find_column(self, name: str) -> str | None:
        """Return the phenotype table's heading for a name from training, if it has one."""
        if name.casefold() == FAM_TRAIT and len(self._phenotype_headings) == 1:
            return self._phenotype_headings[0]  # a .fam's trait has no name to look for
        return find_name(name, self._phenotype_headings)

    def _split_column(self, reading: Reading) -> str | None:
        """Return the heading by which training's traits were split, if this table has it too."""
        return self._find_column(reading.split_by) if reading.split_by else None

    def _name_in_table(self, trait: ScoredTrait, reading: Reading) -> str:
        """Return the name to look for: that of the trait's column if rows are split by level."""
        return (trait.column or trait.name) if self._split_column(reading) else trait.name

    def _traits_by_column(self, traits: Sequence[Any], reading: Reading) -> dict[str, Any]:
        """Return, for each heading of the phenotype table that holds one, a trained trait."""
        trait_by_column = {}
        for trait in traits:
            column = self._find_column(self._name_in_table(trait, reading))
            if column:
                trait_by_column[column] = trait
        return trait_by_column

    def _config_entries(self, key: str, columns: Mapping[str, Any]) -> dict[str, Any]:
        """Return the entries of `phenotypes.types` or `.cases` that concern these headings."""
        entries = {}
        for name, value in self.config["phenotypes"][key].items():
            column = self._find_column(name)
            if column is not None and column in columns:
                entries[column] = value
        return entries

    def _observe(
        self,
        traits: Sequence[ScoredTrait],
        reading: Reading,
        types: Mapping[str, Any],
        cases: Mapping[str, Any],
    ) -> Observations:
        """Read those of the trained traits that the table has, under their trained names."""
        path = self.settings["phenotypes"]
        run_settings = self.config["phenotypes"]
        trait_by_column = self._traits_by_column(traits, reading)
        missing = {
            column: _missing_codes(
                run_settings["missing"], self._name_in_table(trait, reading), trait.missing
            )
            for column, trait in trait_by_column.items()
        }
        settings = {
            "file": path,
            "id": self._id_column,
            "traits": list(trait_by_column),
            "types": types,
            "cases": cases,
            "missing": missing,
            "repeated": reading.repeated or run_settings["repeated"],
            "split_by": self._split_column(reading),
        }
        phenotypes = Phenotypes([], sample=None, weight=None)
        if trait_by_column:
            phenotypes = self._read_phenotypes(settings, reading)
        trained_names = [trait.name for trait in traits]
        renamed = [
            self._with_trained_name(column, trait_by_column, reading)
            for column in phenotypes.traits
        ]
        is_kept = np.isin(np.arange(len(self.samples)), self.kept)
        is_kept_record = is_kept if phenotypes.sample is None else is_kept[phenotypes.sample]
        present = [
            column
            for column in renamed
            if column.name in trained_names and not np.isnan(column.values[is_kept_record]).all()
        ]
        if not is_kept_record.any():  # only removed samples have rows
            phenotypes = Phenotypes([], sample=None, weight=None)
        present_names = {column.name for column in present}
        absent = [name for name in trained_names if name not in present_names]
        if path and absent:
            text = f"{path} lacks {', '.join(absent)}: scores are written, but not evaluated."
            warn("scored_cohort_lacks_traits", text)
        config = {"phenotypes": settings, "covariates": {"file": self.settings["covariates"]}}
        return Observations(config, self.samples, self.kept, replace(phenotypes, traits=present))

    def _read_phenotypes(self, settings: Mapping[str, Any], reading: Reading) -> Phenotypes:
        """Read the records, with weights if repeated ones had weights in training.

        The weights only decide how an individual's records are averaged. So a table without
        usable ones is still scored, with a warning.
        """
        keep_rows = bool(reading.random or len(reading.columns_by_row))

        def read(weights: str | None) -> Phenotypes:
            weighted = {**settings, "weights": weights}
            return read_phenotypes(weighted, self.samples, optional=True, keep_rows=keep_rows)

        weights = reading.weights_column
        if not reading.states_weights:
            weights = self.config["phenotypes"]["weights"]
        if not (weights and settings["repeated"]):
            return read(weights=None)
        try:
            return read(weights)
        except UserError:
            phenotypes = read(weights=None)  # if the fault lies elsewhere, this raises it again
        warn(
            "scored_cohort_lacks_weights",
            f'{settings["file"]} lacks a weight above 0 in the column "{weights}" for some or all '
            "of its records. So each sample's `predicted` is the plain mean over its records, "
            "where training took the weighted mean.",
        )
        return phenotypes

    def _with_trained_name(
        self, column: TraitColumn, trait_by_column: Mapping[str, ScoredTrait], reading: Reading
    ) -> TraitColumn:
        """Return the table's trait under its name in training. Any :LEVEL at the end is kept."""
        heading = column.column or column.name
        trained_heading = self._name_in_table(trait_by_column[heading], reading)
        return replace(column, name=trained_heading + column.name.removeprefix(heading))

    def _offered(self, observations: Observations, columns: Sequence[str]) -> list[str]:
        """Return those of the columns of labels that the cohort's tables have."""
        source = observations.label_source
        return [column for column in columns if source.offers(column, self._covariates_key)]

    def _study(
        self,
        observations: Observations,
        encoding: Encoding,
        covariates: Sequence[Covariate],
        random: Sequence[str] = (),
    ) -> Study:
        """Return the cohort as a study, with those columns of `report_by` that it has."""
        validation = self.config["validation"]
        report_by = self._offered(observations, report_columns(validation))
        return observations.study(encoding, covariates, validation["seed"], random, report_by)

    def _read_trained_covariates(
        self, observations: Observations, reading: Reading
    ) -> tuple[Encoding, list[Covariate]]:
        """Read the model's covariates that the cohort has, and return their part of the encoding.

        A covariate table that is given for evaluation must have all that describe an individual.
        """
        path = self.settings["covariates"]
        headings = self._headings("covariates", unnamed_prefix="COVAR")
        if observations.has_several_rows:
            headings += self._phenotype_headings
        is_evaluated = bool(observations.trait_columns)

        def is_expected(term: Term) -> bool:
            is_required = bool(path) and is_evaluated and not term.by_row
            return is_required or find_name(term.name, headings) is not None

        present = Encoding(tuple(filter(is_expected, reading.encoding.terms)))
        if path or is_evaluated:
            self._warn_of_absent_covariates(reading.encoding, present)
        if not present.terms:
            return present, []
        run_codes = self.config["covariates"]["missing"]
        settings = {
            "file": path,
            "columns": present.columns,
            "categorical": present.categorical,
            "missing": {
                name: _missing_codes(run_codes, name, trained_codes)
                for name, trained_codes in present.missing.items()
            },
        }
        covariates = self._read_covariates(settings, observations, skip=())
        files = " or ".join(listed(path or observations.records_file))
        for term, covariate in zip(present.terms, covariates, strict=True):
            warn_of_range(files, term, covariate)
        return present, covariates

    def _warn_of_absent_covariates(self, trained: Encoding, present: Encoding) -> None:
        """Warn that the covariates which the cohort lacks will take their training means."""
        absent = [term.name for term in trained.terms if term not in present.terms]
        if not absent:
            return
        if self.settings["covariates"] or present.terms:
            named = ", ".join(absent[:MOST_NAMED])
            lack = f'"{self.name}" lacks {named}, so it is predicted with each'
        else:
            lack = (
                f"{self._covariates_key} is not set, so that cohort is tested with every covariate"
            )
        warn("scored_cohort_lacks_covariates", f"{lack} at its training mean.")

    def _warn_of_absent_random(self, absent: Sequence[str]) -> None:
        """Warn that the model's random columns which the cohort lacks will have no effect."""
        if absent and not self.settings.get("is_training"):
            warn(
                "scored_cohort_lacks_random",
                f'"{self.name}" lacks {examples(absent, MOST_NAMED)} of `covariates.random`, so '
                "`predicted` leaves out those effects, and any genetic merit that they absorbed. "
                f"If its samples share levels with training, give them in {self._covariates_key}.",
            )

    def _read_own_covariates(self, observations: Observations) -> list[Covariate]:
        """Read the cohort's covariate table as the run's `covariates` section describes."""
        if not self.settings["covariates"]:
            return []
        settings = self.config["covariates"] | {"file": self.settings["covariates"]}
        not_covariates = [
            *observations.config["phenotypes"]["traits"],
            *settings["random"],
            *listed(self.config["validation"]["group_by"]),
        ]
        return self._read_covariates(settings, observations, not_covariates)

    def _read_covariates(
        self, settings: Mapping[str, Any], observations: Observations, skip: Sequence[str]
    ) -> list[Covariate]:
        """Read covariates from the cohort's tables, naming the cohort's key in any fault."""
        return read_covariates(
            settings,
            self.samples,
            skip,
            key=self._covariates_key,
            ids=self._id_column,
            records=observations.records_file,
        )


def _scored_study(study: Study, observations: Observations) -> ScoredStudy:
    """Pair the study with the observed traits, all of whose records are held out."""
    splits = all_held_out(len(study.records))
    traits = {
        column.name: Trait(
            column.name, kind_of_column(column), column.values, splits, column.column
        )
        for column in observations.trait_columns
    }
    return ScoredStudy(study, traits)


def _with_absent_covariates(study: Study, present: Encoding, reading: Reading) -> Study:
    """Return the study with all the model's covariates, the absent ones at their training means.

    So is a sample's label that the model has no level for, unless it varies by record.
    """
    terms = reading.encoding.terms
    is_present = [term in present.terms for term in terms for _ in range(term.width)]
    present_columns = np.flatnonzero(is_present)
    covariates = np.tile(np.array(reading.means, float), (len(study.individuals), 1))
    covariates[:, present_columns] = study.individuals.covariates
    column_ends = np.cumsum([term.width for term in terms])
    for term, end in zip(terms, column_ends, strict=True):
        if term.levels and not term.by_row:
            columns = slice(end - term.width, end)
            is_unknown = (covariates[:, columns] == 1 / term.width).all(axis=1)
            covariates[is_unknown, columns] = reading.means[columns]
    varying_columns = present_columns[study.records.varying_columns]
    return replace(
        study,
        individuals=replace(study.individuals, covariates=covariates),
        records=replace(study.records, varying_columns=varying_columns),
    )


def _missing_codes(
    run_setting: Setting, name: str, trained_codes: list[str] | None
) -> list[str] | None:
    """Return a column's codes for missing: this run's, or else those that it was trained with."""
    run_codes = codes_of(run_setting, name)
    return trained_codes if run_codes is None else run_codes
