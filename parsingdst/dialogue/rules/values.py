"""The rules by which a user sets, copies and removes values. Each is a pure function from a turn to the next."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from parsingdst.dialogue.acts import Mention, UserActs, iter_slot_keys, iter_slot_values, to_list
from parsingdst.dialogue.masking import MASK
from parsingdst.dialogue.rules.offers import SlotValues, get_slot_options, remove_options, remove_slot_offer
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.slot_types import format_value
from parsingdst.dialogue.state import SlotPath, get_records, get_slot, get_value, has_sensitive_part
from parsingdst.dialogue.state_updates import SlotUpdate, get_slot_value, reject_value, write_update
from parsingdst.dialogue.turn import PendingTurn, UncertainValue
from parsingdst.dialogue.value_types import DONTCARE, State

# The oldest entries are dropped, so that a turn stays small.
_MAX_EXCLUDED_VALUES = 20  # of one slot
_MAX_UNCERTAIN_VALUES = 20


def apply_withdraw(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Clear the slot, or remove the record."""
    for domain, slot in iter_slot_keys(acts.withdraw):
        turn = write_user_value(turn, SlotUpdate(domain, slot, None, "withdrawn", turn.user_text), schema)
    return turn


def apply_undo(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Restore the value that the slot had before its last change. If it had none, clear it."""
    for domain, name in iter_slot_keys(acts.undo):
        path = SlotPath.parse(domain, name)
        slot, previous_values = get_slot(schema, path), turn.previous_values.get(domain, {})
        previous_value = previous_values.get(name)
        if slot is None or (slot.slots and has_sensitive_part(slot)):
            reason = "previous values of sensitive records are not kept" if slot else "not a slot of the schema"
            turn = reject_value(turn, path, None, reason)
            continue
        if path.record_index and not path.field:
            previous_state = {domain: previous_values}
            if _has_removed_record(previous_state, turn.state, path):  # "put the latte back"
                name, previous_value = path.slot, previous_values[path.slot]
            else:
                previous_value = get_value(previous_state, path)
        turn = write_user_value(turn, SlotUpdate(domain, name, previous_value, "undone", turn.user_text), schema)
    return turn


def apply_same(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Copy another slot's value, its only pending offer, or its value in an earlier task."""
    initial_turn = turn  # sources are read as they were, so that a return trip can swap two slots
    for domain, name, source_name in iter_slot_values(acts.refer):
        source = _resolve_source(source_name, schema)
        value = source and next(_iter_source_values(initial_turn, acts, source, domain), None)
        if source is None or value is None:
            turn = reject_value(turn, SlotPath.parse(domain, name), None, f"{source_name} has no value to copy")
            continue
        source_slot = get_slot(schema, source)
        if source_slot and source_slot.unit and isinstance(value, int | float):
            value = f"{format_value(value)} {source_slot.unit}"  # the target may have another unit
        turn = write_user_value(turn, SlotUpdate(domain, name, value, f"same as {source_name}", turn.user_text), schema)
    return turn


def apply_set(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Write the stated values. An act without a value changes nothing."""
    for domain, slot, values in iter_slot_values(acts.request):
        if values:
            rule = "no preference" if values == [DONTCARE] else "user request"
            turn = write_user_value(turn, SlotUpdate(domain, slot, values, rule, turn.user_text), schema)
    return turn


def apply_add(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Append items to the list."""
    for domain, slot, values in iter_slot_values(acts.add):
        path = SlotPath.parse(domain, slot)
        if values and _would_overwrite(turn, schema, path, values):
            turn = reject_value(turn, path, format_value(values), "an addition, but the slot is not a list")
        elif values:
            items = append_list_items(turn, schema, path, values)
            turn = write_user_value(turn, SlotUpdate(domain, slot, items, "added", turn.user_text), schema)
    return turn


def apply_remove(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Remove the items from the slot. Its other items stay."""
    for domain, slot, values in iter_slot_values(acts.remove):
        path = SlotPath.parse(domain, slot)
        definition, items = get_slot(schema, path), to_list(get_value(turn.state, path))
        # An absent choice is already removed. Any other value may be a stored item in other words.
        for value in values if definition and not definition.values and items not in ([], [DONTCARE]) else ():
            if value not in items:
                turn = reject_value(turn, path, value, "not removed, because the slot has no such value")
        turn = _remove_items(turn, SlotUpdate(domain, slot, values, "removed", turn.user_text), schema)
    return turn


def apply_exclude(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Remove the values from the slot, end the options that have them, and record them in `excluded`."""
    for domain, slot, values in iter_slot_values(acts.exclude):
        turn = _remove_items(turn, SlotUpdate(domain, slot, values, "excluded", turn.user_text), schema)
        turn = turn.replace(offers=remove_options(turn.offers, domain, partial(_has_value, slot, values)))
        if SlotPath.parse(domain, slot).record_index is None:  # an index does not outlast the message
            excluded = turn.excluded.get(domain, {})
            items = [item for item in excluded.get(slot, []) if item not in values] + values
            turn = turn.replace(excluded=turn.excluded | {domain: excluded | {slot: items[-_MAX_EXCLUDED_VALUES:]}})
    return turn


def apply_uncertain(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Record doubted values without writing them. A doubted correction clears the value that it may have replaced."""
    for domain, name, candidates in iter_slot_values(acts.uncertain):
        path = SlotPath.parse(domain, name)
        slot, old_value = get_slot(schema, path), get_slot_value(turn.context, domain, name)
        values: list[Any] = [
            candidate.value if isinstance(candidate, Mention) else candidate for candidate in candidates
        ]
        if slot is None or (values and all(_is_stored(value, get_value(turn.state, path)) for value in values)):
            continue
        if not slot.multiple and get_value(turn.state, path) == old_value:
            turn = write_update(turn, SlotUpdate(domain, name, None, "in doubt", turn.user_text), schema, turn.now)
        entries = [UncertainValue(domain=domain, slot=name, value=value) for value in values or [None]]
        others = [entry for entry in turn.uncertain if (entry["domain"], entry["slot"]) != (domain, name)]
        turn = turn.replace(uncertain=[*others, *entries][-_MAX_UNCERTAIN_VALUES:])
    return turn


def apply_ask(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Report the question, for the assistant to answer. No slot changes."""
    return turn.replace(asked={domain: subjects for domain, subjects in acts.ask.items() if subjects})


def write_user_value(turn: PendingTurn, update: SlotUpdate, schema: Schema) -> PendingTurn:
    """Write `update`, and end the slot's offer. Choosing one of its offered values ends the other options."""
    domain, slot = update.domain, update.slot
    turn = write_update(turn, update, schema, turn.now)
    if domain not in turn.offers:
        return turn
    offers, chosen = turn.offers, to_list(update.value)
    if any(_has_value(slot, chosen, option.slots) for option in offers[domain]):
        offers = remove_options(offers, domain, lambda slots: slot in slots and not _has_value(slot, chosen, slots))
    return turn.replace(offers=remove_slot_offer(offers, domain, slot))


def append_list_items(turn: PendingTurn, schema: Schema, path: SlotPath, value: Any) -> Any:
    """Return the items at `path` followed by `value` if the slot is a list, and otherwise `value`."""
    slot = get_slot(schema, path)
    if slot and slot.multiple and not (slot.slots and path.record_index):
        return [item for item in to_list(get_value(turn.state, path)) if item != DONTCARE] + to_list(value)
    return value


def _would_overwrite(turn: PendingTurn, schema: Schema, path: SlotPath, values: list[Any]) -> bool:
    """Return whether `add` would replace the text or number of a slot that is not a list: "add one" is not 1."""
    slot, stored = get_slot(schema, path), get_value(turn.state, path)
    if slot is None or slot.multiple or stored in (None, DONTCARE):
        return False
    return slot.type in ("integer", "number") or (slot.type == "text" and values != [stored])


def _has_removed_record(old_state: State, new_state: State, path: SlotPath) -> bool:
    """Return whether the list at `path` lost a record between the states, so that their indexes differ."""
    old, new = (get_records(state, path.domain, path.slot) for state in (old_state, new_state))
    return len(old) > len(new) or any(record != new[index] and record in new for index, record in enumerate(old))


def _remove_items(turn: PendingTurn, update: SlotUpdate, schema: Schema) -> PendingTurn:
    items = to_list(get_slot_value(turn.state, update.domain, update.slot))
    remaining = list(items)
    for item in update.value:
        if item in remaining:
            remaining.remove(item)
    if remaining == items:
        return turn
    return write_update(turn, update._replace(value=remaining or None), schema, turn.now)


def _resolve_source(name: str, schema: Schema) -> SlotPath | None:
    """Split "domain.path". A domain's name may contain dots too."""
    paths = (SlotPath.parse(name[:index], name[index + 1 :]) for index, char in enumerate(name) if char == ".")
    return next((path for path in paths if get_slot(schema, path)), None)


def _iter_source_values(turn: PendingTurn, acts: UserActs, source: SlotPath, target_domain: str) -> Iterator[Any]:
    stored = get_value(turn.state, source)
    requested = acts.request.get(source.domain, {}).get(source.name)
    options = get_slot_options(turn.offers, source.domain, source.name)
    candidates = [
        *((stored, requested) if source.domain == target_domain else (requested, stored)),
        options[0].slots[source.name] if len(options) == 1 else None,
        get_value(turn.context, source),
        *(get_value({task["domain"]: task["slots"]}, source) for task in reversed(turn.completed)),
    ]
    return (value for value in map(_drop_masked_parts, candidates) if value not in (None, [], {}))


def _drop_masked_parts(value: Any) -> Any:
    """Return `value` without the items and record fields that are masked in a completed task."""
    if isinstance(value, list):
        return [item for item in map(_drop_masked_parts, value) if item not in (None, {})]
    if isinstance(value, dict):
        return {name: item for name, raw in value.items() if (item := _drop_masked_parts(raw)) not in (None, [])}
    return None if value == MASK else value


def _is_stored(value: Any, stored_value: Any) -> bool:
    return format_value(value).casefold() in (format_value(item).casefold() for item in to_list(stored_value))


def _has_value(slot: str, values: list[Any], slots: SlotValues) -> bool:
    return slots.get(slot) in values
