"""What may be tracked: domains, their slots, and the values that each slot admits."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Protocol, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from parsingdst.dialogue.limits import MAX_CATALOG, MAX_CHOICES, MAX_SLOTS
from parsingdst.dialogue.slot_types import (
    SLOT_TYPES,
    InvalidValueError,
    ValueContext,
    compile_pattern,
    get_locale_conventions,
    parse_value,
)
from parsingdst.dialogue.value_types import DONTCARE, TODAY, Scalar, State, Value, normalize_text, split_datetime
from parsingdst.errors import InputError, format_unknown_name, format_validation_error

__all__ = [
    "DONTCARE",
    "Domain",
    "DomainSource",
    "Scalar",
    "Schema",
    "SchemaSource",
    "Slot",
    "State",
    "ToolSource",
    "Value",
    "normalize_text",
]

_PATH_INDEX = re.compile(r"\[(\d+|\*)\]")


class LangChainTool(Protocol):
    """The part of LangChain's `BaseTool` that identifies it."""

    @property
    def tool_call_schema(self) -> Any: ...


class McpTool(Protocol):
    """The part of the MCP SDK's `Tool` that identifies it."""

    @property
    def input_schema(self) -> Mapping[str, Any]: ...


type ToolSource = type | Callable[..., Any] | LangChainTool | McpTool | Mapping[str, Any]
"""One domain: a pydantic model, dataclass or `TypedDict`, a typed function, a tool, or a tool's JSON definition."""

type SchemaSource = Schema | str | os.PathLike[str] | Mapping[str, Any] | ToolSource | Sequence[ToolSource]
"""A `Schema`, "multiwoz", a YAML or JSON file, its content as a mapping, "file.py:name", or one or more tools."""


class DomainSource(Protocol):
    """The class or JSON Schema that a domain was loaded from. `Domain` documents the methods."""

    def find_missing(self, values: Mapping[str, Any]) -> list[str]: ...
    def find_violations(self, values: Mapping[str, Any], now: datetime) -> dict[str, str]: ...
    def find_inactive_paths(self, values: Mapping[str, Any]) -> list[str]: ...
    def read_arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]: ...


class _SchemaModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(format_unknown_name("key", key, cls.model_fields))
        return {} if data is None else data


