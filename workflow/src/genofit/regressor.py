"""genofit's genome-wide models as a scikit-learn regressor, without Snakemake."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import xarray as xr
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from genofit.costs import MB, Shape
from genofit.errors import ConfigError
from genofit.genotypes.arrays import ArrayStore, variant_blocks
from genofit.genotypes.store.layout import TILE_SAMPLES
from genofit.models import kinship
from genofit.models.fit import Fit
from genofit.models.interactions import dosage_reader, total_values
from genofit.models.method import Allowance, GenomeMethod
from genofit.models.predictor import linear_predictor
from genofit.models.registry import DEFAULT_GENOME_METHOD, genome_method_named
from genofit.study.chunks import assign_chunks
from genofit.study.genotypes import Genotypes
from genofit.study.kinds import Quantitative
from genofit.study.quality import variant_statistics
from genofit.study.splits import MIN_TRAINING_SAMPLES, Splits
from genofit.study.study import Study
from genofit.study.trait import Trait


class GenomicRegressor(RegressorMixin, BaseEstimator):
    """Predict a quantitative trait from genotypes, by one of the workflow's own models.

    X is samples × variants: copies of an allele, with NaN for a missing call. It is a NumPy array,
    or the array of `genofit.open_genotypes`, which is read in blocks.

    Parameters
    ----------
    model : {"gblup", "bayes", "blend"}
        The estimator, as under `models` in the workflow's config.
    random_state : int
        The seed of the sampler, as `validation.seed` in the config.
    n_jobs : int or None
        How many threads a fit may use. None means one, and -1 all processors.

    Attributes
    ----------
    coef_ : array of shape (variants,)
        Each variant's additive effect per copy. It is 0 for one that did not vary in training.
    n_features_in_ : int
        The number of variants.
    """

    _store: ArrayStore
    _training: Genotypes
    _fit: Fit

    def __init__(
        self, model: str = DEFAULT_GENOME_METHOD, random_state: int = 1, n_jobs: int | None = None
    ) -> None:
        self.model = model
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        """Tell scikit-learn that X may have NaN, and may not be negative."""
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: Any) -> "GenomicRegressor":
        """Fit the model to the samples' genotypes X and their trait values y."""
        method = genome_method_named(self.model)
        if not isinstance(self.random_state, Integral):
            raise ValueError(f"random_state must be a whole number, not {self.random_state!r}.")
        matrix, values = self._check_training_data(X, y)
        store = ArrayStore.surveyed(matrix)
        genotypes = _varying_genotypes(store, _contigs_of(X))
        _refuse_too_many_samples(method, genotypes)
        fit = _fit_all(
            method, genotypes, values, int(self.random_state), effective_n_jobs(self.n_jobs)
        )

        self.coef_ = np.zeros(matrix.shape[1])
        self.coef_[genotypes.variants] = fit.weights / genotypes.scale / store.unit
        # Only a non-additive term needs the training genotypes again.
        has_kernel = fit.nonadditive is not None
        kept_matrix = _unaffected_by_later_edits(matrix) if has_kernel else None
        self._store = replace(store, matrix=kept_matrix)
        self._training = replace(genotypes, store=self._store)
        self._fit = Fit(
            fit.fixed,
            weights=fit.weights,
            kernel=fit.kernel if has_kernel else None,
            interactions=fit.interactions,
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted trait of each sample. X must have the variants of training."""
        check_is_fitted(self)
        matrix = self._check_genotypes(X, is_training=False)
        n_samples = matrix.shape[0]
        store = ArrayStore(matrix, self._store.ploidy, unit=self._store.unit)
        genotypes = replace(self._training, store=store, samples=np.arange(n_samples))
        fit = replace(
            self._fit,
            additive=_additive_values(genotypes, self._fit),
            nonadditive=_nonadditive_values(genotypes, self._training, self._fit),
        )
        return linear_predictor(fit, Study.of_genotyped(np.empty((n_samples, 0)), seed=0))

    def _check_training_data(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        """Return the genotypes and the trait as arrays, or refuse them as scikit-learn would."""
        if y is None:
            raise ValueError("GenomicRegressor requires y to be passed, but the target y is None.")
        matrix = self._check_genotypes(X, is_training=True)
        values = check_array(
            column_or_1d(y, warn=True),
            ensure_2d=False,
            dtype=np.float64,
            ensure_min_samples=MIN_TRAINING_SAMPLES,
            input_name="y",
        )
        check_consistent_length(matrix, values)
        return matrix, values

    def _check_genotypes(self, X: Any, is_training: bool) -> Any:
        """Return X as a NumPy array or, if it is lazy, as its unread dask array."""
        if isinstance(X, xr.DataArray) and X.chunks is not None:
            if X.dims == ("variant", "sample"):
                raise ValueError("X must be samples × variants. Pass its transpose, X.T.")
            return validate_data(self, X.data, reset=is_training, skip_check_array=True)
        return validate_data(self, X, reset=is_training, ensure_all_finite="allow-nan")


def _contigs_of(X: Any) -> np.ndarray | None:
    """Return the index of each variant's chromosome, if X is a labelled array that names them."""
    if not isinstance(X, xr.DataArray) or "chrom" not in X.coords:
        return None
    index_of_name: dict[str, int] = {}
    indices = [index_of_name.setdefault(name, len(index_of_name)) for name in X["chrom"].values]
    return np.array(indices, np.int32)


def _varying_genotypes(store: ArrayStore, contig: np.ndarray | None) -> Genotypes:
    """Return all the samples and those variants that vary, standardised as the workflow does."""
    samples = np.arange(store.layout.n_samples)
    statistics = variant_statistics(store, np.arange(store.layout.n_variants), samples)
    varying = np.flatnonzero(statistics.scale > 0)
    if not len(varying):
        raise ValueError(
            "No variant varies among these samples, so there is nothing to learn from."
        )
    contig = np.zeros(len(varying), np.int32) if contig is None else contig[varying]
    return Genotypes(
        store,
        variants=varying,
        samples=samples,
        mean=statistics.mean[varying],
        scale=statistics.floored(statistics.scale, store.ploidy)[varying],
        chunk=assign_chunks(contig, "auto"),
        contig=contig,
    )


def _refuse_too_many_samples(method: GenomeMethod, genotypes: Genotypes) -> None:
    """Refuse a fit whose matrices would not fit into this machine's memory."""
    shape = Shape(
        all_samples=genotypes.n_samples,
        all_variants=genotypes.n_variants,
        samples=genotypes.n_samples,
        variants=genotypes.n_variants,
        chunks=1,
        chunk_variants=genotypes.n_variants,
        folds=0,
        traits=1,
        columns=1,
        dosages=not genotypes.has_calls,
        records=genotypes.n_samples,
        observations=(genotypes.n_samples,),
    )
    try:
        method.check_memory(shape, psutil.virtual_memory().total / MB)
    except ConfigError as error:
        raise ValueError(error.problem) from None


def _fit_all(
    method: GenomeMethod, genotypes: Genotypes, values: np.ndarray, seed: int, threads: int
) -> Fit:
    """Return the method's fit to all the samples, with an intercept and no covariates."""
    study = Study.of_genotyped(np.empty((len(values), 0)), seed)
    all_train = Splits.final_fit_only(np.zeros(len(values), int), labels=["1"])
    trait = Trait("y", Quantitative(), values, all_train)
    with tempfile.TemporaryDirectory(prefix="genofit-") as folder:
        allowance = Allowance(
            folder=Path(folder),
            share=1,
            threads=threads,
            tile_samples=TILE_SAMPLES,
            load_kinship=lambda: kinship.kinship_matrix(genotypes, threads),
        )
        [[fit]] = method.fit(genotypes, study, [trait], allowance)
    return fit


def _unaffected_by_later_edits(matrix: Any) -> Any:
    """Return a copy of a NumPy array. A lazy array only points at files, and is not copied."""
    return matrix.astype(np.float32) if isinstance(matrix, np.ndarray) else matrix


def _additive_values(genotypes: Genotypes, fit: Fit) -> np.ndarray:
    """Return each sample's sum of standardised genotypes times the fit's weights."""
    values = np.zeros(genotypes.n_samples)
    if fit.weights is not None:
        for block in variant_blocks(genotypes.n_variants, genotypes.n_samples):
            values += fit.weights[block] @ genotypes.subset(block).standardised()
    return values


def _nonadditive_values(new: Genotypes, training: Genotypes, fit: Fit) -> np.ndarray:
    """Return each new sample's non-additive value: by any interactions, and by any kernel."""
    values = np.zeros(new.n_samples) + total_values(fit.interactions, dosage_reader(new))
    if fit.kernel is None:
        return values
    for tile in new.tiles(kinship.tile_of_new(training.n_samples)):
        blocks = _paired_blocks(new.of_samples(tile), training.of_samples(fit.kernel.trained))
        related, self_related = kinship.relate(blocks, new.n_variants)
        by_kernel, _ = fit.kernel.predict(related, self_related)
        values[tile] += by_kernel
    return values


def _paired_blocks(new: Genotypes, training: Genotypes) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for each run of variants, the standardised genotypes of both sets of samples."""
    for run in kinship.runs_of(new.n_variants):
        yield new.subset(run).standardised(), training.subset(run).standardised()
