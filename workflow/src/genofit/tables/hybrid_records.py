"""Finds the hybrids that a phenotype table has rows of."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from genofit.errors import ConfigError, UserError
from genofit.notices import collecting
from genofit.tables.columns import label
from genofit.tables.hybrids import HybridSamples, hybrid_name
from genofit.tables.matching import SampleIndex, SampleTally
from genofit.tables.rows import TableFile
from genofit.tables.samples import Samples
from genofit.tables.table import Table
from genofit.wording import examples, quote

ParentNames = tuple[int, str, str]  # a row's line number, and its two parents


def read_hybrids(
    path: Path,
    key: str,
    columns: Sequence[str],
    lines: Samples,
    is_usable: np.ndarray,
    is_one_pool: bool | None = None,
) -> HybridSamples:
    """Return the table's hybrids whose parents are both usable lines, in their order in it.

    `key` is the config key that names the file, and `is_usable` a mask of `lines`. The hybrids'
    own lines are the usable ones. Unless `is_one_pool` is given, the two columns are one pool if
    they share a line.
    """
    rows = _read_parent_names(path, key, columns, lines)
    position_of_name = _find_parents(path, rows, lines)
    index_among_usable = np.cumsum(is_usable) - 1
    pairs = []
    for _, first_name, second_name in rows:
        positions = [position_of_name.get(first_name), position_of_name.get(second_name)]
        if all(position is not None and is_usable[position] for position in positions):
            pairs.append(index_among_usable[positions])
    if not pairs:
        raise UserError(
            f"{path}: no row has two parents that are among the selected samples of {lines.path}."
            "\nGenotype both parents of each hybrid, and let them pass the `samples` filters."
        )
    usable = Samples(lines.fid[is_usable], lines.iid[is_usable], lines.path)
    return _distinct_hybrids(path, columns, usable, np.array(pairs), is_one_pool)


def _read_parent_names(
    path: Path, key: str, columns: Sequence[str], lines: Samples
) -> list[ParentNames]:
    """Return each row's two parents as it spells them, or refuse a table without their columns."""
    no_hybrids = _hybrid_samples(columns, lines, np.empty((0, 2), int), is_one_pool=False)
    heads = TableFile(path, key).heads()
    if len(heads[0].rows) < 2:
        raise UserError(f"{path} has no hybrids. It needs a header, and a row for each of them.")
    if no_hybrids.find_form(path, heads) is None:
        first_row = max((head.rows[0][1] for head in heads if head.rows), key=len)
        raise ConfigError(
            "phenotypes.parents" if key == "phenotypes.file" else key,
            f"{path} needs a header with the parents' columns {quote(columns[0])} and "
            f"{quote(columns[1])}. It begins with {examples(first_row, 8)}.\n"
            "Spell the headings alike in the file and in `phenotypes.parents`.",
        )
    with collecting():  # the table's warnings are given when its traits are read
        return list(Table(path, no_hybrids, key).parent_names())


def _find_parents(path: Path, rows: Iterable[ParentNames], lines: Samples) -> dict[str, int | None]:
    """Return each named parent's index among the lines, or None, and report those not found."""
    tally = SampleTally(path, SampleIndex(lines))
    position_of_name: dict[str, int | None] = {}
    for line_number, *names in rows:
        for name in names:
            if name not in position_of_name and (label(name) is not None or name in tally.index):
                position_of_name[name] = tally.add(line_number, None, name)
    tally.report()
    return position_of_name


def _distinct_hybrids(
    path: Path, columns: Sequence[str], lines: Samples, pairs: np.ndarray, is_one_pool: bool | None
) -> HybridSamples:
    """Return each hybrid of the rows × 2 parents once, as its first row has it."""
    if is_one_pool is None:
        is_one_pool = bool(np.isin(pairs[:, 0], pairs[:, 1]).any())
    unordered = np.sort(pairs, axis=1) if is_one_pool else pairs
    _, first_rows = np.unique(unordered, axis=0, return_index=True)
    hybrids = _hybrid_samples(columns, lines, pairs[np.sort(first_rows)], is_one_pool=is_one_pool)
    iids, counts = np.unique(hybrids.iid, return_counts=True)
    if counts.max() > 1:
        raise UserError(
            f"{path}: two different hybrids would both be named {quote(iids[counts.argmax()])}.\n"
            "Rename the parents that have a slash in their IDs."
        )
    return hybrids


def _hybrid_samples(
    columns: Sequence[str], lines: Samples, parents: np.ndarray, *, is_one_pool: bool
) -> HybridSamples:
    """Return the hybrids with these parents, which are given as hybrids × 2 indices of lines."""
    iids = [hybrid_name(first, second) for first, second in lines.iid[parents]]
    return HybridSamples(
        fid=np.full(len(iids), "0", object),
        iid=np.array(iids, object),
        path=lines.path,
        n_ungenotyped=len(iids),
        columns=columns,
        lines=lines,
        parents=parents,
        is_one_pool=is_one_pool,
    )
