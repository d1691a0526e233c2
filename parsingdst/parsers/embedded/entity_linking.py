"""Expansion of shortened names: "Osei" is the Amara Osei on offer, and "the onion" the stored red onions."""

from typing import Any

from parsingdst.dialogue.acts import to_list
from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.state import SlotPath, get_slot, get_value
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.predictions import Prediction
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.word_embeddings import split_words


def expand_name(prediction: Prediction, utterance: Utterance, schema: Schema) -> Prediction:
    """Return `prediction` with the known value that contains all its words, if exactly one does."""
    position = prediction.position
    if prediction.kind != "text" or (slot := get_position_slot(schema, position)).type != "text":
        return prediction
    options = utterance.offers.get(position.domain, []) if prediction.act != "negate" else []
    known_values = [item for option in options for item in to_list(option.slots.get(position.slot))]
    if prediction.act == "negate" or slot.entity:
        known_values += to_list(get_stored_value(utterance, position))
    stems = _get_stems(prediction.value)
    matches = {value for value in known_values if stems <= _get_stems(value)}
    return prediction._replace(value=matches.pop()) if len(matches) == 1 else prediction


def get_position_slot(schema: Schema, position: SchemaPosition) -> Slot:
    slot = get_slot(schema, SlotPath.parse(position.domain, position.slot))
    assert slot is not None  # positions are built from the schema
    return slot


def get_stored_value(utterance: Utterance, position: SchemaPosition) -> Any:
    return get_value(utterance.state, SlotPath.parse(position.domain, position.slot))


def _get_stems(value: object) -> set[str]:
    """Return the words of `value` without plural and possessive endings."""
    return {word.text.removesuffix("s") for word in split_words(str(value)) if word.text.isalnum()} - {""}
