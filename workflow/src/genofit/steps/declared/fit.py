"""The steps that fit each model and write its results. A fit's cost comes from its `Method`."""

from typing import TYPE_CHECKING, Any

from genofit.costs import FLOAT32_BYTES, MB, Cost, Shape, reading_seconds, study_mb
from genofit.steps.planning.costs import SMALL_JOB_MB, labels_mb, summing_cost
from genofit.steps.planning.sizing import BatchSizer, SingleJobSizer, ThreadedBatchSizer
from genofit.steps.step import Step

if TYPE_CHECKING:
    from genofit.scoring.trained import Trained
    from genofit.steps.planning.planner import PlannedModel, Planner


class RelateSamples(Step):
    """Sums the genomic relationship matrix over a share of the variants."""

    name = "relate_samples"
    function = "genofit.steps.fit:relate_samples"
    version = 2
    label = "Summing the relationships"
    batched = True

    def plan(self, planner: "Planner") -> None:
        """Add one stage after the selection, for all models that use relationships, if any do."""
        from genofit.models import kinship

        if not any(model.uses_kinship for model in planner.models.values()):
            return
        n_runs = len(kinship.runs_of(planner.shape.variants))
        sizer = ThreadedBatchSizer(
            kinship.cost(planner.shape),
            most_jobs=min(kinship.MOST_JOBS, n_runs),
            most_threads=kinship.MOST_THREADS,
        )
        planner.add_stage(self, after=[planner.stage("select_subset")], sizer=sizer)


class RelatePedigree(Step):
    """Joins the pedigree's relationships with the genomic ones, and checks recorded parents."""

    name = "relate_pedigree"
    function = "genofit.steps.pedigree:relate_pedigree"
    version = 1
    label = "Relating by pedigree"

    def plan(self, planner: "Planner") -> None:
        """Add one job after the study and the genomic relationships, if there is a pedigree."""
        from genofit.models.pedigree.costs import relating_cost

        if not planner.config["pedigree"]:
            return
        shape = planner.shape
        labels = Cost(seconds=1, memory_mb=labels_mb(0, shape.all_variants))
        planner.add_stage(
            self,
            after=[planner.stage("split_samples"), planner.stage("relate_samples")],
            sizer=SingleJobSizer(relating_cost(shape).plus(labels)),
        )


class SumScores(Step):
    """Sums, for the study's own samples, the scores that a model builds on."""

    name = "sum_scores"
    function = "genofit.steps.building:sum_scores"
    version = 1
    label = "Summing the scores that {} builds on"

    def plan(self, planner: "Planner") -> None:
        """Add one job for each model with `scores`, which depends on no trait or fold."""
        for model in planner.models.values():
            if not model.scores:
                continue
            entries = [planner.checked.trained[name] for name in model.scores]
            files = planner.digests.of_each(entry.file for entry in entries if not entry.is_gwas)
            stems = [
                stem for stem, scorer in planner.scorers.items() if scorer.name in model.scores
            ]
            planner.add_stage(
                self,
                stem=model.stem,
                after=[planner.stage("select_subset"), *planner.gwas_stages(stems)],
                settings={
                    "scores": [
                        [name, planner.config["trained"][name]["trait"]] for name in model.scores
                    ],
                    "files": [files.get(str(entry.file)) for entry in entries],
                    "build": planner.config["genotype_options"]["build"],
                },
                files=files,
                sizer=SingleJobSizer(self.cost(planner.shape, entries)),
            )

    def cost(self, shape: Shape, entries: list["Trained"]) -> Cost:
        """Return the cost of matching each entry's variants in turn, and of summing all scores."""
        seconds_per_label = 2e-5
        copies_of_labels = 2.5
        n_labels = [shape.all_variants + len(entry.weights.mean()) for entry in entries]
        summing = summing_cost(shape, n_scores=sum(len(entry.traits) for entry in entries))
        return Cost(
            seconds=summing.seconds + seconds_per_label * sum(n_labels),
            memory_mb=summing.memory_mb + copies_of_labels * labels_mb(0, max(n_labels)),
            disk_mb=summing.disk_mb,
        )


class FitChunks(Step):
    """Fits a per-chunk model to a share of the chunks."""

    name = "fit_chunks"
    function = "genofit.steps.fit:fit_chunks"
    version = 3
    label = "Fitting {}"
    batched = True
    resumes = True

    def plan(self, planner: "Planner") -> None:
        """Add a stage for each per-chunk model and each repeat of the folds."""
        for planned in planner.planned_models:
            if planned.model.per_chunk:
                _add_fit_stage(self, planner, planned)


class FitGenome(Step):
    """Fits a genome-wide model to a share of the traits. A long fit is a chain of jobs."""

    name = "fit_genome"
    function = "genofit.steps.fit:fit_genome"
    version = 7
    label = "Fitting {}"
    batched = True
    resumes = True

    def plan(self, planner: "Planner") -> None:
        """Add a stage for each genome-wide model and each repeat of the folds."""
        for planned in planner.planned_models:
            if not planned.model.per_chunk:
                _add_fit_stage(self, planner, planned)


