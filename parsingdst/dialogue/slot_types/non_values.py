"""Text that is not a value: a model's filler, indifference, "I don't know", and redaction placeholders."""

import re
from typing import TYPE_CHECKING

from parsingdst.dialogue.slot_types.base import InvalidValueError, ValueContext
from parsingdst.dialogue.slot_types.context_cues import (
    build_word_set,
    collect_words,
    get_question,
    get_slot_words,
    normalize_message,
    normalize_symbols,
)
from parsingdst.dialogue.slot_types.spoken_forms import convert_spoken_digits
from parsingdst.dialogue.value_types import DONTCARE, normalize_text

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_MAX_ANSWER_LENGTH = 80
_FILLERS = frozenset({"", "none", "null", "n/a", "unknown", "not mentioned", "not specified", "not provided", "the"})
_NO_PREFERENCE = frozenset(
    map(
        normalize_text,
        (
            DONTCARE, "any", "anything", "anywhere", "anyone", "any time", "any day", "either", "whatever", "whenever",
            "whichever", "no preference", "no limit", "do not care", "I don't care", "don't mind", "I don't mind",
            "doesn't matter", "does not matter", "it doesn't matter",
        ),
    )
)  # fmt: skip
_IGNORANCE = (
    r"(?:do ?n[o']?t|can ?n?[o']?t) (?:really |actually |even )?(?:know|remember|recall|find it|have (?:it|that))"
    r"|not (?:really |too |quite )?(?:sure|certain)|no (?:idea|clue)|unsure|dunno|idk|have ?n[o']?t got (?:it|that)"
    r"|forg[oe]t(?:ten)?(?! about| the| to)|(?:have|need) to (?:check|look)|who knows"
)
_IGNORANCE_ANSWER = re.compile(
    r"(?:(?:sorry|um+|hmm+|oh|honestly|i(?:'?(?:m|ve|d|ll)| am| have)?|we|really),? )*"
    rf"(?:{_IGNORANCE}|unknown|tbd|tbc|(?:prefer|rather) not(?: to)? say|\?+)(?!\w)"
    r"(?:,? (?:it|that|yet|sorry|right now|off ?hand|exactly|(?:on|with) me|handy|to hand|what it is))*+"
    r"(?P<rest>.*?)[.!]*"
)
_IDENTIFIER_WORDS = build_word_set("number id code reference ref address email phone postcode zip")
_CODE_WORDS = build_word_set("number no id code reference ref postcode zip iban")
_PROSE_WORDS = build_word_set(
    "issue problem reason description detail note comment subject summary message title query question complaint"
)
_ABSENCE_WORDS = build_word_set("lost misplaced missing later stolen")
_SENTENCE_WORDS = _ABSENCE_WORDS | build_word_set(
    "i i'm i've i'll we it it's my our me you is was have has had not never don't didn't can't haven't"
)
_IGNORANCE_CUE = re.compile(rf"\b(?:{_IGNORANCE})\b")
_INDIFFERENCE_CUE = re.compile(
    r"\b(?:any\w*|either|wh\w+ever|matters?|care|mind|prefer\w*|fuss\w*|picky|particular|bothered|surprise|up to you|"
    r"choose|pick|decide|recommend\w*|suggest\w*|flexible|fine|open|no limit|important)\b"
)
# The output of PIIMiddleware's `redact` and `hash` strategies, also with its brackets cut off, then that of `mask`.
_REPLACEMENT = r"\[?\b(?:REDACTED|MASKED)_[A-Z0-9_]+\]?|\[(?:REDACTED|MASKED)\]|<?\b\w{1,40}_hash:[0-9a-f]{8}>?"
_PLACEHOLDER = re.compile(
    rf"{_REPLACEMENT}|\*{{4}}|(?<![\w*])\*{{3}}(?![^\W\d])|(?:\*\.){{3}}|(?:\*\*[:-]){{5}}|^REDACTED$", re.IGNORECASE
)
_REPLACEMENT_IN_MESSAGE = re.compile(_REPLACEMENT)


