"""Where the page could mislead on which model is better, or on how sure a number is."""

import numpy as np
import pandas as pd
import pytest
import runs
from cohorts import write_fileset, write_table
from needs import cohort
from reference_panel import World
from report import reading
from report.finished import Made

from genofit.evaluation.disease import risk_by_decile
from genofit.report.groups import risk_groups
from genofit.report.words import number
from genofit.steps.job import Job
from genofit.steps.report import write_report


@pytest.mark.parametrize(
    ("value", "text"),
    [(1349.0, "1,350"), (-0.0003, "−0.0003"), (-1e-9, "0.000"), (0.1234, "0.123"), (3e7, "3e+07")],
)
def test_large_and_tiny_numbers_keep_their_size_and_sign(value, text):
    assert number(value) == text


@pytest.mark.parametrize("counts", [(471, 2, 527), (1000,), (990, 10), (10, 990), (100,) * 10])
def test_tied_values_give_wider_groups_of_risk_and_none_that_is_nearly_empty(counts):
    value = np.repeat(np.arange(len(counts)), counts)
    is_case = np.arange(1000) % 4 == 0
    groups = risk_groups(risk_by_decile(value, is_case))
    assert min(group.size for group in groups) >= 50
    assert sum(group.n_cases for group in groups) == 250
    assert (groups[0].low, groups[-1].high) == (0, 1)
    assert (len(groups) == 10) == (len(counts) == 10)


@pytest.mark.parametrize(
    ("low", "sentence", "verdict"),
    [
        (0.01, "is clearly the best", "clearly ahead"),
        (0.001, "is the best, but only just", "only just ahead"),
    ],
)
def test_a_test_set_that_disagrees_on_the_best_model_is_told(
    tmp_path, open_page, low, sentence, verdict
):
    def comparison(split, low, high):
        lead = {"difference": (low + high) / 2, "difference_low": low, "difference_high": high}
        return {"model": "ridge", "other": "bayes", "split": split} | lead

    made = Made(
        n_traits=1,
        models={"ridge": {}, "bayes": {}},
        test={"n_samples": 80},
        rows={"comparisons": [comparison("cv", low, 0.03), comparison("test", -0.02, 0.02)]},
    )
    write_report(Job(made.write(tmp_path), "write_report"))
    page = open_page(tmp_path / "report.html")
    answer = page.locator("#answers dd").inner_text()
    assert f"In cross-validation, ridge {sentence}" in answer
    assert "In the test set, ridge does not clearly differ from bayes." in answer
    verdicts = [row[-1] for row in reading.table_rows(page.locator(".comparisons"))]
    assert verdicts == ["", verdict, "", "no clear difference"]


def test_it_says_how_many_regions_another_models_map_confirms(tmp_path, open_page):
    made = Made(n_traits=1, models={"bayes": {}, "other": {"estimator": "bayes"}}, chunks={"1": 9})
    plan = made.write(tmp_path)
    regions = pd.read_csv(tmp_path / "r2/regions.tsv", sep="\t")
    peaks = {"bayes": (1, 2, 5, 8), "other": (2, 3, 7)}
    regions["probability"] = [float(row.chunk in peaks[row.model]) for row in regions.itertuples()]
    regions.to_csv(tmp_path / "r2/regions.tsv", sep="\t", index=False, na_rep="NA")
    write_report(Job(plan, "write_report"))
    remark = open_page(tmp_path / "report.html").locator(".other-map").first.inner_text()
    assert remark.startswith("The map by other shows only 1 of these 3 regions.")


def pages_of(result, open_page):
    """Yields the unfolded page on a desktop and on a phone, and leaves a picture of each."""
    for width in (1280, 390):
        page = open_page(result.results / "report.html", width)
        reading.unfold(page)
        page.screenshot(path=result.folder / f"whole_{width}.png", full_page=True)
        assert not reading.scrolls_sideways(page)
        assert reading.text_astray(page) == []
        yield page


@pytest.mark.acceptance
def test_potatos_candidates_stand_beside_their_caveats(tmp_path, open_page):
    folder = cohort("potato")
    phenotypes = {"file": folder / "records.csv", "traits": ["Yield.Mg.ha"], "repeated": True}
    config = {
        "genotypes": folder / "markers.csv",
        "genotype_options": {"ploidy": 4},
        "phenotypes": phenotypes,
        "covariates": {"columns": ["env"]},
        "validation": {"report_by": ["loc"]},
        "models": {"gblup": {}, "blend": {}},
    }
    result = runs.run(tmp_path, config)
    best_ten = [
        set(result.table(f"predictions/{model}/Yield.Mg.ha").nlargest(10, "genetic_value").IID)
        for model in config["models"]
    ]
    groups = result.table("r2/groups").query("model == 'blend'")
    for page in pages_of(result, open_page):
        text = page.locator("main").inner_text()
        assert page.locator("#answers dd").inner_text().startswith("Choosing the highest tenth")
        assert f"has {len(best_ten[0] & best_ten[1])} of these 10 among its own best" in text
        assert "Reliability (may be too high)" in text and "Reliability by gblup" in text
        assert "add gblup" not in text and "The ploidy was 4." in text
        assert "R² above includes those differences" in text and "Within groups" not in text
        gains = [row[4] for row in reading.table_rows(page.locator(".groups"))]
        assert reading.numbers(*gains) == pytest.approx(list(groups.gain), abs=0.005)


