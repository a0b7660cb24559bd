"""A table of genotypes, whose rows all have the header's width."""

import statistics
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from genofit.errors import UserError
from genofit.genotypes.streamed import LOGIN_SECONDS, Streamed
from genofit.tables.forms import MAX_TITLE_ROWS
from genofit.tables.rows import Head, Row, TableFile

PACKING = 15  # about how much gzip shrinks such a table


def from_header(rows: list[Row]) -> list[Row]:
    """Without titles and comments. A header is as full as any row, but for R's row names."""
    rows = [row for row in rows if not row[1][0].startswith("##")]
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in rows[:MAX_TITLE_ROWS]]
    usual = statistics.median_high(filled[len(filled) // 2 :] or [0])
    return rows[next((at for at, count in enumerate(filled) if count >= usual - 1), 0) :]


class Grid(Streamed):
    seconds_per_call = 1.5e-7
    least_columns: ClassVar[int]

    @cached_property
    def _file(self) -> TableFile:
        return TableFile(self.path, "genotypes")

    @cached_property
    def head(self) -> Head:
        """The header and the first rows, by the separator that gives most columns to both."""

        def width(head: Head) -> int:
            return min((len(cells) for _, cells in head.rows[:2]), default=0)

        heads = [Head(separator, from_header(rows)) for separator, rows in self._file.heads()]
        # Names may hold spaces, which would give the header alone more columns.
        fitting = [
            h for h in heads if h.rows[1:] and 0 <= len(h.rows[1][1]) - len(h.rows[0][1]) <= 1
        ]
        best = next((head for head in fitting if width(head) > 1), max(heads, key=width))
        if len(best.rows) < 2 or width(best) < self.least_columns:
            raise self.damaged("it needs a header, and rows of genotypes under it")
        return best

    @cached_property
    def header(self) -> list[str]:
        """R gives its row names no heading."""
        (_, names), (_, first) = self.head.rows[:2]
        names = [name.strip() for name in names]
        while not names[-1] and not "".join(first[len(names) - 1 :]).strip():
            names, first = names[:-1], first[: len(names) - 1]
        return [""] * (len(first) == len(names) + 1 and bool(first[-1].strip())) + names

    def rows(self) -> Iterator[Row]:
        width = len(self.header)
        for line, cells in self._file.rows(self.head.separator):
            if line <= self.head.rows[0][0]:
                continue
            if self._file.is_workbook:
                cells += [""] * (width - len(cells))
            if len(cells) < width or "".join(cells[width:]).strip():
                raise UserError(
                    f"{self.path}, line {line}: {len(cells):,} cells, where the header has "
                    f"{width:,}.\nWrite NA where a call is missing, and check that it is whole."
                )
            yield line, cells[:width]

    def estimated_rows(self) -> int | None:
        """None if they are few enough to be read on a login node."""
        rows = self.head.rows[1:]
        each = sum(len(" ".join(cells)) + 1 for _, cells in rows) / len(rows)
        packing = PACKING if self.path.suffix == ".gz" else 1
        count = round(self.path.stat().st_size * packing / each)
        return count if count * len(self.header) * self.seconds_per_call > LOGIN_SECONDS else None

    def estimate(self) -> int | None:
        return self.estimated_rows()
