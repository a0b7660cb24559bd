"""What the page claims, given numbers that are easy to misread."""

import pytest
from report import reading
from report.finished import Made

from genofit.notices import RANDOM_ABSORBS_GENETICS, RELATIVES_ACROSS_FOLDS, Notice, SampleIds
from genofit.steps.job import Job
from genofit.steps.report import write_report

BY_FAMILY = {"validation": {"group_by": "family"}}


def estimate(name, value, half=0.05):
    return {name: value, f"{name}_low": value - half, f"{name}_high": value + half}


@pytest.fixture
def report(tmp_path, open_page):
    """trait0 is quantitative, and trait1 binary."""

    def report(**shape):
        write_report(Job(Made(**shape).write(tmp_path), "write_report"))
        page = open_page(tmp_path / "report.html")
        reading.unfold(page)
        return page

    return report


def text(page, selector, place=0):
    return " ".join(page.locator(selector).nth(place).inner_text().split())


@pytest.mark.parametrize(
    ("overall", "within", "words"),
    [
        (0.3, 0.2, "Ranking works within family: genetic values have a correlation of 0.30"),
        (0.3, -0.02, "Ranking works overall, but not clearly within family"),
        (0.02, 0.25, "and 0.25 within groups (positive in 2 of 3)."),
        (0.02, 0.05, "No model predicts"),
    ],
)
def test_ranking_within_groups_is_judged_on_its_own(report, overall, within, words):
    group = {"split": "cv", "by": "family", "n_samples": 50}
    groups = [group | {"group": f"f{r}", "genetic_r": r} for r in (0.3, 0.2, -0.1)]
    cv = estimate("genetic_r", overall) | {"within_r": within}
    page = report(n_traits=1, r2=-0.02, cv=cv, settings=BY_FAMILY, rows={"groups": groups})
    answer = text(page, "#answers dd")
    assert words in answer
    assert ("No model predicts" in answer) != ("Ranking works" in answer)


@pytest.mark.parametrize(("r", "is_chance"), [(0.01, True), (0.2, False)])
def test_candidates_in_a_chance_order_come_with_a_warning(report, r, is_chance):
    page = report(r2=-0.02, cv=estimate("genetic_r", r))
    assert ("Do not choose by this list" in text(page, ".trait")) == is_chance
    assert "Highest genetic risk" in text(page, ".trait", 1)


@pytest.mark.parametrize(("r", "is_hidden"), [(0.85, True), (0.02, False)])
def test_absorbed_genetics_are_not_called_chance(report, r, is_hidden):
    cv = estimate("genetic_r", 0.01) | estimate("gain", 0.0) | estimate("r_with_random", r)
    page = report(n_traits=1, cv=cv, warnings=[Notice.of(RANDOM_ABSORBS_GENETICS, "Parents.")])
    assert ("random columns absorb the genetics" in text(page, "#answers dd")) == is_hidden
    assert ("Do not choose by this list" in text(page, ".trait")) != is_hidden


def test_random_columns_that_leave_no_genetic_variance_are_named_as_a_cause(report):
    cv = estimate("genetic_r", 0.01) | estimate("gain", 0.0)
    page = report(n_traits=1, cv=cv, warnings=[Notice.of(RANDOM_ABSORBS_GENETICS, "Parents.")])
    assert "may have absorbed any genetics" in text(page, "#answers dd")


def test_the_first_auc_comes_with_that_of_the_covariates(report):
    page = report(cv={"auc_covariates": 0.59})
    assert "alone have 0.590, and both together 0.600." in text(page, "#answers dd", 1)


SHIFTED = estimate("r2", -0.3) | {"r2_covariates": -0.5}


@pytest.mark.parametrize(
    ("cv", "test", "words"),
    [
        ({}, {"n_samples": 80}, "R² 0.300, and a gain in R² of 0.200 (0.170 to 0.230)."),
        ({}, SHIFTED, "The test set is not clearly predicted: R² −0.300"),
        ({}, SHIFTED | estimate("genetic_r", 0.4), "better than by chance, with r = 0.40 ("),
        (SHIFTED, estimate("r2", 0.3) | {"r2_covariates": 0.1}, "The test set shows a gain"),
        (estimate("r2", 0.01) | {"r2_covariates": -0.19}, {}, "which is not clearly more"),
    ],
)
def test_a_gain_over_failing_covariates_confirms_nothing(report, cv, test, words):
    assert words in text(report(n_traits=1, cv=cv, test=test), "#answers dd")


@pytest.mark.parametrize(("half", "is_said"), [(0.019, True), (0.01, False), (0.03, False)])
def test_a_gain_that_is_only_just_clear_comes_with_its_interval(report, half, is_said):
    answer = text(report(n_traits=1, r2=0.12, cv=estimate("gain", 0.02, half)), "#answers dd")
    assert ("only just clear of chance" in answer) == is_said
    assert ("runs from 0.1% to 3.9%" in answer) == is_said


@pytest.mark.parametrize(
    ("n_cases", "auc", "is_said"), [(14, None, True), (14, 0.6, False), (9, 0.6, False)]
)
def test_a_group_of_cases_only_is_put_down_to_recruitment(report, n_cases, auc, is_said):
    group = {"split": "cv", "by": "family", "group": "a", "n_samples": 14}
    groups = [group | {"n_cases": n_cases, "auc_score": auc}]
    page = report(settings=BY_FAMILY, rows={"groups": groups})
    assert ("Every sample is a case in a." in text(page, ".trait", 1)) == is_said
    assert ("By family, 1 group had only cases" in text(page, "#answers dd", 1)) == is_said


