"""Why no format knows what the user typed, and what to do about it."""

import glob
import os
import re
from pathlib import Path
from typing import NoReturn

from genofit.errors import ConfigError
from genofit.genotypes.plink.checks import SUFFIXES, conversion_advice
from genofit.genotypes.plink.pgen import pgen_prefix

NAMED_IN_FULL = (".vcf.gz", ".vcf.bgz", ".vcf", ".bcf", ".bgen", ".hmp.txt", ".ped")
KNOWN = (
    "genofit reads .bed, .pgen, .vcf, .vcf.gz, .bcf, .bgen, .hmp.txt, and a marker matrix as .csv, "
    ".tsv, .txt or .xlsx."
)


def refuse_absent(prefix: str, key: str) -> NoReturn:
    absent = [
        prefix + suffix
        for suffix in SUFFIXES
        if not (_exists(prefix + suffix) or _exists(f"{prefix}{suffix}.gz"))
    ]
    if prefix + ".bed" in absent:
        refuse_other_format(prefix, key)
    if any(
        _exists(pgen_prefix(prefix) + suffix) for suffix in (".pvar", ".pvar.zst", ".psam")
    ) and len(absent) == len(SUFFIXES):
        raise ConfigError(key, f'there is no "{pgen_prefix(prefix)}.pgen" beside its labels.')
    if len(absent) == len(SUFFIXES):
        raise ConfigError(
            key,
            f'"{prefix}" does not exist, as a file or a prefix. {where_to_look(prefix)}',
        )
    names = " or ".join(f'"{name}"' for name in absent)
    raise ConfigError(
        key, f"there is no {names}. A fileset needs a .bed, a .bim and a .fam with the same prefix."
    )


def refuse_other_format(entry: str, key: str) -> None:
    stem = entry.removesuffix(".ped")
    if _exists(stem + ".ped"):
        advice = conversion_advice(["--pedmap", stem], stem)
        raise ConfigError(key, f'"{stem}.ped" is a format that genofit does not read. {advice}')
    if _exists(entry) and pgen_prefix(entry) == entry:
        raise ConfigError(
            key, f'"{entry}" has the name of no known format.\n{KNOWN} Rename or convert it.'
        )
    for suffix in NAMED_IN_FULL:
        if _exists(entry + suffix):
            raise ConfigError(
                key, f'"{entry}" is no PLINK prefix. For "{entry}{suffix}", give the whole name.'
            )


def where_to_look(prefix: str) -> str:
    path = Path(prefix)
    folder = path if os.path.isdir(path) else path.parent  # noqa: PTH112 (never raises)
    beds = glob.glob(glob.escape(str(folder)) + "/*.bed")  # noqa: PTH207 (never raises)
    stems = (Path(bed.removesuffix(".bed")) for bed in beds)
    alike = [stem for stem in stems if _is_slip(path.name, stem.name)]
    if len(alike) == 1:
        return f'Did you mean "{alike[0]}"?'
    if folder == path and beds:
        return "That is a folder: give the prefix of a .bed, a .bim and a .fam in it."
    if path.is_absolute():
        return "Check the path."
    return f"Relative paths start at {Path.cwd()}."


def _is_slip(typed: str, name: str) -> bool:
    """Whether one slip of the fingers parts the two. Another word or number is other data."""
    typed, name = (re.sub(r"[\W_]", "", text.casefold()) for text in (typed, name))
    if typed == name:
        return True
    if re.findall(r"\d+", typed) != re.findall(r"\d+", name) or min(len(typed), len(name)) < 4:
        return False
    at = len(os.path.commonprefix([typed, name]))  # noqa: RUF071 (names, not paths)
    ours, theirs = typed[at:], name[at:]
    swapped = ours[:2] == theirs[:2][::-1] and ours[2:] == theirs[2:]
    # A last letter often tells filesets apart, as in batchA and batchB, or chrX and chrY.
    inside = min(len(ours), len(theirs)) > 1 and ours[1:] == theirs[1:]
    return (
        swapped or inside or (bool(ours and theirs) and (ours[1:] == theirs or ours == theirs[1:]))
    )


def _exists(name: str) -> bool:
    return os.path.isfile(name)  # noqa: PTH113 (Path.is_file raises in a folder that is closed to us)
