"""GBLUP's fits of some traits, one by one or together."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from genofit.genotypes.indexing import slices
from genofit.models.gblup.outcome import Predictor
from genofit.models.gblup.reduced import reduce_records
from genofit.models.gblup.solution import Blup, solve_together
from genofit.models.gblup.variances import Genetics, VarianceFit, fit_components
from genofit.models.prediction import Prediction
from genofit.progress import progress
from genofit.seeds import random_stream
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait

log = logging.getLogger(__name__)
READ = 500  # variants


def fit_traits(
    genotypes: Genotypes, study: Study, traits: Sequence[Trait], genetics: Genetics
) -> Iterator[Prediction]:
    """Together, if there are several."""
    predictors = [Predictor(study, trait) for trait in traits]
    fits, is_joint = range(len(study.splits.held_out)), len(traits) > 1
    for fit in progress(fits, len(fits), f"Training sets of {traits[0].name}"):
        alone = [components_of(each, fit, genetics, is_joint) for each in predictors]
        if is_joint:
            solution = solve_together(alone, genetics, random_stream(study.seed, "joint", fit))
        else:
            solution = Blup(alone, genetics, genotypes.n_samples)
        for place, each in enumerate(predictors):
            effects = solution.effects(place)
            each.add(fit, effects, solution.left_out(place) if each.trait.binary else None)
        if fit != fits[-1]:
            del solution  # before the next is made
    is_additive = bool(genetics.kernels[0][1].linear)
    weights = variant_weights(genotypes, [each.effects.loads for each in predictors] * is_additive)
    for place, each in enumerate(predictors):
        tables = _joint_tables(solution, traits, place) if is_joint else {}
        tables.setdefault("variance", alone[place].rows())
        kernel = solution.kernel_fit(place, with_precision=True)
        found = each.prediction(kernel, genetics.kinship, tables, is_additive)
        yield replace(found, weights=weights[place] if is_additive else None)


def components_of(
    predictor: Predictor, fit: int, genetics: Genetics, is_joint: bool
) -> VarianceFit:
    trait = predictor.trait
    data = reduce_records(predictor.study, trait.by_record, predictor.rows(fit))
    found = fit_components(data, genetics, lasting=is_joint)
    if not found.estimates.settled:
        log.warning(
            f'REML has not settled for "{trait.name}", as the data can hardly tell its variance '
            "components apart. Held-out R² is still fair; variance.tsv may not be."
        )
    return found


def variant_weights(genotypes: Genotypes, loads: Sequence[np.ndarray]) -> np.ndarray:
    """On Z, as (trait, variant)."""
    weights = np.zeros((len(loads), genotypes.n_variants))
    for part in slices(genotypes.n_variants, READ) if loads else ():
        weights[:, part] = np.array(loads) @ genotypes.subset(part).standardised().T
    return weights / genotypes.n_variants


def _joint_tables(solution: Blup, traits: Sequence[Trait], place: int) -> dict[str, Any]:
    """Each trait's variance components are those that it has alone, which have intervals."""
    errors = np.diag([each.error * each.has_lasting for each in solution.alone])
    genetic, residual = (
        (each / np.sqrt(np.outer(each.diagonal(), each.diagonal())))[place]
        for each in (solution.genetic, solution.residual + errors)
    )
    rows = [
        {"other": other.name, "genetic": genetic[at], "residual": residual[at]}
        for at, other in enumerate(traits)
        if at > place
    ]
    return {"correlations": rows}
