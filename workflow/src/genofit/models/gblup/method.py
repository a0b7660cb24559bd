"""The `gblup` and `blend` estimators, as the workflow sees them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from genofit.costs import (
    MB,
    SCIPY_MB,
    SMALLEST_TILES,
    Cost,
    Shape,
    Tiling,
    reading_seconds,
    study_mb,
)
from genofit.errors import ConfigError
from genofit.models.bayes.method import BayesMethod
from genofit.models.gblup.confounding import warn_of_families
from genofit.models.kinship import load_kinship
from genofit.models.method import Abilities, Allowance, GenomeMethod
from genofit.models.prediction import Prediction
from genofit.study.genotypes import Genotypes
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait

MAX_JOINT_TRAITS, MAX_LEVELS = 40, 5000
MAX_OBSERVATIONS = 40_000  # whatever the memory: time grows with the cube
SECONDS_PER_CUBE = 2.5e-10  # of one training set's fit, per cubed observation
SPARE_MB = 150


class GblupMethod(GenomeMethod):
    params: ClassVar[Mapping[str, Any]] = {
        "kernel": {"enum": ["additive", "gaussian"], "default": "additive"},
        "joint": {"type": "boolean", "default": False},
    }
    uses_kinship = takes_records = True

    @property
    def n_kernels(self) -> int:
        return 1 if self.settings["params"]["kernel"] == "additive" else 3

    @property
    def is_joint(self) -> bool:
        return bool(self.settings["params"].get("joint"))

    def check_study(self, traits: Sequence[Trait], study: Study, shape: Shape) -> Abilities:
        if self.is_joint and not 2 <= len(traits) <= MAX_JOINT_TRAITS:
            raise ConfigError(
                f"{self.key}.params.joint",
                f"takes 2 to {MAX_JOINT_TRAITS} traits, and the model has {len(traits):,}.\nList "
                f"them in `{self.key}.traits`, make them with `phenotypes.split_by`, or remove it.",
            )
        if shape.levels > MAX_LEVELS:
            raise ConfigError(
                "covariates.random",
                f"these columns have {shape.levels:,} levels, and {self.name} takes {MAX_LEVELS:,}."
                "\nLeave out the finest. A sample's own lasting effect needs no column.",
            )
        return Abilities(
            has_weights=self.settings["params"].get("kernel") != "gaussian", saved=True
        )

    def _observations(self, shape: Shape) -> int:
        """Of the largest system that it solves."""
        return sum(shape.observations) if self.is_joint else max(shape.observations)

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        n, size, own = shape.samples, self._observations(shape), max(shape.observations)
        # Beside the relationships: the kernels and the covariance, or the inverse and its copy.
        squares = n**2 + max((self.n_kernels + 1) * own**2, 1.5 * size**2 + 0.5 * n**2, n**2)
        squares = max(squares, 6 * n**2 * self.is_joint)
        width = shape.columns + shape.levels
        tables = (4 * own * width + 6 * width**2) * (shape.traits if self.is_joint else 1)
        tables += 4 * shape.records * shape.columns + 750 * n
        memory = SCIPY_MB + SPARE_MB + study_mb(shape) + 8 * (squares + tables) / MB
        alone = 0.05 + (SECONDS_PER_CUBE * own**3 + 2e-7 * own**2) * (1 + self.n_kernels // 2)
        together = (3 + 1e-7 * n**2 * shape.traits + 3e-11 * size**3) * self.is_joint
        seconds = shape.fits * (shape.traits * alone + together)
        seconds += shape.traits * (5 * reading_seconds(shape) + 1e-10 * n**3)
        return Cost(2 + seconds, memory, shape.traits * 4 * n**2 / MB, start_seconds=2)

    def check_memory(self, shape: Shape, limit_mb: float) -> None:
        needed = self.cost(shape, SMALLEST_TILES, 1).memory_mb
        size = max(shape.samples, self._observations(shape))
        if needed <= limit_mb and size <= MAX_OBSERVATIONS:
            return
        fixed = SCIPY_MB + SPARE_MB
        most = min(MAX_OBSERVATIONS, size * math.sqrt(max(limit_mb - fixed, 0) / (needed - fixed)))
        noun = "values" if size > shape.samples else "samples"
        raise ConfigError(
            self.key,
            f"{self.settings['estimator']} holds {noun} × {noun} matrices. {size:,} {noun} need "
            f"{needed / 1000:,.1f} GB; with the {limit_mb / 1000:,.1f} GB that a job can have, it "
            f"takes about {int(most) // 100 * 100:,}.\nUse `bayes`, which takes any number, or "
            f"select fewer {'traits' if noun == 'values' else noun}.",
        )

    def most_together(self, shape: Shape) -> int:
        return shape.traits if self.is_joint else 1

    def useful_threads(self, shape: Shape) -> int:
        return int(np.clip(self._observations(shape) // 1000, 1, 16))

    def fit(
        self, genotypes: Genotypes, study: Study, traits: Sequence[Trait], allowance: Allowance
    ) -> Iterator[Prediction]:
        from genofit.models.gblup.fit import fit_traits
        from genofit.models.gblup.variances import Genetics

        kinship, is_curved = self._kinship(genotypes, study, allowance), self.n_kernels > 1
        genetics = Genetics.of(kinship, not is_curved, "kernel" if is_curved else None)
        # After the imports, as the limit reaches only the libraries that are loaded.
        with threadpool_limits(allowance.threads):
            yield from fit_traits(genotypes, study, traits, genetics)

    def _kinship(self, genotypes: Genotypes, study: Study, allowance: Allowance) -> np.ndarray:
        kinship = load_kinship(allowance.kinship, genotypes.n_variants)
        if self.n_kernels > 1:
            warn_of_families(self.name, kinship, study)
        return kinship

    def describe(self, binary: bool) -> str:
        matrix = "the genomic relationship matrix (GBLUP)"
        if self.n_kernels > 1:
            matrix = "a mixture of three Gaussian kernels of genomic distance"
        text = f"a mixed model on {matrix}, with variances by REML within each training set"
        return (
            text
            + (
                ", fitted to all its traits at once with genetic and residual covariances "
                "learnt by stochastic EM"
            )
            * self.is_joint
        )


class BlendMethod(GblupMethod):
    params: ClassVar[Mapping[str, Any]] = {}
    uses_labels = True
    version = 100 + BayesMethod.version

    @property
    def n_kernels(self) -> int:
        return 3

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        own = super().cost(shape, tiling, threads)
        tiling = Tiling(tiling.samples, 1)
        sampler = BayesMethod(self.name, self.settings).cost(shape, tiling, threads)
        return Cost(
            1.5 * own.seconds + sampler.seconds,
            own.memory_mb + sampler.memory_mb - SCIPY_MB - SPARE_MB / 2,
            own.disk_mb + sampler.disk_mb / shape.traits,
            start_seconds=3,
        )

    def useful_threads(self, shape: Shape) -> int:
        return max(3, super().useful_threads(shape))

    def fit(
        self, genotypes: Genotypes, study: Study, traits: Sequence[Trait], allowance: Allowance
    ) -> Iterator[Prediction]:
        from genofit.models.gblup.blend import fit_blend

        [trait], kinship = traits, self._kinship(genotypes, study, allowance)
        with threadpool_limits(allowance.threads):
            yield fit_blend(genotypes, study, trait, kinship, allowance)

    def describe(self, binary: bool) -> str:
        return (
            "a mixed model with an additive and a non-additive kernel, fitted by REML, whose "
            "additive effects were corrected by the difference between a Bayesian mixture "
            "regression on all variants and GBLUP"
        )
