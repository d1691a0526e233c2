"""Parsing and grounding of the values in a parser's acts, before any rule sees them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from parsingdst.dialogue.acts import (
    Mention,
    SlotValueLists,
    SystemActs,
    UserActs,
    group_by_domain,
    iter_slot_values,
    to_list,
)
from parsingdst.dialogue.record_paths import expand_record_paths
from parsingdst.dialogue.rules.offers import get_slot_options
from parsingdst.dialogue.rules.tasks import find_restarted_domains
from parsingdst.dialogue.rules.user import USER_ACTS, ActDefinition
from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.slot_types import (
    SLOT_TYPES,
    ValueContext,
    convert_number_words,
    format_value,
    is_blank,
    is_value_in_text,
)
from parsingdst.dialogue.state import SlotPath, get_siblings, get_slot, get_value
from parsingdst.dialogue.state_updates import (
    TOO_MANY_VALUES,
    build_value_context,
    has_sibling_limit,
    has_too_many_values,
    parse_items,
)
from parsingdst.dialogue.text_matching import is_grounded_in
from parsingdst.dialogue.turn import PendingTurn, RejectedValue
from parsingdst.dialogue.value_types import DONTCARE, State, normalize_text

_INNER_CAPITAL = re.compile(r"\w[A-Z]")


def check_system(turn: PendingTurn, acts: SystemActs, schema: Schema) -> SystemActs:
    """Return `acts` with typed values. An invalid offer is dropped without a refusal: the user did not ask for it."""
    validator = _ActValidator(turn, turn.state, schema, acts)
    options = {
        domain: [validator.parse_option(domain, slots) for slots in listed] for domain, listed in acts.options.items()
    }
    unavailable = validator.parse_payload(acts.not_available)
    for domain, slot, values in iter_slot_values(acts.not_available):
        if not values:  # "nothing is free then" names a slot and no value
            unavailable.setdefault(domain, {})[slot] = []
    info = validator.parse_payload(acts.info)
    return acts.model_copy(update={"info": info, "options": options, "not_available": unavailable})


def check_user(
    turn: PendingTurn, acts: UserActs, schema: Schema, definitions: Iterable[ActDefinition] = USER_ACTS
) -> tuple[UserActs, list[RejectedValue]]:
    """Return `acts` with typed values and explicit paths, and a rejection for each requested value that is invalid."""
    restarted = find_restarted_domains(turn, acts)
    state = {domain: values for domain, values in turn.state.items() if domain not in restarted}
    acts = expand_record_paths(acts.model_copy(update={"reset": restarted}), state, turn.offers, schema)
    validator = _ActValidator(turn, state, schema, acts)
    acts = validator.convert_empty_lists(acts)
    payloads = acts.get_payloads()
    rejected: list[RejectedValue] = []
    for name in (definition.field for definition in definitions if definition.payload == "values"):
        if name in payloads and name != "uncertain":
            validator.rejected = []
            payloads[name] = validator.parse_payload(payloads[name], is_assignment=name == "request")
            rejected += [entry for entry in validator.rejected if _is_refusal(name, entry, state)]
    return UserActs.from_payloads(payloads), rejected


def _is_refusal(field: str, entry: RejectedValue, state: State) -> bool:
    """An invalid value that the user does not want is no refusal, unless it was to be removed from a stored one."""
    if field == "remove":
        return get_value(state, SlotPath.parse(entry.domain, entry.slot)) is not None
    return field != "exclude"


class _ActValidator:
    def __init__(self, turn: PendingTurn, state: State, schema: Schema, acts: SystemActs | UserActs) -> None:
        self._turn, self._state, self._schema = turn, state, schema
        self._speaker = "user" if isinstance(acts, UserActs) else "system"
        self._message = (turn.user_text if isinstance(acts, UserActs) else turn.system_text) or ""
        self._given_values = [
            (SlotPath.parse(domain, name), format_value(_get_raw_value(item)))
            for payload in ((acts.request, acts.add) if isinstance(acts, UserActs) else ())
            for domain, name, items in iter_slot_values(payload)
            for item in items
        ]
        self._assigned: dict[tuple[str, str | None, int | None], dict[str, Any]] = {}
        self.rejected: list[RejectedValue] = []

    def convert_empty_lists(self, acts: UserActs) -> UserActs:
        """Return `acts` in which "none" for a list withdraws the list, and is not one of its items."""
        request, withdraw = [], {domain: list(names) for domain, names in acts.withdraw.items()}
        for domain, name, items in iter_slot_values(acts.request):
            path = SlotPath.parse(domain, name)
            slot = get_slot(self._schema, path)
            if slot and slot.multiple and "none" not in slot.canonical_values and any(map(_is_none, items)):
                if not all(map(_is_none, items)):
                    items = [item for item in items if not _is_none(item)]
                elif not is_blank(slot, "none", self._build_context(path)) or self._is_quoted(items[0]):
                    withdraw.setdefault(domain, []).append(name)
                    continue
            request.append((domain, name, items))
        if withdraw == acts.withdraw and request == list(iter_slot_values(acts.request)):
            return acts
        return acts.model_copy(update={"request": group_by_domain(request), "withdraw": withdraw})

    def parse_payload(self, payload: SlotValueLists, *, is_assignment: bool = False) -> SlotValueLists:
        entries = {(domain, name): values for domain, name, values in iter_slot_values(payload)}
        for key in entries if is_assignment else ():  # an old value that is being replaced limits no other slot
            self._get_assigned(path := SlotPath.parse(*key))[path.field or path.slot] = None
        parsed = {
            key: self._parse_slot(SlotPath.parse(*key), to_list(entries[key]), is_assignment)
            for key in sorted(entries, key=lambda key: has_sibling_limit(self._schema, *key))
        }
        return group_by_domain((*key, parsed[key]) for key in entries if parsed[key])

    def parse_option(self, domain: str, raw_values: dict[str, Any]) -> dict[str, Any]:
        option = {}
        for name, raw_value in raw_values.items():
            path = SlotPath.parse(domain, name)
            if (values := self._parse_slot(path, to_list(raw_value), False)) and (slot := get_slot(self._schema, path)):
                option[name] = values if slot.multiple else values[0]
        return option

    def _parse_slot(self, path: SlotPath, raw_items: list[Any], is_assignment: bool) -> list[Any]:
        slot, known_values = get_slot(self._schema, path), self._get_known_values(path)
        assigned = self._get_assigned(path)
        siblings = {**get_siblings(self._state, path), **assigned}
        is_relative = any(isinstance(item, Mention) and item.direction for item in raw_items)
        current_value = get_value(self._state, path)
        if not (is_relative and current_value):
            current_value = next(iter(known_values), None)
        if slot and slot.multiple and isinstance(current_value, int | float):
            current_value = None  # "add 8080" names an item of the list, and is no arithmetic on another item
        siblings = {name: value for name, value in siblings.items() if value is not None}
        context = self._build_context(path, current_value=current_value, siblings=siblings)
        if slot and slot.range and any(isinstance(item, Mention) and item.bound for item in raw_items):
            raw_items = self._join_bounds(path, slot, raw_items, context)
        values: list[Any] = []
        for raw_item in raw_items:
            item_context = context
            if slot and slot.type in ("integer", "number"):
                item_context = replace(context, user_text=self._remove_other_values(path, raw_item))
            items, rejected = parse_items(self._schema, path, raw_item, item_context)
            self.rejected += rejected
            if is_assignment and not items and not rejected and _is_none(raw_item) and get_value(self._state, path):
                self._reject_value(path, "none", "nobody said it")
            for item in items:
                if not (slot and self._corrects_case(slot, item)):
                    # "elm lodge" is the "Elm Lodge" that is stored or offered. Different punctuation is a correction.
                    spelling = str(item).casefold()
                    item = next((known for known in known_values if str(known).casefold() == spelling), item)
                if slot and not self._is_grounded(slot, item, raw_item):
                    self._reject_value(path, item, "nobody said it")
                else:
                    values.append(item)
        if is_assignment and slot and not slot.multiple and values:
            if has_too_many_values(slot, values):
                self._reject_value(path, format_value(values), TOO_MANY_VALUES)
                return []
            assigned[path.field or path.slot] = values[0]
        return values

    def _build_context(self, path: SlotPath, **fields: Any) -> ValueContext:
        system_text = (self._speaker == "user" and self._turn.system_text) or ""
        return build_value_context(
            self._state, path, self._schema, self._turn.now, user_text=self._message, system_text=system_text, **fields
        )

    def _remove_other_values(self, path: SlotPath, raw_item: Any) -> str:
        """Return the message without the values of other slots, which cannot be part of a model's number.

        In "2 grand slams" the dish is no scale, and in "5 feet 10" the 10 may have a slot of its own.
        """
        number, message = format_value(_get_raw_value(raw_item)), self._message
        if (isinstance(raw_item, Mention) and raw_item.is_span) or not number.isdecimal() or number not in message:
            return message
        for other_path, value in self._given_values:
            if other_path != path and value and number not in re.findall(r"\d+", value):
                # A count that stands before a name is of that item. Before another number it keeps its own suffix.
                count = "" if value[0].isdecimal() else rf"(?:{number} )?"
                pattern = rf"(?i)(?<![\w.,]){count}{re.escape(value)}(?:e?s)?(?!\w|[.,]\d)"
                message = re.sub(pattern, ";", message)
        return message

    def _corrects_case(self, slot: Slot, value: Any) -> bool:
        """Return whether the user typed `value` in a letter case that matters: a password, or "McDonald"."""
        is_typed = isinstance(value, str) and self._speaker == "user" and value in self._message
        return is_typed and (slot.sensitive or (not slot.multiple and _INNER_CAPITAL.search(value) is not None))

    def _is_quoted(self, raw_item: Any) -> bool:
        return (
            isinstance(raw_item, Mention) and bool(raw_item.said) and is_grounded_in(raw_item.said or "", self._message)
        )

    def _join_bounds(self, path: SlotPath, slot: Slot, raw_items: list[Any], context: ValueContext) -> list[Any]:
        """Return one range for the mentioned ends. An end that is not mentioned stays, unless it contradicts them."""
        mentions = {item.bound: item for item in raw_items if isinstance(item, Mention) and item.bound}
        current = get_value(self._state, path)
        current = current if isinstance(current, dict) else {}
        ends: dict[str, Any] = {}
        for bound, mention in mentions.items():
            ends[bound] = mention.value
            if mention.direction:
                end = {bound: current[bound]} if bound in current else None
                end_context = build_value_context(self._state, path, self._schema, context.now, current_value=end)
                shifted, rejected = parse_items(self._schema, path, mention, end_context)
                self.rejected += rejected
                if not shifted:
                    return []
                ends[bound] = shifted[0][bound]
        is_span = all(mention.is_span and not mention.direction for mention in mentions.values())
        ranges, rejected = parse_items(self._schema, path, ends, replace(context, is_span=is_span))
        self.rejected += rejected
        if not ranges or not isinstance(ranges[0], dict) or current.get("min") == current.get("max"):
            return ranges
        merged = dict(sorted((current | ranges[0]).items(), reverse=True))  # "min" first
        return ranges if merged.keys() == {"min", "max"} and merged["min"] > merged["max"] else [merged]

    def _get_assigned(self, path: SlotPath) -> dict[str, Any]:
        """Return the values that this message gives the domain or record of `path`; None if not yet parsed."""
        return self._assigned.setdefault((path.domain, path.field and path.slot, path.record_index), {})

    def _get_known_values(self, path: SlotPath) -> list[Any]:
        """Return the slot's offered values, then its stored ones."""
        offered = [option.slots[path.name] for option in get_slot_options(self._turn.offers, path.domain, path.name)]
        return [item for value in (*offered, get_value(self._state, path)) for item in to_list(value)]

    def _is_grounded(self, slot: Slot, value: Any, raw_item: Any) -> bool:
        """Free text fails no type check, so it, or the words that the parser quotes for it, must have a source."""
        if self._speaker in self._turn.supplied_speakers or not SLOT_TYPES[slot.type].needs_grounding:
            return True
        if value == DONTCARE or normalize_text(str(value)) in slot.canonical_values:
            return True
        words = [value, *((raw_item.value, raw_item.said) if isinstance(raw_item, Mention) else (raw_item,))]
        phrases = list(dict.fromkeys(str(phrase) for phrase in words if phrase))
        is_quoted = any(is_grounded_in(phrase, source) for source in self._iter_sources() for phrase in phrases)
        return is_quoted or is_value_in_text(slot, value, self._turn.user_text or "")

    def _iter_sources(self) -> Iterator[str]:
        turn = self._turn
        utterances = f"{turn.user_text or ''}\n{turn.system_text or ''}\n{turn.inert_message or ''}"
        yield utterances
        yield convert_number_words(utterances)
        for state in (turn.state, *({task["domain"]: task["slots"]} for task in turn.completed), turn.previous_values):
            yield from (format_value(value) for _, _, value in iter_slot_values(state))
        for options in turn.offers.values():
            yield from (" ".join([option.said, *map(format_value, option.slots.values())]) for option in options)

    def _reject_value(self, path: SlotPath, value: Any, reason: str) -> None:
        self.rejected.append(RejectedValue(domain=path.domain, slot=path.name, value=value, reason=reason))


def _get_raw_value(raw_item: Any) -> Any:
    return raw_item.value if isinstance(raw_item, Mention) else raw_item


def _is_none(raw_item: Any) -> bool:
    return str(_get_raw_value(raw_item)).strip().lower() == "none"
