"""Evidence outside a value: the words that describe its slot, and the text around it in the message."""

import re
import unicodedata
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from parsingdst.dialogue.slot_types.base import ValueContext

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_WINDOW_LENGTH = 160  # characters on each side of a span
_MAX_OCCURRENCES = 8
_IDENTIFIER_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Za-z][a-z]*\d?|%")
_SENTENCE_BOUNDARY = re.compile(r"[!?;\n]|(?<![ap]\.m)\.(?: |$)")
_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u2018\u2019\u02bc\u2032", "'")
    | dict.fromkeys("\u201c\u201d\u2033", '"')
    | dict.fromkeys("\u200b\u200e\u200f\u2060\ufeff", "")
    | {"\u2044": "/", "\u00d7": "x", "\u00ba": "°", "\u066b": "."}
)


class SpanContext(NamedTuple):
    """The normalized text before and after one occurrence of a value."""

    before: str
    after: str

    def clip_to_sentence(self) -> SpanContext:
        """Return the parts of `before` and `after` that are in the value's sentence."""
        return SpanContext(_SENTENCE_BOUNDARY.split(self.before)[-1], _SENTENCE_BOUNDARY.split(self.after)[0])


def normalize_symbols(text: str) -> str:
    """Return `text` in lower case, with ASCII digits, dashes and quotes, and "1½" as "1 1/2"."""
    if text.isascii():
        return text.lower()
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text.translate(_PUNCTUATION))
    text = re.sub(r"(?<=\d)(?=[¹²³⁰⁴-⁹⁻])", "^", text)
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION).lower()
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)


@lru_cache(maxsize=4096)
def split_identifier(name: str) -> tuple[str, ...]:
    """Return the lower-case words of a snake_case or camelCase `name`."""
    return tuple(word.lower() for word in _IDENTIFIER_WORD.findall(name))


def get_slot_words(slot: Slot, context: ValueContext) -> frozenset[str]:
    """Return the words of the slot's name, label and description, each also without a plural "s"."""
    return collect_words(f"{context.slot_name} {slot.label or ''} {slot.description}")


@lru_cache(maxsize=4096)
def collect_words(text: str) -> frozenset[str]:
    """Return the words of `text`, each also without a plural "s"."""
    words = split_identifier(text)
    return frozenset((*words, *(word.removesuffix("s") for word in words if len(word) > 2)))


def build_word_set(words: str) -> frozenset[str]:
    """Return the set of the whitespace-separated `words`."""
    return frozenset(words.split())


@lru_cache(maxsize=16)
def normalize_message(text: str) -> str:
    """Return `normalize_symbols(text)` with single spaces, cached for the values of one message."""
    return re.sub(r"[^\S\n]+", " ", normalize_symbols(text))


def find_span_contexts(span: str, context: ValueContext) -> list[SpanContext]:
    """Return the surroundings of each occurrence of the normalized `span` in the user's message."""
    message = normalize_message(context.user_text)
    found: list[SpanContext] = []
    start = message.find(span) if span else -1
    while start >= 0 and len(found) < _MAX_OCCURRENCES:
        end = start + len(span)
        before, after = message[max(start - _WINDOW_LENGTH, 0) : start], message[end : end + _WINDOW_LENGTH]
        if not _continues_token(span[0], before[:-3:-1]) and not _continues_token(span[-1], after[:2]):
            found.append(SpanContext(before, after))
        start = message.find(span, end)
    return found


def get_question(context: ValueContext) -> str:
    """Return the last question of the assistant's message, or else its last sentence, normalized."""
    message = normalize_message(context.system_text)
    end = message.rfind("?") if "?" in message else len(message.rstrip(".! \n"))
    return _SENTENCE_BOUNDARY.split(message[max(end - _WINDOW_LENGTH, 0) : end])[-1]


def _continues_token(edge: str, outside: str) -> bool:
    """Return whether the characters `outside` a span, nearest first, extend the word or numeral at its `edge`."""
    if edge.isdigit():
        return outside.lstrip(".,:/")[:1].isdigit()
    return edge.isalpha() and outside[:1].isalpha()
