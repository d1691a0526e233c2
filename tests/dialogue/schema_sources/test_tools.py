import datetime as dt
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, IntEnum
from typing import Annotated, Literal

import pytest
from langchain.tools import ToolRuntime, tool
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, InjectedToolCallId, Tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel, EmailStr, Field, PastDate, Secret, SecretStr, create_model

from parsingdst.dialogue.schema_sources import load_schema
from parsingdst.errors import InputError
from tests.dialogue.example_models import BookFlight, FileClaim, PlaceOrder


class Size(Enum):
    SMALL = "small"
    LARGE = "large"


def dump_slots(source):
    return {name: slot.model_dump(exclude_defaults=True) for (_, name), slot in load_schema(source).slots.items()}


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        (str, {}),
        (int | str, {}),
        (bool | None, {"type": "boolean"}),
        (dt.date | None, {"type": "date"}),
        (dt.time, {"type": "time"}),
        (Decimal, {"type": "number"}),
        (Annotated[int, Field(gt=0, lt=9)] | None, {"type": "integer", "min": 1, "max": 8}),
        (Annotated[float, Field(ge=0.5, le=9)], {"type": "number", "min": 0.5, "max": 9}),
        (Literal[1, 2, 3], {"type": "integer", "min": 1, "max": 3}),
        (Literal["only"], {"type": "choice", "values": ("only",)}),
        (Size | Literal["vast"], {"type": "choice", "values": ("small", "large", "vast")}),
        (list[Size] | None, {"type": "choice", "values": ("small", "large"), "multiple": True}),
        (set[str], {"multiple": True}),
        (
            Annotated[float, Field(gt=0, multiple_of=0.5)],
            {"type": "number", "min": 0, "exclusive_min": True, "multiple_of": 0.5},
        ),
        (Annotated[str, Field(min_length=2, max_length=4)], {"min_length": 2, "max_length": 4}),
        (Annotated[dt.time, Field(ge=dt.time(9))], {"type": "time", "min": "09:00"}),
        (PastDate, {"type": "date", "max": "today", "exclusive_max": True}),
        (EmailStr, {"type": "email"}),
        (list[SecretStr], {"multiple": True, "sensitive": True}),
        (Secret[int], {"type": "integer", "sensitive": True}),
        (Literal[0.5, 1.0], {"type": "choice", "values": ("0.5", "1.0"), "aliases": {"1.0": ("1",)}}),
        (
            IntEnum("Priority", ["LOW", "HIGH"]),
            {"type": "integer", "min": 1, "max": 2, "aliases": {"1": ("low",), "2": ("high",)}},
        ),
        (Annotated[str, Field(pattern=r"^\d{4}$")], {"pattern": r"^\d{4}$"}),
        (
            Annotated[str, Field(description="who", json_schema_extra={"entity": True})],
            {"description": "who", "entity": True},
        ),
    ],
)
def test_load_schema_maps_annotation_to_slot(annotation, expected):
    assert dump_slots(create_model("Order", field=(annotation, None))) == {"field": expected}


def test_load_schema_converts_list_of_union_to_record():
    assert dump_slots(PlaceOrder)["items"]["slots"] == {
        "kind": {"type": "choice", "values": ("pizza", "drink"), "required": True},
        "size": {
            "type": "choice",
            "values": ("small", "large", "can", "bottle"),
            "required_if": {"kind": ("pizza",)},
            "default": "can",
        },
        "toppings": {"type": "choice", "values": ("ham", "olives", "basil"), "multiple": True, "max_items": 2},
        "quantity": {"type": "integer", "min": 1, "default": 1},
        "name": {"required_if": {"kind": ("drink",)}},
    }


