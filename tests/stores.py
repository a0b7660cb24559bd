"""Stores and selections made through the package, without Snakemake."""

import numpy as np
from cohorts import write_fileset

from genofit.inputs.plink import read_cohort
from genofit.selection.genotypes import Genotypes
from genofit.selection.quality import variant_statistics
from genofit.store.bed import Beds
from genofit.store.convert import convert_shard, finalise_store
from genofit.store.create import init_store
from genofit.store.identity import identify
from genofit.store.layout import Layout
from genofit.store.reader import Store


def convert(prefix, path, tiles=None):
    """`tiles` gives the variants and samples of a tile, and the variants of a shard."""
    cohort = read_cohort(prefix if isinstance(prefix, list) else str(prefix))
    shape = len(cohort.variants), len(cohort.samples)
    layout = Layout(*shape, *tiles) if tiles else Layout.for_shape(*shape)
    init_store(path, cohort, identify(cohort.filesets), layout)
    store = Store(path)
    for shard in range(layout.n_shards):
        convert_shard(store, Beds(tuple(cohort.filesets), shape[1]), shard)
    finalise_store(store)
    return store


def genotypes_of(folder, calls, tiles=None):
    write_fileset(folder / "cohort", calls)
    store = convert(folder / "cohort", folder / "store.zarr", tiles)
    variants, samples = map(np.arange, store.shape)
    statistics = variant_statistics(store, variants, samples)
    return Genotypes(store, variants, samples, statistics.mean, statistics.scale)
