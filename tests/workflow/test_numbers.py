"""Whole runs against the design's method in plain NumPy."""

import numpy as np
import pandas as pd
import pytest
import reference
from cohorts import simulate, write_fileset, write_table
from runs import assert_same_tables, cohort_config, run
from sklearn.metrics import brier_score_loss, roc_auc_score

COLUMNS = {
    "selection/samples": "FID IID split fold excluded",
    "selection/variants": "chrom pos id effect_allele other_allele frequency missing chunk "
    "excluded",
    "r2/chunks": "model trait chunk chrom start end n_variants n_samples r2 r2_low r2_high "
    "r2_train gain r2_drop",
    "r2/chromosomes": "model trait chrom n_variants r2 r2_low r2_high gain r2_drop",
    "r2/folds": "model trait fold n_samples r2 pearson_r",
    "r2/summary": "model trait split cohort n_samples n_variants r2 r2_low r2_high pearson_r slope "
    "r2_covariates gain gain_low gain_high auc brier",
    "predictions/ridge/size": "FID IID split fold observed predicted genetic_value",
    "weights/ridge/size": "id effect_allele weight other_allele chrom pos frequency",
}


def config_of(data):
    covariates = {"file": data.folder / "covariates.tsv"}
    return cohort_config(data.folder, covariates=covariates, chunks={"variants": 25})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("numbers"))


@pytest.fixture(scope="module")
def result(data):
    return run(data.folder / "run", config_of(data))


def test_tables_start_with_the_promised_columns(result):
    for name, columns in COLUMNS.items():
        assert list(result.table(name))[: len(columns.split())] == columns.split()
    assert "`bayes` usually predicts better" in result.text
    assert '"1" is the case' in result.text


def test_every_r2_table_and_the_weights_equal_the_reference(data, result):
    z, y = reference.standardise(data.calls), data.phenotypes["size"].to_numpy()
    fold, known = data.folds.fold.to_numpy(), ~np.isnan(y)
    design = pd.get_dummies(data.covariates[["age", "site"]]).to_numpy(float)
    chunks, everything = np.array_split(z, 6, axis=1), np.arange(6)
    parts = reference.nested_parts(chunks, design, y, fold, "auto")

    def stacked(columns, keep_alpha=False):
        return reference.stacked_predictions(parts, columns, design, y, fold, keep_alpha)

    def rows(name):
        return result.table(f"r2/{name}").query("trait == 'size'")

    def close(found, expected):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)

    genome = stacked(everything)
    r2 = reference.r2(y, genome)
    baseline = reference.r2(y, reference.chunk_predictions(z[:, :0], design, y, fold, 0))
    summary = rows("summary")[["n_samples", "r2", "r2_covariates", "gain"]]
    close(summary.iloc[0], [known.sum(), r2, baseline, r2 - baseline])
    close(rows("folds").r2, [reference.r2(y[fold == k], genome[fold == k]) for k in range(1, 6)])

    alone = [reference.chunk_predictions(chunk, design, y, fold, "auto") for chunk in chunks]
    close(rows("chunks").r2, [reference.r2(y, each) for each in alone])
    close(rows("chunks").gain, rows("chunks").r2 - baseline)
    for name, groups in [
        ("chunks", everything[:, None]),
        ("chromosomes", everything.reshape(3, 2)),
    ]:
        without = [
            reference.r2(y, stacked(np.setdiff1d(everything, group), True)) for group in groups
        ]
        close(rows(name).r2_drop, r2 - np.array(without))
    close(rows("chromosomes").r2, [reference.r2(y, stacked(group)) for group in groups])

    final = [reference.ridge(chunk[known], design[known], y[known], "auto") for chunk in chunks]
    fitted = [
        c @ weights + design @ fixed for c, (weights, fixed) in zip(chunks, final, strict=True)
    ]
    close(rows("chunks").r2_train, [reference.r2(y, each) for each in fitted])
    held_out = np.array([parts[k][i] for i, k in enumerate(fold)])
    shares, fixed = reference.combine(held_out[known], design[known], y[known])
    weights = np.concatenate([share * own for share, (own, _) in zip(shares, final, strict=True)])
    predictions = result.table("predictions/ridge/size")
    close(predictions.predicted, np.where(known, genome, z @ weights + design @ fixed))
    close(predictions.genetic_value, z @ weights)
    assert predictions.split.tolist() == np.where(known, "cv", "unphenotyped").tolist()
    spread = np.nanstd(data.calls, axis=0) * np.sqrt(np.mean(~np.isnan(data.calls), axis=0))
    close(result.table("weights/ridge/size").weight, weights / spread)


