"""Word splitting, WordPiece tokenization and static word vectors, which the lexical features are computed from."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Tokenizer

Floats = NDArray[np.float32]

SHIPPED_MODEL_DIRECTORY = Path(__file__).parent / "model"
EMBEDDING_SIZE = 384
QUANTIZATION_SCALE = 0.28 / 127  # the value of one unit in the int8 table
CLS_TOKEN_ID, SEP_TOKEN_ID = 101, 102

# A word includes its combining accents. Markdown's bold and code delimiters are skipped.
_WORD = re.compile(r"(?:[^\W_][\u0300-\u036f]*)+|(?!\*\*|(?<=\*)\*|`)[^\s\ud800-\udfff]")
_MAX_TOKENS_PER_WORD = 6  # the remaining tokens of a long code carry no information
_UNKNOWN_TOKEN_ID = 100


class Word(NamedTuple):
    """A lower-cased word or punctuation mark, with its character offsets."""

    text: str
    start: int
    end: int


def split_words(text: str) -> list[Word]:
    """Return the words and punctuation marks of `text`."""
    return [Word(unicodedata.normalize("NFC", match[0].lower()), *match.span()) for match in _WORD.finditer(text)]


def split_identifier(identifier: str) -> str:
    """Return an `identifier` such as pickupTime_2 with spaces between its words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.#]", " ", identifier)


@cache
def _load_tokenizer() -> CompiledTokenizer:
    return Tokenizer.from_file(str(SHIPPED_MODEL_DIRECTORY / "tokenizer.json")).compile()


@cache
def _load_vector_table() -> NDArray[np.int8]:
    table: NDArray[np.int8] = np.load(SHIPPED_MODEL_DIRECTORY / "vectors.npy")
    return table


@lru_cache(maxsize=50_000)
def tokenize_word(word: str) -> tuple[int, ...]:
    """Return the token ids of `word`: at least one, and at most `_MAX_TOKENS_PER_WORD`."""
    token_ids = _load_tokenizer().encode(word[:40], add_special_tokens=False).ids
    return tuple(token_ids[:_MAX_TOKENS_PER_WORD]) or (_UNKNOWN_TOKEN_ID,)


def get_token_vectors(token_ids: Sequence[int]) -> Floats:
    return _load_vector_table()[list(token_ids)].astype(np.float32) * np.float32(QUANTIZATION_SCALE)


@lru_cache(maxsize=20_000)
def embed_word(word: str) -> Floats:
    return normalize_vector(get_token_vectors(tokenize_word(word)).sum(0))


@lru_cache(maxsize=50_000)
def get_word_weight(word: str) -> float:
    """Return the information content of `word`, from 0.1 to 1. Function words have short vectors."""
    norm = float(np.linalg.norm(get_token_vectors(tokenize_word(word)), axis=1).max())
    return min(max((norm - 1) * 4, 0.1), 1.0)


@lru_cache(maxsize=10_000)
def embed_phrase(phrase: str, min_weight: float = 0.5) -> Floats:
    """Return the weighted mean of the word vectors. `min_weight` preserves words such as "from" and "to"."""
    words = [word.text for word in split_words(phrase)[:48]]
    weighted_vectors = (embed_word(word) * max(get_word_weight(word), min_weight) for word in words)
    return normalize_vector(sum(weighted_vectors, np.zeros(EMBEDDING_SIZE, np.float32)))


def extract_keywords(phrase: str) -> list[str]:
    """Return the distinct content words of `phrase`."""
    words = (word.text for word in split_words(phrase))
    return list(dict.fromkeys(word for word in words if word.isalpha() and get_word_weight(word) > 0.35))


def compute_cosines(first: Floats, second: Floats) -> Floats:
    """Return the cosine of each pair of unit vectors. A matrix product would start BLAS threads, which busy-wait."""
    cosines: Floats = np.vecdot(first[:, None], second)
    return cosines


def normalize_vector(vector: Floats) -> Floats:
    return vector / np.float32(max(float(np.linalg.norm(vector)), 1e-6))
