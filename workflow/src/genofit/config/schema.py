"""Reads a config by its schema: converts each value, fills defaults, and refuses the rest.

A validator alone would not do: values arrive as text, and its messages are for programmers.
"""

import difflib
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from genofit.config.typed_text import Scalar, Typed, as_typed, dotted
from genofit.config.values import (
    BOOLEANS,
    Schema,
    alternatives,
    describe,
    in_range,
    is_null,
    read_number,
    read_untyped,
)
from genofit.errors import ConfigError

NO_FIT = object()
# Meant as a share or a switch, such as 20%, 0,2 or false, and not as the name of a file.
NUMBER_LIKE = re.compile(rf"[-+0-9.,% ]+|{'|'.join(BOOLEANS)}", re.IGNORECASE)


class SchemaReader:
    def __init__(self, root: Schema) -> None:
        self.root = root

    def read(self, value: Typed, schema: Schema, key: str) -> Any:
        if "default" in schema and (is_null(value) or value == {}):
            if schema["default"] is None:
                return None
            value = as_typed({key: schema["default"]}, [])[key]
        if schema.get("type") == "object":
            return self._read_section({} if is_null(value) else value, schema, key)
        if is_null(value):
            raise ConfigError(key, f"has no value. It takes {describe(schema)}.")
        choices = alternatives(schema)
        if _is_meant_as_number(value, choices):
            choices = [choice for choice in choices if choice.get("type") != "string"]
        for choice in choices:
            if choice.get("type") == "array" and not isinstance(value, dict):
                return self._read_list(value if isinstance(value, list) else [value], choice, key)
            if isinstance(value, Scalar) and (read := _read_scalar(value, choice)) is not NO_FIT:
                return read
        raise _wrong_value(value, schema, key)

    def _read_list(self, values: list[Typed], schema: Schema, key: str) -> list[Any]:
        if len(values) < schema.get("minItems", 0):
            raise ConfigError(key, "the list is empty. Name at least one, or leave the key out.")
        items = []
        for number, value in enumerate(values, start=1):
            if not isinstance(value, Scalar):
                raise ConfigError(
                    key,
                    f"item {number} is {_show(value)}, not one value. "
                    "Put it in quotes if it holds a colon, brackets or braces.",
                )
            item = _read_scalar(value, schema["items"])
            if item is NO_FIT:
                raise ConfigError(key, f"item {number} is empty. Fill it in, or remove it.")
            items.append(item)
        return list(dict.fromkeys(items)) if schema.get("uniqueItems") else items

    def _read_section(self, value: Typed, schema: Schema, key: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _not_a_section(value, schema, key)
        if "properties" not in schema:
            if "additionalProperties" not in schema:
                return read_untyped(value)
            if any(not name.strip() for name in value):
                raise ConfigError(key, "a name is empty. Give every entry a name.")
            each = schema["additionalProperties"]
            return {name: self.read(item, each, dotted(key, name)) for name, item in value.items()}
        known = schema["properties"]
        for name in value:
            if name not in known:
                raise ConfigError(dotted(key, name), f"unknown key. {self._hint(name, known, key)}")
        for name in schema.get("required", []):
            if name not in value:
                raise ConfigError(dotted(key, name), f"is required. {known[name]['description']}")
        return {
            name: self.read(value.get(name, Scalar("null")), part, dotted(key, name))
            for name, part in known.items()
        }

    def _hint(self, name: str, known: Schema, parent: str) -> str:
        everywhere = dict(all_keys(self.root))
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
        return f"{guess}The keys here are {', '.join(known)}."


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


def _is_meant_as_number(value: Typed, choices: list[Schema]) -> bool:
    return (
        isinstance(value, Scalar)
        and any(choice.get("type") == "number" for choice in choices)
        and (read_number(value.text) is not None or NUMBER_LIKE.fullmatch(value.text) is not None)
    )


def _read_scalar(value: Scalar, schema: Schema) -> Any:
    word = value.text.strip().lower()
    if "enum" in schema:
        return word if word in schema["enum"] else NO_FIT
    match schema["type"]:
        case "boolean":
            return BOOLEANS.get(word, NO_FIT)
        case "string" if len(word) >= schema.get("minLength", 1) and "\0" not in word:
            if schema.get("format") == "path":
                # Path would also drop a leading "./", and raise for an unknown user.
                return os.path.expanduser(value.text)  # noqa: PTH111
            return value.text
        case "integer" | "number":
            number = read_number(word)
            if number is None or not in_range(number, schema):
                return NO_FIT
            if schema["type"] == "number":
                return float(number)
            # 1.000 is a thousand in much of the world.
            is_whole = number == int(number) and not re.fullmatch(r"[0-9]{1,3}\.000", word)
            return int(number) if is_whole else NO_FIT
    return NO_FIT


def _show(value: Typed) -> str:
    if isinstance(value, Scalar):
        return f'"{value.text[:80]}"'
    return "a list" if isinstance(value, list) else "key: value pairs"


def _wrong_value(value: Typed, schema: Schema, key: str) -> ConfigError:
    expected = describe(schema)
    hint = ""
    if isinstance(value, dict):
        hint = " Check the indentation, and put text that holds a colon or braces in quotes."
    elif isinstance(value, Scalar):
        if value.text.strip().lower() in ("", "none", "na", "all", "false", "no"):
            hint = " Leave the key out to get its default." if "default" in schema else ""
        elif "number" in expected and re.fullmatch(r"[0-9]+[.,' ][0-9.,' ]+", value.text):
            is_plain = re.fullmatch(r"[0-9]+\.(?!000$)[0-9]+", value.text)
            hint = "" if is_plain else " Use a decimal point, and no thousands separator."
        elif close := nearest(value.text, schema.get("enum", [])):
            hint = f' Did you mean "{close}"?'
    return ConfigError(key, f"takes {expected}, not {_show(value)}.{hint}")


def _not_a_section(value: Typed, schema: Schema, key: str) -> ConfigError:
    keys = list(schema.get("properties", []))
    example = f"{keys[0]}: ..." if keys else "NAME: ..."
    return ConfigError(
        key,
        f"takes key: value pairs, not {_show(value)}. Write them indented on the lines below, "
        f'with a space after the colon and no dash, such as "{example}".',
    )
