import json

import pytest

from parsingdst.dialogue.schema_sources import load_schema, load_tool, merge_schemas
from parsingdst.errors import InputError
from tests.dialogue.example_models import Address, PlaceOrder

DATA = {"domains": {"order": {"slots": {"size": {"type": "choice", "values": ["S", "L"], "required": True}}}}}
YAML = "domains:\n  order:\n    slots:\n      size: {type: choice, values: [S, L], required: true}\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.yaml", YAML),
        ("s.yml", "\ufeff---\r\n" + YAML.replace("\n", "\r\n\r\n") + "---\r\n"),
        ("s.yaml", YAML.replace("domains", "Domains").replace("type: choice", "TYPE: Choice").replace("true", "Yes")),
        ("s.yaml", YAML + "    description:\n    label: null\n"),
        ("s.json", "\ufeff" + json.dumps(DATA, indent="\t")),
        ("s", DATA),
    ],
)
def test_load_schema_reads_equivalent_forms_alike(write_file, name, content):
    assert load_schema(write_file(content, name)) == load_schema(DATA)


def test_load_schema_accepts_schema_and_built_in_name():
    schema = load_schema("multiwoz")
    assert load_schema(schema) is schema
    assert len(schema.slots) == 30


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("s.yaml", YAML + "Domains: {}", "the key 'domains' is given twice"),
        ("s.yaml", "some words", "expected a mapping with 'domains'"),
        ("s.yaml", YAML.replace("required", "requird"), "did you mean 'required'"),
        ("s.json", [{"service_name": "Inns_1"}], "item 1: needs the key 'slots'"),
        ("s.json", [1], "item 1: expected a pydantic model, a tool or an SGD service"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_load_schema_error_names_file_and_cause(write_file, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load_schema(write_file(content, name))


def test_load_schema_parses_yaml_strings_by_slot_type(write_file):
    text = """
    locale: de-DE
    domains:
      order:
        slots:
          at: {type: time, min: 9:30}
          items:
            Type: Record
            max_items: 010
            slots:
              gift: {TYPE: Boolean}
              note: {required_if: {gift: yes}, catalog: notes.txt}
    """
    write_file("Enjoy", "notes.txt")
    schema = load_schema(write_file(text, "s.yaml"))
    items = schema.slots["order", "items"]
    assert (schema.locale, schema.slots["order", "at"].min, items.max_items) == ("de-DE", "09:30", 10)
    assert (items.slots["note"].required_if, items.slots["note"].catalog) == ({"gift": (True,)}, ("Enjoy",))


def test_load_schema_accepts_list_of_classes_as_domains():
    schema = load_schema({"name": "shop", "locale": "en-GB", "domains": [PlaceOrder, Address]})
    assert (schema.name, schema.locale, list(schema.domains)) == ("shop", "en-GB", ["place_order", "address"])


def test_load_schema_accepts_python_reference(write_file):
    path = write_file("from pydantic import BaseModel\nclass Call(BaseModel):\n    minutes: int\n", "models.py")
    assert list(load_schema(f"{path}:Call").slots) == [("call", "minutes")]


def test_load_tool_returns_none_without_arguments():
    assert load_tool({"name": "ping", "inputSchema": {"type": "object", "properties": {}}}) is None


def test_merge_schemas_rejects_different_locales():
    german, british = (load_tool({"title": tag, "locale": tag, "properties": {"a": {}}}) for tag in ("de", "en"))
    assert merge_schemas([german, load_tool(Address)]).locale == "de"
    with pytest.raises(InputError, match="one locale, got de and en"):
        merge_schemas([german, british])
