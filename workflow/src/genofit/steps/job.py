"""What a step is given, and how it spreads its work over the job's CPUs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from genofit.progress import progress
from genofit.steps.plan import Model, Plan, Stage, Target

if TYPE_CHECKING:
    from genofit.study.saved import Selection

Item = TypeVar("Item")
_inherited: list[Callable[[Any], None]] = []


@dataclass(frozen=True)
class Job:
    plan: Plan
    step: str
    threads: int = 1
    stem: str = ""  # of its model or cohort
    batch: str = "1of1"
    link: str = ""

    @property
    def stage(self) -> Stage:
        return self.plan.stage(self.step, self.stem)

    @property
    def folder(self) -> Path:
        return self.plan.path(self.stage.folder, f"{self.batch}.{self.link}".rstrip("."))

    @property
    def draft(self) -> Path:
        """Where the job writes. It becomes `folder` when the job has succeeded."""
        return self.folder.with_name(f"{self.folder.name}.draft")

    @property
    def model(self) -> Model:
        return self.plan.model(self.stem)

    @property
    def target(self) -> Target:
        return self.plan.targets[self.stem]

    def selection(self) -> "Selection":
        from genofit.study.saved import Selection

        steps = ("select_subset", "split_samples")
        folders = (self.plan.folder(step) if self.plan.models else Path() for step in steps)
        selection, study = folders
        repeat = self.plan.repeats[self.stem].repeat if self.stem in self.plan.repeats else 0
        return Selection(Path(self.plan.store), selection, study, repeat)

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        number, count = fraction(self.batch)
        return items[number - 1 :: count]


def fraction(text: str) -> tuple[int, int]:
    number, count = text.split("of")
    return int(number), int(count)


def for_each(
    function: Callable[[Item], None], items: Sequence[Item], processes: int, label: str
) -> None:
    """Several processes are forks, so they share the imports and data that are loaded already."""
    if min(processes, len(items)) <= 1:
        for item in progress(items, len(items), label):
            function(item)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    _inherited[:] = [function]
    pool = ProcessPoolExecutor(min(processes, len(items)), multiprocessing.get_context("fork"))
    try:
        list(progress(pool.map(_call, items), len(items), label))
    finally:
        pool.shutdown(cancel_futures=True)


def _call(item: Any) -> None:
    _inherited[0](item)
