"""The samples of a .psam."""

import re
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

import numpy as np

from genofit.errors import UserError
from genofit.genotypes.plink.fam import read_fam
from genofit.tables.rows import SPACES, TableFile
from genofit.tables.samples import Samples, named_samples


def read_psam(path: Path) -> Samples:
    """Without a header it is a .fam. PHENO1 serves as column 6 of a .fam does."""
    file = TableFile(path, "genotypes")
    separator = "\t" if all(len(cells) > 1 for _, cells in file.heads()[0].rows[-2:]) else SPACES
    rows = dropwhile(lambda row: re.match("#(?![FI]ID)", row[1][0]), file.rows(separator))
    header = [cell.strip() for cell in next(rows, (0, [""]))[1]]
    header = header if header[1:] else header[0].split() or [""]  # typed above rows with tabs
    if header[0] not in ("#FID", "#IID"):
        return read_fam(path)
    header[0] = header[0][1:]
    columns: dict[str, list[str]] = {
        name: [] for name in ("FID", "IID", "PHENO1") if name in header
    }
    places = [(header.index(name), column) for name, column in columns.items()]
    for line, cells in rows:
        if len(cells) < len(header) or "IID" not in columns:
            raise UserError(
                f"{path}, line {line}: {len(cells)} columns, where an IID and each of the "
                f"header's {len(header)} are needed.\nFix the line, or copy the file again."
            )
        for place, column in places:
            column.append(cells[place].strip())
    samples = named_samples(path, columns.get("IID", []), columns.get("FID"))
    trait = columns.get("PHENO1")
    return replace(samples, phenotype=np.array(trait, object)) if trait else samples
