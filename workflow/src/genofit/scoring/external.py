"""Judging another cohort's scores against its phenotypes, read as those of training were."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.evaluation.agreement import auc, pearson_r, slope
from genofit.evaluation.judge import Judge
from genofit.files import listed
from genofit.models.fixed import covariate_baseline
from genofit.models.logistic import sigmoid
from genofit.scoring.quality import FEW_CALLS, Observed, completion, warn_of_range
from genofit.scoring.saved import INDIVIDUALS, SavedModel, TraitModel
from genofit.scoring.weights import Weights
from genofit.seeds import random_stream
from genofit.study.folds import deal
from genofit.study.splits import Splits
from genofit.study.study import Study
from genofit.tables.covariates import Encoding, learn_encoding, read_covariates
from genofit.tables.missing import Setting, codes_of
from genofit.tables.phenotypes import FAM_TRAIT, Trait, read_traits
from genofit.tables.samples import Samples
from genofit.tables.table import Table, find_name

log = logging.getLogger(__name__)
BARE_FOLDS, LEAST_PER_EFFECT = 10, 5


@dataclass(frozen=True)
class External:
    """A cohort under `predict` that has phenotypes."""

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
        key = f"predict.{self.name}.phenotypes"
        return Table(Path(self.settings["phenotypes"]), self.samples, key, "PHENO", self.ids).names

    def column(self, trait: str) -> str | None:
        if trait.casefold() == FAM_TRAIT and len(self.headings) == 1:
            return self.headings[0]  # a .fam's trait has no name to look for
        return find_name(trait, self.headings)

    def require_any(self, traits: Sequence[str]) -> None:
        if not any(map(self.column, traits)):
            raise ConfigError(
                f"predict.{self.name}.phenotypes",
                f"{self.settings['phenotypes']} has none of the trained traits "
                f"({', '.join(traits[:10])}).\n"
                "Give its columns the same names, or remove this key.",
            )

    def traits(self, trained: Sequence[TraitModel]) -> dict[str, Trait]:
        """Those of the trained traits that the table has."""
        path, given = self.settings["phenotypes"], self.config["phenotypes"]
        columns = {column: trait for trait in trained if (column := self.column(trait.name))}
        own = {
            "file": path,
            "id": self.ids,
            "traits": list(columns),
            "types": {c: "binary" if t.binary else "quantitative" for c, t in columns.items()},
            "cases": {c: t.case for c, t in columns.items() if t.binary and not _is_usual(t)},
            "missing": {c: _codes(given["missing"], t.name, t.missing) for c, t in columns.items()},
        }
        wished = {
            part: {c: v for name, v in given[part].items() if (c := self.column(name)) in columns}
            for part in ("types", "cases")
        }
        if trained[0].binary is None:  # a bare score, whose trait is read as a study's would be
            own |= wished
        elif not self.config["genotypes"]:  # then the config can only mean this cohort
            own["cases"] |= wished["cases"]
        read = read_traits(own, self.samples, optional=True) if columns else []
        found = {columns[trait.name].name: trait for trait in read}
        if absent := [trait.name for trait in trained if trait.name not in found]:
            log.warning(f"{path} lacks {', '.join(absent)}: scores are written, but not judged.")
        return found

    def covariates(self, encoding: Encoding) -> np.ndarray | None:
        """None when the model has no covariates from a table, or the cohort has none to give."""
        path, key = self.settings["covariates"], f"predict.{self.name}.covariates"
        if not encoding.columns:
            return None
        if path is None:
            log.warning(
                f"{key} is not set, so that cohort is judged with every covariate at its "
                "training mean."
            )
            return None
        settings = {"file": path, "columns": encoding.columns, "categorical": encoding.categorical}
        given = self.config["covariates"]["missing"]
        settings["missing"] = {n: _codes(given, n, own) for n, own in encoding.missing.items()}
        found = read_covariates(settings, self.samples, key=key, ids=self.ids)
        for term, covariate in zip(encoding.terms, found, strict=True):
            warn_of_range(" or ".join(listed(path)), term, covariate)
        return encoding.matrix(found, np.arange(len(self.samples)))

    def judge(
        self,
        model: SavedModel,
        centred: Callable[[str], np.ndarray],
        observed: Callable[[Weights], Observed],
    ) -> Iterator[dict[str, Any]]:
        """Rows for the summary. `centred` gives the cohort's sums for a column of weights."""
        if not (traits := self.traits(model.traits)):
            return
        if model.traits[0].binary is None:
            [(name, own)] = traits.items()
            log.warning(
                f"{model.path} does not say which samples it was trained on. If some are in "
                f'"{self.name}", its external R² is too high.'
            )
            yield {"trait": name, **self._judge_bare(own, centred(model.weights.columns[0]))}
            return
        self._warn_of_training_samples(model, list(traits.values()))
        if (given := self.covariates(model.encoding)) is None:
            given = np.tile(model.covariate_means, (len(self.samples), 1))
        columns = [np.ones(len(self.samples)), given]
        if model.components:
            # Training had scattered missing calls too, so only a variant with few counts for less.
            rate = observed(model.components).call_rate
            try:
                complete = completion(
                    model.components, np.where(rate < FEW_CALLS, rate, 1), self.name
                )
            except ConfigError as error:  # too late to refuse: the run's other results are sound
                log.warning(str(error))
                return
            columns.append(np.column_stack([*map(centred, model.components.columns)]) @ complete)
        design = np.column_stack(columns)
        del given, columns
        for trained, column in zip(model.traits, model.weights.columns, strict=True):
            if trait := traits.get(trained.name):
                respond = sigmoid if trait.binary else np.asarray
                alone = respond(design @ trained.covariates_alone) if design.shape[1] > 1 else None
                judge = Judge(trait.values, ~np.isnan(trait.values), trait.binary, baseline=alone)
                predicted = respond(centred(column) + design @ trained.coefficients)
                yield {"trait": trained.name, **judge.full(predicted)}

    def own_covariates(self, trait: str) -> np.ndarray:
        """For a bare score, which brings none."""
        path, everyone = self.settings["covariates"], np.arange(len(self.samples))
        if path is None:
            return np.empty((len(everyone), 0))
        key, wanted = f"predict.{self.name}.covariates", self.config["covariates"] | {"file": path}
        found = read_covariates(wanted, self.samples, [trait], key, self.ids)
        return learn_encoding(found, everyone).matrix(found, everyone)

    def _judge_bare(self, trait: Trait, score: np.ndarray) -> dict[str, float]:
        """It has no intercept or scale, so its R² takes them from the cohort's other folds."""
        rows, values = ~np.isnan(trait.values), trait.values
        given, fold = self.own_covariates(trait.name), np.full(len(rows), BARE_FOLDS)
        shares, seed = np.full(BARE_FOLDS, 1 / BARE_FOLDS), self.config["validation"]["seed"]
        fold[rows] = deal(shares, np.zeros(rows.sum(), int), None, random_stream(seed, "external"))
        splits = Splits(fold, [""] * BARE_FOLDS, np.zeros(len(rows), bool))
        found = {"n_samples": int(rows.sum()), "auc": np.nan}
        if rows.sum() >= LEAST_PER_EFFECT * (given.shape[1] + 2):
            both = np.column_stack([given, (score - score.mean()) / (score.std() or 1)])
            predicted, alone = (
                covariate_baseline(Study(splits, columns, seed), values, trait.binary)
                for columns in (both, given)
            )
            found = Judge(values, rows, trait.binary, baseline=alone).full(np.asarray(predicted))
        else:
            log.warning(
                f'"{self.name}" has too few values of "{trait.name}" to give a bare score an R².'
            )
        pair = values[rows], score[rows]
        found |= {"auc": auc(*pair)} if trait.binary else {}
        return found | {"pearson_r": pearson_r(*pair), "slope": slope(*pair)}

    def _warn_of_training_samples(self, model: SavedModel, traits: list[Trait]) -> None:
        """They stay in, as two cohorts may number different animals alike."""
        if (known := model.training_ids()) is None:
            log.warning(
                f"{model.path} comes without the training IDs ({INDIVIDUALS}), so overlap of "
                f'"{self.name}" with the training samples was not checked.'
            )
            return
        judged = np.any([~np.isnan(trait.values) for trait in traits], axis=0)
        if shared := [iid for iid in self.samples.iid[judged] if iid in known]:
            log.warning(
                f'{len(shared):,} phenotyped samples of "{self.name}" have the IID of a training '
                f'sample, such as "{shared[0]}". If they are the same individuals, its external '
                "R² is too high: remove them from its `phenotypes`."
            )


def _codes(given: Setting, name: str, saved: list[str] | None) -> list[str] | None:
    """A column's codes for missing: this run's, or else those that it was trained with."""
    return saved if (codes := codes_of(given, name)) is None else codes


def _is_usual(trait: TraitModel) -> bool:
    """Then the other cohort may use either usual coding, though 1 means the opposite in each."""
    return (trait.control, trait.case) in (("0", "1"), ("1", "2"))
