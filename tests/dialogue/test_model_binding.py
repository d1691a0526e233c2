import datetime as dt
from decimal import Decimal
from typing import Annotated, Literal, NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain.tools import ToolRuntime, tool
from pydantic import AliasChoices, AliasPath, AwareDatetime, BaseModel, Field, RootModel, create_model

from parsingdst import InputError, Schema, Tracker
from parsingdst.dialogue.model_binding import build_model
from parsingdst.testing import ScriptedModel, acts
from tests.dialogue.example_models import (
    NOW,
    Address,
    BookFlight,
    Budget,
    Cabin,
    Drink,
    FileClaim,
    Pizza,
    PlaceOrder,
    Theft,
)

ORDER = {
    "items": [{"kind": "pizza", "size": "large", "toppings": ["ham"]}, {"kind": "drink", "name": "cola"}],
    "mode": "delivery",
    "address_street": "1 Mill Lane",
    "address_postcode": "10115",
    "when_date": "2031-03-04",
    "when_time": "19:30",
    "tip": 2.5,
}
FLIGHT = {
    "trip": "return",
    "departure": "2031-04-01",
    "returnDate": "2031-04-08",
    "passengers": [{"fullName": "Ada Park", "birthDate": "2030-05-01"}],
    "cabin": "F",
    "maxLayover": 90,
    "budget": {"max": 900},
    "email": "ada@example.org",
}
CLAIM = {
    "policy": "p-17",
    "incident_type": "theft",
    "incident_police_report": "AB1234",
    "date": "2031-03-01",
    "amount": 19.99,
    "witnesses": [{"name": "Bo"}],
    "payout_iban": "DE02120300000000202051",
}
EXAMPLES = {"place_order": (PlaceOrder, ORDER), "book_flight": (BookFlight, FLIGHT), "file_claim": (FileClaim, CLAIM)}
SCHEMA = Schema.load([PlaceOrder, BookFlight, FileClaim])
TRACKER = Tracker(SCHEMA, ScriptedModel())


class Point(NamedTuple):
    latitude: float
    longitude: float


def test_build_model_nests_values_and_joins_datetimes():
    assert build_model(PlaceOrder, {"place_order": ORDER}) == PlaceOrder(
        items=[Pizza(size="large", toppings=["ham"]), Drink(name="cola")],
        mode="delivery",
        address=Address(street="1 Mill Lane", postcode="10115"),
        when=dt.datetime(2031, 3, 4, 19, 30),
        tip=Decimal("2.5"),
    )


def test_build_model_supports_aliases_strict_mode_enums_durations_and_ranges():
    flight = build_model(BookFlight, {"book_flight": FLIGHT})
    assert (flight.cabin, flight.max_layover, flight.budget) == (Cabin.FIRST, dt.timedelta(minutes=90), Budget(max=900))
    assert flight.passengers[0].birth_date == dt.date(2030, 5, 1)


def test_build_model_runs_validators_of_inherited_models_and_dataclasses():
    claim = build_model(FileClaim, {"file_claim": CLAIM | {"incident_room_count": 3}})
    assert (claim.policy, claim.amount, claim.comment) == ("P-17", Decimal("19.99"), None)
    assert claim.incident == Theft(type="theft", police_report="AB1234")
    assert claim.witnesses == [{"name": "Bo"}]
    assert claim.payout.iban.get_secret_value() == CLAIM["payout_iban"]


