from datetime import datetime

import pytest

from tests.dialogue.slot_types.helpers import REFUSED, assert_refused, assert_values, parse_message


def test_date_parses_phrases():
    assert_values("date", {
        "tomorrow": "2027-03-02", "the day after tomorrow": "2027-03-03", "Friday": "2027-03-05", "thurs": "2027-03-04",
        "Monday": "2027-03-08", "this Monday": "2027-03-01", "last Tuesday": "2027-02-23", "yesterday": "2027-02-28",
        "Friday next week": "2027-03-12", "in two weeks": "2027-03-15", "3 days ago": "2027-02-26",
        "a week from Friday": "2027-03-12", "March 9th": "2027-03-09", "the twenty first of March": "2027-03-21",
        "the 5th": "2027-03-05", "Friday the 12th": "2027-03-12", "Feb 26": "2027-02-26", "January 3rd": "2028-01-03",
        "2027-03-04": "2027-03-04", "25/12": "2027-12-25", "the 1st of next month": "2027-04-01",
        "tomorrow at 7pm": "2027-03-02", "Friday at 7": "2027-03-05", "3/25/2027": "2027-03-25",
        "February 29": "2028-02-29", "tomorrow at 7.30": "2027-03-02", "March 9 at 5": "2027-03-09",
        "the day after Friday": "2027-03-06", "Friday in two weeks": "2027-03-19", "Friday for 3 days": "2027-03-05",
        "25/12/28": "2028-12-25", "2027-03-04T10:00:00+01:00": "2027-03-04", "the day before yesterday": "2027-02-27",
        "2 days from now": "2027-03-03", "first Saturday in May": "2027-05-01", "Good Friday": "2027-03-26",
        "the last Friday of this month": "2027-03-26", "The second Friday of April.": "2027-04-09",
        "23/07/84": "1984-07-23", "9 June 62": "1962-06-09", "June 9 '62": "1962-06-09", "Easter Monday": "2027-03-29",
        "two days before Christmas": "2027-12-23", "New Year's Eve": "2027-12-31", "black friday": "2027-11-26",
        "last Christmas": "2026-12-25", "a week tomorrow": "2027-03-09", "Wednesday week": "2027-03-10",
        "the Friday after next": "2027-03-12", "next Tuesday": "2027-03-09", "next Friday": "2027-03-05",
        "in a fortnight": "2027-03-15", "in 3 days' time": "2027-03-04", "a couple of days ago": "2027-02-27",
        "the last day of February": "2028-02-29", "end of the month": "2027-03-31", "5-Apr-2027": "2027-04-05",
        "Sept. 3rd": "2027-09-03", "12 June last year": "2026-06-12", "Friday night": "2027-03-05",
        "tomorrow morning": "2027-03-02", "this evening": "2027-03-01", "last night": "2027-02-28",
        "the Friday before Christmas": "2027-12-24", "the Monday after March 10": "2027-03-15",
        "20270304": "2027-03-04",
        "March the 4th, 2028": "2028-03-04", "Sat, Mar 6": "2027-03-06", "a year ago today": "2026-03-01",
    })  # fmt: skip


def test_date_refuses_unaccounted_words():
    assert_refused("date", [
        "03/04/2027", "next week", "March", "Feb 30", "soon", "Friday or Saturday", "2 people", "March 3rd to 5th",
        "March 3 5", "today or tomorrow", "15 mars", "2 Octubre", "Palm Sunday", "Mother's Day", "Cyber Monday",
        "Friday the 13th", "Thursday March 5", "every Friday", "not tomorrow", "any day but Friday", "first Sunday",
        "the fifth Friday of March", "3 business days", "in 3 working days", "March 2028", "mid March", "2027-02-30",
        "before Friday", "after the 10th", "a few days ago", "31st of next month", "Thanksgiving", "2 weeks", "13/13",
        "June 4-9", "the week of March 8", "Friday 2 weeks ago or so", "in 9999 years", "0/0/0", "1984", "Easter",
        "second Monday", "Ash Wednesday", "the other Friday", "vendredi prochain", "the 32nd",
    ])  # fmt: skip


def test_date_reads_the_words_around_a_span():
    assert_values("date", {
        "check in October 22nd and leave on [the 24th]": "2027-10-24",
        "from [the 12th] to the 16th of May": "2027-05-12",
        "June 4-[9]": "2027-06-09", "[4]-9 June": "2027-06-04", "October 30 until [the 2nd]": "2027-11-02",
        "December 28 to [January 3]": "2028-01-03", "The pipe burst on [Thursday].": "2027-02-25",
        "It happened on [14 December].": "2026-12-14", "I bought it on [the 20th]": "2027-02-20",
        "I was hoping for [Friday]": "2027-03-05", "my boiler broke, can someone come [Friday]?": "2027-03-05",
        "I ordered a cake for [Friday]": "2027-03-05", "no heating since [Saturday]": "2027-02-27",
        "I was born [23/07/29]": "1929-07-23", "next week, [Wednesday] ideally": "2027-03-10",
        "last [Friday]": "2027-02-26", "[the 5th] of May": "2027-05-05", "in August, maybe [the 14th]": "2027-08-14",
        "Friday to [Tuesday]": "2027-03-09", "not May 5th, [the 4th]": "2027-05-04",
        "the wedding is June 12, call me on [the 5th]": REFUSED, "I wanted to book [Thursday]": "2027-03-04",
        "I lost my card so I need a new one by [Friday]": "2027-03-05", "it was [Friday]": "2027-02-26",
        "we got engaged and the party is on [Saturday]": "2027-03-06", "I was thinking [Thursday]": "2027-03-04",
        "arriving 3 May, back on [Sunday]": "2027-05-09", "I was rear-ended on [Friday]": "2027-02-26",
        "my bag went missing on [Saturday]": "2027-02-27", "someone smashed my window on [Sunday]": "2027-02-28",
        "I had a fall on [Friday]": "2027-02-26", "On [Friday] my car was stolen": "2027-02-26",
        "I booked it for [Friday]": "2027-03-05", "the [Friday] after next": "2027-03-12",
        "Good [Friday]": "2027-03-26", "the first [Saturday] in May": "2027-05-01",
        "the day after [tomorrow]": "2027-03-03",
        "stay a week from [Friday]": "2027-03-05", "[March 5] 2028": "2028-03-05", "[Friday] the 12th": "2027-03-12",
        "[5 March] last year": "2026-03-05", "it was supposed to arrive on [Friday]": "2027-02-26",
    })  # fmt: skip


