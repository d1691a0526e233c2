"""Copy the recorded model calls of other runs into a run's cache, so that identical requests are not sent again."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from parsingdst.errors import InputError
from parsingdst.evaluation.run_directory import CALLS, read_manifest
from parsingdst.file_io.json_lines import Journal

# A cache key covers the request text, but not these settings.
_MODEL_SETTINGS = ("model", "max-tokens", "output")


def validate_call_sources(source_directories: Iterable[Path], settings: Mapping[str, Any]) -> None:
    """Raise `InputError` unless each directory has a run with the same model settings as `settings`."""
    for directory in source_directories:
        source_settings = read_manifest(directory)["settings"]
        for name in _MODEL_SETTINGS:
            if source_settings.get(name) != settings[name]:
                raise InputError(
                    f"--reuse-calls {directory}: its {name} is {source_settings.get(name)!r}, "
                    f"and this run's is {settings[name]!r}"
                )


def copy_calls(source_directory: Path, output_directory: Path, dialogue_ids: Collection[str]) -> None:
    """Append the source's valid calls for `dialogue_ids` to the journal in `output_directory`.

    A call that the journal has ever had is not copied again, so one that failed a turn there stays discarded.
    """
    journal = Journal(output_directory / CALLS)
    known_keys = {_get_line_key(line) for line in journal.recover_records()}
    lines: dict[str | None, dict[str, Any]] = {}
    for line in Journal(source_directory / CALLS).read_records():
        for key in line.get("discard", ()):
            lines.pop(key, None)
        if "discard" not in line and ("call" not in line or line["id"] in dialogue_ids):
            lines[_get_line_key(line)] = line
    for key, line in lines.items():
        if key not in known_keys:
            journal.append_record(line)


def _get_line_key(line: Mapping[str, Any]) -> str | None:
    return line.get("call") or line.get("prefix")
