import json

import pytest

from parsingdst import Tracker
from parsingdst.testing import ScriptedModel
from tests.lesson_schema import ActSequenceDriver, nest_in_lesson

SYSTEM_JSON = {
    "system": {
        "info": {"lodging": {"full_name": ["elm lodge"], "price_range": ["cheap"], "direction": ["east"]}},
        "not_available": {"lodging": {"num_stars": ["5"]}},
        "ask_for": {"lodging": ["week_day"]},
    }
}
NORTH_JSON = {"user": {"reject": {}, "request": {"lodging": {"direction": ["north"], "phone": []}}}}
EMPTY_JSON = {"user": {"reject": {}, "request": {}}}


@pytest.fixture
def driver():
    return ActSequenceDriver(pipeline="paper")


def test_update_from_user_writes_request_and_deletes_rejection(driver):
    assert driver.send_user(request=nest_in_lesson(pupils="2", time="7pm")).state == nest_in_lesson(
        pupils=2, time="19:00"
    )
    assert driver.send_user(reject={"lesson": ["time"]}).state == nest_in_lesson(pupils=2)


def test_update_from_system_writes_only_entity_or_set_slot(driver):
    driver.send_user(request=nest_in_lesson(time="7pm"))
    driver.send_system(info=nest_in_lesson(teacher="Okafor", time="8pm", pupils="2"))
    turn = driver.send_user()
    assert turn.state == nest_in_lesson(teacher="Okafor", time="20:00")
    assert [change.rule for change in turn.changes] == ["system named an entity", "system updated a set slot"]


def test_update_from_system_ignores_questions_and_unavailable_values(driver):
    driver.send_user(request=nest_in_lesson(teacher="Okafor"))
    driver.send_system(not_available=nest_in_lesson(teacher="Okafor"), ask_for={"lesson": ["teacher"]})
    assert driver.send_user().state == nest_in_lesson(teacher="Okafor")


def track_two_turns(pipeline):
    model = ScriptedModel(NORTH_JSON, f"```json\n{json.dumps(SYSTEM_JSON)}\n```\n[END]", EMPTY_JSON)
    tracker = Tracker("multiwoz", model, pipeline=pipeline)
    turn = tracker.track("Thanks.", system="Elm Lodge is cheap.", previous=tracker.track("In the north."))
    return turn, json.loads(model.prompts[-1][-1].text.splitlines()[0].removeprefix("context: "))


def test_paper_parser_sees_previous_state_and_filtered_system_json():
    turn, context = track_two_turns("paper")
    assert turn.state == {"hotel": {"area": "east", "name": "elm lodge"}}
    assert context["user"]["request"] == {"lodging": {"direction": ["north"]}}
    assert context["system"] == SYSTEM_JSON["system"] | {
        "info": {"lodging": {"full_name": ["elm lodge"], "direction": ["east"]}}
    }


def test_paper_no_filter_shows_all_system_json():
    turn, context = track_two_turns("paper-no-filter")
    assert context["system"] == SYSTEM_JSON["system"]
    assert "pricerange" not in turn.state["hotel"]


def test_paper_pipeline_skips_system_half_in_first_turn():
    graph = Tracker("multiwoz", ScriptedModel(NORTH_JSON), pipeline="paper").graph
    steps = [name for update in graph.stream({"user": "In the north."}) for name in update]
    assert steps == ["serialize_context", "parse_user", "update_from_user"]


def test_paper_no_framework_parses_both_utterances_in_one_call():
    model = ScriptedModel(SYSTEM_JSON | NORTH_JSON)
    turn = Tracker("multiwoz", model, pipeline="paper-no-framework").track("In the north.", system="Try Elm Lodge.")
    assert turn.state == {"hotel": {"name": "elm lodge", "area": "north"}}
    assert '"Try Elm Lodge."\nuser: "In the north."' in model.prompts[0][-1].text


def test_paper_parser_retries_unknown_act_and_accepts_names_and_labels():
    model = ScriptedModel({"user": {"requests": {}}}, {"user": {"reject": [], "request": {"hotel": {"num_people": 2}}}})
    assert Tracker("multiwoz", model, pipeline="paper").track("For two.").state == {"hotel": {"people": 2}}


def test_paper_pipeline_rolls_back_system_changes_after_user_failure():
    tracker = Tracker("multiwoz", ScriptedModel(SYSTEM_JSON, "?", "?", "?"), pipeline="paper")
    turn = tracker.track("Fine.", system="Try Elm Lodge.")
    assert (turn.state, turn.changes) == ({}, [])
    assert turn.error.startswith("parse_user")
