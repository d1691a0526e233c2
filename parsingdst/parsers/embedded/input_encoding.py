"""The network's input: the text, then one position for each domain, slot, record and offered value.

One position for each slot keeps the sequence short, and lets the slots of several domains compete for a word in one
forward pass. The text that defines a slot is a separate `Segment`, which every position can attend to.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from parsingdst.dialogue.schema import DONTCARE, Domain, Scalar
from parsingdst.dialogue.slot_types import SLOT_TYPES, format_value
from parsingdst.dialogue.turn import OfferOption
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.option_keywords import get_option_keywords, get_value_spellings
from parsingdst.parsers.embedded.schema_embeddings import (
    WORD_SHAPES,
    SchemaEmbedding,
    compute_keyword_cosines,
    embed_choices,
    embed_definition,
    embed_domain,
    embed_slot,
    get_choice_stems,
    get_word_shape,
)
from parsingdst.parsers.embedded.schema_positions import SchemaPosition, SlotInfo, iter_slot_positions
from parsingdst.parsers.embedded.schema_text import Segment, tokenize_domain, tokenize_slot
from parsingdst.parsers.embedded.windows import CONTEXT_TOKENS, WINDOW_TOKENS, select_context
from parsingdst.parsers.embedded.word_embeddings import (
    CLS_TOKEN_ID,
    EMBEDDING_SIZE,
    SEP_TOKEN_ID,
    Floats,
    Word,
    compute_cosines,
    embed_phrase,
    embed_word,
    get_word_weight,
    tokenize_word,
)

MAX_POSITIONS = WINDOW_TOKENS + CONTEXT_TOKENS + 4
CHANNELS = ("name", "description", "known values", "value")  # the static vectors of a schema position

# The order of FEATURES and LINKS is part of the model format. Format 1 has the entries before "schema text" and
# before "same record".
FEATURES = (
    *("system", "user", "context", "capital", "upper", "no space", "new line"),
    *("number shape", "time shape", "date shape"),
    *("domain", "slot", "offer", "for system", "active domain", "has value", "no preference", "asked", "offered"),
    *("text", "choice", "integer", "number", "boolean", "date", "time", "multiple", "entity", "not offerable"),
    *("new option", "only option", "last option", *(f"option {number}" for number in range(1, 7))),
    *("schema text", "auxiliary", "email shape", "phone shape", "code shape", "in question", "range", "unit"),
    *("has fields", "stored record", "new record", "last record", *(f"record {number}" for number in range(1, 7))),
    *("completed", "confirming"),
)
LINKS = (
    *("spells choice", "spells value", "shape", "name", "description", "known values"),
    *("same domain", "same slot", "same option"),
    *("same record", "spells sibling", "same word"),
)
FEATURE_COLUMNS = {name: column for column, name in enumerate(FEATURES)}
LINK_COLUMNS = {name: column for column, name in enumerate(LINKS)}

TEXT_SHAPES = {
    "email": re.compile(r"(?<![\w.+'-])[\w.+'-]{1,64}@[\w.-]*\w"),
    "phone": re.compile(r"(?<![\w-])\+?\(?\d(?:[ ().-]{0,2}\d){6,18}\b"),
    "code": re.compile(r"(?<![\w/-])(?=[\w/-]{0,40}\d)(?=[\w/-]{0,40}[a-zA-Z])(?!\d{1,4}[a-z]{1,4}\b)\w[\w/-]{2,}\w"),
}
_QUESTION = re.compile(r"(?<![^.!?\n])[^.!?\n]*+\?")
_MAX_PHRASE_WORDS = 7


class TextWord(NamedTuple):
    """A word with the rows of its tokens in the sequence."""

    word: Word
    rows: slice
    in_context: bool
    """Whether it is in the system utterance that the user answers."""


class EncodedInput:
    """One utterance, or one window of a long one, as arrays with one row for each position.

    Attributes:
        words: The words of the context, then those of the window.
        rows: The row of each schema position.
        slot_rows: The entries of `rows` that a word can point at: slots, records and their fields.
        features: Binary features, in the order of `FEATURES`.
        links: Pairwise features, in the order of `LINKS`.
        static_vectors: The `CHANNELS` of each schema position.
        segments: The distinct texts of the domains and slots.
        segment_indexes: The index in `segments` for each row, and -1 for a text token.
        choice_columns: For each segment, the columns of its choices in `choice_similarity`.
        choice_similarity: The cosine between each row's word, or the window's nearest word, and each choice.
    """

    def __init__(self, domains: Mapping[str, Domain], utterance: Utterance, window: list[Word]) -> None:
        self.domains, self.utterance = domains, utterance
        self.words: list[TextWord] = []
        token_ids = [CLS_TOKEN_ID]
        context = select_context(utterance.system or "") if utterance.speaker == "user" else []
        for words in filter(None, (context, window)):
            for word in words:
                word_ids = tokenize_word(word.text)
                rows = slice(len(token_ids), len(token_ids) + len(word_ids))
                self.words.append(TextWord(word, rows, words is context))
                token_ids += word_ids
            token_ids.append(SEP_TOKEN_ID)
        self.token_count = len(token_ids)

        self.slot_infos: dict[SchemaPosition, SlotInfo] = {}
        positions = []
        for name, domain in domains.items():
            slot_infos = dict(iter_slot_positions(name, domain, utterance))
            self.slot_infos |= slot_infos
            positions += [SchemaPosition(name), *slot_infos]
        self.rows = {position: row for row, position in enumerate(positions, self.token_count)}
        self.slot_rows = {position: row for position, row in self.rows.items() if position.slot and not position.option}
        self.phrase_rows = self._index_phrases()

        self.length = self.token_count + len(self.rows)
        self.token_ids = np.array(token_ids + [0] * len(self.rows))
        self.position_ids = np.array([*range(1, self.token_count + 1), *[0] * len(self.rows)])
        self.features = np.zeros((self.length, len(FEATURES)), np.float32)
        self.links = np.zeros((self.length, self.length, len(LINKS)), np.float32)
        self.static_vectors = np.zeros((len(self.rows), len(CHANNELS), EMBEDDING_SIZE), np.float32)
        word_vectors = np.zeros((self.token_count, EMBEDDING_SIZE), np.float32)
        for word, rows, _ in self.words:
            word_vectors[rows] = embed_word(word.text)

        self._set_text_features()
        self._link_similar_words(word_vectors, [self._encode_position(position) for position in self.rows])
        self._link_spelled_values()
        self._link_related_rows()
        self.links = np.maximum(self.links, self.links.transpose(1, 0, 2))
        self._encode_segments(word_vectors, self.words[len(context)].rows.start if window else self.token_count)

    def get_source_text(self, text_word: TextWord) -> str:
        """Return the text that the offsets of `text_word` refer to."""
        return (self.utterance.system or "") if text_word.in_context else self.utterance.text

    def get_choices(self, row: int) -> tuple[tuple[str, ...], slice]:
        """Return the choices of the slot at `row`, and their columns."""
        segment_index = self.segment_indexes[row]
        return self.segments[segment_index].choices, self.choice_columns[segment_index]

    def _set_features(self, rows: int | slice, features: Mapping[str, object]) -> None:
        for name, is_set in features.items():
            if is_set:
                self.features[rows, FEATURE_COLUMNS[name]] = 1

    def _set_text_features(self) -> None:
        self._set_features(0, {"system": True})
        previous_end = 0
        for text_word in self.words:
            text, (word, start, end) = self.get_source_text(text_word), text_word.word
            features = {
                "context" if text_word.in_context else self.utterance.speaker: True,
                "capital": text[start].isupper(),
                "upper": end - start > 1 and text[start:end].isupper(),
                "no space": start == previous_end > 0,
                "new line": "\n" in text[previous_end:start],
            }
            shapes = {f"{name} shape": shape.fullmatch(word) for name, shape in WORD_SHAPES.items()}
            self._set_features(text_word.rows, features | shapes)
            previous_end = end
        for name, pattern in (
            *((f"{name} shape", shape) for name, shape in TEXT_SHAPES.items()),
            ("in question", _QUESTION),
        ):
            for rows in self._find_pattern_rows(pattern):
                self._set_features(rows, {name: True})

    def _find_pattern_rows(self, pattern: re.Pattern[str]) -> Iterator[slice]:
        """Yield the rows of each match of `pattern` in the context and in the window."""
        for in_context in (True, False):
            if words := [text_word for text_word in self.words if text_word.in_context == in_context]:
                offset = words[0].word.start
                for match in pattern.finditer(self.get_source_text(words[0])[offset : words[-1].word.end]):
                    matched = [rows for word, rows, _ in words if match.start() <= word.start - offset < match.end()]
                    if matched:
                        yield slice(matched[0].start, matched[-1].stop)

    def _encode_position(self, position: SchemaPosition) -> SchemaEmbedding:
        """Set the features and static vectors of `position`, and return its embedding."""
        utterance, row = self.utterance, self.rows[position]
        features: dict[str, object] = {
            "for system": utterance.speaker == "system",
            "active domain": position.domain in utterance.domains,
            "completed": utterance.status.get(position.domain) == "completed",
            "confirming": position.domain in utterance.confirming,
        }
        if position.slot:
            name, slot, value, _ = self.slot_infos[position]
            embedding = embed_slot(name, slot)
            features |= self._get_slot_features(position)
            if position.option and not features["only option"]:  # "the one with a view" refers to the offer's words
                embedding = embed_definition(name, utterance.offers[position.domain][position.option - 1].said)
            if value is not None and value != DONTCARE:
                value_text = ", ".join(map(format_value, _iter_scalars(value)))
                self.static_vectors[row - self.token_count, -1] = embed_phrase(value_text)
        else:
            embedding = embed_domain(position.domain, self.domains[position.domain])
            features |= {"domain": True, "has value": utterance.state.get(position.domain)}
        self._set_features(row, features)
        self.static_vectors[row - self.token_count, :-1] = embedding.vectors
        return embedding

    def _get_slot_features(self, position: SchemaPosition) -> dict[str, object]:
        utterance, (_, slot, value, record) = self.utterance, self.slot_infos[position]
        options = utterance.offers.get(position.domain, []) if utterance.speaker == "user" else []
        features: dict[str, object] = {
            "has fields" if slot.slots else SLOT_TYPES[slot.type].embedded_type: True,
            "multiple": slot.multiple,
            "entity": slot.entity,
            "range": slot.range,
            "unit": slot.unit,
        }
        if record:
            features["new record" if record.is_new else "stored record"] = True
            features |= {f"record {min(record.number, 6)}": True, "last record": record.is_last}
        if position.option:
            has_alternatives = sum(bool(option.slots) for option in options) > 1  # a rejected option is empty
            return features | {
                "offer": True,
                f"option {min(position.option, 6) if has_alternatives else 1}": True,
                "only option": not has_alternatives,
                "last option": has_alternatives and position.option == len(options),
                "new option": is_new_option(options[position.option - 1], utterance.system),
            }
        return features | {
            "slot": True,
            "has value": value is not None,
            "no preference": value == DONTCARE,
            "not offerable": not slot.offerable,
            "asked": utterance.speaker == "user" and position.slot in utterance.ask_for.get(position.domain, ()),
            "offered": any(position.slot in option.slots for option in options),
        }

    def _link_similar_words(self, word_vectors: Floats, embeddings: list[SchemaEmbedding]) -> None:
        """Link each word to the positions whose name, description or known values it resembles."""
        # Records and options repeat their slots.
        indexes = {embedding: index for index, embedding in enumerate(dict.fromkeys(embeddings))}
        similarity = np.maximum(compute_keyword_cosines(word_vectors, tuple(indexes)) - 0.25, 0) / 0.75
        columns = slice(LINK_COLUMNS["name"], LINK_COLUMNS["known values"] + 1)
        self.links[: self.token_count, self.token_count :, columns] = similarity[
            :, [indexes[embedding] for embedding in embeddings]
        ]

    def _link_spelled_values(self) -> None:
        """Link each word to the positions whose choices or values it spells, or whose type it fits."""
        for position, (_, slot, value, record) in self.slot_infos.items():
            row = self.rows[position]
            self._link_phrases(row, "spells value", _list_spellings(value))
            if position.option:
                options = self.utterance.offers[position.domain]
                self._link_words(row, get_option_keywords(options, position.option).__contains__, 1)
                self._link_phrases(row, "spells sibling", _list_spellings(options[position.option - 1].slots))
                continue
            if slot.values:
                self._link_words(row, get_choice_stems(slot).fullmatch, 0.5)
            self._link_phrases(row, "spells choice", self.phrase_rows.keys() & slot.canonical_values.keys())
            if record:
                self._link_phrases(row, "spells sibling", _list_spellings(record.fields))
            if shape := get_word_shape(slot) or (slot.type if slot.type in TEXT_SHAPES else None):
                self.links[:, row, LINK_COLUMNS["shape"]] = self.features[:, FEATURE_COLUMNS[f"{shape} shape"]]

    def _link_phrases(self, row: int, link: str, spellings: Iterable[str]) -> None:
        for spelling in spellings:
            for rows in self.phrase_rows.get(spelling, ()):
                self.links[rows, row, LINK_COLUMNS[link]] = 1

    def _link_words(self, row: int, is_match: Callable[[str], object], strength: float) -> None:
        for word, rows, in_context in self.words:
            if not in_context and is_match(word.text):
                self.links[rows, row, LINK_COLUMNS["spells choice"]] = strength

    def _index_phrases(self) -> dict[str, list[slice]]:
        """Return the rows of each short word sequence, by its normalized form in singular and plural."""
        phrase_rows: dict[str, list[slice]] = {}
        for index, first in enumerate(self.words):
            spelling = ""
            for word, rows, _ in self.words[index : index + _MAX_PHRASE_WORDS] if first.word.text.isalnum() else ():
                if word.text.isalnum() or word.text in "+#":
                    spelling += word.text
                    for form in (spelling, spelling[:-1] if spelling.endswith("s") else f"{spelling}s"):
                        phrase_rows.setdefault(form, []).append(slice(first.rows.start, rows.stop))
                elif word.text in ".:/-" and spelling[-1].isdigit():
                    spelling += word.text
        return phrase_rows

    def _link_related_rows(self) -> None:
        groups: dict[tuple[str, object], list[int]] = defaultdict(list)
        for position, row in self.rows.items():
            groups["same domain", position.domain].append(row)
            if position.option:
                groups["same option", (position.domain, position.option)].append(row)
            if info := self.slot_infos.get(position):
                groups["same slot", info.name].append(row)
                if info.record:
                    groups["same record", (position.domain, info.record.path)].append(row)
        for word, rows, _ in self.words:
            if word.text.isdigit() or get_word_weight(word.text) > 0.35:
                groups["same word", word.text].append(rows.start)
        for (link, _), group_rows in groups.items():
            if len(group_rows) > 1 or link != "same word":
                indexes = np.array(group_rows)
                self.links[indexes[:, None], indexes, LINK_COLUMNS[link]] = 1

    def _encode_segments(self, word_vectors: Floats, window_start: int) -> None:
        window_vectors = word_vectors[window_start:]
        segments_by_name: dict[tuple[str, str], Segment] = {}
        indexes: dict[Segment, int] = {}
        self.segment_indexes = np.full(self.length, -1)
        for position, row in self.rows.items():
            info = self.slot_infos.get(position)
            key = (position.domain, info.name if info else "")
            if key not in segments_by_name:
                segments_by_name[key] = (
                    tokenize_slot(info.name, info.slot, window_vectors)
                    if info
                    else tokenize_domain(position.domain, self.domains[position.domain])
                )
            self.segment_indexes[row] = indexes.setdefault(segments_by_name[key], len(indexes))
        self.segments = list(indexes)

        offsets = np.cumsum([0, *(len(segment.choices) for segment in self.segments)]).tolist()
        self.choice_columns = [slice(start, end) for start, end in pairwise(offsets)]
        self.choice_similarity = np.zeros((self.length, offsets[-1]), np.float32)
        for segment, columns in zip(self.segments, self.choice_columns, strict=True):
            if segment.choices:
                cosines = compute_cosines(word_vectors, embed_choices(segment.choices))
                self.choice_similarity[: self.token_count, columns] = cosines
                self.choice_similarity[self.token_count :, columns] = cosines[window_start:].max(0, initial=0)


def is_new_option(option: OfferOption, system_text: str | None) -> bool:
    """Return whether `system_text` made the offer. `option.said` is a quote, which may be truncated."""
    return option.said[:40] in " ".join((system_text or "").split())


def _iter_scalars(value: Any) -> Iterator[Scalar]:
    """Yield the scalars in a value, list, range or record."""
    if isinstance(value, list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _iter_scalars(item)
    elif value is not None:
        yield value


def _list_spellings(value: Any) -> list[str]:
    return [spelling for scalar in _iter_scalars(value) for spelling in get_value_spellings(scalar)]
