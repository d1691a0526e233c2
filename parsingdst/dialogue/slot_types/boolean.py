"""The `boolean` slot type."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parsingdst.dialogue.slot_types.base import InvalidValueError, SlotType, ValueContext
from parsingdst.dialogue.value_types import Scalar, normalize_text

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_BOOLEANS = {
    **dict.fromkeys(("yes", "y", "true", "1", "yeah", "yep", "yup", "sure", "on", "ok", "okay", "yesplease"), True),
    **dict.fromkeys(("no", "n", "false", "0", "nope", "nah", "off", "nothanks", "nothankyou"), False),
}
_MENU_ITEM = re.compile(r"\b(\d)(?:[.):]| for| ?[=-]) ?(yes|no)\b")


class BooleanType(SlotType):
    """True or False."""

    name = "boolean"
    example_value = "yes"
    python_types = (bool,)
    prompt_hint = "yes|no"
    sql_type = "boolean"
    embedded_type = "boolean"

    def parse_value(self, slot: Slot, text: str, context: ValueContext) -> Scalar:
        answer = normalize_text(text)
        if answer.isdecimal():  # an answer to "(1) No (2) Yes"
            answer = dict(_MENU_ITEM.findall(context.system_text.lower())).get(answer, answer)
        if answer not in _BOOLEANS:
            raise InvalidValueError("not yes or no")
        return _BOOLEANS[answer]

    def from_json_schema(self, node: Mapping[str, Any]) -> dict[str, Any] | None:
        return {"type": self.name} if node.get("type") == self.name else None
