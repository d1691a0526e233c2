"""`parsingdst evaluate`: run a pipeline on labelled dialogues, and score it."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from parsingdst.cli import options, score_options
from parsingdst.cli.read_options import add_read_options
from parsingdst.cli.terminal import print_error, show_progress
from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.errors import ModelError

_RESUME_HINT = "the same command resumes the run"


@add_read_options
def evaluate(
    data: Annotated[str, typer.Argument(help="multiwoz-2.4, multiwoz-2.1, or a file or directory with gold states.")],
    output_directory: Annotated[
        Path, typer.Option("--out", help="The run directory. An unfinished run in it is resumed.")
    ],
    schema_source: options.SchemaOption = "multiwoz",
    model: options.ModelOption = None,
    base_url: options.BaseUrlOption = None,
    api_key: options.ApiKeyOption = None,
    cascade: options.CascadeOption = False,
    cascade_threshold: options.CascadeThresholdOption = None,
    pipeline: options.PipelineOption = "default",
    modules: options.ModulesOption = None,
    rules: options.RulesOption = None,
    acts: Annotated[Path | None, typer.Option(help="Replay these recorded acts, with no model.")] = None,
    reuse_calls: Annotated[
        list[Path] | None,
        typer.Option(help="A run of the same model, whose responses are used for identical requests. Repeatable."),
    ] = None,
    catalog_directory: Annotated[
        Path | None, typer.Option("--db", help="MultiWOZ's db directory, for the built-in schema's catalogues.")
    ] = None,
    gold_domains: Annotated[
        bool, typer.Option("--gold-domains", help="Show the tracker only each dialogue's domains, as the paper does.")
    ] = False,
    split: score_options.SplitOption = None,
    domains: score_options.DomainsOption = "",
    sample: Annotated[int | None, typer.Option(min=1, help="Draw this many dialogues at random.")] = None,
    seed: Annotated[int, typer.Option(help="The seed of --sample.")] = 0,
    limit: Annotated[int | None, typer.Option(min=1, help="Take only the first dialogues.")] = None,
    protocol_name: score_options.ProtocolOption = "clean",
    ontology: score_options.OntologyOption = None,
    concurrency: options.ConcurrencyOption = options.CONCURRENCY,
    timeout: options.TimeoutOption = options.TIMEOUT,
    max_tokens: options.MaxTokensOption = None,
    as_json: options.JsonOption = False,
    *,
    read_options: ReadOptions,
) -> None:
    """Track labelled dialogues, print the scores, and write a report."""
    from parsingdst.dialogue.schema import Schema
    from parsingdst.dialogue.schema_sources import with_multiwoz_catalogs
    from parsingdst.evaluation import run
    from parsingdst.evaluation.protocols import load_protocol
    from parsingdst.evaluation.run_directory import REPORT, has_results
    from parsingdst.evaluation.selection import Selection
    from parsingdst.evaluation.system import System
    from parsingdst.file_io.python_objects import is_object_reference, load_object
    from parsingdst.parsers.choice import ModelChoice

    for reference in filter(is_object_reference, [model, pipeline, *(modules or ()), *(rules or ())]):
        load_object(reference)  # its file may register a slot type that the schema uses
    protocol, schema = load_protocol(protocol_name, ontology), Schema.load(schema_source)
    system = System(
        with_multiwoz_catalogs(schema, catalog_directory) if catalog_directory else schema,
        ModelChoice(
            model, base_url, timeout, max_tokens, api_key=api_key, cascade=cascade, cascade_threshold=cascade_threshold
        ),
        pipeline,
        modules=modules or (),
        rules=rules or (),
        gold_domains=gold_domains,
        acts=acts,
    )
    try:
        scores = run.evaluate(
            system,
            Selection(
                data, split, score_options.split_domain_names(domains), sample, seed, limit, read_options=read_options
            ),
            output_directory,
            protocol=protocol,
            concurrency=concurrency,
            reuse_calls=reuse_calls or (),
            progress=partial(show_progress, "turns"),
        )
    except ModelError as error:
        raise ModelError(f"{error} ({_RESUME_HINT})" if has_results(output_directory) else error) from None
    except KeyboardInterrupt:
        print_error(f"interrupted; {_RESUME_HINT}")
        raise
    score_options.print_scores(scores, as_json)
    if not as_json:
        score_options.print_tables([f"Report: {output_directory / REPORT}"])
    for message in scores.predictions.input_errors:
        print_error(f"skipped a dialogue: {message}")
    turn_errors = scores.predictions.turn_errors
    for message in turn_errors:
        print_error(message)
    if turn_errors:
        print_error(
            f"failed turns: {len(turn_errors):,}; they are scored as they stand, and a rerun retries them if it can"
        )
    if scores.predictions.input_errors or turn_errors:
        raise typer.Exit(1)
