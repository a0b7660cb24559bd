"""Reads a table of variant weights: a file from weights/, or a PGS Catalog scoring file."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.genotypes.matching.alleles import UNNAMED
from genofit.genotypes.positions import read_positions
from genofit.genotypes.variants import NO_ID, VariantCollector, Variants
from genofit.notices import warn
from genofit.tables.columns import Column, label
from genofit.tables.rows import SPACES, Head, Row, TableFile
from genofit.tsv import ROWS_AT_ONCE
from genofit.wording import examples, quote

# The headings under which each field may be. Of a row's cells under them, the first filled counts.
HEADINGS_OF_FIELD = {
    "id": ["hm_rsid", "rsid", "id"],
    "chrom": ["chr_name", "chrom"],
    "pos": ["chr_position", "pos"],
    "effect": ["effect_allele"],
    "other": ["other_allele", "reference_allele", "hm_inferotherallele"],
    "weight": ["effect_weight", "weight"],
    "frequency": ["allelefrequency_effect", "frequency"],
    "is_dominant": ["is_dominant"],
    "is_recessive": ["is_recessive"],
    "dosage_0_weight": ["dosage_0_weight"],
    "dosage_1_weight": ["dosage_1_weight"],
    "dosage_2_weight": ["dosage_2_weight"],
}
# The author's positions may be of another build, so they never fill a gap in the harmonised ones.
HARMONISED_HEADINGS = {"chrom": ["hm_chr"], "pos": ["hm_pos"]}
EMPTY_SPELLINGS = ("NA", "NR", NO_ID)

# A row with one of these flags set depends on several variants, and cannot be scored.
FLAG_HEADINGS = ["is_haplotype", "is_diplotype", "is_interaction"]
UNSET_FLAGS = (None, "false", "f", "0", "no")
DOSAGE_WEIGHT_HEADINGS = ["dosage_0_weight", "dosage_1_weight", "dosage_2_weight"]

METADATA_LINE = re.compile(r"#\s*(?P<name>\w+)\s*=\s*(?P<value>[\w. -]*[\w.-])")
GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}([,.'\s])\d{3}(\1\d{3})*")
RATIO_WEIGHT_TYPE = re.compile(r"OR|HR|(ODDS|HAZARD)[ _]RATIO")

# For each field of HEADINGS_OF_FIELD, its text in each row of a block.
FieldTexts = dict[str, list[str]]


class ScoringRows(NamedTuple):
    """The rows of a scoring file. The arrays have one entry per scored row."""

    variants: Variants
    frequencies: np.ndarray  # of the effect allele; NaN where the file gives none
    weights: np.ndarray  # per copy: half of what parts the two homozygotes
    dominance: np.ndarray  # how far a heterozygote lies above the middle of those
    constant: float  # the sum of the rows' weights for no copies
    not_additive: list[str]  # the IDs of the rows that are left out


class ScoringFile:
    """A table with a row for each variant of one score."""

    def __init__(self, file: TableFile, key: str, ploidy: int = 2) -> None:
        """Read the header and the lines above it, and refuse a table of another kind.

        The error names the config `key`. `ploidy` is that of the cohort that is to be scored.
        """
        self._ploidy = ploidy
        self._file = file
        self._path: Path = file.path
        heads = file.heads()
        self._separator, self._header_line, self._header = _find_header(heads)
        self.is_harmonised = "hm_pos" in self._header
        self.is_from_genofit = "weight" in self._header
        headings_of_field = dict(HEADINGS_OF_FIELD)
        if self.is_harmonised:
            headings_of_field |= HARMONISED_HEADINGS
        self._columns_of_field = {
            field: self._columns_headed(headings) for field, headings in headings_of_field.items()
        }
        self._flag_columns = self._columns_headed(FLAG_HEADINGS)
        self._dosage_weight_columns = self._columns_headed(DOSAGE_WEIGHT_HEADINGS)
        self._dominance_columns = self._columns_headed(["is_dominant", "is_recessive"])
        self._require_columns(key)
        self.metadata = _read_metadata(heads[0].rows, self._header_line)

    def _columns_headed(self, headings: list[str]) -> list[int]:
        """Return the index of each of these headings that the file has, in the order given."""
        return [self._header.index(heading) for heading in headings if heading in self._header]

    def _require_columns(self, key: str) -> None:
        """Raise a ConfigError unless there are columns for weights, and for IDs or positions."""
        columns = self._columns_of_field
        has_weights = columns["weight"] or self._dosage_weight_columns
        names_variants = columns["id"] or (columns["chrom"] and columns["pos"])
        if not (has_weights and names_variants):
            raise ConfigError(
                key,
                f"{self._path} is neither a table from weights/ nor a PGS Catalog scoring file.\n"
                "It needs the columns effect_allele, effect_weight, and rsID or chr_name with "
                "chr_position. Summary statistics need beta and standard_error in place of "
                "effect_weight.",
            )

    def read(self) -> ScoringRows:
        """Read and check all rows, and warn of anything that casts doubt on the score."""
        collector = VariantCollector(self._path)
        weight_blocks = []
        dominance_blocks = []
        constant = 0.0
        frequency_blocks = []
        not_additive: list[str] = []
        rows = self._scored_rows(not_additive)
        while block := list(islice(rows, ROWS_AT_ONCE)):
            lines = [line for line, _ in block]
            texts = self._field_texts(block)
            self._add_variants(collector, texts, lines)
            no_copy, one_copy, two_copies = self._read_weights(texts, lines)
            weight_blocks.append((two_copies - no_copy) / 2)
            dominance_blocks.append(one_copy - (no_copy + two_copies) / 2)
            constant += float(no_copy.sum())
            frequency_blocks.append(self._read_frequencies(texts, lines))
        if not weight_blocks:
            raise UserError(f"{self._path} has no row with an additive weight. Use another score.")

        variants = collector.variants()
        n_rows = len(variants) + len(not_additive)
        self._warn_if_not_additive(not_additive, n_rows)
        self._warn_if_cut(n_rows)
        self._warn_if_ratios()
        frequencies = np.concatenate(frequency_blocks)
        weights = np.concatenate(weight_blocks)
        dominance = np.concatenate(dominance_blocks)
        return ScoringRows(variants, frequencies, weights, dominance, constant, not_additive)

    def _scored_rows(self, not_additive: list[str]) -> Iterator[Row]:
        """Yield the rows that can be scored, and add the others' IDs to `not_additive`.

        A column `weight_type` overrides the metadata of that name, with its last value.
        """
        weight_type_columns = self._columns_headed(["weight_type"])
        for line, cells in self._data_rows():
            if weight_type_columns:
                self.metadata["weight_type"] = cells[weight_type_columns[0]].strip()
            if self._can_be_scored(cells):
                yield line, cells
            else:
                not_additive.append(self._name_of_row(line, cells))

    def _data_rows(self) -> Iterator[Row]:
        """Yield the rows under the header, without comments, each padded to the header's width."""
        width = len(self._header)
        essential_columns = self._columns_of_field["weight"] + self._columns_of_field["effect"]
        n_essential = max(essential_columns) + 1
        # Editors trim the empty cells at a line's end. Spaces cannot show which cell is empty.
        min_cells = width if self._separator == SPACES else n_essential
        for line, cells in self._file.rows(self._separator):
            if line <= self._header_line or _is_comment(cells, n_essential):
                continue
            if len(cells) < min_cells or any(map(str.strip, cells[width:])):
                raise self._row_error(line, f"{len(cells)} cells, where the header has {width}")
            cells += [""] * (width - len(cells))
            yield line, cells

    def _can_be_scored(self, cells: list[str]) -> bool:
        """Return whether a row is of one variant, and gives a weight to each of its genotypes.

        Dominant, recessive and per-dosage rows do so only for a diploid.
        """
        if any(_is_set(cells[column]) for column in self._flag_columns):
            return False
        n_dosage_weights = sum(bool(label(cells[column])) for column in self._dosage_weight_columns)
        if n_dosage_weights:
            return n_dosage_weights == len(DOSAGE_WEIGHT_HEADINGS) and self._ploidy == 2
        if self._ploidy == 2:
            return True
        return not any(_is_set(cells[column]) for column in self._dominance_columns)

    def _name_of_row(self, line: int, cells: list[str]) -> str:
        """Return a row's ID, or chrom:pos if it has none."""
        texts = self._field_texts([(line, cells)])
        return texts["id"][0] or f"{texts['chrom'][0]}:{texts['pos'][0]}"

    def _field_texts(self, block: list[Row]) -> FieldTexts:
        """Return each field's text in each row: its first filled cell, or "" if it has none."""
        texts_of_field = {}
        for field, columns in self._columns_of_field.items():
            texts = [""] * len(block)
            for column in columns:
                for row, (_, cells) in enumerate(block):
                    cell = cells[column].strip()
                    if not texts[row] and cell not in EMPTY_SPELLINGS:
                        texts[row] = cell
            texts_of_field[field] = texts
        return texts_of_field

    def _add_variants(
        self, collector: VariantCollector, texts: FieldTexts, lines: list[int]
    ) -> None:
        """Check the labels of a block of rows, and add them to the collector."""
        effect = texts["effect"]
        if "" in effect:
            raise self._row_error(lines[effect.index("")], "the effect allele is empty")
        chrom = [label(name) or "0" for name in texts["chrom"]]
        # The Catalog writes A/C where it cannot tell which is the other allele.
        other = [allele if allele and "/" not in allele else UNNAMED for allele in texts["other"]]
        position_texts = [without_grouping(text) for text in texts["pos"]]
        positions = read_positions(self._path, lines, position_texts)
        ids = texts["id"]
        if self.is_from_genofit:
            labels = zip(chrom, positions, other, effect, strict=True)
            ids = list(map(_original_id, ids, labels))
        collector.add(chrom, positions, ids, effect, other)

    def _read_weights(self, texts: FieldTexts, lines: list[int]) -> np.ndarray:
        """Return what a block of rows adds for no copy, one and two, as those 3 × rows."""
        weights = np.outer([0, 1, 2], self._read_numbers("weight", texts, lines))
        if self._dominance_columns:
            is_dominant = np.array([_is_set(text) for text in texts["is_dominant"]])
            is_recessive = np.array([_is_set(text) for text in texts["is_recessive"]])
            is_both = is_dominant & is_recessive
            if is_both.any():
                raise self._row_error(lines[is_both.argmax()], "it is both dominant and recessive")
            weights[2, is_dominant | is_recessive] /= 2
            weights[1, is_recessive] = 0
        if self._dosage_weight_columns:
            by_dosage = [self._read_numbers(name, texts, lines) for name in DOSAGE_WEIGHT_HEADINGS]
            weights = np.where(np.isnan(by_dosage), weights, by_dosage)
        is_missing = np.isnan(weights).any(axis=0)
        if is_missing.any():
            raise self._row_error(lines[is_missing.argmax()], "the weight is missing")
        return weights

    def _read_frequencies(self, texts: FieldTexts, lines: list[int]) -> np.ndarray:
        """Return the frequencies of a block of rows, which are from 0 to 1, or NaN if missing."""
        frequencies = self._read_numbers("frequency", texts, lines)
        is_out_of_range = np.abs(frequencies - 0.5) > 0.5
        if is_out_of_range.any():
            line = lines[is_out_of_range.argmax()]
            raise self._row_error(line, "the frequency is not from 0 to 1")
        return frequencies

    def _read_numbers(self, field: str, texts: FieldTexts, lines: list[int]) -> np.ndarray:
        """Return one field of a block of rows as numbers, with NaN where it is empty."""
        cells = texts[field]
        rows = np.arange(len(lines))
        decimal_mark = "," if self._separator == ";" else "."
        column = Column(self._path, field, cells, np.array(lines), rows, len(rows), decimal_mark)
        values, rows_with_words = column.numbers()
        if rows_with_words:
            row = rows_with_words[0]
            raise self._row_error(lines[row], f"the {field} {quote(cells[row])} is not a number")
        return values

    def _row_error(self, line: int, problem: str) -> UserError:
        """Return the error for a problem on one line of the file."""
        return UserError(f"{self._path}, line {line}: {problem}.\nFix the row, or remove it.")

    def _warn_if_not_additive(self, not_additive: list[str], n_rows: int) -> None:
        """Warn of the rows that are left out of the score, if there are any."""
        if not_additive:
            warn(
                "rows_not_additive",
                f"{self._path}: {len(not_additive):,} of {n_rows:,} rows are not "
                f"additive ({examples(not_additive)}), and are left out of the score. They are "
                "haplotypes, diplotypes or interactions, or lack a weight for some genotype.",
            )

    def _warn_if_cut(self, n_rows: int) -> None:
        """Warn if the file has fewer rows than its metadata state."""
        stated_rows = self.metadata.get("variants_number", "")
        if stated_rows.isdecimal() and int(stated_rows) > n_rows:
            warn(
                "cut_file",
                f"{self._path} has {n_rows:,} rows, but its header says "
                f"{int(stated_rows):,}. Unless it is meant to be a subset, download it again.",
            )

    def _warn_if_ratios(self) -> None:
        """Warn if the file says that its weights are odds or hazard ratios, which do not add up."""
        weight_type = self.metadata.get("weight_type", "")
        if RATIO_WEIGHT_TYPE.fullmatch(weight_type.upper()):
            warn(
                "weights_are_ratios",
                f"{self._path}: the weight_type is {quote(weight_type)}, and the weights are "
                "summed as they stand. If they are ratios, take their logarithms first.",
            )


