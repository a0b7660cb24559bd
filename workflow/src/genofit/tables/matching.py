"""Finds a file's sample IDs among the genotyped samples, and explains why some are not there."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genofit.errors import UserError
from genofit.notices import SampleIds, warn
from genofit.tables.samples import Samples
from genofit.tables.slips import find_spelling_slip
from genofit.wording import examples

log = logging.getLogger(__name__)

FidAndIid = tuple[str | None, str]  # the FID is None if the file has none

# PLINK joins a sample's FID and IID in some exports, even if the FID is only its placeholder.
NO_FAMILY_PREFIX = "0_"
NUMBER_PREFIX = re.compile(r"\d+_.")

# The cause of a mismatch is sought among this many of a file's unmatched IDs,
MAX_UNMATCHED_KEPT = 50_000
# and this many of the genotyped samples that it does not list.
MAX_UNLISTED_COMPARED = 200_000


class SampleIndex:
    """Looks up the position of a genotyped sample by its IID, or by its FID and IID."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        n_genotyped = samples.n_genotyped
        self._fids = [_normalised(fid) for fid in samples.fid[:n_genotyped]]
        self._first_positions: dict[str, int] = {}  # by IID
        # For an IID that is in several families, its positions by FID.
        self._shared_iids: dict[str, dict[str, int]] = {}
        for position, iid in enumerate(map(_normalised, samples.iid[:n_genotyped])):
            first = self._first_positions.setdefault(iid, position)
            if first != position:
                positions_by_fid = self._shared_iids.setdefault(iid, {self._fids[first]: first})
                positions_by_fid[self._fids[position]] = position

        # A .fam may hold quotes that a table's reader takes off.
        quoted_iids = [iid for iid in self._first_positions if iid.startswith('"')]
        for iid in quoted_iids:
            if iid not in self._shared_iids:
                self._first_positions.setdefault(_unquoted(iid), self._first_positions[iid])

        # PLINK writes the FID 0 where there are no families.
        self._has_families = any(fid != "0" for fid in self._fids)
        self._has_family_zero = "0" in self._fids
        # plink2 exports a sample whose FID is its IID as IID_IID.
        self._iids_are_doubled = not self._has_families and all(
            map(_is_doubled, self._first_positions)
        )
        if not self._has_families:
            self._add_iids_without_family_zero()

        # These are kept apart, so that they change nothing about how the genotyped are found.
        self._ungenotyped: dict[str, list[int]] = {}  # their positions, by IID
        for position in range(n_genotyped, len(samples)):
            self._ungenotyped.setdefault(samples.iid[position], []).append(position)

    def _add_iids_without_family_zero(self) -> None:
        """Let s1 find the sample 0_s1, which is how a .traw names one that has no family.

        That is not done if other IIDs begin with another number, since the 0 then means something.
        """
        prefixed_iids = [iid for iid in self._first_positions if NUMBER_PREFIX.match(iid)]
        if all(iid.startswith(NO_FAMILY_PREFIX) for iid in prefixed_iids):
            for iid in prefixed_iids:
                bare_iid = iid.removeprefix(NO_FAMILY_PREFIX)
                self._first_positions.setdefault(bare_iid, self._first_positions[iid])

    def __contains__(self, iid: str) -> bool:
        return iid in self._first_positions or iid in self._ungenotyped

    def find(self, fid: str | None, iid: str) -> int | None:
        """Return the position of a sample, or None if it is not among the samples.

        Raises LookupError if several families have the IID, and the FID does not say which.
        """
        position = self._find_genotyped(fid, iid)
        return self._find_ungenotyped(fid, iid) if position is None else position

    def _find_ungenotyped(self, fid: str | None, iid: str) -> int | None:
        """Return the position of an individual without genotypes. The FID 0 matches any other."""
        positions = self._ungenotyped.get(iid, [])
        for position in positions:
            if self.samples.fid[position] == fid:
                return position
        if fid not in (None, "", "0"):
            positions = [position for position in positions if self.samples.fid[position] == "0"]
        if len(positions) > 1:
            families = examples(self.samples.fid[positions])
            raise LookupError(f'the IID "{iid}" is in the families {families}. Give its FID too.')
        return positions[0] if positions else None

    def _find_genotyped(self, fid: str | None, iid: str) -> int | None:
        """Return the position of a genotyped sample, or None if there is no such sample."""
        position = self._first_positions.get(iid)
        if position is None:
            return self._find_joined(fid, iid)
        is_placeholder = fid == "0" and not self._has_family_zero
        goes_by_iid_alone = not fid or is_placeholder or not self._has_families
        if iid in self._shared_iids:
            if goes_by_iid_alone:
                raise LookupError(
                    f'the IID "{iid}" is in the families {examples(self._shared_iids[iid])} '
                    f"of {self.samples.path}. Give both FID and IID."
                )
            return self._shared_iids[iid].get(fid or "")
        genotyped_fid = self._fids[position]
        if goes_by_iid_alone or fid == genotyped_fid or fid == _unquoted(genotyped_fid):
            return position
        return None

    def _find_joined(self, fid: str | None, iid: str) -> int | None:
        """Return the position of the sample FID_IID, as plink2 names it in a VCF or BGEN.

        The other way round, 0_s1 finds the sample s1 that has no family.
        """
        if self._has_families:
            return None
        if fid in (None, "", "0") and iid.startswith(NO_FAMILY_PREFIX):
            position = self._first_positions.get(iid.removeprefix(NO_FAMILY_PREFIX))
            if position is not None:
                return position
        if self._iids_are_doubled and fid in (None, "", "0"):
            fid = iid
        return self._first_positions.get(f"{fid}_{iid}")

    def has_family(self, fid: str) -> bool:
        """Return whether any genotyped sample has this FID."""
        return fid in self._families

    @cached_property
    def _families(self) -> set[str]:
        return set(self._fids)

    def has_pair(self, fid: str, iid: str) -> bool:
        """Return whether a genotyped sample has exactly this FID and IID."""
        if iid in self._shared_iids:
            return fid in self._shared_iids[iid]
        position = self._first_positions.get(iid)
        return position is not None and self._fids[position] == fid


