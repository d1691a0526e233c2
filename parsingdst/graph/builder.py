"""Compile a list of steps into a LangGraph graph."""

import logging
from collections.abc import Hashable, Sequence
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from parsingdst.dialogue.acts import SystemActs
from parsingdst.dialogue.lifecycle import finalize_turn, rollback_turn
from parsingdst.dialogue.masking import mask_text
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.turn import PendingTurn
from parsingdst.errors import InvalidResponseError, ModelUnavailableError, UnreadableTextError
from parsingdst.graph.routing import Edge, build_edge_table, select_edge
from parsingdst.graph.state import TURN_OBJECT_KEY, GraphState, Json, StepState, TurnInput, TurnOutput
from parsingdst.nodes import serialize_context
from parsingdst.nodes.step import Step
from parsingdst.parsers.base import PARSE_FAILED, PARSE_UNREADABLE

TurnGraph = CompiledStateGraph[GraphState, None, TurnInput, TurnOutput]

_MAX_RETRIES = 2

_logger = logging.getLogger("parsingdst")


def compile_pipeline(steps: Sequence[Step], schema: Schema, checkpointer: Checkpointer = None) -> TurnGraph:
    """Return the graph that runs `serialize_context` and then `steps`."""
    steps = [Step(serialize_context.NAME, lambda turn: turn), *steps]
    edge_table = build_edge_table(steps)
    builder = StateGraph(GraphState, input_schema=TurnInput, output_schema=TurnOutput)
    builder.add_edge(START, serialize_context.NAME)
    for step in steps:
        edges = edge_table[step.name]
        if step is steps[0]:
            builder.add_node(step.name, _InputNode(step, edges, schema))
        else:
            builder.add_node(step.name, _StepNode(step, edges, schema), input_schema=StepState)
        targets: dict[Hashable, str] = {label: edge.target for label, edge in edges.items()}
        if len(targets) == 1:
            builder.add_edge(step.name, *targets.values())
        else:
            builder.add_conditional_edges(step.name, _Router(edges), targets)
    graph = builder.compile(checkpointer, name="parsingdst")
    graph.stream_channels = [key for key in graph.stream_channels_list if key != TURN_OBJECT_KEY]  # streams stay JSON
    return graph


class _Router(Runnable[Json, str]):
    """Returns the label of the edge to take. A plain function would be traced, and run in a thread when async."""

    name = "route"

    def __init__(self, edges: dict[str, Edge]) -> None:
        self._edges = edges

    def invoke(self, input: Json, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        if input.get(TURN_OBJECT_KEY) or input.get("draft"):
            return select_edge(self._edges, _load_pending_turn(input))
        return next(label for label, edge in self._edges.items() if edge.target == END)  # the turn is finalized

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **kwargs: Any) -> str:
        return self.invoke(input)


class _StepNode(Runnable[Any, Json]):
    """Runs a step. If the result's edge leads to END, it finalizes the turn and writes the graph's output."""

    def __init__(self, step: Step, edges: dict[str, Edge], schema: Schema) -> None:
        self.name = step.name
        self._step, self._edges, self._schema = step, edges, schema

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Json:
        turn = self._load_turn(input)
        try:
            turn = _clear_retry_errors(self._step.run(turn))
        except InvalidResponseError as error:
            turn = self._handle_error(turn, error)
        return self._build_update(turn, config)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Json:
        if self._step.arun is None:
            return self.invoke(input, config)
        turn = self._load_turn(input)
        try:
            turn = _clear_retry_errors(await self._step.arun(turn))
        except InvalidResponseError as error:
            turn = self._handle_error(turn, error)
        return self._build_update(turn, config)

    def _load_turn(self, state: Any) -> PendingTurn:
        return _load_pending_turn(state)

    def _handle_error(self, turn: PendingTurn, error: InvalidResponseError) -> PendingTurn:
        """Return the turn to retry the step with, to continue with after a failed system parse, or to fail."""
        if not self._step.calls_model:
            raise error
        is_unreadable, is_system = isinstance(error, UnreadableTextError), self._step.speaker == "system"
        if len(turn.retry_errors) < _MAX_RETRIES and not is_unreadable and not isinstance(error, ModelUnavailableError):
            return turn.replace(retry_errors=[*turn.retry_errors, str(error)])
        outcome = {self._step.speaker or "user": PARSE_UNREADABLE if is_unreadable else PARSE_FAILED}
        turn = turn.replace(parsers=turn.parsers | outcome, retry_errors=[])
        if is_system and turn.user_text is not None:
            cause = mask_text(str(error), turn.state, self._schema)
            _logger.warning("%s failed, so the user's message is parsed without offers: %s", self.name, cause)
            return _discard_system_utterance(turn)
        if is_system and is_unreadable:  # otherwise the user's turn retries a failed `prepare`
            turn = _discard_system_utterance(turn)
        return rollback_turn(turn).replace(error=f"{self.name}: {error}")

    def _build_update(self, turn: PendingTurn, config: RunnableConfig | None) -> Json:
        if self._edges[select_edge(self._edges, turn)].target == END:
            stored_turn = finalize_turn(turn, self._schema).model_dump()
            output = {"dialogue_turn": stored_turn, "dialogue_state": stored_turn["state"]}
            return output | {"draft": None, TURN_OBJECT_KEY: None}
        if (config or {}).get("configurable", {}).get(CONFIG_KEY_CHECKPOINTER):
            return {TURN_OBJECT_KEY: turn, "draft": turn.model_dump(mode="json")}
        return {TURN_OBJECT_KEY: turn}


class _InputNode(_StepNode):
    """The first node, which starts the turn from the graph's input."""

    def _load_turn(self, state: Any) -> PendingTurn:
        return serialize_context.serialize_context(state, self._schema)


def _load_pending_turn(state: Json) -> PendingTurn:
    """Return the previous node's object or, in a run that resumed from a checkpoint, validate the stored JSON."""
    return state.get(TURN_OBJECT_KEY) or PendingTurn.model_validate(state["draft"])


def _clear_retry_errors(turn: PendingTurn) -> PendingTurn:
    return turn.replace(retry_errors=[]) if turn.retry_errors else turn


def _discard_system_utterance(turn: PendingTurn) -> PendingTurn:
    """The unparsed message may have ended any offer or confirmation, except those that the application just set."""
    offers = {domain: options for domain, options in turn.offers.items() if domain in turn.muted_domains}
    return turn.replace(system_acts=SystemActs(), filtered_acts=SystemActs(), offers=offers, confirming=[])
