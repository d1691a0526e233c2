"""Slot types, and the parsing, validation and formatting of values that every parser and pipeline shares."""

from parsingdst.dialogue.slot_types.base import InvalidValueError, SlotType, ValueContext
from parsingdst.dialogue.slot_types.formatting import format_value
from parsingdst.dialogue.slot_types.locales import get_locale_conventions
from parsingdst.dialogue.slot_types.non_values import is_blank
from parsingdst.dialogue.slot_types.number import parse_number
from parsingdst.dialogue.slot_types.numerals import convert_number_words
from parsingdst.dialogue.slot_types.parsing import parse_relative_value, parse_value
from parsingdst.dialogue.slot_types.patterns import compile_pattern
from parsingdst.dialogue.slot_types.registry import SLOT_TYPES, register_slot_type
from parsingdst.dialogue.slot_types.validation import get_validation_error, is_value_in_text

__all__ = [
    "SLOT_TYPES",
    "InvalidValueError",
    "SlotType",
    "ValueContext",
    "compile_pattern",
    "convert_number_words",
    "format_value",
    "get_locale_conventions",
    "get_validation_error",
    "is_blank",
    "is_value_in_text",
    "parse_number",
    "parse_relative_value",
    "parse_value",
    "register_slot_type",
]
