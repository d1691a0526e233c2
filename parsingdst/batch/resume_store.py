"""The journals of a run's model calls and finished turns, from which an interrupted run resumes."""

from pathlib import Path
from typing import Any

from parsingdst.file_io.json_lines import Journal, compute_hash, translate_format_errors
from parsingdst.file_io.temporary_storage import DiskDict

TURNS = "turns.jsonl"
CALLS = "calls.jsonl"

Entry = dict[str, Any]


class ResumeStore:
    """Appends to the two journals in `directory`, and indexes them on disk.

    Each line of `calls.jsonl` is a `call`, a prompt `prefix` that calls share, or a list of keys to `discard`.
    Each line of `turns.jsonl` is a `TurnRecord`.

    Args:
        directory: An existing directory, which the caller has locked.
        is_worker: True in a process that shares the calls with the lock's owner, and so must not repair the files.
    """

    def __init__(self, directory: Path, *, is_worker: bool = False) -> None:
        self._calls, self._turns = Journal(directory / CALLS), Journal(directory / TURNS)
        self._index = DiskDict()
        self._prefix_hashes: set[str] = set()
        try:
            with translate_format_errors(self._calls.path, "a journal of calls"):
                for line in self._calls.read_records() if is_worker else self._calls.recover_records():
                    self._index_call_line(line)
            with translate_format_errors(self._turns.path, "a journal of turns"):
                for line in () if is_worker else self._turns.recover_records():
                    if line.get("key"):
                        self._index[line["key"]] = line
        except BaseException:
            self.close()
            raise

    def get_entry(self, key: str) -> Entry | None:
        """Return the call with `key`, or the turn with `key` from an earlier run."""
        entry: Entry | None = self._index.get(key)
        return entry

    def add_call(self, call: Entry, prefix: Entry | None) -> None:
        """Store `call`. `prefix` (the system prompt and response schema) is stored once for all calls that use it."""
        if prefix is not None:
            call = call | {"prefix": compute_hash(prefix)}
            if call["prefix"] not in self._prefix_hashes:
                self._append_call_line({"prefix": call["prefix"], **prefix})
        self._append_call_line(call)

    def discard_calls(self, keys: list[str]) -> None:
        self._append_call_line({"discard": keys})

    def add_turn(self, record: Entry) -> None:
        self._turns.append_record(record)

    def close(self) -> None:
        self._index.close()

    def _append_call_line(self, line: Entry) -> None:
        self._calls.append_record(line)
        self._index_call_line(line)

    def _index_call_line(self, line: Entry) -> None:
        if "call" in line:
            self._index[line["call"]] = {key: value for key, value in line.items() if key != "messages"}
        elif "prefix" in line:
            self._prefix_hashes.add(line["prefix"])
        for key in line.get("discard", ()):
            self._index[key] = None
