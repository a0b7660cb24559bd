"""The steps that turn each GWAS under `trained` into weights. Only the last reads phenotypes."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

from genofit.costs import (
    FLOAT32_BYTES,
    FLOAT64_BYTES,
    MB,
    NUMBA_MB,
    SCIPY_MB,
    ZARR_MB,
    Cost,
    Shape,
    reading_seconds,
)
from genofit.steps.planning.costs import SMALL_JOB_MB, labels_mb, summing_cost
from genofit.steps.planning.sizing import BatchSizer, SingleJobSizer
from genofit.steps.step import Step

if TYPE_CHECKING:
    from genofit.steps.plan import Scorer
    from genofit.steps.planning.planner import Planner

BYTES_PER_VARIANT = 120  # of the vectors that each job holds of the selection and of the GWAS
BAND_BYTES = 2  # for each saved correlation
COMPILING_SECONDS = 6
N_COMPONENTS = 14  # of the prior, for statistics of up to about 200


@dataclass(frozen=True)
class GwasShape:
    """The sizes of a fit if the GWAS has all the cohort's variants, which is the most it can."""

    cohort: Shape
    width: int  # of the band
    chunks: int
    chunk_variants: int  # with the flanks

    @classmethod
    def of(cls, planner: "Planner") -> "GwasShape":
        """Return the shape for the run's own genotypes."""
        from genofit.scoring.gwas import linkage

        shape = planner.shape
        width = linkage.MAX_WIDTH
        if not planner.cohort.estimated:
            variants = planner.cohort.variants
            width = linkage.band_width(
                linkage.count_linked_neighbours(variants.contig, variants.position)
            )
        chunk_variants = min(shape.variants, linkage.CHUNK_VARIANTS + 2 * width)
        return cls(shape, width, linkage.count_chunks(shape.variants), chunk_variants)

    @property
    def vectors_mb(self) -> float:
        """The memory of the vectors that have an entry for each variant."""
        return BYTES_PER_VARIANT * self.cohort.variants / MB

    @property
    def sampler_mb(self) -> float:
        """The memory of a job that samples one chunk at a time."""
        tables = 8  # of variants × components
        bands = 2  # as one is read before the last is let go
        bytes_per_variant = bands * BAND_BYTES * self.width + tables * FLOAT64_BYTES * N_COMPONENTS
        return NUMBA_MB + self.vectors_mb + bytes_per_variant * self.chunk_variants / MB

    @property
    def sweep_seconds(self) -> float:
        """The time of one sweep over one chunk."""
        seconds_per_variant = 2e-7
        seconds_per_correlation = 4e-10
        return self.chunk_variants * (seconds_per_variant + seconds_per_correlation * self.width)


class GwasStep(Step):
    """A step that has a stage for each GWAS."""

    gives_linkage = True

    def plan(self, planner: "Planner") -> None:
        """Add a stage for each GWAS under `trained`."""
        for scorer in planner.scorers.values():
            if scorer.is_gwas:
                self.plan_gwas(planner, scorer)

    @abstractmethod
    def plan_gwas(self, planner: "Planner", scorer: "Scorer") -> None:
        """Add the stage of one GWAS."""


