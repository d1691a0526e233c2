"""The result table: one row for each dialogue or turn, with a typed column for each slot."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any, Literal, get_args

from parsingdst.batch.results import TrackedTurn
from parsingdst.dialogue.masking import MASK
from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.slot_types import SLOT_TYPES, format_value
from parsingdst.dialogue.turn import Turn
from parsingdst.dialogue.value_types import DONTCARE
from parsingdst.errors import InputError
from parsingdst.file_io.table_writers import ColumnType, TableRow
from parsingdst.file_io.text import replace_surrogates

RowUnit = Literal["dialogue", "turn"]

_TEMPORAL_TYPES: dict[str, type] = {"date": date, "time": time}
_NOTE_COLUMNS = ("dontcare", "refused", "uncertain", "completed")


class MetadataColumns:
    """Infers the types of the input's other columns from their values.

    Args:
        parses_numbers: Type a column of text as numbers if that loses nothing. For input that has no types, as CSV.
    """

    def __init__(self, *, parses_numbers: bool = False) -> None:
        self._parses_numbers = parses_numbers
        self._value_types: dict[str, set[type]] = {}

    def add_values(self, metadata: Mapping[str, Any]) -> None:
        for name, value in metadata.items():
            value_types = self._value_types.setdefault(name, set())
            if value is not None:
                value_types.add(self._get_value_type(value))

    def get_types(self) -> dict[str, type]:
        return {
            name: float if types == {int, float} else next(iter(types)) if len(types) == 1 else str
            for name, types in self._value_types.items()
        }

    def _get_value_type(self, value: Any) -> type:
        if self._parses_numbers and isinstance(value, str):
            for number_type in (int, float):
                with suppress(ValueError):
                    if str(number := number_type(value)) == value and abs(number) < 10**15:  # keeps 007 and +44 as text
                        return number_type
        if (isinstance(value, int) and abs(value) >= 2**63) or getattr(value, "tzinfo", None):
            return str
        return next((known for known in (bool, int, float, datetime, date, time) if isinstance(value, known)), str)


class RowBuilder:
    """Converts tracked turns to rows. `complete_row` adds the input's columns, once their types are known."""

    def __init__(self, schema: Schema, per: RowUnit) -> None:
        if per not in get_args(RowUnit):
            raise InputError(f"per must be 'dialogue' or 'turn', got {per!r}")
        self._schema, self._per = schema, per
        self._slot_types = {key: _get_column_type(slot) for key, slot in schema.slots.items()}
        turn_columns = {"turn": int, "system": str, "user": str} if per == "turn" else {"turns": int}
        self._columns: dict[str, ColumnType] = {
            "id": str,
            **turn_columns,
            **{f"{domain}.{slot}": column_type for (domain, slot), column_type in self._slot_types.items()},
            "status": str,
            "error": str,
            **{f"task_status.{domain}": str for domain in schema.domains},
            **dict.fromkeys(_NOTE_COLUMNS, str),
        }

    def get_columns(self, metadata_types: Mapping[str, type]) -> dict[str, ColumnType]:
        return self._columns | {self._get_input_name(name): kind for name, kind in metadata_types.items()}

    def complete_row(self, row: TableRow, metadata: Mapping[str, Any], metadata_types: Mapping[str, type]) -> TableRow:
        """Return `row` with every column, including those of `metadata`."""
        cells = {
            self._get_input_name(name): _cast_cell(metadata.get(name), kind) for name, kind in metadata_types.items()
        }
        return dict.fromkeys(self._columns) | row | cells

    def iter_rows(self, items: list[TrackedTurn]) -> Iterator[TableRow]:
        """Yield the rows of one dialogue, without their empty cells."""
        if self._per == "turn":
            error = None
            for item in items:
                error = item.error or error  # later turns build on the state of a failed one
                exchange = item.exchange
                texts = {"system": exchange.system, "user": exchange.user} if exchange else {}
                yield self._build_row([item._replace(error=error)], {"turn": item.turn and item.turn.turn, **texts})
        else:
            yield self._build_row(items, {"turns": len(items) if items[0].turn else None})

    def _build_row(self, items: list[TrackedTurn], cells: TableRow) -> TableRow:
        turns = [item.turn for item in items if item.turn]
        error = next((item.error for item in items if item.error), None)
        row = {"id": items[0].dialogue_id, **cells, "status": "ok"}
        if error:
            # The message that failed may have changed any value, so none is written.
            return row | {"status": "failed" if turns else "invalid", "error": replace_surrogates(error)}
        return row | self._build_state_cells(turns)

    def _build_state_cells(self, turns: list[Turn]) -> TableRow:
        last_turn = turns[-1]
        cells: TableRow = {f"task_status.{domain}": status for domain, status in last_turn.status.items()}
        notes: dict[str, list[str]] = {column: [] for column in _NOTE_COLUMNS}
        for domain, values in last_turn.state.items():
            for slot, value in values.items():
                name = f"{domain}.{slot}"
                cells[name] = _convert_value(value, self._slot_types[domain, slot], name, notes)
        notes["refused"] += (
            f"{entry.domain}.{entry.slot} = {_format_entry(entry.value)} ({entry.reason})"
            for turn in turns
            for entry in turn.refused
        )
        notes["uncertain"] += (
            f"{entry['domain']}.{entry['slot']} = {_format_entry(entry['value'])}" for entry in last_turn.uncertain
        )
        if last_turn.completed:
            notes["completed"].append(json.dumps(last_turn.completed, ensure_ascii=False))
        return cells | {column: "; ".join(texts) for column, texts in notes.items() if texts}

    def _get_input_name(self, name: str) -> str:
        return f"input:{name}" if name in self._columns else replace_surrogates(name)


