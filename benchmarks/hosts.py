"""The tracker's cost in an agent or graph: the user's wait compared with `paper`'s, and the size of a checkpoint.

python -m benchmarks.hosts [--delay 0.5] [--turns 20 2000]
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from benchmarks.workloads import InstantParser
from parsingdst import DialogueState, DialogueStateMiddleware, Tracker, build_graph
from tests.mock_server import ChatServer

THREAD = {"configurable": {"thread_id": "one"}}
USER, SYSTEM = "Somewhere in the north, for two.", "Elm Lodge has room."
ROUND_COUNT = 10


def build_agent(*middleware: Any) -> Any:
    """Return an agent whose own model responds immediately."""
    model = GenericFakeChatModel(messages=itertools.repeat(SYSTEM))
    return create_agent(model, middleware=middleware, checkpointer=InMemorySaver())


def measure_latencies(delay: float) -> dict[str, float]:
    """Return the median seconds from the user's message to the state or, in an agent, to the reply's first token."""

    def respond(request: dict[str, Any]) -> dict[str, Any]:
        time.sleep(delay)
        return {"acts": [], "system": {}, "user": {}}  # an empty response in each pipeline's format

    def measure_track(tracker: Tracker, prepare: bool) -> float:
        previous, system = (tracker.prepare(SYSTEM), None) if prepare else (None, SYSTEM)
        start = time.perf_counter()
        assert tracker.track(USER, system=system, previous=previous).error is None
        return time.perf_counter() - start

    def measure_first_token(app: Any) -> float:
        start = time.perf_counter()
        arrivals = [time.perf_counter() for _ in app.stream({"messages": USER}, THREAD, stream_mode="messages")]
        assert app.get_state(THREAD).values["dialogue_turn"]["error"] is None
        return arrivals[0] - start

    with ChatServer(respond) as server:
        paper, default = (Tracker(model="m", base_url=server.url, pipeline=name) for name in ("paper", "default"))
        app = build_agent(DialogueStateMiddleware("multiwoz", "m", base_url=server.url))
        measurements: dict[str, Callable[[], float]] = {
            "paper": lambda: measure_track(paper, prepare=False),
            "default after prepare": lambda: measure_track(default, prepare=True),
            "middleware": lambda: measure_first_token(app),
        }
        # The first round loads the model, and in the agent follows no reply.
        return {
            name: statistics.median([measure() for _ in range(ROUND_COUNT + 1)][1:])
            for name, measure in measurements.items()
        }


def build_parent_graph() -> Any:
    class State(MessagesState, DialogueState):
        pass

    tracker = build_graph(model=InstantParser())
    steps: Any = [("track", tracker), ("reply", lambda state: {"messages": AIMessage(SYSTEM)}), ("prepare", tracker)]
    return StateGraph(State).add_sequence(steps).add_edge(START, "track").compile(InMemorySaver())


def measure_checkpoint_bytes(app: Any, turn_count: int) -> int:
    """Return the size of the last checkpoint without its messages, plus that of any subgraph checkpoint."""
    history = [message for _ in range(turn_count - 1) for message in (HumanMessage(USER), AIMessage(SYSTEM))]
    app.invoke({"messages": history}, THREAD)
    assert app.invoke({"messages": USER}, THREAD)["dialogue_turn"]["turn"] == turn_count - 1
    saver = app.checkpointer
    parts = [{key: value for key, value in saver.get(THREAD)["channel_values"].items() if key != "messages"}]
    parts += [saved.checkpoint for saved in saver.list(THREAD) if saved.config["configurable"]["checkpoint_ns"]]
    return sum(len(saver.serde.dumps_typed(part)[1]) for part in parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=0.5, help="seconds that the server takes for a call")
    parser.add_argument("--turns", type=int, nargs="*", default=[20, 2000])
    options = parser.parse_args()

    latencies = measure_latencies(options.delay)
    for name, seconds in latencies.items():
        print(f"wait, {name}: {seconds * 1000:,.0f} ms, {seconds / latencies['paper']:.1%} of paper's")
    for turn_count in options.turns:
        for name, app in (
            ("middleware", build_agent(DialogueStateMiddleware("multiwoz", InstantParser()))),
            ("node", build_parent_graph()),
        ):
            print(f"checkpoint, {name}, {turn_count:,} turns: {measure_checkpoint_bytes(app, turn_count):,} bytes")


if __name__ == "__main__":
    main()
