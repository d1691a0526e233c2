"""Decoding of a response's act lines into `SystemActs` and `UserActs`."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from parsingdst.dialogue.acts import Mention, SystemActs, UserActs
from parsingdst.dialogue.rules.user import ActDefinition
from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.slot_types import format_value, parse_number
from parsingdst.dialogue.state import SlotPath, get_records, get_slot
from parsingdst.dialogue.turn import OfferOption
from parsingdst.dialogue.value_types import DONTCARE
from parsingdst.errors import InvalidResponseError, format_unknown_name
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.chat.act_lines import ActLine, PromptNames
from parsingdst.prompts.default import SYSTEM_ACT_NAMES

_CONFIRMATION_FIELDS = {"accept": "confirm", "decline": "deny"}  # when these acts name a whole domain


def decode_system_acts(lines: Iterable[ActLine], names: PromptNames) -> SystemActs:
    """Return the assistant's acts in `lines`."""
    fields: dict[str, Any] = {"info": {}, "not_available": {}, "ask_for": {}, "confirm": [], "done": []}
    numbered: dict[str, dict[int, dict[str, list[Any]]]] = defaultdict(lambda: defaultdict(dict))
    for line in lines:
        if line.act not in SYSTEM_ACT_NAMES:
            raise InvalidResponseError(format_unknown_name("act", line.act, SYSTEM_ACT_NAMES))
        if line.act == "ask" and not names.find_path(line.target):  # a question about what is not tracked
            continue
        path = names.resolve_path(line.target)
        if line.act in ("confirm", "done"):
            fields[line.act].append(path.domain)
        elif not path.slot:
            continue
        elif line.act == "ask":
            fields["ask_for"].setdefault(path.domain, []).append(path.name)
        elif line.act == "offer" and line.option:
            numbered[path.domain][line.option].setdefault(path.name, []).extend(_get_values(line))
        else:
            payload = fields["info" if line.act == "offer" else "not_available"]
            payload.setdefault(path.domain, {}).setdefault(path.name, []).extend(_get_values(line))
    options = {domain: [listed[number] for number in sorted(listed)] for domain, listed in numbered.items()}
    return SystemActs.model_validate({**fields, "options": options})


class UserActDecoder:
    """Decodes each line by the payload type of its act's definition."""

    def __init__(self, schema: Schema, names: PromptNames, definitions: Iterable[ActDefinition]) -> None:
        self._schema, self._names = schema, names
        self._definitions = {definition.name: definition for definition in definitions}

    def decode_lines(self, lines: Iterable[ActLine], utterance: Utterance) -> UserActs:
        """Return the user's acts in `lines`."""
        payloads: dict[str, Any] = {}
        for raw_line in lines:
            line, path = self._normalize_line(raw_line, utterance)
            definition, domain = self._definitions[line.act], path.domain
            payload = payloads.setdefault(definition.field, [] if definition.payload == "domains" else {})
            match definition.payload:
                case "domains":
                    payload.append(domain)
                case "values":  # without a slot, validation refuses the value
                    payload.setdefault(domain, {}).setdefault(path.name or "?", []).extend(_get_values(line))
                case "slots":
                    payload.setdefault(domain, []).extend(_get_slot_names(line, path, utterance))
                case "option":
                    payload[domain] = _find_option_number(line, utterance.offers.get(domain, []))
                case "reference":
                    payload.setdefault(domain, {})[path.name] = line.value
            is_retraction = line.act == "decline" and utterance.status.get(domain) == "confirmed"
            if line.act in _CONFIRMATION_FIELDS and not path.slot and (domain in utterance.confirming or is_retraction):
                payloads.setdefault(_CONFIRMATION_FIELDS[line.act], []).append(domain)
        return UserActs.from_payloads(payloads)

    def _normalize_line(self, line: ActLine, utterance: Utterance) -> tuple[ActLine, SlotPath]:
        """Return the act that the model meant, with its path: "withdraw olives" removes one item, not the list."""
        if line.act not in self._definitions and line.act != "any":
            raise InvalidResponseError(format_unknown_name("act", line.act, self._definitions))
        is_slot_act = line.act == "any" or self._definitions[line.act].payload == "slots"
        if is_slot_act and self._names.find_path(f"{line.target}.{line.value}"):  # the slot was given as the value
            line = ActLine(line.act, f"{line.target}.{line.value}")
        if line.act == "ask" and not self._names.find_path(line.target):  # a question need not be about a slot
            domain, _, subject = line.target.rpartition(".")
            line = ActLine(line.act, domain or subject, f"{subject} {line.value}".strip())
        path = self._names.resolve_path(line.target)
        slot, options = get_slot(self._schema, path), utterance.offers.get(path.domain, [])
        if line.act not in self._definitions:
            return line._replace(act="set", value=DONTCARE), path
        if self._definitions[line.act].payload == "reference":
            candidates = (line.value, f"{self._names.format_domain(path.domain)}.{line.value}")
            source = next((found for name in candidates if (found := self._names.find_path(name)) and found.slot), None)
            if source and path.slot:
                return line._replace(value=f"{source.domain}.{source.name}"), path
            if "." in line.value and " " not in line.value:
                raise InvalidResponseError(f"{line.act} needs two slots, got {line.target!r} and {line.value!r}")
            return line._replace(act="set"), path
        if line.act in ("withdraw", "remove") and slot:
            return _normalize_removal(line, path, slot, utterance)
        if line.act == "decline" and line.value and path.slot and len(options) > 1:
            return line._replace(act="exclude"), path
        if line.act in ("accept", "pick"):
            is_pick = len(options) > 1 and (line.act == "pick" or _find_option_number(line, options))
            return line._replace(act="pick" if is_pick else "accept"), path
        return line, path


