"""Selects the reader of a file by `ReadOptions.format`, else by its suffix, else by its first lines."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from typing import IO, Any

from parsingdst.dialogue.readers import datasets
from parsingdst.dialogue.readers.chat_logs import read_chat_logs
from parsingdst.dialogue.readers.dialogue_assembly import assemble_dialogues
from parsingdst.dialogue.readers.message_tables import read_message_table
from parsingdst.dialogue.readers.messages import has_message_columns, is_message
from parsingdst.dialogue.readers.options import FileFormat, ReadOptions
from parsingdst.dialogue.readers.transcripts import read_transcript, starts_message
from parsingdst.dialogue.readers.types import Dialogue, MessageLog, Record
from parsingdst.errors import InputError
from parsingdst.file_io import binary_tables, csv_rows
from parsingdst.file_io import text as text_io
from parsingdst.file_io.csv_rows import TITLE_LINES, Row
from parsingdst.file_io.keys import normalize_key

FORMATS_BY_SUFFIX: dict[str, FileFormat] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
}

_JSON_START = re.compile(r'\s*(\{|\[\s*([\[\]{"]|$))')  # and not a transcript's `[10:32] user:`
_JSON_FIELD = re.compile(r'"([^"\\]{1,60})"\s*:\s*(?:"([^"\\]{1,200})"|(\d{1,30})\s*[,}])')
_COLUMN_HINT = "name the columns with --role-column and --text-column, or --user-column and --assistant-column"


def read_file(file: text_io.File, split: str | None, options: ReadOptions) -> Iterator[Dialogue]:
    """Yield the dialogues of one file, including invalid ones."""
    name = text_io.get_file_name(file)
    file_format = options.format or FORMATS_BY_SUFFIX.get(text_io.get_format_suffix(file))
    if file_format == "parquet":
        yield from read_records(number_rows(binary_tables.iter_parquet_rows(file), name), name, split, options)
    elif file_format == "xlsx":
        _check_no_split(split, name)
        yield from assemble_dialogues(_read_workbook(file, options), options)
    else:
        hint = "name its encoding with --encoding, such as cp1252 or utf-16"
        with text_io.open_text(file, options.encoding, encoding_hint=hint) as stream:
            yield from _read_text(stream, name, file_format, split, options)


def number_rows(rows: Iterable[dict[str, Any]], source_name: str) -> Iterator[Record]:
    return (Record(f"{source_name}, row {number}", row) for number, row in enumerate(rows, 1))


def read_records(records: Iterator[Record], name: str, split: str | None, options: ReadOptions) -> Iterator[Dialogue]:
    """Select the reader of JSON values or table rows by the first record that has a known structure."""
    head: list[Record] = []
    for record in islice(records, TITLE_LINES):
        head.append(record)
        if not record.error and (not isinstance(record.value, dict) or not _is_unknown(record.value, options)):
            break
    if not head:
        return iter(())
    sample, records = head[-1].value, chain(head, records)
    dataset_reader = datasets.find_dataset_reader(sample)
    if dataset_reader is datasets.read_convlab and split:
        return dataset_reader(datasets.filter_convlab_split(records, split))
    _check_no_split(split, name)
    if is_message(sample, options):
        return assemble_dialogues(read_message_table(records, name, options), options)
    return dataset_reader(records) if dataset_reader else assemble_dialogues(read_chat_logs(records, options), options)


def _is_unknown(record: dict[str, Any], options: ReadOptions) -> bool:
    return not is_message(record, options) and not any(isinstance(value, dict | list) for value in record.values())


def _check_no_split(split: str | None, name: str) -> None:
    if split:
        raise InputError(f"{name}: is not divided into train, dev and test; omit --split")


def _read_text(
    stream: IO[str], name: str, file_format: FileFormat | None, split: str | None, options: ReadOptions
) -> Iterator[Dialogue]:
    lines = text_io.iter_lines(stream, name)
    line_number, line = next(((number, line) for number, line in enumerate(lines, 1) if line.strip()), (0, ""))
    if not line:
        return iter(())
    if file_format in ("json", "jsonl") or (file_format is None and _JSON_START.match(line)):
        records = _iter_json_records(line, line_number, stream, name, options)
        return read_records(records, name, split, options)
    _check_no_split(split, name)
    return assemble_dialogues(_read_plain_text(chain([line], lines), line_number, name, file_format, options), options)


def _read_plain_text(
    lines: Iterator[str], first_line: int, name: str, file_format: FileFormat | None, options: ReadOptions
) -> Iterator[MessageLog]:
    head = list(islice(lines, TITLE_LINES))
    message_indexes = [index for index, line in enumerate(head) if starts_message(line, options)]
    for index, line in enumerate(head if file_format != "transcript" else ()):
        for delimiter in options.delimiter or csv_rows.DELIMITERS:
            # A table's title may be `Customer: Acme`, and a transcript's message may contain a Markdown table.
            is_in_message = message_indexes and (message_indexes[-1] >= index or delimiter == "|")
            if _is_header(csv_rows.split_line(line, delimiter), options) and (file_format or not is_in_message):
                rows = csv_rows.iter_csv_rows(chain(head[index:], lines), name, first_line + index, delimiter)
                return read_message_table(_iter_row_records(next(rows), rows, options), name, options)
    if file_format == "transcript" or (file_format is None and (message_indexes or options.user_role)):
        return read_transcript(chain(head, lines), name, first_line, options)
    found = f"found {head[0].strip()[:200]!r}"
    if file_format == "csv":
        raise InputError(
            f"{name}, line {first_line}: expected a header with role and text columns, {found}; {_COLUMN_HINT},"
            " or check --delimiter and --format"
        )
    raise InputError(
        f"{name}, line {first_line}: expected JSON, a CSV header with role and text columns, or lines that start with"
        f" user: and assistant:, {found}; pass --format, and --user-role for a transcript with names"
    )


def _read_workbook(file: text_io.File, options: ReadOptions) -> Iterator[MessageLog]:
    name = text_io.get_file_name(file)
    with closing(binary_tables.iter_worksheets(file, options.sheet)) as worksheets:
        tables = (
            (sheet_name, header, rows)
            for sheet_name, rows in worksheets
            if (header := next((row for row in islice(rows, TITLE_LINES) if _is_header(row.cells, options)), None))
        )

        def iter_records() -> Iterator[Record]:
            if (table := next(tables, None)) is None:
                raise InputError(f"{name}: no sheet has a header with role and text columns; {_COLUMN_HINT}")
            yield from _iter_row_records(table[1], table[2], options, omits_empty_cells=True)
            if other := next(tables, None):
                raise InputError(f"{name}: both {table[0]!r} and {other[0]!r} have messages; choose one with --sheet")

        yield from read_message_table(iter_records(), name, options)


def _is_header(cells: Iterable[Any], options: ReadOptions) -> bool:
    return has_message_columns({normalize_key(cell) for cell in cells if isinstance(cell, str)}, options)


def _iter_row_records(
    header: Row, rows: Iterator[Row], options: ReadOptions, *, omits_empty_cells: bool = False
) -> Iterator[Record]:
    names = csv_rows.read_header(header)
    text_keys = (*options.text_keys, *options.user_keys)
    text_index = next(index for key in text_keys for index, name in enumerate(names) if normalize_key(name) == key)
    for location, cells, error in csv_rows.iter_data_rows(rows, header):
        if error and len(cells) > len(names):
            # The surplus cells are probably text. Dropping them aligns the id, so the error costs the right dialogue.
            cells = [*cells[:text_index], *cells[text_index + len(cells) - len(names) :]]
        elif not omits_empty_cells and len(cells) <= text_index:
            error = error or "the row ends before its text; check for a truncated row or an unquoted line break"
        fields = dict.fromkeys(names) | dict(zip(names, cells, strict=False))
        yield Record(location, fields, error and f"{location}: {error}")


def _iter_json_records(
    line: str, line_number: int, stream: IO[str], name: str, options: ReadOptions
) -> Iterator[Record]:
    """Read JSON Lines if one of the first two lines is a complete record, and else one JSON document."""
    lines = text_io.iter_lines(stream, name)
    head = [line]
    if options.format != "jsonl" and not _is_complete_json(line):
        head += islice(lines, 1)
        if line.lstrip().startswith("[") or not (head[-1].startswith("{") and _is_complete_json(head[-1])):
            text = text_io.check_size_limit(text_io.MAX_BYTES, "".join(head) + stream.read(text_io.MAX_BYTES), name)
            yield from _iter_items(text_io.parse_json(text, name, line_number), name, options)
            return
    for number, text in enumerate(chain(head, lines), line_number):
        if text.strip():
            try:
                document = text_io.parse_json(text.rstrip(), name, number)
            except InputError as error:
                # The readable fields may name the dialogue that the line belongs to.
                fields = {key: string or digits for key, string, digits in reversed(_JSON_FIELD.findall(text[:4096]))}
                id_fields = {key: value for key, value in fields.items() if not _is_message_field(key, options)}
                yield Record(f"{name}, line {number}", id_fields, str(error))
            else:
                yield from _iter_items(document, f"{name}, line {number}", options)


def _is_message_field(key: str, options: ReadOptions) -> bool:
    return normalize_key(key) in (*options.role_keys, *options.text_keys)


def _is_complete_json(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(line, strict=False)
        return True
    return False


def _iter_items(document: Any, location: str, options: ReadOptions) -> Iterator[Record]:
    """Yield the dialogues or turns that `document` lists, bare or under a key such as `dialogues`, or else itself."""
    candidates = (
        [document.get(key) for key in ("dialogues", "conversations", "data")] if isinstance(document, dict) else []
    )
    for items in (*candidates, document):
        if isinstance(items, list) and items and not any(is_message(item, options) for item in items[:3]):
            yield from (Record(f"{location}, item {number}", item) for number, item in enumerate(items, 1))
            return
    is_wrapper = isinstance(document, dict) and isinstance(document.get("data"), list) and document["data"]
    yield Record(location, document["data"] if is_wrapper and not is_message(document, options) else document)
