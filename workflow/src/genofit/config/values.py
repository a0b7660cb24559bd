"""Typed text as the values that a schema asks for, with its defaults."""

import math
import os
import re
from collections.abc import Mapping
from typing import Any

from genofit.config.typed_text import Scalar, Typed, as_typed

Schema = Mapping[str, Any]

NULLS = {"", "~", "null", "Null", "NULL"}
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
INTEGER = re.compile(r"[-+]?[0-9]+(_[0-9]+)*")
DECIMAL = re.compile(r"[-+]?([0-9]+(_[0-9]+)*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
# Meant as a share or a switch, such as 20%, 0,2 or false, and not as the name of a file.
NUMBER_LIKE = re.compile(rf"[-+0-9.,% ]+|{DECIMAL.pattern}|{'|'.join(BOOLEANS)}", re.IGNORECASE)
SPECIAL_FLOATS = {".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf, ".nan": math.nan}


def convert(value: Typed, schema: Schema) -> Any:
    """What cannot be converted stays a Scalar, which no schema allows."""
    if "default" in schema and (is_null(value) or value == {}):
        if schema["default"] is None:
            return None
        value = as_typed(schema, [])["default"]
    choices = {choice.get("type"): choice for choice in alternatives(schema)}
    if "object" in choices and (is_null(value) or isinstance(value, dict)):
        return _read_pairs({} if is_null(value) else value, choices["object"])
    if is_null(value) or isinstance(value, dict):
        return value
    read = _read_scalar(value, schema)
    if read is not value or "array" not in choices:
        return read
    array, items = choices["array"], value if isinstance(value, list) else [value]
    items = [_read_scalar(item, array["items"]) for item in items]
    is_set = array.get("uniqueItems") and all(isinstance(item, str | int | float) for item in items)
    return list(dict.fromkeys(items)) if is_set else items


def _read_pairs(pairs: dict[str, Typed], schema: Schema) -> dict[str, Any]:
    known, other = schema.get("properties", {}), schema.get("additionalProperties")
    if not known and other is None:
        return read_untyped(pairs)
    unset = {name: Scalar("null") for name in known if name in pairs or "default" in known[name]}
    return {
        name: convert(item, known.get(name, other or {})) for name, item in (unset | pairs).items()
    }


def _read_scalar(value: Typed, schema: Schema) -> Any:
    if not isinstance(value, Scalar):
        return value
    word, choices = value.text.strip().lower(), alternatives(schema)
    kinds, number = {choice.get("type"): choice for choice in choices}, read_number(word)
    if any(word in choice.get("enum", ()) for choice in choices):
        return word
    if "boolean" in kinds and word in BOOLEANS:
        return BOOLEANS[word]
    if "number" in kinds and NUMBER_LIKE.fullmatch(word):
        return value if number is None else float(number)
    # 1.000 is a thousand in much of the world.
    if "integer" in kinds and number is not None and not re.fullmatch(r"[0-9]{1,3}\.000", word):
        return int(number) if number == int(number) else value
    if "string" in kinds and len(word) >= kinds["string"].get("minLength", 1) and "\0" not in word:
        # Path would also drop a leading "./", and raise for an unknown user.
        is_path = kinds["string"].get("format") == "path"
        return os.path.expanduser(value.text) if is_path else value.text  # noqa: PTH111
    return value


def is_null(value: Typed) -> bool:
    return isinstance(value, Scalar) and not value.quoted and value.text in NULLS


def read_number(text: str) -> int | float | None:
    text = text.strip()
    if INTEGER.fullmatch(text):
        return int(text)
    if DECIMAL.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return None


def read_untyped(value: Typed) -> Any:
    """An estimator's argument, for which no schema says what to expect."""
    if isinstance(value, dict):
        return {name: read_untyped(item) for name, item in value.items()}
    if isinstance(value, list):
        return [read_untyped(item) for item in value]
    text = value.text
    if value.quoted:
        return text
    if text in NULLS or text == "None":  # as copied from Python
        return None
    number = read_number(text)
    if number is None:
        return {**BOOLEANS, **SPECIAL_FLOATS}.get(text.lower(), text)
    # scikit-learn refuses a float for `max_iter: 1e4`, and takes an integer for any float.
    is_count = "." not in text and 1 < number < 2**53 and number == int(number)
    return int(number) if is_count else number


def alternatives(schema: Schema) -> list[Schema]:
    """The schema as a list of choices, each with one `type` or an `enum`."""
    if "anyOf" in schema:
        return list(schema["anyOf"])
    if isinstance(schema.get("type"), list):
        return [{**schema, "type": kind} for kind in schema["type"]]
    return [schema]
