"""What a step is given, and how it spreads its work over the job's CPUs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from genofit.progress import progress
from genofit.steps.messages import collected_warnings
from genofit.steps.plan import Model, Plan, Target

if TYPE_CHECKING:
    from genofit.study.saved import Selection

Item = TypeVar("Item")
_inherited: list[Callable[[Any], None]] = []


@dataclass(frozen=True)
class Job:
    plan: Plan
    threads: int
    stem: str = ""  # of its model or cohort
    batch: str = "1of1"
    link: str = "1of1"

    @property
    def model(self) -> Model:
        return self.plan.models[self.stem]

    @property
    def target(self) -> Target:
        return self.plan.targets[self.stem]

    def selection(self) -> "Selection":
        from genofit.study.saved import Selection

        return Selection(self.plan.work(self.plan.selection_folder), Path(self.plan.store))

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
        for warnings in progress(pool.map(_call, items), len(items), label):
            collected_warnings.extend(warnings)
    finally:
        pool.shutdown(cancel_futures=True)


def _call(item: Any) -> list[str]:
    collected_warnings.clear()
    _inherited[0](item)
    return collected_warnings
