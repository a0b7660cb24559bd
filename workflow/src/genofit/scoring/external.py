"""Another cohort's traits and covariates, read as those of the training cohort were."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.inputs.covariates import Encoding, read_covariates
from genofit.inputs.phenotypes import Trait, read_traits
from genofit.inputs.plink import Samples
from genofit.inputs.tables import Table, find_name

log = logging.getLogger(__name__)


def read_external_traits(
    path: str, settings: Mapping[str, Any], binary: Mapping[str, bool], samples: Samples, key: str
) -> dict[str, Trait]:
    """Those of the trained traits that the table has. `settings` is the `phenotypes` section."""
    names = Table(Path(path), samples, key, stem="PHENO").names
    columns = {trait: column for trait in binary if (column := find_name(trait, names))}
    if not columns and settings["file"] is None and len(names) == 1:
        columns = dict.fromkeys(binary, names[0])  # a .fam's trait has no name to look for
    if not columns:
        raise ConfigError(
            key,
            f"{path} has none of the trained traits ({', '.join(list(binary)[:10])}).\n"
            "Give its columns the same names, or remove this key.",
        )
    if absent := [trait for trait in binary if trait not in columns]:
        log.warning(f"{path} lacks {', '.join(absent)}: scores are written, but not judged.")
    cases = {
        find_name(name, list(columns.values())): case for name, case in settings["cases"].items()
    }
    own = {
        "file": path,
        "traits": list(columns.values()),
        "types": {c: "binary" if binary[trait] else "quantitative" for trait, c in columns.items()},
        "cases": {column: case for column, case in cases.items() if column},
        "missing": settings["missing"],
    }
    return dict(zip(columns, read_traits(own, samples), strict=True))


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
