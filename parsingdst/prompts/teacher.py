"""The prompts that ask a chat model to write annotated dialogues for a schema."""

import re
from collections.abc import Mapping
from random import Random
from typing import Any

from parsingdst.dialogue.schema import Domain, Slot
from parsingdst.prompts.render import render_template

_MAX_LISTED_VALUES = 40
_SLOT_KEYS = {"type", "description", "multiple", "required", "range", "unit", "min", "max", "pattern", "entity"}
_SCENARIOS = (
    "the assistant asks for one or two slots at a time, and the user answers tersely",
    "the user gives many values in one message, in an unusual order, and later corrects some",
    "the assistant lists options in Markdown with prices, and the user picks by name, time, position or attribute",
    "yes-or-no questions, some worded opposite to their slot, with direct and indirect answers",
    "slots of the same type are easy to confuse, and the user answers something other than what was asked",
    "the user asks questions and mentions values that are not theirs: past, hypothetical or other people's",
    "corrections that do not name the slot, relative changes, withdrawals and no preference",
    "long assistant messages with policies, prices and receipts; confirmations, and changes after them",
    "free text with dates and numbers inside it, and codes, phone numbers and addresses in varied formats",
    "the assistant proposes values that the user accepts, accepts in part or declines",
)
_EVENTS_PER_DIALOGUE = 3
_SLOT_EVENTS = (
    "is in the opening message",
    "is given before the assistant asks for it",
    "is given indirectly, in the user's own words",
    "is corrected a few messages later",
    "is changed without naming the slot",
    "is proposed by the assistant",
    "is given next to a similar value that must not be taken",
    "is asked about by the user before it is set",
    "is given in the same message as a side question",
)
_USER_STYLES = (
    "polite, in full sentences",
    "terse, in lower case",
    "typing fast on a phone, with typos",
    "talkative, with irrelevant detail",
    "impatient",
    "not a native speaker of English",
    "transcribed from speech, with hesitations",
)


def to_tag_name(name: str) -> str:
    """Return the name of a domain, slot or field as a label spells it: other characters become underscores."""
    return re.sub(r"\W", "_", name)


def render_teacher_prompts(
    domains: Mapping[str, Domain], dialogue_count: int, index: int, seed: int
) -> tuple[str, str]:
    """Return the system and user prompt of request number `index`. They depend on nothing but the arguments."""
    random = Random(f"{seed}/{index}")
    described = {
        to_tag_name(name): {"description": domain.description, "slots": _describe_slots(domain.slots, random)}
        for name, domain in domains.items()
    }
    user_prompt = (
        f"Write {dialogue_count} dialogues (set {seed}.{index}), each with 5 to 9 user messages and ending with one. "
        f"In about half of them, {_SCENARIOS[index % len(_SCENARIOS)]}. The others are typical traffic. "
        f"Some users are {'; some '.join(random.sample(_USER_STYLES, 3))}. "
        "Use every slot and every choice, vary the openings and the wording, and invent new values in each dialogue. "
        "Most user messages set or change something, often two or three values inside natural sentences, and often "
        "without the slot's own words. The assistant writes like a real one: it acknowledges, explains and asks in "
        "full sentences. Only a few dialogues reach a confirmation.\n\nInclude these events:\n"
    )
    events = (f"{number}. {_draw_events(described, random)}" for number in range(1, dialogue_count + 1))
    return render_template("teacher_system", domains=described), user_prompt + "\n".join(events)


def _draw_events(described_domains: Mapping[str, Any], random: Random) -> str:
    """Return events for one dialogue. Without them, a model asks for the slots in schema order in every dialogue."""
    slot_counts = [len(domain["slots"]) for domain in described_domains.values()]
    [(domain_name, domain)] = random.choices(list(described_domains.items()), slot_counts)
    slot_names = random.sample(list(domain["slots"]), min(len(domain["slots"]), _EVENTS_PER_DIALOGUE))
    events = random.sample(_SLOT_EVENTS, len(slot_names))
    return "; ".join(f"{domain_name}.{name} {event}" for name, event in zip(slot_names, events, strict=True))


def _describe_slots(slots: Mapping[str, Slot], random: Random) -> dict[str, Any]:
    described = {}
    for name, slot in slots.items():
        description = slot.model_dump(mode="json", include=_SLOT_KEYS, exclude_defaults=True)
        for key, values in (("values", slot.values), ("examples", (*slot.examples, *slot.catalog))):
            if values:
                is_short = len(values) <= _MAX_LISTED_VALUES
                description[key] = values if is_short else random.sample(values, _MAX_LISTED_VALUES)
        if slot.slots:
            description["slots"] = _describe_slots(slot.slots, random)
        described[to_tag_name(name)] = description
    return described
