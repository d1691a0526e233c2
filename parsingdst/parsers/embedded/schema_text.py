"""Domains and slots as token sequences, which the encoder reads once and the runtime caches."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from parsingdst.dialogue.schema import Domain, Slot
from parsingdst.dialogue.slot_types import SLOT_TYPES
from parsingdst.parsers.embedded.schema_embeddings import embed_choices
from parsingdst.parsers.embedded.word_embeddings import (
    CLS_TOKEN_ID,
    EMBEDDING_SIZE,
    Floats,
    compute_cosines,
    split_identifier,
    split_words,
    tokenize_word,
)

MAX_SEGMENT_TOKENS = 192
CHOICE_VECTOR_SIZE = 2 * EMBEDDING_SIZE  # the mean state of a choice's tokens, then its static vector
_MAX_HEADER_TOKENS = 47
_MAX_CHOICES = 16
_MAX_CHOICE_TOKENS = 8  # with its aliases
_FIXED_CHOICE_COUNT = 6  # of a slot with more than _MAX_CHOICES; the rest depend on the utterance
_MIN_CHOICE_COSINE = 0.55
_STATIC_CHOICE_GAIN = 40  # part of the model format. It sets how fast their weights are learned


class Segment(NamedTuple):
    """The text of one domain or slot."""

    token_ids: tuple[int, ...]
    choices: tuple[str, ...] = ()
    choice_spans: tuple[tuple[int, int], ...] = ()
    """The start and end of each choice in `token_ids`."""


def embed_segment_choices(segments: Iterable[Segment]) -> Floats:
    """Return the static vector of each choice in `segments`.

    The encoder's states for the choices of one slot are nearly equal, so they alone cannot tell the choices apart.
    """
    vectors = [embed_choices(segment.choices) for segment in segments if segment.choices]
    return np.concatenate([np.zeros((0, EMBEDDING_SIZE), np.float32), *vectors]) * np.float32(_STATIC_CHOICE_GAIN)


def tokenize_domain(name: str, domain: Domain) -> Segment:
    return _tokenize_segment(_format_header(name.rstrip("_0123456789"), domain.label, domain.description), ())


def tokenize_slot(name: str, slot: Slot, word_vectors: Floats) -> Segment:
    """Return the segment of `slot`. Of a long list of choices, it has those similar to `word_vectors`."""
    examples = ", ".join((*slot.examples, *slot.catalog[:2])[:2])
    details = (
        slot.type if slot.type != SLOT_TYPES[slot.type].embedded_type else "",
        slot.unit and f"in {slot.unit}",
        slot.description,
        examples and f"like {examples}",
    )
    header = _format_header(name, slot.label, ", ".join(filter(None, details)))
    choices = _select_choices(slot, word_vectors)
    return _tokenize_segment(header, tuple((choice, *slot.aliases.get(choice, ())[:2]) for choice in choices))


def _format_header(name: str, label: str | None, description: str) -> str:
    return split_identifier(f"{name} / {label}" if label else name) + (f": {description}" if description else "")


def _select_choices(slot: Slot, word_vectors: Floats) -> tuple[str, ...]:
    if len(slot.values) <= _MAX_CHOICES:
        return slot.values
    cosines = compute_cosines(word_vectors, embed_choices(slot.values)).max(0, initial=0)
    nearest = np.argsort(-cosines, kind="stable")[: _MAX_CHOICES - _FIXED_CHOICE_COUNT]
    indexes = {*range(_FIXED_CHOICE_COUNT), *nearest[cosines[nearest] > _MIN_CHOICE_COSINE].tolist()}
    return tuple(slot.values[index] for index in sorted(indexes))


@lru_cache(maxsize=8192)
def _tokenize_segment(header: str, choices: tuple[tuple[str, ...], ...]) -> Segment:
    """Tokenize `header` and `choices`, each of which is a value followed by its aliases."""
    token_ids = [CLS_TOKEN_ID, *_tokenize_text(header)[:_MAX_HEADER_TOKENS]]
    choice_spans: list[tuple[int, int]] = []
    for phrases in choices:
        token_ids += tokenize_word("," if choice_spans else ":")
        choice_ids = _tokenize_text(split_identifier(" / ".join(phrases)))[:_MAX_CHOICE_TOKENS] or tokenize_word("_")
        choice_spans.append((len(token_ids), len(token_ids) + len(choice_ids)))
        token_ids += choice_ids
    return Segment(tuple(token_ids), tuple(phrases[0] for phrases in choices), tuple(choice_spans))


def _tokenize_text(text: str) -> list[int]:
    return [token_id for word in split_words(text) for token_id in tokenize_word(word.text)]
