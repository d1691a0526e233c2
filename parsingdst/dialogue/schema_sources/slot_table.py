"""The slots of one domain or record while they are derived from a JSON Schema, and their unique names."""

import re
from collections.abc import Iterable
from itertools import count
from typing import Any

type PropertyPath = tuple[str, ...]

# Two union branches share a slot only if they agree on these keys.
_STRUCTURAL_KEYS = ("type", "multiple", "range", "unit", "slots")


class SlotTable:
    """Names each slot after its property path, joined by `_`."""

    def __init__(self, top_level_keys: Iterable[str]) -> None:
        self._top_level_keys = set(top_level_keys)
        self._slots: dict[str, dict[str, Any]] = {}
        self._names_by_path: dict[PropertyPath, list[str]] = {}

    def add_slot(self, path: PropertyPath, keys: dict[str, Any]) -> str:
        """Add the slot for `path` and return its name. A path is added once for each union branch that has it."""
        names = self._names_by_path.setdefault(path, [])
        for name in names:
            if all(self._slots[name].get(key) == keys.get(key) for key in _STRUCTURAL_KEYS):
                self._slots[name] = _merge_branch_slots(self._slots[name], keys)
                return name
        base_name = re.sub(r"[\[\]]", "_", "_".join(path)) or "value"
        # A top-level property keeps its own name: `start_date` takes precedence over the date of `start`.
        name = next(
            name
            for name in (base_name if number == 1 else f"{base_name}_{number}" for number in count(1))
            if name not in self._slots and ((name,) == path or name not in self._top_level_keys)
        )
        if name != base_name and len(path) > 1:
            keys = keys | {"description": f"{keys.get('description', '')} ({path[-1]} of {path[-2]})".lstrip()}
        names.append(name)
        self._slots[name] = keys
        return name

    def get_slots(self) -> dict[str, dict[str, Any]]:
        """Return the slots, with references to sibling properties replaced by slot names."""
        slots = {}
        for path, names in self._names_by_path.items():
            for name in names:
                keys = slots[name] = dict(self._slots[name])
                for key in ("min", "max"):
                    if isinstance(keys.get(key), str):
                        keys[key] = self._get_sibling_name(path, keys[key])
                if conditions := keys.get("required_if"):
                    keys["required_if"] = {self._get_sibling_name(path, key): conditions[key] for key in conditions}
        return {name: slots[name] for name in self._slots}

    def _get_sibling_name(self, path: PropertyPath, key: str) -> str:
        """Look `key` up from the innermost object outward. A timestamp stands for its date."""
        for depth in reversed(range(len(path))):
            for sibling_path in ((*path[:depth], key), (*path[:depth], key, "date")):
                if sibling_path != path and sibling_path in self._names_by_path:
                    return self._names_by_path[sibling_path][0]
        return key


def _merge_branch_slots(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Return a slot that admits the values of both. The source's validator applies the selected branch's limits."""
    merged = {key: value for key, value in first.items() if second.get(key) == value}
    for key in ("min", "max"):
        if key not in merged or first.get(f"exclusive_{key}") != second.get(f"exclusive_{key}"):
            merged.pop(key, None)
            merged.pop(f"exclusive_{key}", None)
    for key in ("description", "label", "sensitive", "entity"):
        if value := first.get(key) or second.get(key):
            merged[key] = value
    for keys, other in ((first, second), (second, first)):
        if "default" in keys and other.get("required_if"):
            merged["default"] = keys["default"]
    if "values" in first:
        merged["values"] = list(dict.fromkeys([*first["values"], *second["values"]]))
    if aliases := first.get("aliases", {}) | second.get("aliases", {}):
        merged["aliases"] = aliases
    conditions = [keys["required_if"] for keys in (first, second) if keys.get("required_if")]
    if len(conditions) == 1:
        merged["required_if"] = conditions[0]
    elif (
        conditions
        and [len(condition) for condition in conditions] == [1, 1]
        and conditions[0].keys() == conditions[1].keys()
    ):
        merged["required_if"] = {key: [*values, *conditions[1][key]] for key, values in conditions[0].items()}
    return merged
