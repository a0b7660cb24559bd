"""Gibbs updates of the variants' effects, for one vector of chains at once.

Covariates are integrated out, not sampled, so confounding with genotypes cannot slow the chain.
With Q an orthonormal basis of the design, the Grams are those of Z - QQ'Z, the loadings are Z'Q,
and `explained` is Q'residual. The last axis of every array of Singles is the lane.
"""

from typing import NamedTuple

import numpy as np

from genofit.compiled import kernel
from genofit.models.bayes import dense
from genofit.models.bayes.barrier import arrive, claim, wait
from genofit.models.bayes.lanes import exp2, fill, if_less, load, sqrt, store
from genofit.models.bayes.layout import BLOCK, LANES, WINDOW
from genofit.models.bayes.packed import (
    TABLE_ROWS,
    Bytes,
    Doubles,
    Indices,
    Singles,
    correlate,
    subtract,
)

LOG2_E = 1 / np.log(2)
LEAST_POWER = -70.0  # keeps odds clear of subnormal numbers, which are slow
# What a sweep expects of each variant. The last two are the background's part of the two before.
KINDS = 6
MEAN, INCLUSION, SCORE, INFORMATION, BACKGROUND_SCORE, BACKGROUND_INFORMATION = range(KINDS)


class Mixture(NamedTuple):
    """What the effects are conditioned on during one pass."""

    weights: Singles  # (class, lane)
    precisions: Singles  # (class, lane)
    noise_precision: Singles  # (lane,)


class Features(NamedTuple):
    """An array for each term in the log of the factor on a variant's variances."""

    windows: Singles
    labels: Singles
    slope: Singles  # on the log of its dosages' variance


class Run(NamedTuple):
    """One vector's view of a run of variants."""

    effects: Singles
    sums: Singles  # (variant, MEAN or INCLUSION)
    commonness: Singles  # the log of its dosages' variance, over the usual one
    label: np.ndarray
    first_window: int
    uniform: Singles  # (block, sweep, variant)
    normal: Singles


class Blocks(NamedTuple):
    """The same run's genotypes; the first axis is the block."""

    codes: Bytes
    values: Singles
    grams: Singles
    loadings: Singles


class Residuals(NamedTuple):
    stripes: Indices  # the bounds of each
    mask: Singles
    residual: Singles
    explained: Singles


class Tally(NamedTuple):
    """What one pass learns about the prior."""

    members: Doubles  # per class
    squares: Doubles  # of its effects, each over its factor
    scores: Features  # the likelihood's slope in each term
    information: Features  # a bound on its curvature
    background: Singles  # both, in the log of the background's variance


class Crew(NamedTuple):
    """What the threads that share a run have in common."""

    size: int
    reached: Indices
    claims: Indices  # on each stripe's second half
    products: Singles  # (even or odd block, stripe, variant)


