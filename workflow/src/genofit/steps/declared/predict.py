"""The steps that score each cohort under `predict`, with the run's own and `trained` models."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from genofit.costs import MB, NUMPY_MB, SCIPY_MB, Cost, Shape
from genofit.genotypes.store.layout import SHARD_VARIANTS, TILE_VARIANTS
from genofit.steps.planning.costs import (
    READER_MB,
    SMALL_JOB_MB,
    WORKING_MB,
    labels_mb,
    plus_decoding,
    plus_survey,
)
from genofit.steps.planning.sizing import BatchSizer, SingleJobSizer
from genofit.steps.stamps import genotype_files, label_files, time_stamps
from genofit.steps.step import Step

if TYPE_CHECKING:
    from genofit.genotypes.cohort import Cohort
    from genofit.steps.plan import Target
    from genofit.steps.planning.planner import Planner


class MatchCohort(Step):
    """Finds the models' variants among a cohort's."""

    name = "match_cohort"
    function = "genofit.steps.predict:match_cohort"
    version = 5
    label = "Matching the variants of {}"
    needs_training = False

    def plan(self, planner: "Planner") -> None:
        """Add one job for each cohort."""
        for target in planner.targets.values():
            self._plan_cohort(planner, target)

    def _plan_cohort(self, planner: "Planner", target: "Target") -> None:
        """Add the job that matches one cohort, after the run's own models that score it.

        It depends on the cohort's files and settings, and on the `trained` models. The later
        steps of scoring inherit all that through its key.
        """
        cohort = planner.checked.targets[target.name]
        label_stamps = planner.digests.or_time_stamps(label_files(cohort))
        genome = planner.config["predict"][target.name]["reference_genome"]
        if genome and Path(genome).is_file():
            label_stamps |= time_stamps([Path(genome)])
        if cohort.estimated:  # even its labels were too slow to read
            genotype_stamps = time_stamps(genotype_files(cohort))
        else:
            genotype_stamps = planner.digests.or_time_stamps(genotype_files(cohort))

        trained_models = planner.checked.trained
        trained_stamps = planner.digests.of_each(model.file for model in trained_models.values())
        trained_settings = []
        for name, model in trained_models.items():
            trait_names = [trait.name for trait in model.traits]
            trained_settings.append([name, planner.digests.of(model.file), trait_names])

        fitted_stems = [stem for stem in target.scorers if stem in planner.models]
        after = [planner.stage("write_model", stem) for stem in fitted_stems]
        after += planner.gwas_stages(target.scorers)
        cost = plus_survey(self.cost(scoring_shape(planner), cohort), cohort)
        planner.add_stage(
            self,
            stem=target.stem,
            after=after,
            settings={
                "trained": trained_settings,
                "cohort": [target.name, *genotype_stamps.values(), *label_stamps.values()],
                # The genotypes count by their stamps, so that moving them redoes nothing.
                "predict": planner.settings["predict"][target.name] | {"genotypes": None},
            },
            files=label_stamps | trained_stamps,
            sizer=SingleJobSizer(cost),
        )

    def cost(self, shape: Shape, cohort: "Cohort") -> Cost:
        """Return the cost of comparing the labels of the models, of `shape`, with the cohort's."""
        seconds_per_model_label = 2e-5
        seconds_per_cohort_label = 5e-6
        copies_of_model_labels = 4
        cohort_variants, cohort_samples = cohort.shape
        seconds = 1 + seconds_per_model_label * shape.variants
        seconds += seconds_per_cohort_label * (cohort_samples + cohort_variants)
        model_mb = copies_of_model_labels * labels_mb(shape.samples, shape.variants)
        return Cost(seconds, SMALL_JOB_MB + model_mb + labels_mb(cohort_samples, cohort_variants))


