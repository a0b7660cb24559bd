"""The estimators of one chunk, as the workflow sees them.

The login node imports this module, so whatever needs numba, dask or scikit-learn is imported late.
"""

import importlib.metadata
import inspect
import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from genofit.costs import Cost, Shape, Tiling
from genofit.errors import ConfigError
from genofit.files import file_digest
from genofit.models.chunked import cost
from genofit.models.chunked.nesting import (
    MIN_FOLDS,
    Nesting,
    cross_validated,
    is_k_fold,
    needs_stack,
    plan_nesting,
)
from genofit.models.fit import Fit
from genofit.models.method import Abilities, Allowance, Method
from genofit.study.chunks import group_indices
from genofit.study.genotypes import Genotypes
from genofit.study.kinds import Binary, Quantitative
from genofit.study.splits import is_learnable
from genofit.study.study import Study
from genofit.study.trait import Trait

if TYPE_CHECKING:
    from genofit.models.chunked.adapter import Estimator
    from genofit.models.chunked.chunk_fit import ChunkModel

ALPHA_SCHEMA = {"anyOf": [{"enum": ["auto"]}, {"type": "number", "minimum": 0}], "default": "auto"}
DEFAULT_L1_RATIOS = {"l2": 0.0, "l1": 1.0, "elastic_net": 0.5}  # by penalty


class ChunkMethod(Method):
    """Fits each chunk alone. The workflow then stacks the chunks, unless `stack` is false."""

    revision = 3
    in_plain_words = "a set of small models, one for each run of neighbouring variants (chunk)"
    convergence_param: ClassVar[str] = "alpha"  # the one to raise when fits do not converge

    @abstractmethod
    def chunk_model(
        self, study: Study, traits: Sequence[Trait], nesting: Nesting, tiling: Tiling
    ) -> "ChunkModel":
        """Return what fits any one chunk to these traits, which have the same splits."""

    def as_fitted(self, trait: Trait) -> Trait:
        """Return the trait with the kind that the chunks' models take it for.

        A model that fits a binary trait's 0 and 1 as numbers takes it for a quantitative one.
        """
        return trait

    def abilities(self, traits: Sequence[Trait]) -> Abilities:
        """Return what the model gives, or refuse traits that its estimator cannot fit."""
        return Abilities(predicts=self.settings["stack"], has_weights=self.settings["stack"])

    def check_study(self, traits: Sequence[Trait], study: Study, shape: Shape) -> Abilities:
        """Return what the model gives, or refuse splits on which it cannot be fitted or stacked.

        Stacking regresses the trait on the chunks' predictions. It learns from nested training
        sets, which lack a further fold, so it needs enough folds and enough values in them.
        """
        for trait in traits:
            self._check_splits(trait)
        abilities = self.abilities(traits)
        if not self._is_nested(traits, shape.chunks):
            return abilities
        if shape.folds < MIN_FOLDS:
            raise ConfigError(
                "validation.folds",
                f"stacking the chunks of {self.name} needs {MIN_FOLDS} folds, and there are "
                f"{shape.folds}.\nUse more folds, or write `stack: false` under {self.key}.",
            )
        for trait in traits:
            self._check_nested_training_sets(trait)
        return abilities

    def chunk_writer(
        self, study: Study, traits: Sequence[Trait], n_chunks: int, tiling: Tiling
    ) -> Callable[[Genotypes, int, Path], None]:
        """Return a function that fits one chunk to all the traits, scores it and writes its file.

        That function takes the chunk's genotypes, its number from 1, and the file's path.
        """
        from genofit.models.chunked.writer import ChunkWriter

        is_nested = self._is_nested(traits, n_chunks)
        fitted_traits = []
        models = []
        for group in _grouped_by_splits(traits):
            splits = cross_validated(group[0].splits)
            members = [replace(self.as_fitted(trait), splits=splits) for trait in group]
            nesting = plan_nesting(splits.n_folds, nested=is_nested)
            models.append(self.chunk_model(study, members, nesting, tiling))
            fitted_traits += members
        return ChunkWriter(study, fitted_traits, models, with_arrays=self.settings["stack"]).write

    def stack(
        self,
        study: Study,
        trait: Trait,
        paths: Sequence[Path],
        chunk_variants: Sequence[np.ndarray],
        chromosomes: Mapping[str, np.ndarray],
    ) -> list[Fit]:
        """Return a genome-wide fit for each of the trait's splits, from the files of its chunks.

        `chunk_variants` has the indices of each chunk's variants, and `chromosomes` the indices of
        each chromosome's chunks. The final fit has the tables "chromosomes" and "drops".
        """
        from genofit.models.chunked.assemble import Assembler
        from genofit.models.chunked.chunk_file import StoredChunkFits

        validated_trait = replace(trait, splits=cross_validated(trait.splits))
        stored = StoredChunkFits(paths, trait.name)
        fits = Assembler(study, validated_trait, stored, chunk_variants, chromosomes).genome_fits()
        return fits if trait.splits.is_cross_validated else fits[-1:]

    def fit(
        self, genotypes: Genotypes, study: Study, traits: Sequence[Trait], allowance: Allowance
    ) -> list[list[Fit]]:
        """Fit every chunk in this process, and return each trait's stacked fits.

        With `stack: false` there are none, and the chunks' files in the folder are the only result.
        """
        chunk_variants = group_indices(genotypes.chunks)
        tiling = Tiling(allowance.tile_samples, len(traits))
        write_chunk = self.chunk_writer(study, traits, len(chunk_variants), tiling)
        paths = []
        for number, variants in enumerate(chunk_variants, start=1):
            path = allowance.folder / f"{number}.fit"
            write_chunk(genotypes.subset(variants), number, path)
            paths.append(path)
        if not self.settings["stack"]:
            return []
        contig_of_chunk = genotypes.contigs[[variants[0] for variants in chunk_variants]]
        chromosomes = {
            str(contig_of_chunk[chunks[0]]): chunks for chunks in group_indices(contig_of_chunk)
        }
        return [self.stack(study, trait, paths, chunk_variants, chromosomes) for trait in traits]

    def _is_nested(self, traits: Sequence[Trait], n_chunks: int) -> bool:
        """Return whether any trait is stacked, for which chunks need nested training sets."""
        return self.settings["stack"] and any(
            needs_stack(n_chunks, trait, self.as_fitted(trait).kind.name) for trait in traits
        )

    def _check_splits(self, trait: Trait) -> None:
        """Refuse any splits but plain k-fold cross-validation, or the final fit alone."""
        if trait.splits.is_cross_validated and not is_k_fold(trait.splits):
            raise ConfigError(
                f"{self.key}.estimator",
                f"{self.settings['estimator']} can only hold out and evaluate each fold in turn, "
                "and `validation` asks for other splits.\nUse `gblup`, which takes any splits, or "
                "validate by plain folds.",
            )

    def _check_nested_training_sets(self, trait: Trait) -> None:
        """Refuse a trait that cannot be learnt from one of the stack's nested training sets.

        The stack, which weights the chunks' predictions, learns from fits that lack both a split's
        held-out fold and further folds.
        """
        splits = trait.splits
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
    """The estimator `ridge`: a ridge regression on each chunk, solved from Gram matrices."""

    in_plain_words = "a set of ridge regressions, one for each run of neighbouring variants (chunk)"
    params: ClassVar[Mapping[str, Any]] = {"alpha": ALPHA_SCHEMA}

    def as_fitted(self, trait: Trait) -> Trait:
        """Return the trait as a quantitative one, since ridge fits any values as numbers."""
        return replace(trait, kind=Quantitative())

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        """Return the cost of fitting all chunks."""
        return cost.ridge(shape, tiling)

    def chunk_model(
        self, study: Study, traits: Sequence[Trait], nesting: Nesting, tiling: Tiling
    ) -> "ChunkModel":
        """Return the ridge regression of these traits on any one chunk."""
        from genofit.models.chunked.equations import ChunkProblem
        from genofit.models.chunked.ridge import Ridge

        problem = ChunkProblem(study, traits, nesting)
        return Ridge(problem, self.settings["params"]["alpha"], tiling)

    def describe(self, kinds: Collection[str]) -> str:
        """Return the report's words for the model and its penalty."""
        penalty = _describe_penalty(self.settings["params"])
        return f"a linear regression on each chunk, with {penalty}"


