import pytest

from parsingdst import InputError, Schema
from tests.dialogue.example_models import NOW

FIELDS = {"name": {"required": True}, "gift": {"type": "boolean"}, "note": {"required_if": {"gift": "yes"}}}


def load_slots(**slots):
    return Schema.from_dict({"domains": {"order": {"slots": slots}}}, "shop.yaml")


def test_schema_load_multiwoz_has_thirty_described_slots_and_offers_only_names():
    slots = Schema.load("multiwoz").slots
    assert len(slots) == 30
    assert all(slot.description for slot in slots.values())
    assert {name for (_, name), slot in slots.items() if slot.offerable} == {"name"}


def test_schema_load_reads_structured_cases(data):
    schemas = [Schema.load(path) for path in (data / "cases" / "structured").glob("*.yaml")]
    assert any(slot.slots for schema in schemas for slot in schema.slots.values())


@pytest.mark.parametrize(
    ("slot", "message"),
    [
        ({"requierd": True}, "unknown key 'requierd'; did you mean 'required'"),
        ({"type": "int"}, "unknown type 'int'"),
        ({"type": "choice"}, "'values' and 'type: choice' go together"),
        ({"type": "record"}, "'slots' and 'type: record' go together"),
        ({"type": "record", "multiple": False, "slots": FIELDS}, "a record is a list"),
        ({"type": "record", "slots": {"a": {"type": "record", "slots": FIELDS}}}, "records cannot be nested"),
        ({"type": "integer", "min": 5, "max": 1}, "'min' is above 'max', got 5 and 1"),
        ({"multiple": True, "min_items": 3, "max_items": 2}, "'min_items' is above 'max_items'"),
        ({"min": 1}, "type text has no limits, got 1"),
        ({"type": "date", "min": "3/4/2027"}, "YYYY-MM-DD"),
        ({"type": "integer", "min": "today"}, "only a date slot"),
        ({"type": "date", "min": "strat"}, "unknown sibling slot 'strat'; did you mean 'start'"),
        ({"type": "integer", "min": "start"}, "'start' is not a single value of the same type"),
        ({"required_if": {"size": "a"}}, "unknown sibling slot 'size'"),
        ({"required_if": {"start": "blue"}}, "'start' cannot have the value 'blue'"),
        ({"range": True}, "'range' needs one integer, number, date or time"),
        ({"max_items": 2}, "'max_items' needs 'multiple: true'"),
        ({"type": "integer", "max_length": 2}, "'max_length' needs a textual type"),
        ({"type": "integer", "exclusive_min": True}, "'exclusive_min' needs 'min'"),
        ({"type": "integer", "catalog": ["1"]}, "'catalog' needs type text"),
        ({"unit": "kg"}, "'unit'"),
        ({"pattern": "("}, "not a regular expression"),
        ({"type": "choice", "values": ["small"], "aliases": {"tiny": "small"}}, "unknown choice 'tiny'"),
        ({"label": "start"}, "same label"),
    ],
)
def test_schema_from_dict_error_names_slot_and_cause(slot, message):
    with pytest.raises(InputError, match=rf"^shop.yaml: domains.order.slots(?=.*size).*{message}"):
        load_slots(size=slot, start={"type": "date"})


def test_schema_from_dict_rejects_name_with_record_index():
    with pytest.raises(InputError, match="path of a record"):
        load_slots(**{"items[1]": {}})


def test_schema_from_dict_rejects_malformed_locale():
    with pytest.raises(InputError, match=r"^schema: locale: .*'German'"):
        Schema.from_dict({"locale": "German", "domains": {"order": {"slots": {"size": {}}}}})


def test_schema_from_dict_rejects_too_many_slots():
    with pytest.raises(InputError, match="more than 10,000 slots"):
        load_slots(**{f"s{index}": {} for index in range(10_001)})


def test_schema_dump_loads_as_equal_schema():
    schema = load_slots(items={"type": "record", "slots": FIELDS}, day={"type": "date", "min": "today", "range": True})
    assert Schema.load(schema.model_dump(mode="json")) == schema


def test_schema_has_sensitive_slots_includes_record_fields():
    assert not load_slots(items={"type": "record", "slots": FIELDS}).has_sensitive_slots
    assert load_slots(items={"type": "record", "slots": {"pin": {"sensitive": True}}}).has_sensitive_slots
    schema = load_slots(items={"type": "record", "sensitive": True, "slots": FIELDS})
    assert schema.slots["order", "items"].slots["name"].sensitive


def test_schema_select_domains_keeps_schema_order():
    assert list(Schema.load("multiwoz").select_domains(["train", "hotel"]).domains) == ["hotel", "train"]
    with pytest.raises(InputError, match="did you mean 'hotel'"):
        Schema.load("multiwoz").select_domains(["hotels"])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, ["items"]),
        ({"items": "dontcare"}, ["items"]),
        ({"items": [{"name": "a"}, {"gift": True}]}, ["items[2].name", "items[2].note"]),
        ({"items": [{"name": "a", "gift": False}], "tags": ["x"]}, ["tags"]),
        ({"items": [{"name": "a"}], "tags": ["x", "rush"]}, ["phone"]),
    ],
)
def test_domain_find_missing(values, expected):
    domain = load_slots(
        items={"type": "record", "required": True, "slots": FIELDS},
        tags={"multiple": True, "min_items": 2},
        phone={"required_if": {"tags": ["rush", "fragile"]}},
    ).domains["order"]
    assert (domain.find_missing(values), domain.find_violations(values, NOW)) == (expected, {})


def test_domain_read_arguments_without_source_matches_names():
    domain = load_slots(
        items={"type": "record", "slots": FIELDS}, to_city={}, at_date={"type": "date"}, at_time={"type": "time"}
    ).domains["order"]
    arguments = {"items": [{"name": "a", "sku": 1, "note": None}], "to": {"city": "Oslo"}, "at": "2031-03-04T09:00"}
    assert domain.read_arguments(arguments | {"id": 7}) == {
        "items": [{"name": "a"}],
        "to_city": "Oslo",
        "at_date": "2031-03-04",
        "at_time": "09:00",
    }