def _is_set(flag: str) -> bool:
    """Return whether the cell of a flag, such as is_dominant, says that it holds."""
    return label(flag.lower()) not in UNSET_FLAGS


def _find_header(heads: list[Head]) -> tuple[str, int, list[str]]:
    """Return the separator, line and headings of the first row with the heading effect_allele.

    Headings are put in lower case, with underscores for spaces. Without such a row there are none.
    """
    for head in heads:
        for line, cells in head.rows:
            headings = ["_".join(cell.lower().split()) for cell in cells]
            if "effect_allele" in headings:
                return head.separator, line, headings
    return "", 0, []


def _read_metadata(rows: list[Row], header_line: int) -> dict[str, str]:
    """Return the values of the lines #name=value above the header, by name in lower case."""
    metadata = {}
    for line, cells in rows:
        match = METADATA_LINE.match(cells[0])
        if match and line < header_line:
            metadata[match["name"].lower()] = match["value"]
    return metadata


def _is_comment(cells: list[str], n_essential: int) -> bool:
    """Return whether a row is a comment, rather than a variant whose ID starts with #.

    It is one if its # stands alone, or if it has fewer cells than every variant needs.
    """
    if not cells[0].startswith("#"):
        return False
    return len(cells) < n_essential or cells[0].split()[0] in ("#", "##")


def without_grouping(position: str) -> str:
    """Return a position without the marks with which a spreadsheet may group its thousands."""
    return re.sub(r"\D", "", position) if GROUPED_NUMBER.fullmatch(position) else position


def _original_id(name: str, labels: tuple[str, int, str, str]) -> str:
    """Return an ID from a table of weights/, or a dot if genofit made that ID up.

    A variant that had no ID, or shared one, is written as its `labels`, chrom:pos:other:effect,
    perhaps with a number after an underscore.
    """
    made_up_id = ":".join(map(str, labels))
    without_number, _, _ = name.rpartition("_")
    return NO_ID if made_up_id in (name, without_number) else name
