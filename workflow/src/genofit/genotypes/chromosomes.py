"""When two chromosome names mean the same chromosome, and their natural order."""

import re


def chromosome_key(name: str | int) -> str:
    """One spelling for 11, "chr11" and "011", and one for M and MT.

    X is not 23: in cattle and dogs, 23 is an autosome.
    """
    key = str(name).strip().upper()
    key = key.removeprefix("CHR") or key
    if key.isascii() and key.isdigit():
        return key.lstrip("0") or "0"
    return "MT" if key == "M" else key


def natural_order(name: str) -> tuple[int, list[str | int], str]:
    """A sort key: 2 before 10, then X, Y, XY and MT, then the rest."""
    key = chromosome_key(name)
    rank = {"X": 1, "Y": 2, "XY": 3, "MT": 4}.get(key, 0 if key[:1].isdigit() else 5)
    parts = re.split(r"([0-9]+)", key)
    return rank, [int(part) if i % 2 else part for i, part in enumerate(parts)], name
