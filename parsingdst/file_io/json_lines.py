"""JSON and JSON Lines files, atomic writes, and an append-only journal."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from parsingdst.errors import InputError
from parsingdst.file_io.text import get_file_name, parse_json, read_text


@contextmanager
def translate_format_errors(location: object, expected: str) -> Iterator[None]:
    """Convert errors caused by unexpected file content to a one-line `InputError`."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{location}: not {expected}: the key {error} is missing") from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError) as error:
        raise InputError(f"{location}: not {expected}: {str(error).splitlines()[0]}") from error


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), str(path))


def read_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Return the location and value of each record in a JSON list or a JSON Lines file."""
    text, name = read_text(path), get_file_name(path)
    if text.lstrip().startswith("["):
        return ((f"{name}, item {number}", record) for number, record in enumerate(parse_json(text, name), 1))
    lines = enumerate(text.split("\n"), 1)
    return ((f"{name}, line {number}", parse_json(line, name, number)) for number, line in lines if line.strip())


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a hidden temporary path that replaces `path` on success, so that `path` is never partly written."""
    temporary_path = path.with_name(f".{uuid4().hex[:8]}.{path.name}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`. Text is encoded as UTF-8, with lone surrogates as JSON escapes."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


def write_lines(path: Path, records: Iterable[Any]) -> None:
    """Replace `path` with `records` as JSON Lines."""
    write_atomically(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def compute_hash(value: Any, length: int = 12) -> str:
    """Return the first `length` hexadecimal digits of the SHA-256 hash of `value` as JSON."""
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()[:length]


class Journal:
    """An append-only JSON Lines file. Each record is one `write` call, so several processes can append."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read_records(self) -> Iterator[Any]:
        """Yield the complete records. A last line without a newline is still being written, or was interrupted."""
        with self.path.open("a+b") as file:
            file.seek(0)
            for line_number, line in enumerate(file, 1):
                if line.endswith(b"\n") and line.strip():
                    yield parse_json(line.decode(errors="replace"), str(self.path), line_number)

    def recover_records(self) -> Iterator[Any]:
        """Remove an incomplete last line and return the records. No other process may be appending."""
        with self.path.open("a+b") as file:
            file.seek(0)
            file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))
        return self.read_records()

    def append_record(self, record: Any) -> None:
        with self.path.open("ab", buffering=0) as file:
            file.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")
