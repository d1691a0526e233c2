"""The `DomainSource` of a domain that was loaded from a class, a tool or a JSON Schema."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.schema_sources.bindings import (
    ArgumentError,
    Binding,
    BuildTrace,
    Location,
    build_arguments,
    remove_unset_values,
)
from parsingdst.dialogue.schema_sources.completion import find_resolving_paths


class ArgumentValidator(Protocol):
    """A class or a JSON Schema, as a validator of arguments that may be incomplete."""

    def find_errors(self, arguments: Any, now: datetime | None, is_incomplete: bool) -> list[ArgumentError]: ...


@dataclass(frozen=True)
class BoundSource:
    """A source's validator, with the binding between its arguments and `slots`."""

    slots: Mapping[str, Slot]
    binding: Binding
    validator: ArgumentValidator

    def read_arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return self.binding.read_argument(arguments)

    def find_inactive_paths(self, values: Mapping[str, Any]) -> list[str]:
        return build_arguments(self.binding, values)[1].inactive

    def find_missing(self, values: Mapping[str, Any]) -> list[str]:
        """Omit the unset `required` slots: the domain reports those, and a copy of it may have made them optional."""
        errors, trace = self.find_errors(values, None)
        set_paths = set(self._iter_set_paths(values))
        paths = list(trace.missing)
        for error in errors:
            candidates = trace.paths.get(error.location, [])
            if error.is_missing and set(candidates).isdisjoint({*set_paths, *trace.missing}):
                paths += candidates
        return [path for path in paths if path in set_paths or not self._get_slot(path).required]

    def find_violations(self, values: Mapping[str, Any], now: datetime) -> dict[str, str]:
        errors, trace = self.find_errors(values, now)
        if not (errors := [error for error in errors if not error.is_missing]):
            return {}
        values = remove_unset_values(values)
        violations: dict[str, str] = {}
        for error in errors:
            paths = self._find_resolving_paths(error, errors, trace, values, now) if error.reads_siblings else []
            for path in paths or self.get_error_paths(error, trace, values):
                violations.setdefault(path, self.mask_reason(error.reason, values))
        return violations

    def get_error_paths(self, error: ArgumentError, trace: BuildTrace, values: Mapping[str, Any]) -> list[str]:
        """Return the set paths behind the argument at which `error` occurred, or [""] for the whole domain."""
        set_paths = set(self._iter_set_paths(values))
        return [path for path in _get_paths(error.location, trace) if path in set_paths] or [""]

    def mask_reason(self, reason: str, values: Mapping[str, Any]) -> str:
        """Remove the sensitive `values` from a validator's message."""
        for secret in sorted(_iter_secrets(self.slots, values), key=len, reverse=True):
            reason = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", reason, flags=re.IGNORECASE)
        return reason

    def _get_slot(self, path: str) -> Slot:
        name, _, rest = path.partition("[")
        return self.slots[name].slots.get(rest.partition("].")[2], self.slots[name])

    def find_errors(self, values: Mapping[str, Any], now: datetime | None) -> tuple[list[ArgumentError], BuildTrace]:
        """Return the errors of the arguments that `values` builds, and the trace that locates them."""
        arguments, trace = build_arguments(self.binding, values)
        errors = [] if arguments is None else self.validator.find_errors(arguments, now, bool(trace.missing))
        return [*trace.errors, *errors], trace

    def _find_resolving_paths(
        self,
        error: ArgumentError,
        known_errors: list[ArgumentError],
        trace: BuildTrace,
        values: Mapping[str, Any],
        now: datetime,
    ) -> list[str]:
        location = _match_location(error.location, trace)
        is_nested_object = bool(location) and any(other[:-1] == location for other in trace.paths)
        # The validator of an object reads only that object, and that of a field reads only the field's siblings.
        scope_paths = trace.paths.get(location if is_nested_object else location[:-1], self.slots)

        def is_resolved(completed: Mapping[str, Any]) -> bool:
            """Return whether `error` is gone, and is not merely hidden by another error or union branch."""
            errors, completed_trace = self.find_errors(completed, now)
            new_errors = [other for other in errors if not other.is_missing and other not in known_errors]
            if is_nested_object:  # the validators of the enclosing objects could not run before
                new_errors = [other for other in new_errors if other.location[: len(error.location)] == error.location]
            return error not in errors and not new_errors and trace.paths.keys() <= completed_trace.paths.keys()

        def is_admitted(completed: Mapping[str, Any], path: str) -> bool:
            errors, completed_trace = self.find_errors(completed, now)
            return all(other.is_missing or _get_paths(other.location, completed_trace) != [path] for other in errors)

        return find_resolving_paths(self.slots, values, scope_paths, now, is_resolved, is_admitted)

    def _iter_set_paths(self, values: Mapping[str, Any]) -> Iterator[str]:
        for name, value in remove_unset_values(values).items():
            yield name
            for number, record in enumerate(value if name in self.slots and self.slots[name].slots else (), 1):
                yield f"{name}[{number}]"
                yield from (f"{name}[{number}].{field}" for field in record)


def _get_paths(location: Location, trace: BuildTrace) -> list[str]:
    return trace.paths.get(_match_location(location, trace), [])


def _match_location(location: Location, trace: BuildTrace) -> Location:
    """Return the deepest traced argument in `location`, to which pydantic adds the labels of union branches."""
    matched: Location = ()
    for part in location:
        if (*matched, part) in trace.paths:
            matched = (*matched, part)
    return matched


def _iter_secrets(slots: Mapping[str, Slot], values: Mapping[str, Any]) -> Iterator[str]:
    for name, slot in slots.items():
        value = values.get(name)
        for item in value if isinstance(value, list) else [value]:
            if slot.slots and isinstance(item, Mapping):
                yield from _iter_secrets(slot.slots, item)
            elif slot.sensitive and item is not None:
                yield from map(str, item.values() if isinstance(item, Mapping) else [item])
