"""Steps 3, 4 and 6, which apply a pipeline's rules: `update_from_system`, `filter_system`, `update_from_user`."""

from collections.abc import Callable

from parsingdst.dialogue.acts import SystemActs, UserActs
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.turn import PendingTurn
from parsingdst.nodes.step import Step


def update_from_system(rule: Callable[[PendingTurn, SystemActs, Schema], PendingTurn], schema: Schema) -> Step:
    """Return the step that applies `rule` to the system's acts."""
    return Step("update_from_system", lambda turn: rule(turn, turn.system_acts or SystemActs(), schema), "system")


def filter_system(rule: Callable[[PendingTurn, SystemActs, Schema], SystemActs], schema: Schema) -> Step:
    """Return the step that sets `filtered_acts` to the part of the system's acts that `rule` returns."""

    def apply_filter(turn: PendingTurn) -> PendingTurn:
        return turn.replace(filtered_acts=rule(turn, turn.system_acts or SystemActs(), schema))

    return Step("filter_system", apply_filter, "system")


def update_from_user(rule: Callable[[PendingTurn, UserActs, Schema], PendingTurn], schema: Schema) -> Step:
    """Return the step that applies `rule` to the user's acts."""
    return Step("update_from_user", lambda turn: rule(turn, turn.user_acts or UserActs(), schema), "user")
