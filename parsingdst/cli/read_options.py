"""The command-line form of `ReadOptions`, shared by the commands that read dialogue files."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from parsingdst.dialogue.readers.options import FileFormat, MessageOrder, ReadOptions
from parsingdst.dialogue.timestamps import DateOrder

_OPTIONS: dict[str, tuple[Any, str]] = {
    "format": (FileFormat, "The input format. Default: by suffix."),
    "encoding": (str, "The input's text encoding, such as cp1252 or utf-16. Default: UTF-8."),
    "delimiter": (str, 'The CSV delimiter, or "tab". Default: that of the header.'),
    "sheet": (str, "The worksheet of an xlsx file."),
    "id_column": (list[str], 'The column that identifies a dialogue, or "none" for one dialogue. Repeatable.'),
    "role_column": (str, 'The column with the sender, or "none" if every row is a user message.'),
    "text_column": (str, "The column with the message."),
    "time_column": (list[str], 'The column with the timestamp, or "none". Repeat it for a date and a time.'),
    "user_column": (str, "The user's message, in a table with a message and its reply on each row."),
    "assistant_column": (str, "The reply, in such a table."),
    "user_role": (list[str], "A sender who is a user; unknown senders are then assistants. Repeatable; allows *."),
    "assistant_role": (list[str], "A sender who is an assistant. Repeatable; allows *."),
    "ignore_role": (list[str], "A sender whose messages are skipped. Repeatable; allows *."),
    "text_label": (list[str], "A label in a transcript that is text, not a sender. Repeatable."),
    "date_order": (DateOrder, "The order of dates such as 3/4/2027. Default: that of the file's other dates."),
    "message_order": (MessageOrder, "The order of the messages in the file. Default: sort by time."),
}


def add_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the keyword `read_options` of `command` with one option for each field of `ReadOptions`."""

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        fields = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        command(**arguments, read_options=ReadOptions(**fields))

    parameters = [item for name, item in inspect.signature(command).parameters.items() if name != "read_options"]
    for name, (value_type, help_text) in _OPTIONS.items():
        annotation = Annotated[value_type | None, typer.Option(help=help_text)]  # type: ignore[valid-type]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command