def _normalize_removal(line: ActLine, path: SlotPath, slot: Slot, utterance: Utterance) -> tuple[ActLine, SlotPath]:
    """Return `withdraw` for a whole slot or record, and `remove` for one value, whichever of them the model wrote."""
    if slot.slots and line.value and path.record_index is None:  # the record is named by one of its values
        indexes = [
            index
            for index, record in enumerate(get_records(utterance.state, path.domain, path.slot), 1)
            if line.value.casefold() in (value.casefold() for value in record.values() if isinstance(value, str))
        ]
        path = path._replace(record_index=indexes[0]) if len(indexes) == 1 else path
    if not line.value or (path.record_index and not path.field):
        return line._replace(act="withdraw"), path
    return line._replace(act="remove") if slot.multiple else line, path


def _get_values(line: ActLine) -> list[Any]:
    if not line.value:
        return []
    return [Mention(value=line.value, said=line.said) if line.said not in (None, "", line.value) else line.value]


def _get_slot_names(line: ActLine, path: SlotPath, utterance: Utterance) -> list[str]:
    """Return the slots of an act. An act on a whole domain is on all that is offered, or set, there."""
    if line.act in ("accept", "decline"):  # only what is on offer: declining anything else would withdraw it
        offered = dict.fromkeys(name for option in utterance.offers.get(path.domain, []) for name in option.slots)
        return [name for name in offered if not path.slot or path.contains(SlotPath.parse(path.domain, name))]
    if path.slot:
        return [path.name]
    if line.act == "undo":  # refused, since undoing every slot would clear those that have no previous value
        return ["?"]
    return [line.value] * bool(line.value) if line.act == "ask" else list(utterance.state.get(path.domain, {}))


def _find_option_number(line: ActLine, options: list[OfferOption]) -> int:
    """Return the option that `line` gives by its number, its ordinal or one of its values; 0 for none."""
    text = str(line.value or line.option or "").casefold()
    number = len(options) if text == "last" else int(parse_number(text) or 0)
    if line.act != "accept" and 0 < number <= len(options):
        return number
    matches = [
        number
        for number, option in enumerate(options, 1)
        if text in (format_value(value).casefold() for value in option.slots.values())
    ]
    return matches[0] if len(matches) == 1 else 0
