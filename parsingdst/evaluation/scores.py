"""The scores of one system with their signature, and the paired difference between two systems."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from parsingdst.errors import InputError
from parsingdst.evaluation.metrics import (
    RESAMPLE_COUNT,
    SEED,
    Estimate,
    Metric,
    Samples,
    compute_estimates,
    count_metrics,
    resample_metrics,
)
from parsingdst.evaluation.predictions import Predictions
from parsingdst.evaluation.protocols import ScoringProtocol
from parsingdst.evaluation.turn_comparison import (
    DialoguePrediction,
    TurnComparison,
    compare_turns,
    find_gold_differences,
)
from parsingdst.file_io.json_lines import compute_hash

# The `model` setting of the shipped parser, or of a directory made by `train`, which has the hash of its files.
_EMBEDDED_MODEL = re.compile(r"embedded|(?!server\(|replay of ).*\([0-9a-f]{12}\)")


@dataclass(frozen=True)
class Scores:
    """The metrics of one system on one set of dialogues. `as_json` returns what `score --json` prints."""

    predictions: Predictions  # restricted to the scored dialogues and slots
    protocol: ScoringProtocol
    turn_comparisons: dict[str, list[TurnComparison]]  # by dialogue id
    samples: Samples
    estimates: dict[Metric, Estimate]
    signature: str

    def iter_turns(self) -> Iterator[TurnComparison]:
        return (turn for turns in self.turn_comparisons.values() for turn in turns)

    @property
    def turn_count(self) -> int:
        return sum(map(len, self.turn_comparisons.values()))

    @property
    def failed_turn_count(self) -> int:
        return sum(turn.prediction.failed for turn in self.iter_turns())

    @property
    def domains(self) -> list[str]:
        return [metric[1] for metric in self.estimates if metric[0] == "domain_jga"]

    @property
    def parser_counts(self) -> dict[str, dict[str, int]]:
        """For each speaker, the number of scored turns in which each parser read that speaker's utterance."""
        counts = Counter(pair for turn in self.iter_turns() for pair in turn.prediction.parsers)
        return _nest_paths(dict(sorted(counts.items())))

    @property
    def uses_embedded_parser(self) -> bool:
        """Whether the embedded parser, which is trained on MultiWOZ and SGD, produced any of the predictions."""
        is_embedded_model = _EMBEDDED_MODEL.fullmatch(self.predictions.settings.get("model", ""))
        return bool(is_embedded_model) or any("embedded" in counts for counts in self.parser_counts.values())

    def as_json(self) -> dict[str, Any]:
        return {
            "dialogues": len(self.turn_comparisons),
            "turns": self.turn_count,
            "failed_turns": self.failed_turn_count,
            "unpredicted_dialogues": self.predictions.unpredicted_count,
            "input_errors": self.predictions.input_errors,
            **_serialize_estimates(self.estimates),
            "per_turn": self.predictions.cost,
            "parsers": self.parser_counts,
            "signature": self.signature,
            "caution": self.protocol.caution,
        }


def score(predictions: Predictions, protocol: ScoringProtocol, domains: Collection[str] = ()) -> Scores:
    """Score predictions against their gold states.

    Args:
        predictions: The result of `read_predictions`, or `Scores.predictions`.
        protocol: The result of `load_protocol`.
        domains: If not empty, only these domains' slots are scored, on the dialogues that have one of them.
    """
    if domains:
        predictions = _select_domains(predictions, set(domains))
    if not predictions.dialogues:
        raise InputError("nothing to score: no predicted turn has a gold state")
    protocol.validate_slots(predictions.slots)
    comparisons = {dialogue.id: compare_turns(dialogue, protocol, domains) for dialogue in predictions.dialogues}
    samples = resample_metrics(
        [
            count_metrics(comparisons[dialogue.id], dialogue.domains, predictions.slots, protocol.uses_paper_slot_count)
            for dialogue in predictions.dialogues
        ]
    )
    signature_fields = {
        **predictions.settings,
        "gold": compute_hash([_get_gold_labels(dialogue) for dialogue in predictions.dialogues]),
        "slots": len(predictions.slots),
        "domains": ",".join(sorted(domains)),
        "protocol": protocol.signature,
        "bootstrap": f"{RESAMPLE_COUNT}@{SEED}",
        "version": version("parsingdst"),
    }
    signature = "|".join(f"{name}:{value}" for name, value in signature_fields.items() if value)
    return Scores(predictions, protocol, comparisons, samples, compute_estimates(samples), signature)


