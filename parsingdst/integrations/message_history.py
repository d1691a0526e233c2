"""Convert a list of LangChain messages to exchanges: each user message, with what came since the previous one."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, HumanMessage, ToolCall, ToolMessage

from parsingdst.dialogue.limits import MAX_UTTERANCE
from parsingdst.dialogue.message_content import extract_content_text
from parsingdst.dialogue.message_pairing import pair_messages
from parsingdst.dialogue.timestamps import parse_timestamp
from parsingdst.dialogue.turn import compute_checksum
from parsingdst.errors import InputError
from parsingdst.file_io.text import replace_surrogates

REVIEW_KEY = "dialogue_review"  # in a ToolMessage's `response_metadata`: a reviewer's edit of the call

# LangChain's retry and limit middleware report failures as unmarked `AIMessage`s.
_FAILURE_TEXT = re.compile(r"Model call failed after \d+ attempts? with |Model call limits exceeded: ")


class ToolResult(NamedTuple):
    """The outcome of one tool call."""

    call_id: str
    tool_name: str
    succeeded: bool
    reviewed_slots: dict[str, Any]
    """The `{domain: {slot: value}}` that a reviewer changed before the call ran."""


class MessageExchange(NamedTuple):
    """A user message and what came since the previous one. The last exchange of a history has no user message."""

    user: str | None = None
    system: str | None = None
    """The assistant's text. In the last exchange it is None until the assistant's turn has ended."""
    message_id: str | None = None
    now: datetime | None = None
    reply_id: str | None = None
    """The id of the last assistant message that has text."""
    reply_checksum: int | None = None
    tool_results: tuple[ToolResult, ...] = ()
    history_checksum: int = 0
    """The checksum of all user and assistant text up to here."""
    user_history_checksum: int = 0
    """The checksum of all user text up to here."""


@dataclass(frozen=True)
class ReplyRules:
    """What an agent knows about its own messages."""

    intermediate_tools: Collection[str] | None = None
    """The tools whose results go to the model. The others' are replies to the user. None stands for all tools."""
    direct_tools: Collection[str] = ()
    """The tools with `return_direct`. A reply through any other tool is a structured response, given as arguments."""
    failure_ids: Collection[str] = ()
    """The ids of assistant messages that report a failed model call."""


class MessageHistory:
    """Converts the messages of one run. A later call converts only what follows the last user message."""

    def __init__(self) -> None:
        self._messages: list[BaseMessage] = []
        self._exchanges: list[MessageExchange] = []

    def get_exchanges(self, messages: list[BaseMessage], rules: ReplyRules) -> list[MessageExchange]:
        """Return an exchange for each user message in `messages`, and a last one for the messages after them."""
        if messages[: len(self._messages)] != self._messages:
            self._messages, self._exchanges = [], []
        start = len(self._messages)
        for index in range(start, len(messages)):
            if is_user_message(messages[index]):
                self._exchanges.append(self._build_exchange(messages[start:index], messages[index], rules))
                start = index + 1
        self._messages = messages[:start]
        return [*self._exchanges, self._build_exchange(messages[start:], None, rules)]

    def _build_exchange(
        self, preceding: list[BaseMessage], user_message: BaseMessage | None, rules: ReplyRules
    ) -> MessageExchange:
        previous = self._exchanges[-1] if self._exchanges else MessageExchange()
        checksum, replies = previous.history_checksum, []
        for message in preceding:
            if _get_speaker(message) == "assistant" and (text := get_text(message)):
                checksum = _extend_checksum(checksum, text)
                if message.id not in rules.failure_ids and not _FAILURE_TEXT.match(text):
                    replies.append(("assistant", text, message))
        calls = {
            call["id"]: call for message in preceding if isinstance(message, AIMessage) for call in message.tool_calls
        }
        replies += (("assistant", text, message) for text, message in _iter_tool_replies(preceding, calls, rules))
        system, _, reply = next(pair_messages(replies), (None, None, None))
        user = get_text(user_message) if user_message else None
        if user is None and reply and not _ends_turn(reply, preceding):
            system = None
        timed_message = user_message or reply
        return MessageExchange(
            user=user,
            system=system and system[-MAX_UTTERANCE:],  # The user answers the end of a very long reply.
            message_id=user_message.id if user_message else None,
            now=_get_time(timed_message) if timed_message else None,
            reply_id=reply.id if reply else None,
            reply_checksum=compute_checksum(replies[-1][1]) if reply else None,
            tool_results=tuple(_iter_tool_results(preceding)),
            history_checksum=_extend_checksum(checksum, user or ""),
            user_history_checksum=_extend_checksum(previous.user_history_checksum, user or ""),
        )


