"""The `gblup` and `blend` estimators, as the workflow sees them."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from genofit.costs import SCIPY_MB, SMALLEST_TILES, Cost, Shape, Tiling
from genofit.errors import ConfigError
from genofit.models.bayes.method import BayesMethod
from genofit.models.fit import Fit
from genofit.models.gblup.confounding import warn_of_families
from genofit.models.gblup.costs import SPARE_MB, largest_system, mixed_model_cost
from genofit.models.kinship import with_ungenotyped
from genofit.models.method import Abilities, Allowance, GenomeMethod
from genofit.models.pedigree.costs import fitting_cost
from genofit.study.genotypes import Genotypes
from genofit.study.splits import is_learnable
from genofit.study.study import Study
from genofit.study.trait import Trait

if TYPE_CHECKING:  # it imports SciPy, which the login node is spared
    from genofit.models.gblup.term import Genetics

MAX_JOINT_TRAITS = 40
MAX_LEVELS = 5000  # of all random columns together
MAX_OBSERVATIONS = 40_000  # whatever the memory, since time grows with their cube
OBSERVATIONS_PER_THREAD = 1000
MOST_THREADS = 16
FEWEST_BLEND_THREADS = 3  # `bayes` can use these however small the mixed model is


class GblupMethod(GenomeMethod):
    """A mixed model on genomic relationships, or on Gaussian kernels of them."""

    revision = 2
    in_plain_words = (
        "a mixed model (GBLUP), which predicts a sample from those that resemble it genetically"
    )
    params: ClassVar[Mapping[str, Any]] = {
        "kernel": {"enum": ["additive", "gaussian"], "default": "additive"},
        "joint": {"type": "boolean", "default": False},
    }
    uses_kinship = True
    takes_records = True
    takes_hybrids = True

    @property
    def has_additive(self) -> bool:
        """Whether the model has breeding values, and so weights."""
        return bool(self.settings["params"]["kernel"] == "additive")

    @property
    def has_gaussian(self) -> bool:
        """Whether the model has Gaussian kernels."""
        return not self.has_additive

    @property
    def is_joint(self) -> bool:
        """Whether it fits all its traits as one model."""
        return bool(self.settings["params"].get("joint"))

    def check_study(self, traits: Sequence[Trait], study: Study, shape: Shape) -> Abilities:
        """Return what the model gives, or refuse its number of joint traits or of random levels."""
        if self.is_joint and not 2 <= len(traits) <= MAX_JOINT_TRAITS:
            raise ConfigError(
                f"{self.key}.params.joint",
                f"takes 2 to {MAX_JOINT_TRAITS} traits, and the model has {len(traits):,}.\nList "
                f"them in `{self.key}.traits`, make them with `phenotypes.split_by`, or remove it.",
            )
        if self.is_joint:
            self._refuse_unlike_splits(traits)
        if shape.levels > MAX_LEVELS:
            raise ConfigError(
                "covariates.random",
                f"these columns have {shape.levels:,} levels, and {self.name} takes {MAX_LEVELS:,}."
                "\nLeave out the finest. A sample's permanent environment effect needs no column.",
            )
        if shape.pedigree and not self.has_additive:
            raise ConfigError(
                f"{self.key}.params.kernel",
                "a Gaussian kernel cannot honour `pedigree`.\nRemove this key, or use `blend`, "
                "which has such kernels beside its single-step breeding values.",
            )
        if shape.lines and not self.has_additive:
            raise ConfigError(
                f"{self.key}.params.kernel",
                "a Gaussian kernel cannot honour `phenotypes.parents`.\nRemove this key: the "
                "specific combining ability is the hybrids' non-additive part.",
            )
        return Abilities(has_weights=self.has_additive and not shape.lines, saved=True)

    def _refuse_unlike_splits(self, traits: Sequence[Trait]) -> None:
        """Refuse to fit traits as one model if they cannot all be learnt in the same splits."""
        first, *others = traits
        for trait in others:
            if trait.splits.fits != first.splits.fits:
                raise ConfigError(
                    f"{self.key}.params.joint",
                    f'"{first.name}" and "{trait.name}" were not first measured in the same level '
                    f"of `validation.environment`.\nList in `{self.key}.traits` only traits that "
                    "were, or remove `joint`.",
                )

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        """Return the cost of fitting `shape.traits` traits. Tiles and threads do not change it."""
        # That is three Gaussians, two of them and the genomic term, or two GCAs and the SCA.
        n_dense_terms = 3 if self.has_gaussian or shape.lines else 1
        cost = mixed_model_cost(shape, n_dense_terms, is_joint=self.is_joint)
        return cost.plus(fitting_cost(shape))

    def check_memory(self, shape: Shape, limit_mb: float) -> None:
        """Refuse a study whose matrices are too large, and say what size would fit.

        The size is the number of samples or, if greater, of the trait values that are solved for at
        once. `limit_mb` is the memory that a job can have.
        """
        needed_mb = self.cost(shape, SMALLEST_TILES, threads=1).memory_mb
        size = max(shape.samples, largest_system(shape, self.is_joint))
        if needed_mb <= limit_mb and size <= MAX_OBSERVATIONS:
            return
        # All but a constant part of the memory grows with the square of the size.
        constant_mb = SCIPY_MB + SPARE_MB
        affordable_share = max(limit_mb - constant_mb, 0) / (needed_mb - constant_mb)
        largest_size = int(min(MAX_OBSERVATIONS, size * math.sqrt(affordable_share)))
        noun = "values" if size > shape.samples else "samples"
        to_reduce = "traits" if size > shape.samples else "samples"
        remedy = "Use `bayes`, which takes any number, or select"
        if shape.lines:
            remedy = "Untested hybrids do not count. Select"
        elif shape.pedigree:
            remedy = "Those who are only in the pedigree do not count. Select"
        raise ConfigError(
            self.key,
            f"{self.settings['estimator']} holds {noun} × {noun} matrices. {size:,} {noun} need "
            f"{needed_mb / 1000:,.1f} GB; with the {limit_mb / 1000:,.1f} GB that a job can have, "
            f"it takes about {largest_size // 100 * 100:,}.\n{remedy} fewer {to_reduce}.",
        )

    def most_together(self, shape: Shape) -> int:
        """Return how many traits make a batch: all of a joint model's, and otherwise one."""
        return shape.traits if self.is_joint else 1

    def useful_threads(self, shape: Shape) -> int:
        """Return how many CPUs the largest matrices can keep busy."""
        threads = largest_system(shape, self.is_joint) // OBSERVATIONS_PER_THREAD
        return int(np.clip(threads, 1, MOST_THREADS))

    def fit(
        self, genotypes: Genotypes, study: Study, traits: Sequence[Trait], allowance: Allowance
    ) -> Iterator[list[Fit]]:
        """Yield for each trait a fit for each of its splits."""
        from genofit.models.gblup.fit import fit_gblup

        genetics = self._load_genetics(study, allowance)
        traits_of_models = [traits] if self.is_joint else [[trait] for trait in traits]
        # This comes after the import, as the limit reaches only the libraries that are loaded.
        with threadpool_limits(allowance.threads):
            for traits_of_model in traits_of_models:
                for fits in fit_gblup(genotypes, study, traits_of_model, genetics):
                    yield _with_pedigree_only(fits, genetics)

    def _load_genetics(self, study: Study, allowance: Allowance) -> "Genetics":
        """Return all individuals' relationships, and warn if families could mislead a kernel."""
        from genofit.models.gblup.term import Genetics

        kinship = allowance.load_kinship()
        if study.individuals.hybrids:  # they have terms of their own, in place of these two kinds
            return Genetics(kinship, has_additive=False, has_gaussian=False)
        if self.has_gaussian:
            warn_of_families(self.name, kinship, study)
        return Genetics(
            with_ungenotyped(kinship, len(study.individuals)),
            has_additive=self.has_additive,
            has_gaussian=self.has_gaussian,
            single_step=allowance.load_single_step() if allowance.load_single_step else None,
        )

    def fit_joint_baseline(self, study: Study, traits: Sequence[Trait]) -> list[list[Fit]] | None:
        """Return each trait's baseline: its fits by the joint model without genetics.

        Return None unless the model is joint, and a held-out individual trains another trait. Only
        then can the traits' correlated residuals predict it without any genotypes.
        """
        if not (self.is_joint and _held_out_individuals_train_other_traits(study, traits)):
            return None
        from genofit.models.gblup.baseline import fit_without_genetics

        return fit_without_genetics(study, traits)

    def describe(self, kinds: Collection[str]) -> str:
        """Return words for the report, to follow "The model was"."""
        matrix = "the genomic relationship matrix (GBLUP)"
        if self.has_gaussian:
            matrix = "a mixture of three Gaussian kernels of genomic distance"
        text = f"a mixed model on {matrix}, with variances by REML within each training set"
        if self.is_joint:
            text += (
                ", fitted to all its traits at once with genetic and residual covariances "
                "learnt by stochastic EM"
            )
        return text


