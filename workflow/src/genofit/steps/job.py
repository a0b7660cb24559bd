"""What a step's function is given, and how it spreads its work over the job's CPUs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from genofit.progress import progress
from genofit.steps.plan import ONLY_JOB, Model, Plan, Scorer, Stage, Target

if TYPE_CHECKING:
    from genofit.study.saved import Selection

Item = TypeVar("Item")

# The function that `for_each` is running. Forks inherit it, so it need not be picklable.
_forked_function: Callable[[Any], None]


@dataclass(frozen=True)
class Job:
    """One job of a plan: a step, for one model or cohort, and one share of its work."""

    plan: Plan
    step: str
    threads: int = 1
    stem: str = ""  # of its model or cohort
    batch: str = ONLY_JOB  # which share of the stage's work it has, such as 2of5
    link: str = ""  # which job it is of a chain that continues one fit, such as 1of3

    @property
    def stage(self) -> Stage:
        """The stage that this job is a part of."""
        return self.plan.stage(self.step, self.stem)

    @property
    def folder(self) -> Path:
        """The job's output folder, which exists only once the job has succeeded."""
        name = f"{self.batch}.{self.link}" if self.link else self.batch
        return self.plan.path(self.stage.folder, name)

    @property
    def draft(self) -> Path:
        """The folder that the job writes in. It becomes `folder` when the job has succeeded."""
        return self.folder.with_name(f"{self.folder.name}.draft")

    @property
    def model(self) -> Model:
        """The model that this job fits or writes."""
        return self.plan.model(self.stem)

    @property
    def target(self) -> Target:
        """The cohort that this job scores."""
        return self.plan.targets[self.stem]

    @property
    def scorer(self) -> Scorer:
        """The entry of `trained` that this job works on."""
        return self.plan.scorers[self.stem]

    def selection(self) -> "Selection":
        """Return the run's selected genotypes and its study, on this job's set of folds.

        Nothing is read yet. In a run that only scores, there is nothing to read.
        """
        from genofit.study.saved import Selection

        selection_folder = Path()
        study_folder = Path()
        if self.plan.store:
            selection_folder = self.plan.folder("select_subset")
        if self.plan.models:
            study_folder = self.plan.folder("split_samples")
        repeat = self.plan.repeats[self.stem].repeat if self.stem in self.plan.repeats else 0
        return Selection(Path(self.plan.store), selection_folder, study_folder, repeat)

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        """Return this job's share of the stage's items. The batches take them in turn."""
        batch_number, n_batches = fraction(self.batch)
        return items[batch_number - 1 :: n_batches]


def fraction(text: str) -> tuple[int, int]:
    """Return the two numbers of a batch's or a link's name: (2, 5) for "2of5"."""
    number, total = text.split("of")
    return int(number), int(total)


def for_each(
    function: Callable[[Item], None], items: Sequence[Item], processes: int, label: str
) -> None:
    """Call a function on every item, in up to so many processes, and log progress under `label`.

    Several processes are forks, so they share the imports and data that are loaded already.
    """
    processes = min(processes, len(items))
    if processes <= 1:
        for item in progress(items, len(items), label):
            function(item)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    global _forked_function
    _forked_function = function
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"))
    try:
        for _ in progress(pool.map(_call_forked_function, items), len(items), label):
            pass  # taking each result raises any error that its process met
    finally:
        pool.shutdown(cancel_futures=True)


def _call_forked_function(item: Any) -> None:
    """Call, in a fork, the function that `for_each` was given in the parent process."""
    _forked_function(item)