class Slot(_SchemaModel):
    """One value, list or list of records that the user can give."""

    type: str = "text"
    """A name in `SLOT_TYPES`."""
    description: str = ""
    label: str | None = None
    """Replaces the slot's name in prompts."""
    values: tuple[str, ...] = Field(default=(), max_length=MAX_CHOICES)
    """The choices of a `choice`."""
    aliases: dict[str, tuple[str, ...]] = {}
    """For each value, its synonyms."""
    catalog: tuple[str, ...] = Field(default=(), max_length=MAX_CATALOG, repr=False)
    """The known values of a `text` slot. Other values are admitted too."""
    examples: tuple[str, ...] = ()
    min: int | float | str | None = None
    """The lower limit: a value, "today", or the name of another slot of the domain or record."""
    max: int | float | str | None = None
    """The upper limit, in the same forms as `min`."""
    exclusive_min: bool = False
    exclusive_max: bool = False
    multiple_of: int | float | None = Field(default=None, gt=0)
    min_length: int | None = Field(default=None, ge=0)
    max_length: int | None = Field(default=None, ge=1)
    pattern: str | None = None
    """A regular expression that the whole value must match."""
    unit: str | None = None
    """The unit or currency that numbers are converted to."""
    range: bool = False
    """Whether the value is `{"min": ..., "max": ...}`."""
    multiple: bool = False
    """Whether the value is a list."""
    min_items: int | None = Field(default=None, ge=0)
    max_items: int | None = Field(default=None, ge=1)
    required: bool = False
    required_if: dict[str, tuple[Scalar, ...]] = {}
    """The slot is required while each of these sibling slots has one of the listed values."""
    default: Any = None
    """The unparsed value that the tool uses if the slot is unset. It never enters the state."""
    sensitive: bool = False
    """Whether the value is masked outside the state."""
    slots: dict[str, Slot] = {}
    """The fields of a `record`. Those of a sensitive record are sensitive."""
    entity: bool = False
    """Whether the value is a proper name."""
    offerable: bool = True
    """Whether an accepted offer may set the value."""

    @cached_property
    def canonical_values(self) -> dict[str, str]:
        """Each choice and catalog entry, keyed by its normalized form and by those of its aliases."""
        aliased = {normalize_text(word): value for value, words in self.aliases.items() for word in (value, *words)}
        return aliased | {normalize_text(value): value for value in (*self.catalog, *self.values)}

    def is_required(self, siblings: Mapping[str, Any]) -> bool:
        """Return whether the slot is required, given `siblings`, the values of its domain or record."""
        return self.required or (
            bool(self.required_if)
            and all(
                any(value in expected for value in _to_list(siblings.get(name)))
                for name, expected in self.required_if.items()
            )
        )

    @model_validator(mode="before")
    @classmethod
    def _default_record_to_list(cls, data: Any) -> Any:
        """A record is always a list."""
        return {"multiple": True, **data} if isinstance(data, Mapping) and data.get("type") == "record" else data

    @field_validator("type", mode="before")
    @classmethod
    def _validate_type(cls, name: Any) -> Any:
        if not isinstance(name, str) or name not in SLOT_TYPES:
            raise ValueError(f"unknown type {name!r}; the types are {', '.join(SLOT_TYPES)}")
        return name

    @field_validator("aliases", "required_if", mode="before")
    @classmethod
    def _wrap_single_values(cls, mapping: Any) -> Any:
        return {key: _to_list(value) for key, value in mapping.items()} if isinstance(mapping, Mapping) else mapping

    @field_validator("min", "max", mode="before")
    @classmethod
    def _parse_bound(cls, bound: Any, info: ValidationInfo) -> Any:
        if bound is None or "type" not in info.data:
            return None
        slot_type = SLOT_TYPES[info.data["type"]]
        if not slot_type.is_ordered:
            raise ValueError(f"a slot of type {slot_type.name} has no limits, got {bound!r}")
        if isinstance(bound, str) and bound.lower() == TODAY:
            if slot_type.embedded_type != "date":
                raise ValueError(f"only a date slot has the limit {TODAY!r}, got type {slot_type.name}")
            return TODAY
        try:
            return slot_type.parse_bound(bound)
        except ValueError:
            if not isinstance(bound, str) or not re.match(r"[^\W\d]", bound):
                raise
            return bound  # the name of a sibling slot, which `_link_siblings` checks

    @field_validator("pattern")
    @classmethod
    def _validate_pattern(cls, pattern: str | None) -> str | None:
        if pattern is not None:
            compile_pattern(pattern)
        return pattern

    @field_validator("slots")
    @classmethod
    def _validate_fields(cls, fields: dict[str, Slot], info: ValidationInfo) -> dict[str, Slot]:
        for name, field in fields.items():
            if field.slots:
                raise ValueError(f"the field {name!r} is a record, and records cannot be nested")
        if info.data.get("sensitive"):
            fields = {name: field.model_copy(update={"sensitive": True}) for name, field in fields.items()}
        return _link_siblings(fields)

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        slot_type = SLOT_TYPES[self.type]
        is_number = slot_type.python_types[0] in (int, float)
        is_string = str in slot_type.python_types
        if (self.type == "choice") != bool(self.values):
            raise ValueError(f"'values' and 'type: choice' go together, got type {self.type}")
        if (self.type == "record") != bool(self.slots):
            raise ValueError(f"'slots' and 'type: record' go together, got type {self.type}")
        if self.slots and not self.multiple:
            raise ValueError("a record is a list, got 'multiple: false'; write the fields of one object as slots")
        for key, is_supported, requirement in (
            ("catalog", self.type == "text", "type text"),
            ("range", slot_type.is_ordered and not self.multiple, "one integer, number, date or time"),
            ("multiple_of", is_number, "type integer or number"),
            ("min_length", is_string, "a textual type"),
            ("max_length", is_string, "a textual type"),
            ("pattern", not self.slots, "a type other than record"),
            ("min_items", self.multiple, "'multiple: true'"),
            ("max_items", self.multiple, "'multiple: true'"),
            ("exclusive_min", self.min is not None, "'min'"),
            ("exclusive_max", self.max is not None, "'max'"),
        ):
            if (value := getattr(self, key)) and not is_supported:
                raise ValueError(f"{key!r} needs {requirement}, got {value!r:.60} on a slot of type {self.type}")
        for low_key, high_key in (("min", "max"), ("min_length", "max_length"), ("min_items", "max_items")):
            low, high = getattr(self, low_key), getattr(self, high_key)
            if _is_literal_bound(self, low) and _is_literal_bound(self, high) and low > high:
                raise ValueError(f"{low_key!r} is above {high_key!r}, got {low!r} and {high!r}")
        for value in self.aliases if self.values else ():
            if value not in self.values:
                raise ValueError(
                    f"the keys of 'aliases' are choices: {format_unknown_name('choice', value, self.values)}"
                )
        slot_type.validate_slot(self)
        return self


