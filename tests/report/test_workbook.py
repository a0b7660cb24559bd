"""The workbook of ranked candidates."""

import io

import openpyxl
import psutil

from genofit.report.ranking import Ranking
from genofit.report.workbook import RankingBook


def test_many_traits_hold_no_files_open():
    ranking = Ranking("model", 1, [{"rank": 1, "IID": "s1", "genetic_value": 0.5}])
    book, n_open_before = RankingBook(), psutil.Process().num_fds()
    for number in range(60):
        book.add(f"trait{number}", ranking)
    assert psutil.Process().num_fds() < n_open_before + 10

    book.save(file := io.BytesIO())
    sheets = openpyxl.load_workbook(file).worksheets
    assert [sheet["E2"].value for sheet in sheets] == [0.5] * 60
