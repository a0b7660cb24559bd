"""Checking a cohort that models of hybrids are to score, and any records of its hybrids."""

from collections.abc import Mapping, Sequence

import numpy as np

from genofit.config.settings import Config
from genofit.errors import ConfigError
from genofit.scoring.external import CohortTables
from genofit.scoring.hybrids import (
    HybridTables,
    lines_named,
    read_cohort_hybrids,
    read_parent_names,
    refuse_unfit_cohort,
)
from genofit.scoring.saved import SavedModel
from genofit.scoring.trained import HybridParents, Reading, Trained, TraitModel
from genofit.steps.planning.checked import Training
from genofit.tables.samples import Samples


def refuse_mixed_models(
    config: Config, training: Training | None, trained: Mapping[str, Trained]
) -> None:
    """Refuse a run of hybrids that also has a model of single samples, or `ancestry`."""
    is_of_hybrids = {f"trained.{name}": bool(model.hybrids) for name, model in trained.items()}
    if training:
        is_of_hybrids["models"] = bool(config["phenotypes"]["parents"])
    if config["ancestry"]["reference"]:
        is_of_hybrids["ancestry"] = False
    key_by_kind = {is_hybrid: key for key, is_hybrid in is_of_hybrids.items()}
    if len(key_by_kind) > 1:
        raise ConfigError(
            key_by_kind[False],
            f"is of the genotyped samples themselves, while `{key_by_kind[True]}` is of their "
            "hybrids.\nGive each a run of its own.",
        )


def check_cohort_of_parents(
    tables: CohortTables, training: Training | None, trained: Mapping[str, Trained]
) -> list[str]:
    """Check a cohort's lines and its records of hybrids, and return the traits that they have."""
    kept = lines_named(tables.samples.iid[tables.kept], tables.samples.path)
    refuse_unfit_cohort(tables.name, kept)
    if not tables.settings["phenotypes"]:
        if tables.settings["covariates"]:
            raise ConfigError(
                f"predict.{tables.name}.covariates",
                "serves only to evaluate hybrids that have records.\nName those under "
                "`phenotypes` here, or remove this key.",
            )
        return []
    traits = []
    for model in trained.values():
        if isinstance(model, SavedModel) and model.hybrids:
            lines = _with_parents(kept, read_parent_names(model))
            traits += _read_traits(tables, model.hybrids, lines, model.traits, model.reading)
    if training and (hybrids := training.design.study.individuals.hybrids):
        parents = HybridParents(hybrids.columns, hybrids.is_one_pool, int(hybrids.is_parent.sum()))
        lines = _with_parents(kept, training.design.line_names[hybrids.is_parent])
        own_traits = [
            TraitModel(trait.name, trait.column, kind=trait.kind) for trait in training.scored
        ]
        reading = Reading.of(tables.config, training.design.encoding)
        traits += _read_traits(tables, parents, lines, own_traits, reading)
    return traits


def _with_parents(cohort: Samples, parent_names: np.ndarray) -> Samples:
    """Return the cohort's lines and a model's parents, with each name once."""
    return lines_named(list(dict.fromkeys([*cohort.iid, *parent_names])), cohort.path)


def _read_traits(
    tables: CohortTables,
    parents: HybridParents,
    lines: Samples,
    traits: Sequence[TraitModel],
    reading: Reading,
) -> list[str]:
    """Read the cohort's records of hybrids for one model, and return the traits that they have."""
    recorded = read_cohort_hybrids(tables.config, tables.name, parents, lines)
    hybrid_tables = HybridTables(tables.config, tables.name, recorded)
    return list(hybrid_tables.read_for_model(traits, reading).traits)
