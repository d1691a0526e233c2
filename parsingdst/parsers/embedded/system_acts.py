"""From the predictions for an assistant's utterance to its acts, with the offered values grouped into options."""

import re
from collections import defaultdict
from typing import Any

from parsingdst.dialogue.acts import SlotNames, SlotValueLists, SystemActs
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.text_matching import LIST_MARKER
from parsingdst.parsers.embedded.entity_linking import get_position_slot
from parsingdst.parsers.embedded.predictions import Prediction

_TABLE_RULE = r"\|[-:| ]+$"  # the line under a table's header
_LIST_ITEM = re.compile(rf"{LIST_MARKER}.*|^(?!{_TABLE_RULE})\|(?!.*\n{_TABLE_RULE}).*", re.MULTILINE)
# "We close at 6pm" states a fact. "We have a table open at 6pm" does not match.
_OPENING_HOURS = re.compile(r"(?i)\b(?:(?:we|they)(?:'re| are)? (?:close|open)|closes|opens) (?:at|until|till|from) $")
_LIST_ITEM_THRESHOLD = 0.3  # a missed item would leave its option incomplete

Option = dict[str, Any]


def build_system_acts(predictions: list[Prediction], text: str, schema: Schema, threshold: float) -> SystemActs:
    """Return the acts of the `predictions` whose confidence is at least `threshold`."""
    list_items = [range(*match.span()) for match in _LIST_ITEM.finditer(text)]
    offers: dict[str, list[Prediction]] = defaultdict(list)
    not_available: SlotValueLists = {}
    ask_for: SlotNames = {}
    task_acts: dict[str, Any] = {"confirm": [], "done": []}
    for prediction in predictions:
        domain, slot, _ = prediction.position
        is_listed = prediction.offsets[1] and any(prediction.offsets[0] in item for item in list_items)
        if prediction.confidence < (
            _LIST_ITEM_THRESHOLD if is_listed else 0.5 if prediction.act == "ask" else threshold
        ):
            continue
        if _OPENING_HOURS.search(text, max(prediction.offsets[0] - 30, 0), prediction.offsets[0]):
            continue
        if prediction.act in ("set", "add") and prediction.modifier not in ("up", "down"):
            offers[domain].append(prediction)
        elif prediction.act == "negate":
            not_available.setdefault(domain, {}).setdefault(slot, []).append(prediction.get_act_value())
        elif prediction.act == "ask":
            ask_for.setdefault(domain, []).append(slot)
        elif prediction.act in task_acts:
            task_acts[prediction.act].append(domain)

    # "Done. Would you like parking?" acknowledges a change: a task that still has questions is not finished.
    task_acts["done"] = [domain for domain in task_acts["done"] if domain not in ask_for]

    info: SlotValueLists = {}
    options: dict[str, list[Option]] = {}
    for domain, offered in offers.items():
        if len(grouped := _group_options(offered, list_items, schema)) > 1:
            options[domain] = grouped
        else:
            info[domain] = _collect_values(offered)
    return SystemActs(info=info, options=options, not_available=not_available, ask_for=ask_for, **task_acts)


def _collect_values(predictions: list[Prediction]) -> Option:
    values: Option = {}
    for prediction in predictions:
        if (value := prediction.get_act_value()) not in (
            slot_values := values.setdefault(prediction.position.slot, [])
        ):
            slot_values.append(value)
    return values


def _group_options(offered: list[Prediction], list_items: list[range], schema: Schema) -> list[Option]:
    """Group by Markdown list item or table row, else by the predicted option numbers, else by order of mention."""
    groups = [[prediction for prediction in offered if prediction.offsets[0] in item] for item in list_items]
    if sum(map(bool, groups)) < 2:
        numbers = range(1, 1 + max(prediction.option for prediction in offered))
        groups = [[prediction for prediction in offered if prediction.option == number] for number in numbers]
        shared = [prediction for prediction in offered if not prediction.option]
        if not (
            len(groups) > 1 and all(group and len(_split_alternatives(shared + group, schema)) == 1 for group in groups)
        ):
            return _split_alternatives(offered, schema)
    ungrouped = [prediction for prediction in offered if not any(prediction in group for group in groups)]
    shared_values = {slot: values for slot, values in _collect_values(ungrouped).items() if len(values) == 1}
    # An item without a recognized value stays as an empty option, so that the later ones keep their numbers.
    return [shared_values | option for group in groups for option in _split_alternatives(group, schema)]


def _split_alternatives(offered: list[Prediction], schema: Schema) -> list[Option]:
    """A repeated slot starts the next option, which inherits the slots that preceded it in the previous one.

    So "Lee at 9 or 10, or Kim at 11" is three options, each with a name and a time. A slot with one value, a list
    and the ends of a range belong to every option.
    """
    values = _collect_values(offered)
    shared_slots = {
        prediction.position.slot
        for prediction in offered
        if len(values[prediction.position.slot]) == 1
        or prediction.modifier != "none"
        or get_position_slot(schema, prediction.position).multiple
    }
    options: list[Option] = [{}]
    for prediction in offered:
        slot, value = prediction.position.slot, prediction.get_act_value()
        if slot not in shared_slots:
            if options[-1].get(slot, value) != value:
                options.append(dict(list(options[-1].items())[: list(options[-1]).index(slot)]))
            options[-1][slot] = value
    return [
        {slot: slot_values for slot, slot_values in values.items() if slot in shared_slots} | option
        for index, option in enumerate(options)
        if not any(option.items() <= earlier.items() for earlier in options[:index])
    ]
