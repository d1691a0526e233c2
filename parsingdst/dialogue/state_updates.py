"""The only way into the state. Every value is validated on the way in, and every change keeps its reason."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from parsingdst.dialogue.acts import Mention, iter_slot_values, to_list
from parsingdst.dialogue.limits import MAX_RECORDS
from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.slot_types import (
    InvalidValueError,
    ValueContext,
    format_value,
    get_validation_error,
    is_blank,
    parse_relative_value,
    parse_value,
)
from parsingdst.dialogue.state import ALL_RECORDS, SlotPath, get_records, get_siblings, get_slot, get_value, set_value
from parsingdst.dialogue.text_matching import truncate_quote
from parsingdst.dialogue.transactions import commit_changes
from parsingdst.dialogue.turn import Change, RejectedValue, Turn
from parsingdst.dialogue.value_types import DONTCARE, TODAY, State

TOO_MANY_VALUES = "several values for a slot that takes one"

# "parsed": a value that already fits its slot is not parsed again. "raw": every value is parsed. "first valid": as
# "raw", but of several values for a slot that takes one, the first valid one is kept instead of refusing them all.
type WriteMode = Literal["parsed", "raw", "first valid"]


class SlotUpdate(NamedTuple):
    """The value that a rule assigns to a slot or path. None clears it."""

    domain: str
    slot: str
    value: Any
    rule: str
    said: str | None


def apply_updates[T: Turn](
    turn: T, updates: Iterable[SlotUpdate], schema: Schema, now: datetime, mode: WriteMode = "raw"
) -> T:
    """Return `turn` after `updates`, whose values are parsed first. An invalid value leaves the old one."""
    updated = turn
    for update in sorted(updates, key=lambda update: has_sibling_limit(schema, update.domain, update.slot)):
        updated = write_update(updated, update, schema, now, mode)
    return commit_changes(turn, updated, schema, now)


def write_update[T: Turn](turn: T, update: SlotUpdate, schema: Schema, now: datetime, mode: WriteMode = "parsed") -> T:
    """Return `turn` after one update. Pass the result of a series of them to `commit_changes`."""
    path = SlotPath.parse(update.domain, update.slot)
    slot, new_value = get_slot(schema, path), update.value
    if slot and slot.slots and new_value not in (None, DONTCARE):
        return _write_records(turn, update, schema, now, mode)
    if new_value is not None:
        if mode != "first valid" and slot and has_too_many_values(slot, new_value):
            return reject_value(turn, path, format_value(new_value), TOO_MANY_VALUES)
        # A copied or restored date must satisfy `today` too. A list's stored items are not checked against it again.
        today_context = ValueContext(now) if slot and not slot.multiple else None
        combined = _combine_items(slot, to_list(new_value)) if mode == "parsed" and slot else None
        if slot and combined is not None and not get_validation_error(slot, combined, today_context):
            new_value = combined
        else:
            context = build_value_context(turn.state, path, schema, now)
            items, rejected = parse_items(schema, path, new_value, context)
            turn = turn.replace(refused=[*turn.refused, *rejected]) if rejected else turn
            if not items or not slot:
                return turn
            new_value = _combine_items(slot, items)
    if new_value is not None and path.record_index == ALL_RECORDS:
        return reject_value(turn, path, new_value, "the list has no records")
    if new_value is not None and not 0 < (path.record_index or 1) <= MAX_RECORDS:
        return reject_value(turn, path, new_value, f"a record index must be from 1 to {MAX_RECORDS}")
    if turn.uncertain:
        turn = turn.replace(uncertain=[entry for entry in turn.uncertain if not path.contains(_get_path(entry))])
    old_value = get_value(turn.state, path)
    if new_value == old_value:
        return turn
    quote = truncate_quote(update.said or "")
    change = Change(domain=path.domain, slot=path.name, old=old_value, new=new_value, rule=update.rule, said=quote)
    return turn.replace(state=set_value(turn.state, path, new_value), changes=[*turn.changes, change])


def has_too_many_values(slot: Slot, value: Any) -> bool:
    """Return whether `value` has different items although `slot` is not a list."""
    items = to_list(value)
    return not slot.multiple and any(item != items[0] for item in items)


def reject_value[T: Turn](turn: T, path: SlotPath, value: Any, reason: str) -> T:
    """Return `turn` with one more entry in `refused`."""
    rejected = RejectedValue(domain=path.domain, slot=path.name, value=value, reason=reason)
    return turn.replace(refused=[*turn.refused, rejected])


def build_value_context(state: State, path: SlotPath, schema: Schema, now: datetime, **fields: Any) -> ValueContext:
    """Return the context in which a value for `path` is parsed. `fields` override those that `state` gives."""
    defaults = {"current_value": get_value(state, path), "siblings": get_siblings(state, path)}
    topic = f"{path.domain} {domain.description}" if (domain := schema.domains.get(path.domain)) else ""
    return ValueContext(now, schema.locale, slot_name=path.field or path.slot, topic=topic, **defaults | fields)


def has_sibling_limit(schema: Schema, domain: str, name: str) -> bool:
    """Return whether the slot's limit names another slot, whose value must therefore be parsed first."""
    slot = get_slot(schema, SlotPath.parse(domain, name))
    limits = (slot.min, slot.max) if slot else ()
    return any(isinstance(limit, str) and limit[:1].isalpha() and limit != TODAY for limit in limits)