@kernel()
def sweep(
    gram: Singles,
    mixture: Mixture,
    tightness: Singles,
    uniform: Singles,
    normal: Singles,
    is_last: bool,
    products: Singles,
    effects: Singles,
    expected: Singles,
    classes: Singles,
) -> None:
    """Draw each effect's class and size in turn, keeping `products`, Z'residual, current.

    `tightness` is one over each variant's factor.
    """
    weights, precisions, noise_precision = mixture
    n_classes = len(weights)
    spreads = np.empty((n_classes, LANES), np.float32)
    cumulative = np.empty((n_classes, LANES), np.float32)
    sharpness, one = load(noise_precision, 0), fill(1.0)
    for j in range(len(effects)):
        old, diagonal, own = load(effects, j), load(gram, j * BLOCK + j), load(tightness, j)
        widest = fill(0.0)
        for k in range(n_classes):
            spread = one / (diagonal * sharpness + load(precisions, k) * own)
            widest = if_less(widest, spread, spread, widest)
            store(spreads, k, spread)
        pull = (load(products, j) + diagonal * old) * sharpness
        evidence = pull * pull * fill(LOG2_E / 2)
        total = weighted = unlearnt = both = fill(0.0)
        for k in range(n_classes):
            spread = load(spreads, k)
            power, share = evidence * (spread - widest), spread * load(precisions, k) * own
            power = if_less(power, fill(LEAST_POWER), fill(LEAST_POWER), power)
            odds = load(weights, k) * sqrt(share) * exp2(power)
            total, weighted = total + odds, weighted + odds * spread
            unlearnt, both = unlearnt + odds * share, both + odds * share * spread
            store(cumulative, k, total)
        target = load(uniform, j) * total
        spread, chosen = load(spreads, 0), fill(0.0)
        for k in range(1, n_classes):
            below = load(cumulative, k - 1)
            spread = if_less(below, target, load(spreads, k), spread)
            chosen = if_less(below, target, fill(k), chosen)
        new = pull * spread + sqrt(spread) * load(normal, j)
        step = new - old
        for i in range(j + 1 if is_last else 0, BLOCK):
            store(products, i, load(products, i) - load(gram, j * BLOCK + i) * step)
        store(effects, j, new)
        store(classes, j, chosen)
        # Conditional means have the draws' expectation and less noise (Rao-Blackwell).
        learnt, plain, spread = (
            one - unlearnt / total,
            load(cumulative, 0) / total,
            load(spreads, 0),
        )
        share = spread * load(precisions, 0) * own
        means = (
            pull * weighted / total,
            one - plain,
            pull * pull * both / total - learnt,
            learnt,
            plain * (pull * pull * spread * share - (one - share)),
            plain * (one - share),
        )
        for kind in range(KINDS):
            store(expected, KINDS * j + kind, load(expected, KINDS * j + kind) + means[kind])


@kernel()
def _add(array: Singles, place: int, value: Singles) -> None:
    store(array, place, load(array, place) + value)


@kernel()
def _record(
    run: Run,
    first: int,
    effects: Singles,
    tightness: Singles,
    classes: Singles,
    expected: Singles,
    tally: Tally,
) -> None:
    each = fill(1 / run.uniform.shape[1])
    for j in range(len(effects)):
        place = first + j
        store(run.effects, place, load(effects, j))
        for kind in (MEAN, INCLUSION):
            _add(run.sums, 2 * place + kind, load(expected, KINDS * j + kind) * each)
        score = load(expected, KINDS * j + SCORE) * each * fill(0.5)
        information = load(expected, KINDS * j + INFORMATION) * each * fill(0.5)
        for row in range(2):
            own = load(expected, KINDS * j + BACKGROUND_SCORE + row)
            _add(tally.background, row, own * each * fill(0.5))
        window, x = run.first_window + place // WINDOW, fill(run.commonness[place])
        _add(tally.scores.windows, window, score)
        _add(tally.scores.labels, run.label[place], score)
        _add(tally.scores.slope, 0, score * x)
        _add(tally.information.windows, window, information)
        _add(tally.information.labels, run.label[place], information)
        _add(tally.information.slope, 0, information * x * x)
        for lane in range(LANES):
            k = np.uint64(classes[j, lane])
            tally.members[k, lane] += 1
            tally.squares[k, lane] += effects[j, lane] * effects[j, lane] * tightness[j, lane]


@kernel()
def _correlate_half(
    blocks: Blocks, b: int, samples: Residuals, stripe: int, half: int, tables: Singles, crew: Crew
) -> None:
    rows = slice(samples.stripes[stripe], samples.stripes[stripe + 1])
    out = crew.products[b % 2, stripe]
    codes, values, residual = blocks.codes[b][rows], blocks.values[b], samples.residual[rows]
    if codes.shape[1] != dense.BYTES:
        correlate(codes, values, residual, half, tables, out)
    elif half == 0:  # dosages would decode more slowly in halves
        dense.correlate(codes, values, residual, out)


