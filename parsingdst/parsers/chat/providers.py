"""What differs between the providers' LangChain packages, in one table."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel

type ContentBlocks = list[str | dict[str, Any]]


@dataclass(frozen=True)
class Provider:
    """How to configure the chat models of one provider.

    Args:
        has_structured_output: Whether `response_format` selects its native structured output.
        uses_zero_temperature: Whether to set `temperature=0` on a model whose profile allows it.
        unsupported_keywords: JSON Schema keywords that its structured output rejects and its package does not remove.
        get_init_arguments: Returns, for a timeout, the constructor arguments that set it and disable the SDK's retries.
        get_timeout: Returns the timeout that a model object was given, or None.
        has_timeout_argument: Whether `invoke` takes `timeout`.
        get_filled_max_tokens: Returns the `max_tokens` that its validator fills in when the user gave none.
        mark_cache_prefix: Returns a system prompt as content blocks that end in a prompt-cache breakpoint, or None
            if the model takes none.
        cache_arguments: Arguments of `invoke` that accompany a breakpoint, unless the model object sets them.
    """

    has_structured_output: bool = True
    uses_zero_temperature: bool = True
    unsupported_keywords: frozenset[str] = frozenset()
    get_init_arguments: Callable[[float], dict[str, Any]] = lambda timeout: {"timeout": timeout, "max_retries": 0}
    get_timeout: Callable[[Any], Any] = lambda model: getattr(model, "timeout", None)
    has_timeout_argument: bool = False
    get_filled_max_tokens: Callable[[BaseChatModel], int | None] = lambda model: None
    mark_cache_prefix: Callable[[BaseChatModel, str], ContentBlocks | None] = lambda model, text: None
    cache_arguments: Mapping[str, Any] = field(default_factory=dict)


def _get_explicit_cache_policy(model: BaseChatModel) -> Any:
    return ((model.profile or {}).get("cache") or {}).get("explicit")


def _mark_openai_prefix(model: BaseChatModel, text: str) -> ContentBlocks | None:
    if not _get_explicit_cache_policy(model):
        return None
    return [{"type": "text", "text": text, "prompt_cache_breakpoint": {"mode": "explicit"}}]


def _mark_bedrock_prefix(model: BaseChatModel, text: str) -> ContentBlocks | None:
    policy = _get_explicit_cache_policy(model)
    if not isinstance(policy, dict) or "system" not in policy.get("targets", ()):
        return None
    return [{"type": "text", "text": text}, {"cachePoint": {"type": "default"}}]


OPENAI = Provider(
    get_timeout=lambda model: model.request_timeout,
    has_timeout_argument=True,
    mark_cache_prefix=_mark_openai_prefix,
    # The implicit breakpoint would also write each user prompt to the cache, and none is ever read again.
    cache_arguments={"prompt_cache_options": {"mode": "explicit"}},
)
_OTHER_PROVIDER = Provider(has_structured_output=False, get_init_arguments=lambda timeout: {"timeout": timeout})
_PROVIDERS = {
    "langchain_openai.chat_models.base.BaseChatOpenAI": OPENAI,
    "langchain_anthropic.chat_models.ChatAnthropic": Provider(
        get_timeout=lambda model: model.default_request_timeout,
        has_timeout_argument=True,
        get_filled_max_tokens=lambda model: (model.profile or {}).get("max_output_tokens", 4096),
        mark_cache_prefix=lambda model, text: [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}],
    ),
    "langchain_google_genai.chat_models.ChatGoogleGenerativeAI": Provider(
        get_init_arguments=lambda timeout: {"timeout": timeout, "max_retries": 1},  # it counts attempts
        uses_zero_temperature=False,  # recent models have fixed sampling, and the package warns on each call
        has_timeout_argument=True,
    ),
    "langchain_aws.chat_models.bedrock_converse.ChatBedrockConverse": Provider(
        unsupported_keywords=frozenset(["maxItems", "minItems", "maxLength", "minLength", "maximum", "minimum"]),
        get_init_arguments=lambda timeout: {"timeout": math.ceil(timeout), "max_retries": 0},
        get_timeout=lambda model: model.timeout or getattr(model.config, "read_timeout", None),
        mark_cache_prefix=_mark_bedrock_prefix,
    ),
    "langchain_ollama.chat_models.ChatOllama": Provider(
        get_init_arguments=lambda timeout: {"client_kwargs": {"timeout": timeout}},
        get_timeout=lambda model: (model.client_kwargs or {}).get("timeout"),
    ),
}


def get_provider(model: BaseChatModel) -> Provider:
    """Return the entry for the class of `model`, or conservative defaults for a provider that is not in the table."""
    return next((entry for path, entry in _PROVIDERS.items() if is_instance_of(model, path)), _OTHER_PROVIDER)


def is_instance_of(value: object, class_path: str) -> bool:
    """Return `isinstance` for the class at the dotted `class_path`, without importing its optional package."""
    module_name, _, class_name = class_path.rpartition(".")
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))
