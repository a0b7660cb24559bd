"""The rows that predictions/ has for the pairs of lines that the phenotype table lacks."""

import numpy as np

from genofit.models import kinship
from genofit.models.fit import Fit
from genofit.models.hybrids.hybrid_fit import HybridFit
from genofit.models.hybrids.paired_lines import PairedLines
from genofit.models.hybrids.pools import pools_of
from genofit.steps.further_rows import Columns, with_further_rows
from genofit.steps.hybrid_rows import TraitOfLines, warn_of_placed_lines
from genofit.steps.job import Job
from genofit.steps.plan import KERNEL
from genofit.study.hybrids import Hybrids
from genofit.study.saved import Selection
from genofit.study.trait import Trait


class UntestedHybrids:
    """The lines of a study of hybrids, which every trait of a model pairs."""

    def __init__(self, job: Job, selection: Selection, hybrids: Hybrids) -> None:
        """Give each line its pool, and warn of those that only their genotypes can place."""
        self._job = job
        self._study = selection.study
        self._hybrids = hybrids
        folders = job.plan.folders("relate_samples")
        related = kinship.load_kinship(folders, selection.genotypes.n_variants)
        pools = pools_of(hybrids, related)
        parents_first = np.argsort(~hybrids.is_parent, kind="stable")
        self._candidates = PairedLines.of_lines(
            pools, related[np.ix_(parents_first, parents_first)]
        )
        self._names = np.array(selection.selected_iids, object)[parents_first]
        if not hybrids.is_one_pool:
            others = slice(len(pools.kinship), None)
            warn_of_placed_lines(
                self._names[others],
                self._candidates.in_pool[:, others],
                hybrids.columns,
                whose="in `genotypes`",
                remedy="To choose a line's pool, give it a row with any partner, and NA as traits.",
            )

    def with_rows(self, columns: Columns, trait: Trait, fit: Fit) -> Columns:
        """Return the study's columns of predictions/, continued for the untested pairs.

        `fit` is the final one. The trait's rows of breeding/combining.tsv are saved on the way.
        """
        plan = self._job.plan
        model = self._job.model
        with np.load(plan.result(model, trait.name, KERNEL)) as arrays:
            hybrid_fit = HybridFit.from_arrays(arrays.__getitem__)
        lower_is_better = trait.name in plan.lower_is_better
        applied = TraitOfLines(
            model=model.name,
            trait=trait.name,
            fit=hybrid_fit,
            lower_is_better=lower_is_better,
            columns=self._hybrids.columns,
            candidates=self._candidates,
            names=self._names,
            is_wanted=np.ones(len(self._names), bool),
        )
        applied.save_combining_rows(self._job.draft, list(model.traits).index(trait.name))
        rows = applied.pair_rows(left_out=self._hybrids.among_parents)
        predicted = rows.predicted(trait.kind, fit.fixed, self._usual_covariates(trait))
        return with_further_rows(
            columns, fit, rows.names, rows.values, predicted, lower_is_better=lower_is_better
        )

    def _usual_covariates(self, trait: Trait) -> np.ndarray:
        """Return each covariate's mean, over the training records if it varies among records."""
        study = self._study
        covariates = study.individuals.covariates.mean(axis=0)
        covariates[study.records.varying_columns] = study.mean_conditions(trait.training_rows())
        return np.asarray(covariates)
