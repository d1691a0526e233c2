"""The main module of a worker process of `WorkerPool`."""

import asyncio
import gc
import os
import pickle
import sys
import threading
from typing import IO

import parsingdst.batch.settings  # noqa: F401  (the slow imports overlap with those of the parent process)
from parsingdst.batch.dialogue_tracking import TurnRecord, TurnRequest
from parsingdst.batch.resume_store import ResumeStore
from parsingdst.batch.worker_pool import forward_messages, send_message
from parsingdst.errors import ParsingDSTError


async def serve_requests(requests: IO[bytes], responses: IO[bytes]) -> None:
    settings, directory = pickle.loads(pickle.load(requests))
    track_turn = settings.create_turn_function(directory and ResumeStore(directory, is_worker=True))
    loop, tasks = asyncio.get_running_loop(), set[asyncio.Task[None]]()

    async def answer_request(request_id: int, request: TurnRequest) -> None:
        outcome: TurnRecord | Exception | None
        try:
            outcome = await track_turn(request)
        except ParsingDSTError as error:
            outcome = error
        except Exception:
            outcome = None  # the parent repeats the turn, which gives the error its own traceback
        try:
            send_message(responses, (request_id, outcome))
        except Exception:
            os._exit(1)

    def start_task(message: tuple[int, TurnRequest]) -> None:
        tasks.add(task := loop.create_task(answer_request(*message)))
        task.add_done_callback(tasks.discard)

    def read_requests() -> None:
        try:
            forward_messages(requests, loop, start_task)
        finally:
            os._exit(0)  # the parent has exited, so nobody needs the calls in progress

    gc.freeze()
    send_message(responses, (None, None))
    threading.Thread(target=read_requests, daemon=True).start()
    await loop.create_future()


def main() -> None:
    gc.set_threshold(50_000)
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a module prints must not corrupt the responses
    try:
        asyncio.run(serve_requests(sys.stdin.buffer, responses))
    except EOFError, BrokenPipeError:  # the parent exited while this process was starting
        os._exit(0)


if __name__ == "__main__":
    main()
