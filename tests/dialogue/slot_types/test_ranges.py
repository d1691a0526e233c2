import pytest

from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import InvalidValueError, ValueContext, format_value, parse_value
from tests.dialogue.slot_types.helpers import MONDAY, REFUSED, assert_values


def build_range(low, high):
    return {end: value for end, value in (("min", low), ("max", high)) if value is not None}


@pytest.mark.parametrize(
    ("slot_type", "options", "expected"),
    [
        ("integer", {"slot_name": "bedrooms", "max": 6}, {
            "3..5": (3, 5), "..5": (None, 5), "3..": (3, None), "3": (3, 3), "2-4": (2, 4), "two to four": (2, 4),
            "between 2 and 4": (2, 4), "2 or 3": (2, 3), "at least 3": (3, None), "3+": (3, None),
            "3 or more": (3, None),
            "3+ bedrooms": (3, None), "more than 2": (3, None), "fewer than 4": (None, 3), "3 at most": (None, 3),
            "no more than 4": (None, 4), "2\u20134": (2, 4), "at least [3]": (3, None), "[3] or more": (3, None),
            "2 or 5": None, "5..3": None, "3..9": None, "..": None, "lots": None, "1..2..3": None, "2 and 4": None,
        }),
        ("number", {"unit": "GBP"}, {
            "£800-1200": (800, 1200), "2-3k": (2000, 3000), "800 to 2k": (800, 2000), "under 950": (None, 950),
            "between 5 and 10 thousand": (5000, 10_000), "over £60": (60, None), "up to 1,350": (None, 1350),
            "twenty-five": (25, 25), "between a hundred and fifty and two hundred": (150, 200), "$5-10": None,
            "5-10 euros": None, "1.5..2.5": (1.5, 2.5), "two to three hundred": (200, 300),
            "over 500 but under 900": (500, 900),
        }),
        ("integer", {"unit": "minutes"}, {"1-2 hours": (60, 120), "30 minutes to 2 hours": (30, 120)}),
        ("number", {}, {"-5..5": (-5, 5), "-10 to -5": (-10, -5), "-5": (-5, -5)}),
        ("time", {}, {
            "4pm til 8": ("16:00", "20:00"), "7-9pm": ("19:00", "21:00"), "9 to 5": ("09:00", "17:00"),
            "11 to 1pm": ("11:00", "13:00"), "between 6 and 8 in the morning": ("06:00", "08:00"),
            "after 5pm": ("17:00", None), "before 11am": (None, "11:00"), "1pm at the earliest": ("13:00", None),
            "10:00..11:00": ("10:00", "11:00"), "quarter to six": ("17:45", "17:45"), "10pm to 2am": None,
            "8-10 tonight": ("20:00", "22:00"), "morning": None, "not before 9am": ("09:00", None),
        }),
        ("date", {}, {
            "June 4-9": ("2027-06-04", "2027-06-09"), "the 12th to the 16th of May": ("2027-05-12", "2027-05-16"),
            "4-9 June": ("2027-06-04", "2027-06-09"), "Friday to Tuesday": ("2027-03-05", "2027-03-09"),
            "Dec 28 - Jan 3": ("2027-12-28", "2028-01-03"), "next week": ("2027-03-08", "2027-03-14"),
            "this weekend": ("2027-03-06", "2027-03-07"), "any time in May": ("2027-05-01", "2027-05-31"),
            "by Friday": (None, "2027-03-05"), "after the 10th": ("2027-03-11", None),
            "on or after the 10th": ("2027-03-10", None), "on or before [Friday]": (None, "2027-03-05"),
            "2027-03-04": ("2027-03-04",) * 2,
            "from 22 nov onwards": ("2027-11-22", None), "2027-03-04..2027-03-06": ("2027-03-04", "2027-03-06"),
            "Monday or Friday": None, "next weekend": None, "by Friday at the latest": (None, "2027-03-05"),
        }),
    ],
)  # fmt: skip
def test_parse_value_reads_ranges(slot_type, options, expected):
    ranges = {message: build_range(*ends) if ends else REFUSED for message, ends in expected.items()}
    assert_values(slot_type, ranges, range=True, **options)
    slot = Slot(type=slot_type, range=True)
    for ends in filter(None, expected.values()):
        assert parse_value(slot, format_value(build_range(*ends)), ValueContext(MONDAY)) == build_range(*ends)


def test_parse_value_reads_a_mapping_of_spans():
    slot, context = Slot(type="time", range=True), ValueContext(MONDAY, user_text="6 to 6:30pm", is_span=True)
    assert parse_value(slot, {"min": "6", "max": "6:30pm"}, context) == {"min": "18:00", "max": "18:30"}
    assert parse_value(slot, {"min": None, "max": "before 11am"}, context) == {"max": "11:00"}
    for raw in ({}, {"from": "6"}, {"min": ["6"]}):
        with pytest.raises(InvalidValueError):
            parse_value(slot, raw, context)


def test_parse_value_applies_the_comparator_next_to_one_end():
    context = ValueContext(MONDAY, user_text="more than 2 bedrooms", is_span=True)
    assert parse_value(Slot(type="integer", range=True), {"min": "2"}, context) == {"min": 3}
