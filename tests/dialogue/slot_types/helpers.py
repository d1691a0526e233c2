"""A compact notation for a value, its slot and its message."""

import re
from dataclasses import fields
from datetime import datetime

from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import InvalidValueError, ValueContext, parse_value

MONDAY = datetime(2027, 3, 1, 10)
REFUSED = "<refused>"

_CONTEXT_FIELDS = {field.name for field in fields(ValueContext)}


def parse_message(slot_type, message, **options):
    """Return the value of the [span] in `message`, or of all of it, or REFUSED.

    Each of `options` is a field of `ValueContext` or a key of the slot.
    """
    span = re.search(r"\[(.+)\]", message)
    defaults = {"now": MONDAY, "user_text": message.replace("[", "").replace("]", ""), "is_span": True}
    context = ValueContext(**defaults | {key: options.pop(key) for key in _CONTEXT_FIELDS & options.keys()})
    try:
        return parse_value(Slot(type=slot_type, **options), span[1] if span else message, context)
    except InvalidValueError:
        return REFUSED


def assert_values(slot_type, expected, **options):
    """Assert the value of each message in `expected`, and that a typed value parses to itself."""
    actual = {message: parse_message(slot_type, message, **options) for message in expected}
    differences = {key: (value, expected[key]) for key, value in actual.items() if repr(value) != repr(expected[key])}
    assert not differences, f"message: (actual, expected) {differences}"
    slot = Slot(type=slot_type, **{key: value for key, value in options.items() if key not in _CONTEXT_FIELDS})
    context = ValueContext(**{"now": MONDAY} | {key: options[key] for key in _CONTEXT_FIELDS & options.keys()})
    for value in actual.values():
        assert value == REFUSED or parse_value(slot, value, context) == value


def assert_refused(slot_type, messages, **options):
    assert_values(slot_type, dict.fromkeys(messages, REFUSED), **options)
