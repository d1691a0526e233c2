"""Time each feature through each interface.

python -m benchmarks.speed [startup graph features embedded server long] [--data FILE]
"""

import argparse
import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, TypedDict
from uuid import uuid4

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph_sdk import get_sync_client

from benchmarks import workloads
from benchmarks.workloads import Conversation, FunctionChatModel, generate_conversation, measure_seconds
from parsingdst import DialogueState, DialogueStateMiddleware, Schema, Tracker, build_graph

COMMAND = [sys.executable, "-m", "parsingdst"]
LONG_REPLY = "\n".join(f"{n}. **Lodge {n}** has quiet rooms, a garden, and breakfast from seven." for n in range(1, 41))
TIMED_TURNS = 30

type TrackFunction = Callable[[str | None, str], Any]  # from the system and user text of one exchange to the state


class Context(NamedTuple):
    """What every part of the benchmark is given."""

    directory: Path  # for temporary files
    data_path: Path | None


class Workload(NamedTuple):
    """A conversation whose last `TIMED_TURNS` turns are timed."""

    schema: Schema
    exchanges: Conversation
    uses_chat_model: bool = True
    cascade: bool = False


def run_command(*arguments: object) -> None:
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def time_track_output(*arguments: object) -> list[float]:
    """Return the seconds from the start of `track --json` to each line of its output."""
    start_time = time.perf_counter()
    with subprocess.Popen([*COMMAND, "track", *map(str, arguments), "--json"], stdout=subprocess.PIPE) as process:
        arrival_times = [time.perf_counter() - start_time for _ in process.stdout]
    assert process.returncode == 0
    return arrival_times


def time_turns(track: TrackFunction, exchanges: Conversation) -> list[float]:
    """Return the milliseconds of each turn."""
    return [1000 * measure_seconds(track, *exchange) for exchange in exchanges]


def create_track_function(track: Callable[..., Any]) -> TrackFunction:
    """Return a function that calls `track`, which is like `Tracker.track`, with the previous turn."""
    turn = None

    def track_next(system: str | None, user: str) -> Any:
        nonlocal turn
        turn = track(user, system=system, previous=turn)
        return turn.state

    return track_next


def create_agent_function(middleware: list[Any], tool_arguments: dict[str, Any] | None = None) -> TrackFunction:
    """Return a function that runs an agent with an instant model. It calls `place_order` if given `tool_arguments`."""

    def respond(messages: list[BaseMessage]) -> AIMessage:
        latest = next(message for message in reversed(messages) if isinstance(message, HumanMessage | ToolMessage))
        if tool_arguments and isinstance(latest, HumanMessage):
            return AIMessage("", tool_calls=[{"name": "place_order", "args": tool_arguments, "id": str(uuid4())}])
        return AIMessage("Anything else?")

    tools = [workloads.place_order] if tool_arguments else []
    agent = create_agent(FunctionChatModel(respond=respond), tools, middleware=middleware, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "benchmark"}}
    return lambda system, user: agent.invoke({"messages": user}, config).get("dialogue_state")


def create_interfaces(workload: Workload, runner: asyncio.Runner) -> dict[str, TrackFunction]:
    """Return a new conversation through each in-process interface."""

    class ParentState(MessagesState, DialogueState):
        pass

    arguments = workload.schema, workloads.create_gold_model() if workload.uses_chat_model else "embedded"
    tracker, config = Tracker(*arguments, cascade=workload.cascade), {"configurable": {"thread_id": "benchmark"}}
    graph = build_graph(*arguments, cascade=workload.cascade, checkpointer=InMemorySaver())
    builder = StateGraph(ParentState).add_node("track", build_graph(*arguments, cascade=workload.cascade))
    parent = builder.add_edge(START, "track").compile(InMemorySaver())

    def invoke_parent(system: str | None, user: str) -> Any:
        return parent.invoke({"messages": [*([AIMessage(system)] if system else []), user]}, config)["dialogue_state"]

    return {
        "`track`": create_track_function(tracker.track),
        "`atrack`": create_track_function(lambda *args, **kwargs: runner.run(tracker.atrack(*args, **kwargs))),
        "Checkpointed graph": lambda system, user: graph.invoke({"user": user, "system": system}, config)[
            "dialogue_state"
        ],
        "Subgraph": invoke_parent,
        "Middleware": create_agent_function([DialogueStateMiddleware(*arguments, cascade=workload.cascade)]),
    }


