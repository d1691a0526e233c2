"""Calibration: maps the network's probabilities to the probability that an act, or a whole parse, is right."""

import math
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from parsingdst.dialogue.schema import Schema
from parsingdst.errors import InputError, format_validation_error
from parsingdst.file_io.json_lines import write_atomically
from parsingdst.parsers.base import Speaker, Utterance
from parsingdst.parsers.embedded.predictions import DecodedOutput
from parsingdst.parsers.embedded.verifier_features import compute_logit, extract_features

type Weights = dict[str, float]

CALIBRATION_FILE_NAME = "calibration.json"
DEFAULT_ACT_WEIGHTS = {"logit": 1.0}
DEFAULT_PARSE_WEIGHTS = {"joint": 0.7, "completeness": 0.3, "bias": -1.0}
STATELESS_KINDS = ("hint", "decline")  # predictions that cannot change a value
UNCALIBRATED_KINDS = (*STATELESS_KINDS, "missing")


class Calibration(BaseModel):
    """Logistic regression weights and decision thresholds. The defaults suit a model that was not calibrated.

    Args:
        act_weights: For each speaker, the weights of `extract_features`.
        parse_weights: For each speaker, the weights of `get_parse_features`.
        write_threshold: The confidence from which a user's act is emitted.
        doubt_threshold: The confidence from which a user's act that is not emitted makes its slot uncertain.
        system_threshold: The confidence from which an assistant's act is emitted.
        trained_schemas: By schema name, the calibration for a schema that the model was trained on. The same
            probabilities are right more often there than on an unseen schema.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    act_weights: dict[Speaker, Weights] = {}
    parse_weights: dict[Speaker, Weights] = {}
    write_threshold: float = 0.5
    doubt_threshold: float = 0.3
    system_threshold: float = 0.5
    trained_schemas: dict[str, Calibration] = {}

    def select_schema(self, schema_name: str) -> Calibration:
        return self.trained_schemas.get(schema_name, self)

    def calibrate_output(self, decoded: DecodedOutput, utterance: Utterance, schema: Schema) -> DecodedOutput:
        """Return `decoded` with the confidence of each prediction set."""
        weights = self.act_weights.get(utterance.speaker, DEFAULT_ACT_WEIGHTS)
        predictions = [
            prediction._replace(
                confidence=prediction.raw_probability
                if prediction.kind in UNCALIBRATED_KINDS
                else _apply_weights(weights, extract_features(prediction, utterance, schema))
            )
            for prediction in decoded.predictions
        ]
        return decoded._replace(predictions=predictions)

    def get_parse_confidence(self, speaker: Speaker, decoded: DecodedOutput) -> float:
        """Return the probability that the acts of the calibrated output `decoded` are all right, and complete."""
        features = get_parse_features(decoded, self.get_threshold(speaker))
        return _apply_weights(self.parse_weights.get(speaker, DEFAULT_PARSE_WEIGHTS), features)

    def get_threshold(self, speaker: Speaker) -> float:
        return self.write_threshold if speaker == "user" else self.system_threshold


def load_calibration(model_directory: Path) -> Calibration:
    """Return the calibration in `model_directory`, or the defaults if it has none."""
    path = model_directory / CALIBRATION_FILE_NAME
    try:
        return Calibration.model_validate_json(path.read_bytes()) if path.is_file() else Calibration()
    except ValidationError as error:
        raise InputError(format_validation_error(error, str(path))) from None


def save_calibration(calibration: Calibration, model_directory: Path) -> None:
    write_atomically(model_directory / CALIBRATION_FILE_NAME, calibration.model_dump_json(indent=1) + "\n")


def get_parse_features(decoded: DecodedOutput, threshold: float) -> dict[str, float]:
    """The decisions are right if each prediction from `threshold` up is right, and each other one is wrong."""
    predictions = [prediction for prediction in decoded.predictions if prediction.kind not in STATELESS_KINDS]
    decision_probability = math.prod(
        prediction.confidence
        if prediction.confidence >= threshold and prediction.act != "value"
        else 1 - prediction.confidence
        for prediction in predictions
    )
    return {
        "joint": compute_logit(decision_probability * decoded.completeness),
        "completeness": compute_logit(decoded.completeness),
        "decisions": compute_logit(decision_probability) if predictions else 0,
        "no acts": not predictions,
        "bias": 1,
    }


def _apply_weights(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    logit = sum(weights.get(name, 0) * feature for name, feature in features.items())
    return 0.5 + 0.5 * math.tanh(logit / 2)  # the logistic function, without overflow
