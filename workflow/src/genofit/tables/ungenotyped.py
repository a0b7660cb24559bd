"""Finds the individuals of a phenotype table that have no genotypes, to keep or to count them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from genofit.notices import SampleIds, collecting, warn
from genofit.tables.columns import label
from genofit.tables.matching import FidAndIid, SampleIndex, SampleTally
from genofit.tables.missing import read_missing
from genofit.tables.rows import TableFile
from genofit.tables.samples import Samples
from genofit.tables.table import Table
from genofit.wording import counted

MOST_SAMPLES_NAMED = 5


def with_ungenotyped_of_table(
    settings: Mapping[str, Any], genotyped: Samples, pedigree_names: Collection[str] = ()
) -> Samples:
    """Return the genotyped samples, followed by all others that the phenotype table names.

    `settings` is the config's `phenotypes` section. Unless they are in the pedigree, IDs that look
    like misspellings are refused, or warned of, just as when their records are dropped.
    """
    if settings["file"] is None:
        return genotyped
    path = Path(settings["file"])
    with collecting():  # the table's warnings are given when its traits are read
        # The relatives help to find the column of IDs, as it may name no genotyped sample.
        heads = TableFile(path, "phenotypes.file").heads()
        first_cells = {cell.strip() for head in heads for _, cells in head.rows for cell in cells}
        known = with_relatives(genotyped, first_cells.intersection(pedigree_names))
        first_lines: dict[FidAndIid, int] = {}
        for line, fid, iid in Table(path, known, "phenotypes.file", ids=settings["id"]).row_ids():
            first_lines.setdefault((fid, iid), line)

    known = with_relatives(genotyped, {iid for _, iid in first_lines}.intersection(pedigree_names))
    tally = SampleTally(path, SampleIndex(known))
    fids = []
    iids = []
    for (fid, iid), line in first_lines.items():
        position = tally.add(line, fid, iid)
        is_genotyped = position is not None and position < len(genotyped)
        if not is_genotyped and label(iid) is not None:
            fids.append(fid or "0")
            iids.append(iid)
    if iids:
        tally.report()
    return genotyped.with_ungenotyped(fids, iids)


def with_relatives(samples: Samples, names: Collection[str]) -> Samples:
    """Return the samples, followed by those of a pedigree's names that none of them has."""
    index = SampleIndex(samples)
    others = sorted(name for name in names if name not in index)
    return samples.with_ungenotyped(["0"] * len(others), others)


def count_ungenotyped_records(
    settings: Mapping[str, Any], samples: Samples, trait_names: Sequence[str]
) -> Counter[str]:
    """Return how many rows with a value of any of these traits each ungenotyped sample has.

    `settings` is the config's `phenotypes` section.
    """
    if settings["file"] is None:
        return Counter()
    path = Path(settings["file"])
    with collecting():  # the table's warnings were given when its traits were read
        table = Table(path, samples, "phenotypes.file", "PHENO", settings["id"])
    missing = read_missing(
        settings["missing"], "phenotypes.missing", trait_names, table.names, str(path)
    )
    missing_labels = [{None, *map(label, missing[name].codes)} for name in trait_names]

    n_records_by_sample: Counter[str] = Counter()
    for sample_id, cells in table.unmatched_rows(trait_names, "phenotypes.traits"):
        pairs = zip(cells, missing_labels, strict=True)
        if any(label(cell) not in labels for cell, labels in pairs):
            n_records_by_sample[sample_id] += 1
    return n_records_by_sample


def warn_of_unmatched_hybrids(file: str, n_records_by_hybrid: Counter[str]) -> None:
    """Warn of the records of hybrids that are dropped, if any, naming those that have the most."""
    if not n_records_by_hybrid:
        return
    ids = (hybrid for hybrid, _ in n_records_by_hybrid.most_common())
    warn(
        "ungenotyped_records",
        f"{file}: left out, as a parent is not genotyped or not selected: "
        f"{counted(n_records_by_hybrid.total(), 'record')} of "
        f"{counted(len(n_records_by_hybrid), 'hybrid')} (",
        SampleIds(ids, MOST_SAMPLES_NAMED),
        "). If both parents are genotyped, correct their IDs, or see selection/samples.tsv.",
    )


def warn_of_ungenotyped_records(file: str, n_records_by_sample: Counter[str]) -> None:
    """Warn of the records that are dropped, if any, naming the samples that have the most."""
    if not n_records_by_sample:
        return
    ids = (sample_id for sample_id, _ in n_records_by_sample.most_common())
    warn(
        "ungenotyped_records",
        f"{file}: left out, as they have no genotypes: "
        f"{counted(n_records_by_sample.total(), 'record')} "
        f"of {counted(len(n_records_by_sample), 'sample')} (",
        SampleIds(ids, MOST_SAMPLES_NAMED),
        "). If they are genotyped, correct their IDs, or add their file to the list in "
        "`genotypes`. If they are checks that link the trials, set `phenotypes.ungenotyped: keep`: "
        "without them, a trial's effect absorbs the mean of its lines.",
    )
