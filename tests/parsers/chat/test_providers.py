"""Each provider's real LangChain package, over HTTP, against a loopback server that enforces the provider's rules."""

import asyncio
import json
import os
from contextlib import ExitStack
from typing import NamedTuple

import pytest
from langchain.chat_models import init_chat_model

from parsingdst import ModelError, Tracker
from parsingdst.errors import InvalidResponseError, ModelUnavailableError
from parsingdst.evaluation.baselines import get_pipeline_or_baseline
from parsingdst.parsers.chat.error_mapping import TRUNCATED
from parsingdst.parsers.choice import ModelChoice
from parsingdst.testing import acts
from tests import mock_providers as protocols
from tests.mock_server import DROP, HANG, ChatServer, Failure, Reply

RESPONSE_SCHEMA = {
    "title": "words",
    "type": "object",
    "properties": {"title": {"type": "array", "items": {"type": "string"}, "maxItems": 3}},
    "required": ["title"],
    "additionalProperties": False,
}
RESPONSE = '{"title": []}'


class ProviderCase(NamedTuple):
    model_name: str
    protocol: object
    cache_marker: str | None = None


PROVIDERS = {
    "openai": ProviderCase("openai:gpt-6-astra", protocols.OpenAIChat(), "prompt_cache_breakpoint"),
    "responses": ProviderCase("openai:gpt-5.5-pro", protocols.OpenAIResponses()),
    "azure": ProviderCase("azure_openai:my-deployment", protocols.OpenAIChat()),
    "anthropic": ProviderCase("anthropic:claude-opus-5-6", protocols.AnthropicMessages(), "cache_control"),
    "gemini": ProviderCase("google_genai:gemini-3.6-flash", protocols.GeminiGenerateContent()),
    "bedrock": ProviderCase("bedrock_converse:anthropic.claude-sonnet-5-5", protocols.BedrockConverse(), "cachePoint"),
    "ollama": ProviderCase("ollama:qwen3", protocols.OllamaChat()),
}
for_each_provider = pytest.mark.parametrize("provider", PROVIDERS)


