"""Names of months and weekdays, and the expressions that the date and time parsers skip in each other's phrases."""

import re

_MONTH_NAMES = "january february march april may june july august september october november december"
_WEEKDAY_NAMES = "monday tuesday wednesday thursday friday saturday sunday"

MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (None, 3)}
MONTH_NUMBERS["sept"] = 9
WEEKDAY_NUMBERS = {name[:length]: number for number, name in enumerate(_WEEKDAY_NAMES.split()) for length in (None, 3)}
WEEKDAY_NUMBERS |= {"tues": 1, "weds": 2, "thur": 3, "thurs": 3}

MONTH = f"(?:{'|'.join(sorted(MONTH_NUMBERS, key=len, reverse=True))})"
WEEKDAY = f"(?:{'|'.join(sorted(WEEKDAY_NUMBERS, key=len, reverse=True))})"
TOMORROW = r"(?:tom+or+ow|tmrw?|tmw|tomoz|tomo|2moro)"
ORDINAL_SUFFIX = "(?:st|nd|rd|th)"
RANGE_CONNECTOR = r"(?:-|\.\.|\b(?:to|un?til+|'?til+|through|thru)\b)"

# A day of a named month, in either order.
MONTH_DAY = re.compile(
    rf"\b(?:\d\d?{ORDINAL_SUFFIX}?(?: of)? ?{MONTH}|{MONTH}\.? "
    rf"(?:the )?\d\d?{ORDINAL_SUFFIX}?(?!:\d| ?[ap]m))\b(?:,? \d{{4}}\b)?"
)
DAY_EXPRESSION = re.compile(
    rf"\b(?:on )?(?:\d{{4}}-\d\d-\d\d(?:t|\b)|(?:(?:this|next|last) )?{WEEKDAY}\b|(?:today|yesterday|{TOMORROW})\b"
    rf"|(?:the )?{MONTH_DAY.pattern}|the \d\d?{ORDINAL_SUFFIX}\b)"
)
TIME_EXPRESSION = re.compile(
    r"(?:\b(?:at|around|by) |@ ?)?(?:(?:(?<=\d)t|\b)\d\d?:\d\d[\d:.]*(?: ?[ap]\.?m\b\.?|z|[+-][\d:]+)?"
    r"|\b\d\d?(?:\.\d\d)? ?(?:[ap]\.?m\b\.?|o'?clock)|\b(?:noon|midday)\b)"
    r"|(?:\bat |@ ?)\d\d?(?:\.\d\d)?\b|"
    r"\b(?:in the |at )?(?:early |late )?(?:morning|afternoon|evening|lunchtime|[ap]m)\b"
)