class Domain(_SchemaModel):
    """One task or service, such as booking a hotel."""

    description: str = ""
    label: str | None = None
    """Replaces the domain's name in prompts."""
    slots: dict[str, Slot] = Field(min_length=1)
    _source: DomainSource | None = PrivateAttr(default=None)

    def bind_source(self, source: DomainSource) -> Self:
        """Return a copy of the domain that also enforces the constraints of `source`."""
        domain = self.model_copy()
        domain._source = source
        return domain

    def find_missing(self, values: Mapping[str, Any]) -> list[str]:
        """Return the paths of the required slots and record fields that `values`, the domain's state, lacks."""
        paths = _find_missing_names(self.slots, values)
        for name, slot in self.slots.items():
            records = values.get(name) if slot.slots else None
            for number, record in enumerate(records if isinstance(records, list) else (), 1):
                paths += [f"{name}[{number}].{field}" for field in _find_missing_names(slot.slots, record)]
        return list(dict.fromkeys([*paths, *self._source.find_missing(values)])) if self._source else paths

    def find_violations(self, values: Mapping[str, Any], now: datetime) -> dict[str, str]:
        """Run the constraints and validators of the domain's source class or JSON Schema on a partial state.

        Args:
            values: The domain's state. An unset required slot is no violation.
            now: The time that `PastDate` and similar constraints compare with.

        Returns:
            A reason for each path, with "" for the whole domain. An unset path means that a validator asks for a value.
        """
        return self._source.find_violations(values, now) if self._source else {}

    def find_inactive_paths(self, values: Mapping[str, Any]) -> list[str]:
        """Return the paths in `values` that belong only to union branches other than the selected one."""
        return self._source.find_inactive_paths(values) if self._source else []

    def read_arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the unparsed value that the `arguments` of a tool call give to each slot.

        Null values, empty lists and arguments that correspond to no slot are omitted.
        """
        return self._source.read_arguments(arguments) if self._source else _read_by_name(self.slots, arguments)

    @field_validator("slots")
    @classmethod
    def _validate_slots(cls, slots: dict[str, Slot]) -> dict[str, Slot]:
        return _link_siblings(slots)


class Schema(_SchemaModel):
    """The domains that a tracker follows."""

    name: str = "schema"
    description: str = ""
    locale: str | None = None
    """A language tag such as "de-DE", which sets the decimal mark and the day-month order."""
    domains: dict[str, Domain] = Field(min_length=1)

    @classmethod
    def load(cls, source: SchemaSource) -> Schema:
        """Load a schema.

        Args:
            source: "multiwoz", a YAML or JSON file, a mapping, one or more pydantic models, tools or functions, or
                "file.py:name" for any of these in a Python file.

        Raises:
            InputError: `source` is unreadable, or has a constraint that cannot be enforced.
        """
        # The loaders import this module, so the entry point is resolved by name when it is called.
        schema: Schema = resolve_name("parsingdst.dialogue.schema_sources:load_schema")(source)
        return schema

    @classmethod
    def from_dict(cls, data: Any, source_name: str = "schema") -> Schema:
        """Validate plain `data`. The message of an `InputError` starts with `source_name`."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(format_validation_error(error, source_name)) from None

    @cached_property
    def slots(self) -> dict[tuple[str, str], Slot]:
        """Each top-level slot, keyed by (domain name, slot name)."""
        return {
            (domain_name, slot_name): slot
            for domain_name, domain in self.domains.items()
            for slot_name, slot in domain.slots.items()
        }

    @cached_property
    def slots_and_fields(self) -> list[Slot]:
        """Each top-level slot, followed by its fields if it holds records."""
        return [part for slot in self.slots.values() for part in (slot, *slot.slots.values())]

    @cached_property
    def has_date_slots(self) -> bool:
        """Whether any slot or record field is a `date`."""
        return any(slot.type == "date" for slot in self.slots_and_fields)

    @cached_property
    def has_sensitive_slots(self) -> bool:
        """Whether any slot or record field is `sensitive`."""
        return any(slot.sensitive for slot in self.slots_and_fields)

    def select_domains(self, domains: Iterable[str]) -> Schema:
        """Return the schema with only the named `domains`."""
        requested = set(domains)
        if unknown_domains := sorted(requested - self.domains.keys()):
            raise InputError(f"{self.name}: {format_unknown_name('domain', unknown_domains[0], self.domains)}")
        return self.replace_domains({name: domain for name, domain in self.domains.items() if name in requested})

    def replace_domains(self, domains: Mapping[str, Domain]) -> Schema:
        """Return a schema with `domains`, and the name, description and locale of this one."""
        return Schema.from_dict(self.model_dump(exclude={"domains"}) | {"domains": domains}, self.name)

    @field_validator("locale")
    @classmethod
    def _validate_locale(cls, locale: str | None) -> str | None:
        if locale is not None:
            get_locale_conventions(locale)
        return locale

    @model_validator(mode="after")
    def _validate_domains(self) -> Self:
        slot_count = sum(1 + len(slot.slots) for domain in self.domains.values() for slot in domain.slots.values())
        if slot_count > MAX_SLOTS:
            raise ValueError(f"more than {MAX_SLOTS:,} slots, got {slot_count:,}")
        _require_distinct_labels(self.domains)
        return self