class _MismatchCause(NamedTuple):
    """A likely reason why IDs did not match."""

    n_explained: int
    words: list[str | SampleIds]


class SampleTally:
    """Keeps count of which sample IDs in one file are genotyped, and reports on the others."""

    def __init__(self, path: Path, index: SampleIndex) -> None:
        self.path = path
        self.index = index
        self.is_listed = np.zeros(len(index.samples), dtype=bool)  # for each genotyped sample
        self._n_unmatched = 0
        self._unmatched: list[FidAndIid] = []

    @property
    def is_empty(self) -> bool:
        """Whether no ID has been added, matched or not."""
        return not self._n_unmatched and not self.is_listed.any()

    @property
    def has_unmatched(self) -> bool:
        """Whether any ID that was added belongs to no sample."""
        return self._n_unmatched > 0

    def add(self, line: int, fid: str | None, iid: str) -> int | None:
        """Count the ID on one line, and return its sample's position, or None if it has none."""
        try:
            position = self.index.find(fid, iid)
        except LookupError as error:
            raise UserError(f"{self.path}, line {line}: {error}") from None
        if position is not None:
            self.is_listed[position] = True
        else:
            self._n_unmatched += 1
            if self._n_unmatched <= MAX_UNMATCHED_KEPT:
                self._unmatched.append((fid, iid))
        return position

    def report(self, *, must_match: bool = True, warn_of_any: bool = False) -> None:
        """Say how many of the file's IDs matched.

        Unmatched IDs get a warning if they are the majority, if a slip explains them, or with
        `warn_of_any`. With `must_match`, it is an error if none matched, or if few did and a slip
        explains more.
        """
        n_genotyped = len(self.is_listed)
        n_matched = int(self.is_listed.sum())
        n_in_file = n_matched + self._n_unmatched
        samples = self.index.samples
        noun = "such samples" if samples.n_ungenotyped else "genotyped samples"
        counts = (
            f"{self.path}: {n_matched:,} of its {n_in_file:,} samples are {samples.origin}; "
            f"{self._n_unmatched:,} are not, and {n_genotyped - n_matched:,} {noun} are not listed."
        )
        if not self._n_unmatched:
            log.info("%s", counts)
            return

        cause = self._likeliest_cause()
        few_matched = n_matched < min(n_in_file, n_genotyped) / 2
        is_suspicious = few_matched or cause.n_explained > 0
        message: list[str | SampleIds]
        if is_suspicious:
            message = [counts, "\n", *self._examples_of_both_sides(), "\n", *cause.words]
        else:
            message = [counts, " Not found: ", SampleIds(map(_as_text, self._unmatched)), "."]

        is_mostly_misspelt = few_matched and cause.n_explained > n_matched
        if must_match and (not n_matched or is_mostly_misspelt):
            raise UserError("".join(map(str, message)))
        if is_suspicious or warn_of_any:
            warn("unmatched_samples", *message)
        else:
            log.info("%s", "".join(map(str, message)))

    def _unlisted(self) -> Iterator[FidAndIid]:
        """Yield the genotyped samples that the file lacks, with their FIDs if the file has any."""
        samples = self.index.samples
        first_unmatched_fid, _ = self._unmatched[0]
        for position in np.flatnonzero(~self.is_listed):
            fid = None if first_unmatched_fid is None else samples.fid[position]
            yield fid, samples.iid[position]

    def _examples_of_both_sides(self) -> list[str | SampleIds]:
        """Return sentences that name some IDs only in the file, and some only in the genotypes."""
        unlisted = SampleIds(map(_as_text, self._unlisted()))
        return [
            "Only in this file: ",
            SampleIds(map(_as_text, self._unmatched)),
            ". Only among the genotypes: ",
            unlisted if unlisted.named else "none",
            ".",
        ]

    def _likeliest_cause(self) -> _MismatchCause:
        """Return the slip that explains the most unmatched IDs, or general advice if none does."""
        causes = [_MismatchCause(0, ["Check that both use the same IDs."])]
        unlisted = list(islice(self._unlisted(), MAX_UNLISTED_COMPARED))
        slip = find_spelling_slip(
            listed=[iid for _, iid in self._unmatched], genotyped=[iid for _, iid in unlisted]
        )
        if slip:
            words: list[str | SampleIds] = [
                f"Likely cause, for {slip.n_explained:,} of them (",
                SampleIds([slip.as_listed]),
                " for ",
                SampleIds([slip.as_genotyped]),
                f"): {slip.advice}",
            ]
            causes.append(_MismatchCause(slip.n_explained, words))
        for advice, count in self._count_fid_mix_ups(unlisted).items():
            causes.append(_MismatchCause(count, [f"Likely cause, for {count:,} of them: {advice}"]))
        return max(causes, key=lambda cause: cause.n_explained)

    def _count_fid_mix_ups(self, unlisted: list[FidAndIid]) -> dict[str, int]:
        """Count the unmatched IDs that each confusion of FID and IID explains, by its advice."""
        unlisted_pairs = set(unlisted)
        unlisted_iids = {iid for _, iid in unlisted}
        unlisted_fids = set(self.index.samples.fid[~self.is_listed])
        unlisted_endings = {ending for iid in unlisted_iids for ending in _endings(iid)}
        iids = {iid for _, iid in self._unmatched}
        lone_iids = {iid for fid, iid in self._unmatched if fid is None}
        joined_ids = {f"{fid}_{iid}" for fid, iid in self._unmatched}

        n_swapped = sum(1 for fid, iid in self._unmatched if (iid, fid) in unlisted_pairs)
        n_wrong_fids = len(iids & unlisted_iids)
        n_not_joined = len(joined_ids & unlisted_iids)
        n_fids_as_iids = len(lone_iids & unlisted_fids)
        n_lacking_fids = len(lone_iids & unlisted_endings)
        are_joined = "the genotypes' IIDs are FID and IID joined by _."
        fids_differ = "the IIDs agree but the FIDs do not."
        return {
            "FID and IID are swapped. Swap the two columns.": n_swapped,
            f"{fids_differ} Correct the FID column, or remove it.": n_wrong_fids,
            f"{are_joined} Write them so here too.": n_not_joined,
            "these are FIDs. List IIDs, or both FID and IID.": n_fids_as_iids,
            f"{are_joined} Add a column of FIDs here.": n_lacking_fids,
        }


def _endings(iid: str) -> list[str]:
    """Return what follows each underscore in an IID: "b_c" and "c" for "a_b_c"."""
    return [iid[offset + 1 :] for offset, character in enumerate(iid) if character == "_"]


def _as_text(sample: FidAndIid) -> str:
    """Return a sample's FID, if it has one, and its IID, with a space between them."""
    return " ".join(filter(None, sample))


def _is_doubled(iid: str) -> bool:
    """Return whether an IID is one text twice, joined by an underscore."""
    half = iid[: len(iid) // 2]
    return iid == f"{half}_{half}"


def _normalised(text: str) -> str:
    """Return an ID with its accents composed, as a table's reader gives them."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def _unquoted(text: str) -> str:
    """Return a text without the double quotes around it, if it has any."""
    is_quoted = len(text) > 2 and text.startswith('"') and text.endswith('"')
    return text[1:-1] if is_quoted else text
