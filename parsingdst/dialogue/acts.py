"""The acts of one utterance, in the paper's nested form. Parsers write acts; only the rules write state.

A slot name in an act may be a path into a list of records: `items[2].size`, `items[2]` or `items[*].size`.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from parsingdst.dialogue.value_types import Scalar


class Mention(BaseModel):
    """A value with what its parser knows about it. Validation replaces it with a typed value.

    Args:
        value: The value, in canonical form or as a span of the utterance.
        said: The words that `value` was derived from, which grounding checks. Equal to `value`, it marks a span.
        bound: The end of a range that `value` sets. The other end stays.
        direction: Makes `value` the amount by which the slot's current value changes.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    value: Scalar
    said: str | None = None
    bound: Literal["min", "max"] | None = None
    direction: Literal["up", "down"] | None = None

    @property
    def is_span(self) -> bool:
        """Whether `value` is the speaker's own words, so that "10:30" may still mean the evening."""
        return self.said == self.value


def to_list(value: Any) -> list[Any]:
    """Return the items of a slot's value, whether it has none, one or several. None is not an item."""
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _restore_mention(value: Any) -> Any:
    is_mention = isinstance(value, dict) and "value" in value and value.keys() <= Mention.model_fields.keys()
    return Mention(**value) if is_mention else value


# Any other dict is a range, or a whole record.
ActValue = Annotated[Mention | dict[str, Any] | Scalar, BeforeValidator(_restore_mention)]
SlotValueLists = dict[str, dict[str, Annotated[list[ActValue], BeforeValidator(to_list)]]]
SlotNames = dict[str, list[str]]


class Acts(BaseModel):
    """The base class of both speakers' acts."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def to_dict(self) -> dict[str, Any]:
        """Return the non-empty acts as JSON, the form in which they are recorded."""
        return self.model_dump(exclude_defaults=True)

    def get_domains(self) -> list[str]:
        """Return the domains that the acts refer to."""
        return list(dict.fromkeys(domain for payload in self.get_payloads().values() for domain in payload))

    def get_payloads(self) -> dict[str, Any]:
        """Return the payload of each non-empty act, by field name."""
        return {name: payload for name, payload in vars(self).items() if payload}


class SystemActs(Acts):
    """The acts of the assistant's utterance."""

    info: SlotValueLists = Field(default_factory=dict)
    """Offers. Several values for a slot are alternatives, in order."""
    options: dict[str, list[dict[str, ActValue | list[ActValue]]]] = Field(default_factory=dict)
    """For each domain, an ordered list of alternatives that have several slots each."""
    not_available: SlotValueLists = Field(default_factory=dict)
    """Values that cannot be had."""
    ask_for: SlotNames = Field(default_factory=dict)
    """The slots that the assistant asks for."""
    confirm: list[str] = Field(default_factory=list)
    """Domains whose values the user is asked to confirm."""
    done: list[str] = Field(default_factory=list)
    """Domains whose task is reported as finished."""


class UserActs(Acts):
    """The acts of the user's utterance."""

    request: SlotValueLists = Field(default_factory=dict)
    """Sets a slot, or a whole list. "dontcare" states no preference."""
    add: SlotValueLists = Field(default_factory=dict)
    """Appends items to a list."""
    remove: SlotValueLists = Field(default_factory=dict)
    """Removes items from a list."""
    exclude: SlotValueLists = Field(default_factory=dict)
    """Rules values out."""
    accept: SlotNames = Field(default_factory=dict)
    """Takes the slots' offers."""
    pick: dict[str, int] = Field(default_factory=dict)
    """For each domain, the number of the chosen option, from 1."""
    reject: SlotNames = Field(default_factory=dict)
    """Declines the slot's pending offer or, when there is none, withdraws its value."""
    withdraw: SlotNames = Field(default_factory=dict)
    """Clears a slot or removes a record."""
    undo: SlotNames = Field(default_factory=dict)
    """Restores the slot's previous value."""
    refer: dict[str, dict[str, str]] = Field(default_factory=dict)
    """Copies into a slot the value of "domain.slot"."""
    uncertain: SlotValueLists = Field(default_factory=dict)
    """Values that the parser doubts. An empty list doubts the slot without a candidate value."""
    ask: SlotNames = Field(default_factory=dict)
    """What the user wants to know, which need not be a slot."""
    reset: list[str] = Field(default_factory=list)
    """Domains to clear before the other acts apply."""
    reopen: list[str] = Field(default_factory=list)
    """Completed domains that the user amends, so that their values stay."""
    confirm: list[str] = Field(default_factory=list)
    """Domains whose values the user confirms, after the assistant asked."""
    deny: list[str] = Field(default_factory=list)
    """Domains whose values the user does not confirm."""
    domains: list[str] = Field(default_factory=list)
    """Domains mentioned without a slot."""
    custom: dict[str, Any] = Field(default_factory=dict)
    """The payloads of acts that have no field here, by act name."""

    def get_payloads(self) -> dict[str, Any]:
        """Return the payload of each non-empty act, by field name or custom name."""
        payloads = super().get_payloads()
        custom = payloads.pop("custom", {})
        return payloads | {name: payload for name, payload in custom.items() if payload}

    @classmethod
    def from_payloads(cls, payloads: Mapping[str, Any]) -> UserActs:
        """Build acts from payloads by name: the inverse of `get_payloads`."""
        fields = {name: payload for name, payload in payloads.items() if name in cls.model_fields}
        return cls.model_validate(
            fields | {"custom": {name: payloads[name] for name in payloads if name not in fields}}
        )


def iter_slot_values[T](nested: Mapping[str, Mapping[str, T]]) -> Iterator[tuple[str, str, T]]:
    """Yield each domain, slot and value of a state or an act."""
    return ((domain, slot, value) for domain, slots in nested.items() for slot, value in slots.items())


def iter_slot_keys(slots: Mapping[str, Iterable[str]]) -> Iterator[tuple[str, str]]:
    """Yield each domain and slot of an act, without any values."""
    return ((domain, slot) for domain, names in slots.items() for slot in names)


def group_by_domain[T](entries: Iterable[tuple[str, str, T]]) -> dict[str, dict[str, T]]:
    """Return the nested form of `entries`: the inverse of `iter_slot_values`. Empty domains are omitted."""
    nested: dict[str, dict[str, T]] = {}
    for domain, slot, value in entries:
        nested.setdefault(domain, {})[slot] = value
    return nested
