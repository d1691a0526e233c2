"""The slot types that a schema can name."""

from typing import get_args, get_protocol_members

from parsingdst.dialogue.slot_types.base import EmbeddedType, SlotType
from parsingdst.dialogue.slot_types.boolean import BooleanType
from parsingdst.dialogue.slot_types.choice import ChoiceType
from parsingdst.dialogue.slot_types.date import DateType
from parsingdst.dialogue.slot_types.email import EmailType
from parsingdst.dialogue.slot_types.number import IntegerType, NumberType
from parsingdst.dialogue.slot_types.phone import PhoneType
from parsingdst.dialogue.slot_types.record import RecordType
from parsingdst.dialogue.slot_types.text import TextType
from parsingdst.dialogue.slot_types.time import TimeType
from parsingdst.errors import InputError

SLOT_TYPES: dict[str, SlotType] = {
    slot_type.name: slot_type
    for slot_type in (
        TextType(),
        ChoiceType(),
        IntegerType(),
        NumberType(),
        BooleanType(),
        DateType(),
        TimeType(),
        EmailType(),
        PhoneType(),
        RecordType(),
    )
}
_BUILT_IN_NAMES = frozenset(SLOT_TYPES)


def register_slot_type(slot_type: SlotType) -> None:
    """Make `slot_type.name` available as the `type` of a slot, in every schema that is loaded afterwards.

    Args:
        slot_type: An instance of a `SlotType` subclass. It replaces an earlier custom type of the same name.

    Raises:
        InputError: `slot_type` is a class, lacks a required attribute, or has the name of a built-in type.
    """
    if isinstance(slot_type, type) or not all(hasattr(slot_type, name) for name in get_protocol_members(SlotType)):
        raise InputError(
            f"slot_type must be an instance of a SlotType subclass with name and example_value, got {slot_type!r}"
        )
    if slot_type.name in _BUILT_IN_NAMES:
        raise InputError(f"slot_type.name {slot_type.name!r} is the name of a built-in type")
    if slot_type.embedded_type not in get_args(EmbeddedType):
        raise InputError(
            f"slot_type.embedded_type must be one of {get_args(EmbeddedType)}, got {slot_type.embedded_type!r}"
        )
    SLOT_TYPES[slot_type.name] = slot_type
