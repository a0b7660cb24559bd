"""Steps: score the reference panel on a cohort's variants, and compare the cohort with it.

The scores that share their variants, by `Weights.panel`, are taken together. A variant with a
weight for heterozygotes is listed a second time, as a variant whose call is its heterozygosity.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genofit.ancestry import checks
from genofit.ancestry.calls import Calls
from genofit.ancestry.checks import ScoreCheck
from genofit.ancestry.norms import (
    MIN_CALLED_SHARE,
    Residuals,
    Spread,
    VariantNorms,
    fit_norms,
    percentiles,
    sum_residuals,
)
from genofit.ancestry.panel import REFERENCE_KEY, find_in_panel, require_in_panel
from genofit.files import load_arrays, read_json, save_arrays, write_json
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.formats import reopen_cohort, survey_cohort
from genofit.notices import SampleIds, warn
from genofit.scoring.counting import AlleleRows, allele_rows
from genofit.scoring.quality import variance_share
from genofit.scoring.saved import SavedModel
from genofit.scoring.trained import Trained
from genofit.scoring.weights import Weights
from genofit.steps.job import Job, for_each, fraction
from genofit.steps.plan import Plan
from genofit.steps.predict import models_of, noun_of, owner_of
from genofit.steps.project import ProjectedCohort
from genofit.tables.samples import Samples
from genofit.tsv import cells
from genofit.wording import counted

SCORE_LIST = "scores.json"
NORM_ARRAYS = ("coefficients", "variance", "is_used")


class ListedScore(NamedTuple):
    """One model's score for one trait, and where its sums are."""

    model: str
    trait: str
    variant_set: str  # the `Weights.panel` that names its file
    column: int  # among the scores of that file
    check: ScoreCheck


class SharedWeights(NamedTuple):
    """Some scores' variants that both the cohort and the panel have, in the cohort's order."""

    variants: np.ndarray  # each one's index among the scores' variants
    is_heterozygosity: np.ndarray
    weights: np.ndarray  # variants × scores
    in_cohort: AlleleRows
    in_panel: AlleleRows


def score_reference(job: Job) -> None:
    """Learn from the panel each score's mean and SD at any ancestry, and check their fit."""
    panel = survey_cohort(job.plan.reference, REFERENCE_KEY, job.draft / "panel")
    projected = ProjectedCohort.load(job.plan, job.stem)
    models = models_of(job)
    scores: list[ListedScore] = []
    for variant_set in dict.fromkeys(model.weights.panel for model in models.values()):
        users = {
            name: model for name, model in models.items() if model.weights.panel == variant_set
        }
        scores += _score_variant_set(job, panel, projected, users)
    write_json(job.draft / SCORE_LIST, scores)
    check_by_name = {f"{score.model}, {score.trait}": score.check for score in scores}
    checks.warn_of_scores(job.target.name, check_by_name)
    for name, model in models.items():
        _warn_if_trained_on_panel(name, model, panel.samples, projected.panel_samples)


def _score_variant_set(
    job: Job, panel: Cohort, projected: ProjectedCohort, models: Mapping[str, Trained]
) -> Iterator[ListedScore]:
    """Save the norms of models that share their variants, and yield each of their scores."""
    first_name, first_model = next(iter(models.items()))
    variant_set = first_model.weights.panel
    columns = [column for model in models.values() for column in model.weights.columns]
    in_panel = _find_weights(job, panel, first_model.weights, noun_of(owner_of(job, first_name)))
    match_file = job.plan.folder("match_cohort", job.stem) / f"{variant_set}.npz"
    shared = _shared_weights(match_file, columns, in_panel)

    calls = Calls.of_cohort(panel, shared.in_panel, projected.panel_samples)
    calls = calls.with_heterozygosity(shared.is_heterozygosity)
    norms, spread, panel_z = fit_norms(calls, projected.panel_coordinates, shared.weights)
    arrays = {"weights": shared.weights, "is_heterozygosity": shared.is_heterozygosity}
    save_arrays(job.draft / f"{variant_set}.npz", arrays | shared.in_cohort._asdict() | vars(norms))
    save_arrays(job.draft / f"{variant_set}.spread.npz", spread._asdict())

    frequency = first_model.weights.frequency()
    is_shared = np.isin(np.arange(len(frequency)), shared.variants[norms.is_used])
    for name, model in models.items():
        for index, trait in enumerate(model.traits):
            column = columns.index(model.weights.columns[index])
            check = ScoreCheck(
                n_variants=len(is_shared),
                n_shared=int(is_shared.sum()),
                variance_share=variance_share(model.weights.column(index), frequency, is_shared),
                has_z=not np.isnan(spread.full_variance[column]),
                percentile_error=checks.percentile_error(panel_z[:, column]),
                uneven_groups=checks.uneven_groups(panel_z[:, column], projected.panel_groups),
            )
            yield ListedScore(name, trait.name, variant_set, column, check)


