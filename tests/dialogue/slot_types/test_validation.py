import pytest

from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import ValueContext, format_value, get_validation_error, is_value_in_text
from tests.dialogue.slot_types.helpers import MONDAY

RECORD = Slot(type="record", multiple=True, slots={"count": {"type": "integer", "max": 5}, "size": {}})


@pytest.mark.parametrize(
    ("slot", "value", "expected"),
    [
        (Slot(type="integer"), "dontcare", None),
        (Slot(type="integer"), True, "no longer of the slot's type"),
        (Slot(type="date"), "tomorrow", "no longer of the slot's type"),
        (Slot(multiple=True), "a", "no longer of the slot's type"),
        (Slot(type="integer", range=True), 3, "no longer of the slot's type"),
        (Slot(type="integer", range=True), {"min": 3, "max": 2}, "the range ends before it starts"),
        (Slot(type="choice", values=["a"], multiple=True), ["a", "b"], "no longer one of the choices"),
        (RECORD, [{"count": 2}, {"size": "large"}], None),
        (RECORD, [{"count": 2}, {"count": 6}], "count: above the maximum of 5"),
        (RECORD, [{"color": "red"}], "color: no longer a field of the record"),
    ],
)
def test_get_validation_error_checks_a_whole_value(slot, value, expected):
    assert get_validation_error(slot, value) == expected


def test_get_validation_error_applies_today_only_with_a_context():
    slot = Slot(type="date", min="today")
    assert get_validation_error(slot, "2027-02-01") is None
    assert get_validation_error(slot, "2027-02-01", ValueContext(MONDAY)) == "below the minimum of 2027-03-01 (today)"


@pytest.mark.parametrize(
    ("value", "text", "expected"),
    [
        ("5550142", "it's five five five oh one four two, thanks", True),
        ("+442079460018", "call +44 (0)20 7946 0018", True),
        ("5550142", "call 555 01423", False),
        ("jo.lee@example.com", "use jo dot lee at example dot com please", True),
        ("jo@example.com", "my address is jo at example dot com", True),
        ("lee@example.com", "use jo.lee@example.com", False),
        ("none", "no allergies", True),
        ("Ian", "a piano lesson", False),
    ],
)
def test_is_value_in_text_finds_dictated_forms(value, text, expected):
    assert is_value_in_text(Slot(), value, text) is expected


def test_format_value_writes_ranges_and_records():
    values = [True, 1e-7, ["a", "b"], {"min": 3}, {"min": 3, "max": 3}, [{"size": "large", "count": 2}, {"count": 1}]]
    assert list(map(format_value, values)) == [
        "yes",
        "0.0000001",
        "a, b",
        "3..",
        "3",
        "size: large, count: 2; count: 1",
    ]
