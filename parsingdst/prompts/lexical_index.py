"""Ranking of a large schema's slots and choices by the words that they share with a message."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

_STEM_LENGTH = 5  # characters: "bookings" matches "booking", and a typo late in a word is harmless


class LexicalIndex:
    """An inverted index of word stems, each weighted by its inverse document frequency."""

    def __init__(self, documents: Iterable[str]) -> None:
        self._postings: dict[str, list[int]] = defaultdict(list)
        self._document_count = 0
        for index, document in enumerate(documents):
            self._document_count += 1
            for stem in _extract_stems(document):
                self._postings[stem].append(index)

    def score_documents(self, query: str) -> Counter[int]:
        """Return the score of each document that shares a stem with `query`, by the document's index."""
        scores: Counter[int] = Counter()
        for stem in _extract_stems(query):
            postings = self._postings.get(stem, ())
            weight = round(100 * math.log(1 + self._document_count / (len(postings) or 1)))
            scores.update(dict.fromkeys(postings, weight))
        return scores


def _extract_stems(text: str) -> list[str]:
    """Return the distinct stems in order, so that ties in a ranking do not depend on the hash seed."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)  # camelCase
    words = re.findall(r"[^\W\d_]+|\d+", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold())
    return list(dict.fromkeys(word if word.isdigit() else word.removesuffix("s")[:_STEM_LENGTH] for word in words))
