import pytest

from parsingdst import Schema
from parsingdst.training.fine_tuning import FineTuningRun


@pytest.mark.parametrize(("turn_count", "expected"), [(10, 6e-5), (300, 1.5e-4), (700, 3e-4)])
def test_fine_tuning_run_scales_the_learning_rate_with_the_data(order_examples, turn_count, expected):
    example = next(example for example in order_examples if example.utterance.speaker == "user")
    run = FineTuningRun(Schema(domains=example.domains), [example] * turn_count)
    assert run.config.learning_rate == pytest.approx(expected)
