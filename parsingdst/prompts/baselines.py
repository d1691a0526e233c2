"""The prompts and the response schema of the baselines."""

from collections.abc import Mapping
from typing import Any

from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.turn import PendingTurn
from parsingdst.prompts.default import build_closed_object
from parsingdst.prompts.render import render_template


def render_baseline_prompt(name: str, schema: Schema, **variables: str) -> str:
    """Render `baseline_{name}.jinja`. It describes all that `default` knows of `schema`, including offerable slots."""
    slots = schema.slots_and_fields
    return render_template(
        f"baseline_{name}",
        schema=schema,
        describe_slot=describe_slot,
        has_dates=schema.has_date_slots,
        has_lists=any(slot.multiple for slot in slots),
        has_records=any(slot.slots for slot in slots),
        has_ranges=any(slot.range for slot in slots),
        has_units=any(slot.unit for slot in slots),
        offerable=[".".join(key) for key, slot in schema.slots.items() if slot.offerable],
        **variables,
    )


def describe_slot(slot: Slot) -> str:
    """Return the description and type of `slot`. Limits are omitted, so that the model does not alter values."""
    type_name = "|".join(slot.values) or {"text": "", "boolean": "yes|no"}.get(slot.type, slot.type)
    if slot.range or slot.multiple:
        type_name = f"{'range' if slot.range else 'list'} of {type_name or 'text'}"
    if slot.unit:
        type_name += f", in {slot.unit}"
    return " ".join(filter(None, [slot.description, type_name and f"({type_name})"]))


def format_date_lines(turn: PendingTurn, schema: Schema) -> list[str]:
    """Return the line with the reference date for relative dates, if `schema` has a date slot."""
    return [f"today: {turn.now:%A %Y-%m-%d}"] if schema.has_date_slots else []


def build_state_json_schema(schema: Schema) -> dict[str, Any]:
    """Strict mode requires every key, so a whole domain may be null, which keeps responses short."""
    domains = {
        name: _build_slots_schema(domain.slots) | {"type": ["object", "null"]}
        for name, domain in schema.domains.items()
    }
    return {"title": "dialogue_state", **build_closed_object(domains)}


def _build_slots_schema(slots: Mapping[str, Slot]) -> dict[str, Any]:
    return build_closed_object({name: _build_slot_schema(slot) for name, slot in slots.items()})


def _build_slot_schema(slot: Slot) -> dict[str, Any]:
    if not slot.multiple:
        return {"type": ["string", "null"]}
    return {"type": ["array", "null"], "items": _build_slots_schema(slot.slots) if slot.slots else {"type": "string"}}
