"""A store holds exactly the calls of its source."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from cohorts import random_calls, read_calls, write_fileset
from needs import COHORTS, cohort, program
from stores import convert

from genofit import open_genotypes
from genofit.genotypes.counts import VariantStatistics


def as_stored(calls):
    """Return samples × variants with NaN as a store holds them: transposed, with -1 for NaN."""
    return np.nan_to_num(calls, nan=-1).astype(np.int8).T


@pytest.mark.parametrize("seed", range(12))
def test_random_shapes_read_back_call_for_call(tmp_path, seed):
    rng = np.random.default_rng(seed)
    # The seeds cover every way to fill the last byte of a bed's row.
    n_samples = 4 * rng.integers(0, 20) + seed % 4 + 1
    n_variants = rng.integers(1, 90)
    calls = random_calls(rng, n_samples, n_variants, missing=0.1)
    write_fileset(tmp_path / "g", calls)
    store = convert(tmp_path / "g", tmp_path / "s.zarr", tiles=(7, 16, 21))

    by_zarr = xr.open_zarr(store.path, chunks={})["call_dosage"]
    assert by_zarr.dtype == np.int8
    np.testing.assert_array_equal(by_zarr, as_stored(calls))
    variants = np.flatnonzero(rng.random(n_variants) < 0.6)
    samples = np.flatnonzero(rng.random(n_samples) < 0.6)
    np.testing.assert_array_equal(
        store.read(variants, samples), as_stored(calls)[variants][:, samples]
    )


@pytest.mark.parametrize("name", COHORTS)
@pytest.mark.slow
def test_real_cohorts_equal_bed_reader(tmp_path, name):
    prefix = cohort(name) / "genotypes"
    store = convert(prefix, tmp_path / "s.zarr")
    expected = as_stored(read_calls(prefix))
    np.testing.assert_array_equal(xr.open_zarr(store.path, chunks=None)["call_dosage"], expected)
    np.testing.assert_array_equal(store.read(*map(np.arange, store.shape)), expected)


def test_the_counted_allele_is_the_one_that_plink2_counts(tmp_path):
    write_fileset(tmp_path / "g", random_calls(np.random.default_rng(0), 30, 10))
    (tmp_path / "alleles").write_text("".join(f"v{j} A\n" for j in range(10)))
    options = "--bfile g --export A --export-allele alleles --out exported"
    subprocess.run([program("plink2"), *options.split()], cwd=tmp_path, check=True)
    exported = pd.read_csv(tmp_path / "exported.raw", sep="\t").iloc[:, 6:].to_numpy()

    dataset = xr.open_zarr(convert(tmp_path / "g", tmp_path / "s.zarr").path, chunks=None)
    np.testing.assert_array_equal(dataset["call_dosage"], as_stored(exported))
    assert dataset["variant_allele"].values[:2].tolist() == [["G", "A"], ["C", "A"]]
    assert dataset["sample_family_id"].values[3] == "f1"


def test_filesets_in_another_sample_order_are_aligned(tmp_path):
    rng = np.random.default_rng(1)
    calls = random_calls(rng, 21, 30)
    order = rng.permutation(21)
    write_fileset(tmp_path / "a", calls[:, :13])
    names = {"fid": [f"f{i // 3}" for i in order], "iid": [f"s{i}" for i in order]}
    write_fileset(tmp_path / "b", calls[order, 13:], chromosome=["2"] * 17, **names)
    store = convert([str(tmp_path / "a"), str(tmp_path / "b")], tmp_path / "s.zarr", (5, 8, 10))
    np.testing.assert_array_equal(store.read(np.arange(30), np.arange(21)), as_stored(calls))


def test_recorded_counts_give_each_variants_mean_and_spread(tmp_path):
    calls = random_calls(np.random.default_rng(2), 50, 40, missing=0.2)
    write_fileset(tmp_path / "g", calls)
    store = convert(tmp_path / "g", tmp_path / "s.zarr", (7, 16, 21))
    statistics = VariantStatistics.from_counts(store.counts(np.arange(40)), 50)
    mean = np.nanmean(calls, axis=0)
    np.testing.assert_allclose(statistics.mean, mean)
    np.testing.assert_allclose(statistics.scale, np.where(np.isnan(calls), mean, calls).std(axis=0))
    np.testing.assert_allclose(statistics.missing, np.isnan(calls).mean(axis=0))


def test_converting_again_changes_no_file(tmp_path):
    write_fileset(tmp_path / "g", random_calls(np.random.default_rng(3), 10, 30))

    def times_after_converting():
        path = convert(tmp_path / "g", tmp_path / "s.zarr", (5, 8, 10)).path
        return {file: file.stat().st_mtime_ns for file in path.rglob("*")}

    assert times_after_converting() == times_after_converting()


def test_a_store_of_format_1_still_opens_whole(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "format1.tar.gz", tmp_path)
    old = open_genotypes(tmp_path / "store.zarr")
    bed = open_genotypes(tmp_path / "cohort")
    xr.testing.assert_identical(old.compute(), bed.compute())
    np.testing.assert_array_equal(old, read_calls(tmp_path / "cohort"))
