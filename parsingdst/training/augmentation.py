"""Seeded variations of an example that keep its labels right."""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from random import Random
from typing import Any

from parsingdst.dialogue.schema import Domain, Slot
from parsingdst.dialogue.state import SlotPath
from parsingdst.training.examples import Example, Label, Span

_WORD = re.compile(r"[A-Za-z]{5,}")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_IDENTIFIER = re.compile(r"(?=.*\d)[A-Z\d #()+/.-]{4,}")
_CAPITALIZED_WORD = re.compile(r"\b[A-Z][a-z]{2,}\b")
_NONZERO_DIGIT = re.compile(r"[1-9]")
_ALPHABETS = {character: alphabet for alphabet in (string.digits, string.ascii_uppercase) for character in alphabet}
# Four or more words without digits that do not start like an answer.
_UNRELATED_SENTENCE = re.compile(r"(?!y[ea]|no|ok|sure)[^\d\s]+(?: [^\d\s]+){3,15}", re.IGNORECASE)
_NEGATION_WORDS = frozenset({"no", "not", "non", "without", "skip", "free", "opt", "never", "only", "is", "has"})
_NEGATED_NAMES = ("no_{}", "without_{}", "skip_{}")
_OPPOSITE_ACTS: dict[str, Any] = {"yes": "no", "no": "yes"}
_PLAIN_ANSWER = re.compile(r"(?:(?P<yes>yes|yeah|yep|yup)\b|(?:no|nope|nah)(?:[,.!]|$))", re.IGNORECASE)
_PLAIN_ANSWERS = {True: ("yes", "Yes.", "yeah", "Yep", "yup", "y"), False: ("no", "No.", "nope", "Nope", "nah", "n")}
# The fields of `Utterance` whose form is {domain: {slot: content}} or {domain: [slot]}.
_SLOT_KEYED_FIELDS = ("state", "ask_for", "info", "not_available", "missing")

Transform = Callable[[Example, Random], Example]


