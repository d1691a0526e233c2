from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.conflict_resolution import merge_outputs
from parsingdst.parsers.embedded.predictions import DecodedOutput


def test_merge_outputs_drops_a_value_inside_free_text(visit_schema, make_prediction):
    text = "the lift has been broken since Monday so ring twice"
    parts = {"the lift has been broken since": "notes", "Monday": "day", "so ring twice": "notes"}
    predictions = [make_prediction(slot, part, start=text.index(part)) for part, slot in parts.items()]
    [merged] = merge_outputs([DecodedOutput(predictions, 1)], Utterance("user", text), visit_schema).predictions
    assert (merged.position.slot, merged.value) == ("notes", text)


def test_merge_outputs_keeps_the_later_of_two_values_with_less_confidence(visit_schema, make_prediction):
    windows = [DecodedOutput([make_prediction("day", day, start=start)], 1) for day, start in (("Mon", 0), ("Tue", 9))]
    [merged] = merge_outputs(windows, Utterance("user", "Mon. Or, Tue"), visit_schema).predictions
    assert merged.value == "Tue"
    assert merged.raw_probability < 0.6


def test_merge_outputs_doubts_a_span_that_a_similar_slot_expects(visit_schema, make_prediction):
    predictions = [make_prediction("host", "May"), make_prediction("day", act="value", kind="missing", confidence=0.7)]
    merged = merge_outputs([DecodedOutput(predictions, 1)], Utterance("user", "May"), visit_schema).predictions
    assert [prediction.raw_probability < 0.5 for prediction in merged if prediction.value] == [True]
