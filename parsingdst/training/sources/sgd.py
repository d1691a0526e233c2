"""Examples from Schema-Guided Dialogue, which labels both speakers, with the original and SGD-X's schemas."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from parsingdst.dialogue.acts import iter_slot_values
from parsingdst.dialogue.schema import DONTCARE, Domain, Schema, Slot, Value
from parsingdst.parsers.embedded.input_encoding import is_new_option
from parsingdst.training.examples import Act, DialogueContext, Example, Label, Span
from parsingdst.training.sources.span_alignment import find_value_spans, parse_or_keep

_PARAPHRASE_COUNT = 5
_MAX_DOMAINS = 3


@dataclass
class Service:
    """A service in the original schema or in one paraphrase."""

    name: str
    domain: Domain
    names: dict[str, str]
    """Maps the slot names in the dialogues to those of this variant."""


def iter_sgd_examples(directory: Path, random: Random) -> Iterator[Example]:
    variants = _load_service_variants(directory)
    for path in sorted(directory.glob("train/dialogues_*.json.gz")):
        for dialogue in json.loads(gzip.decompress(path.read_bytes())):
            categories = {name.partition("_")[0] for name in dialogue["services"]}
            distractor = random.choice([name for name in variants if name.partition("_")[0] not in categories])
            services = {name: random.choice(variants[name]) for name in [*dialogue["services"], distractor]}
            yield from _DialogueLabeller(services, random).iter_examples(dialogue["turns"])


def _load_service_variants(directory: Path) -> dict[str, list[Service]]:
    original = json.loads((directory / "train/schema.json").read_bytes())
    paraphrased = [directory / f"paraphrased/train-v{number + 1}.json" for number in range(_PARAPHRASE_COUNT)]
    variants: dict[str, list[Service]] = {}
    for path in [directory / "train/schema.json"] * 3 + paraphrased:
        domains = Schema.load(path).domains
        for original_service, service in zip(original, json.loads(path.read_bytes()), strict=True):
            domain = domains[service["service_name"]]
            pairs = zip(original_service["slots"], service["slots"], strict=True)
            names = {old["name"]: new["name"] for old, new in pairs if new["name"] in domain.slots}
            typed_slots = {new: infer_slot_type(old, domain.slots[new]) for old, new in names.items()}
            for version in (domain, domain.model_copy(update={"slots": typed_slots})):
                variants.setdefault(original_service["service_name"], []).append(
                    Service(service["service_name"], version, names)
                )
    return variants


def infer_slot_type(name: str, slot: Slot) -> Slot:
    """Return `slot` with the type that its name or values imply. Public corpora declare no date, time or number."""
    words = set(name.split("_"))
    if slot.values and all(value.isdigit() for value in slot.values):
        return Slot(type="integer", description=slot.description)
    if (
        slot.type == "text"
        and len(categories := words & {"date", "time"}) == 1
        and not words & {"zone", "period", "range"}
    ):
        return Slot.model_validate({"type": categories.pop(), "description": slot.description})
    return slot


class _DialogueLabeller:
    """Converts the frames of one dialogue to labels, and tracks its context."""

    def __init__(self, services: dict[str, Service], random: Random) -> None:
        self.services, self.random = services, random
        self.context = DialogueContext()
        self.surface_forms: dict[tuple[str, str], set[str]] = {}
        """The surface forms of each current value."""

    def iter_examples(self, turns: list[dict[str, Any]]) -> Iterator[Example]:
        context = self.context
        for turn in turns:
            text, is_user = turn["utterance"], turn["speaker"] == "USER"
            utterance = context.build_utterance("user" if is_user else "system", text)
            if not is_user:
                context.system, context.ask_for, context.confirming = text, {}, []
            label_frame = self._label_user_frame if is_user else self._label_system_frame
            labels = [label for frame in turn["frames"] for label in label_frame(frame, text)]
            topics = [self.services[frame["service"]].name for frame in turn["frames"]]
            sources = [label.value.partition(".")[0] for label in labels if label.act == "refer" and label.value]
            yield Example(
                self._sample_domains({*topics, *context.topics, *sources}), utterance, labels, topics, tasks_known=True
            )
            context.topics = topics if is_user else context.topics

    def _sample_domains(self, required_names: set[str]) -> dict[str, Domain]:
        services = self.random.sample(list(self.services.values()), len(self.services))
        services.sort(key=lambda service: service.name not in required_names)
        count = max(len(required_names), self.random.choice([1, 1, 2, 2, _MAX_DOMAINS]))
        return {service.name: service.domain for service in services[:count]}

    def _label_system_frame(self, frame: dict[str, Any], text: str) -> Iterator[Label]:
        service = self.services[frame["service"]]
        options: list[dict[str, Value]] = []
        act_names = {action["act"] for action in frame["actions"]}
        if "CONFIRM" in act_names:
            self.context.confirming.append(service.name)
            yield Label(service.name, "", "confirm")
        if "NOTIFY_SUCCESS" in act_names:
            yield Label(service.name, "", "done")
        for action in frame["actions"]:
            if (name := service.names.get(action["slot"])) is None:
                continue
            if action["act"] == "REQUEST":
                yield Label(service.name, name, "ask")
                if self.random.random() < 0.8:
                    self.context.ask_for.setdefault(service.name, []).append(name)
            if action["act"] == "CONFIRM" and (service.name, name) in self.surface_forms:
                continue  # the system repeats the user's value, often in other words
            if action["act"] in ("OFFER", "CONFIRM", "REQUEST"):
                for number, value in enumerate(action["values"]):
                    options += [{}] if number == len(options) else []
                    options[number][name] = parse_or_keep(service.domain.slots[name], value)
                    yield self._label_value(frame, action["slot"], value, text)
        self.context.add_offers(service.name, service.domain, options)

    def _label_user_frame(self, frame: dict[str, Any], text: str) -> list[Label]:
        service, context = self.services[frame["service"]], self.context
        acts = {action["act"] for action in frame["actions"]}
        requested_names = [service.names[slot] for slot in frame["state"]["requested_slots"] if slot in service.names]
        labels = [Label(service.name, name, "ask") for name in requested_names]
        if service.name in context.confirming and acts & {"AFFIRM", "NEGATE"}:
            labels.append(Label(service.name, "", "confirm" if "AFFIRM" in acts else "deny"))
        stated_values = {
            item["slot"]: item["values"][0]
            for item in frame["actions"]
            if item["act"] in ("INFORM", "SELECT") and item["values"]
        }
        changes = {}
        for original_name, values in frame["state"]["slot_values"].items():
            if (name := service.names.get(original_name)) is None:
                continue
            is_new = not self.surface_forms.get((service.name, name), set()) & set(values)
            label = (
                self._label_value(frame, original_name, stated_values[original_name], text)
                if original_name in stated_values
                else None
            )
            if label and (label.span or label.act != "set" or label.value):
                labels.append(label)
            elif is_new:
                labels.append(self._label_carried_value(service, name, values))
            self.surface_forms[service.name, name] = set(values)
            if is_new:
                changes[name] = parse_or_keep(service.domain.slots[name], stated_values.get(original_name, values[0]))
        if "REQUEST_ALTS" in acts or ("NEGATE" in acts and not stated_values):
            for number, option in enumerate(context.offers.pop(service.name, []), 1):
                act: Act = "decline" if "REQUEST_ALTS" in acts or is_new_option(option, context.system) else "unsure"
                labels += [Label(service.name, name, act, option=number) for name in option.slots]
        for name, value in changes.items():
            context.set_value(service.name, name, value)
        return labels

    def _label_value(self, frame: dict[str, Any], original_name: str, value: str, text: str) -> Label:
        service = self.services[frame["service"]]
        slot = service.domain.slots[name := service.names[original_name]]
        if value == DONTCARE:
            return Label(service.name, name, "dontcare")
        if slot.type == "boolean":
            return Label(service.name, name, "yes" if value == "True" else "no")
        annotated_spans: list[Span] = [(item["start"], item["exclusive_end"]) for item in frame["slots"]]
        if slot.type not in ("choice", "integer"):
            slot_spans = [
                span
                for span, item in zip(annotated_spans, frame["slots"], strict=True)
                if item["slot"] == original_name
            ]
            return Label(
                service.name, name, "set", next((span for span in slot_spans if text[slice(*span)] == value), None)
            )
        unused_spans = [
            item
            for item in find_value_spans(slot, value, text)
            if not any(start <= item[0] < end for start, end in annotated_spans)
        ]
        action_count = sum(value in action["values"] for action in frame["actions"])
        return Label(
            service.name, name, "set", unused_spans[0] if len(unused_spans) == action_count == 1 else None, value
        )

    def _label_carried_value(self, service: Service, name: str, values: list[str]) -> Label:
        """Label a value that the user did not state: it comes from an offer or from another service."""
        typed_values = [parse_or_keep(service.domain.slots[name], value) for value in values]
        for number, option in enumerate(self.context.offers.get(service.name, []), 1):
            if option.slots.get(name) in typed_values:
                return Label(service.name, name, "take", option=number)
        for domain, slot, _ in iter_slot_values(self.context.state):
            if domain != service.name and self.surface_forms[domain, slot] & set(values):
                return Label(service.name, name, "refer", value=f"{domain}.{slot}")
        return Label(service.name, name, "unsure")
