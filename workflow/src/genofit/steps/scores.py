"""Step: write a cohort's scores, and evaluate them where it has phenotypes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import ConfigError
from genofit.files import load_arrays, read_json, write_json
from genofit.genotypes.formats import reopen_cohort
from genofit.models.fit import Fit
from genofit.models.metrics import Metrics, metric_tables
from genofit.notices import SampleIds, collecting, warn
from genofit.scoring import evaluate, quality
from genofit.scoring.coding import warn_of_coding
from genofit.scoring.counting import AlleleRows
from genofit.scoring.direction import points_wrong_way, warn_of_direction
from genofit.scoring.external import CohortTables, ScoredStudy
from genofit.scoring.interactions import interaction_values, warn_of_absent_loci
from genofit.scoring.quality import PanelCalls
from genofit.scoring.related import Places, kernel_scores, kinship_with_saved, single_step_scores
from genofit.scoring.saved import SavedModel
from genofit.scoring.trained import Trained, TraitModel
from genofit.scoring.weights import Weights
from genofit.steps.job import Job
from genofit.steps.plan import EVALUATIONS, MATCHES, UNRANKED, Scorer
from genofit.steps.predict import models_of, noun_of, owner_of
from genofit.steps.results import save_pairs
from genofit.steps.value_columns import genetic_value_of, ranking_columns
from genofit.study.names import setting_of
from genofit.study.study import Study
from genofit.study.trait import Trait
from genofit.tables.names import find_name
from genofit.tables.pedigree import Pedigree, read_pedigree
from genofit.tables.samples import Samples
from genofit.tsv import cells, cells_or_na
from genofit.wording import counted


def write_scores(job: Job) -> None:
    """Write the cohort's table for each model and trait, and save the accuracy of each."""
    sums = CohortSums(job)
    models = models_of(job)
    _warn_of_poor_calls(job, sums, models)
    writer = _writer_of(job, sums)
    for stem in job.target.scorers:
        scorer = job.plan.scorers[stem]
        trained = models[scorer.name]
        if isinstance(trained, SavedModel):
            if scorer.name in job.plan.config["models"]:  # a `trained` one was checked at the start
                remedy = f"Put that file back, or delete {trained.path} to have it written again."
                trained.check_individuals(f"models.{scorer.name}", remedy)
            warn_of_absent_loci(trained, sums.places(trained), job.target.name)
            writer.write_model(scorer, trained)
        else:
            writer.write_bare_score(scorer, trained)
    write_json(job.draft / EVALUATIONS, writer.evaluations)
    _save_unranked(job, sums)


def _writer_of(job: Job, sums: "CohortSums") -> "ScoreWriter":
    """Return what writes the scores of the cohort's samples or, if they are parents, of hybrids."""
    if not job.plan.has_hybrids:
        return ScoreWriter(job, sums)
    from genofit.steps.hybrid_scores import HybridScoreWriter

    return HybridScoreWriter(job, sums)


