"""A simulated herd with a pedigree, and the textbook's dense single-step to compare with.

The reference shares no formula with genofit. It builds A row by row, takes H from its inverse
(Aguilar et al. 2010), and solves Henderson's equations for everyone in the pedigree.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from genofit.in_process import Columns, StudyResults, run_study
from genofit.models.fit import Fit

N_SIRES = 8  # in each generation
HERITABILITY = 0.4
PEDIGREE_SHARE = 0.05


@dataclass(frozen=True)
class Herd:
    """Animals in order of birth. Each array has an entry or a row for each."""

    parents: np.ndarray  # animals × 2, with -1 where the pedigree does not say
    calls: np.ndarray  # animals × variants; known to genofit only for the genotyped
    breeding_value: np.ndarray  # among founders, its expected mean is 0 and its variance h²
    trait: np.ndarray  # NaN without a record
    is_genotyped: np.ndarray

    @property
    def names(self) -> np.ndarray:
        """Each animal's ID. The genotyped come first in its numbering, as `run_study` has it."""
        number = np.argsort(np.argsort(~self.is_genotyped, kind="stable"))
        return np.array([f"s{index}" for index in number], object)

    def pedigree(self) -> dict[str, np.ndarray]:
        """Return the columns of the pedigree's table, youngest first."""
        sire, dam = np.append(self.names, "0")[self.parents].T
        return {"animal": self.names[::-1], "sire": sire[::-1], "dam": dam[::-1]}

    def settings(self, estimator: str = "gblup", **columns: np.ndarray) -> dict[str, Any]:
        """Return the config of a single-step run. `columns` add to the records, or replace y."""
        records = Columns({"IID": self.names, "y": self.trait, **columns})
        return {
            "pedigree": Columns(self.pedigree()),
            "phenotypes": {"file": records, "traits": ["y"]},
            "models": {"model": {"estimator": estimator}},
        }

    def run(self, settings: dict[str, Any]) -> StudyResults:
        """Run a config on the genotypes that genofit may know."""
        return run_study(self.calls[self.is_genotyped], settings)

    def column(self, results: StudyResults, name: str, fit: Fit | None = None) -> np.ndarray:
        """Return an attribute of the final fit for every animal, with NaN for one that has none."""
        fit = fit or results.result("model", "y").final_fit
        value_of = dict(zip(results.design.names.iid, getattr(fit, name), strict=True))
        if results.design.pedigree and fit.pedigree_only:
            listed_names = results.design.pedigree.listed_names
            value_of |= zip(listed_names, getattr(fit.pedigree_only, name), strict=True)
        return np.array([value_of.get(animal, np.nan) for animal in self.names])


def simulate_herd(
    rng: np.random.Generator,
    per_generation: int = 60,
    n_variants: int = 300,
    n_generations: int = 5,
) -> Herd:
    """Return a herd in which about half have records, and two fifths genotypes.

    The youngest generation has no records. A few animals are selfed, and a few parents unrecorded.
    """
    frequency = rng.uniform(0.1, 0.9, n_variants)
    calls = rng.binomial(2, frequency, (per_generation, n_variants))
    parents = np.full((per_generation, 2), -1)
    for _ in range(n_generations - 1):
        previous = np.arange(len(calls) - per_generation, len(calls))
        sires = rng.choice(previous[:N_SIRES], per_generation)
        matings = np.column_stack([sires, rng.choice(previous, per_generation)])
        calls = np.vstack([calls, rng.binomial(1, calls[matings] / 2).sum(axis=1)])
        parents = np.vstack([parents, np.where(rng.random(matings.shape) < 0.03, -1, matings)])
    effects = rng.normal(size=n_variants)
    founders_variance = 2 * frequency * (1 - frequency) @ effects**2
    value = (calls - 2 * frequency) @ effects * np.sqrt(HERITABILITY / founders_variance)
    trait = 10 + value + rng.normal(0, np.sqrt(1 - HERITABILITY), len(value))
    trait[rng.random(len(value)) < 0.35] = np.nan
    trait[-per_generation:] = np.nan
    return Herd(parents, calls.astype(float), value, trait, rng.random(len(value)) < 0.4)


