"""The grammar of times of day. A time is a number of minutes after midnight."""

import re
from typing import NamedTuple

from parsingdst.dialogue.slot_types.base import InvalidValueError
from parsingdst.dialogue.slot_types.calendar_words import DAY_EXPRESSION, TOMORROW
from parsingdst.dialogue.slot_types.numerals import convert_number_words

MINUTES_PER_DAY = 24 * 60

_NOON = 12 * 60
_NOT_A_TIME = "not one clear time"
# The 12 hours that each part of the day can refer to start at these times: "1 at night" is 01:00.
_PERIOD_STARTS: dict[str, int] = {"morning": 0, "midday": 7 * 60, "afternoon": _NOON, "evening": 16 * 60}
_PERIOD = re.compile(
    r"\b(?:(?:in the|this|at|for) )?(?:early |late )?"
    r"(?:(?P<morning>mornings?|breakfast|first thing|before work)"
    r"|(?P<midday>lunch ?time|lunch)"
    r"|(?P<afternoon>afternoons?|arvo)"
    r"|(?P<evening>evenings?|eve|tonight|tonite|overnight|(?:last )?night|dinner))\b"
)
_OTHER_PERIOD_USE = re.compile(
    r"(?:\bgood |^)(?:morning|afternoon|evening)\b(?=[,.!]| i\b|$)|\bgood (?:morning|afternoon|evening)|"
    r"(?<!\bat )(?<!\blast )(?<!day )(?<!\bin the )(?<!rrow )\bnight\b"
    r"|\beve\b|\b(?:and|with|without|no|free|include[sd]?|including|&) (?:breakfast|lunch|dinner)\b|"
    rf"\b(?:after|before) lunch|\bbefore dinner|\bnot (?:in the |this |{TOMORROW} )?\w+"
)
_MERIDIEM = re.compile(r"(?<![a-z])(?:in the )?([ap])\.? ?m\b\.?|(?<=\d)([ap])\b")
_LEADING_FILLER = (
    r"at|about|around|approx(?:imately)?|roughly|exactly|by|(?:not )?(?:before|after)|no (?:later|earlier) than|"
    r"from|un?til+|til+|for|say|maybe|make it|it'?s|starting"
)
_TRAILING_FILLER = r"o'? ?clock|sharp|exactly|on the dot|or so|please|onwards?|at the (?:latest|earliest)|at"
_FILLER = re.compile(rf"^(?:(?:{_LEADING_FILLER})\b ?|[~@,] ?)+|(?: ?(?:,|-?ish|\b(?:{_TRAILING_FILLER})))+$")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:12(?::00)? (?:o'? ?clock )?)?mid ?night", "24:00"),
        (r"\b(?:12(?::00)? (?:o'? ?clock )?)?(?:noon|mid ?day)", "noon"),
        (r"\b(?:a )?quarter\b", "15 min"),
        (r"\bhalf(?: past)?\b", "30 min past"),
        (r"(?<=\d) oh? (?=\d\b)", ":0"),
        (r"^(?:oh?|0) (?=\d)", "0"),
    )
]
_CLOCK = re.compile(
    r"(?:(?P<offset>\d\d?) ?(?P<offset_unit>min(?:ute)?s? )?(?P<relation>past|after|to|till?|before|of) )?"
    r"(?:(?P<noon>noon)|(?P<hour>\d\d?)"
    r"(?:(?:[:. ]| ?h ?)?(?P<minute>[0-5]\d)(?:(?<=:\d\d):[0-5]\d)?(?: ?(?:hrs|hours|h))?|h| uhr)?)"
)
_EXPLICIT_TIME = re.compile(
    r"(?<![\d:.])(?:\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b\.?|(?:0\d|1[3-9]|2[0-3]):\d\d\b(?! ?[ap]\.?m)|\bnoon\b|"
    r"\bmid(?:day|night)\b)"
)