class BlendMethod(GblupMethod):
    """A mixed model with additive and Gaussian terms, whose additive values `bayes` improves."""

    revision = 3
    in_plain_words = "a mixed model that also allows for large effects, dominance and interactions"
    builds_on = (BayesMethod,)
    params: ClassVar[Mapping[str, Any]] = {}
    uses_labels = True
    takes_hybrids = False

    @property
    def has_additive(self) -> bool:
        return True

    @property
    def has_gaussian(self) -> bool:
        return True

    def check_study(self, traits: Sequence[Trait], study: Study, shape: Shape) -> Abilities:
        """Return what the model gives, or refuse a trait that too few genotyped samples have."""
        for trait in traits:
            if not _is_learnable_from_genotyped(trait, study):
                raise ConfigError(
                    self.key,
                    f'blend needs genotyped samples with records, and too few have "{trait.name}".'
                    "\nUse `gblup`, which learns from their relatives' records alone.",
                )
        return super().check_study(traits, study, shape)

    def cost(self, shape: Shape, tiling: Tiling, threads: int) -> Cost:
        """Return the cost of the full mixed model, a plain GBLUP and `bayes`, trait by trait.

        The times add up. So does the memory, less a rough allowance for what both estimates
        include: the loaded libraries, and some room for temporary arrays.
        """
        full_model = super().cost(shape, tiling, threads)
        one_trait_at_a_time = Tiling(tiling.samples, traits=1)
        bayes = BayesMethod(self.name, self.settings).cost(shape, one_trait_at_a_time, threads)
        plain_gblup_seconds = full_model.seconds / 2
        counted_twice_mb = SCIPY_MB + SPARE_MB / 2
        return Cost(
            seconds=full_model.seconds + plain_gblup_seconds + bayes.seconds,
            memory_mb=full_model.memory_mb + bayes.memory_mb - counted_twice_mb,
            disk_mb=full_model.disk_mb,
            scratch_mb=bayes.scratch_mb,
            start_seconds=3,
        )

    def useful_threads(self, shape: Shape) -> int:
        """Return how many CPUs either the mixed model or `bayes` can keep busy."""
        return max(FEWEST_BLEND_THREADS, super().useful_threads(shape))

    def fit(
        self, genotypes: Genotypes, study: Study, traits: Sequence[Trait], allowance: Allowance
    ) -> Iterator[list[Fit]]:
        """Yield for each trait a fit for each of its splits.

        Each is a mixed model on the relationship matrix, whose additive effects are then corrected
        by the Gibbs sampler of `bayes`.
        """
        from genofit.models.gblup.blend import fit_blend

        genetics = self._load_genetics(study, allowance)  # the genomic relationships
        # This comes after the import, as the limit reaches only the libraries that are loaded.
        with threadpool_limits(allowance.threads):
            for number, trait in enumerate(traits):
                # The sampler resumes from what is in its folder, so each trait gets its own.
                trait_allowance = replace(allowance, folder=allowance.folder / str(number))
                fits = fit_blend(genotypes, study, trait, genetics, trait_allowance)
                yield _with_pedigree_only(fits, genetics)

    def describe(self, kinds: Collection[str]) -> str:
        """Return words for the report, to follow "The model was"."""
        return (
            "built in two stages. The first was a mixed model, fitted by REML, with the genomic "
            "relationship matrix for additive effects, and two Gaussian kernels of genomic "
            "distance for non-additive ones. A search then tested single variants for dominance, "
            "and pairs of variants for interaction. Those terms that were significant after "
            "Bonferroni's correction became fixed effects. In the second stage, the trait was "
            "adjusted for the first stage's non-genetic effects and interactions, and predicted "
            "twice: by a Bayesian regression that allows large effects, and by GBLUP, which does "
            "not. Each sample's Bayesian prediction less its GBLUP prediction was added to both "
            "its breeding value and its genetic value from the first stage. Both stages were "
            "repeated within each training set"
        )


