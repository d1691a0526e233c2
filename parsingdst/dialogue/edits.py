"""Changes that the application makes. They pass the same validation as a user's."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, ConfigDict, Secret, SecretStr, ValidationError, field_validator
from pydantic_core import to_jsonable_python

from parsingdst.dialogue.acts import iter_slot_values
from parsingdst.dialogue.lifecycle import finalize_turn, start_turn
from parsingdst.dialogue.rules.tasks import complete_task, forget_task_context
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.slot_types import format_value, is_blank
from parsingdst.dialogue.state import ALL_RECORDS, SlotPath, get_records, get_slot, has_sensitive_part
from parsingdst.dialogue.state_updates import (
    SlotUpdate,
    apply_updates,
    build_value_context,
    parse_items,
    reject_value,
)
from parsingdst.dialogue.text_matching import truncate_quote
from parsingdst.dialogue.turn import OfferOption, PendingTurn, RejectedValue, Turn
from parsingdst.dialogue.value_types import FieldValue, State, Value
from parsingdst.errors import InputError, format_unknown_name, format_validation_error

_RULE = "set by the application"
_MAX_OPTIONS = 100  # of one domain; they are stored in every turn and sent to the parser

_Record = dict[str, FieldValue | None]


class Edit(BaseModel):
    """One entry of `dialogue_edits`. Its parts apply in the order of its fields."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    slots: dict[str, dict[str, Value | _Record | list[_Record] | None] | None] = {}
    """New values by domain and slot or path. None clears a slot, or ends a whole domain."""
    reason: str = ""
    """The `said` of the resulting changes."""
    completed: list[str] = []
    """Domains whose task is finished."""
    options: dict[str, list[OfferOption]] = {}
    """For each domain, the options that the next assistant message presents. They replace its pending ones."""

    @field_validator("options", mode="before")
    @classmethod
    def _expand_short_options(cls, options: Any) -> Any:
        """An option may be written `{slot: value, "label": text}`."""
        if not isinstance(options, dict) or not all(isinstance(listed, list) for listed in options.values()):
            return options
        return {domain: list(map(_expand_short_option, listed)) for domain, listed in options.items()}

    @classmethod
    def from_data(cls, data: object) -> Edit:
        """Validate `data`, which may contain dates, enums and pydantic models."""
        try:
            return cls.model_validate(to_jsonable_python(_convert_python_values(data), serialize_unknown=True))
        except ValidationError as error:
            raise InputError(format_validation_error(error, "invalid dialogue_edits entry")) from None

    @classmethod
    def from_states(cls, old: State, new: object) -> Edit:
        """Return the edit that turns the state `old` into `new`."""
        target = cls.from_data({"slots": new}).slots
        updated = {domain: dict.fromkeys(old.get(domain, {})) | slots for domain, slots in target.items() if slots}
        return cls(slots=dict.fromkeys(old) | updated)

    def apply_to(self, previous: Turn | None, schema: Schema, now: datetime) -> Turn:
        """Return the prepared turn after `previous` with this edit applied."""
        for domain in (*self.completed, *self.options):
            if domain not in schema.domains:
                raise InputError(
                    f"invalid dialogue_edits entry: {format_unknown_name('domain', domain, schema.domains)}"
                )
        turn = start_turn(previous, schema, now)
        ended = [domain for domain, slots in self.slots.items() if slots is None]
        values = {
            domain: dict.fromkeys(turn.state.get(domain, {})) if slots is None else slots
            for domain, slots in self.slots.items()
        }
        updates = []
        for domain, name, value in iter_slot_values(values):
            for path in _expand_all_records(SlotPath.parse(domain, name), turn.state):
                if reason := _find_edit_error(schema, path, value, turn):
                    turn = reject_value(turn, path, None if value is None else format_value(value), reason)
                else:
                    updates.append(SlotUpdate(domain, path.name, None if value == [] else value, _RULE, self.reason))
        turn = apply_updates(turn, updates, schema, now)
        for domain in ended:
            turn = forget_task_context(turn, domain)
        for domain in self.completed:
            turn = complete_task(turn, domain)
        for domain, options in self.options.items():
            turn = _set_options(turn, domain, options, schema)
        muted = dict.fromkeys([*turn.muted_domains, *ended, *self.completed, *self.options])
        result = finalize_turn(turn.replace(muted_domains=list(muted)), schema)
        return result.replace(
            domains=[domain for domain in result.domains if domain not in ended],
            missing={domain: names for domain, names in result.missing.items() if domain not in ended},
            status={
                name: status for name, status in result.status.items() if name not in ended or status == "completed"
            },
        )


def _expand_all_records(path: SlotPath, state: State) -> list[SlotPath]:
    """Return the path of each stored record for `[*]`, and otherwise `path` itself."""
    count = len(get_records(state, path.domain, path.slot)) if path.record_index == ALL_RECORDS else 0
    return [path._replace(record_index=index) for index in range(1, count + 1)] or [path]


def _find_edit_error(schema: Schema, path: SlotPath, value: Any, turn: PendingTurn) -> str | None:
    """Return why `value` is refused although `apply_updates` would silently skip it."""
    if (slot := get_slot(schema, path)) is None:
        return "not a slot of the schema" if value in (None, []) else None  # `apply_updates` refuses any other value
    if value and is_blank(slot, value, build_value_context({}, path, schema, turn.now)):
        return "a filler, not a value: None clears a slot"
    return None


def _set_options(turn: PendingTurn, domain: str, options: list[OfferOption], schema: Schema) -> PendingTurn:
    """Replace the offers of `domain`. An option whose values are all invalid keeps its position."""
    if len(options) > _MAX_OPTIONS:
        raise InputError(f"options for {domain!r} must number at most {_MAX_OPTIONS}, got {len(options)}")
    validated, refused = [], list(turn.refused)
    for option in options:
        slots = {}
        for name, raw_value in option.slots.items():
            path = SlotPath.parse(domain, name)
            if (slot := get_slot(schema, path)) and has_sensitive_part(slot):  # an offer is stored unmasked
                reason = "a sensitive slot cannot be offered"
                refused.append(RejectedValue(domain=domain, slot=name, value=raw_value, reason=reason))
                continue
            items, rejected = parse_items(schema, path, raw_value, build_value_context({}, path, schema, turn.now))
            refused += rejected
            if items and slot:
                slots[name] = items if slot.multiple else items[0]
        validated.append(OfferOption(slots=slots, said=truncate_quote(option.said)))
    offers = {name: pending for name, pending in (turn.offers | {domain: validated}).items() if pending}
    return turn.replace(offers=offers, refused=refused)


def _expand_short_option(option: Any) -> Any:
    if not isinstance(option, dict):
        return option
    if isinstance(option.get("slots"), dict):
        return {"said": "", **option}
    slots = {name: value for name, value in option.items() if name != "label" and value is not None}
    return {"slots": slots, "said": str(option.get("label", ""))}


def _convert_python_values(data: Any) -> Any:
    """Convert the values that serialization would spoil: a secret to asterisks, a `Decimal` to ambiguous text."""
    match data:
        case SecretStr() | Secret():
            return _convert_python_values(data.get_secret_value())
        case Decimal():
            return int(data) if data.is_finite() and data == int(data) else float(data)
        case timedelta():
            return f"{format_value(data.total_seconds()).removesuffix('.0')} seconds"
        case BaseModel():
            return _convert_python_values(data.model_dump(by_alias=True))
        case dict():
            return {key: _convert_python_values(value) for key, value in data.items()}
        case list() | tuple():
            return [_convert_python_values(item) for item in data]
    return data