class Augmenter:
    """Varies the text and the schema of examples.

    Args:
        examples: Provide the replacement values and the distractor sentences, slots and domains.
        vary_schema: False keeps the schema as it is, for a model that serves only that schema.
    """

    def __init__(self, examples: Iterable[Example], vary_schema: bool = True) -> None:
        values: dict[str, dict[str, None]] = defaultdict(dict)
        domains: dict[str, Domain] = {}
        self._unlabelled_sentences: list[str] = []
        for example in examples:
            text = example.utterance.text
            domains |= example.domains
            for label, span, slot in _iter_value_spans(example):
                values[_get_value_kind(label, slot)][text[slice(*span)]] = None
            if example.utterance.speaker == "user" and not example.labels and _UNRELATED_SENTENCE.fullmatch(text):
                self._unlabelled_sentences.append(text)
        self._values = {kind: list(pool) for kind, pool in values.items()}
        names = " ".join(value for kind, pool in values.items() if kind.endswith("name") for value in pool)
        self._name_words = _CAPITALIZED_WORD.findall(names)
        self._domains = list(domains.items())
        self._slots = [item for domain in domains.values() for item in domain.slots.items() if _is_standalone(item[1])]
        self._transforms: list[tuple[Transform, float]] = [
            (_replace_plain_answer, 0.35),
            (self._swap_values, 0.6),
            (self._append_sentence, 0.1),
            (_insert_typo, 0.15),
            (_strip_final_punctuation, 0.15),
            (_drop_question, 0.15),
        ]
        schema_transforms: list[tuple[Transform, float]] = [
            (_change_case, 0.15),
            (_drop_slot, 0.2),
            (self._add_slots, 0.25),
            (self._add_domain, 0.15),
            (_negate_boolean_slot, 0.04),
            (_drop_descriptions, 0.2),
            (_rename_slots, 0.25),
            (_shuffle_schema, 0.7),
        ]
        self._transforms += schema_transforms if vary_schema else []

    def augment_example(self, example: Example, random: Random) -> Example:
        """Return a variation of `example` that depends only on the state of `random`."""
        for transform, probability in self._transforms:
            if random.random() < probability:
                example = transform(example, random)
        return example

    def _swap_values(self, example: Example, random: Random) -> Example:
        """Replace the labelled values that occur once in the utterance and nowhere in its context."""
        utterance = example.utterance
        context = f"{utterance.system} {utterance.state} {utterance.offers}".lower()
        for label, span, slot in sorted(_iter_value_spans(example), key=lambda item: item[1], reverse=True):
            value = utterance.text[slice(*span)]
            if value.lower() not in context and utterance.text.lower().count(value.lower()) == 1:
                example = _replace_text(example, span, self._draw_value(label, slot, value, random))
        return example

    def _draw_value(self, label: Label, slot: Slot, value: str, random: Random) -> str:
        kind = _get_value_kind(label, slot)
        if slot.type in ("integer", "number"):  # the magnitude stays, since it tells similar slots apart
            return _NONZERO_DIGIT.sub(lambda _: random.choice("23456789"), value) if value != "1" else value
        if slot.type in ("text", "phone") and _IDENTIFIER.fullmatch(value):
            return "".join(random.choice(_ALPHABETS.get(character, character)) for character in value)
        if slot.values or slot.catalog or slot.type == "boolean":
            return value
        if "@" in value and self._name_words:
            name_words = random.choices([*self._name_words, str(random.randrange(2000))], k=random.randint(1, 2))
            return random.choice(["", ".", "_", "-"]).join(name_words).lower() + value[value.index("@") :]
        if kind.endswith("name") and self._name_words:
            return _CAPITALIZED_WORD.sub(lambda _: random.choice(self._name_words), value, count=2)
        candidate = random.choice(self._values.get(kind, [value]))
        # A value of similar length fits the sentence around it.
        return candidate if 0.5 <= len(candidate.split()) / max(1, len(value.split())) <= 2 else value

    def _append_sentence(self, example: Example, random: Random) -> Example:
        """Append an unlabelled sentence of another dialogue, unless it could extend a free-text value."""
        text = example.utterance.text
        ends_with_value = any(label.span and label.span[1] >= len(text) - 1 for label in example.labels)
        if example.utterance.speaker != "user" or not example.labels or ends_with_value:
            return example
        sentence = random.choice(self._unlabelled_sentences or [""])
        text = f"{text}{'.' * text[-1].isalnum()} {sentence}".rstrip()
        return replace(example, utterance=replace(example.utterance, text=text))

    def _add_slots(self, example: Example, random: Random) -> Example:
        """Add distractor slots that share no word with the utterance or the schema."""
        domain_name, domain = random.choice(list(example.domains.items()))
        used_words = _get_example_words(example)
        slots = dict(domain.slots)
        for name, slot in random.sample(self._slots, min(len(self._slots), random.randint(1, 6))):
            if used_words.isdisjoint(split_name(" ".join([name, *slot.values]))):
                slots.setdefault(name, slot)
        return replace_slots(example, domain_name, slots)

    def _add_domain(self, example: Example, random: Random) -> Example:
        """Add a distractor domain, if the context shows which domain the utterance continues."""
        name, domain = random.choice(self._domains)
        if not example.utterance.domains or not _get_example_words(example).isdisjoint(split_name(name)):
            return example
        return replace(example, domains={name: domain} | example.domains)


def _iter_value_spans(example: Example) -> Iterator[tuple[Label, Span, Slot]]:
    """Yield the labels whose value is a span of the utterance, taken literally."""
    for label in example.labels:
        if label.span and not label.in_context and label.value is None:
            path = SlotPath.parse(label.domain, label.slot)
            slot = example.domains[path.domain].slots[path.slot]
            yield label, label.span, slot.slots[path.field] if path.field else slot


def _get_value_kind(label: Label, slot: Slot) -> str:
    """Return a key under which values are interchangeable: the type or, for text, the slot's name."""
    if slot.type != "text":
        return f"{slot.type}:{label.direction is not None}"
    return "_".join(split_name(label.slot.rpartition(".")[2]))


@lru_cache(2**14)
def split_name(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _NAME_WORD.findall(name))


def _get_example_words(example: Example) -> set[str]:
    names = [f"{name} {' '.join(domain.slots)}" for name, domain in example.domains.items()]
    return set(split_name(" ".join([example.utterance.text, example.utterance.system or "", *names])))


def _is_standalone(slot: Slot) -> bool:
    """Whether `slot` can be a distractor: an unlabelled date, time or remark could be a right value for others."""
    return slot.type in ("choice", "boolean", "integer", "number") and not slot.required_if


