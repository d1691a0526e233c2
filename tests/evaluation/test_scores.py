import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parsingdst import InputError
from parsingdst.evaluation.predictions import Predictions, read_predictions
from parsingdst.evaluation.protocols import load_protocol
from parsingdst.evaluation.report.error_analysis import find_slot_errors
from parsingdst.evaluation.scores import compare, score
from parsingdst.evaluation.turn_comparison import DialoguePrediction, TurnPrediction, compare_turns

CLEAN = load_protocol("clean")
AREA, NAME, DAY, TO = SLOTS = [("hotel", "area"), ("hotel", "name"), ("train", "day"), ("train", "to")]


def build_dialogue(*turns, id="d", domains=("hotel",)):
    return DialoguePrediction(id, domains, [TurnPrediction(number, *turn) for number, turn in enumerate(turns)])


def build_predictions(right, turns=1):
    """One dialogue for each of `right`, which says whether all its turns are right."""
    gold = {AREA: "north"}
    return Predictions(
        [build_dialogue(*[(gold if ok else {}, gold)] * turns, id=str(n)) for n, ok in enumerate(right)], SLOTS
    )


TWO_DIALOGUES = Predictions(
    [
        build_dialogue(
            ({}, {}),
            ({AREA: "north"}, {AREA: "north", NAME: "elm"}),
            ({AREA: "north", DAY: "monday"}, {AREA: "north", NAME: "elm", DAY: "monday"}),
            domains=("hotel", "train"),
        ),
        build_dialogue(({DAY: "friday", AREA: "west"}, {DAY: "friday"}, True), id="e", domains=("train",)),
    ],
    SLOTS,
)


def test_score_computes_every_metric():
    scores = score(TWO_DIALOGUES, CLEAN).as_json()
    assert (scores["dialogues"], scores["turns"], scores["failed_turns"]) == (2, 4, 1)
    assert scores["jga"] == 1 / 4
    assert scores["domain_jga"] == {"hotel": 1 / 3, "train": 1.0}
    assert scores["average_domain_jga"] == pytest.approx(2 / 3)
    assert scores["slot_accuracy"] == 13 / 16
    assert scores["domain_slot_accuracy"] == {"hotel": 4 / 6, "train": 1.0}
    assert scores["joint_f1"] == pytest.approx((1 + 2 / 3 + 4 / 5 + 2 / 3) / 4)
    assert (scores["slot_precision"], scores["slot_recall"]) == (4 / 5, 4 / 6)
    assert scores["change_accuracy"] == 2 / 4
    assert scores["always_empty"]["jga"] == 1 / 4
    assert scores["always_empty"]["domain_jga"] == {"hotel": 1 / 3, "train": 2 / 4}


def test_score_with_domains_ignores_other_slots_and_dialogues():
    scores = score(TWO_DIALOGUES, CLEAN, ["hotel"]).as_json()
    assert (scores["turns"], scores["jga"], scores["slot_accuracy"]) == (3, 1 / 3, 4 / 6)
    assert "domains:hotel" in scores["signature"]
    assert score(TWO_DIALOGUES, CLEAN, ["train"]).as_json()["jga"] == 1
    with pytest.raises(InputError, match="no domain 'hostel'"):
        score(TWO_DIALOGUES, CLEAN, ["hostel"])


def test_compare_turns_ignores_change_between_alternatives():
    turns = ({TO: "NYC"}, {TO: "NYC"}), ({TO: "NYC"}, {TO: "NYC|New York"}), ({TO: "New York"}, {TO: "NYC|New York"})
    assert all(turn.is_change_correct for turn in compare_turns(build_dialogue(*turns), CLEAN))


def test_score_intervals_resample_dialogues():
    short, long = (score(build_predictions([True, False] * 50, turns), CLEAN).estimates["jga",] for turns in (1, 20))
    assert short == long
    assert (short.low, short.high) == pytest.approx((0.402, 0.598), abs=0.015)  # 0.5 -+ 1.96 standard errors


def test_compare_is_paired():
    first = [True, False] * 50
    second = [ok or number < 16 for number, ok in enumerate(first)]
    comparison = compare(build_predictions(first), build_predictions([*second, True]), CLEAN)
    gap = comparison.difference["jga",]
    assert gap.value == pytest.approx(0.08) and gap.low > 0
    assert comparison.first.estimates["jga",].high > comparison.second.estimates["jga",].low
    assert (comparison.error_ratio, comparison.unpaired_count) == (pytest.approx(42 / 50), 1)
    assert compare(build_predictions(first), build_predictions(first), CLEAN).difference["jga",] == (0, 0, 0)


def test_compare_requires_same_dialogues_and_gold():
    with pytest.raises(InputError, match="share no dialogue"):
        compare(build_predictions([True]), TWO_DIALOGUES, CLEAN)
    with pytest.raises(InputError, match="different gold states for 0"):
        compare(build_predictions([True]), Predictions([build_dialogue(({}, {AREA: "south"}), id="0")], SLOTS), CLEAN)


