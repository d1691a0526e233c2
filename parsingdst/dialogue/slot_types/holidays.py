"""Holidays whose date is the same in every English-speaking country that has them."""

import re
from collections.abc import Callable
from datetime import date, timedelta

from dateutil.easter import easter
from dateutil.relativedelta import TH, relativedelta

_FIXED_DATES = {
    r"(christmas|xmas)( day)?": (12, 25),
    r"(christmas|xmas) eve": (12, 24),
    r"boxing day": (12, 26),
    r"new years eve|nye|hogmanay": (12, 31),
    r"new years day": (1, 1),
    r"(st |saint )?valentines( day)?": (2, 14),
    r"(st|saint) patricks day": (3, 17),
    r"halloween": (10, 31),
}
_EASTER_OFFSETS = {"good friday": -2, "easter saturday": -1, "easter sunday": 0, "easter day": 0, "easter monday": 1}


def find_holiday(name: str, territory: str | None) -> Callable[[int], date] | None:
    """Return a function from a year to the date of the holiday `name` (lower case, no apostrophes), or None."""
    for pattern, (month, day) in _FIXED_DATES.items():
        if re.fullmatch(pattern, name):
            return lambda year: date(year, month, day)
    if name in _EASTER_OFFSETS:
        return lambda year: easter(year) + timedelta(_EASTER_OFFSETS[name])
    if name == "black friday" or (name in ("thanksgiving", "thanksgiving day") and territory == "US"):
        return lambda year: date(year, 11, 1) + relativedelta(weekday=TH(4)) + timedelta(name == "black friday")
    return None