class LinearMethod(ChunkMethod):
    """The estimator `linear`: dask-ml's linear or logistic regression on each chunk."""

    in_plain_words = (
        "a set of penalised linear or logistic regressions, one for each run of neighbouring "
        "variants (chunk)"
    )
    params: ClassVar[Mapping[str, Any]] = {
        "alpha": ALPHA_SCHEMA,
        "penalty": {"enum": list(DEFAULT_L1_RATIOS), "default": "l2"},
        "l1_ratio": {"type": ["number", "null"], "minimum": 0, "maximum": 1, "default": None},
    }
    uses_dask = True

    def checked_settings(self) -> dict[str, Any]:
        """Return the settings with `l1_ratio` filled in, or refuse params that do not agree."""
        settings = super().checked_settings()
        params = settings["params"]
        if params["penalty"] != "l2" and params["alpha"] == "auto":
            problem = f"`penalty: {params['penalty']}` needs a number here, such as 50."
            raise ConfigError(f"{self.key}.params.alpha", problem)
        if params["l1_ratio"] is None:
            params["l1_ratio"] = DEFAULT_L1_RATIOS[params["penalty"]]
        elif params["penalty"] != "elastic_net":
            problem = "is for `penalty: elastic_net`. Add that, or remove it."
            raise ConfigError(f"{self.key}.params.l1_ratio", problem)
        return settings

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        """Return the cost of fitting all chunks."""
        return cost.linear(shape, tiling, sparse=self.settings["params"]["l1_ratio"] > 0)

    def chunk_model(
        self, study: Study, traits: Sequence[Trait], nesting: Nesting, tiling: Tiling
    ) -> "ChunkModel":
        """Return dask-ml's regression of these traits on any one chunk."""
        from genofit.models.chunked.equations import ChunkProblem
        from genofit.models.chunked.linear import Linear

        params = self.settings["params"]
        problem = ChunkProblem(study, traits, nesting)
        return Linear(problem, params["alpha"], tiling, l1_ratio=params["l1_ratio"])

    def describe(self, kinds: Collection[str]) -> str:
        """Return the report's words for the model and its penalty."""
        regression = "a linear regression"
        if Binary.name in kinds:
            regression += " (logistic for binary traits)"
        penalty = _describe_penalty(self.settings["params"])
        return f"{regression} by dask-ml on each chunk, with {penalty}"


