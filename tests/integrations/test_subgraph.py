"""`build_graph` as a node of any graph with messages, and as a Runnable."""

import asyncio
import operator
from typing import Annotated, Any, TypedDict

from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from parsingdst import DialogueState, Module, build_graph
from tests.integrations.helpers import THREAD, State, build_parent_graph, get_changes

NORTH = {"hotel": {"area": "north"}}


def wrap_in_parent(tracker, state=State):
    return StateGraph(state).add_node("track", tracker).add_edge(START, "track").compile(InMemorySaver())


def test_build_graph_ignores_the_parent_graphs_own_keys(parser):
    class ParentState(DialogueState):
        messages: Annotated[list, operator.add]  # no ids, and anything handed back would be added twice
        user: str
        system: str

    app = wrap_in_parent(build_graph(model=parser), ParentState)
    app.invoke({"messages": [("user", "area=north")], "user": "stars=1", "system": "crm"}, THREAD)
    app.invoke({"messages": []}, THREAD)
    result = app.invoke({"messages": [("assistant", "name=Elm?"), ("user", "yes")]}, THREAD)
    assert parser.parsed == {"user": ["area=north", "yes"], "system": ["name=Elm?"]}
    assert (len(result["messages"]), result["user"]) == (3, "stars=1")


def test_build_graph_accepts_a_pydantic_state(parser):
    class ParentState(BaseModel):
        messages: list[Any]
        dialogue_state: dict = {}
        dialogue_turn: dict | None = None

    assert (
        wrap_in_parent(build_graph(model=parser), ParentState).invoke({"messages": ["area=north"]}, THREAD)[
            "dialogue_state"
        ]
        == NORTH
    )


def test_build_graph_reads_one_exchange_from_a_parent_without_messages(parser):
    class ParentState(TypedDict):
        user: str
        dialogue_turn: dict

    app = wrap_in_parent(build_graph(model=parser), ParentState)
    app.invoke({"user": "area=north"}, THREAD)
    assert app.invoke({"user": "Thanks."}, THREAD)["dialogue_turn"]["state"] == NORTH


def test_build_graph_draws_and_streams_its_nodes_in_the_parent(parser):
    app = build_parent_graph(parser)
    assert "track:parse_user" in app.get_graph(xray=True).nodes
    updates = app.stream({"messages": "area=north"}, stream_mode="updates", subgraphs=True)
    assert {"serialize_context", "parse_user", "filter_system"} <= {name for _, update in updates for name in update}


def test_build_graph_propagates_a_modules_interrupt(parser):
    def ask_confirmation(turn):
        return None if interrupt("Really?") else {"state": {}}

    app = wrap_in_parent(build_graph(model=parser, modules=[Module(ask_confirmation, after="update_from_user")]))
    assert app.invoke({"messages": "area=north"}, THREAD)["__interrupt__"][0].value == "Really?"
    assert app.invoke(Command(resume=True), THREAD)["dialogue_state"] == NORTH
    assert parser.parsed["user"] == ["area=north"]


def test_build_graph_is_a_runnable_for_both_input_forms(parser):
    tracker = build_graph(model=parser).with_config(tags=["tracker"])
    inputs = [{"user": "area=north"}, {"messages": [("user", "area=north")]}]
    chain = tracker | RunnableLambda(operator.itemgetter("dialogue_state"))
    assert chain.batch(inputs) == asyncio.run(chain.abatch(inputs)) == [NORTH, NORTH]
    assert "messages" not in tracker.invoke(inputs[1])
    assert [next(iter(update)) for update in tracker.stream(inputs[0])][-1] == "update_from_user"
    assert [get_changes(event["dialogue"]) for event in tracker.stream(inputs[1], stream_mode="custom")] == [
        [("area", "north")]
    ]


def test_build_graph_with_a_checkpointer_stores_its_cursor(parser):
    tracker = build_graph(model=parser, checkpointer=InMemorySaver())
    history = [("user", "area=north"), ("assistant", "name=Elm?"), ("user", "yes")]
    for end in (1, 2, 3, 3):
        tracker.invoke({"messages": history[:end]}, THREAD)
    tracker.invoke({"user": "stay=2"}, THREAD)
    assert parser.parsed == {"user": ["area=north", "yes", "stay=2"], "system": ["name=Elm?"]}
    assert tracker.get_state(THREAD).values["dialogue_state"] == {"hotel": {"area": "north", "name": "Elm", "stay": 2}}
