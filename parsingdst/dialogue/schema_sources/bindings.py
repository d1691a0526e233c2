"""The two-way mapping between a domain's flat slots and the nested arguments of its class or tool."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from parsingdst.dialogue.value_types import DONTCARE, split_datetime

type Location = tuple[str | int, ...]  # keys and indexes into the arguments

_DURATION_ADAPTER = TypeAdapter(timedelta)


class ArgumentError(NamedTuple):
    """One failure of a source's validator."""

    location: Location
    reason: str
    is_missing: bool = False  # the argument is absent, or a list is too short
    reads_siblings: bool = False  # the failure may depend on arguments other than the one at `location`


@dataclass
class BuildTrace:
    """What building the arguments found out about a state."""

    paths: dict[Location, list[str]] = field(default_factory=dict)  # the slot paths behind each argument
    missing: list[str] = field(default_factory=list)
    inactive: list[str] = field(default_factory=list)  # set, but only part of an unselected union branch
    errors: list[ArgumentError] = field(default_factory=list)


@dataclass(frozen=True)
class Scope:
    """The `values` of one domain or record, and the `location` of the argument that is being built from them."""

    values: Mapping[str, Any]
    trace: BuildTrace
    location: Location = ()
    path_prefix: str = ""

    def enter_child(self, key: str | int, slot_names: Iterable[str]) -> Scope:
        """Return the scope of the child argument `key`, which is built from `slot_names`."""
        location = (*self.location, key)
        self.trace.paths[location] = [self.path_prefix + name for name in slot_names]
        return replace(self, location=location)

    def report_missing(self, slot_name: str) -> None:
        self.trace.missing.append(self.path_prefix + slot_name)

    def require_value(self, slot_name: str) -> Any:
        """Return the value of `slot_name`, or report it as missing and return None."""
        if slot_name not in self.values:
            self.report_missing(slot_name)
        return self.values.get(slot_name)


class Binding(ABC):
    """One argument, and the slots that store it."""

    @property
    @abstractmethod
    def slot_names(self) -> tuple[str, ...]:
        """The slots of the enclosing domain or record that store the argument."""

    @abstractmethod
    def build_argument(self, scope: Scope) -> Any:
        """Return the argument as JSON, or None if it is unknown, and report the slots that it lacks."""

    @abstractmethod
    def read_argument(self, argument: Any) -> dict[str, Any]:
        """Return the unparsed slot values of a non-null `argument`."""


@dataclass(frozen=True)
class ValueCodec:
    """Converts a scalar between its stored form and its JSON form."""

    choices: Mapping[str, Any] = field(default_factory=dict)  # the JSON value of each choice
    duration_unit: str | None = None  # a keyword of `timedelta`
    may_be_number: bool = False  # a text slot for a union that admits numbers but not every string

    def encode_value(self, value: Any) -> Any:
        if self.duration_unit:
            with suppress(OverflowError):
                return _DURATION_ADAPTER.dump_python(timedelta(**{self.duration_unit: value}), mode="json")
            return "out of range"
        if value in self.choices:
            return self.choices[value]
        if self.may_be_number:
            with suppress(ValueError):
                return json.loads(value)
        return value

    def decode_value(self, argument: Any) -> Any:
        if self.duration_unit:
            with suppress(ValidationError):
                amount = _DURATION_ADAPTER.validate_python(argument) / timedelta(**{self.duration_unit: 1})
                return int(amount) if amount.is_integer() else amount
        return str(argument) if self.choices or self.may_be_number else argument


@dataclass(frozen=True)
class SlotBinding(Binding):
    """A scalar, or a list of scalars, in one slot."""

    slot_name: str
    codec: ValueCodec

    @property
    def slot_names(self) -> tuple[str, ...]:
        return (self.slot_name,)

    def build_argument(self, scope: Scope) -> Any:
        value = scope.require_value(self.slot_name)
        if isinstance(value, list):
            return [self.codec.encode_value(item) for item in value]
        return value if value is None or isinstance(value, dict) else self.codec.encode_value(value)

    def read_argument(self, argument: Any) -> dict[str, Any]:
        if isinstance(argument, list | tuple):
            return {self.slot_name: [self.codec.decode_value(item) for item in argument]} if argument else {}
        return {self.slot_name: self.codec.decode_value(argument)}


