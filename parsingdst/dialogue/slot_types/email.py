"""The `email` slot type."""

import re
from typing import TYPE_CHECKING

from parsingdst.dialogue.slot_types.base import InvalidValueError, SlotType, ValueContext
from parsingdst.dialogue.slot_types.spoken_forms import convert_spoken_address
from parsingdst.dialogue.value_types import Scalar

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_ADDRESS = re.compile(r"[\w'+%&=-]++(?:\.[\w'+%&=-]++)*@(?:[^\W_]++(?:-++[^\W_]++)*\.)+[^\W\d_]{2,}")
_WRAPPER = re.compile(r"^(?:(?:it'?s|it is|my e-?mail(?: address)? is) |mailto:|[<(\"'])+|[>)\"'.,;!]+$", re.IGNORECASE)


class EmailType(SlotType):
    """An email address in lower case."""

    name = "email"
    example_value = "name@example.com"
    needs_grounding = True

    def parse_value(self, slot: Slot, text: str, context: ValueContext) -> Scalar:
        if address := parse_email_address(text):
            return address
        raise InvalidValueError("not one email address")


def parse_email_address(text: str) -> str | None:
    """Return the written or dictated address that is all of `text`, or None."""
    address = convert_spoken_address(_WRAPPER.sub("", text))
    return address if _ADDRESS.fullmatch(address) else None
