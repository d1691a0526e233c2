"""Examples from a user's own dialogues, whose user messages have gold states."""

from parsingdst.dialogue.acts import to_list
from parsingdst.dialogue.readers import Dialogue, Exchange
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.state import get_slot, iter_leaf_values
from parsingdst.dialogue.state_updates import build_value_context, parse_items
from parsingdst.dialogue.value_types import TODAY
from parsingdst.errors import InputError
from parsingdst.training.examples import NOW, Example
from parsingdst.training.sources.act_derivation import collect_known_values, derive_examples


def convert_dialogues(dialogues: list[Dialogue], schema: Schema) -> list[Example]:
    """Return the examples of `dialogues`. Raise `InputError` if `schema` rejects a gold value, or there is none."""
    for dialogue in dialogues:
        for index, exchange in enumerate(dialogue.exchanges):
            _validate_gold_state(exchange, schema, f"dialogue {dialogue.id!r}, turn {index}")
    known_values = collect_known_values(dialogues, schema)
    examples = [
        example
        for dialogue in dialogues
        for example in derive_examples(dialogue, schema, known_values)
        # States show only accepted offers, so a system utterance without labels may still contain an offer.
        if example.utterance.text and (example.labels or example.utterance.speaker == "user")
    ]
    if not any(example.labels for example in examples):
        raise InputError("no user message has a state to learn from; give each a `state`, or pass --labels")
    return examples


def _validate_gold_state(exchange: Exchange, schema: Schema, location: str) -> None:
    for path, value in iter_leaf_values(exchange.gold or {}):
        slot = get_slot(schema, path)
        if slot and exchange.now is None and TODAY in (slot.min, slot.max):
            continue  # without a timestamp, the limit is unknown
        context = build_value_context({}, path, schema, exchange.now or NOW)
        for item in to_list(value):
            first_alternative = item.partition("|")[0] if isinstance(item, str) else item
            for rejected in parse_items(schema, path, first_alternative, context)[1]:
                raise InputError(f"{location}: the label {path.domain}.{path.name} = {item!r} is {rejected.reason}")
