"""A whole fit of one built-in model, without Snakemake."""

from dataclasses import replace

import numpy as np

from genofit.costs import Tiling
from genofit.models import kinship
from genofit.models.chunked.assemble import assemble
from genofit.models.chunked.chunk_file import TraitFits, write_fits
from genofit.models.chunked.method import ChunkMethod
from genofit.models.method import Allowance
from genofit.models.registry import method_of, read_models
from genofit.study.chunks import assign_chunks, group_indices

DEFAULTS = {"estimator": None, "params": {}, "grid": {}, "scoring": None, "stack": True}


def fit_genome(estimator, genotypes, study, traits, folder, **params):
    settings = read_models({estimator: DEFAULTS | {"params": params}})[estimator]
    folder.mkdir(exist_ok=True)
    z = genotypes.standardised()
    np.save(folder / kinship.FILE, z.T @ z)
    allowance = Allowance(folder / estimator, 1, 1, 10_000, [folder])
    return list(method_of(estimator, settings).fit(genotypes, study, traits, allowance))


def fit(estimator, genotypes, contig, study, trait, folder, chunks="auto"):
    method = method_of(estimator, read_models({estimator: DEFAULTS})[estimator])
    if not isinstance(method, ChunkMethod):
        return fit_genome(estimator, replace(genotypes, contig=contig), study, [trait], folder)[0]
    members = group_indices(assign_chunks(contig, chunks))
    calibrates = trait.binary and not method.abilities([trait]).log_odds
    nesting = method.nesting(study.splits.n_folds, len(members), calibrates)
    fitter = method.fitter(study, [trait], nesting, Tiling(10_000, 1))
    paths = [folder / estimator / str(chunk) for chunk in range(len(members))]
    for chunk, own in enumerate(members):
        fits = [(trait.name, each, {}) for _, each in fitter.fit(genotypes.subset(own), chunk)]
        write_fits(paths[chunk], fits, with_arrays=True)
    everything = [np.arange(len(members))]
    return assemble(study, trait, TraitFits(paths, trait.name), members, everything).prediction
