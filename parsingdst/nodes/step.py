"""A step is the work of one node: a function from the pending turn to an updated copy."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from parsingdst.dialogue.turn import PendingTurn
from parsingdst.parsers.base import Speaker


class Condition(NamedTuple):
    """A predicate on the pending turn that decides whether a step runs.

    Args:
        label: Drawn on the edge into the step.
        predicate: Returns whether the step runs.
    """

    label: str
    predicate: Callable[[PendingTurn], bool]


@dataclass(frozen=True)
class Step:
    """One node of a pipeline.

    Args:
        name: The node's name.
        run: Returns the updated turn.
        speaker: The step is skipped when this speaker has no utterance to process. With None it always runs.
        arun: The async variant of a `run` that blocks. Without it, async runs call `run` on the event loop.
        calls_model: Whether `run` may raise `InvalidResponseError`. Such a step has a retry edge and a failure edge.
        condition: Makes the step an optional continuation of the one before it.
    """

    name: str
    run: Callable[[PendingTurn], PendingTurn]
    speaker: Speaker | None = None
    arun: Callable[[PendingTurn], Awaitable[PendingTurn]] | None = None
    calls_model: bool = False
    condition: Condition | None = None
