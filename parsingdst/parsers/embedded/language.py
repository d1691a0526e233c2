"""Detection of text that is not English, on which the network would give confident but arbitrary values."""

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from pathlib import Path

from parsingdst.dialogue.schema import Schema
from parsingdst.errors import UnreadableTextError
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.word_embeddings import split_identifier, tokenize_word

# A run of a non-Latin script, or a word that is not part of an address, a code or a compound.
_WORD = re.compile(r"[\u0370-\u1dff\u3040-\ud7a3]+|(?<![\w@./-])[^\W\d_]++(?![\w@]|[./-]\w)")
_FOREIGN_PHRASE = re.compile(r"\b(?:(?:las|les|le|um|el|om|para) \d|en (?:el|la) )")
_MAX_ENGLISH_TOKEN_ID = 20_000  # token ids are ordered by frequency in English text
_MAX_VALUES = 200  # of one slot
_MIN_UNKNOWN_WORDS = 4  # lower-case ones in a text without an English word; fewer may be a name
# Words that occur in English text and in other languages, or in names and dishes.
_NEUTRAL_WORDS = frozenset(
    """al am an as au con da das de del della den der des di die do du el em en er es et hotel il in la las le les los
    me mit na no on ok or os per pm pour restaurant se so son su taxi te to um un van von was""".split()  # noqa: SIM905
)


class LanguageChecker:
    """Classifies the words of an utterance. The schema's values, which may be foreign, count for no language."""

    def __init__(self, schema: Schema) -> None:
        slots = schema.slots_and_fields
        phrases = (
            phrase
            for slot in slots
            for group in (slot.values, slot.catalog, slot.examples, *slot.aliases.values())
            for phrase in group[:_MAX_VALUES]
        )
        self._schema_words = set(_WORD.findall(split_identifier(" ".join(phrases)).lower()))

    def require_english(self, utterance: Utterance) -> None:
        """Raise `UnreadableTextError` if `utterance.text` has more evidence of another language than of English."""
        counts: Counter[str] = Counter(foreign=len(_FOREIGN_PHRASE.findall(utterance.text)))
        for index, word in enumerate(_WORD.findall(unicodedata.normalize("NFC", utterance.text))):
            language = _classify_word(word.lower())
            is_name = word[0].isupper() and (language == "unknown" or (index > 0 and len(word) < 6))
            if language == "english" or not (is_name or word.lower() in self._schema_words):
                # Scripts without spaces have about one word for every two characters.
                counts[language] += max(len(word) // 2, 1) if unicodedata.east_asian_width(word[0]) == "W" else 1
        english, foreign, unknown = counts["english"], counts["foreign"], counts["unknown"]
        if (
            foreign > english
            or (foreign > 1 and foreign + unknown > english)
            or (unknown >= _MIN_UNKNOWN_WORDS and unknown > 5 * english)
        ):
            raise UnreadableTextError(
                "the message is not in English, and the embedded parser reads only English; use a chat model for it"
            )


@lru_cache(maxsize=20_000)
def _classify_word(word: str) -> str:
    """Return "english", "foreign", "neutral" or "unknown" for the lower-case `word`."""
    if not unicodedata.name(word[0], "").startswith("LATIN") and word not in "µºª":
        return "foreign"
    if word in _NEUTRAL_WORDS or len(word) == 1:
        return "neutral"
    letters = unicodedata.normalize("NFKD", word.replace("ß", "ss").replace("ł", "l").replace("ı", "i"))  # noqa: RUF001
    if {word, letters.encode("ascii", "ignore").decode()} & _load_foreign_words():
        return "foreign"
    first_id, *other_ids = tokenize_word(word)
    return "english" if word.isascii() and not other_ids and first_id < _MAX_ENGLISH_TOKEN_ID else "unknown"


@cache
def _load_foreign_words() -> frozenset[str]:
    lines = Path(__file__).with_name("foreign_words.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())