class TimeMention(NamedTuple):
    """A time with only one reading, and its position in a text."""

    minutes: int
    start: int
    end: int


def parse_clock_phrase(phrase: str) -> list[int]:
    """Return the readings of the normalized `phrase`: one, or the morning's and the afternoon's.

    Raises:
        InvalidValueError: `phrase` is not one time, or has a word that is not part of one.
    """
    text = convert_number_words(re.sub(r"(?<=[a-z])-(?=[a-z])", " ", phrase))
    text = DAY_EXPRESSION.sub(" ", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    meridiems = {match[1] or match[2] for match in _MERIDIEM.finditer(text)}
    periods = {match.lastgroup or "" for match in _PERIOD.finditer(text)}
    text = " ".join(_PERIOD.sub(" ", _MERIDIEM.sub(" ", text)).split()).rstrip(".!?")
    clock = _CLOCK.fullmatch(_FILLER.sub("", text))
    if not clock or len(meridiems) > 1 or len(periods) > 1:
        raise InvalidValueError(_NOT_A_TIME)
    hour, offset = 12 if clock["noon"] else int(clock["hour"]), _get_offset(clock, phrase)
    minutes = hour * 60 + int(clock["minute"] or 0)
    if minutes > MINUTES_PER_DAY or (meridiems and hour == 12 and offset < 0):  # "ten to 12pm" is 11:50 or 23:50
        raise InvalidValueError(_NOT_A_TIME)
    is_24_hour = clock["noon"] or not 1 <= hour <= 12
    time = (minutes + offset) % MINUTES_PER_DAY
    readings = [time] if is_24_hour else [time % _NOON, time % _NOON + _NOON]
    if meridiems:
        readings = [reading for reading in readings if (reading >= _NOON) == ("p" in meridiems)]
        if (
            periods
            and readings
            and periods != {"evening"}
            and select_by_period([readings[0] % _NOON, readings[0] % _NOON + _NOON], *periods) != readings[0]
        ):
            readings = []
    elif periods:
        readings = [select_by_period(readings, *periods)]
    elif not is_24_hour and (clock["hour"].startswith("0") or re.search(r"\d{4}|\d ?(?:h|uhr)", text)):
        readings = [time]
    if not readings:
        raise InvalidValueError(_NOT_A_TIME)
    return readings


def select_by_period(readings: list[int], period: str) -> int:
    """Return the reading in the part of the day `period`."""
    return min(readings, key=lambda time: (time - _PERIOD_STARTS[period]) % MINUTES_PER_DAY)


def find_day_periods(text: str) -> list[str]:
    """Return the parts of the day that the normalized `text` names, in order."""
    return [match.lastgroup or "" for match in _PERIOD.finditer(remove_other_period_uses(text))]


def remove_other_period_uses(text: str) -> str:
    """Return `text` without the greetings, lengths of stay and amenities that name a part of the day."""
    return _OTHER_PERIOD_USE.sub("", text)


def find_explicit_times(text: str) -> list[TimeMention]:
    """Return the times in the normalized `text` that have am or pm or are on the 24-hour clock."""
    mentions = []
    for match in _EXPLICIT_TIME.finditer(text):
        try:
            mentions.append(TimeMention(parse_clock_phrase(match[0])[0], *match.span()))
        except InvalidValueError:
            continue
    return mentions


def _get_offset(clock: re.Match[str], phrase: str) -> int:
    """Return the signed minutes of "ten past" or "quarter to"."""
    if not clock["offset"]:
        return 0
    offset, is_past = int(clock["offset"]), clock["relation"] in ("past", "after")
    # "5 to 7" and "nine to five" are more often intervals.
    is_interval = offset not in (5, 10, 20, 25) or (offset <= 10 and re.search(r"\d (?:to|till?) ", phrase))
    if offset > 59 or (not is_past and not clock["offset_unit"] and is_interval):
        raise InvalidValueError(_NOT_A_TIME)
    return offset if is_past else -offset
