"""The paper's updating strategies (section 2.3) and its filter (section 2.4)."""

from collections.abc import Iterator

from parsingdst.dialogue.acts import SystemActs, UserActs, group_by_domain, iter_slot_keys, iter_slot_values
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.state_updates import SlotUpdate, apply_updates, get_slot_value
from parsingdst.dialogue.turn import PendingTurn


def update_from_system(turn: PendingTurn, acts: SystemActs, schema: Schema) -> PendingTurn:
    """`info` is written when the slot is an entity or already set. Questions and `not_available` are ignored."""
    return apply_updates(turn, _iter_system_updates(turn, acts, schema), schema, turn.now, "first valid")


def filter_system(turn: PendingTurn, acts: SystemActs, schema: Schema) -> SystemActs:
    """Of `info`, only what was written goes on to the user parser."""
    written_info = group_by_domain(
        (domain, slot, acts.info[domain][slot]) for domain, slot, *_ in _iter_system_updates(turn, acts, schema)
    )
    return acts.model_copy(update={"info": written_info})


def update_from_user(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """`reject` deletes and `request` writes."""
    updates = [
        SlotUpdate(domain, slot, None, "user rejected", turn.user_text) for domain, slot in iter_slot_keys(acts.reject)
    ]
    updates += [SlotUpdate(*entry, "user request", turn.user_text) for entry in iter_slot_values(acts.request)]
    return apply_updates(turn, updates, schema, turn.now, "first valid")


def _iter_system_updates(turn: PendingTurn, acts: SystemActs, schema: Schema) -> Iterator[SlotUpdate]:
    for domain, slot, values in iter_slot_values(acts.info):
        if (domain, slot) in schema.slots and schema.slots[domain, slot].entity:
            yield SlotUpdate(domain, slot, values, "system named an entity", turn.system_text)
        elif get_slot_value(turn.state, domain, slot) is not None:
            yield SlotUpdate(domain, slot, values, "system updated a set slot", turn.system_text)
