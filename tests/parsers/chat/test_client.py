"""The client with an OpenAI-compatible server on loopback, and with model objects."""

import asyncio
import os
import subprocess
import sys
import threading

import pytest
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI

from parsingdst import InputError, ModelError, Tracker
from parsingdst.parsers.chat.error_mapping import TRUNCATED
from parsingdst.parsers.chat.model_settings import load_chat_model
from parsingdst.testing import ScriptedModel, acts
from tests.lesson_schema import SCHEMA
from tests.mock_server import DROP, HANG, Failure, Handler, Reply

RESPONSE = acts("set lesson.pupils 2")
EXPECTED_STATE = {"lesson": {"pupils": 2}}


@pytest.fixture(params=["sync", "async"])
def track_message(request):
    return lambda tracker: tracker.track("Two.") if request.param == "sync" else asyncio.run(tracker.atrack("Two."))


@pytest.fixture
def create_tracker(server, monkeypatch):
    monkeypatch.setattr("parsingdst.parsers.chat.client._RETRY_DELAY", 0.001)
    monkeypatch.setattr("parsingdst.parsers.chat.rate_limit._MIN_BACKOFF", 0.01)
    return lambda **options: Tracker(SCHEMA, "llama3:8b", base_url=server.url, **options)


def test_request_has_strict_schema_zero_temperature_and_max_tokens(server, create_tracker, track_message):
    server.script(RESPONSE)
    assert track_message(create_tracker()).state == EXPECTED_STATE
    (request,) = server.requests
    assert request.keys() - {"stream"} == {"model", "messages", "temperature", "max_tokens", "response_format"}
    assert (request["model"], request["temperature"], request["max_tokens"]) == ("llama3:8b", 0, 2048)
    assert request["response_format"]["json_schema"]["strict"] is True


def test_request_to_base_url_has_no_openai_credentials(server, create_tracker, track_message, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "ORGANIZATION", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer secret\nX-Proxy-Token: secret")
    track_message(create_tracker())
    assert "secret" not in str(server.request_headers[0])


@pytest.mark.parametrize(("api_key", "expected_key"), [(None, "from-environment"), ("from-keyword", "from-keyword")])
def test_request_to_base_url_has_its_own_key(server, create_tracker, monkeypatch, api_key, expected_key):
    monkeypatch.setenv("PARSINGDST_API_KEY", "from-environment\n")
    create_tracker(api_key=api_key).track("Two.")
    assert server.request_headers[0]["Authorization"] == f"Bearer {expected_key}"


@pytest.mark.parametrize(
    ("base_url", "expected_key"),
    [
        ("https://api.openai.com/v1", "secret"),
        ("http://api.openai.com/v1", "no-key"),
        ("https://api.openai.com.example/v1", "no-key"),
    ],
)
def test_load_chat_model_gives_openai_key_only_to_openai(monkeypatch, base_url, expected_key):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    assert load_chat_model("name", base_url).root_client.api_key == expected_key  # loading sends no request


def test_client_adds_timeout_to_model_object_and_keeps_its_settings(server):
    server.script(HANG)
    model = ChatOpenAI(base_url=server.url, api_key="k", temperature=0.5, max_tokens=77, max_retries=0)
    assert "within the timeout" in Tracker(SCHEMA, model, timeout=0.2).track("Two.").error
    assert (server.requests[0]["temperature"], server.requests[0]["max_completion_tokens"]) == (0.5, 77)


@pytest.mark.parametrize(("own_timeout", "is_timed_out"), [(None, True), (5, False)])
def test_client_enforces_deadline_unless_model_has_own_timeout(track_message, own_timeout, is_timed_out):
    class SlowModel(ScriptedModel):
        timeout: float | None = own_timeout

        def _generate(self, *args, **kwargs):
            threading.Event().wait(0.1)
            return super()._generate(*args, **kwargs)

    turn = track_message(Tracker(SCHEMA, SlowModel(RESPONSE), timeout=0.01))
    assert ("within the timeout" in (turn.error or "")) == is_timed_out


@pytest.mark.parametrize(
    "unsupported", [["response_format"], ["response_format", "tools"], ["temperature"], ["max_tokens"]], ids="+".join
)
def test_client_drops_unsupported_parameters_and_remembers(server, create_tracker, track_message, unsupported):
    def reject_unsupported(request):
        hint = " Use max_completion_tokens." * ("max_tokens" in unsupported)
        return next((Failure(400, f"{key} is not supported.{hint}") for key in unsupported if key in request), RESPONSE)

    server.answer, tracker = reject_unsupported, create_tracker()
    assert track_message(tracker).state == track_message(tracker).state == EXPECTED_STATE
    assert len(server.requests) == len(unsupported) + 2
    assert ("tools" in server.requests[-1]) == (unsupported == ["response_format"])


def test_client_keeps_output_mode_once_it_has_succeeded(server, create_tracker):
    server.script(RESPONSE, Failure(400, "bad tool"), RESPONSE)
    tracker = create_tracker()
    assert [tracker.track("Two.").state for _ in range(3)] == [EXPECTED_STATE] * 3
    assert "response_format" in server.requests[-1]


def test_client_fails_only_the_turn_when_one_message_is_rejected(server, create_tracker, track_message):
    server.answer = lambda request: Failure(400, "blocked") if "Two." in str(request["messages"]) else RESPONSE
    tracker = create_tracker()
    turn = track_message(tracker)
    assert (turn.state, turn.error) == ({}, "parse_user: the server rejected the request: blocked")
    assert tracker.track("2 pupils.").state == EXPECTED_STATE
    assert "response_format" in server.requests[-1]


@pytest.mark.parametrize("output", ["schema", "tool", "text"])
def test_truncated_response_is_never_repaired(server, create_tracker, track_message, output):
    server.script(Reply('{"acts": ["set lesson.pupils 2', "length"))
    turn = track_message(create_tracker(output=output))
    assert (turn.state, turn.error) == ({}, f"parse_user: {TRUNCATED}")
    assert [request["max_tokens"] for request in server.requests] == [2048, 8192, 32768]


def test_default_max_tokens_stays_raised_for_reasoning_model(server, create_tracker):
    server.answer = lambda request: Reply("<think>", "length") if request["max_tokens"] < 5000 else RESPONSE
    tracker = create_tracker()
    assert tracker.track("Two.").state == tracker.track("Two.").state == EXPECTED_STATE
    assert [request["max_tokens"] for request in server.requests] == [2048, 8192, 8192]


@pytest.mark.parametrize(
    ("answer", "cause", "request_count"),
    [
        (Reply(None, refusal="No."), "refused", 3),
        (Reply("", "content_filter"), "content filter", 1),
        (Failure(400, "flagged", "invalid_prompt"), "content filter", 1),
        (Failure(200), "not a chat completion", 1),
        (Failure(500), "failed to respond", 3),
        (DROP, "failed to respond", 3),
        (Failure(400, "too many tokens", "context_length_exceeded"), "too long", 1),
    ],
)
def test_transient_error_fails_only_the_turn(server, create_tracker, track_message, answer, cause, request_count):
    server.script(answer)
    assert cause in track_message(create_tracker()).error
    assert len(server.requests) == request_count


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (Failure(401, "Incorrect key: secret-123"), "the API key was rejected"),
        (Failure(404, "no model 'llama3:8b'"), "does not know this model"),
        (Failure(429, "pay up", "insufficient_quota"), "quota is exhausted"),
        (Failure(400, "invalid service tier"), "rejected the request: invalid service tier"),
        (Failure(429, "slow down"), "rate limit"),
    ],
)
def test_permanent_error_raises_without_the_key(server, create_tracker, track_message, monkeypatch, failure, cause):
    monkeypatch.setattr("parsingdst.parsers.chat.client.SharedBackoff.is_expired", lambda *_: True)
    server.script(failure)
    with pytest.raises(ModelError, match=cause) as raised:
        track_message(create_tracker(api_key="secret-123"))
    assert "secret-123" not in str(raised.value)


