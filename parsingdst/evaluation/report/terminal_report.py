"""Scores and comparisons as terminal tables. Every cell is a `Text`, so that no name is interpreted as markup."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from parsingdst.evaluation.report import published
from parsingdst.evaluation.report.formatting import (
    METRIC_LABELS,
    build_published_table,
    format_interval,
    format_percent,
    format_summary_lines,
)
from parsingdst.evaluation.scores import Comparison, Scores


def render_score_tables(scores: Scores) -> Iterator[RenderableType]:
    if sections := build_published_table(scores):
        table = _create_table("Per-domain JGA", *(domain.capitalize() for domain in published.DOMAINS), "AVG")
        for title, rows in sections.items():
            _add_row(table, title, style="italic")
            for row in rows:
                _add_row(table, f" {row.label}", *row.cells)
            table.add_section()
        table.rows[-1].style = "bold"
        yield table
        yield _create_text(published.NOTE + "\n", "dim")
    yield _build_domain_table(scores)
    yield _build_metric_table(scores)
    yield from map(_create_text, format_summary_lines(scores))


def _build_domain_table(scores: Scores) -> Table:
    table = _create_table("Domain", "JGA", "95% interval", "Always empty", "Slot accuracy")
    for domain in scores.domains:
        jga = scores.estimates["domain_jga", domain]
        other_metrics = ("always_empty", "domain_jga", domain), ("domain_slot_accuracy", domain)
        other_cells = (format_percent(scores.estimates[metric].value) for metric in other_metrics)
        _add_row(table, domain, format_percent(jga.value), format_interval(jga), *other_cells)
    return table


def _build_metric_table(scores: Scores) -> Table:
    table = _create_table("Metric", "Score", "95% interval", "Always empty")
    for metric, label in METRIC_LABELS.items():
        if estimate := scores.estimates.get(metric):
            baseline = scores.estimates.get(("always_empty", *metric))
            baseline_cell = format_percent(baseline.value) if baseline else ""
            _add_row(table, label, format_percent(estimate.value), format_interval(estimate), baseline_cell)
    return table


def render_comparison_tables(comparison: Comparison, first_name: str, second_name: str) -> Iterator[RenderableType]:
    systems = {"A": comparison.first, "B": comparison.second}
    yield _create_text(f"A: {first_name}")
    yield _create_text(f"B: {second_name}")
    table = _create_table("Metric", "A", "B", "B - A", "95% interval")
    labels = METRIC_LABELS | {("domain_jga", domain): f"JGA, {domain}" for domain in comparison.first.domains}
    for metric, label in labels.items():
        if difference := comparison.difference.get(metric):
            cells = [format_percent(scores.estimates[metric].value) for scores in systems.values()]
            cells += [format_percent(difference.value, "+"), format_interval(difference, "+")]
            is_significant = difference.low > 0 or difference.high < 0
            _add_row(table, label, *cells, style="bold" if is_significant else "")
    yield table
    if comparison.error_ratio is not None:
        yield _create_text(f"B gets {comparison.error_ratio:.2f} times as many turns wrong as A.")
    if comparison.unpaired_count:
        yield _create_text(f"Dialogues that only one run has, and so not compared: {comparison.unpaired_count:,}.")
    for name, scores in systems.items():
        yield _create_text(f"{name}: {' '.join(format_summary_lines(scores))}")


def _create_table(label_header: str, *value_headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(_create_text(label_header), overflow="fold")
    for header in value_headers:
        table.add_column(_create_text(header), justify="right", no_wrap=True)
    return table


def _add_row(table: Table, *cells: str, style: str = "") -> None:
    table.add_row(*map(_create_text, cells), style=style)


def _create_text(text: str, style: str = "") -> Text:
    return Text("".join(char if char.isprintable() or char == "\n" else "\ufffd" for char in text), style)
