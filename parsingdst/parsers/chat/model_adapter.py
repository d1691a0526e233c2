"""Send one request to one chat model, in the form that its provider and server accept."""

import asyncio
import contextvars
import json
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase

from parsingdst.errors import InputError
from parsingdst.parsers.chat.error_mapping import classify_error
from parsingdst.parsers.chat.model_settings import (
    ModelCapabilities,
    OutputMode,
    ResponseSchema,
    configure_model,
    get_default_max_tokens,
    get_own_max_tokens,
)
from parsingdst.parsers.chat.providers import get_provider

_MAX_TOKENS_GROWTH = 4
_MAX_GROWTH_STEPS = 2
_SDK_RETRY_DELAY = 8.0  # seconds: the longest pause of an SDK before a retry, without Retry-After
_NEXT_OUTPUT_MODE: dict[OutputMode, OutputMode] = {"schema": "tool", "tool": "text"}
# The capability to drop when the server's message names a request parameter.
_CAPABILITY_BY_PARAMETER = {
    "temperature": "supports_temperature",
    "max_completion_tokens": "uses_legacy_max_tokens",
    "cache": "supports_cache_breakpoint",
}

_logger = logging.getLogger("parsingdst")


class ChatRequest(NamedTuple):
    """The provider-independent form of a request."""

    system_prompt: str
    user_prompt: str
    response_schema: ResponseSchema
    truncation_count: int = 0
    """How many earlier responses to this request were truncated. Each raises the token limit."""


class ModelAdapter(Runnable[ChatRequest, AIMessage]):
    """Wraps one chat model. It raises the provider's own errors, which `with_retry` and `with_fallbacks` select by.

    When the server rejects a request, the adapter resends it with fewer features, and keeps the form that succeeded.
    """

    def __init__(self, model: BaseChatModel, output: OutputMode, timeout: float, max_tokens: int | None) -> None:
        self.model, self._provider = model, get_provider(model)
        self._capabilities, self._is_output_verified = ModelCapabilities(output), False
        explicit_max_tokens = get_own_max_tokens(model) or max_tokens
        self._max_tokens = explicit_max_tokens or get_default_max_tokens(model)
        self._keeps_growth, self._growth_steps = not explicit_max_tokens, 0
        own_timeout = self._provider.get_timeout(model)
        self._arguments = {"timeout": timeout} if self._provider.has_timeout_argument and not own_timeout else {}
        self._cache_arguments = {
            name: value for name, value in self._provider.cache_arguments.items() if not getattr(model, name, None)
        }
        self._deadline = self._compute_deadline(own_timeout, timeout)
        self._get_configured_model = lru_cache(maxsize=64)(self._configure_model)

    def invoke(self, input: ChatRequest, config: RunnableConfig | None = None, **kwargs: Any) -> AIMessage:
        capabilities = self._capabilities
        while True:
            model, messages, arguments = self._build_call(input, capabilities)
            try:
                response = _start_thread(partial(model.invoke, messages, config, **arguments | kwargs))
                return self._record_success(response.result(self._deadline), input, capabilities)
            except Exception as error:
                if not (downgraded := _downgrade_capabilities(capabilities, error, input)):
                    raise
                capabilities = downgraded

    async def ainvoke(self, input: ChatRequest, config: RunnableConfig | None = None, **kwargs: Any) -> AIMessage:
        if type(self.model)._agenerate is BaseChatModel._agenerate:
            # LangChain would use the default executor, whose few threads would limit the concurrency.
            return await asyncio.wrap_future(_start_thread(partial(self.invoke, input, config, **kwargs)))
        capabilities = self._capabilities
        while True:
            model, messages, arguments = self._build_call(input, capabilities)
            try:
                async with asyncio.timeout(self._deadline):
                    response = await model.ainvoke(messages, config, **arguments | kwargs)
                return self._record_success(response, input, capabilities)
            except Exception as error:
                if not (downgraded := _downgrade_capabilities(capabilities, error, input)):
                    raise
                capabilities = downgraded

    def copy_learned_settings(self, other: ModelAdapter) -> None:
        """Start from what `other`, an adapter of the same model, has learned about the server."""
        self._capabilities, self._is_output_verified = other._capabilities, other._is_output_verified
        self._growth_steps = other._growth_steps

    def _compute_deadline(self, own_timeout: Any, timeout: float) -> float | None:
        """Return the limit on a whole call. An SDK's timeout restarts with each byte, and some models have none."""
        if not isinstance(own_timeout, int | float | None):
            return None  # separate limits for connecting and reading
        if not own_timeout and not self._provider.has_timeout_argument:
            return timeout
        retry_count = getattr(self.model, "max_retries", 0)
        retry_count = 2 if retry_count is None else retry_count
        return float((retry_count + 1) * (own_timeout or timeout) + retry_count * _SDK_RETRY_DELAY + 1)

    def _build_call(
        self, request: ChatRequest, capabilities: ModelCapabilities
    ) -> tuple[Runnable[LanguageModelInput, AIMessage], list[BaseMessage], dict[str, Any]]:
        max_tokens = self._max_tokens * _MAX_TOKENS_GROWTH ** self._get_growth_steps(request)
        max_tokens = min(max_tokens, (self.model.profile or {}).get("max_output_tokens") or max_tokens)
        model, arguments = self._get_configured_model(capabilities, json.dumps(request.response_schema), max_tokens)
        blocks = self._provider.mark_cache_prefix(self.model, request.system_prompt)
        if blocks and capabilities.supports_cache_breakpoint:
            system_message, arguments = SystemMessage(blocks), {**arguments, **self._cache_arguments}
        else:
            system_message = SystemMessage(request.system_prompt)
        return model, [system_message, HumanMessage(request.user_prompt)], self._arguments | arguments

    def _configure_model(
        self, capabilities: ModelCapabilities, response_schema_json: str, max_tokens: int
    ) -> tuple[Runnable[LanguageModelInput, AIMessage], dict[str, Any]]:
        return configure_model(self.model, capabilities, json.loads(response_schema_json), max_tokens)

    def _get_growth_steps(self, request: ChatRequest) -> int:
        return min(self._growth_steps + request.truncation_count, _MAX_GROWTH_STEPS)

    def _record_success(self, response: AIMessage, request: ChatRequest, capabilities: ModelCapabilities) -> AIMessage:
        if self._is_output_verified:  # a later rejection concerns only its own request
            capabilities = replace(capabilities, output=self._capabilities.output)
        elif capabilities.output != self._capabilities.output:
            _logger.warning(
                "the server rejected output=%r, so output=%r is used", self._capabilities.output, capabilities.output
            )
        self._capabilities = capabilities
        self._is_output_verified |= request.response_schema is not None
        if self._keeps_growth and request.truncation_count:  # a reasoning model would be truncated on every first try
            self._growth_steps = 1
        return response


