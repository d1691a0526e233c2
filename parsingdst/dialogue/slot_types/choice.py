"""The `choice` slot type."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parsingdst.dialogue.slot_types.base import InvalidValueError, SlotType, ValueContext
from parsingdst.dialogue.slot_types.context_cues import get_slot_words
from parsingdst.dialogue.slot_types.known_values import match_known_value, may_name_person
from parsingdst.dialogue.slot_types.number import parse_number
from parsingdst.dialogue.slot_types.text import remove_redundant_title
from parsingdst.dialogue.value_types import Scalar, normalize_text

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_MAX_LISTED_CHOICES = 12


class ChoiceType(SlotType):
    """One of the slot's `values`, in the schema's spelling."""

    name = "choice"
    example_value = "abc"
    embedded_type = "choice"

    def parse_value(self, slot: Slot, text: str, context: ValueContext) -> Scalar:
        slot_words = get_slot_words(slot, context)
        noun = remove_redundant_title(re.sub(r"(?i)^an? ", "", text), slot_words)
        for spelling in (text, noun, {"yes": "true", "no": "false"}.get(text, text)):
            if choice := match_known_value(slot, spelling, slot_words):
                return choice
        for spelling in (f"{noun}s", f"{noun}es", noun.removesuffix("s"), noun.removesuffix("es")):
            choice = slot.canonical_values.get(normalize_text(spelling))
            if choice and not (choice[0].isupper() and may_name_person(slot, choice, slot_words)) and len(noun) > 2:
                return choice
        if (number := parse_number(text, slot_words)) is not None and str(number) in slot.values:
            return str(number)
        ellipsis = ", ..." if len(slot.values) > _MAX_LISTED_CHOICES else ""
        raise InvalidValueError(f"not one of {', '.join(slot.values[:_MAX_LISTED_CHOICES])}{ellipsis}")

    def from_json_schema(self, node: Mapping[str, Any]) -> dict[str, Any] | None:
        return None  # the loader reads `enum`
