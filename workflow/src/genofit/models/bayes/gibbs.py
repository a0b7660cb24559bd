"""Gibbs updates of a segment's effects, block by block, for one vector of chains.

    y = X a + Z b + e

The covariates' effects a are integrated out, not sampled, so confounding with genotypes cannot slow
the chain. With Q an orthonormal basis of X and r = y - Z b, an update of b needs only

    Z'(I - QQ')r = Z'r - (Q'Z)'(Q'r)

That is computed once for each block. The block's Gram matrix then keeps it current through the
sweeps, and the residuals are brought up to date at the end.
"""

import numpy as np

from genofit.compiled import kernel
from genofit.models.bayes import dense, packed
from genofit.models.bayes.arrays import Singles
from genofit.models.bayes.barrier import arrive, claim, wait_for_all
from genofit.models.bayes.kernel_data import (
    BACKGROUND_INFORMATION,
    BACKGROUND_SCORE,
    INCLUSION,
    INFORMATION,
    MEAN,
    N_EXPECTATIONS,
    N_SUMMED,
    SCORE,
    BlockWork,
    ChainResiduals,
    FactorTerms,
    Mixture,
    PassTotals,
    SegmentBlocks,
    SegmentState,
    ThreadGroup,
)
from genofit.models.bayes.lanes import add_to, exp2, fill, in_kernel, load, store
from genofit.models.bayes.layout import BLOCK, LANES, WINDOW
from genofit.models.bayes.sweep import LOG2_E, sweep


