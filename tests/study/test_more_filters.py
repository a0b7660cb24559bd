"""Filters by count, Hardy-Weinberg, information and region, against plink2."""

import numpy as np
import pandas as pd
import pytest
from cohorts import write_fileset
from exports import plink2, write_dosage_vcf
from stores import convert

from genofit.errors import UserError
from genofit.study.filters import Sieve, barred_variants, filter_variants
from genofit.study.hardy_weinberg import exact_p
from genofit.study.quality import filter_variant_calls, variant_counts
from genofit.tables.covariates import read_covariates
from genofit.tables.samples import named_samples

NONE = dict.fromkeys(("min_maf", "min_mac", "min_hwe_p", "min_info"), 0) | {"max_missing": 1}
UNSET = dict.fromkeys(("chromosomes", "regions", "exclude_regions", "extract", "exclude", "first"))


def inbred_calls(n, m):
    rng = np.random.default_rng(1)
    one, two = rng.random((2, n, m)) < rng.uniform(0.02, 0.9, m)
    calls = one + 1.0 * np.where(rng.random((n, m)) < rng.uniform(0, 0.3, m), one, two)
    return np.where(rng.random((n, m)) < 0.05, np.nan, calls)


def kept(store, samples, **settings):
    sieve, everything = Sieve("variant", store.shape[0]), np.arange(store.shape[0])
    counts, autosomal = variant_counts(store, everything, samples), store.read_variants().autosomal
    filter_variant_calls(sieve, NONE | settings, counts, len(samples), store.ploidy, autosomal)
    return [f"v{j}" for j in sieve.kept]


@pytest.mark.parametrize("n", [30, 5000])
def test_the_exact_test_equals_plink2s(tmp_path, n):
    write_fileset(tmp_path / "x", calls := inbred_calls(n, 100))
    plink2("--bfile", tmp_path / "x", "--hardy", "--out", tmp_path / "x")
    found = exact_p(*((calls == call).sum(axis=0) for call in (1, 0, 2)))
    np.testing.assert_allclose(found, pd.read_csv(tmp_path / "x.hardy", sep="\t").P, rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "setting", "flag"),
    [
        ("bed", {"min_mac": 100}, ["--mac", 100]),
        ("bed", {"min_hwe_p": 0.01}, ["--hwe", 0.01]),
        ("vcf", {"min_mac": 100}, ["--mac", 100]),
        ("vcf", {"min_hwe_p": 0.01}, ["--hwe", 0.01]),
        ("vcf", {"min_info": 0.8}, ["--mach-r2-filter", 0.8, 3]),
    ],
)
def test_a_filter_keeps_what_plink2_keeps(tmp_path, kind, setting, flag):
    calls, path = inbred_calls(200, 60), tmp_path / f"x.{kind}"
    if kind == "bed":
        write_fileset(tmp_path / "x", calls)
    else:
        blur = np.linspace(0, 0.4, 60) * np.random.default_rng(2).integers(2, size=calls.shape)
        dosages = np.rint(8 * (calls + blur * (np.nanmean(calls, axis=0) - calls))) / 8
        write_dosage_vcf(path, [f"s{n}" for n in range(200)], dosages)
    source = ["--bfile", tmp_path / "x"] if kind == "bed" else ["--vcf", path, "dosage=DS"]
    plink2(*source, *flag, "--write-snplist", "--out", tmp_path / "x")
    expected, store = (tmp_path / "x.snplist").read_text().split(), convert(path, tmp_path / "s")
    assert 5 < len(expected) < 58
    assert kept(store, np.arange(200), **setting) == expected


def test_a_subset_of_dosages_is_counted_as_the_whole_is(tmp_path):
    dosages, names = np.random.default_rng(1).uniform(0, 2, (40, 9)), [f"s{n}" for n in range(40)]
    whole = convert(write_dosage_vcf(tmp_path / "a.vcf", names, dosages), tmp_path / "a")
    part = convert(write_dosage_vcf(tmp_path / "b.vcf", names[:25], dosages[:25]), tmp_path / "b")
    variants, samples = np.arange(9), np.arange(25)
    np.testing.assert_array_equal(variant_counts(whole, variants, samples), part.counts(variants))


def test_ranges_and_excluded_regions(tmp_path):
    write_fileset(
        tmp_path / "x", inbred_calls(9, 6), chromosome=["1", "chr2", "2", "10", "X", "1-2"]
    )
    variants = convert(tmp_path / "x", tmp_path / "s").read_variants()

    def chosen(**settings):
        return filter_variants(UNSET | settings, variants).kept.tolist()

    assert chosen(chromosomes=["chr2-chr22", "X"]) == [1, 2, 3, 4]
    assert chosen(chromosomes=["1-2"]) == [5]
    regions = {"exclude_regions": ["2:3000-3000", "6:1-9"]}
    assert chosen(**regions) == [0, 1, 3, 4, 5]
    assert np.flatnonzero(barred_variants(UNSET | regions, variants)).tolist() == [2]
    with pytest.raises(UserError, match='no variant lies on chromosome "3-9"'):
        chosen(chromosomes=["3-9"])


def test_covariates_from_several_tables(tmp_path):
    samples = named_samples(tmp_path, ["a", "b", "c"])
    (one := tmp_path / "one.tsv").write_text("IID age\na 30\nb 40\nc 50\n")
    (two := tmp_path / "two.csv").write_text("site,weight,Taxa\nx,3.5,c\ny,1.5,a\n")
    found = read_covariates({"file": [one, two], "columns": ["weight", "age"]}, samples)
    np.testing.assert_array_equal(
        [each.values for each in found], [[1.5, np.nan, 3.5], [30, 40, 50]]
    )
    with pytest.raises(UserError, match='both have "age"'):
        read_covariates({"file": [one, one]}, samples)
