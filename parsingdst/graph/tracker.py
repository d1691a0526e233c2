"""`Tracker`, which runs the compiled graph of a pipeline once for each turn."""

from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from functools import partial
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.types import Checkpointer

from parsingdst.dialogue.acts import Acts, SystemActs, UserActs
from parsingdst.dialogue.edits import Edit
from parsingdst.dialogue.rules.user import ActDefinition
from parsingdst.dialogue.schema import Schema, SchemaSource, Value
from parsingdst.dialogue.turn import Turn
from parsingdst.errors import InputError
from parsingdst.file_io.python_objects import load_object
from parsingdst.graph.builder import TurnGraph, compile_pipeline
from parsingdst.graph.pipelines import Pipeline, build_default_pipeline, insert_modules, resolve_pipeline
from parsingdst.graph.state import TurnInput
from parsingdst.nodes.module import Module
from parsingdst.nodes.serialize_context import parse_now
from parsingdst.parsers.chat.model_settings import TIMEOUT, OutputMode
from parsingdst.parsers.choice import ModelChoice, ModelSource

type ActsMapping = Mapping[str, Any]


class TrackerOptions(TypedDict, total=False):
    """The keywords of `Tracker` that `build_graph` and the middleware pass on."""

    pipeline: str | Pipeline
    modules: Iterable[Module | str]
    rules: Iterable[ActDefinition | str]
    base_url: str | None
    api_key: str | None
    timeout: float
    max_tokens: int | None
    output: OutputMode
    cascade: bool
    cascade_threshold: float | None


