from itertools import pairwise

import pytest

from parsingdst import Step, Tracker
from parsingdst.testing import ScriptedModel, acts
from tests.lesson_schema import SCHEMA

PAPER_STEPS = [
    *("serialize_context", "parse_system", "update_from_system", "filter_system"),
    *("parse_user", "update_from_user"),
]


def trace_nodes(tracker, **inputs):
    return [name for update in tracker.graph.stream(inputs) for name in update]


def test_routing_runs_six_steps_and_default_adds_two_checks():
    inputs = {"user": "a", "system": "b", "user_acts": {}, "system_acts": {}}
    assert trace_nodes(Tracker(pipeline="paper"), **inputs) == PAPER_STEPS
    expected = [*PAPER_STEPS[:2], "check_system", *PAPER_STEPS[2:5], "check_user", PAPER_STEPS[5]]
    assert trace_nodes(Tracker(), **inputs) == expected


def test_routing_takes_exactly_the_drawn_edges():
    def trace_edges(responses, **inputs):
        nodes = trace_nodes(Tracker(SCHEMA, ScriptedModel(*responses)), **inputs)
        return set(pairwise(["__start__", *nodes, "__end__"]))

    prepared = Tracker(SCHEMA).prepare("Hello.", system_acts={}).model_dump()
    taken_edges = (
        trace_edges([acts(), acts()], system="a", user="b")
        | trace_edges(["?"] * 6, system="a", user="b")
        | trace_edges([acts()], user="b")
        | trace_edges([acts()], system="a")
        | trace_edges(["?"] * 3, system="a")
        | trace_edges([], system="Hello.", dialogue_turn=prepared)
    )
    assert taken_edges == {(edge.source, edge.target) for edge in Tracker(SCHEMA).graph.get_graph().edges}


@pytest.mark.parametrize(
    ("inputs", "expected_nodes"),
    [({"user": "a"}, "bcd"), ({"system": "a"}, "ace"), ({"user": "a", "system": "b"}, "abcde")],
)
def test_routing_skips_steps_by_speaker_in_any_order(inputs, expected_nodes):
    speakers = {"a": "system", "b": "user", "c": None, "d": "user", "e": "system"}
    steps = [Step(name, lambda turn: turn, speaker) for name, speaker in speakers.items()]
    assert trace_nodes(Tracker(SCHEMA, pipeline=lambda schema, model: steps), **inputs)[1:] == list(expected_nodes)
