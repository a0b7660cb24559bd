"""`open_genotypes` gives a lazy array that behaves as pandas-plink's does."""

import cloudpickle
import numpy as np
import pytest
from cohorts import random_calls, write_fileset
from distributed import Client
from pandas_plink import read_plink1_bin
from stores import convert

from genofit import open_genotypes


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Return a folder with the fileset g and its store s.zarr, and their calls."""
    folder = tmp_path_factory.mktemp("lazy")
    calls = random_calls(np.random.default_rng(0), 1100, 1500)
    write_fileset(folder / "g", calls, n_chromosomes=12)
    convert(folder / "g", folder / "s.zarr")
    return folder, calls


def subset(genotypes):
    """Return 1,000 samples × 100 variants of chromosome 11, with the mean for missing calls."""
    chosen = genotypes.isel(sample=slice(1000)).sel(variant=genotypes.chrom == "11")
    chosen = chosen.isel(variant=slice(100))
    return chosen.fillna(chosen.mean("sample"))


@pytest.mark.parametrize("source", ["g.bed", "g", "s.zarr"])
def test_names_and_values_are_those_of_pandas_plink(files, source):
    genotypes = open_genotypes(files[0] / source)
    expected = read_plink1_bin(str(files[0] / "g.bed"), ref="a0", verbose=False)
    assert (genotypes.dims, genotypes.dtype) == (expected.dims, expected.dtype)
    np.testing.assert_array_equal(genotypes, expected)
    for name in ("sample", "variant", "fid", "iid", "chrom", "snp", "pos", "a0", "a1"):
        assert genotypes[name].values.tolist() == expected[name].values.tolist()


@pytest.mark.parametrize(
    "key", [np.s_[::-3, 7], np.s_[5, 990:1010], np.s_[[9, 2, 2], ::400], np.s_[3:3, :4]]
)
def test_any_indexing_works(files, key):
    np.testing.assert_array_equal(open_genotypes(files[0] / "s.zarr")[key], files[1][key])


@pytest.mark.slow
def test_the_subset_computes_on_real_workers(files):
    calls = files[1][:1000, 1250:1350]
    expected = np.where(np.isnan(calls), np.nanmean(calls, axis=0), calls)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        for source in ("g.bed", "s.zarr"):
            computed = subset(open_genotypes(files[0] / source)).compute()
            np.testing.assert_allclose(computed, expected, rtol=1e-5)


@pytest.mark.slow
def test_the_graph_is_small_however_large_the_bed(tmp_path):
    n_samples = 200_000
    n_variants = 240_000
    (tmp_path / "g.fam").write_text("".join(f"f s{i} 0 0 0 -9\n" for i in range(n_samples)))
    (tmp_path / "g.bim").write_text(
        "".join(f"{1 + j // 20_000} v{j} 0 {j} A G\n" for j in range(n_variants))
    )
    with (tmp_path / "g.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        bed.truncate(3 + n_variants * n_samples // 4)  # 12 GB, of which no disk holds any
    chosen = subset(open_genotypes(tmp_path / "g.bed"))
    assert len(cloudpickle.dumps(chosen.data.dask)) < 1e6
    assert float(chosen.sum()) == 2 * 1000 * 100
