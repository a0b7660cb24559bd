"""A pedigree joined to a study: where its individuals are, and who else gets a value."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from genofit.errors import UserError
from genofit.files import load_arrays, save_arrays
from genofit.notices import SampleIds, warn
from genofit.study.ungenotyped import is_listed
from genofit.tables.matching import MAX_UNLISTED_COMPARED, MAX_UNMATCHED_KEPT
from genofit.tables.pedigree import UNKNOWN, Pedigree
from genofit.tables.samples import Samples
from genofit.tables.slips import find_spelling_slip
from genofit.wording import examples

log = logging.getLogger(__name__)

FILE = "pedigree.npz"


@dataclass(frozen=True)
class StudyPedigree:
    """A pedigree that holds all of a study's individuals. Those that it lacked are founders.

    The pedigree-only individuals are no part of the `Study`, so that they enter no dense matrix.
    """

    whole: Pedigree
    members: np.ndarray  # the position in `whole` of each of the study's individuals
    member_iids: np.ndarray  # which may be spelt otherwise than in the pedigree, such as 0_s1
    listed: np.ndarray  # the positions of the pedigree-only individuals that get values

    @property
    def listed_names(self) -> np.ndarray:
        """The IDs of the pedigree-only individuals that get values."""
        return np.asarray(self.whole.names[self.listed])

    def save(self, folder: Path) -> None:
        """Write the pedigree into the folder, for `load`."""
        arrays = {
            "names": packed_names(self.whole.names),
            "parents": self.whole.parents,
            "sex": self.whole.sex,
            "path": np.array(str(self.whole.path)),
            "members": self.members,
            "member_iids": packed_names(self.member_iids),
            "listed": self.listed,
        }
        save_arrays(folder / FILE, arrays)

    @classmethod
    def load(cls, folder: Path) -> "StudyPedigree":
        """Read what `save` wrote into the folder."""
        file = folder / FILE
        names, parents, sex, path = load_arrays(file, "names", "parents", "sex", "path")
        members, member_iids, listed = load_arrays(file, "members", "member_iids", "listed")
        whole = Pedigree(unpacked_names(names), parents, sex, Path(str(path)))
        return cls(whole, members, unpacked_names(member_iids), listed)


def packed_names(names: Iterable[str]) -> np.ndarray:
    """Return the names as one array of bytes. An array of text would pad all to the longest."""
    return np.frombuffer("\0".join(names).encode(), np.uint8)


def unpacked_names(packed: np.ndarray) -> np.ndarray:
    """Return the names that `packed_names` was given."""
    return np.array(packed.tobytes().decode().split("\0"), object)


def join_pedigree(
    config: Mapping[str, Any], pedigree: Pedigree, samples: Samples, selected: np.ndarray
) -> StudyPedigree:
    """Find the selected samples in the pedigree, and warn of any that it lacks."""
    positions = pedigree.find(samples)
    is_sample = np.zeros(len(pedigree), bool)
    is_sample[positions[positions != UNKNOWN]] = True
    _report_absent(pedigree, samples, selected, positions, unmatched=pedigree.names[~is_sample])

    # A genotyped sample that a filter has excluded gets no row, just as without a pedigree.
    gets_value = _passes_lists(config, pedigree)
    in_study_or_excluded = np.concatenate([positions[selected], positions[: samples.n_genotyped]])
    gets_value[in_study_or_excluded[in_study_or_excluded != UNKNOWN]] = False

    iids = samples.iid[selected]
    whole, members = pedigree.including(iids, positions[selected])
    log.info(f"{pedigree.path}: {len(pedigree):,} individuals, {gets_value.sum():,} only there.")
    return StudyPedigree(whole, members, iids, np.flatnonzero(gets_value))


def _passes_lists(config: Mapping[str, Any], pedigree: Pedigree) -> np.ndarray:
    """Return a mask of the pedigree's individuals that pass `samples.keep` and `samples.remove`."""
    everyone = Samples(np.full(len(pedigree), "0", object), pedigree.names, pedigree.path)
    passes = np.ones(len(pedigree), bool)
    if config["samples"]["keep"]:
        passes &= is_listed(config, "keep", everyone)
    if config["samples"]["remove"]:
        passes &= ~is_listed(config, "remove", everyone)
    return passes


def _report_absent(
    pedigree: Pedigree,
    samples: Samples,
    selected: np.ndarray,
    positions: np.ndarray,
    unmatched: np.ndarray,
) -> None:
    """Warn of the selected samples that the pedigree lacks, and refuse it if it lacks all.

    `positions` has each sample's position in the pedigree, and `unmatched` its other IDs.
    """
    absent = samples.iid[selected[positions[selected] == UNKNOWN]]
    if not len(absent):
        return
    advice = advice_on_absent(absent, unmatched)
    if (positions[: samples.n_genotyped] == UNKNOWN).all():
        raise UserError(
            f"{pedigree.path} has none of the genotyped samples. It has "
            f"{examples(pedigree.names)}; {samples.path} has {examples(samples.iid)}.\n"
            + "".join(map(str, advice))
        )
    warn(
        "absent_from_pedigree",
        f"{pedigree.path} lacks {len(absent):,} of the {len(selected):,} individuals with "
        "genotypes or records (",
        SampleIds(absent),
        "). Their parents count as unknown, so only their genotypes, if any, link them to others. ",
        *advice,
    )


def advice_on_absent(absent: np.ndarray, pedigree_names: np.ndarray) -> list[str | SampleIds]:
    """Return the parts of a sentence on what to do about IDs that a pedigree lacks."""
    slip = find_spelling_slip(
        listed=list(pedigree_names[-MAX_UNLISTED_COMPARED:]),  # the youngest
        genotyped=list(absent[:MAX_UNMATCHED_KEPT]),
    )
    if not slip:
        return ["Add their rows to the pedigree, or check that it uses the same IDs."]
    return [
        f"Likely cause, for {slip.n_explained:,} of them (",
        SampleIds([slip.as_listed]),
        " for ",
        SampleIds([slip.as_genotyped]),
        f"): {slip.advice}",
    ]
