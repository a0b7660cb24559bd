"""Turning what a file holds into copies of one allele."""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np

STEPS = 128  # a store keeps a dosage in so many parts of a copy; a power of 2 is exact in floats
NEAR = 0.1  # a dosage this close to a whole number is a call, as in plink2
SLACK = 0.01  # files round their dosages


def dtype_of(holds: str) -> type:
    return np.int8 if holds == "calls" else np.float32


def to_steps(dosages: np.ndarray) -> np.ndarray:
    """As int16, with -1 where missing."""
    scaled = np.multiply(dosages, STEPS, dtype=np.float32)
    return np.maximum(np.rint(scaled, out=scaled), -1, out=scaled).astype(np.int16)


def nearest_calls(dosages: np.ndarray) -> np.ndarray:
    calls = np.rint(dosages)
    return np.where(np.abs(dosages - calls) <= NEAR + 1e-6, calls, -1)


@cache
def genotype_copies(n_alleles: int, ploidy: int) -> np.ndarray:
    """Genotypes × alleles, in the order that VCF and BGEN give probabilities."""
    genotypes = combinations_with_replacement(range(n_alleles), ploidy)
    ordered = sorted(genotypes, key=lambda alleles: alleles[::-1])
    return np.array([np.bincount(each, minlength=n_alleles) for each in ordered], np.float32)
