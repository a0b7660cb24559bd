"""Steps: match another cohort's variants with the models', and sum its scores in parts.

A panel is a list of variants with their training means. Models that share one are matched once.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from genofit.files import read_json, save_arrays, write_json
from genofit.genotypes.cohort import Cohort
from genofit.genotypes.formats import reopen_cohort, survey_cohort
from genofit.genotypes.matching.match import Matches, match_as_asked, require_match, unique_ids
from genofit.genotypes.variants import Variants
from genofit.notices import warn
from genofit.scoring.counting import AlleleRows, allele_rows
from genofit.scoring.published import open_trained
from genofit.scoring.sums import centred_sums, expected_heterozygosity
from genofit.scoring.trained import Trained
from genofit.scoring.weights import Weights
from genofit.steps.job import Job, for_each, fraction
from genofit.steps.plan import MATCHES, Plan, Scorer
from genofit.tsv import cell, write_columns

MIN_UNREMARKED_MATCH = 0.95
NOT_ADDITIVE = "not additive"


def match_cohort(job: Job) -> None:
    """Find each model's variants in the cohort, and write the outcomes to matches.tsv.

    Each panel's weights are left in the cohort's order, so that scoring need read no labels.
    """
    key = f"predict.{job.target.name}"
    settings = job.plan.config["predict"][job.target.name]
    cohort_variants = survey_cohort(job.target.outline, f"{key}.genotypes", job.draft).variants
    models = models_of(job)
    facts: dict[str, Any] = {"panels": {}, "offsets": {}, "counts": {}}
    table_lines: list[Iterable[str]] = []
    for (panel, build), weight_sets in _weights_by_panel(models).items():
        model_variants = weight_sets[0].variants()
        matches = match_as_asked(model_variants, cohort_variants, settings, build, key)
        alleles = allele_rows(
            matches, model_variants, cohort_variants, is_from_genofit=weight_sets[0].is_from_genofit
        )
        offsets = save_panel(job.draft / f"{panel}.npz", weight_sets, alleles)
        facts["panels"][panel] = list(offsets)
        facts["offsets"] |= offsets
        users = [name for name, model in models.items() if model.weights in weight_sets]
        for owner in dict.fromkeys(owner_of(job, name) for name in users):
            left_out = weight_sets[0].not_additive()
            ids = [*unique_ids(model_variants), *left_out]
            outcomes = [*matches.outcome] + [NOT_ADDITIVE] * len(left_out)
            counts = _check_match(job, owner, matches, model_variants, cohort_variants)
            facts["counts"][owner] = counts | {"outcomes": Counter(outcomes)}
            table_lines.append(_match_lines(ids, outcomes, owner))
    write_json(job.draft / MATCHES, facts)
    table = {"id\toutcome\tmodel": chain.from_iterable(table_lines)}
    write_columns(job.plan.path("scores", job.stem, "matches.tsv"), table)


def _weights_by_panel(models: Mapping[str, Trained]) -> dict[tuple[str, str | None], list[Weights]]:
    """Group the models' weights, those of components too, by their panel and genome build."""
    by_panel: dict[tuple[str, str | None], list[Weights]] = {}
    for model in models.values():
        for weights in model.all_weights:
            by_panel.setdefault((weights.panel, model.build), []).append(weights)
    return by_panel


def _match_lines(ids: list[str], outcomes: list[str], owner: str) -> Iterator[str]:
    """Yield a line of matches.tsv for each of one owner's variants."""
    model_cell = cell(owner or None)
    for variant_id, outcome in zip(ids, outcomes, strict=True):
        yield f"{cell(variant_id)}\t{outcome}\t{model_cell}"


def _check_match(
    job: Job, owner: str, matches: Matches, model_variants: Variants, cohort_variants: Variants
) -> dict[str, Any]:
    """Refuse a match below `min_match`, warn of an incomplete one, and return its counts."""
    name = job.target.name
    noun = noun_of(owner)
    min_match = job.plan.config["predict"][name]["min_match"]
    require_match(matches, model_variants, cohort_variants, min_match, f"predict.{name}", noun)
    n_matched = int(np.sum(matches.index >= 0))
    share = n_matched / len(model_variants)
    if share < MIN_UNREMARKED_MATCH:
        warn(
            "variants_unmatched",
            f'Only {share:.1%} of the {noun} match in "{name}". The others count alike for every '
            f"sample, which weakens the scores. See scores/{job.stem}/matches.tsv.",
        )
    return {"by": matches.by, "matched": n_matched, "n_variants": len(model_variants)}


