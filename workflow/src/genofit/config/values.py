"""Single config values: reading them from text, and saying in words what a key takes."""

import math
import re
from collections.abc import Mapping
from typing import Any

from genofit.config.typed_text import Scalar, Typed

Schema = Mapping[str, Any]

NULLS = {"", "~", "null", "Null", "NULL"}
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
INTEGER = re.compile(r"[-+]?[0-9]+(_[0-9]+)*")
DECIMAL = re.compile(r"[-+]?([0-9]+(_[0-9]+)*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
SPECIAL_FLOATS = {".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf, ".nan": math.nan}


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


def in_range(number: float, schema: Schema) -> bool:
    return bool(
        schema.get("minimum", -math.inf) <= number <= schema.get("maximum", math.inf)
        and schema.get("exclusiveMinimum", -math.inf) < number
        and number < schema.get("exclusiveMaximum", math.inf)
    )


def describe(schema: Schema) -> str:
    """What a key takes, such as "auto or a whole number of at least 1"."""
    choices = [words for choice in alternatives(schema) for words in _describe_choice(choice)]
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def _describe_choice(schema: Schema) -> list[str]:
    if "enum" in schema:
        return list(schema["enum"])
    match schema["type"]:
        case "null":
            return []
        case "boolean":
            return ["true", "false"]
        case "string":
            return ["a path" if schema.get("format") == "path" else "text"]
        case "array":
            return ["a list"]
        case "object":
            return ["key: value pairs"]
    noun = "a whole number" if schema["type"] == "integer" else "a number"
    if "exclusiveMaximum" in schema:
        return [f"{noun} above {schema['exclusiveMinimum']} and below {schema['exclusiveMaximum']}"]
    if "maximum" in schema:
        return [f"{noun} from {schema['minimum']} to {schema['maximum']}"]
    return [f"{noun} of at least {schema['minimum']}"]
