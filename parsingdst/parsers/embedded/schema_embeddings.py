"""Static word vectors of domains and slots, from which the lexical features are computed."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from parsingdst.dialogue.schema import Domain, Slot
from parsingdst.dialogue.slot_types import SLOT_TYPES
from parsingdst.parsers.embedded.word_embeddings import (
    EMBEDDING_SIZE,
    Floats,
    compute_cosines,
    embed_phrase,
    embed_word,
    extract_keywords,
    normalize_vector,
    split_identifier,
)

_MAX_VALUES = 24
_MAX_KEYWORDS = 16
_ZERO_VECTOR = np.zeros(EMBEDDING_SIZE, np.float32)
_SMALL_INTEGERS = tuple("123456789")

_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
WORD_SHAPES = {
    "number": re.compile(
        r"\d+k?|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty"
        r"|fifty|sixty|seventy|eighty|ninety|hundred|thousand|dozen|couple"
    ),
    "time": re.compile(r"\d*[ap]m|noon|midday|midnight|clock|half|quarter|morning|afternoon|evening|night"),
    "date": re.compile(
        rf"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|{_MONTHS}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
        r"|today|tonight|tomorrow|yesterday|next|weeks?|month|\d+(st|nd|rd|th)"
    ),
}


@dataclass(frozen=True, eq=False)
class SchemaEmbedding:
    """The name, the description and the known values of a domain or slot."""

    vectors: Floats
    """One mean vector for each of the three."""
    keyword_vectors: tuple[Floats, Floats, Floats]
    """One vector for each of their keywords, to compare with the words of an utterance."""


def embed_slot(name: str, slot: Slot) -> SchemaEmbedding:
    known_values = (*_list_choice_phrases(slot), *slot.examples, *slot.catalog[:4])
    return embed_definition(f"{name} {slot.label or ''}", slot.description, known_values[:_MAX_VALUES])


def embed_domain(name: str, domain: Domain) -> SchemaEmbedding:
    slot_names = tuple(map(split_identifier, domain.slots))[:_MAX_VALUES]
    return embed_definition(f"{name.rstrip('_0123456789')} {domain.label or ''}", domain.description, slot_names)


@lru_cache(maxsize=2048)
def embed_definition(name: str, description: str, values: tuple[str, ...] = ()) -> SchemaEmbedding:
    name = split_identifier(name)
    name_vectors, description_vectors = (
        np.stack([_ZERO_VECTOR, *map(embed_word, extract_keywords(text)[:_MAX_KEYWORDS])])
        for text in (name, description)
    )
    value_vectors = np.stack([_ZERO_VECTOR, *(embed_phrase(split_identifier(value)) for value in values)])
    means = np.stack([embed_phrase(name, 0.8), embed_phrase(description, 0.25), normalize_vector(value_vectors.sum(0))])
    return SchemaEmbedding(means, (name_vectors, description_vectors, value_vectors))


def compute_keyword_cosines(word_vectors: Floats, embeddings: tuple[SchemaEmbedding, ...]) -> Floats:
    """Return the highest cosine of each word with the name, description and known values of each embedding."""
    keyword_vectors, offsets = _stack_keyword_vectors(embeddings)
    cosines: Floats = np.maximum.reduceat(compute_cosines(word_vectors, keyword_vectors), offsets, axis=1)
    return cosines.reshape(len(word_vectors), len(embeddings), -1)


@lru_cache(maxsize=16)  # up to about 1 MB each
def _stack_keyword_vectors(embeddings: tuple[SchemaEmbedding, ...]) -> tuple[Floats, list[int]]:
    groups = [vectors for embedding in embeddings for vectors in embedding.keyword_vectors]
    return np.concatenate(groups), np.cumsum([0, *map(len, groups[:-1])]).tolist()


@lru_cache(maxsize=512)
def embed_choices(choices: tuple[str, ...]) -> Floats:
    return np.stack([embed_phrase(split_identifier(choice)) for choice in choices])


def get_word_shape(slot: Slot) -> str | None:
    """Return the key in `WORD_SHAPES` of the words that form the values of `slot`."""
    embedded_type = SLOT_TYPES[slot.type].embedded_type
    if embedded_type == "integer" or (slot.values and slot.values[0].isdigit()):
        return "number"
    return embedded_type if embedded_type in WORD_SHAPES else None


def get_candidates(slot: Slot) -> tuple[str, ...]:
    """Return the values that a message can imply without a span, as in "something cheap" or "my wife and I"."""
    return _SMALL_INTEGERS if slot.type == "integer" else slot.values


def get_choice_stems(slot: Slot) -> re.Pattern[str]:
    """Return a pattern for inflections of the words in the choices of `slot`: "delivered" for "delivery"."""
    return _compile_stems(_list_choice_phrases(slot))


def _list_choice_phrases(slot: Slot) -> tuple[str, ...]:
    aliases = (alias for value in slot.values[:_MAX_VALUES] for alias in slot.aliases.get(value, ()))
    return (*slot.values[:_MAX_VALUES], *aliases)


@lru_cache(maxsize=8192)
def _compile_stems(phrases: tuple[str, ...]) -> re.Pattern[str]:
    words = [word for word in extract_keywords(split_identifier(" ".join(phrases))) if len(word) > 3]
    return re.compile("|".join(rf"{word[: max(4, min(6, len(word) - 4))]}\w*" for word in words))
