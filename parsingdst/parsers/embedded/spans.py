"""Span decoding: joins the words that point at a slot into whole values."""

import re
from itertools import chain
from typing import NamedTuple

import numpy as np

from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import SLOT_TYPES
from parsingdst.parsers.embedded.input_encoding import TEXT_SHAPES, EncodedInput, TextWord
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.word_embeddings import Floats

_MIN_SEED_PROBABILITY = 0.2  # of belonging to some slot, from which a word starts a span
_MIN_JOIN_PROBABILITY = 0.4  # of belonging to the span's slot, from which a neighbour joins it
_MIN_PREFIX_PROBABILITY = 0.05  # suffices for the word before one that cannot begin a value
_MIN_EDGE_WEIGHT = 0.005  # below which another extent is not worth parsing
_DIGIT_WORD = r"(?:one|two|three|four|five|six|seven|eight|nine)\b"
_TENS_WORD = r"(?:twen|thir|for|fif|six|seven|eigh|nine)ty\b"
_ORDINAL_WORD = r"(?:first|second|third|(?:four|fif|six|seven|eigh|nin)th)\b"
_TEEN_WORD = r"(?:thir|four|fif|six|seven|eigh|nine)teen"
_TWO_DIGIT_NUMBER = rf"(?:ten|eleven|twelve|{_TEEN_WORD}|{_TENS_WORD}(?:[ -]{_DIGIT_WORD})?)\b"
_SMALL_NUMBER = rf"(?:{_DIGIT_WORD}|{_TWO_DIGIT_NUMBER})"
_ATOM = re.compile(
    rf"{TEXT_SHAPES['email'].pattern}|\d+(?:[:.,/]\d+)+(?:[ap]m\b)?"
    rf"|(?:an|\d+|{_SMALL_NUMBER}) (?:hours?|hrs?),? (?:and )?(?:\d+|{_SMALL_NUMBER}) min(?:ute)?s?\b"
    rf"|(?:a|{_SMALL_NUMBER}) (?:hundred|thousand) (?:and )?{_SMALL_NUMBER}"
    rf"|{_TENS_WORD}[ -](?:{_DIGIT_WORD}|{_ORDINAL_WORD})|{_DIGIT_WORD} {_TWO_DIGIT_NUMBER}",
    re.IGNORECASE,
)
# Only a text-like slot takes these whole: in another, "6-8pm" or "2 10 2026" may hold several values.
_IDENTIFIER = re.compile(rf"{TEXT_SHAPES['phone'].pattern}|(?<![\w-])(?=[\w/.-]{{0,60}}\d)\w++(?:[-/.]\w++)+")


_FILLER = re.compile(r"^(?:(?:uh+|um+|erm?),? |an? (?=[A-Z]))+")


class Span(NamedTuple):
    """The words of one value."""

    position: SchemaPosition
    words: list[TextWord]
    slot_probability: float
    """That the most certain word belongs to the slot."""
    extents: dict[tuple[int, int], float]
    """The probability of each pair of character offsets that the span may have. Those of `words` are first."""
    record_probability: float = 1.0
    """That a field belongs to this new record, and not to another."""


def find_spans(encoded: EncodedInput, pointers: Floats, begin_probabilities: Floats) -> list[Span]:
    """Return the spans in text order. Each grows from its most certain word.

    Args:
        pointers: For each row, the probability of no slot, then that of each of `encoded.slot_rows`.
        begin_probabilities: For each row, the probability that it is the first word of a value.
    """
    atoms, positions = _group_atoms(encoded), list(encoded.slot_rows)
    sizes = np.array([len(atom) for atom in atoms])
    word_pointers = pointers[[text_word.rows.start for text_word in encoded.words]]
    atom_pointers = np.add.reduceat(word_pointers, sizes.cumsum() - sizes) / sizes[:, None]
    begins = begin_probabilities[[atom[0].rows.start for atom in atoms]]
    unassigned = set(range(len(atoms)))
    spans = []
    for seed in np.argsort(-atom_pointers[:, 1:].max(1), kind="stable").tolist():
        is_seed = atom_pointers[seed, 0] < 1 - _MIN_SEED_PROBABILITY and atoms[seed][0].word.text.isalnum()
        if seed not in unassigned or not is_seed:
            continue
        slot_index = int(atom_pointers[seed, 1:].argmax())
        slot = encoded.slot_infos[positions[slot_index]].slot
        # Relative to the seed, so that doubt about the slot does not shorten the span.
        membership = np.minimum(atom_pointers[:, 1 + slot_index] / atom_pointers[seed, 1 + slot_index], 1)
        # Two values of a single-valued slot are seldom adjacent, so splitting them needs more evidence.
        continues = begins < (0.5 if slot.multiple or slot.range else 0.9)
        available = {index for index in unassigned if atoms[index][0].in_context == atoms[seed][0].in_context}
        first = last = seed
        while first - 1 in available and continues[first]:
            if membership[first - 1] <= max(1.5 * _MIN_JOIN_PROBABILITY * begins[first], _MIN_PREFIX_PROBABILITY):
                break
            first -= 1
        while last + 1 in available and continues[last + 1] and membership[last + 1] > _MIN_JOIN_PROBABILITY:
            last += 1
        if SLOT_TYPES[slot.type].embedded_type == "text":
            joinable = atom_pointers[:, 0] + atom_pointers[:, 1 + slot_index]
            new_first, new_last = _extend_to_identifiers(encoded, atoms, range(first, last + 1), available, joinable)
            membership[new_first:first] = membership[last + 1 : new_last + 1] = 1
            first, last = new_first, new_last
        before = (
            membership[first - 1] * (1 - begins[first] * (slot.multiple or slot.range)) if first - 1 in available else 0
        )
        after = membership[last + 1] * (1 - begins[last + 1]) if last + 1 in available else 0
        extents = {
            (atoms[start][0].word.start, atoms[end][-1].word.end): start_probability * end_probability
            for start, start_probability in _list_edges(first, -1, float(membership[first]), float(before))
            for end, end_probability in _list_edges(last, 1, float(membership[last]), float(after))
        }
        unassigned -= set(range(first, last + 1))
        words = list(chain(*atoms[first : last + 1]))
        spans.append(Span(positions[slot_index], words, float(atom_pointers[seed, 1 + slot_index]), extents))
    return sorted(spans, key=lambda span: span.words[0].rows.start)


