"""Each message is parsed once, and the state follows edits of the history but not trimming."""

import asyncio
import random

import pytest
from langchain.agents.middleware import SummarizationMiddleware, before_model
from langchain.tools import tool
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver

from parsingdst import build_graph, edit_slots
from parsingdst.integrations import message_history
from parsingdst.testing import ScriptedModel, acts
from tests.integrations.helpers import THREAD, KeywordParser, build_agent, call_tool, get_changes, send_messages


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_history_in_a_thread_is_parsed_once(build_app, parser, durability, is_async):
    app = build_app(parser, "name=Elm?", checkpointer=InMemorySaver())
    for text in ("area=north", "yes"):
        call = ({"messages": text}, THREAD)
        run = app.ainvoke if is_async else app.invoke
        result = asyncio.run(run(*call, durability=durability)) if is_async else run(*call, durability=durability)
    assert result["dialogue_state"] == {"hotel": {"area": "north", "name": "Elm"}}
    assert result["dialogue_turn"]["changes"][0]["rule"] == "accepted offer"
    assert parser.parsed == {"user": ["area=north", "yes"], "system": ["name=Elm?", "ok"]}
    assert len(result["messages"]) == 4


def test_history_without_a_checkpointer_continues_from_the_last_result(build_app, parser):
    app = build_app(parser, "name=Elm?")
    result = app.invoke({"messages": "area=north"})
    result = app.invoke(result | {"messages": [*result["messages"], HumanMessage("yes")]})
    assert result["dialogue_state"] == {"hotel": {"area": "north", "name": "Elm"}}
    assert parser.parsed == {"user": ["area=north", "yes"], "system": ["name=Elm?", "ok"]}


def test_history_without_ids_is_matched_by_checksum(build_app, parser):
    app, history, turn = build_app(parser), [], None
    for text in ("yes", "yes", "stars=3"):
        history.append({"role": "user", "content": text})
        turn = app.invoke({"messages": history, "dialogue_turn": turn})["dialogue_turn"]
        history.append({"role": "assistant", "content": "ok"})
    assert parser.parsed["user"] == ["yes", "yes", "stars=3"]


def test_history_of_one_repeated_message_is_a_new_turn(build_app, parser):
    app = build_app(parser)
    turn = app.invoke({"messages": "yes"})["dialogue_turn"]
    assert app.invoke({"messages": "yes", "dialogue_turn": turn})["dialogue_turn"]["turn"] == 1


def test_history_in_one_input_ignores_the_recursion_limit(build_app, parser):
    history = [
        SystemMessage("area=west"),
        AIMessage("Hello."),
        HumanMessage("area=north"),
        HumanMessage([{"type": "text", "text": "stars=4"}, {"type": "text", "text": "stay=2"}]),
        call_tool("search", text="Let me look."),
        ToolMessage("name=Oak", tool_call_id="search"),
        AIMessage([{"type": "reasoning", "reasoning": "name=Ash"}, {"type": "text", "text": "name=Elm?"}]),
        HumanMessage([{"type": "image", "base64": "", "mime_type": "image/png"}]),
        ChatMessage(role="user", content="yes"),
    ]
    result = build_app(parser).invoke({"messages": history}, {"recursion_limit": 5})
    assert result["dialogue_state"] == {"hotel": {"area": "north", "stars": 4, "stay": 2, "name": "Elm"}}
    assert parser.parsed["user"] == ["area=north", "stars=4\nstay=2", "yes"]
    assert parser.parsed["system"] == ["Hello.", "Let me look.\nname=Elm?", "ok"]


@pytest.mark.parametrize(
    "removed",
    [slice(None), slice(-1), slice(1, -1), slice(-2, None), slice(-6, None)],
    ids=["all", "all but the reply", "the middle", "the last exchange", "the last three"],
)
def test_history_with_removed_messages_repeats_and_loses_no_parse(build_app, parser, removed):
    app = build_app(parser, checkpointer=InMemorySaver())
    user_texts = [f"people={number}" for number in range(1, 13)]
    history = [message for text in user_texts for message in (AIMessage("And?"), HumanMessage(text))][1:]
    messages = app.invoke({"messages": history}, THREAD)["messages"]
    removals = [RemoveMessage(message.id) for message in messages[removed]]
    app.invoke({"messages": [*removals, HumanMessage("stay=2"), HumanMessage("stars=3")]}, THREAD)
    assert parser.parsed["user"] == [*user_texts, "stay=2", "stars=3"]