class MatchGwas(GwasStep):
    """Reads a GWAS, finds its variants in the cohort, and checks their frequencies."""

    name = "match_gwas"
    function = "genofit.steps.gwas:match_gwas"
    version = 1
    label = "Reading the GWAS {}"

    def plan_gwas(self, planner: "Planner", scorer: "Scorer") -> None:
        """Add one job after the selection, which depends on the file and on its `n`."""
        path = planner.checked.trained[scorer.name].file
        stamps = planner.digests.or_time_stamps([path])
        planner.add_stage(
            self,
            stem=scorer.stem,
            after=[planner.stage("select_subset")],
            settings={
                "file": list(stamps.values()),
                "n": planner.config["trained"][scorer.name]["n"],
            },
            files=stamps,
            sizer=SingleJobSizer(self.cost(planner.shape, path.stat().st_size)),
        )

    def cost(self, shape: Shape, file_bytes: int) -> Cost:
        """Return the cost of reading every row, and of matching those that the cohort may have."""
        seconds_per_byte = 3e-7  # if the file is gzipped
        seconds_per_variant = 4e-5
        copies_of_labels = 5
        return Cost(
            seconds=1 + seconds_per_byte * file_bytes + seconds_per_variant * shape.all_variants,
            memory_mb=max(ZARR_MB, SCIPY_MB)
            + SMALL_JOB_MB
            + copies_of_labels * labels_mb(0, shape.all_variants),
            disk_mb=BYTES_PER_VARIANT * shape.variants / MB,
        )


class LinkGwas(GwasStep):
    """Finds the correlations within a share of the chunks, and checks the statistics by them."""

    name = "link_gwas"
    function = "genofit.steps.gwas:link_gwas"
    version = 2
    label = "Finding the linkage for {}"
    batched = True
    resumes = True

    def plan_gwas(self, planner: "Planner", scorer: "Scorer") -> None:
        """Add jobs that share the chunks."""
        shape = GwasShape.of(planner)
        planner.add_stage(
            self,
            stem=scorer.stem,
            after=[planner.stage("match_gwas", scorer.stem)],
            sizer=BatchSizer(self.cost(shape), shape.chunks),
        )

    def cost(self, shape: GwasShape) -> Cost:
        """Return the cost of correlating each variant with its neighbours, and of checking it."""
        from genofit.scoring.gwas import linkage

        seconds_per_call = 1e-8
        seconds_per_product = 5e-11
        seconds_per_check = 4e-5
        copies_of_band = 3
        copies_of_calls = 3
        checking_mb = 40

        n_samples = min(shape.cohort.samples, linkage.MAX_SAMPLES)
        products_per_call = shape.width + linkage.BAND_ROWS_AT_ONCE
        seconds_per_sample = seconds_per_call + seconds_per_product * products_per_call
        n_variants = shape.chunks * shape.chunk_variants
        seconds = n_variants * (seconds_per_check + n_samples * seconds_per_sample)
        tile_samples = min(n_samples, linkage.SAMPLES_AT_ONCE)
        floats_per_variant = copies_of_band * shape.width + copies_of_calls * tile_samples
        chunk_mb = FLOAT32_BYTES * floats_per_variant * shape.chunk_variants / MB
        return Cost(
            seconds=seconds + reading_seconds(shape.cohort),
            memory_mb=SMALL_JOB_MB + shape.vectors_mb + chunk_mb + checking_mb,
            disk_mb=n_variants * (BAND_BYTES * shape.width + BYTES_PER_VARIANT) / MB,
        )


class TuneGwas(GwasStep):
    """Learns from chunks all over the genome how large the effects are."""

    name = "tune_gwas"
    function = "genofit.steps.gwas:tune_gwas"
    version = 1
    label = "Learning the sizes of the effects in {}"

    def plan_gwas(self, planner: "Planner", scorer: "Scorer") -> None:
        """Add one job after the correlations, which depends on the seed."""
        planner.add_stage(
            self,
            stem=scorer.stem,
            after=[planner.stage("link_gwas", scorer.stem)],
            settings={"seed": planner.config["validation"]["seed"]},
            sizer=SingleJobSizer(self.cost(GwasShape.of(planner))),
        )

    def cost(self, shape: GwasShape) -> Cost:
        """Return the cost of reading and sweeping each chosen chunk in every pass."""
        from genofit.scoring.gwas import schedule

        sweeps_worth_of_learning = 3  # reading a chunk, and its share of the steps of EM
        n_chunks = min(shape.chunks, schedule.MAX_PRIOR_CHUNKS)
        n_sweeps = schedule.PRIOR_PASSES * (schedule.SWEEPS_PER_PASS + sweeps_worth_of_learning)
        likelihoods_mb = FLOAT64_BYTES * N_COMPONENTS * n_chunks * shape.chunk_variants / MB
        return Cost(
            seconds=COMPILING_SECONDS + n_chunks * n_sweeps * shape.sweep_seconds,
            memory_mb=shape.sampler_mb + likelihoods_mb,
        )


