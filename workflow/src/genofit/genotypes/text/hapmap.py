"""HapMap, as TASSEL and GAPIT write it. Each of a site's alleles after the first is counted."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from genofit.errors import UserError
from genofit.genotypes.paths import is_file
from genofit.genotypes.positions import read_positions
from genofit.genotypes.streamed import Bookmark, Locus
from genofit.genotypes.text.grid import Grid, cell_picker
from genofit.genotypes.text.headings import HAPMAP_HEADINGS, MARKER_STATISTIC_HEADINGS
from genofit.genotypes.text.letters import BASES, LetterCalls, alphabet_of, count_allele
from genofit.tables.columns import label
from genofit.tables.forms import heading
from genofit.tables.samples import Samples, named_samples
from genofit.wording import quote

# The format has so many columns of labels, of which some files keep only the first few.
N_LABEL_COLUMNS = 11
MIN_LABEL_COLUMNS = 4
FILE_SUFFIXES = re.compile(r"(?P<hapmap>\.hmp|\.hapmap)?(?P<table>\.txt|\.csv|\.tsv)?(\.gz)?$")
# A call, or a missing one, as no column of labels would hold it.
SURE_CALL = re.compile(r"(?!NA$)[ABCGTN][/|]?[ABCGTN-]?|[HRYSWKM]|--", re.IGNORECASE)


class HapMap(Grid):
    """A HapMap table, with a row for each site and a column for each sample."""

    suffix = ".hmp.txt"
    supported_options = ("missing",)
    min_columns = MIN_LABEL_COLUMNS + 1

    @classmethod
    def find(cls, name: str) -> Path | None:
        """Return the path of a file with .hmp in its name, or of a table with HapMap's header.

        A table that has numbers for calls is left to be read as a marker matrix.
        """
        suffixes = FILE_SUFFIXES.search(name.lower())
        if not (suffixes and (suffixes["hapmap"] or suffixes["table"]) and is_file(name)):
            return None
        table = cls(Path(name))
        first_rows = [head.rows[0][1] for head in table._heads if head.rows]
        has_header = any(
            len(cells) > N_LABEL_COLUMNS and _is_hapmap_header(cells) for cells in first_rows
        )
        if not (suffixes["hapmap"] or has_header):
            return None
        has_numbers = alphabet_of(table._head_calls) is None and {"1", "2"} & set(table._head_calls)
        return None if has_numbers and suffixes["table"] else table.path

    @cached_property
    def _n_label_columns(self) -> int:
        """Return 11, or less if an earlier column holds calls and no label's heading follows."""
        n_labels = N_LABEL_COLUMNS
        for column in reversed(range(MIN_LABEL_COLUMNS, min(N_LABEL_COLUMNS, len(self.header)))):
            if heading(self.header[column]) in HAPMAP_HEADINGS:
                break
            if any(SURE_CALL.fullmatch(cell.strip()) for cell in self.head_cells([column])):
                n_labels = column
        return n_labels

    @cached_property
    def _sample_columns(self) -> list[int]:
        """Return the columns after the labels, but for statistics such as a call rate."""
        columns = range(self._n_label_columns, len(self.header))
        return [column for column in columns if not self._holds_statistic(column)]

    def _holds_statistic(self, column: int) -> bool:
        """Return whether a column has the heading of a marker's statistic, and holds no letters."""
        if heading(self.header[column]) not in MARKER_STATISTIC_HEADINGS:
            return False
        return alphabet_of(self.head_cells([column])) is None

    @cached_property
    def _head_calls(self) -> Counter[str]:
        """Return how often each call occurs in the first rows."""
        # A numeric table with few labels has no letters to show where its samples start.
        return self.head_cells(self._sample_columns or [len(self.header) - 1])

    def read_samples(self) -> Samples:
        """Return the samples that the header names."""
        if not _is_hapmap_header(self.header):
            raise self.damaged("its header does not start with rs#, alleles, chrom and pos")
        return named_samples(self.path, [self.header[column] for column in self._sample_columns])

    def sites(self, start: Bookmark | None) -> Iterator[Locus]:
        """Yield a site for each row, always from the first."""
        letters = LetterCalls(alphabet_of(self._head_calls) or BASES, self.options.missing)
        pick_calls = cell_picker(self._sample_columns)
        for line, cells in self.rows():
            name, alleles_text, chrom, position_text = (cell.strip() for cell in cells[:4])
            calls = pick_calls(cells)
            try:
                alleles, genotype_of_call = letters.read_site(calls, alleles_text)
            except ValueError as error:
                bad_cell = error.args[0]
                raise UserError(
                    f"{self.path}, line {line}: {quote(bad_cell)} is not a HapMap call.\n"
                    + letters.advice(bad_cell, alleles_text, may_be_polyploid=False)
                ) from None
            reference, *alternates = alleles
            position = int(read_positions(self.path, [line], [position_text])[0])
            copies = partial(count_allele, calls, genotype_of_call, alternates, self.ploidy)
            yield Locus(label(chrom) or "0", position, name, reference, alternates, copies)


def _is_hapmap_header(header: list[str]) -> bool:
    """Return whether the second to fourth columns are headed alleles, chrom and pos."""
    return [heading(name)[:5] for name in header[1:4]] == ["allel", "chrom", "pos"]
