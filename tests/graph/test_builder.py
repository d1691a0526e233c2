import json

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from parsingdst import ModelError, PendingTurn, Tracker
from parsingdst.errors import UnreadableTextError
from parsingdst.testing import ScriptedModel, acts
from tests.lesson_schema import SCHEMA, ActSequenceDriver, nest_in_lesson

THREAD = {"configurable": {"thread_id": "1"}}
MALFORMED = ("?", "?", "?")
OFFER = acts("offer lesson.teacher Okafor")


def test_graph_retries_malformed_response_along_an_edge_with_the_reason():
    model = ScriptedModel("Sure!", acts("set lesson.pupil 2"), acts("set lesson.pupils 2"))
    updates = Tracker(SCHEMA, model).graph.stream({"user": "Two."})
    assert [name for update in updates for name in update].count("parse_user") == 3
    assert "did you mean 'lesson.pupils'" in model.prompts[2][-1].text


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ('{"acts": ["set lesson.teacher Oka', "not complete JSON"),
        (
            AIMessage(json.dumps(acts("set lesson.pupils 3")), response_metadata={"stop_reason": "max_tokens"}),
            "truncated",
        ),
        (AIMessage("", additional_kwargs={"refusal": "No."}), "refused"),
    ],
)
def test_graph_keeps_state_and_sets_error_after_last_retry(response, cause):
    tracker = Tracker(SCHEMA, ScriptedModel(acts("set lesson.pupils 2"), *[response] * 3, acts()))
    turn = tracker.track("Three.", previous=tracker.track("Two."))
    assert (turn.turn, turn.state, turn.changes) == (1, nest_in_lesson(pupils=2), [])
    assert (cause in turn.error, turn.parsers) == (True, {"user": "failed"})
    assert tracker.track("Hello?", previous=turn).error is None


def test_graph_fails_unreadable_user_message_without_retry():
    turn = Tracker(SCHEMA, ScriptedModel(UnreadableTextError("not English"))).track("Zwei, bitte.")
    assert (turn.error, turn.parsers) == ("parse_user: not English", {"user": "unreadable"})


def test_graph_parses_user_message_without_offers_after_system_failure(caplog):
    driver = ActSequenceDriver()
    driver.send_system(info=nest_in_lesson(teacher="Ann"))
    tracker = Tracker(SCHEMA, ScriptedModel(*MALFORMED, acts("accept lesson.teacher", "set lesson.pupils 2")))
    turn = tracker.track("Yes, for two.", system="Ann is gone.", previous=driver.send_user())
    assert (turn.state, turn.offers, turn.error) == (nest_in_lesson(pupils=2), {}, None)
    assert turn.parsers == {"system": "failed", "user": "chat"}
    assert "parse_system failed" in caplog.text


def test_graph_ends_confirmation_after_system_failure():
    driver = ActSequenceDriver()
    driver.send_user(request=nest_in_lesson(teacher="Ann", date="2027-03-05"))
    prepared = driver.send_system(confirm=["lesson"])
    tracker = Tracker(SCHEMA, ScriptedModel(*MALFORMED))
    turn = tracker.track("Yes.", system="Or cancel?", previous=prepared, user_acts={"confirm": ["lesson"]})
    assert (prepared.confirming, turn.status) == (["lesson"], {"lesson": "ready"})


def test_graph_retries_failed_prepare_with_the_user_message():
    tracker = Tracker(SCHEMA, ScriptedModel(*MALFORMED, OFFER, acts("accept lesson")))
    prepared = tracker.prepare("Okafor?")
    turn = tracker.track("Yes.", previous=prepared)
    assert prepared.error
    assert (turn.state, turn.error) == (nest_in_lesson(teacher="Okafor"), None)
    assert turn.parsers == {"system": "chat", "user": "chat"}


def test_graph_does_not_retry_unreadable_prepare():
    tracker = Tracker(SCHEMA, ScriptedModel(UnreadableTextError("not English"), acts("set lesson.pupils 2")))
    turn = tracker.track("Two.", previous=tracker.prepare("Wie viele?"))
    assert (turn.state, turn.parsers) == (nest_in_lesson(pupils=2), {"system": "unreadable", "user": "chat"})


def test_checkpoint_excludes_inputs_after_model_error():
    responses = acts(), acts("set lesson.pupils 2"), acts(), RuntimeError("boom"), acts("set lesson.online yes")
    graph = Tracker(SCHEMA, ScriptedModel(*responses), checkpointer=InMemorySaver()).graph
    graph.invoke({"user": "Two.", "system": "How many?"}, THREAD)
    with pytest.raises(ModelError, match="boom"):
        graph.invoke({"user": "Three.", "system": "Sure?"}, THREAD)
    result = graph.invoke({"user": "Online."}, THREAD)
    assert (result["dialogue_state"], result["dialogue_turn"]["turn"]) == (nest_in_lesson(pupils=2, online=True), 1)


def test_checkpoint_is_plain_json_and_resumes_at_the_failed_node():
    model, saver = ScriptedModel(OFFER, RuntimeError("boom"), acts("accept lesson.teacher")), InMemorySaver()
    graph = Tracker(SCHEMA, model, checkpointer=saver).graph
    with pytest.raises(ModelError):
        graph.invoke({"user": "Yes.", "system": "Okafor?"}, THREAD)
    assert graph.get_state(THREAD).values["draft"]["offers"]["lesson"][0]["slots"] == {"teacher": "Okafor"}
    assert graph.invoke(None, THREAD)["dialogue_state"] == nest_in_lesson(teacher="Okafor")
    for saved in saver.list(THREAD):
        writes = [value for _, channel, value in saved.pending_writes if not channel.startswith("__error")]
        stored = [saved.checkpoint["channel_values"], writes]
        assert json.loads(json.dumps(stored)) == stored


@pytest.mark.parametrize("checkpointer", [None, InMemorySaver()])
def test_graph_streams_json_and_does_not_revalidate_pending_turn(monkeypatch, checkpointer):
    graph = Tracker(SCHEMA, ScriptedModel(OFFER, acts()), checkpointer=checkpointer).graph
    monkeypatch.setattr(PendingTurn, "model_validate", None)
    updates = list(graph.stream({"user": "Hm.", "system": "Okafor?"}, THREAD))
    assert json.loads(json.dumps(updates)) == updates
    assert bool(updates[1]["parse_system"]) == bool(checkpointer)


def test_update_state_works_after_prepare_and_between_nodes():
    graph = Tracker(SCHEMA, ScriptedModel(OFFER, acts("set lesson.pupils 2")), checkpointer=InMemorySaver()).graph
    graph.invoke({"system": "Okafor?"}, THREAD)
    graph.update_state(THREAD, {"dialogue_turn": None})
    graph.invoke({"user": "Two."}, THREAD, interrupt_after=["parse_user"])
    draft = graph.get_state(THREAD).values["draft"]
    graph.update_state(THREAD, {"draft": draft | {"user_acts": {"request": nest_in_lesson(pupils=3)}}})
    result = graph.invoke(None, THREAD)
    assert (result["dialogue_state"], result["dialogue_turn"]["offers"]) == (nest_in_lesson(pupils=3), {})
