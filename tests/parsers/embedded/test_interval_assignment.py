import numpy as np
import pytest

from parsingdst import Schema
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.input_encoding import EncodedInput
from parsingdst.parsers.embedded.interval_assignment import assign_intervals
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.spans import Span
from parsingdst.parsers.embedded.word_embeddings import split_words


def assign_slots(slot_names, predicted_names, text="Monday to Friday", state=None, probability=0.7):
    """Return the slots of the first and last word of `text`, which point at `predicted_names`."""
    schema = Schema.from_dict({"domains": {"stay": {"slots": {name: {"type": "date"} for name in slot_names}}}})
    encoded = EncodedInput(schema.domains, Utterance("user", text, state or {}), split_words(text))
    pointers, spans = np.zeros((encoded.length, 3), np.float32), []
    for text_word, name in zip((encoded.words[0], encoded.words[-1]), predicted_names, strict=True):
        pointers[text_word.rows, 1:] = [probability if other == name else 1 - probability for other in slot_names]
        spans.append(Span(SchemaPosition("stay", name), [text_word], probability, {}))
    return [span.position.slot for span in assign_intervals(spans, encoded, pointers)]


@pytest.mark.parametrize(
    ("slot_names", "predicted_names", "expected"),
    [
        (["pickup", "dropoff"], ["dropoff", "pickup"], ["pickup", "dropoff"]),
        (["pickup", "dropoff"], ["pickup", "pickup"], ["pickup", "dropoff"]),
        (["end_date", "start_date"], ["end_date", "start_date"], ["start_date", "end_date"]),
        (["dropoff", "pickup"], ["pickup", "dropoff"], ["pickup", "dropoff"]),
    ],
)
def test_assign_intervals_follows_names_and_unsorted_schema_order(slot_names, predicted_names, expected):
    assert assign_slots(slot_names, predicted_names) == expected


def test_assign_intervals_leaves_a_change_of_one_slot_and_unconnected_dates():
    names = ["pickup", "dropoff"]
    assert assign_slots(names, ["pickup", "pickup"], state={"stay": {"pickup": "2026-03-02"}}) == ["pickup", "pickup"]
    assert assign_slots(names, names[::-1], "Friday, leaving Monday") == names[::-1]


def test_assign_intervals_does_not_fill_an_unrelated_slot():
    assert assign_slots(["visit", "birth"], ["visit", "visit"], probability=0.999) == ["visit", "visit"]
