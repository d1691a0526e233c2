"""The graphs that `langgraph.json` serves. With no model named, `default` runs on the embedded parser."""

import os
from typing import Any, NoReturn

from langchain_core.language_models import BaseChatModel

from parsingdst.dialogue.schema import Schema
from parsingdst.errors import ModelError
from parsingdst.integrations.subgraph import build_graph
from parsingdst.parsers.chat.model_settings import load_chat_model
from parsingdst.parsers.choice import ModelChoice

_schema = Schema.load(os.environ.get("PARSINGDST_SCHEMA") or "multiwoz")
_choice = ModelChoice(os.environ.get("PARSINGDST_MODEL") or None, os.environ.get("PARSINGDST_BASE_URL") or None)

# Built at import, because the server calls a graph factory for each run.
default = build_graph(_schema, _choice.model, base_url=_choice.base_url)
paper = build_graph(_schema, _choice.model, base_url=_choice.base_url, pipeline="paper")


def chat_model() -> BaseChatModel:
    """Return the chat model that the environment names or, so that an agent can still be drawn, a placeholder."""
    return (
        _MissingModel() if _choice.is_embedded else load_chat_model(str(_choice.model or "default"), _choice.base_url)
    )


class _MissingModel(BaseChatModel):
    @property
    def _llm_type(self) -> str:
        return "none"

    def bind_tools(self, *_: Any, **__: Any) -> _MissingModel:
        return self

    def _generate(self, *_: Any, **__: Any) -> NoReturn:
        raise ModelError("this agent needs a chat model: name one with PARSINGDST_MODEL")
