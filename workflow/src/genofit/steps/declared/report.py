"""The steps that end every run: the tables of all models together, and the report."""

from typing import TYPE_CHECKING

from genofit.costs import MB, NUMPY_MB, SCIPY_MB, Cost, Shape
from genofit.steps.planning.costs import WORKING_MB
from genofit.steps.planning.sizing import SingleJobSizer
from genofit.steps.step import Step

if TYPE_CHECKING:
    from genofit.steps.planning.planner import Planner


class AggregateR2(Step):
    """Gathers every model's statistics into the run's tables, and compares the models."""

    name = "aggregate_r2"
    function = "genofit.steps.aggregate:aggregate_r2"
    version = 6
    label = "Gathering the tables"
    needs_training = False

    def plan(self, planner: "Planner") -> None:
        """Add one job, after every stage so far that is not on demand."""
        planner.add_stage(
            self,
            after=[stage for stage in planner.stages.values() if not stage.on_demand],
            sizer=SingleJobSizer(self.cost(planner.shape, _count_models(planner))),
        )

    def cost(self, shape: Shape, n_models: int) -> Cost:
        """Return the cost of a row for each chunk, trait and model, and of comparing the models."""
        seconds_per_row = 1e-4
        seconds_per_compared_record = 1e-7
        bytes_per_row = 600
        bytes_per_record = 100
        bytes_per_prediction = 32

        rows_per_model = shape.chunks * shape.traits
        n_comparisons = shape.traits * n_models * (n_models - 1)
        n_records = max(shape.samples, shape.records)
        seconds = 1 + seconds_per_row * rows_per_model * n_models
        seconds += seconds_per_compared_record * n_comparisons * n_records
        memory_mb: float = NUMPY_MB
        if n_comparisons:
            record_bytes = (bytes_per_record + bytes_per_prediction * n_models) * n_records
            memory_mb = SCIPY_MB + record_bytes / MB
        return Cost(seconds, memory_mb + WORKING_MB + bytes_per_row * rows_per_model / MB)


class WriteReport(Step):
    """Writes report.html, its figures, and the workbook of rankings."""

    name = "write_report"
    function = "genofit.steps.report:write_report"
    version = 6
    label = "Writing the report"
    needs_training = False

    def plan(self, planner: "Planner") -> None:
        """Add one job after the tables, which also depends on the `report` section."""
        planner.add_stage(
            self,
            after=[planner.stage("aggregate_r2")],
            settings=planner.settings["report"],
            sizer=SingleJobSizer(self.cost(planner.shape, _count_models(planner))),
        )

    def cost(self, shape: Shape, n_models: int) -> Cost:
        """Return the cost of the figures of each trait and model, and of each trait's ranking."""
        n_results = shape.traits * n_models
        n_ranked = max(shape.samples, shape.pedigree)

        seconds_per_result = 0.12
        seconds_per_drawn_chunk = 2e-5
        seconds_per_drawn_sample = 5e-8
        seconds_per_ranking = 0.3
        seconds_per_ranked_sample = 5e-6
        figure_seconds = seconds_per_result + seconds_per_drawn_chunk * shape.chunks
        figure_seconds += seconds_per_drawn_sample * shape.samples
        ranking_seconds = seconds_per_ranking + seconds_per_ranked_sample * n_ranked

        working_mb = 40
        bytes_per_sample = 60
        bytes_per_prediction = 20
        bytes_per_result = 100_000
        bytes_per_drawn_chunk = 700  # each chunk may be a scaffold, with a row of its own
        sample_bytes = n_ranked * (bytes_per_sample + bytes_per_prediction * n_models)
        figure_bytes = n_results * (bytes_per_result + bytes_per_drawn_chunk * shape.chunks)

        disk_mb_per_result = 0.15
        return Cost(
            seconds=1 + n_results * figure_seconds + shape.traits * ranking_seconds,
            memory_mb=SCIPY_MB + working_mb + (sample_bytes + figure_bytes) / MB,
            disk_mb=disk_mb_per_result * n_results,
        )


def _count_models(planner: "Planner") -> int:
    """Return how many models the tables cover: those that the run fits, and the `trained` ones."""
    return len(planner.models) + len(planner.checked.trained)


STEPS: list[Step] = [AggregateR2(), WriteReport()]
