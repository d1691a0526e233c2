"""The rows of one message table in a temporary database, so that grouping them needs constant memory."""

import pickle
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from parsingdst.dialogue.readers.messages import format_cell
from parsingdst.dialogue.readers.types import LogEntry
from parsingdst.errors import InputError
from parsingdst.file_io.keys import normalize_key
from parsingdst.file_io.temporary_storage import open_temporary_database
from parsingdst.file_io.text import replace_surrogates

MAX_COLUMNS = 1000


class Column(NamedTuple):
    name: str
    """As the input spells it."""
    sql_name: str


class ColumnCounts(NamedTuple):
    """Counts of the non-blank values of a column."""

    filled: int
    distinct: int
    filled_on_user_rows: int
    distinct_on_user_rows: int


class StepCounts(NamedTuple):
    """Counts of the pairs of consecutive rows in a dialogue, by how a column changes."""

    total: int
    equal: int
    decreasing: int


class RowStore:
    """Stores each row's entry, and its other fields as SQL columns. Columns are addressed by normalized name."""

    def __init__(self) -> None:
        self.columns: dict[str, Column] = {}
        self.first_values: dict[str, Any] = {}
        self.speakers: set[str] = set()
        self.row_count = 0
        self._database = open_temporary_database()
        self._database.execute("CREATE TABLE rows (number INTEGER PRIMARY KEY, speaker, timestamp, payload)")

    def close(self) -> None:
        self._database.close()

    def add_row(self, entry: LogEntry, other_fields: dict[str, Any]) -> None:
        values, cells = {}, {}
        for name, value in other_fields.items():
            if isinstance(value, dict | list):
                continue
            if (key := normalize_key(name)) not in self.columns:
                self._add_column(key, name, entry.location)
            if text := format_cell(value):
                values[key], cells[self.columns[key].sql_name] = value, text
                self.first_values.setdefault(key, value)
        speakers = [speaker for speaker, _ in entry.messages]
        speaker = "pair" if len(speakers) > 1 else "".join(speakers)
        self.speakers.add(speaker)
        self.row_count += 1
        timestamp = replace_surrogates(entry.timestamp) or None
        row = cells | {"speaker": speaker, "timestamp": timestamp, "payload": pickle.dumps((entry, values))}
        statement = f"INSERT INTO rows ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        self._database.execute(statement, tuple(row.values()))

    def count_values(self, key: str) -> ColumnCounts:
        column = self.columns[key].sql_name
        on_user_rows = f"CASE WHEN speaker IN ('user', 'pair') THEN {column} END"
        counts = ", ".join(f"count({term}), count(DISTINCT {term})" for term in (column, on_user_rows))
        return ColumnCounts(*self._database.execute(f"SELECT {counts} FROM rows").fetchone())

    def group_rows(self, id_keys: Sequence[str]) -> None:
        """Assign each row to the dialogue that its `id_keys` name. A blank id repeats the one above."""

        def iter_memberships() -> Iterator[tuple[int, str]]:
            id_parts = [""] * len(id_keys)
            columns = ", ".join(["number", *(self.columns[key].sql_name for key in id_keys)])
            for number, *cells in self._database.execute(f"SELECT {columns} FROM rows ORDER BY number"):
                id_parts = [cell or previous for cell, previous in zip(cells, id_parts, strict=True)]
                yield number, "/".join(id_parts)

        self._database.execute("CREATE TABLE members (number INTEGER PRIMARY KEY, dialogue TEXT)")
        self._database.executemany("INSERT INTO members VALUES (?, ?)", iter_memberships())
        self._database.execute("CREATE INDEX by_dialogue ON members (dialogue)")

    def count_varying_dialogues(self, key: str, *, user_rows_only: bool = False) -> tuple[int, int]:
        """Return how many dialogues have different values in a column, and how many have at least two values."""
        column = self.columns[key].sql_name
        condition = "WHERE speaker IN ('user', 'pair')" if user_rows_only else ""
        varying, total = self._database.execute(
            f"SELECT total(varies), count(*) FROM (SELECT min({column}) != max({column}) AS varies"
            f" FROM members JOIN rows USING (number) {condition} GROUP BY dialogue HAVING count({column}) > 1)"
        ).fetchone()
        return int(varying), total

    def count_steps(self, key: str) -> StepCounts:
        """Compare a column's value on each row with that on the previous row of the same dialogue."""
        column = self.columns[key].sql_name
        is_decrease = "value NOT GLOB '*[^0-9]*' AND CAST(value AS INTEGER) < CAST(previous AS INTEGER)"
        counts = self._database.execute(
            f"SELECT count(previous), total(value = previous), total({is_decrease}) FROM (SELECT {column} AS value,"
            f" lag({column}) OVER (PARTITION BY dialogue ORDER BY number) AS previous"
            " FROM members JOIN rows USING (number))"
        ).fetchone()
        return StepCounts(*map(int, counts))

    def has_dialogue(self, sql_condition: str) -> bool:
        """Return whether any dialogue satisfies an aggregate condition on `speaker`, `timestamp` and `number`."""
        query = f"SELECT 1 FROM members JOIN rows USING (number) GROUP BY dialogue HAVING {sql_condition} LIMIT 1"
        return self._database.execute(query).fetchone() is not None

    def iter_groups(self) -> Iterator[tuple[str, list[tuple[LogEntry, dict[str, Any]]]]]:
        """Yield the id and the rows of each dialogue, in order of first appearance."""
        rows = self._database.execute(
            "SELECT dialogue, payload FROM (SELECT dialogue, min(number) AS start FROM members GROUP BY dialogue)"
            " JOIN members USING (dialogue) JOIN rows USING (number) ORDER BY start, number"
        )
        for dialogue_id, group in groupby(rows, itemgetter(0)):
            yield dialogue_id, [pickle.loads(payload) for _, payload in group]

    def _add_column(self, key: str, name: str, location: str) -> None:
        if len(self.columns) == MAX_COLUMNS:
            raise InputError(f"{location}: more than the limit of {MAX_COLUMNS:,} columns")
        self.columns[key] = Column(name, f"column_{len(self.columns)}")
        self._database.execute(f"ALTER TABLE rows ADD COLUMN {self.columns[key].sql_name} TEXT")
