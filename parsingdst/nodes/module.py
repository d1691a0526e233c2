"""A module is an extra node: one function, and the name of the step that it follows."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.state_updates import apply_updates, diff_states
from parsingdst.dialogue.turn import PendingTurn
from parsingdst.errors import InputError, format_unknown_name, format_validation_error
from parsingdst.nodes.step import Step
from parsingdst.parsers.base import Speaker

type ModuleUpdate = Mapping[str, Any] | None

_STATE_ADAPTER = TypeAdapter(dict[str, dict[str, Any]])
_WRITABLE_FIELDS = (
    *("user_text", "system_text", "system_acts", "filtered_acts", "user_acts"),
    *("state", "offers", "excluded", "asked", "refused", "notes"),
)


@dataclass(frozen=True)
class Module:
    """An extra node of a pipeline.

    Args:
        function: Takes the `PendingTurn` and returns a dict of the fields that it changes, or None. It may be async.
        after: The name of the step that the module follows.
        name: The node's name, and the `rule` of the changes that it makes. Defaults to the function's name.
        run_inline: In an async run, call a synchronous `function` on the event loop instead of in a thread.
            Only for a function that does not block.
    """

    function: Callable[[PendingTurn], ModuleUpdate | Awaitable[ModuleUpdate]]
    after: str
    name: str = field(default="", kw_only=True)
    run_inline: bool = field(default=False, kw_only=True)

    def create_step(self, schema: Schema, speaker: Speaker | None) -> Step:
        """Return the step that calls `function` and validates its update, in the half of `speaker`."""
        name = self.name or str(getattr(self.function, "__name__", "module")).strip("<>")
        is_async = inspect.iscoroutinefunction(self.function)

        def run_module(turn: PendingTurn) -> PendingTurn:
            if is_async:
                raise InputError(f"module {name!r} is async: use atrack or ainvoke")
            return _apply_module_update(turn, self.function(turn), name, schema)

        async def arun_module(turn: PendingTurn) -> PendingTurn:
            update = self.function(turn) if is_async or self.run_inline else asyncio.to_thread(self.function, turn)
            return _apply_module_update(turn, await update if inspect.isawaitable(update) else update, name, schema)

        return Step(name, run_module, speaker, arun_module)


def _apply_module_update(turn: PendingTurn, update: object, name: str, schema: Schema) -> PendingTurn:
    """Return `turn` with `update`. A new `state` goes through `apply_updates`, with `name` as the rule."""
    if update is None:
        return turn
    if not isinstance(update, Mapping):
        raise InputError(f"module {name!r} must return a dict or None, got {type(update).__name__}")
    for key in update:
        if key not in _WRITABLE_FIELDS:
            raise InputError(f"module {name!r} returned an {format_unknown_name('key', key, _WRITABLE_FIELDS)}")
    try:
        updated_turn = PendingTurn.model_validate({**vars(turn), **update, "state": turn.state})
        state = (
            _STATE_ADAPTER.validate_python(to_jsonable_python(update["state"], serialize_unknown=True))
            if "state" in update
            else None
        )
    except ValidationError as error:
        raise InputError(format_validation_error(error, f"the update of module {name!r}")) from None
    if state is None:
        return updated_turn
    return apply_updates(updated_turn, diff_states(turn.state, state, name, turn.user_text), schema, turn.now)