def _add_fit_stage(step: Step, planner: "Planner", planned: "PlannedModel") -> None:
    """Add the stage that fits one model on one set of folds.

    It follows the folds, and the relationship matrices that the model uses. It depends on the
    model's settings, on its method's version, and on any code from outside genofit that it runs.
    """
    method = planned.checked.method
    after = [planner.stage("split_samples")]
    if planned.model.uses_kinship:
        after.append(planner.stage("relate_samples"))
    if planner.config["pedigree"]:
        after.append(planner.stage("relate_pedigree"))
    if planned.model.scores:
        after.append(planner.stage("sum_scores", planned.model.first_stem))
    settings: dict[str, Any] = {
        "model": planner.settings["models"][method.name],
        "method": [method.name, method.version, planned.checked.abilities.code],
    }
    planner.add_stage(
        step, stem=planned.model.stem, after=after, settings=settings, sizer=planned.sizer
    )


class StackChunks(Step):
    """Combines the chunks' predictions into one, for a share of the traits."""

    name = "stack_chunks"
    function = "genofit.steps.fit:stack_chunks"
    version = 9
    label = "Stacking {}"
    batched = True

    def plan(self, planner: "Planner") -> None:
        """Add a stage after each fit of chunks, unless its model has `stack: false`."""
        from genofit.models.chunked import cost as chunk_costs

        for planned in planner.planned_models:
            model = planned.model
            if not (model.per_chunk and model.predicts):
                continue
            shape = planned.checked.shape
            planner.add_stage(
                self,
                stem=model.stem,
                after=[planner.stage("fit_chunks", model.stem)],
                sizer=BatchSizer(chunk_costs.stack(shape), shape.traits, may_use_login_node=True),
            )


class WriteModel(Step):
    """Writes a model's predictions and weights for every trait, and saves the model."""

    name = "write_model"
    function = "genofit.steps.write:write_model"
    version = 5
    label = "Writing {}"

    def plan(self, planner: "Planner") -> None:
        """Add one job for each model that predicts, after its fit on the first set of folds."""
        for planned in planner.planned_models:
            model = planned.model
            if model.repeat > 0 or not model.predicts:
                continue
            cost = self.cost(planned.checked.shape, saves_kernel=model.uses_kinship)
            if planner.checked.has_hybrids:
                from genofit.models.hybrids.costs import pairing_cost

                shape = planned.checked.shape
                n_trained = max(shape.observations)
                cost = cost.plus(pairing_cost(shape.lines, shape.lines, n_trained, shape.traits))
            planner.add_stage(
                self,
                stem=model.stem,
                after=[planner.stage(model.last_step, model.stem)],
                settings={
                    "build": planner.config["genotype_options"]["build"],
                    "lower_is_better": sorted(
                        set(planner.checked.lower_is_better) & model.traits.keys()
                    ),
                },
                sizer=SingleJobSizer(cost),
            )

    def cost(self, shape: Shape, saves_kernel: bool) -> Cost:
        """Return the cost of writing a row for every sample and every variant, for each trait.

        With `saves_kernel`, the saved model also gets the samples' genotypes, and a samples ×
        samples matrix for each trait.
        """
        from genofit.models import kinship

        seconds_per_row = 6e-6
        disk_bytes_per_row = 80
        bytes_per_sample_name = 300
        n_individuals = max(shape.samples, shape.pedigree)
        n_rows = shape.traits * (n_individuals + shape.variants)
        seconds = 1 + seconds_per_row * n_rows
        memory_mb = SMALL_JOB_MB + study_mb(shape) + bytes_per_sample_name * n_individuals / MB
        disk_bytes = disk_bytes_per_row * n_rows
        if not saves_kernel:
            return Cost(seconds, memory_mb, disk_mb=disk_bytes / MB)

        seconds_per_written_byte = 5e-9
        saved_bytes_per_call = 2 if shape.dosages else 1
        matrices_in_memory = 3 if shape.pedigree else 2
        copies_of_run = 4
        matrix_bytes = FLOAT32_BYTES * shape.samples**2
        run_bytes = shape.call_bytes * kinship.RUN * shape.samples
        memory_mb += (matrices_in_memory * matrix_bytes + copies_of_run * run_bytes) / MB
        disk_bytes += saved_bytes_per_call * shape.samples * shape.variants
        disk_bytes += shape.traits * matrix_bytes
        seconds += reading_seconds(shape) + seconds_per_written_byte * disk_bytes
        return Cost(seconds, memory_mb, disk_mb=disk_bytes / MB)


STEPS: list[Step] = [
    RelateSamples(),
    RelatePedigree(),
    SumScores(),
    FitChunks(),
    FitGenome(),
    StackChunks(),
    WriteModel(),
]
