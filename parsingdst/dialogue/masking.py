"""Masking of the values of `sensitive` slots, everywhere except in a turn's `state`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from parsingdst.dialogue.acts import Acts, Mention, SlotNames, SystemActs, iter_slot_keys, iter_slot_values, to_list
from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.slot_types import format_value
from parsingdst.dialogue.state import SlotPath, get_slot, has_sensitive_part, iter_leaf_values
from parsingdst.dialogue.turn import Change, PendingTurn, RejectedValue
from parsingdst.dialogue.value_types import DONTCARE, State

MASK = "***"

_USER_VALUE_FIELDS = ("request", "add", "remove", "exclude", "uncertain")
_SIBLING_LIMIT = re.compile(r"(?<=imum of )\S+(?= \()")  # in "below the minimum of 2027-03-05 (start)"


def mask_state(state: Mapping[str, Mapping[str, Any]], schema: Schema) -> State:
    """Return a copy of `state`, or of an act's payload, with the value of each sensitive slot and field masked."""
    return {
        domain: {name: _mask_value(value, schema, domain, name) for name, value in values.items()}
        for domain, values in state.items()
    }


def mask_text(text: str, state: State, schema: Schema) -> str:
    """Return `text` with each sensitive value of `state` masked, in any letter case and with any separators."""
    return _mask_secrets(text, _iter_secrets(state, schema))


def mask_turn(turn: PendingTurn, schema: Schema) -> PendingTurn:
    """Return `turn` with sensitive values masked in every stored field but `state`."""
    if not schema.has_sensitive_slots:
        return turn
    secrets = {secret for values in _iter_value_mappings(turn) for secret in _iter_secrets(values, schema)}
    # A secret may be spelled out, so a message that gives one is not quoted at all.
    hides_message = any(_is_sensitive(schema, *key) for key in _iter_message_slots(turn))

    def mask_limits(reason: str) -> str:
        return _SIBLING_LIMIT.sub(lambda limit: _mask_secrets(limit[0], secrets), reason)

    def mask_change(index: int, change: Change) -> Change:
        update = {key: _mask_value(getattr(change, key), schema, change.domain, change.slot) for key in ("old", "new")}
        is_hidden = hides_message and index >= turn.initial_change_count
        said = MASK if is_hidden else _mask_secrets(change.said, secrets)
        return change.model_copy(update=update | {"said": said, "rule": mask_limits(change.rule)})

    def mask_rejection(entry: RejectedValue) -> RejectedValue:
        value = _mask_value(entry.value, schema, entry.domain, entry.slot)
        value = _mask_secrets(value, secrets) if isinstance(value, str) else value  # a secret in another slot
        return entry.model_copy(update={"value": value, "reason": mask_limits(entry.reason)})

    user_acts = turn.user_acts and turn.user_acts.model_copy(
        update={"ask": _mask_subjects(turn.user_acts.ask, secrets)}
    )
    return turn.replace(
        changes=[mask_change(index, change) for index, change in enumerate(turn.changes)],
        refused=list(map(mask_rejection, turn.refused)),
        asked=_mask_subjects(turn.asked, secrets),
        user_acts=_mask_acts(user_acts, schema),
        uncertain=[
            entry | {"value": _mask_value(entry["value"], schema, entry["domain"], entry["slot"])}
            for entry in turn.uncertain
        ],
        completed=[
            task | {"slots": mask_state({task["domain"]: task["slots"]}, schema)[task["domain"]]}
            for task in turn.completed
        ],
        excluded=_mask_payload(turn.excluded, schema),
        offers={
            domain: [option.model_copy(update={"said": _mask_secrets(option.said, secrets)}) for option in options]
            for domain, options in turn.offers.items()
        },
        inert_message=None,  # it may spell a secret that the parser did not recognize
        system_text=turn.system_text and _mask_secrets(turn.system_text, secrets),
        error=turn.error and _mask_secrets(turn.error, secrets),
        **{field: _mask_acts(getattr(turn, field), schema) for field in ("system_acts", "filtered_acts")},
    )


def _iter_value_mappings(turn: PendingTurn) -> Iterator[Mapping[str, Mapping[str, Any]]]:
    """Yield each mapping of domains to slot values in `turn`, whether or not the values were written."""
    yield turn.state
    yield from ({change.domain: {change.slot: change.old}} for change in turn.changes)
    yield from ({entry.domain: {entry.slot: entry.value}} for entry in turn.refused)
    if turn.user_acts:
        yield from (getattr(turn.user_acts, field) for field in _USER_VALUE_FIELDS)
    if acts := turn.system_acts:
        yield from (acts.info, acts.not_available)
        yield from ({domain: option} for domain, options in acts.options.items() for option in options)