def _replace_text(example: Example, span: Span, replacement: str) -> Example:
    """Replace `span` of the utterance, and move the label spans that end at or after its end."""
    (start, end), text = span, example.utterance.text
    shift = len(replacement) - (end - start)

    def move_label(label: Label) -> Label:
        if not label.span or label.in_context:
            return label
        label_start, label_end = label.span
        return replace(label, span=(label_start + shift * (label_start >= end), label_end + shift * (label_end >= end)))

    utterance = replace(example.utterance, text=text[:start] + replacement + text[end:])
    return replace(example, utterance=utterance, labels=list(map(move_label, example.labels)))


def replace_slots(example: Example, domain_name: str, slots: dict[str, Slot]) -> Example:
    """Return `example` with `slots` as the slots of one domain."""
    # `model_construct` skips validation and, unlike `model_copy`, keeps no cached property of the original.
    fields: dict[str, Any] = dict(example.domains[domain_name]) | {"slots": slots}
    domain = Domain.model_construct(**fields)
    return replace(example, domains=example.domains | {domain_name: domain})


def _replace_plain_answer(example: Example, random: Random) -> Example:
    """Answer a yes-or-no question either way, so that the network learns the question's polarity and the answer's."""
    utterance, answer = example.utterance, _PLAIN_ANSWER.match(example.utterance.text)
    if not answer or len(example.labels) != 1 or (utterance.system or "").count("?") != 1:
        return example
    [label] = example.labels
    if label.act not in _OPPOSITE_ACTS or utterance.ask_for != {label.domain: [label.slot]}:
        return example
    is_yes = random.random() < 0.5
    label = label if is_yes == bool(answer["yes"]) else replace(label, act=_OPPOSITE_ACTS[label.act])
    return replace(example, utterance=replace(utterance, text=random.choice(_PLAIN_ANSWERS[is_yes])), labels=[label])


def _insert_typo(example: Example, random: Random) -> Example:
    words = list(_WORD.finditer(example.utterance.text))
    if example.utterance.speaker != "user" or not words:
        return example
    word = random.choice(words)
    index = random.randrange(word.start() + 1, word.end() - 2)
    if any(label.span and {index + 1, index + 2} & {*label.span} for label in example.labels):
        return example
    first, second = example.utterance.text[index], example.utterance.text[index + 1]
    return _replace_text(example, (index, index + 2), random.choice([second + first, first, first * 2 + second]))


def _change_case(example: Example, random: Random) -> Example:
    text = example.utterance.text
    if example.utterance.speaker != "user" or not text.isascii():  # outside ASCII, case can change the length
        return example
    change_case = random.choices([str.lower, str.upper, str.capitalize], [6, 1, 2])[0]
    return replace(example, utterance=replace(example.utterance, text=change_case(text)))


def _strip_final_punctuation(example: Example, random: Random) -> Example:
    text = example.utterance.text.rstrip(".!")
    if not text or any(label.span and label.span[1] > len(text) for label in example.labels):
        return example
    return replace(example, utterance=replace(example.utterance, text=text))


def _drop_question(example: Example, random: Random) -> Example:
    """Omit the slots that the assistant asked for, as when its utterance was parsed wrongly. Its text stays."""
    return replace(example, utterance=replace(example.utterance, ask_for={}))


def _drop_slot(example: Example, random: Random) -> Example:
    """Remove a slot that the context does not mention. Its value, if the utterance has one, becomes a distractor."""
    domain_name, domain = random.choice(list(example.domains.items()))
    name = random.choice(list(domain.slots))
    context = [getattr(example.utterance, field_name) for field_name in (*_SLOT_KEYED_FIELDS, "offers")]
    references = [label.value for label in example.labels if label.act == "refer"]
    # Without its slot, a text value could rightly belong to another text slot.
    if len(domain.slots) < 3 or domain.slots[name].type in ("text", "record") or name in f"{context}{references}":
        return example
    example = replace_slots(example, domain_name, {key: slot for key, slot in domain.slots.items() if key != name})
    return replace(
        example, labels=[label for label in example.labels if (label.domain, label.slot) != (domain_name, name)]
    )


