"""Build the tracker and the guards of each agent that one middleware instance serves."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from langchain.agents.middleware import ModelRequest, ToolCallRequest
from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.tools import BaseTool

from parsingdst.dialogue.schema import Schema, SchemaSource
from parsingdst.dialogue.schema_sources import merge_schemas
from parsingdst.errors import InputError, format_unknown_name
from parsingdst.graph.tracker import Tracker, TrackerOptions
from parsingdst.integrations.agent_tools import (
    ObjectKey,
    adapt_schema,
    find_middleware_tools,
    find_tool_names,
    get_tool_schema,
)
from parsingdst.integrations.message_history import ReplyRules
from parsingdst.integrations.tool_guard import ToolGuard
from parsingdst.parsers.choice import ModelSource

_logger = logging.getLogger("parsingdst")

_CACHE_SIZE = 64

type _Keys = tuple[ObjectKey[Any], ...]


class AgentSetup(NamedTuple):
    """The tracker for one combination of tools and model, and what follows from those tools."""

    tracker: Tracker
    tool_domains: Mapping[str, str]
    reply_rules: ReplyRules
    guarded_domains: Collection[str]


class SetupFactory:
    """Holds the arguments of a `DialogueStateMiddleware`, which documents them, and caches what is built from them."""

    def __init__(
        self,
        schema: SchemaSource | None,
        model: ModelSource,
        options: TrackerOptions,
        *,
        guard: Iterable[str],
        confirm: Iterable[str],
        agent_supplied: Iterable[str],
        tool_domains: Mapping[str, str] | None,
    ) -> None:
        self._model, self._options = model, options
        self._uses_agent_model = model is None and not options.get("base_url")
        self.confirmed_tools = _read_names("confirm", confirm)
        self.guarded_tools = _read_names("guard", guard) | self.confirmed_tools
        self._agent_supplied = _read_names("agent_supplied", agent_supplied)
        self._tool_domains = dict(tool_domains or {})
        self._known_tools: dict[str, Any] = {}
        self._resumed_tools: dict[str, _Keys] = {}
        self._get_own_tools = lru_cache(_CACHE_SIZE)(self._select_own_tools)
        self._get_tracker = lru_cache(_CACHE_SIZE)(self._build_tracker)
        self._schema = None
        if schema is not None:
            self._schema = self._adapt_schema(Schema.load(schema), is_from_tools=_is_made_of_tools(schema))
            for name in sorted(self.guarded_tools | self._tool_domains.keys()):
                if (domain := self.get_domain_name(name)) not in self._schema.domains:
                    problem = format_unknown_name("domain", domain, self._schema.domains)
                    raise InputError(f"the tool {name!r} has an {problem} tool_domains maps a tool to its domain")
            self._get_tracker((), ObjectKey(None))  # Reports invalid arguments now, not at the first message.
        elif tool_domains:
            raise InputError(f"tool_domains needs a schema, got tool_domains={tool_domains!r} and schema=None")

    def get_setup(self, request: ModelRequest[Any]) -> AgentSetup | None:
        """Return the setup of the agent that makes `request`, or None if none of its tools can be tracked."""
        if self._schema is None and not (request.tools or self._known_tools):
            raise InputError("DialogueStateMiddleware needs a schema, since the agent has no tools to make one from")
        stored_turn: Any = request.state.get("dialogue_turn") or {}
        domains = [name for key in ("state", "status", "offers") for name in stored_turn.get(key) or ()]
        return self._build_setup(tuple(map(ObjectKey, request.tools)), request.model, map(str, domains))

    def get_resumed_setup(self, last_message: BaseMessage | None) -> AgentSetup | None:
        """Return a setup for a run that resumed at a `return_direct` tool, and so made no model call."""
        tools = self._resumed_tools.get(last_message.name or "") if isinstance(last_message, ToolMessage) else None
        return self._build_setup(tools, None, list(self._known_tools)) if tools else None

    def get_domain_name(self, tool_name: str) -> str:
        """Return the name of the domain that the tool `tool_name` completes."""
        return self._tool_domains.get(tool_name, tool_name)

    def get_guard(self, request: ToolCallRequest, tool_name: str) -> ToolGuard | None:
        """Return the guard that compares the arguments of `tool_name` with its domain, or None if it has no domain."""
        tools = {tool.name: tool for tool in request.runtime.tools}
        if request.tool:
            tools[request.tool.name] = request.tool
        tool = tools.get(tool_name) or self._known_tools.get(tool_name)
        tool_schema = get_tool_schema(tool) if tool else None
        schema = self._schema or (tool_schema and self._adapt_schema(tool_schema, is_from_tools=True))
        domain_name = self.get_domain_name(tool_name)
        if schema is None or domain_name not in schema.domains:
            return None
        tool_domain = next(iter(tool_schema.domains.values())) if tool_schema else None
        return ToolGuard(
            domain_name,
            schema.domains[domain_name],
            tool_domain,
            argument_names=list(tool.args) if self._schema and isinstance(tool, BaseTool) else (),
            needs_confirmation=tool_name in self.confirmed_tools,
            locale=schema.locale,
            agent_supplied_paths=self._agent_supplied,
        )

    def remember_tools(self, request: ToolCallRequest) -> None:
        """Record the agent's tools for `get_resumed_setup`."""
        if request.tool and request.tool.return_direct:
            self._resumed_tools[request.tool.name] = tuple(map(ObjectKey, request.runtime.tools))

    def _build_setup(self, keys: _Keys, agent_model: Any, stored_domains: Iterable[str]) -> AgentSetup | None:
        own_tools = self._get_own_tools(keys)
        self._known_tools.update(own_tools)
        domain_tools = {}
        if self._schema is None:
            # A domain stays in the schema while it has values, although middleware or a handoff has hidden its tool.
            domain_tools = own_tools | {name: tool for name in stored_domains if (tool := self._known_tools.get(name))}
            if not (domain_tools := domain_tools | own_tools):
                return None
        model_key = ObjectKey(agent_model if self._uses_agent_model else None)
        tracker = self._get_tracker(tuple(map(ObjectKey, domain_tools.values())), model_key)
        tools = [key.item for key in keys if isinstance(key.item, BaseTool)]
        names = {*own_tools, *domain_tools, *(tool.name for tool in tools)}
        tool_domains = {name: name for name in names if name in tracker.schema.domains} | self._tool_domains
        direct_names = {tool.name for tool in tools if tool.return_direct}
        guarded_domains = set(map(self.get_domain_name, self.guarded_tools))
        return AgentSetup(tracker, tool_domains, ReplyRules(names - direct_names, direct_names), guarded_domains)

    def _select_own_tools(self, keys: _Keys) -> dict[str, Any]:
        """Return, by name, the tools that have arguments to track and were not added by other middleware."""
        tools = [key.item for key in keys]
        names = {tool.name for tool in tools if isinstance(tool, BaseTool)}
        # Another agent that shares this middleware may have the tool.
        if (absent := self.guarded_tools - names) and (unknown := absent - find_tool_names()):
            raise InputError(f"guard or confirm has an {format_unknown_name('tool', min(unknown), names)}")
        if self._schema is not None:
            return {}
        middleware_ids = {id(tool) for tool in find_middleware_tools(tools) if tool.name not in self.guarded_tools}
        schemas = ((tool, get_tool_schema(tool)) for tool in tools if id(tool) not in middleware_ids)
        own_tools = {name: tool for tool, schema in schemas if schema for name in schema.domains}
        if not own_tools:
            _logger.warning("nothing is tracked: none of the tools %s has an argument to track", sorted(names))
        return own_tools

    def _build_tracker(self, tools: _Keys, agent_model: ObjectKey[Any]) -> Tracker:
        schema = self._schema or self._adapt_schema(
            merge_schemas(filter(None, (get_tool_schema(key.item) for key in tools))), is_from_tools=True
        )
        if self._uses_agent_model and agent_model.item is None:  # This tracker will only apply edits.
            return Tracker(schema, **self._options | {"cascade": False, "cascade_threshold": None})
        return Tracker(schema, agent_model.item or self._model, **self._options)

    def _adapt_schema(self, schema: Schema, *, is_from_tools: bool) -> Schema:
        confirmed = {self.get_domain_name(name) for name in self.confirmed_tools if is_from_tools}
        return adapt_schema(schema, excluded_paths=self._agent_supplied, optional_id_domains=confirmed)


def _read_names(parameter: str, names: Iterable[str]) -> set[str]:
    items = list(names)
    if isinstance(names, str) or not all(isinstance(name, str) for name in items):
        raise InputError(f"{parameter} must be a list of names, got {names!r}")
    return set(items)


def _is_made_of_tools(source: SchemaSource) -> bool:
    return not isinstance(source, str | os.PathLike | Mapping | Schema)
