"""Compare each turn's predicted and gold states: which slots are wrong, and whether the turn's change is correct."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from parsingdst.evaluation.flat_state import FlatState, SlotKey, expand_records
from parsingdst.evaluation.protocols import ScoringProtocol


class TurnPrediction(NamedTuple):
    """The predicted and gold states of one turn."""

    turn_index: int
    predicted: FlatState
    gold: FlatState
    failed: bool = False
    parsers: tuple[tuple[str, str], ...] = ()  # each speaker, and the name of the parser that read its utterance


@dataclass(frozen=True)
class DialoguePrediction:
    """The labelled turns of one dialogue, in order, and its gold domains."""

    id: str
    domains: tuple[str, ...]
    turns: list[TurnPrediction]


class TurnComparison(NamedTuple):
    """The result of comparing one turn under a protocol. Each field of a record has its own key."""

    prediction: TurnPrediction  # with records expanded, and values not normalized
    predicted_values: dict[SlotKey, str]
    accepted_values: dict[SlotKey, set[str]]
    errors: set[SlotKey]
    new_errors: set[SlotKey]  # the `errors` that the previous turn did not have with the same values
    is_change_correct: bool


def compare_turns(
    dialogue: DialoguePrediction, protocol: ScoringProtocol, domains: Collection[str] = ()
) -> list[TurnComparison]:
    """Compare every turn of `dialogue`. If `domains` is not empty, the slots of other domains are ignored."""
    comparisons: list[TurnComparison] = []
    previous = TurnComparison(TurnPrediction(-1, {}, {}), {}, {}, set(), set(), is_change_correct=True)
    for turn in dialogue.turns:
        predicted_state, gold_state = expand_records(
            _select_domains(turn.predicted, domains), _select_domains(turn.gold, domains), protocol.is_match
        )
        predicted, accepted = protocol.normalize_prediction(predicted_state), protocol.normalize_gold(gold_state)
        errors = {key for key in predicted.keys() | accepted.keys() if predicted.get(key) not in accepted.get(key, ())}
        changes = {key for key, _ in predicted.items() ^ previous.predicted_values.items()}
        gold_changes = find_gold_differences(previous.accepted_values, accepted)
        # A change from one accepted alternative to another is not spurious.
        spurious_changes = (changes - gold_changes) & (errors | previous.errors)
        previous = TurnComparison(
            turn._replace(predicted=predicted_state, gold=gold_state),
            predicted,
            accepted,
            errors,
            new_errors=errors - (previous.errors - changes - gold_changes),
            is_change_correct=not spurious_changes and gold_changes <= changes - errors,
        )
        comparisons.append(previous)
    return comparisons


def _select_domains(state: FlatState, domains: Collection[str]) -> FlatState:
    return {key: value for key, value in state.items() if key[0] in domains} if domains else state


def find_gold_differences(old: dict[SlotKey, set[str]], new: dict[SlotKey, set[str]]) -> set[SlotKey]:
    """Return the slots on which two gold states differ. A slot that only gains an alternative, as in SGD, is equal."""
    return (old.keys() - new.keys()) | {key for key, values in new.items() if values.isdisjoint(old.get(key, ()))}
