"""The candidates' sexes, from their genotype files and from the pedigree."""

from collections.abc import Mapping

import numpy as np

from genofit.notices import SampleIds, warn
from genofit.steps.candidate_cohorts import CandidateCohort
from genofit.steps.candidates import Candidates
from genofit.tables.pedigree import UNKNOWN, Pedigree
from genofit.tables.sexes import FEMALE, MALE, UNKNOWN_SEX
from genofit.wording import counted


def read_sexes(
    candidates: Candidates, cohorts: Mapping[str, CandidateCohort], pedigree: Pedigree | None
) -> np.ndarray:
    """Return each candidate's code of sex, from its cohort's files and from any pedigree."""
    by_files = np.full(len(candidates), UNKNOWN_SEX, np.int8)
    for name, cohort in cohorts.items():
        is_member = candidates.cohort == name
        by_files[is_member] = cohort.sexes(candidates.fid[is_member], candidates.iid[is_member])
    return with_pedigree_sexes(candidates, by_files, pedigree)


def with_pedigree_sexes(
    candidates: Candidates, by_files: np.ndarray, pedigree: Pedigree | None
) -> np.ndarray:
    """Return the files' sexes with those of the pedigree. One on which they differ is unknown."""
    by_pedigree = np.full(len(candidates), UNKNOWN_SEX, np.int8)
    if pedigree is not None and pedigree.sex.any():
        positions = candidates.positions_in(pedigree)
        by_pedigree = np.where(positions == UNKNOWN, UNKNOWN_SEX, pedigree.sex[positions])
    sexes = np.where(by_files == UNKNOWN_SEX, by_pedigree, by_files)
    is_disputed = (by_pedigree != UNKNOWN_SEX) & (by_pedigree != sexes)
    sexes[is_disputed] = UNKNOWN_SEX
    _warn_of_disputed(candidates.iid[is_disputed])
    _warn_of_one_sex(sexes)
    return sexes


def _warn_of_disputed(iids: np.ndarray) -> None:
    """Warn of the candidates, if any, to which the pedigree and the genotypes give other sexes."""
    if len(iids):
        warn(
            "sexes_differ",
            f"The pedigree and the genotype files differ on the sex of "
            f"{counted(len(iids), 'candidate')} (",
            SampleIds(iids),
            "), so it counts as unknown. Correct one of the two.",
        )


def _warn_of_one_sex(sexes: np.ndarray) -> None:
    """Warn if some candidates are known to be of one sex, and none to be of the other."""
    has_males = MALE in sexes
    if has_males != (FEMALE in sexes):
        known, lacking = ("male", "female") if has_males else ("female", "male")
        warn(
            "candidates_of_one_sex",
            f"{np.count_nonzero(sexes):,} of the {len(sexes):,} candidates are {known}, but none "
            f"is known to be {lacking}, so crosses and contributions take no account of sex. In a "
            ".fam, 1 is male, 2 is female, and 0 is unknown.",
        )
