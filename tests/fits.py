"""A whole fit of one built-in model, without Snakemake."""

from dataclasses import replace

from genofit.models.method import Allowance
from genofit.models.registry import method_of, read_models
from genofit.study.chunks import assign_chunks

DEFAULTS = {
    "estimator": None,
    "params": {},
    "grid": {},
    "scoring": None,
    "stack": True,
    "scores": [],
}


def method_named(estimator, **params):
    settings = read_models({estimator: DEFAULTS | {"params": params}})[estimator]
    return method_of(estimator, settings)


def fit_traits(estimator, genotypes, study, traits, folder, **params):
    """For each trait, a `Fit` for each of its splits."""

    def kinship():
        z = genotypes.standardised()
        return z.T @ z / len(z)

    allowance = Allowance(folder / estimator, 1, 1, 10_000, kinship)
    return list(method_named(estimator, **params).fit(genotypes, study, traits, allowance))


def fit(estimator, genotypes, contig, study, trait, folder, chunks="auto"):
    genotypes = replace(genotypes, contig=contig, chunk=assign_chunks(contig, chunks))
    return fit_traits(estimator, genotypes, study, [trait], folder)[0]
