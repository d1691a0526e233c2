"""Compare recorded runs of the same dialogues in accuracy, calls, tokens and wait, with 95% intervals.

    python -m benchmarks.peers runs/ic-dst runs/default runs/cascade runs/one-call runs/trustcall

Each argument is a run directory, or a directory of them as `benchmarks.cases` writes. The first is the reference for
the paired comparison. The wait is not measured: a latency model computes it from each recorded call's tokens.
"""

import argparse
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.count_tokens import (
    DEFAULT_TOKENIZER,
    TokenCounter,
    TurnCost,
    count_dialogue_tokens,
    create_token_counter,
    read_turn_costs,
)
from parsingdst.errors import InputError, ParsingDSTError
from parsingdst.evaluation.flat_state import normalize_dialogue_id
from parsingdst.evaluation.metrics import Estimate, MetricCounts, compute_estimates, count_metrics, resample_metrics
from parsingdst.evaluation.predictions import read_predictions
from parsingdst.evaluation.protocols import load_protocol
from parsingdst.evaluation.run_directory import MANIFEST
from parsingdst.evaluation.scores import score

type RunCounts = dict[tuple[str, str], MetricCounts]  # by the name of the data and the dialogue id

# Each table's columns: the metric, its header, its scale and its format.
_ACCURACY_COLUMNS = [
    ("jga", "Whole-state JGA", 100, ".1f"),
    ("slot_precision", "Precision", 100, ".1f"),
    ("slot_recall", "Recall", 100, ".1f"),
    ("failed", "Failed turns, %", 100, ".1f"),
]
_COST_COLUMNS = [
    ("calls", "Calls", 1, ".2f"),
    ("total", "Tokens", 1, ",.0f"),
    ("response", "Response tokens", 1, ",.0f"),
    ("wait", "Wait, s", 1, ".2f"),
    ("prepared_wait", "Wait after `prepare`, s", 1, ".2f"),
]
_PAIRED_COLUMNS = [
    ("jga", "JGA difference", 100, "+.1f"),
    ("total", "Token ratio", 1, ".2f"),
    ("wait", "Wait ratio", 1, ".2f"),
]


class LatencyModel(NamedTuple):
    """The time of a model call and of an embedded parse. No prompt caching is assumed."""

    call_seconds: float = 0.4
    prompt_tokens_per_second: float = 20_000
    response_tokens_per_second: float = 80
    embedded_seconds: float = 0.025

    def compute_waits(self, turn: TurnCost, uses_embedded_parser: bool) -> tuple[float, float]:
        """Return the seconds from the user's message to the state: without `prepare`, and after it."""
        durations = [
            self.call_seconds
            + tokens["prompt"] / self.prompt_tokens_per_second
            + tokens["response"] / self.response_tokens_per_second
            for tokens in turn.call_tokens
        ]
        system_seconds = 0.0
        if turn.parsers.get("system") not in (None, "embedded") and durations:
            # The first call parsed the system utterance, and its retries have the same prefix.
            system_seconds = sum(durations[: turn.call_prefixes.count(turn.call_prefixes[0])])
        parse_seconds = self.embedded_seconds if uses_embedded_parser else 0  # a cascade pays it for every message
        prepared_wait = sum(durations) - system_seconds + parse_seconds
        return prepared_wait + system_seconds + (parse_seconds if "system" in turn.parsers else 0), prepared_wait


def count_run(path: Path, count_tokens: TokenCounter, latency: LatencyModel) -> RunCounts:
    """Return the metric counts of each dialogue of the run in `path`, or of the runs in its subdirectories."""
    is_single_run = (path / MANIFEST).exists()
    directories = [path] if is_single_run else sorted(manifest.parent for manifest in path.glob(f"*/{MANIFEST}"))
    if not directories:
        raise InputError(f"{path}: not a run directory, and has no run directories")
    return {
        ("" if is_single_run else directory.name, dialogue_id): counts
        for directory in directories
        for dialogue_id, counts in _count_dialogues(directory, count_tokens, latency)
    }


