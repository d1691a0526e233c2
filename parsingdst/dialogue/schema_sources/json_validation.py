"""Validate incomplete arguments against a JSON Schema of draft 4 to 2020-12."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cached_property, lru_cache, partial
from typing import Any

import regex
from jsonschema import (
    Draft4Validator,
    Draft7Validator,
    Draft202012Validator,
    FormatChecker,
    ValidationError,
    validators,
)
from jsonschema.exceptions import best_match
from referencing import Registry

from parsingdst.dialogue.schema_sources.bindings import ArgumentError
from parsingdst.dialogue.schema_sources.completion import Placeholder
from parsingdst.dialogue.schema_sources.references import Node, look_up_reference
from parsingdst.dialogue.schema_sources.scalars import anchor_pattern, is_linear_pattern
from parsingdst.dialogue.slot_types import compile_pattern

_PATTERN_TIMEOUT = 0.1  # seconds, for a pattern that needs backtracking
_DERIVED_FORMATS = ("date-time", "time", "duration")  # the tool's caller chooses their spelling, not the user
_CHECKED_FORMATS = ("uuid", "ipv4", "ipv6")  # slot types check dates, times and emails
_ECMA_ESCAPE = re.compile(r"\\k<(\w+)>|\\u\{([0-9A-Fa-f]+)\}|\\.|\[\^\]")
_KEYWORDS = Draft202012Validator.VALIDATORS


class JsonSchemaValidator:
    """Validates arguments with the JSON Schema of a tool."""

    def __init__(self, schema: Node) -> None:
        """Raise `ValueError` if `schema` is not valid, or has a `pattern` that cannot be compiled."""
        self._schema = {key: value for key, value in schema.items() if key != "$schema"}
        errors = []
        for draft in (Draft7Validator, Draft202012Validator, Draft4Validator):
            if (error := best_match(draft(draft.META_SCHEMA).iter_errors(self._schema))) is None:
                break
            errors.append(error)
        else:
            raise ValueError(f"not a valid JSON Schema at {errors[0].json_path}: {errors[0].message}")
        for reference in _iter_keyword_values(self._schema, "$ref"):
            look_up_reference(self._schema, reference)
        for pattern in _iter_keyword_values(self._schema, "pattern"):
            if not is_linear_pattern(pattern):
                _compile_backtracking_pattern(pattern)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JsonSchemaValidator) and self._schema == other._schema

    def __reduce__(self) -> tuple[type, tuple[Node]]:
        return JsonSchemaValidator, (self._schema,)  # the generated validator class cannot be pickled

    def find_errors(self, arguments: Any, now: object, is_incomplete: bool) -> list[ArgumentError]:
        """Return the failures of `arguments`. An absent property is reported with `is_missing`."""
        return [converted for error in self._validator.iter_errors(arguments) for converted in _convert_error(error)]

    @cached_property
    def _validator(self) -> Any:
        keywords = {
            "$ref": partial(_check_reference, self._schema),
            "pattern": _check_pattern,
            "items": _check_items,
            "multipleOf": _check_multiple_of,
            "exclusiveMinimum": partial(_check_exclusive_limit, "exclusiveMinimum"),
            "exclusiveMaximum": partial(_check_exclusive_limit, "exclusiveMaximum"),
            "additionalProperties": _check_additional_properties,
            "patternProperties": None,  # only declared properties are ever built
            "dependencies": Draft7Validator.VALIDATORS["dependencies"],
        }
        validator_class = validators.extend(Draft202012Validator, keywords)  # type: ignore[no-untyped-call]
        # The default registry would fetch a remote `$dynamicRef`.
        return validator_class(self._schema, registry=Registry(), format_checker=FormatChecker(_CHECKED_FORMATS))


def _convert_error(error: Any) -> list[ArgumentError]:
    location = tuple(error.absolute_path)
    if error.instance is None or isinstance(error.instance, Placeholder):
        return []
    if error.context:
        return _convert_closest_branch(error.context)
    if error.validator in ("required", "dependentRequired", "dependencies"):
        expected = error.validator_value
        if isinstance(expected, Mapping):
            expected = [key for name, keys in expected.items() if name in error.instance for key in keys]
        return [ArgumentError((*location, key), "required", True) for key in expected if key not in error.instance]
    message = error.message.replace(repr(error.instance), "the value", 1)
    reads_siblings = isinstance(error.instance, Mapping) or not {"then", "else"}.isdisjoint(error.absolute_schema_path)
    return [ArgumentError(location, message, error.validator == "minItems", reads_siblings)]


def _convert_closest_branch(causes: list[Any]) -> list[ArgumentError]:
    """Return the errors of the `anyOf` or `oneOf` branch that is closest to valid."""
    branch_errors: dict[int, list[ArgumentError]] = {}
    mismatched_indexes = set()  # of the branches with another type or tag
    for cause in causes:
        index = cause.relative_schema_path[0]
        branch_errors.setdefault(index, []).extend(_convert_error(cause))
        if (cause.validator, len(cause.relative_path)) in (("type", 0), ("const", 1)):
            mismatched_indexes.add(index)

    def compute_distance(index: int) -> tuple[bool, int, int]:
        errors = branch_errors[index]
        return index in mismatched_indexes, sum(not error.is_missing for error in errors), len(errors)

    return branch_errors[min(branch_errors, key=compute_distance)]


def _check_reference(root: Node, validator: Any, reference: str, instance: Any, schema: Node) -> Any:
    return validator.descend(instance, look_up_reference(root, reference))


def _check_pattern(validator: Any, pattern: str, instance: Any, schema: Node) -> Iterator[ValidationError]:
    if isinstance(instance, str) and schema.get("format") not in _DERIVED_FORMATS:
        try:
            if is_linear_pattern(pattern):
                is_match = compile_pattern(anchor_pattern(pattern)).matches_text(instance)
            else:
                is_match = bool(_compile_backtracking_pattern(pattern).search(instance, timeout=_PATTERN_TIMEOUT))
        except TimeoutError:
            yield ValidationError(f"the pattern {pattern} was not matched within {_PATTERN_TIMEOUT} seconds")
        else:
            if not is_match:
                yield ValidationError(f"does not match the pattern {pattern}")


def _check_items(validator: Any, items: Any, instance: Any, schema: Node) -> Any:
    return _KEYWORDS["prefixItems" if isinstance(items, list) else "items"](validator, items, instance, schema)


def _check_multiple_of(validator: Any, divisor: Any, instance: Any, schema: Node) -> Iterator[ValidationError]:
    """Use decimal arithmetic: in binary, 19.99 is not a multiple of 0.01."""
    if validator.is_type(instance, "number"):
        quotient = Decimal(str(instance)) / Decimal(str(divisor))
        if quotient != quotient.to_integral_value():
            yield ValidationError(f"not a multiple of {divisor}")


def _check_exclusive_limit(keyword: str, validator: Any, limit: Any, instance: Any, schema: Node) -> Any:
    """A boolean is draft 4's form, which the slot's own limit enforces."""
    return () if isinstance(limit, bool) else _KEYWORDS[keyword](validator, limit, instance, schema)


def _check_additional_properties(validator: Any, allowed: Any, instance: Any, schema: Node) -> Any:
    return (
        () if "patternProperties" in schema else _KEYWORDS["additionalProperties"](validator, allowed, instance, schema)
    )


@lru_cache(maxsize=1024)
def _compile_backtracking_pattern(pattern: str) -> Any:
    try:
        return regex.compile(_ECMA_ESCAPE.sub(_translate_escape, pattern))
    except regex.error as error:
        raise ValueError(f"pattern {pattern!r} is not a regular expression: {error}") from None


def _translate_escape(match: re.Match[str]) -> str:
    if match[1]:
        return rf"\g<{match[1]}>"
    if match[2]:
        return rf"\U{int(match[2], 16):08x}"
    return r"[\s\S]" if match[0] == "[^]" else match[0]


def _iter_keyword_values(node: Any, keyword: str) -> Iterator[str]:
    if isinstance(node, list):
        for child in node:
            yield from _iter_keyword_values(child, keyword)
    elif isinstance(node, Mapping):
        for key, child in node.items():
            if key == keyword and isinstance(child, str):
                yield child
            elif key == "properties" and isinstance(child, Mapping):
                yield from _iter_keyword_values(list(child.values()), keyword)
            elif key not in ("default", "examples", "enum", "const"):
                yield from _iter_keyword_values(child, keyword)
