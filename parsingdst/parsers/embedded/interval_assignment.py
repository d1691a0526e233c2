"""Assignment of "June 4 to June 11" to a start slot and an end slot. The network does not see the order of slots."""

import re
from itertools import pairwise, product

from parsingdst.parsers.embedded.input_encoding import EncodedInput
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.spans import Span
from parsingdst.parsers.embedded.word_embeddings import Floats, split_identifier

_CONNECTOR = re.compile(r"\s*(?:to|until|till?|through|thru|[-\u2013\u2192]|->)\s*(?:the\s+)?", re.IGNORECASE)
_END_NAME = re.compile(r"\b(?:ends?|until|to|last|latest|(?:check ?)?out|return|finish|stop)\b", re.IGNORECASE)
_ORDER_ODDS = 100.0  # in the training part of data/annotated, all 222 such pairs are in the order of their slots


def assign_intervals(spans: list[Span], encoded: EncodedInput, pointers: Floats) -> list[Span]:
    """Return `spans` with each connected pair of dates or times in the two slots that fit it best.

    Args:
        pointers: For each row, the probability of no slot, then that of each of `encoded.slot_rows`.
    """
    assigned = list(spans)
    for index, (start, end) in enumerate(pairwise(spans)):
        if not (columns := _find_candidate_columns(start, end, encoded)):
            continue
        start_probabilities, end_probabilities = (
            pointers[[text_word.rows.start for text_word in span.words]].mean(0) for span in (start, end)
        )
        ranks = _rank_slots(list(columns), encoded)
        weights = {
            (first, second): float(start_probabilities[columns[first]] * end_probabilities[columns[second]])
            * (_ORDER_ODDS if ranks[first] < ranks[second] else 1)
            for first, second in product(columns, repeat=2)
        }
        best = max(weights, key=weights.__getitem__)
        if best[0] == best[1]:  # no second slot fits, as in "move it from Monday to Friday"
            continue
        share = weights[best] / sum(weights.values())
        for offset, probabilities in enumerate((start_probabilities, end_probabilities)):
            slot_probability = share * float(probabilities[list(columns.values())].sum())
            assigned[index + offset] = spans[index + offset]._replace(
                position=best[offset], slot_probability=slot_probability
            )
    return assigned


def _rank_slots(positions: list[SchemaPosition], encoded: EncodedInput) -> dict[SchemaPosition, tuple[bool, int]]:
    """Rank a slot that is named like an end last, and otherwise by its index, unless the schema's keys are sorted."""
    names = list(encoded.domains[positions[0].domain].slots)
    is_sorted = names == sorted(names)
    return {
        position: (bool(_END_NAME.search(split_identifier(position.slot))), 0 if is_sorted else index)
        for index, position in enumerate(positions)
    }


def _find_candidate_columns(start: Span, end: Span, encoded: EncodedInput) -> dict[SchemaPosition, int]:
    """Return the pointer column of each slot that an end of the interval can fill. Empty if the spans are none."""
    slot_type = encoded.slot_infos[start.position].slot.type
    if slot_type not in ("date", "time") or start.words[0].in_context:
        return {}
    is_change = start.position == end.position and encoded.slot_infos[start.position].value is not None
    if is_change or not _CONNECTOR.fullmatch(encoded.utterance.text, start.words[-1].word.end, end.words[0].word.start):
        return {}
    columns = {}
    for column, position in enumerate(encoded.slot_rows, 1):
        _, slot, _, record = encoded.slot_infos[position]
        is_scalar = not (slot.multiple or slot.range or record)
        if position.domain == start.position.domain and slot.type == slot_type and is_scalar:
            columns[position] = column
    return columns if len(columns) > 1 and {start.position, end.position} <= columns.keys() else {}
