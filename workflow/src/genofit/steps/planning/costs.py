"""The parts of a cost that several steps share. Each step's own cost is in its declaration."""

from dataclasses import replace
from typing import TYPE_CHECKING

from genofit.costs import FLOAT64_BYTES, MB, NUMPY_MB, Cost, Shape, reading_seconds, study_mb

if TYPE_CHECKING:
    from genofit.genotypes.cohort import Cohort

WORKING_MB = 15  # that a job takes beyond its libraries, however small the study
SMALL_JOB_MB = NUMPY_MB + WORKING_MB
READER_MB = 100  # a format's library, and its buffers


def labels_mb(n_samples: int, n_variants: int) -> float:
    """Return the memory that a .fam and a .bim of these lengths take once they are read."""
    bytes_per_sample = 400
    bytes_per_variant = 200
    return (bytes_per_sample * n_samples + bytes_per_variant * n_variants) / MB


def plus_survey(cost: Cost, cohort: "Cohort") -> Cost:
    """Return `cost` plus what reading the cohort's labels takes, beyond what a bed's would."""
    # Files of different samples are matched, at the cost that matching a scored cohort has.
    seconds_per_matched_label = 2e-5
    copies_of_matched_labels = 2.5
    matching_seconds = seconds_per_matched_label * cohort.n_variants_to_match
    matching_mb = copies_of_matched_labels * labels_mb(0, cohort.n_variants_to_match)
    return replace(
        cost,
        seconds=cost.seconds + cohort.survey_seconds + matching_seconds,
        memory_mb=cost.memory_mb + _reader_mb(cohort) + matching_mb,
    )


def plus_decoding(cost: Cost, cohort: "Cohort", n_variants: int, variants_at_once: int) -> Cost:
    """Return `cost` plus what reading so many of the cohort's variants takes, beyond a bed's."""
    from genofit.genotypes.source import Source

    bytes_per_dosage = 14
    extra_seconds_per_call = cohort.seconds_per_call - Source.seconds_per_call
    extra_mb = _reader_mb(cohort)
    n_samples = cohort.shape[1]
    if cohort.holds == "dosages":
        extra_mb += bytes_per_dosage * variants_at_once * n_samples / MB
    n_decoded_calls = n_samples * cohort.variants_to_read(n_variants)
    return replace(
        cost,
        seconds=cost.seconds + extra_seconds_per_call * n_decoded_calls,
        memory_mb=cost.memory_mb + extra_mb,
    )


def summing_cost(shape: Shape, n_scores: int) -> Cost:
    """Return the cost of summing so many scores over the kept variants, for the study's samples."""
    from genofit.models.scores.score_set import SAMPLES_AT_ONCE, VARIANTS_AT_ONCE

    seconds_per_call = 6e-9 + 1e-10 * n_scores
    bytes_per_call = 14
    bytes_per_variant = 100
    copies_of_scores = 2
    block_bytes = bytes_per_call * VARIANTS_AT_ONCE * min(shape.samples, SAMPLES_AT_ONCE)
    score_bytes = FLOAT64_BYTES * n_scores * (shape.samples + shape.variants)
    array_bytes = block_bytes + bytes_per_variant * shape.variants + copies_of_scores * score_bytes
    return Cost(
        seconds=1 + reading_seconds(shape) + seconds_per_call * shape.samples * shape.variants,
        memory_mb=SMALL_JOB_MB + study_mb(shape) + array_bytes / MB,
        disk_mb=score_bytes / MB,
    )


def _reader_mb(cohort: "Cohort") -> float:
    """Return the memory of the reader that the cohort's format needs, or 0 if it needs none."""
    needs_reader = any(source.has_large_reader for source in cohort.sources)
    label_bytes = sum(source.bytes_per_marker * source.shape[0] for source in cohort.sources)
    return READER_MB + label_bytes / MB if needs_reader else 0
