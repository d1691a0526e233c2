"""Threads on SQLite and Postgres: restarts, two processes, a kill, and two messages at once."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from uuid import uuid4

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command

from examples import ordering_agent
from tests.integrations.helpers import THREAD, KeywordParser, build_agent, get_tool_results, open_saver


@pytest.fixture(params=["sqlite", "postgres"])
def address(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "threads.db")
    return os.environ.get("PARSINGDST_POSTGRES") or pytest.skip("PARSINGDST_POSTGRES is unset: see .ci/postgres")


@pytest.fixture
def saver(address):
    with open_saver(address) as opened:
        yield opened


@asynccontextmanager
async def open_async_saver(address):
    saver_class = AsyncPostgresSaver if address.startswith("postgres") else AsyncSqliteSaver
    async with saver_class.from_conn_string(address) as saver:
        await saver.setup()
        yield saver


def create_thread():
    return {"configurable": {"thread_id": str(uuid4())}}


@contextmanager
def start_worker(address):
    """Yield a function that runs one turn in another process, and kill that process on exit."""
    command = [sys.executable, "-m", "tests.integrations.worker", address]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send_message(text, reply, thread):
            print(json.dumps([text, reply, thread]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        try:
            yield send_message
        finally:
            process.kill()


def test_checkpointer_shared_by_two_processes_survives_a_kill(address, saver, parser):
    thread, app = create_thread(), build_agent(parser, "name=Oak?", checkpointer=saver)
    with start_worker(address) as send_message:
        send_message("area=north", "name=Elm?", thread)
        assert app.invoke({"messages": "yes"}, thread)["dialogue_state"] == {"hotel": {"area": "north", "name": "Elm"}}
        assert send_message("yes", "ok", thread) == {"hotel": {"area": "north", "name": "Oak"}}
        assert send_message("stars=4 hang", "ok", thread) == "hanging"
    assert app.get_state(thread).values["dialogue_state"] == {"hotel": {"area": "north", "name": "Oak"}}

    turn = app.invoke({"messages": "stay=2"}, thread)["dialogue_turn"]
    assert (turn["turn"], turn["state"]) == (4, {"hotel": {"area": "north", "name": "Oak", "stars": 4, "stay": 2}})
    assert parser.parsed["user"] == ["yes", "stars=4 hang", "stay=2"]


@pytest.mark.parametrize("crash_text", ["yes", "Booked."], ids=["the user's half", "preparing"])
@pytest.mark.parametrize("next_input", [None, {"messages": []}], ids=["resumed", "run afresh"])
def test_checkpointer_finishes_a_crashed_run_once(build_app, saver, parser, crash_text, next_input):
    def crash_parse(text):
        if text == crash_text:
            raise SystemError

    thread, crashing_app = (
        create_thread(),
        build_app(KeywordParser(before_parse=crash_parse), "name=Elm?", "Booked.", checkpointer=saver),
    )
    crashing_app.invoke({"messages": "area=north"}, thread)
    with pytest.raises(SystemError):
        crashing_app.invoke({"messages": "yes"}, thread)
    turn = build_app(parser, checkpointer=saver).invoke(next_input, thread)["dialogue_turn"]
    assert (turn["turn"], turn["state"]) == (1, {"hotel": {"area": "north", "name": "Elm"}})
    assert parser.parsed["user"] == (["yes"] if crash_text == "yes" else [])


def test_checkpointer_continues_an_async_thread_after_a_restart(build_app, address, parser):
    thread = create_thread()

    async def restart_and_send(text):
        async with open_async_saver(address) as saver:
            return await build_app(parser, "name=Elm?", checkpointer=saver).ainvoke({"messages": text}, thread)

    asyncio.run(restart_and_send("area=north"))
    assert asyncio.run(restart_and_send("yes"))["dialogue_state"] == {"hotel": {"area": "north", "name": "Elm"}}


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_checkpointer_keeps_the_last_of_two_concurrent_runs(build_app, saver, parser, durability):
    thread, started, fast_run_finished = create_thread(), threading.Event(), threading.Event()

    def block_parse(text):
        started.set()
        assert fast_run_finished.wait(30)

    fast_app, slow_app = (
        build_app(parser, checkpointer=saver),
        build_app(KeywordParser(before_parse=block_parse), checkpointer=saver),
    )
    fast_app.invoke({"messages": "area=north"}, thread)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(slow_app.invoke, {"messages": "stars=4"}, thread, durability=durability)
        assert started.wait(30)
        assert (
            fast_app.invoke({"messages": "stay=2"}, thread, durability=durability)["dialogue_state"]["hotel"]["stay"]
            == 2
        )
        fast_run_finished.set()
        running.result()

    result = fast_app.invoke({"messages": "Thanks."}, thread)
    assert [message.text for message in result["messages"] if message.type == "human"] == [
        "area=north",
        "stars=4",
        "Thanks.",
    ]
    assert (result["dialogue_turn"]["turn"], result["dialogue_state"]) == (2, {"hotel": {"area": "north", "stars": 4}})


def test_checkpoint_size_is_bounded(build_app, parser):
    def measure_size(turns):
        saver = InMemorySaver()
        history = [message for _ in range(turns) for message in (AIMessage("name=Elm?"), HumanMessage("stay=2"))]
        result = build_app(parser, checkpointer=saver).invoke({"messages": history}, THREAD, durability="sync")
        assert {saved.config["configurable"]["checkpoint_ns"] for saved in saver.list(THREAD)} == {""}
        return len(json.dumps({key: value for key, value in result.items() if key != "messages"}))

    assert abs(measure_size(80) - measure_size(20)) < 60  # the digits of the checksums


@pytest.mark.parametrize("address", ["postgres"], indirect=True)
@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_ordering_agent_runs_two_reviewed_orders_across_restarts(address, durability, is_async):
    user_messages, model, parser = ordering_agent.build_script()
    review = HumanInTheLoopMiddleware({"place_order": True})
    thread = create_thread()

    def restart_agent(saver):
        return ordering_agent.build_agent(model, parser, saver, middleware=[review])

    async def arun_once(run_input):
        async with open_async_saver(address) as saver:
            return await restart_agent(saver).ainvoke(run_input, thread, durability=durability)

    def run_once(run_input):
        if is_async:
            return asyncio.run(arun_once(run_input))
        with open_saver(address) as saver:
            return restart_agent(saver).invoke(run_input, thread, durability=durability)

    for text in user_messages:
        result = run_once({"messages": text})
        while "__interrupt__" in result:
            result = run_once(Command(resume={"decisions": [{"type": "approve"}]}))
    assert [text for text in get_tool_results(result) if text.startswith("Ordered")] == [
        "Ordered 2 large latte at shop-42 for 08:15.",
        "Ordered 1 small tea at shop-42 for 15:00.",
    ]
    assert result["dialogue_state"]["place_order"]["items"] == [{"drink": "tea", "size": "small"}]
    assert (result["dialogue_turn"]["status"]["place_order"], parser.replies) == ("completed", [])