@kernel()
def _correlate_stripes(
    blocks: Blocks, b: int, samples: Residuals, crew: Crew, thread: int, tables: Singles
) -> None:
    """A core that shares its hardware with another job can be half as fast, so a thread that is
    ahead takes the second half of the block's variants from those that lag."""
    n_stripes = len(samples.stripes) - 1
    arrive(crew.reached, thread, 2 * b + 1)  # its residuals are current
    for stripe in range(thread, n_stripes, crew.size):
        for half in range(2):
            if half == 0 or claim(crew.claims, stripe, b + 1):
                _correlate_half(blocks, b, samples, stripe, half, tables, crew)
    wait(crew.reached, 2 * b + 1)
    for stripe in range(n_stripes - 1, -1, -1):
        if claim(crew.claims, stripe, b + 1):
            _correlate_half(blocks, b, samples, stripe, np.int64(1), tables, crew)
    arrive(crew.reached, thread, 2 * b + 2)
    wait(crew.reached, 2 * b + 2)


@kernel()
def visit(
    blocks: Blocks,
    samples: Residuals,
    mixture: Mixture,
    features: Features,
    run: Run,
    tally: Tally,
    crew: Crew,
    thread: int,
) -> None:
    """Update the run's effects block by block.

    Each thread of the crew has its own stripes of rows. All make the same sweeps, which spares
    them a second meeting, and the first records them.
    """
    tables = np.empty((TABLE_ROWS, LANES), np.float32)
    room = np.zeros((5, BLOCK, LANES), np.float32)
    products, classes, tightness, step, effects = room[0], room[1], room[2], room[3], room[4]
    expected, explained = np.empty((KINDS * BLOCK, LANES), np.float32), samples.explained.copy()
    bounds, mask, residual = samples.stripes, samples.mask, samples.residual
    n_sweeps, has_calls = run.uniform.shape[1], blocks.codes.shape[2] != dense.BYTES
    for b in range((len(run.effects) + BLOCK - 1) // BLOCK):
        first, values, loadings = b * BLOCK, blocks.values[b], blocks.loadings[b]
        own = effects[: min(BLOCK, len(run.effects) - first)]
        for j in range(len(own)):
            place = first + j
            power = load(features.windows, run.first_window + place // WINDOW)
            power = power + load(features.labels, run.label[place])
            power = power + load(features.slope, 0) * fill(run.commonness[place])
            store(tightness, j, exp2(power * fill(-LOG2_E)))
            store(own, j, load(run.effects, place))
            store(step, j, load(own, j))
        _correlate_stripes(blocks, b, samples, crew, thread, tables)
        for j in range(BLOCK):
            total = fill(0.0)
            for s in range(len(bounds) - 1):
                total = total + load(crew.products, ((b % 2) * (len(bounds) - 1) + s) * BLOCK + j)
            for c in range(len(explained)):
                total = total - load(loadings, c * BLOCK + j) * load(explained, c)
            store(products, j, total)
        expected[:] = 0
        for s in range(n_sweeps):
            draws = run.uniform[b, s], run.normal[b, s], s == n_sweeps - 1
            sweep(blocks.grams[b], mixture, tightness, *draws, products, own, expected, classes)
        if thread == 0:
            _record(run, first, own, tightness, classes, expected, tally)
        for j in range(BLOCK):
            store(step, j, load(own, j) - load(step, j) if j < len(own) else fill(0.0))
        for s in range(thread, len(bounds) - 1, crew.size):
            rows = slice(bounds[s], bounds[s + 1])
            if has_calls:
                subtract(blocks.codes[b][rows], values, step, mask[rows], tables, residual[rows])
            else:
                dense.subtract(blocks.codes[b][rows], values, step, mask[rows], residual[rows])
        for c in range(len(explained)):
            moved = fill(0.0)
            for j in range(BLOCK):
                moved = moved + load(loadings, c * BLOCK + j) * load(step, j)
            store(explained, c, load(explained, c) - moved)
    if thread == 0:
        for c in range(len(explained)):
            store(samples.explained, c, load(explained, c))
