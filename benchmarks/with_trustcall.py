"""trustcall as a pipeline: each exchange becomes a JSON patch to the state. It needs `pip install trustcall`.

    parsingdst evaluate DATA --pipeline benchmarks/with_trustcall.py:trustcall --model provider:model --out DIR

It gets the same conventions as `one-call`, and its values are parsed and validated in the same way.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel, Field, create_model
from trustcall import create_extractor

from parsingdst import Schema
from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import SLOT_TYPES
from parsingdst.dialogue.turn import PendingTurn
from parsingdst.evaluation.baselines.one_call import replace_state
from parsingdst.nodes.step import Step
from parsingdst.parsers.chat.client import ChatClient
from parsingdst.parsers.chat.model_settings import load_chat_model
from parsingdst.parsers.choice import ModelChoice
from parsingdst.prompts.baselines import format_date_lines, render_baseline_prompt
from parsingdst.prompts.render import to_json

_DEFERRED_ERRORS: ContextVar[list[Exception]] = ContextVar("deferred_errors")


def trustcall(schema: Schema, model: ModelChoice) -> list[Step]:
    client = _ToolCallClient(model)
    chat_model = _ClientChatModel(client=model.wrap_client(client) if model.wrap_client else client)
    extractor = create_extractor(chat_model, tools=[_build_state_model(schema)], tool_choice="State")
    system_prompt = "Keep the dialogue state up to date.\n" + render_baseline_prompt("whole_state", schema)

    def build_input(turn: PendingTurn) -> Any:
        lines = [f"assistant: {to_json(turn.system_text or '')}", f"user: {to_json(turn.user_text)}"]
        messages = [SystemMessage(system_prompt), HumanMessage("\n".join([*format_date_lines(turn, schema), *lines]))]
        return {
            "messages": messages,
            "existing": {"State": {name: turn.state.get(name, {}) for name in schema.domains}},
        }

    def apply_output(turn: PendingTurn, output: Any) -> PendingTurn:
        responses = output["responses"]
        return replace_state(turn, responses[0].model_dump(), schema, "patch") if responses else turn

    def patch_state(turn: PendingTurn) -> PendingTurn:
        with _raise_client_errors():
            return apply_output(turn, extractor.invoke(build_input(turn)))

    async def apatch_state(turn: PendingTurn) -> PendingTurn:
        with _raise_client_errors():
            return apply_output(turn, await extractor.ainvoke(build_input(turn)))

    return [Step("patch_state", patch_state, "user", apatch_state, calls_model=True)]


@contextmanager
def _raise_client_errors() -> Iterator[None]:
    """trustcall treats any error of a model call as an invalid patch and retries, so `_defer_error` hides it."""
    with _DEFERRED_ERRORS.set(errors := []):
        yield
    if errors:
        raise errors[0]


@contextmanager
def _defer_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _DEFERRED_ERRORS.get().append(error)


class _ToolCallClient(ChatClient):
    """Sends a JSON list of messages with tools, and returns the tool calls as JSON, so that a run can cache them."""

    def __init__(self, model: ModelChoice) -> None:
        self._model, self.model_name = model, str(model.model or "default")

    @cached_property
    def _chat_model(self) -> Any:
        return load_chat_model(self.model_name, self._model.base_url, self._model.timeout, self._model.api_key)

    def invoke_model(
        self, system_prompt: str, user_prompt: str, retry_errors: Any = (), response_schema: Any = None
    ) -> str:
        return _dump_tool_calls(self._chat_model.bind_tools(**response_schema).invoke(json.loads(user_prompt)))

    async def ainvoke_model(
        self, system_prompt: str, user_prompt: str, retry_errors: Any = (), response_schema: Any = None
    ) -> str:
        return _dump_tool_calls(await self._chat_model.bind_tools(**response_schema).ainvoke(json.loads(user_prompt)))


def _dump_tool_calls(message: AIMessage) -> str:
    return to_json([[call["name"], call["args"]] for call in message.tool_calls])


class _ClientChatModel(BaseChatModel):
    """The chat model that trustcall sees. Each of its calls, retries included, goes through `client`."""

    client: Any

    @property
    def _llm_type(self) -> str:
        return "parsingdst-client"

    def bind_tools(self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], tool_choice=tool_choice)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **tools: Any
    ) -> ChatResult:
        response = "[]"
        with _defer_error():
            response = self.client.invoke_model("", to_json(convert_to_openai_messages(messages)), (), tools)
        return _load_tool_calls(response, len(messages))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **tools: Any
    ) -> ChatResult:
        response = "[]"
        with _defer_error():
            response = await self.client.ainvoke_model("", to_json(convert_to_openai_messages(messages)), (), tools)
        return _load_tool_calls(response, len(messages))


def _load_tool_calls(response: str, message_count: int) -> ChatResult:
    """The call ids are deterministic, so that the request of a retry is the same when a run is resumed."""
    calls = [
        {"name": name, "args": arguments, "id": f"call_{message_count}_{index}"}
        for index, (name, arguments) in enumerate(json.loads(response))
    ]
    return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


def _build_state_model(schema: Schema) -> type[BaseModel]:
    domains: dict[str, Any] = {
        name: (_build_slots_model(name, domain.slots) | None, Field(None, description=domain.description))
        for name, domain in schema.domains.items()
    }
    return create_model("State", __doc__="What the user wants.", **domains)


def _build_slots_model(model_name: str, slots: Mapping[str, Slot]) -> type[BaseModel]:
    return create_model(
        model_name, **{name: _build_field(f"{model_name}_{name}", slot) for name, slot in slots.items()}
    )


def _build_field(model_name: str, slot: Slot) -> tuple[Any, Any]:
    """Every type also admits a string, for dontcare."""
    annotation: Any = (
        Literal[(*slot.values, "dontcare")] if slot.values else SLOT_TYPES[slot.type].python_types[0] | str
    )
    if slot.slots:
        annotation = _build_slots_model(model_name, slot.slots)
    if slot.range:
        annotation = create_model(model_name, min=(annotation | None, None), max=(annotation | None, None)) | str
    if slot.multiple:
        annotation = list[annotation] | str
    unit = f", in {slot.unit}" if slot.unit else ""
    return annotation | None, Field(None, description=f"{slot.description} ({slot.type}{unit})")
