"""The `phone` slot type."""

import re
from typing import TYPE_CHECKING

from parsingdst.dialogue.slot_types.base import InvalidValueError, SlotType, ValueContext
from parsingdst.dialogue.slot_types.spoken_forms import convert_spoken_digits, extend_dictated_span
from parsingdst.dialogue.value_types import Scalar

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_PHONE_NUMBER = re.compile(r"\+?[0-9]{6,15}")  # E.164 allows 15 digits
_PREFIX = re.compile(r"^(?:it'?s |it is |my (?:phone )?number is |tel: ?)")
_TWO_NUMBERS = re.compile(r"[\d.-]{7,},? [\d.-]{7,}")
_TRUNK_PREFIX = re.compile(r"^(\+\d{1,3}) ?\(0\)")  # the 0 of "+44 (0)20" is not dialled from abroad


class PhoneType(SlotType):
    """A phone number as digits, with a leading "+" if one was given."""

    name = "phone"
    example_value = "5550142"
    needs_grounding = True

    def parse_value(self, slot: Slot, text: str, context: ValueContext) -> Scalar:
        text = re.sub(r"^plus ", "+", _PREFIX.sub("", convert_spoken_digits(extend_dictated_span(text, context))))
        number = re.sub(r"[ (),.-]|\bdash\b", "", _TRUNK_PREFIX.sub(r"\1", text))
        if not _PHONE_NUMBER.fullmatch(number) or _TWO_NUMBERS.fullmatch(text):
            raise InvalidValueError("not one phone number of 6 to 15 digits")
        return number
