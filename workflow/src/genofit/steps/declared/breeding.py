"""The steps of `breeding`: the selection index, and then the crosses and contributions."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from genofit.costs import FLOAT64_BYTES, MB, SCIPY_MB, Cost
from genofit.steps.planning.costs import SMALL_JOB_MB, WORKING_MB, labels_mb, plus_decoding
from genofit.steps.planning.sizing import SingleJobSizer
from genofit.steps.stamps import genotype_files, time_stamps
from genofit.steps.step import Step

if TYPE_CHECKING:
    from genofit.genotypes.cohort import Cohort
    from genofit.steps.planning.checked import BreedingChoice
    from genofit.steps.planning.planner import Planner

# The steps that write breeding values, or the accuracies by which a trait's model is chosen.
STEPS_WITH_VALUES = ("fit_genome", "stack_chunks", "write_model", "write_scores")


class RankByIndex(Step):
    """Weighs each candidate's breeding values into the index."""

    name = "rank_by_index"
    function = "genofit.steps.index:rank_by_index"
    version = 2
    label = "Ranking the candidates"
    needs_training = False

    def plan(self, planner: "Planner") -> None:
        """Add one job after all models and cohorts, if the config has an index."""
        choice = planner.checked.breeding
        if choice is None:
            return
        candidates = planner.config["breeding"]["candidates"]
        if isinstance(candidates, str):  # a file, which counts by its content
            candidates = planner.settings["breeding"]["candidates"]
        planner.add_stage(
            self,
            after=[stage for stage in planner.stages.values() if stage.step in STEPS_WITH_VALUES],
            settings={
                "weights": choice.weights,
                "rival_models": choice.rival_models,
                "cohorts": choice.cohorts,
                "per": planner.config["breeding"]["per"],
                "candidates": candidates,
            },
            sizer=SingleJobSizer(self.cost(choice)),
        )

    def cost(self, choice: "BreedingChoice") -> Cost:
        """Return the cost of reading every individual's values, and of writing the candidates'."""
        seconds_per_value = 4e-6
        values_per_name = 6
        bytes_per_name = 700
        copies_of_values = 4
        disk_bytes_per_value = 15

        n_traits = len(choice.rival_models)
        n_values = choice.n_individuals * (values_per_name + n_traits)
        bytes_per_individual = bytes_per_name + copies_of_values * FLOAT64_BYTES * n_traits
        return Cost(
            seconds=1 + seconds_per_value * n_values,
            memory_mb=SMALL_JOB_MB + bytes_per_individual * choice.n_individuals / MB,
            disk_mb=disk_bytes_per_value * n_values / MB,
        )


