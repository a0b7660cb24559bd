"""`gblup`: the mixed model of one trait, or of several together, fitted to each training set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from genofit.models.fit import Fit
from genofit.models.gblup.blup import Blup
from genofit.models.gblup.confounding import warn_of_doubtful_kernel
from genofit.models.gblup.correlations import correlation_rows
from genofit.models.gblup.final import (
    genomic_coefficients,
    variant_weights,
    with_kernel_and_reliability,
)
from genofit.models.gblup.term import Genetics
from genofit.models.gblup.terms import terms_of_model
from genofit.models.gblup.training import (
    calibrate_blup,
    calibrated_effects,
    solve_split,
    warn_if_unsettled,
)
from genofit.models.gblup.variances import VarianceComponents
from genofit.progress import progress
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.study.trait import Trait


def fit_gblup(
    genotypes: Genotypes, study: Study, traits: Sequence[Trait], genetics: Genetics
) -> Iterator[list[Fit]]:
    """Yield for each trait a fit for each of its splits. Several traits make one joint model.

    The fits are mixed models on the genomic relationships in `genetics`. The last split is the
    final fit, which also gets reliabilities, tables and any variant effects.
    """
    terms = terms_of_model(study, genetics)
    n_splits = traits[0].splits.n_fits
    final_split = n_splits - 1
    fits_by_split = []
    for split in progress(range(n_splits), n_splits, f"Training sets of {traits[0].name}"):
        blup, alone = solve_split(study, traits, terms, split)
        for trait, components in zip(traits, alone, strict=True):
            warn_if_unsettled(trait, components)
        if split != final_split:
            fits_by_split.append(calibrated_effects(blup, study, traits, split))
            del blup  # so that two splits' matrices are never held at once

    for index, linear_fit in enumerate(
        _final_fits(genotypes, study, traits, genetics, blup, alone)
    ):
        final_fit = calibrate_blup(linear_fit, blup, study, traits, index, final_split)
        yield [*(fits[index] for fits in fits_by_split), final_fit]


def _final_fits(
    genotypes: Genotypes,
    study: Study,
    traits: Sequence[Trait],
    genetics: Genetics,
    blup: Blup,
    alone: Sequence[VarianceComponents],
) -> Iterator[Fit]:
    """Yield each trait's final fit, with its variant effects, reliabilities and tables.

    `blup` is the solved model of all training records, and `alone` has each trait's variances from
    a model of that trait by itself. A binary trait's fit is not yet in log-odds. The fits come one
    at a time, since each holds a matrix of individuals × individuals.
    """
    indices = range(len(traits))
    weights = None
    if genetics.has_additive:
        coefficients = [
            genomic_coefficients(blup, index, genetics, genotypes.n_samples) for index in indices
        ]
        weights = variant_weights(genotypes, coefficients)
    correlations = correlation_rows(blup, [trait.name for trait in traits])
    for index in indices:
        # A joint model too shows the components of each trait alone, as those have intervals.
        tables = {"variance": alone[index].rows()}
        warn_of_doubtful_kernel(traits[index].name, tables["variance"])
        if len(traits) > 1:
            tables["correlations"] = correlations[index]
        fit = blup.effects(index)
        if hybrids := study.individuals.hybrids:
            from genofit.models.hybrids.final import with_hybrid_fit

            fit = with_hybrid_fit(fit, blup, index, hybrids, genetics.kinship)
        else:
            fit = with_kernel_and_reliability(fit, blup, index, genetics.kinship)
        yield replace(fit, weights=None if weights is None else weights[index], tables=tables)
