"""The candidates: each trait's highest and lowest samples, for the page and for a workbook."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from genofit.report.data import Row
from genofit.tsv import read_rows

AT_EACH_END = 1000
NUMBERS = ("genetic_value", "breeding_value", "reliability", "observed")
MOST_LETTERS = 31  # of a sheet's name


@dataclass(frozen=True)
class Ranking:
    model: str
    n_samples: int
    rows: list[Row]  # highest first

    @classmethod
    def read(cls, model: str, tables: Mapping[str, Path]) -> "Ranking":
        """`tables` are predictions or scores, by cohort. Ranks run over them all."""

        def rows() -> Iterator[tuple[str, dict[str, str]]]:
            return ((cohort, row) for cohort, path in tables.items() for row in read_rows(path))

        falling = -np.fromiter((row["genetic_value"] for _, row in rows()), float)
        order = np.argsort(falling, kind="stable")
        ends = np.concatenate([order[:AT_EACH_END], order[AT_EACH_END:][-AT_EACH_END:]])
        ranks = 1 + np.searchsorted(falling[order], falling[ends])
        found: dict[int, Row] = {
            at: {"rank": r} for at, r in zip(ends.tolist(), ranks.tolist(), strict=True)
        }
        for place, (cohort, row) in enumerate(rows()):
            if place in found:
                found[place] |= {"cohort": cohort, "FID": row["FID"], "IID": row["IID"]}
                found[place] |= {n: float(row[n]) for n in NUMBERS if row.get(n, "NA") != "NA"}
        return cls(model, len(falling), list(found.values()))

    @property
    def numbers(self) -> list[str]:
        """The columns that say something."""
        same = all(row.get("breeding_value") == row["genetic_value"] for row in self.rows)
        present = (name for name in NUMBERS if any(name in row for row in self.rows))
        return [name for name in present if not (same and name == "breeding_value")]


class RankingBook:
    def __init__(self) -> None:
        self._book, self._titles = Workbook(write_only=True), {"history"}  # Excel's own

    def add(self, trait: str, ranking: Ranking) -> None:
        sheet = self._book.create_sheet(self._title(trait))
        sheet.freeze_panes = "A2"
        for letter in "BCDEFGHIJ":
            sheet.column_dimensions[letter].width = 16
        columns = ["rank", "cohort", "FID", "IID", *ranking.numbers]
        sheet.append([*columns, "model", "trait"])
        for row in ranking.rows:
            values = [*map(row.get, columns), ranking.model, trait]
            sheet.append([_text(sheet, each) if isinstance(each, str) else each for each in values])

    def save(self, file: IO[bytes]) -> None:
        if not self._book.worksheets:
            self._book.create_sheet("none").append(["No model of this run gives genetic values."])
        self._book.save(file)

    def _title(self, trait: str) -> str:
        plain = re.sub(r"[\x00-\x1f\[\]:*?/\\']", "_", trait)
        title, number = plain[:MOST_LETTERS], 1
        while title.casefold() in self._titles:
            end = f" {(number := number + 1)}"
            title = plain[: MOST_LETTERS - len(end)] + end
        self._titles.add(title.casefold())
        return title


def _text(sheet: Any, text: str) -> Any:
    """openpyxl would take =1+1 for a formula, and #N/A for an error."""
    text = ILLEGAL_CHARACTERS_RE.sub("\ufffd", text)
    if not text.startswith(("=", "#")):
        return text
    cell = WriteOnlyCell(sheet, text)
    cell.data_type, cell.quotePrefix = "s", True
    return cell
