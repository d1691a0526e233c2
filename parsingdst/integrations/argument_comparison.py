"""Compare the arguments of a tool call with a domain's values, in the tracker's own normal form."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from parsingdst.dialogue.acts import to_list
from parsingdst.dialogue.masking import MASK
from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import InvalidValueError, ValueContext, format_value, parse_value
from parsingdst.dialogue.value_types import DONTCARE, normalize_text
from parsingdst.integrations.argument_sources import ArgumentSources

type Slots = Mapping[str, Slot]

# An email address, URL, path, host name, file name or user name, in which each punctuation mark is significant.
_ADDRESS = re.compile(r"[@/\\_]|\w\w\.[^\W\d]")
_GROUPED_CODE = re.compile(r"[A-Z\d\s-]+")  # such as a card number or an IBAN


@dataclass(frozen=True)
class ArgumentComparison:
    """Finds the differences between arguments and values. Lists and records may be in any order."""

    context: ValueContext
    sources: ArgumentSources

    def iter_differences(
        self, slots: Slots, values: Mapping[str, Any], arguments: Mapping[str, Any], prefix: str = ""
    ) -> Iterator[str]:
        """Yield a sentence for each of `slots` in which `arguments` differs from `values`."""
        for name, slot in slots.items():
            expected, actual, path = values.get(name), arguments.get(name), prefix + name
            if expected is None and self.sources.identifies_other_result(name, actual, values):
                yield f"{path} is {_describe_value(slot, actual)}, which is not the result that the user asked for"
                continue
            if expected == DONTCARE or (expected is None and self._may_be_unset(name, slot, actual)):
                continue
            actual = slot.default if actual is None else actual
            expected = self.sources.resolve_labels(name, slot, expected)
            if expected is None:
                yield f"{path} is {_describe_value(slot, actual)}, but the user has not asked for or accepted a value"
            elif actual in (None, []):
                yield f"{path} is missing, but the user asked for {_describe_value(slot, expected)}"
            elif slot.slots:
                yield from self._iter_record_differences(slot, expected, to_list(actual), path)
            elif self._is_equal(slot, expected, actual):
                continue
            elif slot.sensitive:
                yield f"{path} is not the value that the user gave"
            else:
                actual_text, expected_text = _describe_value(slot, actual), _describe_value(slot, expected)
                yield f"{path} is {actual_text}, but the user asked for {expected_text}"

    def contains_any(self, slot: Slot, actual: Any, values: list[Any]) -> bool:
        """Return whether the argument `actual`, or an item of it, equals one of `values`."""
        return any(self._is_item_equal(slot, value, item) for value in values for item in to_list(actual))

    def _may_be_unset(self, name: str, slot: Slot, actual: Any) -> bool:
        if actual in (None, "", [], {}) or (slot.default is not None and self._is_equal(slot, slot.default, actual)):
            return True
        return not slot.slots and all(self.sources.is_agent_supplied(name, slot, item) for item in to_list(actual))

    def _iter_record_differences(self, slot: Slot, expected: list[Any], actual: list[Any], path: str) -> Iterator[str]:
        def get_differences(record: Any, index: int) -> list[str]:
            if not isinstance(actual[index], Mapping):
                return [f"{path}[{index + 1}] is not a record"]
            return list(self.iter_differences(slot.slots, record, actual[index], f"{path}[{index + 1}]."))

        pairs = _match_items(expected, actual, lambda record, index: not get_differences(record, index))
        extra_indexes = [index for index in range(len(actual)) if index not in pairs]
        for row, record in enumerate(expected):
            if row in pairs.values():
                continue
            if extra_indexes:
                nearest = min(extra_indexes, key=lambda index: len(get_differences(record, index)))
                extra_indexes.remove(nearest)
                yield from get_differences(record, nearest)
            else:
                yield f"{path} lacks {_describe_value(slot, record)}, which the user asked for"
        for index in extra_indexes:
            yield f"{path}[{index + 1}] is {_describe_value(slot, actual[index])}, which the user has not asked for"

    def _is_equal(self, slot: Slot, expected: Any, actual: Any) -> bool:
        expected_items, actual_items = to_list(expected), to_list(actual)
        if len(expected_items) != len(actual_items):
            return False
        pairs = _match_items(
            expected_items, actual_items, lambda item, index: self._is_item_equal(slot, item, actual_items[index])
        )
        return len(pairs) == len(expected_items)

    def _is_item_equal(self, slot: Slot, expected: Any, actual: Any) -> bool:
        if actual == expected and isinstance(actual, bool) == isinstance(expected, bool):
            return True
        try:
            parsed = parse_value(slot, actual, self.context)
        except InvalidValueError:
            return False
        if isinstance(actual, float) and parsed != actual:  # The parser rounded it, and the tool will not.
            return isinstance(parsed, dict) and _is_within_range(parsed, expected)
        if isinstance(parsed, dict):
            return parsed == expected or (not isinstance(actual, Mapping) and _is_within_range(parsed, expected))
        if slot.type not in ("text", "choice"):
            return bool(parsed == expected)
        # The parser corrects typos against a catalog, but the tool gets the argument as it is.
        text = format_value(actual)
        has_same_characters = re.sub(r"[\s-]", "", text) == re.sub(r"[\s-]", "", expected)
        if slot.sensitive:
            return has_same_characters and bool(_GROUPED_CODE.fullmatch(expected))
        if slot.pattern:
            return has_same_characters or bool(parsed == expected)
        return _is_same_text(slot.canonical_values.get(normalize_text(text), text), expected)


def _is_same_text(first: str, second: str) -> bool:
    """Return whether two texts differ only in letter case, spacing and punctuation that carries no meaning."""

    def extract_significant_parts(text: str) -> tuple[str, list[str], list[str]]:
        addresses = [word.rstrip(".,;!?") for word in text.casefold().split() if _ADDRESS.search(word)]
        symbols = [character for character in text if character in "%*<>" or unicodedata.category(character) == "Sc"]
        return normalize_text(text), addresses, symbols

    return extract_significant_parts(first) == extract_significant_parts(second)


def _is_within_range(value: Mapping[str, Any], bounds: Any) -> bool:
    """Return whether `value` is a range of one value that lies within `bounds`."""
    low, high = value.get("min"), value.get("max")
    return low is not None and low == high and bool(bounds.get("min", low) <= low <= bounds.get("max", low))


def _match_items(expected: list[Any], actual: list[Any], is_equal: Callable[[Any, int], bool]) -> dict[int, int]:
    """Return a maximum matching, as a mapping from an index of `actual` to one of `expected`.

    `is_equal` gets an expected item and an index of `actual`. It is called on demand, and once for equal arguments,
    so lists in the same order take one call for each item.
    """
    expected_keys, actual_keys = list(map(repr, expected)), list(map(repr, actual))
    results: dict[tuple[str, str], bool] = {}
    pairs: dict[int, int] = {}

    def assign_row(row: int, visited: set[int]) -> bool:
        for column in sorted(range(len(actual)), key=pairs.__contains__):
            if column in visited:
                continue
            if (key := (expected_keys[row], actual_keys[column])) not in results:
                results[key] = is_equal(expected[row], column)
            if results[key]:
                visited.add(column)
                if column not in pairs or assign_row(pairs[column], visited):
                    pairs[column] = row
                    return True
        return False

    for row in range(len(expected)):
        assign_row(row, set())
    return pairs


def _describe_value(slot: Slot, value: Any) -> str:
    """Return `value` as JSON, without the parts that are sensitive."""

    def mask_value(definition: Slot | None, item: Any) -> Any:
        if definition and definition.sensitive:
            return MASK
        if isinstance(item, list):
            return [mask_value(definition, part) for part in item]
        if definition and isinstance(item, Mapping):
            return {name: mask_value(definition.slots.get(name), part) for name, part in item.items()}
        return item

    return json.dumps(mask_value(slot, value), ensure_ascii=False, default=str)
