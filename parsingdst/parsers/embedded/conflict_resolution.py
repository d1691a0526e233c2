"""Resolution of conflicts between the predictions of one utterance."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from parsingdst.dialogue.schema import Schema, normalize_text
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.entity_linking import expand_name, get_position_slot
from parsingdst.parsers.embedded.predictions import DecodedOutput, Prediction
from parsingdst.parsers.embedded.span_readings import select_reading

_MIN_FREE_TEXT_WORDS = 4
_MAX_GAP_WORDS = 5
_MAX_SHORT_ANSWER_WORDS = 4
_SENTENCE_END = re.compile(r"[.!?;]\s|\n")


def merge_outputs(outputs: Sequence[DecodedOutput], utterance: Utterance, schema: Schema) -> DecodedOutput:
    """Return the outputs of all windows as one, in which a user's single-valued slot has at most one value."""
    predictions = [select_reading(item, utterance, schema) for output in outputs for item in output.predictions]
    if utterance.speaker == "user":
        predictions = _join_free_text(predictions, utterance.text, schema)
    groups: dict[object, list[Prediction]] = defaultdict(list)
    for prediction in predictions:
        prediction = expand_name(prediction, utterance, schema)
        groups[_get_conflict_key(prediction, utterance, schema)].append(prediction)
    winners = sorted(map(_select_prediction, groups.values()), key=lambda prediction: prediction.offsets)
    winners = list(_drop_shadowed(winners))
    if len(utterance.text.split()) <= _MAX_SHORT_ANSWER_WORDS:
        winners = _discount_contested_span(winners, schema)
    return DecodedOutput(winners, math.prod(output.completeness for output in outputs))


def _get_conflict_key(prediction: Prediction, utterance: Utterance, schema: Schema) -> object:
    """Return a key that is equal for predictions that exclude or repeat each other."""
    position, act = prediction.position, prediction.act
    if act == "pick":
        return position.domain, act
    if act not in ("set", "add", "negate"):
        return position, act
    if utterance.speaker == "system":
        return prediction  # each mention may belong to another option
    if act == "negate" or get_position_slot(schema, position).multiple:
        return position, act == "negate", normalize_text(str(prediction.value))
    return position, "set", prediction.modifier if prediction.modifier in ("min", "max") else ""


def _select_prediction(group: list[Prediction]) -> Prediction:
    """Return the most probable prediction or, among equals, the last, which is usually a self-correction."""
    *others, best = sorted(group, key=lambda prediction: round(prediction.raw_probability, 1))
    rivals = [other for other in others if normalize_text(str(other.value)) != normalize_text(str(best.value))]
    rival_probability = max((rival.evidence[0] for rival in rivals), default=0)
    return best.scale_evidence(1 - rival_probability / 2)


def _drop_shadowed(predictions: list[Prediction]) -> Iterator[Prediction]:
    """Drop an unresolved value if its slot gets one in another way, and a value implied by another slot's words."""
    valued = {prediction.position[:2] for prediction in predictions if prediction.act in ("set", "add", "take")}
    span_values = {prediction.value for prediction in predictions if prediction.kind in ("choice", "typed")}
    for prediction in predictions:
        if prediction.kind == "implied" and prediction.value in span_values and "[" not in prediction.position.slot:
            yield prediction.scale_evidence(0.5)
        elif prediction.act != "value" or prediction.position[:2] not in valued:
            yield prediction


def _discount_contested_span(predictions: list[Prediction], schema: Schema) -> list[Prediction]:
    """Doubt the only span of a short answer if another slot of the same type also expects a value from it."""
    spans = [prediction for prediction in predictions if prediction.offsets[1]]
    if len(spans) != 1:
        return predictions
    [span] = spans
    slot_type = get_position_slot(schema, span.position).type
    rival_probability = max(
        (
            prediction.raw_probability
            for prediction in predictions
            if prediction.act == "value" and get_position_slot(schema, prediction.position).type == slot_type
        ),
        default=0,
    )
    return [span.scale_evidence(1 - rival_probability) if other is span else other for other in predictions]


def _join_free_text(predictions: list[Prediction], text: str, schema: Schema) -> list[Prediction]:
    """Join the parts of a free-text value within one sentence, and drop the values of other slots between them."""
    parts = [
        prediction
        for prediction in predictions
        if prediction.kind == "text"
        and prediction.act == "set"
        and prediction.evidence[0] > 0.5
        and not get_position_slot(schema, prediction.position).multiple
        and str(prediction.value) in text[max(prediction.offsets[0] - 2, 0) : prediction.offsets[1] + 1]
    ]
    for first, second in pairwise(sorted(parts, key=lambda part: (part.position[:2], part.offsets))):
        start, end, gap = first.offsets[0], second.offsets[1], text[first.offsets[1] : second.offsets[0]]
        is_free_text = max(len(str(part.value).split()) for part in (first, second)) >= _MIN_FREE_TEXT_WORDS
        is_near = len(gap.split()) <= _MAX_GAP_WORDS and not _SENTENCE_END.search(gap)
        if first.position == second.position and is_free_text and is_near:
            pointer, gate, value = max(first.evidence, second.evidence)
            joined = first._replace(value=text[start:end], offsets=(start, end), evidence=(pointer, gate, value * 0.7))
            outside = [other for other in predictions if not start <= other.offsets[0] < other.offsets[1] <= end]
            return _join_free_text([*outside, joined], text, schema)
    return predictions
