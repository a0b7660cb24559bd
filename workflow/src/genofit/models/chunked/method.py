"""The estimators of one chunk, as the workflow sees them."""

import importlib.metadata
import inspect
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from genofit.costs import Cost, Shape, Tiling
from genofit.errors import ConfigError
from genofit.files import file_digest
from genofit.models.chunked import cost
from genofit.models.chunked.nesting import MIN_FOLDS, Nesting, needs_nesting, plan_nesting
from genofit.models.method import Abilities, Method
from genofit.study.splits import Splits, is_learnable
from genofit.study.study import Study
from genofit.tables.phenotypes import Trait

if TYPE_CHECKING:
    from genofit.models.chunked.chunk_fit import ChunkModel

ALPHA = {"anyOf": [{"enum": ["auto"]}, {"type": "number", "minimum": 0}], "default": "auto"}
L1_RATIOS = {"l2": 0.0, "l1": 1.0, "elastic_net": 0.5}


class ChunkMethod(Method):
    """Fits each chunk alone. The workflow then stacks the chunks, unless `stack` is false."""

    version = 2
    convergence_param: ClassVar[str] = "alpha"  # the one to raise when fits do not converge

    @abstractmethod
    def abilities(self, traits: Sequence[Trait]) -> Abilities: ...

    @abstractmethod
    def fitter(
        self, study: Study, traits: Sequence[Trait], nesting: Nesting, tiling: Tiling
    ) -> "ChunkModel": ...

    def nesting(self, n_folds: int, n_chunks: int, calibrates: bool) -> Nesting:
        return plan_nesting(n_folds, self.settings["stack"] and needs_nesting(n_chunks, calibrates))

    def check_study(self, traits: Sequence[Trait], study: Study, shape: Shape) -> Abilities:
        found = self.abilities(traits)
        calibrates = not found.log_odds and any(trait.binary for trait in traits)
        if not (found.predicts and needs_nesting(shape.chunks, calibrates)):
            return found
        if shape.folds < MIN_FOLDS:
            raise ConfigError(
                "validation.folds",
                f"stacking the chunks of {self.name} needs {MIN_FOLDS} folds, and there are "
                f"{shape.folds}.\nUse more folds, or write `stack: false` under {self.key}.",
            )
        for trait in traits:
            self._check_nested_sets(trait, study.splits.of(trait.name))
        return found

    def _check_nested_sets(self, trait: Trait, splits: Splits) -> None:
        for held_out in plan_nesting(splits.n_folds, nested=True).held_out:
            if not is_learnable(trait.values[splits.training_rows(trait.values, held_out)]):
                folds = " and ".join(splits.labels[fold] for fold in held_out)
                raise ConfigError(
                    f"{self.key}.traits",
                    f'stacking must learn "{trait.name}" without folds {folds}, and the other '
                    "folds have too few values of it, or of one of its classes.\nLeave it out of "
                    f"{self.name}, spread it with `validation.stratify_by`, or write "
                    "`stack: false`.",
                )


class RidgeMethod(ChunkMethod):
    params: ClassVar[Mapping[str, Any]] = {"alpha": ALPHA}

    def abilities(self, traits: Sequence[Trait]) -> Abilities:
        return Abilities(self.settings["stack"], self.settings["stack"], log_odds=False)

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        return cost.ridge(shape, tiling)

    def fitter(
        self, study: Study, traits: Sequence[Trait], nesting: Nesting, tiling: Tiling
    ) -> "ChunkModel":
        from genofit.models.chunked.equations import Problem
        from genofit.models.chunked.ridge import Ridge

        alpha = self.settings["params"]["alpha"]
        return Ridge(Problem(study, traits, nesting), alpha, tiling.samples, tiling.traits)

    def describe(self, binary: bool) -> str:
        return f"a linear regression on each chunk, with {_penalty(self.settings['params'])}"


