"""Step: gather every model's rows into the summary tables."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genofit.files import load_arrays, read_json, write_json
from genofit.models.chunked.chunk_file import read_index
from genofit.models.registry import method_of
from genofit.steps.job import Job
from genofit.steps.plan import DETAILS, VERDICTS, Model, Plan
from genofit.steps.results import load_judged
from genofit.tsv import write_rows

log = logging.getLogger(__name__)
Row = dict[str, Any]
HEADERS = {
    "chunks": "model trait chunk chrom start end n_variants n_samples r2 r2_low r2_high r2_train "
    "gain r2_drop chosen unconverged",
    "chromosomes": "model trait chrom n_variants r2 r2_low r2_high gain r2_drop",
    "folds": "model trait fold n_samples r2 pearson_r",
    "summary": "model trait split cohort n_samples n_variants r2 r2_low r2_high pearson_r slope "
    "r2_covariates gain gain_low gain_high auc brier genetic_r genetic_r_low genetic_r_high "
    "within_r auc_covariates r2_liability or_per_sd r2_repeat_sd",
    "groups": "model trait split cohort by group n_samples r2 genetic_r genetic_r_low "
    "genetic_r_high",
    "comparisons": "trait split cohort model other difference difference_low difference_high",
    "regions": "model trait chunk chrom start end variance_share probability",
    "variance": "model trait component share share_low share_high",
    "correlations": "model trait other genetic residual",
}


class Verdict(NamedTuple):
    model: str
    trait: str
    cohort: str | None
    files: Sequence[Path]  # one for each repeat

    def repeats(self, table: str) -> list[list[Row]]:
        known = {"model": self.model, "trait": self.trait, "cohort": self.cohort}
        return [[known | row for row in read_json(path).get(table, ())] for path in self.files]


def aggregate_r2(job: Job) -> None:
    plan, facts = job.plan, job.selection().facts if job.plan.models else {"chunks": []}
    verdicts, chunks = list(all_verdicts(plan)), facts["chunks"]
    summary = [{"n_variants": facts.get("n_variants")} | row for row in _summary(verdicts)]
    tables: dict[str, Iterable[Row]] = {
        "chunks": (row for each in plan.models.values() for row in _chunk_rows(plan, each, chunks)),
        "summary": summary,
        "comparisons": _comparisons(verdicts),
        "regions": _region_rows(plan, chunks),
    }
    for name, header in HEADERS.items():
        is_mean = name in ("chromosomes", "groups")
        saved = (_means(each.repeats(name)[: None if is_mean else 1]) for each in verdicts)
        rows = tables.get(name, (row for own in saved for row in own))
        write_rows(plan.table(name), header.split(), rows)
    write_json(job.draft / DETAILS, summary)


def all_verdicts(plan: Plan) -> Iterator[Verdict]:
    for model in plan.predicting_models:
        for trait in model.traits:
            files = [plan.result(each, trait, ".json") for each in plan.repeats_of(model)]
            yield Verdict(model.name, trait, None, files)
    for stem in plan.targets:
        folder = plan.folder("write_scores", stem)
        for *names, files in read_json(folder / VERDICTS):
            yield Verdict(*names, [folder / name for name in files])  # type: ignore[call-arg]


def _means(repeats: Sequence[Sequence[Row]]) -> list[Row]:
    """Over repeats, of each statistic. The rest is as in the first."""
    if len(repeats) == 1:
        return list(repeats[0])
    return [
        {
            name: float(np.mean([row.get(name, np.nan) for row in rows]))
            if isinstance(value, float)
            else value
            for name, value in rows[0].items()
        }
        for rows in zip(*repeats, strict=True)
    ]


def _summary(verdicts: list[Verdict]) -> Iterator[Row]:
    for repeats in (verdict.repeats("summary") for verdict in verdicts):
        for place, row in enumerate(_means(repeats)):
            if len(repeats) > 1 and row["split"] == "cv":
                row["r2_repeat_sd"] = float(np.std([each[place]["r2"] for each in repeats], ddof=1))
            yield row


def _comparisons(verdicts: list[Verdict]) -> Iterator[Row]:
    rivals: dict[tuple[str, str, str | None], list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        for row in read_json(verdict.files[0])["summary"]:
            rivals[verdict.trait, row["split"], verdict.cohort].append(verdict)
    for (trait, split, cohort), own in rivals.items():
        if len(own) > 1:
            from genofit.evaluation.comparison import compare  # SciPy is slow to import

            repeats = [
                [*compare({v.model: load_judged(v.files[n], split) for v in own}, split == "cv")]
                for n in range(len(own[0].files))
            ]
            known = {"trait": trait, "split": split, "cohort": cohort}
            yield from (known | row for row in _means(repeats))


def _region_rows(plan: Plan, chunks: list[Row]) -> Iterator[Row]:
    for model in plan.predicting_models:
        for trait in model.traits:
            [regions] = load_arrays(plan.result(model, trait, ".npz"), "regions")
            for chunk, found in zip(chunks, () if regions is None else regions, strict=False):
                own = dict(zip(("variance_share", "probability"), found.tolist(), strict=True))
                yield {"model": model.name, "trait": trait, **chunk, **own}


def _chunk_rows(plan: Plan, model: Model, chunks: list[Row]) -> Iterator[Row]:
    if not model.per_chunk:
        return
    repeats = [_chunk_scores(plan, each, len(chunks)) for each in plan.repeats_of(model)]
    for trait in model.traits:
        own = _means([each.pop(trait) for each in repeats])
        for chunk, row in zip(chunks, own, strict=True):
            yield {"model": model.name, "trait": trait, **chunk, **row}
        if troubled := [row["unconverged"] for row in own if row["unconverged"]]:
            method: Any = method_of(model.name, plan.config["models"][model.name])
            log.warning(
                f'{model.name} did not converge for "{trait}" in {sum(troubled):,} fits, on '
                f"{len(troubled):,} of {len(chunks):,} chunks (`unconverged` in r2/chunks.tsv). "
                f"Raise `{method.convergence_param}` in its `params`."
            )


def _chunk_scores(plan: Plan, model: Model, n_chunks: int) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {trait: [] for trait in model.traits}
    for path in plan.chunk_files(model, n_chunks):
        for trait, entry in read_index(path).items():
            chosen = entry["chosen"] and json.dumps(entry["chosen"], ensure_ascii=False)
            rows[trait].append(
                entry["scores"] | {"chosen": chosen, "unconverged": entry["unconverged"]}
            )
    for trait, own in rows.items() if model.predicts else ():
        for row, drop in zip(
            own, read_json(plan.result(model, trait, ".json"))["drops"], strict=True
        ):
            row["r2_drop"] = drop
    return rows
