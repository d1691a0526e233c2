"""Parses one message record, or one table row, into a `LogEntry`."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from parsingdst.dialogue.message_content import extract_content_text
from parsingdst.dialogue.readers.field_aliases import (
    CUSTOMER_ID_PATTERN,
    DIALOGUE_ID_PATTERNS,
    MESSAGE_LIST_KEYS,
    PRIVATE_NOTE_VALUES,
    SEQUENCE_PATTERN,
    SPEAKERS,
)
from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.dialogue.readers.roles import (
    find_named_speaker,
    format_unknown_role,
    get_default_speaker,
    resolve_speaker,
)
from parsingdst.dialogue.readers.types import LogEntry, Record, remove_unset_values
from parsingdst.dialogue.timestamps import find_time_keys, find_timestamp_parts, is_timestamp
from parsingdst.errors import InputError
from parsingdst.file_io.keys import get_first_value, normalize_key, normalize_keys
from parsingdst.file_io.text import format_repr, parse_json, replace_surrogates

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import State

_MAX_GOLD_DEPTH = 3  # below a slot: a list of records, a record, and a field's list or range
_MAX_ID_DEPTH = 4
_MAX_BINARY_ID_BYTES = 32


def has_message_columns(keys: Collection[str], options: ReadOptions) -> bool:
    """Return whether the normalized `keys` include a role and a text, or a user text and an assistant text."""
    return _has_role_and_text(keys, options) or _find_pair_keys(keys, options) is not None


def is_message(value: object, options: ReadOptions) -> bool:
    """Return whether `value` is a message rather than a dialogue."""
    if not isinstance(value, dict):
        return False
    fields = normalize_keys(flatten_fields(value))
    return ("role" in fields or has_message_columns(fields, options)) and find_message_list(fields) is None


def find_message_list(fields: Mapping[str, Any]) -> list[Any] | None:
    return next((fields[key] for key in MESSAGE_LIST_KEYS if isinstance(fields.get(key), list)), None)


def flatten_fields(record: dict[str, Any]) -> dict[str, Any]:
    """Add the fields of nested objects as `metadata.ticket_id`, and those of a LangChain message at the top level.

    Of more deeply nested objects, only ids are added, so that their dialogues are not merged.
    """
    fields = {name: _decode_bytes(value) if isinstance(value, bytes) else value for name, value in record.items()}
    for name, value in record.items():
        if not isinstance(value, dict) or normalize_key(name) in ("state", "content"):
            continue
        if name in ("data", "kwargs") and "content" in value:
            fields |= value
        else:
            fields |= {f"{name}.{key}": item for key, item in value.items() if not isinstance(item, dict | list)}
        fields.update(_iter_nested_ids(name, value))
    return fields


def _iter_nested_ids(path: str, parent: dict[str, Any], depth: int = 2) -> Iterator[tuple[str, Any]]:
    for name, child in parent.items():
        if isinstance(child, dict) and depth < _MAX_ID_DEPTH:
            for key, value in child.items():
                id_key = normalize_key(f"{name}.id" if key == "id" else str(key))
                if any(pattern.fullmatch(id_key) for pattern in (*DIALOGUE_ID_PATTERNS, CUSTOMER_ID_PATTERN)):
                    yield f"{path}.{name}.{key}", value
            yield from _iter_nested_ids(f"{path}.{name}", child, depth + 1)


def _decode_bytes(value: bytes) -> str | bytes:
    """Parquet files may store text and UUIDs as binary columns."""
    with suppress(UnicodeError):
        return value.decode()
    return value.hex() if len(value) <= _MAX_BINARY_ID_BYTES else value


def format_cell(value: object) -> str:
    """Return a scalar as text, and "" for other values. Spreadsheets and pandas store the id 101 as 101.0."""
    if value is None or isinstance(value, dict | list | bytes) or (isinstance(value, float) and math.isnan(value)):
        return ""
    return replace_surrogates(str(int(value) if isinstance(value, float) and value.is_integer() else value)).strip()


def check_no_unknown_time(fields: Iterable[tuple[str, Any]], location: str) -> None:
    """Raise `InputError` if one of `fields` has a date, since relative dates would otherwise count from today."""
    for name, value in fields:
        if is_timestamp(normalize_key(name), value):
            raise InputError(f"{location}: {format_unknown_time(name)}")


def format_unknown_time(name: str) -> str:
    return (
        f"{format_repr(name)} may be the time of the messages; pass --time-column {format_repr(name)},"
        " or --time-column none; repeat the option for a date and a time"
    )


def parse_entry(record: Record, options: ReadOptions) -> tuple[LogEntry, dict[str, Any]]:
    """Return the entry for `record`, with `error` set if it is invalid, and the fields that it does not consume."""
    location, value, error = record
    if not isinstance(value, dict):
        error = error or f"{location}: expected a message with 'role' and 'content', found {format_repr(value)}"
        return LogEntry(location, (), error=error), {}
    named_fields = flatten_fields(value)
    fields = normalize_keys(named_fields)
    timestamp_parts = find_timestamp_parts(fields, options.time_keys)
    time_keys = find_time_keys(tuple(fields)) if options.time_keys is None else options.time_keys
    used_keys = {*timestamp_parts, *(key for key in time_keys if not format_cell(fields.get(key)))}
    try:
        entry = _parse_fields(fields, location, " ".join(timestamp_parts.values()), options, used_keys)
    except InputError as parse_error:
        entry = LogEntry(location, (), error=str(parse_error))
    other_fields = {name: item for name, item in named_fields.items() if normalize_key(name) not in used_keys}
    return entry._replace(error=error) if error else entry, other_fields


def _parse_fields(
    fields: dict[str, Any], location: str, timestamp: str, options: ReadOptions, used_keys: set[str]
) -> LogEntry:
    """Add the keys that are consumed to `used_keys`."""
    sender, unlisted_sender = "", None
    messages: tuple[tuple[str, str], ...]
    if pair_keys := _find_pair_keys(fields, options):
        used_keys.update(pair_keys)
        user, assistant = (_extract_text(fields[key]) for key in pair_keys)
        messages = (("user", user), ("assistant", assistant)) if user.strip() else (("assistant", assistant),)
        if pair_keys[1] == "system" and not options.assistant_column:  # as in `Exchange`, it precedes the user
            messages = messages[::-1]
    else:
        text_keys = [key for key in options.text_keys if key in fields]
        used_keys.update([key for key in text_keys if fields[key] not in (None, "")][:1] or text_keys[:1])
        speaker, sender, unlisted_sender = _parse_speaker(fields, location, options, used_keys)
        content = get_first_value(text_keys, fields)
        text = _extract_text(content)
        if speaker == "user":
            if not text_keys:
                raise InputError(f"{location}: the message has no 'content'; name its field with --text-column")
            if isinstance(content, dict) and content.keys().isdisjoint(("type", "text")):
                raise InputError(f"{location}: 'content' must be text or a list of blocks, got {format_repr(content)}")
            if not text and isinstance(content, list) and any(map(_is_tool_result, content)):
                speaker = "other"
        elif speaker == "assistant" and _is_private_note(fields):
            speaker = "other"
        messages = ((speaker, text),)
    gold = _parse_gold(fields.get("state"), location) if any(speaker == "user" for speaker, _ in messages) else None
    if gold is not None:
        used_keys.add("state")
    return LogEntry(location, messages, timestamp, _get_sequence_number(fields), gold, None, unlisted_sender, sender)


def _has_role_and_text(keys: Collection[str], options: ReadOptions) -> bool:
    has_role = not options.role_keys or any(key in keys for key in options.role_keys)
    return has_role and any(key in keys for key in options.text_keys)


def _find_pair_keys(keys: Collection[str], options: ReadOptions) -> tuple[str, str] | None:
    """Return the keys of the user's text and the reply, unless the record has a single text field."""
    if not (options.user_column or options.assistant_column) and any(key in keys for key in options.text_keys):
        return None
    assistant_key = next((key for key in options.assistant_keys if key in keys), None)
    user_keys = [key for key in options.user_keys if key in keys]
    if len(user_keys) > 1 and assistant_key not in SPEAKERS:  # in `user,question,answer`, `user` is a name
        user_keys.sort(key=SPEAKERS.__contains__)
    return (user_keys[0], assistant_key) if user_keys and assistant_key else None


