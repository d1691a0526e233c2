"""`build_graph`: the tracker as a compiled graph that accepts a message list as well as one exchange."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import aclosing
from typing import Any

from langchain_core.messages import convert_to_messages
from langchain_core.runnables import RunnableConfig, RunnableLambda, ensure_config, patch_config
from langgraph.config import get_stream_writer
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.types import Checkpointer

from parsingdst.dialogue.rules.user import ActDefinition
from parsingdst.dialogue.schema import SchemaSource
from parsingdst.errors import InputError
from parsingdst.graph.pipelines import Pipeline
from parsingdst.graph.state import GraphState, Json, TurnOutput
from parsingdst.graph.tracker import Tracker
from parsingdst.integrations.state_sync import StateSynchronizer, SyncContext
from parsingdst.nodes.module import Module
from parsingdst.parsers.chat.model_settings import TIMEOUT, OutputMode
from parsingdst.parsers.choice import ModelSource

_PARENT_WRITER_KEY = "__dialogue_writer"


class _MessageOutput(TurnOutput, total=False):
    """`DialogueState` without its reducer, because a parent graph passes the whole value of each key."""

    dialogue_next: Json | None
    dialogue_edits: list[Json]
    dialogue_history: Json | None


class _MessageState(_MessageOutput, total=False):
    messages: Any


class TrackerGraph(CompiledStateGraph[GraphState, None, Any, TurnOutput]):
    """The nodes of a pipeline, which run on one exchange. An input with `messages` runs `message_graph` instead.

    The input is dispatched before LangGraph sees it. A conditional edge would checkpoint the parent graph's whole
    state at each turn, and could not write to the parent's stream.
    """

    def __init__(self, *, message_graph: Pregel[Any, None, Any, Any], **graph_fields: Any) -> None:
        super().__init__(**graph_fields)
        self.message_graph = message_graph

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        graph, input, config, options = self._dispatch_input(input, config, options)
        yield from Pregel.stream(graph, input, config, **options)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        graph, input, config, options = self._dispatch_input(input, config, options)
        async with aclosing(Pregel.astream(graph, input, config, **options)) as parts:  # type: ignore[type-var]
            async for part in parts:
                yield part

    def _dispatch_input(self, input: Any, config: RunnableConfig | None, options: Json) -> tuple[Any, Any, Any, Json]:
        """Return the graph to run, with its input, config and stream options."""
        configurable = ensure_config(config)["configurable"]
        is_nested = bool(configurable.get("checkpoint_ns"))
        if is_nested and configurable.get(CONFIG_KEY_CHECKPOINTER) and self.checkpointer is not False:
            options = options | {"durability": "exit"}  # The parent graph saves the result.
        state = input if isinstance(input, Mapping) else getattr(input, "__dict__", {})
        if "messages" not in state:
            if state.get("dialogue_edits"):
                raise InputError("'dialogue_edits' needs 'messages', which may be []; or use Tracker.edit")
            return self, input, config, options
        if options.get("output_keys") in (None, self.output_channels):
            options = options | {"output_keys": self.message_graph.output_channels}  # Never output `messages`.
        if is_nested:  # A subgraph's own writer reaches only a parent that streams with `subgraphs=True`.
            config = patch_config(config, configurable={_PARENT_WRITER_KEY: get_stream_writer()})
        overrides = {name: value for name in ("checkpointer", "config") if (value := getattr(self, name))}
        graph = self.message_graph.copy(overrides) if overrides else self.message_graph
        values = {key: state[key] for key in _MessageState.__annotations__ if state.get(key) not in (None, [])}
        return graph, {"messages": [], **values}, config, options


def build_graph(
    schema: SchemaSource = "multiwoz",
    model: ModelSource = None,
    *,
    checkpointer: Checkpointer = None,
    pipeline: str | Pipeline = "default",
    modules: Iterable[Module | str] = (),
    rules: Iterable[ActDefinition | str] = (),
    base_url: str | None = None,
    api_key: str | None = None,
    timeout: float = TIMEOUT,
    max_tokens: int | None = None,
    output: OutputMode = "schema",
    cascade: bool = False,
    cascade_threshold: float | None = None,
) -> TrackerGraph:
    """Return the compiled graph of one turn, which is also a node for any graph with `messages` and `DialogueState`.

    Args:
        schema: A `Schema`, or any source that `Schema.load` reads.
        model: The parser's model, as for `Tracker`. The default is the embedded parser.
        checkpointer: Stores each thread's turn. Omit it for a node of another graph, and on LangGraph's server.
        pipeline: As for `Tracker`.
        modules: As for `Tracker`.
        rules: As for `Tracker`.
        base_url: As for `Tracker`.
        api_key: As for `Tracker`.
        timeout: As for `Tracker`.
        max_tokens: As for `Tracker`.
        output: As for `Tracker`.
        cascade: As for `Tracker`.
        cascade_threshold: As for `Tracker`.
    """
    tracker = Tracker(
        schema,
        model,
        pipeline=pipeline,
        modules=modules,
        rules=rules,
        base_url=base_url,
        api_key=api_key,
        timeout=timeout,
        max_tokens=max_tokens,
        output=output,
        cascade=cascade,
        cascade_threshold=cascade_threshold,
    )
    graph = tracker.graph
    return TrackerGraph(
        message_graph=_build_message_graph(tracker),
        checkpointer=checkpointer,
        name=graph.name,
        builder=graph.builder,
        schema_to_mapper=graph.schema_to_mapper,
        nodes=graph.nodes,
        channels=graph.channels,
        input_channels=graph.input_channels,
        output_channels=graph.output_channels,
        stream_channels=graph.stream_channels,
        stream_mode=graph.stream_mode,
    )


def _build_message_graph(tracker: Tracker) -> Pregel[Any, None, Any, Any]:
    """Return a graph of one node, which runs `tracker.graph` for each unprocessed message."""

    def create_synchronizer(state: _MessageState, config: RunnableConfig) -> StateSynchronizer:
        messages = state["messages"] or []
        context = SyncContext(
            convert_to_messages(messages if isinstance(messages, list) else [messages]),
            tool_domains={name: name for name in tracker.schema.domains},
        )
        emit_event = config["configurable"].get(_PARENT_WRITER_KEY) or get_stream_writer()
        return StateSynchronizer(tracker, state, context, emit_event)

    def read_messages(state: _MessageState, config: RunnableConfig) -> Json:
        return create_synchronizer(state, config).synchronize_state()

    async def aread_messages(state: _MessageState, config: RunnableConfig) -> Json:
        return await create_synchronizer(state, config).asynchronize_state()

    builder = StateGraph(_MessageState, output_schema=_MessageOutput)
    builder.add_node("read_messages", RunnableLambda(read_messages, aread_messages))
    return builder.add_edge(START, "read_messages").compile(name=tracker.graph.name)
