"""Adaptation of a stored turn to a schema that has changed since, or that a newer release reads differently."""

from contextlib import suppress
from typing import Any

from parsingdst.dialogue.acts import group_by_domain, iter_slot_values
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.slot_types import InvalidValueError, ValueContext, get_validation_error, parse_value
from parsingdst.dialogue.state import SlotPath, compact_records, get_slot, get_value, iter_leaf_values, set_value
from parsingdst.dialogue.state_updates import reject_value
from parsingdst.dialogue.turn import PendingTurn


def migrate_turn(turn: PendingTurn, schema: Schema) -> PendingTurn:
    """Return `turn` with only what `schema` admits. A value is converted if possible, or else reported and dropped."""
    for path, value in iter_leaf_values(turn.state):
        slot = get_slot(schema, path)
        if not (reason := get_validation_error(slot, value) if slot else "no longer a slot of the schema"):
            continue
        status = {name: status for name, status in turn.status.items() if (name, status) != (path.domain, "confirmed")}
        turn = turn.replace(state=set_value(turn.state, path, None), status=status)
        if converted := _convert_value(turn, path, value, schema):
            turn = turn.replace(state=set_value(turn.state, *converted))
        else:
            turn = reject_value(turn, path, value, reason)
    return turn.replace(
        state=compact_records(turn.state),
        excluded=group_by_domain(entry for entry in iter_slot_values(turn.excluded) if entry[:2] in schema.slots),
        offers={
            domain: options
            for domain, options in turn.offers.items()
            if all(get_slot(schema, SlotPath.parse(domain, name)) for option in options for name in option.slots)
        },
        domains=[domain for domain in turn.domains if domain in schema.domains],
        status={domain: status for domain, status in turn.status.items() if domain in schema.domains},
        confirming=[domain for domain in turn.confirming if domain in schema.domains],
    )


def _convert_value(turn: PendingTurn, path: SlotPath, value: Any, schema: Schema) -> tuple[SlotPath, Any] | None:
    """Return the path and value that stand for `value` now: text as an email, or `rent_min` as an end of `rent`."""
    name, _, bound = path.slot.rpartition("_")
    if bound in ("min", "max") and not get_slot(schema, path) and path.record_index is None:
        path = path._replace(slot=name)
        ends = get_value(turn.state, path)
        value = (ends if isinstance(ends, dict) else {}) | {bound: value}
    slot = get_slot(schema, path)
    if slot is None or slot.multiple or isinstance(value, list):
        return None
    if slot.type in ("date", "time") and not isinstance(value, dict):  # a stored "Friday" would be read from today
        return None
    with suppress(InvalidValueError):
        return path, parse_value(slot, value, ValueContext(turn.now, schema.locale, slot_name=path.field or path.slot))
    return None