def is_blank(slot: Slot, raw: object, context: ValueContext | None = None) -> bool:
    """Return whether `raw` is a model's filler for no value, such as "" or "null".

    The same word is a value if the slot lists it or the user gave it: the surname Null, "none" for an allergy.
    A `context` without `user_text` is that of an application's edit, whose "none" is meant.
    """
    if not isinstance(raw, str) or (word := raw.strip().lower()) not in _FILLERS:
        return False
    if word in ("", "the"):
        return normalize_text(raw) not in slot.canonical_values
    if normalize_text(raw) in slot.canonical_values or (
        raw == "Null" and slot.type == "text" and not (context and context.user_text)
    ):
        return False
    if context is None or not context.user_text:
        return context is None or word != "none" or slot.type != "text"
    is_said = re.search(rf"\b{word}\b(?! of\b)", normalize_message(context.user_text))
    return not (is_said or (word == "none" and _denies_slot(slot, context)))


def is_no_preference(text: str) -> bool:
    """Return whether `text` says that any value will do."""
    return normalize_text(text) in _NO_PREFERENCE


def is_literal_text(slot: Slot, text: str, context: ValueContext) -> bool:
    """Return whether `text` is a name and not an answer, since it is capitalized within a sentence: "play Whatever"."""
    return slot.type == "text" and text.istitle() and bool(re.search(rf"[a-z] {re.escape(text)}\b", context.user_text))


def check_indifference(context: ValueContext) -> None:
    """Raise `InvalidValueError` if the user's message says "I don't know", and nothing that means "I don't care"."""
    message = normalize_message(context.user_text)
    if _IGNORANCE_CUE.search(message) and not _INDIFFERENCE_CUE.search(message):
        raise InvalidValueError("the user does not know the value")


def check_real_value(slot: Slot, text: str, context: ValueContext) -> None:
    """Raise `InvalidValueError` if `text` is "I don't know", or all or part of a redaction placeholder."""
    name_words = collect_words(context.slot_name) if slot.type == "text" else frozenset()
    is_prose = bool(name_words & _PROSE_WORDS) and not name_words & _CODE_WORDS
    is_identifier = slot.type == "text" and not is_prose and bool(get_slot_words(slot, context) & _IDENTIFIER_WORDS)
    answer = _IGNORANCE_ANSWER.fullmatch(normalize_symbols(text)) if len(text) <= _MAX_ANSWER_LENGTH else None
    # In a slot for prose, "I forgot my password" is a value, and in most "not sure if the gate is open".
    rest_pattern = r"\D*" if is_identifier else "" if is_prose else r"(?: (?:my|the)(?: \w+){1,3})?"
    if answer and re.fullmatch(rest_pattern, answer["rest"]) and not is_literal_text(slot, text, context):
        raise InvalidValueError("the user does not know the value")
    if name_words & _CODE_WORDS and _is_sentence(text):
        raise InvalidValueError("a sentence, not an identifier")
    if is_identifier and text.lower() in ("none", "n/a"):
        raise InvalidValueError("the user has no such value")
    message = context.user_text
    is_fragment = (
        ("_hash:" in message or "ED_" in message)
        and text in message
        and text not in _REPLACEMENT_IN_MESSAGE.sub("", message)
    )
    if is_fragment or _PLACEHOLDER.search(text):
        raise InvalidValueError("a redaction placeholder, not a value")


def _is_sentence(text: str) -> bool:
    """Return whether `text` is a remark such as "I lost it". A code has digits, upper case or a single word."""
    if len(text) > _MAX_ANSWER_LENGTH or text.isupper() or len(re.findall(r"\d", convert_spoken_digits(text))) > 1:
        return False
    words = re.findall(r"[^\s,.!]+", normalize_symbols(text))
    is_spelled = all(len(word) == 1 for word in words)
    return not is_spelled and not (_SENTENCE_WORDS if len(words) > 1 else _ABSENCE_WORDS).isdisjoint(words)


def _denies_slot(slot: Slot, context: ValueContext) -> bool:
    """Return whether the user says that there is none: "no allergies", or "no" to a question about them."""
    stems = tuple(
        word[:5]
        for word in get_slot_words(slot, context)
        if len(word) > 3 and word not in ("name", "type", "that", "with", "which")
    )
    message = normalize_message(context.user_text)
    denied = re.findall(r"(?:\bno|n't|\bnot|\bwithout)((?: \w+){1,4})", message)
    if re.match(r"(?:no|nope|nothing)\b", message):
        denied.append(get_question(context))
    return any(word.startswith(stems) for words in denied for word in words.split())
