"""Run annotated messages through the default rules, to get each message's context and the gold states."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from parsingdst.dialogue.act_validation import check_system, check_user
from parsingdst.dialogue.acts import Mention, SystemActs, UserActs, to_list
from parsingdst.dialogue.lifecycle import finalize_turn, start_turn
from parsingdst.dialogue.readers.types import Exchange
from parsingdst.dialogue.rules.offers import filter_system, update_from_system
from parsingdst.dialogue.rules.user import USER_ACTS, update_from_user
from parsingdst.dialogue.schema import DONTCARE, Schema, Slot
from parsingdst.dialogue.state import SlotPath, get_slot
from parsingdst.dialogue.turn import PendingTurn, RejectedValue, Turn
from parsingdst.errors import InputError
from parsingdst.nodes.parse import build_utterance
from parsingdst.training.annotated.syntax import AnnotatedMessage
from parsingdst.training.examples import NOW, Example, Label

_CONSTANT_VALUES = {"yes": True, "no": False, "dontcare": DONTCARE}


class ReplayedDialogue(NamedTuple):
    """The training examples of a dialogue, its exchanges with gold states, and the values that the rules rejected."""

    examples: list[Example]
    exchanges: list[Exchange]
    rejected_values: list[RejectedValue]
    acts: list[tuple[SystemActs, UserActs]]
    """The acts of each exchange as a correct parser returns them, before validation."""


def replay_dialogue(messages: Sequence[AnnotatedMessage], schema: Schema, tasks_known: bool) -> ReplayedDialogue:
    """Apply the labels of `messages` in order. Raise `InputError` for two consecutive assistant messages.

    Args:
        messages: The messages of one dialogue.
        schema: The schema that their labels refer to.
        tasks_known: Whether confirmations and receipts are labelled.
    """
    result = ReplayedDialogue([], [], [], [])
    previous: Turn | None = None

    def add_example(message: AnnotatedMessage, turn: PendingTurn, labels: list[Label]) -> None:
        topics = list(dict.fromkeys(label.domain for label in labels)) or None
        utterance = build_utterance(message.speaker, turn)
        asks_known = message.speaker == "system"  # the format does not label the user's questions
        result.examples.append(Example(schema.domains, utterance, labels, topics, asks_known, tasks_known=tasks_known))

    for system_message, user_message in _group_exchanges(messages):
        turn = start_turn(previous, schema, NOW)
        turn = turn.replace(context=turn.state)
        raw_system_acts = _build_system_acts(system_message, schema) if system_message else SystemActs()
        if system_message:
            turn = turn.replace(system_text=system_message.text)
            add_example(system_message, turn, list(system_message.labels))
            system_acts = check_system(turn, raw_system_acts, schema)
            turn = update_from_system(turn.replace(system_acts=system_acts), system_acts, schema)
            turn = turn.replace(filtered_acts=filter_system(turn, system_acts, schema))
        if user_message:
            turn = turn.replace(user_text=user_message.text)
            add_example(user_message, turn, list(_resolve_offer_labels(user_message, turn)))
            raw_user_acts = _build_user_acts(user_message, turn, schema)
            result.acts.append((raw_system_acts, raw_user_acts))
            user_acts, rejected_values = check_user(turn, raw_user_acts, schema)
            turn = turn.replace(user_acts=user_acts, refused=[*turn.refused, *rejected_values])
            previous = finalize_turn(update_from_user(turn, user_acts, schema, USER_ACTS), schema)
            result.exchanges.append(Exchange(user_message.text, turn.system_text, NOW, previous.state))
            result.rejected_values.extend(previous.refused)
    return result


def _group_exchanges(
    messages: Sequence[AnnotatedMessage],
) -> Iterator[tuple[AnnotatedMessage | None, AnnotatedMessage | None]]:
    system_message = None
    for message in messages:
        if message.speaker == "user":
            yield system_message, message
            system_message = None
        elif system_message:
            raise InputError(f"two consecutive assistant messages; the second is {message.text[:60]!r}")
        else:
            system_message = message
    if system_message:
        yield system_message, None


def _get_label_slot(label: Label, schema: Schema) -> Slot:
    slot = get_slot(schema, SlotPath.parse(label.domain, label.slot))
    assert slot is not None  # parse_dialogue resolved the path
    return slot


def _get_raw_value(label: Label, text: str) -> str | Mention:
    value = label.value or text[slice(*label.span or (0, 0))]
    return (
        Mention(value=value, bound=label.bound, direction=label.direction) if label.bound or label.direction else value
    )


def _build_system_acts(message: AnnotatedMessage, schema: Schema) -> SystemActs:
    acts: dict[str, Any] = {"info": {}, "not_available": {}, "ask_for": {}, "options": {}, "confirm": [], "done": []}
    for label in message.labels:
        value = _get_raw_value(label, message.text)
        if label.act in ("confirm", "done"):
            acts[label.act].append(label.domain)
        elif label.act == "ask":
            acts["ask_for"].setdefault(label.domain, []).append(label.slot)
        elif label.option and label.act != "negate":
            options = acts["options"].setdefault(label.domain, [])
            options += [{} for _ in range(label.option - len(options))]
            option = options[label.option - 1]
            is_list = label.bound or _get_label_slot(label, schema).multiple
            option[label.slot] = [*to_list(option.get(label.slot)), value] if is_list else value
        else:
            field_name = "not_available" if label.act == "negate" else "info"
            acts[field_name].setdefault(label.domain, {}).setdefault(label.slot, []).append(value)
    return SystemActs(**acts)


def _resolve_offer_labels(message: AnnotatedMessage, turn: PendingTurn) -> Iterator[Label]:
    """Yield the labels, with each "take" and "decline" expanded to the offered slots that it applies to."""
    overridden = {
        (label.domain, label.slot)
        for label in message.labels
        if label.act in ("set", "dontcare", "refer", "decline") and label.domain
    }
    for label in message.labels:
        if label.act not in ("take", "decline"):
            yield label
            continue
        domain = label.domain or _get_offer_domain(label, turn)
        options = turn.offers.get(domain, [])
        for number, option in enumerate(options, 1):
            for slot in option.slots:
                is_overridden = label.act == "take" and (domain, slot) in overridden
                if label.option in (None, number) and label.slot in ("", slot) and not is_overridden:
                    yield Label(domain, slot, label.act, option=number)


def _get_offer_domain(label: Label, turn: PendingTurn) -> str:
    """Return the domain whose offers an unqualified "take" or "decline" answers: the most recently proposed."""
    acts = turn.system_acts or SystemActs()
    candidates = [*acts.options, *acts.info, *turn.domains, *turn.offers]
    return next((domain for domain in candidates if len(turn.offers.get(domain, [])) >= (label.option or 1)), "")


def _build_user_acts(message: AnnotatedMessage, turn: PendingTurn, schema: Schema) -> UserActs:
    acts: dict[str, Any] = {}

    def append_slot(field_name: str, domain: str, slot: str) -> None:
        acts.setdefault(field_name, {}).setdefault(domain, []).append(slot)

    def append_value(field_name: str, label: Label, value: Any) -> None:
        acts.setdefault(field_name, {}).setdefault(label.domain, {}).setdefault(label.slot, []).append(value)

    for label in message.labels:
        value = _get_raw_value(label, message.text)
        match label.act:
            case "yes" | "no" | "dontcare":
                append_value("request", label, _CONSTANT_VALUES[label.act])
            case "set":
                append_value("request", label, value)
            case "add":
                append_value("add", label, value)
            case "negate":
                append_value("remove" if _get_label_slot(label, schema).multiple else "exclude", label, value)
            case "withdraw" | "undo":
                append_slot(label.act, label.domain, label.slot)
            case "refer":
                acts.setdefault("refer", {}).setdefault(label.domain, {})[label.slot] = label.value
            case "take" if label.option:
                if domain := _get_offer_domain(label, turn):
                    acts["pick"] = {domain: label.option}
            case "take" | "decline":
                domain = label.domain or _get_offer_domain(label, turn)
                offered_slots = [slot for option in turn.offers.get(domain, []) for slot in option.slots]
                for slot in dict.fromkeys(offered_slots):
                    if slot in to_list(label.slot or offered_slots):
                        append_slot("accept" if label.act == "take" else "reject", domain, slot)
            case _:
                acts.setdefault(label.act, []).append(label.domain)
    return UserActs(**acts)
