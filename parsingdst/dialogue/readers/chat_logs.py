"""Chat logs: records that each contain the messages of one dialogue."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from parsingdst.dialogue.readers.field_aliases import DIALOGUE_ID_PATTERNS
from parsingdst.dialogue.readers.message_tables import read_message_table
from parsingdst.dialogue.readers.messages import (
    check_no_unknown_time,
    find_message_list,
    flatten_fields,
    format_cell,
    parse_entry,
)
from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.dialogue.readers.types import LogEntry, MessageLog, Record
from parsingdst.dialogue.timestamps import find_time_keys, get_timestamp_text
from parsingdst.errors import InputError
from parsingdst.file_io.keys import normalize_key, normalize_keys
from parsingdst.file_io.text import format_repr


def read_chat_logs(records: Iterable[Record], options: ReadOptions) -> Iterator[MessageLog]:
    """Each record is an object with a list of messages, or a bare list of messages."""
    for record in records:
        if (rows := _find_message_rows(record.value, options)) is not None:
            try:
                messages = _number_messages(rows, record.location)
                yield from read_message_table(messages, record.location, options, is_message_list=True)
            except InputError as error:
                yield MessageLog("", [LogEntry(record.location, (), error=str(error))], {})
        else:
            yield _read_chat_log(record, options)


def _find_message_rows(value: Any, options: ReadOptions) -> list[Any] | None:
    """Return a bare list of messages, or the messages of a wrapper object if they name several dialogues."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    fields = normalize_keys(value)
    messages = find_message_list(fields)
    if not messages or any(key in fields for key in options.id_keys or _find_id_keys(fields)):
        return None
    message_fields = [normalize_keys(message) for message in messages if isinstance(message, dict)]
    first_keys = message_fields[0] if message_fields else ()
    for key in options.id_keys or _filter_id_aliases(first_keys):
        if len({format_cell(message.get(key)) for message in message_fields}) > 1:
            return messages
    return None


def _read_chat_log(record: Record, options: ReadOptions) -> MessageLog:
    named_fields = flatten_fields(record.value) if isinstance(record.value, dict) else {}
    fields = normalize_keys(named_fields)
    id_keys = _find_id_keys(fields) if options.id_keys is None else options.id_keys
    used_keys = {*id_keys, *(find_time_keys(tuple(fields)) if options.time_keys is None else options.time_keys)}
    metadata = {
        name: value
        for name, value in named_fields.items()
        if normalize_key(name) not in used_keys and not isinstance(value, dict | list | bytes)
    }
    dialogue_id = "/".join(format_cell(fields.get(key)) for key in id_keys)
    log = MessageLog(dialogue_id, [], metadata, get_timestamp_text(fields, options.time_keys))
    try:
        log.entries.extend(_read_entries(record, fields, log, options))
    except InputError as error:
        log.entries.append(LogEntry(record.location, (), error=str(error)))
    return log


def _read_entries(record: Record, fields: dict[str, Any], log: MessageLog, options: ReadOptions) -> list[LogEntry]:
    if record.error:
        raise InputError(record.error)
    if (messages := find_message_list(fields)) is None:
        found = f"the keys {format_repr(list(record.value))}" if fields else format_repr(record.value)
        raise InputError(
            f"{record.location}: expected a dialogue with a list of 'messages', found {found};"
            " for a message on each row, pass --role-column and --text-column"
        )
    parsed = [parse_entry(message, options) for message in _number_messages(messages, record.location)]
    if not log.timestamp and not any(entry.timestamp or entry.error for entry, _ in parsed):
        if options.time_keys is None:
            for other_fields in (log.metadata, *(other_fields for _, other_fields in parsed)):
                check_no_unknown_time(other_fields.items(), record.location)
        elif options.time_keys:
            raise InputError(f"{record.location}: has no --time-column {', '.join(options.time_column)!r}")
    return [entry for entry, _ in parsed]


def _find_id_keys(fields: dict[str, Any]) -> tuple[str, ...]:
    return next(((key,) for key in ("id", *_filter_id_aliases(fields)) if format_cell(fields.get(key))), ())


def _filter_id_aliases(keys: Collection[str]) -> list[str]:
    return [key for pattern in DIALOGUE_ID_PATTERNS for key in keys if pattern.fullmatch(key)]


def _number_messages(messages: list[Any], location: str) -> Iterator[Record]:
    return (Record(f"{location}, message {number}", message) for number, message in enumerate(messages, 1))
