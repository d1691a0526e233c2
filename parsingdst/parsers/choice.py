"""Resolve a tracker's `model` argument. Nothing is loaded until a turn needs it, so drawing a graph needs no model."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from langchain_core.runnables import Runnable

from parsingdst.dialogue.rules.user import USER_ACTS, ActDefinition
from parsingdst.dialogue.schema import Schema
from parsingdst.errors import InputError, ModelError, format_unknown_name
from parsingdst.file_io.python_objects import is_object_reference, load_object
from parsingdst.parsers.base import Parser, ParserOutput, Utterance
from parsingdst.parsers.cascade import CascadeParser
from parsingdst.parsers.chat.client import ChatClient, LangChainClient
from parsingdst.parsers.chat.default import DefaultParser
from parsingdst.parsers.chat.model_adapter import map_chat_models
from parsingdst.parsers.chat.model_settings import TIMEOUT, OutputMode, load_chat_model

EMBEDDED = "embedded"

_MAX_RETRIES = 2  # for a model that is loaded by name; a model object keeps the retries of its SDK

type ChatModel = Runnable[Any, Any]
type ParserFactory = Callable[[Schema, Callable[[str | ChatModel | None], ChatClient]], Parser]
"""Builds a parser from the schema and a function that creates the `ChatClient` of a model name or chat model."""
type ModelSource = str | os.PathLike[str] | ChatModel | Parser | ParserFactory | None


@dataclass(frozen=True)
class ModelChoice:
    """A model, with the settings of its calls.

    Args:
        model: An `init_chat_model` name, a LangChain chat model, a `Parser`, a `ParserFactory`, a `file.py:name`
            reference to one of these, a directory written by `parsingdst train`, or "embedded". None is the embedded
            parser or, with `base_url`, the server's only model.
        base_url: The address of an OpenAI-compatible server.
        timeout: Seconds to wait for one response.
        max_tokens: The token limit of a response, which is raised for the retry of a truncated one. By default it
            depends on the model.
        output: How to request JSON: "schema" (native structured output), "tool" or "text".
        api_key: The key for a model that is given by name. With `base_url` it defaults to `PARSINGDST_API_KEY`, and
            otherwise to the provider's own environment variable.
        cascade: Parse with the embedded parser first, and call `model` only when that parse is unreliable.
        cascade_threshold: The lowest confidence at which `cascade` uses the embedded parser's result.
        wrap_client: Called with each new `ChatClient`. Its result is used instead, for example to record calls.
    """

    model: ModelSource = None
    base_url: str | None = None
    timeout: float = TIMEOUT
    max_tokens: int | None = None
    output: OutputMode = "schema"
    _: KW_ONLY
    api_key: str | None = field(default=None, repr=False)
    cascade: bool = False
    cascade_threshold: float | None = None
    wrap_client: Callable[[ChatClient], ChatClient] | None = None

    def __post_init__(self) -> None:
        source = self.source
        if not (isinstance(source, str | os.PathLike | Runnable | Parser | None) or callable(source)):
            raise InputError(f"model must be a name, a directory, a chat model or a parser, got {source!r}")
        if isinstance(source, Runnable):
            map_chat_models(source, lambda model: model)  # raises for a runnable that is not a chat model
        if self.api_key and not isinstance(source, str | None) and not self.is_custom_parser:
            raise InputError("api_key is for a model that is given by name; set it on the model object instead")
        if self.output not in get_args(OutputMode):
            raise InputError(format_unknown_name("output mode", self.output, get_args(OutputMode)))
        if not self.timeout > 0:
            raise InputError(f"timeout must be greater than 0 seconds, got {self.timeout!r}")
        if self.max_tokens is not None and self.max_tokens < 1:
            raise InputError(f"max_tokens must be at least 1, got {self.max_tokens!r}")
        if self.base_url and source == EMBEDDED:
            raise InputError(f"model={EMBEDDED!r} runs in this process, so it takes no base_url")
        if self.cascade and self.is_embedded:
            raise InputError("cascade needs a chat model: name one with --model, PARSINGDST_MODEL or model=")

    @property
    def source(self) -> ModelSource:
        """`model`, or the object that it refers to if it is a `file.py:name` reference."""
        return load_object(self.model) if is_object_reference(self.model) else self.model

    @property
    def is_embedded(self) -> bool:
        """Whether `model` selects the embedded parser, with the shipped weights or those in a directory."""
        source = self.source
        if isinstance(source, str) and not self.base_url:
            return source == EMBEDDED or source.startswith((".", "/")) or Path(source).is_dir()
        return not self.base_url and isinstance(source, os.PathLike | None)

    @property
    def is_custom_parser(self) -> bool:
        """Whether `model` is the caller's own `Parser` or `ParserFactory`."""
        return not isinstance(self.source, str | os.PathLike | Runnable | None)

    def create_client(self) -> ChatClient:
        """Return a client of the chat model, for a pipeline that writes its own prompts."""
        if self.cascade:
            raise InputError("cascade needs a pipeline that takes its parser from create_parser, such as default")
        client = LangChainClient(
            self._load_chat_model,
            self._model_name,
            output=self.output,
            timeout=self.timeout,
            max_tokens=self.max_tokens,
            max_retries=0 if isinstance(self.source, Runnable) else _MAX_RETRIES,
        )
        return self.wrap_client(client) if self.wrap_client else client

    def create_parser(self, schema: Schema, definitions: Sequence[ActDefinition] = USER_ACTS) -> Parser:
        """Return the parser of the `default` pipeline. A chat model is told of the user acts in `definitions`."""
        if self.cascade:
            second = replace(self, cascade=False).create_parser(schema, definitions)
            return CascadeParser(_LazyEmbeddedParser(schema, None), second, self.cascade_threshold)
        source = self.source
        if isinstance(source, Parser):
            return source
        if self.is_custom_parser:
            assert callable(source)
            parser = source(schema, lambda model: replace(self, model=model).create_client())
            if not isinstance(parser, Parser):
                raise InputError(f"a parser factory must return a Parser, got {type(parser).__name__}")
            return parser
        if self.is_embedded:
            return _LazyEmbeddedParser(schema, None if source in (None, EMBEDDED) else Path(str(source)))
        return DefaultParser(schema, self.create_client(), definitions)

    @property
    def _model_name(self) -> str:
        source = self.source
        if isinstance(source, str | None):
            return source or "default"  # llama.cpp ignores the name
        names = (getattr(source, attribute, None) for attribute in ("model_name", "model", "model_id"))
        return next((name for name in names if isinstance(name, str)), type(source).__name__)

    def _load_chat_model(self) -> ChatModel:
        source = self.source
        if isinstance(source, Runnable):
            return source
        if self.is_embedded or self.is_custom_parser:
            raise ModelError("this pipeline needs a chat model: name one with --model, PARSINGDST_MODEL or model=")
        return load_chat_model(self._model_name, self.base_url, self.timeout, self.api_key)


class _LazyEmbeddedParser(Parser):
    """Imports and loads the embedded parser at the first utterance."""

    name = EMBEDDED

    def __init__(self, schema: Schema, model_directory: Path | None) -> None:
        self._schema, self._model_directory = schema, model_directory

    @cached_property
    def _parser(self) -> Parser:
        from parsingdst.parsers.embedded import EmbeddedParser

        return EmbeddedParser(self._schema, self._model_directory)

    def parse(self, utterance: Utterance) -> ParserOutput:
        return self._parser.parse(utterance)

    async def aparse(self, utterance: Utterance) -> ParserOutput:
        if "_parser" not in vars(self):  # loading reads files, which must not block the event loop
            await asyncio.to_thread(lambda: self._parser)
        return await self._parser.aparse(utterance)