@kernel()
def update_segment(
    blocks: SegmentBlocks,
    residuals: ChainResiduals,
    mixture: Mixture,
    terms: FactorTerms,
    segment: SegmentState,
    totals: PassTotals,
    threads: ThreadGroup,
    thread: int,
) -> None:
    """Draw new effects for a run of variants by Gibbs sampling, in several chains side by side.

    The run (segment) goes in blocks of neighbouring variants, and a sweep draws each effect of a
    block once. `mixture` is the effects' prior, and `terms` scale its variances for each variant.
    This also updates the residuals, and adds to the `totals` from which the prior is learnt.

    Every thread of the group must call this, with its own number. Each looks after some of the row
    sets, which are fixed shares of the samples. All make the same sweeps, which spares them a
    further barrier, and the first records them.
    """
    work = _new_block_work(residuals.coordinates, len(mixture.weights))
    n_sweeps = segment.uniform.shape[1]
    for block in range((len(segment.effects) + BLOCK - 1) // BLOCK):
        first_variant = block * BLOCK
        n_variants = min(BLOCK, len(segment.effects) - first_variant)
        _start_block(segment, first_variant, n_variants, terms, work)
        _correlate_row_sets(blocks, block, residuals, threads, thread, work.tables)
        _sum_adjusted_products(threads.products[block % 2], blocks.loadings[block], work)
        for sweep_number in range(n_sweeps):
            uniform = segment.uniform[block, sweep_number]
            normal = segment.normal[block, sweep_number]
            is_last = sweep_number == n_sweeps - 1
            sweep(blocks.grams[block], mixture, uniform, normal, n_variants, is_last, work)
        _finish_changes(n_variants, work)
        if thread == 0:
            _record_effects(segment, first_variant, n_variants, work, totals)
            _record_scores(segment, first_variant, n_variants, work, totals)
        for row_set in range(thread, len(residuals.row_set_bounds) - 1, threads.size):
            _subtract_changes(blocks, block, residuals, row_set, work)
        _update_coordinates(blocks.loadings[block], work)
    if thread == 0:
        for column in range(len(work.coordinates)):
            store(residuals.coordinates, column, load(work.coordinates, column))


@in_kernel
def _new_block_work(coordinates: Singles, n_components: int) -> BlockWork:
    """Return a thread's working arrays for one block of variants, with a lane for each chain.

    The thread gets its own copy of `coordinates`: the residuals on the orthonormal covariates.
    """
    return BlockWork(
        effects=np.empty((BLOCK, LANES), np.float32),
        changes=np.empty((BLOCK, LANES), np.float32),
        components=np.empty((BLOCK, LANES), np.float32),
        inverse_factors=np.empty((BLOCK, LANES), np.float32),
        products=np.empty((BLOCK, LANES), np.float32),
        expectations=np.empty((BLOCK * N_EXPECTATIONS, LANES), np.float32),
        probabilities=np.empty((n_components, LANES), np.float32),
        coordinates=coordinates.copy(),
        tables=np.empty((packed.TABLE_VECTORS, LANES), np.float32),
    )


@in_kernel
def _start_block(
    segment: SegmentState, first_variant: int, n_variants: int, terms: FactorTerms, work: BlockWork
) -> None:
    """Load a block of variants' effects, and their inverse factors, into `work` to be redrawn.

    A variant's factor multiplies its prior variances. Its log is a term for its window of the
    genome, one for its annotation label, and a slope times the log variance of its dosages. This
    also clears `work.expectations`, where the Gibbs sweeps sum each variant's posterior mean,
    inclusion probability and scores. Each `load` and `store` moves one number for every chain.
    """
    for j in range(n_variants):
        variant = first_variant + j
        log_factor = load(terms.windows, segment.first_window + variant // WINDOW)
        log_factor += load(terms.labels, segment.label[variant])
        log_factor += load(terms.slope, 0) * fill(segment.log_variance[variant])
        store(work.inverse_factors, j, exp2(log_factor * fill(-LOG2_E)))
        effect = load(segment.effects, variant)
        store(work.effects, j, effect)
        store(work.changes, j, effect)  # `_finish_changes` takes this from the new effect
    for entry in range(len(work.expectations)):
        store(work.expectations, entry, fill(0.0))
    for component in range(len(work.probabilities)):
        store(work.probabilities, component, fill(0.0))


@in_kernel
def _correlate_row_sets(
    blocks: SegmentBlocks,
    block: int,
    residuals: ChainResiduals,
    threads: ThreadGroup,
    thread: int,
    tables: Singles,
) -> None:
    """Fill `threads.products` with a block's genotypes times the residuals, and wait for all.

    There is a product for each row set, which is a fixed share of the samples, and each thread has
    some of those. A core that shares its hardware with another job can be half as fast. So a thread
    that is ahead takes the second half of the block's variants from those that lag. `tables` is
    scratch space.
    """
    n_row_sets = len(residuals.row_set_bounds) - 1
    products = threads.products[block % 2]
    turn = block + 1
    residuals_current = 2 * block + 1  # the numbers of this block's two barriers
    products_done = 2 * block + 2

    arrive(threads.arrivals, thread, residuals_current)
    for row_set in range(thread, n_row_sets, threads.size):
        for half in range(2):
            if half == 0 or claim(threads.claims, row_set, turn):
                _correlate_half(blocks, block, residuals, row_set, half, tables, products[row_set])
    wait_for_all(threads.arrivals, residuals_current)
    for row_set in range(n_row_sets - 1, -1, -1):
        if claim(threads.claims, row_set, turn):
            second = np.int64(1)  # a bare 1 could make numba compile a version for that literal
            _correlate_half(blocks, block, residuals, row_set, second, tables, products[row_set])
    arrive(threads.arrivals, thread, products_done)
    wait_for_all(threads.arrivals, products_done)


@in_kernel
def _correlate_half(
    blocks: SegmentBlocks,
    block: int,
    residuals: ChainResiduals,
    row_set: int,
    half: int,
    tables: Singles,
    out: Singles,
) -> None:
    """Write Z'residual into `out`, for half 0 or 1 of a block's standardised genotypes Z.

    The sum is over one row set, which is a fixed share of the samples. `tables` is scratch space.
    Dosages would decode more slowly in halves, so for them half 0 does the whole block.
    """
    rows = slice(residuals.row_set_bounds[row_set], residuals.row_set_bounds[row_set + 1])
    codes = blocks.codes[block][rows]
    code_values = blocks.code_values[block]
    residual = residuals.residual[rows]
    if codes.shape[1] == packed.ROW_BYTES:
        packed.correlate(codes, code_values, residual, half, tables, out)
    elif half == 0:
        dense.correlate(codes, code_values, residual, out)


@in_kernel
def _sum_adjusted_products(row_set_products: Singles, loadings: Singles, work: BlockWork) -> None:
    """Set `work.products` to a block's Z'residual, adjusted for the covariates, in every chain.

    `row_set_products` has the genotypes' Z'residual in each share of the samples. For the
    orthonormal covariates Q, `loadings` is Q'Z and `work.coordinates` is Q'residual.
    """
    for j in range(BLOCK):
        product = fill(0.0)
        for row_set in range(len(row_set_products)):
            product += load(row_set_products, row_set * BLOCK + j)
        for column in range(len(work.coordinates)):
            product = product - load(loadings, column * BLOCK + j) * load(work.coordinates, column)
        store(work.products, j, product)


@in_kernel
def _finish_changes(n_variants: int, work: BlockWork) -> None:
    """Turn `work.changes`, which holds the old effects, into the new effects less the old."""
    for j in range(n_variants):
        store(work.changes, j, load(work.effects, j) - load(work.changes, j))
    for j in range(n_variants, BLOCK):  # the genome's last block may not be full
        store(work.changes, j, fill(0.0))


@in_kernel
def _record_effects(
    segment: SegmentState, first_variant: int, n_variants: int, work: BlockWork, totals: PassTotals
) -> None:
    """Keep a block of variants' newly drawn effects, and add them to the sampler's running sums.

    `segment.sums` gains each variant's posterior mean and inclusion probability, averaged over the
    block's Gibbs sweeps. In each chain (lane), `totals` counts the effects by mixture component,
    and sums their squares, each over the factor on that variant's prior variance.
    """
    n_sweeps = segment.uniform.shape[1]
    for k in range(len(work.probabilities)):
        for lane in range(LANES):
            totals.expected_counts[k, lane] += work.probabilities[k, lane] / n_sweeps
    per_sweep = fill(1 / n_sweeps)
    for j in range(n_variants):
        variant = first_variant + j
        store(segment.effects, variant, load(work.effects, j))
        for kind in (MEAN, INCLUSION):
            expectation = load(work.expectations, N_EXPECTATIONS * j + kind) * per_sweep
            add_to(segment.sums, N_SUMMED * variant + kind, expectation)
        for lane in range(LANES):
            component = np.uint64(work.components[j, lane])
            effect = work.effects[j, lane]
            totals.counts[component, lane] += 1
            totals.squares[component, lane] += effect * effect * work.inverse_factors[j, lane]


@in_kernel
def _record_scores(
    segment: SegmentState, first_variant: int, n_variants: int, work: BlockWork, totals: PassTotals
) -> None:
    """Add a block of variants' scores and information to the totals that update the prior.

    A score is the log-likelihood's slope in the log of a variant's prior variance, and the
    information bounds its curvature. Both are averaged over the block's Gibbs sweeps. They go to
    the terms of that log variance: the variant's window of the genome, its annotation label, and
    the slope on the log variance of its dosages. The polygenic background has totals of its own.
    """
    per_sweep = fill(1 / segment.uniform.shape[1])
    half = fill(0.5)  # the sweeps sum twice the scores and the information
    for j in range(n_variants):
        first = N_EXPECTATIONS * j
        for row, kind in enumerate((BACKGROUND_SCORE, BACKGROUND_INFORMATION)):
            add_to(totals.background, row, load(work.expectations, first + kind) * per_sweep * half)
        score = load(work.expectations, first + SCORE) * per_sweep * half
        information = load(work.expectations, first + INFORMATION) * per_sweep * half
        variant = first_variant + j
        window = segment.first_window + variant // WINDOW
        label = segment.label[variant]
        log_variance = fill(segment.log_variance[variant])
        add_to(totals.scores.windows, window, score)
        add_to(totals.scores.labels, label, score)
        add_to(totals.scores.slope, 0, score * log_variance)
        add_to(totals.information.windows, window, information)
        add_to(totals.information.labels, label, information)
        add_to(totals.information.slope, 0, information * log_variance * log_variance)


@in_kernel
def _subtract_changes(
    blocks: SegmentBlocks, block: int, residuals: ChainResiduals, row_set: int, work: BlockWork
) -> None:
    """Subtract Z times the changes in a block's effects from one row set's residuals.

    Z is the block's standardised genotypes, packed as hard calls or as dosages. A row set is a
    fixed share of the samples.
    """
    rows = slice(residuals.row_set_bounds[row_set], residuals.row_set_bounds[row_set + 1])
    codes = blocks.codes[block][rows]
    code_values = blocks.code_values[block]
    mask = residuals.mask[rows]
    residual = residuals.residual[rows]
    if codes.shape[1] == packed.ROW_BYTES:
        packed.subtract(codes, code_values, work.changes, mask, work.tables, residual)
    else:
        dense.subtract(codes, code_values, work.changes, mask, residual)


@in_kernel
def _update_coordinates(loadings: Singles, work: BlockWork) -> None:
    """Subtract Q'Z times the changes in a block's effects from Q'residual, `work.coordinates`.

    Q is an orthonormal basis of the covariates, and `loadings` is Q'Z for the block's genotypes Z.
    """
    for column in range(len(work.coordinates)):
        shift = fill(0.0)
        for j in range(BLOCK):
            shift += load(loadings, column * BLOCK + j) * load(work.changes, j)
        store(work.coordinates, column, load(work.coordinates, column) - shift)
