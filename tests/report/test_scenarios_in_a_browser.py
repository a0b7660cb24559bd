"""The reports of real runs of each kind, on a desktop, on a phone and by keyboard."""

import numpy as np
import pytest
import runs
from cohorts import simulate, write_table
from report import reading

LONG = "grain_moisture_at_harvest_in_the_second_year_of_the_trial_percent"
SLOW = [pytest.mark.acceptance]


def twelve_traits(cohort):
    """With long names, many warnings, excluded samples, and no IDs to be shown."""
    rng, table = np.random.default_rng(0), cohort.phenotypes[["FID", "IID", "ill"]].copy()
    for number in range(11):
        table[f"{LONG}_{number}"] = cohort.phenotypes["size"] + rng.normal(0, number / 3, 300)
        table.iloc[number, -1] = 999
    stranger = table.iloc[:1].assign(IID="s1_lost")
    table = table.reindex([*table.index, 300]).fillna(stranger.set_axis([300]))
    return {
        "phenotypes": {"file": write_table(cohort.folder / "twelve.tsv", table)},
        "covariates": {"file": cohort.folder / "covariates.tsv"},
        "samples": {"first": 280},
        "validation": {"folds": 3, "report_by": ["site"]},
        "models": {f"a_mixed_model_named_{LONG}": {"estimator": "gblup"}},
        "report": {"show_ids": False, "title": "Trial <b>7"},
    }


def scoring_only(cohort):
    trained = runs.run(
        cohort.folder / "training", runs.cohort_config(cohort.folder, models={"gblup": {}})
    )
    own = {"genotypes": cohort.folder / "genotypes"}
    return {
        "genotypes": None,
        "phenotypes": {},
        "validation": {},
        "trained": {"old": {"path": trained.results / "models/gblup"}},
        "predict": {
            "judged": own | {"phenotypes": cohort.folder / "phenotypes.tsv"},
            "unknown": own,
        },
    }


SCENARIOS = [
    pytest.param(twelve_traits, "Accuracy by site", id="twelve"),
    pytest.param(scoring_only, "of the variance in cohort judged", id="scoring", marks=SLOW),
    pytest.param({"ridge": {"stack": False}}, "Only single chunks", id="no_stack", marks=SLOW),
    pytest.param({"ridge": {}}, "Genotypes predict", id="ridge", marks=SLOW),
    pytest.param({"linear": {}}, "Where in the genome, by linear", id="linear", marks=SLOW),
    pytest.param({"bayes": {}}, "share of the genetic variance", id="bayes"),
    pytest.param({"gblup": {}}, "give no map", id="gblup", marks=SLOW),
    pytest.param(
        {"wide": {"estimator": "gblup", "params": {"kernel": "gaussian"}}},
        "Reliability (may be too high)",
        id="gaussian",
        marks=SLOW,
    ),
    pytest.param({"blend": {}}, "nonadditive", id="blend", marks=SLOW),
]


@pytest.mark.parametrize(("scenario", "words"), SCENARIOS)
def test_it_reads_well(tmp_path, open_page, scenario, words):
    cohort = simulate(tmp_path / "data")
    own = scenario(cohort) if callable(scenario) else {"models": scenario}
    result = runs.run(tmp_path, runs.cohort_config(cohort.folder, "size", "ill") | own)
    for width in (1280, 390):
        page = open_page(result.results / "report.html", width)
        page.screenshot(path=tmp_path / f"first_{width}.png")
        page.locator("#answers dt a").last.focus()
        page.keyboard.press("Enter")
        assert page.locator(".trait").last.locator("h3").first.is_visible()
        reading.unfold(page)
        page.screenshot(path=tmp_path / f"whole_{width}.png", full_page=True)
        assert words in page.locator("main").text_content()
        assert "nan" not in page.locator("main").inner_text().split()
        assert not reading.scrolls_sideways(page)
        assert reading.text_astray(page) == []
        assert_rows_keep_their_names(page)
        if page.locator(".chunks").count():
            assert_the_tip_comes_and_goes(page, width)
    shows_ids = scenario not in (twelve_traits, {"ridge": {"stack": False}})
    assert (page.locator(".candidates").count() > 0) == shows_ids
    if scenario is twelve_traits:
        assert "s1_lost" not in page.content() and ">s1" not in page.content()
        assert page.locator("#warnings li").count() > 6
        assert f'column "{LONG}_0"' in page.locator("#warnings").inner_text()
        wide = open_page(result.results / "report.html")
        assert wide.locator("#answers dt a").last.bounding_box()["height"] < 30
        assert page.locator("#study").inner_text() == "Trial <b>7"
        lacking = cohort.phenotypes["size"][1:280].isna().sum()
        assert reading.table_rows(page.locator("#lacking"))[1][-1] == str(lacking)


def assert_rows_keep_their_names(page):
    box = page.locator(".scroll:has(table)").first
    box.evaluate("box => box.scrollLeft = 1000")
    assert box.locator("td.text").first.bounding_box()["x"] == pytest.approx(
        box.bounding_box()["x"], abs=1
    )


def assert_the_tip_comes_and_goes(page, width):
    figure, tip = page.locator(".chunks").first, page.locator("#tip")
    figure.focus()
    page.keyboard.press("ArrowRight")
    assert "Chunk" in tip.inner_text()
    page.keyboard.press("Escape")
    assert not tip.is_visible()
    if width < 600:
        figure.evaluate("figure => figure.parentElement.scrollLeft = 0")
        figure.tap(position={"x": 80, "y": 80})
        assert tip.is_visible()
        page.locator("h3").first.tap()
        assert not tip.is_visible()