def test_history_summary_is_not_a_user_message(parser):
    summaries = SummarizationMiddleware(
        ScriptedModel(*["area=west"] * 9), trigger=("messages", 3), keep=("messages", 1)
    )
    app = build_agent(parser, outer=[summaries], checkpointer=InMemorySaver())
    for text in ("area=north", "stars=4", "stay=2"):
        result = app.invoke({"messages": text}, THREAD)
    assert "area=west" in result["messages"][0].text
    assert parser.parsed["user"] == ["area=north", "stars=4", "stay=2"]


def test_history_with_a_replaced_reply_has_no_offer(build_app, parser):
    app = build_app(parser, "name=Elm?", checkpointer=InMemorySaver())
    reply = app.invoke({"messages": "area=north"}, THREAD)["messages"][-1]
    result = app.invoke({"messages": [AIMessage("One moment.", id=reply.id), HumanMessage("yes")]}, THREAD)
    assert result["dialogue_state"] == {"hotel": {"area": "north"}}


def test_history_may_start_with_the_assistant(build_app, parser):
    app = build_app(parser, "name=Elm?", checkpointer=InMemorySaver())
    app.invoke({"messages": [SystemMessage("Greet.")]}, THREAD)
    result = app.invoke({"messages": "yes"}, THREAD)
    assert (result["dialogue_turn"]["turn"], result["dialogue_state"]) == (0, {"hotel": {"name": "Elm"}})
    assert parser.parsed["system"] == ["name=Elm?", "ok"]


@pytest.mark.parametrize(("timestamp", "is_used"), [("2031-05-14T23:30:00-07:00", True), ("soon", False)])
def test_history_timestamp_is_the_reference_for_dates(timestamp, is_used):
    schema = {"domains": {"trip": {"slots": {"day": {"type": "date"}}}}}
    tracker = build_graph(schema, ScriptedModel(acts("set trip.day tomorrow")))
    result = tracker.invoke({"messages": [{"role": "user", "content": "Tomorrow.", "timestamp": timestamp}]})
    assert (result["dialogue_state"]["trip"]["day"] == "2031-05-15") is is_used


def remove_messages(messages):
    return [RemoveMessage(message.id) for message in messages]


def start_thread(app, filler_count=0):
    """Return the messages after three requests, with `filler_count` other messages before the last."""
    return send_messages(app, "area=north", "stars=4", *["Hm."] * filler_count, "people=2")["messages"]


@pytest.mark.parametrize("filler_count", [0, 12])
@pytest.mark.parametrize(
    ("index", "expected"),
    [(2, {"area": "north", "stay": 3}), (-2, {"area": "north", "stars": 4, "stay": 3})],
    ids=["second", "last"],
)
def test_history_edit_and_resend_rolls_back(build_app, parser, index, expected, filler_count):
    app = build_app(parser, checkpointer=InMemorySaver())
    messages = start_thread(app, filler_count)
    result = send_messages(app, [*remove_messages(messages[index:]), HumanMessage("stay=3")])
    assert result["dialogue_state"] == {"hotel": expected}
    assert get_changes(result["dialogue_turn"]) == [("stay", 3)]
    assert parser.parsed["user"].count("area=north") == 1


@pytest.mark.parametrize("filler_count", [0, 12])
@pytest.mark.parametrize(("index", "slot"), [(0, "area"), (2, "stars"), (-2, "people")])
def test_history_message_edited_in_place_is_replayed(build_app, parser, index, slot, filler_count):
    app = build_app(parser, checkpointer=InMemorySaver())
    edited = HumanMessage("stay=3", id=start_thread(app, filler_count)[index].id)
    expected = {"area": "north", "stars": 4, "people": 2, "stay": 3}
    del expected[slot]
    assert send_messages(app, [edited, HumanMessage("Thanks.")])["dialogue_state"] == {"hotel": expected}


def test_history_edit_older_than_the_snapshots_is_replayed(build_app, parser):
    app = build_app(parser, checkpointer=InMemorySaver())
    messages = send_messages(app, ["area=north", "Hm.", "Hm.", "stars=4", *["Hm."] * 12])["messages"]
    result = send_messages(app, [HumanMessage("stay=3", id=messages[3].id), HumanMessage("Thanks.")])
    assert result["dialogue_state"] == {"hotel": {"area": "north", "stay": 3}}


def test_history_message_deleted_from_the_middle_is_undone(build_app, parser):
    app = build_app(parser, checkpointer=InMemorySaver())
    result = send_messages(app, [*remove_messages(start_thread(app)[2:4]), HumanMessage("Thanks.")])
    assert result["dialogue_state"] == {"hotel": {"area": "north", "people": 2}}


