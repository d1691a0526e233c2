"""The rules for the assistant's acts. A proposal waits as ordered options until the user takes it or it ends."""

from collections.abc import Callable
from functools import partial
from typing import Any

from parsingdst.dialogue.acts import SystemActs, to_list
from parsingdst.dialogue.rules.tasks import complete_task
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.slot_types import format_value
from parsingdst.dialogue.state import SlotPath, get_slot
from parsingdst.dialogue.state_updates import get_slot_value
from parsingdst.dialogue.text_matching import extract_option_quotes
from parsingdst.dialogue.turn import OfferOption, Offers, PendingTurn
from parsingdst.dialogue.value_types import DONTCARE

_MAX_OPTIONS = 20  # older options beyond this count are dropped, so that a turn stays small

SlotValues = dict[str, Any]


def update_from_system(turn: PendingTurn, acts: SystemActs, schema: Schema) -> PendingTurn:
    """Record the assistant's offers, its request for confirmation and the tasks that it finished. No slot changes."""
    for domain in acts.done:
        if domain in turn.state:
            turn = complete_task(turn, domain)
    offers = {
        domain: _sort_by_mention(options, turn.system_text or "") if domain in turn.muted_domains else options
        for domain, options in turn.offers.items()
    }
    for domain in acts.get_domains():
        if domain in schema.domains and domain not in (*acts.done, *turn.muted_domains):
            offers = _update_offers(offers, turn, acts, domain, schema)
    # A receipt asks for no confirmation. A later message may, in order to repeat or amend the completed task.
    receipts = [domain for domain in (*acts.done, *turn.muted_domains) if turn.status.get(domain) == "completed"]
    confirming = [domain for domain in acts.confirm if domain in schema.domains and domain not in receipts]
    # A repeated question needs a new yes.
    status = {name: value for name, value in turn.status.items() if name not in confirming or value != "confirmed"}
    return turn.replace(offers=offers, confirming=confirming, status=status, muted_domains=[])


def filter_system(turn: PendingTurn, acts: SystemActs, schema: Schema) -> SystemActs:
    """Return what the user parser sees besides the offers: the questions and the unavailable values."""
    return SystemActs(ask_for=acts.ask_for, not_available=acts.not_available, confirm=turn.confirming)


def get_slot_options(offers: Offers, domain: str, slot: str) -> list[OfferOption]:
    """Return the pending options that have `slot`."""
    return [option for option in offers.get(domain, []) if slot in option.slots]


def remove_options(offers: Offers, domain: str, is_removed: Callable[[SlotValues], bool]) -> Offers:
    """Return `offers` without the options of `domain` whose slots satisfy `is_removed`."""
    remaining = offers | {domain: [option for option in offers.get(domain, []) if not is_removed(option.slots)]}
    return {name: options for name, options in remaining.items() if options}


def remove_slot_offer(offers: Offers, domain: str, slot: str) -> Offers:
    """Return `offers` without `slot`. The rest of each option stays pending."""
    if not get_slot_options(offers, domain, slot):
        return offers
    trimmed = [
        OfferOption(slots={name: value for name, value in option.slots.items() if name != slot}, said=option.said)
        for option in offers[domain]
    ]
    return remove_options(offers | {domain: trimmed}, domain, lambda slots: not slots)


def _update_offers(offers: Offers, turn: PendingTurn, acts: SystemActs, domain: str, schema: Schema) -> Offers:
    proposals = _get_proposals(acts, domain, schema)
    proposed_slots = {slot for slots in proposals for slot in slots if _is_offerable(schema, domain, slot)}
    entities = {name for name, slot in schema.domains[domain].slots.items() if slot.entity}
    # "10 is gone, but 11?" replaces a detail of the option, so the option itself stays.
    details = proposed_slots - entities
    unavailable = {slot: values for slot, values in acts.not_available.get(domain, {}).items() if slot not in details}
    offers = remove_options(offers, domain, partial(_matches_unavailable, unavailable))
    changed_slots = {
        slot
        for slot in proposed_slots
        for slots in proposals
        for item in to_list(slots.get(slot))
        if item not in (DONTCARE, *to_list(get_slot_value(turn.state, domain, slot)))
    }
    for slot in proposed_slots - changed_slots:  # the user's own value is proposed again, so its alternative ends
        offers = remove_slot_offer(offers, domain, slot)
    if not changed_slots:
        return offers
    # An option that has no slot left keeps its position, so that "the second" stays the second.
    proposals = [{slot: slots[slot] for slot in slots if slot in changed_slots} for slots in proposals]
    texts = [[format_value(item) for value in slots.values() for item in to_list(value)] for slots in proposals]
    quotes = extract_option_quotes(texts, turn.system_text or "")
    options = [OfferOption(slots=slots, said=said) for slots, said in zip(proposals, quotes, strict=True)]
    return offers | {domain: _merge_options(offers.get(domain, []), options, entities)}