class Tracker:
    """Tracks dialogue state. It stores no conversation: each call takes the previous `Turn` and returns the next.

    Args:
        schema: A `Schema`, or any source that `Schema.load` reads.
        model: An `init_chat_model` name, a LangChain chat model, a `Parser`, a `ParserFactory`, a directory written by
            `parsingdst train`, or "embedded", the default. A `ModelChoice` also supplies the keywords from `base_url`
            to `cascade_threshold`.
        pipeline: The name of a built-in pipeline, or a function from the schema and a `ModelChoice` to a list of steps.
        modules: Extra nodes.
        rules: User acts with their rules, which add to or replace those of the `default` pipeline.
        base_url: The address of an OpenAI-compatible server.
        api_key: The key for a model that is given by name. With `base_url` it defaults to `PARSINGDST_API_KEY`, and
            otherwise to the provider's own environment variable.
        timeout: Seconds to wait for one response of a chat model.
        max_tokens: The token limit of a response, which is raised for the retry of a truncated one. By default it
            depends on the model.
        output: How to request JSON: "schema" (native structured output), "tool" or "text".
        cascade: Parse with the embedded parser first, and call `model` only when that parse is unreliable.
        cascade_threshold: The lowest confidence at which `cascade` uses the embedded parser's result.
        checkpointer: A LangGraph checkpointer for `graph`. Each call then needs a `thread_id` in its `config`.

    `model`, `pipeline` and the items of `modules` and `rules` may also be references of the form `file.py:name`.

    Attributes:
        schema: The loaded schema.
        graph: The compiled graph of one turn.
    """

    def __init__(
        self,
        schema: SchemaSource = "multiwoz",
        model: ModelSource | ModelChoice = None,
        *,
        pipeline: str | Pipeline = "default",
        modules: Iterable[Module | str] = (),
        rules: Iterable[ActDefinition | str] = (),
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = TIMEOUT,
        max_tokens: int | None = None,
        output: OutputMode = "schema",
        cascade: bool = False,
        cascade_threshold: float | None = None,
        checkpointer: Checkpointer = None,
    ) -> None:
        choice = ModelChoice(
            None if isinstance(model, ModelChoice) else model,
            base_url,
            timeout,
            max_tokens,
            output,
            api_key=api_key,
            cascade=cascade,
            cascade_threshold=cascade_threshold,
        )
        if isinstance(model, ModelChoice):
            if choice != ModelChoice():
                raise InputError("model is a ModelChoice, so set base_url, timeout and the like on it, not on Tracker")
            choice = model
        # References load before the schema, because their files may register slot types.
        build_steps, loaded_modules = resolve_pipeline(pipeline), _load_references(modules)
        if loaded_rules := _load_references(rules):
            if build_steps is not build_default_pipeline:
                raise InputError(
                    "rules apply only to pipeline='default'; a custom pipeline can pass them to build_default_pipeline"
                )
            build_steps = partial(build_default_pipeline, rules=loaded_rules)
        self.schema: Schema = Schema.load(schema)
        steps = insert_modules(build_steps(self.schema, choice), loaded_modules, self.schema)
        self.graph: TurnGraph = compile_pipeline(steps, self.schema, checkpointer)

    def track(
        self,
        user: str,
        *,
        system: str | None = None,
        previous: Turn | None = None,
        now: datetime | str | None = None,
        system_acts: SystemActs | ActsMapping | None = None,
        user_acts: UserActs | ActsMapping | None = None,
        config: RunnableConfig | None = None,
    ) -> Turn:
        """Return the turn after one user message.

        Args:
            user: The user's message.
            system: The assistant's message before it. Not needed if `previous` comes from `prepare`.
            previous: The result of the last call in this conversation, or None at its start.
            now: The reference time for relative dates. Defaults to the current time.
            system_acts: The acts of `system`, if the caller knows them. `system` is then not parsed.
            user_acts: The acts of `user`, likewise.
            config: Passed to the graph, for example with callbacks.

        Raises:
            ModelError: No model call can succeed, for example because the key is wrong.
            InputError: An argument is invalid.
        """
        return self._invoke_graph(_build_input(user, system, previous, now, system_acts, user_acts), config)

    async def atrack(
        self,
        user: str,
        *,
        system: str | None = None,
        previous: Turn | None = None,
        now: datetime | str | None = None,
        system_acts: SystemActs | ActsMapping | None = None,
        user_acts: UserActs | ActsMapping | None = None,
        config: RunnableConfig | None = None,
    ) -> Turn:
        """The async variant of `track`."""
        return await self._ainvoke_graph(_build_input(user, system, previous, now, system_acts, user_acts), config)

    def prepare(
        self,
        system: str,
        previous: Turn | None = None,
        *,
        now: datetime | str | None = None,
        system_acts: SystemActs | ActsMapping | None = None,
        config: RunnableConfig | None = None,
    ) -> Turn:
        """Parse the assistant's message while the user reads it, so that the next `track` waits for one parse.

        Args:
            system: The assistant's message.
            previous: The result of the last call in this conversation, or None at its start.
            now: The reference time for relative dates. Defaults to the current time.
            system_acts: The acts of `system`, if the caller knows them. `system` is then not parsed.
            config: Passed to the graph.
        """
        return self._invoke_graph(_build_input(None, system, previous, now, system_acts, None), config)

    async def aprepare(
        self,
        system: str,
        previous: Turn | None = None,
        *,
        now: datetime | str | None = None,
        system_acts: SystemActs | ActsMapping | None = None,
        config: RunnableConfig | None = None,
    ) -> Turn:
        """The async variant of `prepare`."""
        return await self._ainvoke_graph(_build_input(None, system, previous, now, system_acts, None), config)

    def edit(
        self,
        slots: Mapping[str, Mapping[str, Value | date | time | None] | None],
        previous: Turn | None = None,
        *,
        reason: str = "",
        now: datetime | str | None = None,
    ) -> Turn:
        """Set or clear slots, with the same validation as a user's values. The next turn lists the changes.

        Args:
            slots: `{domain: {slot: value}}`. None clears a slot, or a whole domain.
            previous: The result of the last call in this conversation, or None at its start.
            reason: Recorded as `said` in each change.
            now: The reference time for relative dates. Defaults to the current time.
        """
        return self._apply_edit({"slots": slots, "reason": reason}, previous, now)

    def complete_task(self, domain: str, previous: Turn | None = None, *, now: datetime | str | None = None) -> Turn:
        """Mark the task of `domain` as completed. Its values stay, and the user's next request starts a new task.

        Args:
            domain: The domain whose task the application has carried out.
            previous: The result of the last call in this conversation.
            now: The reference time for limits such as `min: today`. Defaults to the current time.
        """
        return self._apply_edit({"completed": [domain]}, previous, now)

    def offer_options(
        self,
        domain: str,
        options: Iterable[Mapping[str, Any]],
        previous: Turn | None = None,
        *,
        now: datetime | str | None = None,
    ) -> Turn:
        """Replace the offers of `domain`, so that the user can pick one by its position or its values.

        Args:
            domain: The domain of the options.
            options: In the order in which the assistant presents them. Each is `{slot: value}`, with its display
                text under "label"; or `{"slots": {slot: value}, "said": text}`.
            previous: The result of the last call in this conversation, or None at its start.
            now: The reference time for relative dates. Defaults to the current time.
        """
        return self._apply_edit({"options": {domain: list(options)}}, previous, now)

    def _apply_edit(self, edit: Mapping[str, Any], previous: Turn | None, now: datetime | str | None) -> Turn:
        return Edit.from_data(edit).apply_to(previous, self.schema, parse_now(now))

    def _invoke_graph(self, inputs: TurnInput, config: RunnableConfig | None) -> Turn:
        # Unlike the default version, "v2" does not also build an update event for each node.
        return Turn.model_validate(self.graph.invoke(inputs, config, version="v2").value["dialogue_turn"])

    async def _ainvoke_graph(self, inputs: TurnInput, config: RunnableConfig | None) -> Turn:
        return Turn.model_validate((await self.graph.ainvoke(inputs, config, version="v2")).value["dialogue_turn"])


def _load_references(items: Iterable[Any]) -> list[Any]:
    """Return `items`, with each `file.py:name` string replaced by the object, or list of objects, that it names."""
    items = items if isinstance(items, Iterable) and not isinstance(items, str) else [items]
    loaded = (load_object(item) if isinstance(item, str) else item for item in items)
    return [item for group in loaded for item in (group if isinstance(group, list | tuple) else [group])]


def _build_input(
    user: str | None,
    system: str | None,
    previous: Turn | None,
    now: datetime | str | None,
    system_acts: Acts | ActsMapping | None,
    user_acts: Acts | ActsMapping | None,
) -> TurnInput:
    inputs: dict[str, Any] = {
        "user": user,
        "system": system,
        "now": now and str(now),
        "system_acts": system_acts.to_dict() if isinstance(system_acts, Acts) else system_acts,
        "user_acts": user_acts.to_dict() if isinstance(user_acts, Acts) else user_acts,
        "dialogue_turn": previous.model_dump() if isinstance(previous, Turn) else previous,
    }
    return {key: value for key, value in inputs.items() if value is not None}  # type: ignore[return-value]
