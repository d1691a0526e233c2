"""Counts of people that are given as a list: "3 friends and myself", "me, my wife and our two kids"."""

import re

from parsingdst.dialogue.slot_types.context_cues import SpanContext, build_word_set
from parsingdst.dialogue.slot_types.numerals import convert_number_words

_CHILD = "kid|child|boy|girl|son|daughter|baby|infant|toddler|teen|teenager"
_ADULT = "adult|wife|husband|partner|spouse|girlfriend|boyfriend|fianc[eé]e?|mum|mom|mother|dad|father|boss|colleague"
_PERSON = (
    f"{_CHILD}|{_ADULT}|friend|mate|buddy|coworker|sister|brother|cousin|guest|person|other|passenger|client|senior"
)
_PEOPLE = rf"(?:{_PERSON})s|people|children|babies|buddies"
_SELF = r"(?:just |only |by )?(?:me|myself|i|alone|solo|on my own)"
_SEPARATOR = re.compile(r" ?(?:,? and\b|,? plus\b| with\b|[,+&]) ?")
_MEMBER = re.compile(
    rf"(?:(?:my|our|an?|the) )?(?:{_PERSON})|"
    rf"(?:(?:my|our|the) )?(\d{{1,4}})(?: (?:of my |other |more )?(?:{_PERSON}|{_PEOPLE}))?"
)
_SELF_BEFORE = re.compile(
    r"\b(?:(?:me|myself)(?: and| plus| with| ?[+&])|bringing|be with|coming with|"
    r"(?:adults?|kids?|children),? and) ?(?:my |our )?$"
)
_MEMBER_AFTER = re.compile(
    rf" (?:of my |other )?(?:{_PERSON}|{_PEOPLE}),? (?:and|plus|[+&]) "
    rf"(?:me|myself|i$|my (?:{_PERSON})|\w+ (?:{_CHILD}|children|adult)s?)\b"
)
_SELF_AFTER = re.compile(r"(?: \w+)?,? (?:plus|besides|not counting|not including|excluding) (?:me|myself)\b")
_PEOPLE_AFTER = re.compile(rf" (?:of my |other )?(?:{_PERSON}|{_PEOPLE})\b|\W*$")

PERSON_NOUN = re.compile(
    rf"{_PERSON}|{_PEOPLE}|pax|ppl|heads?|attendees?|travell?ers?|diners?|players?|employees?|us|them"
)
_HEADCOUNT_WORDS = build_word_set(
    "people person guest party passenger pax attendee traveler traveller diner cover headcount group player "
    "participant occupant seat ticket"
)
_SUBGROUP_WORDS = build_word_set(
    "adult child children kid infant senior friend other additional extra plus besides excluding companion"
)


def is_headcount_slot(slot_words: frozenset[str]) -> bool:
    """Return whether the slot counts a whole party, not only its adults or children."""
    return bool(slot_words & _HEADCOUNT_WORDS) and not slot_words & _SUBGROUP_WORDS


def count_people(text: str, slot_words: frozenset[str]) -> int | None:
    """Return the number of people that normalized `text` lists, or None if it is not a list that the slot counts."""
    if re.fullmatch(_SELF, text):
        return None if slot_words & _SUBGROUP_WORDS - {"adult"} else 1
    if not _SEPARATOR.search(text) or (slot_words and not is_headcount_slot(slot_words)):
        return None
    members = _SEPARATOR.split(convert_number_words(text).removeprefix("just "))
    others = [_MEMBER.fullmatch(member) for member in members if not re.fullmatch(_SELF, member)]
    has_self = len(members) - len(others) == 1
    matches = [match for match in others if match]
    # Without the speaker, each part needs a count and a noun: "my wife and son" may or may not include the speaker.
    if len(matches) < len(others) or not (
        has_self
        or (len(others) == len(members) and all(m[1] and m[0][0].isdecimal() and m[0] != m[1] for m in matches))
    ):
        return None
    return has_self + sum(int(match[1] or 1) for match in matches)


def is_partial_count(span: str, span_context: SpanContext) -> bool:
    """Return whether `span` counts only part of a party, as the 3 of "me and 3 friends" does."""
    noun = span.partition(" ")[2]
    after = f" {noun}{span_context.after}" if noun else span_context.after
    if (_MEMBER_AFTER.match(after) or _SELF_AFTER.match(after)) and not _SEPARATOR.search(noun):
        return True
    is_slot_noun = span_context.before.endswith("bringing ") and after.startswith(" guest")
    return bool(_SELF_BEFORE.search(span_context.before) and _PEOPLE_AFTER.match(after)) and not is_slot_noun
