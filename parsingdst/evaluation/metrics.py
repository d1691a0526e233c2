"""Metrics, with 95% intervals from a bootstrap over dialogues.

Every metric is a ratio of two sums over dialogues, so a resample is a weighted sum of the same rows.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from parsingdst.evaluation.flat_state import SlotKey, get_slot_key
from parsingdst.evaluation.turn_comparison import TurnComparison

RESAMPLE_COUNT = 1000
SEED = 0

Metric = tuple[str, ...]  # the path in the JSON output: ("jga",) or ("domain_jga", "hotel")
MetricCounts = dict[Metric, tuple[float, float]]  # the numerator and denominator of one dialogue
Samples = dict[Metric, NDArray[np.float64]]  # the value on the data, then on each resample; NaN where undefined


class Estimate(NamedTuple):
    """The value of a metric and its 95% interval."""

    value: float
    low: float
    high: float


def count_metrics(
    turns: Sequence[TurnComparison], domains: Collection[str], slots: Collection[SlotKey], uses_paper_slot_count: bool
) -> MetricCounts:
    """Count the metrics of one dialogue, given its gold `domains` and the `slots` of the schema."""
    turn_count, slot_count = len(turns), len(slots)
    correct_keys = [turn.predicted_values.keys() - turn.errors for turn in turns]
    correct_count = sum(map(len, correct_keys))
    correct_field_count = sum(map(_count_fields, correct_keys))
    wrong_slots = [set(map(get_slot_key, turn.errors)) for turn in turns]
    wrong_counts = [
        len(keys) + (_count_hyphen_mismatches(turn) if uses_paper_slot_count else 0)
        for turn, keys in zip(turns, wrong_slots, strict=True)
    ]
    counts: MetricCounts = {
        ("jga",): (sum(not turn.errors for turn in turns), turn_count),
        ("slot_accuracy",): (sum(max(0, slot_count - count) for count in wrong_counts), turn_count * slot_count),
        ("joint_f1",): (sum(map(_compute_f1, turns, map(len, correct_keys), strict=True)), turn_count),
        ("slot_precision",): (correct_count, sum(len(turn.predicted_values) for turn in turns)),
        ("slot_recall",): (correct_count, sum(len(turn.accepted_values) for turn in turns)),
        ("field_precision",): (correct_field_count, sum(_count_fields(turn.predicted_values) for turn in turns)),
        ("field_recall",): (correct_field_count, sum(_count_fields(turn.accepted_values) for turn in turns)),
        ("change_accuracy",): (sum(turn.is_change_correct for turn in turns), turn_count),
        ("always_empty", "jga"): (sum(not turn.accepted_values for turn in turns), turn_count),
    }
    slot_counts = Counter(domain for domain, _ in slots)
    for domain in slot_counts.keys() & domains:
        size = slot_counts[domain]
        wrong_counts = [sum(key[0] == domain for key in keys) for keys in wrong_slots]
        empty_count = sum(all(key[0] != domain for key in turn.accepted_values) for turn in turns)
        counts["domain_jga", domain] = (wrong_counts.count(0), turn_count)
        counts["domain_slot_accuracy", domain] = (sum(max(0, size - n) for n in wrong_counts), turn_count * size)
        counts["always_empty", "domain_jga", domain] = (empty_count, turn_count)
    return counts


def _count_fields(keys: Iterable[SlotKey]) -> int:
    return sum("]." in name for _, name in keys)


def _count_hyphen_mismatches(turn: TurnComparison) -> int:
    """Count the wrong slots that the paper's scorer counts twice.

    It splits `domain-slot-value` at the last hyphen, so two values that differ before a hyphen look like two slots.
    """
    return sum(
        turn.predicted_values[key].rpartition("-")[0] not in [text.rpartition("-")[0] for text in accepted]
        for key in turn.errors & turn.predicted_values.keys()
        if (accepted := turn.accepted_values.get(key))
    )


def _compute_f1(turn: TurnComparison, correct_count: int) -> float:
    filled_count = len(turn.predicted_values) + len(turn.accepted_values)
    return 2 * correct_count / filled_count if filled_count else 1.0


def resample_metrics(dialogue_counts: Sequence[MetricCounts]) -> Samples:
    """Bootstrap every metric. The draws depend only on the number of dialogues, so two systems' samples are paired."""
    metrics = sorted({metric for counts in dialogue_counts for metric in counts})
    rows = np.array(
        [[number for metric in metrics for number in counts.get(metric, (0, 0))] for counts in dialogue_counts], float
    )
    generator, size = np.random.default_rng(SEED), len(rows)
    weights = (np.bincount(generator.integers(size, size=size), minlength=size) for _ in range(RESAMPLE_COUNT))
    sums = np.array([rows.sum(axis=0), *(weight @ rows for weight in weights)])
    samples = dict(zip(metrics, _divide_or_nan(sums[:, 0::2], sums[:, 1::2]).T, strict=True))
    return samples | _average_domains(samples)


def _average_domains(samples: Samples) -> Samples:
    groups = defaultdict(list)
    for metric, values in samples.items():
        if metric[-2:-1] == ("domain_jga",):
            groups[(*metric[:-2], "average_domain_jga")].append(values)
    arrays = {name: np.array(group) for name, group in groups.items()}
    return {name: _divide_or_nan(np.nansum(rows, 0), np.isfinite(rows).sum(0, float)) for name, rows in arrays.items()}


def _divide_or_nan(numerators: NDArray[np.float64], denominators: NDArray[np.float64]) -> NDArray[np.float64]:
    return numerators / np.where(denominators > 0, denominators, np.nan)


def compute_estimates(samples: Samples) -> dict[Metric, Estimate]:
    """Return the value and percentile interval of each metric that is defined on the data."""
    estimates = {}
    for metric, values in samples.items():
        if np.isfinite(values[0]):
            ordered = np.sort(values[np.isfinite(values)])
            tail_size = int(0.025 * len(ordered))
            estimates[metric] = Estimate(float(values[0]), float(ordered[tail_size]), float(ordered[-1 - tail_size]))
    return estimates
