"""The `record` slot type: a list of objects whose fields are slots."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parsingdst.dialogue.slot_types.base import InvalidValueError, SlotType, ValueContext
from parsingdst.dialogue.value_types import Scalar

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot


class RecordType(SlotType):
    """A record has no value of its own: each field is parsed by the type of its slot."""

    name = "record"
    example_value = "{}"
    python_types = (dict,)
    sql_type = "json"

    def parse_value(self, slot: Slot, text: str, context: ValueContext) -> Scalar:
        raise InvalidValueError(f"not a record with the fields {', '.join(slot.slots)}")

    def from_json_schema(self, node: Mapping[str, Any]) -> dict[str, Any] | None:
        return None  # the loader reads the properties of an array's items
