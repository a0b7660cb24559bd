"""What a config file says as it was typed, and on which line.

YAML reads `007` as 7, `1.10` as 1.1 and `no` as false. Snakemake hands us only that reading,
so the text is taken from the files again.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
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
    # By its reading too, so that a value from --config does not get the text that it overrides.
    texts = {}
    for path in files:
        for key, node in _walk(_compose(path), "", []):
            if isinstance(node, yaml.ScalarNode):
                texts[key, repr(_read(node))] = Scalar(node.value, quoted=bool(node.style))
            _refuse_repeated_keys(node, key)
    return _retype(given, texts, "", 0)


def locate(key: str, files: Sequence[Path]) -> str:
    """The file and line of a dotted key, or of its nearest parent that the files have."""
    places = {}
    for path in map(Path, files):  # a later file overrides an earlier one
        short = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        places[""] = str(short)
        for parent, node in _walk(_compose(path), "", []):
            for name in _names(node):
                places[f"{dotted(parent, name.value)}."] = f"{short}, line {_line(name)}"
    return places[max(filter(f"{key}.".startswith, places), key=len)] if places else ""


def dotted(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent else name


def _compose(path: Path) -> yaml.Node | None:
    try:
        return yaml.compose(Path(path).read_bytes(), Loader=yaml.SafeLoader)
    except (OSError, yaml.YAMLError):
        # Snakemake has read it, so it is a pipe, or JSON with tabs, whose text is all quoted.
        return None


def _walk(node: Any, key: str, above: list[yaml.Node]) -> Iterator[tuple[str, Any]]:
    """Every node with its dotted key; a name has its parent's. What overrides comes later."""
    if node in above:
        return
    yield key, node
    children = []
    if isinstance(node, yaml.SequenceNode):
        children = [(f"{key}[{at}]", item) for at, item in enumerate(node.value)]
    elif isinstance(node, yaml.MappingNode):
        for name, value in node.value:
            if name.tag == MERGE_TAG:
                merged = value.value if isinstance(value, yaml.SequenceNode) else [value]
                children[:0] = [(key, each) for each in reversed(merged)]
            else:
                children += [(key, name), (dotted(key, name.value), value)]
    for place, child in children:
        yield from _walk(child, place, [*above, node])


def _names(node: yaml.Node) -> list[yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return [name for name, _ in pairs if name.tag != MERGE_TAG]


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1


def _refuse_repeated_keys(node: yaml.Node, key: str) -> None:
    seen: dict[Any, yaml.Node] = {}
    for name in _names(node):
        for reading in (name.value, _read(name)):
            if (earlier := seen.setdefault(reading, name)) is not name:
                lines = f"lines {_line(earlier)} and {_line(name)}"
                problem = f"given twice, on {lines}, and YAML would drop the first. Join the two."
                if earlier.value != name.value:
                    problem = f'YAML reads it as "{earlier.value}" ({lines}). Put both in quotes.'
                raise ConfigError(dotted(key, name.value), problem)


def _read(node: yaml.Node) -> Any:
    try:
        return SafeConstructor().construct_object(node)
    except (yaml.YAMLError, ValueError):
        return node.value


def _retype(value: Any, texts: dict[tuple[str, str], Scalar], key: str, depth: int) -> Typed:
    if depth > MAX_DEPTH:
        raise ConfigError(key, "nested too deeply. Check for an alias that refers to itself.")
    if isinstance(value, Mapping):
        pairs = {_retype(name, texts, key, depth).text: item for name, item in value.items()}
        if not all(map(str.strip, pairs)):
            raise ConfigError(key, "a name is empty. Give every entry a name.")
        return {n: _retype(item, texts, dotted(key, n), depth + 1) for n, item in pairs.items()}
    if isinstance(value, list | tuple):
        return [_retype(item, texts, f"{key}[{at}]", depth + 1) for at, item in enumerate(value)]
    text = json.dumps(value) if value is None or isinstance(value, bool) else str(value)
    return texts.get((key, repr(value)), Scalar(text))
