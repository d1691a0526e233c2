"""Rows of CSV files."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from parsingdst.errors import InputError
from parsingdst.file_io.keys import normalize_key

TITLE_LINES = 50  # the number of lines that are searched for a header
DELIMITERS = ",;\t|"


class Row(NamedTuple):
    """A row of a CSV file or a worksheet. If `error` is set, `cells` may be incomplete."""

    location: str
    cells: Sequence[Any]
    error: str | None = None


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of one line, tolerating invalid quoting."""
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return line.split(delimiter)


def detect_header_delimiter(line: str, column_keys: tuple[str, ...]) -> str | None:
    """Return the delimiter with which `line` has a column named one of `column_keys`, if there is one."""
    for delimiter in DELIMITERS:
        if any(normalize_key(cell) in column_keys for cell in split_line(line, delimiter)):
            return delimiter
    return None


def iter_csv_rows(lines: Iterable[str], file_name: str, line_number: int, delimiter: str) -> Iterator[Row]:
    """Yield the rows of `lines`, which start at `line_number`. After invalid quoting, continue at the next line."""
    source = iter(lines)
    pushed_back: deque[str] = deque()
    row_lines: list[str] = []

    def read_line() -> str | None:
        line = pushed_back.popleft() if pushed_back else next(source, None)
        if line is not None:
            row_lines.append(line)
        return line

    while True:
        reader = csv.reader(iter(read_line, None), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield Row(f"{file_name}, line {line_number}", cells)
                line_number += len(row_lines)
                row_lines.clear()
            return
        except csv.Error as error:
            cause = f"not valid CSV ({error}); check the quotes of this row"
            yield Row(f"{file_name}, line {line_number}", split_line(row_lines[0], delimiter), cause)
            pushed_back.extendleft(reversed(row_lines[1:]))
            line_number += 1
            row_lines.clear()


def read_header(row: Row) -> list[str]:
    """Return the column names in `row`. A column without a name is named by its position."""
    names = ["" if cell is None else str(cell).strip() for cell in row.cells]
    for key, count in Counter(map(normalize_key, names)).items():
        if key and count > 1:
            raise InputError(f"{row.location}: there are two columns named {key!r}")
    return [name if normalize_key(name) else f"column {number}" for number, name in enumerate(names, 1)]


def iter_data_rows(rows: Iterable[Row], header: Row) -> Iterator[Row]:
    """Skip blank rows and repetitions of `header`, and set `error` on rows that are wider than `header`."""
    header_keys = [normalize_key(str(cell or "")) for cell in header.cells]
    for row in rows:
        texts = ["" if cell is None else str(cell).strip() for cell in row.cells]
        if any(texts[len(header_keys) :]):
            yield row._replace(error=row.error or "more cells than columns; quote text that contains the delimiter")
        elif row.error or (
            any(texts) and any(normalize_key(text) != key for text, key in zip(texts, header_keys, strict=False))
        ):
            yield row


def iter_table_rows(
    lines: Iterable[str], file_name: str, header_line: int, delimiter: str
) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the location and the cells, by normalized column name, of each row. The first line is the header."""
    rows = iter_csv_rows(lines, file_name, header_line, delimiter)
    header = next(rows)
    keys = [normalize_key(name) for name in read_header(header)]
    for location, cells, error in iter_data_rows(rows, header):
        if error:
            raise InputError(f"{location}: {error}")
        yield location, dict.fromkeys(keys, "") | dict(zip(keys, cells, strict=False))
