"""The slot keys for a scalar node of a JSON Schema."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from parsingdst.dialogue.schema_sources.bindings import ValueCodec
from parsingdst.dialogue.schema_sources.references import UNION_KEY, Node
from parsingdst.dialogue.slot_types import SLOT_TYPES, compile_pattern

_DURATION_UNITS = ("seconds", "minutes", "hours", "days", "weeks")
_MAX_SAFE_INTEGER = 2**53 - 1  # zod writes it as the limit of every integer
# The keywords for (inclusive, exclusive) limits: JSON Schema's, Ajv's for dates, and those that pydantic passes on.
_BOUND_KEYWORDS = {
    "min": (("minimum", "formatMinimum", "ge"), ("exclusiveMinimum", "formatExclusiveMinimum", "gt")),
    "max": (("maximum", "formatMaximum", "le"), ("exclusiveMaximum", "formatExclusiveMaximum", "lt")),
}


def convert_scalar(node: Node) -> tuple[dict[str, Any], ValueCodec]:
    """Return the slot keys for a resolved `node`, and the codec of its values."""
    if UNION_KEY in node:
        return _convert_scalar_union(node[UNION_KEY])
    if "enum" in node:
        keys = convert_choices(node["enum"])
        choices = {str(value): value for value in node["enum"]} if "values" in keys else {}
        if aliases := {
            text: [f"{value:.0f}"]
            for text, value in choices.items()
            if text.endswith(".0") and isinstance(value, float)
        }:
            keys["aliases"] = aliases  # "1" selects 1.0
        return keys, ValueCodec(choices=choices)
    if node.get("format") == "duration":
        if (unit := node.get("unit", "minutes")) not in _DURATION_UNITS:
            raise ValueError(f"the unit of a duration is one of {', '.join(_DURATION_UNITS)}, got {unit!r}")
        codec = ValueCodec(duration_unit=unit)
        bounds = {
            key: codec.decode_value(value) if key in ("min", "max") else value
            for key, value in read_bounds(node).items()
        }
        return {"type": "number", "unit": unit, **bounds}, codec
    # Later types come first, so that a registered type can claim a `format` of a built-in `type`.
    matches = (slot_type.from_json_schema(node) for slot_type in reversed(SLOT_TYPES.values()))
    keys = dict(next(filter(None, matches), {}))
    slot_type = SLOT_TYPES[keys.get("type", "text")]
    if slot_type.is_ordered:
        keys |= _make_inclusive(read_bounds(node)) if slot_type.python_types == (int,) else read_bounds(node)
        if "multipleOf" in node:
            keys["multiple_of"] = node["multipleOf"]
    elif slot_type.name == "text":
        keys |= _read_string_constraints(node)
    return keys, ValueCodec()


def convert_choices(allowed: Iterable[object]) -> dict[str, Any]:
    """Return the slot keys for `allowed` values: a boolean, an integer for consecutive integers, or else a choice."""
    values = {str(value): value for value in allowed if value not in (None, "")}
    if values and all(isinstance(value, bool) for value in values.values()):
        return {"type": "boolean"}
    numbers = [value for value in values.values() if type(value) is int]
    if numbers and len(numbers) == len(values) == max(numbers) - min(numbers) + 1:
        return {"type": "integer", "min": min(numbers), "max": max(numbers)}
    return {"type": "choice", "values": list(values)} if values else {}


def read_bounds(node: Node) -> dict[str, Any]:
    """Return the `min`, `max`, `exclusive_min` and `exclusive_max` of `node`."""
    bounds = {}
    for key, keywords in _BOUND_KEYWORDS.items():
        inclusive, exclusive = (next((node[name] for name in names if name in node), None) for names in keywords)
        if isinstance(exclusive, bool):  # draft 4
            exclusive = inclusive if exclusive else None
        bound = inclusive if exclusive is None else exclusive
        if isinstance(bound, str | timedelta) or (bound is not None and abs(bound) < _MAX_SAFE_INTEGER):
            bounds[key] = bound
            if exclusive is not None:
                bounds[f"exclusive_{key}"] = True
    return bounds


def is_linear_pattern(pattern: str) -> bool:
    """Return whether a slot's `pattern` can express the JSON Schema `pattern`."""
    try:
        compile_pattern(anchor_pattern(pattern))
    except ValueError:
        return False
    return True


def anchor_pattern(pattern: str) -> str:
    """Convert a JSON Schema `pattern`, which matches anywhere in a value, to one that matches the whole value."""
    flags = match[0] if (match := re.match(r"\(\?[a-z]+\)", pattern)) else ""
    body = pattern.removeprefix(flags)
    top_level = re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]", "_", body)
    while (reduced := re.sub(r"\([^()]*\)", "_", top_level)) != top_level:
        top_level = reduced
    if "|" in top_level or not top_level.startswith("^"):
        return f"{flags}.*(?:{body}).*"
    return pattern if top_level.endswith("$") else f"{pattern}.*"


def _read_string_constraints(node: Node) -> dict[str, Any]:
    """A pattern that needs backtracking is left to the source's validator."""
    keys = {
        key: node[name] for key, name in (("min_length", "minLength"), ("max_length", "maxLength")) if node.get(name)
    }
    if "pattern" in node and is_linear_pattern(node["pattern"]):
        keys["pattern"] = anchor_pattern(node["pattern"])
    return keys


def _make_inclusive(bounds: Mapping[str, Any]) -> dict[str, Any]:
    inclusive = {key: bounds[key] for key in ("min", "max") if key in bounds}
    if bounds.get("exclusive_min"):
        inclusive["min"] = math.floor(bounds["min"]) + 1
    if bounds.get("exclusive_max"):
        inclusive["max"] = math.ceil(bounds["max"]) - 1
    return inclusive


def _convert_scalar_union(branches: list[Node]) -> tuple[dict[str, Any], ValueCodec]:
    """Return a slot that admits the values of every branch. The source's validator rejects the others."""
    choices = [value for branch in branches for value in branch.get("enum", ())]
    if all("enum" in branch for branch in branches):
        return convert_scalar({"enum": choices})
    types = [branch.get("type") for branch in branches]
    if sorted(map(str, types)) == ["number", "string"] and not choices:  # how pydantic writes a `Decimal`
        return convert_scalar(branches[types.index("number")])
    converted = [convert_scalar(branch)[0] for branch in branches]
    slot_types = {keys.get("type", "text") for keys in converted}
    if slot_types <= {"integer", "number"}:
        return {"type": max(slot_types)}, ValueCodec()
    if len(slot_types) == 1:
        return {"type": slot_types.pop()}, ValueCodec()
    codec = ValueCodec(may_be_number=not {"integer", "number", "boolean"}.isdisjoint(types) and {} not in converted)
    return {"examples": [str(choice) for choice in choices]} if choices else {}, codec
