"""`DialogueStateMiddleware`: the tracker inside `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.channels import UntrackedValue
from langgraph.runtime import Runtime
from langgraph.types import Command

from parsingdst.dialogue.rules.user import ActDefinition
from parsingdst.dialogue.schema import SchemaSource
from parsingdst.dialogue.turn import Turn
from parsingdst.graph.pipelines import Pipeline
from parsingdst.graph.state import Json
from parsingdst.graph.tracker import TrackerOptions
from parsingdst.integrations.agent_run import AgentRun
from parsingdst.integrations.agent_setup import AgentSetup, SetupFactory
from parsingdst.integrations.message_cursor import CURSOR_KEY, MessageCursor
from parsingdst.integrations.state import DialogueState
from parsingdst.integrations.state_sync import StateSynchronizer, SyncContext
from parsingdst.integrations.tool_calls import attach_review, check_tool_call
from parsingdst.nodes.module import Module
from parsingdst.parsers.chat.model_settings import TIMEOUT, OutputMode
from parsingdst.parsers.choice import ModelSource
from parsingdst.prompts.agent_context import CONTEXT_KEY, append_instructions, insert_state, render_state

type _ToolOutput = ToolMessage | Command[Any]


class DialogueAgentState(AgentState[Any], DialogueState):
    """An agent's state with the tracker's keys."""

    dialogue_run: NotRequired[Annotated[Any, UntrackedValue, PrivateStateAttr]]
    """The `AgentRun`. It is absent when a run resumes from a checkpoint."""


class DialogueStateMiddleware(AgentMiddleware[DialogueAgentState, Any, Any]):
    """Tracks each new message, gives the state to the agent's model and tools, and checks tool calls against it.

    Messages are read just before the model call, so after every `before_model` hook, such as `PIIMiddleware`'s.

    Args:
        schema: Any source that `Schema.load` reads. By default each of the agent's tools is a domain.
        model: The parser's model, as for `Tracker`. By default it is the agent's model. "embedded" makes no model call.
        guard: The names of tools that run only if their arguments agree with the state.
        confirm: The names of guarded tools that also need the user's confirmation of exactly these values.
        agent_supplied: Arguments that the agent fills in, which are neither tracked nor checked, as "domain.slot" or
            "domain.slot.field". Identifiers from other tools need not be listed.
        tool_domains: For a tool that is not named after its domain in `schema`, the name of that domain.
        prepare: Parse the reply after it has been streamed, so that the next user message waits for one parse.
        pipeline: As for `Tracker`.
        modules: As for `Tracker`.
        rules: As for `Tracker`.
        base_url: An OpenAI-compatible server for the parser, which then does not use the agent's model.
        api_key: As for `Tracker`.
        timeout: As for `Tracker`.
        max_tokens: As for `Tracker`.
        output: As for `Tracker`.
        cascade: As for `Tracker`.
        cascade_threshold: As for `Tracker`.
    """

    state_schema = DialogueAgentState

    def __init__(
        self,
        schema: SchemaSource | None = None,
        model: ModelSource = None,
        *,
        guard: Iterable[str] = (),
        confirm: Iterable[str] = (),
        agent_supplied: Iterable[str] = (),
        tool_domains: Mapping[str, str] | None = None,
        prepare: bool = True,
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
    ) -> None:
        options = TrackerOptions(
            pipeline=pipeline,
            modules=tuple(modules),
            rules=tuple(rules),
            base_url=base_url,
            api_key=api_key,
            timeout=timeout,
            max_tokens=max_tokens,
            output=output,
            cascade=cascade,
            cascade_threshold=cascade_threshold,
        )
        self._prepare = prepare
        self._setups = SetupFactory(
            schema,
            model,
            options,
            guard=guard,
            confirm=confirm,
            agent_supplied=agent_supplied,
            tool_domains=tool_domains,
        )

    def before_agent(self, state: DialogueAgentState, runtime: Runtime[Any]) -> Json:
        return {"dialogue_run": AgentRun(state["messages"])}

    async def abefore_agent(self, state: DialogueAgentState, runtime: Runtime[Any]) -> Json:
        return self.before_agent(state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any] | ExtendedModelResponse[Any]:
        if (setup := self._setups.get_setup(request)) is None:
            return handler(request)
        run = _get_run(request)
        if synchronizer := _start_model_call(run, setup, request):
            run.update |= synchronizer.synchronize_state()
        request, state_json = self._inject_state(request, run, setup)
        with run.watch_model_call():
            response = handler(request)
        return _extend_response(response, run, state_json, self._record_issued_calls(request, response))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any] | ExtendedModelResponse[Any]:
        if (setup := await asyncio.to_thread(self._setups.get_setup, request)) is None:  # It may read catalog files.
            return await handler(request)
        run = _get_run(request)
        if synchronizer := _start_model_call(run, setup, request):
            run.update |= await synchronizer.asynchronize_state()
        request, state_json = self._inject_state(request, run, setup)
        with run.watch_model_call():
            response = await handler(request)
        return _extend_response(response, run, state_json, self._record_issued_calls(request, response))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolOutput]
    ) -> _ToolOutput:
        result = check_tool_call(request, self._setups) or handler(request)
        return attach_review(result, request, self._setups)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolOutput]]
    ) -> _ToolOutput:
        result = await asyncio.to_thread(check_tool_call, request, self._setups) or await handler(request)
        return attach_review(result, request, self._setups)

    def after_agent(self, state: DialogueAgentState, runtime: Runtime[Any]) -> Json | None:
        update, synchronizer = self._finish_run(state, runtime)
        return update | (synchronizer.synchronize_state() if synchronizer else {}) or None

    async def aafter_agent(self, state: DialogueAgentState, runtime: Runtime[Any]) -> Json | None:
        update, synchronizer = self._finish_run(state, runtime)
        return update | (await synchronizer.asynchronize_state() if synchronizer else {}) or None

    def _inject_state(
        self, request: ModelRequest[Any], run: AgentRun, setup: AgentSetup
    ) -> tuple[ModelRequest[Any], str | None]:
        """Return `request` with the current state, and the JSON that was appended to its last message, if any."""
        state: Any = {**request.state, **run.update}
        turn = Turn.model_validate(state.get("dialogue_turn") or {})
        cursor = MessageCursor.from_turn(turn)
        state_json = render_state(turn, setup.tracker.schema, cursor.unverified_domains, list(cursor.rolled_back_calls))
        messages, added_json = insert_state(request.messages, state_json)
        prompt = append_instructions(request.system_message, sorted(self._setups.confirmed_tools))
        return request.override(state=state, system_message=prompt, messages=messages), added_json

    def _record_issued_calls(self, request: ModelRequest[Any], response: ModelResponse[Any]) -> Json:
        """Return the update that records the guarded calls of `response`, in case the run fails after they have run."""
        turn: Any = request.state.get("dialogue_turn")
        calls = {
            call["id"]: self._setups.get_domain_name(call["name"])
            for message in response.result
            if isinstance(message, AIMessage)
            for call in message.tool_calls
            if call["id"] and call["name"] in self._setups.guarded_tools
        }
        if not (calls and turn):
            return {}
        cursor = turn["notes"][CURSOR_KEY] | {"issued_calls": calls}
        return {"dialogue_turn": turn | {"notes": turn["notes"] | {CURSOR_KEY: cursor}}}

    def _finish_run(self, state: DialogueAgentState, runtime: Runtime[Any]) -> tuple[Json, StateSynchronizer | None]:
        """Return the update that a failed model call left unsaved, and the pass that reads the reply."""
        run: AgentRun = state.get("dialogue_run") or AgentRun(state["messages"])
        last_message = state["messages"][-1] if state["messages"] else None
        if (setup := run.setup or self._setups.get_resumed_setup(last_message)) is None:
            return {}, None
        update = {} if run.is_update_saved else run.update
        context = _build_context(run, setup, state, runtime)
        if run.has_model_failed and isinstance(last_message, AIMessage) and last_message.id:
            context = replace(context, reply_rules=replace(context.reply_rules, failure_ids=[last_message.id]))
        # A user message that no model call has seen may be one that other middleware blocked, or has yet to redact.
        context = replace(context, reads_user_messages=False, prepares_reply=self._prepare and run.setup is not None)
        return update, StateSynchronizer(setup.tracker, {**state, **update}, context, runtime.stream_writer)


def _get_run(request: ModelRequest[Any]) -> AgentRun:
    state: Any = request.state
    if "dialogue_run" not in state:  # Stored in `state` itself, so that an outer retry finds it.
        state["dialogue_run"] = AgentRun(state["messages"])
    run: AgentRun = state["dialogue_run"]
    return run


def _start_model_call(run: AgentRun, setup: AgentSetup, request: ModelRequest[Any]) -> StateSynchronizer | None:
    """Return the pass to run before this model call, or None if outer middleware is repeating the call."""
    task_id = request.runtime.execution_info.task_id if request.runtime.execution_info else None
    if task_id and task_id == run.task_id:
        has_failed = (run.update.get("dialogue_turn") or {}).get("error")
        if not has_failed or (run.setup and run.setup.tracker is setup.tracker):  # else a fallback model can parse
            return None
    run.task_id, run.setup, run.update = task_id, setup, {}
    context = _build_context(run, setup, request.state, request.runtime)
    return StateSynchronizer(setup.tracker, request.state, context, request.runtime.stream_writer)


def _build_context(run: AgentRun, setup: AgentSetup, state: Mapping[str, Any], runtime: Runtime[Any]) -> SyncContext:
    run.merge_messages(state)
    return SyncContext(
        run.messages,
        tool_domains=setup.tool_domains,
        tool_only_domains=set(setup.tool_domains.values()),
        guarded_domains=setup.guarded_domains,
        reply_rules=setup.reply_rules,
        history=run.history,
        trimmed_ids=run.trimmed_ids,
        withheld_ids=run.withheld_ids,
        is_thread=bool(runtime.execution_info and runtime.execution_info.thread_id),
        prepares_reply=False,
    )


def _extend_response(
    response: ModelResponse[Any], run: AgentRun, state_json: str | None, update: Json
) -> ExtendedModelResponse[Any]:
    messages = list(response.result)
    if state_json and messages:
        metadata = messages[0].response_metadata | {CONTEXT_KEY: state_json}
        messages[0] = messages[0].model_copy(update={"response_metadata": metadata})
    return ExtendedModelResponse(
        replace(response, result=messages), Command(update={**run.update, **update, "dialogue_run": run})
    )
