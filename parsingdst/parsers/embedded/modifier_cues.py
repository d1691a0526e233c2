"""The words around a value that mark it as one end of a range, or as a relative change."""

import re

from parsingdst.dialogue.schema import Slot

_CONTEXT_LENGTH = 40
_HEDGE = r"(?: (?:about|around|the|like))? ?[$£€]?$"
_UPPER = r"under|below|less than|fewer than|before|earlier than|cheaper than"
_LOWER = r"over|above|more than|after|later than|exceed|past"
_NEGATION = r"\b(?:no|not|nothing|never|\w+n'?t|cannot)(?: \w+){0,3}"
_CONNECTOR = r"(?:[-\u2013]|to|till?|until|through|thru)"

# For each modifier, a pattern for the text before the value and one for the text after it. The first match applies.
_RANGE_CUES = (
    ("max", rf"{_NEGATION} (?:{_LOWER}){_HEDGE}", r"(?:or|and) (?:less|fewer|under|below|earlier|before)\b"),
    ("min", rf"{_NEGATION} (?:{_UPPER}|until|till){_HEDGE}", r"(?:or|and) (?:more|over|above|up|later|after)\b|\+"),
    ("min", rf"\bbetween{_HEDGE}", rf"{_CONNECTOR} ?[$£€]?\d"),
    (
        "max",
        rf"(?:\bbetween .{{1,24}} and|\w ?[-\u2013]|\d\w* to){_HEDGE}",
        r"(?:max(?:imum)?|tops|at (?:the )?(?:most|latest))\b(?! ?[$£€]?\d)",
    ),
    ("max", rf"\b(?:{_UPPER}|up to|at most|max(?:imum)?(?: of)?|by|until|till|within){_HEDGE}", "(?!)"),
    (
        "min",
        rf"\b(?:{_LOWER}|at least|min(?:imum)?(?: of)?|from){_HEDGE}",
        r"(?:minimum|at least|onwards?|at the earliest)\b(?! ?[$£€]?\d)",
    ),
)
_CHANGE_CUES = (
    (
        "up",
        rf"\b(?:another|add|an extra|(?:go up|increase|raise|extend|push|bump)(?: \w+){{0,3}} by){_HEDGE}",
        r"(?:\w+ )?(?:more|extra|later|longer)\b(?! than)",
    ),
    (
        "down",
        rf"\b(?:go down|reduce|lower|cut|shorten)(?: \w+){{0,3}} by{_HEDGE}|\bknock{_HEDGE}",
        r"(?:\w+ )?(?:less|fewer|earlier|sooner|shorter)\b(?! than)",
    ),
)


def find_modifier_cue(text: str, offsets: tuple[int, int], slot: Slot, has_value: bool) -> str | None:
    """Return the modifier class that the words around `offsets` suggest. Only a slot that `has_value` can change."""
    start, end = offsets
    before = text[max(start - _CONTEXT_LENGTH, 0) : start].lower().rstrip()
    after = text[end : end + _CONTEXT_LENGTH].lower().lstrip()
    is_comparison = after.startswith(("or ", "and "))  # "5 or more"
    cues = (*(_CHANGE_CUES if has_value and not is_comparison else ()), *(_RANGE_CUES if slot.range else ()))
    matches = (name for name, prefix, suffix in cues if re.search(prefix, before) or re.match(suffix, after))
    return next(matches, None)
