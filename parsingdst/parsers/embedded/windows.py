"""Splitting of long text into windows that fit one forward pass."""

from collections.abc import Iterator

import numpy as np

from parsingdst.parsers.embedded.word_embeddings import Word, split_words, tokenize_word

WINDOW_TOKENS = 128  # of the utterance
CONTEXT_TOKENS = 64  # of the system utterance that a user answers
_MIN_WORDS_AFTER_QUESTION = 12


def split_windows(text: str, max_tokens: int = WINDOW_TOKENS) -> Iterator[list[Word]]:
    """Yield consecutive windows that contain each word of `text` once."""
    words = split_words(text)
    start = 0
    while start < len(words):
        end = start + _count_fitting_words(words[start : start + max_tokens], max_tokens)
        if end < len(words):
            boundaries = range(end, start + (end - start) // 4, -1)
            end = max(boundaries, key=lambda boundary: _score_boundary(text, words, boundary))
        yield words[start:end]
        start = end


def select_context(system_text: str) -> list[Word]:
    """Return the last words of `system_text`, ending earlier if a long passage follows its last question."""
    words = split_words(system_text)
    question_ends = (
        index + 1
        for index in reversed(range(len(words)))
        if words[index].text == "?" and not system_text[words[index].end : words[index].end + 1].isalnum()
    )
    end = next(question_ends, len(words)) + _MIN_WORDS_AFTER_QUESTION
    end = min(max(end, _count_fitting_words(words[:CONTEXT_TOKENS], CONTEXT_TOKENS)), len(words))
    return words[end - _count_fitting_words(words[:end][: -CONTEXT_TOKENS - 1 : -1], CONTEXT_TOKENS) : end]


def _count_fitting_words(words: list[Word], max_tokens: int) -> int:
    """Return the length of the longest prefix of `words` that has at most `max_tokens` tokens."""
    token_counts = np.cumsum([len(tokenize_word(word.text)) for word in words])
    return int(np.searchsorted(token_counts, max_tokens, side="right"))


def _score_boundary(text: str, words: list[Word], index: int) -> int:
    """Rank a split before `words[index]`: a line break, then a sentence end (but not "Dr."), then a space."""
    gap = text[words[index - 1].end : words[index].start]
    ends_sentence = words[index - 1].text in ".!?" and len(words[index - 2].text) > 2
    return 3 if "\n" in gap else 2 if gap and ends_sentence else 1 if gap else 0
