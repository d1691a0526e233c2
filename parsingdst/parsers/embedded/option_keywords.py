"""The words that can refer to an offered option or a known value: "the second", "the later one", "the 1:30"."""

import re
from datetime import date

from parsingdst.dialogue.schema import Scalar, normalize_text
from parsingdst.dialogue.slot_types import format_value
from parsingdst.dialogue.turn import OfferOption

_ORDINALS = ("first 1st 1 top former", "second 2nd 2 two", "third 3rd 3 three", "fourth 4th 4 four", "fifth 5th 5 five")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_TIME = re.compile(r"\d\d:\d\d")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PRICE = re.compile(r"[$£€] ?(\d[\d,]*(?:\.\d+)?)")


def get_option_keywords(options: list[OfferOption], number: int) -> set[str]:
    """Return the words that fit option `number`, counted from 1. The network decides whether they refer to it."""
    if len(options) < 2:
        return set()
    keywords = set(_ORDINALS[number - 1].split()) if number <= len(_ORDINALS) else {str(number), f"{number}th"}
    if number == len(options):
        keywords |= {"last", "final", "bottom", "latter"}
    if 2 * number - 1 == len(options):
        keywords.add("middle")
    timestamps = [_get_timestamp(option) for option in options]
    day, time = timestamp = timestamps[number - 1]
    if day:
        keywords.add(f"{date.fromisoformat(day):%A}".lower())
    if time:
        keywords.add("morning" if time < "12:00" else "afternoon" if time < "17:00" else "evening")
    if min(timestamps) < max(timestamps):
        keywords |= {"earlier", "earliest", "soonest", "sooner"} if timestamp == min(timestamps) else set()
        keywords |= {"later", "latest"} if timestamp == max(timestamps) else set()
    prices = [float(match[1].replace(",", "")) for option in options if (match := _PRICE.search(option.said))]
    if len(prices) == len(options) and prices[number - 1] == min(prices) < max(prices):
        keywords |= {"cheap", "cheaper", "cheapest"}
    return keywords


def get_value_spellings(value: Scalar) -> set[str]:
    """Return the normalized forms in which a message may repeat the canonical `value`."""
    text = format_value(value)
    spellings = {normalize_text(text)}
    if _TIME.fullmatch(text):
        hour, minutes = int(text[:2]), text[3:]
        clock_hour, suffix = hour % 12 or 12, "am" if hour < 12 else "pm"
        stems = {f"{clock_hour}:{minutes}", f"{clock_hour}.{minutes}", f"{clock_hour}{minutes}"}
        stems |= {str(clock_hour), _NUMBER_WORDS[clock_hour]} if minutes == "00" else set()
        spellings |= stems | {f"{stem}{suffix}" for stem in stems}
    elif _is_date(text):
        day = date.fromisoformat(text)
        spellings |= {f"{day:%A}".lower(), f"{day:%a}".lower()}
        spellings |= {f"{day.day}{suffix}" for suffix in ("st", "nd", "rd", "th")}
        spellings |= {
            form.lower() for month in (f"{day:%B}", f"{day:%b}") for form in (f"{day.day}{month}", f"{month}{day.day}")
        }
    elif type(value) is int and 0 <= value < len(_NUMBER_WORDS):
        spellings.add(_NUMBER_WORDS[value])
    return spellings


def _get_timestamp(option: OfferOption) -> tuple[str, str]:
    """Return the first date and the first time among the values of `option`, or "" for each that is missing."""
    values = list(map(str, option.slots.values()))
    return next(filter(_is_date, values), ""), next(filter(_TIME.fullmatch, values), "")


def _is_date(text: str) -> bool:
    try:
        return bool(_DATE.fullmatch(text) and date.fromisoformat(text))
    except ValueError:
        return False
