"""Classify each wrong slot by kind of error, and count the outcomes of each slot."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from parsingdst.evaluation.flat_state import SlotKey, get_slot_key, remove_record_index
from parsingdst.evaluation.protocols import format_value
from parsingdst.evaluation.turn_comparison import TurnComparison

ERROR_KINDS = {
    "missed": "Gold has a value, and the prediction has none.",
    "missed no preference": "Gold has dontcare, and the prediction has no value.",
    "missed record": "Gold has a record that no predicted record is aligned with.",
    "extra": "The prediction has a value, and gold has none.",
    "extra record": "The prediction has a record that no gold record is aligned with.",
    "too early": "Gold has this value only in a later turn.",
    "not withdrawn": "Gold dropped the value, and the prediction kept it.",
    "wrong slot": "The correct value is in another slot or record.",
    "wrong range": "The two ranges differ at one or both ends.",
    "spelling": "The two values are nearly equal.",
    "wrong value": "The two values differ.",
    "failed turn": "A message of the turn could not be parsed.",
}


class SlotError(NamedTuple):
    key: SlotKey
    kind: str
    predicted: str | None
    gold: str | None
    is_new: bool


def find_slot_errors(turns: Sequence[TurnComparison]) -> list[list[SlotError]]:
    """Return the errors of each turn, new ones first. An error that persists keeps its original kind."""
    kinds: dict[SlotKey, str] = {}
    errors_by_turn = []
    for index, turn in enumerate(turns):
        kinds |= {key: _classify_error(key, turns, index) for key in turn.new_errors}
        keys = [*sorted(turn.new_errors), *sorted(turn.errors - turn.new_errors)]
        errors_by_turn.append([_build_slot_error(key, kinds[key], turn) for key in keys])
    return errors_by_turn


def _build_slot_error(key: SlotKey, kind: str, turn: TurnComparison) -> SlotError:
    states = turn.prediction.predicted, turn.prediction.gold
    predicted, gold = (format_value(state[key]) if key in state else None for state in states)
    return SlotError(key, kind, predicted, gold, key in turn.new_errors)


def _classify_error(key: SlotKey, turns: Sequence[TurnComparison], index: int) -> str:
    turn = turns[index]
    value, accepted = turn.predicted_values.get(key), turn.accepted_values.get(key, set())
    if turn.prediction.failed:
        return "failed turn"
    if key != get_slot_key(key):
        if not _has_record(turn.predicted_values, key):
            return "missed record"
        if not _has_record(turn.accepted_values, key):
            return "extra record"
    for other_key in turn.new_errors - {key}:
        if value in turn.accepted_values.get(other_key, ()) or turn.predicted_values.get(other_key) in accepted:
            return "wrong slot"
    if value is None:
        return "missed no preference" if accepted == {"dontcare"} else "missed"
    if any(value in later_turn.accepted_values.get(key, ()) for later_turn in turns[index + 1 :]):
        return "too early"
    if not accepted:
        return "not withdrawn" if index and value in turns[index - 1].accepted_values.get(key, ()) else "extra"
    if isinstance(turn.prediction.predicted[key], dict) and isinstance(turn.prediction.gold[key], dict):
        return "wrong range"
    is_similar = not any(char.isdigit() for char in value) and get_close_matches(value, accepted, cutoff=0.8)
    return "spelling" if is_similar else "wrong value"


def _has_record(keys: Iterable[SlotKey], field_key: SlotKey) -> bool:
    """Whether any of `keys` belongs to the same record as `field_key`."""
    record_path = field_key[1].partition("]")[0] + "]"
    return any(domain == field_key[0] and name.startswith(record_path) for domain, name in keys)


def count_slot_outcomes(turns: Iterable[TurnComparison]) -> dict[SlotKey, Counter[str]]:
    """Count how often each slot or record field is right, wrong, missed or extra, where either state has a value."""
    outcomes: dict[SlotKey, Counter[str]] = defaultdict(Counter)
    for turn in turns:
        for key in turn.predicted_values.keys() | turn.accepted_values.keys():
            if key not in turn.predicted_values:
                outcome = "missed"
            elif key not in turn.accepted_values:
                outcome = "extra"
            else:
                outcome = "wrong" if key in turn.errors else "right"
            outcomes[remove_record_index(key)][outcome] += 1
    return dict(sorted(outcomes.items()))
