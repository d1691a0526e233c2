import pytest

from tests.dialogue.slot_types.helpers import REFUSED, assert_refused, assert_values, parse_message


def test_time_parses_clock_phrases():
    assert_values("time", {
        "7pm": "19:00", "half past two": "14:30", "quarter to eight in the evening": "19:45", "noon": "12:00",
        "midnight": "00:00", "12:30": "12:30", "07:30": "07:30", "5:30": "17:30", "9.15am": "09:15", "1930": "19:30",
        "ten past six": "18:10", "four oh five": "16:05", "six o'clock": "18:00", "19:30:00": "19:30",
        "twenty-five to ten": "09:35", "11 at night": "23:00", "quarter to one": "12:45", "24:00": "00:00",
        "ten to twelve": "11:50", "quarter to twelve in the morning": "11:45", "12am": "00:00", "12:15 pm": "12:15",
        "9:30p": "21:30", "7a": "07:00", "930pm": "21:30", "6 P.M.": "18:00", "9ish": "09:00", "7pm-ish": "19:00",
        "half 3": "15:30", "0600": "06:00", "oh six hundred": "06:00", "1800 hrs": "18:00", "19h30": "19:30",
        "ten to midnight": "23:50", "12 at night": "00:00", "12:30 at night": "00:30", "2 in the morning": "02:00",
        "tonight at 8": "20:00", "tomorrow morning at 7": "07:00", "8 tonite": "20:00", "tonight at 1": "01:00",
        "Friday evening at 9": "21:00", "last night at 11": "23:00", "this afternoon at 4": "16:00",
        "tomorrow at 7pm": "19:00", "March 9th at 3pm": "15:00", "after 5pm": "17:00", "5 o'clock sharp": "17:00",
        "2027-03-04T10:00:00+01:00": "10:00", "\uff17\uff50\uff4d": "19:00", "quarter of five": "16:45",
        "2am tonight": "02:00",
        "five thirty p.m.": "17:30", "12 noon": "12:00", "midnight tonight": "00:00", "6 this eve": "18:00",
    })  # fmt: skip


def test_time_refuses_unaccounted_words():
    assert_refused("time", [
        "25:00", "in 2 hours", "2 to 4", "evening", "7:75", "5 to 7pm", "an hour before 5", "first", "nine to five",
        "3pm EST", "7 or 8", "4pm til 8", "not 7pm", "2 people", "15:00 am", "ten to 12pm", "7.5", "10 minutes",
        "halb acht", "ocho y media", "8 du soir", "9pm in the morning", "after lunch", "7-ish or later", "the 7th",
        "1 o'clock midnight", "half an hour", "2 hours", "5 past", "7 30 45", "20 minutes ago", "an hour later",
    ])  # fmt: skip
    assert parse_message("time", "half 8", locale="de-DE") == REFUSED


def test_time_reads_the_words_around_a_span():
    assert_values("time", {
        "tonight at [8]": "20:00", "tomorrow morning at [7] please": "07:00", "4pm til [8]": "20:00",
        "from 9am to [5]": "17:00", "10pm until [2]": "02:00", "[7] to 9pm": "19:00", "[11]-1pm": "11:00",
        "[6] to 8am": "06:00", "between [8] and 10pm": "20:00", "[9:30]p": "21:30", "[10:30] tonight": "22:30",
        "Good morning! Can I come at [4]?": "16:00", "good evening, I need a cab tomorrow at [9]": "09:00",
        "8 in the morning and [8:30] in the evening": "20:30", "[7] in the morning and 6 at night": "07:00",
        "dinner for two at [8]": "20:00", "a table for 4 at [8:30]": "20:30", "wake me at [6]": "06:00",
        "breakfast at [7]": "07:00", "not 7pm, make it [8]": "20:00", "start at 2pm and finish at [9]": "21:00",
        "3 nights, arriving at [10]": "10:00", "I land tomorrow at [9], and need a hotel tonight": "09:00",
        "it's for tonight. [9] would be good": "21:00", "tomorrow morning 9 to [1]": "13:00",
        "bed and breakfast, we arrive at [6]": "18:00", "today at [8]": "20:00", "lunch at [1]": "13:00",
        "Saturday night, say [10]": "22:00", "drop off at 7am, pick up at [6]": REFUSED, "[8] at night": "20:00",
        "tomorrow evening works, [8] or so": "20:00", "[7] tomorrow morning": "07:00", "[5] a.m.": "05:00",
        "not in the morning, [6] is better": "18:00", "after dinner, around [9]": "21:00",
        "on coffee [7]-3": "07:00", "a DJ 5 to [11]": "23:00", "[7]-8": REFUSED, "tee off at [7:40]": REFUSED,
        "[7:00] or 13:15": "07:00", "a [10:30] and an 18:30": "10:30", "it happened today at [8:20]": "08:20",
        "one night only, check in at [11]": "11:00", "early morning flight, cab at [4:30]": "04:30",
    })  # fmt: skip


