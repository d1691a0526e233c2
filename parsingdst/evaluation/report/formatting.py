"""The text that the terminal report and the HTML report share."""

from typing import NamedTuple

from parsingdst.evaluation.metrics import Estimate, Metric
from parsingdst.evaluation.report import published
from parsingdst.evaluation.scores import Scores

_MIN_DIALOGUES_FOR_INTERVALS = 20

METRIC_LABELS: dict[Metric, str] = {
    ("jga",): "Whole-state JGA",
    ("average_domain_jga",): "Per-domain JGA",
    ("slot_accuracy",): "Slot accuracy",
    ("joint_f1",): "Joint F1",
    ("slot_precision",): "Slot precision",
    ("slot_recall",): "Slot recall",
    ("field_precision",): "Field precision",
    ("field_recall",): "Field recall",
    ("change_accuracy",): "Change accuracy",
}


class TableRow(NamedTuple):
    label: str
    cells: list[str]


def format_percent(value: float, sign: str = "") -> str:
    return f"{100 * value:{sign}.1f}"


def format_interval(estimate: Estimate, sign: str = "") -> str:
    return f"{format_percent(estimate.low, sign)} to {format_percent(estimate.high, sign)}"


def get_system_name(scores: Scores) -> str:
    settings = scores.predictions.settings
    return "cascade" if settings.get("cascade") else str(settings.get("pipeline", "these predictions"))


def build_published_table(scores: Scores) -> dict[str, list[TableRow]]:
    """Return the sections of the paper's Table 1, with `scores` below them. Empty unless the domains are MultiWOZ's."""
    if not _is_multiwoz(scores):
        return {}
    sections: dict[str, list[TableRow]] = {}
    for row in published.ROWS:
        cells = [f"{value:.2f}" for value in (*row.cells, row.average)]
        sections.setdefault(f"Published zero-shot, {row.version}", []).append(TableRow(row.system, cells))
    label = get_system_name(scores)
    if scores.uses_embedded_parser:
        label += " (supervised)"
    elif scores.predictions.settings.get("model", "").startswith("replay of "):
        label += " (replayed)"
    sections["Measured here"] = [_build_row(scores, "always empty", "always_empty"), _build_row(scores, label)]
    return sections


def _is_multiwoz(scores: Scores) -> bool:
    return sorted({domain for domain, _ in scores.predictions.slots}) == published.DOMAINS


def _build_row(scores: Scores, label: str, *metric_prefix: str) -> TableRow:
    metrics = [*(("domain_jga", domain) for domain in published.DOMAINS), ("average_domain_jga",)]
    estimates = (scores.estimates.get((*metric_prefix, *metric)) for metric in metrics)
    return TableRow(label, [f"{100 * estimate.value:.2f}" if estimate else "-" for estimate in estimates])


def format_summary_lines(scores: Scores) -> list[str]:
    """Return sentences on the size, cost and limits of a score."""
    predictions, dialogue_count = scores.predictions, len(scores.turn_comparisons)
    lines = [
        f"Dialogues: {dialogue_count:,}. Turns: {scores.turn_count:,}. Failed turns: {scores.failed_turn_count:,}."
    ]
    if dialogue_count < _MIN_DIALOGUES_FOR_INTERVALS:
        lines.append("With so few dialogues, the intervals are too narrow.")
    if count := predictions.unpredicted_count:
        lines.append(f"Dialogues in the gold data with no predictions, and so not scored: {count:,}.")
    if predictions.input_errors:
        lines.append(f"Invalid records whose dialogues were skipped: {len(predictions.input_errors):,}.")
    if cost := predictions.cost:
        lines.append(f"A turn took {cost['seconds']:.3f} s and {_format_calls(cost)}.")
    for speaker, counts in scores.parser_counts.items():
        parsers = ", ".join(f"{name} {count:,}" for name, count in counts.items())
        lines.append(f"{speaker.capitalize()} messages by parser: {parsers}.")
    if scores.uses_embedded_parser and {domain for domain, _ in predictions.slots} <= set(published.DOMAINS):
        lines.append("The embedded parser is trained on MultiWOZ, so these scores are supervised, not zero-shot.")
    if scores.protocol.caution:
        lines.append(scores.protocol.caution)
    return lines


def _format_calls(cost: dict[str, float | None]) -> str:
    if not cost["calls"]:
        return "no model calls"
    prompt, response = cost["prompt_tokens"], cost["reply_tokens"]
    tokens = "tokens not reported" if prompt is None else f"{prompt:,.0f} prompt and {response:,.0f} response tokens"
    return f"{cost['calls']:.2f} calls ({tokens})"
