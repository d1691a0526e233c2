"""Collections in anonymous temporary files, for input that does not fit in memory."""

import pickle
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from typing import Any


def open_temporary_database() -> sqlite3.Connection:
    """Open a private SQLite database that moves to a temporary file once it outgrows its page cache."""
    connection = sqlite3.connect("", check_same_thread=False)
    connection.execute("PRAGMA journal_mode = OFF")
    return connection


class Spool[Item]:
    """A list that is appended to, and then iterated any number of times."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._item_count = 0

    def append(self, item: Item) -> None:
        pickle.dump(item, self._file)
        self._item_count += 1

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._item_count))

    def close(self) -> None:
        self._file.close()


class DiskDict:
    """A mapping from strings to picklable values. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # a connection shares its prepared statements among threads
        self._database = open_temporary_database()
        self._database.execute("CREATE TABLE items (key TEXT PRIMARY KEY, value BLOB)")

    def get(self, key: str, default: Any = None) -> Any:
        with self._lock:
            row = self._database.execute("SELECT value FROM items WHERE key = ?", (key,)).fetchone()
        return pickle.loads(row[0]) if row else default

    def __setitem__(self, key: str, value: Any) -> None:
        with self._lock:
            self._database.execute("REPLACE INTO items VALUES (?, ?)", (key, pickle.dumps(value)))

    def close(self) -> None:
        self._database.close()
