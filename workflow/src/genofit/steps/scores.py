"""Step: write a cohort's scores, and judge them where it has phenotypes."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from genofit.files import load_arrays, read_json, write_json
from genofit.genotypes.formats import reopen_cohort
from genofit.models.evidence import Evidence
from genofit.scoring import quality, verdicts
from genofit.scoring.external import External
from genofit.scoring.quality import Observed
from genofit.scoring.related import Places, kernel_scores
from genofit.scoring.saved import SavedModel, TraitModel
from genofit.scoring.weights import Weights
from genofit.steps.job import Job
from genofit.steps.plan import MATCHES, VERDICTS, Scorer
from genofit.steps.predict import models_of, noun_of, owner_of
from genofit.steps.results import held_out_evidence, save_verdict
from genofit.steps.write import ranking_columns
from genofit.tables.records import setting_of
from genofit.tables.table import find_name
from genofit.tsv import cells, cells_or_na, write_columns

log = logging.getLogger(__name__)


def write_scores(job: Job) -> None:
    scores, models = _Scores(job), models_of(job)
    scores.check(models)
    for stem in job.target.scorers:
        scores.write(scorer := job.plan.scorers[stem], models[scorer.name])
    write_json(job.draft / VERDICTS, scores.verdicts)


class _Scores:
    def __init__(self, job: Job) -> None:
        self.job, self.name, plan = job, job.target.name, job.plan
        self.matches = plan.folder("match_cohort", job.stem)
        self.cohort = reopen_cohort(job.target.outline, self.matches)
        self.facts, self.samples = read_json(self.matches / MATCHES), self.cohort.samples
        folders = plan.folders("score_cohort", job.stem)
        self.parts = [path for folder in folders for path in sorted(folder.glob("*.npz"))]
        self.external = External(plan.config, self.name, self.samples)
        self.verdicts: list[Any] = []  # model, trait, cohort, and a file for each repeat

    def centred(self, key: str) -> Any:
        return sum(load_arrays(part, key)[0] for part in self.parts)

    def observed(self, weights: Weights) -> Observed:
        found = np.hstack(
            [load_arrays(part, f"{weights.panel}.variants")[0] for part in self.parts]
        )
        spread = np.zeros((3, len(weights.mean())))
        spread[:, found[0].astype(int)] = np.ones(found.shape[1]), *found[1:]
        return Observed(len(self.samples), spread[0] > 0, spread[1], spread[2], weights.ploidy)

    def check(self, models: dict[str, SavedModel]) -> None:
        shares = {}
        for name, model in models.items():
            seen, frequency = self.observed(model.weights), model.weights.frequency()
            quality.warn_of_variants(self.name, noun_of(owner_of(self.job, name)), seen, frequency)
            usual = int(np.sum(seen.call_rate >= quality.FEW_CALLS))
            calls = self.centred(f"{model.weights.panel}.samples")
            quality.warn_of_samples(self.name, self.samples, calls, usual)
            for place, trait in enumerate(model.traits):
                share = quality.variance_share(
                    model.weights.column(place), frequency, seen.call_rate
                )
                shares[f"{name}, {trait.name}"] = share
        quality.warn_of_lost_variance(self.name, shares)

    def write(self, scorer: Scorer, model: SavedModel) -> None:
        seen, is_bare = (
            self.external.observe(model.traits, model.reading),
            model.traits[0].binary is None,
        )
        traits, study = {trait.name: trait for trait in seen.traits}, None
        if traits or not is_bare:
            own = self.external.study(seen, model.reading, is_bare)
            named = self.name if traits else None
            study = verdicts.with_components(
                own, model.components, self.centred, self.observed, named
            )
        if traits and study:
            judged = np.any([~np.isnan(trait.values) for trait in seen.traits], axis=0)
            verdicts.warn_of_overlap(model, self.samples, judged, self.name)
        paths = self.job.plan.trait_tables(scorer, "scores", self.job.stem)
        columns = zip(model.traits, model.weights.columns, self._kernel(model), paths, strict=True)
        for trained, key, (nonadditive, reliability), path in columns:
            additive, trait = self.centred(key), traits.get(trained.name)
            value, predicted, n = additive + nonadditive, None, len(additive)
            if study and not is_bare:
                usual = verdicts.in_usual_conditions(study, trained, model.reading)
                predicted = verdicts.predict_samples(usual, trained, value, trait)
            score = additive + self.facts["offsets"][key] if model.is_additive else None
            table = {
                "FID": cells(self.samples.fid),
                "IID": cells(self.samples.iid),
                "score": cells_or_na(score, n),
                "genetic_value": cells(value),
                "predicted": cells_or_na(predicted, n),
                **ranking_columns(value, reliability, additive if model.is_additive else None),
            }
            write_columns(path, table)
            if self.job.target.is_training:
                self._judge_in_study(scorer.name, model, trained, value)
            elif study and trait:
                prevalence = setting_of(self.job.plan.config["phenotypes"]["prevalence"], trait)
                if is_bare:
                    found = verdicts.bare_evidence(study, trait, value, prevalence, self.name)
                else:
                    found = verdicts.external_evidence(usual, trained, trait, value, prevalence)
                own_terms = verdicts.of_score_itself(found) if is_bare else {}
                self._save(scorer.name, trait.name, self.name, [[found]], own_terms)

    def _kernel(self, model: SavedModel) -> Iterable[Any]:
        if not (model.has_kernel and model.has_individuals):
            return [(0.0, None)] * len(model.traits)
        arrays = load_arrays(self.matches / f"{model.weights.panel}.npz", *Places._fields)
        return kernel_scores(model, self.cohort, Places(*arrays))

    def _judge_in_study(
        self, owner: str, model: SavedModel, trained: TraitModel, value: np.ndarray
    ) -> None:
        """On the folds and the test set of the run's own models, with the run's covariates."""
        plan, first = self.job.plan, self.job.selection()
        if not (name := find_name(trained.name, first.study_facts["traits"])):
            log.warning(f'This run has no trait "{trained.name}" to judge "{owner}" by.')
            return
        trait, [kept] = first.trait(name), first.arrays("samples")
        verdicts.warn_of_overlap(model, self.samples, kept[~np.isnan(trait.values)], self.name)

        def repeats() -> Iterator[Iterator[Evidence]]:
            for repeat in range(plan.config["validation"]["repeats"]):
                study = replace(first, repeat=repeat).study.of(name)
                predicted = verdicts.refitted(study, trait, value[kept])
                yield held_out_evidence(plan, study, trait, predicted, value[kept])

        self._save(owner, name, None, repeats(), {})

    def _save(
        self,
        model: str,
        trait: str,
        cohort: str | None,
        repeats: Iterable[Iterable[Evidence]],
        summary: dict[str, float],
    ) -> None:
        matched, files = self.facts["counts"][owner_of(self.job, model)]["matched"], []
        for number, found in enumerate(repeats):
            files.append(f"{len(self.verdicts)}_{number}.json")
            save_verdict(self.job.draft / files[-1], found, {}, n_variants=matched, **summary)
        self.verdicts.append([model, trait, cohort, files])
