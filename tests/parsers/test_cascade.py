import asyncio

import pytest

from parsingdst import CascadeParser, Module, Parser, ParseResult, SystemActs, Tracker, UserActs, Utterance
from parsingdst.errors import UnreadableTextError
from parsingdst.parsers.chat.default import DefaultParser
from parsingdst.testing import ScriptedModel, acts
from tests.lesson_schema import SCHEMA, nest_in_lesson


class FixedParser(Parser):
    def __init__(self, output, name="first"):
        self.output, self.name = output, name

    def parse(self, utterance):
        if isinstance(self.output, Exception):
            raise self.output
        return self.output


def create_tracker(first_output, *responses, **options):
    def build_cascade(schema, create_client):
        return CascadeParser(FixedParser(first_output), DefaultParser(schema, create_client(model)), threshold=0.8)

    model = ScriptedModel(*responses)
    return Tracker(SCHEMA, build_cascade, **options)


def request_pupils(count, confidence=1.0, **other_acts):
    return ParseResult(UserActs(request=nest_in_lesson(pupils=count), **other_acts), confidence)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("first_output", "expected_parser"),
    [
        pytest.param(request_pupils(2, 0.8), "first", id="confident"),
        pytest.param(request_pupils(3, 0.79), "chat", id="unsure"),
        pytest.param(request_pupils(9), "chat", id="refused by validation"),
        pytest.param(request_pupils([2, 3]), "chat", id="refused by a rule"),
        pytest.param(request_pupils(3, uncertain=nest_in_lesson(time=[])), "chat", id="doubted"),
        pytest.param(UnreadableTextError("not English"), "chat", id="unreadable"),
    ],
)
def test_cascade_uses_second_parser_only_when_first_is_unreliable(first_output, expected_parser, is_async):
    tracker = create_tracker(first_output, acts("set lesson.pupils 2"))
    turn = asyncio.run(tracker.atrack("Two.")) if is_async else tracker.track("Two.")
    assert (turn.state, turn.parsers) == (nest_in_lesson(pupils=2), {"user": expected_parser})
    assert (turn.refused, turn.uncertain, turn.error) == ([], [], None)


@pytest.mark.parametrize(("time", "expected_parser"), [("7pm", "first"), ("sevenish or so", "chat")])
def test_cascade_reparses_system_utterance_with_invalid_offer(time, expected_parser):
    tracker = create_tracker(SystemActs(info=nest_in_lesson(time=time)), acts("offer lesson.time 19:00"))
    turn = tracker.prepare("At 7pm?")
    assert (turn.offers["lesson"][0].slots, turn.parsers) == ({"time": "19:00"}, {"system": expected_parser})


def test_cascade_never_writes_unsure_result_when_second_parser_fails():
    turn = create_tracker(request_pupils(3, 0.5), "?", "?", "?").track("Three?")
    assert (turn.state, turn.error.partition(":")[0]) == ({}, "reparse_user")


def test_cascade_runs_module_once_after_either_parser():
    module = Module(lambda turn: None, after="parse_user", name="module")
    for confidence, reparse in ((1, []), (0, ["reparse_user"])):
        graph = create_tracker(request_pupils(2, confidence), acts(), modules=[module]).graph
        nodes = [name for update in graph.stream({"user": "Two."}) for name in update]
        assert nodes[1:-1] == ["parse_user", *reparse, "module", "check_user"]


def test_cascade_parser_works_outside_a_graph():
    second = FixedParser(UserActs(), "second")
    for first_output, expected in ((request_pupils(2), request_pupils(2)), (request_pupils(2, 0), UserActs())):
        parser, utterance = CascadeParser(FixedParser(first_output), second), Utterance("user", "Two.")
        assert parser.parse(utterance) == asyncio.run(parser.aparse(utterance)) == expected


def test_cascade_option_starts_with_embedded_parser():
    tracker = Tracker("multiwoz", ScriptedModel(acts("set hotel.area north")), cascade=True, cascade_threshold=0)
    turn = tracker.track("I need a guest house in the north.")
    assert (turn.state["hotel"]["area"], turn.parsers) == ("north", {"user": "embedded"})
    turn = tracker.track("Ich suche ein Hotel im Norden der Stadt, bitte.")
    assert (turn.state, turn.parsers) == ({"hotel": {"area": "north"}}, {"user": "chat"})
