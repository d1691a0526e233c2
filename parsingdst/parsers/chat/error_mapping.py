"""Classify a provider's error or finish reason: wait, retry, fail the turn, or stop the run."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from json import JSONDecodeError
from typing import Any, Literal, NamedTuple

from langchain_core import exceptions
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from pydantic import SecretStr

from parsingdst.errors import (
    InvalidResponseError,
    ModelError,
    ModelUnavailableError,
    ParsingDSTError,
    UnreadableTextError,
)
from parsingdst.parsers.chat.providers import OPENAI, get_provider, is_instance_of

TRUNCATED = "the response was truncated at max_tokens"
_REFUSED = "the model refused to answer"
_FILTERED = "the provider's content filter blocked the message"
_TOO_LONG = "the prompt is too long for the model"

_MAX_DETAIL_LENGTH = 300
_CODE_KEYS = ("code", "Code", "type", "error_code", "reason")


class ErrorRule(NamedTuple):
    """One row of the table. It matches an error, or any of its causes, by class, HTTP status or error code."""

    error_class: type[ParsingDSTError]
    message: str
    recovery: Literal["backoff", "retry", "downgrade"] | None = None
    """What the client tries before it raises `error_class`."""
    classes: Collection[type[Exception] | str] = ()
    """A string is the dotted path of a class in an optional package."""
    statuses: Collection[int] = ()
    codes: Collection[str] = ()


def _get_httpx_paths(*class_names: str) -> list[str]:
    return [f"{package}.{name}" for package in ("httpx", "httpx2") for name in class_names]


# The first matching row applies. Error codes come first, because they refine a status.
_ERROR_RULES = (
    ErrorRule(
        ModelError,
        "the quota is exhausted",
        statuses=[402],
        codes=[
            *("insufficient_quota", "credit_balance_exhausted", "organization_usage_limit_exceeded"),
            *("organization_spend_limit_exceeded", "project_spend_limit_exceeded", "api_key_spend_limit_exceeded"),
            *("billing_error", "enforced_spend_limit_reached", "contract_spend_limit_reached"),
            "linked_organization_spend_limit_reached",
        ],
    ),
    ErrorRule(
        UnreadableTextError,
        _FILTERED,
        classes=["openai.ContentFilterFinishReasonError"],
        codes=["content_filter", "content_policy_violation", "invalid_prompt"],
    ),
    ErrorRule(
        UnreadableTextError,
        _TOO_LONG,
        classes=[exceptions.ContextOverflowError],
        statuses=[413],
        codes=["context_length_exceeded", "exceed_context_size_error"],
    ),
    ErrorRule(InvalidResponseError, TRUNCATED, classes=["openai.LengthFinishReasonError"]),
    ErrorRule(InvalidResponseError, _REFUSED, classes=[exceptions.ModelRefusalError]),
    ErrorRule(
        ModelError,
        "the API key was rejected",
        classes=[exceptions.ModelAuthenticationError],
        statuses=[401],
        codes=["API_KEY_INVALID"],
    ),
    ErrorRule(
        ModelError,
        "the credentials may not use this model",
        classes=[exceptions.ModelPermissionDeniedError],
        statuses=[403],
    ),
    ErrorRule(
        ModelError,
        "the server does not know this model or address",
        classes=[exceptions.ModelNotFoundError],
        statuses=[404],
    ),
    ErrorRule(
        ModelError,
        "the rate limit did not clear",
        "backoff",
        classes=[exceptions.ModelRateLimitError],
        statuses=[429],
        codes=["ServiceQuotaExceededException"],  # Bedrock's tokens per minute, with status 400
    ),
    ErrorRule(
        ModelError,
        "the server rejected the request",
        "downgrade",
        classes=[exceptions.ModelInvalidRequestError],
        statuses=[400, 422, 501],
    ),
    ErrorRule(
        ModelError,
        "the API key or another header contains a space or a line break",
        classes=_get_httpx_paths("LocalProtocolError"),
    ),
    ErrorRule(
        ModelError,
        "cannot reach {address}",
        "retry",
        classes=[
            *_get_httpx_paths("ConnectError", "ConnectTimeout"),
            "aiohttp.ClientConnectorError",
            "botocore.exceptions.ConnectionError",
        ],
    ),
    ErrorRule(
        ModelUnavailableError,
        "the model did not respond within the timeout",
        "retry",
        classes=[
            *(exceptions.ModelTimeoutError, TimeoutError),
            *(*_get_httpx_paths("TimeoutException"), "botocore.exceptions.ReadTimeoutError"),
        ],
        statuses=[408],
    ),
    ErrorRule(
        ModelUnavailableError,
        "the server failed to respond",
        "retry",
        classes=[
            exceptions.ModelAPIError,
            exceptions.ModelConnectionError,
            exceptions.IncompleteStreamError,
            ConnectionError,
            JSONDecodeError,
            *_get_httpx_paths("TransportError"),
            *("aiohttp.ClientError", "openai.APIConnectionError", "botocore.exceptions.HTTPClientError"),
        ],
        statuses=[-1, 409, 424, *range(500, 600)],  # Ollama reports an error in mid-stream as -1
    ),
)
# langchain-openai raises built-in errors when a server sends status 200 and a body that is no chat completion.
_MALFORMED_BODY_RULE = ErrorRule(ModelUnavailableError, "the response is not a chat completion")
_DEFAULT_RULE = ErrorRule(ModelError, "the model call failed")

# Keyed on LangChain's `normalized_finish_reason`, and on the raw reasons of packages that do not set it.
_FINISH_REASON_ERRORS: dict[str, tuple[type[InvalidResponseError], str]] = {
    **dict.fromkeys(["length", "max_tokens", "max_output_tokens"], (InvalidResponseError, TRUNCATED)),
    **dict.fromkeys(["content_filter", "safety"], (UnreadableTextError, _FILTERED)),
    **dict.fromkeys(["error", "schema_enforcement_failed"], (InvalidResponseError, "the model failed to generate it")),
    "context_exceeded": (UnreadableTextError, _TOO_LONG),
    "refusal": (InvalidResponseError, _REFUSED),
}


def classify_error(error: Exception) -> ErrorRule:
    """Return the first row of the table that matches `error`."""
    causes = list(_iter_causes(error))
    status = next(filter(None, map(_get_status, causes)), None)
    bodies = [getattr(cause, name, None) for cause in causes for name in ("body", "details", "response")]
    codes = set(_iter_error_codes(bodies))
    for rule in _ERROR_RULES:
        matches_class = any(
            is_instance_of(cause, error_class) if isinstance(error_class, str) else isinstance(cause, error_class)
            for error_class in rule.classes
            for cause in causes
        )
        if matches_class or status in rule.statuses or not codes.isdisjoint(rule.codes):
            return rule
    return _DEFAULT_RULE


def translate_provider_error(error: Exception, models: Sequence[BaseChatModel]) -> ParsingDSTError:
    """Return this package's error for `error`, with the server's message and without the secrets of `models`."""
    rule, primary_model = classify_error(error), models[0]
    is_builtin_error = isinstance(error, TypeError | LookupError | ValueError)
    if rule is _DEFAULT_RULE and is_builtin_error and get_provider(primary_model) is OPENAI:
        rule = _MALFORMED_BODY_RULE
    if rule.error_class is InvalidResponseError:  # the message goes into the next prompt
        return InvalidResponseError(rule.message)
    address = getattr(primary_model, "openai_api_base", None) or "the model's server"
    message = rule.message.format(address=re.sub(r"//[^/]*@", "//", address))
    return rule.error_class(f"{message}: {_format_detail(error, models)}")


def check_finish_reason(response: AIMessage) -> None:
    """Raise `InvalidResponseError` if `response` was truncated, refused or filtered."""
    if response.additional_kwargs.get("refusal"):
        raise InvalidResponseError(_REFUSED)
    for key in ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason"):
        if match := _FINISH_REASON_ERRORS.get(str(response.response_metadata.get(key)).lower()):
            error_class, message = match
            raise error_class(message)


def get_retry_after(error: Exception) -> float | None:
    """Return the seconds that the response's `Retry-After` headers ask for, or None."""
    for cause in _iter_causes(error):
        headers = getattr(getattr(cause, "response", None), "headers", {})
        for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
            with suppress(KeyError, ValueError):
                return max(0, float(headers[name]) * scale)
    return None


