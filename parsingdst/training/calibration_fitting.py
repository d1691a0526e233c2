"""Fits the calibration of a model on examples that it was not trained on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parsingdst.dialogue.acts import to_list
from parsingdst.dialogue.schema import DONTCARE, Schema, normalize_text
from parsingdst.dialogue.slot_types import format_value
from parsingdst.parsers.base import Speaker, Utterance
from parsingdst.parsers.embedded import EmbeddedParser
from parsingdst.parsers.embedded.calibration import (
    DEFAULT_ACT_WEIGHTS,
    DEFAULT_PARSE_WEIGHTS,
    STATELESS_KINDS,
    Calibration,
    get_parse_features,
)
from parsingdst.parsers.embedded.entity_linking import expand_name, get_stored_value
from parsingdst.parsers.embedded.predictions import DecodedOutput, Prediction
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.span_readings import parse_prediction
from parsingdst.parsers.embedded.verifier_features import extract_features
from parsingdst.training.batches import shift_reset_records
from parsingdst.training.examples import Example, Label

_PRIOR_STRENGTH = 5.0  # of the L2 penalty
_NEWTON_STEPS = 25
_REPORTED_THRESHOLDS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98)
_CANDIDATE_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95)
_TARGET_PRECISION = 0.97
_MIN_EFFECT_COUNT = 100  # for an estimate of the precision
_TASK_ACTS = ("reset", "confirm", "done")

type Effect = tuple[str, ...]
type Sample = tuple[Mapping[str, float], bool]


class ScoredOutput(NamedTuple):
    """The candidate acts for one utterance, with the effects of each and the effects of its labels.

    An effect is a change of one slot or task. Acts with the same result, such as taking an offer and repeating its
    value, have the same effects. An act that changes nothing, or whose value the slot rejects, has none.
    """

    utterance: Utterance
    schema: Schema
    decoded: DecodedOutput
    effects: list[set[Effect]]
    gold_effects: set[Effect]

    def get_parse_sample(self, calibration: Calibration) -> tuple[DecodedOutput, bool]:
        """Return the calibrated output, and whether the acts that pass the threshold have exactly the gold effects."""
        decoded = calibration.calibrate_output(self.decoded, self.utterance, self.schema)
        threshold = calibration.get_threshold(self.utterance.speaker)
        return decoded, self.get_emitted_effects(decoded, threshold) == self.gold_effects

    def get_emitted_effects(self, calibrated: DecodedOutput, threshold: float) -> set[Effect]:
        pairs = zip(calibrated.predictions, self.effects, strict=True)
        return {effect for prediction, effects in pairs if prediction.confidence >= threshold for effect in effects}


def score_examples(model_directory: Path, examples: Iterable[Example]) -> list[ScoredOutput]:
    """Run the model in `model_directory` on `examples`, in which those of one schema are adjacent."""
    outputs = []
    for domains, group in groupby(examples, lambda example: example.domains):
        schema = Schema(domains=domains)
        parser = EmbeddedParser(schema, model_directory)
        for example in group:
            decoded = parser.decode_utterance(example.utterance)
            effects = [set(_iter_effects(prediction, example, schema)) for prediction in decoded.predictions]
            gold = (_convert_label(label, example, schema) for label in shift_reset_records(example))
            gold_effects = {effect for prediction in gold for effect in _iter_effects(prediction, example, schema)}
            outputs.append(ScoredOutput(example.utterance, schema, decoded, effects, gold_effects))
    return outputs


def fit_calibration(outputs: Sequence[ScoredOutput], prior: Calibration, *, fit_acts: bool = True) -> Calibration:
    """Return `prior` with weights that fit `outputs`. With few outputs, they stay near those of `prior`.

    Args:
        fit_acts: Whether to fit the weights of single acts too, and not only those of a whole parse.
    """
    calibration = prior.model_copy(deep=True)
    for speaker, group in _group_by_speaker(outputs).items():
        act_samples = [
            (extract_features(prediction, output.utterance, output.schema), effects <= output.gold_effects)
            for output in group
            for prediction, effects in zip(output.decoded.predictions, output.effects, strict=True)
            if effects
        ]
        if fit_acts:
            act_prior = prior.act_weights.get(speaker, DEFAULT_ACT_WEIGHTS)
            calibration.act_weights[speaker] = fit_logistic_regression(act_samples, act_prior)
        parse_samples = [
            (get_parse_features(decoded, calibration.get_threshold(speaker)), is_right)
            for decoded, is_right in (output.get_parse_sample(calibration) for output in group)
        ]
        parse_prior = prior.parse_weights.get(speaker, DEFAULT_PARSE_WEIGHTS)
        calibration.parse_weights[speaker] = fit_logistic_regression(parse_samples, parse_prior)
    return calibration


def select_write_threshold(outputs: Sequence[ScoredOutput], calibration: Calibration) -> float:
    """Return the lowest threshold at which 97% of the user's changes in `outputs` are right.

    If there is none, or `outputs` have too few changes to tell, return the threshold of `calibration`.
    """
    pairs = [(output, output.get_parse_sample(calibration)[0]) for output in _group_by_speaker(outputs)["user"]]
    for threshold in _CANDIDATE_THRESHOLDS:
        outcomes = [
            effect in output.gold_effects
            for output, calibrated in pairs
            for effect in output.get_emitted_effects(calibrated, threshold)
        ]
        if len(outcomes) >= _MIN_EFFECT_COUNT and np.mean(outcomes) >= _TARGET_PRECISION:
            return threshold
    return calibration.write_threshold


def format_confidence_table(outputs: Sequence[ScoredOutput], calibration: Calibration) -> str:
    """Return a Markdown table of the share of parses at or above each confidence, and of the errors among them."""
    lines = ["| Speaker | Confidence | Coverage | Error rate |", "|---|---|---|---|"]
    for speaker, group in _group_by_speaker(outputs).items():
        samples = [output.get_parse_sample(calibration) for output in group]
        confidences = np.array([calibration.get_parse_confidence(speaker, decoded) for decoded, _ in samples])
        is_wrong = np.array([not is_right for _, is_right in samples])
        for threshold in _REPORTED_THRESHOLDS:
            if (is_covered := confidences >= threshold).any():
                coverage, error_rate = is_covered.mean(), is_wrong[is_covered].mean()
                lines.append(f"| {speaker} | {threshold} | {coverage:.1%} | {error_rate:.1%} |")
    return "\n".join(lines)


def fit_logistic_regression(samples: Sequence[Sample], prior: Mapping[str, float]) -> dict[str, float]:
    """Return the weights that fit (features, outcome) `samples`, with an L2 penalty on their distance from `prior`."""
    names = sorted({*prior, *(name for features, _ in samples for name in features)})
    matrix = np.array([[features.get(name, 0) for name in names] for features, _ in samples]).reshape(-1, len(names))
    outcomes = np.array([outcome for _, outcome in samples], float)
    prior_weights, weights = np.array([prior.get(name, 0) for name in names]), np.zeros(len(names))
    for _ in range(_NEWTON_STEPS):
        probabilities = 0.5 + 0.5 * np.tanh(matrix @ weights / 2)
        gradient = matrix.T @ (probabilities - outcomes) + _PRIOR_STRENGTH * (weights - prior_weights)
        hessian = matrix.T * (probabilities * (1 - probabilities)) @ matrix + _PRIOR_STRENGTH * np.eye(len(names))
        weights -= np.linalg.solve(hessian, gradient)
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}


def _group_by_speaker(outputs: Iterable[ScoredOutput]) -> dict[Speaker, list[ScoredOutput]]:
    groups = defaultdict(list)
    for output in outputs:
        groups[output.utterance.speaker].append(output)
    return groups


def _convert_label(label: Label, example: Example, schema: Schema) -> Prediction:
    utterance = example.utterance
    position = SchemaPosition(label.domain, label.slot, label.option if utterance.speaker == "user" else None)
    if label.act in ("yes", "no"):
        return Prediction(position, "set", "boolean", (1, 1, 1), label.act == "yes")
    source_text = (utterance.system or "") if label.in_context else utterance.text
    value = label.value or (label.span and source_text[slice(*label.span)])
    kind = "text" if label.span else "gate"
    prediction = Prediction(position, label.act, kind, (1, 1, 1), value, label.bound or label.direction or "none")
    return expand_name(prediction, utterance, schema)


def _iter_effects(prediction: Prediction, example: Example, schema: Schema) -> Iterator[Effect]:
    utterance, act = example.utterance, prediction.act
    domain, slot_name, option = position = prediction.position

    def iter_writes(name: str, value: object) -> Iterator[Effect]:
        stored_items = map(_normalize_value, to_list(get_stored_value(utterance, SchemaPosition(domain, name))))
        is_reset = any(label.act == "reset" for label in example.labels)
        new_items = set(map(_normalize_value, to_list(value))) - set(() if is_reset else stored_items)
        return ((domain, name, "write", item) for item in new_items)

    if prediction.kind in STATELESS_KINDS:
        return
    if act in _TASK_ACTS and example.tasks_known:
        yield domain, act
    elif act in ("pick", "take") and option:
        overridden = {label.slot for label in example.labels if label.act in ("set", "dontcare", "refer", "decline")}
        for name, value in utterance.offers[domain][option - 1].slots.items():
            if name == slot_name or (act == "pick" and name not in overridden):
                yield from iter_writes(name, value)
    elif act in ("set", "add", "negate"):
        typed_value = parse_prediction(prediction, utterance, schema)
        value = _normalize_value(typed_value)
        if act == "negate":  # ruling out a value that is not stored changes no slot
            if value in map(_normalize_value, to_list(get_stored_value(utterance, position))):
                yield domain, slot_name, act, value
        elif prediction.modifier != "none" and typed_value is not None:
            yield domain, slot_name, prediction.modifier, value
        else:
            yield from iter_writes(slot_name, typed_value)
    elif act == "dontcare":
        yield from iter_writes(slot_name, DONTCARE)
    elif act == "refer":
        source_domain, _, source_name = str(prediction.value).partition(".")
        source_value = get_stored_value(utterance, SchemaPosition(source_domain, source_name))
        yield from iter_writes(slot_name, prediction.value if source_value is None else source_value)
    elif act == "undo" or (act == "withdraw" and get_stored_value(utterance, position) is not None):
        yield domain, slot_name, act


def _normalize_value(value: object) -> str:
    return normalize_text(format_value(value))
