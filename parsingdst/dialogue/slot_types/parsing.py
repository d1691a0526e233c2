"""Parsing a raw value for a slot of any type: non-values, ranges, relative changes and constraints."""

import math
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from parsingdst.dialogue.slot_types.base import Direction, InvalidValueError, SlotType, ValueContext
from parsingdst.dialogue.slot_types.constraints import find_constraint_violation
from parsingdst.dialogue.slot_types.context_cues import find_span_contexts, get_slot_words, normalize_symbols
from parsingdst.dialogue.slot_types.formatting import format_value
from parsingdst.dialogue.slot_types.non_values import (
    check_indifference,
    check_real_value,
    is_literal_text,
    is_no_preference,
)
from parsingdst.dialogue.slot_types.quantities import QuantityTarget
from parsingdst.dialogue.slot_types.ranges import (
    RangeSplit,
    add_adjacent_comparator,
    iter_range_splits,
    split_open_range,
)
from parsingdst.dialogue.slot_types.registry import SLOT_TYPES
from parsingdst.dialogue.slot_types.relative_changes import split_relative_change
from parsingdst.dialogue.slot_types.units import infer_slot_unit
from parsingdst.dialogue.value_types import DONTCARE, Range, Scalar, normalize_text

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_MAX_PHRASE_LENGTH = 254  # characters, for every type but text and choice; an email address can be this long
_MAX_INTEGER = 2**63


def parse_value(slot: Slot, raw: Any, context: ValueContext) -> Any:
    """Return one value, or one item of a list, in canonical form. A canonical value is validated and unchanged.

    Args:
        slot: The slot or record field.
        raw: A typed value or a phrase. For a `range` slot also `3..5`, `..5`, `3..`, or a dict with "min" or "max".
        context: The time, locale and dialogue, which select among the readings of a phrase.

    Raises:
        InvalidValueError: `raw` is not one clear value, or violates a constraint of `slot`.
    """
    slot_type = SLOT_TYPES[slot.type]
    if isinstance(raw, Mapping) and slot.range:
        return _check_constraints(slot, _parse_range_mapping(slot, raw, context), context)
    text = _to_text(slot, raw)
    if text in slot.values:
        return text
    if isinstance(raw, str) and normalize_text(text) not in slot.canonical_values:
        if is_no_preference(text) and not is_literal_text(slot, text, context):
            check_indifference(context)
            return DONTCARE
        check_real_value(slot, text, context)
    if not isinstance(raw, str):  # a typed value is not a span, whatever the message says
        context = replace(context, user_text="", is_span=False)
    if slot.range:
        return _check_constraints(slot, _parse_range_phrase(slot, text, context), context)
    return _check_constraints(slot, _parse_scalar(slot_type, slot, text, context), context)


def parse_relative_value(slot: Slot, raw: Scalar, direction: Direction, context: ValueContext) -> Any:
    """Return `context.current_value` changed by an amount. Each end of a range moves by it.

    Args:
        slot: The slot or record field.
        raw: The amount, such as "two", "50 lbs" or "half an hour".
        direction: "up" for more or later, "down" for less or earlier.
        context: The context, with the value to change.

    Raises:
        InvalidValueError: The slot has no value, `raw` is not an amount, or the result violates a constraint.
    """
    current, amount, sign = context.current_value, _to_text(slot, raw), 1 if direction == "up" else -1
    if current is None or current == DONTCARE or isinstance(current, list):
        raise InvalidValueError("a relative change, but the slot has no value")
    shift_value = SLOT_TYPES[slot.type].shift_value
    if isinstance(current, Mapping):
        ends = {end: shift_value(slot, value, amount, sign, context) for end, value in current.items()}
        return _check_constraints(slot, ends, context)
    return _check_constraints(slot, shift_value(slot, current, amount, sign, context), context)


def _to_text(slot: Slot, raw: object) -> str:
    if isinstance(raw, Mapping | list) or raw is None:
        raise InvalidValueError(f"not one {slot.type} value")
    if isinstance(raw, int | float) and not (abs(raw) < _MAX_INTEGER and math.isfinite(raw)):
        raise InvalidValueError("too large for a 64-bit number")
    if raw in slot.values:
        return str(raw)
    text = unicodedata.normalize("NFC", format_value(raw))
    if not text:
        raise InvalidValueError("empty")
    if len(text) > _MAX_PHRASE_LENGTH and slot.type not in ("text", "choice"):
        raise InvalidValueError(f"longer than {_MAX_PHRASE_LENGTH} characters")
    return text


def _parse_scalar(slot_type: SlotType, slot: Slot, text: str, context: ValueContext) -> Scalar:
    if slot.aliases and slot.type not in ("text", "choice"):
        text = slot.canonical_values.get(normalize_text(text), text)
    return slot_type.parse_value(slot, text, context)


