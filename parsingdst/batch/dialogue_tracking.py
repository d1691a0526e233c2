"""The per-dialogue code that `track`, `evaluate`, data frames and Ray all run."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import nullcontext
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel

from parsingdst.batch.call_cache import CallCache, CallRecorder
from parsingdst.batch.resume_store import ResumeStore
from parsingdst.dialogue.acts import SystemActs, UserActs
from parsingdst.dialogue.readers import Dialogue
from parsingdst.dialogue.turn import Turn
from parsingdst.file_io.json_lines import compute_hash
from parsingdst.graph.tracker import Tracker
from parsingdst.parsers.base import PARSE_FAILED, PARSE_UNREADABLE


class RecordedActs(NamedTuple):
    """The acts of one turn, which replace the parser, and the error of that turn if it failed."""

    system: SystemActs
    user: UserActs
    error: str | None


class TurnRequest(NamedTuple):
    """All input of one turn. It has no gold state, so that none can reach a tracker."""

    dialogue_id: str
    turn_index: int
    user: str
    system: str | None
    now: datetime
    previous: Turn | None
    acts: RecordedActs | None = None


class TurnRecord(BaseModel):
    """A finished turn and its cost: a line of `turns.jsonl`."""

    id: str
    code: str | None = None
    """The hash of the code and settings that tracked the turn. None if it is unknown."""
    key: str | None = None
    """The hash of `code` and the turn's input. None if a later run must not reuse the turn."""
    result: Turn
    calls: list[str]
    """Keys in `calls.jsonl`."""
    tokens: tuple[int, int] | None
    """Prompt and response tokens. None if the server reported no usage."""
    seconds: float


type TrackTurn = Callable[[TurnRequest], Awaitable[TurnRecord]]


async def track_dialogue(
    track: TrackTurn, dialogue: Dialogue, default_now: datetime, acts: Sequence[RecordedActs] = ()
) -> AsyncIterator[TurnRecord]:
    """Yield the turns of `dialogue`. Exchanges without a timestamp get `default_now`."""
    previous = None
    for index, exchange in enumerate(dialogue.exchanges):
        now, turn_acts = exchange.now or default_now, acts[index] if acts else None
        record = await track(TurnRequest(dialogue.id, index, exchange.user, exchange.system, now, previous, turn_acts))
        previous = record.result
        yield record


async def track_turn(tracker: Tracker, cache: CallCache | None, request: TurnRequest) -> TurnRecord:
    """Run one turn. With a `cache`, the chat clients of `tracker` must be wrapped in `RecordingClient`."""
    recorder = CallRecorder(cache, request.dialogue_id, request.turn_index) if cache else None
    arguments: dict[str, Any] = {"config": {"callbacks": [recorder]}} if recorder else {}
    if acts := request.acts:
        arguments = {"user_acts": acts.user, "system_acts": acts.system if request.system else None}
    start_time = time.perf_counter()
    with recorder.activate_recorder() if recorder else nullcontext():
        turn = await tracker.atrack(
            request.user, system=request.system, previous=request.previous, now=request.now, **arguments
        )
    if recorder and _has_failed_system_parse(turn):
        recorder.discard_request(0)
    if recorder and turn.error:
        recorder.discard_request(-1)
    if acts and acts.error:  # reproduce the failure of the recorded turn
        turn = turn.replace(error=acts.error, state=request.previous.state if request.previous else {}, changes=[])
    calls = recorder.used_calls if recorder else []
    return TurnRecord(
        id=request.dialogue_id,
        result=turn,
        calls=[call["call"] for call in calls],
        tokens=sum_tokens(call["tokens"] for call in calls),
        seconds=round(time.perf_counter() - start_time + (recorder.cached_seconds if recorder else 0), 4),
    )


async def track_or_reuse_turn(
    track: TrackTurn, store: ResumeStore, code_hash: str | None, request: TurnRequest
) -> TurnRecord:
    """Return the journaled turn for the same `request` and `code_hash`, or else call `track` and journal its result."""
    previous_json = request.previous and request.previous.model_dump_json()
    key = code_hash and compute_hash([code_hash, *request._replace(previous=None), previous_json], length=24)
    if key and (entry := store.get_entry(key)):
        return TurnRecord.model_validate(entry)
    record = await track(request)
    record.code, record.key = code_hash, None if get_turn_error(record.result) else key
    store.add_turn(record.model_dump(mode="json", exclude_defaults=True) | {"code": code_hash})
    return record


def get_turn_error(turn: Turn) -> str | None:
    """Return why either message of `turn` could not be parsed."""
    return turn.error or ("the assistant's message could not be parsed" if _has_failed_system_parse(turn) else None)


def sum_tokens(counts: Iterable[tuple[int, int] | None]) -> tuple[int, int] | None:
    """Return the total prompt and response tokens, or None if any of `counts` is None."""
    prompt_tokens = response_tokens = 0
    for count in counts:
        if count is None:
            return None
        prompt_tokens, response_tokens = prompt_tokens + count[0], response_tokens + count[1]
    return prompt_tokens, response_tokens


def _has_failed_system_parse(turn: Turn) -> bool:
    return turn.parsers.get("system") in (PARSE_FAILED, PARSE_UNREADABLE)
