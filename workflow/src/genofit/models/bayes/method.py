"""The `bayes` estimator, as the workflow sees it."""

from collections.abc import Collection, Sequence

from genofit.costs import NUMBA_MB, Cost, Shape, Tiling, study_mb
from genofit.models.bayes.cost import LOADING_SECONDS, BatchSize
from genofit.models.fit import Fit
from genofit.models.method import Allowance, GenomeMethod
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.study.trait import Trait

MAX_TRAITS_TOGETHER = 8  # they share a job's reading of the genotypes
MAX_THREADS = 32  # more would wait for the disk, and for Python between segments


class BayesMethod(GenomeMethod):
    """A Bayesian regression on all variants at once, with a mixture prior that it learns."""

    revision = 8
    in_plain_words = "a Bayesian regression, which lets a few variants have large effects"
    resumes = True
    uses_labels = True

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        """Return the cost of fitting `shape.traits` traits, `tiling.traits` at a time."""
        batch = _batch_size(shape, n_traits=min(shape.traits, tiling.traits))
        n_batches = shape.traits / batch.traits
        return Cost(
            seconds=LOADING_SECONDS + n_batches * sum(batch.seconds()),
            memory_mb=NUMBA_MB + study_mb(shape) + batch.memory_mb(tiling.samples, threads),
            scratch_mb=batch.disk_mb(),
            start_seconds=2,
        )

    def most_together(self, shape: Shape) -> int:
        """Return how many traits make a batch. Only traits with the same folds can share one."""
        return 1 if shape.folds_by_trait else MAX_TRAITS_TOGETHER

    def useful_threads(self, shape: Shape) -> int:
        """Return how many CPUs a batch can keep busy: one for each row set of each vector."""
        batch = _batch_size(shape, n_traits=shape.traits)
        return min(MAX_THREADS, batch.n_vectors * batch.settings.row_sets)

    def fit(
        self, genotypes: Genotypes, study: Study, traits: Sequence[Trait], allowance: Allowance
    ) -> list[list[Fit]]:
        """Return for each trait a fit for each split; nothing until the whole share is due."""
        from genofit.models.bayes.run import advance  # it imports numba

        return advance(genotypes, study, traits, allowance)

    def describe(self, kinds: Collection[str]) -> str:
        """Return words for the report, to follow "The model was"."""
        return (
            "a Bayesian regression on all variants at once, fitted by Gibbs sampling. As in "
            "BayesR, the prior of each effect was a mixture of normal distributions: one for a "
            "polygenic background, and several for larger effects. Each variant's prior variances "
            "were multiplied by a factor that was estimated from the data. That factor depended on "
            "the variant's allele frequency, and on its region, so that neighbouring variants "
            "tended to have effects of similar size"
        )


def _batch_size(shape: Shape, n_traits: int) -> BatchSize:
    """Return the size of a batch of this many of the study's traits."""
    return BatchSize(
        samples=shape.samples,
        variants=shape.variants,
        fits=shape.fits,
        traits=n_traits,
        columns=shape.columns,
        has_dosages=shape.dosages,
        training=min(shape.observations),
    )
