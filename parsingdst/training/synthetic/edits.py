"""Synthetic dialogues that edit records and values, on the schemas and with the values of annotated examples."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from random import Random
from string import Template
from typing import Any, NamedTuple

from parsingdst.dialogue.schema import Domain, Schema, Slot
from parsingdst.file_io.yaml_loader import read_document
from parsingdst.training.annotated.replay import replay_dialogue
from parsingdst.training.annotated.syntax import parse_dialogue
from parsingdst.training.augmentation import split_name
from parsingdst.training.examples import Example

_TEMPLATES_PATH = Path(__file__).with_suffix(".yaml")
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_COUNT_WORDS = frozenset({"qty", "quantity", "count", "copies", "portions", "orders"})
_TYPE_GROUPS = {"integer": "number", "number": "number", "date": "date", "time": "time"}
_RECORD_INDEX = re.compile(r"\[\d+\]")
# Names and values that can stand in the markup unescaped.
_PLAIN_PATH = re.compile(r"\w+ \w+(?:\[\d+\]\.\w+)?")
_PLAIN_VALUE = re.compile(r"[^\[\]{}|\n]+")


class _Source(NamedTuple):
    """A domain, and the values that its examples give each slot (`slot`) and each field (`slot.field`)."""

    name: str
    domain: Domain
    values: Mapping[str, list[str]]


class EditDialogueGenerator:
    """Writes annotated dialogues from the templates in `edits.yaml`.

    Args:
        examples: Annotated examples, which provide the domains and their values.
    """

    def __init__(self, examples: Iterable[Example]) -> None:
        self._templates = read_document(_TEMPLATES_PATH)
        sources: dict[int, _Source] = {}
        for example in examples:
            for label in example.labels:
                if not label.span or label.in_context or label.direction or label.act not in ("set", "add"):
                    continue
                value = label.value or example.utterance.text[slice(*label.span)]
                if _PLAIN_PATH.fullmatch(f"{label.domain} {label.slot}") and _PLAIN_VALUE.fullmatch(value):
                    domain = example.domains[label.domain]
                    source = sources.setdefault(id(domain), _Source(label.domain, domain, defaultdict(list)))
                    source.values[_RECORD_INDEX.sub("", label.slot)].append(value)
        self._sources = list(sources.values())
        self._record_sources = [source for source in self._sources if any("." in key for key in source.values)]

    def generate_examples(self, random: Random) -> list[Example]:
        """Return the examples of one new dialogue. There are none if no template applies to the drawn domain."""
        if not self._sources:
            return []
        has_records = bool(self._record_sources) and random.random() < 0.6
        source = random.choice(self._record_sources if has_records else self._sources)
        schema = Schema.model_construct(domains={source.name: source.domain})
        markup = _DialogueWriter(source, self._templates, random).write_dialogue()
        return replay_dialogue(parse_dialogue(markup, schema), schema, tasks_known=True).examples if markup else []


class _DialogueWriter:
    """Writes the markup of one dialogue. Each `_write_*` step returns a user message, or None if it does not apply."""

    def __init__(self, source: _Source, templates: Mapping[str, Any], random: Random) -> None:
        self.source, self.templates, self.random = source, templates, random
        self.slots = {
            name: slot for name, slot in source.domain.slots.items() if name in source.values and not slot.multiple
        }
        self.list_name = next((key.partition(".")[0] for key in source.values if "." in key), "")
        fields = source.domain.slots[self.list_name].slots if self.list_name else {}
        self.fields = {name: field for name, field in fields.items() if f"{self.list_name}.{name}" in source.values}
        self.count_field = next((name for name in self.fields if not _COUNT_WORDS.isdisjoint(split_name(name))), "")
        key_fields = (name for name, field in self.fields.items() if field.type in ("text", "choice"))
        self.key_field = next((name for name in key_fields if not self.fields[name].multiple), "")
        self.values: dict[str, str] = {}
        self.records: list[dict[str, Any]] = []
        self.latest_slot = ""
        self.lines: list[str] = []

    def write_dialogue(self) -> str:
        steps: list[Callable[[], str | None]] = [self._write_value, self._write_correction, self._write_shift]
        steps += [self._write_correction, self._write_range, self._write_withdrawal, self._write_task_end]
        if self.key_field:
            record_steps = [self._write_records, self._write_record_edit, self._write_record_removal]
            steps += [*record_steps, *record_steps, self._write_record_edit, self._write_field_answer]
        if (message := self._write_opening()) is None:
            return ""
        self._append_user_message(message)
        for step in self.random.choices(steps, k=8):
            if message := step():
                self._append_user_message(message)
        return "\n".join(self.lines)

    def _append_user_message(self, message: str) -> None:
        if self.lines and self.lines[-1].startswith("U:"):
            self.lines.append(f"A: {self._fill_template('acknowledge')}")
        self.lines.append(f"U: {message}")

    def _fill_template(self, *keys: str, **values: str) -> str:
        templates: Any = self.templates
        for key in keys:
            templates = templates[key]
        return Template(self.random.choice(templates)).substitute(values)

    def _draw_value(self, key: str, slot: Slot, excluded: Any = None) -> str | None:
        values = slot.values or self.source.values[key]
        candidates = [value for value in values if value != excluded and _PLAIN_VALUE.fullmatch(value)]
        return self.random.choice(candidates) if candidates else None

    def _write_opening(self) -> str | None:
        self.values, self.records, self.latest_slot = {}, [], ""
        return self._write_records() if self.key_field else self._write_value(can_ask=False)

    def _write_value(self, can_ask: bool = True) -> str | None:
        if not (names := [name for name, slot in self.slots.items() if name not in self.values and not slot.range]):
            return None
        self.latest_slot = name = self.random.choice(names)
        self.values[name] = self._draw_value(name, self.slots[name]) or ""
        value = f"[{self.values[name]}|{name}]"
        if not can_ask:
            return f"{_to_words(name)} {value}"
        self.lines.append(f"A: {self._fill_template('ask', name=_to_words(name))} {{ask {name}}}")
        return self._fill_template("state_value", name=_to_words(name), value=value)

    def _write_correction(self) -> str | None:
        name = self.latest_slot
        if not name or not (value := self._draw_value(name, self.slots[name], self.values[name])):
            return None
        message = self._fill_template("correct", name=_to_words(name), old=self.values[name], value=f"[{value}|{name}]")
        if self.random.random() < 0.5:
            return self._follow_with_undo(message, name)
        self.values[name] = value
        return message

    def _follow_with_undo(self, message: str, path: str) -> str:
        self._append_user_message(message)
        key = "undo" if "." in path or self.random.random() < 0.6 else "undo_by_name"
        return f"{self._fill_template(key, name=_to_words(path))} {{undo {path}}}"

    def _write_shift(self) -> str | None:
        name = self.latest_slot
        if not name or not (group := _TYPE_GROUPS.get(self.slots[name].type)):
            return None
        direction = self.random.choice(["up", "down"])
        amount = f"[{self._fill_template('amounts', group)}|{name}:{direction}]"
        message = self._fill_template("shift", group, direction, name=_to_words(name), value=amount)
        self.latest_slot = ""
        return self._follow_with_undo(message, name) if self.random.random() < 0.25 else message

    def _write_range(self) -> str | None:
        if not (names := [name for name, slot in self.slots.items() if slot.range]):
            return None
        name = self.random.choice(names)
        values = self.source.values[name]
        # Consecutive values of a range slot are usually the two ends of one range, in order.
        index = self.random.randrange(max(1, len(values) - 1))
        ends = {"min": f"[{values[index]}|{name}:min]", "max": f"[{values[(index + 1) % len(values)]}|{name}:max]"}
        text = self._fill_template(
            "range", _TYPE_GROUPS[self.slots[name].type], self.random.choice([*ends, "both"]), **ends
        )
        self.latest_slot = ""
        if self.random.random() < 0.5:
            return f"{_to_words(name)} {text}"
        self.lines.append(f"A: {self._fill_template('ask', name=_to_words(name))} {{ask {name}}}")
        return text

    def _write_withdrawal(self) -> str | None:
        if len(self.values) < 2:
            return None
        name = self.random.choice(list(self.values))
        del self.values[name]
        self.latest_slot = ""
        return f"{self._fill_template('withdraw', name=_to_words(name))} {{withdraw {name}}}"

    def _write_records(self) -> str | None:
        key = "more_records" if self.records else "first_records"
        count = min(self.random.choice([1, 1, 2, 2, 3, 3, 4]), len(_ORDINALS) - len(self.records))
        if count < 1:
            return None
        self.latest_slot = ""
        return self._fill_template(
            key, records=self._fill_template("record_separator").join(self._add_record() for _ in range(count))
        )

    def _add_record(self) -> str:
        """Append a record, and return its markup: the count, choices, the key field, then the named other fields."""
        record: dict[str, Any] = {}
        self.records.append(record)
        before: list[str] = []
        after: list[str] = []
        for name, field in sorted(self.fields.items(), key=lambda item: item[0] != self.count_field):
            if name != self.key_field and self.random.random() < (0.15 if name == self.count_field else 0.5):
                continue
            record[name] = self._draw_value(f"{self.list_name}.{name}", field)
            value = f"[{record[name]}|{'+' * field.multiple}{self.list_name}.{len(self.records)}.{name}]"
            if name == self.key_field:
                after.insert(0, value)
            elif name == self.count_field or (field.values and not field.multiple and self.random.random() < 0.7):
                before.append(value)
            elif field.multiple:
                after.append(f"with {value}")
            else:
                after.append(value if field.values else f"{_to_words(name)} {value}")
        return " ".join(before + after)

    def _draw_record(self) -> tuple[int, str]:
        """Return the number of a record, and words that identify it."""
        number = self.random.randint(1, len(self.records))
        keys = [record[self.key_field] for record in self.records]
        if keys.count(keys[number - 1]) == 1 and (len(keys) == 1 or self.random.random() < 0.7):
            return number, self._fill_template("record_by_value", value=keys[number - 1])
        is_last = number == len(keys) and self.random.random() < 0.5
        return number, self._fill_template("record_by_ordinal", ordinal="last" if is_last else _ORDINALS[number - 1])

    def _write_record_edit(self) -> str | None:
        number, reference = self._draw_record()
        name, field = self.random.choice(list(self.fields.items()))
        record, path = self.records[number - 1], f"{self.list_name}.{number}.{name}"
        if not (value := self._draw_value(f"{self.list_name}.{name}", field, record.get(name))):
            return None
        self.latest_slot = ""
        if field.multiple and name in record:
            return self._fill_template("remove_item", record=reference, value=f"[{record.pop(name)}|-{path}]")
        if name == self.count_field and name in record and self.random.random() < 0.5:
            direction = self.random.choice(["up", "down"])
            amount = f"[{self.random.choice(['one', '1', 'two', '2', '3'])}|{path}:{direction}]"
            return self._fill_template("shift_record", direction, record=reference, value=amount)
        key, markup = "add_item" if field.multiple else "edit_record", f"[{value}|{'+' * field.multiple}{path}]"
        message = self._fill_template(key, record=reference, name=_to_words(name), value=markup)
        if name in record and self.random.random() < 0.25:
            return self._follow_with_undo(message, path)
        record[name] = value
        return message

    def _write_field_answer(self) -> str | None:
        number, reference = self._draw_record()
        record = self.records[number - 1]
        if not (names := [name for name in self.fields if name not in record]):
            return None
        name = self.random.choice(names)
        path = f"{self.list_name}.{number}.{name}"
        record[name], self.latest_slot = self._draw_value(f"{self.list_name}.{name}", self.fields[name]), ""
        self.lines.append(
            f"A: {self._fill_template('ask_field', name=_to_words(name), record=reference)} {{ask {path}}}"
        )
        return f"[{record[name]}|{'+' * self.fields[name].multiple}{path}]"

    def _write_record_removal(self) -> str | None:
        if len(self.records) < 2:
            return None
        number, reference = self._draw_record()
        del self.records[number - 1]
        self.latest_slot = ""
        return f"{self._fill_template('remove_record', record=reference)} {{withdraw {self.list_name}.{number}}}"

    def _write_task_end(self) -> str | None:
        """Write a reset, or a confirmation that the user denies, or accepts and follows with another task or edit."""
        domain = self.source.name
        summary = ", ".join([*(record[self.key_field] for record in self.records), *self.values.values()])
        outcome = self.random.choice(["reset", "deny", "reopen", "new_task"])
        if outcome != "reset":
            self.lines.append(f"A: {self._fill_template('confirm', summary=summary)} {{confirm {domain}}}")
        if outcome in ("reopen", "new_task"):
            self.lines.append(f"U: {self._fill_template('accept')} {{accept {domain}}}")
            code = str(self.random.randrange(100, 100_000))
            self.lines.append(f"A: {self._fill_template('done', summary=summary, code=code)} {{done {domain}}}")
        if outcome in ("reset", "new_task"):
            return f"{self._fill_template(outcome)}{self._write_opening() or ''} {{reset {domain}}}"
        edit = self._write_record_removal() or self._write_withdrawal() or self._write_value(can_ask=False) or ""
        return f"{self._fill_template(outcome)}{edit} {{{'decline' if outcome == 'deny' else 'reopen'} {domain}}}"


def _to_words(name: str) -> str:
    return " ".join(split_name(name))
