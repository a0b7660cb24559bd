"""The columns of a study's tables, so that a marker matrix takes none of them for a marker."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from genofit.config.settings import Config
from genofit.files import listed
from genofit.genotypes.source import StudyTable, TableColumns
from genofit.tables.columns import number
from genofit.tables.forms import ID_HEADINGS, MAX_TITLE_ROWS, heading
from genofit.tables.rows import TableFile


def table_columns(config: Config, cohort: Config | None = None) -> TableColumns:
    """Return the columns that the config names, and a function that reads its tables' headings.

    The tables are those of training, or else of the `cohort` under `predict` with these settings.
    """
    phenotypes = config["phenotypes"]
    covariates = config["covariates"]
    named_lists = [
        phenotypes["traits"],
        phenotypes["weights"],
        phenotypes["split_by"],
        phenotypes["parents"],
        covariates["columns"],
        covariates["categorical"],
        covariates["random"],
        config["validation"]["group_by"],
        config["validation"]["environment"],
        config["validation"]["report_by"],
    ]
    named = [name for names in named_lists for name in listed(names)]
    return TableColumns(named, partial(_study_tables, config, cohort))


def _study_tables(config: Config, cohort: Config | None) -> Iterator[StudyTable]:
    """Yield the tables of traits and of covariates that exist, with their headings."""
    unset_key_of_file: dict[str, str | None] = {}
    if cohort and not cohort.get("is_training"):
        for name in listed(cohort["covariates"]) + listed(cohort["phenotypes"]):
            unset_key_of_file[name] = None
    else:
        for name in listed(config["covariates"]["file"]):
            lists_columns = config["covariates"]["columns"] is not None
            unset_key_of_file[name] = None if lists_columns else "covariates.columns"
        for name in listed(config["phenotypes"]["file"]):
            if config["phenotypes"]["traits"]:
                unset_key_of_file.setdefault(name, None)
            else:
                unset_key_of_file[name] = "phenotypes.traits"
    for name, unset_key in unset_key_of_file.items():
        if Path(name).is_file():
            yield StudyTable(Path(name), _headings(Path(name)), unset_key)


def _headings(path: Path) -> set[str]:
    """Return the words in a table's header, under any separator that it might use.

    The header is the first row with a heading of IDs, or else the first row.
    """
    words: set[str] = set()
    for head in TableFile(path, "phenotypes.file").heads():
        rows = [cells for _, cells in head.rows[:MAX_TITLE_ROWS]]
        headed_rows = (row for row in rows if any(heading(cell) in ID_HEADINGS for cell in row[:2]))
        header = next(headed_rows, rows[0] if rows else [])
        words.update(cell.strip() for cell in header)
    return {word for word in words if word and number(word) is None}