def _extract_text(content: object) -> str:
    """Spreadsheets convert a message such as `19:30` to a time."""
    return extract_content_text(content) if isinstance(content, str | list | dict) else format_cell(content)


def _parse_speaker(
    fields: dict[str, Any], location: str, options: ReadOptions, used_keys: set[str]
) -> tuple[str, str, str | None]:
    """Return the speaker, `LogEntry.sender` and `LogEntry.unlisted_sender`."""
    if not options.role_keys:
        return "user", "", None
    senders = {key: sender for key in options.role_keys if key in fields and (sender := format_cell(fields[key]))}
    for find_speaker in (find_named_speaker, resolve_speaker):
        for key, sender in senders.items():  # `author` may be a person's name while `type` is their role
            if speaker := find_speaker(sender, options):
                used_keys.add(key)
                return speaker, sender, None
    if not senders:
        raise InputError(f"{location}: the message has no 'role'")
    key, sender = next(iter(senders.items()))
    if (speaker := get_default_speaker(options)) != "user":  # users' names may separate dialogues
        used_keys.add(key)
    if speaker is None:
        raise InputError(f"{location}: {format_unknown_role(sender)}")
    return speaker, sender, sender if speaker == "assistant" and "*" not in options.assistant_role else None


def _is_private_note(fields: dict[str, Any]) -> bool:
    return any(
        normalize_key(format_cell(fields[key])) in values
        for key, values in PRIVATE_NOTE_VALUES.items()
        if key in fields
    )


def _get_sequence_number(fields: dict[str, Any]) -> float | None:
    for key, value in fields.items():
        if SEQUENCE_PATTERN.fullmatch(key):
            with suppress(ValueError):
                return float(format_cell(value))
    return None


def _is_tool_result(block: object) -> bool:
    """Anthropic's and Google's logs give tool results the user role."""
    return isinstance(block, dict) and (
        block.get("type") == "tool_result" or "functionresponse" in normalize_keys(block)
    )


def _parse_gold(state: object, location: str) -> State | None:
    if isinstance(state, str):  # JSON in a cell, or an unrelated state such as "delivered"
        state = parse_json(state, f"{location}, 'state'") if state.lstrip().startswith("{") else None
    if state is None:
        return None
    if not isinstance(state, dict) or not all(
        slots is None or (isinstance(slots, dict) and _is_within_depth(slots, _MAX_GOLD_DEPTH + 1))
        for slots in state.values()
    ):
        raise InputError(f"{location}: 'state' must be {{domain: {{slot: value}}}}, got {format_repr(state)}")
    gold: State = remove_unset_values(state)
    return gold


def _is_within_depth(value: object, max_depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return max_depth > 0 and all(_is_within_depth(item, max_depth - 1) for item in items)
