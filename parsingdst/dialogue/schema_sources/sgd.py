"""Convert a service of an SGD or MultiWOZ 2.2 `schema.json` to a domain."""

from collections.abc import Mapping
from typing import Any

from parsingdst.dialogue.readers.multiwoz import normalize_slot_name
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.schema_sources.scalars import convert_choices
from parsingdst.errors import InputError


def convert_sgd_service(service: Mapping[str, Any], location: str) -> Schema | None:
    """Return a schema with the one domain of `service`, or None if it has no slot. `location` prefixes errors."""
    try:
        slots = _convert_slots(service)
    except KeyError as error:
        raise InputError(f"{location}: needs the key {error}") from None
    except (AttributeError, TypeError) as error:
        raise InputError(f"{location}: not an SGD service ({error})") from None
    domain = {"description": service.get("description") or "", "slots": slots}
    return Schema.from_dict({"domains": {str(service["service_name"]): domain}}, location) if slots else None


def _convert_slots(service: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the slots that an intent takes. The others, such as a phone number, are results and never in a state."""
    intents = service.get("intents", [])
    intent_slots = {name for intent in intents for name in (*intent["required_slots"], *intent["optional_slots"])}
    slots = {}
    for slot in service["slots"]:
        name = slot["name"]
        if name in intent_slots or not intents:
            # MultiWOZ 2.2's `hotel-bookday` is `day`, as in its gold states.
            slots[normalize_slot_name(name)[1] if name.startswith(f"{service['service_name']}-") else name] = {
                "description": slot.get("description") or "",
                "required": bool(intents) and all(name in intent["required_slots"] for intent in intents),
                **(_convert_categories(slot["possible_values"]) if slot.get("is_categorical") else {}),
            }
    return slots


def _convert_categories(values: list[Any]) -> dict[str, Any]:
    """SGD writes booleans and integers as strings."""
    texts = [str(value) for value in values]
    if set(texts) == {"True", "False"}:
        return {"type": "boolean"}
    return convert_choices(int(text) if text.isdecimal() and str(int(text)) == text else text for text in texts)