def extract_span_text(text: str, offsets: tuple[int, int], slot: Slot) -> str:
    """Return the value at `offsets`, with the brackets and "+" that belong to it, and without filler words."""
    start, end = offsets
    if text.count(")", start, end) > text.count("(", start, end) and text.endswith("(", 0, start):
        start -= 1
    if text.count("(", start, end) > text.count(")", start, end) and text.startswith(")", end):
        end += 1
    if text.endswith("+", 0, start) and TEXT_SHAPES["phone"].match(text, start, end):
        start -= 1
    value = _FILLER.sub("", text[start:end].replace("**", "")).strip(' ,;:!?"“”')
    if slot.type in TEXT_SHAPES and (match := TEXT_SHAPES[slot.type].search(value)):
        is_only_identifier = not re.search(r"[\d@]", value[: match.start()] + value[match.end() :])
        return match[0] if is_only_identifier else value
    return value


def _list_edges(edge: int, step: int, inner: float, outer: float) -> list[tuple[int, float]]:
    """Return the atoms at which a span can end, each with its probability, starting with `edge`.

    Args:
        step: The direction away from the span: -1 or 1.
        inner: The probability that the atom at `edge` belongs to the span. It is 1 for the seed.
        outer: The same for the next atom outside the span.
    """
    weights = {
        edge: inner * max(1 - outer, _MIN_EDGE_WEIGHT),
        edge + step: inner * outer,
        edge - step: (1 - inner) * (1 - outer),
    }
    total = sum(weights.values())
    return [(index, weight / total) for index, weight in weights.items() if index == edge or weight > _MIN_EDGE_WEIGHT]


def _extend_to_identifiers(
    encoded: EncodedInput, atoms: list[list[TextWord]], indexes: range, available: set[int], joinable: Floats
) -> tuple[int, int]:
    """Return the first and last atom of the span at `indexes`, extended over any phone number or code that it cuts.

    Args:
        available: The atoms that no other span has.
        joinable: For each atom, the probability that it belongs to no other slot.
    """
    first, last = indexes[0], indexes[-1]
    start, end = atoms[first][0].word.start, atoms[last][-1].word.end
    for match in _IDENTIFIER.finditer(encoded.get_source_text(atoms[first][0]), max(start - 60, 0), end + 60):
        if match.start() < end and start < match.end():
            inside = {index for index in available if match.start() <= atoms[index][0].word.start < match.end()}
            inside = {index for index in inside if joinable[index] > 0.5}
            while first - 1 in inside:
                first -= 1
            while last + 1 in inside:
                last += 1
    return first, last


def _group_atoms(encoded: EncodedInput) -> list[list[TextWord]]:
    """Group the words of "7:30", "an hour and 20 minutes" or an email address, because a part of one is no value."""
    atoms: list[list[TextWord]] = []
    atom_end = 0
    for text_word in encoded.words:
        if atoms and atoms[-1][0].in_context == text_word.in_context and text_word.word.start < atom_end:
            atoms[-1].append(text_word)
        else:
            atoms.append([text_word])
            match = _ATOM.match(encoded.get_source_text(text_word), text_word.word.start)
            atom_end = match.end() if match else 0
    return atoms