def test_a_binary_trait_gets_probabilities_auc_and_brier(result):
    table = result.table("predictions/ridge/ill")
    row = result.table("r2/summary").query("trait == 'ill'").iloc[0]
    assert table.predicted.between(0, 1).all()
    assert row.auc == pytest.approx(roc_auc_score(table.observed, table.predicted))
    assert row.brier == pytest.approx(brier_score_loss(table.observed, table.predicted))
    assert row.auc > 0.75


def test_filesets_per_chromosome_give_the_same_tables(data, result):
    for number, calls in enumerate(np.array_split(data.calls, 3, axis=1)):
        order = np.random.default_rng(number).permutation(300) if number else np.arange(300)
        columns = 40 * number + np.arange(40)
        write_fileset(
            data.folder / f"chr{number + 1}",
            calls[order],
            fid=data.folds.FID[order],
            iid=data.folds.IID[order],
            chromosome=[str(number + 1)] * 40,
            sid=[f"v{j}" for j in columns],
            bp_position=1000 * (columns + 1),
        )
    config = config_of(data) | {"genotypes": data.folder / "chr{chrom}"}
    assert_same_tables(run(data.folder / "split", config, "--cores", "1"), result)


def test_every_exclusion_has_its_reason(small, tmp_path):
    small.calls[:, 3], small.calls[:-2, 4], small.calls[10, :30], small.calls[:100, 6] = (
        1,
        0,
        np.nan,
        np.nan,
    )
    small.calls[20, 4] = 1
    write_fileset(small.folder / "genotypes", small.calls, 3)
    (tmp_path / "exclude.txt").write_text("v1\n")
    config = cohort_config(
        small.folder,
        "mass",
        samples={
            "remove": write_table(tmp_path / "remove.tsv", small.folds.iloc[:2, :2]),
            "first": 250,
            "max_missing": 0.3,
        },
        variants={
            "chromosomes": ["chr1", 2],
            "regions": ["1:1-40000", "2:41000-60000"],
            "exclude": tmp_path / "exclude.txt",
            "first": 50,
            "min_maf": 0.01,
            "max_missing": 0.2,
        },
    )
    result = run(tmp_path, config)
    samples, variants = result.table("selection/samples"), result.table("selection/variants")
    assert samples.excluded.value_counts().to_dict() == {
        "samples.remove": 2,
        "samples.first": 48,
        "samples.max_missing": 1,
    }
    assert variants.excluded.value_counts().to_dict() == {
        "variants.chromosomes": 40,
        "variants.regions": 20,
        "variants.exclude": 1,
        "variants.first": 9,
        "constant": 1,
        "variants.min_maf": 1,
        "variants.max_missing": 1,
    }
    kept = variants.excluded.isna().to_numpy()
    calls = small.calls[samples.excluded.isna()][:, kept]
    np.testing.assert_allclose(variants.frequency[kept], np.nanmean(calls, axis=0) / 2)
    assert variants.frequency.isna().sum() == 70
    assert result.table("r2/summary")[["n_samples", "n_variants"]].values.tolist() == [[249, 47]]


def test_covariates_of_a_binary_trait_neither_veto_nor_penalise_genotypes(small, tmp_path):
    """`rare` follows one variant, and some batches have no case. `old` follows age alone."""
    rng, variant = np.random.default_rng(0), np.nanmean(small.calls == 2, axis=0).argmin()
    sheet = small.covariates[["FID", "IID", "age"]].assign(
        batch=[f"b{number}" for number in rng.integers(20, size=300)],
        rare=(small.calls[:, variant] == 2).astype(int),
        old=(small.covariates.age + rng.normal(0, 2, 300) > 50).astype(int),
    )
    file = write_table(tmp_path / "sheet.tsv", sheet)
    config = cohort_config(small.folder, covariates={"file": file, "columns": ["age", "batch"]})
    result = run(tmp_path, config | {"phenotypes": {"file": file}})
    table = result.table("predictions/ridge/rare")
    assert table.predicted[table.observed == 1].min() > 1e-5
    assert result.table("r2/chunks").query("trait == 'old'").gain.abs().max() < 0.02
