"""The checks, by the names that `--only` takes. `verification/check.py` says what one is."""

from importlib import import_module

from verification.check import Check

NAMES = (
    "null",
    "coverage",
    "liability",
    "disease",
    "absorption",
    "far_values",
    "ancestry",
    "invariance",
    "leaks",
    "scores",
    "interactions",
    "crosses",
    "generations",
    "hybrids",
    "next_year",
    "pedigree",
)
CHECKS: dict[str, Check] = {name: import_module(f"{__name__}.{name}").CHECK for name in NAMES}
