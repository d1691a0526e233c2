"""Records each model call of a turn, and answers a repeated request from the `ResumeStore`."""

import hashlib
import json
import time
from base64 import urlsafe_b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from cryptography.fernet import Fernet
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_openai_messages
from langchain_core.outputs import LLMResult

from parsingdst.batch.resume_store import Entry, ResumeStore
from parsingdst.errors import InvalidResponseError, ModelUnavailableError, UnreadableTextError
from parsingdst.file_io.json_lines import compute_hash
from parsingdst.parsers.chat.client import ChatClient, ResponseSchema

_Request = tuple[str, str, Sequence[str], ResponseSchema]

_ACTIVE_RECORDER: ContextVar[CallRecorder] = ContextVar("active_recorder")


@dataclass(frozen=True)
class CallCache:
    """A store, and how calls are written to it.

    Args:
        store: The journals.
        namespace: Distinguishes settings that change a response but not its request, such as the server's address.
        stores_prompts: Store each request, for counting tokens later.
        encrypts_responses: Store responses in a form that only the original request opens.
    """

    store: ResumeStore
    namespace: str = ""
    stores_prompts: bool = True
    encrypts_responses: bool = False


@dataclass(eq=False)
class CallRecorder(BaseCallbackHandler):
    """Caches the model calls of one turn. As a LangChain callback, it captures each request and its token usage."""

    cache: CallCache
    dialogue_id: str
    turn_index: int
    used_calls: list[Entry] = field(default_factory=list)
    cached_seconds: float = 0  # the original duration of the calls that were served from `cache`

    run_inline = True
    ignore_chain = True

    def __post_init__(self) -> None:
        self._attempts: list[list[str]] = []  # for each request, its key and those of its retries
        self._prefix: Entry = {}
        self._captured: Entry = {}

    @contextmanager
    def activate_recorder(self) -> Iterator[None]:
        """Route the calls of every `RecordingClient` in the current context through this recorder."""
        token = _ACTIVE_RECORDER.set(self)
        try:
            yield
        finally:
            _ACTIVE_RECORDER.reset(token)

    @contextmanager
    def record_call(self, model_name: str, request: _Request) -> Iterator[Entry]:
        """Yield the cached call. On a miss it has no "reply": the caller sets that, and the call is then stored."""
        key, call = self._find_call(model_name, request)
        if not request[2] or not self._attempts:
            self._attempts.append([])
        self._attempts[-1].append(key)
        if call is not None:
            self.cached_seconds += call["seconds"]
            if "encrypted_reply" in call:
                call["reply"] = json.loads(_create_cipher(request).decrypt(call["encrypted_reply"]))
            self.used_calls.append(call)
            if "fault" in call:
                raise (UnreadableTextError if call.get("permanent") else InvalidResponseError)(call["fault"])
            yield call
            return
        call = {"call": key, "id": self.dialogue_id, "turn": self.turn_index, "model": model_name}
        self._captured, self._prefix, start_time = {"reply": "", "tokens": None}, {}, time.perf_counter()
        try:
            yield call
        except UnreadableTextError as error:
            self._store_call(call | {"fault": str(error), "permanent": True}, request, start_time)
            raise
        except ModelUnavailableError:
            raise
        except InvalidResponseError as error:  # a truncated or refused response is billed too
            self._store_call(call | {"fault": str(error)}, request, start_time)
            raise
        self._store_call(call, request, start_time)

    def discard_request(self, index: int) -> None:
        """Evict the responses to a failed request, so that the next run repeats it, unless that cannot help."""
        permanent_keys = {call["call"] for call in self.used_calls if call.get("permanent")}
        if self._attempts and permanent_keys.isdisjoint(self._attempts[index]):
            self.cache.store.discard_calls(self._attempts[index])

    def on_chat_model_start(self, serialized: dict[str, Any], messages: list[list[BaseMessage]], **kwargs: Any) -> None:
        if self.cache.stores_prompts:
            system_message, *self._captured["messages"] = convert_to_openai_messages(messages[0])
            parameters = kwargs.get("invocation_params") or {}
            output_parameters = {name: parameters[name] for name in ("response_format", "tools") if name in parameters}
            self._prefix = {"messages": [system_message], **output_parameters}

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        generation = response.generations[0][0]
        self._captured["reply"] = generation.text
        if usage := getattr(getattr(generation, "message", None), "usage_metadata", None):
            self._captured["tokens"] = [usage["input_tokens"], usage["output_tokens"]]

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        """OpenAI's client raises on a truncated structured response, and attaches it as `error.completion`."""
        if completion := getattr(error, "completion", None):
            self._captured["reply"] = completion.choices[0].message.content or ""
            if completion.usage:
                self._captured["tokens"] = [completion.usage.prompt_tokens, completion.usage.completion_tokens]

    def _find_call(self, model_name: str, request: _Request) -> tuple[str, Entry | None]:
        """The key omits the model unless a second model gets the same request, so format-1 keys stay valid."""
        namespace = [self.cache.namespace] if self.cache.namespace else []
        key = compute_hash([self.dialogue_id, self.turn_index, *request, *namespace], length=20)
        call = self.cache.store.get_entry(key)
        if call is not None and call.get("model", model_name) != model_name:
            key = compute_hash([key, model_name], length=20)
            call = self.cache.store.get_entry(key)
        return key, call

    def _store_call(self, outcome: Entry, request: _Request, start_time: float) -> None:
        call: Entry = self._captured | outcome | {"seconds": round(time.perf_counter() - start_time, 3)}
        if self.cache.encrypts_responses:
            call["encrypted_reply"] = _create_cipher(request).encrypt(json.dumps(call.pop("reply")).encode()).decode()
        if request[3] and self._prefix.keys().isdisjoint(("response_format", "tools")):
            self._prefix["response_format"] = request[3]
        self.cache.store.add_call(call, self._prefix if self.cache.stores_prompts else None)
        self.used_calls.append(call)


class RecordingClient(ChatClient):
    """Sends the requests of `client` through the active `CallRecorder`."""

    def __init__(self, client: ChatClient) -> None:
        self._client, self.model_name = client, client.model_name

    def invoke_model(
        self,
        system_prompt: str,
        user_prompt: str,
        retry_errors: Sequence[str] = (),
        response_schema: ResponseSchema = None,
    ) -> str:
        request = system_prompt, user_prompt, retry_errors, response_schema
        with _ACTIVE_RECORDER.get().record_call(self.model_name, request) as call:
            if "reply" not in call:
                call["reply"] = self._client.invoke_model(*request)
        return str(call["reply"])

    async def ainvoke_model(
        self,
        system_prompt: str,
        user_prompt: str,
        retry_errors: Sequence[str] = (),
        response_schema: ResponseSchema = None,
    ) -> str:
        request = system_prompt, user_prompt, retry_errors, response_schema
        with _ACTIVE_RECORDER.get().record_call(self.model_name, request) as call:
            if "reply" not in call:
                call["reply"] = await self._client.ainvoke_model(*request)
        return str(call["reply"])


def _create_cipher(request: _Request) -> Fernet:
    """A response can repeat a sensitive value. Whoever has the request already has that value, so it is the key."""
    return Fernet(urlsafe_b64encode(hashlib.sha256(b"response key:" + json.dumps(request).encode()).digest()))
