"""Reading summary statistics as the usual programs write them, and putting them on a cohort."""

import subprocess
from functools import cache

import numpy as np
import pandas as pd
import pytest
from cohorts import write_fileset
from needs import formats, program
from scipy import stats
from summary_statistics import (
    genotypes_of,
    gwas_table,
    labels_of,
    linked_calls,
    opened,
    sparse_effects,
    trait_of,
)

from genofit.errors import UserError
from genofit.genotypes.formats import open_cohort
from genofit.scoring.gwas.alignment import OUTCOMES, align_gwas
from genofit.scoring.gwas.entry import open_gwas

N_VARIANTS = 40
N = 800
CALLS = linked_calls(N, n_variants=N_VARIANTS)
TRAIT = trait_of(CALLS, sparse_effects(1, N_VARIANTS, n_causal=4), seed=2)
CORRELATIONS = np.corrcoef(TRAIT, CALLS.T)[0, 1:]


@cache
def clean():
    return gwas_table(CALLS, TRAIT)


def aligned(file):
    return align_gwas(file, labels_of(N_VARIANTS), genotypes_of(CALLS))


def dialects():
    t = clean()
    z = t.beta / t.standard_error
    p = 2 * stats.norm.sf(z.abs())
    pos, se, freq = t.base_pair_location, t.standard_error, t.effect_allele_frequency
    site = {"CHR": 1, "POS": pos}
    return {
        "ssf": t,
        "shuffled": t.sample(frac=1, random_state=0),
        "other allele": t.assign(
            effect_allele="G", other_allele="A", beta=-t.beta, effect_allele_frequency=1 - freq
        ),
        "other strand": t.assign(effect_allele="T", other_allele="C"),
        "other build": t.assign(base_pair_location=pos + 7),
        "regenie": {"CHROM": 1, "GENPOS": pos, "ALLELE0": "G", "ALLELE1": "A", "A1FREQ": freq}
        | {"N": N, "TEST": "ADD", "BETA": t.beta, "SE": se, "LOG10P": -np.log10(p)},
        "saige": site
        | {"Allele1": "G", "Allele2": "A", "AF_Allele2": freq, "BETA": t.beta, "SE": se, "N": N},
        "bolt": {"CHR": 1, "BP": pos, "GENPOS": 0.5, "ALLELE1": "A", "ALLELE0": "G"}
        | {"BETA": t.beta, "SE": se, "N": N},
        "metal": {"MarkerName": t.rsid, "Allele1": "a", "Allele2": "g", "Weight": N, "Zscore": z},
        "finngen": {"#chrom": 1, "pos": pos, "ref": "G", "alt": "A", "beta": t.beta}
        | {"sebeta": se, "n_cases": N / 2, "n_controls": N / 2},
        "odds ratios": site | {"A1": "A", "A2": "G", "OR": np.exp(t.beta), "SE": se, "N": N},
        "p alone": site | {"A1": "A", "A2": "G", "BETA": t.beta, "P": p, "N": N},
        "log p": site | {"A1": "A", "A2": "G", "b": t.beta, "LOG10P": -np.log10(p), "N": N},
        "sites as IDs": {"ID": "chr1:" + pos.astype(str), "EA": "A", "NEA": "G", "Z": z, "N": N},
        "one allele": {"SNP": t.rsid, "A1": "A", "BETA": t.beta, "SE": se, "NMISS": N},
    }


@pytest.mark.parametrize("dialect", dialects())
def test_every_dialect_gives_each_variants_correlation_with_the_trait(tmp_path, dialect):
    gwas = aligned(opened(tmp_path / "gwas.gz", pd.DataFrame(dialects()[dialect]), sep=" "))
    assert gwas.variants.tolist() == list(range(N_VARIANTS))
    np.testing.assert_allclose(gwas.z / np.sqrt(gwas.n), CORRELATIONS, rtol=2e-3)
    has_units = dialect not in ("metal", "sites as IDs")
    assert gwas.trait_sd == pytest.approx(TRAIT.std() if has_units else 1, rel=3e-3)


