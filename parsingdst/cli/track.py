"""`parsingdst track`: track the dialogues in a file."""

import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing, nullcontext, redirect_stdout
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from parsingdst.cli import options
from parsingdst.cli.read_options import add_read_options
from parsingdst.cli.terminal import print_error, print_json, show_progress
from parsingdst.dialogue.readers import Dialogue, ReadOptions, iter_dialogues
from parsingdst.errors import InputError
from parsingdst.file_io.text import get_format_suffix

if TYPE_CHECKING:
    from parsingdst.batch.local_run import LocalRun
    from parsingdst.batch.results import TrackedTurn
    from parsingdst.integrations.ray_data import RayRun


@add_read_options
def track(
    file: Annotated[
        Path, typer.Argument(help='Chat logs, a table, a transcript or a data set; "-" for standard input.')
    ],
    schema: options.SchemaOption = "multiwoz",
    model: options.ModelOption = None,
    out: Annotated[
        Path | None, typer.Option(help="Write a table: .csv, .parquet, .xlsx or .jsonl. An interrupted run resumes.")
    ] = None,
    per: Annotated[Literal["dialogue", "turn"], typer.Option(help="What each row of --out describes.")] = "dialogue",
    json: options.JsonOption = False,
    limit: Annotated[int | None, typer.Option(min=1, help="Stop after this many dialogues.")] = None,
    now: Annotated[str | None, typer.Option(help="The ISO 8601 time of messages that have no timestamp.")] = None,
    base_url: options.BaseUrlOption = None,
    api_key: options.ApiKeyOption = None,
    cascade: options.CascadeOption = False,
    cascade_threshold: options.CascadeThresholdOption = None,
    pipeline: options.PipelineOption = "default",
    modules: options.ModulesOption = None,
    rules: options.RulesOption = None,
    timeout: options.TimeoutOption = options.TIMEOUT,
    max_tokens: options.MaxTokensOption = None,
    concurrency: Annotated[
        int | None,
        typer.Option(min=1, help="The limit on concurrent model calls, over all workers. Default: 8 for a chat model."),
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes. Default: one for each core.")] = None,
    ray: Annotated[str | None, typer.Option(help='Run on the Ray cluster at this address, "auto" or "local".')] = None,
    *,
    read_options: ReadOptions,
) -> None:
    """Print each turn's state with the reason for each change, or write the states as a table."""
    from parsingdst.batch.resume_directory import open_resume_directory
    from parsingdst.file_io.table_writers import write_table
    from parsingdst.file_io.temporary_storage import Spool

    _check_output(out, file, per)
    default_now = _parse_now(now)
    with ExitStack() as stack:
        dialogues = islice(stack.enter_context(closing(iter_dialogues(file, options=read_options))), limit)
        run = _start_run(stack, dialogues, workers, concurrency, ray)

        from parsingdst.batch.result_table import MetadataColumns, ResultTable, RowBuilder
        from parsingdst.batch.settings import TrackerSettings

        settings = TrackerSettings.from_arguments(
            schema,
            model,
            pipeline=options.resolve_pipeline(pipeline),
            modules=modules or (),
            rules=rules or (),
            base_url=base_url,
            api_key=api_key,
            timeout=timeout,
            max_tokens=max_tokens,
            cascade=cascade,
            cascade_threshold=cascade_threshold,
        )
        resume_directory, start_time, table = None, datetime.now().astimezone(), None
        if out:
            resume_directory, start_time = stack.enter_context(open_resume_directory(out, file))
            is_csv = read_options.format == "csv" or get_format_suffix(file) in (".csv", ".tsv")
            storage = stack.enter_context(closing(Spool[object]()))
            table = ResultTable(RowBuilder(settings.schema, per), MetadataColumns(parses_numbers=is_csv), storage)
        counts: Counter[str] = Counter()
        with show_progress("turns") as advance_progress:
            json_stream = sys.stdout

            def handle_turn(item: TrackedTurn) -> None:
                if table:
                    table.add_turn(item)
                if json and item.turn:
                    print_json(item.turn.to_record(item.dialogue_id), json_stream)
                elif not table:
                    _print_turn(item)
                if item.error:
                    print_error(f"{item.error} (dialogue {item.dialogue_id!r})")
                    counts["failed" if item.turn else "invalid"] += 1
                advance_progress()

            # Ray prints cluster events to standard output, which would corrupt the JSON Lines.
            with redirect_stdout(sys.stderr) if ray and json else nullcontext():
                run.track_dialogues(settings, handle_turn, default_now or start_time, resume_directory)
        if out and table:
            write_table(out, table.get_columns(), table.iter_rows())
    if counts:
        print_error(_format_error_counts(counts))
        raise typer.Exit(1)


def _check_output(output_path: Path | None, input_path: Path, per: str) -> None:
    from parsingdst.file_io.table_writers import check_table_path

    if output_path is None:
        if per != "dialogue":
            raise InputError(f"--per {per} needs --out")
        return
    check_table_path(output_path)
    if output_path.exists() and input_path.exists() and output_path.samefile(input_path):
        raise InputError(f"--out must not be the input file, got {str(output_path)!r}")
    if input_path.resolve() == output_path.resolve().parent:
        raise InputError(f"--out must not be in the input directory, which a later run would read; got {output_path}")


def _parse_now(text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"--now must be an ISO 8601 time such as 2027-03-01T10:00, got {text!r}") from None


def _start_run(
    stack: ExitStack,
    dialogues: Iterable[Dialogue],
    workers: int | None,
    concurrency: int | None,
    ray_address: str | None,
) -> LocalRun | RayRun:
    if ray_address is None:
        from parsingdst.batch.local_run import LocalRun

        return stack.enter_context(LocalRun(dialogues, workers, concurrency))
    from parsingdst.integrations.ray_data import RayRun

    return RayRun(dialogues, workers, concurrency, ray_address)


def _print_turn(item: TrackedTurn) -> None:
    if item.turn is None or item.exchange is None:
        return
    from parsingdst.cli.turn_rendering import show_heading, show_turn, show_utterances

    if item.turn.turn == 0:
        show_heading(item.dialogue_id)
    show_utterances(item.exchange.system, item.exchange.user)
    show_turn(item.turn)


def _format_error_counts(counts: Counter[str]) -> str:
    templates = {"failed": "{} turn{} failed", "invalid": "{} dialogue{} could not be read"}
    return ", and ".join(templates[kind].format(count, "s" * (count > 1)) for kind, count in counts.items())
