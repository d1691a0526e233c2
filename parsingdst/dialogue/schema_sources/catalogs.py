"""Read the known values of text slots from files."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.errors import InputError
from parsingdst.file_io.csv_rows import TITLE_LINES, detect_header_delimiter, iter_table_rows
from parsingdst.file_io.keys import normalize_key, normalize_keys
from parsingdst.file_io.text import format_repr, get_format_suffix, read_text
from parsingdst.file_io.yaml_loader import MAX_FILE_LENGTH, read_document

_VENUE_COLUMNS = [("attraction", "name"), ("hotel", "name"), ("restaurant", "name")]
_STATION_COLUMNS = [("train", "departure"), ("train", "destination")]
# For each slot, the (table, column) pairs of MultiWOZ's database that contain its values.
_MULTIWOZ_COLUMNS = {
    **{key: [key] for key in [*_VENUE_COLUMNS, *_STATION_COLUMNS, ("restaurant", "food")]},
    ("taxi", "departure"): _VENUE_COLUMNS,
    ("taxi", "destination"): _VENUE_COLUMNS,
}


def read_catalog(path: Path, slot_name: str) -> list[str]:
    """Read a value from each line of a text file, each item of a JSON or YAML list, or each row of a table.

    The value of a record or row is its field `slot_name`, or else `name`.
    """
    suffix = get_format_suffix(path)
    if suffix in (".json", ".yaml", ".yml"):
        entries = read_document(path)
        if not isinstance(entries, list):
            raise InputError(f"{path}: expected a list, got {format_repr(entries)}")
    elif suffix in (".csv", ".tsv"):
        entries = _read_table(path, slot_name, "\t" if suffix == ".tsv" else ",")
    else:
        entries = read_text(path, MAX_FILE_LENGTH).splitlines()
    if not (values := _deduplicate_values(_get_entry_value(entry, slot_name, path) for entry in entries)):
        raise InputError(f"{path}: contains no values")
    return values


def with_multiwoz_catalogs(schema: Schema, database_directory: str | os.PathLike[str]) -> Schema:
    """Return `schema` with the venues, foods and stations of MultiWOZ's database as catalogs.

    Args:
        schema: The built-in schema, or a part of it.
        database_directory: The directory of the `*_db.json` files.
    """
    slot_keys = [key for key in _MULTIWOZ_COLUMNS if key in schema.slots and schema.slots[key].type == "text"]
    if not slot_keys:
        raise InputError(f"{database_directory}: MultiWOZ's database fits no slot of {format_repr(schema.name)}")
    columns = dict.fromkeys(column for key in slot_keys for column in _MULTIWOZ_COLUMNS[key])
    catalogs = {
        (table, column): read_catalog(Path(database_directory, f"{table}_db.json"), column) for table, column in columns
    }
    domains = dict(schema.domains)
    for key in slot_keys:
        domain_name, slot_name = key
        catalog = _deduplicate_values(value for column in _MULTIWOZ_COLUMNS[key] for value in catalogs[column])
        slot = Slot.model_validate(schema.slots[key].model_dump() | {"catalog": catalog})
        domain = domains[domain_name]
        domains[domain_name] = domain.model_copy(update={"slots": domain.slots | {slot_name: slot}})
    return schema.replace_domains(domains)


def _read_table(path: Path, slot_name: str, default_delimiter: str) -> list[dict[str, str]]:
    lines = read_text(path, MAX_FILE_LENGTH).splitlines(keepends=True)
    for index, line in enumerate(lines[:TITLE_LINES]):
        if delimiter := detect_header_delimiter(line, (normalize_key(slot_name), "name")):
            return [row for _, row in iter_table_rows(lines[index:], str(path), index + 1, delimiter)]
    try:  # a single column needs no header
        return [row for _, row in iter_table_rows(["name", *lines], str(path), 0, default_delimiter)]
    except InputError as error:
        raise InputError(f"{error}, or name a column {slot_name!r} or 'name'") from None


def _get_entry_value(entry: Any, slot_name: str, path: Path) -> str:
    fields = normalize_keys(entry) if isinstance(entry, dict) else {}
    value = fields.get(normalize_key(slot_name), fields.get("name", entry))
    if isinstance(value, dict | list):
        raise InputError(f"{path}: expected text, or a record with {slot_name!r} or 'name', got {format_repr(entry)}")
    return "" if value is None else unicodedata.normalize("NFC", " ".join(str(value).split()))


def _deduplicate_values(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))