@pytest.mark.parametrize(
    ("message", "options", "expected"),
    [
        ("5:15", {"min": "00:00"}, "05:15"),
        ("9", {"min": "17:00"}, "21:00"),
        ("10:30", {"min": "17:00"}, "22:30"),
        ("7", {"max": "12:00"}, "07:00"),
        ("11am", {"min": "17:00"}, REFUSED),
        ("tomorrow morning at [7]", {"min": "17:00"}, REFUSED),
        ("make it [8:30]", {"current_value": "19:00"}, "20:30"),
        ("make it [7]", {"current_value": "06:30"}, "07:00"),
        ("make it [4]", {"current_value": "09:00"}, "16:00"),
        ("8", {"system_text": "We have 7pm or 8:30pm."}, "20:00"),
        ("4", {"system_text": "We open at 9am."}, "16:00"),
        ("7", {"system_text": "What time in the morning?"}, "07:00"),
        ("9", {"slot_name": "end_time", "siblings": {"start_time": "18:00"}}, "21:00"),
        ("7", {"slot_name": "start", "siblings": {"end": "11:00"}}, "07:00"),
        ("8", {"description": "time of the dinner reservation"}, "20:00"),
        ("8", {"topic": "booking a restaurant"}, "20:00"),
        ("8", {}, REFUSED),
        ("7", {"min": "07:00", "max": "19:00"}, "07:00"),
        ("half an hour later", {"current_value": "19:00"}, "19:30"),
        ("15 mins earlier", {"current_value": "19:00"}, "18:45"),
        ("2 hours later", {"current_value": "23:00"}, REFUSED),
    ],
)
def test_time_reading_follows_limits_and_dialogue(message, options, expected):
    assert parse_message("time", message, **options) == expected


def test_time_in_canonical_form_is_not_reinterpreted():
    assert parse_message("time", "[11:00]", min="17:00", is_span=False) == REFUSED
    assert parse_message("time", "make it [10:30]", current_value="21:00", is_span=False) == "10:30"
    assert parse_message("time", "[09:00]", user_text="9am, and a taxi tonight", is_span=False) == "09:00"


def test_time_completes_a_truncated_span():
    expected = {
        "half past [6] pm": "18:30",
        "ten to [6]": "17:50",
        "[5] thirty": "17:30",
        "an hour before [5pm]": REFUSED,
    }
    assert_values("time", expected)


def test_parse_value_changes_canonical_time_only_for_adjacent_day_period():
    expected = {
        "[10:30] tonight": "22:30",
        "tomorrow night at [10:30]": "22:30",
        "[10:30] in the evening": "22:30",
        "dinner at [10:30]": "22:30",
        "[10:30] pm": "22:30",
        "pick me up at [11:00] for the afternoon flight": "11:00",
        "[10:30] for an evening dress fitting": "10:30",
        "not [10:30] pm, I meant in the morning": "10:30",
        "tonight I'm busy so tomorrow at [10:00]": "10:00",
        "[12:30] after my morning meeting": "12:30",
        "one night at [11:00]": "11:00",
        "Good evening, [11:00] please": "11:00",
    }
    assert_values("time", expected, is_span=False)
    assert parse_message("time", "[11:30] for afternoon tea") == "11:30"
