"""Who is ranked, and against whom."""

import numpy as np

from genofit.outputs import SCORES
from genofit.report.ranking import CohortValues, Ranking

VALUES = np.arange(20.0)


def cohort(folder, name, values, first_id=0, unranked=()):
    rows = [
        {"FID": name, "IID": f"s{first_id + index}", "genetic_value": value, "rank": 1}
        for index, value in enumerate(values)
    ]
    SCORES.write_rows(folder / name, rows)
    return CohortValues(name, SCORES, folder / name, unranked)


def test_a_line_in_two_cohorts_is_ranked_once(tmp_path):
    again = cohort(tmp_path, "b", VALUES + 10.01, first_id=10)
    ranking = Ranking.read("model", [cohort(tmp_path, "a", VALUES), again])
    assert [row["IID"] for row in ranking.rows] == [f"s{number}" for number in range(29, -1, -1)]
    assert [row["cohort"] for row in ranking.rows] == ["b"] * 10 + ["a"] * 20


def test_strangers_with_the_same_numbers_are_all_ranked(tmp_path):
    cohorts = [cohort(tmp_path, "a", VALUES), cohort(tmp_path, "b", VALUES[::-1])]
    assert Ranking.read("model", cohorts).n_samples == 40


def test_removed_samples_take_no_rank(tmp_path):
    ranking = Ranking.read("model", [cohort(tmp_path, "a", VALUES, unranked=[19, 17])])
    assert [(row["rank"], row["IID"]) for row in ranking.top(2).rows] == [(1, "s18"), (2, "s16")]


def test_cohorts_without_a_common_zero_each_have_their_own_top(tmp_path):
    cohorts = [cohort(tmp_path, "a", VALUES), cohort(tmp_path, "b", VALUES + 100, first_id=50)]
    top = Ranking.read_within_cohorts("score", cohorts).top(1).rows
    assert [(row["rank"], row["IID"]) for row in top] == [(1, "s19"), (1, "s69")]


def test_the_lowest_value_comes_first_where_lower_is_better(tmp_path):
    ranking = Ranking.read("model", [cohort(tmp_path, "a", VALUES)], lower_is_better=True)
    top = [(row["rank"], row["IID"], row["genetic_value"]) for row in ranking.top(2).rows]
    assert top == [(1, "s0", 0), (2, "s1", 1)]


def test_an_individual_without_genotypes_is_ranked_in_the_cohort_that_has_them(tmp_path):
    study = cohort(tmp_path, "a", VALUES)._replace(n_genotyped=18)
    scored = cohort(tmp_path, "b", [17.0, -50.0, 50.0], first_id=17)
    rows = Ranking.read("model", [study, scored]).rows
    assert len(rows) == 20
    assert {row["IID"] for row in rows if row["cohort"] == "b"} == {"s18", "s19"}