@pytest.mark.parametrize(
    ("message", "options", "expected"),
    [
        ("On Friday", {"system_text": "Sorry to hear that. When did it happen?"}, "2027-02-26"),
        ("On Friday", {"system_text": "When did you want to come?"}, "2027-03-05"),
        ("Friday", {"system_text": "What day was the accident?"}, "2027-02-26"),
        ("Thursday", {"max": "today"}, "2027-02-25"),
        ("14 December", {"max": "today"}, "2026-12-14"),
        ("the 20th", {"slot_name": "incident_date"}, "2027-02-20"),
        ("Friday", {"slot_name": "purchaseDate"}, "2027-02-26"),
        ("yesterday", {"min": "today"}, REFUSED),
        ("tomorrow", {"max": "today"}, REFUSED),
        ("Feb 26", {"min": "today"}, REFUSED),
        ("5 May", {"min": "2029-01-01", "max": "2029-12-31"}, "2029-05-05"),
        ("23/07/30", {"slot_name": "dob"}, "1930-07-23"),
        ("23/07/19", {"description": "date of birth"}, "2019-07-23"),
        ("23/07/27", {"slot_name": "birth_date"}, "1927-07-23"),
        ("23 July", {"slot_name": "birth_date"}, REFUSED),
        ("23 July", {"system_text": "What is your date of birth?"}, REFUSED),
        ("the 24th", {"slot_name": "check_out", "siblings": {"check_in": "2027-10-22"}}, "2027-10-24"),
        ("the 24th", {"slot_name": "departure", "siblings": {"arrival": "2027-10-22"}}, "2027-10-24"),
        ("Sunday", {"min": "outbound", "siblings": {"outbound": "2027-10-22"}}, "2027-10-24"),
        ("20 October", {"min": "outbound", "siblings": {"outbound": "2027-10-22"}}, REFUSED),
        ("the next day", {"slot_name": "return_date", "siblings": {"start_date": "2027-10-22"}}, "2027-10-23"),
        ("the 5th", {"slot_name": "call_date", "siblings": {"wedding_date": "2027-06-12"}}, "2027-03-05"),
        ("make it [the 25th]", {"current_value": "2027-10-05"}, "2027-10-25"),
        ("make it [the 2nd]", {"current_value": "2027-10-30"}, "2027-11-02"),
        ("make it [Saturday]", {"current_value": "2027-10-22"}, REFUSED),
        ("make it [Thursday]", {"current_value": "2027-03-09"}, "2027-03-11"),
        ("a day earlier", {"current_value": "2027-10-22"}, "2027-10-21"),
        ("one more night", {"current_value": "2027-10-22"}, "2027-10-23"),
        ("the 24th", {"system_text": "I have October 22nd or October 24th."}, "2027-10-24"),
        ("Friday", {"system_text": "Thursday 18 March or Friday 19 March?"}, "2027-03-19"),
        ("Friday", {"system_text": "Which day next week suits you?"}, "2027-03-12"),
        ("the 9th", {"system_text": "Which day in May?"}, "2027-05-09"),
        ("the 31st", {"now": datetime(2027, 4, 2)}, "2027-05-31"),
        ("03/04/2027", {"locale": "en-GB"}, "2027-04-03"),
        ("03/04/2027", {"locale": "en-US"}, "2027-03-04"),
        ("03/04/2027", {"locale": "en"}, REFUSED),
        ("3.4.", {"locale": "de-DE"}, "2027-04-03"),
        ("15 mars", {"locale": "fr-FR"}, "2027-03-15"),
        ("15. Oktober 2027", {"locale": "de-DE"}, "2027-10-15"),
        ("12/28", {"description": "card expiry"}, REFUSED),
    ],
)
def test_date_reading_follows_limits_and_dialogue(message, options, expected):
    assert parse_message("date", message, **options) == expected


def test_date_in_canonical_form_is_not_reinterpreted():
    assert parse_message("date", "[2027-03-05]", max="today", system_text="When did it happen?") == REFUSED


def test_date_completes_a_truncated_span():
    assert_values("date", {
        "Palm [Sunday]": REFUSED, "2 weeks from [tomorrow]": "2027-03-16", "a week on [Friday]": "2027-03-12",
        "[Friday] in two weeks": "2027-03-19", "[the 3rd] Friday of May": "2027-05-21",
        "not this Friday, the [Friday] after": REFUSED, "dinner Friday and lunch [the next day]": "2027-03-06",
    })  # fmt: skip