def _check_constraints[T](slot: Slot, value: T, context: ValueContext) -> T:
    if reason := find_constraint_violation(slot, value, context):
        raise InvalidValueError(reason)
    return value


def _parse_range_mapping(slot: Slot, raw: Mapping[str, Any], context: ValueContext) -> Range:
    ends = {end: raw[end] for end in ("min", "max") if raw.get(end) not in (None, "")}
    if not ends or raw.keys() - {"min", "max"}:
        raise InvalidValueError("not a range with the keys 'min' and 'max'")
    if not any(isinstance(value, str) for value in ends.values()):
        context = replace(context, user_text="", is_span=False)
    phrases = {end: _to_text(slot, value) for end, value in ends.items()}
    for end, phrase in phrases.items():  # an end may keep its comparator: {"max": "under 200"}
        if (split := split_open_range(_add_comparator(phrase, context))) and end in split.ends:
            if len(phrases) == 1:
                return _parse_range_ends(slot, split, context)
            phrases[end] = split.ends[end]
    return _parse_range_ends(slot, RangeSplit(phrases), context)


def _parse_range_phrase(slot: Slot, text: str, context: ValueContext) -> Range:
    if interval := SLOT_TYPES[slot.type].parse_interval(slot, text, context):
        return {"min": interval[0], "max": interval[1]}
    amount, sign = split_relative_change(text.lower())
    if sign and isinstance(context.current_value, Mapping):
        return dict(parse_relative_value(slot, amount, "up" if sign > 0 else "down", context))
    splits = list(iter_range_splits(text))
    if len(splits) == 1 and ".." not in text and (extended_text := _add_comparator(text, context)) != text:
        splits = list(iter_range_splits(text := extended_text))
    errors = []
    for split in splits:
        try:
            return _parse_range_ends(slot, split, _build_end_context(text, split, context))
        except InvalidValueError as error:
            errors.append(error)
    raise errors[0] if errors else InvalidValueError("not one clear range")


def _add_comparator(span: str, context: ValueContext) -> str:
    """Return `span` with the comparator next to it in the message, if it has none of its own."""
    span_contexts = find_span_contexts(normalize_symbols(span), context) if context.is_span else []
    return (
        add_adjacent_comparator(span, span_contexts[0])
        if len(span_contexts) == 1 and not split_open_range(span)
        else span
    )


def _build_end_context(text: str, split: RangeSplit, context: ValueContext) -> ValueContext:
    """Make each end a span of the phrase `text`, so that the first end of "2-3k" or "7 to 9pm" gets the suffix."""
    if ".." in text or text in split.ends.values():
        return context
    has_suffix = len(split.ends) == 2 and any(map(str.isalpha, split.ends["max"]))
    message = context.user_text if text.lower() in context.user_text.lower() else text
    return replace(context, user_text=message, is_span=context.is_span or has_suffix)


def _parse_range_ends(slot: Slot, split: RangeSplit, context: ValueContext) -> Range:
    slot_type, current = SLOT_TYPES[slot.type], context.current_value
    if not split.ends or not all(split.ends.values()):
        raise InvalidValueError("not one clear range")
    ends: dict[str, Any] = {}
    for end, phrase in split.ends.items():
        if "min" in ends and phrase == split.ends["min"]:
            ends[end] = ends["min"]
        elif "min" in ends:  # the second end follows the first, as if it were the limit of a sibling
            end_context = replace(context, siblings={**context.siblings, "start": ends["min"]}, current_value=None)
            ends[end] = _parse_scalar(slot_type, slot.model_copy(update={"min": "start"}), phrase, end_context)
        else:
            current_end = current.get(end, next(iter(current.values()), None)) if isinstance(current, Mapping) else None
            ends[end] = _parse_scalar(slot_type, slot, phrase, replace(context, current_value=current_end))
    ends = {end: ends[end] for end in ("min", "max") if end in ends}
    for end in split.strict_ends:
        if step := _get_step(slot, context):
            ends[end] = slot_type.shift_value(
                slot, ends[end], step, 1 if end == "min" else -1, replace(context, user_text="")
            )
    if split.is_alternative:
        step = _get_step(slot, context)
        if not step or slot_type.shift_value(slot, ends["min"], step, 1, replace(context, user_text="")) != ends["max"]:
            raise InvalidValueError("two alternatives, not a range")
    return ends


def _get_step(slot: Slot, context: ValueContext) -> str | None:
    """Return the distance between adjacent values of a count or a date. "Under 200 euros" includes 200."""
    if slot.type == "date":
        return "1 day"
    is_count = slot.type == "integer" and not infer_slot_unit(slot.unit, context.slot_name, slot.description)
    return "1" if is_count and not QuantityTarget(slot_words=get_slot_words(slot, context)).is_money else None
