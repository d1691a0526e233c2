"""The features from which the calibration computes the probability that a prediction is right."""

import math
import re

from parsingdst.dialogue.acts import to_list
from parsingdst.dialogue.schema import Schema, normalize_text
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.entity_linking import get_position_slot, get_stored_value
from parsingdst.parsers.embedded.option_keywords import get_value_spellings
from parsingdst.parsers.embedded.predictions import Prediction
from parsingdst.parsers.embedded.word_embeddings import extract_keywords, split_identifier

_MIN_PROBABILITY = 1e-3
_CONTEXT_LENGTH = 60
_NEGATION_BEFORE = re.compile(
    r"\b(?:no|not|non|without|zero|minus|except|but|instead of|hold the|skip the)[ -]$", re.IGNORECASE
)
_PAST_OR_THIRD_PARTY = re.compile(
    r"\b(?:was|were|had|used to|last (?:year|time)|if|my (?:friend|neighbou?r|boss))\b[^,.!?;]*$", re.IGNORECASE
)
_NEGATION = re.compile(r"\b(?:no|not|nope|nah|never|none|without|skip|dont|wont|cant)\b|n't")
_QUESTION_AFTER = re.compile(r"[^.!\n]*\?")
_QUESTION_START = re.compile(r"(?:what|when|how|why|is|are|does|do you)(?:'?s)?\b", re.IGNORECASE)


def compute_logit(probability: float) -> float:
    clipped = min(max(probability, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY)
    return math.log(clipped / (1 - clipped))


def extract_features(prediction: Prediction, utterance: Utterance, schema: Schema) -> dict[str, float]:
    """Return the network's evidence for `prediction`, and signs of the errors that the network is prone to."""
    raw_logit, (pointer, gate, value) = compute_logit(prediction.raw_probability), prediction.evidence
    features: dict[str, float] = {
        "logit": raw_logit,
        "bias": 1,
        f"logit of {prediction.kind}": raw_logit / 2,
        f"kind {prediction.kind}": 1,
        f"act {prediction.act}": 1,
        "message length": math.log(1 + len(utterance.text.split())) - 2,
    }
    domain, slot_name, _ = position = prediction.position
    if not slot_name or prediction.kind == "hint":
        return features

    slot, asked_slots = get_position_slot(schema, position), utterance.ask_for.get(domain, [])
    similar_count = sum(other.type == slot.type for other in schema.domains[domain].slots.values())
    start, end = prediction.offsets
    nearby_text = utterance.text[
        max(start - _CONTEXT_LENGTH, 0) : (end or len(utterance.text)) + _CONTEXT_LENGTH
    ].lower()
    name_stems = [word[:5] for word in extract_keywords(split_identifier(slot_name))]
    features |= {
        "asked": slot_name in asked_slots,
        "only slot asked": asked_slots == [slot_name],
        "other slot asked": bool(asked_slots) and slot_name not in asked_slots,
        "has stored value": get_stored_value(utterance, position) is not None,
        "record field": "[" in slot_name,
        "slots of its type": math.log(max(similar_count, 1)),
        "name in text": any(stem in nearby_text for stem in name_stems),
    }
    if prediction.kind == "boolean":
        is_named = any(stem in f"{utterance.system} {nearby_text}".lower() for stem in name_stems)
        follows_wording = bool(_NEGATION.search(nearby_text)) != prediction.value
        features |= {
            "boolean named": is_named,
            "boolean follows wording": follows_wording,
            "boolean named and plain": is_named and follows_wording,
        }
    if end:
        text_before = utterance.text[max(start - _CONTEXT_LENGTH, 0) : start]
        is_question = _QUESTION_AFTER.match(utterance.text, end) or _QUESTION_START.match(utterance.text)
        features |= {
            "pointer logit": compute_logit(pointer) / 2,
            "gate logit": compute_logit(gate) / 2,
            "value logit": compute_logit(value) / 2,
            "span length": math.log(max(len(utterance.text[start:end].split()), 1)),
            "spelled choice": str(prediction.value).lower() in utterance.text.lower() and bool(slot.values),
            "spells offer": any(
                normalize_text(str(prediction.value)) in get_value_spellings(item)
                for option in utterance.offers.get(domain, [])
                for item in to_list(option.slots.get(slot_name))
            ),
            "in question": bool(is_question),
            "negated but set": prediction.act != "negate" and bool(_NEGATION_BEFORE.search(text_before)),
            "past or hypothetical": bool(_PAST_OR_THIRD_PARTY.search(text_before)),
            "range without bound": slot.range and prediction.modifier == "none",
        }
    return features
