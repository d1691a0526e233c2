"""Flat states: one mapping from (domain, slot) to value, with records aligned and expanded to their fields."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeIs

SlotKey = tuple[str, str]  # the domain, and a slot name or a field path such as `items[2].size`
FlatState = dict[SlotKey, Any]
Record = dict[str, Any]
FieldMatcher = Callable[[Any, Any], bool]  # whether a predicted value equals a gold value

EMPTY_RECORD = "(empty record)"

_UNSET_VALUES: tuple[Any, ...] = (None, "", [], {})
_RECORD_INDEX = re.compile(r"\[\d+\]")


def flatten_state(state: Mapping[str, Mapping[str, Any]]) -> FlatState:
    """Flatten `{domain: {slot: value}}`. A null or empty value is an unset slot."""
    return {(domain, slot): value for domain, slots in state.items() for slot, value in _drop_unset(slots).items()}


def flatten_log_state(state: Mapping[str, Any]) -> FlatState:
    """Flatten the `{"hotel-book day": value}` of an IC-DST log. Slots outside the schema are kept."""
    return {_parse_log_key(name): value for name, value in _drop_unset(state).items()}


@lru_cache(maxsize=1024)
def _parse_log_key(name: str) -> SlotKey:
    """An unknown name such as `train_id` is a slot of `train`, as it is in the paper's scorer."""
    domain = re.split("[-_]", name)[0]
    return domain, name.removeprefix(domain).removeprefix("-").removeprefix("book ")


def _drop_unset(values: Mapping[str, Any]) -> Record:
    return {name: value for name, value in values.items() if value not in _UNSET_VALUES}


def normalize_dialogue_id(dialogue_id: object) -> str:
    """Remove `.json`, which only some MultiWOZ releases append to their ids."""
    return str(dialogue_id).removesuffix(".json")


def is_record_list(value: Any) -> TypeIs[list[Record]]:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def get_slot_key(key: SlotKey) -> SlotKey:
    """Return the top-level slot of `key`: `items` for `items[2].size`."""
    return key[0], _RECORD_INDEX.split(key[1])[0]


def remove_record_index(key: SlotKey) -> SlotKey:
    """Return the key that a field has in every record: `items.size` for `items[2].size`."""
    return key[0], _RECORD_INDEX.sub("", key[1])


def expand_records(predicted: FlatState, gold: FlatState, is_match: FieldMatcher) -> tuple[FlatState, FlatState]:
    """Return both states with each list of records replaced by one key per field.

    A predicted record takes the index of the gold record that it is aligned with, so the order of records is ignored
    and one missing record does not make the later ones wrong.
    """
    record_keys = {key: None for state in (gold, predicted) for key, value in state.items() if is_record_list(value)}
    if not record_keys:
        return predicted, gold
    predicted, gold = dict(predicted), dict(gold)
    for key in record_keys:
        predicted_records, gold_records = _pop_records(predicted, key), _pop_records(gold, key)
        predicted |= _get_fields(key, _align_records(predicted_records, gold_records, is_match))
        gold |= _get_fields(key, dict(enumerate(gold_records)))
    return predicted, gold


def _pop_records(state: FlatState, key: SlotKey) -> list[Record]:
    return [_drop_unset(record) for record in state.pop(key)] if is_record_list(state.get(key)) else []


def _get_fields(key: SlotKey, records: Mapping[int, Record]) -> FlatState:
    fields: FlatState = {}
    for index, record in records.items():
        path = f"{key[1]}[{index + 1}]"
        values = {f"{path}.{name}": value for name, value in record.items()} or {path: EMPTY_RECORD}
        fields |= {(key[0], name): value for name, value in values.items()}
    return fields


def _align_records(predicted: list[Record], gold: list[Record], is_match: FieldMatcher) -> dict[int, Record]:
    """Map gold indexes to predicted records. Unpaired records get indexes past the end of `gold`.

    Pairs are chosen greedily: equal records first, then those with the most equal fields, then the nearest.
    """

    def rank_pair(pair: tuple[int, int]) -> tuple[bool, int, int]:
        record, gold_record = predicted[pair[0]], gold[pair[1]]
        match_count = sum(is_match(record[name], gold_record[name]) for name in record.keys() & gold_record.keys())
        return not match_count == len(record) == len(gold_record), -match_count, abs(pair[0] - pair[1])

    unpaired, aligned = dict(enumerate(predicted)), {}
    pairs = [(index, gold_index) for index in range(len(predicted)) for gold_index in range(len(gold))]
    for index, gold_index in sorted(pairs, key=rank_pair):
        if index in unpaired and gold_index not in aligned:
            aligned[gold_index] = unpaired.pop(index)
    return aligned | dict(enumerate(unpaired.values(), len(gold)))