@dataclass(frozen=True)
class DateTimeBinding(Binding):
    """A timestamp in a date slot and a time slot."""

    date_slot: str
    time_slot: str
    is_time_optional: bool  # for `date | datetime`

    @property
    def slot_names(self) -> tuple[str, ...]:
        return self.date_slot, self.time_slot

    def build_argument(self, scope: Scope) -> Any:
        date = scope.require_value(self.date_slot)
        if self.is_time_optional and self.time_slot not in scope.values:
            return date
        time = scope.require_value(self.time_slot)
        return f"{date}T{time}:00" if date and time else None

    def read_argument(self, argument: Any) -> dict[str, Any]:
        date, time = split_datetime(argument)
        if self.is_time_optional and str(argument) == date:
            return {self.date_slot: date}
        return {self.date_slot: date, self.time_slot: time}


@dataclass(frozen=True)
class RangeBinding(Binding):
    """An object with two properties, or a pair, in one `range` slot."""

    slot_name: str
    codec: ValueCodec
    keys: tuple[str, str] | None  # None for a pair
    required_ends: frozenset[str]
    null_ends: frozenset[str]  # ends that are null, and not omitted, when they are open

    @property
    def slot_names(self) -> tuple[str, ...]:
        return (self.slot_name,)

    def build_argument(self, scope: Scope) -> Any:
        if (value := scope.require_value(self.slot_name)) is None:
            return None
        value = value if isinstance(value, dict) else {"min": value, "max": value}
        ends = dict.fromkeys(self.null_ends) | {end: self.codec.encode_value(value[end]) for end in value}
        if not self.required_ends <= ends.keys():
            scope.report_missing(self.slot_name)
            return None
        if self.keys is None:
            return [ends.get("min"), ends.get("max")]
        return {key: ends[end] for key, end in zip(self.keys, ("min", "max"), strict=True) if end in ends}

    def read_argument(self, argument: Any) -> dict[str, Any]:
        if self.keys and isinstance(argument, Mapping):
            argument = [argument.get(key) for key in self.keys]
        if not isinstance(argument, list | tuple) or len(argument) != 2:
            return {self.slot_name: argument}
        ends = zip(("min", "max"), argument, strict=True)
        value = {end: self.codec.decode_value(item) for end, item in ends if item is not None}
        return {self.slot_name: value} if value else {}


@dataclass(frozen=True)
class RecordsBinding(Binding):
    """An array in one `record` slot. The slots of `item` are the record's fields."""

    slot_name: str
    item: Binding

    @property
    def slot_names(self) -> tuple[str, ...]:
        return (self.slot_name,)

    def build_argument(self, scope: Scope) -> Any:
        items: list[Any] = []
        for index, record in enumerate(scope.require_value(self.slot_name) or ()):
            path = f"{self.slot_name}[{index + 1}]"
            location = scope.enter_child(len(items), [path]).location
            item = self.item.build_argument(Scope(record, scope.trace, location, f"{scope.path_prefix}{path}."))
            if item is not None:  # None while its union branch or half of its timestamp is missing
                items.append(item)
        return items or None

    def read_argument(self, argument: Any) -> dict[str, Any]:
        if not isinstance(argument, list | tuple):
            return {self.slot_name: argument}
        return {self.slot_name: [self.item.read_argument(item) for item in argument]} if argument else {}


@dataclass(frozen=True)
class ObjectBinding(Binding):
    """An object whose properties are flattened into the enclosing domain or record."""

    properties: Mapping[str, Binding]
    required_keys: frozenset[str]
    null_keys: frozenset[str]  # required but nullable: null when unset
    alternative_keys: Mapping[str, str]  # other names under which a class accepts a property

    @cached_property
    def slot_names(self) -> tuple[str, ...]:
        return _collect_slot_names(self.properties.values())

    def build_argument(self, scope: Scope) -> Any:
        arguments: dict[str, Any] = dict.fromkeys(self.null_keys)
        for key, binding in self.properties.items():
            child_scope = scope.enter_child(key, binding.slot_names)
            is_needed = key in self.required_keys or not scope.values.keys().isdisjoint(binding.slot_names)
            if is_needed and (argument := binding.build_argument(child_scope)) is not None:
                arguments[key] = argument
        return arguments

    def read_argument(self, argument: Any) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, value in argument.items() if isinstance(argument, Mapping) else ():
            binding = self.properties.get(key) or self.properties.get(self.alternative_keys.get(key, ""))
            if binding and value is not None:
                values |= binding.read_argument(value)
        return values


