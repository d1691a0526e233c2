"""The directory beside the output of `track --out`, from which an interrupted run resumes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from shutil import rmtree

from parsingdst.batch.resume_store import CALLS, TURNS
from parsingdst.errors import InputError
from parsingdst.file_io.json_lines import read_json, translate_format_errors, write_atomically
from parsingdst.file_io.locks import hold_directory_lock

_MANIFEST = "start.json"


@contextmanager
def open_resume_directory(output_path: Path, input_path: Path) -> Iterator[tuple[Path, datetime]]:
    """Yield the locked directory and the run's start time, which dates the messages that have no timestamp.

    After a complete run, the directory is kept only if it has model calls, which a later run need not pay for again.
    """
    directory = output_path.with_name(output_path.name + ".resume")
    directory.mkdir(mode=0o700, exist_ok=True)
    if any(not path.name.startswith((".", _MANIFEST, CALLS, TURNS)) for path in directory.iterdir()):
        raise InputError(f"{directory}: has files that are not from track; choose another --out")
    with hold_directory_lock(directory):
        yield directory, _load_start_time(directory / _MANIFEST, input_path)
        has_calls = (directory / CALLS).exists() and (directory / CALLS).stat().st_size > 0
    if not has_calls:
        rmtree(directory)


def _load_start_time(manifest_path: Path, input_path: Path) -> datetime:
    """Keep the earlier time, so that the prompts are the same, unless it is of another input and another day."""
    start_time = datetime.now().astimezone().replace(microsecond=0)
    status = input_path.stat() if input_path.exists() else None
    fingerprint = status and [str(input_path.resolve()), status.st_size, status.st_mtime_ns]
    if manifest_path.exists():
        with translate_format_errors(manifest_path, "the start time of a run"):
            manifest = read_json(manifest_path)
            earlier_time = datetime.fromisoformat(manifest["started"])
            if (fingerprint and manifest["input"] == fingerprint) or earlier_time.date() == start_time.date():
                start_time = earlier_time
    write_atomically(manifest_path, json.dumps({"started": start_time.isoformat(), "input": fingerprint}))
    return start_time
