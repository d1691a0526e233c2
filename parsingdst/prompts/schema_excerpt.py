"""The part of a schema that one prompt of `default` shows. Its size is bounded, however large the schema is."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.slot_types import SLOT_TYPES
from parsingdst.dialogue.value_types import TODAY
from parsingdst.prompts.lexical_index import LexicalIndex

SlotKey = tuple[str, str]

_MAX_DESCRIBED_SLOTS = 40
_MAX_NAMED_SLOTS = 60  # further slots of the shown domains, by name only
_MAX_NAMED_DOMAINS = 100
_MAX_LISTED_CHOICES = 60  # a slot with more choices lists those that resemble the message
_MATCHED_CHOICES = 15


class Excerpt(NamedTuple):
    """Lines that describe slots. `is_constant` says that every message gets this text, so providers can cache it."""

    text: str
    domains: Collection[str]
    is_constant: bool


def get_prompt_name(name: str, label: str | None) -> str:
    """Return the name that a prompt shows. It has no spaces, since spaces separate the parts of an act."""
    return "_".join((label or name).split())


class SchemaExcerpts:
    """Selects and describes the slots of one schema."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._keys = list(schema.slots)
        self._is_small = sum(map(_count_lines, schema.slots.values())) <= _MAX_DESCRIBED_SLOTS
        self._has_long_choices = any(
            len(part.values) > _MAX_LISTED_CHOICES
            for slot in schema.slots.values()
            for part in (slot, *slot.slots.values())
        )
        self._choice_indexes: dict[int, LexicalIndex] = {}

    def build_user_excerpt(self, query: str, domains: Collection[str], slots: Collection[SlotKey]) -> Excerpt:
        """Describe the slots most relevant to `query`, favouring `domains` and `slots`."""
        if self._is_small and not self._has_long_choices:
            return self._whole_schema
        return self._build_excerpt(*self._select_slots(query, domains, slots), query)

    def build_system_excerpt(self, query: str, domains: Collection[str]) -> Excerpt:
        """Describe the offerable slots of `domains`. The assistant's parser needs only the names of the others."""
        described, named, other_domains = self._select_slots(query, domains, ())
        slots, domains = self._schema.slots, domains or self._schema.domains
        named = [key for key in (*described, *named) if key[0] in domains or slots[key].offerable]
        described = [key for key in described if key[0] in domains and slots[key].offerable]
        excerpt = self._build_excerpt(described, named, other_domains, query, name_prefix="ask only: ")
        is_constant = self._is_small and not self._has_long_choices and len(self._schema.domains) == 1
        return excerpt._replace(is_constant=is_constant)

    @cached_property
    def _whole_schema(self) -> Excerpt:
        return self._build_excerpt(self._keys, [], [], "")._replace(is_constant=True)

    @cached_property
    def _slot_index(self) -> LexicalIndex:
        domains = self._schema.domains
        return LexicalIndex(
            " ".join([domain, domains[domain].label or "", domains[domain].description, name, _get_words(slot)])
            for (domain, name), slot in self._schema.slots.items()
        )

    def _select_slots(
        self, query: str, domains: Collection[str], slots: Collection[SlotKey]
    ) -> tuple[list[SlotKey], list[SlotKey], list[str]]:
        """Return the slots to describe, the slots to name and the other domains to name."""
        if self._is_small:
            return self._keys, [], []
        scores = {self._keys[index]: score for index, score in self._slot_index.score_documents(query).items()}
        domain_scores: Counter[str] = Counter()
        for (domain, _), score in scores.items():
            domain_scores[domain] = max(domain_scores[domain], score)
        ranked_domains = sorted(self._schema.domains, key=lambda name: (name not in domains, -domain_scores[name]))
        ranks = {name: rank for rank, name in enumerate(ranked_domains)}
        # A large domain's matching slots come first, so that it cannot crowd out the next domains.
        best_keys = set(sorted(scores, key=lambda key: -scores[key])[: _MAX_DESCRIBED_SLOTS // 4])
        ranked = sorted(
            self._keys, key=lambda key: (key not in slots, key not in best_keys, ranks[key[0]], -scores.get(key, 0))
        )
        described, line_count = [], 0
        for key in ranked:
            if line_count >= _MAX_DESCRIBED_SLOTS:
                break
            described.append(key)
            line_count += _count_lines(self._schema.slots[key])
        shown_domains = {domain for domain, _ in described}
        named = [key for key in ranked[len(described) :] if key[0] in shown_domains][:_MAX_NAMED_SLOTS]
        return described, named, [name for name in ranked_domains if name not in shown_domains][:_MAX_NAMED_DOMAINS]

    def _build_excerpt(
        self,
        described: Iterable[SlotKey],
        named: Iterable[SlotKey],
        other_domains: list[str],
        query: str,
        name_prefix: str = "",
    ) -> Excerpt:
        is_described = dict.fromkeys(named, False) | dict.fromkeys(described, True)
        domains = [name for name in self._schema.domains if name in {domain for domain, _ in is_described}]
        lines: list[str] = []
        printed: dict[str, str] = {}  # the last description of each slot name
        for domain_name in domains:
            domain = self._schema.domains[domain_name]
            slots = {name: slot for name, slot in domain.slots.items() if (domain_name, name) in is_described}
            has_details = any(is_described[domain_name, name] for name in slots)
            description = " ".join(domain.description.split()) if has_details else ""
            lines.append(": ".join(filter(None, [get_prompt_name(domain_name, domain.label), description])))
            names: list[str] = []
            ask_only_names: list[str] = []
            for name, slot in slots.items():
                label = "." + get_prompt_name(name, slot.label)
                if not is_described[domain_name, name]:
                    (ask_only_names if name_prefix and not slot.offerable else names).append(label)
                elif printed.get(label) == (text := self._describe_slot(label, slot, query)):
                    names.append(label)  # as in the domain above
                else:
                    printed[label] = text
                    lines.append(text)
            lines += [prefix + " ".join(row) for prefix, row in (("", names), (name_prefix, ask_only_names)) if row]
        if other_domains:
            labels = (get_prompt_name(name, self._schema.domains[name].label) for name in other_domains)
            lines.append(f"Other domains, whose slots are shown after `topic`: {' '.join(labels)}")
        return Excerpt("\n".join(lines), domains, False)

    def _describe_slot(self, label: str, slot: Slot, query: str) -> str:
        """Limits are omitted, so that the model reports what was said, except those that choose among readings."""
        description = " ".join(slot.description.split())
        if slot.slots:
            fields = (
                self._describe_slot(f"{label}[N].{get_prompt_name(name, field.label)}", field, query)
                for name, field in slot.slots.items()
            )
            return "\n".join([f"{label} {description}".rstrip(), *fields])
        kind = self._list_choices(slot, query) or {"text": "", "boolean": "yes|no"}.get(slot.type, slot.type)
        notes = [f"list of {kind or 'text'}" if slot.multiple else f"{kind} range" if slot.range else kind, slot.unit]
        if slot.max == TODAY:
            notes.append("past")
        elif SLOT_TYPES[slot.type].embedded_type == "time" and (slot.max or slot.min not in (None, "00:00")):
            notes.append(f"usually {slot.min or ''}..{slot.max or ''}")
        if slot.pattern:
            notes.append(f"matches {slot.pattern}")
        details = ", ".join(filter(None, notes))
        return " ".join(filter(None, [label, description, details and f"({details})"]))

    def _list_choices(self, slot: Slot, query: str) -> str:
        if len(slot.values) <= _MAX_LISTED_CHOICES:
            return "|".join(slot.values)
        if id(slot) not in self._choice_indexes:
            self._choice_indexes[id(slot)] = LexicalIndex(
                " ".join([value, *slot.aliases.get(value, ())]) for value in slot.values
            )
        scores = self._choice_indexes[id(slot)].score_documents(query)
        best = sorted(scores, key=lambda index: (-scores[index], len(slot.values[index])))[:_MATCHED_CHOICES]
        return "|".join([*(slot.values[index] for index in dict.fromkeys([*best, 0, 1, 2])), "…"])


def _count_lines(slot: Slot) -> int:
    return 1 + len(slot.slots)


def _get_words(slot: Slot) -> str:
    """Return the words by which a message can refer to `slot`."""
    aliases = (alias for words in slot.aliases.values() for alias in words)
    fields = (f"{name} {_get_words(field)}" for name, field in slot.slots.items())
    return " ".join([slot.label or "", slot.description, *slot.values, *aliases, *slot.examples, *fields])