@pytest.fixture
def start_server(monkeypatch):
    """Return a function that starts a provider's server, and points every SDK at it with fake credentials."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "AZURE_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "AWS_", "LANGSMITH_GATEWAY")):
            monkeypatch.delenv(name)
    monkeypatch.setattr("parsingdst.parsers.chat.client._RETRY_DELAY", 0.001)
    monkeypatch.setattr("parsingdst.parsers.chat.rate_limit._MIN_BACKOFF", 0.001)

    def start(provider, *answers, protocol=None):
        server = stack.enter_context(ChatServer(protocol=protocol or PROVIDERS[provider].protocol))
        server.script(*answers)
        endpoints = ["OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]
        keys = ["OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"]
        environment = {
            **dict.fromkeys([*endpoints, "AWS_ENDPOINT_URL", "OLLAMA_HOST"], server.origin),
            **dict.fromkeys([*keys, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "fake-secret"),
            **dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull),
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "OPENAI_API_VERSION": "2025-04-01-preview",
        }
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return server

    with ExitStack() as stack:
        yield start


def create_client(provider, **settings):
    return ModelChoice(PROVIDERS[provider].model_name, **settings).create_client()


def invoke_client(client, retry_errors=()):
    return client.invoke_model("Fixed prefix.", "Two.", retry_errors, RESPONSE_SCHEMA)


def ainvoke_client(client):
    return asyncio.run(client.ainvoke_model("Fixed prefix.", "Two.", (), RESPONSE_SCHEMA))


@for_each_provider
def test_client_sends_native_structured_output_and_max_tokens(start_server, provider):
    server, client = start_server(provider, RESPONSE), create_client(provider, max_tokens=300)
    assert invoke_client(client) == ainvoke_client(client) == RESPONSE
    assert len(server.requests) == (3 if provider == "azure" else 2)  # a deployment's name hides its model's profile
    for request in server.requests:
        assert list(server.protocol.get_schema(request)["properties"]) == ["title"]
        assert server.protocol.get_max_tokens(request) == 300
    markers = [name for name in ("prompt_cache_breakpoint", "cache_control", "cachePoint") if name in str(request)]
    assert markers == list(filter(None, [PROVIDERS[provider].cache_marker]))


@for_each_provider
def test_tracker_and_one_call_schemas_are_accepted(start_server, provider):
    server = start_server(provider, acts("set hotel.people 2"), {"hotel": {"people": "2"}})
    for pipeline in ("default", get_pipeline_or_baseline("one-call")):
        turn = Tracker("multiwoz", PROVIDERS[provider].model_name, pipeline=pipeline).track("A hotel for two.")
        assert (turn.state, turn.error) == ({"hotel": {"people": 2}}, None)
        assert server.protocol.get_schema(server.requests[-1])


@for_each_provider
def test_client_raises_max_tokens_after_truncation(start_server, provider):
    server, client = start_server(provider, Reply('{"tit', "length"), RESPONSE), create_client(provider, max_tokens=300)
    with pytest.raises(InvalidResponseError, match=TRUNCATED):
        invoke_client(client)
    assert invoke_client(client, [TRUNCATED]) == RESPONSE
    assert server.protocol.get_max_tokens(server.requests[-1]) == 1200


@for_each_provider
def test_client_retries_rate_limit_server_error_and_dropped_connection(start_server, provider):
    errors = [Failure(429), Failure(500, "the tool crashed"), Failure(429), Failure(429), DROP]
    server, client = start_server(provider, *errors, RESPONSE, *errors, RESPONSE), create_client(provider)
    assert invoke_client(client) == ainvoke_client(client) == RESPONSE
    assert all(map(server.protocol.get_schema, server.requests))


@for_each_provider
def test_client_fails_one_call_on_lasting_transient_error(start_server, provider):
    start_server(provider, DROP)
    with pytest.raises(ModelUnavailableError, match="the server failed to respond"):
        invoke_client(create_client(provider))


@for_each_provider
def test_client_applies_timeout(start_server, provider, monkeypatch):
    monkeypatch.setattr("parsingdst.parsers.choice._MAX_RETRIES", 0)
    start_server(provider, HANG)
    with pytest.raises(ModelUnavailableError, match="within the timeout"):
        invoke_client(create_client(provider, timeout=0.05))


@for_each_provider
def test_client_stops_on_rejected_credentials(start_server, provider):
    failures = {"gemini": Failure(400, "fake-secret is invalid", "API_KEY_INVALID"), "bedrock": Failure(403)}
    start_server(provider, failures.get(provider, Failure(401, "fake-secret is invalid")))
    with pytest.raises(ModelError, match=r"API key was rejected|credentials may not") as raised:
        invoke_client(create_client(provider))
    assert "fake-secret" not in str(raised.value)


@for_each_provider
def test_client_stops_on_closed_port(start_server, provider):
    start_server(provider, RESPONSE).__exit__()
    with pytest.raises(ModelError, match="cannot reach"):
        invoke_client(create_client(provider))


@pytest.mark.parametrize(
    ("provider", "answer", "message"),
    [
        *((name, Reply(None, refusal="No."), "refused") for name in ("openai", "responses", "anthropic", "gemini")),
        *(
            (name, Reply("", "content_filter"), "content filter")
            for name in ("openai", "responses", "gemini", "bedrock")
        ),
        ("azure", Failure(400, "The prompt was filtered.", "content_filter"), "content filter"),
        ("anthropic", Reply("", "model_context_window_exceeded"), "too long"),
        ("anthropic", Reply("", "schema_enforcement_failed"), "failed to generate"),
        ("anthropic", Failure(400, "prompt is too long: 300000 tokens"), "too long"),
    ],
)
def test_client_reports_refusal_as_error_of_one_call(start_server, provider, answer, message):
    start_server(provider, answer)
    with pytest.raises(InvalidResponseError, match=message):
        invoke_client(create_client(provider))


@pytest.mark.parametrize(
    ("provider", "failure"),
    [
        ("openai", Failure(429, "Add credits.", "credit_balance_exhausted", "insufficient_quota")),
        ("responses", Failure(429, "Add credits.", "some_new_code", "insufficient_quota")),
        ("anthropic", Failure(429, "Raise the limit.", "enforced_spend_limit_reached")),
    ],
)
def test_client_stops_on_exhausted_quota(start_server, provider, failure):
    server = start_server(provider, failure)
    with pytest.raises(ModelError, match="quota is exhausted"):
        invoke_client(create_client(provider))
    assert len(server.requests) == 1


def test_client_stops_without_anthropic_key(start_server, monkeypatch, tmp_path):
    start_server("anthropic", RESPONSE)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(ModelError, match=r"(?i)auth|key"):
        invoke_client(create_client("anthropic"))


@pytest.mark.parametrize(("model_id", "uses_tool"), [("amazon.nova-lite-v1:0", True), ("meta.llama3-8b-v1:0", False)])
def test_client_downgrades_for_bedrock_model_without_structured_output(start_server, model_id, uses_tool):
    server = start_server("bedrock", RESPONSE, protocol=protocols.BedrockConverse(has_structured_output=False))
    client = ModelChoice(f"bedrock_converse:{model_id}").create_client()
    assert json.loads(invoke_client(client)) == json.loads(invoke_client(client)) == {"title": []}
    assert ["toolConfig" in request for request in server.requests] == [False, uses_tool, uses_tool]


@pytest.mark.parametrize(
    ("settings", "expected_max_tokens", "expected_timeout"),
    [({}, 300, 5), ({"max_tokens": 77, "timeout": 600}, 77, 600)],
)
@pytest.mark.parametrize("provider", ["openai", "responses", "anthropic", "gemini"])
def test_client_keeps_settings_of_model_object(start_server, provider, settings, expected_max_tokens, expected_timeout):
    server = start_server(provider, RESPONSE)
    model = init_chat_model(PROVIDERS[provider].model_name, **settings)
    invoke_client(ModelChoice(model, timeout=5, max_tokens=300).create_client())
    (headers,) = server.request_headers
    assert float(headers["X-Stainless-Read-Timeout"] or headers["X-Server-Timeout"]) == expected_timeout
    assert server.protocol.get_max_tokens(server.requests[0]) == expected_max_tokens


def test_client_leaves_room_for_extended_thinking(start_server):
    server = start_server("anthropic", RESPONSE)
    model = init_chat_model("anthropic:claude-haiku-4-5", thinking={"type": "enabled", "budget_tokens": 10_000})
    assert invoke_client(ModelChoice(model).create_client()) == RESPONSE
    assert len(server.requests) == 1


def test_client_configures_each_model_of_fallbacks_and_retry(start_server):
    primary_server = start_server("anthropic", Failure(529))
    primary = init_chat_model(PROVIDERS["anthropic"].model_name, max_retries=0)
    fallback_server = start_server("openai", RESPONSE)
    fallback = init_chat_model(PROVIDERS["openai"].model_name).bind(seed=7)
    model = primary.with_retry(stop_after_attempt=2, wait_exponential_jitter=False).with_fallbacks([fallback])
    client = ModelChoice(model, max_tokens=300).create_client()
    assert invoke_client(client) == ainvoke_client(client) == RESPONSE
    assert [request["max_tokens"] for request in primary_server.requests] == [300] * 4
    for request in fallback_server.requests:
        assert (request["max_completion_tokens"], request["seed"]) == (300, 7)
        assert "cache_control" not in str(request)