@pytest.mark.parametrize(
    ("annotation", "values", "expected"),
    [
        (Literal[5, 10, 20], {"field": "10"}, 10),
        (Literal["all"] | int, {"field": "3"}, 3),
        (str | int, {"field": "3"}, "3"),
        (tuple[int, str], {"field_1": 1, "field_2": "a"}, (1, "a")),
        (Point, {"field_latitude": 1.5, "field_longitude": 2}, Point(1.5, 2)),
        (dt.date | dt.datetime, {"field_date": "2031-01-02"}, dt.date(2031, 1, 2)),
        (tuple[Budget, Drink], {"field_budget": {"min": 1}, "field_drink_name": "a"}, (Budget(min=1), Drink(name="a"))),
        (frozenset[int], {"field": [1, 2]}, frozenset({1, 2})),
        (list[dt.datetime], {"field": [{"date": "2031-01-02", "time": "09:00"}]}, [dt.datetime(2031, 1, 2, 9)]),
        (Literal["pickup"] | Address, {"field": "pickup"}, "pickup"),
        (
            Literal["pickup"] | Address,
            {"field_street": "a", "field_postcode": "12345"},
            Address(street="a", postcode="12345"),
        ),
        (Annotated[tuple[int, int], Field(json_schema_extra={"range": True})], {"field": {"min": 1, "max": 4}}, (1, 4)),
        (Annotated[dt.timedelta, Field(json_schema_extra={"unit": "days"})], {"field": 1.5}, dt.timedelta(hours=36)),
        (Annotated[int, Field(validation_alias=AliasPath("outer", 0))], {"field": 1}, 1),
        (Annotated[int, Field(validation_alias=AliasChoices("a", "b"))], {"a": 1}, 1),
    ],
)
def test_build_model_restores_field_type(annotation, values, expected):
    model_class = create_model("Task", field=annotation)
    assert Schema.load(model_class).domains["task"].find_missing(values) == []
    assert build_model(model_class, {"task": values}).field == expected


def test_build_model_supports_root_models():
    class Cart(RootModel[list[Drink]]):
        pass

    assert build_model(Cart, {"cart": {"items": [{"name": "tea"}]}}).root == [Drink(name="tea")]


def test_build_model_gives_aware_datetime_the_time_zone():
    model_class, timezone = create_model("Call", at=AwareDatetime), dt.timezone(dt.timedelta(hours=9))
    call = build_model(model_class, {"call": {"at_date": "2031-03-04", "at_time": "08:00"}}, timezone=timezone)
    assert call.at.isoformat() == "2031-03-04T08:00:00+09:00"


def test_build_model_treats_dontcare_as_unset():
    values = ORDER | {"tip": "dontcare", "items": [{"kind": "drink", "name": "tea", "size": "dontcare"}]}
    order = build_model(PlaceOrder, {"place_order": values})
    assert (order.tip, order.items[0].size) == (0, "can")
    with pytest.raises(InputError, match="place_order is missing mode;"):
        build_model(PlaceOrder, {"place_order": ORDER | {"mode": "dontcare"}})


def test_build_model_partial_sets_unknown_fields_to_none():
    values = {"items": [{"kind": "pizza"}], "mode": "delivery", "when_date": "2031-03-04"}
    order = build_model(PlaceOrder, {"place_order": values}, partial=True)
    assert isinstance(order.items[0], Pizza)
    assert order.model_dump(exclude_defaults=True) == {"items": [{"size": None}], "mode": "delivery"}
    claim = build_model(FileClaim, {"file_claim": {"policy": "p-1", "witnesses": [{"age": 9}]}}, partial=True)
    assert (claim.policy, claim.incident, claim.payout.iban, claim.witnesses) == ("P-1", None, None, [{"age": 9}])


def test_build_model_error_names_path_and_hides_secrets():
    with pytest.raises(InputError, match=r"^file_claim.payout_iban: \*\*\* is not a German account$") as caught:
        build_model(FileClaim, {"file_claim": CLAIM | {"payout_iban": "FR7630006"}})
    assert caught.value.__context__ is None


def test_build_model_rejects_collecting_status():
    with pytest.raises(InputError, match="status 'collecting'"):
        build_model(BookFlight, {"book_flight": FLIGHT}, status={"book_flight": "collecting"})


def test_build_model_finds_domain_of_args_schema_by_name_only():
    class OrderId(BaseModel):
        number: int

    @tool(args_schema=OrderId)
    def cancel_order(number):
        """Cancel an order."""

    with pytest.raises(InputError, match="no domain is named 'order_id'; pass domain= with one of track_order"):
        build_model(OrderId, {"track_order": {"number": 7}})
    assert build_model(OrderId, {"track_order": {"number": 7}}, domain="track_order").number == 7
    Schema.load(cancel_order)
    assert build_model(OrderId, {"cancel_order": {"number": 8}, "track_order": {"number": 7}}).number == 8
    assert build_model(OrderId, {"track_order": {"number": 7}}, partial=True).number is None


