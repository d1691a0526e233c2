"""The instructions of `default`, and the JSON schemas that its responses must follow."""

from collections.abc import Collection, Iterable
from typing import Any

from parsingdst.dialogue.rules.user import USER_ACTS, ActDefinition
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.slot_types import SLOT_TYPES
from parsingdst.prompts.render import render_template

SYSTEM_ACT_NAMES = ("offer", "unavailable", "ask", "confirm", "done")
QUOTE_SEPARATOR = " << "  # between a value and the words that it was derived from

_ARGUMENTS = {
    "values": "SLOT VALUE",
    "slots": "SLOT",
    "domains": "DOMAIN",
    "option": "DOMAIN NUMBER",
    "reference": "SLOT SLOT",
}
_LONG_LIST_LENGTH = 12
_SPARE_ACT_COUNT = 4
_MAX_ENUM_VALUES = 900  # OpenAI's strict mode allows 1,000 enum values in all
_MAX_ENUM_CHARACTERS = 15_000  # and this many characters in a long enum


def render_system_prompt(speaker: str, schema: Schema, definitions: Iterable[ActDefinition] = USER_ACTS) -> str:
    """Return the instructions that are the same for every message. They mention only what `schema` can use."""
    slots = schema.slots_and_fields
    has_lists = any(slot.multiple and not slot.slots for slot in slots)
    if speaker == "system":
        slots = [slot for slot in slots if slot.offerable]
    types = [SLOT_TYPES[name] for name in dict.fromkeys(slot.type for slot in slots)]
    return render_template(
        f"default_{speaker}",
        acts=describe_acts(definitions, {"always", "lists"} if has_lists else {"always"}),
        hints=[f"{kind.name} as {kind.prompt_hint}" for kind in types if kind.prompt_hint and kind.name != "boolean"],
        description=" ".join(schema.description.split()),
        locale=schema.locale,
        has_dates=schema.has_date_slots,
        has_lists=has_lists,
        has_records=any(slot.slots for slot in slots),
        has_ranges=any(slot.range for slot in slots),
        has_quantities=any(slot.type in ("integer", "number") for slot in slots),
        quote_separator=QUOTE_SEPARATOR,
    )


def describe_acts(definitions: Iterable[ActDefinition], preconditions: Collection[str]) -> list[str]:
    """Return one line for each act that has a description and one of `preconditions`."""
    return [
        f"{definition.name} {_ARGUMENTS[definition.payload]}: {definition.description}"
        for definition in definitions
        if definition.description and definition.precondition in preconditions
    ]


def build_response_schema(max_act_count: int) -> dict[str, Any]:
    """Return the schema of a first attempt: one string for each act, which costs the fewest tokens."""
    return _wrap_acts({"type": "string"}, max_act_count)


def build_strict_response_schema(
    speaker: str, act_names: Iterable[str], slot_names: Collection[str] | None, max_act_count: int
) -> dict[str, Any]:
    """Return the schema of a retry, whose enums rule out unknown acts and, unless `slot_names` is None, slots."""
    slot: dict[str, Any] = {"type": "string"}
    if slot_names and len(slot_names) <= _MAX_ENUM_VALUES and sum(map(len, slot_names)) <= _MAX_ENUM_CHARACTERS:
        slot["enum"] = list(slot_names)
    fields = {"act": {"type": "string", "enum": list(act_names)}, "slot": slot, "value": {"type": "string"}}
    if speaker == "system":
        fields["option"] = {"type": "integer"}
    return _wrap_acts(build_closed_object(fields), max_act_count)


def compute_max_act_count(speaker: str, schema: Schema) -> int:
    """Return more acts than a usual message has. Under a grammar, a small model can otherwise repeat for minutes."""
    counts = [
        sum(_LONG_LIST_LENGTH * (len(slot.slots) or 1) if slot.multiple else 1 for slot in domain.slots.values())
        for domain in schema.domains.values()
    ]
    if speaker == "system":
        return max(counts) + 3 * _LONG_LIST_LENGTH
    return _SPARE_ACT_COUNT + sum(sorted(counts)[-2:])


def build_closed_object(fields: dict[str, Any]) -> dict[str, Any]:
    """Return an object schema as strict mode requires it: no optional key and no other key."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _wrap_acts(item_schema: dict[str, Any], max_act_count: int) -> dict[str, Any]:
    acts = {"type": "array", "items": item_schema, "maxItems": max_act_count}
    return {"title": "acts", **build_closed_object({"acts": acts})}
