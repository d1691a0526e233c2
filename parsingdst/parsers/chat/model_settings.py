"""Load a chat model by name, and apply the settings of one call to a copy of it."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable

from parsingdst.errors import InputError, ModelError
from parsingdst.parsers.chat.providers import OPENAI, get_provider

OutputMode = Literal["schema", "tool", "text"]
type ResponseSchema = dict[str, Any] | None

TIMEOUT = 120.0  # seconds

_MAX_TOKENS_FIELDS = ("max_tokens", "max_output_tokens", "num_predict", "max_new_tokens")


@dataclass(frozen=True)
class ModelCapabilities:
    """The request features to use with one model. Each starts enabled, and is dropped if the server rejects it."""

    output: OutputMode = "schema"
    supports_temperature: bool = True
    supports_cache_breakpoint: bool = True
    uses_legacy_max_tokens: bool = True
    """For an OpenAI-compatible server. Ollama reads only `max_tokens`, which OpenAI's newer models reject."""


def load_chat_model(
    name: str, base_url: str | None = None, timeout: float = TIMEOUT, api_key: str | None = None
) -> BaseChatModel:
    """Return a chat model with the SDK's own retries disabled.

    Args:
        name: An `init_chat_model` name or, with `base_url`, the name of a model on that server.
        base_url: The address of an OpenAI-compatible server.
        timeout: Seconds to wait for one response.
        api_key: With `base_url` it defaults to `PARSINGDST_API_KEY`, and otherwise to the provider's own variable.
    """
    if base_url and not base_url.startswith(("http://", "https://")):
        raise ModelError(f"base_url must start with http:// or https://, got {base_url!r}")
    try:
        if base_url:
            from parsingdst.parsers.chat.server_model import create_server_model

            return create_server_model(name, base_url, timeout, _get_server_key(base_url, api_key))
        from langchain.chat_models import init_chat_model

        arguments: dict[str, Any] = {"api_key": api_key} if api_key else {}
        provider = get_provider(init_chat_model(name, **arguments))  # a name need not state its provider
        model: BaseChatModel = init_chat_model(name, **arguments, **provider.get_init_arguments(timeout))
    except Exception as error:  # each provider has its own errors for a missing key or package
        raise ModelError(f"cannot load the model {name!r}: {str(error).strip().partition('\n')[0]}") from error
    return model


def _get_server_key(base_url: str, api_key: str | None) -> str:
    is_openai = urlsplit(base_url)[:2] == ("https", "api.openai.com")
    key = api_key or os.environ.get("PARSINGDST_API_KEY") or (is_openai and os.environ.get("OPENAI_API_KEY"))
    return (key or "").strip() or "no-key"  # local servers need no key, but the SDK does not start without one


def get_own_max_tokens(model: BaseChatModel) -> int | None:
    """Return the token limit that the user set on `model`, or None."""
    limits = (getattr(model, name) for name in _MAX_TOKENS_FIELDS if _is_set(model, name))
    return next((limit for limit in limits if limit != get_provider(model).get_filled_max_tokens(model)), None)


def get_default_max_tokens(model: BaseChatModel) -> int:
    """Return a token limit that leaves room for reasoning tokens, which count against it."""
    if (model.profile or {}).get("reasoning_output") or _get_thinking_settings(model):
        return 8192 + int(_get_thinking_settings(model).get("budget_tokens", 0))
    return 2048 if _is_custom_server(model) else 4096  # a self-hosted server may have a small context


def configure_model(
    model: BaseChatModel, capabilities: ModelCapabilities, response_schema: ResponseSchema, max_tokens: int
) -> tuple[Runnable[LanguageModelInput, AIMessage], dict[str, Any]]:
    """Return a copy of `model`, and the arguments of its `invoke` that request `response_schema`.

    The copy has `max_tokens`, no streaming and, unless the user set one on `model`, `temperature=0`.
    """
    fields: dict[str, Any] = {name: max_tokens for name in _MAX_TOKENS_FIELDS if name in type(model).model_fields}
    if capabilities.supports_temperature and get_provider(model).uses_zero_temperature and _accepts_temperature(model):
        fields["temperature"] = 0
    if capabilities.uses_legacy_max_tokens and _is_custom_server(model) and not _is_set(model, "max_tokens"):
        extra_body = getattr(model, "extra_body", None) or {}
        fields["extra_body"] = {"max_tokens": fields.pop("max_tokens"), **extra_body}
    model = model.model_copy(update={**fields, "disable_streaming": True})
    if response_schema is None or capabilities.output == "text":
        return model, {}
    if "title" not in response_schema:
        raise InputError(f"response_schema must have a 'title', got the keys {list(response_schema)}")
    provider, name = get_provider(model), response_schema["title"]
    parameters = _remove_keywords(response_schema, {"title", *provider.unsupported_keywords})
    if capabilities.output == "schema" and provider.has_structured_output:
        json_schema = {"name": name, "schema": parameters, "strict": True}
        return model, {"response_format": {"type": "json_schema", "json_schema": json_schema}}
    if (model.profile or {}).get("tool_choice") is False:
        return model, {}
    function = {"name": name, "description": "Give your response.", "parameters": parameters}
    try:
        return model.bind_tools([{"type": "function", "function": function}], tool_choice=name), {}
    except NotImplementedError, ValueError:  # the model has no tools, or cannot be forced to call one
        return model, {}


def _remove_keywords(node: Any, keywords: Collection[str], is_property_map: bool = False) -> Any:
    """Return a copy of a JSON schema without `keywords`. A property that is named like one stays."""
    if isinstance(node, list):
        return [_remove_keywords(item, keywords) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: _remove_keywords(value, keywords, not is_property_map and key in ("properties", "$defs"))
        for key, value in node.items()
        if is_property_map or key not in keywords
    }


def _accepts_temperature(model: BaseChatModel) -> bool:
    is_settable = "temperature" in type(model).model_fields and not _is_set(model, "temperature")
    return is_settable and (model.profile or {}).get("temperature", True) and not _get_thinking_settings(model)


def _get_thinking_settings(model: BaseChatModel) -> dict[str, Any]:
    """Return the settings of Claude's extended thinking, direct or on Bedrock, if it is enabled."""
    request_fields = getattr(model, "additional_model_request_fields", None) or {}
    settings = getattr(model, "thinking", None) or request_fields.get("thinking")
    return settings if isinstance(settings, dict) and settings.get("type") != "disabled" else {}


def _is_custom_server(model: Any) -> bool:
    """Return whether `model` calls the Chat Completions API at a base URL, for a model that is not OpenAI's."""
    return (
        get_provider(model) is OPENAI and bool(model.openai_api_base) and not (model.profile or model.use_responses_api)
    )


def _is_set(model: BaseChatModel, field_name: str) -> bool:
    return field_name in model.model_fields_set and getattr(model, field_name) is not None