@dataclass(frozen=True)
class TupleBinding(Binding):
    """An array of fixed length whose items are flattened into the enclosing domain or record."""

    items: tuple[Binding, ...]

    @cached_property
    def slot_names(self) -> tuple[str, ...]:
        return _collect_slot_names(self.items)

    def build_argument(self, scope: Scope) -> Any:
        items = [
            item.build_argument(scope.enter_child(index, item.slot_names)) for index, item in enumerate(self.items)
        ]
        return None if None in items else items

    def read_argument(self, argument: Any) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for item, value in zip(self.items, argument if isinstance(argument, list | tuple) else (), strict=False):
            values |= {} if value is None else item.read_argument(value)
        return values


@dataclass(frozen=True)
class UnionBinding(Binding):
    """Alternative shapes of one argument. The tag slot selects one; without it, the slots that are set do."""

    branches: tuple[Binding, ...]
    branch_tags: tuple[tuple[str, ...], ...] = ()  # for each branch, the choices of `tag` that select it
    tag_key: str = ""
    tag: SlotBinding | None = None

    @cached_property
    def slot_names(self) -> tuple[str, ...]:
        return _collect_slot_names([self.tag, *self.branches] if self.tag else self.branches)

    def build_argument(self, scope: Scope) -> Any:
        set_names = [name for name in _collect_slot_names(self.branches) if name in scope.values]
        matching = [branch for branch in self.branches if set(set_names) <= set(branch.slot_names)]
        if self.tag is None:
            if not matching:
                reason = f"{' and '.join(set_names)} belong to different alternatives"
                scope.trace.errors.append(ArgumentError(scope.location, reason))
                return None
            return min(matching, key=lambda branch: _count_missing(branch, scope)).build_argument(scope)
        tag = scope.require_value(self.tag.slot_name)
        scope.enter_child(self.tag_key, self.tag.slot_names)
        for branch, tags in zip(self.branches, self.branch_tags, strict=True):
            # While the tag is missing, the values are validated by the only branch that has them all.
            if tag in tags or (tag is None and matching == [branch]):
                scope.trace.inactive += [
                    scope.path_prefix + name for name in set_names if name not in branch.slot_names
                ]
                return branch.build_argument(scope) | {self.tag_key: self.tag.codec.encode_value(tag or tags[0])}
        return None

    def read_argument(self, argument: Any) -> dict[str, Any]:
        branches, values = list(self.branches), {}
        if self.tag and isinstance(argument, Mapping) and argument.get(self.tag_key) is not None:
            values = self.tag.read_argument(argument[self.tag_key])
            tagged = zip(self.branches, self.branch_tags, strict=True)
            branches = [branch for branch, tags in tagged if values.get(self.tag.slot_name) in tags] or branches
        elif isinstance(argument, Mapping):
            branches = [branch for branch in branches if isinstance(branch, ObjectBinding | RangeBinding)] or branches
        return values | max((branch.read_argument(argument) for branch in branches), key=len)


def build_arguments(binding: Binding, values: Mapping[str, Any]) -> tuple[Any, BuildTrace]:
    """Return the arguments for the domain state `values`, in which `dontcare` counts as unset."""
    trace = BuildTrace()
    return binding.build_argument(Scope(remove_unset_values(values), trace)), trace


def remove_unset_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `values` without None, empty lists and `dontcare`, in its records too."""
    return {
        name: [remove_unset_values(item) if isinstance(item, Mapping) else item for item in value]
        if isinstance(value, list)
        else value
        for name, value in values.items()
        if value not in (None, DONTCARE, [])
    }


def _collect_slot_names(bindings: Iterable[Binding]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for binding in bindings for name in binding.slot_names))


def _count_missing(binding: Binding, scope: Scope) -> int:
    trace = BuildTrace()
    binding.build_argument(replace(scope, trace=trace))
    return len(trace.missing)
