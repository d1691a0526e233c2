"""The choice between the possible boundaries of a span. Boundaries that give the same value support each other."""

from collections import defaultdict
from typing import Any

from parsingdst.dialogue.schema import Schema, normalize_text
from parsingdst.dialogue.slot_types import InvalidValueError, ValueContext, parse_relative_value, parse_value
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.entity_linking import get_position_slot, get_stored_value
from parsingdst.parsers.embedded.predictions import Prediction, Reading

_INVALID_ODDS = 0.2  # of a reading that the slot rejects. Above 0, since users do give invalid values


def select_reading(prediction: Prediction, utterance: Utterance, schema: Schema) -> Prediction:
    """Return `prediction` with the most probable value among its `readings`, and with that value's probability.

    So "$18,000" and "18,000" add up, and "two days" replaces "days", which is no amount.
    """
    if len(prediction.readings) < 2:
        return prediction.scale_evidence(prediction.readings[0].probability) if prediction.readings else prediction
    groups: dict[object, list[Reading]] = defaultdict(list)
    for reading in prediction.readings:
        if prediction.kind == "text":
            groups[normalize_text(reading.text)].append(reading)
        elif (value := parse_prediction(prediction._replace(value=reading.text), utterance, schema)) is None:
            groups[None].append(reading._replace(probability=reading.probability * _INVALID_ODDS))
        else:
            groups[repr(value)].append(reading)
    weights = {key: sum(reading.probability for reading in group) for key, group in groups.items()}
    key = max(weights, key=weights.__getitem__)
    total = sum(reading.probability for reading in prediction.readings)
    best = groups[key][0]
    return prediction._replace(value=best.text, offsets=best.offsets).scale_evidence(
        total * weights[key] / sum(weights.values())
    )


def parse_prediction(prediction: Prediction, utterance: Utterance, schema: Schema) -> Any:
    """Return the typed value of `prediction` for comparisons, or None if the slot rejects it."""
    position = prediction.position
    stored_value = get_stored_value(utterance, position)
    context = ValueContext(
        utterance.now, schema.locale, stored_value, user_text=utterance.text, slot_name=position.slot, is_span=True
    )
    slot = get_position_slot(schema, position)
    try:
        if prediction.modifier in ("up", "down") and prediction.value is not None:
            return parse_relative_value(slot, prediction.value, prediction.modifier, context)
        return parse_value(slot, prediction.value, context)
    except InvalidValueError:
        return None
