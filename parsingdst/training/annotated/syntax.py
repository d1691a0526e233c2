"""Parse and validate one annotated dialogue against its schema."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from parsingdst.dialogue.schema import Schema, Slot, normalize_text
from parsingdst.dialogue.state import SlotPath
from parsingdst.errors import InputError
from parsingdst.parsers.base import Speaker
from parsingdst.prompts.teacher import to_tag_name
from parsingdst.training.examples import Act, Label, Span

_MESSAGE_PREFIX = re.compile(r"^([UA]): ?", re.MULTILINE)
_LABEL = re.compile(r"\[(?P<text>[^\[\]|]+)\|(?P<tag>[^\[\]|]+)\]| *\{(?P<act>[a-z]+)(?P<arguments>(?: [^{}]*)?)\}")
_TAG = re.compile(
    r"(?P<sign>[+-]?)(?P<path>[\w.]+)(?::(?:(?P<direction>up|down)|(?P<bound>min|max)))?"
    r"(?:#(?P<option>[1-9]\d?))?(?:=(?P<value>.+?))?(?:#(?P<trailing_option>[1-9]\d?))?"
)
_PATH = re.compile(r"(?P<slot>\w+)(?:\.(?P<number>[1-9]\d?)(?:\.(?P<field>\w+))?)?")
_MALFORMED_LABEL = re.compile(r"\{(?:ask|yes|no|any|accept|pick|decline|implied)\b|\|[\w.:#+-]+(?:=[^\]\n]*)?\]")

_SPAN_ACTS: dict[str, Act] = {"": "set", "+": "add", "-": "negate"}
# For each speaker, the label act of each act name, by the kind of its argument.
_SLOT_ACTS: dict[Speaker, dict[str, Act]] = {
    "system": {"ask": "ask"},
    "user": {
        **{"yes": "yes", "no": "no", "any": "dontcare", "withdraw": "withdraw", "undo": "undo"},
        **{"accept": "take", "decline": "decline"},
    },
}
_DOMAIN_ACTS: dict[Speaker, dict[str, Act]] = {
    "system": {"confirm": "confirm", "done": "done"},
    "user": {"accept": "confirm", "decline": "deny", "reset": "reset", "reopen": "reopen"},
}


@dataclass(frozen=True, slots=True)
class AnnotatedMessage:
    """A message without its markup.

    A "take" or "decline" label with an empty domain applies to every pending offer; replay resolves it.
    """

    speaker: Speaker
    text: str
    labels: tuple[Label, ...]


def parse_dialogue(source_text: str, schema: Schema) -> list[AnnotatedMessage]:
    """Return the messages of one dialogue, or raise `InputError` for the first invalid label."""
    preamble, *parts = _MESSAGE_PREFIX.split(source_text)
    if preamble.strip() or not parts:
        raise InputError(f"a dialogue must start with 'U:' or 'A:', got {source_text.strip()[:50]!r}")
    label_parser = _LabelParser(schema)
    messages = []
    for prefix, markup in zip(parts[::2], parts[1::2], strict=True):
        try:
            messages.append(label_parser.parse_message("user" if prefix == "U" else "system", markup.strip()))
        except InputError as error:
            raise InputError(f"{error}, in {markup.strip()[:60]!r}") from None
    return messages


class _LabelParser:
    """Resolves the labels of consecutive messages. An unqualified slot name prefers the latest labelled domain."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.domain_names = {to_tag_name(name): name for name in schema.domains}
        self.slot_keys = {(to_tag_name(domain), to_tag_name(slot)): (domain, slot) for domain, slot in schema.slots}
        self.latest_domain = ""
        self.confirming_domains: set[str] = set()
        self.max_option = 0

    def parse_message(self, speaker: Speaker, markup: str) -> AnnotatedMessage:
        text, offset = "", 0
        labels: list[Label] = []
        for match in _LABEL.finditer(markup):
            text, offset = text + markup[offset : match.start()], match.end()
            if match["act"]:
                labels += self._parse_act(speaker, match["act"], match["arguments"].strip())
            else:
                span = (len(text), len(text) + len(match["text"]))
                labels.append(self._parse_tag(match["tag"].strip(), match["text"], span))
                text += match["text"]
        text = (text + markup[offset:]).rstrip()
        if malformed := _MALFORMED_LABEL.search(text):
            raise InputError(f"malformed label at {malformed[0]!r}")
        if not text:
            raise InputError("the message has no text")
        if speaker == "system":
            self.confirming_domains = {label.domain for label in labels if label.act == "confirm"}
            proposals = [label for label in labels if label.act in ("set", "add")]
            self.max_option = max([self.max_option, *(label.option or len(proposals) for label in proposals)])
        return AnnotatedMessage(speaker, text, tuple(labels))

    def _parse_tag(self, tag: str, text: str, span: Span | None) -> Label:
        if not (match := _TAG.fullmatch(tag)):
            raise InputError(f"invalid tag {tag!r}")
        path, slot = self._resolve_path(match["path"])
        value = match["value"]
        if slot.type == "record":
            raise InputError(f"the tag {tag!r} must name a field of the record")
        if slot.values:
            choice = slot.canonical_values.get(normalize_text(value or text))
            if value and not choice:
                raise InputError(f"{value!r} is not a choice of {match['path']!r}")
            value = choice
        if match["bound"] and not slot.range:
            raise InputError(f"the tag {tag!r} needs a slot with `range: true`")
        if match["direction"] and slot.type in ("text", "choice", "boolean"):
            raise InputError(f"the tag {tag!r} needs a number, date or time slot, got type {slot.type!r}")
        option = match["option"] or match["trailing_option"]
        label = Label(path.domain, path.name, _SPAN_ACTS[match["sign"]], span, value, int(option) if option else None)
        modifiers: dict[str, Any] = {"bound": match["bound"], "direction": match["direction"]}
        return replace(label, **modifiers)

    def _parse_act(self, speaker: Speaker, name: str, arguments: str) -> Iterator[Label]:
        names = arguments.replace(",", " ").split()
        match speaker, name, names:
            case "user", "implied", _ if "=" in arguments:
                yield self._parse_tag(arguments, "", None)
            case "user", "pick", [number] if number.isdecimal() and int(number) > 0:
                if int(number) > self.max_option:
                    raise InputError(f"no option {number} has been offered")
                yield Label("", "", "take", option=int(number))
            case "user", "accept" | "decline", []:
                yield Label("", "", _SLOT_ACTS[speaker][name])
            case "user", "same", [target_name, source_name]:
                source, target = self._resolve_path(source_name)[0], self._resolve_path(target_name)[0]
                yield Label(target.domain, target.name, "refer", value=f"{source.domain}.{source.name}")
            case _, _, [_, *_] if name in _SLOT_ACTS[speaker] | _DOMAIN_ACTS[speaker]:
                yield from (self._parse_argument(speaker, name, argument) for argument in names)
            case _:
                raise InputError(f"invalid act {f'{name} {arguments}'.strip()!r} for the speaker {speaker!r}")

    def _parse_argument(self, speaker: Speaker, name: str, argument: str) -> Label:
        if name in _DOMAIN_ACTS[speaker] and (domain := self.domain_names.get(argument)):
            # A domain can have a slot of its own name: `{accept hotel}` answers a confirmation only if one is pending.
            is_slot = name in _SLOT_ACTS[speaker] and any(argument == slot for _, slot in self.slot_keys)
            if not is_slot or domain in self.confirming_domains:
                self.latest_domain = domain
                return Label(domain, "", _DOMAIN_ACTS[speaker][name])
        if name not in _SLOT_ACTS[speaker]:
            raise InputError(f"unknown domain {argument!r}")
        path, slot = self._resolve_path(argument)
        if name in ("yes", "no") and slot.type != "boolean":
            raise InputError(f"the act {name!r} needs a boolean slot, got {argument!r} of type {slot.type!r}")
        return Label(path.domain, path.name, _SLOT_ACTS[speaker][name])

    def _resolve_path(self, name: str) -> tuple[SlotPath, Slot]:
        """Resolve `slot`, `list.N` or `list.N.field`, with or without a leading `domain.`."""
        prefix, _, remainder = name.partition(".")
        domains = sorted(self.domain_names, key=lambda tag_name: self.domain_names[tag_name] != self.latest_domain)
        for domain_tag, local_name in [(prefix, remainder), *((domain, name) for domain in domains)]:
            match = _PATH.fullmatch(local_name)
            if not match or (key := self.slot_keys.get((domain_tag, match["slot"]))) is None:
                continue
            slot = self.schema.slots[key]
            field = next((field for field in slot.slots if to_tag_name(field) == match["field"]), None)
            if (match["number"] and not slot.slots) or (match["field"] and not field):
                continue
            self.latest_domain = key[0]
            path = SlotPath(*key, int(match["number"]) if match["number"] else None, field)
            return path, slot.slots[field] if field else slot
        raise InputError(f"unknown slot {name!r}")
