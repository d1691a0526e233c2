"""The JSON Schema of a class, with the limits and annotations that pydantic's own generator omits."""

import re
from collections.abc import Collection
from typing import Any, override

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import to_jsonable_python

from parsingdst.dialogue.schema_sources.json_schema import ALTERNATIVE_KEYS
from parsingdst.dialogue.schema_sources.references import OPAQUE_NODE
from parsingdst.dialogue.value_types import TODAY, normalize_text


def generate_json_schema(model_class: Any, tool_fields: Collection[str] | None = None) -> dict[str, Any]:
    """Return the JSON Schema of the input of `model_class`.

    Args:
        model_class: A class that pydantic can validate.
        tool_fields: For a tool's `args_schema`, the fields that are not injected. LangChain names them without aliases.
    """
    adapter = TypeAdapter(model_class)
    adapter.rebuild(raise_errors=True)
    return _SlotSchemaGenerator(model_class.__name__, tool_fields).generate(adapter.core_schema)


class _SlotSchemaGenerator(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "skipped-discriminator", "non-serializable-default"}  # noqa: RUF012

    def __init__(self, root_name: str, tool_fields: Collection[str] | None) -> None:
        super().__init__()
        self._root_name, self._tool_fields = root_name, tool_fields

    @override
    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return dict(OPAQUE_NODE)

    @override
    def model_fields_schema(self, schema: Any) -> JsonSchemaValue:
        fields = schema["fields"]
        if self._tool_fields is not None and schema.get("model_name") == self._root_name:
            visible = {name: {**fields[name], "validation_alias": name} for name in fields if name in self._tool_fields}
            schema = {**schema, "fields": visible}
        node = super().model_fields_schema(schema)
        alternatives: dict[str, str] = {}
        for name, field in fields.items():
            alias = field.get("validation_alias") or []
            keys = (
                [name, alias]
                if isinstance(alias, str)
                else [name, *(path[0] for path in alias if isinstance(path, list) and len(path) == 1)]
            )
            if key := next((key for key in keys if key in node["properties"]), None):
                alternatives |= {other: key for other in keys if other != key}
        return node | {ALTERNATIVE_KEYS: alternatives} if alternatives else node

    @override
    def dataclass_args_schema(self, schema: Any) -> JsonSchemaValue:
        fields = [field for field in schema["fields"] if field.get("init") is not False]
        return super().dataclass_args_schema(schema | {"fields": fields})

    @override
    def str_schema(self, schema: Any) -> JsonSchemaValue:
        node = super().str_schema(schema)
        if isinstance(pattern := schema.get("pattern"), re.Pattern) and pattern.flags != re.UNICODE:
            del node["pattern"]  # its text lacks the flags, so only the class can match it
        return node

    @override
    def enum_schema(self, schema: Any) -> JsonSchemaValue:
        """A member's name is an alias of its value: `ECONOMY = "Y"`."""
        aliases = {
            str(member.value): [member.name.lower().replace("_", " ")]
            for member in schema["members"]
            if member.value != "" and type(member.value) in (str, int)
            if normalize_text(member.name) != normalize_text(str(member.value))
        }
        return super().enum_schema(schema) | ({"aliases": aliases} if aliases else {})

    @override
    def json_or_python_schema(self, schema: Any) -> JsonSchemaValue:
        """`Secret[T]`, unlike `SecretStr`, can be recognized only by its serializer."""
        serializer = schema.get("serialization", {}).get("function")
        is_secret = getattr(serializer, "__name__", "").startswith("_serialize_secret")
        return super().json_or_python_schema(schema) | ({"sensitive": True} if is_secret else {})

    @override
    def date_schema(self, schema: Any) -> JsonSchemaValue:
        return super().date_schema(schema) | _get_limits(schema)

    @override
    def time_schema(self, schema: Any) -> JsonSchemaValue:
        return super().time_schema(schema) | _get_limits(schema)

    @override
    def datetime_schema(self, schema: Any) -> JsonSchemaValue:
        return super().datetime_schema(schema) | _get_limits(schema)

    @override
    def timedelta_schema(self, schema: Any) -> JsonSchemaValue:
        return {"type": "string", "format": "duration"} | _get_limits(schema)


def _get_limits(schema: Any) -> dict[str, Any]:
    limits = {key: to_jsonable_python(schema[key]) for key in ("ge", "gt", "le", "lt") if key in schema}
    return limits | {"past": {"lt": TODAY}, "future": {"gt": TODAY}, None: {}}[schema.get("now_op")]
