"""Simulated hybrids of inbred lines, whose genetic values come from effects of the variants."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from genofit.in_process import Columns, StudyResults, run_study

N_VARIANTS = 80
POOL_SIZES = (30, 20)
POOL_DIVERGENCE = 0.25  # the SD of a pool's allele frequency about the common one


@dataclass(frozen=True)
class Factorial:
    """Lines in two pools, or in one, and some of their hybrids."""

    calls: np.ndarray  # lines × variants
    pools: tuple[np.ndarray, np.ndarray]  # the lines of each side
    parents: np.ndarray  # the tested hybrids × 2 lines

    @classmethod
    def draw(cls, n_hybrids: int, rng: np.random.Generator) -> "Factorial":
        """Return a random design, in which every line has a hybrid. Half of them have one pool."""
        is_one_pool = rng.random() < 0.5
        lines = np.arange(sum(POOL_SIZES))
        first, second = (lines, lines) if is_one_pool else np.split(lines, POOL_SIZES[:1])
        frequency = np.tile(rng.uniform(0.3, 0.7, N_VARIANTS), (len(lines), 1))
        if not is_one_pool:
            frequency[second] += POOL_DIVERGENCE * rng.normal(size=N_VARIANTS)
        calls = 2.0 * (rng.random(frequency.shape) < frequency)
        pairs = np.array([(one, other) for one in first for other in second if one < other])
        while True:
            parents = rng.permutation(pairs)[:n_hybrids]
            if len(np.unique(parents)) == len(lines):
                return cls(calls, (first, second), parents)

    @property
    def is_one_pool(self) -> bool:
        return np.array_equal(*self.pools)

    def combining_abilities(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return true GCAs as sides × lines, and SCAs as lines × lines.

        An SCA sums over all pairs of variants, one in each parent. A pool's GCAs have mean 0.
        """
        scale = np.where(np.ptp(self.calls, axis=0) > 0, self.calls.std(axis=0), np.inf)
        first, second = (
            (self.calls - self.calls[pool].mean(axis=0)) / scale / N_VARIANTS**0.5
            for pool in self.pools
        )
        effects = rng.normal(size=(2, N_VARIANTS))
        interactions = rng.normal(size=(N_VARIANTS, N_VARIANTS))
        if self.is_one_pool:
            effects[1] = effects[0]
            interactions = (interactions + interactions.T) / 2**0.5
        gca = np.array([first @ effects[0], second @ effects[1]])
        return gca, first @ interactions @ second.T

    def run(self, traits: dict[str, Any], **validation: Any) -> StudyResults:
        """Fit `gblup` to traits that have a value for each tested hybrid."""
        names = np.char.add("s", self.parents.astype(str))
        table = Columns({"mother": names[:, 0], "father": names[:, 1], **traits})
        settings = {
            "phenotypes": {"file": table, "parents": ["mother", "father"]},
            "validation": validation,
            "models": {"gblup": {}},
        }
        return run_study(self.calls, settings)
