"""Examples from slot-filling corpora in one format, with one labelled user utterance on each line."""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from parsingdst.dialogue.schema import DONTCARE, Domain, Slot
from parsingdst.training.examples import DialogueContext, Example, Label
from parsingdst.training.sources.sgd import infer_slot_type

_MAX_SLOT_COUNT = 9  # sampled from one domain, in addition to the labelled slots
_EMPTY_LINE_DROP_RATE = 0.6  # lines with no value are frequent and add little
_MAX_CHOICE_COUNT = 12  # a slot with no more values than this is sometimes declared as a choice

ValuesBySlot = dict[tuple[str, str], list[str]]


class Corpus:
    """The corpus in `directory/NAME.jsonl.gz`, whose slots `directory/NAME.schema.json` describes."""

    def __init__(self, directory: Path, name: str) -> None:
        self.descriptions: dict[str, dict[str, str]] = json.loads((directory / f"{name}.schema.json").read_bytes())
        self.lines = list(map(json.loads, gzip.decompress((directory / f"{name}.jsonl.gz").read_bytes()).splitlines()))
        self.values_seen: ValuesBySlot = defaultdict(list)
        for line in self.lines:
            for mention in line["slots"]:
                if mention["value"] != DONTCARE:
                    self.values_seen[line["domain"], mention["slot"]].append(str(mention["value"]))
        self.slot_variants = {
            domain: {slot: self._get_slot_variants(domain, slot) for slot in slots}
            for domain, slots in self.descriptions.items()
        }

    def iter_examples(self, random: Random) -> Iterator[Example]:
        names = [name for name, slots in self.slot_variants.items() if slots]
        # Only among many dissimilar domains is a distractor unlikely to have a slot for the line's values.
        has_many_domains = len(names) > 100
        for line in self.lines:
            name, mention_counts = line["domain"], Counter(mention["slot"] for mention in line["slots"])
            if not mention_counts and (has_many_domains or random.random() < _EMPTY_LINE_DROP_RATE):
                continue
            domains = {name: self._sample_domain(name, mention_counts + Counter(line.get("requested", [])), random)}
            if has_many_domains and (distractor := random.choice(names)).partition("#")[0] != name.partition("#")[0]:
                domains[distractor] = self._sample_domain(distractor, Counter(), random)
            context = DialogueContext(system=line["system"] or None, ask_for={name: line.get("requested", [])})
            context.topics = [name] if line["system"] or "requested" in line else []
            labels = [_create_label(name, mention, domains[name].slots[mention["slot"]]) for mention in line["slots"]]
            topics = [name] if len(domains) > 1 else None
            yield Example(domains, context.build_utterance("user", line["user"]), labels, topics, asks_known=False)

    def _get_slot_variants(self, domain: str, name: str) -> list[Slot]:
        """Return the plausible definitions of a slot, given its values."""
        description, values = self.descriptions[domain][name], self.values_seen[domain, name]
        base_slot = infer_slot_type(name, Slot(description=description))
        numeric_count = sum(value.replace(",", "").replace(".", "").isdigit() for value in values)
        if numeric_count > 0.7 * len(values):
            numeric_type = "number" if any("." in value for value in values) else "integer"
            is_short = max(map(len, values)) < 6
            return [Slot(type=numeric_type, description=description), base_slot] if is_short else [base_slot]
        distinct_values = tuple(sorted({value.lower() for value in values}))
        if base_slot.type == "text" and 1 < len(distinct_values) <= _MAX_CHOICE_COUNT < len(values):
            return [base_slot, Slot(type="choice", values=distinct_values, description=description)]
        if len(distinct_values) > 20:
            return [base_slot, base_slot.model_copy(update={"examples": tuple(values[:2])})]
        return [base_slot]

    def _sample_domain(self, name: str, mention_counts: Counter[str], random: Random) -> Domain:
        slot_variants = self.slot_variants[name]
        slot_names = dict.fromkeys(
            [*random.sample(list(slot_variants), min(len(slot_variants), _MAX_SLOT_COUNT)), *mention_counts]
        )
        slots = {slot: random.choice(slot_variants[slot]) for slot in slot_names}
        list_slots = {
            slot: slots[slot].model_copy(update={"multiple": True}) for slot in slots if mention_counts[slot] > 1
        }
        return Domain.model_construct(slots=slots | list_slots)


def _create_label(domain: str, mention: dict[str, Any], slot: Slot) -> Label:
    name, value = mention["slot"], str(mention["value"])
    if value == DONTCARE:
        return Label(domain, name, "dontcare")
    span = (mention["span"][0], mention["span"][1]) if "span" in mention else None
    if not span and not slot.values:
        return Label(domain, name, "unsure")
    return Label(domain, name, "add" if slot.multiple else "set", span, value.lower() if slot.values else None)
