"""Compiled passes over a pedigree, in which parents come before their offspring.

    A = L D L'

L passes half of each parent's value to its offspring, and the diagonal D holds the variances of
Mendelian sampling. So a product with A is one pass up the pedigree and one down (Colleau 2002,
Genetics Selection Evolution 34:409). `parents` is individuals × 2, with -1 for an unknown one.
"""

import numpy as np

from genofit.compiled import kernel

# After some 20 generations of selfing, an offspring is its parent but for this. It keeps A regular.
LEAST_MENDELIAN_VARIANCE = 1e-6


@kernel()
def multiply_in_place(
    parents: np.ndarray, variances: np.ndarray, ancestors: np.ndarray, vectors: np.ndarray
) -> None:
    """Replace the vectors, which are individuals × any number, by A times them.

    `variances` is D. The vectors are 0 outside `ancestors`, the ascending positions of a set of
    individuals that holds all its own ancestors.
    """
    for child in ancestors[::-1]:
        for parent in parents[child]:
            if parent >= 0:
                _add_half(vectors[parent], vectors[child])
    for individual in ancestors:
        for column in range(vectors.shape[1]):
            vectors[individual, column] *= variances[individual]
    for child in range(len(parents)):
        for parent in parents[child]:
            if parent >= 0:
                _add_half(vectors[child], vectors[parent])


@kernel(inline="always")
def _add_half(target: np.ndarray, source: np.ndarray) -> None:
    for column in range(len(target)):
        target[column] += 0.5 * source[column]


@kernel()
def inbreeding_and_variances(
    parents: np.ndarray, offspring: np.ndarray, family_starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each individual's inbreeding coefficient, and its Mendelian sampling variance.

    `offspring` lists those with two known parents, in the order of their first parents, which are
    called sires here. A sire's offspring begin at each entry of `family_starts`, whose last entry
    is their end. An offspring's inbreeding is half of its parents' relationship, so each sire's
    column of A is computed, though only among its own and its mates' ancestors.
    """
    n_individuals = len(parents)
    inbreeding = np.zeros(n_individuals)
    relationship = np.zeros(n_individuals)
    traced = np.empty(n_individuals, np.int64)
    stack = np.empty(n_individuals, np.int64)
    is_traced = np.zeros(n_individuals, np.bool_)
    for family in range(len(family_starts) - 1):
        children = offspring[family_starts[family] : family_starts[family + 1]]
        n_of_sire = _trace(parents, parents[children[0], 0], traced, 0, is_traced, stack)
        n_traced = n_of_sire
        for child in children:
            n_traced = _trace(parents, parents[child, 1], traced, n_traced, is_traced, stack)
        _relate_to_sire(parents, inbreeding, traced[:n_traced], n_of_sire, relationship)
        for child in children:
            inbreeding[child] = 0.5 * relationship[parents[child, 1]]
        for individual in traced[:n_traced]:
            relationship[individual] = 0
            is_traced[individual] = False
    variances = np.empty(n_individuals)
    for individual in range(n_individuals):
        variances[individual] = _mendelian_variance(parents, inbreeding, individual)
    return inbreeding, variances


@kernel()
def _trace(
    parents: np.ndarray,
    start: int,
    traced: np.ndarray,
    n_traced: int,
    is_traced: np.ndarray,
    stack: np.ndarray,
) -> int:
    """Append `start` and its untraced ancestors to `traced`, parents first. Return the count."""
    if is_traced[start]:
        return n_traced
    top = 0
    stack[top] = start
    while top >= 0:
        individual = stack[top]
        for parent in parents[individual]:
            if parent >= 0 and not is_traced[parent]:
                top += 1
                stack[top] = parent
                break
        else:
            top -= 1
            is_traced[individual] = True
            traced[n_traced] = individual
            n_traced += 1
    return n_traced


@kernel()
def _relate_to_sire(
    parents: np.ndarray,
    inbreeding: np.ndarray,
    traced: np.ndarray,
    n_of_sire: int,
    relationship: np.ndarray,
) -> None:
    """Set the entries of `relationship`, which were 0, to the traced individuals' with the sire.

    The first `n_of_sire` of the traced are the sire's ancestors, and last of those the sire.
    """
    relationship[traced[n_of_sire - 1]] = 1
    for child in traced[:n_of_sire][::-1]:
        for parent in parents[child]:
            if parent >= 0:
                relationship[parent] += 0.5 * relationship[child]
        relationship[child] *= _mendelian_variance(parents, inbreeding, child)
    for child in traced:
        for parent in parents[child]:
            if parent >= 0:
                relationship[child] += 0.5 * relationship[parent]


@kernel(inline="always")
def _mendelian_variance(parents: np.ndarray, inbreeding: np.ndarray, individual: int) -> float:
    """Return the variance of an individual's value, given those of its known parents."""
    variance = 1.0
    for parent in parents[individual]:
        if parent >= 0:
            variance -= 0.25 * (1 + inbreeding[parent])
    return max(variance, LEAST_MENDELIAN_VARIANCE)
