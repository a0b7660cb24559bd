"""Whether a cohort resembles the training cohort enough for its scores to mean the same."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from genofit.errors import ConfigError
from genofit.notices import SampleIds, warn
from genofit.scoring.weights import Weights
from genofit.tables.covariate_columns import Covariate
from genofit.tables.encoding import Term
from genofit.tables.samples import Samples
from genofit.wording import counted, quote

MIN_VARIANCE_SHARE = 0.85  # of a score's variance, that should rest on real calls
MIN_VARIANT_CALL_RATE = 0.5
MIN_SAMPLE_CALL_RATE = 0.8
NOTABLE_SHARE_OF_VARIANTS = 0.05
MOST_SCORES_NAMED = 3

# An allele frequency is far from training's if it differs by this, plus so many standard errors.
FAR_FREQUENCY = 0.3
FAR_STANDARD_ERRORS = 3
MOSTLY_SWAPPED = 0.8  # of the far variants, whose frequency fits the other allele

# The share of a principal component's squared loadings that a cohort must have, and should have.
MIN_COMPONENT_SHARE = 0.01
WEAK_COMPONENT_SHARE = 0.5

# A covariate is out of range if over this share of its values lie outside training's range,
# widened at each end by a share of its width, or if its mean has moved by so many SDs.
NOTABLE_SHARE_OUTSIDE = 0.01
RANGE_MARGIN = 0.25
SHIFTED_MEAN_SDS = 3


@dataclass(frozen=True)
class PanelCalls:
    """What one cohort showed of a model's variants. Arrays have an entry for each of those."""

    n_samples: int
    matched: np.ndarray  # a mask of the variants that the cohort has
    calls: np.ndarray  # how many samples have a call
    dosages: np.ndarray  # the sum of those calls
    ploidy: int = 2

    @property
    def call_rate(self) -> np.ndarray:
        """The share of the samples that have a call at each variant."""
        return self.calls / self.n_samples


def relative_variance(frequency: np.ndarray) -> np.ndarray:
    """Return p(1 − p) for each allele frequency, or its greatest value where p is unknown."""
    return np.nan_to_num(frequency * (1 - frequency), nan=0.25)


def warn_of_variants(cohort: str, noun: str, panel: PanelCalls, frequency: np.ndarray) -> None:
    """Warn of many variants with few calls, or with frequencies far from those in training.

    `noun` names the variants in the message, and `frequency` is theirs in training.
    """
    _warn_of_sparse_variants(cohort, noun, panel, frequency)
    _warn_of_far_frequencies(cohort, noun, panel, frequency)


def _warn_of_sparse_variants(
    cohort: str, noun: str, panel: PanelCalls, frequency: np.ndarray
) -> None:
    """Warn of matched variants with no mean for their missing calls, and of many with few calls."""
    n_matched = int(panel.matched.sum())
    has_no_mean = panel.matched & (panel.calls == 0) & np.isnan(frequency)
    if has_no_mean.any():
        warn(
            "missing_calls_count_as_zero",
            f'"{cohort}" has no call at {has_no_mean.sum():,} of the {n_matched:,} matched {noun}, '
            "and the score gives no allele frequency there. So each counts as no copies of its "
            "effect allele, which shifts the score. Impute the cohort, or add the column "
            "allelefrequency_effect to the score.",
        )
    is_sparse = panel.matched & (panel.call_rate < MIN_VARIANT_CALL_RATE)
    n_sparse = int(np.sum(is_sparse & ~has_no_mean))
    if n_sparse > NOTABLE_SHARE_OF_VARIANTS * n_matched:
        warn(
            "variants_with_few_calls",
            f'"{cohort}" has calls for under {MIN_VARIANT_CALL_RATE:.0%} of its samples at '
            f"{n_sparse:,} of the {n_matched:,} matched {noun}. A missing call counts as the mean, "
            "which weakens the scores. Impute the cohort, or train on the variants that it has.",
        )


def _warn_of_far_frequencies(
    cohort: str, noun: str, panel: PanelCalls, frequency: np.ndarray
) -> None:
    """Warn if many allele frequencies differ from training's by more than sampling explains."""
    is_comparable = (panel.calls > 0) & ~np.isnan(frequency)
    n_calls = panel.calls[is_comparable]
    in_training = frequency[is_comparable]
    in_cohort = panel.dosages[is_comparable] / n_calls / panel.ploidy
    standard_error = np.sqrt(np.abs(in_training * (1 - in_training)) / n_calls)
    is_far = np.abs(in_cohort - in_training) > FAR_FREQUENCY + FAR_STANDARD_ERRORS * standard_error
    if is_far.sum() <= NOTABLE_SHARE_OF_VARIANTS * len(is_far):
        return
    fits_other_allele = np.abs(1 - in_cohort - in_training)[is_far] < FAR_FREQUENCY / 2
    if fits_other_allele.mean() > MOSTLY_SWAPPED:
        cause = "They fit the other allele, so the alleles' labels may be swapped. Check the files."
    else:
        cause = (
            "It may be another population or few families, where the accuracy of training does "
            "not hold, or its variants may be mislabelled."
        )
    warn(
        "frequencies_differ",
        f'In "{cohort}", {is_far.sum():,} of {len(is_far):,} {noun} have an allele frequency over '
        f"{FAR_FREQUENCY} from that in training. {cause}",
    )