class CohortSums:
    """What the steps match_cohort and score_cohort found of one cohort.

    Whatever it gives for each sample is for those that the cohort's `remove` leaves.
    """

    def __init__(self, job: Job) -> None:
        self._config = job.plan.config
        self._match_folder = job.plan.folder("match_cohort", job.stem)
        self._cohort = reopen_cohort(job.target.outline, self._match_folder)
        self._part_files = [
            path
            for folder in job.plan.folders("score_cohort", job.stem)
            for path in sorted(folder.glob("*.npz"))
        ]
        self.has_coding = any(
            "coding" in source.supported_options for source in self._cohort.sources
        )
        all_samples = self._cohort.samples
        self.tables = CohortTables(job.plan.config, job.target.name, all_samples)
        kept = self.tables.kept
        self.samples = Samples(all_samples.fid[kept], all_samples.iid[kept], all_samples.path)
        self.match_facts = read_json(self._match_folder / MATCHES)

    def total(self, array_name: str) -> Any:
        """Return each sample's sum of the named array over the files of all scoring jobs."""
        total: Any = sum(load_arrays(path, array_name)[0] for path in self._part_files)
        return total[self.tables.kept]

    def panel_calls(self, weights: Weights) -> PanelCalls:
        """Return the counts of the cohort's calls at each of these weights' variants."""
        parts = [load_arrays(path, f"{weights.panel}.variants")[0] for path in self._part_files]
        index, matched_calls, matched_dosages = np.hstack(parts)
        index = index.astype(int)
        n_variants = len(weights.mean())
        return PanelCalls(
            n_samples=len(self._cohort.samples),
            matched=np.bincount(index, minlength=n_variants) > 0,
            calls=np.bincount(index, matched_calls, n_variants),
            dosages=np.bincount(index, matched_dosages, n_variants),
            ploidy=weights.ploidy,
        )

    def genetic_fits(self, trained: Trained) -> Iterator[Fit]:
        """Yield for each of the model's traits a fit that has only the cohort's genetic values."""
        by_kernel = None
        if isinstance(trained, SavedModel) and trained.has_kernel and trained.has_individuals:
            by_kernel = self._kernel_scores(trained)
        for index, column in enumerate(trained.weights.columns):
            fit = Fit(fixed=np.empty(0), additive=self.total(column))
            if by_kernel is not None:
                nonadditive, reliability, *by_pedigree = by_kernel[index]
                additive = self.total(column) + sum(by_pedigree) if trained.is_additive else None
                fit = replace(
                    fit, additive=additive, nonadditive=nonadditive, reliability=reliability
                )
            if isinstance(trained, SavedModel):
                fit = self._with_interactions(fit, trained, trained.traits[index])
            yield fit

    def _with_interactions(self, fit: Fit, model: SavedModel, trait: TraitModel) -> Fit:
        """Return the fit with the trait's interactions, if any, in its non-additive values."""
        if not trait.fit.interactions:
            return fit
        values = interaction_values(model, trait, self._cohort, self.places(model))
        by_kernel = 0 if fit.nonadditive is None else fit.nonadditive
        return replace(fit, nonadditive=by_kernel + values[self.tables.kept])

    def _kernel_scores(self, model: SavedModel) -> np.ndarray:
        """Return the model's `kernel_scores` or, if it has a pedigree, its `single_step_scores`."""
        places = self.places(model)
        kept = self.tables.kept
        if model.single_step:
            return single_step_scores(model, self._cohort, places, kept, self._pedigree)[..., kept]
        return kernel_scores(model, self._cohort, places)[..., kept]

    def kinship_with_saved(self, model: SavedModel, samples: np.ndarray) -> np.ndarray:
        """Return G among the model's saved individuals, then these samples of the whole cohort."""
        return kinship_with_saved(model, self._cohort, self.places(model), samples)

    def places(self, model: SavedModel) -> Places:
        """Return where the cohort has the model's variants."""
        panel_file = self._match_folder / f"{model.weights.panel}.npz"
        order, *allele_arrays = load_arrays(panel_file, "order", *AlleleRows._fields)
        return Places(order, AlleleRows(*allele_arrays))

    @cached_property
    def _pedigree(self) -> Pedigree | None:
        """The run's pedigree, if a `trained` model may lack a part of it. Its own have it all."""
        if not (self._config["pedigree"] and self._config["trained"]):
            return None
        with collecting():  # its warnings were given before any job
            return read_pedigree(Path(self._config["pedigree"]))

    def principal_components(self, components: Weights, cohort_name: str | None) -> np.ndarray:
        """Return the cohort's scores on a model's components, as samples × components."""
        # Training had scattered missing calls too, so only a variant with few counts for less.
        call_rate = self.panel_calls(components).call_rate
        presence = np.where(call_rate < quality.MIN_VARIANT_CALL_RATE, call_rate, 1)
        partial_scores = np.column_stack([self.total(column) for column in components.columns])
        return partial_scores @ quality.completion(components, presence, cohort_name)


def _save_unranked(job: Job, sums: CohortSums) -> None:
    """Tell the report which scored samples are in `samples.remove`, and warn if there are any."""
    unranked = sums.tables.removed_from_training()
    if job.plan.has_hybrids:  # those lines have no hybrids in the scores
        unranked = unranked[:0]
    write_json(job.draft / UNRANKED, unranked.tolist())
    if len(unranked):
        warn(
            "removed_samples_scored",
            f'"{job.target.name}" has {counted(len(unranked), "sample")} that `samples.remove` '
            "lists (",
            SampleIds(sums.samples.iid[unranked]),
            "). The report and ranking.xlsx do not rank them, but scores/ has them. To leave them "
            f"out there too, set `predict.{job.target.name}.remove`.",
        )


