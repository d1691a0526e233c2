"""Decide whether an argument that is not in the state is the agent's to supply, as an id from another tool is."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic.alias_generators import to_snake

from parsingdst.dialogue.acts import to_list
from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import format_value
from parsingdst.dialogue.state import SlotPath, iter_leaf_values
from parsingdst.dialogue.turn import Turn
from parsingdst.dialogue.value_types import normalize_text
from parsingdst.integrations.agent_tools import is_identifier_name
from parsingdst.integrations.message_history import get_text, is_successful_result, is_user_message
from parsingdst.integrations.result_records import CODE, ResultRecord, iter_result_records

_GENERATED_NAME = re.compile(r"idempotency|nonce|(?:request|correlation|trace)_id$")
_ANNOTATION_NAME = re.compile(r"(?:^|_)(?:notes?|memo|comments?|reason|summary|description)$")
_IDENTIFIER_FORM = re.compile(r"\S*[\d_]\S*|[A-Z-]+")  # a value that the user gave as an identifier, not as a label
_MIN_SIMILARITY = 0.8  # of a mistyped identifier to the one that a tool returned


@dataclass(frozen=True)
class ArgumentSources:
    """The places from which an argument of a call for `domain` may have come."""

    domain: str
    turn: Turn
    messages: Sequence[BaseMessage]

    def is_agent_supplied(self, name: str, slot: Slot, value: Any) -> bool:
        """Return whether the agent may pass `value` for the slot or field `name`, which the user has not set."""
        is_identifier, text = is_identifier_name(name), format_value(value)
        if slot.type != "text" and not (is_identifier and slot.type == "integer"):
            return False
        normalized = normalize_text(text)
        unwanted = [item for key, item in self._unwanted_values if key == name]
        if normalized in _normalize_items([*unwanted, *self.resolve_labels(name, slot, unwanted)]):
            return False
        if (is_identifier or CODE.fullmatch(text)) and _contains_word(self._tool_text, text):
            return True
        if not is_identifier and (slot.required or not _ANNOTATION_NAME.search(to_snake(name))):
            return False
        if is_identifier and self._is_altered_identifier(name, text):
            return False
        domains = {
            path.domain for path, item in iter_leaf_values(self.turn.state) if normalized in _normalize_items(item)
        }
        if domains:  # It is another task's value, or it was moved from another field of this one.
            return self.domain not in domains
        # The user said it, but the state does not have it: it was withdrawn, replaced or not tracked.
        is_stale = normalized in _normalize_items([item for _, item in self._unwanted_values])
        return not is_stale and not _contains_word(self._user_text, text)

    def resolve_labels(self, name: str, slot: Slot, value: Any) -> Any:
        """Return the `value` of the slot or field `name`, with each search result's label replaced by its identifier.

        The user says "Oak House", and never sees the `hotel_id` that the tool needs.
        """
        if value is None or slot.type != "text" or slot.sensitive or not is_identifier_name(name):
            return value
        if isinstance(value, list):
            return [self.resolve_labels(name, slot, item) for item in value]
        if _IDENTIFIER_FORM.fullmatch(value) or any(value in record.identifiers.values() for record in self._records):
            return value
        identifiers = {record.get_identifier(name) for record in self._find_records(value)}
        return (identifiers.pop() if len(identifiers) == 1 else None) or value

    def identifies_other_result(self, name: str, value: Any, siblings: Mapping[str, Any]) -> bool:
        """Return whether the argument `name` identifies an alternative to the search result that `siblings` name.

        Args:
            name: The name of an argument, such as `product_id`.
            value: Its value in the call.
            siblings: The user's values in the same domain or record, such as `product`, `product_name` or `name`.
        """
        if value is None or not is_identifier_name(name):
            return False
        stem = to_snake(name).rpartition("_")[0]
        keys = (stem, f"{stem}_name", f"{stem}_title", "name", "title")
        labels = [label for key, label in siblings.items() if to_snake(key) in keys and isinstance(label, str)]
        named = [record for label in labels for record in self._find_records(label)]
        identified = [record for record in self._records if record.get_identifier(name) == format_value(value)]
        is_same_list = not {record.location for record in named}.isdisjoint(record.location for record in identified)
        return is_same_list and not any(record in named for record in identified)

    def _find_records(self, label: str) -> list[ResultRecord]:
        """Return the records that have `label` or, if there are none, a label that contains it."""
        exact_records = [record for record in self._records if normalize_text(label) in _normalize_items(record.labels)]
        return exact_records or [
            record for record in self._records if any(_contains_word(text, label) for text in record.labels)
        ]

    def _is_altered_identifier(self, name: str, text: str) -> bool:
        """Return whether tools have returned identifiers with this name or form, of which `text` is not one."""
        if _GENERATED_NAME.search(to_snake(name)):
            return False
        same_form = re.sub(r"\d", r"\\d", re.escape(text))
        if CODE.fullmatch(text) and re.search(rf"(?<!\w){same_form}(?!\w)", self._tool_text, re.IGNORECASE):
            return True
        identifiers = [identifier for record in self._records if (identifier := record.get_identifier(name))]
        return (
            any(re.fullmatch(same_form, identifier) for identifier in identifiers)
            or bool(get_close_matches(text, identifiers, 1, _MIN_SIMILARITY))
            or (name != "id" and _contains_word(self._tool_text, name))
        )

    @cached_property
    def _unwanted_values(self) -> set[tuple[str, str]]:
        """The slot or field name and the text of each value that is stale, ruled out or only offered."""
        return {
            (path.field or path.slot, format_value(item))
            for values in self._iter_unwanted_values()
            for leaf_path, value in iter_leaf_values({self.domain: values})
            for path in [leaf_path if leaf_path.field else SlotPath.parse(self.domain, leaf_path.slot)]
            for item in to_list(value)
        }

    def _iter_unwanted_values(self) -> Iterator[dict[str, Any]]:
        turn, domain = self.turn, self.domain
        yield turn.previous_values.get(domain, {})
        yield turn.excluded.get(domain, {})
        yield from (option.slots for option in turn.offers.get(domain, []))
        yield from (task["slots"] for task in turn.completed if task["domain"] == domain)
        yield from ({refusal.slot: refusal.value} for refusal in turn.refused if refusal.domain == domain)

    @cached_property
    def _records(self) -> list[ResultRecord]:
        results = filter(is_successful_result, self.messages)
        return [record for result in results for record in iter_result_records(result)]

    @cached_property
    def _tool_text(self) -> str:
        results = filter(is_successful_result, self.messages)
        return "\n".join(f"{get_text(result)}\n{getattr(result, 'artifact', None) or ''}" for result in results)

    @cached_property
    def _user_text(self) -> str:
        return "\n".join(map(get_text, filter(is_user_message, self.messages)))


def _normalize_items(value: Any) -> list[str]:
    return [normalize_text(format_value(item)) for item in to_list(value)]


def _contains_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?!\w|-\w)", text, re.IGNORECASE))
