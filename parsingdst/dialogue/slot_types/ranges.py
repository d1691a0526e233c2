"""Range phrases: "3..5", "between 2 and 4", "under 200", "from Friday onwards"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from parsingdst.dialogue.slot_types.calendar_words import RANGE_CONNECTOR
from parsingdst.dialogue.slot_types.context_cues import SpanContext

_PREFIXES = {
    "max": r"(?:not? (?:more|later|higher|longer) than|not(?:hing)? (?:over|above|after)|up ?to|at most|under|below|"
    r"max(?:imum)?(?: of)?|(?:less|fewer|earlier|cheaper) than|(?:(?:on|at) or )?before|by|until|till?|within) "
    r"|<=? ?|≤ ?",
    "min": r"(?:not? (?:less|fewer|earlier|lower|sooner) than|not(?:hing)? (?:under|below|before|until)|at least|over|"
    r"above|min(?:imum)?(?: of)?|(?:more|later) than|(?:(?:on|at) or )?after|(?:starting )?from|starting) |>=? ?|≥ ?",
}
_SUFFIXES = {
    "max": r" (?:or (?:less|fewer|under|below|earlier|before|sooner)|and (?:under|below)|at (?:the )?most|"
    r"at the latest|max(?:imum)?|tops)\b",
    "min": r"\+| (?:or (?:more|over|above|later|after|higher)|and (?:up|over|above)|at (?:the )?least|"
    r"at the earliest|minimum|onwards?|upwards?)\b",
}
_OPEN_RANGES = {
    end: re.compile(rf"(?:{prefix})(.+?)(?:{_SUFFIXES[end]})?|(.+?)(?:{_SUFFIXES[end]})", re.IGNORECASE)
    for end, prefix in _PREFIXES.items()
}
_ADJACENT_PREFIX = re.compile(rf"(?<!\w)(?:{'|'.join(_PREFIXES.values())})$")
_ADJACENT_SUFFIX = re.compile("|".join(_SUFFIXES.values()))
_STRICT_COMPARATOR = re.compile(
    r"(?:under|below|over|above|before|after|(?:more|less|fewer|earlier|later) than) |[<>](?!=)", re.IGNORECASE
)
_LEAD_IN = re.compile(
    r"^(?:(?:any ?time|some ?time|anywhere|somewhere|anything|something|any day|ideally) )+", re.IGNORECASE
)
_CONNECTOR = re.compile(rf"{RANGE_CONNECTOR}|[\u2010-\u2014]|\b(?:and|or)\b", re.IGNORECASE)


class RangeSplit(NamedTuple):
    """One way to read a phrase as the ends of a range.

    Attributes:
        ends: The phrase of "min", of "max", or of both.
        strict_ends: The ends that are excluded, as in "more than 2".
        is_alternative: Whether the ends are joined by "or", which is a range only if they are adjacent.
    """

    ends: dict[str, str]
    strict_ends: frozenset[str] = frozenset()
    is_alternative: bool = False


def iter_range_splits(text: str) -> Iterator[RangeSplit]:
    """Yield the possible readings of `text`, likeliest first. The caller takes the first whose ends parse."""
    if ".." in text:
        low, _, high = text.partition("..")
        yield RangeSplit({end: phrase.strip() for end, phrase in (("min", low), ("max", high)) if phrase.strip()})
        return
    text = _LEAD_IN.sub("", text)
    limits = [split_open_range(part) for part in re.split(r",? (?:but|and) ", text)]
    if len(limits) == 2 and (first := limits[0]) and (second := limits[1]) and first.ends.keys() != second.ends.keys():
        yield RangeSplit(first.ends | second.ends, first.strict_ends | second.strict_ends)  # "over 5 but under 9"
        return
    body = re.sub(r"(?i)^(?:between|from) ", "", text)
    has_between = text.lower().startswith("between ")
    connectors = [
        match for match in _CONNECTOR.finditer(body) if match.start() and (has_between or match[0].lower() != "and")
    ]
    splits = {
        match: RangeSplit(
            {"min": body[: match.start()].strip(), "max": body[match.end() :].strip()},
            is_alternative=match[0].lower() == "or",
        )
        for match in connectors
    }
    yield from (split for match, split in splits.items() if match[0] != "-" or has_between)
    if open_range := split_open_range(text):
        yield open_range
    elif not has_between:
        yield RangeSplit({"min": text, "max": text})  # before the hyphens, for "twenty-five" and "2027-03-01"
    yield from (split for match, split in splits.items() if match[0] == "-")


def add_adjacent_comparator(span: str, span_context: SpanContext) -> str:
    """Return `span` with the comparator next to it: "at least [3]", "[3] or more"."""
    if prefix := _ADJACENT_PREFIX.search(span_context.before[-24:]):
        return prefix[0] + span
    return span + suffix[0] if (suffix := _ADJACENT_SUFFIX.match(span_context.after)) else span


def split_open_range(text: str) -> RangeSplit | None:
    """Return the one end of "under 200" or "3 or more", or None if `text` has no comparator."""
    for end, pattern in _OPEN_RANGES.items():
        if match := pattern.fullmatch(text):
            return RangeSplit({end: match[1] or match[2]}, frozenset([end] if _STRICT_COMPARATOR.match(text) else []))
    if match := re.fullmatch(r"(.+)\+( \w+)", text):  # "3+ bedrooms"
        return RangeSplit({"min": match[1] + match[2]})
    return None
