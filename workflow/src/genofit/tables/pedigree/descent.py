"""Who descends from whom, in an order in which parents come before their offspring."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.tables.matching import SampleIndex
from genofit.tables.samples import Samples
from genofit.wording import examples, quote

UNKNOWN = -1  # in place of an individual's position
MOST_NAMED_IN_LOOP = 10


@dataclass(frozen=True, eq=False)
class Pedigree:
    """Individuals and their parents. Each array has an entry or a row for each individual."""

    names: np.ndarray  # of Python strings
    parents: np.ndarray  # individuals × 2: their positions, or UNKNOWN
    sex: np.ndarray  # 1 for male, 2 for female, and 0 if unknown
    path: Path

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _position_of_name(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def positions_of(self, names: Iterable[str]) -> np.ndarray:
        """Return the position of each name, or UNKNOWN if the pedigree lacks it."""
        return np.array([self._position_of_name.get(name, UNKNOWN) for name in names], np.int64)

    def find(self, samples: Samples) -> np.ndarray:
        """Return each sample's position, or UNKNOWN. IDs are matched as in any other table."""
        index = SampleIndex(samples)
        positions = np.full(len(samples), UNKNOWN)
        for position, name in enumerate(self.names):
            try:
                sample = index.find(None, name)
            except LookupError:
                raise UserError(
                    f"{self.path}: {quote(name)} is the IID of samples in several families, and a "
                    "pedigree goes by IID alone.\nGive each individual an IID of its own."
                ) from None
            if sample is not None:
                positions[sample] = position
        return positions

    def with_founders(self, names: Collection[str]) -> "Pedigree":
        """Return the pedigree with more individuals at its end, whose parents are unknown."""
        return Pedigree(
            names=np.concatenate([self.names, np.array(names, object)]),
            parents=np.pad(self.parents, ((0, len(names)), (0, 0)), constant_values=UNKNOWN),
            sex=np.pad(self.sex, (0, len(names))),
            path=self.path,
        )

    def including(self, names: np.ndarray, positions: np.ndarray) -> tuple["Pedigree", np.ndarray]:
        """Add as founders those names whose position is UNKNOWN, and return all their positions."""
        is_absent = positions == UNKNOWN
        completed = positions.copy()
        completed[is_absent] = len(self) + np.arange(is_absent.sum())
        return self.with_founders(names[is_absent]), completed

    def in_order_of_descent(self) -> "Pedigree":
        """Return the pedigree with parents before their offspring, or refuse one with a loop."""
        if (self.parents < np.arange(len(self))[:, None]).all():
            return self
        generations_below = _generations_below(self.parents)
        if (generations_below < 0).any():
            raise self._loop_error(is_unplaced=generations_below < 0)
        order = np.argsort(-generations_below, kind="stable")
        return replace(
            self,
            names=self.names[order],
            parents=parents_within(self.parents, order),
            sex=self.sex[order],
        )

    def _loop_error(self, is_unplaced: np.ndarray) -> UserError:
        """Return the error that names a loop, given a mask of those in or above any loop."""
        # Each of those has an offspring that is also one, so a walk downwards must meet itself.
        offspring_of = {
            parent: child for child in np.flatnonzero(is_unplaced) for parent in self.parents[child]
        }
        step_of: dict[int, int] = {}
        individual = int(is_unplaced.argmax())
        while individual not in step_of:
            step_of[individual] = len(step_of)
            individual = int(offspring_of[individual])
        loop = self.names[list(step_of)[step_of[individual] :]]
        problem = f"{quote(loop[0])} is its own parent"
        if len(loop) > 1:
            descent = examples([*loop, loop[0]], MOST_NAMED_IN_LOOP)
            problem = (
                f"{quote(loop[0])} is its own ancestor: each of {descent} is a parent of the next"
            )
        return UserError(
            f"{self.path}: {problem}.\nCorrect the parents, or write 0 for one that is in doubt. "
            "An ID that was used twice needs a new one."
        )


def parents_within(parents: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Return the chosen individuals' parents, as positions among the chosen or else UNKNOWN."""
    # The spare last entry is the one that UNKNOWN indexes.
    new_position = np.full(len(parents) + 1, UNKNOWN)
    new_position[chosen] = np.arange(len(chosen))
    return new_position[parents[chosen]]


def with_ancestors(parents: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return the ascending positions of the members and of all their ancestors."""
    is_reached = np.zeros(len(parents), bool)
    generation = members
    while len(generation):
        is_reached[generation] = True
        known_parents = _known(parents[generation])
        generation = np.unique(known_parents[~is_reached[known_parents]])
    return np.flatnonzero(is_reached)


def _generations_below(parents: np.ndarray) -> np.ndarray:
    """Return the length of each individual's longest line of descendants; -1 if it has no end."""
    n_unplaced_offspring = np.bincount(_known(parents), minlength=len(parents))
    generations_below = np.full(len(parents), -1)
    generation = np.flatnonzero(n_unplaced_offspring == 0)
    count = 0
    while len(generation):
        generations_below[generation] = count
        their_parents, n_offspring = np.unique(_known(parents[generation]), return_counts=True)
        n_unplaced_offspring[their_parents] -= n_offspring
        generation = their_parents[n_unplaced_offspring[their_parents] == 0]
        count += 1
    return generations_below


def _known(parents: np.ndarray) -> np.ndarray:
    """Return the entries that are not UNKNOWN, as one vector."""
    return np.asarray(parents[parents != UNKNOWN])
