"""Mask the values of `sensitive` slots in the dialogue text that a run directory stores for its report."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from parsingdst.dialogue.masking import MASK, mask_text
from parsingdst.dialogue.readers import Dialogue
from parsingdst.dialogue.schema import Schema, State
from parsingdst.dialogue.state import iter_leaf_values
from parsingdst.dialogue.turn import Turn
from parsingdst.evaluation.flat_state import SlotKey, remove_record_index


def get_sensitive_keys(schema: Schema) -> list[SlotKey]:
    """Return the sensitive slots, and the sensitive record fields as `(domain, "items.card")`."""
    keys = [key for key, slot in schema.slots.items() if slot.sensitive]
    for (domain, name), slot in schema.slots.items():
        fields = (field for field, field_slot in slot.slots.items() if slot.sensitive or field_slot.sensitive)
        keys += ((domain, f"{name}.{field}") for field in fields)
    return keys


def mask_dialogue(dialogue: Dialogue, turns: Sequence[Turn], schema: Schema) -> Dialogue:
    """Return `dialogue` with each sensitive value of its gold states and predicted `turns` masked in its text.

    A user message that gives a sensitive value is masked whole, because the value may be spelled out or mistyped.
    """
    sensitive_keys = set(get_sensitive_keys(schema))
    if not sensitive_keys:
        return dialogue
    secret_states: dict[tuple[SlotKey, str], State] = {}  # for each distinct secret, a state that has it
    hidden_indexes = set()
    for index, (exchange, turn) in enumerate(zip(dialogue.exchanges, turns, strict=True)):
        states: list[Any] = [exchange.gold or {}, turn.state]
        new_secrets = {
            (key, repr(value)): state
            for state in states
            for path, value in iter_leaf_values(state)
            if (key := remove_record_index((path.domain, path.name))) in sensitive_keys
            and (key, repr(value)) not in secret_states
        }
        unwritten_values = [*(entry.value for entry in turn.refused), *(entry["value"] for entry in turn.uncertain)]
        if new_secrets or MASK in unwritten_values or any(change.said == MASK for change in turn.changes):
            hidden_indexes.add(index)
        secret_states |= new_secrets

    def mask_secrets(text: str) -> str:
        for state in secret_states.values():
            text = mask_text(text, state, schema)
        return text

    exchanges = (
        replace(
            exchange,
            user=MASK if index in hidden_indexes else mask_secrets(exchange.user),
            system=exchange.system and mask_secrets(exchange.system),
        )
        for index, exchange in enumerate(dialogue.exchanges)
    )
    return replace(dialogue, exchanges=tuple(exchanges))
