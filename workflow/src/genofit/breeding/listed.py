"""Finding the individuals of `breeding.candidates` among those of several cohorts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from genofit.errors import ConfigError
from genofit.tables.ids import read_sample_list
from genofit.tables.matching import SampleIndex, SampleTally
from genofit.tables.samples import Samples

KEY = "breeding.candidates"
NO_FAMILY = "0"
POOL = Path("this run's individuals")  # what messages call the cohorts together


def find_listed(listed: str | Sequence[str] | None, fid: np.ndarray, iid: np.ndarray) -> np.ndarray:
    """Return a mask of the individuals that are listed: in a file, by IIDs, or all for None.

    An individual may occur several times among `fid` and `iid`, once for each cohort that has it.
    """
    if listed is None:
        return np.ones(len(iid), bool)
    distinct, place_among_distinct = _distinct_individuals(fid, iid)
    if isinstance(listed, str):
        return read_sample_list(Path(listed), distinct, KEY)[place_among_distinct]
    return _find_iids(listed, distinct)[place_among_distinct]


def require_two(n_candidates: int) -> None:
    """Refuse fewer than two candidates."""
    if n_candidates < 2:
        raise ConfigError(KEY, "there are fewer than two candidates to choose from.\nList more.")


def _distinct_individuals(fid: np.ndarray, iid: np.ndarray) -> tuple[Samples, np.ndarray]:
    """Return each individual once, and the place among those of every given one.

    Many formats have no FID, so an IID without a family is taken for its namesake with one.
    """
    family_of = {name: family for family, name in zip(fid, iid, strict=True) if family != NO_FAMILY}
    place_of_id: dict[tuple[str, str], int] = {}
    places = np.empty(len(iid), int)
    for row, (family, name) in enumerate(zip(fid, iid, strict=True)):
        known_family = family_of.get(name, NO_FAMILY) if family == NO_FAMILY else family
        places[row] = place_of_id.setdefault((known_family, name), len(place_of_id))
    distinct_fid, distinct_iid = np.array(list(place_of_id), object).T
    return Samples(distinct_fid, distinct_iid, POOL), places


def _find_iids(iids: Sequence[str], individuals: Samples) -> np.ndarray:
    """Return a mask of the individuals with these IIDs, and report any IID that none has."""
    index = SampleIndex(individuals)
    tally = SampleTally(Path(KEY), index)
    for number, name in enumerate(iids, 1):
        try:
            index.find(None, name)
        except LookupError as error:
            raise ConfigError(KEY, f"{error}\nName a file of IDs for that.") from None
        tally.add(number, None, name)
    tally.report(warn_of_any=True)
    return tally.is_listed
