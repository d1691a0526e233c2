"""`evaluate` under server errors and process termination."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections import Counter
from itertools import cycle, groupby

import pytest

from tests.mock_server import DROP, HANG, Failure, Reply

KEY = "sk-made-up-for-this-test"
ERROR_RESPONSES = {
    "broken": Failure(500, f"no luck for {KEY}"),
    "hang": HANG,
    "drop": DROP,
    "prose": "Certainly! The user would like some nights.",
    "truncated": Reply('{"acts": [{"act": "set", "slot": "pitch.nights", "value": "2', "length"),
}


@pytest.fixture(autouse=True)
def assert_key_is_not_stored(case, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    yield
    assert not [path for path in case.directory.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def prompt_contains(request, text):
    return text in request["messages"][-1]["content"]


def test_evaluate_turns_are_correct_or_failed_under_server_errors(case, server):
    case.write_dialogues(12)
    case.evaluate(out="clean")
    clean = case.read_lines("predictions.jsonl", "clean")
    calls, served = iter(range(1000)), Counter()
    kinds = cycle(ERROR_RESPONSES)

    def respond_unreliably(request):
        if prompt_contains(request, "3.1:"):  # random errors would rarely exhaust the retries
            return ERROR_RESPONSES["broken"]
        if next(calls) % 5:
            return case.respond(request)
        served[kind := next(kinds)] += 1
        return ERROR_RESPONSES[kind]

    server.answer = respond_unreliably
    result = case.evaluate("--timeout", 1)
    assert served.keys() == ERROR_RESPONSES.keys() and KEY not in result.out + result.err
    lines = case.read_lines("predictions.jsonl")
    assert result.status == 1 and result.json["failed_turns"] == sum(bool(line["error"]) for line in lines) >= 1
    for _, turns in groupby(zip(lines, clean, strict=True), lambda pair: pair[0]["id"]):
        for line, expected in turns:
            if line["error"]:
                break
            assert line == expected

    server.answer = case.respond
    assert case.evaluate().status == 0 and case.read_lines("predictions.jsonl") == clean


@pytest.mark.parametrize("error_kind", ["broken", "drop", "prose", "truncated"])
def test_evaluate_retries_only_the_failed_request(case, server, error_kind):
    server.answer = lambda request: (
        ERROR_RESPONSES[error_kind] if prompt_contains(request, "1.2:") else case.respond(request)
    )
    first = case.evaluate()
    assert (first.status, first.json["failed_turns"], first.json["jga"]) == (1, 1, 5 / 6)
    assert KEY not in first.out + first.err and "retries them" in first.err
    server.answer = case.respond
    server.requests.clear()
    assert case.evaluate().json["jga"] == 1
    assert len(server.requests) == 1


def test_evaluate_counts_invalid_responses(case, server):
    case.write_dialogues(1)
    waiting = [ERROR_RESPONSES["truncated"], ERROR_RESPONSES["prose"]]
    server.answer = lambda request: waiting.pop(0) if waiting else case.respond(request)
    cost = case.evaluate().json["per_turn"]
    assert (cost["calls"], cost["reply_tokens"]) == (7 / 3, 70 / 3)
    assert case.read_lines("calls.jsonl")[1]["reply"] == ERROR_RESPONSES["truncated"].content


def test_evaluate_resumes_after_exhausted_quota(case, server):
    billed_requests = []

    def respond(request):
        if len(billed_requests) == request_limit:
            return Failure(429, f"You exceeded your quota, {KEY}", "insufficient_quota")
        billed_requests.append(request)
        return case.respond(request)

    server.answer, request_limit = respond, 7  # which ends between the two calls of a turn
    stopped = case.evaluate("--concurrency", 1)
    assert (stopped.status, stopped.out) == (1, "")
    assert "quota" in stopped.err and "same command" in stopped.err and KEY not in stopped.err
    assert "not finished" in case.cli("score", case.directory / "run").err
    request_limit = 100
    assert case.evaluate().json["jga"] == 1
    assert len(billed_requests) == 10


def test_evaluate_drops_partial_journal_line(case, server):
    case.evaluate("--concurrency", 1)
    whole = case.read_lines("predictions.jsonl")
    for name in ("turns.jsonl", "calls.jsonl"):
        (path := case.directory / "run" / name).write_bytes(path.read_bytes()[:-20])
    assert case.evaluate().status == 0
    assert (len(server.requests), case.read_lines("predictions.jsonl")) == (11, whole)
    assert len(case.read_lines("turns.jsonl")) == 6


def start_process(case, *arguments, **pipes):
    # A shell's background job inherits an ignored SIGINT, which Python then leaves ignored.
    program = "import signal; signal.signal(2, signal.default_int_handler); from parsingdst.cli import main; main()"
    return subprocess.Popen(
        [sys.executable, "-c", program, *case.build_arguments(*arguments)], stderr=subprocess.PIPE, **pipes
    )


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("stop", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_evaluate_repeats_no_call_after_termination(case, server, stop, status):
    billed_requests, waiting = [], threading.Event()

    def respond(request):
        if prompt_contains(request, "1.1:") and not waiting.is_set():
            waiting.set()
            return HANG
        billed_requests.append(request)
        return case.respond(request)

    server.answer = respond
    with start_process(case, "--concurrency", 1) as process:
        assert waiting.wait(120)
        process.send_signal(getattr(signal, stop))
        stderr = process.communicate()[1].decode()
    assert process.returncode == status and "Traceback" not in stderr
    assert (len(case.read_lines("turns.jsonl")), len(billed_requests)) == (4, 7)
    assert case.evaluate().json["jga"] == 1
    assert len(billed_requests) == 10


def test_evaluate_saves_run_when_stdout_is_closed(case):
    reader, writer = os.pipe()
    os.close(reader)
    with start_process(case, stdout=writer) as process:
        os.close(writer)
        assert process.communicate()[1] == b""
    assert json.loads((case.directory / "run/scores.json").read_text())["jga"] == 1


def test_evaluate_continues_after_refused_message(case, server):
    refusal = Failure(400, "The prompt was filtered.", "content_filter")
    server.answer = lambda request: refusal if prompt_contains(request, "0.1:") else case.respond(request)
    result = case.evaluate()
    assert (result.status, result.json["failed_turns"], result.json["jga"]) == (1, 1, 5 / 6)
    assert "camp.jsonl, line 1" in result.err and "turn 1 of camp-0" in result.err
