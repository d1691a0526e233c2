"""The application and its tools seed, set and clear slots."""

import json
from datetime import date, time

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from parsingdst import (
    DialogueStateMiddleware,
    InputError,
    Tracker,
    Turn,
    build_graph,
    complete_task,
    edit_slots,
    offer_options,
)
from parsingdst.testing import ScriptedModel
from tests.integrations.helpers import (
    THREAD,
    build_agent,
    call_tool,
    get_changes,
    get_context,
    join_calls,
    send_messages,
)


def create_editing_tool(name, slots, **settings):
    @tool(name, **settings)
    def edit_state(runtime: ToolRuntime) -> Command:
        """Edit the state."""
        return Command(
            update={
                "messages": [ToolMessage("done", tool_call_id=runtime.tool_call_id, name=name)],
                **edit_slots(slots, name),
            }
        )

    return edit_state


def test_edit_slots_validates_a_seed_that_the_user_can_override(build_app, parser):
    seed = edit_slots({"hotel": {"people": "two", "stars": 9, "area": "west", "pool": True}}, "profile")
    turn = build_app(parser).invoke({"messages": "area=north", **seed})["dialogue_turn"]
    assert get_changes(turn) == [("people", 2), ("area", "west"), ("area", "north")]
    assert (turn["changes"][0]["rule"], turn["changes"][0]["said"]) == ("set by the application", "profile")
    assert [refusal["slot"] for refusal in turn["refused"]] == ["stars", "pool"]


def test_edit_slots_between_turns_applies_once_and_keeps_the_prepared_turn(build_app, parser):
    app = build_app(parser, "name=Elm?", checkpointer=InMemorySaver())
    app.invoke({"messages": "area=north stars=3"}, THREAD)
    app.update_state(THREAD, edit_slots({"hotel": {"stars": None}}))
    assert get_changes(app.invoke({"messages": "yes"}, THREAD)["dialogue_turn"]) == [("stars", None), ("name", "Elm")]
    app.invoke({"messages": "stars=4"}, THREAD)
    assert app.invoke({"messages": "Thanks."}, THREAD)["dialogue_state"]["hotel"]["stars"] == 4
    assert parser.parsed["system"].count("name=Elm?") == 1


def test_edit_slots_seeds_a_thread_before_its_first_message(build_app, parser):
    app = build_app(parser, checkpointer=InMemorySaver())
    app.update_state(THREAD, edit_slots({"hotel": {"people": 2}}))
    assert app.invoke({"messages": "stay=3"}, THREAD)["dialogue_state"] == {"hotel": {"people": 2, "stay": 3}}


def test_dialogue_state_overwritten_by_the_application_is_an_edit(build_app, parser):
    app = build_app(parser, checkpointer=InMemorySaver())
    app.invoke({"messages": "stay=3", "dialogue_state": {"hotel": {"people": "2"}, "train": {"people": 2}}}, THREAD)
    result = app.invoke({"messages": "Hello.", "dialogue_state": {"hotel": {"stay": 3, "stars": 9}}}, THREAD)
    assert result["dialogue_state"] == {"hotel": {"stay": 3}}
    assert get_changes(result["dialogue_turn"]) == [("people", None), ("people", None)]


def test_dialogue_turn_edited_by_a_tracker_keeps_its_cursor(build_app, parser):
    app = build_app(parser, checkpointer=InMemorySaver())
    turn = Turn(**app.invoke({"messages": "area=north"}, THREAD)["dialogue_turn"])
    edited = Tracker().edit({"hotel": {"area": "west"}}, turn)
    result = app.invoke({"messages": "stay=2", "dialogue_turn": edited.model_dump()}, THREAD)
    assert result["dialogue_state"] == {"hotel": {"area": "west", "stay": 2}}


def test_dialogue_turn_from_a_tracker_is_continued(build_app, parser):
    started = {"dialogue_turn": Tracker(model=parser).track("area=north").model_dump(), "dialogue_state": {}}
    assert build_app(parser).invoke({"messages": "stay=2", **started})["dialogue_state"] == {
        "hotel": {"area": "north", "stay": 2}
    }


