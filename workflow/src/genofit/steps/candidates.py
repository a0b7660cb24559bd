"""The candidates of the index, as the step that ranks them leaves them for the next."""

from collections import Counter
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from genofit.files import read_json, write_json
from genofit.tables.pedigree import UNKNOWN, Pedigree
from genofit.tables.samples import Samples

CANDIDATES = "candidates.json"


@dataclass(frozen=True)
class Candidates:
    """Some individuals of the run's cohorts. Each array has an entry for each."""

    fid: np.ndarray
    iid: np.ndarray
    cohort: np.ndarray  # its name, or TRAINING_COHORT
    row: np.ndarray  # in that cohort's tables under predictions/ or scores/
    index: np.ndarray

    def __len__(self) -> int:
        return len(self.iid)

    def take(self, places: np.ndarray) -> "Candidates":
        """Return the candidates at these positions, in that order."""
        return Candidates(*(getattr(self, field.name)[places] for field in fields(self)))

    def save(self, folder: Path) -> None:
        """Write the candidates into a job's folder, for `load`."""
        write_json(
            folder / CANDIDATES, {name: array.tolist() for name, array in vars(self).items()}
        )

    @classmethod
    def load(cls, folder: Path) -> "Candidates":
        """Return the candidates that were saved in a folder."""
        lists = read_json(folder / CANDIDATES)
        texts = {name: np.array(lists[name], object) for name in ("fid", "iid", "cohort")}
        return cls(**texts, row=np.array(lists["row"]), index=np.array(lists["index"]))

    def positions_in(self, pedigree: Pedigree) -> np.ndarray:
        """Return each one's position in a pedigree, or UNKNOWN."""
        positions = np.full(len(self), UNKNOWN)
        for cohort in set(self.cohort):
            is_member = self.cohort == cohort
            members = Samples(self.fid[is_member], self.iid[is_member], Path(cohort))
            positions[is_member] = pedigree.find(members)
        return positions

    def labels(self) -> np.ndarray:
        """Return a distinct name for each: its IID, or else FID_IID, or else COHORT:FID_IID."""
        labels = self.iid
        with_family = self.fid + "_" + self.iid
        for longer_labels in (with_family, self.cohort + ":" + with_family):
            counts = Counter(labels)
            is_shared = [counts[label] > 1 for label in labels]
            labels = np.where(is_shared, longer_labels, labels)
        return labels
