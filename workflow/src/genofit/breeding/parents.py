"""Which candidates crosses and contributions may use."""

from dataclasses import dataclass

import numpy as np

from genofit.tables.sexes import FEMALE, MALE, UNKNOWN_SEX

# Crosses and contributions hold parents × parents matrices, which take 200 MB each at this size.
MOST_PARENTS = 5000


@dataclass(frozen=True)
class Parents:
    """The candidates that may be mated, from the highest index down."""

    places: np.ndarray  # among the candidates
    is_male: np.ndarray | None  # None where any two can be crossed
    n_unknown_sex: int  # candidates left out for that
    n_beyond_limit: int  # candidates left out for MOST_PARENTS

    def __len__(self) -> int:
        return len(self.places)


def choose_parents(sex: np.ndarray, most: int = MOST_PARENTS) -> Parents:
    """Return the parents, given the sex of each candidate from the highest index down.

    Sex counts only if both sexes are known to occur. Of more than `most` candidates the best are
    taken, with as many of each sex as there can be.
    """
    males = np.flatnonzero(sex == MALE)
    females = np.flatnonzero(sex == FEMALE)
    if not (len(males) and len(females)):
        places = np.arange(min(len(sex), most))
        return Parents(places, None, n_unknown_sex=0, n_beyond_limit=len(sex) - len(places))
    best_males = males[: max(most // 2, most - len(females))]
    best_females = females[: most - len(best_males)]
    places = np.union1d(best_males, best_females)
    return Parents(
        places,
        is_male=sex[places] == MALE,
        n_unknown_sex=int(np.sum(sex == UNKNOWN_SEX)),
        n_beyond_limit=len(males) + len(females) - len(places),
    )
