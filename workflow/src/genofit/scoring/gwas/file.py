"""Reads a file of summary statistics, and holds only the rows that a cohort may have."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.genotypes.matching.alleles import UNNAMED
from genofit.genotypes.positions import read_positions
from genofit.genotypes.variants import NO_ID, VariantCollector, Variants
from genofit.scoring.gwas.headings import GwasHeader
from genofit.scoring.scoring_file import without_grouping
from genofit.tables.columns import Column, label
from genofit.tables.rows import SPACES, Row, TableFile
from genofit.tsv import ROWS_AT_ONCE
from genofit.wording import quote

# PLINK and REGENIE also write rows for covariates, and for other tests than the additive one.
ADDITIVE_TESTS = ("ADD", "ADD-WGR-LR", "ADD-WGR-FIRTH", "ADD-WGR-SPA")
# An ID such as 1:12345:A:G or chr1_12345 gives the position where no column does.
ID_WITH_POSITION = re.compile(r"(?:chr)?(?P<chrom>\d{1,2}|X|Y|MT)[:_](?P<pos>\d+)(?:[:_].*)?")
# Among so many odds ratios, the median is this close to 1. Betas are near 0, and of both signs.
MIN_EFFECTS_TO_TELL_RATIOS = 20
USUAL_RATIO_DISTANCE = 0.1


class Statistics(NamedTuple):
    """What a GWAS says of some variants. Each has an entry per variant, and NaN where unknown."""

    z: np.ndarray  # positive where the effect allele raises the trait
    standard_error: np.ndarray  # of the effect per copy, in the trait's units or in log-odds
    n: np.ndarray
    frequency: np.ndarray  # of the effect allele

    def take(self, rows: np.ndarray) -> "Statistics":
        """Return the statistics at these row numbers, or where this mask is true."""
        return Statistics(*(values[rows] for values in self))


@dataclass(frozen=True)
class GwasRows:
    """The rows of a file whose ID or position is also that of a cohort's variant."""

    variants: Variants
    statistics: Statistics
    n_in_file: int  # of all its rows with an additive test, including those not held here


class GwasFile:
    """A table with a row for each variant that a GWAS tested."""

    def __init__(self, file: TableFile, header: GwasHeader, key: str, n: float | None) -> None:
        """Refuse a file that lacks a needed column. `key` is its entry, and `n` that one's `n`."""
        self.path = file.path
        self.key = key
        self._file = file
        self._header = header
        self._default_n = n
        self._require_columns()

    def _require_columns(self) -> None:
        """Raise a ConfigError unless the columns give each variant's name, z and n."""
        has = self._header.has
        if not (has("rsid", "id") or (has("chrom") and has("pos"))):
            raise ConfigError(
                f"{self.key}.path",
                f"{self.path} has summary statistics, but no column names their variants.\n"
                "Head one rsid, or two chromosome and base_pair_location.",
            )
        if not has("z", "se", "p", "minus_log_p"):
            raise ConfigError(
                f"{self.key}.path",
                f"{self.path} has effects, but no standard errors, z or p-values.\nHead such a "
                "column standard_error, z or p_value. If the effects are the weights of a "
                "finished score, head the columns effect_allele and effect_weight.",
            )
        has_n = has("n", "effective_n") or (has("cases") and has("controls"))
        if not (has_n or self._default_n):
            raise ConfigError(
                f"{self.key}.n",
                f"is required, as {self.path} has no column of sample sizes.\n"
                "Give the number of people in the GWAS.",
            )

    def read(self, cohort: Variants, most_rows: int | None = None) -> GwasRows:
        """Read and check those rows, among the first `most_rows`, that may be of the cohort."""
        cohort_ids = set(cohort.id) - {NO_ID}
        cohort_positions = set(cohort.position[cohort.position > 0].tolist())
        collector = VariantCollector(self.path)
        statistics = []
        n_in_file = 0
        rows = islice(self._additive_rows(), most_rows)
        while some_rows := list(islice(rows, ROWS_AT_ONCE)):
            n_in_file += len(some_rows)
            block = self._block(some_rows)
            _, positions = block.sites()
            may_be_shared = [
                variant_id in cohort_ids or position in cohort_positions
                for variant_id, position in zip(block.ids(cohort_ids), positions, strict=True)
            ]
            shared = self._block(list(compress(some_rows, may_be_shared)))
            collector.add(*shared.sites(), shared.ids(cohort_ids), *shared.alleles())
            statistics.append(shared.statistics(self._default_n))
        if not n_in_file:
            raise UserError(f"{self.path} has no row with an additive test. Use another file.")
        return GwasRows(collector.variants(), Statistics(*np.hstack(statistics)), n_in_file)

    def describe_columns(self) -> str:
        """Return a sentence on which columns give the effects, and the allele that they are of."""
        effect_field = next(filter(self._header.has, ("beta", "ratio", "z")))
        return (
            f"{self.path} has summary statistics: {quote(self._header.heading(effect_field))} is "
            f"taken to be of the allele under {quote(self._header.heading('effect'))}."
        )

    def _block(self, rows: list[Row]) -> "_RowBlock":
        return _RowBlock(self._file, self._header, rows)

    def _additive_rows(self) -> Iterator[Row]:
        """Yield the rows of additive tests, each padded to the header's width."""
        header = self._header
        width = len(header.headings)
        # Editors trim the empty cells at a line's end. Spaces cannot show which cell is empty.
        last_needed = max(header.column_of_field.get(field, 0) for field in ("effect", "beta", "z"))
        min_cells = width if header.separator == SPACES else last_needed + 1
        test_column = header.column_of_field.get("test")
        for line, cells in self._file.rows(header.separator):
            is_repeated_header = cells[0].strip() == header.headings[0] != ""
            if line <= header.line or is_repeated_header or cells[0].startswith("#"):
                continue
            if len(cells) != width:
                if len(cells) < min_cells or any(map(str.strip, cells[width:])):
                    raise UserError(
                        f"{self.path}, line {line}: {len(cells)} cells, where the header has "
                        f"{width}.\nFix the row, or remove it."
                    )
                cells += [""] * (width - len(cells))
            if test_column is None or cells[test_column].strip().upper() in ADDITIVE_TESTS:
                yield line, cells


