"""What only the fit on all training hybrids has: reliabilities, and what predicts other pairs."""

from dataclasses import replace

import numpy as np

from genofit.models.fit import Fit
from genofit.models.gblup.blup import Blup
from genofit.models.gblup.term import Role
from genofit.models.hybrids.hybrid_fit import HybridFit
from genofit.models.hybrids.paired_lines import PairedLines
from genofit.models.hybrids.pools import pools_of
from genofit.models.hybrids.terms import GcaTerm
from genofit.study.hybrids import Hybrids


def with_hybrid_fit(fit: Fit, blup: Blup, trait: int, hybrids: Hybrids, kinship: np.ndarray) -> Fit:
    """Return the trait's fit with each hybrid's reliability, and with its `HybridFit`.

    `trait` is an index among the traits of the solved model `blup`, and `kinship` is of all lines.
    """
    model = blup.model
    gca_variances = np.zeros(2)
    for term, variance in model.genetic.nonzero():
        if isinstance(term, GcaTerm):
            gca_variances[list(term.sides)] = variance
    sca = model.genetic.of_role(Role.NONADDITIVE)
    alpha = blup.genetic_coefficients(trait)
    parents = hybrids.among_parents
    hybrid_fit = HybridFit(
        pools_of(hybrids, kinship),
        gca_variances,
        sca_variance=float(sca.variances.sum()),
        recorded=parents,
        trained=parents[model.trained],
        alpha=alpha,
        mean_sca=float(sca.mean_covariances(model.trained) @ alpha),
        precision=blup.genetic_precision(trait),
    )
    of_study = PairedLines.of_parents(hybrid_fit.pools).fit_of_pairs(hybrid_fit, parents)
    return replace(fit, hybrid_fit=hybrid_fit, reliability=of_study.reliability)
