from parsingdst.dialogue.turn import OfferOption
from parsingdst.parsers.embedded.option_keywords import get_option_keywords, get_value_spellings


def test_get_option_keywords_covers_ordinal_time_and_price():
    options = [
        OfferOption(slots={"time": "15:00"}, said="3pm, £1,200"),
        OfferOption(slots={"time": "09:00"}, said="9am, £90"),
    ]
    first, second = get_option_keywords(options, 1), get_option_keywords(options, 2)
    assert {"first", "afternoon", "later"} <= first - second
    assert {"second", "last", "morning", "earlier", "cheaper"} <= second - first


def test_get_value_spellings_covers_spoken_times_and_dates():
    assert {"13:30", "1:30", "1:30pm"} <= get_value_spellings("13:30")
    assert {"friday", "6th", "march6"} <= get_value_spellings("2026-03-06")
