"""The steps that compare each cohort under `predict` with the reference panel of `ancestry`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from genofit.costs import FLOAT64_BYTES, MB, SCIPY_MB, Cost
from genofit.genotypes.store.layout import SHARD_VARIANTS
from genofit.steps.declared.predict import count_scores, scoring_shape
from genofit.steps.planning.costs import WORKING_MB, labels_mb, plus_decoding, plus_survey
from genofit.steps.planning.sizing import BatchSizer, SingleJobSizer
from genofit.steps.stamps import genotype_files, label_files, time_stamps
from genofit.steps.step import Step

if TYPE_CHECKING:
    from genofit.genotypes.cohort import Cohort
    from genofit.steps.plan import Target
    from genofit.steps.planning.checked import Reference
    from genofit.steps.planning.planner import Planner

# The keys under `predict.NAME` that decide which samples are projected, and on which variants.
COHORT_KEYS = ("genotype_options", "remove", "match_by", "absent")

SECONDS_PER_LABEL = 4e-5  # matched by position, and perhaps by ID
COPIES_OF_LABELS = 3
SECONDS_PER_CALL = 1.5e-8
SECONDS_PER_PRODUCT = 1e-10
BYTES_PER_READ_CALL = 6  # of a block, while its alleles are counted
BYTES_PER_TILE_CALL = 32


class ProjectCohort(Step):
    """Finds the panel's principal components, and projects a cohort on them."""

    name = "project_cohort"
    function = "genofit.steps.project:project_cohort"
    version = 1
    label = "Finding the ancestry of {}"
    needs_training = False

    def plan(self, planner: "Planner") -> None:
        """Add one job for each cohort. It follows no other, so new models do not repeat it."""
        for target, cohort, reference in _compared_cohorts(planner):
            settings = planner.settings["predict"][target.name]
            genome = settings["reference_genome"]
            stamps = _content_stamps(planner, cohort) + _content_stamps(planner, reference.cohort)
            if genome and Path(genome).is_file():
                stamps += time_stamps([Path(genome)]).values()
            cost = self.cost(cohort, reference, planner.config["ancestry"]["pcs"])
            planner.add_stage(
                self,
                stem=target.stem,
                settings={
                    # The genotypes count by their stamps, so that moving them redoes nothing.
                    "ancestry": planner.settings["ancestry"] | {"reference": None},
                    "cohort": [target.name, *stamps],
                    "predict": {key: settings[key] for key in COHORT_KEYS},
                },
                files=_file_stamps(planner, cohort) | _file_stamps(planner, reference.cohort),
                sizer=SingleJobSizer(cost),
            )

    def cost(self, cohort: "Cohort", reference: "Reference", n_components: int) -> Cost:
        """Return the cost of matching, of two passes over the panel, and of one over the cohort."""
        from genofit.ancestry import duplicates, panel

        seconds_per_relating_product = 3e-11
        seconds_per_cubed_sample = 2e-10
        seconds_per_compared_pair = 3e-8
        doubles_per_sample = 3 * n_components**2 + 8 * n_components + 30
        bytes_per_compared_pair = 4

        n_variants, n_samples = cohort.shape
        panel_variants, panel_samples = reference.cohort.shape
        n_used = reference.n_samples
        n_candidates = min(panel_variants, panel.MAX_CANDIDATES)
        seconds_per_call = SECONDS_PER_CALL + SECONDS_PER_PRODUCT * n_components**2
        seconds = 2 + SECONDS_PER_LABEL * (n_variants + panel_variants)
        seconds += seconds_per_call * n_candidates * (n_samples + 3 * n_used)
        seconds += seconds_per_relating_product * n_candidates * n_used**2
        seconds += seconds_per_cubed_sample * n_used**3
        seconds += seconds_per_compared_pair * n_samples * n_used

        # The eigensolver holds the matrix, and a mask of where it is finite.
        panel_bytes = (FLOAT64_BYTES + 1) * n_used**2
        panel_bytes += bytes_per_compared_pair * duplicates.SAMPLES_AT_ONCE * n_used
        sample_bytes = n_samples * (FLOAT64_BYTES * doubles_per_sample + duplicates.N_MARKERS)
        memory_mb = SCIPY_MB + WORKING_MB + (panel_bytes + sample_bytes) / MB
        memory_mb += _blocks_mb(max(n_samples, panel_samples))
        labels = labels_mb(n_samples + panel_samples, n_variants + panel_variants)
        cost = Cost(seconds, memory_mb + COPIES_OF_LABELS * labels)
        cost = _plus_reading(_plus_reading(cost, cohort), reference.cohort)
        return replace(
            cost, seconds=_plus_decoding(cost, reference.cohort).seconds
        )  # its second pass