@pytest.mark.parametrize("is_binary", [False, True])
def test_plink2s_own_output_is_read_without_its_rows_for_covariates(tmp_path, is_binary):
    names = [f"s{number}" for number in range(N)]
    ids = clean().rsid.tolist()
    write_fileset(tmp_path / "g", CALLS, fid=names, iid=names, sid=ids)
    values = 1 + (np.median(TRAIT) < TRAIT) if is_binary else TRAIT
    table = pd.DataFrame({"FID": names, "IID": names, "y": values, "age": np.arange(N) % 7})
    table.to_csv(tmp_path / "t.tsv", sep="\t", index=False)
    options = "--bfile g --pheno t.tsv --pheno-name y --covar t.tsv --covar-name age --glm"
    command = [program("plink2"), *options.split(), "--threads", "1", "--memory", "640"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    [path] = tmp_path.glob("plink2.y.glm.*")
    cohort = open_cohort(str(tmp_path / "g"), "genotypes")
    gwas = align_gwas(
        open_gwas("g", {"path": path, "n": None}), cohort.variants, genotypes_of(CALLS)
    )
    assert gwas.n_in_file == len(gwas.variants) == N_VARIANTS
    expected = np.corrcoef(values, CALLS.T)[0, 1:]
    np.testing.assert_allclose(
        gwas.z / np.sqrt(gwas.n), expected, atol=0.02 if is_binary else 0.005
    )


@pytest.mark.parametrize(
    ("name", "n_rows"), [("BODY04.gz", 885), ("yengo_2022_height_eur.txt.gz", 888)]
)
def test_published_files_are_read_as_they_are(name, n_rows):
    folder = formats("gwas")
    cohort = open_cohort(str(folder / "ref.chr22.pgen"), "genotypes")
    rows = open_gwas("g", {"path": folder / name, "n": None}).read(cohort.variants)
    table = pd.read_csv(folder / name, sep=" ").rename(columns=str.lower)
    error = table["se" if "se" in table else "standard_error"]
    assert len(rows.variants) == n_rows
    np.testing.assert_allclose(rows.statistics.z, table.beta / error)
    np.testing.assert_array_equal(rows.statistics.n, table.n)


def test_a_p_value_too_small_for_a_float_still_gives_its_z(tmp_path):
    table = pd.DataFrame({"SNP": ["v0", "v1"], "A1": "A", "BETA": -1, "P": ["1e-400", "0"]})
    z = opened(tmp_path / "gwas.tsv", table, n=1000).read(labels_of(2)).statistics.z
    assert (stats.norm.logcdf(z[0]) + np.log(2)) / np.log(10) == pytest.approx(-400)
    assert np.isnan(z[1])


def test_each_variant_that_is_left_out_has_its_reason(tmp_path):
    table = clean().copy()
    table.loc[1, "other_allele"] = "AT"
    table.loc[2, "beta"] = np.nan
    table.loc[3, "effect_allele_frequency"] = (table.effect_allele_frequency[3] + 0.5) % 1
    table.loc[4, "standard_error"] *= 3
    table.loc[7, "standard_error"] = 0
    table = pd.concat([table[1:], table[5:6].assign(beta=9), table[6:7]])
    outcomes = [OUTCOMES[code] for code in aligned(opened(tmp_path / "g.tsv", table)).outcome]
    assert outcomes[:8] == [
        "not in the GWAS",
        "alleles do not match",
        "no usable statistic",
        "frequency differs",
        "standard error does not fit the frequency",
        "listed more than once",
        "used",
        "no usable statistic",
    ]
    assert set(outcomes[8:]) == {"used"}


def test_n_from_the_config_serves_only_where_the_file_has_none(tmp_path):
    table = clean().assign(n=[np.nan] + [N] * (N_VARIANTS - 1))
    assert aligned(opened(tmp_path / "g.tsv", table, n=700)).n[:2].tolist() == [700, N]


def test_a_measured_trait_may_have_columns_for_cases_and_controls(tmp_path):
    table = clean().assign(n_cases=N, n_controls=0)
    assert set(aligned(opened(tmp_path / "g.tsv", table)).n) == {N}


@pytest.mark.parametrize("heading", ["risk_allele", "Coded_Allele", "EffectAllele"])
def test_a_column_of_effect_alleles_counts_before_alt_and_is_named(tmp_path, heading):
    expected = aligned(opened(tmp_path / "g.tsv", clean())).z
    table = clean().drop(columns=["effect_allele_frequency", "other_allele"])
    table = table.rename(columns={"effect_allele": heading}).assign(REF="A", ALT="G")
    file = opened(tmp_path / "g.tsv", table)
    np.testing.assert_array_equal(aligned(file).z, expected)
    assert f'"beta" is taken to be of the allele under "{heading}"' in file.describe_columns()


def test_betas_that_are_all_of_the_raising_allele_are_not_taken_for_odds_ratios(tmp_path):
    expected = aligned(opened(tmp_path / "g.tsv", clean())).z
    table = clean().drop(columns="effect_allele_frequency")
    table.loc[table.beta < 0, ["effect_allele", "other_allele"]] = ["G", "A"]
    file = opened(tmp_path / "g.tsv", table.assign(beta=table.beta.abs()))
    np.testing.assert_array_equal(aligned(file).z, expected)


def with_cell(column, value):
    table = clean().astype({column: object})
    table.loc[3, column] = value
    return table


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: clean().drop(columns="n"), "trained.gwas.n.*is required"),
        (lambda: clean().drop(columns="standard_error"), "no standard errors"),
        (lambda: clean().drop(columns=["rsid", "chromosome"]), "no column names their variants"),
        (lambda: clean()[:0], "no row with an additive test"),
        (lambda: clean().assign(rsid="x", chromosome=2), "only 0 of the 40 variants"),
        (lambda: clean().assign(beta=np.nan), "no usable statistic: 40"),
        (lambda: clean().rename(columns={"beta": "OR"}), "If these are log-odds"),
        (lambda: clean().assign(beta=np.exp(clean().beta)), "Head that column odds_ratio"),
        (lambda: clean().assign(n=np.nan), "set `trained.gwas.n`"),
        (lambda: clean().assign(effect_allele="G", other_allele="A"), "of the other allele"),
        (lambda: with_cell("beta", "big"), 'line 5, column "beta": "big" is not a number'),
        (lambda: with_cell("standard_error", -1), "line 5.*is not a standard error"),
        (lambda: with_cell("effect_allele_frequency", 40), "line 5.*from 0 to 1"),
        (lambda: with_cell("effect_allele", ""), "line 5.*is not an allele"),
    ],
)
def test_a_faulty_file_gets_a_message_that_names_the_fault(tmp_path, make, message):
    with pytest.raises(UserError, match=message):
        aligned(opened(tmp_path / "gwas.tsv", make()))


def test_a_table_of_weights_stays_one_whatever_else_it_has(tmp_path):
    table = clean().assign(effect_weight=0.1)
    assert opened(tmp_path / "score.tsv", table) is None
    with pytest.raises(UserError, match="is for summary statistics"):
        opened(tmp_path / "score.tsv", table, n=1000)
