"""Where the page could mislead on which model is better, or on how sure a number is."""

import numpy as np
import pandas as pd
import pytest
import runs
from needs import cohort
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


def test_a_test_set_that_disagrees_on_the_best_model_is_told(tmp_path, open_page):
    def comparison(split, low, high):
        lead = {"difference": (low + high) / 2, "difference_low": low, "difference_high": high}
        return {"model": "ridge", "other": "bayes", "split": split} | lead

    made = Made(
        n_traits=1,
        models={"ridge": {}, "bayes": {}},
        test={"n_samples": 80},
        rows={"comparisons": [comparison("cv", 0.01, 0.03), comparison("test", -0.02, 0.02)]},
    )
    write_report(Job(made.write(tmp_path), "write_report"))
    page = open_page(tmp_path / "report.html")
    answer = page.locator("#answers dd").inner_text()
    assert "In cross-validation, ridge is clearly the best" in answer
    assert "In the test set, ridge is not clearly better than bayes." in answer
    verdicts = [row[-1] for row in reading.table_rows(page.locator(".comparisons"))]
    assert verdicts == ["", "clearly ahead", "", "no clear difference"]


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
        assert page.locator("#answers dd").inner_text().startswith("Choosing the best tenth")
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
        assert "covariates alone: AUC" in text and "The variants have no positions" in text
        assert "Within groups" not in text