def test_batch_loses_no_turn_in_burst_of_rate_limit_errors(server, create_tracker, monkeypatch):
    monkeypatch.setattr("parsingdst.parsers.chat.rate_limit._MAX_BACKOFF", 0.01)
    server.script(*[Failure(429)] * 60, RESPONSE)

    async def track_all(tracker):
        return await asyncio.gather(*(tracker.atrack("Two.") for _ in range(15)))

    assert [turn.state for turn in asyncio.run(track_all(create_tracker()))] == [EXPECTED_STATE] * 15


def test_client_works_in_successive_event_loops(server, monkeypatch):
    monkeypatch.setattr(Handler, "protocol_version", "HTTP/1.1")  # keeps connections open
    program = f"""
import asyncio, parsingdst
tracker = parsingdst.Tracker(base_url={server.url!r})
print([asyncio.run(tracker.atrack("Hello.")).error for _ in range(2)])
"""
    # In a subprocess, because a closed loop's connections warn whenever they are collected.
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (result.stdout, len(server.requests)) == ("[None, None]\n", 2)


def test_unreachable_server_raises_with_its_address(server, create_tracker, track_message):
    server.__exit__()
    with pytest.raises(ModelError, match=f"cannot reach {server.url}"):
        track_message(create_tracker())


def test_name_without_provider_raises():
    with pytest.raises(ModelError, match="cannot load the model 'nonesuch'"):
        Tracker(SCHEMA, "nonesuch").track("Two.")


def test_runnable_that_is_no_chat_model_is_refused():
    with pytest.raises(InputError, match="got RunnableLambda"):
        Tracker(SCHEMA, RunnableLambda(str).with_retry())


@pytest.mark.skipif("PARSINGDST_TEST_URL" not in os.environ, reason="PARSINGDST_TEST_URL names no model server")
def test_real_server_follows_response_schema():
    tracker = Tracker(SCHEMA, os.environ.get("PARSINGDST_TEST_MODEL"), base_url=os.environ["PARSINGDST_TEST_URL"])
    turn = tracker.track("A cello lesson for two pupils.")
    assert turn.error is None
    assert turn.user_acts is not None
