"""The graph's input, internal state and output. What is checkpointed is plain JSON, so any checkpointer stores it."""

from typing import Annotated, Any, Final

from langgraph.channels import EphemeralValue, UntrackedValue
from typing_extensions import TypedDict

Json = dict[str, Any]

TURN_OBJECT_KEY: Final = "pending_turn"


class TurnInput(TypedDict, total=False):
    """One exchange. With no `user`, only the system half runs."""

    user: str | None
    system: str | None
    now: str | None
    system_acts: Json | None
    user_acts: Json | None
    dialogue_turn: Json | None
    """From the previous output. A thread with a checkpointer supplies it."""


class TurnOutput(TypedDict, total=False):
    """Only the last node of a run writes these keys, so a run that raises changes neither."""

    dialogue_state: dict[str, dict[str, Any]]
    dialogue_turn: Json | None
    """The stored form of a `Turn`."""


class StepState(TypedDict, total=False):
    """The keys that the nodes after the first read."""

    pending_turn: Annotated[Any, UntrackedValue]
    """The `PendingTurn` object. It is never checkpointed or streamed."""
    draft: Json | None
    """The same turn as JSON, written only when there is a checkpointer: Studio shows it, and a resumed run loads it."""


class GraphState(TurnOutput, StepState, total=False):
    # In a thread, a key left out of the input would keep the previous turn's value. These last for one step.
    user: Annotated[str | None, EphemeralValue]
    system: Annotated[str | None, EphemeralValue]
    now: Annotated[str | None, EphemeralValue]
    system_acts: Annotated[Json | None, EphemeralValue]
    user_acts: Annotated[Json | None, EphemeralValue]
