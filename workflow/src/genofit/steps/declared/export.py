"""The step that writes the run's weights for other programs, when the user asks for it."""

from typing import TYPE_CHECKING

from genofit.costs import MB, Cost, Shape
from genofit.steps.planning.costs import SMALL_JOB_MB
from genofit.steps.planning.sizing import SingleJobSizer
from genofit.steps.step import Step

if TYPE_CHECKING:
    from genofit.steps.planning.planner import Planner


class PgsCatalog(Step):
    """Writes each table of weights as a scoring file in the PGS Catalog's format."""

    name = "pgs_catalog"
    function = "genofit.steps.export:pgs_catalog"
    version = 1
    label = "Writing the scoring files"
    needs_training = False  # so that a run without weights gets a message, and not an unknown rule
    on_demand = True
    closing_line = "The scoring files are in {}/pgs_catalog"

    def plan(self, planner: "Planner") -> None:
        """Add one job, after every stage that writes a table of weights."""
        models = [model for model in planner.models.values() if model.has_weights]
        gwas_stages = planner.gwas_stages(planner.scorers)
        n_tables = len(gwas_stages) + sum(len(model.traits) for model in models)
        planner.add_stage(
            self,
            after=[planner.stage("write_model", model.stem) for model in models] + gwas_stages,
            settings={"build": planner.config["genotype_options"]["build"]},
            sizer=SingleJobSizer(self.cost(planner.shape, n_tables)),
        )

    def cost(self, shape: Shape, n_tables: int) -> Cost:
        """Return the cost of packing a row for each variant of each table, one row at a time."""
        seconds_per_row = 1e-5
        disk_bytes_per_row = 25
        n_rows = n_tables * shape.variants
        return Cost(
            seconds=1 + seconds_per_row * n_rows,
            memory_mb=SMALL_JOB_MB,
            disk_mb=disk_bytes_per_row * n_rows / MB,
        )


STEPS: list[Step] = [PgsCatalog()]
