"""`parsingdst chat`: type both sides and watch the state."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress

import typer

from parsingdst.cli import options
from parsingdst.cli.terminal import get_console, print_json

_SPEAKER_PREFIX = re.compile(r"\s*(?:(?P<system>assistant|system|a)|user|u)\s*:\s*", re.IGNORECASE)
_HELP = 'Type as the user, or begin a line with "a:" to speak as the assistant. /reset starts again, /quit ends.'


def run_chat(
    schema: options.SchemaOption = "multiwoz",
    model: options.ModelOption = None,
    base_url: options.BaseUrlOption = None,
    api_key: options.ApiKeyOption = None,
    cascade: options.CascadeOption = False,
    cascade_threshold: options.CascadeThresholdOption = None,
    pipeline: options.PipelineOption = "default",
    modules: options.ModulesOption = None,
    rules: options.RulesOption = None,
    timeout: options.TimeoutOption = options.TIMEOUT,
    max_tokens: options.MaxTokensOption = None,
    json: options.JsonOption = False,
) -> None:
    """Type both sides of a dialogue and watch the state."""
    from parsingdst.cli.turn_rendering import show_turn
    from parsingdst.dialogue.masking import mask_state
    from parsingdst.graph.tracker import Tracker

    tracker = Tracker(
        schema,
        model,
        pipeline=options.resolve_pipeline(pipeline),
        modules=modules or (),
        rules=rules or (),
        base_url=base_url,
        api_key=api_key,
        cascade=cascade,
        cascade_threshold=cascade_threshold,
        timeout=timeout,
        max_tokens=max_tokens,
    )
    turn, system, has_failed_turn = None, "", False
    for line in _read_input_lines():
        speaker = _SPEAKER_PREFIX.match(line)
        text = line[speaker.end() :] if speaker else line
        if line == "/reset":
            turn, system = None, ""
        elif re.fullmatch(r"/\w+", line):
            get_console(stderr=True).print(_HELP, style="dim")
        elif speaker and speaker["system"]:
            system = f"{system}\n{text}".strip()
        else:
            turn, system = tracker.track(text, system=system, previous=turn), ""
            has_failed_turn |= turn.error is not None
            masked_turn = turn.replace(state=mask_state(turn.state, tracker.schema))
            if json:
                print_json(masked_turn.to_record("chat"))
            else:
                show_turn(masked_turn)
    if has_failed_turn:
        raise typer.Exit(1)


def _read_input_lines() -> Iterator[str]:
    prompt = "> " if sys.stdin.isatty() else ""
    if prompt:
        with suppress(ImportError):  # Windows has line editing without readline
            import readline  # noqa: F401
        get_console(stderr=True).print(_HELP, style="dim")
    try:
        while (line := input(prompt).strip()) not in ("/quit", "/exit"):
            if line:
                yield line
    except EOFError:
        return