class ScoreCohort(Step):
    """Sums each sample's weighted genotypes over a share of the matched variants."""

    name = "score_cohort"
    function = "genofit.steps.predict:score_cohort"
    version = 4
    label = "Scoring {}"
    batched = True
    needs_training = False

    def plan(self, planner: "Planner") -> None:
        """Add a stage for each cohort, after its variants are matched."""
        shape = scoring_shape(planner)
        for target in planner.targets.values():
            cohort = planner.checked.targets[target.name]
            if all(source.seeks for source in cohort.sources):
                units = max(1, math.ceil(shape.variants / SHARD_VARIANTS))
            else:  # a file that can only be read from its start is not worth sharing
                units = len(cohort.sources)
            cost = self.cost(shape, cohort, count_scores(planner))
            cost = plus_decoding(cost, cohort, shape.variants, variants_at_once=10)
            planner.add_stage(
                self,
                stem=target.stem,
                after=[planner.stage("match_cohort", target.stem)],
                files=time_stamps(genotype_files(cohort)),
                sizer=BatchSizer(cost, units),
            )

    def cost(self, shape: Shape, cohort: "Cohort", n_scores: int) -> Cost:
        """Return the cost of `n_scores` sums over `shape.variants`, for each sample of a bed."""
        reading_seconds_per_call = 8e-9
        seconds_per_product = 1e-10
        working_mb = 50
        tile_bytes_per_sample = 2 * TILE_VARIANTS
        bytes_per_sum = 16
        bytes_per_variant = 60
        bytes_per_weight = 8
        disk_bytes_per_sum = 40

        n_variants, n_samples = cohort.shape
        seconds_per_call = reading_seconds_per_call + seconds_per_product * n_scores
        array_bytes = n_samples * (tile_bytes_per_sample + bytes_per_sum * n_scores)
        array_bytes += shape.variants * (bytes_per_variant + bytes_per_weight * n_scores)
        return Cost(
            seconds=n_samples * shape.variants * seconds_per_call,
            memory_mb=NUMPY_MB + working_mb + labels_mb(n_samples, n_variants) + array_bytes / MB,
            disk_mb=disk_bytes_per_sum * n_samples * n_scores / MB,
        )


class WriteScores(Step):
    """Writes a cohort's scores, and evaluates them where it has phenotypes."""

    name = "write_scores"
    function = "genofit.steps.scores:write_scores"
    version = 6
    label = "Writing the scores of {}"
    needs_training = False

    def plan(self, planner: "Planner") -> None:
        """Add one job for each cohort, after it is scored.

        The run's own cohort is evaluated on the study's folds, so its job follows those too.
        """
        for target in planner.targets.values():
            matching = planner.stage("match_cohort", target.stem)
            scoring = planner.stage("score_cohort", target.stem)
            after = [scoring]
            if planner.checked.reference:
                after.append(planner.stage("adjust_scores", target.stem))
            if target.is_training:
                after.append(planner.stage("split_samples"))
            planner.add_stage(
                self,
                stem=target.stem,
                after=after,
                settings={
                    "reading": _reading_settings(planner),
                    **planner.sections("pedigree"),
                    "lower_is_better": planner.checked.lower_is_better,
                },
                files=matching.files | scoring.files,
                sizer=SingleJobSizer(self._cost_with_kernels(planner, target)),
            )

    def _cost_with_kernels(self, planner: "Planner", target: "Target") -> Cost:
        """Return one cohort's cost, with that of relating it to each model's training samples."""
        from genofit.models.pedigree.costs import scoring_cost

        cohort = planner.checked.targets[target.name]
        n_scored = cohort.shape[1]
        shape = scoring_shape(planner)
        n_scores = count_scores(planner)
        n_columns = _count_fixed_effects(planner)
        if planner.config["predict"][target.name]["phenotypes"]:
            n_columns += n_scores  # each score may have an observed trait
        if planner.checked.reference:
            n_columns += n_scores + planner.config["ancestry"]["pcs"]  # each z, and the coordinates
        cost = self.cost(shape, cohort, n_scores=n_scores, n_columns=n_columns)

        if planner.checked.has_hybrids:
            return cost.plus(_cost_of_hybrids(planner, cohort))
        for saved in planner.checked.trained.values():
            if saved.has_kernel:
                n_trained = len(saved.training_ids or ())
                if saved.single_step:
                    n_trained, n_in_pedigree = saved.single_step
                    cost = cost.plus(
                        scoring_cost(n_scored, n_trained, n_in_pedigree, len(saved.traits))
                    )
                cost = _plus_kernel(cost, cohort, shape, n_trained, n_traits=len(saved.traits))
        for stem, model in planner.models.items():
            if model.uses_kinship and stem in target.scorers:
                cost = _plus_kernel(cost, cohort, shape, shape.samples, n_traits=len(model.traits))
                if shape.pedigree:
                    cost = cost.plus(
                        scoring_cost(n_scored, shape.samples, shape.pedigree, len(model.traits))
                    )
        return cost

    def cost(self, shape: Shape, cohort: "Cohort", n_scores: int, n_columns: int) -> Cost:
        """Return the cost of writing `n_scores` tables, and of reading the cohort's own tables.

        `n_columns` counts the traits and covariates that those hold.
        """
        seconds_per_value = 3e-6
        bytes_per_sample = 400
        bytes_per_read_value = 40
        bytes_per_model_variant = 100
        bytes_per_training_sample = 200

        n_variants, n_samples = cohort.shape
        array_bytes = n_samples * (bytes_per_sample + bytes_per_read_value * n_columns)
        array_bytes += bytes_per_model_variant * shape.variants
        array_bytes += bytes_per_training_sample * shape.samples
        return Cost(
            seconds=2 + seconds_per_value * n_samples * (n_scores + n_columns),
            memory_mb=SCIPY_MB + WORKING_MB + labels_mb(n_samples, n_variants) + array_bytes / MB,
        )