def time_command_line(workload: Workload, directory: Path, base_url: str) -> float:
    """Return the mean milliseconds of a turn of `parsingdst track`, without its start-up."""
    (schema_path := directory / "schema.json").write_text(workload.schema.model_dump_json(exclude_defaults=True))
    log_path = workloads.write_chat_log(directory / "log.jsonl", [workload.exchanges])
    options = ["--base-url", base_url] * workload.uses_chat_model + ["--cascade"] * workload.cascade
    arrival_times = time_track_output(log_path, "--schema", schema_path, *options)
    return 1000 * (arrival_times[-1] - arrival_times[-1 - TIMED_TURNS]) / TIMED_TURNS


def measure_features(context: Context) -> Iterator[str]:
    """The interfaces take each turn alternately, so that machine noise affects them equally."""
    builtin, wide, order = Schema.load("multiwoz"), workloads.build_wide_schema(50), Schema.load(workloads.place_order)
    exchanges = generate_conversation(6 + TIMED_TURNS)
    orders = {count: workloads.generate_order_conversation(count, TIMED_TURNS) for count in (3, 50)}
    workloads_by_name = {
        "Chat model, 5 domains": Workload(builtin, exchanges),
        "Chat model, 50 domains": Workload(wide, exchanges),
        **{f"Chat model, {count} records": Workload(order, turns) for count, turns in orders.items()},
        "Embedded, 5 domains": Workload(builtin, exchanges, uses_chat_model=False),
        "Embedded, 50 domains": Workload(wide, exchanges, uses_chat_model=False),
        "Cascade, 5 domains": Workload(builtin, exchanges, cascade=True),
        "Cascade, 50 domains": Workload(wide, exchanges, cascade=True),
        **{f"Cascade, {count} records": Workload(order, turns, cascade=True) for count, turns in orders.items()},
    }

    def respond(request: dict[str, Any]) -> Any:
        return workloads.get_gold_response(str(request["messages"][-1]["content"]))

    with workloads.serve_chat_model(respond) as base_url, asyncio.Runner() as runner:
        for index, (name, workload) in enumerate(workloads_by_name.items()):
            interfaces, milliseconds = create_interfaces(workload, runner), defaultdict(list)
            if not index:
                yield f"| Milliseconds per turn | {' | '.join(interfaces)} | Command line |"
                yield "|---" * (len(interfaces) + 2) + "|"
            for exchange in workload.exchanges[:-TIMED_TURNS]:
                states = [track(*exchange) for track in interfaces.values()]
            assert all(states), f"{name}: an interface tracked nothing"
            for exchange in workload.exchanges[-TIMED_TURNS:]:
                for interface, track in interfaces.items():
                    milliseconds[interface] += time_turns(track, [exchange])
            cells = [*map(median, milliseconds.values()), time_command_line(workload, context.directory, base_url)]
            yield f"| {name} | {' | '.join(f'{cell:.1f}' for cell in cells)} |"
    yield f"\nan agent's turn without the middleware: {median(time_turns(create_agent_function([]), exchanges)):.1f} ms"
    for count, turns in orders.items():
        # The last record never agrees with the state, so the guard compares every field and blocks the call.
        items = [{"drink": "tea", "size": "small"}] * (count - 1) + [{"drink": "coffee", "size": "small"}]
        middleware = DialogueStateMiddleware(order, workloads.create_gold_model(), guard=["place_order"])
        track = create_agent_function([middleware], {"items": items})
        guarded = median(time_turns(track, turns)[-TIMED_TURNS:])
        assert len(track(*turns[0])["place_order"]["items"]) == count
        unguarded = median(time_turns(create_agent_function([], {"items": items}), turns)[-TIMED_TURNS:])
        yield f"an agent's turn with a guarded call, {count} records: {guarded:.1f} ms ({unguarded:.1f} untracked)"


