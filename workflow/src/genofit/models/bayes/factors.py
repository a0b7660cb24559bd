"""The factor on each variant's prior variances, and the updates that learn it.

    log factor = slope × log variance of its dosages + its label's term + Σ its intervals' terms

A variant lies in one interval of the genome at each of several levels: its window, runs of up to
4 and 16 windows, and its chromosome. docs/bayes.md lists the terms' priors.

Given the effects, such a term could hardly move, as they are many and mostly drawn from the prior
itself. So each takes a Langevin step along the likelihood's slope, with each effect integrated out
in turn. The steps are not corrected, and the terms' posterior is approximate.
"""

import math

import numpy as np

from genofit.models.bayes.arrays import Doubles
from genofit.models.bayes.kernel_data import FactorTerms, PassTotals
from genofit.models.bayes.layout import LANES, WINDOW

# The normal priors of the slope and of a label's term.
SLOPE_MEAN = 0.15
SLOPE_SD = 0.35
LABEL_SD = 1.5
# The most windows in an interval at each level. No interval spans two chromosomes.
MAX_WINDOWS_AT_LEVEL = (1, 4, 16, math.inf)
# An interval's term is a standard value, from Student's t, times the spread of its level.
INTERVAL_DEGREES = 4.0
USUAL_SPREAD = 0.2  # the median of a spread's log-normal prior
# A small training set cannot tell a rich region from luck, and a region's factor would let chance
# effects pass for large ones. So below this size the median falls with the size's square.
SAMPLES_FOR_USUAL_SPREAD = 1000
LOG_SPREAD_SD = 1.0
MAX_TERM = 12.0  # the limit on the size of each kind of term, as the kernel gets it

# The sizes of Langevin steps, as shares of Newton's.
INTERVAL_STEP = 0.3
GENOME_WIDE_STEP = 1.0  # for terms of the whole genome, whose curvature is far below its bound
MAX_DRIFT = 0.5


