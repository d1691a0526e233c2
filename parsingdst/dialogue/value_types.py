"""The types of the values in a dialogue state, and the normalized form in which text values are compared."""

import re
import unicodedata
from datetime import datetime

Scalar = bool | int | float | str
Range = dict[str, Scalar]  # the keys "min" and "max"; an open end is omitted
FieldValue = Scalar | list[Scalar] | Range
Record = dict[str, FieldValue]  # unset fields are omitted
Value = Scalar | list[Scalar] | Range | list[Record]
State = dict[str, dict[str, Value]]

DONTCARE = "dontcare"
TODAY = "today"  # as the `min` or `max` of a date slot: the date of the turn


def normalize_text(text: str) -> str:
    """Return `text` without case, a leading "the", spaces or punctuation, for equality comparison."""
    lowered = unicodedata.normalize("NFC", text).casefold().strip()
    # Keep the symbols that distinguish names: C++ and C#, A+ and A-, 1.5 and 15.
    return "".join(re.findall(r"[^\W_]+|[+#]|-$|^-(?=\d)|(?<=\d)[.:/-](?=\d)", lowered.removeprefix("the "))) or lowered


def split_datetime(argument: object) -> tuple[str, str]:
    """Return the date and the local time of an ISO 8601 `argument`. Any other text is returned as both."""
    try:
        timestamp = datetime.fromisoformat(str(argument))
    except ValueError:
        return str(argument), str(argument)
    return timestamp.date().isoformat(), timestamp.time().isoformat("auto" if timestamp.second else "minutes")
