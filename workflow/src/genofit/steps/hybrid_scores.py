"""Writes the scores of a cohort of new parents, which are those of their hybrids."""

import numpy as np

from genofit.models.hybrids.paired_lines import NO_PAIRS
from genofit.notices import SampleIds, warn
from genofit.outputs import SCORES
from genofit.scoring import evaluate
from genofit.scoring.hybrids import (
    CohortLines,
    HybridTables,
    lines_named,
    named_as_in_training,
    read_cohort_hybrids,
    read_hybrid_fit,
    read_parent_names,
)
from genofit.scoring.saved import SavedModel
from genofit.scoring.trained import HybridParents
from genofit.steps.hybrid_rows import PairRows, TraitOfLines, warn_of_placed_lines
from genofit.steps.plan import Scorer
from genofit.steps.scores import ScoreWriter
from genofit.steps.value_columns import genetic_value_of, ranking_columns
from genofit.tables.hybrids import HybridSamples
from genofit.tsv import cells, cells_or_na
from genofit.wording import counted, quote


class HybridScoreWriter(ScoreWriter):
    """Writes one cohort's tables under scores/ for models of hybrids, and their accuracy."""

    def write_model(self, scorer: Scorer, model: SavedModel) -> None:
        """Write each trait's hybrids and GCAs, and evaluate any hybrids that have records."""
        assert model.hybrids is not None, "a run has only models of hybrids, or none"
        lines = self._lines(model)
        recorded_pairs = NO_PAIRS
        if self._tables.settings["phenotypes"]:
            config = self._job.plan.config
            paired = lines_named(lines.names[lines.paired], self._sums.samples.path)
            recorded = read_cohort_hybrids(config, self._cohort_name, model.hybrids, paired)
            recorded_pairs = lines.paired[recorded.parents]
            self._evaluate(scorer, model, recorded, lines, recorded_pairs)
        lines = lines.with_sides_of(recorded_pairs)
        self._warn_of_placed_lines(model.hybrids, lines, recorded_pairs)
        first_part = len(list(self._job.draft.iterdir()))  # so that parts stay in this order
        for index, trained in enumerate(model.traits):
            applied = TraitOfLines(
                model=scorer.name,
                trait=trained.name,
                fit=read_hybrid_fit(model, trained),
                lower_is_better=trained.name in self._job.plan.lower_is_better,
                columns=model.hybrids.columns,
                candidates=lines.candidates,
                names=lines.names,
                is_wanted=lines.is_in_cohort,
                cohort=self._cohort_name,
            )
            applied.save_combining_rows(self._job.draft, first_part + index)
            self._write_pairs(scorer, model, index, applied.pair_rows())

    def _lines(self, model: SavedModel) -> CohortLines:
        """Return the model's parents and the cohort's lines, less any in `samples.remove`."""
        is_removed = np.isin(
            np.arange(len(self._sums.samples)), self._tables.removed_from_training()
        )
        if is_removed.any():
            warn(
                "removed_lines_not_paired",
                f"{quote(self._cohort_name)} has {counted(int(is_removed.sum()), 'line')} that "
                "`samples.remove` lists (",
                SampleIds(self._sums.samples.iid[is_removed]),
                "). They get no hybrids in scores/.",
            )
        names = np.concatenate([read_parent_names(model), self._sums.samples.iid[~is_removed]])
        kinship = self._sums.kinship_with_saved(model, self._tables.kept[~is_removed])
        pools = read_hybrid_fit(model, model.traits[0]).pools
        return CohortLines.of(pools, names, kinship, self._cohort_name)

    def _warn_of_placed_lines(
        self, parents: HybridParents, lines: CohortLines, recorded_pairs: np.ndarray
    ) -> None:
        """Say which pools the new lines joined, apart from those whose records tell that."""
        if parents.is_one_pool:
            return
        placed = np.setdiff1d(np.arange(lines.n_parents, len(lines.names)), recorded_pairs)
        warn_of_placed_lines(
            lines.names[placed],
            lines.candidates.in_pool[:, placed],
            parents.columns,
            whose=f"of {quote(self._cohort_name)}",
            remedy="breeding/combining.tsv has each one's pool.",
        )

    def _evaluate(
        self,
        scorer: Scorer,
        model: SavedModel,
        recorded: HybridSamples,
        lines: CohortLines,
        pairs: np.ndarray,
    ) -> None:
        """Save the accuracy in the `recorded` hybrids, whose parents are these pairs of lines."""
        tables = HybridTables(self._job.plan.config, self._cohort_name, recorded)
        cohort = tables.read_for_model(model.traits, model.reading)
        if not cohort.traits:
            return
        has_a_trait = np.any([trait.has_value for trait in cohort.traits.values()], axis=0)
        is_evaluated = cohort.study.individuals_with(has_a_trait)
        named = named_as_in_training(recorded, model)
        evaluate.warn_of_overlap(model, named, is_evaluated, self._cohort_name)
        for trained in model.traits:
            if trained.name in cohort.traits:
                genetic = lines.candidates.fit_of_pairs(read_hybrid_fit(model, trained), pairs)
                applied = evaluate.ModelOnCohort.of(cohort, trained, model.reading, genetic)
                metrics = applied.metrics(self._prevalence(applied.trait))
                self._save(scorer, trained.name, self._cohort_name, [[metrics]])

    def _write_pairs(self, scorer: Scorer, model: SavedModel, index: int, rows: PairRows) -> None:
        """Write the table under scores/ for the model's trait with this index."""
        trained = model.traits[index]
        usual_covariates = np.array(model.reading.means, float)
        usual_covariates[model.reading.columns_by_row] = trained.usual
        lower_is_better = trained.name in self._job.plan.lower_is_better
        columns = {
            "FID": cells(np.zeros(len(rows.names), int)),
            "IID": cells(rows.names),
            "score": cells_or_na(None, len(rows.names)),
            "genetic_value": cells(genetic_value_of(rows.values)),
            "predicted": cells(rows.predicted(trained.kind, trained.fit.fixed, usual_covariates)),
            **ranking_columns(rows.values, lower_is_better=lower_is_better),
        }
        path = self._job.plan.trait_tables(scorer, "scores", self._job.stem)[index]
        SCORES.write_columns(path, columns)
