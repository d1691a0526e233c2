"""Matching values with the text of an utterance: grounding, and the quotes that explain a change."""

import re
import unicodedata
from collections.abc import Iterable

from rapidfuzz import fuzz, utils

LIST_MARKER = r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]+"

_MAX_QUOTE_LENGTH = 300  # characters, so that a turn stays small
_MAX_QUESTIONS = 4
_MAX_QUESTION_LENGTH = 200
_SENTENCE_END = re.compile(r"\n+|(?<!\b[A-Z][a-z]\.)(?<!\bMrs\.)(?<!\bProf\.)(?<!\b\w\.)(?<=[.!?])\s+")
_LIST_ITEM = re.compile(rf"{LIST_MARKER}(.+)$", re.MULTILINE)
_MIN_SIMILARITY = 80  # of 100


def truncate_quote(text: str) -> str:
    """Return `text` on one line, truncated to the length of a quote."""
    line = " ".join(text.split())
    return line if len(line) <= _MAX_QUOTE_LENGTH else line[: _MAX_QUOTE_LENGTH - 1] + "…"


def contains_fuzzy_match(value: str, text: str) -> bool:
    """Return whether `text` has a substring that is similar to `value`."""
    padded = text.ljust(len(value))
    return bool(fuzz.partial_ratio(value, padded, processor=str.casefold, score_cutoff=_MIN_SIMILARITY))


def is_grounded_in(value: str, text: str) -> bool:
    """Return whether `text` has `value` or all its words. Digits must be exact, but may be spaced: "4 4 7 1"."""
    value, text = unicodedata.normalize("NFC", value), unicodedata.normalize("NFC", text)
    value_words, text_words = utils.default_process(value).split(), utils.default_process(text).split()
    joined_text = "".join(text_words)
    if any(digits not in joined_text for digits in re.findall(r"\d+", value)):
        return False
    text_word_set = set(text_words)
    if all(not text_word_set.isdisjoint(_list_plural_forms(word)) for word in value_words):
        return True
    if len(value) < 6 and value.isalpha():  # a short word is inside too many others: "Ian" is in "piano"
        return bool(re.search(rf"(?i)\b{r'\W+'.join(value)}\b", text))  # spelled out: "I-A-N"
    return contains_fuzzy_match("".join(value_words), joined_text)


def extract_questions(text: str) -> str:
    """Return the sentences of `text` that ask something: of many, the first and the last; of a long one, its end."""
    questions = [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text) if "?" in sentence]
    if len(questions) > _MAX_QUESTIONS:
        questions = questions[: _MAX_QUESTIONS // 2] + questions[-_MAX_QUESTIONS // 2 :]
    return " ".join(
        question
        if len(question) <= _MAX_QUESTION_LENGTH
        else question[: question.index("?") + 1][-_MAX_QUESTION_LENGTH:]
        for question in questions
    )


def summarize_message(text: str) -> str:
    """Return a short `text` whole. Of a long one, return the start and the questions, which a disclaimer may follow."""
    if len(line := " ".join(text.split())) <= 2 * _MAX_QUOTE_LENGTH:
        return line
    return f"{truncate_quote(line)} {extract_questions(text)}".rstrip()


def extract_option_quotes(options: list[list[str]], text: str) -> list[str]:
    """Return for each option, given as its values, its list item, or else the sentences that name it, or all `text`."""
    items = _LIST_ITEM.findall(text)
    if len(items) == len(options) > 1:
        return [truncate_quote(item) for item in items]
    shared_values = set.intersection(*map(set, options)) if len(options) > 1 else set()
    return [_extract_sentences_with(set(values) - shared_values, text) for values in options]


def _list_plural_forms(word: str) -> list[str]:
    """Return `word` and, if it may be a noun, its plurals: the value for "two cokes" is "coke"."""
    if len(word) < 3 or not word.isalpha():
        return [word]
    return [word, f"{word}s", re.sub(r"(?<=[hosx])$", "es", word), re.sub(r"y$", "ies", word)]


def _extract_sentences_with(values: Iterable[str], text: str) -> str:
    sentences = _SENTENCE_END.split(text)
    matches = [sentence for sentence in sentences if any(contains_fuzzy_match(value, sentence) for value in values)]
    return truncate_quote(" ".join(matches) or text)
