"""Tables with one message, or one message and its reply, on each row. Rows of different dialogues may alternate."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

from parsingdst.dialogue.readers import field_aliases
from parsingdst.dialogue.readers.messages import flatten_fields, format_cell, format_unknown_time, parse_entry
from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.dialogue.readers.row_store import RowStore
from parsingdst.dialogue.readers.types import LogEntry, MessageLog, Record
from parsingdst.dialogue.timestamps import find_time_keys, is_timestamp, parse_clock
from parsingdst.errors import InputError
from parsingdst.file_io.keys import normalize_key
from parsingdst.file_io.text import format_repr

_MAX_EXACT_FLOAT_ID = 1e15  # spreadsheets keep 15 digits
_MIN_DESCENDING_STEPS = 3  # fewer random ids could descend by chance
_HAS_BOTH_SPEAKERS = "max(speaker = 'user') AND max(speaker = 'assistant')"
_SYSTEM_FOLLOWS_USER = "max(iif(speaker = 'system', number, NULL)) > min(iif(speaker = 'user', number, NULL))"


def read_message_table(
    records: Iterable[Record], source_name: str, options: ReadOptions, *, is_message_list: bool = False
) -> Iterator[MessageLog]:
    """Group `records` into dialogues.

    Args:
        records: The rows.
        source_name: The name of the table in error messages.
        options: The columns and roles that the user named.
        is_message_list: True for a JSON list of messages, whose `id` fields and `system` role keep their chat meaning.
    """
    with closing(RowStore()) as store:
        missing_columns, has_timestamps = options.get_named_columns(), False
        for record in records:
            if missing_columns and isinstance(record.value, dict):
                keys = set(map(normalize_key, flatten_fields(record.value)))
                missing_columns = {
                    name: option for name, option in missing_columns.items() if normalize_key(name) not in keys
                }
            entry, other_fields = parse_entry(record, options)
            if options.id_keys and isinstance(record.value, dict):  # the id may also be the role column
                other_fields |= {
                    key: cell for key, cell in record.value.items() if normalize_key(key) in options.id_keys
                }
            store.add_row(entry, other_fields)
            has_timestamps = has_timestamps or (bool(entry.timestamp) and parse_clock(entry.timestamp) is None)
        if not store.row_count:
            return
        for name, option in missing_columns.items():
            raise InputError(f"{source_name}: {option} is {name!r}, but there is no such column")
        id_keys = _group_rows(store, source_name, options, is_message_list)
        other_keys = [key for key in store.columns if key not in id_keys]
        if options.time_keys is None:
            _check_time_column(store, other_keys, has_timestamps, source_name)
        is_system_assistant = (
            not is_message_list and "assistant" not in store.speakers and store.has_dialogue(_SYSTEM_FOLLOWS_USER)
        )
        metadata_keys = [key for key in other_keys if _is_per_dialogue(store, key)]
        required_keys = [key for key in id_keys if not is_message_list and _is_on_every_row(store, key)]
        order_key = next((key for key in other_keys if _is_descending_message_id(store, key)), None)
        for dialogue_id, rows in store.iter_groups():
            entries = [_validate_id(entry, fields, id_keys, required_keys) for entry, fields in rows]
            if order_key and all(entry.sequence_number is None for entry in entries):
                entries = [entry._replace(sequence_number=-index) for index, entry in enumerate(entries)]
            entries = list(map(_convert_system, entries)) if is_system_assistant else entries
            metadata = {store.columns[key].name: _get_common_value(rows, key) for key in metadata_keys}
            yield MessageLog(dialogue_id, entries, metadata, is_table=not is_message_list)


def _check_time_column(store: RowStore, other_keys: list[str], has_timestamps: bool, source_name: str) -> None:
    """Raise `InputError` if another column is more likely to date the messages than the one that was read."""
    date_keys = [
        key
        for key in other_keys
        if key in store.first_values and (find_time_keys((key,)) or is_timestamp(key, store.first_values[key]))
    ]
    if date_keys and has_timestamps:
        if store.has_dialogue("min(timestamp) != max(timestamp)"):
            return
        date_keys = [key for key in date_keys if not _is_per_dialogue(store, key)]
    elif not has_timestamps:
        date_keys = [key for key in date_keys if not find_time_keys((key,))]
    if date_keys:
        raise InputError(f"{source_name}: {format_unknown_time(store.columns[date_keys[0]].name)}")


def _group_rows(store: RowStore, source_name: str, options: ReadOptions, is_message_list: bool) -> tuple[str, ...]:
    """Group the rows by their id columns and return those. Raise `InputError` if the choice of column is doubtful."""
    if options.id_keys is not None:
        if unusable_keys := set(options.id_keys) - store.columns.keys():
            raise InputError(f"{source_name}: --id-column {unusable_keys.pop()!r} must contain text or numbers")
        store.group_rows(options.id_keys)
        return options.id_keys
    id_key = _find_id_key(store, is_message_list)
    store.group_rows([id_key] if id_key else [])
    if id_key is None:
        candidates = [key for key in store.first_values if _may_separate_dialogues(store, key, is_message_list)]
    else:
        candidates = [key for key in store.first_values if key != id_key and _contradicts_id(store, key, id_key)]
        splits_speakers = {"user", "assistant"} <= store.speakers and not store.has_dialogue(_HAS_BOTH_SPEAKERS)
        if candidates or (splits_speakers and (id_key == "id" or store.row_count > 3)):
            candidates.insert(0, id_key)
    if candidates:
        names = " or ".join(format_repr(store.columns[key].name) for key in candidates[:5])
        raise InputError(
            f"{source_name}: the column {names} may separate dialogues; name the column that does with --id-column"
            " (repeat it for several), or pass --id-column none for a single dialogue"
        )
    return (id_key,) if id_key else ()


def _find_id_key(store: RowStore, is_message_list: bool) -> str | None:
    message_id_keys = []
    for pattern in field_aliases.DIALOGUE_ID_PATTERNS:
        for key in filter(pattern.fullmatch, store.first_values):
            counts = store.count_values(key)
            # OpenAI's `call_id` is on tool rows only. An id that differs on every row of a conversation is a message's.
            is_message_id = counts.distinct == store.row_count and {"user", "assistant"} <= store.speakers
            is_on_tool_rows = key == "callid" and "other" in store.speakers and not counts.filled_on_user_rows
            if not is_on_tool_rows and not is_message_id:
                return key
            if not is_on_tool_rows and key != "interactionid":
                message_id_keys.append(key)  # some help desks call each reply a thread or a conversation
    if message_id_keys:
        return message_id_keys[0]
    if "id" not in store.first_values:
        return None
    counts = store.count_values("id")
    is_one_sided = store.speakers.isdisjoint(("assistant", "system", "pair"))
    names_dialogues = not is_message_list and (counts.filled < store.row_count or is_one_sided)
    return "id" if counts.distinct < counts.filled or names_dialogues else None


def _may_separate_dialogues(store: RowStore, key: str, is_message_list: bool) -> bool:
    counts = store.count_values(key)
    if field_aliases.SEQUENCE_PATTERN.fullmatch(key):  # numbering that restarts means several dialogues
        return counts.distinct_on_user_rows < counts.filled_on_user_rows
    if field_aliases.MESSAGE_ATTRIBUTE_PATTERN.fullmatch(key) or (is_message_list and key == "id"):
        return False
    if find_time_keys((key,)) or (field_aliases.MESSAGE_ID_PATTERN.fullmatch(key) and counts.distinct == counts.filled):
        return False
    is_unique = counts.distinct == store.row_count and key not in field_aliases.ROLE_KEYS
    if is_unique and not store.speakers.isdisjoint(("assistant", "system")):
        return False
    # An id that is only on the first row of each dialogue may be on no user row.
    is_sparse_id = not counts.filled_on_user_rows and field_aliases.ID_PATTERN.fullmatch(key) and not is_message_list
    return counts.distinct_on_user_rows > 1 or bool(is_sparse_id and counts.distinct > 1 and "agent" not in key)


def _contradicts_id(store: RowStore, key: str, id_key: str) -> bool:
    """Return whether `key` identifies customers or dialogues, and changes within a dialogue of `id_key`."""
    patterns = [field_aliases.CUSTOMER_ID_PATTERN]
    if not field_aliases.DIALOGUE_ID_PATTERNS[0].fullmatch(id_key):
        patterns += [field_aliases.ID_PATTERN] if id_key == "id" else field_aliases.DIALOGUE_ID_PATTERNS
    if not any(pattern.fullmatch(key) for pattern in patterns) or _is_per_message(key):
        return False
    is_message_id = store.count_values(key).distinct == store.row_count and "assistant" in store.speakers
    return not is_message_id and store.count_varying_dialogues(key, user_rows_only=True)[0] > 0


def _is_on_every_row(store: RowStore, id_key: str) -> bool:
    """Return whether the table repeats its ids, as opposed to giving each on its dialogue's first row only."""
    counts = store.count_values(id_key)
    if counts.distinct == counts.filled:
        return 4 * counts.filled > 3 * store.row_count
    return 2 * counts.filled > store.row_count or store.count_steps(id_key).equal > 0


