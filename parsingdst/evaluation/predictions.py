"""Match predictions with gold states. They come from a run directory, `track --json` or an IC-DST log."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from parsingdst.dialogue.readers import Dialogue
from parsingdst.dialogue.readers.multiwoz import SLOTS
from parsingdst.errors import InputError
from parsingdst.evaluation.flat_state import (
    FlatState,
    SlotKey,
    flatten_log_state,
    flatten_state,
    normalize_dialogue_id,
)
from parsingdst.evaluation.run_directory import DIALOGUES, MANIFEST, PREDICTIONS, read_manifest
from parsingdst.evaluation.turn_comparison import DialoguePrediction, TurnPrediction
from parsingdst.file_io.json_lines import read_records, translate_format_errors

_PARSE_FAILURES = ("failed", "unreadable")  # the entries of `Turn.parsers` for an utterance that was not parsed


@dataclass(frozen=True)
class Predictions:
    """The input of `score`. The fields after `slots` are known only for a run directory."""

    dialogues: list[DialoguePrediction]
    slots: list[SlotKey]
    settings: dict[str, Any] = field(default_factory=dict)
    cost: dict[str, float | None] | None = None
    unpredicted_count: int = 0  # dialogues of the gold data that have no predictions
    input_errors: list[str] = field(default_factory=list)  # why the run skipped dialogues of its data
    turn_errors: list[str] = field(default_factory=list)  # the source location and cause of each failed turn


class _PredictedState(NamedTuple):
    state: FlatState
    failed: bool
    parsers: tuple[tuple[str, str], ...] = ()


class _GoldDialogue(NamedTuple):
    domains: tuple[str, ...]
    states: dict[int, FlatState | None]  # by turn index; None for an unlabelled turn


def read_predictions(
    path: Path, gold: Iterable[Dialogue] | None = None, slots: Iterable[SlotKey] | None = None
) -> Predictions:
    """Read predictions, and match them with gold states by dialogue id and turn index.

    Args:
        path: A run directory, a file of `track --json` lines, or an IC-DST log.
        gold: The labelled dialogues. Default: those of the run directory, or the log's `slot_values`.
        slots: The slots that slot accuracy counts. Default: the run's, MultiWOZ's, or those of the gold states.
    """
    file = path / PREDICTIONS if path.is_dir() else path
    is_run = file.name == PREDICTIONS and file.with_name(MANIFEST).exists()
    manifest = read_manifest(file.parent) if is_run else {}
    if is_run and not file.exists():
        raise InputError(f"{path}: the run is not finished; run the same evaluate command again")
    predicted_dialogues, gold_dialogues = _read_prediction_file(file)
    if gold is not None:
        gold_dialogues = {
            normalize_dialogue_id(dialogue.id): _build_gold_dialogue(
                dialogue.gold_domains, (exchange.gold for exchange in dialogue.exchanges)
            )
            for dialogue in gold
        }
    elif is_run:
        gold_dialogues = _read_run_gold(file.with_name(DIALOGUES))
    if not gold_dialogues:
        raise InputError(f"{file}: no gold states to score against; name the data with --gold")
    dialogues = (
        _match_turns(dialogue_id, states, gold_dialogues.get(dialogue_id), file)
        for dialogue_id, states in sorted(predicted_dialogues.items())
    )
    gold_slots = {key for _, states in gold_dialogues.values() for state in states.values() for key in state or ()}
    run_slots = [tuple(key) for key in manifest.get("slots", ())]
    return Predictions(
        dialogues=[dialogue for dialogue in dialogues if dialogue.turns],
        slots=sorted(gold_slots.union(slots or run_slots or _get_default_slots(gold_slots))),
        settings={**manifest.get("settings", {}), "code": manifest.get("code")},
        cost=manifest.get("cost"),
        unpredicted_count=len(gold_dialogues) - len(predicted_dialogues),
        input_errors=manifest.get("input_errors", []),
        turn_errors=manifest.get("turn_errors", []),
    )


def _read_prediction_file(file: Path) -> tuple[dict[str, dict[int, _PredictedState]], dict[str, _GoldDialogue]]:
    predicted_dialogues: dict[str, dict[int, _PredictedState]] = defaultdict(dict)
    gold_dialogues: dict[str, _GoldDialogue] = {}
    for source_location, record in read_records(file):
        with translate_format_errors(source_location, "a prediction with id, turn and state (or ID, turn_id and pred)"):
            if "ID" in record:
                dialogue_id, turn_index = normalize_dialogue_id(record["ID"]), int(record["turn_id"])
                predicted = _PredictedState(flatten_log_state(record["pred"]), bool(record.get("not_valid")))
                if "slot_values" in record:
                    gold = gold_dialogues.setdefault(dialogue_id, _GoldDialogue(tuple(record.get("domains", ())), {}))
                    gold.states[turn_index] = flatten_log_state(record["slot_values"])
            else:
                dialogue_id, turn_index = normalize_dialogue_id(record["id"]), int(record["turn"])
                parsers = tuple((speaker, str(name)) for speaker, name in record.get("parsers", {}).items())
                failed = bool(record.get("error")) or any(name in _PARSE_FAILURES for _, name in parsers)
                predicted = _PredictedState(flatten_state(record["state"]), failed, parsers)
        if turn_index in predicted_dialogues[dialogue_id]:
            raise InputError(f"{source_location}: a second prediction for turn {turn_index} of {dialogue_id}")
        predicted_dialogues[dialogue_id][turn_index] = predicted
    if not predicted_dialogues:
        raise InputError(f"{file}: no predictions")
    return predicted_dialogues, gold_dialogues


def _build_gold_dialogue(domains: Iterable[str] | None, states: Iterable[Mapping[str, Any] | None]) -> _GoldDialogue:
    flat_states = (None if state is None else flatten_state(state) for state in states)
    return _GoldDialogue(tuple(domains or ()), dict(enumerate(flat_states)))


def _read_run_gold(file: Path) -> dict[str, _GoldDialogue]:
    with translate_format_errors(file, "a run's dialogues"):
        return {
            normalize_dialogue_id(record["id"]): _build_gold_dialogue(
                record["domains"], (turn["gold"] for turn in record["turns"])
            )
            for _, record in read_records(file)
        }


def _match_turns(
    dialogue_id: str, predicted: dict[int, _PredictedState], gold: _GoldDialogue | None, file: Path
) -> DialoguePrediction:
    if gold is None:
        raise InputError(f"{file}: dialogue {dialogue_id} is not in the gold data")
    if extra := predicted.keys() - gold.states.keys():
        raise InputError(f"{file}: turn {min(extra)} of {dialogue_id} is not in the gold data; turns count from 0")
    gold_states = {index: state for index, state in sorted(gold.states.items()) if state is not None}
    if missing := gold_states.keys() - predicted.keys():
        raise InputError(f"{file}: no prediction for turn {min(missing)} of {dialogue_id}")
    domains = gold.domains or tuple({domain: None for state in gold_states.values() for domain, _ in state})
    turns = [
        TurnPrediction(index, predicted[index].state, state, predicted[index].failed, predicted[index].parsers)
        for index, state in gold_states.items()
    ]
    return DialoguePrediction(dialogue_id, domains, turns)


def _get_default_slots(gold_slots: set[SlotKey]) -> set[SlotKey]:
    """MultiWOZ is scored on its 30 slots, even if a small sample labels fewer."""
    multiwoz_slots = {(domain, slot) for domain, names in SLOTS.items() for slot in names}
    return multiwoz_slots if gold_slots <= multiwoz_slots else gold_slots
