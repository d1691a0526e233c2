"""The dialogue keys of a graph's state, and the updates through which an application or a tool edits the dialogue."""

from collections.abc import Iterable, Mapping
from datetime import date, time
from typing import Annotated, Any, NotRequired

from typing_extensions import TypedDict

from parsingdst.dialogue.edits import Edit
from parsingdst.dialogue.schema import Value
from parsingdst.graph.state import Json


def _merge_edits(queued: list[Json], new: list[Json]) -> list[Json]:
    """Append `new`, so that parallel tool calls can each add edits. An empty list clears the queue."""
    return [*queued, *new] if new else []


class DialogueState(TypedDict):
    """The mixin for the state of a graph that contains the tracker: `class State(MessagesState, DialogueState)`."""

    # `create_agent` loses `total=False`, and Studio would then require each key.
    dialogue_state: NotRequired[dict[str, dict[str, Any]]]
    """The tracked values, as `{domain: {slot: value}}`."""
    dialogue_turn: NotRequired[Json | None]
    """The stored `Turn` of the last user message. It also records which messages have been processed."""
    dialogue_next: NotRequired[Json | None]
    """The next `Turn`, prepared from the assistant's reply. Without it, the reply is parsed again."""
    dialogue_edits: NotRequired[Annotated[list[Json], _merge_edits]]
    """The edits that the tracker has yet to apply."""
    dialogue_history: NotRequired[Json | None]
    """Snapshots of recent turns, and messages that wait for a retry. Without it, the state is never rolled back."""


def edit_slots(slots: Mapping[str, Mapping[str, Value | date | time | None] | None], reason: str = "") -> Json:
    """Return a state update that sets or clears slots, with the same validation as a user's values.

    Merge it into a run's input, return it from a node, or pass it to `Command(update=...)` or `update_state`.

    Args:
        slots: `{domain: {slot: value}}`. None clears a slot, or a whole domain.
        reason: Recorded as `said` in each change.
    """
    return _build_update({"slots": slots, "reason": reason})


def complete_task(domain: str) -> Json:
    """Return a state update that marks a task as completed. The user's next request then starts from empty slots.

    Args:
        domain: The name of the task's domain.
    """
    return _build_update({"completed": [domain]})


def offer_options(domain: str, options: Iterable[Mapping[str, Any]]) -> Json:
    """Return a state update that offers `options`, such as search results. Picking one stores all its values.

    Args:
        domain: The name of the domain that the values belong to.
        options: The alternatives, in the order in which the user will see them. Each is `{slot: value}`, with its
            display text under "label"; or `{"slots": {slot: value}, "said": text}`, if the domain has a slot "label".
    """
    return _build_update({"options": {domain: list(options)}})


def _build_update(edit: Json) -> Json:
    return {"dialogue_edits": [Edit.from_data(edit).model_dump(exclude_defaults=True)]}
