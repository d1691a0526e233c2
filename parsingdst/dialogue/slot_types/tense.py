"""Whether a date is past or future, from its slot, the assistant's question and the user's sentence."""

import re
from typing import Literal

from parsingdst.dialogue.slot_types.context_cues import SpanContext, build_word_set

Tense = Literal["past", "future", "birth"]  # a birth is past, and needs a year

_BIRTH_WORDS = build_word_set("birth dob born birthdate")
_PAST_SLOT_WORDS = build_word_set(
    "incident accident loss damage theft onset injury happened occurred began started noticed purchased purchase "
    "bought incurred since was were did took lost stolen"
)
_FUTURE_SLOT_WORDS = build_word_set(
    "planned expected preferred will should due appointment visit inspection repair target closing deadline expiry"
)
_BIRTH_CUE = re.compile(r"\b(?:born|dob|date of birth|birth ?date)\b[^,]{0,16}$")
_PAST_QUESTION = re.compile(
    r"\b(?:when|(?:what|which) (?:day|date)) (?:exactly )?(?:did|was|were)\b"
    r"(?!.*\b(?:want|like|plan|hop|think|need|mind|look|say|wish|prefer|going))|\bsince when\b|"
    r"\bhow long (?:has|have)\b"
    r"|\b(?:date|day) (?:of (?:the|your) (?:accident|incident|loss|theft|purchase)|"
    r"(?:that )?(?:it|this) (?:was|happened))\b"
)
_PAST_VERB = (
    "happened|occurred|started|began|broke|burst|bought|purchased|ordered|paid|lost|stole|crashed|fell|noticed|arrived|"
    "came|went|received|stopped|failed|died|saw|took|flew|stayed|visited|leaked|flooded|spent|smashed"
)
_INTENTION = (
    r"(?:want|need|hop|plann|book|reserv|schedul|prefer|wonder|decid|ask|agre|wish|intend|promis|chang|mov(?!ed in))"
)
# A finite verb in the past. "Was hoping" and "I wanted" are about the future, and "have it delivered" is not finite.
_PAST_CLAUSE = re.compile(
    rf"\b(?:(?:was|were)(?! (?:{_INTENTION}|think|look|go|gonna|told|just|after|available|free))|since|"
    r"happened|occurred"
    rf"|(?:i|we|he|she|they|someone|somebody|that|which) (?:just |only |first |last )?"
    rf"(?!{_INTENTION})(?:{_PAST_VERB}|\w{{2,}}[^e]ed|moved in|left|sent|hit|hurt|did|had(?! to| better| in mind)))\b"
)
_PAST_WORD = re.compile(rf"\b(?:{_PAST_VERB})\b")
_FUTURE_WORD = re.compile(
    r"\b(?:will|won't|can|could|would|should|want\w*|need\w*|like|book|hop\w+|plan\w*|due|come|make|schedul\w+|"
    r"is|are|get|let's|please|about|until|till?|by)\b|'(?:ll|d|m|re)\b|\b(?:for|to) (?:the )?$"
)
_CLAUSE_BOUNDARY = re.compile(r",|\b(?:but|so)\b")


def infer_slot_tense(slot_words: frozenset[str], question: str) -> Tense | None:
    """Return the tense that the slot's words, or else the assistant's normalized `question`, imply."""
    if slot_words & _FUTURE_SLOT_WORDS:
        return None
    if slot_words & _BIRTH_WORDS or (not slot_words - {"date"} and _BIRTH_CUE.search(question)):
        return "birth"
    return "past" if slot_words & _PAST_SLOT_WORDS or _PAST_QUESTION.search(question) else None


def infer_sentence_tense(sentence: SpanContext) -> Tense | None:
    """Return the tense of the clause that has the date."""
    if _BIRTH_CUE.search(sentence.before):
        return "birth"
    clause = _CLAUSE_BOUNDARY.split(sentence.before)[-1]
    if clause.strip() in ("", "on"):  # "On Friday my car was stolen"
        clause = _CLAUSE_BOUNDARY.split(sentence.after.removeprefix(","))[0]
    past_end = max((match.end() for match in _PAST_CLAUSE.finditer(clause)), default=0)
    if "supposed to" in clause or (past_end and not _FUTURE_WORD.search(clause, past_end)):
        return "past" if past_end else None
    return "future" if _FUTURE_WORD.search(clause) else "past" if _PAST_WORD.search(clause) else None
