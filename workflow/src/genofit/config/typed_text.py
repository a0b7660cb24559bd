"""What a config file says as it was typed, and on which line.

YAML reads `007` as 7, `1.10` as 1.1 and `no` as false. Snakemake hands us only that reading,
so the text is taken from the files again.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml.constructor import SafeConstructor

from genofit.errors import ConfigError

MERGE_TAG = "tag:yaml.org,2002:merge"
MAX_DEPTH = 20


@dataclass(frozen=True)
class Scalar:
    text: str
    quoted: bool = False  # in a file; what is quoted there is meant as text


# A Scalar, a list of them, or a dict with text keys.
Typed = Any


def as_typed(given: Mapping[str, Any], files: Sequence[Path]) -> dict[str, Typed]:
    """`given`, with every key as text and every single value as a Scalar."""
    roots = [root for root in map(_compose, reversed(files)) if root is not None]
    for root in roots:
        _refuse_repeated_keys(root, "", set())
    return _retype(given, roots, "", 0)


def locate(key: str, files: Sequence[Path]) -> str:
    """The file and line of a dotted key, or of its nearest parent that the files have."""
    best_length, place = -1, ""
    for path in reversed(files):  # a later file overrides an earlier one
        length, line = _find(_compose(path), key)
        if length > best_length:
            best_length = length
            place = f"{_short_name(path)}, line {line}" if line else _short_name(path)
    return place


def dotted(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent else name


def _short_name(path: Path) -> str:
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _compose(path: Path) -> yaml.Node | None:
    try:
        return yaml.compose(Path(path).read_bytes(), Loader=yaml.SafeLoader)
    except (OSError, yaml.YAMLError):
        # Snakemake has read it, so it is a pipe, or JSON with tabs, whose text is all quoted.
        return None


def _find(node: yaml.Node | None, key: str) -> tuple[int, int]:
    """How many characters of `key` exist under `node`, and the line of their last part."""
    best = (0, 0)
    if isinstance(node, yaml.MappingNode):
        for name, value in node.value:
            # Names may hold dots themselves, so the key cannot simply be split.
            if isinstance(name, yaml.ScalarNode) and f"{key}.".startswith(f"{name.value}."):
                used = len(name.value) + 1
                length, line = _find(value, key[used:])
                best = max(best, (used + length, line or name.start_mark.line + 1))
    return best


def _refuse_repeated_keys(node: yaml.Node, key: str, visited: set[int]) -> None:
    if not isinstance(node, yaml.MappingNode) or id(node) in visited:
        return
    visited.add(id(node))
    pairs = [(name, value) for name, value in node.value if name.tag != MERGE_TAG]
    seen: dict[Any, yaml.Node] = {}
    for name, _ in pairs:
        for reading in (name.value, _read(name)):
            earlier = seen.setdefault(reading, name)
            if earlier is not name:
                lines = f"lines {earlier.start_mark.line + 1} and {name.start_mark.line + 1}"
                problem = f"given twice, on {lines}, and YAML would drop the first. Join the two."
                if earlier.value != name.value:
                    problem = f'YAML reads it as "{earlier.value}" ({lines}). Put both in quotes.'
                raise ConfigError(dotted(key, name.value), problem)
    for name, value in pairs:
        _refuse_repeated_keys(value, dotted(key, name.value), visited)


def _read(node: yaml.Node) -> Any:
    try:
        return SafeConstructor().construct_object(node)
    except (yaml.YAMLError, ValueError):
        return node.value


def _is_source(node: yaml.Node, value: Any) -> bool:
    """Whether `value` came from `node`, and not from an override."""
    return isinstance(node, yaml.ScalarNode) and repr(_read(node)) == repr(value)


def _retype(value: Any, nodes: list[yaml.Node], key: str, depth: int) -> Typed:
    if depth > MAX_DEPTH:
        raise ConfigError(key, "nested too deeply. Check for an alias that refers to itself.")
    if isinstance(value, Mapping):
        return _retype_mapping(value, nodes, key, depth)
    if isinstance(value, list | tuple):
        lists = [n.value for n in nodes if isinstance(n, yaml.SequenceNode)]
        lists = [items for items in lists if len(items) == len(value)]
        return [
            _retype(item, [items[i] for items in lists], key, depth + 1)
            for i, item in enumerate(value)
        ]
    for node in nodes:
        if _is_source(node, value):
            return Scalar(node.value, quoted=bool(getattr(node, "style", None)))
    return Scalar(json.dumps(value) if value is None or isinstance(value, bool) else str(value))


def _retype_mapping(
    value: Mapping[Any, Any], nodes: list[yaml.Node], key: str, depth: int
) -> dict[str, Typed]:
    pairs = []
    for node in nodes:
        if isinstance(node, yaml.MappingNode):
            SafeConstructor().flatten_mapping(node)
            pairs += reversed(node.value)  # its own keys come last, and win over merged ones
    typed = {}
    for name, item in value.items():
        sources = [pair for pair in pairs if _is_source(pair[0], name)]
        text = sources[0][0].value if sources else str(name)
        if not text.strip():
            raise ConfigError(key, "a name is empty. Give every entry a name.")
        typed[text] = _retype(item, [node for _, node in sources], dotted(key, text), depth + 1)
    return typed
