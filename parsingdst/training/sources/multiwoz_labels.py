"""Correct MultiWOZ 2.1's training labels, which are noisy and often late, towards the conventions of 2.4.

Each step brings 2.1's labels of the development dialogues nearer to 2.4's.
"""

import re
from dataclasses import replace

from rapidfuzz import fuzz

from parsingdst.dialogue.acts import group_by_domain, iter_slot_values
from parsingdst.dialogue.readers.types import Dialogue, Exchange
from parsingdst.dialogue.schema import DONTCARE, Schema, Value
from parsingdst.training.sources.act_derivation import KnownValues, SlotKey
from parsingdst.training.sources.span_alignment import find_known_values, find_unambiguous_spans, find_value_spans

_MAX_LABEL_DELAY = 3  # turns by which a label may be late
_MIN_NAME_RATIO = 90  # RapidFuzz's partial ratio
_DETAIL_REQUEST = re.compile(r"address|phone|post ?code|fee\b|sounds|book")
_NEGATION = re.compile(r"\b(not|no|n't|without|matter|care)\b")
_DONTCARE_PHRASE = re.compile(
    r"(not|n't|dont|doesnt) (really |much |particularly )?(matter|care|mind (what|where|which|the|about)|picky"
    r"|concerned|important|have (a|any) (\w+ )?preference)|no (\w+ )?preference|\bany (area|price|time|type|part)"
)
_AGREEMENT = re.compile(r"(?i)yes|yeah|sure|ok|that")
_NEGATIVE_ANSWER = re.compile(r"^(not really|not particularly|no , i just)")
_SLOT_KEYWORDS = {
    "leaveat": re.compile(r"(leav|depart).* time|time .*(leav|depart)|when .*(leav|depart)"),
    "arriveby": re.compile("arriv"),
    "area": re.compile("area|part of|side of|location"),
    "pricerange": re.compile("price|cost"),
    "food": re.compile("food|cuisine"),
    "stars": re.compile("star"),
    "parking": re.compile("parking"),
    "internet": re.compile("wi-?fi|internet"),
}

FlatState = dict[SlotKey, Value]


def correct_labels(dialogue: Dialogue, schema: Schema, venue_names: KnownValues) -> Dialogue:
    """Move each label to the turn that states it, add the accepted venues, and carry every slot forward."""
    turns = dialogue.exchanges
    changes: list[FlatState] = []
    state: FlatState = {}
    for turn in turns:
        flat_state = {(domain, slot): value for domain, slot, value in iter_slot_values(turn.gold or {})}
        changes.append({key: value for key, value in flat_state.items() if state.get(key) != value})
        state |= flat_state
    for index, turn_changes in enumerate(changes):
        for key, value in list(turn_changes.items()):
            _move_to_first_mention(key, value, index, changes, turns, schema)
    for key, names in venue_names.items():
        _add_venues(changes, turns, key, names)
    _add_amenities(changes, turns)
    _add_dontcare_values(changes, turns, schema)
    _drop_system_only_values(changes, turns, schema)
    state, corrected_turns = {}, []
    for turn, turn_changes in zip(turns, changes, strict=True):
        state |= turn_changes
        corrected_turns.append(replace(turn, gold=group_by_domain((*key, value) for key, value in state.items())))
    return replace(dialogue, exchanges=tuple(corrected_turns))


def _move_to_first_mention(
    key: SlotKey, value: Value, index: int, changes: list[FlatState], turns: tuple[Exchange, ...], schema: Schema
) -> None:
    slot = schema.slots[key]
    if value == DONTCARE or slot.type == "boolean":
        return
    for earlier in range(index - 1, max(index - 1 - _MAX_LABEL_DELAY, -1), -1):
        if key in changes[earlier] or any(domain != key[0] for domain, _ in changes[earlier]):
            return
        if value not in changes[earlier].values() and find_unambiguous_spans(
            key[1], slot, str(value), turns[earlier].user
        ):
            changes[earlier][key] = changes[index].pop(key)
            index = earlier


