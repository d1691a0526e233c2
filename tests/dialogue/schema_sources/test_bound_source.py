import datetime as dt
import pickle
import re
from typing import Annotated, Literal

import pytest
from langchain.tools import ToolRuntime, tool
from pydantic import AfterValidator, BaseModel, Field, FutureDatetime, HttpUrl, create_model, model_validator

from parsingdst import Schema
from tests.dialogue.example_models import NOW, Address, BookFlight, FileClaim, PlaceOrder


def load_domain(source):
    [domain] = Schema.load(source).domains.values()
    return domain


def create_checked_model(check, **fields):
    """Return a model whose validator fails with "invalid" unless `check(instance)` is true."""

    def validate_model(self):
        if not check(self):
            raise ValueError("invalid")
        return self

    return create_model(
        "Task", __validators__={"validate_model": model_validator(mode="after")(validate_model)}, **fields
    )


ADA = {"fullName": "Ada Park", "birthDate": "1990-01-01"}


@pytest.mark.parametrize(
    ("model_class", "values", "expected"),
    [
        (PlaceOrder, {}, {}),
        (PlaceOrder, {"tip": 0.7}, {"tip": "multiple of 0.5"}),
        (PlaceOrder, {"items": [{"kind": "drink", "quantity": 12}]}, {}),
        (PlaceOrder, {"items": [{}, {"kind": "pizza", "quantity": 12}]}, {"items[2].quantity": "less than or equal"}),
        (PlaceOrder, {"items": [{"kind": "pizza", "size": "can"}]}, {"items[1].size": "'small' or 'large'"}),
        (BookFlight, {"departure": "2031-03-03"}, {"departure": "in the future"}),
        (BookFlight, {"passengers": [{"birthDate": "2031-03-02"}]}, {}),
        (BookFlight, {"passengers": [{"birthDate": "2031-03-03"}]}, {"passengers[1].birthDate": "in the past"}),
        (BookFlight, {"returnDate": "2031-04-01"}, {}),
        (BookFlight, {"departure": "2031-04-02", "returnDate": "2031-04-01"}, {"returnDate": "before the departure"}),
        (BookFlight, {"departure": "2031-01-01", "returnDate": "2031-04-01"}, {"departure": "in the future"}),
        (BookFlight, {"trip": "one way", "cabin": "F", "passengers": [ADA] * 3}, {"": "^first class has two seats$"}),
        (BookFlight, {"email": "ada@example"}, {"email": "not a valid email"}),
        (BookFlight, {"maxLayover": 361}, {"maxLayover": "6 hours"}),
        (FileClaim, {"policy": "17"}, {"policy": "^a policy number starts with P-$"}),
        (FileClaim, {"amount": 1.005}, {"amount": "2 decimal places"}),
        (FileClaim, {"incident_room_count": 0}, {"incident_room_count": "greater than or equal to 1"}),
        (FileClaim, {"payout_iban": "FR76"}, {"payout_iban": r"^\*\*\* is not a German account$"}),
        (FileClaim, {"payout_share": 0.25}, {}),
    ],
)
def test_find_violations_on_partial_state(model_class, values, expected):
    violations = load_domain(model_class).find_violations(values, NOW)
    assert violations.keys() == expected.keys()
    assert all(re.search(expected[path], reason) for path, reason in violations.items())


@pytest.mark.parametrize(
    ("annotation", "valid", "invalid"),
    [
        (HttpUrl, "https://example.org", "example"),
        (Annotated[str, Field(pattern=re.compile("^ab$", re.IGNORECASE))], "AB", "abc"),
        (Annotated[str, Field(pattern=re.compile(r"^(.)\1$"))], "aa", "ab"),
        (Annotated[str, AfterValidator({"tea": "T"}.__getitem__)], "tea", "gin"),
        (Literal[True], True, False),
        (Literal["asap"] | dt.date, "asap", "soon"),
    ],
)
def test_find_violations_enforces_constraints_without_slot_key(annotation, valid, invalid):
    domain = load_domain(create_model("Task", field=annotation, other=int))
    assert domain.slots["field"].pattern is None
    assert domain.find_violations({"field": valid}, NOW) == {}
    assert list(domain.find_violations({"field": invalid}, NOW)) == ["field"]


def test_find_violations_compares_datetime_with_time_of_turn():
    domain = load_domain(create_model("Task", at=FutureDatetime))
    assert domain.find_violations({"at_date": "2031-03-03", "at_time": "10:01"}, NOW) == {}
    assert list(domain.find_violations({"at_date": "2031-03-03", "at_time": "09:59"}, NOW)) == ["at_date", "at_time"]


OPTIONAL_TEXT = (Annotated[str, Field(pattern=r"^\d{9}$")] | None, None)


