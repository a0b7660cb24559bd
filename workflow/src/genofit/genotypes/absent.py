"""Why no format knows what the user typed, and what to do about it."""

import glob
import os
import re
import shlex
from pathlib import Path
from typing import NoReturn

from genofit.errors import ConfigError
from genofit.genotypes.plink.checks import SUFFIXES, conversion_advice

# Suffix: plink2's flag, and whether it takes the prefix in place of the file.
OTHER_FORMATS = {
    ".pgen": ("--pfile", True),
    ".pvar": ("--pfile", True),
    ".psam": ("--pfile", True),
    ".vcf.gz": ("--vcf", False),
    ".vcf.bgz": ("--vcf", False),
    ".vcf": ("--vcf", False),
    ".bcf": ("--bcf", False),
    ".ped": ("--pedmap", True),
}


def refuse_absent(prefix: str, key: str) -> NoReturn:
    absent = [prefix + suffix for suffix in SUFFIXES if not _exists(prefix + suffix)]
    if prefix + ".bed" in absent:
        refuse_other_format(prefix, key)
    for name in absent:
        if _exists(name + ".gz"):
            command = shlex.join(["gunzip", "--keep", name + ".gz"])
            raise ConfigError(key, f'"{name}.gz" is compressed. Unpack it:\n  {command}')
    if len(absent) == len(SUFFIXES):
        raise ConfigError(key, f'"{absent[0]}" does not exist. {where_to_look(prefix)}')
    names = " or ".join(f'"{name}"' for name in absent)
    raise ConfigError(
        key, f"there is no {names}. A fileset needs a .bed, a .bim and a .fam with the same prefix."
    )


def refuse_other_format(entry: str, key: str) -> None:
    for suffix, (flag, takes_prefix) in OTHER_FORMATS.items():
        stem = entry.removesuffix(suffix)
        if _exists(stem + suffix):
            source = [flag, stem if takes_prefix else stem + suffix]
            if flag == "--pfile" and _exists(stem + ".pvar.zst"):
                source.append("vzs")
            advice = conversion_advice([*source, "--max-alleles", "2"], stem)
            if all(_exists(stem + part) for part in SUFFIXES):
                advice += f'\nOr, if "{stem}.bed" holds the same data, name that.'
            raise ConfigError(key, f'"{stem + suffix}" is not a PLINK 1 bed. {advice}')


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
        return "Give the prefix of a .bed, a .bim and a .fam."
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
