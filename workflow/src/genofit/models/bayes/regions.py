"""The map: how the genetic variance is spread over chunks, in draws from the final fit."""

import math
from pathlib import Path

import numpy as np

from genofit.files import atomic
from genofit.genotypes.indexing import runs
from genofit.models.bayes.layout import DRAWS, MAPPED_SAMPLES
from genofit.models.bayes.packed import Doubles
from genofit.models.bayes.posterior import Posterior
from genofit.models.bayes.workspace import damaged
from genofit.study.relatives import evenly


class RegionMap:
    """The draws wait on disk, as there are many for each variant."""

    def __init__(self, final: Posterior, chunk: np.ndarray, folder: Path) -> None:
        self._final, self._chunk, self._folder = final, chunk, folder
        settings, self._chains = final.vectors[0].settings, final.trace().shape[-1]
        self._passes = settings.burn_in + evenly(settings.kept, math.ceil(DRAWS / self._chains))
        samples = np.sort(final.samples)
        self.samples = samples[evenly(len(samples), MAPPED_SAMPLES)]
        self.variances = np.zeros((chunk.max(), len(self._passes) * self._chains), np.float32)
        self._values: np.ndarray | float = 0.0  # of the chunk in hand, as (draw, sample)
        self._left = np.bincount(chunk)

    def keep(self, number: int) -> None:
        if number in self._passes:
            with atomic(self._folder / f"{number}.npy") as handle:
                own = [
                    each.effects[:, each.team.fits == self._final.fit]
                    for each in self._final.vectors
                ]
                np.save(handle, np.hstack(own))

    def draws(self, variants: np.ndarray) -> np.ndarray:
        """As (variant, draw)."""
        found = []
        for path in (self._folder / f"{number}.npy" for number in self._passes):
            try:
                found.append(np.load(path, mmap_mode="r")[variants])
            except (FileNotFoundError, ValueError, EOFError):
                raise damaged(path) from None
        return np.hstack(found)

    def add(self, variants: np.ndarray, draws: np.ndarray, z: np.ndarray) -> None:
        """Variants come in the order of their chunks; `z` is (variant, one of `samples`)."""
        for chunk, run in runs(self._chunk[variants], 1):
            self._values += draws[run].T @ z[run]
            self._left[chunk] -= run.stop - run.start
            if not self._left[chunk]:
                self.variances[chunk - 1], self._values = np.var(self._values, axis=1), 0.0

    def summary(self) -> Doubles:
        """Each chunk's mean share of the chunks' sum, and how often it beats its variants'."""
        total = self.variances.sum(0, dtype=np.float64)
        if self._final.scale == 0 or not total.all():
            return np.full((len(self.variances), 2), np.nan)
        shares, due = self.variances / total, np.bincount(self._chunk)[1:] / len(self._chunk)
        return np.column_stack([shares.mean(1), (shares > due[:, None]).mean(1)])