def measure_startup(context: Context) -> Iterator[str]:
    log_path = workloads.write_chat_log(context.directory / "short.jsonl", [generate_conversation(3)])
    predictions_path = context.directory / "predictions.json"
    predictions_path.write_text('[{"ID": "d", "turn_id": 0, "pred": {}, "slot_values": {"hotel-area": "north"}}]')
    yield f"--help: {median(measure_seconds(run_command, '--help') for _ in range(7)):.2f} s"
    yield f"score, one turn: {median(measure_seconds(run_command, 'score', predictions_path) for _ in range(7)):.2f} s"
    yield f"first result of track, embedded: {median(time_track_output(log_path)[0] for _ in range(5)):.2f} s"


def measure_graph(context: Context) -> Iterator[str]:
    class EmptyState(TypedDict):
        text: str

    nodes = [(f"node{index}", lambda state: {}) for index in range(6)]
    empty_graph = StateGraph(EmptyState).add_sequence(nodes).add_edge(START, "node0").compile()
    track = create_track_function(Tracker(model=workloads.InstantParser()).track)
    pairs = [
        (measure_seconds(empty_graph.invoke, {"text": ""}), measure_seconds(track, *exchange))
        for exchange in generate_conversation(500)
    ]
    baseline, actual = (1000 * median(column) for column in zip(*pairs, strict=True))
    yield f"a turn with an instant parser: {actual:.2f} ms, {actual / baseline:.2f} times six empty nodes"


def measure_embedded(context: Context) -> Iterator[str]:
    tracker, conversations = Tracker(), workloads.load_conversations(context.data_path)[:50]
    milliseconds = [
        value for turns in conversations for value in time_turns(create_track_function(tracker.track), turns)
    ]
    yield f"an embedded turn, {len(milliseconds)} turns: {median(milliseconds):.1f} ms"
    milliseconds = time_turns(create_track_function(tracker.track), [(LONG_REPLY, "The second one.")] * 10)
    yield f"after a reply of {len(LONG_REPLY):,} characters: {median(milliseconds):.0f} ms"


@contextmanager
def run_langgraph_server(directory: Path) -> Iterator[Any]:
    """Start `langgraph dev` on loopback, and yield its client."""
    root = Path(__file__).parents[1]
    for name in ("parsingdst", "examples"):
        (directory / name).symlink_to(root / name)
    (directory / "langgraph.json").write_text((root / "langgraph.json").read_text())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    offline = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}
    arguments = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload", "--port", str(port)]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(arguments, cwd=directory, env=os.environ | offline, **streams) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)
        finally:
            server.kill()


def measure_server(context: Context) -> Iterator[str]:
    with run_langgraph_server(context.directory) as client:
        thread_id = client.threads.create()["thread_id"]
        milliseconds = time_turns(
            lambda system, user: client.runs.wait(thread_id, "default", input={"user": user, "system": system}),
            generate_conversation(15),
        )
    yield f"an embedded turn through langgraph dev: {median(milliseconds):.0f} ms"


def measure_long(context: Context) -> Iterator[str]:
    """Neither the time of a turn nor the size of its prompt should depend on the length of the dialogue."""
    gold_model, prompt_sizes = workloads.create_gold_model(), []

    def respond(messages: list[BaseMessage]) -> AIMessage:
        prompt_sizes.append(sum(len(message.text) for message in messages))
        return gold_model.respond(messages)

    tracker = Tracker(model=FunctionChatModel(respond=respond))
    track = create_track_function(partial(tracker.track, system_acts={}))
    milliseconds = time_turns(track, generate_conversation(2010))
    yield f"a turn near turns 20 and 2,000: {median(milliseconds[12:30]):.1f} and {median(milliseconds[1992:]):.1f} ms"
    yield f"the prompt at turns 20 and 2,000: {prompt_sizes[20]:,} and {prompt_sizes[2000]:,} characters"


def main() -> None:
    functions = measure_startup, measure_graph, measure_features, measure_embedded, measure_server, measure_long
    parts = {function.__name__.removeprefix("measure_"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=list(parts), help="default: all")
    parser.add_argument("--data", type=Path, help="MultiWOZ dialogues for the part `embedded`")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as directory:
            for line in parts[name](Context(Path(directory), arguments.data)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
