"""What the page and the workbook say of a trait whose best candidates have the lowest values."""

import re
from dataclasses import replace

import openpyxl
from report.finished import Made

from genofit.steps.job import Job
from genofit.steps.report import write_report


def test_the_lowest_are_the_candidates_and_their_gain_is_shown(tmp_path):
    lowest = {"selected_lowest": 2.0, "selected_lowest_low": 1.0, "selected_lowest_high": 3.0}
    plan = Made(n_samples=40, cv=lowest).write(tmp_path)
    write_report(Job(replace(plan, lower_is_better=["trait0", "trait1"]), "write_report"))
    page = " ".join(re.sub("<[^>]+>", " ", (tmp_path / "report.html").read_text()).split())
    assert "ranked lowest lay 2.000 below the mean" in page
    assert "The lowest of 40 samples" in page
    assert "Lowest genetic risk" in page
    _, *rows = openpyxl.load_workbook(tmp_path / "ranking.xlsx")["trait0"].values
    assert [row[0] for row in rows] == list(range(1, 41))
    assert [row[4] for row in rows] == sorted(row[4] for row in rows)