def _add_venues(changes: list[FlatState], turns: tuple[Exchange, ...], key: SlotKey, names: dict[str, str]) -> None:
    """Label a venue from the turn in which the user names it, or in which it is the only offer and is confirmed."""
    if not any(domain == key[0] for turn_changes in changes for domain, _ in turn_changes):
        return
    offers = [list(find_known_values(names, turn.system or "")) for turn in turns] + [[]]
    current_name = ""
    for index, turn in enumerate(turns):
        is_other_domain = any(domain != key[0] for domain, _ in changes[index]) and key not in changes[index]
        mentioned = [] if is_other_domain else list(find_known_values(names, turn.user))
        if (
            not mentioned
            and len(offers[index]) == 1
            and _is_confirmed(key, offers[index], offers[index + 1], changes[index:], turn)
        ):
            mentioned = offers[index]
        if len(mentioned) == 1 and mentioned[0] != current_name:
            changes[index][key] = current_name = mentioned[0]
        elif current_name and (
            mentioned or fuzz.partial_ratio(current_name, str(changes[index].get(key))) > _MIN_NAME_RATIO
        ):
            changes[index].pop(key, None)


def _is_confirmed(
    key: SlotKey, offer: list[str], next_offer: list[str], later_changes: list[FlatState], turn: Exchange
) -> bool:
    """Return whether the offered venue is offered again, labelled later, booked or asked about."""
    if next_offer:
        return offer[0] in next_offer
    labelled = next((str(turn_changes[key]) for turn_changes in later_changes if key in turn_changes), None)
    if labelled:
        return fuzz.partial_ratio(offer[0], labelled) > _MIN_NAME_RATIO
    new_slots = {slot for domain, slot in later_changes[0] if domain == key[0]}
    is_booked = any((key[0], "people") in turn_changes for turn_changes in later_changes[:2])
    return is_booked or (not new_slots and bool(_DETAIL_REQUEST.search(turn.user)))


def _add_amenities(changes: list[FlatState], turns: tuple[Exchange, ...]) -> None:
    """2.4 labels any mention of parking or wifi without a negation as yes, even a question."""
    for key in (("hotel", "parking"), ("hotel", "internet")):
        for turn_changes, turn in zip(changes, turns, strict=True):
            if key in turn_changes:
                break
            if _SLOT_KEYWORDS[key[1]].search(turn.user) and not _NEGATION.search(turn.user):
                turn_changes[key] = "yes"
                break


def _add_dontcare_values(changes: list[FlatState], turns: tuple[Exchange, ...], schema: Schema) -> None:
    """2.1 misses about half of the dontcare values. Their slot is named in the clause, or was just asked for."""
    domain, labelled = "", set[SlotKey]()
    for turn_changes, turn in zip(changes, turns, strict=True):
        domain = next((name for name, _ in turn_changes), domain)
        labelled |= turn_changes.keys()
        question = " ".join(re.findall(r"[^.?!]*\?", turn.system or "")).lower()
        for clause in re.split(r"[.?!]|, (?=i|but|as|just)| but | as long", turn.user.lower()):
            if _DONTCARE_PHRASE.search(clause) or _NEGATIVE_ANSWER.search(clause):
                mentioned = [slot for slot, pattern in _SLOT_KEYWORDS.items() if pattern.search(clause)]
                for slot in mentioned or [slot for slot, pattern in _SLOT_KEYWORDS.items() if pattern.search(question)]:
                    if (domain, slot) in schema.slots.keys() - labelled:
                        turn_changes[domain, slot] = DONTCARE


def _drop_system_only_values(changes: list[FlatState], turns: tuple[Exchange, ...], schema: Schema) -> None:
    """2.1 often records an attribute that only the system mentioned, and 2.4 does not."""
    for index, (turn_changes, turn) in enumerate(zip(changes, turns, strict=True)):
        earlier = {str(value) for before in changes[:index] for value in before.values()}
        for key, value in list(turn_changes.items()):
            slot = schema.slots[key]
            if slot.offerable or slot.type == "boolean" or value == DONTCARE or value in earlier:
                continue
            if (
                find_value_spans(slot, str(value), turn.system or "")
                and not find_value_spans(slot, str(value), turn.user)
                and not _AGREEMENT.match(turn.user)
            ):
                del turn_changes[key]
