"""Decide whether a validator's error asks for another value, by validating the state with sample values added.

"An address is required for delivery" must not reject "delivery": it disappears once any address is added.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import SLOT_TYPES

_MAX_CANDIDATES = 200  # unset paths that are tried
_MAX_CHOICES = 8  # tried for one slot
_MAX_ADDED_RECORDS = 9


class Placeholder(str):
    """A sample text, which is exempt from the constraints of its own field."""


class _Candidate(NamedTuple):
    """An unset path, and its sample values. With a `record_index` and no `field`, a sample is appended records."""

    slot_name: str
    record_index: int | None
    field: str | None
    samples: list[Any]

    @property
    def record_path(self) -> str:
        return self.slot_name if self.record_index is None else f"{self.slot_name}[{self.record_index + 1}]"

    @property
    def path(self) -> str:
        return f"{self.record_path}.{self.field}" if self.field else self.record_path

    def add_sample(self, values: Mapping[str, Any], sample: Any) -> dict[str, Any]:
        if self.record_index is None:
            return {**values, self.slot_name: sample}
        records = list(values[self.slot_name])
        if self.field:
            records[self.record_index] = {**records[self.record_index], self.field: sample}
        else:
            records += sample
        return {**values, self.slot_name: records}


def find_resolving_paths(
    slots: Mapping[str, Slot],
    values: Mapping[str, Any],
    scope_paths: Collection[str],
    now: datetime,
    is_resolved: Callable[[Mapping[str, Any]], bool],
    is_admitted: Callable[[Mapping[str, Any], str], bool],
) -> list[str]:
    """Return the unset paths that resolve an error: each one that is sufficient, or else a set that is necessary.

    Args:
        slots: The slots of the domain.
        values: The domain's state, without unset values.
        scope_paths: The slots, records or fields in which values may be added.
        now: The time around which sample dates are chosen.
        is_resolved: Whether a state is free of the error.
        is_admitted: Whether a state has no error at the given path.
    """
    candidates = [
        candidate
        for candidate in _iter_candidates(slots, values, now)
        if any(path in scope_paths for path in (candidate.slot_name, candidate.path, candidate.record_path))
    ][:_MAX_CANDIDATES]
    if sufficient := [
        candidate.path
        for candidate in candidates
        if any(is_resolved(candidate.add_sample(values, sample)) for sample in candidate.samples)
    ]:
        return sufficient

    def add_samples(additions: list[tuple[_Candidate, Any]]) -> Mapping[str, Any]:
        completed = values
        for candidate, sample in additions:
            completed = candidate.add_sample(completed, sample)
        return completed

    additions = []
    for candidate in candidates:
        admitted = (
            sample for sample in candidate.samples if is_admitted(candidate.add_sample(values, sample), candidate.path)
        )
        if candidate.record_index is None or candidate.field:
            additions += [(candidate, sample) for sample in islice(admitted, 1)]
    if not is_resolved(add_samples(additions)):
        return []
    for addition in list(additions):
        remaining = [other for other in additions if other is not addition]
        if is_resolved(add_samples(remaining)):
            additions = remaining
    return [candidate.path for candidate, _ in additions]


def _iter_candidates(slots: Mapping[str, Slot], values: Mapping[str, Any], now: datetime) -> Iterator[_Candidate]:
    for name, slot in slots.items():
        if name not in values:
            yield _Candidate(name, None, None, _create_samples(slot, now))
        elif slot.slots:
            yield _Candidate(name, len(values[name]), None, _create_samples(slot, now))
            for index, record in enumerate(values[name]):
                for field_name, field in slot.slots.items():
                    if field_name not in record:
                        yield _Candidate(name, index, field_name, _create_samples(field, now))


def _create_samples(slot: Slot, now: datetime, number: int = 0) -> list[Any]:
    if slot.slots:
        records: list[dict[str, Any]] = [{} for _ in range(_MAX_ADDED_RECORDS)]
        for index, record in enumerate(records):
            for name, field in slot.slots.items():
                if field.is_required(record):
                    record[name] = _create_samples(field, now, index)[0]
        return [records[:length] for length in range(1, len(records) + 1)]
    samples = _create_scalar_samples(slot, now, number)
    if slot.range:
        return [{"min": sample, "max": sample} for sample in samples]
    return [[sample] for sample in samples] if slot.multiple else samples


def _create_scalar_samples(slot: Slot, now: datetime, number: int) -> list[Any]:
    """Return values at both ends of the slot's domain, so that a comparison with another value can succeed."""
    if slot.values:
        return list(slot.values[:_MAX_CHOICES])
    bounds = [bound for bound in (slot.min, slot.max) if bound is not None]
    match SLOT_TYPES[slot.type].embedded_type:
        case "boolean":
            return [True, False]
        case "integer" | "number":
            numbers = [bound for bound in bounds if not isinstance(bound, str)]
            lowest = slot.min + slot.exclusive_min if isinstance(slot.min, int | float) else 1
            return list(dict.fromkeys([max(lowest, slot.multiple_of or 1), *numbers, 0, 100, 10**6]))
        case "date":
            offsets = (-7300, -1, -730) if slot.max is not None else (730, 30, 1, -7300)
            return [(now + timedelta(days=days)).date().isoformat() for days in offsets]
        case "time":
            return ["12:00", "23:59", "00:00", *(bound for bound in bounds if ":" in str(bound))]
    return [Placeholder(f"sample {number}")]
