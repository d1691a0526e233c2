"""Dictated digits and addresses: "oh seven seven double oh", "jo dot lee at example dot com"."""

import re

from parsingdst.dialogue.slot_types.base import ValueContext
from parsingdst.dialogue.slot_types.context_cues import find_span_contexts, normalize_symbols
from parsingdst.dialogue.slot_types.numerals import convert_number_words

_DIGIT_WORD = "(?:oh|zero|one|two|three|four|five|six|seven|eight|nine|double|triple)"
_SYMBOL_WORDS = {"at": "@", "dot": ".", "period": ".", "underscore": "_", "dash": "-", "hyphen": "-", "plus": "+"}
_SYMBOL_WORD = re.compile(rf"(?: | ?[(\[])({'|'.join(_SYMBOL_WORDS)})(?:[)\]] ?| )")


def convert_spoken_digits(text: str) -> str:
    """Return `text` in lower case, with number words, "oh", "double" and "triple" as digits."""
    # The library would merge "hundred" with the digit words after it, and "eight hundred five" is 8005 here.
    parts = re.split(r"(?<=hundred)\b|(?<=thousand)\b", re.sub(r"\boh\b", "zero", normalize_symbols(text)))
    text = "".join(map(convert_number_words, parts))
    text = re.sub(r"(?<=\d )o\b|\bo(?= \d)|(?<=double )o\b", "0", text)
    return re.sub(
        r"\b(double|triple|treble)[ -](\d)", lambda match: match[2] * (2 if match[1] == "double" else 3), text
    )


def extend_dictated_span(text: str, context: ValueContext) -> str:
    """Return the span `text` with the digit words next to it, as in "oh [seven double five]"."""
    span_contexts = find_span_contexts(normalize_symbols(text), context) if context.is_span else []
    if len(span_contexts) != 1 or not re.search(rf"\b{_DIGIT_WORD}\b", text.lower()):
        return text
    before, after = span_contexts[0]
    matches = re.search(rf"(?:\b{_DIGIT_WORD} )*$", before), re.match(rf"(?: {_DIGIT_WORD}\b)*", after)
    return text.join(match[0] if match else "" for match in matches)


def convert_spoken_address(text: str) -> str:
    """Return `text` in lower case, with words such as "at" and "dot" as symbols, and spelled letters joined."""
    text = re.sub(r"(?<=\b\w) (?=\w\b)", "", normalize_symbols(text))
    text = _SYMBOL_WORD.sub(lambda match: _SYMBOL_WORDS[match[1]], text)
    text = re.sub(r" ?@ ?| \. ?", lambda match: match[0].strip(), text)
    text = re.sub(r"(?<= )[a-z ]{1,40}(?=@)", lambda match: convert_number_words(match[0]), text)
    return re.sub(r" (?=\d+[ @])", "", text)
