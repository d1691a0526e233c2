"""Build the domain of one class, function or tool."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from parsingdst.dialogue.schema import Domain, Schema
from parsingdst.dialogue.schema_sources.bound_source import ArgumentValidator, BoundSource
from parsingdst.dialogue.schema_sources.class_validation import ClassValidator
from parsingdst.dialogue.schema_sources.json_schema import convert_json_schema
from parsingdst.dialogue.schema_sources.normalization import normalize_schema_keys
from parsingdst.dialogue.schema_sources.references import normalize_dialect
from parsingdst.dialogue.schema_sources.tools import ToolDescription, describe_tool, is_class, split_docstring
from parsingdst.errors import InputError

_UNTRACKED_KINDS = "an open mapping, a recursive or arbitrary class, or records inside a record"


_log = logging.getLogger(__name__)


class ToolDomain(NamedTuple):
    """The result of `build_tool_domain`."""

    name: str
    domain: Domain
    source: BoundSource
    locale: str | None


def build_tool_domain(
    tool: Any, source_name: str, directory: Path = Path(), *, log_untracked: bool = True
) -> ToolDomain | None:
    """Return the domain of `tool`, or None if it has nothing to track. Catalog files are relative to `directory`."""
    name = getattr(tool, "name", None) or getattr(tool, "__name__", "the tool")
    try:
        description = describe_tool(tool)
        name = description.name
        return _build_domain(description, is_class(tool), log_untracked, source_name, directory)
    except InputError:
        raise
    except Exception as error:  # introspection runs the tool's own code, and a definition may have any shape
        cause = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{source_name}: cannot read {name} as a domain ({cause.partition('\n')[0]})") from None


def _build_domain(
    tool: ToolDescription, needs_instance: bool, log_untracked: bool, source_name: str, directory: Path
) -> ToolDomain | None:
    if tool.model_class is None:
        tool = tool._replace(json_schema=normalize_dialect(tool.json_schema))
    validator = _create_validator(tool)
    slots, binding, untracked = convert_json_schema(tool.json_schema)
    for path, is_required in untracked.items():
        if is_required and needs_instance:
            raise ValueError(f"no slot can store the required field {path!r}, {_UNTRACKED_KINDS}; give it a default")
        if log_untracked:
            _log.warning("%s.%s is not tracked: no slot can store %s", tool.name, path, _UNTRACKED_KINDS)
    if binding is None or not slots:
        return None
    description, parameter_descriptions = split_docstring(tool.description)
    for key, binding_of_key in getattr(binding, "properties", {}).items():
        for slot_name in binding_of_key.slot_names if key in parameter_descriptions else ():
            slots[slot_name].setdefault("description", parameter_descriptions[key])
    data = {
        "locale": tool.json_schema.get("locale"),
        "domains": {tool.name: {"description": description, "slots": slots}},
    }
    schema = Schema.from_dict(normalize_schema_keys(data, source_name, directory), source_name)
    domain = schema.domains[tool.name]
    source = BoundSource(domain.slots, binding, validator)
    return ToolDomain(tool.name, domain.bind_source(source), source, schema.locale)


def _create_validator(tool: ToolDescription) -> ArgumentValidator:
    if tool.model_class is not None:
        return ClassValidator(tool.model_class)
    from parsingdst.dialogue.schema_sources.json_validation import JsonSchemaValidator  # jsonschema is slow to import

    return JsonSchemaValidator(tool.json_schema)
