"""From what the user typed to the prefixes of PLINK filesets."""

import difflib
import glob
import logging
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from genofit.errors import ConfigError
from genofit.genotypes.chromosomes import chromosome_key, natural_order

log = logging.getLogger(__name__)

PLACEHOLDER = "{chrom}"
SUFFIXES = (".bed", ".bim", ".fam")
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


def find_prefixes(genotypes: str | Sequence[str], key: str) -> list[str]:
    """Every prefix returned has a .bed, a .bim and a .fam."""
    entries = [genotypes] if isinstance(genotypes, str | os.PathLike) else genotypes
    prefixes = [prefix for entry in entries for prefix in _expand(os.fspath(entry), key)]
    if not prefixes:
        raise ConfigError(key, "the list is empty. Name at least one PLINK fileset.")
    seen: dict[Path, str] = {}
    for prefix in prefixes:
        _require_files(prefix, key)
        bed = Path(prefix + ".bed").resolve()
        if bed in seen:
            raise ConfigError(
                key, f'"{seen[bed]}" and "{prefix}" are the same fileset. List it once.'
            )
        seen[bed] = prefix
    return prefixes


def conversion_advice(source: Sequence[str], out: str) -> str:
    command = ["plink2", *source, "--allow-extra-chr", "--make-bed", "--out", out]
    return (
        f"Convert it, then use the result:\n  {shlex.join(command)}\n"
        "For a species with N autosomes, other than human, add --chr-set N."
    )


def _expand(entry: str, key: str) -> list[str]:
    prefix = entry
    if entry.endswith(SUFFIXES) and not _exists(entry + ".bed"):
        prefix = entry[: -len(".bed")]
    if PLACEHOLDER not in prefix or _exists(prefix + ".bed"):
        return [prefix]
    # A numbered .bim without its .bed is a missing file, not a chromosome to leave out.
    names = _matches(prefix + ".bed") | set(filter(str.isdecimal, _matches(prefix + ".bim")))
    if not names:
        for suffix in ("", *OTHER_FORMATS):
            for name in sorted(_matches(prefix + suffix), key=natural_order):
                _refuse_other_format(prefix.replace(PLACEHOLDER, name), key)
        raise ConfigError(key, f'no file matches "{prefix}.bed". {_where_to_look(prefix)}')
    _warn_of_gaps(entry, names)
    ordered = sorted(names, key=natural_order)
    log.info("%s matches %d filesets: %s", entry, len(ordered), ", ".join(ordered))
    return [prefix.replace(PLACEHOLDER, name) for name in ordered]


def _matches(pattern: str) -> set[str]:
    """What the placeholder stands for in existing paths."""
    parts = str(Path(pattern)).split(PLACEHOLDER)
    first, *rest = map(re.escape, parts)
    regex = re.compile(first + "(?P<chrom>[^/]+)" + "(?P=chrom)".join(rest))
    paths = glob.glob("*".join(map(glob.escape, parts)))  # noqa: PTH207 (may be absolute)
    return {match["chrom"] for match in map(regex.fullmatch, paths) if match}


def _warn_of_gaps(pattern: str, names: set[str]) -> None:
    numbers = sorted({int(key) for key in map(chromosome_key, names) if key.isdecimal()})
    gaps = [
        str(low + 1) if high - low == 2 else f"{low + 1} to {high - 1}"
        for low, high in zip([0, *numbers], numbers, strict=False)
        if high - low > 1
    ]
    if gaps:
        log.warning("%s matches no fileset for chromosome %s.", pattern, ", ".join(gaps))


def _require_files(prefix: str, key: str) -> None:
    absent = [prefix + suffix for suffix in SUFFIXES if not _exists(prefix + suffix)]
    if not absent:
        return
    if prefix + ".bed" in absent:
        _refuse_other_format(prefix, key)
    for name in absent:
        if _exists(name + ".gz"):
            command = shlex.join(["gunzip", "--keep", name + ".gz"])
            raise ConfigError(key, f'"{name}.gz" is compressed. Unpack it:\n  {command}')
    if len(absent) == len(SUFFIXES):
        raise ConfigError(key, f'"{absent[0]}" does not exist. {_where_to_look(prefix)}')
    names = " or ".join(f'"{name}"' for name in absent)
    raise ConfigError(
        key, f"there is no {names}. A fileset needs a .bed, a .bim and a .fam with the same prefix."
    )


def _refuse_other_format(entry: str, key: str) -> None:
    for suffix, (flag, takes_prefix) in OTHER_FORMATS.items():
        stem = entry.removesuffix(suffix)
        if _exists(stem + suffix):
            source = [flag, stem if takes_prefix else stem + suffix]
            if flag == "--pfile" and _exists(stem + ".pvar.zst"):
                source.append("vzs")
            advice = conversion_advice([*source, "--max-alleles", "2"], stem)
            raise ConfigError(key, f'"{stem + suffix}" is not a PLINK 1 bed. {advice}')


def _where_to_look(prefix: str) -> str:
    path = Path(prefix)
    folder = path if os.path.isdir(path) else path.parent  # noqa: PTH112 (never raises)
    beds = glob.glob(glob.escape(str(folder)) + "/*.bed")  # noqa: PTH207 (never raises)
    nearest = difflib.get_close_matches(prefix + ".bed", beds, n=1, cutoff=0)
    if nearest:
        return f'Did you mean "{Path(nearest[0].removesuffix(".bed"))}"?'
    if path.is_absolute():
        return "Give the prefix of a .bed, a .bim and a .fam."
    return f"Relative paths start at {Path.cwd()}."


def _exists(name: str) -> bool:
    return os.path.isfile(name)  # noqa: PTH113 (Path.is_file raises in a folder that is closed to us)
