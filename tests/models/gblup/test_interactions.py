"""Interactions between large loci in `blend`: the search, the leak rule, and new samples."""

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from numpy.testing import assert_allclose
from runs import run

from genofit import GenomicRegressor, outputs
from genofit.in_process import Columns, run_study
from genofit.models.gblup.blup import Blup
from genofit.models.gblup.model import MixedModel
from genofit.models.gblup.reduced import reduce_records
from genofit.models.gblup.score_tests import ScoreTests
from genofit.models.gblup.term import Genetics
from genofit.models.gblup.terms import GenomicTerm
from genofit.models.gblup.variances import fit_components
from genofit.models.interactions import DOMINANCE, PRODUCT, Interaction
from genofit.study.study import Study

N = 300
PAIR = (7, 40)
RECESSIVE = 22


@pytest.fixture(scope="module")
def cohort():
    """Calls with a few gaps, and a trait with one pair, one recessive locus and noise."""
    rng = np.random.default_rng(11)
    calls = rng.binomial(2, 0.45, (N, 60)).astype(float)
    first, second = calls.T[list(PAIR)]
    y = 1.2 * first * second + 2.5 * (calls[:, RECESSIVE] == 2) + rng.normal(size=N)
    calls[rng.random(calls.shape) < 0.01] = np.nan
    return calls, y


def blend_study(calls, y, **validation):
    table = Columns.of_samples(range(N), y=y)
    return run_study(
        calls, {"phenotypes": {"file": table}, "validation": validation, "models": {"blend": {}}}
    )


def test_score_tests_equal_generalised_least_squares():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(80, 30))
    kinship = z @ z.T / 30
    study = Study.of_genotyped(rng.normal(size=(80, 1)), seed=1)
    y = z @ rng.normal(size=30) / 5 + rng.normal(size=80)
    records = reduce_records(study, y, np.ones(80, bool))
    components = fit_components(records, [GenomicTerm(study, Genetics(kinship, True, False))])
    tests = ScoreTests(Blup(MixedModel.of_one_trait(records, components)), 80)
    taken, given, tested = rng.normal(size=(3, 80, 1))
    tests.take_in(tests.decorrelate(taken)[:, 0])
    [chi_square] = tests.chi_squares(tests.decorrelate(tested), tests.decorrelate(given))

    covariance = components.genetic.variances[0] * kinship + components.error * np.eye(80)
    x = np.hstack([study.design, taken, given, tested])
    weighted = np.linalg.solve(covariance * records.scale**2, x)
    variances = np.linalg.inv(x.T @ weighted)
    assert chi_square == pytest.approx((variances @ weighted.T @ y)[-1] ** 2 / variances[-1, -1])


def test_a_term_is_free_of_its_dosages_and_keeps_to_its_training_range():
    dosages = np.random.default_rng(1).binomial(2, 0.2, (2, 200)) - 0.3
    term = Interaction.of_powers((0, 1), PRODUCT, dosages.__getitem__)
    values = term.values(dosages.__getitem__)
    assert_allclose([values.mean(), values.std(), *(dosages @ values)], [0, 1, 0, 0], atol=1e-9)
    new = np.array([[50, np.nan], [50, 1]])
    assert term.values(new.__getitem__).tolist() == [pytest.approx(values.max()), 0]


def test_inbred_lines_have_no_dominance():
    dosages = np.array([[-0.8, 1.2, 1.2, -0.8, -0.8]])
    assert Interaction.of_powers((0, 0), DOMINANCE, dosages.__getitem__) is None


