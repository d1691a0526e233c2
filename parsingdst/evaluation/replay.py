"""Recorded acts: the lines of `acts.jsonl`, which `--acts` replays."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from parsingdst.batch.dialogue_tracking import RecordedActs
from parsingdst.dialogue.acts import SystemActs, UserActs
from parsingdst.dialogue.readers import Dialogue
from parsingdst.dialogue.turn import Turn
from parsingdst.errors import InputError, format_validation_error
from parsingdst.evaluation.flat_state import normalize_dialogue_id
from parsingdst.file_io.json_lines import read_records, translate_format_errors


def build_acts_line(dialogue_id: str, turn: Turn) -> dict[str, Any]:
    fields = {
        "system": turn.system_acts and turn.system_acts.to_dict(),
        "user": turn.user_acts and turn.user_acts.to_dict(),
        "error": turn.error,
    }
    return {"id": dialogue_id, "turn": turn.turn, **{name: value for name, value in fields.items() if value}}


def read_acts(path: Path, dialogues: Iterable[Dialogue]) -> dict[str, list[RecordedActs]]:
    """Return the acts of each turn of `dialogues`, by dialogue id."""
    acts = {}
    for source_location, line in read_records(path):
        with translate_format_errors(source_location, "a line of acts"):
            acts[normalize_dialogue_id(line["id"]), int(line["turn"])] = _parse_acts_line(line, source_location)
    try:
        return {
            dialogue.id: [acts[normalize_dialogue_id(dialogue.id), index] for index in range(len(dialogue.exchanges))]
            for dialogue in dialogues
        }
    except KeyError as error:
        dialogue_id, turn_index = error.args[0]
        raise InputError(
            f"{path}: no acts for turn {turn_index} of {dialogue_id}; select the dialogues that it covers"
        ) from None


def _parse_acts_line(line: dict[str, Any], source_location: str) -> RecordedActs:
    if unknown_keys := line.keys() - {"id", "turn", *RecordedActs._fields}:
        raise InputError(f"{source_location}: not a line of acts: it has the key {min(unknown_keys)!r}")
    try:
        system_acts, user_acts = SystemActs(**line.get("system") or {}), UserActs(**line.get("user") or {})
    except ValidationError as error:
        raise InputError(format_validation_error(error, source_location)) from None
    return RecordedActs(system_acts, user_acts, line.get("error"))
