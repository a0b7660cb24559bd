"""The report of one real run, with awkward names, in a browser."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import runs
import yaml
from cohorts import simulate, write_fileset, write_table
from playwright.sync_api import expect
from report import reading

from genofit import outputs
from genofit.report.canvas import COLOURS

SCRIPT, MATH, CJK = "<script>alert(1)</script>", "$x$ a_b \\frac {{7}}", '病気 é & "d="'
NAMES = {"size": SCRIPT, "mass": MATH, "ill": CJK}
MODEL, COHORT = "_r<b>", "<i>trial"


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    cohort = simulate(folder, n_samples=400)
    write_table(folder / "phenotypes.tsv", cohort.phenotypes.rename(columns=NAMES))
    chromosomes = ["1"] * 40 + ["2"] * 40 + ["</script>"] * 40
    write_fileset(folder / "genotypes", cohort.calls, chromosome=chromosomes)
    write_fileset(folder / "trial", cohort.calls[:, :108].copy(), chromosome=chromosomes[:108])
    tables = {name: folder / f"{name}.tsv" for name in ("phenotypes", "covariates")}
    return {
        "genotypes": folder / "genotypes",
        **{name: {"file": path} for name, path in tables.items()},
        "samples": {"first": 380},
        "variants": {"min_maf": 0.35},
        "chunks": {"variants": 10},
        "validation": {"test": 0.2, "group_by": "FID"},
        "models": {
            MODEL: {"estimator": "ridge"},
            "stiff": {"estimator": "ridge", "params": {"alpha": 5000}, "traits": [MATH, CJK]},
        },
        "predict": {COHORT: {"genotypes": folder / "trial", **tables}},
        "cluster": {"prologue": ["export PRIVATE=word"]},
    }


@pytest.fixture(scope="module")
def run(config, tmp_path_factory):
    return runs.run(tmp_path_factory.mktemp("run"), config)


@pytest.fixture
def page(run, open_page):
    page = open_page(run.results / "report.html")
    reading.unfold(page)
    return page


def of_trait(run, table, trait):
    rows = run.table(f"r2/{table}")
    return rows[rows.trait == trait]


def test_names_stay_text(page):
    assert page.locator("#answers dt").all_inner_texts() == list(NAMES.values())
    assert page.locator("main script, main i, td b b").count() == 0
    for trait in NAMES.values():
        labels = reading.section(page, trait).locator("svg text").all_text_contents()
        assert {trait, MODEL, f" {MODEL}", f"Cohort {COHORT}", "</script>"} <= set(labels)


def test_it_opens_with_each_traits_best_cross_validated_model(run, page):
    answers = page.locator("#answers dd").all_inner_texts()
    for trait, answer in zip(NAMES.values(), answers, strict=True):
        best = of_trait(run, "summary", trait).query("split == 'cv'").nlargest(1, "r2").iloc[0]
        if np.isnan(best.or_per_sd):
            baseline = (
                f"{best.r2_covariates:.1%} of the variance is predicted from the covariates age "
                "and site"
            )
            assert baseline in answer
            assert (f"a further {best.gain:.1%}" in answer) == (best.gain_low > 0)
        else:
            assert f"the odds ratio is {best.or_per_sd:.2f} per standard deviation" in answer
            assert f"allowing for age and site (95% interval {best.or_per_sd_low:.2f}" in answer
            assert ("are clearly associated" in answer) == (best.or_per_sd_low > 1)
        assert f"R² {best.r2:.3f} (95% interval {best.r2_low:.3f} to {best.r2_high:.3f})" in answer
        assert f"{best.model} reached R²" in answer and f"in {best.n_samples} samples." in answer
        assert "The test set" in answer and f"Cohort {COHORT}" in answer


def test_it_says_whether_a_model_is_clearly_better(run, page):
    answers = dict(zip(NAMES.values(), page.locator("#answers dd").all_inner_texts(), strict=True))
    for row in run.table("r2/comparisons").query("split == 'cv'").itertuples():
        is_clear = row.difference_low * row.difference_high > 0
        smallest_lead = min(abs(row.difference_low), abs(row.difference_high))
        if not is_clear:
            verdict = "does not clearly differ"
        elif smallest_lead < abs(row.difference) / 4:
            verdict = "is the best, but only just"
        else:
            verdict = "is clearly the best"
        assert re.search(rf"In cross-validation, \S+ {verdict}", answers[row.trait])
    assert "In the test set, " in answers[MATH] and "clearly the" not in answers[SCRIPT]


def test_the_bar_splits_the_variance(run, page):
    best = of_trait(run, "summary", SCRIPT).iloc[0]
    bar = page.locator(".bar").first
    widths = [each.bounding_box()["width"] for each in [bar, *bar.locator("span").all()]]
    assert np.divide(widths[1:], widths[0]) == pytest.approx(
        [best.r2_covariates, best.gain], abs=0.002
    )


def test_a_figure_can_be_saved_by_keyboard(page, tmp_path):
    page.get_by_role("button", name="ROC curve").focus()
    with page.expect_download() as saving:
        page.keyboard.press("Enter")
    saving.value.save_as(file := tmp_path / saving.value.suggested_filename)
    assert "True positive rate" in "".join(ElementTree.parse(file).getroot().itertext())
    assert file.name.endswith("ROC_curve_of_each_model.svg")


def test_a_saved_figure_has_a_short_plain_name(page):
    with page.expect_download() as saving:
        page.get_by_role("button", name="R² of each model").last.click()
    assert saving.value.suggested_filename == "病気_é_d_R2_of_each_model.svg"


def test_the_methods_can_be_copied_and_give_the_ploidy(page):
    page.get_by_role("button", name="Copy the methods").click()
    assert "The ploidy was 2." in page.evaluate("getSelection().toString()")
    assert page.locator("#copy").inner_text() != "Copy the methods"


@pytest.mark.parametrize("link", ["the ranked samples", "the map of the genome"])
def test_each_answer_links_to_its_candidates_and_its_map(run, open_page, link):
    page = open_page(run.results / "report.html", 390)
    page.evaluate("document.querySelectorAll('.trait').forEach(each => each.open = false)")
    page.get_by_role("link", name=link).last.click()
    assert abs(page.locator("h3:target").bounding_box()["y"]) < 2


def test_no_number_loses_its_sign_under_the_fixed_column(run, open_page):
    page = open_page(run.results / "report.html", 390)
    name, first, second = page.locator(".summary tbody tr").nth(1).locator("td").all()[:3]
    hidden_width = first.bounding_box()["width"] - 12
    page.locator(".scroll:has(.summary)").first.evaluate(f"box => box.scrollLeft = {hidden_width}")
    expect(first).to_have_css("color", "rgba(0, 0, 0, 0)")
    expect(second).to_have_css("color", name.evaluate("cell => getComputedStyle(cell).color"))


def test_every_table_and_figure_fits_a4(run, open_page):
    page = open_page(run.results / "report.html", 700)  # the pixels between A4's margins
    page.emulate_media(media="print")
    reading.unfold(page)
    assert not reading.scrolls_sideways(page)
    overflows = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1).length"
    assert page.locator(".scroll").evaluate_all(overflows) == 0


def test_the_roc_curve_has_the_covariates_beside_it(run, page):
    best = of_trait(run, "summary", CJK).query("split == 'cv'").iloc[0]
    assert f"covariates alone: AUC {best.auc_covariates:.3f}" in page.locator("main").text_content()


def test_the_summaries_equal_the_table(run, page):
    columns = "n_samples r2 r2_low r2_high r2_covariates gain gain_low gain_high"
    for trait in NAMES.values():
        table = of_trait(run, "summary", trait)
        extras = ["genetic_r", "within_r"] + ["slope"] * (trait != CJK)
        rows = iter(reading.table_rows(reading.section(page, trait).locator(".summary")))
        titles = {"cv": "Cross-validation", "test": "Test set", "external": f"Cohort {COHORT}"}
        for split, title in titles.items():
            assert next(rows) == [title, ""]
            for _, expected in table[table.split == split].iterrows():
                model, *cells = next(rows)
                assert model == expected.model
                wanted = list(expected[[*columns.split(), *extras]])
                assert reading.numbers(*cells) == pytest.approx(wanted, abs=0.000501, nan_ok=True)
        assert next(rows, None) is None


def test_neighbouring_chunks_that_stand_out_are_one_region(run, page):
    section = reading.section(page, SCRIPT)
    threshold = float(re.search(r"lowers R² by more than (\d\.\d+)", section.inner_text())[1])
    chunks = of_trait(run, "chunks", SCRIPT)
    assert threshold >= round(-chunks.r2_drop.min(), 4)
    chunks = chunks[chunks.r2_drop > threshold]
    starts_region = (chunks.chunk.diff() != 1) | (chunks.chrom != chunks.chrom.shift())
    regions = [region for _, region in chunks.groupby(starts_region.cumsum())]
    regions.sort(key=lambda region: -region.r2_drop.max())
    rows = reading.table_rows(section.locator(".leaders"))
    for (place, _, *cells), region in zip(rows, regions[:5], strict=True):
        peak = region.nlargest(1, "r2_drop").iloc[0]
        assert place == f"{peak.chrom}:{region.start.min():,}-{region.end.max():,}"
        expected = [region.n_variants.sum(), peak.gain, peak.r2_drop]
        assert reading.numbers(*cells) == pytest.approx(expected, abs=0.000501)


def test_pointing_at_the_tallest_bar_shows_the_chunk_with_the_highest_drop(run, page):
    peak = of_trait(run, "chunks", SCRIPT).nlargest(1, "r2_drop").iloc[0]
    figure = reading.section(page, SCRIPT).locator(".chunks")
    region, chunk, gain, drop = reading.point_at_highest_drop(page, figure)
    assert region == f"{peak.chrom}:{peak.start:,}-{peak.end:,}"
    assert chunk == f"Chunk {peak.chunk}, {peak.n_variants} variants"
    shown = reading.numbers(gain.removeprefix("R² gained"), drop.removeprefix("R² lost"))
    assert shown == pytest.approx([peak.gain, peak.r2_drop], rel=0.005)
    page.mouse.move(0, 0)
    assert not page.locator("#tip").is_visible()


def test_every_figure_draws_in_a_models_colour(page):
    figures = page.locator(".drawing").all()
    assert len(figures) == 4 + 6 + 6
    for figure in figures:
        assert sum(reading.ink(figure, colour).sum() for colour in COLOURS[:2]) > 20


def test_the_scatter_holds_the_cross_validated_predictions(run):
    [file] = run.results.glob("figures/x_*/predictions.stiff.svg")
    table = run.table(f"predictions/stiff/{file.parent.name}").query("split == 'cv'")
    dots = ElementTree.parse(file).findall(".//{*}g[@clip-path]/{*}use")
    x, y = ([float(dot.get(axis)) for dot in dots] for axis in "xy")
    assert np.corrcoef(x, table.predicted)[0, 1] > 0.9999
    assert np.corrcoef(y, table.observed)[0, 1] < -0.9999  # SVG counts downwards


@pytest.mark.parametrize("width", [1280, 390])
def test_nothing_spills_over(run, open_page, width):
    page = open_page(run.results / "report.html", width)
    reading.unfold(page)
    assert not reading.scrolls_sideways(page)
    assert reading.text_astray(page) == []


def test_exclusions_equal_the_tables(run, page):
    rows = reading.table_rows(page.locator("#excluded table").first)
    rare = (run.table("selection/variants").excluded == "variants.min_maf").sum()
    assert reading.numbers(*(row[-1] for row in rows)) == [400, -20, 380, 120, -rare, 120 - rare]
    assert "samples.first" in rows[1][0] and "variants.min_maf" in rows[4][0]
    [file] = run.results.glob("scores/*/matches.tsv")
    outcomes = run.table(f"scores/{file.parent.name}/matches").outcome.value_counts()
    shown = reading.table_rows(page.locator("#matches"))[1:]
    assert {name: int(count) for name, count in shown} == outcomes.to_dict()


def test_it_shows_the_warnings_and_advice_that_the_run_printed(run, page):
    printed = set(re.findall(r"^Warning: (.*)", run.text.replace("`", ""), re.MULTILINE))
    assert any("of the trained variants match" in text for text in printed)
    assert set(page.locator("#warnings li").all_inner_texts()) == printed
    assert "add bayes: {estimator: bayes}" in page.locator("#advice").inner_text()


def test_it_lists_every_job_before_its_own_in_order(run, page):
    *rows, total = reading.table_rows(page.locator("#costs table"))
    steps = [row[0].split()[0] for row in rows]
    assert int(total[1]) == sum(run.jobs.values()) - 1
    assert steps[:4] == ["init_store", "convert_partition", "finalise_store", "select_subset"]
    assert steps[-1] == "aggregate_r2"


def test_methods_and_config_tell_of_this_run_but_not_of_the_site(run, page):
    methods = page.locator("#methods > p").first.inner_text()
    n_test = (run.table("selection/samples").split == "test").sum()
    facts = ["380 samples", "below 0.35", "age and site", "grouped by FID", "penalty of 5000"]
    for fact in [*facts, f"test set of {n_test} samples", "over groups", "380 for " + MATH]:
        assert fact in methods
    assert "Gibbs" not in methods and "did not vary" not in methods
    assert yaml.safe_load(page.locator("#config").inner_text())["variants"]["min_maf"] == 0.35
    assert f"numpy\xa0{np.__version__}" in page.locator("#versions").inner_text()
    assert "PRIVATE" not in page.content()


def test_each_figure_is_also_a_file_that_opens_alone(run, open_page):
    files, html = sorted(run.results.glob("figures/*/*.svg")), run.results / "report.html"
    assert len(files) == 16
    for file in files:
        assert file.read_text("utf-8") in html.read_text("utf-8")
    [roc] = run.results.glob("figures/*/roc.svg")
    assert reading.ink(open_page(roc).locator("svg")).sum() > 20


@pytest.mark.parametrize(
    "table",
    [outputs.SUMMARY, outputs.CHUNKS, outputs.PREDICTIONS, outputs.WEIGHTS, outputs.SCORES],
    ids=lambda table: table.name,
)
def test_a_written_table_has_its_declared_path_columns_and_types(run, table):
    path = next(run.results.glob(table.path.format(cohort="*", model="*", trait="*")))
    assert path.read_text("utf-8").splitlines()[0].split("\t") == list(table.columns)
    assert list(table.read_rows(path)) != []


def test_snakemakes_report_has_a_caption_for_every_result(run, config):
    runs.run(run.folder, config, "--report", run.folder / "snakemake.html")
    html = (run.folder / "snakemake.html").read_text("utf-8")
    listing = re.search(r"var results = (\{.*\});", html)[1]
    results = json.loads(listing).values()
    assert len(results) == 1 + 10 + 16
    assert all(len(result["caption"]) > 50 for result in results)
    [folds] = [result for result in results if result["name"] == "folds.tsv"]
    assert folds["labels"]["content"] == outputs.FOLDS.caption
    [roc] = [result for result in results if result["name"] == "roc.svg"]
    assert "ROC curve" in roc["caption"]
