"""What the final fit says of single variants."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from genofit.in_process import StudyResults
from verification.measurement import Measurement
from verification.outcomes import Outcome, largest, of
from verification.simulation import MODEL, TRAIT, Simulation
from verification.truth import squared_correlation

HIGH_INCLUSION = 0.9
TIGHT_LINKAGE = 0.8  # a squared correlation, in the study's samples
# A variant barely varies below this SD of its dosages. One carrier in 200 gives 0.07.
BARELY_VARYING_SD = 0.075
# Where weights are log-odds, this stands for the farthest value: three SDs of a logistic liability.
FARTHEST_LOG_ODDS = 3 * np.pi / np.sqrt(3)


def largest_weight(simulation: Simulation, results: StudyResults) -> Iterator[Measurement]:
    """Yield the largest weight per allele of a variant that barely varies.

    Its unit is the farthest that a training value lies from the mean. So above 1, one allele would
    move a carrier further than anyone has been seen to go.
    """
    result = results.result(MODEL, TRAIT)
    if result.final_fit.weights is None:
        return
    trains = result.trait.training_rows()
    individuals = np.unique(results.study.records.individual[trains])
    genotypes = simulation.study.genotypes[individuals][:, results.genotypes.variants]
    barely_varies = genotypes.std(axis=0) < BARELY_VARYING_SD
    if barely_varies.any():
        per_allele = result.final_fit.weights / results.genotypes.scale
        observed = result.trait.values[trains]
        farthest = np.abs(observed - observed.mean()).max()
        unit = FARTHEST_LOG_ODDS if simulation.recipe.prevalence else farthest
        yield Measurement("largest_weight", np.abs(per_allele[barely_varies]).max() / unit)


def high_inclusions(simulation: Simulation, results: StudyResults) -> Iterator[Measurement]:
    """Yield for each variant of high inclusion whether it is causal or tightly linked to one."""
    inclusion = results.result(MODEL, TRAIT).final_fit.inclusion
    if inclusion is None:
        return
    dosages = simulation.study.genotypes.T
    for variant in results.genotypes.variants[inclusion > HIGH_INCLUSION]:
        linkage = max(squared_correlation(dosages[variant], dosages[c]) for c in simulation.causal)
        yield Measurement("causal_inclusion", float(linkage >= TIGHT_LINKAGE), detail=f"v{variant}")


def judge_weights(name: str, rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcome for the largest weight of a variant that barely varies, if any does."""
    weights = of(rows, "largest_weight").value
    if len(weights):
        yield largest(name, weights, highest=1)
