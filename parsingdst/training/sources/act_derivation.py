"""Derive examples from dialogues that are labelled with states alone: find the act that explains each change."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

from parsingdst.dialogue.acts import iter_slot_values, to_list
from parsingdst.dialogue.readers.types import Dialogue
from parsingdst.dialogue.schema import DONTCARE, Scalar, Schema, Slot, State, Value, normalize_text
from parsingdst.dialogue.slot_types import format_value
from parsingdst.dialogue.state import SlotPath, get_slot, get_value
from parsingdst.parsers.embedded.schema_embeddings import get_candidates
from parsingdst.parsers.embedded.word_embeddings import extract_keywords, split_identifier, split_words
from parsingdst.training.examples import NOW, Act, DialogueContext, Example, Label, Span
from parsingdst.training.sources.span_alignment import (
    find_known_values,
    find_unambiguous_spans,
    find_value_spans,
    parse_or_keep,
    score_span,
)

SlotKey = tuple[str, str]
KnownValues = dict[SlotKey, dict[str, str]]
"""For each slot, its known values by their normalized form."""

_BOUNDS: tuple[Literal["min", "max"], ...] = ("min", "max")
_OFFER_LOOKAHEAD = 3  # turns within which an offered value must reach the state


def collect_known_values(dialogues: list[Dialogue], schema: Schema) -> KnownValues:
    """Return all labelled values of each offerable text slot. They identify the offers that were not accepted."""
    known_values: KnownValues = {
        key: dict(slot.canonical_values) for key, slot in schema.slots.items() if slot.offerable and slot.type == "text"
    }
    for exchange in (exchange for dialogue in dialogues for exchange in dialogue.exchanges):
        for domain, name, value in iter_slot_values(exchange.gold or {}):
            for item in _split_alternatives(value) if (domain, name) in known_values and value != DONTCARE else ():
                known_values[domain, name].setdefault(normalize_text(format_value(item)), format_value(item))
    return known_values


def derive_examples(dialogue: Dialogue, schema: Schema, known_values: KnownValues) -> Iterator[Example]:
    """Yield the examples of `dialogue`. A turn without a state yields none, nor does the turn after it."""
    deriver = _ActDeriver(schema, known_values)
    previous_gold: State | None = {}
    for index, exchange in enumerate(dialogue.exchanges):
        deriver.now = exchange.now or NOW
        later_states = [later.gold or {} for later in dialogue.exchanges[index : index + _OFFER_LOOKAHEAD]]
        deriver.context.system = exchange.system
        examples = [deriver.derive_system_example(exchange.system, later_states)] if exchange.system else []
        if exchange.gold is not None:
            examples.append(deriver.derive_user_example(exchange.user, exchange.gold))
            yield from examples if previous_gold is not None else ()
        previous_gold = exchange.gold


class _ActDeriver:
    def __init__(self, schema: Schema, known_values: KnownValues) -> None:
        self.schema, self.known_values = schema, known_values
        self.context = DialogueContext()
        self.now: datetime = NOW
        self.gold: State = {}

    def derive_system_example(self, text: str, later_states: list[State]) -> Example:
        """Label as offers the known values in `text`, and the values in `text` that `later_states` contain."""
        context = self.context
        mentions: dict[Span, tuple[SlotKey, Scalar]] = {}
        relevant_domains = [*context.topics, *(domain for state in later_states for domain in state)]
        for key in sorted(self.known_values, key=lambda key: key[0] not in context.topics):
            if key[0] in relevant_domains:
                for name, span in find_known_values(self.known_values[key], text).items():
                    mentions.setdefault(span, (key, name))
        for domain, name, value in (entry for state in reversed(later_states) for entry in iter_slot_values(state)):
            slot = self.schema.slots[domain, name]
            is_new = not _is_same_value(value, self.gold.get(domain, {}).get(name))
            if slot.offerable and slot.type != "boolean" and is_new and not (slot.slots or slot.range):
                for item in _split_alternatives(value):
                    mentions |= dict.fromkeys(find_value_spans(slot, item, text, self.now)[:1], ((domain, name), item))
        labels: list[Label] = []
        options: dict[str, list[dict[str, Any]]] = {}
        for span in sorted(mentions, key=lambda span: (span[0], -span[1])):
            if labels and labels[-1].span and span[0] < labels[-1].span[1]:
                continue
            (domain, name), item = mentions[span]
            labels.append(Label(domain, name, "set", span))
            value = parse_or_keep(self.schema.slots[domain, name], item, self.now)
            domain_options = options.setdefault(domain, [{}])
            if all(option.get(name) != value for option in domain_options):
                domain_options += [{}] * (name in domain_options[-1])
                domain_options[-1][name] = value
        utterance = context.build_utterance("system", text)
        for domain, domain_options in options.items():
            context.add_offers(domain, self.schema.domains[domain], domain_options)
        return Example(self.schema.domains, utterance, labels, asks_known=False)

    def derive_user_example(self, text: str, gold: State) -> Example:
        context, utterance = self.context, self.context.build_utterance("user", text)
        labels: list[Label] = []
        changes = {
            (domain, name): gold.get(domain, {}).get(name)
            for domain, name in self.schema.slots
            if not _is_same_value(gold.get(domain, {}).get(name), self.gold.get(domain, {}).get(name))
        }
        for key, value in changes.items():
            labels += self._explain_change(key, value, text, labels)
        labels += self._find_repetitions(text, changes, labels)
        for (domain, name), value in changes.items():
            slot = self.schema.slots[domain, name]
            items: list[Any] = [
                item if isinstance(item, dict) else parse_or_keep(slot, _split_alternatives(item)[0], self.now)
                for item in to_list(value)
            ]
            context.set_value(domain, name, (items if isinstance(value, list) else items[0]) if items else None)
        self.gold = gold
        topics = list(dict.fromkeys(domain for domain, _ in changes)) or self._find_named_domains(text)
        context.topics = topics or context.topics
        return Example(self.schema.domains, utterance, labels, topics or None, asks_known=False)

    def _explain_change(self, key: SlotKey, value: Value | None, text: str, other_labels: list[Label]) -> list[Label]:
        slot, old_items, items = (
            self._get_slot(key),
            to_list(get_value(self.gold, SlotPath.parse(*key))),
            to_list(value),
        )
        if value == DONTCARE:
            return [Label(*key, "dontcare")]
        if slot.slots:
            return self._explain_records(key, old_items, items, text, other_labels)
        if slot.range and isinstance(value, dict):
            return self._explain_range(key, next(iter(old_items), None), value, text, other_labels)
        if not slot.multiple:
            return [self._explain_value(key, items[0], "set", text, other_labels) if items else Label(*key, "withdraw")]
        removed_spans = [find_value_spans(slot, item, text, self.now) for item in old_items if item not in items]
        if not value and not any(removed_spans):
            return [Label(*key, "withdraw")]
        if not all(removed_spans):  # items were removed without being named, so the list was replaced
            return [self._explain_value(key, item, "set", text, other_labels) for item in items]
        added = [self._explain_value(key, item, "add", text, other_labels) for item in items if item not in old_items]
        return added + [Label(*key, "negate", spans[0]) for spans in removed_spans]

    def _explain_records(
        self, key: SlotKey, old_records: list[Any], records: list[Any], text: str, other_labels: list[Label]
    ) -> list[Label]:
        """Label the removed records, then the changed fields. Paths count the list as the message found it."""
        domain, name = key
        numbered = list(enumerate(old_records, 1))
        # Records that are gone or changed are equally absent from `records`; the surplus counts as removed.
        absent_numbers = [number for number, record in numbered if record not in records]
        absent_numbers.sort(
            key=lambda number: max((_count_equal_fields(old_records[number - 1], new) for new in records), default=0)
        )
        removed_numbers = absent_numbers[: max(0, len(old_records) - len(records))]
        labels = [Label(domain, f"{name}[{number}]", "withdraw") for number in removed_numbers]
        numbered = [(number, record) for number, record in numbered if number not in removed_numbers]
        numbered += [(len(old_records) + offset, {}) for offset in range(1, len(records) - len(numbered) + 1)]
        for (number, old_record), record in zip(numbered, records, strict=False):
            for field in self._get_slot(key).slots:
                if not _is_same_value(record.get(field), old_record.get(field)):
                    field_key = (domain, f"{name}[{number}].{field}")
                    labels += self._explain_change(field_key, record.get(field), text, [*other_labels, *labels])
        return labels

    def _explain_range(
        self, key: SlotKey, old_value: Any, bounds: dict[str, Any], text: str, other_labels: list[Label]
    ) -> list[Label]:
        """Label each changed bound with its span. Equal bounds are one value."""
        old_bounds = old_value if isinstance(old_value, dict) else {}
        changed: list[tuple[Literal["min", "max"] | None, Scalar]] = [
            (bound, bounds[bound]) for bound in _BOUNDS if bounds.get(bound) not in (None, old_bounds.get(bound))
        ]
        if changed and bounds.get("min") == bounds.get("max"):
            changed = [(None, bounds["min"])]
        end_slot = self._get_slot(key).model_copy(update={"range": False})
        used_spans = {label.span for label in other_labels}
        labels = [
            Label(*key, "set", span, bound=bound)
            for bound, value in changed
            for span in [span for span in find_value_spans(end_slot, value, text, self.now) if span not in used_spans][
                :1
            ]
        ]
        return labels if labels and len(labels) == len(changed) else [Label(*key, "unsure")]

    def _get_slot(self, key: SlotKey) -> Slot:
        slot = get_slot(self.schema, SlotPath.parse(*key))
        assert slot is not None  # keys are built from the schema
        return slot

    def _explain_value(self, key: SlotKey, value: Scalar, act: Act, text: str, other_labels: list[Label]) -> Label:
        """Label the source of a new value: `text`, an offer, another slot, the system's text, or an implication."""
        slot, context = self._get_slot(key), self.context
        alternatives = _split_alternatives(value)
        typed_values = [parse_or_keep(slot, alternative, self.now) for alternative in alternatives]
        typed_value = typed_values[0]
        if slot.type == "boolean":
            return Label(*key, "yes" if typed_value is True else "no")
        choice = format_value(typed_value) if format_value(typed_value) in get_candidates(slot) else None
        used_spans = {label.span for label in other_labels if not label.in_context}
        spans = [span for alternative in alternatives for span in find_value_spans(slot, alternative, text, self.now)]
        if unused_spans := [span for span in spans if span not in used_spans]:
            return Label(*key, act, max(unused_spans, key=lambda span: score_span(key[1], slot, text, span)), choice)
        for number, option in enumerate(context.offers.get(key[0], []), 1):
            offered_items = to_list(option.slots.get(key[1]))
            if any(_is_same_value(item, expected) for item in offered_items for expected in typed_values):
                return Label(*key, "take", option=number)
        source_keys = [
            (domain, name)
            for domain, name, current_value in iter_slot_values(context.state)
            if domain != key[0]
            and _is_same_value(current_value, typed_value)
            and (name == key[1] or self.schema.slots[domain, name].type == slot.type != "integer")
        ]
        if source_keys and not spans:
            return Label(*key, "refer", value=".".join(max(source_keys, key=lambda source: source[1] == key[1])))
        if not slot.offerable and not spans:
            for span in find_value_spans(slot, typed_value, context.system or "", self.now)[-1:]:
                return Label(*key, act, span, choice, in_context=True)
        return Label(*key, act, value=choice) if choice else Label(*key, "unsure")

    def _find_repetitions(
        self, text: str, changes: dict[SlotKey, Value | None], labels: list[Label]
    ) -> Iterator[Label]:
        """Label the current values that `text` repeats. They are requests, although the state does not change."""
        used_spans = [label.span for label in labels if label.span and not label.in_context]
        for domain in dict.fromkeys(domain for domain, _ in changes) or self.context.topics:
            for name, value in self.context.state.get(domain, {}).items():
                slot = self.schema.slots[domain, name]
                if (domain, name) in changes or isinstance(value, list | dict):
                    continue
                if isinstance(value, bool) or value == DONTCARE or normalize_text(str(value)) == normalize_text(domain):
                    yield Label(domain, name, "unsure")
                    continue
                for start, end in find_unambiguous_spans(name, slot, value, text, self.now)[:1]:
                    if all(end <= used_start or used_end <= start for used_start, used_end in used_spans):
                        used_spans.append((start, end))
                        yield Label(domain, name, "set", (start, end))

    def _find_named_domains(self, text: str) -> list[str]:
        words = {word.text for word in split_words(text)}
        return [name for name in self.schema.domains if words & set(extract_keywords(split_identifier(name)))]


def _split_alternatives(value: Value | None) -> list[Scalar]:
    """Return the items of a list, or the alternatives of a gold value "a|b"."""
    return [part for item in to_list(value) for part in (item.split("|") if isinstance(item, str) else [item])]


def _count_equal_fields(first: dict[str, Any], second: dict[str, Any]) -> int:
    return sum(second.get(field) == value for field, value in first.items())


def _is_same_value(first: Value | None, second: Value | None) -> bool:
    if any(isinstance(item, dict) for item in [*to_list(first), *to_list(second)]):
        return first == second
    first_forms, second_forms = (
        {normalize_text(format_value(item)) for item in _split_alternatives(value)} for value in (first, second)
    )
    return first_forms == second_forms or (not isinstance(first, list) and bool(first_forms & second_forms))
