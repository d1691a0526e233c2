"""Explicit settings for reading dialogues."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from parsingdst.dialogue.readers import field_aliases
from parsingdst.dialogue.timestamps import DateOrder
from parsingdst.errors import InputError
from parsingdst.file_io.keys import normalize_key

FileFormat = Literal["csv", "json", "jsonl", "parquet", "transcript", "xlsx"]
MessageOrder = Literal["time", "oldest-first", "newest-first"]

NO_COLUMN = "none"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file or a data frame. Each field is also a command-line option, such as `--id-column`.

    Column names and roles are compared without letter case. Roles may contain the wildcards `*` and `?`.

    Args:
        format: The file format. By default the suffix selects it, or else the first lines.
        encoding: The Python name of the text encoding. The default is UTF-8.
        delimiter: The CSV delimiter: one character, or "tab".
        sheet: The name of the worksheet in an xlsx file.
        id_column: The column, or columns, that identify a dialogue. "none" makes a table one dialogue.
        role_column: The column with the sender. "none" makes every row a user message.
        text_column: The column with the message text.
        time_column: The column with the timestamp, or a date column and a time column. "none" ignores timestamps.
        user_column: The user's text, in a table with a user message and its reply on each row.
        assistant_column: The reply, in such a table.
        user_role: Senders who are users. Unless `assistant_role` is also given, unknown senders are then assistants.
        assistant_role: Senders who are assistants.
        ignore_role: Senders whose messages are skipped, such as internal notes.
        text_label: Labels that are part of a message when they start a line of a transcript, such as "Flavour".
        date_order: The order of dates such as 3/4/2027. By default the other dates in the file determine it.
        message_order: The order of the messages in the file. "time" sorts each dialogue by its timestamps.
    """

    format: FileFormat | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    id_column: str | Sequence[str] = ()
    role_column: str | None = None
    text_column: str | None = None
    time_column: str | Sequence[str] = ()
    user_column: str | None = None
    assistant_column: str | None = None
    user_role: str | Sequence[str] = ()
    assistant_role: str | Sequence[str] = ()
    ignore_role: str | Sequence[str] = ()
    text_label: str | Sequence[str] = ()
    date_order: DateOrder | None = None
    message_order: MessageOrder = "time"

    def __post_init__(self) -> None:
        for name, choices in (("format", FileFormat), ("date_order", DateOrder), ("message_order", MessageOrder)):
            if (value := getattr(self, name)) is not None and value not in get_args(choices):
                raise InputError(f"{name} must be one of {', '.join(get_args(choices))}, got {value!r}")
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n '):
            raise InputError(f"delimiter must be 'tab' or one character that is no quote, got {self.delimiter!r}")
        for name in ("id_column", "time_column", "user_role", "assistant_role", "ignore_role", "text_label"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(value or ()))

    @cached_property
    def id_keys(self) -> tuple[str, ...] | None:
        """The normalized `id_column`: empty for "none", and None if it is not given."""
        return _normalize_columns(self.id_column)

    @cached_property
    def time_keys(self) -> tuple[str, ...] | None:
        """The normalized `time_column`: empty for "none", and None if it is not given."""
        return _normalize_columns(self.time_column)

    @cached_property
    def role_keys(self) -> tuple[str, ...]:
        return _get_keys(self.role_column, field_aliases.ROLE_KEYS)

    @cached_property
    def text_keys(self) -> tuple[str, ...]:
        return _get_keys(self.text_column, field_aliases.TEXT_KEYS)

    @cached_property
    def user_keys(self) -> tuple[str, ...]:
        return _get_keys(self.user_column, field_aliases.USER_TEXT_KEYS)

    @cached_property
    def assistant_keys(self) -> tuple[str, ...]:
        return _get_keys(self.assistant_column, field_aliases.ASSISTANT_TEXT_KEYS)

    def get_named_columns(self) -> dict[str, str]:
        """Return each column that an option names, with the name of that command-line option."""
        columns = dict.fromkeys(self.id_column, "--id-column") | dict.fromkeys(self.time_column, "--time-column")
        for kind in ("role", "text", "user", "assistant"):
            columns[getattr(self, f"{kind}_column") or NO_COLUMN] = f"--{kind}-column"
        return {name: option for name, option in columns.items() if name != NO_COLUMN}


def _normalize_columns(names: Sequence[str]) -> tuple[str, ...] | None:
    return tuple(normalize_key(name) for name in names if name != NO_COLUMN) if names else None


def _get_keys(column: str | None, aliases: tuple[str, ...]) -> tuple[str, ...]:
    return aliases if column is None else _normalize_columns([column]) or ()