@pytest.mark.parametrize(("half", "is_doubtful"), [(0.3, True), (0.1, False)])
def test_reliabilities_are_doubted_where_the_models_own_kernel_is(report, half, is_doubtful):
    rows = [{"component": "nonadditive"} | estimate("share", 0.4, half)]
    section = text(report(n_traits=1, rows={"variance": rows}), ".trait")
    assert ("may be far too high" in section) == is_doubtful


def test_a_studys_share_of_cases_is_not_called_the_risk(report):
    page = report()
    assert reading.table_rows(page.locator(".deciles"))[0][0] == "Share of cases"
    assert "the population's risk is lower" in text(page, ".selection", 1)


def test_it_says_where_groups_were_held_out_and_where_they_were_pooled(report):
    page = report(n_traits=1, cv={"within_r": 0.1}, settings=BY_FAMILY)
    assert "holding out each family whole" in text(page, "header")
    assert "only samples of the same family" in text(page, "figcaption")
    assert "choosing within each family may gain less" in text(page, ".selection")


def test_the_methods_give_the_prevalence_and_define_the_gain_from_selection(report):
    page = report(settings={"phenotypes": {"prevalence": {"trait1": 0.08}}})
    methods = text(page, "#methods > p")
    assert "8% for trait1" in methods and "The gain from selection is" in methods


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("genetic", "observed 0/1 scale"),
        ("kernel", "additive or not"),
        (None, "do not estimate it"),
    ],
)
def test_heritability_is_explained_as_far_as_it_is_known(report, source, words):
    rows = [{"component": source} | estimate("share", 0.4)] if source else []
    section = text(report(rows={"variance": rows}), ".trait", 1)
    assert words in section
    assert ("is the heritability" in section) == (source == "genetic")


def test_the_summary_fits_a_desktop_with_covariates_and_groups(report):
    cv = estimate("genetic_r", -0.01) | {"within_r": -0.01}
    box = report(n_traits=1, r2=-0.1, cv=cv, settings=BY_FAMILY).locator(".scroll:has(.summary)")
    assert box.evaluate("box => box.scrollWidth <= box.clientWidth")


@pytest.mark.parametrize("r2", [-0.1, 0.1])
def test_a_map_that_lies_below_zero_says_why(report, r2):
    page = report(n_traits=1, r2=r2, covariates=(), cv={"r2_covariates": 0}, settings=BY_FAMILY)
    assert ("misses the level of a new family" in text(page, ".trait")) == (r2 < 0)


def test_records_are_counted_and_ranking_leads_where_the_gain_is_unclear(report):
    cv = estimate("genetic_r", 0.2) | estimate("gain", 0.01) | {"n_records": 5000}
    answer = text(report(n_traits=1, cv=cv), "#answers dd")
    assert answer.startswith(
        "Choosing the highest tenth by their genotypes gave samples that were 1.0"
    )
    assert "do not clearly raise that share, but they do tell which samples will be" in answer
    assert " in 5,000 records of " in answer


@pytest.mark.parametrize(
    ("covariates", "r2_covariates", "named", "label"),
    [
        (("age",), 0.1, "age and the individual's other records", "covariates and other records"),
        ((), 0, "the individual's other records", "other records alone"),
    ],
)
def test_genotypes_get_no_credit_for_an_individuals_other_records(
    report, covariates, r2_covariates, named, label
):
    cv = {"r2_covariates": r2_covariates, "r2_baseline": 0.25} | estimate("gain", 0.05, 0.01)
    page = report(n_traits=1, covariates=covariates, cv=cv, test={"n_samples": 80})
    answer = text(page, "#answers dd")
    assert answer.startswith("Without genotypes, 25.0% of the variance is predicted from")
    assert f"{named}. Genotypes predict a further 5.0%." in answer
    assert "R² 0.300, and a gain in R² of 0.050" in answer
    assert named in text(page, "#key")
    bar, *pieces = [span.bounding_box()["width"] for span in page.locator(".bar, .bar *").all()]
    assert pieces == pytest.approx([0.25 * bar, 0.05 * bar], abs=0.1)
    assert {label, "0.250"} <= set(page.locator(".models svg text").all_text_contents())
    assert {"0.250", "0.050"} <= set(reading.table_rows(page.locator(".summary"))[1])
    assert "the individual's other records" in text(page, "#methods > p")
    assert reading.text_astray(page) == []


def test_a_baseline_that_equals_the_covariates_is_named_as_them(report):
    page = report(n_traits=1, cv={"r2_baseline": 0.1})
    assert "10.0% of the variance is predicted from the covariate age." in text(page, "#answers dd")
    assert "other records" not in page.locator("main").text_content()


@pytest.mark.parametrize(
    ("notice", "is_said"),
    [
        (Notice.of(RELATIVES_ACROSS_FOLDS, "Any words."), True),
        (Notice.of("other", "Most samples have a close relative."), False),
    ],
)
def test_the_methods_tell_of_relatives_by_a_warnings_kind_alone(report, notice, is_said):
    methods = text(report(n_traits=1, warnings=[notice]), "#methods > p")
    assert ("close relatives in training" in methods) == is_said


@pytest.mark.parametrize("show_ids", [True, False])
def test_hiding_ids_takes_them_out_of_warnings_and_leaves_other_quotes(report, show_ids):
    notice = Notice.of("outlier", 'In "clinic", ', SampleIds(["patient7"]), " is an odd sample.")
    page = report(n_traits=1, warnings=[notice], settings={"report": {"show_ids": show_ids}})
    named = '"patient7"' if show_ids else "“…”"
    assert text(page, "#warnings li") == f'In "clinic", {named} is an odd sample.'
    assert ("patient7" in page.content()) == show_ids
    assert page.locator(".candidates").count() == int(show_ids)