def test_edit_slots_from_parallel_tools_streams_each_change_once(parser):
    tools = [
        create_editing_tool("party", {"hotel": {"people": 2}}),
        create_editing_tool("nights", {"hotel": {"stay": 3}}),
    ]
    model = ScriptedModel(join_calls(call_tool("party"), call_tool("nights")), "ok")
    app = create_agent(model, tools, middleware=[DialogueStateMiddleware("multiwoz", parser)])
    events = [event["dialogue"] for event in app.stream({"messages": "area=north stars=9"}, stream_mode="custom")]
    assert [get_changes(event) for event in events] == [[("area", "north")], [("people", 2), ("stay", 3)]]
    assert [(event["turn"], len(event["refused"])) for event in events] == [(0, 1), (0, 0)]
    context = get_context(model.prompts[1])
    assert (context["known"], len(context["refused"])) == ({"hotel": {"area": "north", "people": 2, "stay": 3}}, 1)


@pytest.mark.parametrize("return_direct", [False, True])
def test_edit_slots_clears_a_domain(parser, return_direct):
    book = create_editing_tool("book", {"hotel": None}, return_direct=return_direct)
    app = build_agent(parser, "name=Elm?", call_tool("book"), tools=[book], checkpointer=InMemorySaver())
    app.invoke({"messages": "area=north"}, THREAD)
    result = app.invoke({"messages": "Book any."}, THREAD)
    turn = result["dialogue_turn"]
    assert get_changes(turn) == [("area", None)]
    assert not any([result["dialogue_state"], result["dialogue_edits"], turn["offers"], turn["missing"]])


def test_edit_slots_serializes_dates_and_times():
    edits = edit_slots({"visit": {"day": date(2031, 5, 14), "at": time(19, 30)}})
    schema = {"domains": {"visit": {"slots": {"day": {"type": "date"}, "at": {"type": "time"}}}}}
    result = build_graph(schema).invoke({"messages": [], **json.loads(json.dumps(edits))})
    assert result["dialogue_state"] == {"visit": {"day": "2031-05-14", "at": "19:30"}}


def test_edit_slots_rejects_a_malformed_edit():
    with pytest.raises(InputError, match=r"slots\.area.*'north'"):
        edit_slots({"area": "north"})


def test_dialogue_edits_without_messages_is_an_error():
    with pytest.raises(InputError, match="needs 'messages'"):
        build_graph().invoke({"user": "Hello.", **edit_slots({"hotel": None})})


def test_complete_task_makes_the_next_request_start_empty(build_app, parser):
    app = build_app(parser, checkpointer=InMemorySaver())
    send_messages(app, "area=north people=2")
    app.update_state(THREAD, complete_task("hotel"))
    turn = send_messages(app, "Thanks.")["dialogue_turn"]
    assert (turn["status"], turn["state"]["hotel"]["people"]) == ({"hotel": "completed"}, 2)
    assert send_messages(app, "area=south")["dialogue_state"] == {"hotel": {"area": "south"}}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("name=Elm or name=Oak?", "h-2"), ("Oak, or else Elm?", "h-1")],
    ids=["same order", "reordered"],
)
def test_offer_options_stores_the_id_of_the_picked_option(parser, reply, expected):
    @tool
    def search_hotels(runtime: ToolRuntime) -> Command:
        """Search."""
        options = [{"name": "h-1", "label": "Elm"}, {"slots": {"name": "h-2"}, "said": "Oak"}]
        result = ToolMessage("Elm, Oak", tool_call_id=runtime.tool_call_id)
        return Command(update={"messages": [result], **offer_options("hotel", options)})

    app = build_agent(parser, call_tool("search_hotels"), reply, tools=[search_hotels], checkpointer=InMemorySaver())
    assert send_messages(app, "Find one.", "The second.")["dialogue_state"] == {"hotel": {"name": expected}}


def test_edit_slots_clearing_a_completed_domain_is_not_undone_by_the_receipt(parser):
    book = create_editing_tool("hotel", {"hotel": None})
    app = build_agent(parser, call_tool("hotel"), "Booked people=2", tools=[book], checkpointer=InMemorySaver())
    result = send_messages(app, "people=2", "yes")
    assert (result["dialogue_state"], result["dialogue_turn"]["completed"][0]["slots"]) == ({}, {"people": 2})