def map_chat_models(runnable: Any, function: Callable[[BaseChatModel], Runnable[Any, Any]]) -> Runnable[Any, Any]:
    """Return a copy of `runnable` with `function` applied to each chat model, inside any retry or fallback wrapper."""
    if isinstance(runnable, BaseChatModel):
        return function(runnable)
    if isinstance(runnable, RunnableBindingBase):
        return runnable.model_copy(update={"bound": map_chat_models(runnable.bound, function)})
    if isinstance(runnable, RunnableWithFallbacks):
        primary, *fallbacks = (map_chat_models(child, function) for child in runnable.runnables)
        return runnable.model_copy(update={"runnable": primary, "fallbacks": fallbacks})
    raise InputError(
        f"model must be a chat model, alone or under with_retry, with_fallbacks or bind, got {type(runnable).__name__}"
    )


def _downgrade_capabilities(
    capabilities: ModelCapabilities, error: Exception, request: ChatRequest
) -> ModelCapabilities | None:
    """Return `capabilities` with one feature fewer, or None if `error` is no rejection or nothing is left to drop."""
    if classify_error(error).recovery != "downgrade":
        return None
    for parameter, capability in _CAPABILITY_BY_PARAMETER.items():
        if getattr(capabilities, capability) and parameter in str(error).lower():
            return replace(capabilities, **{capability: False})  # type: ignore[arg-type]
    if request.response_schema and capabilities.output in _NEXT_OUTPUT_MODE:
        return replace(capabilities, output=_NEXT_OUTPUT_MODE[capabilities.output])
    return None


def _start_thread(function: Callable[[], AIMessage]) -> Future[AIMessage]:
    """Run `function` in a daemon thread, so that a call that hangs cannot keep the process alive."""
    future: Future[AIMessage] = Future()
    future.set_running_or_notify_cancel()

    def set_outcome() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(set_outcome,), daemon=True).start()
    return future
