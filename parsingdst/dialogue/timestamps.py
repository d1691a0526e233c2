"""Message timestamps: the fields that contain them, and their parsing."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import Any, Literal

from parsingdst.errors import InputError
from parsingdst.file_io.text import format_repr

DateOrder = Literal["day-first", "month-first"]

_TIME_WORD = "(timestamp|datetime|date|time|ts|at|on)"
_ZONE_SUFFIX = "(utc|gmt|local|iso|ms|unix|epoch|[ecmp][sd]?t|ces?t|[bij]st)?"
# Normalized field names, by priority: a message's own time comes before the start of its dialogue.
_TIME_KEY_PATTERNS = [
    re.compile(f"({pattern}){_ZONE_SUFFIX}")
    for pattern in (
        "now",
        f"(message|msg|utterance|event){_TIME_WORD}",
        "timestamp",
        f"(message|msg)?(sent|send|posted|received){_TIME_WORD}?|(date|time)(sent|received)",
        f"(message|msg)?(created?|creation){_TIME_WORD}?|(date|time)created",
        "datetime|dateandtime|ts|date|time|when",
        f"(chat|conversation|session|ticket|call|case)?(started|start|created|opened){_TIME_WORD}",
        f"(chat|conversation|session|ticket|call|case)({_TIME_WORD}|started|created|opened)",
    )
]
_EPOCH = re.compile(r"(\d{9,10})((?:\d{3}){1,3}|\.\d+)?")  # seconds, or milliseconds to nanoseconds
_COMPACT = re.compile(r"(20\d{6})(\d{4}|\d{6})")  # 202703011000
_SPREADSHEET_SERIAL = re.compile(r"[3-6]\d{4}([.,]\d+)?")  # days since 30 December 1899
_CLOCK = re.compile(
    r"(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?\s?(?:([ap])\.?m\.?)?\s?(?:z|utc|[a-z]{1,3}t)?(?:[+-]\d\d:?\d\d)?",
    re.IGNORECASE,
)
_TIME_PART = re.compile(r"(?:,? |T)\d\d?:\d\d.*")
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? AM)$")
_ZONE_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)| \([A-Za-z ]+\)$")  # dateutil reverses the sign of GMT+1
_NUMERIC_DATE = re.compile(r"(?<![\d/.:-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_DATE_PREFIX = re.compile(
    r"([a-z]{3,9},? )?(\d{4}([/.-])\d\d?\3\d\d?|\d\d?([/.-])\d\d?\4(\d{4}|\d\d)"
    r"|\d\d?[ -][a-z]{3,9}[ -]\d{4}|[a-z]{3,9} \d\d?,? \d{4})($|[ t,])",
    re.IGNORECASE,
)
_MAX_LENGTH = 100


@lru_cache(maxsize=256)
def find_time_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    """Return those of the normalized `keys` that name the time of a message, by priority."""
    return tuple(dict.fromkeys(key for pattern in _TIME_KEY_PATTERNS for key in keys if pattern.fullmatch(key)))


def get_timestamp_text(fields: Mapping[str, Any], keys: tuple[str, ...] | None = None) -> str:
    """Return the first timestamp under `keys`, joining separate date and time fields, or "" if there is none."""
    return " ".join(find_timestamp_parts(fields, keys).values())


def find_timestamp_parts(fields: Mapping[str, Any], keys: tuple[str, ...] | None = None) -> dict[str, str]:
    """Return the text of each field that `get_timestamp_text` joins, by key."""
    candidate_keys = find_time_keys(tuple(fields)) if keys is None else keys
    texts = {key: text for key in candidate_keys if (text := _format_time_value(fields.get(key)))}
    clock_part = next(({key: text} for key, text in texts.items() if _CLOCK.fullmatch(text)), {})
    if (date_key := next((key for key, text in texts.items() if not _CLOCK.fullmatch(text)), None)) is None:
        return clock_part
    date_text = texts[date_key]
    if clock_part:  # it replaces the date's own time if `keys` names both, or if that is an export's 00:00:00
        date_text = (_MIDNIGHT if keys is None else _TIME_PART).sub("", date_text)
    return {date_key: date_text} | ({} if ":" in date_text or _EPOCH.fullmatch(date_text) else clock_part)


def is_timestamp(key: str, value: object) -> bool:
    """Return whether a field with an unknown `key` contains a date."""
    if isinstance(value, date):
        return True
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    if _EPOCH.fullmatch(text):
        return bool(re.search("time|date|epoch|unix|ts$|edat$", key))
    return len(text) < 50 and bool(_DATE_PREFIX.match(text))


def find_date_orders(text: str) -> frozenset[DateOrder]:
    """Return the orders in which the numeric date in `text` is valid. Empty if the order has no effect."""
    if not (match := _NUMERIC_DATE.search(text[:_MAX_LENGTH])) or int(match[1]) == int(match[3]):
        return frozenset()
    months: dict[DateOrder, str] = {"month-first": match[1], "day-first": match[3]}
    return frozenset(order for order, month in months.items() if int(month) <= 12)


def parse_clock(text: str) -> float | None:
    """Return the seconds since midnight if `text` is a time of day without a date."""
    if not (match := _CLOCK.fullmatch(text)):
        return None
    hour = int(match[1]) % 12 + 12 * (match[4].lower() == "p") if match[4] else int(match[1])
    return hour * 3600 + int(match[2]) * 60 + float(match[3] or 0)


def parse_timestamp(fields: Mapping[str, Any], location: str) -> datetime | None:
    """Return the timestamp among the `fields` of a message, or None if it has no date."""
    try:
        return parse_timestamp_text(get_timestamp_text(fields))
    except ValueError as error:
        raise InputError(f"{location}: {error}") from None


@lru_cache(maxsize=1024)
def parse_timestamp_text(text: str, date_order: DateOrder | None = None) -> datetime | None:
    """Parse `text`. Return None if it is empty or only a time of day.

    Raises:
        ValueError: `text` is invalid, contradicts `date_order`, or is ambiguous without it.
    """
    if not text or _CLOCK.fullmatch(text):
        return None
    if compact := _COMPACT.fullmatch(text):
        text = f"{compact[1]}T{compact[2]}"
    if epoch := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(int(epoch[1]), UTC) + timedelta(seconds=float(f"0.{(epoch[2] or '').strip('.')}"))
    if _SPREADSHEET_SERIAL.fullmatch(text):
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    orders = find_date_orders(text)
    if date_order and orders and date_order not in orders:
        raise ValueError(f"the time {format_repr(text)} is not {date_order}; check --date-order")
    if len(orders) > 1 and not date_order:
        raise ValueError(
            f"the time {format_repr(text)} could mean more than one day; pass --date-order day-first or month-first"
        )
    hint = "write it like 2027-03-01T10:00:00+01:00, or pass --time-column with another column or none"
    is_day_first = "day-first" in orders and date_order != "month-first"
    try:
        # A field that `text` omits takes its value from the default, so the two results then differ.
        first, second = (_parse_free_form(text, datetime(*day), is_day_first) for day in ((2000, 1, 1), (2004, 3, 2)))
    except ValueError, ArithmeticError:
        raise ValueError(f"cannot read the time {format_repr(text)}; {hint}") from None
    if first != second or (date_order is None and first != _parse_with_other_order(text, first, orders)):
        raise ValueError(f"the time {format_repr(text)} could mean more than one day; {hint}")
    return first


def _parse_with_other_order(text: str, result: datetime, orders: frozenset[DateOrder]) -> datetime:
    """Detect ambiguous dates that `_NUMERIC_DATE` does not match, such as `01 03 2027`."""
    return result if orders or text[:4].isdigit() else _parse_free_form(text, datetime(2000, 1, 1), True)


def _parse_free_form(text: str, default: datetime, is_day_first: bool) -> datetime:
    from dateutil.parser import parse  # most logs never need it

    def get_timezone(name: str | None, offset: int | None) -> timezone | None:
        # An abbreviation such as EST is ignored, which keeps the date and the time as written.
        return None if offset is None else timezone(timedelta(seconds=offset))

    if len(text) > _MAX_LENGTH:
        raise ValueError(text)
    text = _ZONE_BEFORE_OFFSET.sub("", text)
    result: datetime = parse(text, default=default, tzinfos=get_timezone, dayfirst=is_day_first)
    result.utcoffset()  # raises ValueError for an offset of a day or more
    return result


def _format_time_value(value: object) -> str:
    if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
        return value.date().isoformat()  # spreadsheets store a date as midnight
    if isinstance(value, float) and value.is_integer():  # as pandas stores a Unix time in a column with gaps
        return str(int(value))
    return "" if value is None else str(value).strip()