def test_history_first_message_resent_keeps_only_the_seed(parser):
    app = build_agent(parser, checkpointer=InMemorySaver())
    messages = app.invoke({"messages": "area=north", **edit_slots({"hotel": {"people": 2}})}, THREAD)["messages"]
    result = send_messages(app, [*remove_messages(messages), HumanMessage("stay=3")])
    assert result["dialogue_state"] == {"hotel": {"people": 2, "stay": 3}}


@pytest.mark.parametrize("index", [0, 1, 2])
def test_history_without_ids_rolls_back_an_edit(build_app, parser, index):
    app, texts = build_app(parser), ["area=north", "stars=4", "people=2"]

    def build_history():
        return [message for text in texts for message in (("ai", "ok"), ("user", text))][1:]

    result = app.invoke({"messages": build_history()})
    removed_slot, texts[index] = texts[index].partition("=")[0], "stay=3"
    state = app.invoke(result | {"messages": build_history()})["dialogue_state"]["hotel"]
    assert state.keys() == {"area", "stars", "people", "stay"} - {removed_slot}


@pytest.mark.parametrize(("removed", "status"), [(slice(1, None), "collecting"), (slice(1, -1), "completed")])
def test_history_regenerated_reply_undoes_its_tool_calls(parser, removed, status):
    hotel = tool("hotel", description="Book.")(lambda: "booked")
    app = build_agent(parser, call_tool("hotel"), tools=[hotel], checkpointer=InMemorySaver())
    result = send_messages(app, "area=north")
    assert result["dialogue_turn"]["status"] == {"hotel": "completed"}
    result = send_messages(app, remove_messages(result["messages"][removed]))
    assert (result["dialogue_turn"]["status"], parser.parsed["user"]) == ({"hotel": status}, ["area=north"])


@pytest.mark.parametrize(
    "removed", [slice(None), slice(-1), slice(-2), slice(1, -1), slice(1, None), slice(2)], ids=str
)
def test_history_trimmed_between_runs_keeps_the_state(build_app, parser, removed):
    app = build_app(parser, "ok", "ok", "name=Elm?", checkpointer=InMemorySaver())
    result = send_messages(app, [*remove_messages(start_thread(app)[removed]), HumanMessage("yes")], "Thanks.")
    assert result["dialogue_state"] == {"hotel": {"area": "north", "stars": 4, "people": 2, "name": "Elm"}}


@pytest.mark.parametrize("kept_count", [0, 1, 2, 4])
@pytest.mark.parametrize("is_batched", [False, True])
def test_history_trimmed_by_middleware_keeps_the_state(parser, kept_count, is_batched):
    @before_model
    def trim_messages(state, runtime):
        return {"messages": remove_messages(state["messages"][kept_count:-1])}

    app = build_agent(parser, outer=[trim_messages], checkpointer=InMemorySaver())
    texts = ["area=north", "stars=4", "people=2", "stay=3", "Thanks."]
    result = send_messages(app, *([texts] if is_batched else texts), "Bye.")
    assert result["dialogue_state"] == {"hotel": {"area": "north", "stars": 4, "people": 2, "stay": 3}}
    assert parser.parsed["user"] == [*texts, "Bye."]


def test_history_is_converted_once_in_a_run(parser, monkeypatch):
    checksummed, extend_checksum = [], message_history._extend_checksum
    monkeypatch.setattr(
        message_history, "_extend_checksum", lambda seed, text: checksummed.append(text) or extend_checksum(seed, text)
    )
    search = tool("search", description="Search.")(lambda: "found")
    build_agent(parser, call_tool("search"), tools=[search]).invoke({"messages": [("ai", "Hello."), "area=north"]})
    assert checksummed.count("Hello.") == 1


@pytest.mark.parametrize("seed", range(4))
def test_history_under_random_edits_gives_the_state_of_a_fresh_replay(build_app, seed):
    generator = random.Random(seed)
    app = build_app(KeywordParser(), checkpointer=InMemorySaver())

    def create_message(id=None):
        return HumanMessage(f"{generator.choice(['people', 'stay', 'stars'])}={generator.choice('12345 ')}", id=id)

    history = [message for _ in range(generator.choice([2, 14])) for message in (create_message(), AIMessage("ok"))]
    messages = send_messages(app, history[:-1])["messages"]
    for _ in range(8):
        index = generator.choice([index for index, message in enumerate(messages) if message.type == "human"][1:])
        edits = [[], [create_message(messages[index].id)], remove_messages(messages[index:])]
        result = send_messages(app, [*generator.choice(edits), create_message()], durability="exit")
        messages = result["messages"]
        expected = {}
        for slot, _, value in (message.text.partition("=") for message in messages if message.type == "human"):
            expected[slot] = value.strip()
        assert result["dialogue_state"].get("hotel", {}) == {
            slot: int(value) for slot, value in expected.items() if value
        }
