"""Worker processes that each track single turns. This module is light, so they can start during the slow imports.

`multiprocessing` is not used because it would run the caller's main module again, and its pools cannot run several
tasks at a time in one process. Messages are pickles on the worker's standard input and output.
"""

from __future__ import annotations

import asyncio
import itertools
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parsingdst.batch.dialogue_tracking import TrackTurn, TurnRecord, TurnRequest
    from parsingdst.batch.settings import TrackerSettings


def send_message(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def forward_messages(stream: IO[bytes], loop: asyncio.AbstractEventLoop, handle: Callable[[Any], object]) -> None:
    """Call `handle` in `loop` with each message, until `stream` ends or `loop` is closed."""
    with suppress(EOFError, pickle.UnpicklingError, RuntimeError, ValueError):
        while True:
            loop.call_soon_threadsafe(handle, pickle.load(stream))


class WorkerPool:
    """Sends each turn to the least busy process. The calling process is one of them, so no turn waits for a start."""

    def __init__(self) -> None:
        self._workers: list[_Worker] = []
        self._track_locally: TrackTurn
        self._local_load = 0

    def start_workers(self, process_count: int) -> None:
        """Start workers until there are `process_count` processes, counting this one."""
        self._workers += [_Worker() for _ in range(process_count - 1 - len(self._workers))]

    def configure_workers(
        self, process_count: int, settings: TrackerSettings, directory: Path | None, track_locally: TrackTurn
    ) -> None:
        """Set the number of processes, and send them their settings. Call this in the event loop."""
        self._track_locally = track_locally
        self.start_workers(process_count)
        while len(self._workers) >= process_count:
            self._workers.pop().close()
        if self._workers:
            import cloudpickle

            try:
                payload = cloudpickle.dumps((settings, directory))
            except TypeError, pickle.PicklingError:  # a chat model object has locks and connections
                self.close()
                return
            for worker in self._workers:
                worker.connect(payload)

    async def track_turn(self, request: TurnRequest) -> TurnRecord:
        worker = min((worker for worker in self._workers if worker.is_ready), key=_get_load, default=None)
        if worker and _get_load(worker) <= self._local_load and (record := await worker.track_turn(request)):
            return record
        self._local_load += 1  # also for the turns of a worker that was terminated
        try:
            return await self._track_locally(request)
        finally:
            self._local_load -= 1

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()


def _get_load(worker: _Worker) -> int:
    return len(worker.pending_turns)


class _Worker:
    def __init__(self) -> None:
        self.is_ready = False
        self.pending_turns: dict[int, asyncio.Future[TurnRecord | None]] = {}
        self._request_ids = itertools.count()
        self._thread: threading.Thread | None = None
        # In its own session, the worker gets no Ctrl-C. It exits when its input closes, even if this process is killed.
        self._process: subprocess.Popen[bytes] = subprocess.Popen(
            [sys.executable, "-P", "-m", "parsingdst.batch.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)},
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def connect(self, payload: bytes) -> None:
        loop = asyncio.get_running_loop()

        def exchange_messages() -> None:
            with suppress(OSError, RuntimeError):
                send_message(self._input, payload)  # blocks until the worker has finished its imports
                forward_messages(self._output, loop, self._handle_message)
                loop.call_soon_threadsafe(self._handle_exit)

        self._thread = threading.Thread(target=exchange_messages, daemon=True)
        self._thread.start()

    async def track_turn(self, request: TurnRequest) -> TurnRecord | None:
        """Return None if the worker exits first."""
        request_id = next(self._request_ids)
        future = self.pending_turns[request_id] = asyncio.Future["TurnRecord | None"]()
        with suppress(OSError):  # `_handle_exit` follows
            send_message(self._input, (request_id, request))
        return await future

    def close(self) -> None:
        self._process.kill()
        if self._thread:
            self._thread.join()
        with suppress(OSError), self._process:
            pass  # closes the pipes and reaps the process

    def _handle_message(self, message: tuple[int | None, Any]) -> None:
        request_id, outcome = message
        if request_id is None:
            self.is_ready = True
        elif not (future := self.pending_turns.pop(request_id)).done():
            (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)

    def _handle_exit(self) -> None:
        self.is_ready = False
        for request_id in list(self.pending_turns):
            self._handle_message((request_id, None))
