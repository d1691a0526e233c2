"""Print the model calls and whole-state JGA of `cascade` at several thresholds, without calling a chat model.

    python -m benchmarks.cascade data/annotated
    python -m benchmarks.cascade dev100.json.gz --acts dev100.acts.jsonl

Recorded acts stand in for the chat model: the labels of the held-out schemas in a directory of annotated files, or
`--acts` for MultiWOZ dialogues. The last row uses only those acts, so the other rows show what the embedded parser's
share of the messages costs.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from parsingdst import CascadeParser, Parser, Schema, SystemActs, Tracker, UserActs, Utterance
from parsingdst.dialogue.readers import Dialogue
from parsingdst.evaluation.flat_state import flatten_state
from parsingdst.evaluation.protocols import load_protocol
from parsingdst.evaluation.replay import read_acts
from parsingdst.evaluation.selection import Selection
from parsingdst.evaluation.turn_comparison import DialoguePrediction, TurnPrediction, compare_turns
from parsingdst.parsers.base import ParserOutput
from parsingdst.parsers.embedded import EmbeddedParser
from parsingdst.training.annotated.corpus import is_held_out, read_annotated_file

THRESHOLDS = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98)


class RecordedDialogue(NamedTuple):
    schema: Schema
    dialogue: Dialogue
    acts: Sequence[tuple[SystemActs, UserActs]]


class RecordedParser(Parser):
    """Returns `acts`, which the caller sets before each turn."""

    acts = SystemActs(), UserActs()

    def parse(self, utterance: Utterance) -> ParserOutput:
        return self.acts[utterance.speaker == "user"]


class CachedParser(Parser):
    """Parses an utterance once for all thresholds that reach it with the same context."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._outputs: dict[str, ParserOutput] = {}

    def parse(self, utterance: Utterance) -> ParserOutput:
        if (key := repr(utterance)) not in self._outputs:
            self._outputs[key] = self._parser.parse(utterance)
        return self._outputs[key]


def iter_held_out_dialogues(directory: Path) -> Iterator[RecordedDialogue]:
    for path in sorted(directory.glob("*.txt")):
        for dialogue_id, (schema, replayed) in read_annotated_file(path).dialogues.items():
            if is_held_out(schema):
                yield RecordedDialogue(schema, Dialogue(dialogue_id, tuple(replayed.exchanges)), replayed.acts)


def iter_multiwoz_dialogues(path: Path, acts_path: Path) -> Iterator[RecordedDialogue]:
    schema = Schema.load("multiwoz")
    dialogues, _ = Selection(path).load_dialogues(schema)
    acts = read_acts(acts_path, dialogues)
    for dialogue in dialogues:
        yield RecordedDialogue(schema, dialogue, [(turn.system, turn.user) for turn in acts[dialogue.id]])


def replay_dialogue(recorded: RecordedDialogue, first: Parser, threshold: float | None) -> list[tuple[int, bool]]:
    """Return, for each turn, the number of model calls and whether the state is right. None skips `first`."""
    second = RecordedParser()
    tracker = Tracker(recorded.schema, second if threshold is None else CascadeParser(first, second, threshold))
    turn, predictions, call_counts = None, [], []
    for index, exchange in enumerate(recorded.dialogue.exchanges):
        second.acts = recorded.acts[index]
        turn = tracker.track(exchange.user, system=exchange.system, previous=turn, now=exchange.now or "2027-01-01")
        predictions.append(TurnPrediction(index, flatten_state(turn.state), flatten_state(exchange.gold or {})))
        call_counts.append(list(turn.parsers.values()).count(second.name))
    comparisons = compare_turns(DialoguePrediction(recorded.dialogue.id, (), predictions), load_protocol())
    return [(count, not comparison.errors) for count, comparison in zip(call_counts, comparisons, strict=True)]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--acts", type=Path)
    parser.add_argument("--model", type=Path, help="a directory written by train; default: the shipped weights")
    parser.add_argument("--thresholds", type=float, nargs="+", default=THRESHOLDS)
    arguments = parser.parse_args(argv)
    data, acts_path = arguments.data, arguments.acts
    results: dict[float | None, list[tuple[int, bool]]] = {threshold: [] for threshold in (*arguments.thresholds, None)}
    for recorded in iter_multiwoz_dialogues(data, acts_path) if acts_path else iter_held_out_dialogues(data):
        first = CachedParser(EmbeddedParser(recorded.schema, arguments.model))
        for threshold, turns in results.items():
            turns += replay_dialogue(recorded, first, threshold)
    print(f"{len(results[None])} turns\n\n| Threshold | Model calls a turn | JGA |\n|---|---|---|")
    for threshold, turns in results.items():
        calls, jga = (sum(column) / len(turns) for column in zip(*turns, strict=True))
        print(f"| {'no cascade' if threshold is None else threshold} | {calls:.2f} | {100 * jga:.1f} |")


if __name__ == "__main__":
    main()
