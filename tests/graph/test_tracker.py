import asyncio

import pytest
from langgraph.graph.state import CompiledStateGraph

from parsingdst import (
    ActDefinition,
    InputError,
    ModelChoice,
    ModelError,
    Module,
    Parser,
    SlotUpdate,
    SystemActs,
    Tracker,
    UserActs,
    write_user_value,
)
from parsingdst.testing import ScriptedModel, acts
from tests.lesson_schema import SCHEMA, ActSequenceDriver, nest_in_lesson

RESPONSES = acts("offer lesson.teacher Okafor"), acts("accept lesson.teacher")


class RecordingParser(Parser):
    def __init__(self):
        self.utterances = []

    def parse(self, utterance):
        self.utterances.append(utterance)
        return SystemActs(confirm=["lesson"]) if utterance.speaker == "system" else UserActs()


def test_tracker_graph_is_plain_compiled_graph():
    assert type(Tracker().graph) is CompiledStateGraph


def test_atrack_equals_track():
    turn = Tracker(SCHEMA, ScriptedModel(*RESPONSES)).track("Yes.", system="Okafor?")
    assert turn.state == nest_in_lesson(teacher="Okafor")
    assert asyncio.run(Tracker(SCHEMA, ScriptedModel(*RESPONSES)).atrack("Yes.", system="Okafor?")) == turn


@pytest.mark.parametrize("system", [None, "Okafor?"])
@pytest.mark.parametrize("is_async", [False, True], ids=["prepare", "aprepare"])
def test_prepare_leaves_one_parse_for_track(system, is_async):
    model = ScriptedModel(*RESPONSES)
    tracker = Tracker(SCHEMA, model)
    prepared = asyncio.run(tracker.aprepare("Okafor?")) if is_async else tracker.prepare("Okafor?")
    assert (prepared.prepared, prepared.state, list(prepared.offers)) == (True, {}, ["lesson"])
    turn = tracker.track("Yes.", system=system, previous=prepared)
    assert (turn.turn, turn.state, len(model.prompts)) == (0, nest_in_lesson(teacher="Okafor"), 2)


def test_prepare_survives_module_that_rewrites_system_text():
    mask = Module(lambda turn: {"system_text": "Call [number]."}, after="serialize_context")
    tracker = Tracker(SCHEMA, ScriptedModel(acts(), acts("set lesson.pupils 2")), modules=[mask])
    turn = tracker.track("Two.", system="Call 123.", previous=tracker.prepare("Call 123."))
    assert turn.state == nest_in_lesson(pupils=2)


def test_track_needs_no_model_for_empty_message():
    turn = Tracker(SCHEMA, ScriptedModel()).track("  ", system="")
    assert (turn.state, turn.error, turn.parsers) == ({}, None, {})


def test_track_refuses_message_over_the_limit():
    with pytest.raises(InputError, match="the limit is 50,000"):
        Tracker(SCHEMA, ScriptedModel()).track("a" * 50_001)


def test_track_shows_parser_status_confirming_and_missing():
    parser, driver = RecordingParser(), ActSequenceDriver()
    tracker = Tracker(SCHEMA, parser)
    tracker.track("Hm.", system="So?", previous=driver.send_user(request=nest_in_lesson(teacher="Ann")))
    for utterance in parser.utterances:
        assert (utterance.status, utterance.missing) == ({"lesson": "collecting"}, {"lesson": ["date"]})
    turn = tracker.track("Hm.", system="So?", previous=driver.send_user(request=nest_in_lesson(date="2027-03-05")))
    assert parser.utterances[-1].confirming == ["lesson"]
    assert turn.parsers == {"system": "RecordingParser", "user": "RecordingParser"}


def test_track_refuses_acts_of_the_wrong_speaker():
    parser = RecordingParser()
    parser.parse = lambda utterance: SystemActs()
    with pytest.raises(InputError, match="must return UserActs for a user utterance, got SystemActs"):
        Tracker(SCHEMA, parser).track("Two.")


def test_complete_task_makes_next_request_start_empty():
    tracker = Tracker(SCHEMA)
    turn = tracker.complete_task("lesson", tracker.edit(nest_in_lesson(teacher="Ann", pupils=2)))
    assert (turn.status, turn.state) == ({"lesson": "completed"}, nest_in_lesson(teacher="Ann", pupils=2))
    turn = tracker.track("…", previous=turn, user_acts={"request": nest_in_lesson(pupils=3)})
    assert turn.state == nest_in_lesson(pupils=3)


def test_offer_options_can_be_picked_by_position():
    tracker = Tracker(SCHEMA)
    turn = tracker.offer_options("lesson", [{"teacher": "Ann"}, {"teacher": "Bo", "time": "7pm", "label": "Bo at 7"}])
    turn = tracker.track("The second.", previous=turn, user_acts={"pick": {"lesson": 2}})
    assert (turn.state, turn.changes[0].said) == (nest_in_lesson(teacher="Bo", time="19:00"), "Bo at 7")


def apply_double(turn, user_acts, schema):
    for domain, slots in user_acts.custom["double"].items():
        for slot in slots:
            update = SlotUpdate(domain, slot, 2 * turn.state[domain][slot], "doubled", turn.user_text)
            turn = write_user_value(turn, update, schema)
    return turn


DOUBLE = ActDefinition("double", "slots", "wants twice as many", apply_double)


def test_rules_add_act_to_prompt_parser_and_validation():
    model = ScriptedModel(acts("set lesson.pupils 2"), *[acts("double lesson.pupils")] * 2)
    tracker = Tracker(SCHEMA, model, rules=[DOUBLE])
    turn = tracker.track("Twice that.", previous=tracker.track("Two."))
    assert (turn.state, turn.changes[0].rule) == (nest_in_lesson(pupils=4), "doubled")
    assert "wants twice as many" in model.prompts[0][0].text
    assert tracker.track("And again.", previous=turn).refused[0].value == 8


def test_rules_with_new_act_bypass_embedded_parser_of_cascade():
    nodes = Tracker(SCHEMA, ScriptedModel(), rules=[DOUBLE], cascade=True).graph.nodes
    assert ("reparse_system" in nodes, "reparse_user" in nodes) == (True, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pipeline": "papr"}, "did you mean 'paper'"),
        ({"pipeline": 3}, "pipeline must be a name or a function"),
        ({"pipeline": lambda schema, model: None}, "list of Step objects, got None"),
        ({"pipeline": "paper", "rules": [DOUBLE]}, "rules apply only to pipeline='default'"),
        ({"pipeline": "paper", "model": "name", "cascade": True}, "cascade needs a pipeline"),
        ({"cascade": True}, "cascade needs a chat model"),
        ({"model": "name", "cascade": True, "cascade_threshold": 2}, "from 0 to 1, got 2"),
        ({"model": 3}, "model must be .* got 3"),
        ({"model": ModelChoice("name"), "timeout": 5}, "model is a ModelChoice"),
        ({"timeout": 0}, "timeout must be greater than 0 seconds, got 0"),
        ({"rules": [print]}, "ActDefinition"),
    ],
)
def test_tracker_refuses_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        Tracker(SCHEMA, **options)


def test_paper_pipeline_without_model_asks_for_one():
    with pytest.raises(ModelError, match="needs a chat model"):
        Tracker(pipeline="paper").track("Hello.")
