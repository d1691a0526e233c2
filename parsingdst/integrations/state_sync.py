"""Bring the dialogue keys of an agent's or a graph's state up to date with its messages and queued edits."""

import logging
from collections.abc import Callable, Collection, Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.types import Durability

from parsingdst.dialogue.edits import Edit
from parsingdst.dialogue.lifecycle import finalize_turn, start_turn
from parsingdst.dialogue.masking import mask_state
from parsingdst.dialogue.turn import Turn
from parsingdst.errors import ModelError
from parsingdst.graph.state import Json
from parsingdst.graph.tracker import Tracker
from parsingdst.integrations.event_log import EditEvent, EventLog, MessageEvent, create_snapshot
from parsingdst.integrations.history_diff import diff_history
from parsingdst.integrations.message_cursor import CURSOR_KEY, MessageCursor
from parsingdst.integrations.message_history import (
    MessageExchange,
    MessageHistory,
    ReplyRules,
    is_generated,
    is_user_message,
    iter_call_ids,
)
from parsingdst.nodes.serialize_context import UtteranceTooLongError, load_stored_turn
from parsingdst.parsers.base import PARSE_FAILED, PARSE_UNREADABLE

_logger = logging.getLogger("parsingdst")

_GRAPH_CONFIG: RunnableConfig = {"recursion_limit": 1000}  # Otherwise the parent graph's limit is inherited.
_MAX_FAILURE_COUNT = 3  # After this many runs, a message is skipped if the parser can read a later one.
_MAX_FAILURE_IDS = 8


class _Failure(NamedTuple):
    error: str
    is_permanent: bool = False


type _Steps[Result] = Generator[Json, Turn | _Failure, Result]
"""Yields inputs of the tracker's graph and receives their outcomes, so that sync and async callers share the logic."""


@dataclass(frozen=True)
class SyncContext:
    """What the caller knows beyond the state's dialogue keys."""

    messages: list[BaseMessage]
    tool_domains: Mapping[str, str] = field(default_factory=dict)
    """The domain that each tool's success completes."""
    tool_only_domains: Collection[str] = ()
    """The domains that the assistant's words cannot complete."""
    guarded_domains: Collection[str] = ()
    """The domains whose tool must not run again merely because its result was deleted."""
    reply_rules: ReplyRules = field(default_factory=ReplyRules)
    history: MessageHistory = field(default_factory=MessageHistory)
    trimmed_ids: Collection[str] = ()
    """The ids of the `messages` that middleware has removed from the state during this run."""
    withheld_ids: Collection[str] = ()
    """The ids of the `messages` whose text must not be read, because they were trimmed before redaction."""
    is_thread: bool = False
    """Whether a checkpointer stores the messages, so that the caller cannot have sent only the newest."""
    reads_user_messages: bool = True
    prepares_reply: bool = True


