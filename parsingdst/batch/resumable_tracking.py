"""Tracks a list of dialogues in one process, and resumes from the journals of an interrupted run."""

from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import aclosing, closing
from datetime import datetime
from functools import partial
from pathlib import Path

from parsingdst.batch.call_cache import CallCache
from parsingdst.batch.dialogue_tracking import RecordedActs, TurnRecord, track_dialogue, track_or_reuse_turn, track_turn
from parsingdst.batch.resume_store import ResumeStore
from parsingdst.dialogue.readers import Dialogue
from parsingdst.graph.concurrency import map_ordered
from parsingdst.graph.tracker import Tracker


class ResumableRunner:
    """Tracks dialogues, and journals each model call, with its prompt, and each turn as it finishes.

    Args:
        get_tracker: Returns the tracker for a dialogue. Its chat clients must be wrapped in `RecordingClient`.
        directory: The directory of the two journals.
        code_hash: Journaled turns with another hash are tracked again, on cached calls. None matches no turn.
        default_now: The time of exchanges that have no timestamp. Pass the same value when resuming.
        recorded_acts: For each dialogue id, the acts that replace the parser in each turn.
    """

    def __init__(
        self,
        get_tracker: Callable[[Dialogue], Tracker],
        directory: Path,
        *,
        code_hash: str | None,
        default_now: datetime,
        recorded_acts: Mapping[str, Sequence[RecordedActs]] | None = None,
    ) -> None:
        self._get_tracker, self._directory, self._code_hash = get_tracker, directory, code_hash
        self._default_now, self._recorded_acts = default_now, recorded_acts or {}

    async def track_dialogues(
        self, dialogues: Iterable[Dialogue], concurrency: int, on_turn: Callable[[], None]
    ) -> list[TurnRecord]:
        """Return every turn of `dialogues`, in input order. `on_turn` is called after each turn."""
        with closing(ResumeStore(self._directory)) as store:
            records = map_ordered(partial(self._track_dialogue, store, on_turn), dialogues, concurrency)
            async with aclosing(records):
                return [record async for record in records]

    async def _track_dialogue(
        self, store: ResumeStore, on_turn: Callable[[], None], dialogue: Dialogue
    ) -> AsyncIterator[TurnRecord]:
        track_new_turn = partial(track_turn, self._get_tracker(dialogue), CallCache(store))
        track = partial(track_or_reuse_turn, track_new_turn, store, self._code_hash)
        async for record in track_dialogue(
            track, dialogue, self._default_now, self._recorded_acts.get(dialogue.id, ())
        ):
            on_turn()
            yield record
