"""Runs of unusual shape or size."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from harness import USAGE
from report import reading
from report.finished import Made

from genofit.costs import Shape
from genofit.steps.declared.report import WriteReport
from genofit.steps.job import Job
from genofit.steps.report import write_report

pytestmark = pytest.mark.filterwarnings("error")
ALL = {"models", "chunks.ridge", "chromosomes", "predictions.ridge"}


@pytest.fixture
def report(tmp_path, open_page):
    def report(**shape):
        write_report(Job(Made(**shape).write(tmp_path), "write_report"))
        page = open_page(tmp_path / "report.html")
        reading.unfold(page)
        assert reading.text_astray(page) == []
        return page, {file.stem for file in tmp_path.glob("figures/trait0/*")}

    return report


def answer(page, place=0):
    return page.locator("#answers dd").nth(place).inner_text()


def test_one_chunk_without_a_map(report):
    page, files = report(chunks={"0": 1}, mapped=False)
    assert files == ALL - {"chromosomes"}
    lines = reading.point_at_highest_drop(page, page.locator(".chunks").first)
    assert lines[:2] == ["0, position unknown", "Chunk 1, 50 variants"]
    assert page.locator(".leaders").count() == 0
    assert "The variants have no positions." in page.locator(".trait").first.inner_text()


def test_a_list_of_regions_says_that_it_is_cut_short(report):
    page, _ = report(chunks={"1": 200}, n_traits=1, models={"bayes": {}})
    assert len(reading.table_rows(page.locator(".leaders"))) == 5
    assert re.search(r"the strongest 5 of \d+ regions", page.locator(".trait").inner_text())


def test_of_hundreds_of_scaffolds_the_best_are_drawn_and_a_thin_peak_can_be_hit(report):
    page, _ = report(chunks={f"NW_0182{i:05}.1": 1 for i in range(600)}, n_traits=1)
    assert "the 40 of 600 with the highest R²" in page.locator(".trait").text_content()
    lines = reading.point_at_highest_drop(page, page.locator(".chunks"))
    assert lines[0] == "NW_018200300.1:1-3,000,000"


@pytest.mark.parametrize(
    ("r2", "words"),
    [
        (
            0.3,
            "10.0% of the variance is predicted from the covariate age. Genotypes predict a "
            "further 20.0%",
        ),
        (0.12, "Genotypes do not clearly raise that share."),
        (
            -0.2,
            "better than their mean does. In cross-validation, ridge reached R² −0.200",
        ),
        (-3e7, "R² −3e+07"),
        (np.nan, "R² is undefined"),
    ],
)
def test_the_answer_claims_no_more_than_the_numbers_do(report, r2, words):
    page, files = report(r2=r2, n_traits=1)
    assert words in " ".join(answer(page).split())
    assert files == ALL - ({"predictions.ridge", "chunks.ridge"} if np.isnan(r2) else set())


@pytest.mark.parametrize("unit", [1e-8, 1e-3, 1e4])
def test_many_samples_are_binned_on_legible_axes_in_any_unit(report, unit):
    page, _ = report(unit=unit, n_traits=1, n_samples=3000, models={"bayes": {}})
    assert reading.ink(page.locator(".third")).any()
    assert "Darker cells" in page.locator("figure").last.inner_text()


def test_a_trait_that_no_model_fits_is_named_as_such(report):
    page, files = report(models={"ridge": {"traits": ["trait1"]}})
    assert answer(page).strip() == "No model was fitted to this trait."
    assert page.locator(".trait").count() == 1 and not files


def test_many_models_with_long_names_stay_apart(report):
    names = [f"ridge_with_a_rather_long_name_and_alpha_{i}" for i in range(8)]
    page, _ = report(models={name: {"estimator": "ridge"} for name in names})
    assert len(reading.table_rows(page.locator(".summary").first)) == 1 + 8


def test_methods_name_a_users_estimator_and_its_search(report):
    settings = {"params": {"l1_ratio": 0.5}, "grid": {"alpha": [0.1, 1]}}
    name = "sklearn.linear_model.ElasticNet"
    page, _ = report(n_traits=1, models={"net": {"estimator": name, **settings}})
    methods = page.locator("#methods > p").first.inner_text()
    assert f"{name}(l1_ratio=0.5) on each chunk, with alpha chosen within each" in methods


def peak_mb(made, folder):
    """Of the job, in a process of its own."""
    plan, log = folder / "plan.json", folder / "log"
    fields = made.write(folder).to_json()
    plan.write_text(json.dumps(fields))
    options = ["--plan", plan, "--log", log]
    subprocess.run([sys.executable, "-m", "genofit.steps", "write_report", *options], check=True)
    return float(re.search(USAGE, log.read_text())[3])


@pytest.mark.acceptance
@pytest.mark.parametrize(("n_samples", "binary"), [(500_000, True), (100, False)])
def test_a_biobank_stays_small_and_readable(tmp_path, open_page, n_samples, binary):
    chunks = {str(chrom): round(76 - 2.7 * chrom) for chrom in range(1, 23)} | {"X": 12}
    models = {name: {"estimator": "ridge"} for name in ("ridge", "second")} | {"bayes": {}}
    made, n_chunks = Made(n_samples, 50, binary, chunks, 500, models), sum(chunks.values())
    shape = Shape(n_samples, 500_000, n_samples, 500_000, n_chunks, 500, 5, 50, 2)
    assert n_chunks >= 1000
    assert peak_mb(made, tmp_path) < WriteReport().cost(shape, 3).memory_mb < 600
    assert (tmp_path / "report.html").stat().st_size < 10e6
    page = open_page(tmp_path / "report.html")
    lines = reading.point_at_highest_drop(page, page.locator(".chunks").first)
    assert lines[1] == f"Chunk {n_chunks // 2 + 1}, 500 variants"
    reading.unfold(page)
    assert reading.text_astray(page) == []
