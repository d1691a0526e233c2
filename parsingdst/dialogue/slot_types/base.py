"""The `SlotType` protocol, and the value types that every slot type shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Protocol

from parsingdst.dialogue.value_types import Scalar

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

Direction = Literal["up", "down"]
EmbeddedType = Literal["text", "choice", "integer", "number", "boolean", "date", "time"]


class InvalidValueError(ValueError):
    """The slot does not admit the value. The message is the reason, and omits the value, which may be sensitive."""


@dataclass(frozen=True, slots=True)
class ValueContext:
    """The information that selects among the readings of a value.

    Args:
        now: The time of the message.
        locale: The schema's locale, such as "de-DE". It sets the decimal mark and the day-month order.
        current_value: The value that the slot holds or is offered.
        siblings: The typed values of the same domain or record, including those given earlier in this message.
        user_text: The message that contains the value.
        system_text: The assistant's message before it.
        slot_name: The name of the slot or record field, which may imply a unit (`bag_kg`) or a tense (`birth_date`).
        topic: The name and description of the slot's domain. At a restaurant, "8" is in the evening.
        is_span: Whether the value is known to be the user's own words, so that "10:30" is not taken as canonical.
    """

    now: datetime
    locale: str | None = None
    current_value: Any = None
    siblings: Mapping[str, Any] = field(default_factory=dict)
    user_text: str = ""
    system_text: str = ""
    slot_name: str = ""
    topic: str = ""
    is_span: bool = False


class SlotType(Protocol):
    """One type of slot. A subclass sets `name` and `example_value`, implements `parse_value` and inherits the rest.

    Attributes:
        name: The `type` of a slot in a schema.
        example_value: A valid value, for the examples in prompts.
        python_types: The types of a stored value. The first that admits every value is the type of a table column.
        prompt_hint: The canonical form that a chat model should write, such as "HH:MM", or "".
        sql_type: The column type in the SQL baseline.
        embedded_type: The trained type feature that the embedded parser uses for this type.
        is_ordered: Whether stored values compare with `<`, so that a slot may have `min`, `max` and `range`.
        needs_grounding: Whether a parser's value must occur in the dialogue, because almost any value is well-formed.
    """

    name: str
    example_value: str
    python_types: tuple[type, ...] = (str,)
    prompt_hint: str = ""
    sql_type: str = "text"
    embedded_type: EmbeddedType = "text"
    is_ordered: bool = False
    needs_grounding: bool = False

    def parse_value(self, slot: Slot, text: str, context: ValueContext) -> Scalar:
        """Return the canonical value of `text`, or raise `InvalidValueError`. A canonical `text` must not change."""

    def parse_bound(self, raw_bound: object) -> Scalar:
        """Return the canonical form of a literal `min` or `max`, or raise `ValueError`."""
        raise ValueError(f"only ordered types, such as number and date, have limits; got {raw_bound!r} on {self.name}")

    def parse_interval(self, slot: Slot, text: str, context: ValueContext) -> tuple[Scalar, Scalar] | None:
        """Return both ends of a phrase that names a whole interval, such as "next week", or None."""
        return None

    def shift_value(self, slot: Slot, value: Any, amount: str, sign: int, context: ValueContext) -> Scalar:
        """Return `value` plus (`sign` 1) or minus (`sign` -1) the phrase `amount`, or raise `InvalidValueError`."""
        raise InvalidValueError(f"a value of type {self.name} cannot change by an amount")

    def validate_slot(self, slot: Slot) -> None:
        """Raise `ValueError` if `slot` has a key that this type does not support. The default rejects `unit`."""
        if slot.unit:
            raise ValueError(f"only an integer or number slot has a 'unit', got {slot.unit!r} on type {self.name}")

    def from_json_schema(self, node: Mapping[str, Any]) -> dict[str, Any] | None:
        """Return the slot keys for a JSON Schema `node` of this type, or None. The default matches `format: <name>`."""
        return {"type": self.name} if node.get("format") == self.name else None
