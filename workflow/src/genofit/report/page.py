"""The page: one HTML file that needs no other, and no network."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import yaml

from genofit.models.checks import keys_for_mixed_models
from genofit.models.doubtful_shares import is_doubtful_share
from genofit.models.registry import MIXED_WITH_MAP, WITH_MAP, better_model
from genofit.notices import HIDDEN_IDS
from genofit.report import answer, claims, environments, groups, rivals, words
from genofit.report.columns import summary_columns
from genofit.report.data import FigureKey, JobCost, Results, StudyFacts
from genofit.report.genome import SERIES_LABELS, chunk_extent
from genofit.report.methods import methods_paragraph
from genofit.report.ranking import ROWS_AT_EACH_END, Ranking
from genofit.report.regions import count_shared_regions, find_regions
from genofit.wording import counted, duration

# The page leaves these sections out of the config. They change no result, and `cluster.prologue`
# may hold what should not be passed on.
SITE_SECTIONS = ("cluster", "dask")
EXCLUSION_REASONS = {
    "samples.keep": "Not in the list to keep",
    "samples.remove": "In the list to remove",
    "samples.first": "Beyond the number asked for",
    "samples.max_missing": "Too many missing calls",
    "variants.chromosomes": "On another chromosome",
    "variants.regions": "Outside the regions",
    "variants.exclude_regions": "In an excluded region",
    "variants.extract": "Not in the list to keep",
    "variants.exclude": "In the list to remove",
    "variants.first": "Beyond the number asked for",
    "variants.min_maf": "Minor allele too rare",
    "variants.max_missing": "Too many missing calls",
    "variants.min_mac": "Too few copies of the minor allele",
    "variants.min_hwe_p": "Out of Hardy-Weinberg proportions",
    "variants.min_info": "Imputed too poorly",
    "constant": "The same in all selected samples",
}


def render_page(
    results: Results,
    figures: Mapping[str, Mapping[FigureKey, str]],
    candidates: Mapping[str, Ranking],
    gain_curve: str = "",
) -> Iterator[str]:
    """Return the page's HTML in pieces. The SVG figures and top candidates are given by trait.

    `gain_curve` is the SVG of the crossing plan, if there is one. Under `report.show_ids: false`
    the page lists no candidates, and neither its warnings nor its config name any sample.
    """
    config = {key: value for key, value in results.config.items() if key not in SITE_SECTIONS}
    if results.config["report"]["show_ids"]:
        warnings = [notice.text for notice in results.warnings]
    else:
        warnings = [notice.text_without_ids for notice in results.warnings]
        candidates = {}
        if isinstance(config["breeding"]["candidates"], list):
            config["breeding"] = config["breeding"] | {"candidates": HIDDEN_IDS}
    if results.is_personal:  # one person has no rank
        candidates = {}
    template = _template_environment(results).get_template("page.html")
    return template.generate(
        figures=figures,
        candidates=candidates,
        gain_curve=gain_curve,
        warnings=warnings,
        better_estimator=better_model(results.config["models"]),
        exclusion_reasons=EXCLUSION_REASONS,
        jobs_by_stage=_jobs_by_stage(results.jobs),
        methods=methods_paragraph(results),
        config=yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
        genome=_genome_for_script(results.study),
    )


def _template_environment(results: Results) -> jinja2.Environment:
    """Return a Jinja environment with the values, filters and tests that all templates may use."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        results=results,
        study=results.study,
        answer=answer,
        environments=environments,
        groups=groups,
        rivals=rivals,
        words=words,
        find_regions=find_regions,
        count_shared_regions=count_shared_regions,
        counted=counted,
        summary_columns=summary_columns,
        series_for_script=_series_for_script,
        series_labels=SERIES_LABELS,
        estimator_with_map=MIXED_WITH_MAP if keys_for_mixed_models(results.config) else WITH_MAP,
        rows_at_each_end=ROWS_AT_EACH_END,
    )
    environment.filters.update(
        number=words.number,
        thousands="{:,}".format,
        duration=_job_duration,
        lower_first=_lower_first,
    )
    environment.tests.update(
        doubtful_share=is_doubtful_share,
        nan=math.isnan,
        able_to_rank=claims.can_rank,
        reversed=claims.is_reversed,
        uses_other_records=claims.baseline_uses_other_records,
    )
    return environment


def _lower_first(text: str) -> str:
    return text[0].lower() + text[1:]


def _job_duration(seconds: float) -> str:
    """Return a length of time, with tenths of a second if it is short."""
    return f"{seconds:.1f} s" if seconds < 10 else duration(seconds)


def _jobs_by_stage(jobs: list[JobCost]) -> dict[tuple[str, str], list[JobCost]]:
    """Return the jobs grouped by their step and the stem of their model or cohort."""
    jobs_by_stage: dict[tuple[str, str], list[JobCost]] = {}
    for job in jobs:
        jobs_by_stage.setdefault((job.step, job.stem), []).append(job)
    return jobs_by_stage


def _genome_for_script(study: StudyFacts) -> dict[str, Any]:
    """Return what page.js needs to find the chunk under the pointer in any map, and to name it."""
    first_chunk_left, chunk_width = chunk_extent(study)
    return {
        "left": first_chunk_left,
        "chunkWidth": chunk_width,
        "chunks": [[words.region(chunk), chunk["n_variants"]] for chunk in study.chunks],
        "names": {column: label.name for column, label in SERIES_LABELS.items()},
    }


def _series_for_script(values: np.ndarray) -> str:
    """Return a map's values as a JSON list: the number of decimals, then each value as an integer.

    A value is counted in units of its last decimal, which takes half the room. NaN becomes null.
    """
    decimals = words.decimals_for(values)
    scaled_values = values * 10.0**decimals
    integers = [round(value) if np.isfinite(value) else None for value in scaled_values]
    return json.dumps([decimals, *integers], separators=(",", ":"))
