"""What a check is: the studies that it runs, and the targets that their measurements must meet.

To add one, write a file in checks/ like absorption.py, and name it in checks/__init__.py.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from verification.covering import Levels
from verification.features import FEATURE_OF_LEVEL, Scenario, scenario_with
from verification.measurement import Measurement
from verification.outcomes import Outcome

# It simulates and measures one study, given a scenario, the run's seed and a stream of its own.
Measure = Callable[[Scenario, int, np.random.Generator], Iterator[Measurement]]
Studies = Iterator[tuple[Measure, Scenario]]
# It yields a check's studies, given the levels that they may have and the number of replicates.
Plan = Callable[[Levels, int, np.random.Generator], Studies]


@dataclass(frozen=True)
class Check:
    """One kind of simulated study, with its targets."""

    plan: Plan
    judge: Callable[[pd.DataFrame], Iterable[Outcome]]  # it gets only this check's rows


def runs_of(measure: Measure, per_replicate: int, levels: Scenario = ()) -> Plan:
    """Return the plan of so many like studies in each replicate.

    They have the given levels of features.py, and the first level of every other feature.
    """

    def plan(allowed: Levels, replicates: int, rng: np.random.Generator) -> Studies:
        if all(level in allowed[FEATURE_OF_LEVEL[level]] for level in levels):
            yield from [(measure, scenario_with(*levels))] * (per_replicate * replicates)

    return plan
