import asyncio
from datetime import date

import pytest

from parsingdst import InputError, Module, Schema, Tracker
from tests.lesson_schema import SCHEMA, ActSequenceDriver, nest_in_lesson


def test_modules_follow_their_step_in_order():
    modules = [Module(lambda turn: None, after="parse_user", name=name) for name in ("first", "second")]
    updates = Tracker(SCHEMA, modules=modules).graph.stream({"user": "a", "user_acts": {}})
    assert [name for update in updates for name in update][1:5] == ["parse_user", "first", "second", "check_user"]


def test_module_change_is_validated_and_has_module_name_as_rule():
    def move_groups_online(turn):
        values = {"date": date(2027, 3, 5), "online": "yes", "instrument": "tuba"}
        return {"state": nest_in_lesson(**turn.state["lesson"], **values)}

    driver = ActSequenceDriver(modules=[Module(move_groups_online, after="update_from_user")])
    turn = driver.send_user(request=nest_in_lesson(pupils=3))
    assert turn.state == nest_in_lesson(pupils=3, date="2027-03-05", online=True)
    assert turn.changes[-1].rule == "move_groups_online"
    assert [rejection.slot for rejection in turn.refused] == ["instrument"]


def test_module_state_may_hold_records_and_ranges():
    slots = {
        "items": {"type": "record", "multiple": True, "slots": {"name": {}, "count": {"type": "integer"}}},
        "budget": {"type": "number", "range": True},
    }
    state = {"order": {"items": [{"name": "tea", "count": "2"}, {"name": "jam", "count": None}], "budget": {"max": 9}}}
    module = Module(lambda turn: {"state": state}, after="update_from_user")
    turn = ActSequenceDriver(Schema.from_dict({"domains": {"order": {"slots": slots}}}), modules=[module]).send_user()
    assert turn.state == {"order": {"items": [{"name": "tea", "count": 2}, {"name": "jam"}], "budget": {"max": 9}}}


def test_async_module_keeps_notes_between_turns():
    async def count_words(turn):
        return {"notes": {"words": turn.notes.get("words", 0) + len(turn.user_text.split())}}

    tracker = Tracker(SCHEMA, modules=[Module(count_words, after="update_from_user")])
    first = asyncio.run(tracker.atrack("a b", user_acts={}))
    assert asyncio.run(tracker.atrack("c", previous=first, user_acts={})).notes == {"words": 3}


@pytest.mark.parametrize(
    ("update", "message"),
    [
        ({"stat": {}}, "unknown key 'stat'; did you mean 'state'"),
        ({"user_acts": 3}, "module 'lambda': user_acts: .* got 3"),
        ({"state": {"lesson": 3}}, "module 'lambda': lesson: .* got 3"),
        ("x", "must return a dict or None, got str"),
    ],
)
def test_module_with_invalid_update_raises(update, message):
    with pytest.raises(InputError, match=message):
        ActSequenceDriver(modules=[Module(lambda turn: update, after="parse_user")]).send_user()


def test_module_after_unknown_step_raises():
    with pytest.raises(InputError, match="did you mean 'parse_user'"):
        Tracker(modules=[Module(lambda turn: None, after="parse-user")])


def test_module_with_several_values_for_a_single_valued_slot_is_refused():
    module = Module(lambda turn: {"state": {"hotel": {"area": ["north", "south"]}}}, after="parse_user")
    turn = Tracker(model="embedded", modules=[module]).track("hello")
    assert turn.state == {}
    assert [rejected.reason for rejected in turn.refused] == ["several values for a slot that takes one"]
