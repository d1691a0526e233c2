"""Checks of a value that is already typed: against its slot, and against the text that it should come from."""

import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from parsingdst.dialogue.slot_types.base import InvalidValueError, ValueContext
from parsingdst.dialogue.slot_types.constraints import find_constraint_violation
from parsingdst.dialogue.slot_types.formatting import format_value
from parsingdst.dialogue.slot_types.registry import SLOT_TYPES
from parsingdst.dialogue.slot_types.spoken_forms import convert_spoken_address, convert_spoken_digits
from parsingdst.dialogue.value_types import DONTCARE, Scalar

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_WRONG_TYPE = "no longer of the slot's type"
_EMPTY_CONTEXT = ValueContext(datetime(2000, 1, 1))


def get_validation_error(slot: Slot, value: Any, context: ValueContext | None = None) -> str | None:
    """Return the reason why a typed value, perhaps stored under an older schema, does not fit `slot`, or None.

    Args:
        slot: The slot or record field.
        value: The whole value: a scalar, a range, or a list of scalars or records.
        context: If given, limits that name `today` or a sibling apply too.
    """
    if value == DONTCARE:
        return None
    if isinstance(value, list) != slot.multiple:
        return _WRONG_TYPE
    items = value if isinstance(value, list) else [value]
    get_item_error = _get_record_error if slot.slots else _get_item_error
    return next(filter(None, (get_item_error(slot, item, context) for item in items)), None)


def is_value_in_text(slot: Slot, value: Scalar, text: str) -> bool:
    """Return whether `text` has the characters of `value`, written or dictated: "five five five", "jo at x dot com"."""
    expected = format_value(value).lower()
    if "@" in expected:
        return (
            re.search(rf"(?<![\w.+-]){re.escape(expected)}(?![\w-]|\.\w)", convert_spoken_address(text)) is not None
            or expected in text.lower().split()
        )
    if expected == "none":
        return re.search(r"\b(?:no|none|nope|nothing|not|without)\b|n['\u2019]t\b", text.lower()) is not None
    characters = re.findall(r"[^\W_]", expected)
    if not any(map(str.isdecimal, characters)):
        return False
    # Separators may stand between the characters, but a digit on either side would make it another number.
    expression = r"(?<![^\W_])" + r"(?:\(0\)|[\W_]|dash){0,8}".join(characters) + r"(?![^\W_])"
    return any(re.search(expression, source) for source in (text.lower(), convert_spoken_digits(text)))


def _get_record_error(slot: Slot, record: object, context: ValueContext | None) -> str | None:
    if not isinstance(record, Mapping):
        return _WRONG_TYPE
    for name, value in record.items():
        if name not in slot.slots:
            return f"{name}: no longer a field of the record"
        field_context = context and replace(context, siblings=record, slot_name=name)
        if reason := get_validation_error(slot.slots[name], value, field_context):
            return f"{name}: {reason}"
    return None


def _get_item_error(slot: Slot, item: Any, context: ValueContext | None) -> str | None:
    if isinstance(item, Mapping) != slot.range or (slot.range and not (item and item.keys() <= {"min", "max"})):
        return _WRONG_TYPE
    if not all(_has_slot_type(slot, scalar) for scalar in (item.values() if slot.range else (item,))):
        return _WRONG_TYPE
    if slot.values and item not in slot.values:
        return "no longer one of the choices"
    return find_constraint_violation(slot, item, context)


def _has_slot_type(slot: Slot, value: object) -> bool:
    slot_type = SLOT_TYPES[slot.type]
    if type(value) not in slot_type.python_types:
        return False
    if not isinstance(value, str) or slot.type in ("text", "choice"):
        return True
    try:  # several types store strings, and only a canonical one parses to itself
        return slot_type.parse_value(slot, value, _EMPTY_CONTEXT) == value
    except InvalidValueError:
        return False