class FitGwas(GwasStep):
    """Fits the effects within a share of the chunks."""

    name = "fit_gwas"
    function = "genofit.steps.gwas:fit_gwas"
    version = 1
    label = "Fitting {}"
    batched = True
    resumes = True

    def plan_gwas(self, planner: "Planner", scorer: "Scorer") -> None:
        """Add jobs that share the chunks, after the prior is learnt."""
        shape = GwasShape.of(planner)
        planner.add_stage(
            self,
            stem=scorer.stem,
            after=[planner.stage("tune_gwas", scorer.stem)],
            sizer=BatchSizer(self.cost(shape), shape.chunks),
        )

    def cost(self, shape: GwasShape) -> Cost:
        """Return the cost of all sweeps over all chunks, if none diverges."""
        from genofit.scoring.gwas import schedule

        n_sweeps = schedule.BURN_IN_SWEEPS + schedule.KEPT_SWEEPS
        return Cost(
            seconds=shape.chunks * n_sweeps * shape.sweep_seconds,
            memory_mb=shape.sampler_mb,
            disk_mb=BYTES_PER_VARIANT * shape.cohort.variants / MB,
            start_seconds=2,
        )


class WriteGwas(GwasStep):
    """Joins the chunks' effects into a table of weights."""

    name = "write_gwas"
    function = "genofit.steps.gwas:write_gwas"
    version = 1
    label = "Writing the weights of {}"

    def plan_gwas(self, planner: "Planner", scorer: "Scorer") -> None:
        """Add one job after the fit, which depends on the names that the table goes by."""
        planner.add_stage(
            self,
            stem=scorer.stem,
            after=[planner.stage("fit_gwas", scorer.stem)],
            settings={"names": [scorer.name, *scorer.traits]},
            sizer=SingleJobSizer(self.cost(planner.shape)),
        )

    def cost(self, shape: Shape) -> Cost:
        """Return the cost of writing two rows for each variant."""
        seconds_per_variant = 1.2e-5
        disk_bytes_per_variant = 120
        copies_of_vectors = 2
        return Cost(
            seconds=1 + seconds_per_variant * shape.variants,
            memory_mb=SMALL_JOB_MB + copies_of_vectors * BYTES_PER_VARIANT * shape.variants / MB,
            disk_mb=disk_bytes_per_variant * shape.variants / MB,
        )


class CheckOverlap(GwasStep):
    """Warns if the study's own samples seem to be in a GWAS."""

    name = "check_overlap"
    function = "genofit.steps.gwas:check_overlap"
    version = 1
    label = "Looking for this study's samples in {}"
    gives_linkage = False

    def plan_gwas(self, planner: "Planner", scorer: "Scorer") -> None:
        """Add one job if the GWAS is evaluated on a trait of the study, or built on for one."""
        from genofit.tables.names import find_name

        study_traits = [trait.name for trait in planner.training.design.traits]
        traits = list(filter(None, (find_name(name, study_traits) for name in scorer.traits)))
        for model in planner.models.values():
            if scorer.name in model.scores:
                traits += model.traits
        if traits:
            planner.add_stage(
                self,
                stem=scorer.stem,
                after=[planner.stage("link_gwas", scorer.stem), planner.stage("split_samples")],
                settings={"name": scorer.name, "traits": list(dict.fromkeys(traits))},
                sizer=SingleJobSizer(summing_cost(planner.shape, n_scores=1)),
            )


STEPS: list[Step] = [MatchGwas(), LinkGwas(), TuneGwas(), FitGwas(), WriteGwas(), CheckOverlap()]
