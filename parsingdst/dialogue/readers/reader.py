"""The entry points of the readers."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from parsingdst.dialogue.readers.file_discovery import normalize_split, select_files
from parsingdst.dialogue.readers.format_detection import number_rows, read_file, read_records
from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.dialogue.readers.types import Dialogue
from parsingdst.errors import InputError
from parsingdst.file_io.temporary_storage import DiskDict
from parsingdst.file_io.text import File, get_file_name, replace_surrogates


def read_dialogues(
    path: str | os.PathLike[str],
    *,
    split: str | None = None,
    options: ReadOptions | None = None,
    on_error: Callable[[InputError], object] | None = None,
) -> Iterator[Dialogue]:
    """Read the dialogues of a file, a directory, a zip archive or, for `-`, standard input.

    Every dialogue has a user message and a unique id: one without an id is numbered, and a second `a` becomes `a#2`.

    Args:
        path: The input.
        split: "train", "dev" or "test", for a data set that has them. A directory or an archive defaults to "test".
        options: The format, columns and roles, where the defaults do not apply.
        on_error: Called with the error of each invalid dialogue, which is then skipped. By default it is raised.

    Raises:
        InputError: The input as a whole cannot be read, or a dialogue is invalid and there is no `on_error`.
    """
    with closing(iter_dialogues(path, split=split, options=options)) as dialogues:
        for dialogue in dialogues:
            if dialogue.error is None:
                yield dialogue
            elif on_error:
                on_error(InputError(dialogue.error))
            else:
                raise InputError(dialogue.error)


def iter_dialogues(
    path: str | os.PathLike[str], *, split: str | None = None, options: ReadOptions | None = None
) -> Generator[Dialogue]:
    """Like `read_dialogues`, but yield each invalid dialogue with its `error` set."""
    source, options = Path(path), options or ReadOptions()
    with select_files(source, split and normalize_split(split)) as file_set:
        read_member = read_file if len(file_set.files) == 1 else _read_member
        dialogues = (dialogue for file in file_set.files for dialogue in read_member(file, file_set.split, options))
        empty_message = f"{get_file_name(source)}: has no user messages" + (f" in {split}" if split else "")
        yield from _assign_ids(dialogues, empty_message, file_set.includes_id)


def iter_record_dialogues(
    rows: Iterable[dict[str, Any]], source_name: str, options: ReadOptions | None = None
) -> Generator[Dialogue]:
    """Like `iter_dialogues`, for the rows of a data frame or a dataset."""
    dialogues = read_records(number_rows(rows, source_name), source_name, None, options or ReadOptions())
    return _assign_ids(dialogues, f"{source_name}: has no user messages", lambda _: True)


def _read_member(file: File, split: str | None, options: ReadOptions) -> Iterator[Dialogue]:
    """Read one of several files. An error in it is an invalid dialogue, so that the other files are still read."""
    metadata = {"file": file.name}
    try:
        for dialogue in read_file(file, split, options):
            yield dialogue if dialogue.id else replace(dialogue, metadata=metadata | dialogue.metadata)
    except InputError as error:
        yield Dialogue("", (), metadata=metadata, error=str(error))


def _assign_ids(
    dialogues: Iterable[Dialogue], empty_message: str, includes_id: Callable[[str], bool]
) -> Generator[Dialogue]:
    """Make the ids unique, and omit valid dialogues that have no user message."""
    is_empty = True
    with closing(DiskDict()) as id_counts:
        for number, dialogue in enumerate(dialogues, 1):
            if (dialogue.exchanges or dialogue.error) and includes_id(dialogue.id):
                dialogue_id = replace_surrogates(dialogue.id) or str(number)
                while count := id_counts.get(dialogue_id, 0):
                    id_counts[dialogue_id] = count + 1
                    dialogue_id = f"{dialogue_id}#{count + 1}"
                id_counts[dialogue_id], is_empty = 1, False
                yield dialogue if dialogue_id == dialogue.id else replace(dialogue, id=dialogue_id)
    if is_empty:
        raise InputError(empty_message)
