"""Builders for the inputs of the decoding steps, so that they are tested without the network."""

import numpy as np
import pytest

from parsingdst import Schema
from parsingdst.parsers.embedded.heads import CLASS_COUNT, HEAD_COLUMNS, HEADS
from parsingdst.parsers.embedded.input_encoding import EncodedInput
from parsingdst.parsers.embedded.model_outputs import ModelOutputs
from parsingdst.parsers.embedded.output_decoding import OutputDecoder
from parsingdst.parsers.embedded.predictions import Prediction
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.word_embeddings import split_words

CERTAIN_LOGIT = 12
SLOTS = {
    "host": {"entity": True},
    "time": {"type": "time"},
    "day": {},
    "guests": {"type": "integer"},
    "budget": {"type": "number", "range": True},
    "phone": {"type": "phone"},
    "email": {"type": "email"},
    "code": {},
    "notes": {},
    "parking": {"type": "boolean"},
    "herbs": {"type": "choice", "multiple": True, "values": ["basil", "mint", "lemon thyme"]},
    "items": {"type": "record", "multiple": True, "slots": {"dish": {}, "count": {"type": "integer"}}},
}


@pytest.fixture(scope="session")
def visit_schema():
    return Schema.from_dict({"domains": {"visit": {"slots": SLOTS}}})


@pytest.fixture
def make_prediction():
    def make(slot, value=None, *, act="set", kind="text", confidence=0.99, offer=None, start=0, **fields):
        offsets = (start, start + len(value)) if isinstance(value, str) else (0, 0)
        evidence = (confidence, confidence, 1)
        position = SchemaPosition("visit", slot, offer)
        return Prediction(position, act, kind, evidence, value, offsets=offsets, confidence=confidence, **fields)

    return make


@pytest.fixture
def decode_scripted(visit_schema):
    """Decode outputs in which each text of `spans` points at its slot, and each (position, head) has a given class."""

    def decode(utterance, spans=None, classes=None):
        encoded = EncodedInput(visit_schema.domains, utterance, split_words(utterance.text))
        logits = np.zeros((encoded.length, CLASS_COUNT), np.float32)
        logits[:, [columns.start for columns in HEAD_COLUMNS.values()]] = CERTAIN_LOGIT
        pairs = np.zeros((encoded.length, encoded.length), np.float32)
        pairs[:, 0] = CERTAIN_LOGIT

        def set_class(row, head, class_name):
            logits[row, HEAD_COLUMNS[head].start + HEADS[head].index(class_name)] = 2 * CERTAIN_LOGIT

        for text, slot in (spans or {}).items():
            start, slot_row = utterance.text.index(text), encoded.rows[SchemaPosition("visit", slot)]
            rows = [rows.start for word, rows, _ in encoded.words if start <= word.start < start + len(text)]
            pairs[rows, slot_row] = 2 * CERTAIN_LOGIT
            set_class(rows[0], "edge", "begin")
            set_class(slot_row, "gate", "value")
        for (position, head), class_name in (classes or {}).items():
            set_class(encoded.rows[SchemaPosition("visit", *position)], head, class_name)
        outputs = ModelOutputs(logits, pairs, np.zeros_like(encoded.choice_similarity))
        return OutputDecoder(encoded, outputs).decode_output()

    return decode