def _iter_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _get_status(error: BaseException) -> int | None:
    candidates = [getattr(error, "status_code", None), getattr(error, "code", None)]
    if isinstance(response := getattr(error, "response", None), dict):  # botocore
        candidates.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    return next((status for status in candidates if isinstance(status, int)), None)


def _iter_error_codes(node: Any) -> Iterator[str]:
    """Yield the machine-readable codes at any depth of an error body."""
    if isinstance(node, dict):
        yield from (value for key, value in node.items() if key in _CODE_KEYS and isinstance(value, str))
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _iter_error_codes(child)


def _format_detail(error: Exception, models: Iterable[BaseChatModel]) -> str:
    """Return the server's message on one line, with any key that it echoed replaced."""
    body = getattr(error, "body", None)
    text = str(body["message"] if isinstance(body, dict) and "message" in body else error)
    fields = (value for model in models for value in vars(model).values())
    keys = [value.get_secret_value() for value in fields if isinstance(value, SecretStr)]
    keys += [value for name, value in os.environ.items() if name.endswith("_API_KEY")]
    for key in filter(None, map(str.strip, keys)):
        text = re.sub(re.escape(key) if len(key) >= 8 else rf"\b{re.escape(key)}\b", "[key]", text)
    return " ".join(re.sub(r"\bsk-[\w*-]+", "[key]", text).split())[:_MAX_DETAIL_LENGTH] or type(error).__name__
