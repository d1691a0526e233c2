"""Tracks a stream of dialogues on every core of this machine."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, aclosing, closing
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from parsingdst.batch.resume_store import ResumeStore
from parsingdst.batch.worker_pool import WorkerPool
from parsingdst.dialogue.readers import Dialogue

if TYPE_CHECKING:
    from parsingdst.batch.results import TrackedTurn
    from parsingdst.batch.settings import TrackerSettings

_MIN_TURNS_FOR_WORKERS = 200  # fewer turns are finished before a worker has started


class LocalRun:
    """A context manager that owns the worker processes. Create it before importing LangChain, to overlap the imports.

    Args:
        dialogues: The input, including invalid dialogues.
        workers: The number of processes. By default one for each core, or one for a small input.
        concurrency: The limit on concurrent turns, and so on concurrent model calls, over all processes.
    """

    def __init__(self, dialogues: Iterable[Dialogue], workers: int | None, concurrency: int | None) -> None:
        self._dialogues, is_large = _peek_size(iter(dialogues))
        self._core_count = os.process_cpu_count() or 1
        self._workers, self._concurrency = workers if workers is not None or is_large else 1, concurrency
        self._pool = WorkerPool()

    def __enter__(self) -> Self:
        # Only the settings show how many processes are useful, but a second one nearly always is.
        self._pool.start_workers(min(2, self._workers or self._core_count, self._concurrency or 2))
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def track_dialogues(
        self,
        settings: TrackerSettings,
        on_turn: Callable[[TrackedTurn], None],
        default_now: datetime,
        resume_directory: Path | None = None,
    ) -> None:
        """Call `on_turn` with each turn, in input order."""
        coroutine = self._track_dialogues(settings, on_turn, default_now, resume_directory)
        if _has_running_loop():  # as in a notebook
            with ThreadPoolExecutor(1) as executor:
                executor.submit(asyncio.run, coroutine).result()
        else:
            asyncio.run(coroutine)

    async def _track_dialogues(
        self,
        settings: TrackerSettings,
        on_turn: Callable[[TrackedTurn], None],
        default_now: datetime,
        resume_directory: Path | None,
    ) -> None:
        from parsingdst.batch.dialogue_tracking import TrackTurn, track_or_reuse_turn
        from parsingdst.batch.results import iter_tracked_turns
        from parsingdst.graph.concurrency import map_ordered

        process_count, concurrency = settings.plan_workers(self._core_count, self._workers, self._concurrency)
        with ExitStack() as stack:
            store = stack.enter_context(closing(ResumeStore(resume_directory))) if resume_directory else None
            stack.callback(self._pool.close)
            self._pool.configure_workers(
                process_count, settings, resume_directory, settings.create_turn_function(store)
            )
            track: TrackTurn = self._pool.track_turn
            if store and (code_hash := settings.compute_code_hash()):
                track = partial(track_or_reuse_turn, track, store, code_hash)
            iter_turns = partial(iter_tracked_turns, track, settings.schema, default_now)
            async with aclosing(map_ordered(iter_turns, self._dialogues, concurrency)) as turns:
                async for turn in turns:
                    on_turn(turn)


def _peek_size(dialogues: Iterator[Dialogue]) -> tuple[Iterator[Dialogue], bool]:
    """Return the same dialogues, and whether they are enough work for several processes."""
    head, turn_count = [], 0
    for dialogue in dialogues:
        head.append(dialogue)
        turn_count += len(dialogue.exchanges) or 1
        if turn_count >= _MIN_TURNS_FOR_WORKERS and len(head) > 1:
            return chain(head, dialogues), True
    return iter(head), False


def _has_running_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