class ScoreReference(Step):
    """Scores the panel on the variants that a cohort has, for each score's mean and SD."""

    name = "score_reference"
    function = "genofit.steps.adjust:score_reference"
    version = 1
    label = "Scoring the reference panel for {}"
    needs_training = False

    def plan(self, planner: "Planner") -> None:
        """Add one job for each cohort, after it is matched and projected."""
        for target, _, reference in _compared_cohorts(planner):
            matching = planner.stage("match_cohort", target.stem)
            cost = self.cost(
                reference,
                n_variants=scoring_shape(planner).variants,
                n_scores=count_scores(planner),
                n_components=planner.config["ancestry"]["pcs"],
            )
            planner.add_stage(
                self,
                stem=target.stem,
                after=[matching, planner.stage("project_cohort", target.stem)],
                files=matching.files | _file_stamps(planner, reference.cohort),
                sizer=SingleJobSizer(_plus_reading(cost, reference.cohort)),
            )

    def cost(
        self, reference: "Reference", n_variants: int, n_scores: int, n_components: int
    ) -> Cost:
        """Return the cost of regressing `n_variants` on the components, and of summing them."""
        panel_variants, panel_samples = reference.cohort.shape
        seconds_per_call = 2 * SECONDS_PER_CALL + 2 * SECONDS_PER_PRODUCT * (
            n_scores + n_components
        )
        seconds = 2 + SECONDS_PER_LABEL * (n_variants + panel_variants)
        seconds += seconds_per_call * n_variants * reference.n_samples
        saved_mb = _norms_mb(n_variants, n_scores, n_components)
        memory_mb = SCIPY_MB + 2 * WORKING_MB + _blocks_mb(panel_samples) + 2 * saved_mb
        memory_mb += COPIES_OF_LABELS * labels_mb(panel_samples, n_variants + panel_variants)
        return Cost(seconds, memory_mb, disk_mb=saved_mb)


class AdjustScores(Step):
    """Sums each sample's scores, less their means at its ancestry, over a share of the variants."""

    name = "adjust_scores"
    function = "genofit.steps.adjust:adjust_scores"
    version = 1
    label = "Adjusting the scores of {} for ancestry"
    batched = True
    needs_training = False

    def plan(self, planner: "Planner") -> None:
        """Add a stage for each cohort, after the panel is scored."""
        for target, cohort, _ in _compared_cohorts(planner):
            n_variants = scoring_shape(planner).variants
            if all(source.seeks for source in cohort.sources):
                units = math.ceil(n_variants / SHARD_VARIANTS)
            else:  # a file that can only be read from its start is not worth sharing
                units = len(cohort.sources)
            n_components = planner.config["ancestry"]["pcs"]
            cost = self.cost(cohort, n_variants, count_scores(planner), n_components)
            planner.add_stage(
                self,
                stem=target.stem,
                after=[planner.stage("score_reference", target.stem)],
                files=time_stamps(genotype_files(cohort)),
                sizer=BatchSizer(_plus_decoding(cost, cohort), max(units, 1)),
            )

    def cost(self, cohort: "Cohort", n_variants: int, n_scores: int, n_components: int) -> Cost:
        """Return the cost of two sums for each of `n_scores`, over `n_variants` of a bed."""
        n_samples = cohort.shape[1]
        seconds_per_call = SECONDS_PER_CALL + SECONDS_PER_PRODUCT * (2 * n_scores + n_components)
        sums_mb = 2 * FLOAT64_BYTES * n_samples * n_scores / MB
        coordinates_mb = FLOAT64_BYTES * n_samples * (2 * n_components + 5) / MB
        memory_mb = SCIPY_MB + WORKING_MB + _blocks_mb(n_samples) + sums_mb + coordinates_mb
        memory_mb += 2 * _norms_mb(n_variants, n_scores, n_components)
        return Cost(seconds_per_call * n_samples * n_variants, memory_mb, disk_mb=sums_mb)


def _compared_cohorts(planner: "Planner") -> Iterator[tuple["Target", "Cohort", "Reference"]]:
    """Yield each scored cohort with its genotypes and the panel, or nothing without a panel."""
    reference = planner.checked.reference
    if reference is not None:
        for target in planner.targets.values():
            yield target, planner.checked.targets[target.name], reference


def _content_stamps(planner: "Planner", cohort: "Cohort") -> list[str]:
    """Return what changes with the content of a cohort's files: digests, if they are small."""
    if cohort.estimated:  # even its labels were too slow to read
        stamps = time_stamps(genotype_files(cohort))
    else:
        stamps = planner.digests.or_time_stamps(genotype_files(cohort))
    return [*stamps.values(), *planner.digests.or_time_stamps(label_files(cohort)).values()]


def _file_stamps(planner: "Planner", cohort: "Cohort") -> dict[str, str]:
    """Return the stamps by which a job sees that one of a cohort's files changes during the run."""
    return time_stamps(genotype_files(cohort)) | planner.digests.or_time_stamps(label_files(cohort))


def _plus_decoding(cost: Cost, cohort: "Cohort") -> Cost:
    """Return `cost` plus that of one pass over a cohort's genotypes, beyond what a bed takes."""
    from genofit.ancestry.calls import block_variants

    n_variants, n_samples = cohort.shape
    return plus_decoding(cost, cohort, n_variants, variants_at_once=block_variants(n_samples))


def _plus_reading(cost: Cost, cohort: "Cohort") -> Cost:
    """Return `cost` plus that of reading a cohort's labels and genotypes, beyond a bed's."""
    return _plus_decoding(plus_survey(cost, cohort), cohort)


def _blocks_mb(n_samples: int) -> float:
    """Return the memory of one block of a file with so many samples, and of one of its tiles."""
    from genofit.ancestry.calls import TILE_SAMPLES, block_variants

    bytes_per_variant = BYTES_PER_READ_CALL * n_samples
    bytes_per_variant += BYTES_PER_TILE_CALL * min(n_samples, TILE_SAMPLES)
    return block_variants(n_samples) * bytes_per_variant / MB


def _norms_mb(n_variants: int, n_scores: int, n_components: int) -> float:
    """Return the size of the variants' weights and regressions, and of their rows in two files."""
    other_doubles = 8
    return FLOAT64_BYTES * n_variants * (n_scores + n_components + other_doubles) / MB


STEPS: list[Step] = [ProjectCohort(), ScoreReference(), AdjustScores()]
