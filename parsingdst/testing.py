"""A chat model for tests, which returns scripted responses in order."""

import json
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field


def acts(*lines: str) -> dict[str, Any]:
    """Return a chat model's response for `default`: `acts("set hotel.area north", "accept hotel.name")`.

    Args:
        lines: One act each: its name, its slot or domain, and its value if it has one.
    """
    return {"acts": list(lines)}


class ScriptedModel(BaseChatModel):
    """Returns one scripted response for each call, and records each call's messages in `prompts`.

    Args:
        replies: Each is text, JSON, an `AIMessage` or an exception to raise.
        fields: Fields of `BaseChatModel`.
    """

    replies: list[Any]
    prompts: list[list[BaseMessage]] = Field(default_factory=list)

    def __init__(self, *replies: Any, **fields: Any) -> None:
        super().__init__(**{"replies": list(replies), **fields})

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *_: Any, **__: Any) -> ScriptedModel:
        """Return this model: the script decides which tools are called, so it can be an agent's model too."""
        return self

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        self.prompts.append(messages)
        if not self.replies:
            raise AssertionError(f"the script has no response for call {len(self.prompts)}")
        response = self.replies.pop(0)
        if isinstance(response, Exception):
            raise response
        if not isinstance(response, AIMessage):
            response = AIMessage(response if isinstance(response, str) else json.dumps(response))
        return ChatResult(generations=[ChatGeneration(message=response)])
