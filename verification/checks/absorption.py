"""Whether a user is misled when random columns absorb the genetics, as hybrids' parents do."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from genofit import outputs
from genofit.in_process import Columns, run_study
from genofit.notices import RANDOM_ABSORBS_GENETICS
from verification.check import Check, runs_of
from verification.features import Scenario, recipe_of
from verification.measurement import Measurement
from verification.outcomes import Outcome, never, of
from verification.simulation import MODEL, TRAIT

N_PARENTS = 15  # of each sex; every cross is made
N_VARIANTS = 150
NOISE_SD = 0.6  # beside a genetic SD of 1, so that genotypes rank the hybrids very well
LEAST_FAIR_GENETIC_R = 0.3  # the true correlation with the trait is about 0.8


def measure(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield whether `genetic_r` is low, without the warning on which the report's verdict rests."""
    mother, father = np.divmod(np.arange(N_PARENTS**2), N_PARENTS)
    maternal, paternal = rng.integers(2, size=(2, N_PARENTS, N_VARIANTS))
    calls = (maternal[mother] + paternal[father]).astype(float)
    value = calls @ rng.normal(size=N_VARIANTS)
    arrays = {
        TRAIT: value / value.std() + NOISE_SD * rng.normal(size=len(value)),
        "mother": np.char.add("m", mother.astype(str)),
        "father": np.char.add("f", father.astype(str)),
    }
    settings = {
        "phenotypes": {"file": Columns.of_samples(range(len(value)), **arrays), "traits": [TRAIT]},
        "covariates": {"random": ["mother", "father"]},
        "models": {MODEL: dict(recipe_of(scenario).model)},
    }
    results = run_study(calls, settings)
    [row] = results.rows(outputs.SUMMARY)
    warnings = [notice.text for notice in results.notices if notice.kind == RANDOM_ABSORBS_GENETICS]
    names_parents = any("mother" in text and "father" in text for text in warnings)
    is_ranked = row["genetic_r"] > LEAST_FAIR_GENETIC_R  # it is NaN if no genetic variance is left
    misleads = not is_ranked and not names_parents
    yield Measurement("silent_absorption", float(misleads), detail=f"r {row['genetic_r']:.2f}")


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield the outcome for the studies that misled."""
    yield never("silent absorptions", of(rows, "silent_absorption").value)


CHECK = Check(runs_of(measure, per_replicate=1, levels=("gblup", "random")), judge)