class StateSynchronizer:
    """One pass over a state. Its result is the state update, which is empty if nothing changed."""

    def __init__(
        self, tracker: Tracker, state: Mapping[str, Any], context: SyncContext, emit_event: Callable[[Json], None]
    ) -> None:
        self._graph, self._schema = tracker.graph, tracker.schema
        self._state, self._context, self._emit_event = state, context, emit_event
        self._turn = self._stored_turn = self._emitted_turn = load_stored_turn(state, "dialogue_turn")
        self._next_turn = self._stored_next_turn = load_stored_turn(state, "dialogue_next")
        if not (self._turn and self._next_turn) or self._turn.prepared or self._next_turn.turn != self._turn.turn + 1:
            self._next_turn = None  # The application has replaced the turn that it was prepared from.
        self._cursor = MessageCursor.from_turn(self._turn)
        self._log = EventLog.load(state.get("dialogue_history"), self._turn)
        self._update: Json = {}
        if self._cursor.pending_count and not self._log.get_messages(self._log.position):
            self._mark_unverified()  # Without `dialogue_history`, only the history can supply the pending messages.

    def synchronize_state(self) -> Json:
        """Track the unprocessed messages, apply the queued edits, and return the state update."""
        steps = self._run_steps()
        with suppress(StopIteration):
            graph_input = next(steps)
            while True:
                graph_input = steps.send(self._invoke_graph(graph_input))
        return self._update

    async def asynchronize_state(self) -> Json:
        """The async variant of `synchronize_state`."""
        steps = self._run_steps()
        with suppress(StopIteration):
            graph_input = next(steps)
            while True:
                graph_input = steps.send(await self._ainvoke_graph(graph_input))
        return self._update

    def _invoke_graph(self, graph_input: Any) -> Turn | _Failure:
        try:
            return _read_outcome(self._graph.invoke(graph_input, _GRAPH_CONFIG, durability=_get_durability()))
        except (ModelError, UtteranceTooLongError) as error:
            return _Failure(str(error), isinstance(error, UtteranceTooLongError))

    async def _ainvoke_graph(self, graph_input: Any) -> Turn | _Failure:
        try:
            return _read_outcome(await self._graph.ainvoke(graph_input, _GRAPH_CONFIG, durability=_get_durability()))
        except (ModelError, UtteranceTooLongError) as error:
            return _Failure(str(error), isinstance(error, UtteranceTooLongError))

    def _run_steps(self) -> _Steps[None]:
        context, edits = self._context, self._read_edits()
        failure_ids = list(dict.fromkeys([*self._cursor.failure_ids, *context.reply_rules.failure_ids]))
        self._cursor.failure_ids = failure_ids[-_MAX_FAILURE_IDS:]
        exchanges = context.history.get_exchanges(
            context.messages, replace(context.reply_rules, failure_ids=failure_ids)
        )
        completions, event_count = self._log.count_completions(), len(self._log.events)
        exchanges = self._reconcile_history(exchanges)
        is_rolled_back = len(self._log.events) < event_count
        has_new_messages = len(exchanges) > 1
        if has_new_messages and not context.reads_user_messages:
            return
        self._log.append_events(exchanges, edits, context.tool_domains)
        deleted_domains = self._pop_deleted_calls()
        if is_rolled_back or deleted_domains:
            self._record_rolled_back_calls(deleted_domains.union(completions - self._log.count_completions()))
        # A failed message is retried once for each run, not at each model call of the run.
        starts_run = context.reads_user_messages and bool(context.messages) and is_user_message(context.messages[-1])
        if has_new_messages or starts_run or not self._cursor.pending_count:
            yield from self._process_events()
        if context.prepares_reply and exchanges[-1].system and self._log.position == len(self._log.events):
            yield from self._prepare_next_turn(exchanges[-1])
        self._build_update()

    def _read_edits(self) -> list[Edit]:
        """Return the queued edits, preceded by one for a `dialogue_state` that the application has overwritten."""
        edits = [Edit.from_data(edit) for edit in self._state.get("dialogue_edits") or []]
        turn, written_state = self._turn or Turn(), self._state.get("dialogue_state")
        # `dialogue_state` is merely out of date when the application has supplied a turn from a `Tracker`.
        is_outdated = self._turn is not None and (CURSOR_KEY not in turn.notes or (turn.prepared and turn.changes))
        if written_state in (None, turn.state) or is_outdated:
            return edits
        return [Edit.from_states(turn.state, written_state), *edits]

    def _reconcile_history(self, exchanges: list[MessageExchange]) -> list[MessageExchange]:
        """Roll back what the history no longer supports, and return the exchanges that are not in the log."""
        is_whole_thread = self._context.is_thread and not any(map(is_generated, self._context.messages[:2]))
        diff = diff_history(self._log, exchanges, is_whole_thread=is_whole_thread)
        while diff.first_invalid_event is not None:
            if restored := self._log.discard_events(diff.first_invalid_event):
                snapshot, self._cursor.unverified_domains = restored
                self._cursor.pending_count, self._next_turn = 0, None
                self._turn = self._emitted_turn = Turn.model_validate(snapshot)
            diff = diff_history(self._log, exchanges, is_whole_thread=False)
        first, *others = exchanges[diff.first_new_exchange :]
        if diff.is_unrecoverable:
            self._mark_unverified()
        if self._turn is not self._stored_turn and not others:
            self._emit_turn(always=True)
        if self._next_turn and not self._next_turn.matches_system_text(first.system):
            prepared_text = self._next_turn.system_text or ""
            if not diff.has_last_message and prepared_text.endswith(first.system or ""):
                first = first._replace(system=prepared_text)  # The reply was trimmed, in whole or in part.
            else:
                self._next_turn = None
        return [first, *others]

    def _pop_deleted_calls(self) -> set[str]:
        """Return the domains of the issued calls that were deleted before their results were logged."""
        calls, self._cursor.issued_calls = self._cursor.issued_calls, {}
        call_ids = set(iter_call_ids(self._context.messages)) if calls else set()
        return {domain for call_id, domain in calls.items() if call_id not in call_ids}

    def _record_rolled_back_calls(self, domains: set[str]) -> None:
        """Record that the tools of `domains` may have run, although the history no longer has their results."""
        names = {*self._cursor.rolled_back_calls, *domains.intersection(self._context.guarded_domains)}
        last_number = max((event.number for event in self._log.get_messages()), default=-1)
        self._cursor.rolled_back_calls = dict.fromkeys(sorted(names), last_number)

    def _process_events(self) -> _Steps[None]:
        """Process the logged events in order, and stop at a message that must be retried."""
        log = self._log
        if self._cursor.pending_count and self._turn:
            self._turn = self._turn.replace(prepared=True, error=None)
        while log.position < len(log.events):
            event = log.events[log.position]
            if isinstance(event, EditEvent):
                self._apply_edit(event)
            elif not (yield from self._process_message(event)):
                return
            log.position += 1
        self._emit_turn()

    def _apply_edit(self, event: EditEvent) -> None:
        """Apply the application's edit to the turn of the message that follows it, and any other to the last turn."""
        if event.edit is None:
            return
        later_events = self._log.events[self._log.position :]
        message = next((later for later in later_events if isinstance(later, MessageEvent)), None)
        now = datetime.fromisoformat(message.now) if message and message.now else self._get_current_time()
        edit, last_turn = Edit.from_data(event.edit), self._turn or Turn(prepared=True)
        if message and event.source == "application":
            self._next_turn = edit.apply_to(self._next_turn or last_turn, self._schema, now)
        else:
            turn = edit.apply_to(last_turn.replace(prepared=True), self._schema, now)
            self._turn, self._next_turn = turn.replace(prepared=last_turn.prepared, error=last_turn.error), None
            self._verify_domains(self._turn, ())

    def _process_message(self, event: MessageEvent) -> _Steps[bool]:
        """Track or skip the message of `event`. Return False if it must be retried."""
        self._emit_turn()
        if event.message_id in self._context.withheld_ids:
            outcome: Turn | _Failure = _Failure("the message was removed before it could be redacted", True)
        else:
            outcome = yield from self._track_message(event)
        is_processed = True
        if isinstance(outcome, _Failure):
            _logger.warning("a user message was not tracked: %s", outcome.error)
            event.failure_count += 1
            is_processed = outcome.is_permanent or (yield from self._is_unreadable(event))
            outcome = self._build_failed_turn(outcome)
        self._turn, self._next_turn = outcome, None
        if is_processed:
            if outcome.error:
                self._mark_unverified()
            event.user = event.system = event.now = None
            event.snapshot, event.unverified_domains = create_snapshot(outcome), self._cursor.unverified_domains
        self._emit_turn(always=True)
        return is_processed

    def _build_failed_turn(self, failure: _Failure) -> Turn:
        """Return the turn of a message that was not tracked. Marking it as `prepared` again allows a retry."""
        pending = start_turn(self._next_turn or self._turn, self._schema, self._get_current_time())
        # The message may have changed any value, so no confirmation stands.
        pending = pending.replace(
            status={name: status for name, status in pending.status.items() if status != "confirmed"}
        )
        parsers = pending.parsers | {"user": PARSE_UNREADABLE if failure.is_permanent else PARSE_FAILED}
        return finalize_turn(pending, self._schema).replace(prepared=False, error=failure.error, parsers=parsers)

    def _track_message(self, event: MessageEvent) -> _Steps[Turn | _Failure]:
        previous = self._next_turn or self._turn
        graph_input: Json = {"user": event.user, "system": event.system, "now": event.now}
        is_reply_lost = False
        if event.system and not _is_prepared(previous, event.system):
            prepared = yield from self._parse_reply(previous, event.system, event.now)
            if isinstance(prepared, Turn):
                previous = self._next_turn = prepared
            else:  # The reply may have withdrawn any offer, except those that the application has just made.
                is_reply_lost, graph_input["system_acts"] = True, {}
                if previous:
                    offers = {
                        name: options for name, options in previous.offers.items() if name in previous.muted_domains
                    }
                    previous = previous.replace(offers=offers)
        outcome = yield graph_input | {"dialogue_turn": previous and previous.model_dump()}
        if isinstance(outcome, Turn):
            if is_reply_lost:
                self._mark_unverified()
            acts = outcome.user_acts
            self._verify_domains(outcome, [*acts.request, *acts.add, *acts.remove, *acts.withdraw] if acts else ())
            self._cursor.rolled_back_calls = {
                domain: number
                for domain, number in self._cursor.rolled_back_calls.items()
                if event.number <= number or not _is_just_confirmed(outcome, domain)
            }
        return outcome

    def _is_unreadable(self, event: MessageEvent) -> _Steps[bool]:
        """Return whether the message itself causes its failures, in which case it must not block later messages."""
        latest = self._log.get_messages()[-1]
        if event.failure_count < _MAX_FAILURE_COUNT or latest is event:
            return False
        return isinstance((yield {"user": latest.user, "now": latest.now}), Turn)

    def _parse_reply(self, previous: Turn | None, text: str, now: str | None) -> _Steps[Turn | _Failure]:
        """Run the system half of the turn after `previous`."""
        graph_input = {"system": text, "now": now, "dialogue_turn": previous and previous.model_dump()}
        outcome = yield graph_input
        if isinstance(outcome, Turn) and (acts := outcome.system_acts):
            done = [domain for domain in acts.done if domain not in self._context.tool_only_domains]
            status = previous.status if previous else {}
            if any(domain not in done and status.get(domain) != "completed" for domain in acts.done):
                outcome = yield graph_input | {"system_acts": acts.to_dict() | {"done": done}}
        if isinstance(outcome, _Failure):
            _logger.warning("an assistant message was not parsed: %s", outcome.error)
        return outcome

    def _prepare_next_turn(self, exchange: MessageExchange) -> _Steps[None]:
        previous = self._next_turn or self._turn
        if exchange.system and not _is_prepared(previous, exchange.system):
            now = exchange.now.isoformat() if exchange.now else None
            outcome = yield from self._parse_reply(previous, exchange.system, now)
            if isinstance(outcome, _Failure):
                return
            if self._turn is None or self._turn.prepared:  # The assistant spoke first.
                self._turn = outcome
            else:  # A separate key, so that `dialogue_turn` still shows what the last user message changed.
                self._next_turn = outcome

    def _get_current_time(self) -> datetime:
        """Return the current time, in the UTC offset of the last message if there is one."""
        offset = self._turn.utc_offset if self._turn else None
        return datetime.now().astimezone(None if offset is None else timezone(timedelta(seconds=offset)))

    def _mark_unverified(self) -> None:
        turn = self._turn or Turn()
        domains = [domain for domain in turn.state if turn.status.get(domain) != "completed"]
        self._cursor.unverified_domains = list(dict.fromkeys([*self._cursor.unverified_domains, *domains]))

    def _verify_domains(self, turn: Turn, restated_domains: Collection[str]) -> None:
        """Remove from the unverified domains those that are restated, just confirmed, completed or empty."""
        self._cursor.unverified_domains = [
            domain
            for domain in self._cursor.unverified_domains
            if domain in turn.state
            and domain not in restated_domains
            and turn.status.get(domain) != "completed"
            and not _is_just_confirmed(turn, domain)
        ]

    def _emit_turn(self, *, always: bool = False) -> None:
        """Emit the current turn with its unreported changes and refusals, if there are any or the status changed."""
        if (turn := self._turn) is None:
            return
        emitted = self._emitted_turn if self._emitted_turn and self._emitted_turn.turn == turn.turn else Turn()
        delta = turn.replace(changes=turn.changes[len(emitted.changes) :], refused=turn.refused[len(emitted.refused) :])
        if always or delta.changes or delta.refused or (turn.status, turn.offers) != (emitted.status, emitted.offers):
            record = delta.replace(state=mask_state(turn.state, self._schema)).to_record("")
            self._emit_event({"dialogue": {key: value for key, value in record.items() if key != "id"}})
        self._emitted_turn = turn

    def _build_update(self) -> None:
        log, update = self._log, self._update
        for event in log.get_messages():
            event.is_trimmed |= event.message_id in self._context.trimmed_ids
        log.is_trimmed |= bool(self._context.trimmed_ids)
        log.drop_old_events()
        if self._turn:
            cursor = log.update_cursor(self._cursor).model_dump(exclude_defaults=True)
            turn = self._turn.replace(notes=self._turn.notes | {CURSOR_KEY: cursor})
            if turn != self._stored_turn:
                update["dialogue_turn"] = turn.model_dump()
            if (history := log.model_dump(exclude_defaults=True)) != self._state.get("dialogue_history"):
                update["dialogue_history"] = history
        state = self._turn.model_dump(include={"state"})["state"] if self._turn else {}
        if "dialogue_turn" in update or state != self._state.get("dialogue_state"):
            update["dialogue_state"] = state
        if "dialogue_turn" in update or self._next_turn is not self._stored_next_turn:
            update["dialogue_next"] = self._next_turn and self._next_turn.model_dump()
        if self._state.get("dialogue_edits"):
            update["dialogue_edits"] = []


def _get_durability() -> Durability | None:
    """Return the durability under which the tracker's graph saves a checkpoint only if it is interrupted."""
    return "exit" if ensure_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER) else None


def _read_outcome(output: Mapping[str, Any]) -> Turn | _Failure:
    turn = Turn.model_validate(output["dialogue_turn"])
    return turn if turn.error is None else _Failure(turn.error, turn.parsers.get("user") == PARSE_UNREADABLE)


def _is_just_confirmed(turn: Turn, domain: str) -> bool:
    return turn.status.get(domain) == "confirmed" and turn.user_acts is not None and domain in turn.user_acts.confirm


def _is_prepared(turn: Turn | None, system_text: str) -> bool:
    return (
        turn is not None and turn.prepared and turn.filtered_acts is not None and turn.matches_system_text(system_text)
    )
