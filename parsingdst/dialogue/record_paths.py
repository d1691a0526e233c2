"""Normalization of the record paths in a user's acts, so that each rule sees one explicit field at a time."""

from collections.abc import Iterator
from typing import Any

from parsingdst.dialogue.acts import UserActs, iter_slot_keys, iter_slot_values
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.state import ALL_RECORDS, SlotPath, get_records, get_slot, is_record_list
from parsingdst.dialogue.turn import Offers
from parsingdst.dialogue.value_types import State

_PATH_FIELDS = ("request", "add", "remove", "exclude", "uncertain", "refer", "withdraw", "undo")


def expand_record_paths(acts: UserActs, state: State, offers: Offers, schema: Schema) -> UserActs:
    """Return `acts` with whole records split into fields, `[*]` expanded and new records numbered consecutively."""
    acts = _split_whole_records(acts, state, schema)
    paths = [
        SlotPath.parse(domain, name)
        for field in _PATH_FIELDS
        for domain, name in iter_slot_keys(getattr(acts, field))
        if "[" in name
    ]
    if not paths:
        return acts
    offered = [SlotPath.parse(domain, name) for domain in offers for item in offers[domain] for name in item.slots]
    removed = {SlotPath.parse(*key) for key in iter_slot_keys(acts.withdraw)}
    assigned = {SlotPath.parse(*key)._replace(field=None) for key in iter_slot_keys(acts.request)}
    numbers = {key: _number_records(key, paths, offered, state) for key in {path[:2] for path in paths}}

    def expand_path(domain: str, name: str) -> Iterator[str]:
        path = SlotPath.parse(domain, name)
        if path.record_index is None:
            yield name
        elif path.record_index != ALL_RECORDS:
            yield path._replace(record_index=numbers[path[:2]][path.record_index]).name
        else:
            is_cleared = SlotPath(domain, path.slot) in removed
            indexes = [
                number
                for index, number in numbers[path[:2]].items()
                if SlotPath(domain, path.slot, index) in assigned
                or not (is_cleared or SlotPath(domain, path.slot, index) in removed)
            ]
            # Without a record, the path stays as it is, so that its value is refused.
            yield from (path._replace(record_index=index).name for index in indexes or [ALL_RECORDS])

    def expand_names(domain: str, payload: Any) -> Any:
        # `[*]` comes last, and does not overwrite a value that is given for one record.
        expanded: dict[str, Any] = {}
        for name in sorted(payload, key=lambda name: "[*]" in name):
            for new_name in expand_path(domain, name):
                expanded.setdefault(new_name, payload[name] if isinstance(payload, dict) else None)
        return expanded if isinstance(payload, dict) else list(expanded)

    return acts.model_copy(
        update={
            field: {domain: expand_names(domain, payload) for domain, payload in getattr(acts, field).items()}
            for field in _PATH_FIELDS
        }
    )


def _number_records(
    key: tuple[str, str], paths: list[SlotPath], offered: list[SlotPath], state: State
) -> dict[int, int]:
    """Map each index that the message may use to a record number. An offered record keeps the index of its offer."""
    count = len(get_records(state, *key))
    used = {path.record_index or 0 for path in paths if path[:2] == key} - {0, ALL_RECORDS}
    reserved = max([count, *(path.record_index or 0 for path in offered if path[:2] == key)])
    appended = sorted(index for index in used if index > reserved)
    kept = sorted({*range(1, count + 1), *used} - {*appended})
    return {index: index for index in kept} | {index: number for number, index in enumerate(appended, reserved + 1)}


def _split_whole_records(acts: UserActs, state: State, schema: Schema) -> UserActs:
    """Turn `request` (replace) and `add` (append) acts whose values are dicts into one request for each field."""
    whole = [
        (field, SlotPath.parse(domain, name), records)
        for field in ("request", "add")
        for domain, name, records in iter_slot_values(getattr(acts, field))
        if is_record_list(records) and (slot := get_slot(schema, SlotPath.parse(domain, name))) and slot.slots
    ]
    if not whole:
        return acts
    payloads = acts.model_dump(include={"request", "add", "withdraw"})
    for field, path, records in whole:
        del payloads[field][path.domain][path.name]
        first_index = path.record_index or 1
        if field == "request":
            payloads["withdraw"].setdefault(path.domain, []).append(path.name)
        else:
            first_index = len(get_records(state, path.domain, path.slot)) + 1
        for index, record in enumerate(records, first_index):
            for name, value in record.items():
                payloads["request"].setdefault(path.domain, {})[SlotPath(*path[:2], index, name).name] = value
    return UserActs.model_validate(vars(acts) | payloads)
