"""File names for users' names, and a path to the output that Snakemake takes literally."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from genofit.files import digest

STATE = Path(".snakemake/genofit")
MAX_STEM = 50


def stems(names: Iterable[str]) -> dict[str, str]:
    """Safe names stay as they are. No two stems differ in letter case or punctuation alone."""
    plain = {name: _plain(name) for name in names}
    counts = Counter(identifier(stem).casefold() for stem in plain.values())
    taken, found = set(), {}
    for name, stem in plain.items():
        key = identifier(stem).casefold()
        keeps = counts[key] == 1 or (name == stem and key not in taken)
        found[name] = stem if keeps else f"{stem}_{digest(name)[:6]}"
        taken |= {key} if keeps else set()
    return found


def identifier(stem: str) -> str:
    return re.sub(r"\W", "_", stem)


def _plain(name: str) -> str:
    if re.fullmatch(rf"\w[\w.+-]{{0,{MAX_STEM}}}", name):
        return name
    words = re.sub(r"[^\w.+-]+", "_", unicodedata.normalize("NFC", name))
    return words[:MAX_STEM].strip("_.+-") or "unnamed"


def literal_path(name: str, is_output: bool = False) -> str:
    """Snakemake reads braces as wildcards, and a cluster job's shell sees quotes and $.

    A path with such characters is reached through a link.
    """
    path = Path(name)
    if not is_output and path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())  # or a moved study would seem to have other inputs
    if re.fullmatch(r"[\w/.][\w/.+@ -]*", str(path)):
        return str(path)
    link = STATE / f"link-{digest(str(path.absolute()))}"
    for folder in [STATE, *[path] * is_output]:
        folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(path.absolute())
    return str(link)


def request_file(output: str) -> Path:
    return STATE / f"conversion-{digest(output)}"
