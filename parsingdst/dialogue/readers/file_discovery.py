"""Finds the dialogue files in a directory or a zip archive, and the dialogues of a split."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from parsingdst.dialogue.readers.multiwoz import normalize_dialogue_id
from parsingdst.errors import InputError
from parsingdst.file_io.text import STDIN, File, check_decompressed_size, format_repr, read_text, translate_io_errors

_SPLITS = {"train": "train", "dev": "dev", "val": "dev", "valid": "dev", "validation": "dev", "test": "test"}
_ID_LIST_STEMS = {"dev": "vallistfile", "test": "testlistfile"}
_COMPRESSION_SUFFIX = r"(\.(gz|bz2|xz))?"
# The first pattern that matches any file is used, which excludes a data set's ontology, schema and README.
_FILE_PATTERNS = (
    r"data\.json",
    r"dialogues(_\d+)?\.json",
    r"(?!readme|schema\.|~\$).*\.(jsonl?|ndjson|[ct]sv|txt|parquet|xlsx)",
)


@dataclass(frozen=True)
class FileSet:
    """The files to read. `includes_id` filters their dialogues, and `split` is one that their reader must select."""

    files: list[File]
    includes_id: Callable[[str], bool] = lambda _: True
    split: str | None = None


def normalize_split(split: str) -> str:
    if split.lower() not in _SPLITS:
        raise InputError(f"unknown split {format_repr(split)}: use train, dev or test")
    return _SPLITS[split.lower()]


@contextmanager
def select_files(path: Path, split: str | None) -> Iterator[FileSet]:
    """Select from a file, a directory or a `.zip` archive, which stays open within the context."""
    with translate_io_errors(path):
        if path == STDIN:
            yield FileSet([path], split=split)
        elif path.is_dir():
            yield _select_from_directory(path, split)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                yield _select_from_archive(archive, path, split)
        elif split and _get_stem(path) == "data":
            yield _select_by_id_lists([path], _list_entries(path.parent), split) or FileSet([path], split=split)
        else:
            yield FileSet([path], split=split)


def _select_from_archive(archive: zipfile.ZipFile, path: Path, split: str | None) -> FileSet:
    file_set = _select_from_directory(zipfile.Path(archive), split)
    members = (archive.getinfo(file.at) for file in file_set.files if isinstance(file, zipfile.Path))
    check_decompressed_size(sum(member.file_size for member in members), path)
    return file_set


def _select_from_directory(directory: File, split: str | None) -> FileSet:
    entries = _list_entries(directory)
    if len(entries) == 1 and entries[0].is_dir() and _get_stem(entries[0]) not in _SPLITS:
        return _select_from_directory(entries[0], split)
    requested_split = split or "test"
    if entries_by_split := {name: entry for entry in entries if (name := _get_entry_split(entry))}:
        if (entry := entries_by_split.get(requested_split)) is None:
            choices = " or ".join(entries_by_split)
            raise InputError(f"{directory}: has no {requested_split} split; choose {choices} with --split")
        return _select_from_directory(entry, None) if entry.is_dir() else FileSet([entry])
    for pattern in _FILE_PATTERNS:
        name_pattern = re.compile(pattern + _COMPRESSION_SUFFIX, re.IGNORECASE)
        if files := [entry for entry in entries if entry.is_file() and name_pattern.fullmatch(entry.name)]:
            return _select_by_id_lists(files, entries, requested_split) or FileSet(files, split=split)
    raise InputError(f"{directory}: has no .json, .jsonl, .csv, .tsv, .txt, .parquet or .xlsx file of dialogues")


def _get_entry_split(entry: File) -> str | None:
    """SGD stores a split in a directory such as `dev`, and TRADE in a file such as `dev_dials.json`."""
    if entry.is_dir():
        return _SPLITS.get(entry.name.lower())
    stem = _get_stem(entry)
    return _SPLITS.get(stem.removesuffix("_dials")) if stem.endswith("_dials") else None


def _select_by_id_lists(files: list[File], siblings: list[File], split: str) -> FileSet | None:
    """MultiWOZ lists the ids of dev and test, one on each line. All other ids are in train."""
    id_lists = {name: entry for entry in siblings for name, stem in _ID_LIST_STEMS.items() if _get_stem(entry) == stem}
    required_splits = list(_ID_LIST_STEMS) if split == "train" else [split]
    if not id_lists:
        return None
    if missing := [name for name in required_splits if name not in id_lists]:
        raise InputError(f"{files[0]}: the list of {missing[0]} ids is not in its directory")
    id_text = "\n".join(read_text(id_lists[name]) for name in required_splits)
    listed_ids = set(map(normalize_dialogue_id, re.findall(r"[\w.-]+", id_text)))
    return FileSet(files, lambda dialogue_id: (dialogue_id in listed_ids) != (split == "train"))


def _list_entries(directory: File) -> list[File]:
    entries: list[File] = [entry for entry in directory.iterdir() if not entry.name.startswith((".", "__MACOSX"))]
    return sorted(entries, key=lambda entry: entry.name)


def _get_stem(file: File) -> str:
    return file.name.partition(".")[0].lower()
