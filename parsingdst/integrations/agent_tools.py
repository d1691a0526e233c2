"""Derive a schema from an agent's tools."""

import gc
import logging
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.tools import BaseTool
from pydantic.alias_generators import to_snake

from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.schema_sources import is_tool, load_tool
from parsingdst.errors import InputError, format_unknown_name

_logger = logging.getLogger("parsingdst")

_IDENTIFIER_NAME = re.compile(r"(?:^|_)(?:id|uuid|guid|sku|key|token|nonce|cursor|etag|ref|reference)s?$")


class ObjectKey[Item]:
    """Makes an unhashable object, such as a tool or a chat model, a cache key that compares by identity."""

    def __init__(self, item: Item) -> None:
        self.item = item

    def __hash__(self) -> int:
        return id(self.item)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ObjectKey) and other.item is self.item


def is_identifier_name(name: str) -> bool:
    """Return whether an argument called `name` holds an identifier, as `quote_id` and `idempotencyKey` do."""
    return bool(_IDENTIFIER_NAME.search(to_snake(name)))


def get_tool_schema(tool: Any) -> Schema | None:
    """Return the schema of `tool`, or None if it has no argument to track or cannot be read."""
    return _load_tool_schema(ObjectKey(tool))


@lru_cache(maxsize=1024)
def _load_tool_schema(key: ObjectKey[Any]) -> Schema | None:
    try:
        return load_tool(key.item) if is_tool(key.item) else None  # A provider's built-in tool has no arguments.
    except InputError as error:
        _logger.warning("a tool is not tracked: %s", error)
        return None


def find_middleware_tools(tools: Iterable[Any]) -> list[Any]:
    """Return those of an agent's `tools` that other middleware has added."""
    # A `ModelRequest` shows neither the agent's middleware nor where a tool came from.
    registered = ({id(tool) for tool in vars(item).get("tools") or ()} for item in _find_instances(AgentMiddleware))
    declared = ({id(tool) for tool in _get_class_tools(cls)} for cls in _get_subclasses(AgentMiddleware))
    middleware_ids = set[int]().union(*registered, *declared)
    return [tool for tool in tools if id(tool) in middleware_ids or id(getattr(tool, "func", None)) in middleware_ids]


def find_tool_names() -> set[str]:
    """Return the names of all the LangChain tools in this process, whichever agents have them."""
    return {tool.name for tool in _find_instances(BaseTool) if "name" in vars(tool)}


def adapt_schema(schema: Schema, *, excluded_paths: Collection[str], optional_id_domains: Collection[str]) -> Schema:
    """Return `schema` without the slots that the agent supplies.

    Args:
        schema: The schema of the agent's tools.
        excluded_paths: The slots and record fields to remove, as "domain.slot" or "domain.slot.field".
        optional_id_domains: The domains in which identifiers are not required, so that the user can confirm a task
            whose identifiers come from other tools.
    """
    if not excluded_paths and not optional_id_domains:
        return schema

    for path in excluded_paths:
        domain_name, _, name = path.partition(".")
        if domain := schema.domains.get(domain_name):
            names = [*domain.slots, *(f"{key}.{field}" for key, slot in domain.slots.items() for field in slot.slots)]
            if name not in names:
                raise InputError(f"agent_supplied {path!r} has an {format_unknown_name('slot', name, names)}")

    def adapt_slots(slots: Mapping[str, Slot], prefix: str, relax_ids: bool) -> dict[str, Slot]:
        return {
            name: slot.model_copy(
                update={
                    "required": slot.required and not (relax_ids and is_identifier_name(name)),
                    "slots": adapt_slots(slot.slots, f"{prefix}.{name}", relax_ids),
                }
            )
            for name, slot in slots.items()
            if f"{prefix}.{name}" not in excluded_paths
        }

    domains = {
        name: domain.model_copy(update={"slots": adapt_slots(domain.slots, name, name in optional_id_domains)})
        for name, domain in schema.domains.items()
    }
    if name := next((name for name, domain in domains.items() if not domain.slots), ""):
        raise InputError(f"agent_supplied lists every slot of {name!r}; leave that tool out of the schema instead")
    return schema.replace_domains(domains)


def _get_class_tools(cls: type) -> Iterable[Any]:
    tools = vars(cls).get("tools")
    return tools if isinstance(tools, list | tuple) else ()


def _get_subclasses(cls: type) -> list[type]:
    subclasses: list[type] = type.__subclasses__(cls)
    return [cls, *(descendant for subclass in subclasses for descendant in _get_subclasses(subclass))]


def _find_instances(cls: type) -> list[Any]:
    """Return the live instances of `cls`. Each instance refers to its class, so the garbage collector finds them."""
    classes = set(_get_subclasses(cls))
    return [item for item in gc.get_referrers(*classes) if type(item) in classes]
