import pytest
from mcp.types import Tool

from parsingdst.dialogue.schema_sources import load_schema
from parsingdst.dialogue.slot_types import SLOT_TYPES, SlotType, get_validation_error
from parsingdst.errors import InputError
from tests.dialogue.example_models import NOW

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
ARGUMENTS = {"type": "object", "properties": {"city": TEXT}, "required": ["city"]}


def load_domain(properties, **keywords):
    definition = {"name": "task", "inputSchema": {"type": "object", "properties": properties, **keywords}}
    return load_schema(definition).domains["task"]


def dump_slots(properties, **keywords):
    return load_domain(properties, **keywords).model_dump(exclude_defaults=True)["slots"]


def is_valid_value(node, value):
    domain = load_domain({"field": node})
    return not get_validation_error(domain.slots["field"], value) and not domain.find_violations({"field": value}, NOW)


@pytest.mark.parametrize(
    "source",
    [
        {"name": "find", "inputSchema": ARGUMENTS, "outputSchema": {"properties": {"other": TEXT}}},
        {"tools": [{"name": "find", "inputSchema": ARGUMENTS}, {"name": "ping", "inputSchema": {"type": "object"}}]},
        Tool(name="find", input_schema=ARGUMENTS),
        {"name": "find", "input_schema": ARGUMENTS},
        {"type": "function", "function": {"name": "find", "parameters": ARGUMENTS}},
        {"type": "function", "name": "find", "parameters": ARGUMENTS},
        {"toolSpec": {"name": "find", "inputSchema": {"json": ARGUMENTS}}},
        {"title": "Find", **ARGUMENTS},
        {"title": "Find", "$ref": "#/definitions/a", "definitions": {"a": ARGUMENTS}},
    ],
)
def test_load_schema_accepts_tool_definition_format(source):
    assert load_schema(source).model_dump(exclude_defaults=True) == {
        "domains": {"find": {"slots": {"city": {"required": True}}}}
    }


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ({"type": ["integer", "null"], "minimum": 1, "maximum": 2**53 - 1}, {"type": "integer", "min": 1}),
        (
            {"type": "number", "minimum": 0, "exclusiveMinimum": True},
            {"type": "number", "min": 0, "exclusive_min": True},
        ),
        ({"enum": ["a", "b", None]}, {"type": "choice", "values": ("a", "b")}),
        ({"oneOf": [{"const": "a", "title": "A"}, {"const": "b"}]}, {"type": "choice", "values": ("a", "b")}),
        ({"allOf": [INTEGER, {"minimum": 2}]}, {"type": "integer", "min": 2}),
        ({"anyOf": [TEXT, {"type": "array", "items": TEXT}]}, {"multiple": True}),
        ({"type": "string", "format": "email"}, {"type": "email"}),
        ({"type": "string", "format": "password"}, {"sensitive": True}),
        ({"type": "string", "format": "date", "formatMinimum": "2031-01-01"}, {"type": "date", "min": "2031-01-01"}),
        ({"type": "array", "items": TEXT, "minItems": 2}, {"multiple": True, "min_items": 2}),
        ({"type": "INTEGER", "maximum": None, "enum": None, "description": None}, {"type": "integer"}),
        (True, {}),
    ],
)
def test_convert_json_schema_property(node, expected):
    assert dump_slots({"field": node}) == {"field": expected}


def test_convert_json_schema_follows_references_through_arrays_and_escapes():
    properties = {
        "a/b": {"anyOf": [INTEGER, {"type": "null"}]},
        "pair": {"type": "array", "items": [{"$ref": "#/properties/a~1b/anyOf/0"}, TEXT]},
        "copy": {"$ref": "#/properties/pair/items/0"},
    }
    integer = {"type": "integer"}
    assert dump_slots(properties) == {"a/b": integer, "pair_1": integer, "pair_2": {}, "copy": integer}
    domain = load_domain(properties)
    assert domain.read_arguments({"pair": [1, "x"]}) == {"pair_1": 1, "pair_2": "x"}
    assert domain.find_violations({"pair_1": 1, "pair_2": "x"}, NOW) == {}


def test_convert_json_schema_stops_at_recursion(caplog):
    node = {"properties": {"text": TEXT, "replies": {"type": "array", "items": {"$ref": "#/$defs/node"}}}}
    definitions = {"node": node, "loop": {"$ref": "#/$defs/loop"}, "list": {"items": {"$ref": "#/$defs/list"}}}
    properties = {name: {"$ref": f"#/$defs/{name}"} for name in definitions} | {"parent": {"$ref": "#"}}
    assert dump_slots(properties, **{"$defs": definitions}) == {"node_text": {}}
    assert all(f"task.{path} is not tracked" in caplog.text for path in ("node.replies", "loop", "list", "parent"))


def test_convert_json_schema_keeps_top_level_name_on_collision():
    domain = load_domain({"start": {"type": "string", "format": "date-time"}, "start_date": TEXT})
    assert domain.slots["start_date_2"].description == "(date of start)"
    assert domain.read_arguments({"start": "2031-03-04T09:00:00", "start_date": "x"}) == {
        "start_date_2": "2031-03-04",
        "start_time": "09:00",
        "start_date": "x",
    }


