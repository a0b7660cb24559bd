"""The `bayes` estimator, as the workflow sees it."""

from genofit.costs import NUMBA_MB, Cost, Shape, Tiling, study_mb
from genofit.models.bayes import cost
from genofit.models.method import Allowance, GenomeMethod
from genofit.models.prediction import Prediction
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait


class BayesMethod(GenomeMethod):
    resumes = True
    version = 2

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        size, covariates = (shape.samples, shape.variants, shape.folds), shape.columns - 1
        own = cost.memory_mb(*size, covariates, tiling.samples, threads, shape.dosages)
        seconds, disk = (
            cost.cpu_seconds(*size, shape.dosages),
            cost.disk_mb(*size, covariates, shape.dosages),
        )
        memory = NUMBA_MB + study_mb(shape) + own
        return Cost(shape.traits * seconds, memory, shape.traits * disk, start_seconds=2)

    def useful_threads(self, n_folds: int) -> int:
        """A thread serves one training set at a time."""
        return n_folds + 1

    def fit(
        self, genotypes: Genotypes, study: Study, trait: Trait, allowance: Allowance
    ) -> Prediction | None:
        from genofit.models.bayes.run import advance

        return advance(genotypes, study, trait, **vars(allowance))

    def describe(self, binary: bool) -> str:
        return (
            "a Bayesian regression on all variants at once, fitted by Gibbs sampling, whose prior "
            "mixes a polygenic background with classes of larger effects"
        )
