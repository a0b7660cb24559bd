"""Test R² of `blend` on simulated interacting pairs, beside a model told the pairs, and LightGBM.

    python -m benchmarks.interactions [--seed 1] [--training 500]

It needs `pip install lightgbm`, which is fitted with its defaults.
"""

import argparse
import itertools
import logging

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.metrics import r2_score
from threadpoolctl import threadpool_limits
from verification.epistatic import PATTERNS, POPULATIONS, EpistaticStudy, simulate

from genofit import outputs


def measure(study: EpistaticStudy) -> dict[str, float]:
    """Return each model's R² in the study's test set."""
    training_calls, test_calls = np.split(study.calls, [study.n_training])
    training_y, test_y = np.split(study.y, [study.n_training])
    boosted = LGBMRegressor(n_jobs=1, verbose=-1).fit(training_calls, training_y)
    return {
        "blend": study.run().rows(outputs.SUMMARY)[0]["r2"],
        "told": study.run(is_told=True).rows(outputs.SUMMARY)[0]["r2"],
        "lightgbm": r2_score(test_y, boosted.predict(test_calls)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--training", type=int, default=500)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    threadpool_limits(1)
    rng = np.random.default_rng(arguments.seed)
    rows = []
    for population, pattern, n_pairs in itertools.product(POPULATIONS, PATTERNS, (1, 2, 3)):
        study = simulate(rng, population, pattern, n_pairs, arguments.training)
        labels = {"population": population, "pattern": pattern, "pairs": n_pairs}
        rows.append(labels | measure(study))
    results = pd.DataFrame(rows).set_index(["population", "pattern", "pairs"])
    for level in results.index.names:
        print(results.groupby(level).mean().round(3).to_string(), end="\n\n")
    print(results.mean().round(3).to_string())
    print(
        f"blend is ahead of LightGBM in {(results.blend > results.lightgbm).sum()} of {len(rows)}"
    )


if __name__ == "__main__":
    main()