def warn_of_samples(cohort: str, samples: Samples, n_calls: np.ndarray, n_variants: int) -> None:
    """Warn of samples with few calls. `n_variants` counts those at which most samples have one."""
    has_few = n_calls < MIN_SAMPLE_CALL_RATE * n_variants
    if has_few.any():
        warn(
            "samples_with_few_calls",
            f'In "{cohort}", {counted(int(has_few.sum()), "sample")} had calls at under '
            f"{MIN_SAMPLE_CALL_RATE:.0%} of the scored variants (",
            SampleIds(samples.iid[has_few]),
            "). Such scores are drawn towards the mean, so do not rank them with the others.",
        )


def warn_of_lost_variance(cohort: str, shares: Mapping[str, float]) -> None:
    """Warn of scores of whose variance the cohort has too small a share, given by score's name.

    Most variants may match, and yet not those that matter.
    """
    low = sorted((share, name) for name, share in shares.items() if share < MIN_VARIANCE_SHARE)
    if not low:
        return
    named = [f"{name}: {share:.0%}" for share, name in low[:MOST_SCORES_NAMED]]
    if len(low) > MOST_SCORES_NAMED:
        named.append(f"and {len(low) - MOST_SCORES_NAMED:,} more")
    warn(
        "score_variance_lost",
        f'The variants that match and have calls in "{cohort}" carry only part of a score\'s '
        f"variance ({'; '.join(named)}), so it predicts less than in training. Impute the cohort, "
        "or train on its variants with `variants.extract`.",
    )


def variance_share(weights: np.ndarray, frequency: np.ndarray, call_rate: np.ndarray) -> float:
    """Return the share of a score's variance that rests on calls, as if variants were unlinked."""
    variances = weights**2 * relative_variance(frequency)
    return float(variances @ call_rate / variances.sum()) if variances.any() else 1.0


def completion(components: Weights, presence: np.ndarray, cohort: str | None) -> np.ndarray:
    """Return the matrix that turns sums over a cohort's variants into whole principal components.

    `presence` says, from 0 to 1, how far the cohort has each variant. The result gives the
    least-squares fit to those variants, where the sums alone would shrink towards 0. A cohort with
    too few is refused. One with barely enough is warned of, if it is named.
    """
    columns = [components.column(index) for index in range(len(components.columns))]
    loadings = np.column_stack(columns)
    loadings *= np.sqrt(relative_variance(components.frequency()))[:, None]
    gram_of_all = loadings.T @ loadings
    gram_of_present = loadings.T * presence @ loadings
    lengths = np.sqrt(gram_of_all.diagonal())
    least_share = 0.0
    if lengths.all():
        least_share = np.linalg.eigvalsh(gram_of_present / np.outer(lengths, lengths))[0]
    finding = (
        "the variants of the principal components that it has carry "
        f"{max(least_share, 0):.1%} of one"
    )
    if least_share < MIN_COMPONENT_SHARE:
        raise ConfigError(
            f"predict.{cohort}",
            f"this cohort cannot be evaluated: {finding}.\n"
            "Give it more of the genome, or remove its "
            "`phenotypes` to have scores only.",
        )
    if least_share < WEAK_COMPONENT_SHARE and cohort:
        text = f'"{cohort}" is evaluated with noisier covariates than training had: {finding}.'
        warn("weak_components", text)
    return np.linalg.solve(gram_of_present, gram_of_all)


def warn_of_range(path: str, term: Term, covariate: Covariate) -> None:
    """Warn of a numeric covariate whose values lie far from those that training saw."""
    if term.levels is not None or covariate.categorical:
        return
    values = covariate.values[~np.isnan(covariate.values)]
    if not len(values):
        return
    margin = RANGE_MARGIN * (term.high - term.low)
    is_outside = (values < term.low - margin) | (values > term.high + margin)
    allowed_shift = SHIFTED_MEAN_SDS * term.sd * (1 + len(values) ** -0.5)
    if is_outside.mean() > NOTABLE_SHARE_OUTSIDE or abs(values.mean() - term.mean) > allowed_shift:
        warn(
            "covariate_out_of_range",
            f"{path}: {quote(term.name)} runs from {values.min():g} to {values.max():g}, but from "
            f"{term.low:g} to {term.high:g} in training. Its effect is extrapolated, which can "
            "ruin the external R². Check that both cohorts use one unit and coding.",
        )
