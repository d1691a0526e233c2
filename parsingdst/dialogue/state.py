"""Paths into a dialogue state, and the functions that read, write and compare states by path."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.value_types import State, Value

ALL_RECORDS = -1  # the `record_index` that is written `[*]`

_RECORD_PATH = re.compile(r"(?P<slot>.+?)\[(?P<index>[1-9]\d{0,5}|\*)\](?:\.(?P<field>.+))?")


class SlotPath(NamedTuple):
    """A slot, one record of a slot, or one field of a record. `record_index` counts from 1."""

    domain: str
    slot: str
    record_index: int | None = None
    field: str | None = None

    @classmethod
    def parse(cls, domain: str, name: str) -> Self:
        """Return the path that `name` spells: "time", "items[2]", "items[2].size" or "items[*].size"."""
        if "[" not in name or not (match := _RECORD_PATH.fullmatch(name)):
            return cls(domain, name)
        return cls(domain, match["slot"], ALL_RECORDS if match["index"] == "*" else int(match["index"]), match["field"])

    @property
    def name(self) -> str:
        """The path within its domain: the inverse of `parse`."""
        if self.record_index is None:
            return self.slot
        index = "*" if self.record_index == ALL_RECORDS else self.record_index
        return f"{self.slot}[{index}]" + (f".{self.field}" if self.field else "")

    def contains(self, other: SlotPath) -> bool:
        """Return whether `other` is this path or a part of it."""
        return all(part in (None, other_part) for part, other_part in zip(self, other, strict=True))


def get_slot(schema: Schema, path: SlotPath) -> Slot | None:
    """Return the definition at `path`, or None. That of a whole record is its list's."""
    slot = schema.slots.get((path.domain, path.slot))
    if slot is None or path.record_index is None:
        return slot
    return slot.slots.get(path.field) if path.field else slot if slot.slots else None


def has_sensitive_part(slot: Slot) -> bool:
    """Return whether `slot` or one of its record fields is sensitive."""
    return any(part.sensitive for part in (slot, *slot.slots.values()))


def get_records(state: State, domain: str, slot: str) -> list[dict[str, Any]]:
    """Return the records of a slot. A slot that is unset, or that holds anything else, has none."""
    value: Any = state.get(domain, {}).get(slot)
    return value if is_record_list(value) else []


def is_record_list(value: object) -> bool:
    """Return whether `value` is a non-empty list of records."""
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def get_value(state: State, path: SlotPath) -> Any:
    """Return the value at `path`, or None if it is unset."""
    if path.record_index is None:
        return state.get(path.domain, {}).get(path.slot)
    record = _get_record(state, path)
    return record.get(path.field) if path.field else record or None


def get_siblings(state: State, path: SlotPath) -> Mapping[str, Any]:
    """Return the values of the record or domain that `path` belongs to."""
    return _get_record(state, path) if path.field else state.get(path.domain, {})


def set_value(state: State, path: SlotPath, value: Any) -> State:
    """Return a copy of `state` with `value` at `path`; None unsets it.

    A removed record stays as `{}`, so that indexes are stable within one message. `compact_records` drops it.
    """
    if path.record_index is not None:
        records = get_records(state, path.domain, path.slot)
        records = [*records, *[{}] * (path.record_index - len(records))]
        index = path.record_index - 1
        records[index] = _set_key(records[index], path.field, value) if path.field else value or {}
        value = records
    return _set_key(state, path.domain, _set_key(state.get(path.domain, {}), path.slot, value) or None)


def compact_records(state: State) -> State:
    """Return `state` without empty records, and without the slots and domains that then have nothing."""
    for domain, values in state.items():
        for slot, value in values.items():
            if isinstance(value, list) and {} in value:
                state = set_value(state, SlotPath(domain, slot), list(filter(None, value)) or None)
    return state


def iter_leaf_values(state: Mapping[str, Mapping[str, Any]]) -> Iterator[tuple[SlotPath, Value]]:
    """Yield the path and value of each slot. A list of records yields each field of each record instead."""
    for domain, values in state.items():
        for slot, value in values.items():
            if is_record_list(value):
                for index, record in enumerate(value, 1):
                    yield from ((SlotPath(domain, slot, index, field), item) for field, item in record.items())
            else:
                yield SlotPath(domain, slot), value


def _get_record(state: State, path: SlotPath) -> dict[str, Any]:
    records = get_records(state, path.domain, path.slot)
    return records[path.record_index - 1] if path.record_index and 0 < path.record_index <= len(records) else {}


def _set_key(mapping: Mapping[str, Any], key: str, value: Any) -> dict[str, Any]:
    updated = {**mapping, key: value}
    if value is None:
        del updated[key]
    return updated
