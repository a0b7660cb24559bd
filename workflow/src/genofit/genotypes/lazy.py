"""Genotypes on disk as lazy xarray objects, whose tasks carry paths and offsets."""

import atexit
import copy
import math
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
import yaml

from genofit.config.schema import read_section
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.dosages import dtype_of
from genofit.genotypes.formats import open_cohort
from genofit.genotypes.source import Source
from genofit.genotypes.store import convert
from genofit.genotypes.store.identity import check_identity, check_vacant, identify
from genofit.genotypes.store.layout import Layout, is_started
from genofit.genotypes.store.reader import Store
from genofit.home import SCHEMA

# Slicing a dask array lists every block that it keeps. This bounds that list for any bed.
MAX_VARIANT_BLOCKS = 1000
# The entries of `genotype_options` that name files.
PATH_OPTIONS = ("map", "samples")


@dataclass(frozen=True)
class Window:
    """Chosen variants × samples of genotypes on disk, as an array that dask can slice."""

    source: Source | Cohort
    variants: np.ndarray | range  # ascending indices into the source
    samples: np.ndarray | range
    with_nan: bool = False  # whether a missing call is NaN, rather than -1
    ndim: int = 2

    @property
    def dtype(self) -> np.dtype:
        """Return the type of the values that indexing gives."""
        return np.dtype(np.float32 if self.with_nan else dtype_of(self.source.holds))

    @property
    def shape(self) -> tuple[int, int]:
        """Return the numbers of chosen variants and samples."""
        return len(self.variants), len(self.samples)

    def __getitem__(self, key: tuple[slice | int, slice | int]) -> np.ndarray:
        """Read the genotypes that a slice or an integer on each axis selects, as NumPy would."""
        variant_key, sample_key = key
        variants = np.asarray(self.variants[variant_key], int)
        samples = np.asarray(self.samples[sample_key], int)
        # A source reads only ascending indices, so a backward slice is read forward and turned.
        calls = self.source.read(np.sort(variants.ravel()), np.sort(samples.ravel()))
        if _is_descending(variants):
            calls = calls[::-1]
        if _is_descending(samples):
            calls = calls[:, ::-1]
        # An integer drops its axis.
        calls = calls.reshape(variants.shape + samples.shape)
        if self.with_nan:
            return np.where(calls < 0, np.float32("nan"), calls)
        return calls

    def lazy(self, chunks: Any) -> xr.DataArray:
        """Return the window as a lazy array of variant × sample, in dask's `chunks`."""
        meta = np.empty((0, 0), self.dtype)
        array = da.from_array(self, chunks, name=False, fancy=False, meta=meta)
        return xr.DataArray(array, dims=("variant", "sample"))


def open_genotypes(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    store: str | os.PathLike[str] | None,
    options: dict[str, Any],
) -> xr.DataArray:
    """Return genotypes as a lazy, labelled array of sample × variant, with NaN where missing.

    If a `store` is named, they are first converted into it. Without one, files that can only be
    read from their start are converted into a temporary store.
    """
    paths = [path] if isinstance(path, str | os.PathLike) else path
    cohort = open_cohort(
        [os.fspath(entry) for entry in paths], options=_with_absolute_paths(_checked(options))
    )
    if store or not all(source.seeks for source in cohort.sources):
        store_path = Path(store or _temporary_folder())
        cohort = Cohort([_convert(cohort, store_path)])
    # The copy has absolute paths. The working folder may change before anything is computed.
    unlabelled = copy.deepcopy(cohort)
    n_variants, n_samples = unlabelled.shape
    layout = Layout.for_shape(n_variants, n_samples)
    shards_per_block = math.ceil(layout.n_shards / MAX_VARIANT_BLOCKS)
    block_shape = (shards_per_block * layout.shard_variants, layout.tile_samples)
    window = Window(unlabelled, range(n_variants), range(n_samples), with_nan=True)
    genotypes = window.lazy(block_shape).T
    return genotypes.rename("genotype").assign_coords(_coordinates(cohort))


def _is_descending(indices: np.ndarray) -> bool:
    """Return whether sorted indices run backwards. A single index does not."""
    return bool(indices.size > 1 and indices[0] > indices[1])


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    """Return `genotype_options` as the config's schema reads them, or raise a ConfigError."""
    if not options:
        return options
    if isinstance(options.get("missing"), set | frozenset | range | np.ndarray):
        options = options | {"missing": list(options["missing"])}
    schema = yaml.safe_load(SCHEMA.read_bytes())["properties"]["genotype_options"]
    del schema["properties"]["convert"]  # a lazy array has all of its source
    return read_section(options, schema, "genotype_options")


def _with_absolute_paths(options: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of `genotype_options` in which the paths are absolute."""
    options = dict(options)
    for name in PATH_OPTIONS:
        if options.get(name):
            options[name] = str(Path(options[name]).absolute())
    return options


def _coordinates(cohort: Cohort) -> dict[str, Any]:
    """Return a cohort's labels as xarray coordinates, under the names that pandas-plink uses."""
    samples = cohort.samples
    chrom, position, ids, effect_allele, other_allele = cohort.variants.columns
    return {
        "sample": samples.iid,
        "variant": np.array([f"variant{index}" for index in range(len(ids))], object),
        "fid": ("sample", samples.fid),
        "iid": ("sample", samples.iid),
        "chrom": ("variant", chrom),
        "pos": ("variant", position),
        "snp": ("variant", ids),
        "a0": ("variant", effect_allele),
        "a1": ("variant", other_allele),
    }


def _convert(cohort: Cohort, path: Path) -> Store:
    """Return the finished store of a cohort at `path`, writing whatever it still lacks."""
    from genofit.genotypes.store.create import init_store  # zarr is slow to import

    if not is_started(path):
        check_vacant(path)
    identity = identify(cohort)
    n_variants, n_samples = cohort.shape
    init_store(path, cohort, identity, Layout.for_shape(n_variants, n_samples))
    store = Store(path)
    check_identity(store, cohort, identity)
    convert.convert_stretch(store, cohort, range(store.layout.n_shards))
    convert.finalise_store(store)
    return store


def _temporary_folder() -> str:
    """Return a new folder that is removed when Python exits."""
    folder = tempfile.mkdtemp(prefix="genofit-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
