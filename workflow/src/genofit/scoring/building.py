"""Puts the `trained` entries that a model builds on onto the run's own kept variants."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from genofit.config.settings import TRAINING_COHORT_SETTINGS
from genofit.errors import ConfigError
from genofit.genotypes.matching.match import Matches, match_as_asked
from genofit.genotypes.variants import Variants
from genofit.notices import STUDY_TRAINED_SCORE, SampleIds, warn
from genofit.scoring.counting import NO_ROW, allele_rows
from genofit.scoring.saved import SavedModel
from genofit.scoring.trained import Trained
from genofit.tables.samples import Samples

MIN_MATCH = 0.01
MIN_UNREMARKED_MATCH = 0.95


def match_to_kept(
    name: str, trained: Trained, kept: Variants, config: Mapping[str, Any]
) -> Matches:
    """Return where an entry's variants are among the kept ones, or refuse it if next to none is."""
    variants = trained.weights.variants()
    settings = TRAINING_COHORT_SETTINGS | {"genotype_options": config["genotype_options"]}
    matches = match_as_asked(variants, kept, settings, trained.build, "genotypes")
    is_lost = matches.index < 0
    if np.mean(~is_lost) >= MIN_MATCH:
        return matches
    [(commonest_outcome, _)] = Counter(matches.outcome[is_lost]).most_common(1)
    raise ConfigError(
        f"trained.{name}",
        f"only {np.sum(~is_lost):,} of its {len(variants):,} variants are among the kept ones of "
        f"`genotypes` (most are: {commonest_outcome}), so no model can build on it.\nGive both the "
        "same genome build, widen `variants`, or take it out of `scores`.",
    )


def weights_on_kept(
    name: str, trained: Trained, kept: Variants, config: Mapping[str, Any]
) -> np.ndarray:
    """Return an entry's weights per copy of the kept variants' alleles, as scores × variants."""
    weights = trained.weights
    matches = match_to_kept(name, trained, kept, config)
    is_matched = matches.index >= 0
    _warn_of_losses(name, trained, is_matched)
    alleles = allele_rows(
        matches, weights.variants(), kept, is_from_genofit=weights.is_from_genofit
    ).take(is_matched)
    on_kept = np.zeros((len(weights.columns), len(kept)))
    for place, total in enumerate(on_kept):
        column = weights.column(place)[is_matched]
        np.add.at(total, alleles.rows, np.where(alleles.swapped, -column, column))
        # A copy of any other ALT at the site is one copy less of a counted REF.
        for rows in alleles.alt_rows[alleles.alt_set].T:
            np.subtract.at(total, rows[rows != NO_ROW], column[rows != NO_ROW])
    return on_kept


def _warn_of_losses(name: str, trained: Trained, is_matched: np.ndarray) -> None:
    """Warn of what a model cannot take from an entry: absent variants, and non-additive weights."""
    if is_matched.mean() < MIN_UNREMARKED_MATCH:
        warn(
            "score_variants_unmatched",
            f'Only {is_matched.sum():,} of the {len(is_matched):,} variants of "{name}" are among '
            "the kept ones of `genotypes`. A model builds on those alone, which weakens the score.",
        )
    if trained.weights.dominance() is not None:
        warn(
            "score_not_additive",
            f'"{name}" has dominant, recessive or per-dosage rows. A model builds on their '
            "additive part alone: half of the difference between the two homozygotes.",
        )


def warn_if_trained_on_study(name: str, trained: Trained, phenotyped: Samples) -> None:
    """Warn if an entry under `scores` was, or may have been, trained on the study's own samples."""
    consequence = (
        "a model that builds on it trusts it too much, and its R² is too high, even in "
        "cross-validation and in the test set."
    )
    if not isinstance(trained, SavedModel) or trained.training_ids is None:
        warn(
            "overlap_unknown",
            f'"{name}" does not say which samples it was trained on. If some are in this study, '
            f"{consequence}",
        )
    elif shared := trained.trained_on(phenotyped.fid, phenotyped.iid):
        warn(
            STUDY_TRAINED_SCORE,
            f"{len(shared):,} phenotyped samples of this study have the IID of one that trained "
            f'"{name}", such as ',
            SampleIds(shared[:1]),
            f". If they are the same individuals, {consequence} List them in `samples.remove`.",
        )