def _mask_subjects(subjects: SlotNames, secrets: Iterable[str]) -> SlotNames:
    return {domain: [_mask_secrets(name, secrets) for name in names] for domain, names in subjects.items()}


def _iter_message_slots(turn: PendingTurn) -> Iterator[tuple[str, str]]:
    """Yield the slots that the user's message gave a value for, or was asked for."""
    yield from ((change.domain, change.slot) for change in turn.changes[turn.initial_change_count :])
    yield from ((entry.domain, entry.slot) for entry in turn.refused[turn.initial_refusal_count :])
    for field in _USER_VALUE_FIELDS if turn.user_acts else ():
        yield from iter_slot_keys(getattr(turn.user_acts, field))
    if turn.system_acts:
        yield from iter_slot_keys(turn.system_acts.ask_for)


def _mask_acts(acts: Acts | None, schema: Schema) -> Acts | None:
    if acts is None:
        return None
    fields = ("info", "not_available") if isinstance(acts, SystemActs) else _USER_VALUE_FIELDS
    update: dict[str, Any] = {field: _mask_payload(getattr(acts, field), schema) for field in fields}
    if isinstance(acts, SystemActs):
        update["options"] = {
            domain: [mask_state({domain: option}, schema)[domain] for option in options]
            for domain, options in acts.options.items()
        }
    else:  # the payload of a custom act has no known form
        update["custom"] = {
            name: MASK if _names_sensitive_slot(payload, schema) else payload
            for name, payload in getattr(acts, "custom", {}).items()
        }
    return acts.model_copy(update=update)


def _names_sensitive_slot(payload: Any, schema: Schema) -> bool:
    is_nested = isinstance(payload, dict) and all(isinstance(slots, dict) for slots in payload.values())
    return is_nested and any(_is_sensitive(schema, domain, name) for domain, name, _ in iter_slot_values(payload))


def _mask_payload(payload: Mapping[str, Mapping[str, list[Any]]], schema: Schema) -> dict[str, dict[str, list[Any]]]:
    return {
        domain: {name: to_list(values) for name, values in slots.items()}
        for domain, slots in mask_state(payload, schema).items()
    }


def _mask_value(value: Any, schema: Schema, domain: str, name: str) -> Any:
    slot = get_slot(schema, SlotPath.parse(domain, name))
    return _mask_slot_value(value, slot, _is_sensitive(schema, domain, name))


def _mask_slot_value(value: Any, slot: Slot | None, is_sensitive: bool) -> Any:
    if value in (None, DONTCARE):
        return value
    if isinstance(value, list):
        return [_mask_slot_value(item, slot, is_sensitive) for item in value]
    if slot and slot.slots and isinstance(value, dict):
        return {name: _mask_slot_value(item, None, _is_field_sensitive(slot, name)) for name, item in value.items()}
    return MASK if is_sensitive or (slot and has_sensitive_part(slot)) else value


def _is_field_sensitive(slot: Slot, name: str) -> bool:
    return (slot.sensitive or slot.slots[name].sensitive) if name in slot.slots else has_sensitive_part(slot)


def _is_sensitive(schema: Schema, domain: str, name: str) -> bool:
    """A name that is not a slot may be a misspelling of any slot of its domain."""
    path = SlotPath.parse(domain, name)
    if (slot := get_slot(schema, path)) is None:
        slots = schema.domains[domain].slots if domain in schema.domains else schema.slots
        return any(map(has_sensitive_part, slots.values()))
    return slot.sensitive or schema.slots[path[:2]].sensitive


def _iter_secrets(state: Mapping[str, Mapping[str, Any]], schema: Schema) -> Iterator[str]:
    for path, value in iter_leaf_values(state):
        slot = get_slot(schema, SlotPath.parse(path.domain, path.name))
        if slot and slot.slots and isinstance(value, dict):
            yield from _iter_secrets({path.domain: {SlotPath.parse(*path[:2]).slot: [value]}}, schema)
        elif _is_sensitive(schema, path.domain, path.name) or (slot and has_sensitive_part(slot)):
            items = (item.value if isinstance(item, Mention) else item for item in to_list(value))
            yield from (format_value(item) for item in items if item != DONTCARE and not isinstance(item, bool))


def _mask_secrets(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if characters := re.findall(r"[^\W_]", secret):
            pattern = r"[\W_]{0,3}".join(map(re.escape, characters))
            text = re.sub(rf"(?i)(?<![^\W_]){pattern}(?![^\W_])", MASK, text)
    return text