def test_convert_json_schema_separates_branch_properties_of_different_types():
    branches = [
        {"properties": {"by": {"const": tag}, "value": node}, "required": ["by", "value"]}
        for tag, node in (("name", TEXT), ("number", INTEGER))
    ]
    assert dump_slots({}, oneOf=branches) == {
        "by": {"type": "choice", "values": ("name", "number"), "required": True},
        "value": {"required_if": {"by": ("name",)}},
        "value_2": {"type": "integer", "required_if": {"by": ("number",)}},
    }
    assert load_domain({}, oneOf=branches).read_arguments({"by": "number", "value": 3}) == {
        "by": "number",
        "value_2": 3,
    }


def test_convert_json_schema_uses_registered_slot_type(monkeypatch):
    class ColorType(SlotType):
        name, example_value = "color", "#ff0000"

    monkeypatch.setitem(SLOT_TYPES, "color", ColorType())
    assert dump_slots({"field": {"type": "string", "format": "color"}}) == {"field": {"type": "color"}}


@pytest.mark.parametrize(
    ("node", "valid", "invalid"),
    [
        ({"pattern": "@"}, "a@b", "ab"),
        ({"pattern": "^a|b$"}, "ax", "xa"),
        ({"pattern": "^(a|b)"}, "bx", "xb"),
        ({"pattern": r"^\p{L}+$"}, "Zoë", "R2"),
        ({"pattern": r"^(?<area>\d{3})-[\w-.]+$"}, "555-a.b", "55-a"),
        ({"pattern": r"^(?!\.)(?!.*\.\.)[a-z.]+$"}, "a.b", "a..b"),
        ({"pattern": r"^(?<x>[^])\k<x>(?<!z)$"}, "aa", "zz"),
        ({"pattern": r"^(a|aa)+\1$"}, "aa", "a" * 200 + "b"),
        ({"pattern": "^([A-Za-z]+ ?)+$"}, "Ada Park", "Christopher Alexander Montgomery-Smith"),
        ({"type": "number", "multipleOf": 0.01}, 19.99, 19.995),
        ({"type": "number", "exclusiveMinimum": 0}, 0.1, 0),
        ({"type": "string", "not": {"const": "root"}}, "ada", "root"),
        ({"type": "string", "format": "ipv4"}, "192.0.2.1", "192.0.2"),
        ({"anyOf": [{"type": "integer", "maximum": 3}, {"type": "integer", "minimum": 9}]}, 9, 5),
        ({"anyOf": [INTEGER, {"const": "all"}]}, "3", "some"),
    ],
)
def test_json_schema_constraint_is_enforced(node, valid, invalid):
    assert is_valid_value(node, valid)
    assert not is_valid_value(node, invalid)


@pytest.mark.parametrize(
    "keywords",
    [
        {"dependentRequired": {"a": ["b"]}},
        {"dependencies": {"a": ["b"]}},
        {"if": {"properties": {"a": {"const": "x"}}}, "then": {"required": ["b"]}},
        {"anyOf": [{"required": ["b"]}, {"required": ["b", "c"]}]},
    ],
)
def test_find_missing_follows_conditional_keywords(keywords):
    domain = load_domain({"a": TEXT, "b": TEXT, "c": TEXT}, **keywords)
    assert (domain.find_missing({"a": "x"}), domain.find_violations({"a": "x"}, NOW)) == (["b"], {})
    assert domain.find_missing({"a": "x", "b": "y"}) == []


def test_find_violations_ignores_pattern_of_timestamp_and_null_of_strict_mode():
    properties = {
        "at": {"type": "string", "format": "date-time", "pattern": "Z$"},
        "note": {"type": ["string", "null"]},
    }
    domain = load_domain(properties, required=["at", "note"], additionalProperties=False)
    values = {"at_date": "2031-03-04", "at_time": "09:00"}
    assert (domain.find_missing(values), domain.find_violations(values, NOW)) == ([], {})


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"$ref": "#/$defs/absent"}, "names nothing in this document"),
        ({"$ref": "other.json"}, "names nothing in this document"),
        ({"pattern": "("}, "not a regular expression"),
        ({"type": "str"}, r"not a valid JSON Schema at \$.properties.field.type"),
        ({"type": "integer", "range": True}, "'range' needs two numbers"),
        ({"type": "string", "format": "duration", "unit": "months"}, "the unit of a duration"),
    ],
)
def test_load_schema_rejects_unenforceable_definition(node, message):
    with pytest.raises(InputError, match=f"cannot read task as a domain .*{message}"):
        load_domain({"field": node})


def test_load_schema_rejects_exponential_references():
    definitions = {
        f"n{depth}": {"properties": {f"p{index}": {"$ref": f"#/$defs/n{depth + 1}"} for index in range(30)}}
        for depth in range(6)
    }
    with pytest.raises(InputError, match="more than 10,000 slots"):
        load_domain({"field": {"$ref": "#/$defs/n0"}}, **{"$defs": definitions | {"n6": TEXT}})