def test_signature_depends_on_gold_and_protocol_only():
    signature = score(build_predictions([True]), CLEAN).signature
    assert signature == score(build_predictions([False]), CLEAN).signature
    assert signature != score(build_predictions([True], turns=2), CLEAN).signature
    assert signature != score(build_predictions([True]), load_protocol("exact")).signature


states = st.dictionaries(st.sampled_from(SLOTS), st.sampled_from(["a", "b", 1, True]))


@given(st.lists(st.tuples(states, states), min_size=1, max_size=5))
def test_compare_turns_is_consistent_with_slot_errors(turns):
    comparisons = compare_turns(build_dialogue(*turns), CLEAN)
    assert all(turn.is_change_correct for turn in comparisons) == (not any(turn.errors for turn in comparisons))
    assert [{error.key for error in errors} for errors in find_slot_errors(comparisons)] == [
        turn.errors for turn in comparisons
    ]


@pytest.mark.parametrize(
    ("kind", "turns"),
    [
        ("missed", [({}, {AREA: "north"})]),
        ("missed no preference", [({}, {AREA: "dontcare"})]),
        ("extra", [({AREA: "north"}, {})]),
        ("too early", [({NAME: "elm"}, {}), ({NAME: "elm"}, {NAME: "elm"})]),
        ("not withdrawn", [({NAME: "elm"}, {NAME: "elm"}), ({NAME: "elm"}, {})]),
        ("wrong slot", [({NAME: "elm"}, {TO: "elm"})]),
        ("spelling", [({NAME: "elm lodge"}, {NAME: "elms lodge"})]),
        ("wrong value", [({DAY: "2027-03-04"}, {DAY: "2027-03-05"})]),
        ("wrong range", [({DAY: {"min": 2}}, {DAY: {"min": 2, "max": 4}})]),
        ("failed turn", [({}, {AREA: "north"}, True), ({}, {AREA: "north"})]),
    ],
)
def test_find_slot_errors_classifies_kind(kind, turns):
    assert {
        error.kind for errors in find_slot_errors(compare_turns(build_dialogue(*turns), CLEAN)) for error in errors
    } == {kind}


@pytest.mark.parametrize("name", "abc")
def test_exact_protocol_reproduces_paper_scorer(data, name):
    runs = data / "multiwoz/scored-runs"
    scores = score(read_predictions(runs / f"{name}.json"), load_protocol("exact")).as_json()
    for metric, expected in json.loads((runs / "expected.json").read_text())[name].items():
        assert scores[metric] == pytest.approx(expected, abs=5e-6), metric


ITEMS = ("hotel", "rooms")
SINGLE, DOUBLE, SUITE = {"type": "single", "view": True}, {"type": "double", "view": True}, {"type": "suite"}


def score_records(predicted, gold):
    return score(Predictions([build_dialogue(({ITEMS: predicted}, {ITEMS: gold}))], [ITEMS, AREA]), CLEAN)


@pytest.mark.parametrize(
    ("predicted", "precision", "recall", "errors"),
    [
        ([SUITE, SINGLE, DOUBLE], 1, 1, {}),
        ([DOUBLE, SUITE], 1, 3 / 5, {"rooms[1].type": "missed record", "rooms[1].view": "missed record"}),
        ([SUITE, SINGLE, DOUBLE, SUITE], 5 / 6, 1, {"rooms[4].type": "extra record"}),
        ([SINGLE, DOUBLE, SUITE, {}], 1, 1, {"rooms[4]": "extra record"}),
        ([SUITE, DOUBLE | {"view": False}, SINGLE], 4 / 5, 4 / 5, {"rooms[2].view": "wrong value"}),
        ([SINGLE, {"type": "double"}, SUITE], 1, 4 / 5, {"rooms[2].view": "missed"}),
    ],
)
def test_score_aligns_records(predicted, precision, recall, errors):
    scores = score_records(predicted, [SINGLE, DOUBLE, SUITE])
    result = scores.as_json()
    assert (result["field_precision"], result["field_recall"]) == (precision, recall)
    assert (result["jga"], result["slot_accuracy"]) == ((0, 1 / 2) if errors else (1, 1))
    assert {error.key[1]: error.kind for error in find_slot_errors(scores.turn_comparisons["d"])[0]} == errors


records = st.lists(st.dictionaries(st.sampled_from("xyz"), st.sampled_from([1, 2, "a"])), min_size=1, max_size=4)


@given(records, records, st.randoms(use_true_random=False))
def test_score_accepts_exactly_the_permutations_of_gold_records(predicted, gold, random):
    assert score_records(random.sample(gold, len(gold)), gold).as_json()["jga"] == 1
    predicted_items, gold_items = (
        sorted(json.dumps(item, sort_keys=True) for item in side) for side in (predicted, gold)
    )
    assert score_records(predicted, gold).as_json()["jga"] == (predicted_items == gold_items)


def test_score_counts_scalar_prediction_of_record_list_as_wrong():
    result = score_records("dontcare", [SUITE]).as_json()
    assert (result["jga"], result["slot_precision"], result["field_recall"]) == (0, 0, 0)


def test_score_omits_field_metrics_without_records():
    assert "field_recall" not in score(TWO_DIALOGUES, CLEAN).as_json()
