import asyncio
import os
import signal
from contextlib import closing
from datetime import datetime

import pytest

from parsingdst import InputError, Module
from parsingdst.batch.dialogue_tracking import TurnRequest
from parsingdst.batch.settings import TrackerSettings
from parsingdst.batch.worker_pool import WorkerPool
from tests.batch.helpers import SCHEMA, AssignmentParser, record_process_id

REQUEST = TurnRequest("d", 0, "guests=2", None, datetime(2027, 3, 1), None)


def test_worker_pool_shares_turns_and_survives_killed_worker():
    modules = [Module(record_process_id, after="update_from_user")]
    settings = TrackerSettings.from_arguments(SCHEMA, AssignmentParser(), modules=modules)

    async def get_process_ids(pool):
        records = await asyncio.gather(*(pool.track_turn(REQUEST) for _ in range(4)))
        assert all(record.result.state == {"order": {"guests": 2}} for record in records)
        return {record.result.notes["process_id"] for record in records}

    async def run_pool():
        with closing(WorkerPool()) as pool:
            pool.configure_workers(2, settings, None, settings.create_turn_function(None))
            async with asyncio.timeout(120):
                while len(process_ids := await get_process_ids(pool)) < 2:
                    await asyncio.sleep(0.1)
            [worker_id] = process_ids - {os.getpid()}
            os.kill(worker_id, signal.SIGKILL)
            assert await get_process_ids(pool) == {os.getpid()}

    asyncio.run(run_pool())


@pytest.mark.parametrize(
    ("model", "workers", "concurrency", "expected"),
    [(None, None, None, (16, 64)), ("x:y", None, None, (2, 8)), ("x:y", None, 200, (16, 200)), ("x:y", 4, 2, (2, 2))],
)
def test_plan_workers_applies_defaults(model, workers, concurrency, expected):
    assert TrackerSettings.from_arguments(SCHEMA, model).plan_workers(16, workers, concurrency) == expected


def test_plan_workers_rejects_zero():
    with pytest.raises(InputError, match="concurrency must be at least 1, got 0"):
        TrackerSettings.from_arguments(SCHEMA, None).plan_workers(2, None, 0)