def save_panel(path: Path, weight_sets: list[Weights], alleles: AlleleRows) -> dict[str, float]:
    """Write the matched variants' means and weights, in the order that the cohort has them.

    It returns each column's offset: the score of a sample with the training mean at every variant.
    """
    n_unmatched = np.sum(alleles.rows < 0)
    order = np.argsort(alleles.rows, kind="stable")[n_unmatched:]
    mean = weight_sets[0].mean()
    dominance = weight_sets[0].dominance()
    common_offset = weight_sets[0].constant()
    if dominance is not None:
        common_offset += float(dominance @ np.nan_to_num(expected_heterozygosity(mean)))
    source_of_column = {
        column: (weights, index)
        for weights in weight_sets
        for index, column in enumerate(weights.columns)
    }
    offsets: dict[str, float] = {}

    def arrays() -> Iterator[tuple[str, np.ndarray]]:
        """Yield the file's arrays one at a time, noting each column's offset on the way."""
        yield from alleles.take(order)._asdict().items()
        if dominance is not None:
            yield "dominance", dominance[order]
        yield "mean", mean[order]
        yield "order", order
        yield "rounds_dosages", np.array(weight_sets[0].rounds_dosages)
        for column, (weights, index) in source_of_column.items():
            values = weights.column(index)
            offsets[column] = common_offset + float(values @ np.nan_to_num(mean))
            yield column, values[order]

    save_arrays(path, arrays())
    return offsets


def score_cohort(job: Job) -> None:
    """Sum every score over this job's share of the matched variants, in a file for each CPU."""
    match_folder = job.plan.folder("match_cohort", job.stem)
    cohort = reopen_cohort(job.target.outline, match_folder)
    batch, n_batches = fraction(job.batch)

    def score_part(part: int) -> None:
        sums: dict[str, np.ndarray] = {}
        for panel, columns in read_json(match_folder / MATCHES)["panels"].items():
            with np.load(match_folder / f"{panel}.npz") as arrays:
                of_this_job = np.array_split(np.arange(len(arrays["rows"])), n_batches)[batch - 1]
                variants = np.array_split(of_this_job, job.threads)[part]
                sums |= sum_panel(cohort, panel, columns, arrays, variants)
        save_arrays(job.draft / f"{part}.npz", sums)

    for_each(score_part, range(job.threads), job.threads, "Scoring parts")


def sum_panel(
    cohort: Cohort,
    panel: str,
    columns: list[str],
    arrays: Mapping[str, np.ndarray],
    variants: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return each column's scores over some of a panel's variants, and the counts of their calls.

    `arrays` is what `save_panel` wrote, and `variants` are indices into those arrays.
    """
    weights = np.column_stack([arrays[column][variants] for column in columns])
    sums = centred_sums(
        cohort,
        weights,
        AlleleRows(*(arrays[name] for name in AlleleRows._fields)).take(variants),
        arrays["mean"][variants],
        dominance=arrays["dominance"][variants] if "dominance" in arrays else None,
        rounds_dosages=bool(arrays["rounds_dosages"]),
    )
    by_variant = np.stack([arrays["order"][variants], sums.variant_calls, sums.variant_dosages])
    scores = dict(zip(columns, sums.scores.T, strict=True))
    return scores | {f"{panel}.variants": by_variant, f"{panel}.samples": sums.sample_calls}


def owner_of(job: Job, model: str) -> str:
    """Return the name under which a model's matches are listed.

    That is its own for a `trained` entry. The run's models share their variants, and go under "".
    """
    return model if model in job.plan.config["trained"] else ""


def noun_of(owner: str) -> str:
    """Return what a message calls the variants of this owner."""
    return f'variants of "{owner}"' if owner else "trained variants"


def models_of(job: Job) -> dict[str, Trained]:
    """Open every model and score that the job's cohort is scored with, by name."""
    scorers = [job.plan.scorers[stem] for stem in job.target.scorers]
    return {scorer.name: open_scorer(job.plan, scorer, job.target.ploidy) for scorer in scorers}


def open_scorer(plan: Plan, scorer: Scorer, ploidy: int) -> Trained:
    """Open a model of this run or an entry of `trained`, to score a cohort of this ploidy."""
    of_this_run = {"path": scorer.path, "trait": None}
    settings = plan.config["trained"].get(scorer.name, of_this_run)
    if not scorer.is_gwas:
        return open_trained(scorer.name, settings, ploidy)
    # Its weights are in a table of this run's, and so on this run's build. Messages name the GWAS.
    [trait] = scorer.traits
    table = open_trained(scorer.name, {"path": scorer.path, "trait": trait}, ploidy)
    build = plan.config["genotype_options"]["build"]
    return replace(table, path=Path(settings["path"]), build=build)