def _select_domains(predictions: Predictions, domains: set[str]) -> Predictions:
    known_domains = {domain for domain, _ in predictions.slots}
    if unknown_domains := domains - known_domains:
        raise InputError(f"--domains: no domain {min(unknown_domains)!r}; there are {', '.join(sorted(known_domains))}")
    return replace(
        predictions,
        dialogues=[dialogue for dialogue in predictions.dialogues if domains.intersection(dialogue.domains)],
        slots=[key for key in predictions.slots if key[0] in domains],
    )


def _get_gold_labels(dialogue: DialoguePrediction) -> list[Any]:
    turns = ((turn.turn_index, sorted(turn.gold.items())) for turn in dialogue.turns)
    return [dialogue.id, sorted(dialogue.domains), *turns]


@dataclass(frozen=True)
class Comparison:
    """The scores of two systems on the same dialogues, and their paired differences."""

    first: Scores
    second: Scores
    difference: dict[Metric, Estimate]  # second minus first
    unpaired_count: int  # dialogues that only one system has

    @property
    def error_ratio(self) -> float | None:
        """The number of wrong turns of `second`, divided by that of `first`."""
        first_rate, second_rate = (1 - scores.estimates["jga",].value for scores in (self.first, self.second))
        return second_rate / first_rate if first_rate else None

    def as_json(self) -> dict[str, Any]:
        return {
            "difference": _serialize_estimates(self.difference),
            "error_ratio": self.error_ratio,
            "unpaired_dialogues": self.unpaired_count,
            "first": self.first.as_json(),
            "second": self.second.as_json(),
        }


def compare(
    first: Predictions, second: Predictions, protocol: ScoringProtocol, domains: Collection[str] = ()
) -> Comparison:
    """Score two systems on the dialogues that they share, resampling both with the same draws.

    Args:
        first: The predictions of the reference system.
        second: The predictions of the other system. Differences are `second` minus `first`.
        protocol: The result of `load_protocol`.
        domains: As in `score`.
    """
    first_ids, second_ids = ({dialogue.id for dialogue in side.dialogues} for side in (first, second))
    shared_ids = first_ids & second_ids
    if not shared_ids:
        raise InputError("the two runs share no dialogue")
    slots = sorted({*first.slots, *second.slots})

    def score_shared_dialogues(predictions: Predictions) -> Scores:
        dialogues = [dialogue for dialogue in predictions.dialogues if dialogue.id in shared_ids]
        return score(replace(predictions, dialogues=dialogues, slots=slots), protocol, domains)

    first_scores, second_scores = score_shared_dialogues(first), score_shared_dialogues(second)
    first_turns, second_turns = first_scores.turn_comparisons, second_scores.turn_comparisons
    for dialogue_id in first_turns | second_turns:
        if not _has_same_gold(first_turns.get(dialogue_id, []), second_turns.get(dialogue_id, [])):
            raise InputError(f"the two runs have different gold states for {dialogue_id}; name one set with --gold")
    differences = {
        metric: second_scores.samples[metric] - values
        for metric, values in first_scores.samples.items()
        if metric in second_scores.samples and metric[0] != "always_empty"
    }
    return Comparison(first_scores, second_scores, compute_estimates(differences), len(first_ids ^ second_ids))


def _has_same_gold(first_turns: list[TurnComparison], second_turns: list[TurnComparison]) -> bool:
    return len(first_turns) == len(second_turns) and not any(
        find_gold_differences(first.accepted_values, second.accepted_values)
        for first, second in zip(first_turns, second_turns, strict=True)
    )


def _serialize_estimates(estimates: Mapping[Metric, Estimate]) -> dict[str, Any]:
    values = _nest_paths({metric: estimate.value for metric, estimate in estimates.items()})
    intervals = _nest_paths({metric: [estimate.low, estimate.high] for metric, estimate in estimates.items()})
    return {**values, "intervals": intervals}


def _nest_paths[Path: tuple[str, ...]](values_by_path: Mapping[Path, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for (*parents, name), value in values_by_path.items():
        level = nested
        for parent in parents:
            level = level.setdefault(parent, {})
        level[name] = value
    return nested
