"""The positions that follow the text in the network's input: one for each domain, slot, record and offered value."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from parsingdst.dialogue.schema import Domain, Slot
from parsingdst.parsers.base import Utterance

MAX_NEW_RECORDS = 4  # that one window can append to a list
_MAX_STORED_RECORDS = 10  # of a longer list, the last ones
_MAX_OFFERED_VALUES = 32


class SchemaPosition(NamedTuple):
    """A domain, a slot path in it, or the value of that path in a numbered option."""

    domain: str
    slot: str = ""
    option: int | None = None


class RecordInfo(NamedTuple):
    """The record that a position belongs to."""

    path: str
    number: int
    """Counted from 1. A new record is counted from the end of the stored list."""
    is_new: bool
    is_last: bool
    fields: Mapping[str, Any]


class SlotInfo(NamedTuple):
    """The definition and the value of a slot position."""

    name: str
    """The slot's name, without a record index."""
    slot: Slot
    value: Any
    """The stored value or, for an option, the offered one."""
    record: RecordInfo | None = None


def iter_slot_positions(name: str, domain: Domain, utterance: Utterance) -> Iterator[tuple[SchemaPosition, SlotInfo]]:
    """Yield the slots of the domain `name`, then the values on offer if the speaker is the user."""
    slot_infos = dict(_iter_paths(domain, utterance.state.get(name, {})))
    yield from ((SchemaPosition(name, path), info) for path, info in slot_infos.items())
    options = utterance.offers.get(name, []) if utterance.speaker == "user" else []
    offered = [
        (SchemaPosition(name, path, number), slot_infos[path]._replace(value=value))
        for number, option in enumerate(options, 1)
        for path, value in option.slots.items()
        if path in slot_infos
    ]
    # From a long list, users pick one of the first options or the last.
    yield from offered if len(offered) <= _MAX_OFFERED_VALUES else offered[: _MAX_OFFERED_VALUES - 4] + offered[-4:]


def _iter_paths(domain: Domain, values: Mapping[str, Any]) -> Iterator[tuple[str, SlotInfo]]:
    for name, slot in domain.slots.items():
        value = values.get(name)
        yield name, SlotInfo(name, slot, value)
        if not slot.slots:
            continue
        records = value if isinstance(value, list) else []
        for index in range(max(len(records) - _MAX_STORED_RECORDS, 0), len(records) + MAX_NEW_RECORDS):
            is_new = index >= len(records)
            fields = {} if is_new else records[index]
            number = 1 + (index - len(records) if is_new else index)
            record = RecordInfo(f"{name}[{index + 1}]", number, is_new, index == len(records) - 1, fields)
            if not is_new:
                yield record.path, SlotInfo(name, slot, fields, record)
            for field_name, field in slot.slots.items():
                yield (
                    f"{record.path}.{field_name}",
                    SlotInfo(f"{name} {field_name}", field, fields.get(field_name), record),
                )
