"""`blend`: the full mixed model, whose additive values gain what `bayes` knows and GBLUP does not.

    additive = the full model's + (`bayes`'s − plain GBLUP's)

Within each training set, the trait is adjusted for the full model's fixed and random effects.
`bayes` and a plain GBLUP are both fitted to the genotyped individuals' means of what is left, which
are called the targets. The full model has any interactions that epistasis.py finds among its fixed
effects, and they end in the non-additive values. Without those, a Gaussian variance and a random
column, the sum is `bayes` itself.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from genofit.models.bayes.run import TargetFits, fit_targets
from genofit.models.fit import Fit
from genofit.models.gblup.blup import Blup
from genofit.models.gblup.confounding import warn_of_doubtful_share
from genofit.models.gblup.epistasis import FoundTerm, find_interactions
from genofit.models.gblup.final import (
    genomic_coefficients,
    variant_weights,
    with_kernel_and_reliability,
)
from genofit.models.gblup.interaction_rows import with_interaction_rows
from genofit.models.gblup.term import Genetics
from genofit.models.gblup.terms import GenomicTerm, terms_of_model
from genofit.models.gblup.training import calibrate, solve_split, warn_if_unsettled
from genofit.models.gblup.variances import VarianceComponents
from genofit.models.interactions import dosage_reader
from genofit.models.method import Allowance
from genofit.models.predictor import linear_predictor
from genofit.progress import progress
from genofit.regression.fixed import FixedEffects
from genofit.study.genotypes import Genotypes
from genofit.study.splits import Splits
from genofit.study.study import Study
from genofit.study.trait import Trait


@dataclass(frozen=True)
class _MixedFit:
    """What is kept of one split's mixed model while `bayes` runs: all but its large matrices."""

    study: Study
    trait: Trait
    split: int
    components: VarianceComponents
    effects: Fit  # not calibrated
    genomic_coefficients: np.ndarray
    residual_variance: float
    # Each training individual's prediction had its own records been unknown, if calibration will
    # need those.
    left_out_values: np.ndarray
    interaction_values: np.ndarray | None = None  # a part of each individual's non-additive value

    @classmethod
    def of(
        cls,
        blup: Blup,
        components: VarianceComponents,
        genetics: Genetics,
        study: Study,
        trait: Trait,
        split: int,
    ) -> "_MixedFit":
        """Return one split's effects and variances, without the large matrices of `blup`.

        The model has one trait, whose index in it is 0.
        """
        return cls(
            study,
            trait,
            split,
            components,
            effects=blup.effects(0),
            genomic_coefficients=genomic_coefficients(
                blup, 0, genetics, study.individuals.n_genotyped
            ),
            residual_variance=blup.model.records[0].residual_variance,
            left_out_values=trait.kind.left_out_values_to_keep(lambda: blup.left_out_values(0)),
        )

    @property
    def trained(self) -> np.ndarray:
        """The indices of its training individuals, ascending."""
        return np.flatnonzero(self.study.individuals_with(self.trait.training_rows(self.split)))


def fit_blend(
    genotypes: Genotypes, study: Study, trait: Trait, genetics: Genetics, allowance: Allowance
) -> list[Fit]:
    """Return the trait's fit by `blend` for each of its splits, on the scale of the trait's link.

    The full mixed model has additive and Gaussian terms. The Bayesian regression `bayes` and a
    plain GBLUP are both fitted to the targets: individuals' means, less the full model's fixed and
    random effects. The difference of those two is added to the full model's additive values. The
    last split is the final fit, which also gets the variants' effects.
    """
    genotyped_study, genotyped_trait = _one_record_for_each_genotyped(study, trait)
    n_splits = trait.splits.n_fits
    full_fits = []
    plain_fits = []
    for split in progress(range(n_splits), n_splits, f"Mixed models of {trait.name}"):
        full = _fit_full_model(genotypes, study, trait, genetics, split)
        target_trait = replace(genotyped_trait, values=_targets(full))
        full_fits.append(full)
        plain_fits.append(_fit_plain_gblup(genotyped_study, target_trait, genetics, split))

    targets = np.array([plain.trait.values for plain in plain_fits])
    bayes = fit_targets(genotypes, genotyped_study, genotyped_trait, allowance, targets)

    fits = []
    for split, (full, plain) in enumerate(zip(full_fits, plain_fits, strict=True)):
        gain = _of_all_individuals(bayes.values[split] - plain.effects.additive, genetics)
        fit = _with_additive_gain(full, gain)
        if split == n_splits - 1:
            fit = _with_weights_and_map(fit, genotypes, full, plain, bayes)
            fit = with_interaction_rows(fit, genotypes, study, trait)
        left_out_values = partial(_left_out_values, full, plain, bayes)
        fits.append(calibrate(fit, study, trait, split, full.residual_variance, left_out_values))
    warn_of_doubtful_share(trait.name, fits[-1].tables["variance"])
    return fits