def test_load_schema_converts_ranges_durations_and_branches():
    slots = dump_slots([PlaceOrder, BookFlight, FileClaim])
    assert slots["address_street"] == {"description": "where to deliver"}
    assert slots["budget"] == {"type": "integer", "range": True, "unit": "USD"}
    assert slots["maxLayover"] == {"type": "number", "unit": "minutes", "max": 360}
    assert slots["incident_room_count"]["required_if"] == {"incident_type": ("fire", "flood")}
    assert slots["comment"] == {}


def test_load_schema_resolves_sibling_names_in_nested_model():
    class Stay(BaseModel):
        start: dt.datetime
        end: dt.date | dt.datetime = Field(json_schema_extra={"min": "start"})

    slots = dump_slots(create_model("Trip", stay=Stay))
    assert slots["stay_end_date"] == {"type": "date", "min": "stay_start_date", "required": True}
    assert slots["stay_end_time"] == {"type": "time"}


def test_load_schema_keeps_field_annotations_of_function():
    @tool
    async def ship(
        weight: Annotated[float, Field(json_schema_extra={"unit": "kg"})],
        pin: str = Field(json_schema_extra={"sensitive": True}),
        **kwargs,
    ):
        """Ship a parcel.

        :param weight: with packaging
        """

    assert dump_slots(ship) == {
        "weight": {"type": "number", "unit": "kg", "description": "with packaging", "required": True},
        "pin": {"sensitive": True, "required": True},
    }


def test_load_schema_omits_dataclass_field_without_init():
    @dataclass
    class Call:
        number: str
        attempt_count: int = field(default=0, init=False)

    assert list(dump_slots(Call)) == ["number"]


def book_table(
    people: Annotated[int, Field(ge=1, le=8)],
    runtime: ToolRuntime,
    state: Annotated[dict, InjectedState],
    account: Annotated[str, InjectedState("account")],
    call: Annotated[str, InjectedToolCallId],
    secret: Annotated[str, InjectedToolArg],
    config: RunnableConfig,
    area: Annotated[Literal["inside", "terrace"], "where to sit"] = "inside",
):
    """Book a table.

    Args:
        people: the size
            of the party

    Returns:
        area: not this
    """


@pytest.mark.parametrize("source", [book_table, tool(book_table), convert_to_openai_tool(tool(book_table))])
def test_load_schema_omits_injected_arguments(source):
    assert load_schema(source).domains["book_table"].description == "Book a table."
    assert dump_slots(source) == {
        "people": {"type": "integer", "description": "the size of the party", "min": 1, "max": 8, "required": True},
        "area": {"type": "choice", "description": "where to sit", "values": ("inside", "terrace"), "default": "inside"},
    }


class Address(BaseModel):
    street: str
    next_door: Address | None = None


class SendParcel(BaseModel):
    to: Address
    back: Address | None = None
    when: dt.datetime
    labels: dict[str, str] = {}


def test_load_schema_flattens_nested_models_and_logs_untracked_fields(caplog):
    assert dump_slots(SendParcel) == {
        "to_street": {"required": True},
        "back_street": {},
        "when_date": {"type": "date", "required": True},
        "when_time": {"type": "time", "required": True},
    }
    assert "send_parcel.labels is not tracked" in caplog.text


def test_load_schema_skips_tools_without_arguments():
    def ping(): ...

    assert list(load_schema([SendParcel, ping, Tool("echo", str, "Echo."), tool(book_table)]).domains) == [
        "send_parcel",
        "book_table",
    ]
    with pytest.raises(InputError, match="lists nothing that has an argument"):
        load_schema([ping])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([book_table, book_table], "two domains are named 'book_table'"),
        ([book_table, Exception], "item 2: cannot read Exception as a domain"),
        (
            create_model("Cart", counts=dict[str, int]),
            "no slot can store the required field 'counts'.*give it a default",
        ),
        (create_model("Cart", item="Undefined"), "cannot read Cart as a domain .*Undefined"),
        (3, "expected a mapping.*got 3"),
    ],
)
def test_load_schema_rejects_unreadable_source(source, message):
    with pytest.raises(InputError, match=message):
        load_schema(source)
