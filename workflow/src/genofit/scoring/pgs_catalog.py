"""Writes a table of weights/ as a scoring file in the PGS Catalog's format 2.0."""

import gzip
import re
from pathlib import Path
from typing import NamedTuple

from genofit import tsv
from genofit.errors import UserError
from genofit.files import atomic
from genofit.genotypes.matching.match import standard_build
from genofit.genotypes.variants import PLACEHOLDER_COUNTED
from genofit.notices import warn

FORMAT_VERSION = "2.0"
NOT_REPORTED = "NR"
# By the name that `standard_build` gives. The Catalog's readers refuse any other build.
CATALOG_BUILDS = {build.lower(): build for build in ("GRCh37", "GRCh38", "NCBI35", "NCBI36")}
# By the Catalog's heading, in its order: the column of weights/ that fills it.
COLUMNS = {
    "rsID": "id",
    "chr_name": "chrom",
    "chr_position": "pos",
    "effect_allele": "effect_allele",
    "other_allele": "other_allele",
    "effect_weight": "weight",
    "allelefrequency_effect": "frequency",
}
UNKNOWN_PLACES = ("0", "", tsv.MISSING)
# A line break would end the line, and the Catalog's reader refuses a second equals sign.
UNSAFE_IN_METADATA = re.compile(r"[=\s]+")
COMPRESSION_LEVEL = 6  # gzip's own default; Python's 9 is slower, for a file of the same size


class ScoreLabels(NamedTuple):
    """What the head of a scoring file says of its score."""

    identifier: str  # safe as a file's name, as the Catalog's tools make one of it
    model: str
    trait: str
    build: str | None  # as the user wrote it


def write_scoring_file(weights: Path, destination: Path, labels: ScoreLabels) -> None:
    """Write each row of a table of weights, with its numbers unchanged, as gzipped text."""
    n_variants = sum(1 for _ in tsv.read_lines(weights))
    n_unplaced = 0
    with (
        atomic(destination) as handle,
        gzip.GzipFile("", "wb", COMPRESSION_LEVEL, handle, mtime=0) as packed,
    ):
        packed.write(_head(labels, n_variants).encode())
        for row in tsv.read_rows(weights):
            if row["effect_allele"] == PLACEHOLDER_COUNTED:
                raise UserError(
                    f'The genotypes name no alleles of "{row["id"]}", which a scoring file needs.\n'
                    "Give the marker matrix the columns REF and ALT, and run again."
                )
            if row["pos"] in UNKNOWN_PLACES or row["chrom"] in UNKNOWN_PLACES:
                row.update(chrom="", pos="")
                n_unplaced += 1
            packed.write(("\t".join(row[name] for name in COLUMNS.values()) + "\n").encode())
    if n_unplaced:
        warn(
            "exported_without_position",
            f'{n_unplaced:,} of the {n_variants:,} variants of "{labels.model}" have no position, '
            "so those cells are empty under pgs_catalog/. The Catalog's tools cannot match such "
            "variants, and plink2 misreads empty cells: give it the table under weights/.",
        )


def _head(labels: ScoreLabels, n_variants: int) -> str:
    """Return the lines of metadata, and the headings of the columns."""
    metadata = {
        "pgs_id": labels.identifier,
        "pgs_name": f"{labels.trait} by {labels.model}",
        "trait_reported": labels.trait,
        "weight_type": "beta",
        "genome_build": _catalog_build(labels.build),
        "variants_number": str(n_variants),
    }
    lines = [
        "###PGS CATALOG SCORING FILE - written by genofit",
        f"#format_version={FORMAT_VERSION}",
        "##POLYGENIC SCORE (PGS) INFORMATION",
        *(f"#{name}={UNSAFE_IN_METADATA.sub(' ', text)}" for name, text in metadata.items()),
        "\t".join(COLUMNS),
    ]
    return "\n".join(lines) + "\n"


def _catalog_build(build: str | None) -> str:
    """Return the Catalog's name of a genome build, or else NR with a warning."""
    name = CATALOG_BUILDS.get(standard_build(build or ""))
    if name:
        return name
    cause = f'the Catalog does not know the build "{build}"' if build else "none is set"
    warn(
        "exported_without_build",
        f"The files under pgs_catalog/ name no genome build, as {cause}. The Catalog's tools need "
        "one to match by position: set `genotype_options.build` to GRCh37 or GRCh38.",
    )
    return NOT_REPORTED
