"""Names for folders under work/, which change exactly when what is in them would.

Each builds on the one before it. Users' tables count by their content, and beds by their time.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from genofit.files import digest, file_digest
from genofit.genotypes.store.identity import identify
from genofit.home import PACKAGE

LENGTH = 10
SECTIONS = ("phenotypes", "covariates", "samples", "variants", "chunks", "validation")
FILE_KEYS = ("file", "keep", "remove", "extract", "exclude", "test", "phenotypes", "covariates")
# No fit depends on these, so a change in them refits nothing.
PRESENTATION = ("report", "report.py")


def fingerprint(*values: Any) -> str:
    return digest(*values)[:LENGTH]


def of_genotypes(cohort: Any) -> str:
    return fingerprint(identify(cohort), cohort.times(0, cohort.shape[0]))


def of_selection(config: Mapping[str, Any], genotypes: str) -> str:
    return fingerprint(
        genotypes, _source(False), [with_contents(config[name]) for name in SECTIONS]
    )


def of_results(config: Mapping[str, Any], folders: Sequence[str]) -> str:
    return fingerprint(folders, list(config["models"]), _source(True))


def with_contents(section: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: file_digest(Path(value)) if key in FILE_KEYS and _is_file(value) else value
        for key, value in section.items()
    }


def _is_file(value: Any) -> bool:
    return isinstance(value, str) and Path(value).is_file()


@cache
def _source(presentation: bool) -> str:
    """Snakemake does not notice a change in an imported package."""
    paths = (path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*.*")))
    return digest(
        [
            file_digest(PACKAGE / path)
            for path in paths
            if path.suffix in (".py", ".html", ".css", ".js")
            and presentation == any(part in PRESENTATION for part in path.parts)
        ]
    )