def _get_proposals(acts: SystemActs, domain: str, schema: Schema) -> list[SlotValues]:
    """Return the options in `acts`. In `info`, a single value belongs to every option, and several are one each."""
    shared: SlotValues = {}
    columns = {}
    for name, values in acts.info.get(domain, {}).items():
        slot = get_slot(schema, SlotPath.parse(domain, name))
        if slot is None or not _is_offerable(schema, domain, name) or not values:
            continue
        if slot.multiple:
            shared[name] = values
        elif len(values) == 1:
            shared[name] = values[0]
        else:
            columns[name] = values
    row_count = max(map(len, columns.values()), default=1)
    rows: list[SlotValues] = [
        {name: values[index] for name, values in columns.items() if index < len(values)} for index in range(row_count)
    ]
    return [shared | row for row in acts.options.get(domain) or rows]


def _merge_options(
    old_options: list[OfferOption], new_options: list[OfferOption], entities: set[str]
) -> list[OfferOption]:
    """A new option ends the old ones that have its slots, and inherits the other slots of the one that it continues."""
    unaffected = [old for old in old_options if all(old.slots.keys().isdisjoint(new.slots) for new in new_options)]
    if len(new_options) == 1 and len(unaffected) == len(old_options) > 1:  # "All of them are on Friday"
        return [OfferOption(slots=old.slots | new_options[0].slots, said=old.said) for old in old_options]

    def is_continuation(new: OfferOption, old: OfferOption) -> bool:
        shared_slots = new.slots.keys() & old.slots.keys()
        if len(old_options) == 1:  # "Or at 11?" is about the only option, unless it names another entity or record
            return all(new.slots[slot] == old.slots[slot] for slot in shared_slots if slot in entities or "[" in slot)
        return bool(shared_slots) and all(new.slots[slot] == old.slots[slot] for slot in shared_slots)

    merged = []
    for new in new_options:
        continued = [old.slots for old in old_options if is_continuation(new, old)]
        merged.append(OfferOption(slots=continued[0] | new.slots, said=new.said) if len(continued) == 1 else new)
    return merged + unaffected[: max(0, _MAX_OPTIONS - len(new_options))] if len(old_options) > 1 else merged


def _sort_by_mention(options: list[OfferOption], text: str) -> list[OfferOption]:
    """Order the application's options as `text` presents them, since the user counts them that way."""
    text = text.casefold()
    positions = [text.find(option.said.casefold()) if option.said else -1 for option in options]
    found = [position for position in positions if position >= 0]
    if len(set(found)) < max(2, len(found)):  # too few labels, or one label starts another
        return options
    return [
        options[index] for index in sorted(range(len(options)), key=lambda index: positions[index] % (len(text) + 1))
    ]


def _matches_unavailable(unavailable: dict[str, list[Any]], slots: SlotValues) -> bool:
    """An option is unavailable if it agrees with `unavailable` on every slot that both have."""
    shared_slots = slots.keys() & unavailable.keys()
    return bool(shared_slots) and all(
        not unavailable[slot] or slots[slot] in unavailable[slot] for slot in shared_slots
    )


def _is_offerable(schema: Schema, domain: str, name: str) -> bool:
    """A sensitive slot is never offered, because an offer is stored and shown unmasked."""
    slot = get_slot(schema, SlotPath.parse(domain, name))
    return slot is not None and slot.offerable and not slot.sensitive