@pytest.mark.acceptance
def test_asthmas_countries_with_only_cases_are_no_evidence(tmp_path, open_page):
    folder = cohort("asthma")
    config = {
        "genotypes": folder / "genotypes",
        "phenotypes": {"file": folder / "table.tsv", "traits": ["casecontrol"]},
        "covariates": {"file": folder / "table.tsv", "columns": ["country", "gender", "age"]},
        "validation": {"report_by": ["country"]},
        "models": {"bayes": {}},
    }
    result = runs.run(tmp_path, config)
    only_cases = result.table("r2/groups").query("n_cases == n_samples")
    assert len(only_cases) == 2 and pd.isna(only_cases.genetic_r).all()
    for page in pages_of(result, open_page):
        rows = {row[0]: row[-1] for row in reading.table_rows(page.locator(".groups"))}
        assert {rows[name] for name in only_cases.group} == {"too few controls to tell"}
        text = page.locator("main").text_content()
        assert "Every sample is a case in Belgium and Estonia." in text
        assert "covariates alone: AUC" in text and "The variants have no positions" in text
        assert "Within groups" not in text


@pytest.mark.acceptance
def test_the_mice_have_a_verdict_on_the_models_for_each_split(tmp_path, open_page):
    folder = cohort("mice")
    config = {
        "genotypes": folder / "genotypes",
        "phenotypes": {"file": folder / "phenotypes.tsv", "traits": ["body_weight"]},
        "covariates": {"file": folder / "covariates.tsv", "columns": ["sex", "age_days"]},
        "validation": {"test": 0.2},
        "models": {"bayes": {}, "gblup": {}},
    }
    result = runs.run(tmp_path, config)
    is_clear = result.table("r2/comparisons").set_index("split").difference_low > 0
    assert is_clear.to_dict() == {"cv": False, "test": True}
    for page in pages_of(result, open_page):
        answer = page.locator("#answers dd").inner_text()
        assert "In cross-validation, bayes does not clearly differ from gblup." in answer
        assert "In the test set, bayes is the best, but only just" in answer


@pytest.mark.acceptance
def test_a_score_of_one_variant_has_three_groups_of_risk(tmp_path, open_page):
    rng = np.random.default_rng(5)
    calls = rng.binomial(2, 0.45, (1000, 20)).astype(float)
    is_case = rng.random(1000) < 0.1 + 0.15 * calls[:, 0]
    iids = [f"s{sample}" for sample in range(1000)]
    labels = {"sid": [f"v{variant}" for variant in range(20)], "iid": iids}
    write_fileset(tmp_path / "clinic", calls, allele_1=["A"] * 20, allele_2=["G"] * 20, **labels)
    weights = {"rsID": ["v0"], "effect_allele": "A", "other_allele": "G", "effect_weight": 0.5}
    diagnoses = pd.DataFrame({"IID": iids, "ill": is_case.astype(int)})
    score = write_table(tmp_path / "score.txt", pd.DataFrame(weights))
    phenotypes = write_table(tmp_path / "diagnoses.tsv", diagnoses)
    config = {
        "trained": {"single": {"path": score, "trait": "ill"}},
        "predict": {"clinic": {"genotypes": tmp_path / "clinic", "phenotypes": phenotypes}},
    }
    result = runs.run(tmp_path, config)
    has_two_copies = calls[:, 0] == 2
    for page in pages_of(result, open_page):
        assert (
            f"cases make up {is_case[has_two_copies].mean():.1%} of the "
            f"{has_two_copies.mean():.0%} with the highest genetic values"
        ) in page.locator("#answers dd").inner_text()


@pytest.mark.acceptance
def test_one_patient_has_a_percentile_that_is_no_diagnosis(tmp_path, open_page):
    world = World(tmp_path)
    world.write("patient", world.calls[:, 3:4], iid=["c3"])
    config = {
        "trained": {"pgs": {"path": world.write_score()}},
        "predict": {"patient": {"genotypes": tmp_path / "patient"}},
        "ancestry": world.ancestry,
    }
    result = runs.run(tmp_path, config)
    percentile = result.table("scores/patient/pgs/pgs").percentile.item()
    for page in pages_of(result, open_page):
        text = page.locator("main").inner_text()
        assert f"about {round(percentile)} would have a lower score" in text
        assert "It is not a diagnosis." in text
