"""Normalizes the labels of all MultiWOZ releases to the names and values of the built-in schema."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import State

SLOTS = {
    "attraction": ("area", "name", "type"),
    "hotel": ("area", "day", "internet", "name", "parking", "people", "pricerange", "stars", "stay", "type"),
    "restaurant": ("area", "day", "food", "name", "people", "pricerange", "time"),
    "taxi": ("arriveby", "departure", "destination", "leaveat"),
    "train": ("arriveby", "day", "departure", "destination", "leaveat", "people"),
}

_UNSET_VALUES = {"", "none", "not mentioned"}
_NO_PREFERENCE = re.compile(r"any|(do|does) ?n['o ]?t ?care")
_TIME = re.compile(r"(?:(?:after|before|by|at) )?(\d{1,2}?)(?:[:.]?([0-5]\d))? ?(?:([ap])\.?m)?\.?")


def normalize_dialogue_id(name: str) -> str:
    """Append `.json`, which most releases have at the end of an id and some omit."""
    return name.removesuffix(".json") + ".json"


def filter_goal_domains(names: Iterable[str]) -> tuple[str, ...]:
    """Return those of `names` that are among the five domains, without duplicates."""
    return tuple(name for name in dict.fromkeys(names) if name in SLOTS)


@lru_cache(maxsize=1024)
def normalize_slot_name(label: str) -> tuple[str, str]:
    """Return the domain and slot of a label such as `hotel-book day`, `hotel-bookday` or `train-leaveAt`."""
    domain, _, slot = label.lower().partition("-")
    return domain, re.sub(r"^book|[ _-]", "", slot)


def normalize_multiwoz_state(labels: Iterable[tuple[str, str]]) -> State:
    """Return the state for `(label, value)` pairs, without unset values and without slots outside `SLOTS`."""
    state: State = {}
    for label, raw_value in labels:
        domain, slot = normalize_slot_name(label)
        if slot in SLOTS.get(domain, ()) and (value := _normalize_label(slot, raw_value)):
            state.setdefault(domain, {})[slot] = value
    return state


@lru_cache(maxsize=16384)
def _normalize_label(slot: str, raw_value: str) -> str:
    alternatives = (alternative.strip() for alternative in str(raw_value or "").lower().split("|"))
    return "|".join(
        dict.fromkeys(
            _normalize_value(slot, alternative) for alternative in alternatives if alternative not in _UNSET_VALUES
        )
    )


def _normalize_value(slot: str, value: str) -> str:
    if _NO_PREFERENCE.fullmatch(value):
        return "dontcare"
    if slot in ("parking", "internet") and value == "free":
        return "yes"
    if slot in ("time", "leaveat", "arriveby") and (time := _TIME.fullmatch(value)):
        hour, minute, meridiem = int(time[1]), time[2], time[3]
        if meridiem or minute:  # a bare "9" could be morning or evening, so it stays
            return f"{hour % 12 + 12 * (meridiem == 'p') if meridiem and hour <= 12 else hour:02}:{minute or '00'}"
    return value