def _count_dialogues(
    directory: Path, count_tokens: TokenCounter, latency: LatencyModel
) -> Iterator[tuple[str, MetricCounts]]:
    scores = score(read_predictions(directory), load_protocol())
    uses_embedded_parser = scores.uses_embedded_parser
    for recorded_id, costs in read_turn_costs(directory, count_tokens).items():
        dialogue_id = normalize_dialogue_id(recorded_id)
        turns = scores.turn_comparisons[dialogue_id]
        waits = np.sum([latency.compute_waits(cost, uses_embedded_parser) for cost in costs], axis=0)
        counts = count_metrics(turns, (), scores.predictions.slots, uses_paper_slot_count=False)
        counts["failed",] = sum(turn.prediction.failed for turn in turns), len(turns)
        counts["wait",], counts["prepared_wait",] = ((seconds, len(costs)) for seconds in waits)
        yield dialogue_id, counts | count_dialogue_tokens(costs)


def format_tables(runs: Mapping[str, RunCounts]) -> str:
    """Return Markdown tables on the dialogues that all `runs` have."""
    keys = sorted(set.intersection(*map(set, runs.values())))
    if not keys:
        raise InputError(f"the runs {', '.join(runs)} share no dialogue")
    samples = {name: resample_metrics([counts[key] for key in keys]) for name, counts in runs.items()}
    estimates = {name: compute_estimates(run_samples) for name, run_samples in samples.items()}
    (reference_name, reference), *other_runs = samples.items()
    turn_count = sum(runs[reference_name][key]["jga",][1] for key in keys)
    sections = [
        f"{len(keys):,} dialogues, {turn_count:,} scored turns. Costs are means per turn.",
        _format_table("Run", _ACCURACY_COLUMNS, estimates),
        _format_table("Run", _COST_COLUMNS, estimates),
    ]
    with np.errstate(divide="ignore", invalid="ignore"):  # the reference may use no tokens
        paired_estimates = {
            name: compute_estimates(
                {("jga",): run["jga",] - reference["jga",]}
                | {metric: run[metric] / reference[metric] for metric in [("total",), ("wait",)]}
            )
            for name, run in other_runs
        }
    if paired_estimates:
        sections.append(_format_table(f"Against {reference_name}", _PAIRED_COLUMNS, paired_estimates))
    return "\n\n".join(sections)


def _format_table(
    title: str, columns: list[tuple[str, str, int, str]], estimates: Mapping[str, Mapping[tuple[str, ...], Estimate]]
) -> str:
    rows: list[Iterable[str]] = [[title, *(header for _, header, _, _ in columns)], ["---"] * (len(columns) + 1)]
    rows += (
        [name, *(_format_estimate(run.get((metric,)), scale, spec) for metric, _, scale, spec in columns)]
        for name, run in estimates.items()
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _format_estimate(estimate: Estimate | None, scale: int, format_spec: str) -> str:
    if estimate is None:
        return "-"
    value, low, high = (format(scale * number, format_spec) for number in estimate)
    return value if low == high else f"{value} ({low} to {high})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--tokenizer", default=DEFAULT_TOKENIZER, help="a Hugging Face name or a tokenizer.json")
    parser.add_argument("--longer-than", type=int, default=0, help="keep only dialogues with more user messages")
    for name, default in LatencyModel._field_defaults.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=float, default=default, help=f"default: {default}")
    arguments = parser.parse_args()
    latency = LatencyModel(*(getattr(arguments, name) for name in LatencyModel._fields))
    count_tokens = create_token_counter(arguments.tokenizer)
    try:
        runs = {str(path): count_run(path, count_tokens, latency) for path in arguments.runs}
        print(format_tables({name: select_long_dialogues(run, arguments.longer_than) for name, run in runs.items()}))
    except ParsingDSTError as error:
        raise SystemExit(str(error)) from None


def select_long_dialogues(run: RunCounts, message_count: int) -> RunCounts:
    """Return the dialogues of `run` that have more than `message_count` user messages."""
    return {key: counts for key, counts in run.items() if counts["calls",][1] > message_count}


if __name__ == "__main__":
    main()
