"""How the genetic variance is spread over the chunks, in draws from the final fit.

share of chunk c = var(Z_c b_c) / Σ_d var(Z_d b_d), for each draw b of the effects
"""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from genofit.files import atomic
from genofit.genotypes.indexing import runs
from genofit.models.bayes.arrays import Doubles, Indices, Singles
from genofit.models.bayes.layout import REGION_DRAWS, REGION_SAMPLES
from genofit.models.bayes.posterior import Posterior
from genofit.models.bayes.workspace import damaged_file_error
from genofit.study.relatives import evenly


class RegionVariances:
    """Each chunk's genetic variance in draws of the effects.

    The draws wait on disk until the genotypes are scored, as there are many for each variant.
    """

    def __init__(self, final: Posterior, chunk: np.ndarray, folder: Path) -> None:
        """Choose the passes and the samples to use. `chunk` numbers each variant's, from 1."""
        self._final = final
        self._chunk = chunk
        self._folder = folder
        settings = final.settings
        n_passes = math.ceil(REGION_DRAWS / final.n_chains)
        self._saved_passes = settings.burn_in + evenly(settings.kept_passes, n_passes)
        training_samples = np.sort(final.training_samples)
        self.samples = training_samples[evenly(len(training_samples), REGION_SAMPLES)]
        n_draws = len(self._saved_passes) * final.n_chains
        self.variances = np.zeros((chunk.max(), n_draws), np.float32)  # chunks × draws
        self._chunk_values: np.ndarray | float = 0.0  # of the chunk in hand, as draws × samples
        self._variants_to_come = np.bincount(chunk)

    def _path_of_pass(self, pass_number: int) -> Path:
        return self._folder / f"{pass_number}.npy"

    def save_draws(self, pass_number: int) -> None:
        """Write the final fit's current effects to disk, if this pass is one of those chosen."""
        if pass_number in self._saved_passes:
            effects = self._final.by_chain(lambda vector: vector.effects, dtype=np.float32)
            with atomic(self._path_of_pass(pass_number)) as handle:
                np.save(handle, effects)

    def read_draws(self, variants: np.ndarray) -> Singles:
        """Return all saved draws of these variants' effects, as variants × draws."""
        draws = []
        for pass_number in self._saved_passes:
            path = self._path_of_pass(pass_number)
            try:
                draws.append(np.load(path, mmap_mode="r")[variants])
            except (FileNotFoundError, ValueError, EOFError):
                raise damaged_file_error(path) from None
        return np.hstack(draws)

    def add_variants(
        self, variants: np.ndarray, draws: Singles, z_of: Callable[[Indices], Singles]
    ) -> None:
        """Add variants to their chunks' genetic values, and measure each chunk that is complete.

        Variants must come in the order of their chunks. `draws` is variants × draws, and `z_of`
        gives their Z as variants × the samples that it is given.
        """
        z = z_of(self.samples)
        for chunk, in_chunk in runs(self._chunk[variants], 1):
            self._chunk_values += draws[in_chunk].T @ z[in_chunk]
            self._variants_to_come[chunk] -= in_chunk.stop - in_chunk.start
            if self._variants_to_come[chunk] == 0:
                self.variances[chunk - 1] = np.var(self._chunk_values, axis=1)
                self._chunk_values = 0.0

    def summary(self) -> Doubles:
        """Return chunks × (variance_share, probability); NaN if there is no genetic variance.

        The first is a chunk's mean share of the sum of the chunks' variances. The second is how
        often that share exceeds the chunk's share of the variants.
        """
        total_of_draw = self.variances.sum(axis=0, dtype=np.float64)
        if self._final.scale == 0 or not total_of_draw.all():
            return np.full((len(self.variances), 2), np.nan)
        variance_shares = self.variances / total_of_draw
        variant_share = np.bincount(self._chunk)[1:] / len(self._chunk)
        is_enriched = variance_shares > variant_share[:, None]
        return np.column_stack([variance_shares.mean(axis=1), is_enriched.mean(axis=1)])
