"""The reference panel: which of its samples serve, and which variants it shares with others."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from genofit.ancestry.axes import MIN_MARKERS
from genofit.errors import ConfigError, UserError
from genofit.genotypes.matching.match import match_as_asked, match_variants
from genofit.genotypes.matching.match_outcomes import Matches, spelled_out
from genofit.genotypes.variants import Variants
from genofit.notices import Notice, SampleIds, collecting, give, warn
from genofit.scoring.counting import AlleleRows, allele_rows
from genofit.study.relatives import evenly
from genofit.tables.labels import Labels, column_labels
from genofit.tables.names import find_name
from genofit.tables.samples import Samples
from genofit.tables.table import Table
from genofit.wording import counted, examples

REFERENCE_KEY = "ancestry.reference"
GROUPS_KEY = "ancestry.groups"
# In a table of several columns, the groups are under the first of these headings that it has.
GROUP_HEADINGS = (
    "ancestry",
    "group",
    "superpop",
    "super_pop",
    "superpopulation",
    "population",
    "pop",
)

SMALLEST_GROUP = 5
# The regressions on the components need so many samples for each coefficient.
SAMPLES_PER_COEFFICIENT = 10
# The components come from a matrix of samples × samples, which this keeps to 200 MB.
MAX_SAMPLES = 5000
# Markers are chosen from at most so many of the shared variants.
MAX_CANDIDATES = 200_000


class PanelSamples(NamedTuple):
    """The samples of a panel that serve as the reference."""

    indices: np.ndarray  # in its files, ascending
    groups: Labels  # with an entry for each of those


def read_panel_samples(path: Path, samples: Samples, n_components: int) -> PanelSamples:
    """Read the table of groups, and return the samples that have one. Too few are refused."""
    labels = _read_groups(path, samples)
    _warn_of_samples_without_group(path, samples, labels)
    groups = Labels.of(_without_small_groups(path, labels))
    indices = _at_most(MAX_SAMPLES, groups)
    fewest = SAMPLES_PER_COEFFICIENT * (n_components + 1)
    if len(indices) < fewest:
        raise ConfigError(
            GROUPS_KEY,
            f"{counted(len(indices), 'sample')} of the panel are in groups of {SMALLEST_GROUP} or "
            f"more, and {counted(n_components, 'principal component')} need {fewest}.\nGive more "
            "samples a group, or lower `ancestry.pcs`.",
        )
    return PanelSamples(indices, Labels(groups.names, groups.codes[indices]))


def _read_groups(path: Path, samples: Samples) -> np.ndarray:
    """Return each sample's group as text, or None if it has none."""
    table = Table(path, samples, GROUPS_KEY)
    headings = table.names
    if len(headings) != 1:
        headings = list(filter(None, (find_name(name, table.names) for name in GROUP_HEADINGS)))
    if not headings:
        raise UserError(
            f'{path}: no column is headed "ancestry" or "group"; it has '
            f"{examples(table.names, 10) or 'nothing but IDs'}. Give it the header IID, ancestry."
        )
    [column] = table.columns(headings[:1], GROUPS_KEY)
    return column_labels(column)


def _warn_of_samples_without_group(path: Path, samples: Samples, labels: np.ndarray) -> None:
    """Warn that the panel's samples whose label is None are left out."""
    lacks_group = np.array([label is None for label in labels])
    if lacks_group.any():
        warn(
            "panel_samples_without_group",
            f"{path} gives no group for {lacks_group.sum():,} of the panel's {len(samples):,} "
            "samples (",
            SampleIds(samples.iid[lacks_group]),
            "), which are left out of it.",
        )


def _without_small_groups(path: Path, labels: np.ndarray) -> np.ndarray:
    """Return the labels with None for those of too small a group, and warn if there are any."""
    groups = Labels.of(labels)
    sizes = np.bincount(groups.codes[groups.codes >= 0])
    small_groups = np.flatnonzero(sizes < SMALLEST_GROUP)
    if len(small_groups):
        names = examples(groups.names[group] for group in small_groups)
        warn(
            "small_panel_groups",
            f"{path}: groups of under {SMALLEST_GROUP} samples are left out of the panel "
            f"({len(small_groups):,} of {len(sizes):,}: {names}). Merge them into larger ones.",
        )
    kept_labels = labels.copy()
    kept_labels[np.isin(groups.codes, small_groups)] = None
    return kept_labels


def _at_most(n_most: int, groups: Labels) -> np.ndarray:
    """Return the indices of the samples with a group, with the largest groups thinned to fit."""
    members = [np.flatnonzero(groups.codes == group) for group in range(len(groups.names))]
    sizes = np.array([len(indices) for indices in members])
    if sizes.sum() <= n_most:
        return np.flatnonzero(groups.codes >= 0)
    if SMALLEST_GROUP * len(sizes) > n_most:
        raise ConfigError(GROUPS_KEY, f"{len(sizes):,} groups are too many.\nMerge some.")
    largest = next(size for size in range(n_most, 0, -1) if sizes.clip(max=size).sum() <= n_most)
    warn(
        "panel_thinned",
        f"The reference panel has {sizes.sum():,} samples, and at most {n_most:,} are used. So "
        f"each group is thinned evenly to {largest:,} or fewer.",
    )
    return np.sort(np.concatenate([indices[evenly(len(indices), largest)] for indices in members]))


