from dataclasses import replace

import numpy as np
import pytest

from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.calibration import Calibration
from parsingdst.parsers.embedded.predictions import DecodedOutput, Prediction
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.word_embeddings import SHIPPED_MODEL_DIRECTORY
from parsingdst.training.calibration_fitting import (
    ScoredOutput,
    fit_calibration,
    fit_logistic_regression,
    format_confidence_table,
    score_examples,
    select_write_threshold,
)
from tests.training.annotated_samples import SCHEMA


def test_fit_logistic_regression_recovers_the_true_weights():
    generator = np.random.default_rng(0)
    logits = generator.normal(0, 3, 5000)
    outcomes = generator.random(5000) < 1 / (1 + np.exp(1 - 0.5 * logits))
    samples = [({"logit": logit, "bias": 1}, outcome) for logit, outcome in zip(logits, outcomes, strict=True)]
    assert fit_logistic_regression(samples, {"logit": 1}) == pytest.approx({"logit": 0.5, "bias": -1}, abs=0.1)


def test_fit_calibration_lowers_the_confidence_of_acts_that_the_labels_deny(order_examples):
    unlabelled = [replace(example, labels=[]) for example in order_examples]
    outputs = score_examples(SHIPPED_MODEL_DIRECTORY, unlabelled)
    calibration = fit_calibration(outputs * 10, Calibration())
    assert not outputs[0].get_parse_sample(Calibration())[1]
    assert outputs[0].get_parse_sample(calibration)[1]
    assert "| user | 0 | 100.0% | 0.0% |" in format_confidence_table(outputs, calibration)


def build_scored_output(probability, is_right):
    prediction = Prediction(SchemaPosition("order"), "reset", "task", (probability, probability, 1))
    effects = {("order", "reset")}
    decoded = DecodedOutput([prediction], 1)
    return ScoredOutput(Utterance("user", "again"), SCHEMA, decoded, [effects], effects if is_right else set())


@pytest.mark.parametrize(
    ("right_count", "wrong_count", "wrong_probability", "expected"),
    [(200, 2, 0.65, 0.5), (200, 20, 0.65, 0.7), (200, 20, 0.99, 0.85), (20, 0, 0.65, 0.85)],
)
def test_select_write_threshold_is_the_lowest_precise_one(right_count, wrong_count, wrong_probability, expected):
    outputs = [build_scored_output(0.99, True)] * right_count
    outputs += [build_scored_output(wrong_probability, False)] * wrong_count
    assert select_write_threshold(outputs, Calibration(write_threshold=0.85)) == expected