def _with_pedigree_only(fits: list[Fit], genetics: "Genetics") -> list[Fit]:
    """Return a trait's fits, with values in the final one for those only in any pedigree."""
    if genetics.single_step is None:
        return fits
    from genofit.models.pedigree.pedigree_only import with_pedigree_only

    mean_self_related = genetics.kinship.diagonal().mean()
    return [*fits[:-1], with_pedigree_only(fits[-1], genetics.single_step, mean_self_related)]


def _is_learnable_from_genotyped(trait: Trait, study: Study) -> bool:
    """Return whether every training set has enough genotyped individuals with the trait."""
    n_genotyped = study.individuals.n_genotyped
    if n_genotyped == len(study.individuals):
        return True  # as the study's own checks have shown
    for split in range(trait.splits.n_fits):
        training_values = np.where(trait.training_rows(split), trait.values, np.nan)
        means = study.individual_means(training_values)[:n_genotyped]
        if not is_learnable(means[~np.isnan(means)]):
            return False
    return True


def _held_out_individuals_train_other_traits(study: Study, traits: Sequence[Trait]) -> bool:
    """Return whether any fit is evaluated on an individual that trains another trait in it."""
    predicting_fits = [trait.predicting_fit() for trait in traits]
    for split in range(traits[0].splits.n_fits):
        training_rows = [trait.training_rows(split) for trait in traits]
        trains_trait = np.array([study.individuals_with(rows) for rows in training_rows])
        for index, trait in enumerate(traits):
            is_evaluated = trait.has_value & (predicting_fits[index] == split)
            is_held_out = study.individuals_with(is_evaluated & ~training_rows[index])
            trains_other_trait = np.delete(trains_trait, index, axis=0).any(axis=0)
            if np.any(is_held_out & trains_other_trait):
                return True
    return False
