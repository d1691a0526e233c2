"""Keep a part of the teacher's dialogues out of training, and score models on it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from parsingdst.dialogue.schema import Schema
from parsingdst.evaluation.run import evaluate
from parsingdst.evaluation.scores import Scores
from parsingdst.evaluation.selection import Selection
from parsingdst.evaluation.system import System
from parsingdst.file_io.json_lines import write_lines
from parsingdst.parsers.choice import ModelChoice
from parsingdst.training.annotated.replay import ReplayedDialogue
from parsingdst.training.examples import NOW

HELD_OUT_FILE_NAME = "held_out.jsonl"

_HELD_OUT_INTERVAL = 7  # coprime to the dialogues per request, so that every position in a response is sampled


def split_held_out(dialogues: Sequence[ReplayedDialogue]) -> tuple[list[ReplayedDialogue], list[ReplayedDialogue]]:
    """Return the dialogues to train on, and every seventh dialogue, starting with the second."""
    training = [dialogue for index, dialogue in enumerate(dialogues) if index % _HELD_OUT_INTERVAL != 1]
    return training, list(dialogues[1::_HELD_OUT_INTERVAL])


def write_held_out(dialogues: Sequence[ReplayedDialogue], path: Path) -> None:
    """Write `dialogues` as a chat log with gold states, which `evaluate` reads."""
    records = (
        {"id": f"held-out-{number}", "messages": list(_iter_messages(dialogue))}
        for number, dialogue in enumerate(dialogues, 1)
    )
    write_lines(path, records)


def score_model(schema: Schema, model: str | Path, dialogues_path: Path) -> Scores:
    """Evaluate the embedded parser `model` on the labelled dialogues in `dialogues_path`."""
    with TemporaryDirectory() as run_directory:
        return evaluate(System(schema, ModelChoice(model)), Selection(dialogues_path), run_directory)


def _iter_messages(dialogue: ReplayedDialogue) -> Iterator[dict[str, Any]]:
    timestamp = NOW.isoformat()  # the gold dates were resolved from it
    for exchange in dialogue.exchanges:
        if exchange.system:
            yield {"role": "assistant", "content": exchange.system, "timestamp": timestamp}
        yield {"role": "user", "content": exchange.user, "timestamp": timestamp, "state": exchange.gold}
