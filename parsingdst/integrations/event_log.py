"""The recent user messages and edits of a thread, with snapshots: the basis of retries and of rollback."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from parsingdst.dialogue.edits import Edit
from parsingdst.dialogue.turn import Turn, compute_checksum
from parsingdst.graph.state import Json
from parsingdst.integrations.message_cursor import CURSOR_KEY, MessageCursor
from parsingdst.integrations.message_history import MessageExchange, ToolResult

# The first messages tell a history that was cut short from one whose middle was trimmed.
_FIRST_MESSAGE_COUNT = 2
_RECENT_MESSAGE_COUNT = 9
_OMITTED_FROM_SNAPSHOT = {"system_text", "system_acts", "filtered_acts", "user_acts"}


class MessageEvent(BaseModel):
    """A user message. It has the text until it is processed, and a snapshot afterwards."""

    number: int
    """The index among the thread's user messages."""
    message_id: str | None = None
    text_checksum: int | None = None
    reply_id: str | None = None
    reply_checksum: int | None = None
    history_checksum: int | None = None
    user_history_checksum: int | None = None
    is_trimmed: bool = False
    """Whether the message's absence from the history is known not to be a deletion by the user."""
    user: str | None = None
    """None for an unprocessed message that must not be read."""
    system: str | None = None
    now: str | None = None
    failure_count: int = 0
    snapshot: Json | None = None
    """The turn after this message, before later edits."""
    unverified_domains: list[str] = []


class EditEvent(BaseModel):
    """An edit, with the id of the tool call or user message that it came with."""

    source: Literal["application", "tool", "result"]
    """A "tool" returned the edit. A "result" edit is derived from a `ToolMessage`, and can be derived again."""
    edit: Json | None = None
    anchor_id: str | None = None