class VarianceFactors:
    """The terms of the variants' log factors, as one vector of chains has them now."""

    def __init__(self, contig: np.ndarray, n_labels: int, n_training: Doubles) -> None:
        """Start the terms, given each variant's chromosome, and each lane's number of samples."""
        relative_size = np.clip(n_training, 1, SAMPLES_FOR_USUAL_SPREAD) / SAMPLES_FOR_USUAL_SPREAD
        self._log_usual_spread = np.array([math.log(USUAL_SPREAD * s**2) for s in relative_size])
        window_starts = np.arange(0, len(contig), WINDOW)
        window_middles = np.minimum(window_starts + WINDOW // 2, len(contig) - 1)
        levels = _interval_levels(contig[window_middles])
        self._n_windows = len(window_starts)
        self._n_intervals_at_level = [len(lengths) for lengths in levels]
        # The intervals of all levels lie in one list, and each level's cover all windows.
        self._lengths = np.concatenate([np.empty(0, int), *levels])
        self._first_windows = (np.cumsum(self._lengths) - self._lengths) % self._n_windows
        self._level_starts = np.flatnonzero(self._first_windows == 0)

        self.slope = np.full((1, LANES), SLOPE_MEAN)
        self.labels = np.zeros((n_labels, LANES))
        self.standard_values = np.zeros((len(self._lengths), LANES))  # of the intervals
        self.log_spreads = np.tile(self._log_usual_spread - math.log(2), (len(levels), 1))

    def state(self) -> dict[str, Doubles]:
        """Return the arrays that a checkpoint must hold. They only ever change in place."""
        return {
            "slope": self.slope,
            "labels": self.labels,
            "standard": self.standard_values,
            "log_spreads": self.log_spreads,
        }

    def terms(self) -> FactorTerms:
        """Return the terms as the kernel takes them, with each window's intervals summed."""
        interval_terms = (self.standard_values * self._interval_spreads()).astype(np.float32)
        by_level = np.repeat(interval_terms, self._lengths, axis=0)
        by_level = by_level.reshape(len(self.log_spreads), self._n_windows, LANES)
        return FactorTerms(
            windows=_clip_size(by_level.sum(axis=0), MAX_TERM).astype(np.float32),
            labels=_clip_size(self.labels, MAX_TERM).astype(np.float32),
            slope=_clip_size(self.slope, MAX_TERM).astype(np.float32),
        )

    def update(self, totals: PassTotals, rng: np.random.Generator) -> None:
        """Move every term by one Langevin step, given a pass's scores and information."""
        self.slope += _langevin_move(
            self.slope - SLOPE_MEAN,
            prior_sd=SLOPE_SD,
            score=totals.scores.slope,
            information=totals.information.slope,
            information_growth=0,
            step=GENOME_WIDE_STEP,
            rng=rng,
        )
        if len(self.labels) > 1:
            self.labels += _langevin_move(
                self.labels,
                prior_sd=LABEL_SD,
                score=totals.scores.labels,
                information=totals.information.labels,
                information_growth=1,
                step=GENOME_WIDE_STEP,
                rng=rng,
            )
        if self._n_intervals_at_level:
            self._update_intervals(totals, rng)

    def _update_intervals(self, totals: PassTotals, rng: np.random.Generator) -> None:
        """Move the intervals' standard values, and their levels' spreads, by one Langevin step."""
        values = self.standard_values
        spreads = self._interval_spreads()
        score = self._sum_by_interval(totals.scores.windows) * spreads
        information = np.abs(self._sum_by_interval(totals.information.windows)) * spreads**2
        level_score = np.add.reduceat(score * values, self._level_starts)
        level_information = np.add.reduceat(information * values**2, self._level_starts)
        # The step assumes a normal prior. This is the log-slope of Student's, less a normal's.
        heavy_tail = values - values * (INTERVAL_DEGREES + 1) / (INTERVAL_DEGREES + values**2)
        self.standard_values += _langevin_move(
            values,
            prior_sd=1,
            score=score + heavy_tail,
            information=information,
            information_growth=spreads,
            step=INTERVAL_STEP,
            rng=rng,
        )
        self.log_spreads += _langevin_move(
            self.log_spreads - self._log_usual_spread,
            prior_sd=LOG_SPREAD_SD,
            score=level_score,
            information=level_information,
            information_growth=2,
            step=INTERVAL_STEP,
            rng=rng,
        )

    def _interval_spreads(self) -> Doubles:
        """Return the spread of each interval's level, as intervals × lanes."""
        return np.repeat(np.exp(self.log_spreads), self._n_intervals_at_level, axis=0)

    def _sum_by_interval(self, by_window: np.ndarray) -> Doubles:
        """Return the sums of a windows × lanes array over each interval, as intervals × lanes."""
        cumulative = np.zeros((len(by_window) + 1, LANES))
        np.cumsum(by_window, axis=0, dtype=np.float64, out=cumulative[1:])
        ends = self._first_windows + self._lengths
        return np.asarray(cumulative[ends] - cumulative[self._first_windows])


def _interval_levels(window_contig: np.ndarray) -> list[np.ndarray]:
    """Return for each level the lengths of its intervals, in windows.

    A level is dropped if it has only one interval, or cuts the genome just as another does.
    """
    lengths_by_count = {}
    for max_windows in MAX_WINDOWS_AT_LEVEL:
        lengths = _interval_lengths(window_contig, max_windows)
        if len(lengths) > 1:
            lengths_by_count[len(lengths)] = lengths
    return list(lengths_by_count.values())


def _interval_lengths(window_contig: np.ndarray, max_windows: float) -> np.ndarray:
    """Return the lengths of near-equal intervals that cover each chromosome's run of windows."""
    contig_changes = np.flatnonzero(np.diff(window_contig)) + 1
    lengths = []
    for n_windows in np.diff([0, *contig_changes, len(window_contig)]).tolist():
        n_intervals = max(1, math.ceil(n_windows / max_windows))
        bounds = np.arange(n_intervals + 1) * n_windows // n_intervals
        lengths.append(np.diff(bounds))
    return np.concatenate(lengths)


def _langevin_move(
    deviation: Doubles,
    *,
    prior_sd: float,
    score: np.ndarray,
    information: np.ndarray,
    information_growth: float | Doubles,
    step: float,
    rng: np.random.Generator,
) -> Doubles:
    """Return what one Langevin step adds to values that lie `deviation` from their prior mean.

    The step keeps a normal posterior of this curvature exactly. `information_growth` is the slope
    of the information's log. Unless that is allowed for, a value lingers where its steps are short.
    """
    curvature = information.astype(np.float64) + prior_sd**-2
    gradient = score - deviation / prior_sd**2 - information_growth * information / curvature
    drift = _clip_size(step * gradient / curvature, MAX_DRIFT * max(prior_sd, 1))
    jitter = rng.standard_normal(deviation.shape) * np.sqrt(step * (2 - step) / curvature)
    return np.asarray(drift + jitter)


def _clip_size(values: np.ndarray, limit: float) -> np.ndarray:
    """Return the values, kept within ±limit. On arrays this small, `np.clip` is far slower."""
    return np.asarray(np.minimum(np.maximum(values, -limit), limit))
