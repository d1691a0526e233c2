"""Describe a class, a typed function, a tool or a tool's JSON definition by a name and a JSON Schema."""

import inspect
from annotationlib import Format
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, get_origin, get_type_hints

from pydantic.alias_generators import to_snake
from pydantic.fields import FieldInfo

from parsingdst.dialogue.schema_sources.class_schema import generate_json_schema
from parsingdst.dialogue.schema_sources.references import Node

# The key of the arguments' JSON Schema in the definitions of OpenAI, Anthropic, MCP and Gemini.
_ARGUMENT_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema")
_WRAPPER_KEYS = ("function", "toolSpec")


class ToolDescription(NamedTuple):
    """One domain, before its slots are derived."""

    name: str
    description: str
    json_schema: Node
    model_class: Any = None  # the class that validates the arguments, if there is one


def is_tool(source: object) -> bool:
    """Return whether `source` describes one domain. A provider's built-in tool, which has no arguments, does not."""
    if isinstance(source, Mapping):
        keys = (*_ARGUMENT_KEYS, *_WRAPPER_KEYS, "properties", "$ref", "allOf", "anyOf", "oneOf")
        return any(key in source for key in keys)
    return (
        is_class(source)
        or inspect.isroutine(source)
        or hasattr(type(source), "tool_call_schema")
        or isinstance(getattr(source, "input_schema", None), Mapping)
    )


def is_class(source: object) -> bool:
    """Return whether `source` is a class, or a generic class with its type arguments."""
    return inspect.isclass(get_origin(source) or source)


def describe_tool(tool: Any) -> ToolDescription:
    """Return the description of a `tool` for which `is_tool` is true."""
    if isinstance(tool, Mapping):
        return _describe_definition(tool)
    if is_class(tool):
        json_schema = generate_json_schema(tool)
        root = json_schema.get("$defs", {}).get(json_schema.get("$ref", "").rpartition("/")[2], json_schema)
        return ToolDescription(
            to_snake(tool.__name__.partition("[")[0]), root.get("description", ""), json_schema, tool
        )
    if not inspect.isroutine(tool) and not hasattr(type(tool), "tool_call_schema"):  # MCP's `Tool`
        return ToolDescription(tool.name, tool.description or "", tool.input_schema)
    return _describe_langchain_tool(tool)


def split_docstring(docstring: str) -> tuple[str, dict[str, str]]:
    """Return the prose of `docstring`, and the description of each parameter or attribute that it documents."""
    import docstring_parser

    parsed = docstring_parser.parse(docstring)
    parameters = {item.arg_name: " ".join(item.description.split()) for item in parsed.params if item.description}
    return " ".join((parsed.description or "").split()), parameters


def _describe_langchain_tool(tool: Any) -> ToolDescription:
    from langchain_core.tools import StructuredTool, Tool  # slow to import, and no other source needs it

    if inspect.isroutine(tool):
        tool = StructuredTool.from_function(tool, description=inspect.getdoc(tool) or "")
    if isinstance(tool, Tool) and tool.args_schema is None:  # it takes one unnamed string
        return ToolDescription(tool.name, tool.description, {"type": "object"})
    visible_schema = tool.tool_call_schema  # without the arguments that the agent injects
    if isinstance(visible_schema, Mapping):
        return ToolDescription(tool.name, tool.description, visible_schema)
    model_class = tool.get_input_schema()  # unlike `tool_call_schema`, it has the validators
    json_schema = generate_json_schema(model_class, visible_schema.model_fields)
    if inspect.isroutine(function := getattr(tool, "func", None) or getattr(tool, "coroutine", None)):
        _apply_signature(json_schema.get("properties", {}), function)
    return ToolDescription(tool.name, tool.description, json_schema, model_class)


def _describe_definition(definition: Mapping[str, Any]) -> ToolDescription:
    definition = next((definition[key] for key in _WRAPPER_KEYS if key in definition), definition)
    json_schema = next((definition[key] for key in _ARGUMENT_KEYS if definition.get(key)), definition)
    json_schema = json_schema.get("json", json_schema)  # Bedrock
    if "name" not in definition and "title" not in definition:
        raise ValueError("a tool definition needs a 'name', and a JSON Schema a 'title'")
    name = str(definition["name"]) if "name" in definition else "_".join(to_snake(definition["title"]).split())
    return ToolDescription(name, definition.get("description") or "", json_schema)


def _apply_signature(properties: dict[str, Any], function: Any) -> None:
    """Remove `*args` and `**kwargs`, and restore the `examples` and `json_schema_extra` that LangChain drops."""
    hints = {}
    with suppress(NameError):  # a tool with its own `args_schema` may have annotations that cannot be evaluated
        hints = get_type_hints(function, include_extras=True)
    for name, parameter in inspect.signature(function, annotation_format=Format.STRING).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            properties.pop(name, None)
        node = properties.get(name, {})
        for field in (*getattr(hints.get(name), "__metadata__", ()), parameter.default):
            if isinstance(field, FieldInfo):
                node.update({"examples": field.examples} if field.examples else {})
                node.update(field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {})
