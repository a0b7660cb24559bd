"""Whether a .bed is one, and fits its .bim and .fam."""

import itertools
import logging
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from genofit.errors import UserError
from genofit.genotypes.plink.columns import unreadable

log = logging.getLogger(__name__)

SUFFIXES = (".bed", ".bim", ".fam")
MAGIC = b"\x6c\x1b\x01"
SAMPLE_MAJOR = b"\x6c\x1b\x00"
PADDING_PROBES = 64


def conversion_advice(source: Sequence[str], stem: str) -> str:
    command = ["plink2", *source, "--allow-extra-chr", "--make-bed", "--out", _unused(stem)]
    return (
        f"Convert it, then use the result:\n  {shlex.join(command)}\n"
        "For a species with N autosomes, other than human, add --chr-set N."
    )


def _unused(stem: str) -> str:
    """A prefix under which plink2, which never asks, would overwrite nothing."""
    later = (f"{stem}_converted{number if number > 1 else ''}" for number in itertools.count(1))
    return next(
        name
        for name in itertools.chain([stem], later)
        if not any(os.path.lexists(name + suffix) for suffix in (*SUFFIXES, ".log"))
    )


def check_magic(bed: Path) -> None:
    try:
        with bed.open("rb") as handle:
            start = handle.read(len(MAGIC))
    except OSError as error:
        raise unreadable(bed, error) from None
    if start == MAGIC:
        return
    prefix = str(bed).removesuffix(".bed")
    if start == SAMPLE_MAJOR:
        advice = conversion_advice(["--bfile", prefix], prefix)
        raise UserError(f"{bed}: a sample-major bed, as early PLINK versions wrote. {advice}")
    if len(start) < len(MAGIC):
        raise UserError(f"{bed}: the file is empty or cut.\nCopy or export it again.")
    if start[:2] == MAGIC[:2]:
        source = ["--pgen", str(bed), "--bim", prefix + ".bim", "--fam", prefix + ".fam"]
        advice = conversion_advice(source, prefix)
        raise UserError(f"{bed}: a PLINK 2 pgen under the name of a bed. {advice}")
    raise UserError(
        f"{bed}: not a PLINK bed: it starts with the bytes {start.hex(' ')}, not {MAGIC.hex(' ')}."
        "\nIf it is compressed, unpack it; otherwise export it again with plink2 --make-bed, "
        "under a new name."
    )


def check_length(bed: Path, n_samples: int, n_variants: int) -> None:
    check_magic(bed)
    row_bytes = (n_samples + 3) // 4
    expected = len(MAGIC) + n_variants * row_bytes
    size = bed.stat().st_size
    if size != expected:
        cause = "The .bed may be cut" if size < expected else "The .bim or .fam may have lost lines"
        raise UserError(
            f"{bed}: {size:,} bytes, but the {n_samples:,} samples of its .fam and the "
            f"{n_variants:,} variants of its .bim need {expected:,}.\n"
            f"{cause}, or the three files do not belong together. Copy or export them again."
        )
    with bed.open("rb", buffering=0) as handle:
        if _padding_varies(handle, n_samples, n_variants):
            log.warning(
                "%s seems to hold calls for more samples than the %d of its .fam. If the .fam has "
                "lost a line, samples get each other's genotypes: export the fileset again.",
                bed,
                n_samples,
            )


def _padding_varies(handle: BinaryIO, n_samples: int, n_variants: int) -> bool:
    """A .fam that is up to three lines short leaves the length right, but calls in the padding."""
    if n_samples % 4 == 0:
        return False
    row_bytes = (n_samples + 3) // 4
    paddings = {
        os.pread(handle.fileno(), 1, len(MAGIC) + (row + 1) * row_bytes - 1)[0]
        >> 2 * (n_samples % 4)
        for row in range(0, n_variants, max(1, n_variants // PADDING_PROBES))
    }
    return len(paddings) > 1