class PlanCrosses(Step):
    """Finds the best crosses, and each parent's optimal contribution."""

    name = "plan_crosses"
    function = "genofit.steps.crosses:plan_crosses"
    version = 1
    label = "Planning the crosses"
    needs_training = False

    def plan(self, planner: "Planner") -> None:
        """Add one job after the index. Hybrids get none, as they are crosses themselves."""
        choice = planner.checked.breeding
        if choice is None or planner.checked.has_hybrids:
            return
        settings = planner.config["breeding"]
        cost = self.cost(choice, _count_variants(planner, choice), settings["crosses"])
        cost = cost.plus(_solver_cost(choice, settings["max_coancestry"]))
        cost = cost.plus(_pedigree_cost(planner, choice))
        # A .fam's sexes are no part of the store. Those of scored cohorts count through their keys.
        sample_stamps = {}
        if planner.checked.training:
            sample_stamps = planner.digests.of_each(_files_with_sexes(planner.training.cohort))
        files = dict(sample_stamps)
        for name, cohort in planner.checked.targets.items():
            if name in choice.cohorts:
                cost = plus_decoding(cost, cohort, planner.shape.variants, variants_at_once=10)
                files |= time_stamps(genotype_files(cohort))
        planner.add_stage(
            self,
            after=[planner.stage("rank_by_index")],
            settings={
                "crosses": settings["crosses"],
                "max_coancestry": settings["max_coancestry"],
                "sexes": list(sample_stamps.values()),
                "pedigree": planner.settings["pedigree"],
            },
            files=files,
            sizer=SingleJobSizer(cost),
        )

    def cost(self, choice: "BreedingChoice", n_variants: int, n_crosses: int) -> Cost:
        """Return the cost of reading the candidates once, and of two parents × parents matrices."""
        from genofit.breeding.dosages import BLOCK_VARIANTS
        from genofit.breeding.parents import MOST_PARENTS

        n_parents = min(choice.n_candidates, MOST_PARENTS)
        n_crosses = min(n_crosses, n_parents**2 // 2)

        seconds_per_read_call = 1e-8
        seconds_per_parent_call = 1e-7
        seconds_per_product = 1e-10
        seconds_per_pair = 2e-7
        seconds_per_cross = 2e-5
        seconds_per_variant = seconds_per_read_call * choice.n_individuals
        seconds_per_variant += seconds_per_parent_call * n_parents
        seconds_per_variant += seconds_per_product * n_parents**2
        seconds = 1 + seconds_per_variant * n_variants
        seconds += seconds_per_pair * n_parents**2 + seconds_per_cross * n_crosses

        matrices = 3
        copies_of_block = 5
        bytes_per_cross = 150
        n_floats = matrices * n_parents**2 + copies_of_block * BLOCK_VARIANTS * n_parents
        memory_mb = SCIPY_MB + WORKING_MB + labels_mb(choice.n_individuals, n_variants)
        memory_mb += (FLOAT64_BYTES * n_floats + bytes_per_cross * n_crosses) / MB

        disk_bytes_per_call = 2
        disk_bytes_per_cross = 80
        disk_bytes = disk_bytes_per_call * n_parents * n_variants + disk_bytes_per_cross * n_crosses
        return Cost(seconds, memory_mb, disk_mb=disk_bytes / MB)


def _files_with_sexes(cohort: "Cohort") -> list[Path]:
    """Return the .fam and .psam files of a cohort."""
    return [
        path
        for source in cohort.sources
        for role, path in source.files.items()
        if role in ("fam", "psam")
    ]


def _solver_cost(choice: "BreedingChoice", limit: float) -> Cost:
    """Return what finding the contributions adds. A lower limit takes more parents."""
    from genofit.breeding.parents import MOST_PARENTS

    usual_working_set = 600
    parents_times_limit = 3
    seconds_per_cube = 4e-8
    bytes_per_square = 120
    working_set = max(usual_working_set, parents_times_limit / limit)
    working_set = min(working_set, choice.n_candidates, MOST_PARENTS)
    return Cost(1 + seconds_per_cube * working_set**3, bytes_per_square * working_set**2 / MB)


def _pedigree_cost(planner: "Planner", choice: "BreedingChoice") -> Cost:
    """Return what the single-step relationships among the parents add, if there is a pedigree."""
    from genofit.breeding.parents import MOST_PARENTS
    from genofit.models.pedigree.costs import reading_cost, relating_cost

    saved_sizes = [saved.single_step for saved in planner.checked.trained.values()]
    n_in_pedigree = max(
        [planner.shape.pedigree] + [size.n_in_pedigree for size in saved_sizes if size]
    )
    if not (n_in_pedigree or planner.config["pedigree"]):
        return Cost(0, 0)
    n_related = min(choice.n_candidates, MOST_PARENTS) + planner.shape.samples
    shape = replace(planner.shape, samples=n_related, pedigree=n_in_pedigree)
    return relating_cost(shape).plus(reading_cost(n_in_pedigree))


def _count_variants(planner: "Planner", choice: "BreedingChoice") -> int:
    """Return the most variants that the models of the index can have together."""
    models = {model for trait in choice.weights for model in choice.rival_models[trait]}
    n_variants = planner.shape.variants if models & planner.config["models"].keys() else 0
    for name in models & planner.checked.trained.keys():
        n_variants += len(planner.checked.trained[name].weights.mean())
    return n_variants


STEPS: list[Step] = [RankByIndex(), PlanCrosses()]
