"""The user's acts under `default`: one table that the prompt, the response decoder and the rules all read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

from parsingdst.dialogue.acts import UserActs
from parsingdst.dialogue.rules import selection, tasks, values
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.transactions import commit_changes
from parsingdst.dialogue.turn import PendingTurn
from parsingdst.errors import InputError, format_unknown_name

Payload = Literal["values", "slots", "domains", "option", "reference"]
Precondition = Literal["always", "lists", "state", "offers", "completed"]
Rule = Callable[[PendingTurn, UserActs, Schema], PendingTurn]


@dataclass(frozen=True)
class ActDefinition:
    """One user act with its rule.

    Args:
        name: The act's name in prompts, in responses and in `parsingdst.testing.acts`.
        payload: What the act carries: "values" ({domain: {slot: [typed values]}}), "slots" ({domain: [slots]}),
            "domains" ([domains]), "option" ({domain: number}) or "reference" ({domain: {slot: "domain.slot"}}).
        description: When a chat model should give the act. With "", the act is not in the prompt.
        apply_act: The rule. It runs when the act is present, and returns the changed turn.
        field_name: The field of `UserActs` that stores the payload, if that is not `name`. An act that has no
            field is stored in `UserActs.custom[name]`.
        precondition: What the schema or the dialogue must have for the act to be in the prompt.
    """

    name: str
    payload: Payload
    description: str
    apply_act: Rule
    field_name: str = ""
    precondition: Precondition = "always"

    def __post_init__(self) -> None:
        if not self.name.isidentifier():
            raise InputError(f"an act's name must be one word, got {self.name!r}")
        if self.payload not in get_args(Payload):
            raise InputError(f"act {self.name!r}: {format_unknown_name('payload', self.payload, get_args(Payload))}")

    @property
    def field(self) -> str:
        """The key of the act's payload in `UserActs.get_payloads()`."""
        return self.field_name or self.name


# Rules apply in this order. Option numbers count the offers as the user saw them, so `pick` precedes all that ends one.
USER_ACTS = (
    ActDefinition("reset", "domains", "starts over, or a new task", tasks.apply_reset, precondition="state"),
    ActDefinition(
        "reopen",
        "domains",
        "changes or adds to the `completed` task; otherwise its next request starts empty",
        tasks.apply_reopen,
        precondition="completed",
    ),
    ActDefinition("pick", "option", "chooses among `offers`", selection.apply_pick, precondition="offers"),
    ActDefinition(
        "accept",
        "slots",
        "agrees to the offer or books it; not by mere thanks or moving on",
        selection.apply_accept,
        precondition="offers",
    ),
    ActDefinition("confirm", "domains", "", selection.apply_confirm),
    ActDefinition("deny", "domains", "", tasks.apply_deny),
    ActDefinition("decline", "slots", "turns the offer down", selection.apply_decline, "reject", "offers"),
    ActDefinition("withdraw", "slots", "takes its value back", values.apply_withdraw, precondition="state"),
    ActDefinition("undo", "slots", "back to its previous value", values.apply_undo, precondition="state"),
    ActDefinition("same", "reference", "copies that slot", values.apply_same, "refer", "state"),
    ActDefinition(
        "set", "values", "states or corrects a wish; dontcare if they say any will do", values.apply_set, "request"
    ),
    ActDefinition("add", "values", "adds one item to a list", values.apply_add, precondition="lists"),
    ActDefinition("remove", "values", "removes one", values.apply_remove, precondition="lists"),
    ActDefinition("exclude", "values", "rules it out", values.apply_exclude),
    ActDefinition("uncertain", "values", "", values.apply_uncertain),
    ActDefinition("ask", "slots", "asks about it", values.apply_ask),
    ActDefinition("topic", "domains", "raises it with no slot", lambda turn, acts, schema: turn, "domains"),
)


def merge_user_acts(custom: Iterable[ActDefinition]) -> tuple[ActDefinition, ...]:
    """Return `USER_ACTS` with `custom` appended. A definition with a built-in name replaces that one."""
    definitions = {definition.name: definition for definition in USER_ACTS}
    for definition in custom:
        if not isinstance(definition, ActDefinition):
            raise InputError(f"rules must hold ActDefinition objects, got {definition!r}")
        definitions[definition.name] = _inherit_field(definition, definitions.get(definition.name))
    return tuple(definitions.values())


def update_from_user(
    turn: PendingTurn, acts: UserActs, schema: Schema, definitions: Iterable[ActDefinition] = USER_ACTS
) -> PendingTurn:
    """Return `turn` after the rule of each act in `acts`. An act without a definition is an error."""
    payloads, updated = acts.get_payloads(), turn
    if turn.offers and acts.request:  # naming one of several options picks it
        payloads.setdefault("pick", {})
    rules = {definition.field: definition.apply_act for definition in definitions}
    for name in payloads.keys() - rules.keys():
        raise InputError(f"user_acts: no rule handles an {format_unknown_name('act', name, rules)}")
    for name, apply_act in rules.items():
        if name in payloads:
            updated = apply_act(updated, acts, schema)
            if not isinstance(updated, PendingTurn):
                raise InputError(f"the rule of act {name!r} must return the turn, got {type(updated).__name__}")
    return tasks.settle_confirmations(turn, commit_changes(turn, updated, schema, turn.now), acts, schema)


def _inherit_field(definition: ActDefinition, replaced: ActDefinition | None) -> ActDefinition:
    """Parsers and stored turns go on using the field of the act that is replaced."""
    if replaced is None:
        return definition
    if definition.payload != replaced.payload:
        raise InputError(f"act {definition.name!r} has the payload {replaced.payload!r}, got {definition.payload!r}")
    return replace(definition, field_name=replaced.field_name)
