"""Build an instance of the user's own class from a dialogue state."""

from collections.abc import Callable, Mapping
from datetime import tzinfo
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from parsingdst.dialogue.schema import ToolSource
from parsingdst.dialogue.schema_sources.bindings import build_arguments, remove_unset_values
from parsingdst.dialogue.schema_sources.bound_source import BoundSource
from parsingdst.dialogue.schema_sources.class_validation import ClassValidator, convert_validation_error
from parsingdst.dialogue.schema_sources.loader import get_loaded_domain_names
from parsingdst.dialogue.schema_sources.tool_domains import ToolDomain, build_tool_domain
from parsingdst.dialogue.schema_sources.tools import is_class, is_tool
from parsingdst.errors import InputError
from parsingdst.file_io.text import format_repr


def build_model(
    model_class: ToolSource,
    state: Mapping[str, Mapping[str, Any]],
    *,
    partial: bool = False,
    domain: str | None = None,
    status: Mapping[str, str] | None = None,
    timezone: tzinfo | None = None,
) -> Any:
    """Return one domain of `state` as an instance of `model_class`, validated by that class.

    Args:
        model_class: A pydantic model, dataclass or `TypedDict`. A tool or function gives an instance of its
            `args_schema`, and a JSON definition gives a dictionary of arguments.
        state: Domain to slot to value. `dontcare` counts as unset, so the field's default applies.
        partial: Set the required fields that are unknown to None, and skip the validators that fail without them.
        domain: The domain to read. The default is the one that was loaded from `model_class`.
        status: The turn's `status`. It reflects what `state` alone cannot show, such as a date that has passed.
        timezone: The time zone of an `AwareDatetime`. The default is the system's.

    Raises:
        InputError: A required value is missing, a validator fails, or the domain cannot be identified.
    """
    loaded = _load_class(model_class) if is_class(model_class) else _load_domain(model_class)
    name = domain or _find_domain_name(model_class, loaded, state)
    values = remove_unset_values(state.get(name, {}))
    source = loaded.source
    arguments, trace = build_arguments(source.binding, values)
    if partial:
        errors = []
    elif missing := loaded.domain.find_missing(values):
        raise InputError(f"{name} is missing {', '.join(missing)}; pass partial=True for the values known so far")
    else:
        errors = [error for error in source.find_errors(values, None)[0] if not error.is_missing]
    if not errors:
        try:
            instance = _create_instance(model_class, source, arguments, timezone, partial)
        except ValidationError as error:
            errors = convert_validation_error(error)
    if errors:
        path = ".".join(filter(None, [name, source.get_error_paths(errors[0], trace, values)[0]]))
        raise InputError(f"{path}: {source.mask_reason(errors[0].reason, values)}")
    if not partial and status and status.get(name) == "collecting":
        raise InputError(f"{name} has the status 'collecting': see the turn's `missing` and `uncertain`")
    return instance


def _create_instance(
    model_class: Any, source: BoundSource, arguments: Any, timezone: tzinfo | None, partial: bool
) -> Any:
    if arguments is None or not isinstance(source.validator, ClassValidator):
        return arguments
    if partial or not is_class(model_class):  # a tool's injected and untracked arguments stay None
        return source.validator.create_partial_instance(arguments, timezone, ignores_errors=partial)
    return source.validator.create_instance(arguments, timezone)


def _load_domain(model_class: Any) -> ToolDomain:
    loaded = build_tool_domain(model_class, "as_model", log_untracked=False) if is_tool(model_class) else None
    if loaded is None:
        raise InputError(f"model_class must be a class or tool with a field to track, got {format_repr(model_class)}")
    return loaded


_load_class: Callable[[Any], ToolDomain] = lru_cache(maxsize=1024)(_load_domain)


def _find_domain_name(model_class: Any, loaded: ToolDomain, state: Mapping[str, Any]) -> str:
    """Match by name only: tasks such as tracking and cancelling an order can have the same slots."""
    if loaded.name in state or not is_class(model_class):
        return loaded.name
    loaded_names = get_loaded_domain_names(model_class)
    candidates = sorted(loaded_names & state.keys())
    if len(candidates) == 1:
        return candidates[0]
    if not candidates and (loaded_names or not state):
        return min(loaded_names, default=loaded.name)
    raise InputError(f"no domain is named {loaded.name!r}; pass domain= with one of {', '.join(candidates or state)}")
