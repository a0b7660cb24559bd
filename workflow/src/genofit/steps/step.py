"""What the declaration of a step says."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from genofit.steps.planning.planner import Planner


class Step(ABC):
    """The declaration of one step: all that the workflow knows of it, apart from its rule.

    Every job, and the Snakemake around every cluster job, imports all declarations. So a
    declaration's module never imports the module that does the work, and imports whatever needs
    NumPy inside `plan`, which runs only on the login node.
    """

    # Also the name of its rule. A rule that is written once for each model or cohort is named
    # NAME_STEM; a batched step has one rule for all.
    name: ClassVar[str]
    # "MODULE:FUNCTION". The function takes a `Job`, and does that job's work.
    function: ClassVar[str]
    # Raise it when the step's results change. The step then runs again, as does all that follows.
    version: ClassVar[int]
    # What the terminal says as the step begins. "{}" stands for the model or cohort.
    label: ClassVar[str]

    # Whether its work is shared among several jobs. Those write nothing outside their folders.
    batched: ClassVar[bool] = False
    # Whether a job keeps what a killed attempt had finished.
    resumes: ClassVar[bool] = False
    # Whether a run that only scores leaves it out.
    needs_training: ClassVar[bool] = True
    # Whether it still runs where nothing is trained, but the genotypes give a GWAS its linkage.
    gives_linkage: ClassVar[bool] = False
    # Whether its work is in the store, so that its folders only mark how far the store is.
    fills_store: ClassVar[bool] = False
    # Whether it runs only when the user names its rule or one of its files.
    on_demand: ClassVar[bool] = False
    # What the terminal says at the end of a run in which it ran. "{}" stands for the output folder.
    closing_line: ClassVar[str | None] = None

    @abstractmethod
    def plan(self, planner: "Planner") -> None:
        """Call `planner.add_stage` for each stage that the step has in this run, if any.

        Each call says which stages this one follows, which settings and files its results depend
        on, and what it costs. `make acceptance` holds the estimates of memory to real peaks.
        """