def _is_descending_message_id(store: RowStore, key: str) -> bool:
    if (key != "id" and not field_aliases.MESSAGE_ID_PATTERN.fullmatch(key)) or key not in store.first_values:
        return False
    counts = store.count_steps(key)
    return counts.total == counts.decreasing >= _MIN_DESCENDING_STEPS


def _validate_id(entry: LogEntry, fields: dict[str, Any], id_keys: Iterable[str], required_keys: list[str]) -> LogEntry:
    """Return `entry`, with `error` set if its id is missing or may be shared with another dialogue."""
    for value in map(fields.get, id_keys):
        is_rounded = isinstance(value, float) and abs(value) >= _MAX_EXACT_FLOAT_ID
        if is_rounded or field_aliases.INVALID_ID_PATTERN.fullmatch(format_cell(value)):
            cause = f"the id {format_repr(value)} is missing or rounded; export ids as text, or pass --id-column"
            return entry._replace(error=entry.error or f"{entry.location}: {cause}")
    if all(key in fields for key in required_keys) or not any(speaker == "user" for speaker, _ in entry.messages):
        return entry
    return entry._replace(error=entry.error or f"{entry.location}: the row has no id, unlike the other rows")


def _is_per_message(key: str) -> bool:
    return bool(field_aliases.SEQUENCE_PATTERN.fullmatch(key) or key.startswith(("message", "msg")))


def _is_per_dialogue(store: RowStore, key: str) -> bool:
    """A few dialogues may have several values, for example after a transfer to another team."""
    varying_count, dialogue_count = store.count_varying_dialogues(key)
    return not _is_per_message(key) and (varying_count == 0 or 2 * varying_count < dialogue_count)


def _get_common_value(rows: list[tuple[LogEntry, dict[str, Any]]], key: str) -> Any:
    values = {format_cell(fields[key]): fields[key] for _, fields in rows if key in fields}
    return values.popitem()[1] if len(values) == 1 else None


def _convert_system(entry: LogEntry) -> LogEntry:
    messages = tuple(("assistant" if speaker == "system" else speaker, text) for speaker, text in entry.messages)
    return entry._replace(messages=messages)
