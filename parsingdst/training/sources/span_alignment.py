"""Find the spans that express a value, for sources that label values and not spans."""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from rapidfuzz import fuzz, process

from parsingdst.dialogue.schema import Scalar, Slot, normalize_text
from parsingdst.dialogue.slot_types import InvalidValueError, ValueContext, format_value, parse_value
from parsingdst.parsers.embedded.schema_embeddings import WORD_SHAPES, get_word_shape
from parsingdst.parsers.embedded.word_embeddings import extract_keywords, split_identifier, split_words
from parsingdst.training.examples import NOW, Span

_MAX_SPAN_WORDS = 8
_DIGIT_SEPARATORS = {".", ":", "/", "-"}  # `normalize_text` keeps these between digits
_MIN_TYPO_RATIO = 87  # the lowest RapidFuzz ratio at which a span is a misspelling of a value


def find_value_spans(slot: Slot, value: Scalar, text: str, now: datetime = NOW) -> list[Span]:
    """Return the spans of `text` that match `value` exactly; if none, that parse to it; if none, that misspell it."""
    normalized = normalize_text(format_value(value))
    ngrams = _get_normalized_ngrams(text)
    forms = {normalized, f"{normalized}s"}
    for canonical, aliases in slot.aliases.items():
        forms.update(map(normalize_text, aliases) if normalize_text(canonical) == normalized else ())
    if spans := [span for span, ngram in ngrams.items() if ngram in forms and not _is_part_of_time(text, span)]:
        return _get_minimal_spans(spans)
    if word_shape := get_word_shape(slot):
        spans = [
            span
            for span in _get_typed_spans(text)
            if not _is_part_of_time(text, span)
            and format_value(parse_or_keep(slot, text[slice(*span)], now)) == format_value(value)
        ]
        # "7 pm" rather than "7", but "two" rather than "two on Friday".
        if word_shape == "number":
            return _get_minimal_spans(spans)
        return sorted(spans, key=lambda span: span[0] - span[1])[:1]
    if len(normalized) < 5:
        return []
    best_match = process.extractOne(normalized, ngrams, scorer=fuzz.ratio, score_cutoff=_MIN_TYPO_RATIO)
    return [best_match[2]] if best_match else []


def find_unambiguous_spans(name: str, slot: Slot, value: Scalar, text: str, now: datetime = NOW) -> list[Span]:
    """Like `find_value_spans`, but a short number counts only if the next word is a keyword of the slot."""
    spans = find_value_spans(slot, value, text, now)
    return [span for span in spans if get_word_shape(slot) != "number" or score_span(name, slot, text, span)]


def score_span(name: str, slot: Slot, text: str, span: Span) -> int:
    """Score how well `span` fits the slot, which separates the two numbers of "2 people for 2 nights"."""
    start, end = span
    keyword_prefixes = {word[:4] for word in extract_keywords(f"{split_identifier(name)} {slot.description}")}
    precedes_keyword = any(word.text[:4] in keyword_prefixes for word in split_words(text[end : end + 12])[:1])
    return precedes_keyword + (end - start > 5)


def find_known_values(canonical_values: dict[str, str], text: str) -> dict[str, Span]:
    """Return the first span of each value whose normalized form occurs in `text`, in the order of the text."""
    spans: dict[str, Span] = {}
    ngrams = _get_normalized_ngrams(text)
    matches = (span for span in ngrams if ngrams[span] in canonical_values)
    for span in sorted(matches, key=lambda span: (span[0], -span[1])):
        if all(span[0] >= end for _, end in spans.values()):
            spans.setdefault(canonical_values[ngrams[span]], span)
    return spans


def parse_or_keep(slot: Slot, raw_value: Scalar, now: datetime = NOW) -> Scalar:
    """Return the typed value, or `raw_value` if `slot` rejects it."""
    with suppress(InvalidValueError):
        value: Scalar = parse_value(slot, raw_value, ValueContext(now))
        return value
    return raw_value


@lru_cache(maxsize=64)
def _get_normalized_ngrams(text: str) -> dict[Span, str]:
    """Return the normalized form of each word n-gram that does not start with "the"."""
    words = [word for word in split_words(text) if word.text.isalnum()]
    ngrams = {}
    for index, first_word in enumerate(words):
        ngram, end = "", first_word.start
        for word in words[index : index + _MAX_SPAN_WORDS] if first_word.text != "the" else ():
            joins_digits = (
                text[end : word.start] in _DIGIT_SEPARATORS and ngram[-1].isdigit() and word.text[0].isdigit()
            )
            ngram += text[end : word.end].lower() if joins_digits else word.text
            end = word.end
            ngrams[first_word.start, end] = ngram
    return ngrams


@lru_cache(maxsize=64)
def _get_typed_spans(text: str) -> list[Span]:
    """Return the short spans that begin and end with a word of a number, date or time."""
    words = [word for word in split_words(text) if any(shape.fullmatch(word.text) for shape in WORD_SHAPES.values())]
    spans = ((first.start, last.end) for index, first in enumerate(words) for last in words[index : index + 4])
    return [span for span in spans if text[slice(*span)].count(" ") < 6]


def _is_part_of_time(text: str, span: Span) -> bool:
    before, after = text[max(span[0] - 2, 0) : span[0]], text[span[1] : span[1] + 2]
    return (before[-1:] == ":" and before[0].isdigit()) or (after[:1] == ":" and after[-1].isdigit())


def _get_minimal_spans(spans: list[Span]) -> list[Span]:
    """Return the spans that contain no other."""
    return [
        outer
        for outer in spans
        if not any(inner != outer and outer[0] <= inner[0] and inner[1] <= outer[1] for inner in spans)
    ]