def tabular_relationships(parents: np.ndarray) -> np.ndarray:
    """Return A by the tabular method. Parents must come before their offspring."""
    n_animals = len(parents)
    matrix = np.zeros((n_animals + 1, n_animals + 1))  # the last is the unknown parent, -1
    for animal, (sire, dam) in enumerate(parents):
        matrix[animal, :animal] = (matrix[sire, :animal] + matrix[dam, :animal]) / 2
        matrix[:animal, animal] = matrix[animal, :animal]
        matrix[animal, animal] = 1 + matrix[sire, dam] / 2
    return matrix[:-1, :-1]


def inverse_of_h(
    parents: np.ndarray,
    calls: np.ndarray,
    is_genotyped: np.ndarray,
    newcomer: int | np.ndarray | None = None,
) -> np.ndarray:
    """Return H⁻¹ for all animals. A `newcomer` is genotyped too, but leaves G's scale as it was."""
    by_pedigree = tabular_relationships(parents)
    genotyped = np.flatnonzero(is_genotyped)
    varying = calls[:, np.nanstd(calls[genotyped], axis=0) > 0]
    z = (varying - np.nanmean(varying[genotyped], axis=0)) / np.nanstd(varying[genotyped], axis=0)
    genomic = z @ z.T / z.shape[1]

    block = np.ix_(genotyped, genotyped)
    means = [[1, genomic[block].diagonal().mean()], [1, genomic[block].mean()]]
    wanted = [by_pedigree[block].diagonal().mean(), by_pedigree[block].mean()]
    shift, slope = np.linalg.solve(means, wanted)
    blended = (1 - PEDIGREE_SHARE) * (shift + slope * genomic) + PEDIGREE_SHARE * by_pedigree

    if newcomer is not None:
        genotyped = np.union1d(genotyped, newcomer)
        block = np.ix_(genotyped, genotyped)
    inverse = np.linalg.inv(by_pedigree)
    inverse[block] += np.linalg.inv(blended[block]) - np.linalg.inv(by_pedigree[block])
    return inverse


def variance_ratio(h_inverse: np.ndarray, trait: np.ndarray, design: np.ndarray) -> float:
    """Return the REML ratio of the error's variance to the genetic one, by a search in one line."""
    from scipy.linalg import null_space
    from scipy.optimize import minimize_scalar

    recorded = np.flatnonzero(~np.isnan(trait))
    contrasts = null_space(design[recorded].T)
    among_recorded = np.linalg.inv(h_inverse)[np.ix_(recorded, recorded)]
    eigenvalues, directions = np.linalg.eigh(contrasts.T @ among_recorded @ contrasts)
    squares = (directions.T @ contrasts.T @ trait[recorded]) ** 2

    def deviance(log_ratio: float) -> float:
        variances = eigenvalues + np.exp(log_ratio)
        return float(np.log(variances).sum() + len(squares) * np.log(np.sum(squares / variances)))

    best = minimize_scalar(deviance, bounds=(-12, 12), options={"xatol": 1e-8})
    return float(np.exp(best.x))


def solve_henderson(
    h_inverse: np.ndarray, trait: np.ndarray, design: np.ndarray, ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return every animal's breeding value and its reliability. `design` has a row for each."""
    is_recorded = ~np.isnan(trait)
    n_fixed = design.shape[1]
    incidence = np.hstack([design, np.eye(len(trait))])[is_recorded]
    equations = incidence.T @ incidence
    equations[n_fixed:, n_fixed:] += ratio * h_inverse
    inverse = np.linalg.inv(equations)
    solutions = inverse @ incidence.T @ trait[is_recorded]
    unexplained = ratio * inverse.diagonal()[n_fixed:] / np.linalg.inv(h_inverse).diagonal()
    return solutions[n_fixed:], 1 - unexplained
