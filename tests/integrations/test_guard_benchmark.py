import random

from benchmarks import guards
from parsingdst import read_dialogues


def test_guard_runs_only_the_correct_calls_of_labelled_dialogues(data):
    path = data / "cases" / "structured" / "cafe.yaml"
    dialogues = list(read_dialogues(path.with_suffix(".jsonl")))[:3]
    outcomes = set(guards.replay_dialogues(guards.load_schema(path), dialogues, random.Random(0)))
    assert {kind for kind, has_run in outcomes if has_run} == set(guards.CORRECT_KINDS)
    assert {"changed digit", "swapped fields", "dropped record"} <= {kind for kind, _ in outcomes}
    assert len(outcomes) == len(dict(outcomes))  # No kind both ran and was blocked.