def _to_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _is_literal_bound(slot: Slot, bound: object) -> bool:
    if not isinstance(bound, str):
        return bound is not None
    try:
        SLOT_TYPES[slot.type].parse_bound(bound)
    except ValueError:
        return False
    return bound != TODAY


def _link_siblings(slots: dict[str, Slot]) -> dict[str, Slot]:
    """Check the names of `slots` and their references to each other, and parse the values of `required_if`."""
    _require_distinct_labels(slots)
    linked = dict(slots)
    for name, slot in slots.items():
        if _PATH_INDEX.search(name):
            raise ValueError(f"the slot name {name!r} would be read as the path of a record")
        for key, bound in (("min", slot.min), ("max", slot.max)):
            if isinstance(bound, str) and bound != TODAY and not _is_literal_bound(slot, bound):
                sibling = _get_sibling(slots, name, key, bound)
                if sibling.multiple or not _are_comparable(slot, sibling):
                    raise ValueError(f"{name}.{key}: {bound!r} is not a single value of the same type and unit")
        if slot.required_if:
            conditions = {
                sibling_name: tuple(_parse_condition(slots, name, sibling_name, value) for value in values)
                for sibling_name, values in slot.required_if.items()
            }
            linked[name] = slot.model_copy(update={"required_if": conditions})
    return linked


def _get_sibling(slots: Mapping[str, Slot], name: str, key: str, sibling_name: str) -> Slot:
    if sibling_name == name or sibling_name not in slots:
        raise ValueError(f"{name}.{key}: {format_unknown_name('sibling slot', sibling_name, slots.keys() - {name})}")
    return slots[sibling_name]


def _are_comparable(first: Slot, second: Slot) -> bool:
    is_same_type = first.type == second.type or {first.type, second.type} == {"integer", "number"}
    return is_same_type and (first.unit == second.unit or None in (first.unit, second.unit))


def _parse_condition(slots: Mapping[str, Slot], name: str, sibling_name: str, value: Scalar) -> Any:
    sibling = _get_sibling(slots, name, "required_if", sibling_name)
    try:
        if sibling.range:
            raise InvalidValueError("a range cannot be a condition")
        return parse_value(sibling, value, ValueContext(datetime.now()))
    except InvalidValueError as error:
        raise ValueError(f"{name}.required_if: {sibling_name!r} cannot have the value {value!r}: {error}") from None


def _require_distinct_labels(parts: Mapping[str, Slot | Domain]) -> None:
    """Model responses name slots and domains by label, so a shared label is ambiguous."""
    names_by_label: dict[str, str] = {}
    for name, part in parts.items():
        if (first_name := names_by_label.setdefault(part.label or name, name)) != name:
            raise ValueError(f"{first_name!r} and {name!r} have the same label {part.label or name!r}")


def _find_missing_names(slots: Mapping[str, Slot], values: Mapping[str, Any]) -> list[str]:
    names = []
    for name, slot in slots.items():
        value = values.get(name)
        item_count = 0 if value in (None, DONTCARE) else len(_to_list(value))
        if 0 < item_count < (slot.min_items or 0) or (not item_count and slot.is_required(values)):
            names.append(name)
    return names


def _read_by_name(slots: Mapping[str, Slot], arguments: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Match `arguments` to the `slots` of a domain that has no source, by the names that the loaders would derive."""
    values: dict[str, Any] = {}
    for key, argument in arguments.items():
        name = prefix + key
        if argument is None or argument == []:
            continue
        if name in slots:
            fields = slots[name].slots
            is_records = fields and isinstance(argument, list) and all(isinstance(item, Mapping) for item in argument)
            values[name] = [_read_by_name(fields, item) for item in argument] if is_records else argument
        elif isinstance(argument, Mapping):
            values |= _read_by_name(slots, argument, f"{name}_")
        elif f"{name}_date" in slots and f"{name}_time" in slots:
            values |= zip((f"{name}_date", f"{name}_time"), split_datetime(argument), strict=True)
    return values
