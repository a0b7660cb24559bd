"""Where the package's notes, warnings and errors go."""

import json
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from genofit.errors import ConfigError, UserError

BRIEF_VARIABLE = "GENOFIT_BRIEF"  # jobs then show only the progress of long work
collected_warnings: list[str] = []
_said: set[str] = set()  # one table may be read several times


class _Terminal(logging.Handler):
    def __init__(self, prefix: str, warnings_file: Path | None) -> None:
        super().__init__()
        self.prefix, self.warnings_file = prefix, warnings_file

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno == logging.INFO:
            # Jobs read the inputs again, and the run has said what is in them already.
            is_input = record.name.startswith(("genofit.tables", "genofit.geno"))
            is_brief = (
                self.prefix and BRIEF_VARIABLE in os.environ and record.name != "genofit.progress"
            )
            if not (is_brief or (is_input and (self.prefix or text in _said))):
                say(self.prefix + text)
            _said.add(text)
        elif record.levelno == logging.WARNING and text not in collected_warnings:
            collected_warnings.append(text)
            if self.warnings_file is None:
                say(f"Warning: {text}")
                return
            # Line by line, so that it keeps those of forks, and of an attempt that is killed.
            with self.warnings_file.open("a") as handle:
                handle.write(json.dumps(text) + "\n")


def listen(
    prefix: str = "", log_file: Path | None = None, warnings_file: Path | None = None
) -> None:
    """A job's warnings go to its log now, and to the terminal when the run ends."""
    logger = logging.getLogger("genofit")
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    logger.handlers = [_Terminal(prefix, warnings_file)]
    if log_file:
        log_file.parent.mkdir(parents=True, exist_ok=True)
        handler = logging.FileHandler(log_file, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        logger.addHandler(handler)


def say(text: str) -> None:
    # Snakemake keeps standard output for --dag, --summary and the like.
    print(text, file=sys.stderr, flush=True)


def explain(error: UserError, config_files: Sequence[Path]) -> str:
    if not isinstance(error, ConfigError):
        return str(error)
    from genofit.config.settings import locate

    place = locate(error.key, config_files)
    return f"{place}, {error}" if place else str(error)
