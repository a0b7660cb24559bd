"""A label for each sample: the user's own folds, or the groups that folds must keep whole."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.tables.columns import Column, warn_of_spellings
from genofit.tables.matching import examples, quote
from genofit.tables.samples import Samples
from genofit.tables.table import Table, find_name, require_name

_FILE = "validation.file"
_GROUP_BY = "validation.group_by"


def read_folds(path: Path, samples: Samples) -> np.ndarray:
    """Each sample's fold as text, or None if it has none."""
    table = Table(path, samples, _FILE)
    name = table.names[0] if len(table.names) == 1 else find_name("fold", table.names)
    if name is None:
        raise UserError(
            f'{path}: no column is headed "fold"; it has '
            f"{examples(table.names, 10) or 'nothing but IDs'}. Give it the header FID, IID, fold."
        )
    [column] = table.columns([name], _FILE)
    return _labels(column)


def read_groups(
    column: str, files: Sequence[Path], samples: Samples, ids: str | None = None
) -> np.ndarray:
    """Each sample's group as text, or None: its FID, or `column` of the first file that has it."""
    if column.strip().lstrip("#").upper() == "FID":
        return samples.fid.copy()
    if not files:
        raise ConfigError(
            _GROUP_BY,
            f"there is no table to take {quote(column)} from. "
            "Use FID, or set phenotypes.file or covariates.file.",
        )
    names: list[str] = []
    for path in files:
        table = Table(path, samples, _GROUP_BY, ids=ids)
        if find_name(column, table.names) is not None:
            break
        names += table.names
    else:
        require_name(column, names, _GROUP_BY, " or ".join(map(str, files)))
    [cells] = table.columns([column], _GROUP_BY)
    return _labels(cells)


def _labels(column: Column) -> np.ndarray:
    labels = column.labels()
    if all(text is None for text in labels):
        raise UserError(
            f"{column.where()}: every value is missing among the genotyped samples. Fill it in."
        )
    warn_of_spellings(column, labels)
    return column.by_sample(labels)
