"""The scores that a model builds on, found in one process, as `in_process.py` needs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from genofit.genotypes.variants import Variants
from genofit.models.scores.score_set import ScoreSet
from genofit.scoring.building import weights_on_kept
from genofit.scoring.gwas.entry import open_gwas
from genofit.scoring.gwas.overlap import warn_if_in_gwas
from genofit.scoring.published import open_trained
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.study.trait import Trait


@dataclass
class TrainedEntries:
    """A config's `trained` entries on a study's kept variants. Each is read or fitted only once."""

    config: Mapping[str, Any]
    kept: Variants  # the labels of the genotypes
    genotypes: Genotypes
    study: Study
    traits: Sequence[Trait]
    _weights_by_name: dict[str, np.ndarray] = field(default_factory=dict)

    def score_set(self, names: Sequence[str]) -> ScoreSet:
        """Return the scores of the named entries."""
        for name in names:
            if name not in self._weights_by_name:
                self._weights_by_name[name] = self._weights_per_copy(name)
        per_copy = np.vstack([self._weights_by_name[name] for name in names])
        return ScoreSet.of((per_copy * self.genotypes.scale).astype(np.float32), self.genotypes)

    def _weights_per_copy(self, name: str) -> np.ndarray:
        """Return one entry's weights as scores × kept variants, fitting them if it is a GWAS."""
        settings = self.config["trained"][name]
        file = open_gwas(name, settings)
        if file is None:
            trained = open_trained(name, settings, self.genotypes.store.ploidy)
            return weights_on_kept(name, trained, self.kept, self.config)
        from genofit.scoring.gwas.in_memory import fit_in_memory  # it imports numba

        seed = self.config["validation"]["seed"]
        score, probe = fit_in_memory(name, file, self.kept, self.genotypes, seed)
        warn_if_in_gwas(name, probe, self.genotypes, self.study, self.traits)
        return score.weights[None]
