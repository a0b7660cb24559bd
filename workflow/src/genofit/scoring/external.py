"""Another cohort's traits and covariates, read as those of the training cohort were."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.tables.covariates import Encoding, read_covariates
from genofit.tables.phenotypes import Trait, read_traits
from genofit.tables.samples import Samples
from genofit.tables.table import Table, find_name

log = logging.getLogger(__name__)


def read_external_traits(
    path: str, settings: Mapping[str, Any], trained: Sequence[Trait], samples: Samples, key: str
) -> dict[str, Trait]:
    """Those of the trained traits that the table has. `settings` is the `phenotypes` section."""
    names = Table(Path(path), samples, key, stem="PHENO").names
    columns = {column: trait for trait in trained if (column := find_name(trait.name, names))}
    if not columns and settings["file"] is None and len(names) == 1:
        columns = {names[0]: trained[0]}  # a .fam's trait has no name to look for
    if not columns:
        raise ConfigError(
            key,
            f"{path} has none of the trained traits ({', '.join(t.name for t in trained[:10])}).\n"
            "Give its columns the same names, or remove this key.",
        )
    own = {
        "file": path,
        "traits": list(columns),
        "types": {c: "binary" if t.binary else "quantitative" for c, t in columns.items()},
        "cases": {c: t.case for c, t in columns.items() if t.binary and not _is_usual(t)},
        "missing": settings["missing"],
    }
    found = {columns[t.name].name: t for t in read_traits(own, samples, optional=True)}
    if absent := [trait.name for trait in trained if trait.name not in found]:
        log.warning(f"{path} lacks {', '.join(absent)}: scores are written, but not judged.")
    return found


def _is_usual(trait: Trait) -> bool:
    """Then the other cohort may use either usual coding, though 1 means the opposite in each."""
    return (trait.control, trait.case) in (("0", "1"), ("1", "2"))


def read_external_covariates(
    path: str | None, encoding: Encoding, samples: Samples, key: str
) -> np.ndarray | None:
    """None when the models have no covariates from a table, or the cohort has none to give."""
    if not encoding.columns:
        return None
    if path is None:
        log.warning(
            f"{key} is not set, so that cohort is judged with every covariate at its training mean."
        )
        return None
    settings = {"file": path, "columns": encoding.columns, "categorical": encoding.categorical}
    return encoding.matrix(read_covariates(settings, samples, key=key), np.arange(len(samples)))
