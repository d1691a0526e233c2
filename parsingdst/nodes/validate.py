"""`check_system` and `check_user`, the steps of `default` that parse and validate the values in each speaker's acts."""

from collections.abc import Sequence

from parsingdst.dialogue import act_validation
from parsingdst.dialogue.acts import SystemActs, UserActs, iter_slot_values, to_list
from parsingdst.dialogue.rules.user import ActDefinition, update_from_user
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.turn import PendingTurn


def check_system(turn: PendingTurn, schema: Schema) -> PendingTurn:
    """Return `turn` with typed values in `system_acts`."""
    return turn.replace(system_acts=act_validation.check_system(turn, turn.system_acts or SystemActs(), schema))


def check_user(turn: PendingTurn, schema: Schema, definitions: Sequence[ActDefinition]) -> PendingTurn:
    """Return `turn` with typed values in `user_acts`, and the invalid ones in `refused`."""
    acts, refused = act_validation.check_user(turn, turn.user_acts or UserActs(), schema, definitions)
    return turn.replace(user_acts=acts, refused=[*turn.refused, *refused])


def has_invalid_system_value(turn: PendingTurn, schema: Schema) -> bool:
    """Return whether `check_system` would drop a value of `turn.system_acts`."""
    return _count_system_values(check_system(turn, schema)) < _count_system_values(turn)


def has_invalid_user_value(turn: PendingTurn, schema: Schema, definitions: Sequence[ActDefinition]) -> bool:
    """Return whether `check_user` or a rule would refuse a value of `turn.user_acts`."""
    checked_turn = check_user(turn, schema, definitions)
    updated_turn = update_from_user(checked_turn, checked_turn.user_acts or UserActs(), schema, definitions)
    return len(updated_turn.refused) > len(turn.refused)


def _count_system_values(turn: PendingTurn) -> int:
    acts = turn.system_acts or SystemActs()
    values = [value for payload in (acts.info, acts.not_available) for _, _, value in iter_slot_values(payload)]
    values += [to_list(value) for options in acts.options.values() for option in options for value in option.values()]
    return sum(map(len, values))
