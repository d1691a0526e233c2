"""One evaluation: select dialogues, track them, score the predictions and write the report."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from parsingdst.batch.call_cache import RecordingClient
from parsingdst.batch.dialogue_tracking import TurnRecord, get_turn_error, sum_tokens
from parsingdst.batch.resumable_tracking import ResumableRunner
from parsingdst.dialogue.readers import Dialogue
from parsingdst.dialogue.schema import Schema
from parsingdst.errors import InputError
from parsingdst.evaluation import run_directory
from parsingdst.evaluation.call_reuse import copy_calls, validate_call_sources
from parsingdst.evaluation.predictions import read_predictions
from parsingdst.evaluation.protocols import ScoringProtocol, load_protocol
from parsingdst.evaluation.replay import build_acts_line, read_acts
from parsingdst.evaluation.report.html_report import render_page
from parsingdst.evaluation.scores import Scores, score
from parsingdst.evaluation.selection import Selection
from parsingdst.evaluation.sensitive_text import get_sensitive_keys, mask_dialogue
from parsingdst.evaluation.system import System
from parsingdst.file_io.json_lines import compute_hash, write_atomically, write_lines

type ProgressFactory = Callable[[int], AbstractContextManager[Callable[[], None]]]


def evaluate(
    system: System,
    selection: Selection,
    out: str | Path,
    *,
    protocol: ScoringProtocol | None = None,
    concurrency: int = 8,
    reuse_calls: Sequence[str | Path] = (),
    progress: ProgressFactory | None = None,
) -> Scores:
    """Track the selected dialogues, write a run directory, and return the scores.

    An invalid dialogue is skipped, and its error is in `Scores.predictions.input_errors`.

    Args:
        system: The tracker under test.
        selection: The labelled dialogues.
        out: The run directory. A run that it already has is resumed.
        protocol: How values are compared. Default: `clean`.
        concurrency: The number of dialogues that are tracked at the same time.
        reuse_calls: Run directories of the same model, whose responses are used for identical requests.
        progress: Called with the number of turns. Its context manager yields a function to call after each turn.

    Raises:
        InputError: No dialogue is valid, or `out` has a run with other settings.
        ModelError: No model call can succeed. The run can be resumed.
    """
    return asyncio.run(
        aevaluate(
            system,
            selection,
            out,
            protocol=protocol,
            concurrency=concurrency,
            reuse_calls=reuse_calls,
            progress=progress,
        )
    )


async def aevaluate(
    system: System,
    selection: Selection,
    out: str | Path,
    *,
    protocol: ScoringProtocol | None = None,
    concurrency: int = 8,
    reuse_calls: Sequence[str | Path] = (),
    progress: ProgressFactory | None = None,
) -> Scores:
    """The async variant of `evaluate`. It reads and writes the run's files on the event loop's thread."""
    output_directory, call_sources, protocol = Path(out), list(map(Path, reuse_calls)), protocol or load_protocol()
    if concurrency < 1:
        raise InputError(f"concurrency must be at least 1, got {concurrency!r}")
    dialogues, input_errors = selection.load_dialogues(system.schema)
    protocol.validate_slots(key for key in system.schema.slots if key[0] in (selection.domains or key[:1]))
    recorded_acts = read_acts(system.acts, dialogues) if system.acts else None
    dialogue_lines = [_build_dialogue_line(dialogue) for dialogue in dialogues]
    settings = {
        **system.get_settings(),
        **selection.get_settings(),
        "dialogues": f"{len(dialogue_lines)}({compute_hash(dialogue_lines)})",
    }
    validate_call_sources(call_sources, settings)
    get_tracker = cache(partial(system.create_tracker, RecordingClient))
    with run_directory.lock_directory(output_directory):
        manifest = run_directory.start_or_resume_run(output_directory, settings, slots=list(system.schema.slots))
        for source_directory in call_sources:
            copy_calls(source_directory, output_directory, {dialogue.id for dialogue in dialogues})
        runner = ResumableRunner(
            lambda dialogue: get_tracker(frozenset(dialogue.gold_domains if system.gold_domains else ())),
            output_directory,
            code_hash=system.compute_code_hash(),
            default_now=datetime.fromisoformat(manifest["started"]),
            recorded_acts=recorded_acts,
        )
        turn_count = sum(len(dialogue.exchanges) for dialogue in dialogues)
        with progress(turn_count) if progress else nullcontext(lambda: None) as on_turn:
            records = await runner.track_dialogues(dialogues, concurrency, on_turn)
        _write_results(output_directory, dialogues, records, system.schema)
        manifest |= {
            "code": records[0].code,
            "cost": _compute_cost(records),
            "input_errors": [*map(str, input_errors)],
            "turn_errors": list(_format_turn_errors(dialogues, records)),
            "sensitive": get_sensitive_keys(system.schema),
        }
        run_directory.write_manifest(output_directory, manifest)
        scores = score(read_predictions(output_directory), protocol, selection.domains)
        write_atomically(output_directory / run_directory.SCORES, json.dumps(scores.as_json(), indent=2) + "\n")
        write_atomically(output_directory / run_directory.REPORT, render_page(scores, output_directory))
    return scores


def _build_dialogue_line(dialogue: Dialogue) -> dict[str, Any]:
    turns = [
        {"system": turn.system, "user": turn.user, "now": turn.now and turn.now.isoformat(), "gold": turn.gold}
        for turn in dialogue.exchanges
    ]
    return {"id": dialogue.id, "domains": dialogue.gold_domains, "turns": turns}


def _write_results(directory: Path, dialogues: list[Dialogue], records: list[TurnRecord], schema: Schema) -> None:
    turns = defaultdict(list)
    for record in records:
        turns[record.id].append(record.result)
    masked_dialogues = (mask_dialogue(dialogue, turns[dialogue.id], schema) for dialogue in dialogues)
    write_lines(directory / run_directory.DIALOGUES, map(_build_dialogue_line, masked_dialogues))
    write_lines(directory / run_directory.ACTS, (build_acts_line(record.id, record.result) for record in records))
    write_lines(directory / run_directory.PREDICTIONS, (record.result.to_record(record.id) for record in records))


def _format_turn_errors(dialogues: list[Dialogue], records: list[TurnRecord]) -> Iterator[str]:
    exchanges = (exchange for dialogue in dialogues for exchange in dialogue.exchanges)
    for exchange, record in zip(exchanges, records, strict=True):
        if cause := get_turn_error(record.result):
            yield f"{exchange.location}: turn {record.result.turn} of {record.id} failed: {cause}"


def _compute_cost(records: list[TurnRecord]) -> dict[str, float | None]:
    """Return the mean calls, tokens and seconds of a turn."""
    tokens = sum_tokens(record.tokens for record in records)
    return {
        "calls": sum(len(record.calls) for record in records) / len(records),
        "prompt_tokens": tokens[0] / len(records) if tokens else None,
        "reply_tokens": tokens[1] / len(records) if tokens else None,
        "seconds": sum(record.seconds for record in records) / len(records),
    }