def _negate_boolean_slot(example: Example, random: Random) -> Example:
    """Turn a boolean slot such as `insurance` into `no_insurance`, and invert its labels and its value."""
    domain_name, domain = random.choice(list(example.domains.items()))
    names = [
        name
        for name, slot in domain.slots.items()
        if slot.type == "boolean" and len(words := split_name(name)) <= 2 and _NEGATION_WORDS.isdisjoint(words)
    ]
    if not names or example.utterance.offers or any(label.act == "refer" for label in example.labels):
        return example
    name = random.choice(names)
    if not _is_descriptive(name):
        return example
    labels = [
        replace(label, act=_OPPOSITE_ACTS.get(label.act, label.act))
        if (label.domain, label.slot) == (domain_name, name)
        else label
        for label in example.labels
    ]
    state = example.utterance.state
    if isinstance(value := state.get(domain_name, {}).get(name), bool):
        state = state | {domain_name: state[domain_name] | {name: not value}}
    example = replace(example, labels=labels, utterance=replace(example.utterance, state=state))
    example = replace_slots(example, domain_name, domain.slots | {name: Slot(type="boolean")})
    return _apply_slot_names(example, domain_name, {name: random.choice(_NEGATED_NAMES).format(name)})


def _is_descriptive(name: str) -> bool:
    return any(len(word) > 3 and word.isalpha() for word in split_name(name))


def _drop_descriptions(example: Example, random: Random) -> Example:
    for domain_name, domain in example.domains.items():
        slots = {
            name: slot.model_copy(update={"description": ""})
            if slot.description and _is_descriptive(name) and random.random() < 0.6
            else slot
            for name, slot in domain.slots.items()
        }
        example = replace_slots(example, domain_name, slots)
    return example


def _rename_slots(example: Example, random: Random) -> Example:
    """Change the naming style of one domain's slots. A slot that has a description may get an opaque name."""
    domain_name, domain = random.choice(list(example.domains.items()))
    style = random.choice(["snake", "camel", "prefixed", "abbreviated", "opaque"])
    new_names = {}
    for number, (name, slot) in enumerate(domain.slots.items(), 1):
        first, *others = words = split_name(name) or (name,)
        if style == "camel":
            new_names[name] = first + "".join(map(str.title, others))
        elif style == "prefixed":
            new_names[name] = "_".join([*split_name(domain_name)[:1], *words])
        elif style == "abbreviated" and slot.type != "boolean":
            new_names[name] = "_".join(word[:4] if len(word) > 6 else word for word in words)
        elif style == "opaque" and len(slot.description.split()) > 2 and slot.type != "boolean":
            new_names[name] = f"field_{number}"
        else:
            new_names[name] = "_".join(words)
    return _apply_slot_names(example, domain_name, new_names)


def _apply_slot_names(example: Example, domain_name: str, new_names: Mapping[str, str]) -> Example:
    """Rename slots in the schema, the context and the labels. Do nothing if two slots would get the same name."""

    def rename_path(path_name: str) -> str:
        name, bracket, remainder = path_name.partition("[")
        return new_names.get(name, name) + bracket + remainder

    def rename_keys(content: Any) -> Any:
        if isinstance(content, Mapping):
            return {rename_path(name): value for name, value in content.items()}
        return list(map(rename_path, content))

    def rename_label(label: Label) -> Label:
        source_domain, _, source_name = (label.value or "").partition(".")
        if label.act == "refer" and source_domain == domain_name:
            label = replace(label, value=f"{domain_name}.{rename_path(source_name)}")
        return replace(label, slot=rename_path(label.slot)) if label.domain == domain_name else label

    slots = rename_keys(example.domains[domain_name].slots)
    if len(slots) < len(example.domains[domain_name].slots):
        return example
    utterance = example.utterance
    fields = {
        field_name: content | {domain_name: rename_keys(content[domain_name])}
        for field_name in _SLOT_KEYED_FIELDS
        if domain_name in (content := getattr(utterance, field_name))
    }
    if options := utterance.offers.get(domain_name):
        options = [option.model_copy(update={"slots": rename_keys(option.slots)}) for option in options]
        fields["offers"] = utterance.offers | {domain_name: options}
    example = replace(example, utterance=replace(utterance, **fields), labels=list(map(rename_label, example.labels)))
    return replace_slots(example, domain_name, slots)


def _shuffle_schema(example: Example, random: Random) -> Example:
    """Shuffle domains and slots, and sometimes a slot's choices."""
    for domain_name, domain in example.domains.items():
        slots = dict(random.sample(list(domain.slots.items()), len(domain.slots)))
        for name, slot in slots.items():
            if slot.values and random.random() < 0.2:
                slots[name] = slot.model_copy(update={"values": tuple(random.sample(slot.values, len(slot.values)))})
        example = replace_slots(example, domain_name, slots)
    return replace(example, domains=dict(random.sample(list(example.domains.items()), len(example.domains))))
