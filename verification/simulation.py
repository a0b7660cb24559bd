"""One simulated study: its records, its config, and a fresh sample of the same population.

    liability = age + site + block + genetic value + permanent environment + error / √weight

A term is there only if the recipe has its feature. The trait is the liability, or its excess over
a threshold, or whether it passes one. Nothing but the genetic value depends on the genotypes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from genofit.in_process import Columns, StudyResults, run_study
from verification import genomes
from verification.features import Recipe, merged

TRAIT = "y"  # the one that is checked
TRAITS = (TRAIT, "z")
MODEL = "model"  # the config's name of the model that is checked

# The genetic value and the residual have a variance of 1 together, at a weight of 1.
HERITABILITIES = (0.15, 0.3, 0.5)
CAUSAL_COUNTS = (5, 50)
GENETIC_CORRELATIONS = (0.0, 0.4, 0.8)
RESIDUAL_CORRELATION = 0.6
PERMANENT_SHARE = 0.3  # of the residual variance, where records are repeated
N_SITES = 20
N_BLOCKS = 15
CONDITION_SD = 0.5  # of the effects of age, of the sites and of the blocks
WEIGHTS = (0.1, 1.9)  # equally common, so that their mean is 1
RECORD_COUNTS = (1, 2, 4)
FAMILY_SIZE = 10
N_GIVEN_FOLDS = 4  # a further, equal part is the test set
N_FRESH = 2000
FRESH_COPIES = 10  # each fresh genotype gets so many independent environments


@dataclass(frozen=True)
class Records:
    """Simulated records. Each array has a row for each."""

    individual: np.ndarray
    age: np.ndarray
    site: np.ndarray
    block: np.ndarray
    weight: np.ndarray
    liability: np.ndarray  # records × traits
    liability_at_mean_weight: np.ndarray  # the same, had every weight been 1


@dataclass(frozen=True)
class Sample:
    """Individuals of the population, and their records."""

    genotypes: np.ndarray  # individuals × variants
    genetic_value: np.ndarray  # individuals × traits
    records: Records


@dataclass(frozen=True)
class Simulation:
    """A study, and all that is true of it."""

    recipe: Recipe
    study: Sample
    fresh: Sample  # no fit ever sees its records
    family: np.ndarray  # of each of the study's individuals
    causal: np.ndarray  # the indices of the variants that have an effect
    seed: int  # for the config

    def trait_values(self, liability: np.ndarray) -> np.ndarray:
        """Return the values that are observed for these liabilities, as records × traits."""
        population = self.fresh.records.liability
        if self.recipe.prevalence:
            return (liability > np.quantile(population, 1 - self.recipe.prevalence, axis=0)) * 1.0
        if self.recipe.zero_share:
            threshold = np.quantile(population, self.recipe.zero_share, axis=0)
            return np.maximum(liability - threshold, 0)
        return liability

    def table(self) -> dict[str, np.ndarray]:
        """Return the study's table by column. "sample" has each record's row of the genotypes."""
        records = self.study.records
        values = self.trait_values(records.liability)
        group = self.family[records.individual] % (self.recipe.n_groups or 1)
        return {
            "sample": records.individual,
            **dict(zip(TRAITS, values.T, strict=True)),
            "age": records.age,
            "site": np.char.add("site", records.site.astype(str)),
            "block": np.char.add("block", records.block.astype(str)),
            "group": np.char.add("group", group.astype(str)),
            "weight": records.weight,
            "fold": records.individual % (N_GIVEN_FOLDS + 1),
        }

    def run(
        self,
        genotypes: np.ndarray | None = None,
        table: dict[str, np.ndarray] | None = None,
        config: dict[str, Any] | None = None,
    ) -> StudyResults:
        """Run genofit on the study, with any other genotypes or table, and any further config."""
        genotypes = self.study.genotypes if genotypes is None else genotypes
        settings = merged(config_of(self.recipe, table or self.table(), self.seed), config or {})
        return run_study(genotypes, settings, genomes.CHROMOSOME)


def simulate(
    recipe: Recipe, has_genetics: bool, population_seed: int, rng: np.random.Generator
) -> Simulation:
    """Return a new study of this recipe, with effects of its own."""
    population = genomes.population_of(recipe.population, recipe.genotypes, population_seed)
    family, fresh_family = _draw_families(recipe, rng)
    genotypes = population.draw(family, rng)
    fresh_genotypes = population.draw(fresh_family, rng)

    heritability = rng.choice(HERITABILITIES) if has_genetics else 0.0
    effects = _draw_effects(fresh_genotypes, heritability, rng)
    environment = Environment(
        recipe,
        residual_sd=np.sqrt(1 - heritability),
        site_effects=CONDITION_SD * rng.normal(size=(N_SITES, len(TRAITS))),
        block_effects=CONDITION_SD * rng.normal(size=(N_BLOCKS, len(TRAITS))),
    )
    individual = np.arange(recipe.n_samples)
    if recipe.has_repeats:
        individual = np.repeat(individual, rng.choice(RECORD_COUNTS, recipe.n_samples))
    value = genotypes @ effects
    records = environment.records(value, individual, permanent_level=individual, rng=rng)

    fresh_individual = np.tile(np.arange(N_FRESH), FRESH_COPIES)
    fresh_value = fresh_genotypes @ effects
    all_apart = np.arange(len(fresh_individual))
    fresh_records = environment.records(fresh_value, fresh_individual, all_apart, rng)
    return Simulation(
        recipe,
        study=Sample(genotypes, value, records),
        fresh=Sample(fresh_genotypes, fresh_value, fresh_records),
        family=family,
        causal=np.flatnonzero(effects[:, 0]),
        seed=int(rng.integers(2**31)),
    )


@dataclass(frozen=True)
class Environment:
    """All that is not genetic in a study's population."""

    recipe: Recipe
    residual_sd: float
    site_effects: np.ndarray  # sites × traits
    block_effects: np.ndarray  # blocks × traits

    def records(
        self,
        genetic_value: np.ndarray,
        individual: np.ndarray,
        permanent_level: np.ndarray,
        rng: np.random.Generator,
    ) -> Records:
        """Return a record for each entry of `individual`, which indexes the genetic values.

        Records with the same `permanent_level` share their permanent environment effect.
        """
        n_records = len(individual)
        age = rng.normal(size=n_records)
        site = rng.permutation(n_records) % N_SITES
        block = rng.permutation(n_records) % N_BLOCKS
        weight = rng.choice(WEIGHTS, n_records) if self.recipe.has_weights else np.ones(n_records)
        expected = genetic_value[individual]
        if self.recipe.has_covariates:
            expected += CONDITION_SD * age[:, None] + self.site_effects[site]
        if self.recipe.has_blocks:
            expected += self.block_effects[block]
        error = self.residual_sd * _correlated_normals(n_records, RESIDUAL_CORRELATION, rng)
        if self.recipe.has_heavy_tails:
            error = self.residual_sd * _standard_lognormal(error / self.residual_sd)
        if self.recipe.has_repeats:
            permanent = _correlated_normals(n_records, RESIDUAL_CORRELATION, rng)[permanent_level]
            expected += self.residual_sd * np.sqrt(PERMANENT_SHARE) * permanent
            error *= np.sqrt(1 - PERMANENT_SHARE)
        liability = expected + error / np.sqrt(weight)[:, None]
        return Records(individual, age, site, block, weight, liability, expected + error)


