"""Conversion of inputs and outputs for models in format 1, which read a slot as mean word vectors."""

import numpy as np

from parsingdst.parsers.embedded.heads import CLASS_COUNT, HEAD_COLUMNS, HEADS
from parsingdst.parsers.embedded.input_encoding import CHANNELS, FEATURE_COLUMNS, LINK_COLUMNS, EncodedInput
from parsingdst.parsers.embedded.model_outputs import ModelOutputs
from parsingdst.parsers.embedded.schema_embeddings import embed_choices
from parsingdst.parsers.embedded.word_embeddings import EMBEDDING_SIZE, Floats, get_token_vectors

# The heads of format 1 in order, each with the number of leading classes that it has.
CLASS_COUNTS = {"edge": 2, "edit": 3, "gate": 7, "ask": 2, "unlisted": 1, "offer": 3, "topic": 2}
_COUNTS = tuple("123456789")
_IMPOSSIBLE_LOGIT = -30.0


def build_inputs(encoded: EncodedInput) -> dict[str, np.ndarray]:
    vectors = np.zeros((encoded.length, len(CHANNELS), EMBEDDING_SIZE), np.float32)
    vectors[: encoded.token_count, 0] = get_token_vectors(encoded.token_ids[: encoded.token_count].tolist())
    vectors[encoded.token_count :] = encoded.static_vectors
    return {
        "vectors": vectors.reshape(encoded.length, -1),
        "places": encoded.position_ids,
        "marks": encoded.features[:, : FEATURE_COLUMNS["schema text"]],
        "links": encoded.links[..., : LINK_COLUMNS["same record"]],
    }


def convert_outputs(encoded: EncodedInput, classes: Floats, pairs: Floats, guesses: Floats) -> ModelOutputs:
    """Return the outputs in the current format. Heads that format 1 lacks predict their first class.

    Args:
        guesses: For each slot, a vector near the static vector of the intended choice.
    """
    converted = np.full((encoded.length, CLASS_COUNT), _IMPOSSIBLE_LOGIT, np.float32)
    converted[:, [columns.start for columns in HEAD_COLUMNS.values()]] = 0
    offset = 0
    for head, class_count in CLASS_COUNTS.items():
        start = HEAD_COLUMNS[head].start
        converted[:, start : start + class_count] = classes[:, offset : offset + class_count]
        offset += class_count

    unlisted = converted[:, HEAD_COLUMNS["unlisted"].start].copy()
    converted[:, HEAD_COLUMNS["unlisted"]] = 0  # the logits below are relative to it
    choices = 12 * (np.maximum(encoded.choice_similarity, 0) - np.float32(0.3))
    for position, row in encoded.slot_rows.items():
        candidates, columns = encoded.get_choices(row)
        if candidates and not encoded.slot_infos[position].record:
            choices[:, columns] += embed_choices(candidates) @ guesses[row] - unlisted[row]
        elif encoded.slot_infos[position].slot.type == "integer":
            start = HEAD_COLUMNS["count"].start + HEADS["count"].index(_COUNTS[0])
            converted[row, start : start + len(_COUNTS)] = embed_choices(_COUNTS) @ guesses[row] - unlisted[row]
    return ModelOutputs(converted, pairs, choices)