@pytest.mark.parametrize(
    ("model_class", "values", "expected"),
    [
        (PlaceOrder, {"mode": "delivery"}, ["address_street", "address_postcode"]),
        (BookFlight, {"trip": "return", "departure": "2031-04-01"}, ["returnDate"]),
        (create_checked_model(lambda m: m.a or m.b, a=OPTIONAL_TEXT, b=OPTIONAL_TEXT, c=OPTIONAL_TEXT), {}, ["a", "b"]),
        (
            create_checked_model(lambda m: m.a and m.c, a=OPTIONAL_TEXT, b=OPTIONAL_TEXT, c=OPTIONAL_TEXT),
            {},
            ["a", "c"],
        ),
        (create_checked_model(lambda m: m.agreed, agreed=(bool, False)), {}, ["agreed"]),
        (
            create_checked_model(lambda m: len(m.to) == m.count, count=int, to=list[Address]),
            {"count": 3, "to": [{}]},
            ["to[2]"],
        ),
        (
            create_checked_model(lambda m: len(m.to) == m.count, count=int, to=list[Address]),
            {"count": 1, "to": [{}] * 2},
            [""],
        ),
        (create_checked_model(lambda m: m.a + m.b <= 4, a=int, b=(int, Field(default=0, ge=0))), {"a": 5}, [""]),
        (create_checked_model(lambda m: m.a == m.b, a=str, b=str), {"a": "x"}, []),
    ],
)
def test_find_violations_reports_unset_paths_that_resolve_an_error(model_class, values, expected):
    assert list(load_domain(model_class).find_violations(values, NOW)) == expected


def test_find_violations_reports_sibling_that_field_validator_asks_for():
    def require_code(value, info):
        assert value < 100 or info.data["code"], "needs a code"
        return value

    domain = load_domain(create_model("Task", code=OPTIONAL_TEXT, amount=Annotated[int, AfterValidator(require_code)]))
    assert list(domain.find_violations({"amount": 500}, NOW)) == ["code"]


def test_find_violations_skips_before_validator_that_reads_absent_key():
    class Task(BaseModel):
        start: int
        end: int

        @model_validator(mode="before")
        @classmethod
        def require_order(cls, data):
            assert data["start"] < data["end"], "wrong order"
            return data

    assert load_domain(Task).find_violations({"start": 2}, NOW) == {}
    assert load_domain(Task).find_violations({"start": 2, "end": 1}, NOW)[""].startswith("wrong order")


def test_find_violations_runs_validators_of_args_schema_with_injected_field():
    class Arguments(BookFlight, arbitrary_types_allowed=True):
        runtime: ToolRuntime

    domain = load_domain(tool("fly", description="Fly.", args_schema=Arguments)(lambda **arguments: None))
    assert "runtime" not in domain.slots
    assert list(domain.find_violations({"trip": "return"}, NOW)) == ["return_date"]


def test_find_violations_rejects_values_of_two_untagged_branches():
    domain = load_domain(create_model("Task", to=Literal["pickup"] | Address))
    assert domain.find_missing({}) == ["to"]
    assert domain.find_missing({"to_street": "a"}) == ["to_postcode"]
    assert list(domain.find_violations({"to": "pickup", "to_street": "a"}, NOW)) == ["to", "to_street"]


@pytest.mark.parametrize(
    ("model_class", "values", "expected"),
    [
        (PlaceOrder, {"mode": "pickup"}, ["items"]),
        (
            PlaceOrder,
            {
                "mode": "pickup",
                "items": [{"kind": "drink"}, {"size": "can"}],
                "when_time": "19:00",
                "address_street": "a",
            },
            ["items[1].name", "items[2].kind", "address_postcode", "when_date"],
        ),
        (FileClaim, {"policy": "P-1", "date": "2031-01-01", "amount": 1, "payout_iban": "DE"}, ["incident_type"]),
        (
            FileClaim,
            {"policy": "dontcare", "date": "2031-01-01", "amount": 1, "incident_type": "flood"},
            ["policy", "incident_room_count", "payout_iban"],
        ),
    ],
)
def test_find_missing_follows_nesting_and_branches(model_class, values, expected):
    assert load_domain(model_class).find_missing(values) == expected


def test_find_missing_respects_slot_made_optional_in_copy():
    domain = load_domain(Address)
    slots = domain.slots | {"street": domain.slots["street"].model_copy(update={"required": False})}
    assert domain.model_copy(update={"slots": slots}).find_missing({}) == ["postcode"]


def test_find_inactive_paths_lists_values_of_unselected_branch():
    values = {"items": [{"kind": "drink", "name": "tea", "toppings": ["ham"]}]}
    assert load_domain(PlaceOrder).find_inactive_paths(values) == ["items[1].toppings"]


@pytest.mark.parametrize(
    ("model_class", "arguments", "expected"),
    [
        (
            PlaceOrder,
            {"items": [{"kind": "pizza", "toppings": []}, {"name": "tea"}], "address": {"street": "a"}, "tip": None},
            {"items": [{"kind": "pizza"}, {"name": "tea"}], "address_street": "a"},
        ),
        (PlaceOrder, {"when": "2031-03-04T19:30:00Z", "id": 1}, {"when_date": "2031-03-04", "when_time": "19:30"}),
        (PlaceOrder, {"when": "soon", "items": "all"}, {"when_date": "soon", "when_time": "soon", "items": "all"}),
        (
            BookFlight,
            {"max_layover": "PT1H30M", "budget": {"min": None, "max": 5}},
            {"maxLayover": 90, "budget": {"max": 5}},
        ),
        (
            FileClaim,
            {"incident": {"type": "fire", "room_count": 2}},
            {"incident_type": "fire", "incident_room_count": 2},
        ),
    ],
)
def test_read_arguments_maps_nested_arguments_to_slots(model_class, arguments, expected):
    assert load_domain(model_class).read_arguments(arguments) == expected


def test_bound_source_survives_pickling_and_domain_selection():
    schema = pickle.loads(pickle.dumps(Schema.load([FileClaim, PlaceOrder]))).select_domains(["file_claim"])
    assert list(schema.domains["file_claim"].find_violations({"policy": "1"}, NOW)) == ["policy"]
