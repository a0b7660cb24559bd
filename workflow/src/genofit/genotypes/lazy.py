"""Beds and stores as lazy xarray objects, whose tasks carry paths and offsets."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from genofit.errors import UserError
from genofit.genotypes.cohort import read_cohort
from genofit.genotypes.indexing import Calls
from genofit.genotypes.plink.bed import Beds
from genofit.genotypes.store import layout as names
from genofit.genotypes.store.layout import Layout
from genofit.genotypes.store.reader import Store

# Slicing a dask array lists every block that it keeps. This bounds that list for any bed.
MAX_VARIANT_BLOCKS = 1000


@dataclass(frozen=True)
class Window:
    """Chosen rows and columns of genotypes on disk, as the array that dask slices."""

    source: Calls
    variants: np.ndarray | range
    samples: np.ndarray | range
    dtype: np.dtype = np.dtype(np.int8)  # noqa: RUF009
    ndim: int = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.variants), len(self.samples)

    def __getitem__(self, key: tuple[slice | int, slice | int]) -> np.ndarray:
        wanted = [np.asarray(self.variants[key[0]], int), np.asarray(self.samples[key[1]], int)]
        flipped = [
            axis for axis, index in enumerate(wanted) if index.size > 1 and index[0] > index[1]
        ]
        calls = self.source.read(*(np.sort(index.ravel()) for index in wanted))
        calls = np.flip(calls, flipped).reshape(wanted[0].shape + wanted[1].shape)
        if self.dtype == np.int8:
            return calls
        return np.where(calls < 0, self.dtype.type("nan"), calls.astype(self.dtype))

    def lazy(self, chunks: Any) -> xr.DataArray:
        meta = np.empty((0, 0), self.dtype)
        array = da.from_array(self, chunks, name=False, fancy=False, meta=meta)
        return xr.DataArray(array, dims=("variant", "sample"))


def open_genotypes(path: str | os.PathLike[str]) -> xr.DataArray:
    source, coordinates = _open_store(Path(path)) if Path(path).is_dir() else _open_bed(path)
    n_variants, n_samples = source.shape
    layout = Layout.for_shape(n_variants, n_samples)
    shards = math.ceil(layout.n_shards / MAX_VARIANT_BLOCKS)
    window = Window(source, range(n_variants), range(n_samples), np.dtype(np.float32))
    genotypes = window.lazy((shards * layout.shard_variants, layout.tile_samples)).T
    labels = np.array([f"variant{index}" for index in range(n_variants)], object)
    along = {
        name: ("sample" if name in ("fid", "iid") else "variant", values)
        for name, values in coordinates.items()
    }
    indexes = {"sample": coordinates["iid"], "variant": labels}
    return genotypes.rename("genotype").assign_coords(indexes | along)


def _open_bed(path: str | os.PathLike[str]) -> tuple[Calls, dict[str, Any]]:
    cohort = read_cohort(os.fspath(path))
    samples, variants = cohort.samples, cohort.variants
    # Workers may start in another folder.
    filesets = tuple(replace(f, bed=f.bed.absolute()) for f in cohort.filesets)
    return Beds(filesets, len(samples)), {
        "fid": samples.fid,
        "iid": samples.iid,
        "chrom": np.array(variants.contigs, object)[variants.contig],
        "snp": variants.id,
        "pos": variants.position,
        "a0": variants.effect_allele,
        "a1": variants.other_allele,
    }


def _open_store(path: Path) -> tuple[Calls, dict[str, Any]]:
    if not names.is_finalised(path):
        raise UserError(
            f"{path}: this folder is not a finished genofit store.\n"
            "Give the path of a .bed, or let the workflow finish converting."
        )
    store = Store(path.absolute())
    store.check_files()
    dataset = xr.open_zarr(path, chunks=None, drop_variables=["call_dosage"])

    def text(name: str) -> np.ndarray:
        return dataset[name].to_numpy().astype(object)

    alleles = text("variant_allele")
    return store, {
        "fid": text("sample_family_id"),
        "iid": text("sample_id"),
        "chrom": text("contig_id")[dataset["variant_contig"].to_numpy()],
        "snp": text("variant_id"),
        "pos": dataset["variant_position"].to_numpy(),
        "a0": alleles[:, 1],
        "a1": alleles[:, 0],
    }
