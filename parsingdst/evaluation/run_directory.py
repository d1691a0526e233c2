"""The run directory: its file names, manifest and lock."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from parsingdst.batch import resume_store
from parsingdst.errors import InputError
from parsingdst.file_io.json_lines import read_json, translate_format_errors, write_atomically
from parsingdst.file_io.locks import hold_directory_lock

FORMAT = 1

MANIFEST = "run.json"
DIALOGUES = "dialogues.jsonl"
TURNS = resume_store.TURNS
CALLS = resume_store.CALLS
PREDICTIONS = "predictions.jsonl"
ACTS = "acts.jsonl"
SCORES = "scores.json"
REPORT = "report.html"


def read_manifest(directory: Path) -> dict[str, Any]:
    with translate_format_errors(directory / MANIFEST, "a run's manifest"):
        manifest: dict[str, Any] = read_json(directory / MANIFEST)
        if manifest["format"] != FORMAT:
            raise InputError(f"{directory}: run directory has format {manifest['format']}, expected {FORMAT}")
    return manifest


def write_manifest(directory: Path, manifest: dict[str, Any]) -> None:
    write_atomically(directory / MANIFEST, json.dumps(manifest) + "\n")


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Create `directory` and lock it exclusively. The operating system releases the lock of a terminated process."""
    directory.mkdir(parents=True, exist_ok=True)
    has_files = any(not path.name.startswith((".", MANIFEST)) for path in directory.iterdir())
    if has_files and not (directory / MANIFEST).exists():
        raise InputError(f"{directory}: not empty and not a run directory; choose another --out")
    with hold_directory_lock(directory):
        yield


def has_results(directory: Path) -> bool:
    return any(path.exists() and path.stat().st_size for path in (directory / TURNS, directory / CALLS))


def start_or_resume_run(directory: Path, settings: dict[str, Any], **manifest_fields: Any) -> dict[str, Any]:
    """Return the run's manifest. Raise `InputError` if `directory` has results from different `settings`."""
    if not has_results(directory):
        start_time = datetime.now().astimezone().isoformat(timespec="seconds")
        write_manifest(directory, {"format": FORMAT, "started": start_time, "settings": settings, **manifest_fields})
    manifest = read_manifest(directory)
    differences = [
        f"{name} was {stored_value or 'unset'}, is now {value or 'unset'}"
        for name, value in settings.items()
        if (stored_value := manifest["settings"].get(name)) != value
    ]
    if differences:
        raise InputError(f"{directory} has a run with other settings ({'; '.join(differences)}); choose another --out")
    return manifest
