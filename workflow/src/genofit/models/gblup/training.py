"""From one training set's records to its solved mixed model, and from that to a calibrated fit."""

from collections.abc import Callable, Sequence

import numpy as np

from genofit.models.fit import Fit
from genofit.models.gblup.blup import Blup
from genofit.models.gblup.joint import joint_model
from genofit.models.gblup.model import MixedModel
from genofit.models.gblup.reduced import ReducedRecords, reduce_records
from genofit.models.gblup.term import RelationshipTerm
from genofit.models.gblup.variances import VarianceComponents, fit_components
from genofit.notices import warn
from genofit.seeds import random_stream
from genofit.study.kinds import LinearFit
from genofit.study.study import Study
from genofit.study.trait import Trait


def training_records(study: Study, trait: Trait, split: int) -> ReducedRecords:
    """Return the reduced records that the trait trains on in a split, given by index."""
    return reduce_records(study, trait.values, trait.training_rows(split))


def solve_split(
    study: Study, traits: Sequence[Trait], terms: Sequence[RelationshipTerm], split: int
) -> tuple[Blup, list[VarianceComponents]]:
    """Return the solved mixed model of one split's training set, and each trait's variances.

    `terms` are the covariances among individuals. Several traits make one joint model, but the
    variances returned are always from REML on each trait by itself.
    """
    is_joint = len(traits) > 1
    records = [training_records(study, trait, split) for trait in traits]
    alone = [fit_components(reduced, terms, is_joint=is_joint) for reduced in records]
    if is_joint:
        rng = random_stream(study.seed, "joint", split)
        traits_per_record = np.sum([trait.training_rows(split) for trait in traits], axis=0)
        model = joint_model(records, alone, terms, rng, share_records=traits_per_record.max() > 1)
    else:
        model = MixedModel.of_one_trait(records[0], alone[0])
    return Blup(model), alone


def warn_if_unsettled(trait: Trait, components: VarianceComponents) -> None:
    """Warn if REML ran out of steps before it found the trait's variances."""
    if not components.estimates.has_settled:
        warn(
            "unsettled_reml",
            f'REML has not settled for "{trait.name}", as the data can hardly tell its variance '
            "components apart. Held-out R² is still fair; variance.tsv may not be.",
            trait=trait.name,
        )


def calibrate(
    fit: Fit,
    study: Study,
    trait: Trait,
    split: int,
    residual_variance: float,
    left_out_values: Callable[[], np.ndarray],
) -> Fit:
    """Return a split's linear fit on the scale of the trait's link: as it is, or in log-odds.

    `residual_variance` is the training values' mean square, once adjusted for the covariates.
    `left_out_values` gives each training individual's leave-one-out prediction, in ascending order
    of individual, and is called only if the trait's kind needs those.
    """
    rows = trait.training_rows(split)

    def left_out_values_of_records() -> np.ndarray:
        _, individual_of_record = np.unique(study.records.individual[rows], return_inverse=True)
        return left_out_values()[individual_of_record]

    linear_fit = LinearFit(
        design=study.design[rows],
        observed=trait.values[rows],
        fixed=fit.fixed,
        residual_variance=residual_variance,
        left_out_values=left_out_values_of_records,
    )
    return fit.calibrated(trait.kind.calibrate(linear_fit))


def calibrate_blup(
    fit: Fit, blup: Blup, study: Study, traits: Sequence[Trait], trait: int, split: int
) -> Fit:
    """Return a linear fit on the scale of the trait's link: as it is, or in log-odds.

    `blup` is the split's solved mixed model, which gave the fit, and `trait` an index into
    `traits`.
    """
    return calibrate(
        fit,
        study,
        traits[trait],
        split,
        residual_variance=blup.model.records[trait].residual_variance,
        left_out_values=lambda: blup.left_out_values(trait),
    )


def calibrated_effects(blup: Blup, study: Study, traits: Sequence[Trait], split: int) -> list[Fit]:
    """Return each trait's calibrated effects in a split, given that split's solved model.

    They are on the scale of the trait's link, which is log-odds for a binary trait.
    """
    return [
        calibrate_blup(blup.effects(trait), blup, study, traits, trait, split)
        for trait in range(len(traits))
    ]