def shared_variants(
    panel: Variants, cohort: Variants, settings: Mapping[str, Any], cohort_name: str
) -> tuple[AlleleRows, AlleleRows]:
    """Return where the panel, and where the cohort, holds the variants that may become markers.

    `settings` are the cohort's under `predict`. A cohort that shares too few is refused.
    """
    # In another species this loses three autosomes, which ancestry can spare.
    autosomal_rows = np.flatnonzero(panel.named_for("human").autosomal)
    autosomal = panel.take(autosomal_rows)
    matches = _find_in_cohort(autosomal, cohort, settings, cohort_name)
    matched = np.flatnonzero(matches.index >= 0)
    if len(matched) < MIN_MARKERS:
        raise ConfigError(
            REFERENCE_KEY,
            f'"{cohort_name}" has only {len(matched):,} of the panel\'s {len(autosomal):,} '
            f"autosomal variants, and ancestry needs at least {MIN_MARKERS}.\n"
            + _advice_on_matching(panel, cohort, matches, cohort_name, noun="the cohort"),
        )
    candidates = matched[evenly(len(matched), MAX_CANDIDATES)]
    candidate_matches = replace(
        matches,
        index=matches.index[candidates],
        swapped=matches.swapped[candidates],
        outcome=matches.outcome[candidates],
    )
    in_cohort = allele_rows(
        candidate_matches, autosomal.take(candidates), cohort, is_from_genofit=True
    )
    return _as_counted(autosomal_rows[candidates]), in_cohort


def _find_in_cohort(
    panel: Variants, cohort: Variants, settings: Mapping[str, Any], cohort_name: str
) -> Matches:
    """Return where a cohort holds the panel's variants, by its `match_by` and `absent`."""
    settings = {**settings, "match_by": _key_that_matches(panel, cohort, settings["match_by"])}
    try:
        with collecting() as notices:
            matches = match_as_asked(panel, cohort, settings, None, f"predict.{cohort_name}")
    except ConfigError as error:
        problem = f"for the variants of the reference panel, {error.problem}"
        raise ConfigError(error.key, problem) from None
    # Plenty of markers remain without those whose strand is unknown.
    doubts = (notice for notice in notices if notice.kind != "unknown_strand")
    _give_with_context(doubts, f'Between "{cohort_name}" and the reference panel')
    return matches


def find_in_panel(
    scored: Variants, panel: Variants, settings: Mapping[str, Any], noun: str
) -> Matches:
    """Return where the panel holds a score's variants, which messages call `noun`.

    `settings` are those of the scored cohort under `predict`.
    """
    with collecting() as notices:
        match_by = _key_that_matches(scored, panel, settings["match_by"])
        matches = match_variants(scored, panel, match_by)
    _give_with_context(notices, f"Between the {noun} and the reference panel")
    return matches


def require_in_panel(
    matches: Matches,
    scored: Variants,
    panel: Variants,
    min_match: float,
    cohort_name: str,
    noun: str,
) -> None:
    """Refuse a panel that has less than the share `min_match` of a score's variants, or none."""
    n_matched = int(np.sum(matches.index >= 0))
    if n_matched and n_matched / len(scored) >= min_match:
        return
    raise ConfigError(
        REFERENCE_KEY,
        f"the panel has only {n_matched:,} of the {len(scored):,} {noun}, and "
        f"`predict.{cohort_name}.min_match` is {min_match:g}. A percentile would rest on those "
        "alone.\n"
        + _advice_on_matching(panel, scored, matches, cohort_name, noun="the score")
        + " Otherwise give a panel with more variants, or lower `min_match`.",
    )


def _advice_on_matching(
    panel: Variants, other: Variants, matches: Matches, cohort_name: str, noun: str
) -> str:
    """Return the sentences that show how the panel and the `other` side write their variants."""
    by = "ID" if matches.by == "id" else "position"
    return (
        f'They are matched by {by}: the panel begins with "{panel.id[0]}" '
        f'({spelled_out(panel, 0)}), and {noun} with "{other.id[0]}" ({spelled_out(other, 0)}). '
        f"They need the same genome build or the same IDs; see `predict.{cohort_name}.match_by`."
    )


def _key_that_matches(wanted: Variants, offered: Variants, match_by: str) -> str:
    """Return `match_by`, or "id" if it is "auto" and IDs pair over twice as many variants.

    A panel does not state its genome build, so only this can show that it is on another.
    """
    if match_by != "auto":
        return match_by
    with collecting():
        n_matched = np.sum(match_variants(wanted, offered, "auto").index >= 0)
        if 2 * n_matched >= min(len(wanted), len(offered)):
            return "auto"
        n_matched_by_id = np.sum(match_variants(wanted, offered, "id").index >= 0)
    return "id" if n_matched_by_id > 2 * n_matched else "auto"


def _give_with_context(notices: Iterable[Notice], context: str) -> None:
    """Give each warning of a match, after words that say what was matched."""
    for notice in notices:
        give(Notice.of(notice.kind, f"{context}: {notice.text}"))


def _as_counted(rows: np.ndarray) -> AlleleRows:
    """Return the `AlleleRows` of the alleles that these rows of a file count themselves."""
    nowhere = np.zeros(len(rows), bool)
    return AlleleRows(rows, nowhere, nowhere, np.zeros(len(rows), int), np.empty((1, 0), int))
