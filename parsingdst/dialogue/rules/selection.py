"""The rules for a user's answer to pending offers."""

from typing import Any

from parsingdst.dialogue.acts import UserActs, iter_slot_keys, to_list
from parsingdst.dialogue.rules.offers import get_slot_options, remove_options, remove_slot_offer
from parsingdst.dialogue.rules.tasks import get_proposed_slots
from parsingdst.dialogue.rules.values import append_list_items, write_user_value
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.state import SlotPath, get_slot
from parsingdst.dialogue.state_updates import SlotUpdate, get_slot_value, reject_value
from parsingdst.dialogue.turn import OfferOption, PendingTurn


def apply_pick(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Take every slot of the option that the user chose by its number, or by a value that only it has."""
    for domain, options in turn.offers.items():
        requested = acts.request.get(domain, {})
        chosen = [option for option in options if len(options) > 1 and _matches_request(option, requested)]
        if 1 <= acts.pick.get(domain, 0) <= len(options):
            chosen = [options[acts.pick[domain] - 1]]
        if len(chosen) == 1:
            rule = "picked option" if len(options) > 1 else "accepted offer"
            for slot in chosen[0].slots:
                turn = _accept_option_value(turn, acts, schema, SlotPath.parse(domain, slot), chosen[0], rule)
        elif domain in acts.pick:
            path = SlotPath.parse(domain, next((slot for option in options for slot in option.slots), "?"))
            turn = reject_value(turn, path, None, f"not one of the {len(options)} options on offer")
    return turn


def apply_accept(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Take the offered value. A yes to several different values takes none, and they stay on offer."""
    for domain, name in iter_slot_keys(acts.accept):
        for path in _get_offered_paths(turn, domain, name):
            options = get_slot_options(turn.offers, domain, path.name)
            if options and all(option.slots[path.name] == options[0].slots[path.name] for option in options):
                turn = _accept_option_value(turn, acts, schema, path, options[0], "accepted offer")
            elif options and path.name not in acts.request.get(domain, {}):
                turn = reject_value(turn, path, None, "several options are on offer, and none was chosen")
    return turn


def apply_confirm(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """A yes to a confirmation takes the new values that the question contained. The status is set after all rules."""
    proposed = {domain: get_proposed_slots(turn, domain) for domain in acts.confirm if domain in turn.confirming}
    return apply_accept(turn, acts.model_copy(update={"accept": proposed}), schema)


def apply_decline(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """End the slot's offer and keep its value. If nothing was proposed for the slot, withdraw its value."""
    proposed = turn.system_acts.info if turn.system_acts else {}
    declined = {key: _get_offered_paths(turn, *key) for key in iter_slot_keys(acts.reject)}
    for (domain, name), paths in declined.items():
        current_items = to_list(get_slot_value(turn.state, domain, name))
        if not paths and proposed.get(domain, {}).get(name, current_items) == current_items:
            turn = write_user_value(turn, SlotUpdate(domain, name, None, "withdrawn", turn.user_text), schema)
        for path in paths:
            if (slot := get_slot(schema, path)) and (slot.entity or path.field):  # with all that came with it
                offers = remove_options(turn.offers, domain, lambda slots, name=path.name: name in slots)  # type: ignore[misc]
            else:
                offers = remove_slot_offer(turn.offers, domain, path.name)
            turn = turn.replace(offers=offers)
    return turn


def _get_offered_paths(turn: PendingTurn, domain: str, name: str) -> list[SlotPath]:
    """Return the offered paths that `name` covers: itself, or the fields of a record or of a list of records."""
    target = SlotPath.parse(domain, name)
    names = dict.fromkeys(slot for option in turn.offers.get(domain, []) for slot in option.slots)
    return [path for path in (SlotPath.parse(domain, slot) for slot in names) if target.contains(path)]


def _accept_option_value(
    turn: PendingTurn, acts: UserActs, schema: Schema, path: SlotPath, option: OfferOption, rule: str
) -> PendingTurn:
    """Take one slot of `option`, unless the same message overrides it ("yes, but at 8")."""
    domain, name = path.domain, path.name
    requested = acts.request.get(domain, {}).get(name)
    rejected = {(entry.domain, entry.slot) for entry in turn.refused[turn.initial_refusal_count :]}
    if (
        (requested and requested != to_list(option.slots[name]))
        or (domain, name) in rejected
        or name in acts.reject.get(domain, [])
    ):
        return turn
    value = option.slots[name]
    if isinstance(value, list):  # an offered list may repeat the items that the slot has
        stored_items = to_list(get_slot_value(turn.state, domain, name))
        value = append_list_items(turn, schema, path, [item for item in value if item not in stored_items])
    return write_user_value(turn, SlotUpdate(domain, name, value, rule, option.said), schema)


def _matches_request(option: OfferOption, requested: dict[str, list[Any]]) -> bool:
    shared_slots = [slot for slot in option.slots if requested.get(slot)]
    return bool(shared_slots) and all(requested[slot] == to_list(option.slots[slot]) for slot in shared_slots)
