"""The Excel workbook of ranked candidates."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import get_column_letter

from genofit.outputs import CONTRIBUTIONS, CROSSES, INDEX, Row
from genofit.report.breeding_data import BreedingResults
from genofit.report.ranking import Ranking

# Excel's rules for the title of a sheet.
LONGEST_TITLE = 31
ILLEGAL_IN_TITLE = re.compile(r"[\x00-\x1f\[\]:*?/\\']")
RESERVED_TITLE = "history"

COLUMN_WIDTH = 16  # in characters, of every column but the rank


class RankingBook:
    """A workbook with a sheet of candidates for each trait, written as they are added."""

    def __init__(self) -> None:
        self._book = Workbook(write_only=True)
        self._taken_titles = {RESERVED_TITLE}  # casefolded, as Excel ignores their case

    def add(self, trait: str, ranking: Ranking) -> None:
        """Add a sheet with a trait's ranked samples."""
        columns = ["rank", "cohort", "FID", "IID", *ranking.value_columns, "model", "trait"]
        labels = {"model": ranking.model, "trait": trait}
        self._add_sheet(trait, columns, (row | labels for row in ranking.rows))

    def add_breeding(self, breeding: BreedingResults) -> None:
        """Add a sheet with the index and all traits, then any of crosses and of contributions."""
        trait_columns = [trait.heading for trait in breeding.index.traits]
        self._add_sheet(INDEX.name, [*INDEX.columns, *trait_columns], breeding.candidates)
        if breeding.crossing:
            self._add_sheet(CROSSES.name, list(CROSSES.columns), breeding.crosses)
            self._add_sheet(CONTRIBUTIONS.name, list(CONTRIBUTIONS.columns), breeding.contributions)

    def add_parents(self, rows: Iterable[Row]) -> None:
        """Add a sheet with the general combining abilities of the parents of hybrids."""
        columns = ["trait", "role", "IID", "gca", "reliability", "n_hybrids", "model"]
        self._add_sheet("parents", columns, rows)

    def save(self, file: IO[bytes]) -> None:
        """Write the workbook. One without a ranking gets a sheet that says why."""
        if not self._book.worksheets:
            self._book.create_sheet("none").append(["No model of this run gives genetic values."])
        self._book.save(file)

    def _add_sheet(self, name: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        """Add a sheet with these columns of the rows, under a header that stays in view."""
        sheet = self._book.create_sheet(self._take_title(name))
        sheet.freeze_panes = "A2"
        for number, column in enumerate(columns, 1):
            if column != "rank":
                sheet.column_dimensions[get_column_letter(number)].width = COLUMN_WIDTH
        sheet.append([_literal_cell(sheet, column) for column in columns])
        for row in rows:
            sheet.append([_literal_cell(sheet, row.get(column)) for column in columns])
        sheet.close()  # until then, each sheet holds a temporary file open

    def _take_title(self, name: str) -> str:
        """Reserve and return a legal title for a sheet, numbered if another has it."""
        legal_name = ILLEGAL_IN_TITLE.sub("_", name)
        title = legal_name[:LONGEST_TITLE]
        copy_number = 1
        while title.casefold() in self._taken_titles:
            copy_number += 1
            suffix = f" {copy_number}"
            title = legal_name[: LONGEST_TITLE - len(suffix)] + suffix
        self._taken_titles.add(title.casefold())
        return title


def _literal_cell(sheet: Any, value: Any) -> Any:
    """Return what to append to a sheet so that a text stays text, and NaN is an empty cell.

    openpyxl would take =1+1 for a formula, and #N/A for an error.
    """
    if isinstance(value, float) and math.isnan(value):
        return None
    if not isinstance(value, str):
        return value
    text = ILLEGAL_CHARACTERS_RE.sub("\ufffd", value)
    if not text.startswith(("=", "#")):
        return text
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    cell.quotePrefix = True
    return cell
