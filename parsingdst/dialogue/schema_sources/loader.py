"""Dispatch on the type of a schema source."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from parsingdst.dialogue.schema import Schema, SchemaSource, ToolSource
from parsingdst.dialogue.schema_sources.class_validation import ClassValidator
from parsingdst.dialogue.schema_sources.normalization import normalize_schema_keys
from parsingdst.dialogue.schema_sources.sgd import convert_sgd_service
from parsingdst.dialogue.schema_sources.tool_domains import build_tool_domain
from parsingdst.dialogue.schema_sources.tools import is_tool
from parsingdst.errors import InputError
from parsingdst.file_io.python_objects import is_object_reference, load_object
from parsingdst.file_io.text import format_repr, get_file_name
from parsingdst.file_io.yaml_loader import read_document

# A `Turn` has no schema, so `as_model` looks up here which tools have a class as their `args_schema`.
_domain_names_by_class: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


def load_schema(source: SchemaSource) -> Schema:
    """Load "multiwoz", a YAML or JSON file, a mapping, or one or more pydantic models, tools or functions."""
    if isinstance(source, Schema):
        return source
    if isinstance(source, str) and source.lower() == "multiwoz":
        return _load_multiwoz()
    if isinstance(source, str) and is_object_reference(source):
        loaded = load_object(source)
        return loaded if isinstance(loaded, Schema) else _load_data(loaded, source, Path())
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return _load_data(read_document(path), get_file_name(path), path.parent)
    return _load_data(source, "schema", Path())


def load_tool(tool: ToolSource, source_name: str = "schema", directory: Path = Path()) -> Schema | None:
    """Return a schema with the one domain of `tool`, or None if it has no argument to track.

    Args:
        tool: A class, a typed function, a LangChain or MCP tool, or a tool's JSON definition.
        source_name: The prefix of an error message.
        directory: The directory that catalog files are relative to.

    Raises:
        InputError: `tool` is unreadable, or has a constraint that cannot be enforced.
    """
    if not is_tool(tool):
        raise InputError(f"{source_name}: expected a pydantic model, a tool or an SGD service, got {format_repr(tool)}")
    if (loaded := build_tool_domain(tool, source_name, directory)) is None:
        return None
    if isinstance(validator := loaded.source.validator, ClassValidator):
        _domain_names_by_class.setdefault(validator.model_class, set()).add(loaded.name)
    return Schema(locale=loaded.locale, domains={loaded.name: loaded.domain})


def merge_schemas(schemas: Iterable[Schema], source_name: str = "schema") -> Schema:
    """Return one schema with the domains of all `schemas`, whose names must differ and whose locales must agree."""
    domains, locales = {}, set[str]()
    for schema in schemas:
        for name, domain in schema.domains.items():
            if name in domains:
                raise InputError(f"{source_name}: two domains are named {format_repr(name)}")
            domains[name] = domain
        locales.update(filter(None, [schema.locale]))
    if not domains:
        raise InputError(f"{source_name}: lists nothing that has an argument or a field to track")
    if len(locales) > 1:
        raise InputError(f"{source_name}: a schema has one locale, got {' and '.join(sorted(locales))}")
    return Schema.from_dict({"locale": next(iter(locales), None), "domains": domains}, source_name)


def get_loaded_domain_names(model_class: Any) -> set[str]:
    """Return the names of the domains that this process has loaded from `model_class`."""
    return set(_domain_names_by_class.get(model_class, ()))


@cache
def _load_multiwoz() -> Schema:
    return load_schema(Path(__file__).parents[1] / "multiwoz.yaml")


def _load_data(data: Any, source_name: str, directory: Path) -> Schema:
    if is_tool(data):
        return merge_schemas(filter(None, [load_tool(data, source_name, directory)]), source_name)
    if isinstance(data, list | tuple):
        return _load_items(data, source_name, directory)
    if not isinstance(data, Mapping):
        raise InputError(
            f"{source_name}: expected a mapping with 'domains', or pydantic models or tools, got {format_repr(data)}"
        )
    if isinstance(data.get("tools"), list) and "domains" not in data:  # the result of MCP's `tools/list`
        return _load_items(data["tools"], source_name, directory)
    keys = normalize_schema_keys(data, source_name, directory)
    if isinstance(keys.get("domains"), list | tuple):
        listed = _load_items(keys["domains"], source_name, directory)
        keys = {"locale": listed.locale, **keys, "domains": listed.domains}
    return Schema.from_dict(keys, source_name)


def _load_items(items: Sequence[Any], source_name: str, directory: Path) -> Schema:
    schemas = []
    for number, item in enumerate(items, 1):
        location = f"{source_name}, item {number}"
        if isinstance(item, Mapping) and "service_name" in item:
            schemas.append(convert_sgd_service(item, location))
        else:
            schemas.append(load_tool(item, location, directory))
    return merge_schemas(filter(None, schemas), source_name)