def _one_record_for_each_genotyped(study: Study, trait: Trait) -> tuple[Study, Trait]:
    """Return the study and the trait as `bayes` takes them: a record for each genotyped individual.

    That record has the individual's mean value, and trains the fits that any of its records does.
    Covariates that vary among an individual's records are left out.
    """
    n_genotyped = study.individuals.n_genotyped
    covariates = np.delete(study.individuals.covariates, study.records.varying_columns, axis=1)
    genotyped_study = Study.of_genotyped(covariates[:n_genotyped], study.seed)

    splits = _splits_of_individuals(study, trait)
    means = study.individual_means(trait.values)[:n_genotyped]
    genotyped_splits = replace(splits, fold=splits.fold[:n_genotyped])
    return genotyped_study, replace(trait, values=means, splits=genotyped_splits)


def _splits_of_individuals(study: Study, trait: Trait) -> Splits:
    """Return splits with a fold for each individual, which trains wherever a record of it does."""
    splits = trait.splits
    if splits.environment is None:  # each individual's records are then in one fold
        last_record = study.last_record(trait.has_value)
        fold = np.where(last_record >= 0, splits.fold[last_record], splits.n_folds)
        return replace(splits, fold=fold)
    rows_by_fit = [trait.training_rows(fit) for fit in range(splits.n_fits)]
    return Splits.of_training_sets(np.array([study.individuals_with(rows) for rows in rows_by_fit]))


def _fit_full_model(
    genotypes: Genotypes, study: Study, trait: Trait, genetics: Genetics, split: int
) -> _MixedFit:
    """Return one split's mixed model with all its terms, and any interactions that it supports.

    The last split is the final fit. It also gets reliabilities, and the kernel that predicts new
    samples.
    """
    terms = terms_of_model(study, genetics)
    blup, [components] = solve_split(study, [trait], terms, split)
    residual_variance = blup.model.records[0].residual_variance
    found = find_interactions(genotypes, blup)
    if found:
        del blup  # so that two models' matrices are never held at once
        read = dosage_reader(genotypes)
        extended = study.with_covariates(
            np.column_stack([term.interaction.values(read) for term in found])
        )
        blup, [components] = solve_split(extended, [trait], terms, split)
    warn_if_unsettled(trait, components)
    full = _MixedFit.of(blup, components, genetics, study, trait, split)
    if found:
        columns = extended.individuals.covariates[:, study.n_covariates :]
        full = _with_interactions(
            replace(full, residual_variance=residual_variance), found, columns
        )
    if split < trait.splits.n_fits - 1:
        return full
    effects = with_kernel_and_reliability(full.effects, blup, 0, genetics.kinship)
    return replace(full, effects=effects)


def _with_interactions(full: _MixedFit, found: list[FoundTerm], columns: np.ndarray) -> _MixedFit:
    """Return the fit with its last fixed effects shrunk, and moved to the non-additive values.

    They are the effects of the terms that were `found`, whose `columns` are individuals × terms.
    """
    fixed, estimates = np.split(full.effects.fixed, [-len(found)])
    coefficients = estimates * [term.shrinkage for term in found]
    values = columns @ coefficients
    effects = replace(
        full.effects,
        fixed=fixed,
        nonadditive=full.effects.nonadditive + values,
        interactions=[
            term.interaction.scaled(coefficient)
            for term, coefficient in zip(found, coefficients, strict=True)
        ],
    )
    return replace(full, effects=effects, interaction_values=values)