def parse_items(
    schema: Schema, path: SlotPath, raw_value: Any, context: ValueContext
) -> tuple[list[Any], list[RejectedValue]]:
    """Return the typed items of `raw_value` that are valid, and a rejection for each other. Blanks are neither."""
    slot = get_slot(schema, path)
    items, rejected = [], []
    for raw_item in to_list(raw_value):
        mention = raw_item if isinstance(raw_item, Mention) else None
        raw = mention.value if mention else raw_item
        item_context = replace(context, is_span=True) if mention and mention.is_span else context
        try:
            if slot is None:
                raise InvalidValueError("not a slot of the schema")
            if mention and mention.direction:
                items.append(parse_relative_value(slot, raw, mention.direction, item_context))
            elif not is_blank(slot, raw, item_context):
                items.append(parse_value(slot, raw, item_context))
        except InvalidValueError as error:
            rejected.append(RejectedValue(domain=path.domain, slot=path.name, value=raw, reason=str(error)))
    return items, rejected


def diff_states(old: State, new: Mapping[str, Mapping[str, Any]], rule: str, said: str | None) -> Iterator[SlotUpdate]:
    """Yield the updates that turn `old` into `new`."""
    for domain, slot, _ in iter_slot_values(old):
        if new.get(domain, {}).get(slot) in (None, []):
            yield SlotUpdate(domain, slot, None, rule, said)
    for domain, slot, value in iter_slot_values(new):
        if value not in (None, [], get_slot_value(old, domain, slot)):
            yield SlotUpdate(domain, slot, value, rule, said)


def diff_records(old: list[dict[str, Any]], new: list[dict[str, Any]], slot: str) -> Iterator[tuple[str, Any]]:
    """Yield the path names and values that turn the records `old` into `new`. None removes a record or a field."""
    old_keys, new_keys = ([repr(sorted(record.items())) for record in records] for records in (old, new))
    pairs: list[tuple[int, dict[str, Any]]] = []  # an index of `old`, or one past its end, with its new content
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_keys, new_keys, False).get_opcodes():
        is_insertion = new_end - new_start > old_end - old_start
        if is_insertion:  # records can only be appended, so the rest is compared by position
            old_end, new_end = max(len(old), old_start + len(new) - new_start), len(new)
        contents = iter(new[new_start:new_end])
        pairs += [(index, next(contents, {})) for index in range(old_start, old_end)]
        if is_insertion:
            break
    for index, record in pairs:
        old_record = old[index] if index < len(old) else {}
        if not record:
            yield f"{slot}[{index + 1}]", None
            continue
        for field, value in (dict.fromkeys(old_record) | record).items():
            if value != old_record.get(field):
                yield f"{slot}[{index + 1}].{field}", None if value == [] else value


def get_slot_value(state: State, domain: str, slot: str) -> Any:
    """Return the value of the slot or path named `slot`, or None."""
    return get_value(state, SlotPath.parse(domain, slot))


def _write_records[T: Turn](turn: T, update: SlotUpdate, schema: Schema, now: datetime, mode: WriteMode) -> T:
    """Write a whole list of records, or one whole record, as changes of single fields."""
    path, records = SlotPath.parse(update.domain, update.slot), to_list(update.value)
    if not all(isinstance(record, dict) for record in records):
        return reject_value(turn, path, format_value(records), "not a record: name one of its fields")
    old_records = get_records(turn.state, path.domain, path.slot)
    if path.record_index is None:
        fields = dict(diff_records(old_records, records, path.slot))
    else:
        record = dict.fromkeys(get_value(turn.state, path) or {}) | (records[0] if records else {})
        fields = {path._replace(field=field).name: value for field, value in record.items()}
    for name in sorted(fields, key=lambda name: has_sibling_limit(schema, path.domain, name)):
        turn = write_update(turn, update._replace(slot=name, value=fields[name]), schema, now, mode)
    return turn


def _combine_items(slot: Slot, items: list[Any]) -> Any:
    """Return the value that `slot` stores for `items`: the first, or a list. Only numbers repeat: twins are [5, 5]."""
    if not slot.multiple:
        return items[0] if items else None
    return [
        item
        for index, item in enumerate(items)
        if item != DONTCARE and (type(item) in (int, float) or item not in items[:index])
    ] or DONTCARE


def _get_path(entry: Mapping[str, Any]) -> SlotPath:
    return SlotPath.parse(entry["domain"], entry["slot"])
