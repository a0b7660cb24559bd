"""Changes to a study that must not change its results, with the folds and the test set given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from genofit import outputs
from genofit.in_process import StudyResults
from verification.check import Check
from verification.features import Scenario, recipe_of
from verification.measurement import Measurement
from verification.outcomes import Outcome, largest, of
from verification.plans import every_model
from verification.simulation import MODEL, TRAIT, Simulation, simulate

# In the trait's SDs, or in R². Fits work in single precision, and iterate to a tolerance.
ROUNDING = 1e-3
# A sampler may change by so many times what another seed changes.
MONTE_CARLO_FACTOR = 4
COMPARED_COLUMNS = ("r2", "gain", "r2_low", "r2_high")


@dataclass(frozen=True)
class Inputs:
    """A study's inputs, and what takes its predictions back to those of the original."""

    genotypes: np.ndarray
    table: dict[str, np.ndarray]
    row_of_individual: np.ndarray  # where each of the original individuals now is
    factor: float = 1.0  # the trait is the original times this, plus `shift`
    shift: float = 0.0


def shuffle_samples(inputs: Inputs, rng: np.random.Generator) -> Inputs:
    """Return the study with the genotypes' rows in another order."""
    order = rng.permutation(len(inputs.genotypes))
    new_row = np.argsort(order)
    table = inputs.table | {"sample": new_row[inputs.table["sample"]]}
    return Inputs(inputs.genotypes[order], table, new_row)


def shuffle_records(inputs: Inputs, rng: np.random.Generator) -> Inputs:
    """Return the study with the table's rows in another order."""
    order = rng.permutation(len(inputs.table["sample"]))
    return replace(inputs, table={name: column[order] for name, column in inputs.table.items()})


def flip_alleles(inputs: Inputs, rng: np.random.Generator) -> Inputs:
    """Return the study with the other allele counted at half the variants."""
    is_flipped = rng.random(inputs.genotypes.shape[1]) < 0.5
    return replace(inputs, genotypes=np.where(is_flipped, 2 - inputs.genotypes, inputs.genotypes))


def rescale_trait(inputs: Inputs, rng: np.random.Generator) -> Inputs:
    """Return the study with the trait in other units, and from another zero."""
    factor = float(rng.choice([0.001, 1000]))
    shift = 50 * factor
    table = inputs.table | {TRAIT: factor * inputs.table[TRAIT] + shift}
    return replace(inputs, table=table, factor=factor, shift=shift)


def rename_levels(inputs: Inputs, rng: np.random.Generator) -> Inputs:
    """Return the study with its sites and blocks named so that they sort in another order."""
    table = dict(inputs.table)
    for column in ("site", "block"):
        names, level = np.unique(table[column], return_inverse=True)
        table[column] = np.char.add("level", rng.permutation(len(names))[level].astype(str))
    return replace(inputs, table=table)


CHANGES: list[Callable[[Inputs, np.random.Generator], Inputs]] = [
    shuffle_samples,
    shuffle_records,
    flip_alleles,
    rescale_trait,
    rename_levels,
]


def measure(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield how far each change moves the results, as a multiple of what is allowed."""
    simulation = simulate(recipe_of(scenario), has_genetics=True, population_seed=seed, rng=rng)
    individuals = np.arange(simulation.recipe.n_samples)
    original = Inputs(simulation.study.genotypes, simulation.table(), individuals)
    expected = _outcome(simulation, original)
    allowed = ROUNDING
    if simulation.recipe.is_sampled:
        with_other_seed = _outcome(replace(simulation, seed=simulation.seed + 1), original)
        allowed += MONTE_CARLO_FACTOR * _distance(expected, with_other_seed)
    for change in CHANGES:
        if change is rescale_trait and simulation.recipe.prevalence:
            continue  # cases and controls have no units
        distance = _distance(expected, _outcome(simulation, change(original, rng)))
        yield Measurement("invariance", distance / allowed, detail=change.__name__)


def _outcome(simulation: Simulation, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
    """Return the original individuals' held-out predictions in SDs, and the summary's figures."""
    results = simulation.run(inputs.genotypes, inputs.table)
    predicted = results.result(MODEL, TRAIT).predicted[inputs.row_of_individual]
    in_original_units = (predicted - inputs.shift) / inputs.factor
    return in_original_units / simulation.table()[TRAIT].std(), _summary_figures(results)


def _summary_figures(results: StudyResults) -> np.ndarray:
    """Return the compared columns of the trait's summary, as splits × columns."""
    rows = [row for row in results.rows(outputs.SUMMARY) if row["trait"] == TRAIT]
    return np.array([[row[column] for column in COMPARED_COLUMNS] for row in rows])


def _distance(first: tuple[np.ndarray, ...], second: tuple[np.ndarray, ...]) -> float:
    """Return the larger root mean squared difference: of the predictions, or of the figures."""
    pairs = zip(first, second, strict=True)
    return max(float(np.sqrt(np.nanmean((one - other) ** 2))) for one, other in pairs)


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield for each change the outcome of the study that it moved most."""
    for change, of_change in of(rows, "invariance").groupby("detail"):
        yield largest(f"largest change over that allowed: {change}", of_change.value, 1)


CHECK = Check(partial(every_model, measure), judge)