def get_text(message: BaseMessage) -> str:
    """Return the text blocks of `message`, joined by line breaks."""
    return extract_content_text(message.content).strip()


def is_user_message(message: BaseMessage) -> bool:
    """Return whether the user wrote `message`, and it has text."""
    return _get_speaker(message) == "user" and bool(get_text(message))


def is_generated(message: BaseMessage) -> bool:
    """Return whether middleware wrote `message`, as it does a summary or a reviewer's response to a tool call."""
    return "lc_source" in message.additional_kwargs


def is_successful_result(message: BaseMessage) -> bool:
    """Return whether `message` is the result of a tool that ran without an error."""
    return isinstance(message, ToolMessage) and message.status != "error" and not is_generated(message)


def iter_call_ids(messages: Sequence[BaseMessage]) -> Iterator[str | None]:
    """Yield the id of each tool call that `messages` make or answer."""
    for message in messages:
        if isinstance(message, AIMessage):
            yield from (call["id"] for call in message.tool_calls)
        elif isinstance(message, ToolMessage):
            yield message.tool_call_id


def _get_speaker(message: BaseMessage) -> str | None:
    if is_generated(message):
        return None
    if isinstance(message, HumanMessage):
        return "user"
    if isinstance(message, AIMessage):
        return "assistant"
    return message.role if isinstance(message, ChatMessage) else None


def _ends_turn(reply: BaseMessage, messages: Sequence[BaseMessage]) -> bool:
    """Return whether the assistant has finished with `reply`, and does not wait for a tool's result."""
    return isinstance(reply, ToolMessage) or (reply is messages[-1] and not getattr(reply, "tool_calls", None))


def _get_time(message: BaseMessage) -> datetime | None:
    with suppress(InputError):  # An invalid timestamp must not prevent tracking the text.
        return parse_timestamp(message.additional_kwargs, "message") if message.additional_kwargs else None
    return None


def _extend_checksum(checksum: int, text: str) -> int:
    return zlib.crc32(replace_surrogates(text).encode(), checksum)


def _get_tool_name(message: ToolMessage, calls: dict[str | None, ToolCall]) -> str:
    """Return the name of the tool that ran. A reviewer may have replaced the one that the model called."""
    call = calls.get(message.tool_call_id)
    reviewed_name = message.response_metadata.get(REVIEW_KEY, {}).get("tool")
    return str(reviewed_name or (call["name"] if call else message.name))


def _iter_tool_results(messages: Sequence[BaseMessage]) -> Iterator[ToolResult]:
    calls: dict[str | None, ToolCall] = {}
    id_counts = Counter[str]()
    for message in messages:
        if isinstance(message, AIMessage):
            calls |= {call["id"]: call for call in message.tool_calls}
        elif isinstance(message, ToolMessage):
            call_id = message.tool_call_id
            id_counts[call_id] += 1
            if id_counts[call_id] > 1:  # Some servers number the calls of each response from zero.
                call_id += f"#{id_counts[call_id]}"
            slots = message.response_metadata.get(REVIEW_KEY, {}).get("slots", {})
            if (succeeded := is_successful_result(message)) or slots:
                yield ToolResult(call_id, _get_tool_name(message, calls), succeeded, slots)


def _iter_tool_replies(
    messages: Sequence[BaseMessage], calls: dict[str | None, ToolCall], rules: ReplyRules
) -> Iterator[tuple[str, BaseMessage]]:
    """Yield the text of the `return_direct` results and the structured response that end `messages`."""
    if rules.intermediate_tools is None:
        return
    start = len(messages)
    while start and isinstance(messages[start - 1], ToolMessage):
        start -= 1
    for message in messages[start:]:
        if isinstance(message, ToolMessage) and is_successful_result(message):
            name = _get_tool_name(message, calls)
            if name in rules.direct_tools:
                yield get_text(message), message
            elif name not in rules.intermediate_tools and message.tool_call_id in calls:
                yield json.dumps(calls[message.tool_call_id]["args"], ensure_ascii=False, default=str), message