class ResultTable:
    """Collects tracked turns as rows in `storage`, which may be a list or a `Spool`."""

    def __init__(self, builder: RowBuilder, metadata_columns: MetadataColumns, storage: Any) -> None:
        self._builder, self._metadata_columns, self._storage = builder, metadata_columns, storage
        self._dialogue_turns: list[TrackedTurn] = []

    def add_turn(self, item: TrackedTurn) -> None:
        self._dialogue_turns.append(item)
        if item.is_last:
            self._metadata_columns.add_values(item.metadata)
            for row in self._builder.iter_rows(self._dialogue_turns):
                self._storage.append((row, item.metadata))
            self._dialogue_turns = []

    def get_columns(self) -> dict[str, ColumnType]:
        return self._builder.get_columns(self._metadata_columns.get_types())

    def iter_rows(self) -> Iterable[TableRow]:
        metadata_types = self._metadata_columns.get_types()
        return (self._builder.complete_row(row, metadata, metadata_types) for row, metadata in self._storage)


def _get_column_type(slot: Slot, is_sensitive: bool = False) -> ColumnType:
    is_sensitive = is_sensitive or slot.sensitive
    item_type: ColumnType
    if slot.slots:
        item_type = {name: _get_column_type(field, is_sensitive) for name, field in slot.slots.items()}
    elif is_sensitive:
        item_type = str
    else:
        item_type = _TEMPORAL_TYPES.get(slot.type) or SLOT_TYPES[slot.type].python_types[0]
        item_type = {"min": item_type, "max": item_type} if slot.range else item_type
    return [item_type] if slot.multiple else item_type


def _convert_value(value: Any, column_type: ColumnType, path: str, notes: dict[str, list[str]]) -> Any:
    """Return `value` as `column_type`. A value that the type cannot represent is listed in `notes` instead."""
    if value == DONTCARE:
        notes["dontcare"].append(path)
        return value if column_type is str else None
    if value is None:
        return None
    if isinstance(column_type, list):
        items = enumerate(value if isinstance(value, list) else [value], 1)
        return [_convert_value(item, column_type[0], f"{path}[{number}]", notes) for number, item in items]
    if isinstance(column_type, dict):
        return {
            name: _convert_value(value.get(name), kind, f"{path}.{name}", notes) for name, kind in column_type.items()
        }
    with suppress(ValueError, OverflowError):
        if column_type in (date, time):
            return column_type.fromisoformat(value)
        if column_type is not int or abs(value) < 2**63:
            return column_type(value)
    notes["refused"].append(f"{path} = {value} (outside the range of its column)")
    return None


def _cast_cell(value: Any, column_type: type) -> Any:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if column_type is str:
        return replace_surrogates(str(value))
    if isinstance(value, str) and MASK in value:
        return None
    return column_type(value) if column_type in (int, float) else value


def _format_entry(value: Any) -> str:
    return "(unknown)" if value is None else format_value(value)