def _find_weights(job: Job, panel: Cohort, weights: Weights, noun: str) -> AlleleRows:
    """Return where the panel holds each variant of some weights. One with too few is refused."""
    name = job.target.name
    settings = job.plan.config["predict"][name]
    variants = weights.variants()
    matches = find_in_panel(variants, panel.variants, settings, noun)
    require_in_panel(matches, variants, panel.variants, settings["min_match"], name, noun)
    return allele_rows(matches, variants, panel.variants, is_from_genofit=weights.is_from_genofit)


def _shared_weights(match_file: Path, columns: list[str], in_panel: AlleleRows) -> SharedWeights:
    """Return those variants of a file from `match_cohort` that the panel has too.

    `in_panel` has an entry for every variant of the scores, in their own order.
    """
    order, dominance, *in_cohort = load_arrays(
        match_file, "order", "dominance", *AlleleRows._fields
    )
    is_in_panel = in_panel.rows[order] >= 0
    additive = np.flatnonzero(is_in_panel)
    dominant = additive[:0] if dominance is None else np.flatnonzero(is_in_panel & (dominance != 0))
    entries = np.sort(np.concatenate([additive, dominant]))
    is_heterozygosity = np.diff(entries, prepend=-1) == 0  # a variant's second entry
    weights = np.empty((len(entries), len(columns)))
    for index, column in enumerate(columns):
        weights[:, index] = load_arrays(match_file, column)[0][entries]
    if len(dominant):
        weights[is_heterozygosity] = dominance[dominant, None]
    variants = order[entries]
    cohort_alleles = AlleleRows(*in_cohort).take(entries)
    return SharedWeights(
        variants, is_heterozygosity, weights, cohort_alleles, in_panel.take(variants)
    )


def _warn_if_trained_on_panel(name: str, model: Trained, panel: Samples, used: np.ndarray) -> None:
    """Warn if the IDs of the panel's `used` samples are among those that trained a saved model."""
    if not (isinstance(model, SavedModel) and model.has_individuals):
        return
    overlap = model.trained_on(panel.fid[used], panel.iid[used])
    if overlap:
        warn(
            "panel_in_training",
            f"By their IDs, {len(overlap):,} of the reference panel's {len(used):,} samples "
            f'trained "{name}" (',
            SampleIds(overlap),
            "). A model spreads its own samples more widely than new ones, which then get a `z` "
            "too near 0. Leave them out of training, or out of `ancestry.groups`.",
        )


def adjust_scores(job: Job) -> None:
    """Sum the cohort's residuals over this job's share of the variants, in a file for each CPU."""
    norm_folder = job.plan.folder("score_reference", job.stem)
    cohort = reopen_cohort(job.target.outline, job.plan.folder("match_cohort", job.stem))
    projected = ProjectedCohort.load(job.plan, job.stem)
    variant_sets = dict.fromkeys(score.variant_set for score in _listed_scores(job.plan, job.stem))
    batch, n_batches = fraction(job.batch)

    def adjust_part(part: int) -> None:
        for variant_set in variant_sets:
            with np.load(norm_folder / f"{variant_set}.npz") as arrays:
                of_this_job = np.array_split(np.arange(len(arrays["rows"])), n_batches)[batch - 1]
                variants = np.array_split(of_this_job, job.threads)[part]
                residuals = _sum_part(cohort, projected, arrays, variants)
            save_arrays(job.draft / f"{variant_set}.{part}.npz", residuals._asdict())

    for_each(adjust_part, range(job.threads), job.threads, "Adjusting parts")


