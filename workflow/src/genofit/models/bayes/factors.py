"""The factor on each variant's prior variances, and the updates that learn it.

Its log is a sum of normal terms: a slope on how common the variant is, one for its label, and one
for each of the nested stretches of the genome that hold it.

Given the effects, such a term could hardly move, as they are many and mostly drawn from the prior
itself. So each takes a Langevin step along the likelihood's slope, with each effect integrated out
in turn. The steps are not corrected, and the terms' posterior is approximate.
"""

import math

import numpy as np

from genofit.models.bayes.gibbs import Features, Tally
from genofit.models.bayes.layout import LANES, WINDOW
from genofit.models.bayes.packed import Doubles

SLOPE_MEAN, SLOPE_SPREAD = 0.15, 0.35
LABEL_SPREAD = 1.5
STRETCHES = (1, 4, 16, math.inf)  # the most windows in each kind; none spans two chromosomes
USUAL_SPREAD, SPREAD_DOUBT = 0.2, 1.0  # log-normal, for the spread of each kind of stretch
STEP, LONGEST_STEP = 0.3, 0.5
MOST = 12.0  # of each term
TAIL = 4.0  # degrees of freedom of a stretch's term


class Factors:
    def __init__(self, contig: np.ndarray, n_labels: int) -> None:
        middles = contig[
            np.minimum(np.arange(0, len(contig), WINDOW) + WINDOW // 2, len(contig) - 1)
        ]
        kinds = (_lengths(middles, most) for most in STRETCHES)
        self._lengths = list({len(each): each for each in kinds if len(each) > 1}.values())
        self._n_windows = len(middles)
        self.slope = np.full((1, LANES), SLOPE_MEAN)
        self.labels = np.zeros((n_labels, LANES))
        # A stretch's term is a standard normal value times the spread of its kind.
        self.stretches = [np.zeros((len(each), LANES)) for each in self._lengths]
        self.log_spreads = np.full((len(self._lengths), LANES), math.log(USUAL_SPREAD))

    def state(self) -> dict[str, Doubles]:
        own = {name: getattr(self, name) for name in ("slope", "labels", "log_spreads")}
        return own | {f"stretches{n}": each for n, each in enumerate(self.stretches)}

    def features(self) -> Features:
        windows = np.zeros((self._n_windows, LANES))
        for sizes, standard, spread in zip(
            self._lengths, self.stretches, self._spreads(), strict=True
        ):
            windows += np.repeat(standard * spread, sizes, axis=0)
        terms = windows, self.labels, self.slope
        return Features(*(np.clip(each, -MOST, MOST).astype(np.float32) for each in terms))

    def update(self, tally: Tally, rng: np.random.Generator) -> None:
        scores, information = tally.scores, tally.information
        _step(self.slope, SLOPE_MEAN, SLOPE_SPREAD, scores.slope, information.slope, 0, rng)
        np.clip(self.slope, -1, 2, out=self.slope)
        if len(self.labels) > 1:
            _step(self.labels, 0, LABEL_SPREAD, scores.labels, information.labels, 1, rng)
        for kind, spread in enumerate(self._spreads()):
            standard, starts = (
                self.stretches[kind],
                np.cumsum(self._lengths[kind]) - self._lengths[kind],
            )
            slope, bound = (
                np.add.reduceat(each.windows, starts, dtype=np.float64)
                for each in (scores, information)
            )
            term = standard * spread
            summed = (slope * term).sum(0), (bound * term**2).sum(0)
            tail = standard - standard * (TAIL + 1) / (
                TAIL + standard**2
            )  # Student's, less a normal's
            _step(standard, 0, 1, slope * spread + tail, bound * spread**2, spread, rng)
            _step(self.log_spreads[kind], math.log(USUAL_SPREAD), SPREAD_DOUBT, *summed, 2, rng)

    def _spreads(self) -> Doubles:
        return np.exp(self.log_spreads)


def _lengths(contig: np.ndarray, most: float) -> np.ndarray:
    """Of near-equal stretches that tile each run of one chromosome's windows."""
    runs = np.diff([0, *np.flatnonzero(np.diff(contig)) + 1, len(contig)]).tolist()
    counts = (max(1, math.ceil(run / most)) for run in runs)
    parts = (np.diff(np.arange(n + 1) * run // n) for run, n in zip(runs, counts, strict=True))
    return np.concatenate(list(parts))


def _step(
    value: Doubles,
    mean: float,
    spread: float,
    score: np.ndarray,
    information: np.ndarray,
    growth: float | Doubles,
    rng: np.random.Generator,
) -> None:
    """In place. It keeps a normal posterior of this curvature exactly.

    `growth` is the slope of the information's log. Unless that is allowed for, a value lingers
    where its steps are short.
    """
    curvature = information.astype(np.float64) + spread**-2
    force = score - (value - mean) / spread**2 - growth * information / curvature
    drift = STEP * force / curvature
    noise = rng.standard_normal(value.shape) * np.sqrt(STEP * (2 - STEP) / curvature)
    value += np.clip(drift, -LONGEST_STEP * max(spread, 1), LONGEST_STEP * max(spread, 1)) + noise
