"""The time and memory that listing the hybrids of some lines is expected to take."""

from genofit.costs import FLOAT32_BYTES, FLOAT64_BYTES, MB, SCIPY_MB, Cost
from genofit.study.hybrids import MAX_LISTED_PAIRS

WORKING_MB = 200  # for the arrays of a batch of pairs, and the names of the listed ones


def pairing_cost(n_lines: int, n_parents: int, n_trained: int, n_traits: int) -> Cost:
    """Return the cost of valuing every pair of lines, and of writing those that are listed.

    `n_parents` of the lines are the parents of the `n_trained` training hybrids.
    """
    seconds_per_pair = 1e-7 + 1e-10 * n_parents
    seconds_per_listed_pair = 2e-5 + 4e-8 * n_trained + 4e-11 * n_trained**2
    n_pairs = n_lines**2 // 2
    seconds = seconds_per_pair * n_pairs + seconds_per_listed_pair * min(n_pairs, MAX_LISTED_PAIRS)
    copies_of_kinship = 3
    copies_with_parents = 6
    n_numbers = n_lines * (copies_of_kinship * n_lines + copies_with_parents * n_parents)
    n_bytes = FLOAT64_BYTES * n_numbers + 2 * FLOAT32_BYTES * n_trained**2
    return Cost(n_traits * seconds, SCIPY_MB + WORKING_MB + n_bytes / MB)
