"""What the middleware remembers between the hooks of one run. None of it is checkpointed."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.tracers.context import register_configure_hook

from parsingdst.graph.state import Json
from parsingdst.integrations.agent_setup import AgentSetup
from parsingdst.integrations.message_history import MessageHistory, is_user_message

_PII_STATE_KEY = "pii_input_fingerprints"  # written by `PIIMiddleware`


class _FailureCallback(BaseCallbackHandler):
    run_inline = True
    has_failed = False

    def on_llm_end(self, *args: Any, **kwargs: Any) -> None:
        self.has_failed = False

    def on_llm_error(self, *args: Any, **kwargs: Any) -> None:
        self.has_failed = True


_failure_callback: ContextVar[_FailureCallback | None] = ContextVar("parsingdst_failure_callback", default=None)
register_configure_hook(_failure_callback, inheritable=True)


class AgentRun:
    """One run of an agent."""

    def __init__(self, messages: Iterable[BaseMessage]) -> None:
        self.messages = list(messages)
        """The run's messages, including those that other middleware has since trimmed or summarized."""
        self.trimmed_ids: set[str] = set()
        self.withheld_ids: set[str] = set()
        self.history = MessageHistory()
        self.setup: AgentSetup | None = None
        self.task_id: str | None = None
        """The LangGraph task of the last model call. Outer middleware may repeat a call within one task."""
        self.update: Json = {}
        """The state update of that task."""
        self.is_update_saved = True
        """False after the model call raised, because LangChain then discards the update."""
        self.has_model_failed = False
        """Whether the last call of the model failed, so that any reply was written by retry middleware."""

    def merge_messages(self, state: Mapping[str, Any]) -> None:
        """Update `messages` from `state`, in which other middleware may have redacted, removed or added some."""
        current: list[BaseMessage] = list(state["messages"])
        if current[: len(self.messages)] == self.messages:
            self.messages = current
            return
        by_id = {message.id: message for message in current}
        last_user_message = next(filter(is_user_message, reversed(self.messages)), None)
        if last_user_message is None or last_user_message.id not in by_id:
            self.trimmed_ids |= {message.id for message in self.messages if message.id and message.id not in by_id}
            self.messages = current
            return
        merged = [by_id.get(message.id, message) for message in self.messages]
        trimmed_ids = {message.id for message in merged if message.id and message.id not in by_id}
        self.trimmed_ids |= trimmed_ids
        if _PII_STATE_KEY in state or merged != self.messages:
            self.withheld_ids |= trimmed_ids
        known_ids = {message.id for message in merged}
        later_messages = current[[message.id for message in current].index(last_user_message.id) :]
        self.messages = merged + [message for message in later_messages if message.id not in known_ids]

    @contextmanager
    def watch_model_call(self) -> Iterator[None]:
        """Record whether the model call in the block fails, even if inner middleware handles the error."""
        callback = _FailureCallback()
        token = _failure_callback.set(callback)
        self.is_update_saved, self.has_model_failed = False, True
        try:
            yield
        finally:
            _failure_callback.reset(token)
        self.is_update_saved, self.has_model_failed = True, callback.has_failed