def _sum_part(
    cohort: Cohort, projected: ProjectedCohort, arrays: Mapping[str, Any], variants: np.ndarray
) -> Residuals:
    """Return the cohort's sums over some variants of the `arrays` that `score_reference` saved."""
    alleles = AlleleRows(*(arrays[name] for name in AlleleRows._fields)).take(variants)
    calls = Calls.of_cohort(cohort, alleles, projected.samples)
    calls = calls.with_heterozygosity(arrays["is_heterozygosity"][variants])
    norms = VariantNorms(*(arrays[name][variants] for name in NORM_ARRAYS))
    return sum_residuals(calls, projected.coordinates, arrays["weights"][variants], norms)


def _listed_scores(plan: Plan, cohort_stem: str) -> list[ListedScore]:
    """Read the list of the scores that `score_reference` has prepared for a cohort."""
    entries = read_json(plan.folder("score_reference", cohort_stem) / SCORE_LIST)
    return [ListedScore(*entry)._replace(check=ScoreCheck(*entry[-1])) for entry in entries]


class AdjustedScores:
    """The z of each of a cohort's scores, from the sums of all the jobs of `adjust_scores`."""

    def __init__(self, plan: Plan, cohort_stem: str) -> None:
        self.projected = ProjectedCohort.load(plan, cohort_stem)
        self.scores = {
            (score.model, score.trait): score for score in _listed_scores(plan, cohort_stem)
        }
        self._z: dict[str, np.ndarray] = {}  # samples × scores, by variant set
        self._called_shares: dict[str, np.ndarray] = {}
        for variant_set in {score.variant_set for score in self.scores.values()}:
            spread_file = plan.folder("score_reference", cohort_stem) / f"{variant_set}.spread.npz"
            spread = Spread(*load_arrays(spread_file, *Spread._fields))
            residuals = _total_residuals(plan.folders("adjust_scores", cohort_stem), variant_set)
            self._z[variant_set] = spread.z(residuals, self.projected.coordinates)
            self._called_shares[variant_set] = spread.called_shares(residuals)

    def z(self, score: ListedScore) -> np.ndarray:
        """Return each sample's z for a score."""
        return self._z[score.variant_set][:, score.column]

    def percentile(self, score: ListedScore) -> np.ndarray:
        """Return each sample's percentile for a score."""
        return percentiles(self.z(score), self.projected.placement.is_outside)

    def called_share(self, score: ListedScore) -> np.ndarray:
        """Return the share of a score's shared variance that each sample has calls for."""
        return self._called_shares[score.variant_set][:, score.column]

    def columns(self, model: str, trait: str) -> dict[str, Iterator[str]]:
        """Return the columns ancestry, z and percentile of a table under scores/, as text."""
        score = self.scores[model, trait]
        return {
            "ancestry": self.projected.group_cells(),
            "z": cells(self.z(score)),
            "percentile": cells(self.percentile(score)),
        }

    def warn_of_missing_calls(self, cohort_name: str, iids: np.ndarray) -> None:
        """Warn of the samples that have too few calls for the z of some score."""
        has_few_calls = np.zeros(len(iids), bool)
        for shares in self._called_shares.values():
            has_few_calls |= np.any(shares < MIN_CALLED_SHARE, axis=1)
        if has_few_calls.any():
            warn(
                "too_few_calls_for_z",
                f'"{cohort_name}" has {counted(int(has_few_calls.sum()), "sample")} whose calls '
                f"carry under {MIN_CALLED_SHARE:.0%} of a score's variance (",
                SampleIds(iids[has_few_calls]),
                "). Such a sample gets no `z` or `percentile` for that score.",
            )


def _total_residuals(folders: list[Path], variant_set: str) -> Residuals:
    """Return the sum of the parts that the jobs in these folders wrote for one set of variants."""
    paths = [path for folder in folders for path in sorted(folder.glob(f"{variant_set}.*.npz"))]
    totals: list[Any] = [
        sum(load_arrays(path, name)[0] for path in paths) for name in Residuals._fields
    ]
    return Residuals(*totals)
