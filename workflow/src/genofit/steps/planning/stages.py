"""Laying out stages: what each depends on, and so which work of earlier runs still serves."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from genofit.cluster.resources import Jobs
from genofit.files import file_digest, listed
from genofit.steps.plan import STEPS, Stage, stage_folder
from genofit.steps.stamps import time_stamp

FILE_KEYS = "file keep remove extract exclude groups test phenotypes covariates"
MAX_DIGESTED_BYTES = 2e9
# Given into how many batches and links an earlier run cut the step, it gives the jobs and links.
Sizer = Callable[[int | None, int | None], tuple[Jobs, int]]

content = cache(file_digest)


class Stages(dict[str, Stage]):
    def __init__(self, output: str) -> None:
        self.output = output

    def add(
        self,
        step: str,
        stem: str,
        size: Jobs | Sizer,
        after: Iterable[Stage] = (),
        files: Mapping[str, str] | None = None,
        **settings: Any,
    ) -> Stage:
        """A table that the `settings` name counts by its content, and joins the stage's `files`."""
        stamps = dict(files or {})
        params = {name: _by_content(value, stamps) for name, value in settings.items()}
        params |= {"version": STEPS[step].version, "after": [stage.key for stage in after]}
        folder = self.output / stage_folder(step, stem, params)
        jobs, links = (size, 0) if isinstance(size, Jobs) else size(*_earlier_counts(folder))
        stage = self[f"{step}/{stem}".rstrip("/")] = Stage(step, stem, params, stamps, jobs, links)
        return stage


def stamps_of(paths: list[Path], is_large: bool) -> dict[str, str]:
    """By content where that is quick."""
    is_small = not is_large and sum(path.stat().st_size for path in paths) <= MAX_DIGESTED_BYTES
    return {str(path): (content if is_small else time_stamp)(path) for path in paths}


def _by_content(section: Any, stamps: dict[str, str]) -> Any:
    if not isinstance(section, dict):
        return section
    tables = {
        key: listed(section[key])
        for key in FILE_KEYS.split()
        if isinstance(section.get(key), str | list)
    }
    names = (name for own in tables.values() for name in own)
    stamps |= {name: content(Path(name)) for name in names if Path(name).is_file()}
    return section | {key: [stamps.get(name, name) for name in own] for key, own in tables.items()}


def _earlier_counts(folder: Path) -> tuple[int | None, int | None]:
    """Keeping to them keeps the finished jobs, whatever the cores are now."""
    for path in folder.glob("*of*"):
        batches, links, *_ = *map(int, re.findall(r"of(\d+)", path.name)), None
        return batches, links
    return None, None