def _cost_of_hybrids(planner: "Planner", cohort: "Cohort") -> Cost:
    """Return the cost of relating a cohort of new parents, and of listing their hybrids."""
    from genofit.models.hybrids.costs import pairing_cost

    n_parents = planner.shape.lines
    n_trained = planner.shape.samples
    for saved in planner.checked.trained.values():
        n_parents = max(n_parents, saved.hybrids.n_parents if saved.hybrids else 0)
        n_trained = max(n_trained, len(saved.training_ids or ()))
    n_lines = n_parents + cohort.shape[1]
    cost = pairing_cost(n_lines, n_parents, n_trained, n_traits=count_scores(planner))
    return _plus_kernel(cost, cohort, scoring_shape(planner), n_lines, n_traits=0)


def _plus_kernel(cost: Cost, cohort: "Cohort", shape: Shape, n_trained: int, n_traits: int) -> Cost:
    """Return `cost` plus that of relating a cohort to one model's `n_trained` training samples.

    The job takes the cohort's samples a tile at a time, and reads all variants for each tile.
    """
    from genofit.models import kinship

    n_samples = cohort.shape[1]
    tile_samples = min(n_samples, kinship.tile_of_new(n_trained))

    seconds_per_saved_call = 1e-8
    seconds_per_product = 6e-11
    seconds_per_variant = cohort.seconds_per_call * n_samples + seconds_per_saved_call * n_trained
    read_seconds = math.ceil(n_samples / tile_samples) * shape.variants * seconds_per_variant
    products_per_pair = shape.variants + n_traits * n_trained
    product_seconds = seconds_per_product * n_samples * n_trained * products_per_pair

    bytes_per_new_pair = 12
    bytes_per_trained_pair = 5
    bytes_per_new_call = 40
    bytes_per_trained_call = 12
    array_bytes = bytes_per_new_pair * tile_samples * n_trained
    array_bytes += bytes_per_trained_pair * n_trained**2
    array_bytes += kinship.RUN * bytes_per_new_call * tile_samples
    array_bytes += kinship.RUN * bytes_per_trained_call * n_trained
    return replace(
        cost,
        seconds=cost.seconds + read_seconds + product_seconds,
        memory_mb=cost.memory_mb + READER_MB + array_bytes / MB,
    )


def scoring_shape(planner: "Planner") -> Shape:
    """Return the study's shape, with the variants of every `trained` model added to its own."""
    n_variants = planner.shape.variants
    for saved in planner.checked.trained.values():
        n_variants += len(saved.weights.mean())
    all_variants = max(planner.shape.all_variants, n_variants)
    return replace(planner.shape, variants=n_variants, all_variants=all_variants)


def count_scores(planner: "Planner") -> int:
    """Return how many sums a scored sample gets: one for each model's trait and each component."""
    n_scores: int = planner.config["covariates"]["pcs"]
    for scorer in planner.scorers.values():
        n_scores += len(scorer.traits)
    for saved in planner.checked.trained.values():
        if saved.components:
            n_scores += len(saved.components.columns)
    return n_scores


def _count_fixed_effects(planner: "Planner") -> int:
    """Return the most fixed effects that any model has, of this run or `trained`."""
    most = planner.shape.columns
    for saved in planner.checked.trained.values():
        most = max(most, saved.n_coefficients)
    return most


def _reading_settings(planner: "Planner") -> list[Any]:
    """Return what decides how a scored cohort's tables are read, and its scores evaluated."""
    from genofit.study.observations import report_columns

    validation = planner.config["validation"]
    return [
        validation["seed"],
        report_columns(validation),
        planner.settings["samples"]["remove"],
        # The training tables count only through the models that were fitted to them.
        planner.settings["phenotypes"] | {"file": None},
        planner.settings["covariates"] | {"file": None},
        [saved.has_individuals for saved in planner.checked.trained.values()],
    ]


STEPS: list[Step] = [MatchCohort(), ScoreCohort()]
# These come after the steps of `ancestry`, which follow those above.
WRITING_STEPS: list[Step] = [WriteScores()]
