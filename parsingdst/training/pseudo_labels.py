"""Use the states that `track --json` printed as the gold states of the dialogues that it tracked."""

from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from parsingdst.dialogue.readers import Dialogue
from parsingdst.dialogue.schema import State
from parsingdst.errors import InputError
from parsingdst.file_io.json_lines import read_records, translate_format_errors

_STATE_ADAPTER = TypeAdapter(State)


def apply_pseudo_labels(dialogues: list[Dialogue], labels_path: Path) -> list[Dialogue]:
    """Return `dialogues` with the states in `labels_path`. A turn that failed, or is not in the file, has no state."""
    turn_keys = {(dialogue.id, index) for dialogue in dialogues for index in range(len(dialogue.exchanges))}
    states: dict[tuple[str, int], State] = {}
    for location, record in read_records(labels_path):
        with translate_format_errors(location, "a line of `track --json`, with id, turn and state"):
            dialogue_id, index = key = record["id"], record["turn"]
            if key not in turn_keys:
                raise InputError(f"{location}: the dialogues have no turn {index} of {dialogue_id!r}")
            if not record.get("error"):
                states[key] = _STATE_ADAPTER.validate_python(record["state"])

    def label_dialogue(dialogue: Dialogue) -> Dialogue:
        exchanges = (
            replace(exchange, gold=states.get((dialogue.id, index)))
            for index, exchange in enumerate(dialogue.exchanges)
        )
        return replace(dialogue, exchanges=tuple(exchanges))

    return list(map(label_dialogue, dialogues))
