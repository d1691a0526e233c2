"""The client that parsers and pipelines call: prompts in, response text out."""

import asyncio
import json
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig

from parsingdst.errors import InvalidResponseError, ModelError, ModelUnavailableError, ParsingDSTError
from parsingdst.parsers.chat.error_mapping import (
    TRUNCATED,
    check_finish_reason,
    classify_error,
    get_retry_after,
    translate_provider_error,
)
from parsingdst.parsers.chat.model_adapter import ChatRequest, ModelAdapter, map_chat_models
from parsingdst.parsers.chat.model_settings import OutputMode
from parsingdst.parsers.chat.model_settings import ResponseSchema as ResponseSchema
from parsingdst.parsers.chat.rate_limit import SharedBackoff

_CONFIG: RunnableConfig = {"tags": ["nostream"]}  # keeps the responses out of a parent graph's message stream
_MIN_RATE_LIMIT_WAIT = 60.0  # seconds: most limits are per minute
_RETRY_DELAY = 0.5  # seconds, doubled for each retry
_PROBE_PROMPT = 'message: "Hello."'


class ChatClient:
    """The interface of a model call. `ModelChoice.wrap_client` may substitute a subclass.

    Attributes:
        model_name: Distinguishes the clients of a parser that uses several models, for example in a cache key.
    """

    model_name = ""

    def invoke_model(
        self,
        system_prompt: str,
        user_prompt: str,
        retry_errors: Sequence[str] = (),
        response_schema: ResponseSchema = None,
    ) -> str:
        """Return the text of the model's response.

        Args:
            system_prompt: The part of the prompt that is the same in each call. It is marked for the prompt cache.
            user_prompt: The rest of the prompt.
            retry_errors: Why earlier responses to this prompt were unusable. The model is told.
            response_schema: A JSON schema with a `title`, for structured output.

        Raises:
            InvalidResponseError: This call failed, or its response was truncated or refused.
            ModelError: No call can succeed.
        """
        raise NotImplementedError

    async def ainvoke_model(
        self,
        system_prompt: str,
        user_prompt: str,
        retry_errors: Sequence[str] = (),
        response_schema: ResponseSchema = None,
    ) -> str:
        """The async variant of `invoke_model`."""
        raise NotImplementedError


class LangChainClient(ChatClient):
    """Calls a LangChain chat model, which it loads at the first call.

    Args:
        load_model: Returns the chat model, which may be wrapped by `with_retry` or `with_fallbacks`.
        model_name: The value of the attribute.
        output: How to request JSON at first.
        timeout: Seconds to wait for one response, unless the model has a timeout of its own.
        max_tokens: The token limit of a first attempt, unless the model has its own.
        max_retries: How often to retry after a transient error. 0 for a model whose SDK retries.
    """

    def __init__(
        self,
        load_model: Callable[[], Runnable[Any, Any]],
        model_name: str,
        *,
        output: OutputMode,
        timeout: float,
        max_tokens: int | None,
        max_retries: int,
    ) -> None:
        self.model_name = model_name
        self._load_model, self._load_lock = load_model, threading.Lock()
        self._output, self._timeout, self._max_tokens, self._max_retries = output, timeout, max_tokens, max_retries
        self._backoff = SharedBackoff(max(timeout, _MIN_RATE_LIMIT_WAIT))
        self._runnable: Runnable[ChatRequest, AIMessage] | None = None
        self._adapters: list[ModelAdapter] = []
        self._loop: asyncio.AbstractEventLoop | None = None

    def invoke_model(
        self,
        system_prompt: str,
        user_prompt: str,
        retry_errors: Sequence[str] = (),
        response_schema: ResponseSchema = None,
    ) -> str:
        runnable = self._runnable or self._load_runnable()
        call = self._start_call(system_prompt, user_prompt, retry_errors, response_schema)
        while True:
            while delay := call.get_delay():
                time.sleep(delay)
            try:
                response = runnable.invoke(call.request, _CONFIG)
            except Exception as error:
                call.handle_error(error)
            else:
                return call.handle_response(response)

    async def ainvoke_model(
        self,
        system_prompt: str,
        user_prompt: str,
        retry_errors: Sequence[str] = (),
        response_schema: ResponseSchema = None,
    ) -> str:
        loop, self._loop = self._loop, asyncio.get_running_loop()
        if loop and loop.is_closed():  # the model's open connections belong to that loop, as after `asyncio.run`
            self._runnable = None
        runnable = self._runnable or await asyncio.to_thread(self._load_runnable)  # imports must not block the loop
        call = self._start_call(system_prompt, user_prompt, retry_errors, response_schema)
        while True:
            while delay := call.get_delay():
                await asyncio.sleep(delay)
            try:
                response = await runnable.ainvoke(call.request, _CONFIG)
            except Exception as error:
                call.handle_error(error)
            else:
                return call.handle_response(response)

    def _load_runnable(self) -> Runnable[ChatRequest, AIMessage]:
        def create_adapter(model: BaseChatModel) -> ModelAdapter:
            adapters.append(ModelAdapter(model, self._output, self._timeout, self._max_tokens))
            return adapters[-1]

        with self._load_lock:
            if self._runnable is None:
                adapters: list[ModelAdapter] = []
                runnable = map_chat_models(self._load_model(), create_adapter)
                for adapter, previous_adapter in zip(adapters, self._adapters, strict=False):
                    adapter.copy_learned_settings(previous_adapter)
                self._adapters, self._runnable = adapters, runnable
            return self._runnable

    def _start_call(
        self, system_prompt: str, user_prompt: str, retry_errors: Sequence[str], response_schema: ResponseSchema
    ) -> _Call:
        # At temperature 0 the same prompt would get the same response, so a retry says what was wrong.
        notes = [
            f"An earlier response was unusable ({error}). Answer again, in the given form." for error in retry_errors
        ]
        truncation_count = list(retry_errors).count(TRUNCATED)
        request = ChatRequest(system_prompt, "\n".join([user_prompt, *notes]), response_schema, truncation_count)
        return _Call(request, self._backoff, self._max_retries, [adapter.model for adapter in self._adapters])


