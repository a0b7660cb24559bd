"""The steps that make the study: its samples and variants, its traits, and its folds."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from genofit.costs import (
    DASK_MB,
    FLOAT64_BYTES,
    MB,
    NUMPY_MB,
    SCIPY_MB,
    Cost,
    Shape,
    reading_seconds,
    study_mb,
)
from genofit.genotypes.store.layout import TILE_SAMPLES
from genofit.steps.planning.costs import SMALL_JOB_MB, labels_mb
from genofit.steps.planning.sizing import SingleJobSizer
from genofit.steps.step import Step

if TYPE_CHECKING:
    from genofit.steps.planning.planner import Planner


class SelectSubset(Step):
    """Filters the samples and variants, cuts the chunks, and finds principal components."""

    name = "select_subset"
    function = "genofit.steps.select:select_subset"
    version = 5
    label = "Selecting samples and variants"
    gives_linkage = True

    def plan(self, planner: "Planner") -> None:
        """Add one job after the store, which depends on the filters and on no trait or fold."""
        shape = planner.shape
        n_pcs = planner.config["covariates"]["pcs"]
        species = planner.config["genotype_options"]["species"]
        filters = planner.sections("samples", "variants", "chunks")
        if planner.config["samples"]["max_missing"] < 1:
            n_scans = 2  # for each sample's missing calls, then for each variant's counts
        elif shape.samples < shape.stored_samples:
            n_scans = 1
        else:
            n_scans = 0  # the store has each variant's counts over all its samples
        planner.add_stage(
            self,
            after=[planner.stage("finalise_store")],
            settings={"pcs": n_pcs, "species": species, **filters},
            sizer=SingleJobSizer(self.cost(shape, n_scans=n_scans, n_pcs=n_pcs)),
        )

    def cost(self, shape: Shape, n_scans: int, n_pcs: int) -> Cost:
        """Return the cost of filters that read the genotypes `n_scans` times, and of the PCA."""
        seconds_per_label = 2e-5
        bytes_per_variant = 175 if shape.dosages else 75
        copies_of_labels = 1.5
        disk_bytes_per_row = 60

        seconds = 1 + seconds_per_label * (shape.all_samples + shape.all_variants)
        seconds += n_scans * reading_seconds(shape)
        memory_mb: float = DASK_MB if n_scans else SMALL_JOB_MB
        memory_mb += bytes_per_variant * shape.variants / MB
        memory_mb += copies_of_labels * labels_mb(shape.all_samples, shape.all_variants)
        if n_pcs:
            components = self._cost_of_components(shape, n_pcs)
            seconds += components.seconds
            memory_mb += components.memory_mb
        n_written_rows = shape.all_samples + 2 * shape.all_variants
        return Cost(seconds, memory_mb, disk_mb=disk_bytes_per_row * n_written_rows / MB)

    def _cost_of_components(self, shape: Shape, n_pcs: int) -> Cost:
        """Return the time and memory that finding `n_pcs` principal components adds to the job."""
        most_variants_used = 100_000
        seconds_per_call = 1.5e-7
        genotype_bytes_per_sample = 1600
        spare_vectors = 10
        copies_of_vectors = 14
        vector_bytes_per_sample = FLOAT64_BYTES * copies_of_vectors * (n_pcs + spare_vectors)
        return Cost(
            seconds=seconds_per_call * shape.samples * min(shape.all_variants, most_variants_used),
            memory_mb=shape.samples * (genotype_bytes_per_sample + vector_bytes_per_sample) / MB,
        )


class SplitSamples(Step):
    """Reads the traits and covariates, and assigns the folds and the test set."""

    name = "split_samples"
    function = "genofit.steps.split:split_samples"
    version = 6
    label = "Assigning the folds"

    def plan(self, planner: "Planner") -> None:
        """Add one job after the selection, which depends on the traits, covariates and folds."""
        files = {}
        if not planner.config["phenotypes"]["file"]:  # the trait is then a column of the .fam
            files = planner.digests.of_each(planner.training.cohort.sample_files)
        planner.add_stage(
            self,
            after=[planner.stage("select_subset")],
            settings=planner.sections("phenotypes", "covariates", "validation", "pedigree"),
            files=files,
            sizer=SingleJobSizer(self.cost(planner.shape, planner.config["validation"])),
        )

    def cost(self, shape: Shape, validation: Mapping[str, Any]) -> Cost:
        """Return the cost of reading a row of the user's tables for every sample.

        With `relatives`, SciPy finds the families, and each is then given its fold in turn.
        """
        from genofit.models.pedigree.costs import reading_cost

        seconds_per_sample = 2e-5
        seconds_per_value = 1e-6
        copies_of_tables = 1.5
        tables_mb = study_mb(shape) + labels_mb(shape.all_samples, n_variants=0)
        seconds = 1 + shape.all_samples * (seconds_per_sample + seconds_per_value * shape.traits)
        memory_mb = SMALL_JOB_MB + copies_of_tables * tables_mb
        if validation["relatives"]:
            seconds_per_family = 3e-5
            bytes_per_family = 400
            seconds += seconds_per_family * shape.samples * (1 + validation["repeats"])
            memory_mb += SCIPY_MB - NUMPY_MB + bytes_per_family * shape.samples / MB
        return Cost(seconds, memory_mb).plus(reading_cost(shape.pedigree))


class CheckRelatives(Step):
    """Warns of close relatives in different folds, and of covariates that absorb genetics."""

    name = "check_relatives"
    function = "genofit.steps.split:check_relatives"
    version = 6
    label = "Looking for relatives"

    def plan(self, planner: "Planner") -> None:
        """Add one job after the folds are assigned."""
        planner.add_stage(
            self,
            after=[planner.stage("split_samples")],
            sizer=SingleJobSizer(self.cost(planner.shape)),
        )

    def cost(self, shape: Shape) -> Cost:
        """Return the cost of comparing samples at a few variants, a tile of samples at a time."""
        seconds_per_sample = 6e-5
        working_mb = 40
        compared_variants = 3000
        copies_of_calls = 2
        n_calls = compared_variants * min(shape.samples, TILE_SAMPLES)
        calls_mb = n_calls * copies_of_calls * shape.call_bytes / MB
        return Cost(
            seconds=2 + seconds_per_sample * shape.all_samples,
            memory_mb=NUMPY_MB + working_mb + calls_mb + study_mb(shape),
        )


STEPS: list[Step] = [SelectSubset(), SplitSamples(), CheckRelatives()]
