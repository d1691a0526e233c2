import pytest

from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.predictions import Reading
from parsingdst.parsers.embedded.span_readings import select_reading


@pytest.mark.parametrize(
    ("slot", "kind", "text", "probabilities", "expected_value", "expected_probability"),
    [
        ("guests", "typed", "4 guests", {"4": 0.6, "4 guests": 0.4}, "4", 1.0),
        ("guests", "typed", "4 guests", {"guests": 0.6, "4 guests": 0.4}, "4 guests", 0.4 / 0.52),
        ("guests", "typed", "a few guests", {"few": 0.6, "a few": 0.4}, "few", 1.0),
        ("guests", "typed", "two dozen", {"two dozen": 0.6, "dozen": 0.4}, "two dozen", 0.6),
        ("host", "text", "Ann Lee.", {"Ann Lee": 0.5, "Ann Lee.": 0.3, "Ann": 0.2}, "Ann Lee", 0.8),
        ("host", "text", "Ann", {"Ann": 0.9}, "Ann", 0.9),
    ],
)
def test_select_reading_sums_the_extents_that_give_one_value(
    make_prediction, visit_schema, slot, kind, text, probabilities, expected_value, expected_probability
):
    readings = tuple(
        Reading(part, (text.index(part), text.index(part) + len(part)), probability)
        for part, probability in probabilities.items()
    )
    prediction = make_prediction(slot, readings[0].text, kind=kind, readings=readings)
    selected = select_reading(prediction, Utterance("user", text), visit_schema)
    assert (selected.value, text[slice(*selected.offsets)]) == (expected_value, expected_value)
    assert selected.evidence[2] == pytest.approx(expected_probability)