class LinearMethod(ChunkMethod):
    params: ClassVar[Mapping[str, Any]] = {
        "alpha": ALPHA,
        "penalty": {"enum": list(L1_RATIOS), "default": "l2"},
        "l1_ratio": {"type": ["number", "null"], "minimum": 0, "maximum": 1, "default": None},
    }
    uses_dask = True

    def checked_settings(self) -> dict[str, Any]:
        settings = super().checked_settings()
        params, key = settings["params"], f"{self.key}.params"
        if params["penalty"] != "l2" and params["alpha"] == "auto":
            problem = f"`penalty: {params['penalty']}` needs a number here, such as 50."
            raise ConfigError(f"{key}.alpha", problem)
        if params["l1_ratio"] is None:
            params["l1_ratio"] = L1_RATIOS[params["penalty"]]
        elif params["penalty"] != "elastic_net":
            raise ConfigError(
                f"{key}.l1_ratio", "is for `penalty: elastic_net`. Add that, or remove it."
            )
        return settings

    def abilities(self, traits: Sequence[Trait]) -> Abilities:
        return Abilities(self.settings["stack"], self.settings["stack"])

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        return cost.linear(shape, tiling, self.settings["params"]["l1_ratio"] > 0)

    def fitter(
        self, study: Study, traits: Sequence[Trait], nesting: Nesting, tiling: Tiling
    ) -> "ChunkModel":
        from genofit.models.chunked.equations import Problem
        from genofit.models.chunked.linear import Linear

        problem, params = Problem(study, traits, nesting), self.settings["params"]
        return Linear(problem, params["alpha"], tiling.samples, tiling.traits, params["l1_ratio"])

    def describe(self, binary: bool) -> str:
        kind = "a linear regression" + " (logistic for binary traits)" * binary
        return f"{kind} by dask-ml on each chunk, with {_penalty(self.settings['params'])}"


def _penalty(params: Mapping[str, Any]) -> str:
    if params["alpha"] and (ratio := params.get("l1_ratio")):
        mix = f" and an l1 ratio of {ratio:g}" * (ratio < 1)
        return (
            f"{'a lasso' if ratio == 1 else 'an elastic-net'} penalty of {params['alpha']:g}{mix}"
        )
    if params["alpha"] == "auto":
        return "a ridge penalty set by restricted likelihood in each training set"
    return f"a ridge penalty of {params['alpha']:g}" if params["alpha"] else "no penalty"


class ClassPathMethod(ChunkMethod):
    """Any scikit-learn-style estimator."""

    uses_dask = True
    knows_its_memory = False
    convergence_param = "max_iter"

    def checked_settings(self) -> dict[str, Any]:
        grid = {}
        for argument, values in self.settings["grid"].items():
            key = f"{self.key}.grid.{argument}"
            if values == []:
                raise ConfigError(key, "the list is empty. Give values to try.")
            if argument in self.settings["params"]:
                raise ConfigError(key, "is also under params. Keep one of the two.")
            grid[argument] = values if isinstance(values, list) else [values]
        return {**self.settings, "grid": grid}

    def abilities(self, traits: Sequence[Trait]) -> Abilities:
        from genofit.models.chunked.adapter import Estimator
        from genofit.models.chunked.search import try_out

        estimator, stack = Estimator.from_settings(self.name, self.settings), self.settings["stack"]
        if estimator.classifies() and (others := [t.name for t in traits if not t.binary]):
            raise ConfigError(
                f"{self.key}.traits",
                f'{estimator.class_path} is a classifier, and "{others[0]}" is quantitative.\n'
                "List only binary traits here, or choose a regressor.",
            )
        is_linear = try_out(estimator, self.settings["grid"])
        source = Path(inspect.getfile(estimator.load()))
        code = file_digest(source) + importlib.metadata.version("scikit-learn")
        return Abilities(stack, stack and is_linear, estimator.classifies(), code)

    def useful_threads(self, shape: Shape) -> int:
        return math.prod(map(len, self.settings["grid"].values()))

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        return cost.class_path(shape, self.useful_threads(shape), self._bytes_per_pair)

    @cached_property
    def _bytes_per_pair(self) -> float:
        from genofit.models.chunked.adapter import Estimator
        from genofit.models.chunked.search import bytes_per_pair

        return bytes_per_pair(
            Estimator.from_settings(self.name, self.settings), self.settings["grid"]
        )

    def fitter(
        self, study: Study, traits: Sequence[Trait], nesting: Nesting, tiling: Tiling
    ) -> "ChunkModel":
        from genofit.models.chunked.adapter import Estimator
        from genofit.models.chunked.search import Search

        estimator = Estimator.from_settings(self.name, self.settings)
        return Search(estimator, self.settings["grid"], study, traits, nesting)

    def describe(self, binary: bool) -> str:
        arguments = ", ".join(f"{key}={value!r}" for key, value in self.settings["params"].items())
        text, grid = (
            f"{self.settings['estimator']}({arguments})",
            " and ".join(self.settings["grid"]),
        )
        return f"{text} on each chunk" + f", with {grid} chosen within each training set" * bool(
            grid
        )