def _warn_of_poor_calls(job: Job, sums: CohortSums, models: Mapping[str, Trained]) -> None:
    """Warn where the cohort's missing calls or allele frequencies weaken any model's scores."""
    cohort_name = job.target.name
    variance_shares = {}
    for name, model in models.items():
        panel = sums.panel_calls(model.weights)
        frequency = model.weights.frequency()
        quality.warn_of_variants(cohort_name, noun_of(owner_of(job, name)), panel, frequency)
        if sums.has_coding:
            warn_of_coding(cohort_name, panel, frequency)
        n_well_called = int(np.sum(panel.call_rate >= quality.MIN_VARIANT_CALL_RATE))
        calls_of_samples = sums.total(f"{model.weights.panel}.samples")
        quality.warn_of_samples(cohort_name, sums.samples, calls_of_samples, n_well_called)
        for index, trait in enumerate(model.traits):
            share = quality.variance_share(model.weights.column(index), frequency, panel.call_rate)
            variance_shares[f"{name}, {trait.name}"] = share
    quality.warn_of_lost_variance(cohort_name, variance_shares)


class ScoreWriter:
    """Writes one cohort's tables under scores/, and its accuracy into the job's draft."""

    def __init__(self, job: Job, sums: CohortSums) -> None:
        self._job = job
        self._sums = sums
        self._cohort_name = job.target.name
        self._tables = sums.tables
        self._adjusted = None
        if job.plan.reference:
            from genofit.steps.adjust import AdjustedScores

            self._adjusted = AdjustedScores(job.plan, job.stem)
            self._adjusted.warn_of_missing_calls(self._cohort_name, sums.samples.iid)
        # For aggregate_r2: the model, trait and cohort of each, and its file for each repeat.
        self.evaluations: list[Any] = []

    def write_model(self, scorer: Scorer, model: SavedModel) -> None:
        """Write a saved model's scores and predictions, and evaluate each trait that is known."""
        cohort = self._with_components(
            self._tables.read_for_model(model.traits, model.reading), model
        )
        self._warn_of_overlap(model, cohort)
        for index, genetic in enumerate(self._sums.genetic_fits(model)):
            trained = model.traits[index]
            predicted = None
            if cohort is not None:
                applied = evaluate.ModelOnCohort.of(cohort, trained, model.reading, genetic)
                predicted = applied.predict_individuals()
                if trained.name in cohort.traits:
                    metrics = applied.metrics(self._prevalence(applied.trait))
                    self._save(scorer, trained.name, self._cohort_name, [[metrics]])
            self._write_table(scorer, model, index, genetic, predicted)
            if self._job.target.is_training:
                self._evaluate_in_study(scorer, model, trained.name, genetic_value_of(genetic))

    def write_bare_score(self, scorer: Scorer, bare: Trained) -> None:
        """Write the scores from a table of weights, and evaluate them if the trait is known."""
        cohort = self._tables.read_for_score(bare.traits)
        self._warn_of_overlap(bare, cohort)
        [genetic] = self._sums.genetic_fits(bare)
        score = genetic_value_of(genetic)
        trait_name = bare.traits[0].name
        self._write_table(scorer, bare, 0, genetic, predicted=None)
        if self._job.target.is_training:
            self._evaluate_in_study(scorer, bare, trait_name, score)
        elif cohort is not None:
            trait = cohort.traits[trait_name]
            metrics = evaluate.score_metrics_in_cohort(
                cohort.study, trait, score, self._prevalence(trait), self._cohort_name
            )
            self._save(scorer, trait_name, self._cohort_name, [[metrics]], metrics.score_columns())

    def _with_components(self, cohort: ScoredStudy, model: SavedModel) -> ScoredStudy | None:
        """Return the cohort with the model's principal components as its last covariates.

        It is None if the cohort has too few of their variants. That is only warned of, and only if
        there is a trait to evaluate, because the run's other results are sound.
        """
        if model.components is None:
            return cohort
        name_if_evaluated = self._cohort_name if cohort.traits else None
        try:
            scores = self._sums.principal_components(model.components, name_if_evaluated)
        except ConfigError as error:
            if cohort.traits:
                warn("components_unavailable", str(error))
            return None
        return replace(cohort, study=cohort.study.with_covariates(scores))

    def _warn_of_overlap(self, trained: Trained, cohort: ScoredStudy | None) -> None:
        """Warn if any of the cohort's phenotyped samples may have trained the model."""
        if cohort is None or not cohort.traits:
            return
        has_a_trait = np.any([trait.has_value for trait in cohort.traits.values()], axis=0)
        is_evaluated = cohort.study.individuals_with(has_a_trait)
        evaluate.warn_of_overlap(trained, self._sums.samples, is_evaluated, self._cohort_name)

    def _write_table(
        self,
        scorer: Scorer,
        trained: Trained,
        index: int,
        genetic: Fit,
        predicted: np.ndarray | None,
    ) -> None:
        """Write the table under scores/ for the model's trait with this index."""
        samples = self._sums.samples
        score = None
        if genetic.additive is not None:
            column = trained.weights.columns[index]
            score = self._sums.total(column) + self._sums.match_facts["offsets"][column]
        lower_is_better = trained.traits[index].name in self._job.plan.lower_is_better
        columns = {
            "FID": cells(samples.fid),
            "IID": cells(samples.iid),
            "score": cells_or_na(score, len(samples)),
            "genetic_value": cells(genetic_value_of(genetic)),
            "predicted": cells_or_na(predicted, len(samples)),
            **ranking_columns(genetic, lower_is_better=lower_is_better),
        }
        path = self._job.plan.trait_tables(scorer, "scores", self._job.stem)[index]
        if self._adjusted:
            columns |= self._adjusted.columns(scorer.name, trained.traits[index].name)
        self._job.plan.score_format.write_columns(path, columns)

    def _evaluate_in_study(
        self, scorer: Scorer, trained: Trained, trained_name: str, score: np.ndarray
    ) -> None:
        """Evaluate a `trained` entry on the run's own folds and test set, with its covariates."""
        selection = self._job.selection()
        name = find_name(trained_name, selection.study_facts["traits"])
        if not name:
            text = f'This run has no trait "{trained_name}" to evaluate "{scorer.name}" on.'
            warn("no_trait_for_score", text)
            return
        study: Study = selection.study
        [among_genotyped] = selection.arrays("samples")
        selected = np.searchsorted(self._tables.kept, among_genotyped)
        is_phenotyped = study.individuals_with(selection.trait(name).has_value)
        phenotyped = selected[is_phenotyped[: len(selected)]]
        evaluate.warn_of_overlap(trained, self._sums.samples, phenotyped, self._cohort_name)
        # An individual without genotypes gets the mean score.
        score = np.pad(score[selected], (0, len(study.individuals) - len(selected)), mode="mean")

        def metrics_of_repeat(repeat: int) -> list[Metrics]:
            trait = replace(selection, repeat=repeat).trait(name)
            prevalence = self._prevalence(trait)
            return evaluate.score_metrics_in_study(study, trait, score, prevalence)

        n_repeats = self._job.plan.config["validation"]["repeats"]
        self._save(scorer, name, None, map(metrics_of_repeat, range(n_repeats)))

    def _prevalence(self, trait: Trait) -> float | None:
        """Return the trait's entry under `phenotypes.prevalence`, if it has one."""
        return setting_of(self._job.plan.config["phenotypes"]["prevalence"], trait)

    def _save(
        self,
        scorer: Scorer,
        trait_name: str,
        cohort_name: str | None,
        metrics_by_repeat: Iterable[list[Metrics]],
        summary_overrides: Mapping[str, float] | None = None,
    ) -> None:
        """Write one trait's rows of the R² tables, in a file for each repeat, and list them."""
        match_counts = self._sums.match_facts["counts"][owner_of(self._job, scorer.name)]
        overrides = {"n_variants": match_counts["matched"], **(summary_overrides or {})}
        file_names = []
        for repeat, metrics in enumerate(metrics_by_repeat):
            path = self._job.draft / f"{len(self.evaluations)}_{repeat}.json"
            tables = metric_tables(metrics)
            for row in tables["summary"]:
                row.update(overrides, points_wrong_way=points_wrong_way(row))
            if repeat == 0:
                warn_of_direction(tables["summary"], scorer.name, trait_name, cohort_name)
            save_pairs(path, metrics)
            write_json(path, tables)
            file_names.append(path.name)
        self.evaluations.append([scorer.name, trait_name, cohort_name, file_names])