class ClassPathMethod(ChunkMethod):
    """Any scikit-learn-style estimator, named by its class path."""

    uses_dask = True
    knows_its_memory = False
    convergence_param = "max_iter"

    def checked_settings(self) -> dict[str, Any]:
        """Return the settings with a list for each argument of the grid, or refuse a bad grid."""
        grid = {}
        for argument, values in self.settings["grid"].items():
            key = f"{self.key}.grid.{argument}"
            if values == []:
                raise ConfigError(key, "the list is empty. Give values to try.")
            if argument in self.settings["params"]:
                raise ConfigError(key, "is also under params. Keep one of the two.")
            grid[argument] = values if isinstance(values, list) else [values]
        return {**self.settings, "grid": grid}

    def as_fitted(self, trait: Trait) -> Trait:
        """Return the trait as it is for a classifier, and as a quantitative one for a regressor."""
        return trait if self._estimator.classifies else replace(trait, kind=Quantitative())

    def abilities(self, traits: Sequence[Trait]) -> Abilities:
        """Try the estimator on made-up data, and return what it gives. Refuse one that fails."""
        from genofit.models.chunked.trial import try_out

        estimator = self._estimator
        quantitative = [trait.name for trait in traits if trait.kind.name != Binary.name]
        if estimator.classifies and quantitative:
            raise ConfigError(
                f"{self.key}.traits",
                f'{estimator.class_path} is a classifier, and "{quantitative[0]}" is '
                "quantitative.\nList only binary traits here, or choose a regressor.",
            )
        is_linear = try_out(estimator, self.settings["grid"])
        source = Path(inspect.getfile(estimator.model_class))
        return Abilities(
            predicts=self.settings["stack"],
            has_weights=self.settings["stack"] and is_linear,
            code=file_digest(source) + importlib.metadata.version("scikit-learn"),
        )

    def useful_threads(self, shape: Shape) -> int:
        """Return the number of the grid's choices, as they are tried side by side."""
        return self._n_choices

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        """Return a guess at the cost of fitting all chunks."""
        return cost.class_path(shape, self._n_choices, self._bytes_per_pair)

    def chunk_model(
        self, study: Study, traits: Sequence[Trait], nesting: Nesting, tiling: Tiling
    ) -> "ChunkModel":
        """Return the estimator's grid search for these traits on any one chunk."""
        from genofit.models.chunked.search import Search

        return Search(self._estimator, self.settings["grid"], study, traits, nesting)

    def describe(self, kinds: Collection[str]) -> str:
        """Return the report's words for the estimator, its params and its grid."""
        arguments = ", ".join(f"{key}={value!r}" for key, value in self.settings["params"].items())
        text = f"{self.settings['estimator']}({arguments}) on each chunk"
        if self.settings["grid"]:
            searched = " and ".join(self.settings["grid"])
            text += f", with {searched} chosen within each training set"
        return text

    @property
    def _n_choices(self) -> int:
        """How many combinations of arguments the grid has."""
        return math.prod(len(values) for values in self.settings["grid"].values())

    @cached_property
    def _estimator(self) -> "Estimator":
        """The estimator that the settings describe."""
        from genofit.models.chunked.adapter import load_estimator

        settings = self.settings
        return load_estimator(
            self.key, settings["estimator"], settings["params"], settings["scoring"]
        )

    @cached_property
    def _bytes_per_pair(self) -> float:
        """The memory that a fit takes for each pair of samples, as trial fits show it."""
        from genofit.models.chunked.trial import bytes_per_pair

        return bytes_per_pair(self._estimator, self.settings["grid"])


def _grouped_by_splits(traits: Sequence[Trait]) -> list[list[Trait]]:
    """Return the traits in groups, within each of which `splits` is one and the same object."""
    groups: dict[int, list[Trait]] = {}
    for trait in traits:
        groups.setdefault(id(trait.splits), []).append(trait)
    return list(groups.values())


def _describe_penalty(params: Mapping[str, Any]) -> str:
    """Return the report's words for the penalty that the params of `ridge` or `linear` ask for."""
    alpha = params["alpha"]
    l1_ratio = params.get("l1_ratio", 0)
    if alpha == "auto":
        return "a ridge penalty set by restricted likelihood in each training set"
    if alpha == 0:
        return "no penalty"
    if l1_ratio == 0:
        return f"a ridge penalty of {alpha:g}"
    if l1_ratio == 1:
        return f"a lasso penalty of {alpha:g}"
    return f"an elastic-net penalty of {alpha:g} and an l1 ratio of {l1_ratio:g}"
