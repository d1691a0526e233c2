"""Prints a turn for a person. The caller masks sensitive values in `Turn.state` and in the utterances."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.text import Text

from parsingdst.cli.terminal import escape_control_characters, get_console
from parsingdst.dialogue.slot_types import format_value
from parsingdst.dialogue.state import is_record_list
from parsingdst.dialogue.turn import Turn
from parsingdst.parsers.base import PARSE_FAILED, PARSE_UNREADABLE

_INDENT = 11
_RULES_WITH_QUOTE = ("accepted offer", "picked option")  # their source text may be several turns old


def show_heading(dialogue_id: str) -> None:
    text = escape_control_characters(dialogue_id).replace("\n", "\\n")
    get_console().print(Text(f"── {text}", "bold"), soft_wrap=True)


def show_utterances(system: str | None, user: str) -> None:
    if system:
        _print_row("assistant", system, "dim")
    _print_row("user", user, "bold")


def show_turn(turn: Turn) -> None:
    for label, text, style in (*_iter_event_rows(turn), *_iter_summary_rows(turn)):
        if text:
            _print_row(label, text, style)
    get_console().print()


def _iter_event_rows(turn: Turn) -> Iterator[tuple[str, str, str]]:
    for change in turn.changes:
        values = " → ".join(map(_format_slot_value, [change.new] if change.old is None else [change.old, change.new]))
        reason = f'{change.rule}: "{change.said}"' if change.rule in _RULES_WITH_QUOTE else change.rule
        yield "changed", f"{change.domain}.{change.slot} = {values}  ({reason})", "green"
    for rejected in turn.refused:
        value = _format_slot_value(rejected.value)
        yield "refused", f"{rejected.domain}.{rejected.slot} = {value}  ({rejected.reason})", "yellow"
    for entry in turn.uncertain:
        value_text = "" if entry["value"] is None else f" = {_format_slot_value(entry['value'])}"
        yield "uncertain", f"{entry['domain']}.{entry['slot']}{value_text}", "yellow"
    for task in turn.completed:
        if task["turn"] == turn.turn:
            yield "completed", f"{task['domain']}: {_format_slots(task['slots'])}", "green"
    if turn.parsers.get("system") in (PARSE_FAILED, PARSE_UNREADABLE):
        yield "error", "the assistant's message could not be parsed", "red"
    yield "error", turn.error or "", "red"


def _iter_summary_rows(turn: Turn) -> Iterator[tuple[str, str, str]]:
    state_lines = [line for domain, slots in turn.state.items() for line in _iter_state_lines(domain, slots)]
    yield "state", "\n".join(state_lines) or "(empty)", "cyan"
    yield "status", ", ".join(f"{domain}: {status}" for domain, status in turn.status.items()), ""
    texts_by_label = {
        "offered": {
            domain: " | ".join(_format_slots(option.slots) for option in options)
            for domain, options in turn.offers.items()
        },
        "excluded": {domain: _format_slots(slots) for domain, slots in turn.excluded.items()},
        "asked": {domain: ", ".join(slots) for domain, slots in turn.asked.items()},
        "missing": {domain: ", ".join(slots) for domain, slots in turn.missing.items()},
    }
    for label, texts in texts_by_label.items():
        yield label, "\n".join(f"{domain}: {text}" for domain, text in texts.items()), ""


def _iter_state_lines(domain: str, slots: Mapping[str, Any]) -> Iterator[str]:
    """Yield one line for the domain, and one for each record."""
    if plain_slots := {name: value for name, value in slots.items() if not is_record_list(value)}:
        yield f"{domain}: {_format_slots(plain_slots)}"
    for name, value in slots.items():
        if name not in plain_slots:
            yield from (f"{domain}.{name}[{number}]: {_format_slots(record)}" for number, record in enumerate(value, 1))


def _format_slots(slots: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}=[{format_value(value)}]" if isinstance(value, list) else f"{name}={format_value(value)}"
        for name, value in slots.items()
    )


def _format_slot_value(value: Any) -> str:
    return "(unset)" if value is None else format_value(value)


def _print_row(label: str, text: str, style: str) -> None:
    """Continuation lines are indented, so that user text cannot imitate a row."""
    body = ("\n" + " " * _INDENT).join(map(escape_control_characters, text.splitlines()))
    get_console().print(Text.assemble((f"{label:>{_INDENT - 2}}  ", "dim"), (body, style)), soft_wrap=True)