@pytest.mark.slow
def test_it_finds_the_terms_and_keeps_them_out_of_the_breeding_values(cohort):
    calls, y = cohort
    results = blend_study(calls, y, folds=0)
    rows = results.rows(outputs.INTERACTIONS)
    assert {row["variants"] for row in rows[:2]} == {PAIR, (RECESSIVE, RECESSIVE)}
    shares = {row["component"]: row["share"] for row in results.rows(outputs.VARIANCE)}
    assert sum(shares.values()) == pytest.approx(1)
    assert sum(row["share"] for row in rows) == pytest.approx(shares["interaction"])

    filled = np.nan_to_num(calls, nan=0.9)
    loci = np.column_stack([np.ones(N), filled[:, [*PAIR, RECESSIVE]]])
    signal = 1.2 * filled[:, PAIR[0]] * filled[:, PAIR[1]] + 2.5 * (filled[:, RECESSIVE] == 2)
    additive = loci @ np.linalg.lstsq(loci, signal, rcond=None)[0]
    assert shares["interaction"] == pytest.approx(np.var(signal - additive) / y.var(), abs=0.04)
    fit = results.result("blend", "y").final_fit
    assert np.corrcoef(fit.nonadditive, signal - additive)[0, 1] > 0.85
    assert np.corrcoef(fit.additive, additive)[0, 1] > 0.95
    assert_allclose(fit.weights @ results.genotypes.standardised(), fit.additive, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("is_binary", [False, True])
def test_held_out_values_choose_no_pair_for_their_own_predictions(cohort, is_binary):
    calls, y = cohort
    fold = np.arange(N) % 3
    changed = np.where(fold == 0, 7 * np.nan_to_num((calls[:, 3] - 1) * (calls[:, 50] - 1)), y)
    folds = Columns.of_samples(range(N), fold=fold + 1)
    before, after = (
        blend_study(calls, (values > np.median(y)) * 1.0 if is_binary else values, file=folds)
        for values in (y, changed)
    )
    assert is_binary or after.fits["blend", "y"][0][0].interactions
    predicted = [each.result("blend", "y").predicted[fold == 0] for each in (before, after)]
    assert np.array_equal(*predicted)


@pytest.mark.slow
def test_the_regressor_predicts_with_them(cohort):
    calls, y = cohort
    scores = {
        model: GenomicRegressor(model=model).fit(calls[:200], y[:200]).score(calls[200:], y[200:])
        for model in ("bayes", "blend")
    }
    assert scores["blend"] > scores["bayes"] + 0.04


def test_they_are_named_saved_and_scored_alike_in_another_cohort(cohort, tmp_path):
    calls, y = cohort
    iid = [f"s{row}" for row in range(N)]
    labels = {
        "sid": np.array([f"v{column}" for column in range(60)]),
        "chromosome": np.array(["1"] * 60),
        "bp_position": 1000 * np.arange(1, 61),
        "allele_1": np.array(["A"] * 60),
        "allele_2": np.array(["G"] * 60),
    }
    to_bed(tmp_path / "own.bed", calls, {"iid": iid, **labels})
    flipped = labels | {"allele_1": labels["allele_2"], "allele_2": labels["allele_1"]}
    to_bed(tmp_path / "flipped.bed", 2 - calls, {"iid": iid, **flipped})
    kept = np.arange(60) != PAIR[0]
    fewer = {name: values[kept] for name, values in labels.items()}
    to_bed(tmp_path / "fewer.bed", calls[:, kept], {"iid": iid, **fewer})
    pd.DataFrame({"IID": iid, "y": y}).to_csv(tmp_path / "y.csv", index=False)
    (tmp_path / "first.txt").write_text("v0\n")  # so that kept variants are not the file's
    config = {
        "genotypes": "own",
        "phenotypes": {"file": "y.csv"},
        "variants": {"exclude": "first.txt"},
        "validation": {"folds": 0, "test": 0.2},
        "models": {"blend": {}},
        "predict": {name: {"genotypes": name} for name in ("flipped", "fewer")},
    }

    result = run(tmp_path, config)

    [pair] = result.table("interactions").query("kind == 'pair'")[:1].itertuples()
    assert (pair.id, pair.pos, pair.other_id, pair.other_pos) == ("v7", 8000, "v40", 41000)
    page = (result.results / "report.html").read_text()
    assert "v7 (1:8,000)" in page and "itself (dominance)" in page
    columns = ["genetic_value", "breeding_value", "reliability"]
    own = result.table("predictions/blend/y")[columns]
    assert_allclose(result.table("scores/flipped/blend/y")[columns], own, atol=2e-4)
    assert '"fewer" lacks "v7"' in result.text
    assert '"format_version": 2' in (result.results / "models/blend/model.json").read_text()