class EventLog(BaseModel):
    """The stored form of `dialogue_history`."""

    events: list[MessageEvent | EditEvent] = []
    position: int = 0
    """The index of the first unprocessed event."""
    initial_snapshot: Json | None = None
    """The turn before the first event. None if it is unknown."""
    is_trimmed: bool = False
    """Whether middleware has removed messages from the history."""
    detached_edits: list[EditEvent] = Field(default=[], exclude=True)
    """The edits that `discard_events` took out, for `append_events` to put back."""

    @classmethod
    def load(cls, stored: Json | None, turn: Turn | None) -> Self:
        """Return the stored log if it belongs to `turn`. Otherwise rebuild one, without snapshots, from the cursor."""
        cursor = MessageCursor.from_turn(turn)
        if stored and turn and CURSOR_KEY in turn.notes:
            log = cls.model_validate(stored)
            logged = log.update_cursor(cursor)
            if (logged.ids, logged.checksum) == (cursor.ids, cursor.checksum):
                return log
        if cursor.checksum is None:
            return cls(initial_snapshot=create_snapshot(turn or Turn(prepared=True)))
        ids: Sequence[str | None] = cursor.ids or [None]
        messages = [MessageEvent(number=number, message_id=id, is_trimmed=True) for number, id in enumerate(ids)]
        messages[-1].history_checksum, messages[-1].unverified_domains = cursor.checksum, cursor.unverified_domains
        messages[-1].snapshot = create_snapshot(turn) if turn else None
        results = [EditEvent(source="result", anchor_id=call_id) for call_id in cursor.tool_call_ids]
        return cls(events=[*messages, *results], position=len(messages) + len(results), is_trimmed=True)

    def get_messages(self, start: int = 0, end: int | None = None) -> list[MessageEvent]:
        """Return the message events in `events[start:end]`."""
        return [event for event in self.events[start:end] if isinstance(event, MessageEvent)]

    def get_last_edits(self, end: int | None = None) -> list[EditEvent]:
        """Return the edits that follow the last message in `events[:end]`."""
        edits: list[EditEvent] = []
        for event in reversed(self.events[:end]):
            if isinstance(event, MessageEvent):
                break
            edits.insert(0, event)
        return edits

    def count_completions(self) -> Counter[str]:
        """Return the number of logged tool results that complete each domain."""
        results = (event for event in self.events if isinstance(event, EditEvent) and event.source == "result")
        return Counter(domain for event in results for domain in (event.edit or {}).get("completed", ()))

    def update_cursor(self, cursor: MessageCursor) -> MessageCursor:
        """Return `cursor`, moved to `position`."""
        processed = self.get_messages(end=self.position)
        fields = {
            "ids": [event.message_id for event in processed if event.message_id],
            "checksum": processed[-1].history_checksum if processed else None,
            "text_checksum": processed[-1].text_checksum if processed else None,
            "tool_call_ids": _get_call_ids(self.get_last_edits(self.position)),
            "pending_count": len(self.get_messages(self.position)),
        }
        return cursor.model_copy(update=fields)

    def discard_events(self, start: int) -> tuple[Json, list[str]] | None:
        """Remove `events[start:]`. If any was processed, return the snapshot and unverified domains to resume from."""
        removed, self.events = self.events[start:], self.events[:start]
        self.detached_edits += [event for event in removed if isinstance(event, EditEvent) and event.source != "result"]
        if start > self.position:
            return None
        self.position = start - len(self.get_last_edits())
        messages = self.get_messages()
        if messages:
            return messages[-1].snapshot or {}, messages[-1].unverified_domains
        return self.initial_snapshot or {}, []

    def append_events(
        self, exchanges: Sequence[MessageExchange], edits: Sequence[Edit], tool_domains: Mapping[str, str]
    ) -> None:
        """Append the events of the unlogged `exchanges`, and the queued `edits`, which come with the first of them."""
        logged_call_ids = _get_call_ids(self.get_last_edits())
        results = [result for result in exchanges[0].tool_results if result.call_id not in logged_call_ids]
        call_id = results[-1].call_id if results and exchanges[0].user is None else None
        queued = [
            EditEvent(source="tool" if call_id else "application", edit=edit.model_dump(), anchor_id=call_id)
            for edit in edits
        ]
        unplaced, self.detached_edits = [*self.detached_edits, *queued], []
        later_ids = {exchange.message_id for exchange in exchanges[1:]} - {None}
        for index, exchange in enumerate(exchanges):
            results = list(exchange.tool_results) if index else results
            call_ids = {result.call_id for result in results}
            tool_edits = [event for event in unplaced if event.source == "tool" and event.anchor_id in call_ids]
            self.events += _iter_tool_events(results, tool_edits, tool_domains)
            for event in unplaced:
                is_due = event.anchor_id == exchange.message_id if event.anchor_id in later_ids else index == 0
                if event.source == "application" and is_due:
                    self.events.append(event.model_copy(update={"anchor_id": exchange.message_id}))
            if exchange.user is not None:
                self.events.append(self._create_message_event(exchange))

    def drop_old_events(self) -> None:
        """Keep the first and the most recent processed messages, each with the edits after it."""
        indexes = [index for index, event in enumerate(self.events[: self.position]) if isinstance(event, MessageEvent)]
        if len(indexes) > _FIRST_MESSAGE_COUNT + _RECENT_MESSAGE_COUNT:
            start, end = indexes[_FIRST_MESSAGE_COUNT], indexes[-_RECENT_MESSAGE_COUNT]
            del self.events[start:end]
            self.position -= end - start

    def _create_message_event(self, exchange: MessageExchange) -> MessageEvent:
        numbers = (event.number for event in reversed(self.events) if isinstance(event, MessageEvent))
        return MessageEvent(
            number=next(numbers, -1) + 1,
            message_id=exchange.message_id,
            text_checksum=compute_checksum(exchange.user or ""),
            reply_id=exchange.reply_id,
            reply_checksum=exchange.reply_checksum,
            history_checksum=exchange.history_checksum,
            user_history_checksum=exchange.user_history_checksum,
            user=exchange.user,
            system=exchange.system,
            now=(exchange.now or datetime.now().astimezone()).isoformat(),
        )


def create_snapshot(turn: Turn) -> Json:
    """Return the stored form of `turn` without the fields that later turns do not depend on."""
    exclude: Any = dict.fromkeys(() if turn.prepared else _OMITTED_FROM_SNAPSHOT, True) | {"notes": {CURSOR_KEY}}
    return {"version": turn.version, **turn.model_dump(exclude=exclude, exclude_defaults=True)}


def _get_call_ids(edits: Sequence[EditEvent]) -> list[str]:
    return [event.anchor_id for event in edits if event.source == "result" and event.anchor_id]


def _iter_tool_events(
    results: Sequence[ToolResult], tool_edits: Sequence[EditEvent], tool_domains: Mapping[str, str]
) -> Iterator[EditEvent]:
    """Yield edits in this order: reviews, values that tools set, completions, and what else the tools returned.

    A completed task then records the final values, and a tool can still clear its domain or offer options.
    """
    yield from (
        EditEvent(source="result", edit={"slots": slots, "reason": "edited by a reviewer"}, anchor_id=result.call_id)
        for result in results
        if (slots := result.reviewed_slots)
    )
    yield from (event for event in tool_edits if _only_sets_slots(event))
    for result in filter(lambda result: result.succeeded, results):
        domain = tool_domains.get(result.tool_name)
        edit = {"completed": [domain], "reason": f"{result.tool_name} ran"} if domain else None
        yield EditEvent(source="result", edit=edit, anchor_id=result.call_id)
    yield from (event for event in tool_edits if not _only_sets_slots(event))


def _only_sets_slots(event: EditEvent) -> bool:
    edit = event.edit or {}
    return None not in edit.get("slots", {}).values() and not edit.get("options")
