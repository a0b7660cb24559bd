"""Gibbs updates of the variants' effects, for all chains of one training set at once.

Covariates are integrated out, not sampled, so confounding with genotypes cannot slow the chain.
With Q an orthonormal basis of the design, the Grams are those of Z - QQ'Z, the loadings are Z'Q,
and `explained` is Q'residual.
"""

from typing import NamedTuple

import numpy as np

from genofit.compiled import kernel
from genofit.models.bayes import dense
from genofit.models.bayes.lanes import exp2, fill, if_less, load, sqrt, store
from genofit.models.bayes.layout import BLOCK, CHAINS
from genofit.models.bayes.packed import (
    TABLE_ROWS,
    Bytes,
    Doubles,
    Indices,
    Singles,
    correlate,
    subtract,
)

HALF_LOG2_E = 0.5 / np.log(2)
LEAST_POWER = -70.0  # keeps odds clear of subnormal numbers, which are slow


class Mixture(NamedTuple):
    """What the effects are conditioned on during one pass."""

    weights: Singles  # (class, chain)
    precisions: Singles  # (class, chain)
    noise_precision: Singles  # (chain,)


class Blocks(NamedTuple):
    """A run of blocks as one training set sees them; the first axis is the block."""

    codes: Bytes
    values: Singles
    grams: Singles
    loadings: Singles


class Draws(NamedTuple):
    """Random numbers, as (block, sweep, variant, chain)."""

    uniform: Singles
    normal: Singles


class Tally(NamedTuple):
    """Per class and chain: how many effects it holds, and their sum of squares."""

    members: Doubles
    squares: Doubles


@kernel()
def sweep(
    gram: Singles,
    mixture: Mixture,
    uniform: Singles,
    normal: Singles,
    is_last: bool,
    products: Singles,
    effects: Singles,
    expected: Singles,
    classes: Singles,
) -> None:
    """Draw each effect's class and size in turn, keeping `products`, Z'residual, current."""
    weights, precisions, noise_precision = mixture
    n_classes = len(weights)
    spreads = np.empty((n_classes, CHAINS), np.float32)
    cumulative = np.empty((n_classes, CHAINS), np.float32)
    sharpness = load(noise_precision, 0)
    for j in range(len(effects)):
        old, diagonal = load(effects, j), fill(gram[j, j])
        widest = fill(0.0)
        for k in range(n_classes):
            spread = fill(1.0) / (diagonal * sharpness + load(precisions, k))
            widest = if_less(widest, spread, spread, widest)
            store(spreads, k, spread)
        pull = (load(products, j) + diagonal * old) * sharpness
        evidence = pull * pull * fill(HALF_LOG2_E)
        total = weighted = fill(0.0)
        for k in range(n_classes):
            spread = load(spreads, k)
            power = evidence * (spread - widest)
            power = if_less(power, fill(LEAST_POWER), fill(LEAST_POWER), power)
            odds = load(weights, k) * sqrt(spread * load(precisions, k)) * exp2(power)
            total, weighted = total + odds, weighted + odds * spread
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
            store(products, i, load(products, i) - fill(gram[j, i]) * step)
        store(effects, j, new)
        store(classes, j, chosen)
        # The conditional mean has the draw's expectation and less noise (Rao-Blackwell).
        store(expected, j, load(expected, j) + pull * weighted / total)


@kernel()
def visit(
    blocks: Blocks,
    spans: Indices,
    mixture: Mixture,
    draws: Draws,
    residual: Singles,
    explained: Singles,
    effects: Singles,
    sums: Doubles,
    tally: Tally,
) -> None:
    """Update `effects` block by block, and add their conditional means to `sums`."""
    tables = np.empty((TABLE_ROWS, CHAINS), np.float32)
    products = np.empty((BLOCK, CHAINS), np.float32)
    classes = np.empty((BLOCK, CHAINS), np.float32)
    members, squares = tally
    n_sweeps, has_calls = draws.uniform.shape[1], blocks.codes.shape[3] != dense.BYTES
    for b in range((len(effects) + BLOCK - 1) // BLOCK):
        own, loadings = effects[b * BLOCK : (b + 1) * BLOCK], blocks.loadings[b]
        if has_calls:
            correlate(blocks.codes[b], blocks.values[b], spans, residual, tables, products)
        else:
            dense.correlate(blocks.codes[b], blocks.values[b], spans, residual, products)
        for c in range(len(explained)):
            for j in range(BLOCK):
                store(products, j, load(products, j) - fill(loadings[c, j]) * load(explained, c))
        step = np.zeros((BLOCK, CHAINS), np.float32)
        expected = np.zeros((BLOCK, CHAINS), np.float32)
        for j in range(len(own)):
            store(step, j, load(own, j))
        for s in range(n_sweeps):
            uniform, normal, last = draws.uniform[b, s], draws.normal[b, s], s == n_sweeps - 1
            sweep(blocks.grams[b], mixture, uniform, normal, last, products, own, expected, classes)
        for j in range(len(own)):
            store(step, j, load(own, j) - load(step, j))
            total = 0.0
            for chain in range(CHAINS):
                k = int(classes[j, chain])
                members[k, chain] += 1
                squares[k, chain] += own[j, chain] * own[j, chain]
                total += expected[j, chain]
            sums[b * BLOCK + j] += total / (CHAINS * n_sweeps)
        if has_calls:
            subtract(blocks.codes[b], blocks.values[b], spans, step, tables, residual)
        else:
            dense.subtract(blocks.codes[b], blocks.values[b], spans, step, residual)
        for c in range(len(explained)):
            moved = fill(0.0)
            for j in range(BLOCK):
                moved = moved + fill(loadings[c, j]) * load(step, j)
            store(explained, c, load(explained, c) - moved)