def test_build_model_accepts_tools_and_definitions():
    @tool
    def add_drinks(drinks: list[Drink], runtime: ToolRuntime):
        """Add drinks."""

    assert build_model(add_drinks, {"add_drinks": {"drinks": [{"name": "tea"}]}}).drinks == [Drink(name="tea")]
    definition = {"name": "ship", "inputSchema": {"properties": {"to": Address.model_json_schema()}}}
    state = {"ship": {"to_street": "a", "to_postcode": "12345"}}
    assert build_model(definition, state) == {"to": {"street": "a", "postcode": "12345"}}
    with pytest.raises(InputError, match="model_class must be a class or tool"):
        build_model("ship", state)


def test_as_model_after_tracked_dialogue():
    script = ScriptedModel(
        acts("set place_order.mode delivery", "set place_order.tip 0.7"),
        acts("set place_order.items[1].kind pizza", "set place_order.items[1].size can"),
        acts("set place_order.items[1].size large", "set place_order.address_street 1 Mill Lane"),
        acts("set place_order.address_postcode 10115"),
    )
    tracker = Tracker(PlaceOrder, script)
    turn = tracker.track("Delivery please, with a tip of 0.7", now=NOW)
    assert turn.state == {"place_order": {"mode": "delivery"}}
    assert turn.missing == {"place_order": ["items", "address_street", "address_postcode"]}
    turn = tracker.track("A pizza in a can", previous=turn, now=NOW)
    assert [refused.slot for refused in turn.refused] == ["items[1].size"]
    assert turn.missing == {"place_order": ["items[1].size", "address_street", "address_postcode"]}
    turn = tracker.track("Large, to 1 Mill Lane", previous=turn, now=NOW)
    assert turn.missing == {"place_order": ["address_postcode"]}
    turn = tracker.track("10115", previous=turn, now=NOW)
    assert turn.status == {"place_order": "ready"}
    assert turn.as_model(PlaceOrder).address == Address(street="1 Mill Lane", postcode="10115")


RAW_VALUES = {
    "text": ["P-1", "10115", "AB1234", "DE0212", "Ada Park", "x"],
    "integer": [0, 1, 2, 12],
    "number": [0, 0.5, 0.125, 90, 500],
    "date": ["2031-03-02", "2031-03-03", "2031-04-01", "2031-04-08"],
    "time": ["09:00", "19:30"],
    "email": ["ada@example.org"],
}


@st.composite
def draw_edit(draw, slots):
    """Draw values for some of `slots`: valid, invalid, `dontcare`, or None to clear."""
    edit = {}
    for name in draw(st.lists(st.sampled_from(list(slots)), min_size=1, max_size=4, unique=True)):
        slot = slots[name]
        item = draw_edit(slot.slots) if slot.slots else st.sampled_from(slot.values or RAW_VALUES[slot.type])
        edit[name] = draw(
            st.one_of(st.lists(item, max_size=4) if slot.multiple else item, st.sampled_from([None, "dontcare"]))
        )
    return edit


@pytest.mark.parametrize("domain", EXAMPLES)
@given(data=st.data())
def test_as_model_succeeds_exactly_when_nothing_is_missing(domain, data):
    model_class, complete_values = EXAMPLES[domain]
    turn = TRACKER.edit({domain: complete_values}, now=NOW)
    assert turn.status[domain] == "ready"
    for edit in data.draw(st.lists(draw_edit(SCHEMA.domains[domain].slots), min_size=1, max_size=3)):
        turn = TRACKER.edit({domain: edit}, turn, now=NOW)
        assert isinstance(turn.as_model(model_class, partial=True), model_class)
        if domain in turn.missing:
            with pytest.raises(InputError):
                build_model(model_class, turn.state)
        else:
            assert isinstance(turn.as_model(model_class), model_class)
