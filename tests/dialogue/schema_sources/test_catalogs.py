import pytest

from parsingdst.dialogue.schema_sources import load_schema, with_multiwoz_catalogs
from parsingdst.errors import InputError


@pytest.fixture
def load_slot(write_file):
    """Load a schema file with one slot, named `doctor`, and return the slot."""
    return lambda keys: load_schema(write_file(f"domains: {{d: {{slots: {{doctor: {keys}}}}}}}", "s.yaml")).slots[
        "d", "doctor"
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.txt", "\ufeffAsh, Jo\r\n\r\n Noël \r\nNoël"),
        ("c.json", ["Ash, Jo", "Noël"]),
        ("c.txt", "Ash,\u00a0Jo\nNoe\u0308l"),
        ("c.json", [{"name": "Ash, Jo"}, {"name": "x", "Doctor": "Noël"}]),
        ("c.yaml", "- Ash, Jo\n- Noël"),
        ("c.csv", '"Ash, Jo"\nNoël\n'),
        ("c.csv", "Staff list\n\nRoom;Doctor\n1;Ash, Jo\n;\n2;Noël\n"),
    ],
)
def test_read_catalog_path_is_relative_to_schema_file(write_file, load_slot, name, content):
    write_file(content, f"lists/{name}")
    assert load_slot(f"{{catalog: lists/{name}}}").catalog == ("Ash, Jo", "Noël")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("other.txt", "", "No such file"),
        ("c.txt", "\n", "contains no values"),
        ("c.json", {"a": 1}, "expected a list"),
        ("c.json", [{"a": 1}], "a record with 'doctor' or 'name'"),
        ("c.csv", "a,b\n1,2\n", "name a column 'doctor' or 'name'"),
    ],
)
def test_read_catalog_error_names_slot_and_cause(write_file, load_slot, name, content, cause):
    with pytest.raises(InputError, match=f"s.yaml: d.doctor: catalog .*{cause}"):
        load_slot(f"{{catalog: c{write_file(content, name).suffix}}}")


def test_with_multiwoz_catalogs_adds_database_values(write_file, tmp_path):
    for table in ("attraction", "hotel", "restaurant"):
        write_file([{"name": f"one {table}", "food": "thai"}], f"{table}_db.json")
    write_file([{"departure": "york", "destination": "bath"}] * 2, "train_db.json")
    schema = with_multiwoz_catalogs(load_schema("multiwoz"), tmp_path)
    assert schema.slots["taxi", "departure"].catalog == ("one attraction", "one hotel", "one restaurant")
    assert schema.slots["train", "destination"].catalog == ("bath",)
    assert schema.slots["restaurant", "food"].catalog == ("thai",)
    assert schema.slots["hotel", "area"] == load_schema("multiwoz").slots["hotel", "area"]
    assert not load_schema("multiwoz").slots["hotel", "name"].catalog
    with pytest.raises(InputError, match="fits no slot"):
        with_multiwoz_catalogs(load_schema({"domains": {"order": {"slots": {"size": {}}}}}), tmp_path)
