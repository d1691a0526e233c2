"""The middleware's handling of one tool call: block it if its guard objects, and record a reviewer's edit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain.agents import get_pending_tool_calls
from langchain.agents.middleware import ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage
from langgraph.types import Command

from parsingdst.integrations.agent_setup import SetupFactory
from parsingdst.integrations.message_history import REVIEW_KEY, is_successful_result


def check_tool_call(request: ToolCallRequest, setups: SetupFactory) -> ToolMessage | None:
    """Return the error message that replaces the call of `request`, or None if the call may run."""
    setups.remember_tools(request)
    call = request.tool_call
    if not setups.guarded_tools:
        return None
    if review := _find_review(request, call["id"]):
        call = review[1]
    if call["name"] not in setups.guarded_tools:
        return None
    objection = _find_objection(request, setups, call)
    if objection is None and _has_earlier_call(request, setups, call):
        objection = "Another call in the same message already does this task."
    if objection is None:
        return None
    content = f"{call['name']} was not run. {objection}"
    return ToolMessage(content, tool_call_id=call["id"], name=request.tool_call["name"], status="error")


def attach_review[Result](result: Result, request: ToolCallRequest, setups: SetupFactory) -> Result:
    """Return `result` with a reviewer's edit of the call, if any, in its message's metadata."""
    if (review := _find_review(request, request.tool_call["id"])) is None:
        return result
    name = review[1]["name"]
    guard = setups.get_guard(request, name)
    slots = {guard.domain_name: guard.diff_arguments(*_get_reviewed_arguments(*review))} if guard else {}

    def attach_metadata(item: Any) -> Any:
        match item:
            case ToolMessage():
                metadata = item.response_metadata | {REVIEW_KEY: {"tool": name, "slots": slots}}
                return item.model_copy(update={"response_metadata": metadata})
            case list():
                return list(map(attach_metadata, item))
            case Command(update=dict(update)) if "messages" in update:
                return replace(item, update={**update, "messages": attach_metadata(update["messages"])})
        return item

    reviewed_result: Result = attach_metadata(result)
    return reviewed_result


def _find_objection(request: ToolCallRequest, setups: SetupFactory, call: ToolCall) -> str | None:
    if (guard := setups.get_guard(request, call["name"])) is None:
        return "It has no arguments that the dialogue state can check."
    review = _find_review(request, call["id"])
    reviewed_slots = guard.diff_arguments(*_get_reviewed_arguments(*review)) if review else {}
    return guard.find_objection(request.state, call["args"], exempt_slots=reviewed_slots)


def _has_earlier_call(request: ToolCallRequest, setups: SetupFactory, call: ToolCall) -> bool:
    """Return whether a call for the same domain in the same message has run, or precedes `call` and will run."""
    model_calls, results = _get_last_calls(request)
    succeeded_ids = {
        result.tool_call_id for result in results if isinstance(result, ToolMessage) and is_successful_result(result)
    }
    domain = setups.get_domain_name(call["name"])
    if any(setups.get_domain_name(other["name"]) == domain and other["id"] in succeeded_ids for other in model_calls):
        return True
    for other in get_pending_tool_calls(request.state):
        if other["id"] == call["id"]:
            break
        if setups.get_domain_name(other["name"]) == domain and _find_objection(request, setups, other) is None:
            return True
    return False


def _get_last_calls(request: ToolCallRequest) -> tuple[list[ToolCall], list[BaseMessage]]:
    """Return the tool calls of the model's last message, as the model wrote them, and the messages after it."""
    messages = request.state.get("messages") or []
    for index in reversed(range(len(messages))):
        if isinstance(messages[index], AIMessage):
            return messages[index].tool_calls, messages[index + 1 :]
    return [], []


def _find_review(request: ToolCallRequest, call_id: str | None) -> tuple[ToolCall, ToolCall] | None:
    """Return the model's call and its replacement, if a reviewer edited it through `HumanInTheLoopMiddleware`.

    A "per_call" review by inner middleware is known only after the handler has returned.
    """
    original = next((call for call in _get_last_calls(request)[0] if call["id"] == call_id), None)
    if original is None:
        return None
    # A "per_call" decision is stored only as the value that resumed this task.
    scratchpad = request.runtime.config.get("configurable", {}).get("__pregel_scratchpad")
    for decision in getattr(scratchpad, "resume", ()) if call_id == request.tool_call["id"] else ():
        if isinstance(decision, Mapping) and decision.get("type") == "edit" and "edited_action" in decision:
            action = decision["edited_action"]
            return original, {**original, "name": action["name"], "args": action["args"]}
    reviewed = next((call for call in get_pending_tool_calls(request.state) if call["id"] == call_id), original)
    return None if reviewed == original else (original, reviewed)


def _get_reviewed_arguments(original: ToolCall, reviewed: ToolCall) -> tuple[dict[str, Any], dict[str, Any]]:
    return original["args"] if original["name"] == reviewed["name"] else {}, reviewed["args"]
