"""Normalize a schema's plain data before validation: the case of keywords, empty keys, and catalog files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from parsingdst.dialogue.schema_sources.catalogs import read_catalog
from parsingdst.errors import InputError
from parsingdst.file_io.text import format_repr


def normalize_schema_keys(data: Mapping[str, Any], source_name: str, directory: Path) -> Any:
    """Return a normalized copy of `data`. A part that is not a mapping is left for validation to report."""
    schema = _normalize_keys(data, source_name)
    if isinstance(domains := schema.get("domains"), Mapping):
        schema["domains"] = {
            name: _normalize_part(domain, name, f"{source_name}: {name}", directory) for name, domain in domains.items()
        }
    return schema


def _normalize_part(part: Any, name: str, location: str, directory: Path) -> Any:
    """Normalize a domain or a slot, and the slots in it."""
    if not isinstance(part, Mapping):
        return part
    keys = _normalize_keys(part, location)
    if isinstance(keys.get("type"), str):
        keys["type"] = keys["type"].strip().lower()
    if isinstance(keys.get("catalog"), str | os.PathLike):
        try:
            keys["catalog"] = read_catalog(directory / keys["catalog"], name)
        except InputError as error:
            raise InputError(f"{location}: catalog {error}") from None
    if isinstance(slots := keys.get("slots"), Mapping):
        keys["slots"] = {key: _normalize_part(slot, key, f"{location}.{key}", directory) for key, slot in slots.items()}
    return keys


def _normalize_keys(part: Mapping[str, Any], location: str) -> dict[str, Any]:
    """Lower-case the keys of `part`, and drop those whose value is None."""
    keys = [str(key).strip().lower() for key in part]
    if len(set(keys)) < len(keys):
        raise InputError(f"{location}: the key {format_repr(max(keys, key=keys.count))} is given twice")
    return {key: value for key, value in zip(keys, part.values(), strict=True) if value is not None}