class _Call:
    """The retry decisions of one call, which the sync and async loops share."""

    def __init__(
        self, request: ChatRequest, backoff: SharedBackoff, max_retries: int, models: Sequence[BaseChatModel]
    ) -> None:
        self.request = request
        self._backoff, self._max_retries, self._models = backoff, max_retries, models
        self._created_at = self._started_at = backoff.clock()
        self._retry_count, self._retry_delay = 0, 0.0
        self._rejection: ParsingDSTError | None = None

    def get_delay(self) -> float:
        """Return the seconds to sleep before asking again, or 0 when the request may be sent."""
        delay, self._retry_delay = self._retry_delay or self._backoff.reserve_start(), 0
        if delay and self._backoff.is_expired(self._created_at):
            raise ModelError(f"the server's rate limit (HTTP 429) outlasts {self._backoff.max_wait:g} seconds")
        self._started_at = self._backoff.clock()
        return delay

    def handle_error(self, error: Exception) -> None:
        """Return if `request` should be sent, again or changed. Otherwise raise this package's error for `error`."""
        if isinstance(error, ParsingDSTError):
            raise error
        recovery, retry_after = classify_error(error).recovery, get_retry_after(error)
        if recovery == "backoff":
            self._backoff.record_rate_limit(self._started_at, retry_after)
            if not self._backoff.is_expired(self._created_at):
                return
        elif recovery == "retry" and self._retry_count < self._max_retries:
            delay = _RETRY_DELAY * 2**self._retry_count if retry_after is None else retry_after
            self._retry_count, self._retry_delay = self._retry_count + 1, min(delay, self._backoff.max_wait)
            return
        elif recovery == "downgrade" and not self._rejection:
            # Providers give the same status for a wrong setting and for one unacceptable message. The same request
            # with a harmless message tells which it is, and so whether the run must stop.
            self._rejection = ModelUnavailableError(str(translate_provider_error(error, self._models)))
            self.request = self.request._replace(user_prompt=_PROBE_PROMPT, truncation_count=0)
            return
        translated = translate_provider_error(error, self._models)
        is_fatal = isinstance(translated, ModelError)
        raise translated if is_fatal else self._rejection or translated from None  # the cause may contain the key

    def handle_response(self, response: AIMessage) -> str:
        """Return the raw text. LangChain's parsed output is not used, because it completes truncated JSON."""
        self._backoff.record_success(self._started_at)
        if self._rejection:
            raise self._rejection
        check_finish_reason(response)
        if len(response.tool_calls) > 1:
            raise InvalidResponseError(f"the response must have one tool call, got {len(response.tool_calls)}")
        return json.dumps(response.tool_calls[0]["args"]) if response.tool_calls else str(response.text)
