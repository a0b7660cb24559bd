"""Whether z, percentiles and `outside` mean what they say, for people who are not in the panel.

The panel has two distant populations, two close ones, and a group that is mixed from the first two.
The newcomers are of those, or of a distant population or a mix that the panel lacks. Every score is
higher in the first population. The truth comes from the populations' own allele frequencies.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from genofit.ancestry.axes import Projection, fit_axes
from genofit.ancestry.groups import place
from genofit.ancestry.norms import fit_norms, percentiles, sum_residuals
from verification.check import Check, runs_of
from verification.features import Scenario
from verification.measurement import Measurement
from verification.outcomes import Outcome, at_least, at_most, bias, largest, of, rate
from verification.populations import Populations, as_calls, with_missing

N_VARIANTS = 2500
FSTS = [0.15, 0.15, 0.012, 0.012, 0.25]  # the panel lacks the last
N_IN_PANEL = 120  # of each group
N_NEW = 60  # of each kind
N_COMPONENTS = 4
WEAK_COMPONENT = 2  # it parts the two close populations
N_SCORES = 20
LEAN = 0.2  # of the weights towards the alleles that are commoner in the first population
LOST_SHARE = 0.2

# The kinds of people. Each one's number is also that of its group in the panel.
FIRST, SECOND, CLOSE_ONE, CLOSE_OTHER, ADMIXED, UNKNOWN, UNKNOWN_MIX = range(7)
NAME_OF_KIND = {FIRST: "unmixed", CLOSE_ONE: "close to another group", ADMIXED: "admixed"}

MOST_BIAS_OF_Z = 0.05  # of its mean and of its SD
MOST_BIAS_OF_TAIL = 0.015
MOST_ERROR_OF_Z = 0.25
MOST_SHRINKAGE = 0.05


class People(NamedTuple):
    """Some simulated people."""

    kinds: np.ndarray
    shares: np.ndarray  # people × populations
    calls: np.ndarray  # variants × people


def measure(scenario: Scenario, seed: int, rng: np.random.Generator) -> Iterator[Measurement]:
    """Yield one panel's figures, for newcomers with all calls, absent variants or missing calls."""
    populations = Populations.drifted(N_VARIANTS, FSTS, rng)
    panel = _draw(populations, np.repeat(range(UNKNOWN), N_IN_PANEL), rng)
    new = _draw(populations, np.repeat(range(UNKNOWN_MIX + 1), N_NEW), rng)
    difference = populations.frequencies[:, FIRST] - populations.frequencies[:, SECOND]
    weights = rng.normal(size=(N_VARIANTS, N_SCORES)) + LEAN * difference[:, None]

    yield from _compare("complete", populations, panel, new, weights)
    missing = new._replace(calls=with_missing(new.calls, LOST_SHARE, rng))
    yield from _compare("a fifth of the calls missing", populations, panel, missing, weights)
    is_present = rng.random(N_VARIANTS) > LOST_SHARE
    yield from _compare(
        "a fifth of the variants absent",
        Populations(populations.frequencies[is_present]),
        panel._replace(calls=panel.calls[is_present]),
        new._replace(calls=new.calls[is_present]),
        weights[is_present],
    )


def _draw(populations: Populations, kinds: np.ndarray, rng: np.random.Generator) -> People:
    """Return people of these kinds. An admixed one has any mix of the first two populations."""
    shares = populations.unmixed(np.minimum(kinds, len(FSTS) - 1))
    is_admixed = kinds == ADMIXED
    shares[is_admixed] = 0
    shares[is_admixed, :2] = rng.dirichlet([1, 1], is_admixed.sum())
    shares[kinds == UNKNOWN_MIX] = populations.unmixed(np.array([SECOND, CLOSE_ONE])).mean(axis=0)
    return People(kinds, shares, populations.draw(shares, rng))


def _compare(
    condition: str, populations: Populations, panel: People, new: People, weights: np.ndarray
) -> Iterator[Measurement]:
    """Yield the figures of the newcomers' z, percentiles and groups, under a condition's name."""
    axes, in_panel = fit_axes(as_calls(panel.calls), N_COMPONENTS, "new")
    projection = axes.project(as_calls(new.calls))
    placement = place(projection, in_panel, panel.kinds)
    norms, spread, _ = fit_norms(as_calls(panel.calls), in_panel.coordinates, weights)
    residuals = sum_residuals(as_calls(new.calls), projection.coordinates, weights, norms)
    z = spread.z(residuals, projection.coordinates)
    percentile = percentiles(z, placement.is_outside[:, None])
    true_z = populations.true_z(new.calls, new.shares, weights)

    for kind, name in NAME_OF_KIND.items():
        detail = f"{name}, {condition}"
        is_of_kind = new.kinds == kind
        given = percentile[is_of_kind & ~placement.is_outside]
        error = np.sqrt(np.mean((z - true_z)[is_of_kind] ** 2))
        yield Measurement("mean of z", z[is_of_kind].mean(), truth=0, detail=detail)
        yield Measurement("SD of z", z[is_of_kind].std(), truth=1, detail=detail)
        yield Measurement("share above percentile 95", np.mean(given > 95), 0.05, detail=detail)
        yield Measurement("share below percentile 5", np.mean(given < 5), 0.05, detail=detail)
        yield Measurement("error of z", error, detail=condition)
    for kind, is_outside in zip(new.kinds[::5], placement.is_outside[::5], strict=True):
        statistic = "unknown ancestry marked" if kind >= UNKNOWN else "known ancestry marked"
        yield Measurement(statistic, float(is_outside), detail=condition)
    ratio = _weak_gap(projection, new.kinds) / _weak_gap(in_panel, panel.kinds)
    yield Measurement("newcomers' over the panel's spread", ratio, truth=1, detail=condition)


def _weak_gap(projection: Projection, kinds: np.ndarray) -> float:
    """Return the distance between the two close populations, on the component that parts them."""
    coordinate = projection.coordinates[:, WEAK_COMPONENT]
    return float(coordinate[kinds == CLOSE_ONE].mean() - coordinate[kinds == CLOSE_OTHER].mean())


def judge(rows: pd.DataFrame) -> Iterator[Outcome]:
    """Yield each figure's outcome, for each kind of person and each condition."""
    most_bias = {
        "mean of z": MOST_BIAS_OF_Z,
        "SD of z": MOST_BIAS_OF_Z,
        "share above percentile 95": MOST_BIAS_OF_TAIL,
        "share below percentile 5": MOST_BIAS_OF_TAIL,
        "newcomers' over the panel's spread": MOST_SHRINKAGE,
    }
    for statistic, most in most_bias.items():
        for detail, measured in of(rows, statistic).groupby("detail"):
            yield bias(f"bias of {statistic}: {detail}", measured, most)
    for detail, measured in of(rows, "error of z").groupby("detail"):
        yield largest(f"largest RMS error of z: {detail}", measured.value, MOST_ERROR_OF_Z)
    allowed = {"known ancestry marked": at_most(0.01), "unknown ancestry marked": at_least(0.9)}
    for statistic, limits in allowed.items():
        for detail, measured in of(rows, statistic).groupby("detail"):
            yield rate(f"{statistic} as outside: {detail}", measured.value, limits)


CHECK = Check(runs_of(measure, per_replicate=5), judge)
