"""Step: gather every model's rows into the summary tables."""

import json
import logging
from collections.abc import Iterator
from typing import Any

from genofit.files import load_arrays, read_json
from genofit.models.chunked.chunk_file import read_index
from genofit.models.registry import method_of
from genofit.steps.job import Job
from genofit.steps.plan import EXTERNAL_ROWS, Model, Plan
from genofit.tsv import write_rows

log = logging.getLogger(__name__)
Row = dict[str, Any]
HEADERS = {
    "chunks": "model trait chunk chrom start end n_variants n_samples r2 r2_low r2_high r2_train "
    "gain r2_drop chosen unconverged",
    "chromosomes": "model trait chrom n_variants r2 r2_low r2_high gain r2_drop",
    "folds": "model trait fold n_samples r2 pearson_r",
    "summary": "model trait split cohort n_samples n_variants r2 r2_low r2_high pearson_r slope "
    "r2_covariates gain gain_low gain_high auc brier",
    "regions": "model trait chunk chrom start end variance_share probability",
    "variance": "model trait component share share_low share_high",
}


def aggregate_r2(job: Job) -> None:
    plan = job.plan
    facts = job.selection().facts if plan.models else {}
    per_chunk = [model for model in plan.models.values() if model.per_chunk]
    summary = [row | {"n_variants": facts["n_variants"]} for row in _saved_rows(plan, "summary")]
    tables = {
        "chunks": (row for model in per_chunk for row in _chunk_rows(plan, model, facts["chunks"])),
        "chromosomes": _saved_rows(plan, "chromosomes"),
        "folds": _saved_rows(plan, "folds"),
        "summary": [*summary, *_external_rows(plan)],
        "regions": _region_rows(plan, facts.get("chunks", [])),
        "variance": _saved_rows(plan, "variance"),
    }
    for name, rows in tables.items():
        write_rows(plan.table(name), HEADERS[name].split(), rows)


def _saved_rows(plan: Plan, table: str) -> Iterator[Row]:
    for model in plan.predicting_models:
        for trait in model.traits:
            for row in read_json(plan.result(model, trait, ".json")).get(table, ()):
                yield {"model": model.name, "trait": trait, **row}


def _region_rows(plan: Plan, chunks: list[Row]) -> Iterator[Row]:
    for model in plan.predicting_models:
        for trait in model.traits:
            [regions] = load_arrays(plan.result(model, trait, ".npz"), "regions")
            for chunk, found in zip(chunks, () if regions is None else regions, strict=False):
                own = dict(zip(("variance_share", "probability"), found.tolist(), strict=True))
                yield {"model": model.name, "trait": trait, **chunk, **own}


def _external_rows(plan: Plan) -> Iterator[Row]:
    for stem in plan.targets:
        yield from read_json(plan.folder("write_scores", stem) / EXTERNAL_ROWS)


def _chunk_rows(plan: Plan, model: Model, chunks: list[Row]) -> Iterator[Row]:
    rows: dict[str, list[Row]] = {trait: [] for trait in model.traits}
    for path in plan.chunk_files(model, len(chunks)):
        for trait, entry in read_index(path).items():
            chosen = entry["chosen"] and json.dumps(entry["chosen"], ensure_ascii=False)
            rows[trait].append(
                entry["scores"] | {"chosen": chosen, "unconverged": entry["unconverged"]}
            )
    for trait, own in rows.items():
        drops = [None] * len(chunks)
        if model.predicts:
            drops = read_json(plan.result(model, trait, ".json"))["drops"]
        for chunk, row, drop in zip(chunks, own, drops, strict=True):
            yield {"model": model.name, "trait": trait, **chunk, **row, "r2_drop": drop}
        if troubled := [row["unconverged"] for row in own if row["unconverged"]]:
            method: Any = method_of(model.name, plan.config["models"][model.name])
            log.warning(
                f'{model.name} did not converge for "{trait}" in {sum(troubled):,} fits, on '
                f"{len(troubled):,} of {len(chunks):,} chunks (`unconverged` in r2/chunks.tsv). "
                f"Raise `{method.convergence_param}` in its `params`."
            )