def _targets(full: _MixedFit) -> np.ndarray:
    """Return each genotyped individual's mean training value, less the fixed and random effects.

    Any interactions are taken off too. An individual without a training record gets NaN.
    """
    study = full.study
    nongenetic_part = linear_predictor(Fit(full.effects.fixed, full.effects.random), study)
    is_training = full.trait.training_rows(full.split)
    adjusted = np.where(is_training, full.trait.values - nongenetic_part, np.nan)
    targets = study.individual_means(adjusted)
    if full.interaction_values is not None:
        targets -= full.interaction_values
    return targets[: study.individuals.n_genotyped]


def _fit_plain_gblup(
    genotyped_study: Study, target_trait: Trait, genetics: Genetics, split: int
) -> _MixedFit:
    """Return one split's GBLUP, with additive genomic relationships as its only term.

    `target_trait` has one value for each genotyped individual: its mean, less the full mixed
    model's fixed and random effects.
    """
    n_genotyped = len(genotyped_study.individuals)
    kinship = genetics.kinship[:n_genotyped, :n_genotyped]
    genomic = replace(genetics, kinship=kinship, single_step=None)
    term = GenomicTerm(genotyped_study, genomic)
    blup, [components] = solve_split(genotyped_study, [target_trait], [term], split)
    return _MixedFit.of(blup, components, genomic, genotyped_study, target_trait, split)


def _of_all_individuals(gain: np.ndarray, genetics: Genetics) -> np.ndarray:
    """Return the genotyped individuals' gain, followed by what it implies for the others."""
    if genetics.single_step:
        return genetics.single_step.imputation.extend(gain)
    return np.pad(gain, (0, len(genetics.kinship) - len(gain)))


def _with_additive_gain(full: _MixedFit, gain: np.ndarray) -> Fit:
    """Return the full mixed model's effects, with `gain` added to the additive genetic values.

    `gain` is the Bayesian regression's value less plain GBLUP's, for each individual. The fixed
    effects give up the part of it that they can express, lest it count twice.
    """
    study = full.study
    rows = full.trait.training_rows(full.split)
    cross_products = gain[study.records.individual[rows]] @ study.design[rows]
    shared_with_fixed = FixedEffects.fit(study.design, rows).solve(cross_products)
    return replace(
        full.effects,
        fixed=full.effects.fixed - shared_with_fixed,
        additive=full.effects.additive + gain,
    )


def _with_weights_and_map(
    fit: Fit, genotypes: Genotypes, full: _MixedFit, plain: _MixedFit, bayes: TargetFits
) -> Fit:
    """Return the blend's final fit with its variants' effects, its variances and its map.

    The effects are the `full` mixed model's, plus those of `bayes`, less `plain` GBLUP's. The
    variance components are the full model's. The map is `bayes`'s inclusion probabilities and
    regions.
    """
    coefficients = full.genomic_coefficients - plain.genomic_coefficients
    [full_less_plain_weights] = variant_weights(genotypes, [coefficients])
    return replace(
        fit,
        weights=full_less_plain_weights + bayes.weights(),
        inclusion=bayes.inclusion(),
        regions=bayes.regions(),
        tables={"variance": full.components.rows()},
    )


def _left_out_values(full: _MixedFit, plain: _MixedFit, bayes: TargetFits) -> np.ndarray:
    """Return each training individual's prediction by the blend, had its own records been unknown.

    It is the `full` mixed model's, plus `bayes`'s less `plain` GBLUP's for the genotyped
    individuals, who alone trained these two.
    """
    values = full.left_out_values.copy()
    positions = np.searchsorted(full.trained, plain.trained)
    values[positions] += bayes.left_out_values(full.split) - plain.left_out_values
    if full.interaction_values is not None:  # so few effects hardly move with one individual
        values += full.interaction_values[full.trained]
    return values
