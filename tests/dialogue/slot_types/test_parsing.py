import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import (
    InvalidValueError,
    ValueContext,
    get_validation_error,
    parse_relative_value,
    parse_value,
)
from tests.dialogue.slot_types.helpers import MONDAY

WORDS = (
    "0 1 2 7 12 24 31 99 2027 1.5 2.000 1,5 3/4 0/0 ½ 5th 10:30 1e9 9^9 a an and of the to or - .. + , . ' $ € % k m "
    "half quarter two twenty hundred point more less next last this after before ago in at past pm noon night hour "
    "minutes day week month year kg lbs °C friday may feb today tomorrow easter sunday me between under end per"
)
PHRASES = st.lists(st.sampled_from(WORDS.split()), max_size=5).map(" ".join)
SLOTS = [
    *(Slot(type=name) for name in ("text", "integer", "number", "boolean", "date", "time", "email", "phone")),
    *(Slot(type=name, range=True) for name in ("integer", "date", "time")),
    *(Slot(type="number", unit=unit) for unit in ("minutes", "USD", "kg", "°F", "pallets")),
    Slot(type="date", max="today"),
    Slot(type="choice", values=["2", "day"]),
]


@settings(max_examples=300)
@given(PHRASES, PHRASES | st.text(max_size=8), PHRASES, st.booleans())
def test_parse_value_returns_a_valid_fixed_point_or_refuses(before, phrase, after, is_span):
    context = ValueContext(MONDAY, user_text=f"{before} {phrase} {after}", system_text=after, is_span=is_span)
    for slot in SLOTS:
        with suppress(InvalidValueError):
            value = None
            value = parse_value(slot, phrase, context)
        if value is not None:
            assert get_validation_error(slot, value, context) is None
            assert parse_value(slot, value, ValueContext(MONDAY)) == value


@pytest.mark.parametrize(
    ("slot", "raw", "reason"),
    [
        (Slot(type="integer", max=8), "thirty", "above the maximum of 8"),
        (Slot(type="date", min="2027-03-02"), "today", "below the minimum of 2027-03-02"),
        (Slot(type="date", max="today"), "2027-03-02", r"above the maximum of 2027-03-01 \(today\)"),
        (Slot(type="integer", max="capacity"), 901, r"above the maximum of 900 \(capacity\)"),
        (Slot(type="number", min=0, exclusive_min=True), 0, "not above the exclusive minimum of 0"),
        (Slot(type="number", max=1, exclusive_max=True), "1", "not below the exclusive maximum of 1"),
        (Slot(type="number", multiple_of=0.1), 0.35, "not a multiple of 0.1"),
        (Slot(min_length=3), "ab", "shorter than the minimum of 3 characters"),
        (Slot(max_length=3), "abcd", "longer than the maximum of 3 characters"),
        (Slot(pattern=r"\d{4}"), "12345", "does not match"),
        (Slot(type="number", unit="USD"), "80,000 yen", "not in the slot's currency, USD"),
        (Slot(type="number", unit="kg"), "2 litres", "not in a unit that converts exactly to kilogram"),
        (Slot(type="number"), float("nan"), "64-bit"),
        (Slot(type="integer"), 10**5000, "64-bit"),
        (Slot(type="date"), "day " * 100, "longer than 254 characters"),
        (Slot(), {"a": 1}, "not one text value"),
        (Slot(type="record", multiple=True, slots={"size": {}}), "large", "not a record with the fields size"),
    ],
    ids=lambda argument: argument if isinstance(argument, str) and len(argument) < 60 else "",
)
def test_parse_value_gives_the_reason_of_a_refusal(slot, raw, reason):
    with pytest.raises(InvalidValueError, match=reason):
        parse_value(slot, raw, ValueContext(MONDAY, siblings={"capacity": 900}))


def test_parse_value_accepts_exact_multiples_and_unset_sibling_limits():
    assert parse_value(Slot(type="number", multiple_of=0.1, max="capacity"), 0.3, ValueContext(MONDAY)) == 0.3


@pytest.mark.parametrize(
    ("slot", "current_value", "amount", "direction", "expected"),
    [
        (Slot(type="integer"), 3, "two", "up", 5),
        (Slot(type="integer"), 3, "another", "up", 4),
        (Slot(type="number"), 0.1, 0.2, "up", 0.3),
        (Slot(type="number", unit="m"), 7.2, "half a metre", "up", 7.7),
        (Slot(type="number", unit="°C"), 20, "9°F", "down", 15),
        (Slot(type="time"), "19:00", "half an hour earlier", "down", "18:30"),
        (Slot(type="date"), "2027-01-31", "a month", "up", "2027-02-28"),
        (Slot(type="date"), "2027-03-05", "an extra night", "up", "2027-03-06"),
        (Slot(type="integer", range=True), {"min": 2, "max": 4}, "1", "up", {"min": 3, "max": 5}),
    ],
)
def test_parse_relative_value_shifts_the_current_value(slot, current_value, amount, direction, expected):
    assert parse_relative_value(slot, amount, direction, ValueContext(MONDAY, current_value=current_value)) == expected


@pytest.mark.parametrize(
    ("slot", "current_value", "amount"),
    [
        (Slot(type="integer"), None, "two"),
        (Slot(type="integer"), "dontcare", "two"),
        (Slot(type="integer", max=4), 3, "two"),
        (Slot(type="number", unit="USD"), 100, "10%"),
        (Slot(type="time"), "19:00", "2"),
        (Slot(type="date"), "2027-03-05", "a bit"),
        (Slot(), "abc", "two"),
    ],
)
def test_parse_relative_value_refuses_an_unclear_change(slot, current_value, amount):
    with pytest.raises(InvalidValueError):
        parse_relative_value(slot, amount, "up", ValueContext(MONDAY, current_value=current_value))


def test_parse_value_imports_no_units_library_for_the_slots_own_unit():
    program = """
import sys, datetime
from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import ValueContext, parse_value
print(parse_value(Slot(type="number", unit="kg"), "5 kilos", ValueContext(datetime.datetime.now())))
print(sorted({"pint", "babel"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["5", "[]"]
