"""Checks a config against its schema, and puts the first fault in a user's words."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from genofit.config.typed_text import Scalar, Typed, as_typed, dotted
from genofit.config.values import Schema, alternatives, convert, is_null
from genofit.errors import ConfigError

KINDS = {"boolean": ["true", "false"], "array": ["a list"], "object": ["key: value pairs"]}
BOUNDS = {
    "minimum": "of at least",
    "exclusiveMinimum": "above",
    "maximum": "at most",
    "exclusiveMaximum": "below",
}


def read_section(
    values: Mapping[str, Any], schema: Schema, key: str, files: Sequence[Path] = ()
) -> dict[str, Any]:
    """The section `key`, converted and with its defaults. `files` tell how it was typed."""
    from jsonschema import Draft202012Validator

    schema = {"type": "object", "additionalProperties": False, **schema}
    typed = as_typed(values, files)
    section = convert(typed, schema)
    for error in Draft202012Validator(schema).iter_errors(section):
        if error.validator != "uniqueItems":  # repeats are left only beside a faulty item
            raise _in_words(error, typed, key, dict(all_keys(schema, key)))
    return section


def _in_words(error: Any, value: Typed, key: str, everywhere: Schema) -> ConfigError:
    # Of the choices of an anyOf, a list is the one that was meant if its items were looked at.
    error = next((e for e in error.context if e.path or e.validator == "minItems"), error)
    path, schema = list(error.absolute_path), error.schema
    item = path.pop() if path and isinstance(path[-1], int) else None
    for name in path:
        key, value = dotted(key, name), value[name]
    if item is not None:
        value = value[item] if isinstance(value, list) else value
        return ConfigError(key, f"item {item + 1} {_wrong_item(value, schema)}")
    known = schema.get("properties", {})
    match error.validator:
        case "additionalProperties":
            name = next(name for name in error.instance if name not in known)
            hint = _hint(name, known, key, everywhere)
            return ConfigError(dotted(key, name), f"unknown key. {hint}")
        case "required":
            name = next(name for name in error.validator_value if name not in error.instance)
            return ConfigError(dotted(key, name), f"is required. {known[name]['description']}")
        case "minItems":
            return ConfigError(key, "the list is empty. Name at least one, or leave the key out.")
    return ConfigError(key, _wrong_value(value, schema))


def _hint(name: str, known: Schema, parent: str, everywhere: Schema) -> str:
    if dotted(parent, name) in everywhere:
        section, _, rest = name.partition(".")
        return f"Write it nested, as {section}: {{{rest}: ...}}."
    if name == "alpha" and "params" in known:
        return "It belongs under params, as params: {alpha: ...}."
    if close := nearest(name, known, cutoff=0.75):
        return f'Did you mean "{close}"?'
    leaves = {key: key.rpartition(".")[2] for key in everywhere}
    leaf = nearest(name, leaves.values(), cutoff=0.8)
    if places := [
        key if "." in key else f"{key} (not indented)" for key in leaves if leaves[key] == leaf
    ]:
        return f"Did you mean {' or '.join(places)}?"
    close = nearest(name, known, cutoff=0.5)
    guess = f'Did you mean "{close}"? ' if close else ""
    return f"{guess}The keys here are {', '.join(known) or 'none'}."


def _wrong_item(value: Typed, schema: Schema) -> str:
    if isinstance(value, Scalar):
        is_empty = not value.text.strip()
        return "is empty. Fill it in, or remove it." if is_empty else _wrong_value(value, schema)
    fix = "Put it in quotes if it holds a colon, brackets or braces."
    return f"is {_show(value)}, not one value. {fix}"


def _wrong_value(value: Typed, schema: Schema) -> str:
    expected, hint = describe(schema), ""
    if is_null(value):
        return f"has no value. It takes {expected}."
    if schema.get("type") == "object":
        hint = (
            " Write them indented on the lines below, with a space after the colon and no dash, "
            f'such as "{next(iter(schema.get("properties", ())), "NAME")}: ...".'
        )
    elif isinstance(value, dict):
        hint = " Check the indentation, and put text that holds a colon or braces in quotes."
    elif isinstance(value, Scalar):
        if value.text.strip().lower() in ("", "none", "na", "all", "false", "no"):
            hint = " Leave the key out to get its default." if "default" in schema else ""
        elif "number" in expected and re.fullmatch(r"[0-9]+[.,' ][0-9.,' ]+", value.text):
            is_plain = re.fullmatch(r"[0-9]+\.(?!000$)[0-9]+", value.text)
            hint = "" if is_plain else " Use a decimal point, and no thousands separator."
        elif close := nearest(value.text, schema.get("enum", [])):
            hint = f' Did you mean "{close}"?'
    return f"takes {expected}, not {_show(value)}.{hint}"


def _show(value: Typed) -> str:
    if isinstance(value, Scalar):
        return f'"{value.text[:80]}"'
    return "a list" if isinstance(value, list) else "key: value pairs"


def describe(schema: Schema) -> str:
    """What a key takes, such as "auto or a whole number of at least 1"."""
    *others, last = [words for choice in alternatives(schema) for words in _describe(choice)]
    return f"{', '.join(others)} or {last}" if others else last


def _describe(schema: Schema) -> list[str]:
    kind = schema.get("type", "")
    if "enum" in schema or kind not in ("string", "integer", "number"):
        return schema.get("enum", KINDS.get(kind, []))
    if kind == "string":
        return ["a path" if schema.get("format") == "path" else "text"]
    noun = "a whole number" if kind == "integer" else "a number"
    if "minimum" in schema and "maximum" in schema:
        return [f"{noun} from {schema['minimum']} to {schema['maximum']}"]
    bounds = " and ".join(f"{words} {schema[b]}" for b, words in BOUNDS.items() if b in schema)
    return [f"{noun} {bounds}".strip()]


def all_keys(schema: Schema, parent: str = "") -> Iterator[tuple[str, Schema]]:
    """Every dotted key with its schema. NAME stands for a model's or a cohort's name."""
    for name, part in schema.get("properties", {}).items():
        yield dotted(parent, name), part
        yield from all_keys(part, dotted(parent, name))
    if isinstance(schema.get("additionalProperties"), dict):
        yield from all_keys(schema["additionalProperties"], dotted(parent, "NAME"))


def nearest(word: str, options: Iterable[str], cutoff: float = 0.6) -> str | None:
    close = difflib.get_close_matches(word.lower(), list(options), n=1, cutoff=cutoff)
    return close[0] if close else None