def config_of(recipe: Recipe, table: dict[str, np.ndarray], seed: int) -> dict[str, Any]:
    """Return the config that analyses a table as the recipe says."""
    arrays = {name: column for name, column in table.items() if name not in ("sample", "fold")}
    columns = Columns.of_samples(table["sample"], **arrays)
    model = dict(recipe.model)
    if recipe.is_joint:
        model = merged(model, {"params": {"joint": True}})
    else:
        model["traits"] = [TRAIT]
    config: dict[str, Any] = {
        "phenotypes": {
            "file": columns,
            "traits": list(TRAITS[: recipe.n_traits]),
            "repeated": recipe.has_repeats,
            "weights": "weight" if recipe.has_weights else None,
        },
        "covariates": {"random": ["block"] if recipe.has_blocks else []},
        "validation": {"seed": seed},
        "models": {MODEL: model},
    }
    if recipe.has_covariates:
        config["covariates"]["columns"] = ["age", "site"]
        config["covariates"]["file"] = None if recipe.has_repeats else columns
    if recipe.has_given_folds:
        config["validation"] |= _given_folds(table)
    return merged(config, recipe.config)


def _given_folds(table: dict[str, np.ndarray]) -> dict[str, Columns]:
    """Return the keys of `validation` that give the table's folds, with the last as a test set."""
    sample, first_record = np.unique(table["sample"], return_index=True)
    fold = table["fold"][first_record]
    is_test = fold == N_GIVEN_FOLDS
    return {
        "file": Columns.of_samples(sample[~is_test], fold=fold[~is_test]),
        "test": Columns.of_samples(sample[is_test]),
    }


def _draw_families(recipe: Recipe, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the family of each individual of the study, and of the fresh sample.

    Holding out whole families estimates the accuracy in new families, so the fresh sample then
    comes from others. Otherwise it comes from the study's own.
    """
    shuffled = rng.permutation(genomes.N_FAMILIES)
    own, others = np.split(shuffled, [recipe.n_samples // FAMILY_SIZE])
    fresh_families = others if recipe.n_groups else own
    return rng.choice(own, recipe.n_samples), rng.choice(fresh_families, N_FRESH)


def _draw_effects(
    genotypes: np.ndarray, heritability: float, rng: np.random.Generator
) -> np.ndarray:
    """Return effects per allele, as variants × traits, that give these genotypes that variance."""
    can_be_causal = np.setdiff1d(np.flatnonzero(genotypes.std(axis=0)), genomes.TRACE_VARIANTS)
    n_causal = rng.choice(CAUSAL_COUNTS)
    # One common variant is always causal, lest a few rare ones bear the whole heritability.
    commonest = genotypes.std(axis=0).argmax()
    causal = np.union1d(rng.choice(can_be_causal, n_causal - 1, replace=False), [commonest])
    effects = np.zeros((genomes.N_VARIANTS, len(TRAITS)))
    effects[causal] = _correlated_normals(len(causal), rng.choice(GENETIC_CORRELATIONS), rng)
    return effects * np.sqrt(heritability) / (genotypes @ effects).std(axis=0)


def _correlated_normals(count: int, correlation: float, rng: np.random.Generator) -> np.ndarray:
    """Return count × 2 standard normal values, whose columns have this correlation."""
    first, second = rng.normal(size=(2, count))
    return np.column_stack([first, correlation * first + np.sqrt(1 - correlation**2) * second])


def _standard_lognormal(normal: np.ndarray) -> np.ndarray:
    """Return the exponentials of standard normal values, scaled to mean 0 and variance 1."""
    return (np.exp(normal) - np.sqrt(np.e)) / np.sqrt(np.e * (np.e - 1))
