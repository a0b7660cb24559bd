"""Stretches of a chromosome, written as 6:25000000-34000000."""

import re
from typing import NamedTuple

from genofit.errors import ConfigError

POSITION = r"[0-9]{1,3}(?:[,_' ][0-9]{3})+|[0-9]{1,3}(?:\.[0-9]{3}){2,}|[0-9]{1,18}"
# The name is greedy, because some hold colons and dashes themselves (HLA-A*01:01).
REGION = re.compile(rf"(\S+)\s*:\s*({POSITION})\s*(?:-|–|\.\.)\s*({POSITION})")


class Region(NamedTuple):
    """Positions count from 1, and both ends are included."""

    chrom: str
    start: int
    end: int


def parse_region(text: str, key: str = "variants.regions") -> Region:
    match = REGION.fullmatch(text.strip())
    if match is None:
        raise ConfigError(
            key,
            f'"{text}" is not a region. Write chromosome:start-end in base pairs and in quotes, '
            'such as "6:25,000,000-34,000,000". Whole chromosomes go under variants.chromosomes.',
        )
    start, end = (int(re.sub("[^0-9]", "", number)) for number in match.group(2, 3))
    if start < 1:
        raise ConfigError(key, f'"{text}" starts at 0. Positions count from 1.')
    if end < start:
        raise ConfigError(key, f'"{text}" ends before it starts. Write the lower position first.')
    return Region(match[1], start, end)