@dataclass(frozen=True)
class _RowBlock:
    """Some rows of a file. Each method gives an entry per row."""

    file: TableFile
    header: GwasHeader
    rows: list[Row]

    def ids(self, cohort_ids: set[str]) -> list[str]:
        """Return each row's rs number, or its other ID if it has none or the cohort uses that."""
        return [
            other_id if other_id in cohort_ids or not label(rsid) else rsid
            for rsid, other_id in zip(self._texts("rsid"), self._labels("id"), strict=True)
        ]

    def sites(self) -> tuple[list[str], list[int]]:
        """Return the chromosomes and the positions, with 0 for an unknown one."""
        if self.header.has("chrom") and self.header.has("pos"):
            texts = [
                text if text.isdigit() else without_grouping(text) for text in self._texts("pos")
            ]
            positions = read_positions(self.file.path, self._lines(), texts)
            return [name or "0" for name in self._labels("chrom")], positions.tolist()
        sites = [ID_WITH_POSITION.fullmatch(text) for text in self._texts("id")]
        chromosomes = [site["chrom"] if site else "0" for site in sites]
        return chromosomes, [int(site["pos"]) if site else 0 for site in sites]

    def alleles(self) -> tuple[list[str], list[str]]:
        """Return the effect alleles and the other ones, in capitals."""
        effect_alleles = [text.upper() for text in self._texts("effect")]
        self._refuse(np.array(effect_alleles, object) == "", "effect", "an allele")
        candidates = zip(*map(self._labels, ("other", "ref", "alt")), strict=True)
        return effect_alleles, list(map(_other_allele, effect_alleles, candidates))

    def statistics(self, default_n: float | None) -> Statistics:
        """Return the statistics. z is the file's own, or else from its standard error or its p."""
        effect = self._effects()
        standard_error = self._numbers("se")
        self._refuse(standard_error < 0, "se", "a standard error")
        standard_error[standard_error == 0] = np.nan
        z = _filled(self._numbers("z"), effect / standard_error)
        if np.isnan(z).any() and self.header.has("p", "minus_log_p"):
            z = _filled(z, np.sign(effect) * self._z_sizes_from_p())
        if self.header.has("z"):  # some files give only its size there
            z = np.where(np.abs(effect) > 0, np.copysign(z, effect), z)
        if not self.header.has("se"):
            standard_error = effect / np.where(z == 0, np.nan, z)
            standard_error[standard_error == 0] = np.nan
        frequency = self._numbers("frequency")
        self._refuse(np.abs(frequency - 0.5) > 0.5, "frequency", "a frequency from 0 to 1")
        return Statistics(z, standard_error, self._sample_sizes(default_n), frequency)

    def _effects(self) -> np.ndarray:
        """Return the betas, or else the logarithms of the odds or hazard ratios."""
        ratio = self._numbers("ratio")
        self._refuse(ratio < 0, "ratio", "a ratio. If these are log-odds, head the column beta")
        ratio[ratio == 0] = np.nan
        beta = self._numbers("beta")
        if _look_like_ratios(beta[~np.isnan(beta)]):
            raise UserError(
                f"{self.file.path}: the effects under {quote(self.header.heading('beta'))} are all "
                "positive and near 1, as odds ratios are.\nHead that column odds_ratio."
            )
        return _filled(beta, np.log(ratio))

    def _z_sizes_from_p(self) -> np.ndarray:
        """Return the |z| that has each two-sided p-value, even one too small for a float."""
        from scipy.special import ndtri_exp

        p = self._numbers("p")
        self._refuse(np.abs(p - 0.5) > 0.5, "p", "a p-value")
        log_p = np.log(np.where(p == 0, np.nan, p))
        texts = self._texts("p")
        for row in np.flatnonzero(p == 0):
            log_p[row] = _log_of_tiny_number(texts[row])
        log_p = _filled(log_p, -np.log(10) * np.abs(self._numbers("minus_log_p")))
        return np.asarray(-ndtri_exp(log_p - np.log(2)))

    def _sample_sizes(self, default_n: float | None) -> np.ndarray:
        """Return each n. That of a case-control study is the effective one, if the file tells."""
        cases = self._numbers("cases")
        controls = self._numbers("controls")
        from_counts = 4 * cases * controls / (cases + controls).clip(1)
        from_counts[from_counts == 0] = np.nan  # a measured trait, in a file with these columns
        n = _filled(self._numbers("effective_n"), from_counts)
        n = _filled(n, self._numbers("n"))
        return n if default_n is None else _filled(n, np.full(len(n), default_n))

    def _lines(self) -> list[int]:
        return [line for line, _ in self.rows]

    def _texts(self, field: str) -> list[str]:
        """Return the field's cells, which are all empty if the file lacks it."""
        if not self.header.has(field):
            return [""] * len(self.rows)
        column = self.header.column_of_field[field]
        return [cells[column].strip() for _, cells in self.rows]

    def _labels(self, field: str) -> list[str]:
        """Return the field's cells, with an empty text for each that is missing."""
        texts = self._texts(field)
        label_of_text = {text: label(text) or "" for text in set(texts)}
        return [label_of_text[text] for text in texts]

    def _column(self, field: str) -> Column:
        heading = self.header.heading(field)
        indices = np.arange(len(self.rows))
        decimal_mark = "," if self.header.separator == ";" else "."
        lines = np.array(self._lines())
        cells = self._texts(field)
        return Column(self.file.path, heading, cells, lines, indices, len(indices), decimal_mark)

    def _numbers(self, field: str) -> np.ndarray:
        """Return the field as numbers, with NaN where it is missing or infinite."""
        if not (self.header.has(field) and self.rows):
            return np.full(len(self.rows), np.nan)
        column = self._column(field)
        values, rows_with_words = column.numbers(missing=("inf", "-inf", "Inf", "-Inf", "NR"))
        if rows_with_words:
            raise column.not_a_number(rows_with_words[0])
        return values

    def _refuse(self, is_wrong: np.ndarray, field: str, expected: str) -> None:
        """Raise an error for the first row in the mask, whose cell is not what was `expected`."""
        if is_wrong.any():
            row = int(is_wrong.argmax())
            column = self._column(field)
            problem = f"{quote(column.cells[row])} is not {expected}."
            raise UserError(f"{column.where(row)}: {problem}\nFix the row, or remove it.")


def _filled(values: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Return the values, with the fallback's in place of each NaN."""
    return np.where(np.isnan(values), fallback, values)


def _look_like_ratios(effects: np.ndarray) -> bool:
    """Return whether these are many effects, all positive, with a median near 1."""
    if len(effects) < MIN_EFFECTS_TO_TELL_RATIOS:
        return False
    return bool(effects.min() > 0 and abs(np.median(effects) - 1) < USUAL_RATIO_DISTANCE)


def _other_allele(effect_allele: str, candidates: tuple[str, ...]) -> str:
    """Return the first candidate that names one allele, and not the effect allele."""
    for allele in map(str.upper, candidates):
        if allele and allele != effect_allele and "," not in allele:
            return allele
    return UNNAMED


def _log_of_tiny_number(text: str) -> float:
    """Return the logarithm of a number such as 1e-400, or NaN if it is 0 and so tells no size."""
    try:
        number = Decimal(text.replace(",", "."))
    except InvalidOperation:
        return np.nan
    return float(number.ln()) if number > 0 else np.nan
