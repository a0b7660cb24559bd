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
BOLD_STEP = 1.0  # for terms of the whole genome, whose curvature is far below its bound
MOST = 12.0  # of each term
TAIL = 4.0  # degrees of freedom of a stretch's term


class Factors:
    def __init__(self, contig: np.ndarray, n_labels: int) -> None:
        middles = np.minimum(np.arange(0, len(contig), WINDOW) + WINDOW // 2, len(contig) - 1)
        tilings = (_lengths(contig[middles], most) for most in STRETCHES)
        kinds = list({len(each): each for each in tilings if len(each) > 1}.values())
        # All kinds of stretch lie in one list, and each kind tiles all windows.
        self._lengths = np.concatenate([np.empty(0, int), *kinds])
        self._shape, self._counts = (len(kinds), len(middles), LANES), [*map(len, kinds)]
        self._starts = (np.cumsum(self._lengths) - self._lengths) % len(middles)
        self._firsts = np.flatnonzero(self._starts == 0)
        self.slope = np.full((1, LANES), SLOPE_MEAN)
        self.labels = np.zeros((n_labels, LANES))
        # A stretch's term is a standard value times the spread of its kind.
        self.standard = np.zeros((len(self._lengths), LANES))
        self.log_spreads = np.full((len(kinds), LANES), math.log(USUAL_SPREAD / 2))

    def state(self) -> dict[str, Doubles]:
        return {n: getattr(self, n) for n in ("slope", "labels", "standard", "log_spreads")}

    def features(self) -> Features:
        terms = (self.standard * self._spreads()).astype(np.float32)
        windows = np.repeat(terms, self._lengths, axis=0).reshape(self._shape).sum(0)
        own = windows, self.labels, self.slope
        return Features(*(_within(each, MOST).astype(np.float32) for each in own))

    def update(self, tally: Tally, rng: np.random.Generator) -> None:
        scores, information = tally.scores, tally.information
        _step(
            self.slope, SLOPE_MEAN, SLOPE_SPREAD, scores.slope, information.slope, 0, rng, BOLD_STEP
        )
        if len(self.labels) > 1:
            _step(
                self.labels, 0, LABEL_SPREAD, scores.labels, information.labels, 1, rng, BOLD_STEP
            )
        if not self._counts:
            return
        standard, spread = self.standard, self._spreads()
        score = self._by_stretch(scores.windows) * spread
        bound = np.abs(self._by_stretch(information.windows)) * spread**2
        by_kind = [
            np.add.reduceat(x, self._firsts) for x in (score * standard, bound * standard**2)
        ]
        tail = standard - standard * (TAIL + 1) / (TAIL + standard**2)  # Student's, less a normal's
        _step(standard, 0, 1, score + tail, bound, spread, rng)
        _step(
            self.log_spreads, math.log(USUAL_SPREAD), SPREAD_DOUBT, by_kind[0], by_kind[1], 2, rng
        )

    def _spreads(self) -> Doubles:
        return np.repeat(np.exp(self.log_spreads), self._counts, axis=0)

    def _by_stretch(self, windows: np.ndarray) -> Doubles:
        running = np.zeros((len(windows) + 1, LANES))
        np.cumsum(windows, axis=0, dtype=np.float64, out=running[1:])
        return np.asarray(running[self._starts + self._lengths] - running[self._starts])


def _within(values: np.ndarray, most: float) -> np.ndarray:
    """On arrays this small, `clip` takes several times as long."""
    return np.asarray(np.minimum(np.maximum(values, -most), most))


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
    step: float = STEP,
) -> None:
    """In place. It keeps a normal posterior of this curvature exactly.

    `growth` is the slope of the information's log. Unless that is allowed for, a value lingers
    where its steps are short.
    """
    curvature = information.astype(np.float64) + spread**-2
    force = score - (value - mean) / spread**2 - growth * information / curvature
    drift = step * force / curvature
    noise = rng.standard_normal(value.shape) * np.sqrt(step * (2 - step) / curvature)
    value += _within(drift, LONGEST_STEP * max(spread, 1)) + noise
