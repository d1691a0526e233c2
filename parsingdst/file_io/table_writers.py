"""Writes a table as CSV, JSON Lines, Parquet or xlsx, in constant memory."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time
from itertools import batched
from pathlib import Path
from typing import Any

from parsingdst.errors import InputError
from parsingdst.file_io.binary_tables import import_extra
from parsingdst.file_io.json_lines import replace_atomically

type ColumnType = type | list[ColumnType] | dict[str, ColumnType]
"""A scalar class, `[item_type]` for a list, or `{name: field_type}` for a struct."""
type Columns = Mapping[str, ColumnType]
type TableRow = dict[str, Any]

_ROW_GROUP_SIZE = 4096
_XLSX_MAX_ROWS = 1_048_576
_XLSX_MAX_COLUMNS = 16_384
_XLSX_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm"}
_FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def check_table_path(path: Path) -> None:
    """Raise `InputError` if no table can be written to `path`, so that a run fails before it starts."""
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"{path}: the suffix must be one of {', '.join(_WRITERS)}, got {suffix!r}")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: must be a file in an existing directory")
    if module_name := {".parquet": "pyarrow", ".xlsx": "xlsxwriter"}.get(suffix):
        import_extra(module_name)


def write_table(path: Path, columns: Columns, rows: Iterable[TableRow]) -> None:
    """Replace `path` with the table, in the format of its suffix. Each row has all `columns`, in order."""
    with replace_atomically(path) as temporary_path:
        _WRITERS[path.suffix.lower()](temporary_path, columns, rows)


def build_arrow_table(columns: Columns, rows: Iterable[TableRow]) -> Any:
    pyarrow = import_extra("pyarrow")
    scalar_types = {
        str: pyarrow.string(),
        int: pyarrow.int64(),
        float: pyarrow.float64(),
        bool: pyarrow.bool_(),
        date: pyarrow.date32(),
        time: pyarrow.time64("us"),
        datetime: pyarrow.timestamp("us"),
    }

    def convert_type(column_type: ColumnType) -> Any:
        if isinstance(column_type, list):
            return pyarrow.list_(convert_type(column_type[0]))
        if isinstance(column_type, dict):
            return pyarrow.struct({name: convert_type(field_type) for name, field_type in column_type.items()})
        return scalar_types[column_type]

    schema = pyarrow.schema({name: convert_type(column_type) for name, column_type in columns.items()})
    return pyarrow.Table.from_pylist(list(rows), schema)


def _write_csv(path: Path, columns: Columns, rows: Iterable[TableRow]) -> None:
    # All text is quoted, so that a spreadsheet that splits at semicolons cannot start a formula within a cell.
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_STRINGS)
        writer.writerow(map(_format_csv_cell, columns))
        writer.writerows(map(_format_csv_cell, row.values()) for row in rows)


def _format_csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA_START.match(value) else value
    if isinstance(value, list | dict):
        return _format_json(value)
    return _format_temporal(value) if isinstance(value, date | time) else value


def _write_json_lines(path: Path, columns: Columns, rows: Iterable[TableRow]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(_format_json(row) + "\n" for row in rows)


def _write_parquet(path: Path, columns: Columns, rows: Iterable[TableRow]) -> None:
    with import_extra("pyarrow.parquet").ParquetWriter(path, build_arrow_table(columns, []).schema) as writer:
        for batch in batched(rows, _ROW_GROUP_SIZE, strict=False):
            writer.write_table(build_arrow_table(columns, batch))


def _write_xlsx(path: Path, columns: Columns, rows: Iterable[TableRow]) -> None:
    if len(columns) > _XLSX_MAX_COLUMNS:
        raise InputError(
            f"{len(columns):,} columns exceed the xlsx limit of {_XLSX_MAX_COLUMNS:,}; use .parquet or .csv"
        )
    options = {"constant_memory": True, "use_zip64": True}
    with import_extra("xlsxwriter").Workbook(path, options) as workbook:
        formats = {kind: workbook.add_format({"num_format": pattern}) for kind, pattern in _XLSX_FORMATS.items()}
        header_format, row_index = workbook.add_format({"bold": True}), _XLSX_MAX_ROWS
        for row in rows:
            if row_index == _XLSX_MAX_ROWS:  # a longer table continues on the next sheet
                sheet, row_index = workbook.add_worksheet(), 1
                sheet.freeze_panes(1, 1)
                for column_index, name in enumerate(columns):
                    sheet.set_column(column_index, column_index, max(12, len(name) + 2))
                    _write_xlsx_text(sheet, 0, column_index, name, header_format)
            for column_index, value in enumerate(row.values()):
                if value is not None:
                    _write_xlsx_cell(sheet, row_index, column_index, value, formats)
            row_index += 1


def _write_xlsx_cell(sheet: Any, row_index: int, column_index: int, value: Any, formats: dict[type, Any]) -> None:
    """Excel has 15 significant digits and no dates before 1900, so such values are written as text."""
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
        sheet.write(row_index, column_index, value)
    elif isinstance(value, date | time) and getattr(value, "year", 1900) >= 1900:
        cell_format = next(cell_format for kind, cell_format in formats.items() if isinstance(value, kind))
        sheet.write_datetime(row_index, column_index, value, cell_format)
    else:
        text = _format_json(value) if isinstance(value, list | dict) else str(value)
        _write_xlsx_text(sheet, row_index, column_index, text)


def _write_xlsx_text(sheet: Any, row_index: int, column_index: int, text: str, *cell_format: Any) -> None:
    # XlsxWriter copies text of the form <r>...</r> into the file as XML, and a trailing space prevents that.
    is_markup = text.startswith("<r>") and text[:32_767].endswith("</r>")
    sheet.write_string(row_index, column_index, text[:32_766] + " " if is_markup else text, *cell_format)


def _format_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_format_temporal)


def _format_temporal(value: date | time) -> str:
    return value.isoformat("minutes") if isinstance(value, time) and not value.second else value.isoformat()


_WRITERS: dict[str, Callable[[Path, Columns, Iterable[TableRow]], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
