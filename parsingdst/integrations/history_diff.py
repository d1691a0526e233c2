"""Compare an event log with a message history: which messages are new, and which were edited or deleted.

Deleting messages rolls the state back, and trimming them does not. A trimmed history has lost a prefix, perhaps except
for its first user message, so a message counts as deleted only if the one directly before it is still there.
"""

from collections.abc import Sequence
from typing import NamedTuple

from parsingdst.dialogue.turn import compute_checksum
from parsingdst.integrations.event_log import EventLog, MessageEvent
from parsingdst.integrations.message_history import MessageExchange


class HistoryDiff(NamedTuple):
    first_new_exchange: int
    """The index of the first exchange that the valid events do not cover."""
    first_invalid_event: int | None = None
    """The index of the first event that the history no longer supports."""
    is_unrecoverable: bool = False
    """Whether a message changed for which there is no earlier snapshot."""
    has_last_message: bool = True
    """Whether the history contains the last logged user message."""


class _Match(NamedTuple):
    exchange_index: int
    by_id: bool


def diff_history(log: EventLog, exchanges: Sequence[MessageExchange], *, is_whole_thread: bool) -> HistoryDiff:
    """Return how `exchanges` differs from `log`, and update the ids of messages that were sent again with new ones.

    Args:
        log: The events that were logged from an earlier version of the history.
        exchanges: The current history.
        is_whole_thread: Whether the history is a checkpointed thread that no summary has replaced.
    """
    messages = log.get_messages()
    matches = _match_messages(messages, exchanges)
    if messages and not any(matches) and _is_first_message_replaced(log, exchanges, is_whole_thread):
        return HistoryDiff(0, log.events.index(messages[0]))
    next_index, is_unrecoverable = 0, False
    for ordinal, (event, match) in enumerate(zip(messages, matches, strict=True)):
        previous, previous_match = (messages[ordinal - 1], matches[ordinal - 1]) if ordinal else (None, None)
        is_adjacent = previous is None or previous.number + 1 == event.number
        if match:
            has_gap = bool(previous_match) and not is_adjacent and not log.is_trimmed
            is_changed = match.by_id and _is_edited(event, exchanges[match.exchange_index], has_gap)
        else:
            is_changed = not event.is_trimmed and _is_deleted(event, previous_match, exchanges)
        if is_changed:
            snapshot = previous.snapshot or previous.now if previous else log.initial_snapshot
            if snapshot and (is_adjacent or previous_match):
                return HistoryDiff(next_index, log.events.index(event))
            is_unrecoverable = True
        if match:
            next_index = match.exchange_index + 1
            _refresh_event(event, exchanges[match.exchange_index])
        else:
            event.is_trimmed = True
    has_last_message = not matches or matches[-1] is not None
    invalid_event = _find_regenerated_event(log, exchanges[next_index]) if messages and has_last_message else None
    return HistoryDiff(next_index, invalid_event, is_unrecoverable, has_last_message)


def _match_messages(messages: Sequence[MessageEvent], exchanges: Sequence[MessageExchange]) -> list[_Match | None]:
    user_exchanges = list(enumerate(exchanges[:-1]))
    by_id = {exchange.message_id: _Match(index, True) for index, exchange in user_exchanges if exchange.message_id}
    by_checksum: dict[int | None, _Match] = {}
    if len(user_exchanges) > 1 or not by_id:  # A caller that sends only the newest message may send "yes" twice.
        by_checksum = {exchange.history_checksum: _Match(index, False) for index, exchange in user_exchanges}
    return [by_id.get(event.message_id or "") or by_checksum.get(event.history_checksum) for event in messages]


def _is_first_message_replaced(log: EventLog, exchanges: Sequence[MessageExchange], is_whole_thread: bool) -> bool:
    """Return whether a history that has none of the logged messages is an edit of the first, and not a later part."""
    first, *others = log.get_messages()
    if log.is_trimmed or first.is_trimmed:
        return False
    if not others:
        return is_whole_thread and exchanges[0].system is None
    return (
        all(
            event.number < len(exchanges)
            and compute_checksum(exchanges[event.number].user or "") == event.text_checksum
            for event in others
        )
        and len(exchanges) > 2
    )


def _is_edited(event: MessageEvent, exchange: MessageExchange, check_earlier_messages: bool) -> bool:
    return (
        event.text_checksum not in (None, compute_checksum(exchange.user or ""))
        or (event.reply_id == exchange.reply_id is not None and event.reply_checksum != exchange.reply_checksum)
        or (check_earlier_messages and event.user_history_checksum != exchange.user_history_checksum)
    )


def _is_deleted(event: MessageEvent, previous_match: _Match | None, exchanges: Sequence[MessageExchange]) -> bool:
    if previous_match is None:
        return event.reply_id is not None and event.reply_id == exchanges[0].reply_id
    if previous_match != _Match(0, by_id=True) or len(exchanges) == 2:
        return True
    return event.reply_id in (None, exchanges[1].reply_id)  # Otherwise trimming kept only the first message.


def _refresh_event(event: MessageEvent, exchange: MessageExchange) -> None:
    event.message_id, event.text_checksum = exchange.message_id, compute_checksum(exchange.user or "")
    event.reply_id, event.reply_checksum = exchange.reply_id, exchange.reply_checksum
    event.user_history_checksum = exchange.user_history_checksum


def _find_regenerated_event(log: EventLog, exchange: MessageExchange) -> int | None:
    """Return the index of the first edit after the last message, if the reply and its tool calls were deleted."""
    edits = log.get_last_edits()
    call_ids = {result.call_id for result in exchange.tool_results}
    is_deleted = any(event.source == "result" and event.anchor_id not in call_ids for event in edits)
    last_message = log.get_messages()[-1]
    if is_deleted and exchange.system is None and last_message.snapshot and not last_message.is_trimmed:
        return len(log.events) - len(edits)
    return None
