"""`parsingdst score`: score predictions that already exist."""

from pathlib import Path
from typing import Annotated

import typer

from parsingdst.cli import options, score_options
from parsingdst.cli.read_options import add_read_options
from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.errors import InputError


@add_read_options
def score(
    path: Annotated[
        Path,
        typer.Argument(metavar="PREDICTIONS", help="A run directory, the output of track --json, or an IC-DST log."),
    ],
    gold: score_options.GoldOption = None,
    split: score_options.SplitOption = None,
    schema: score_options.SlotsOption = None,
    protocol_name: score_options.ProtocolOption = "clean",
    ontology: score_options.OntologyOption = None,
    domains: score_options.DomainsOption = "",
    html: Annotated[Path | None, typer.Option(help="Write a run directory's report under these options here.")] = None,
    as_json: options.JsonOption = False,
    *,
    read_options: ReadOptions,
) -> None:
    """Score predictions against gold states, with no model."""
    from parsingdst.evaluation import scores
    from parsingdst.evaluation.protocols import load_protocol

    if html and not path.is_dir():
        raise InputError(f"--html needs a run directory, which has the dialogues' text, got {path}")
    protocol = load_protocol(protocol_name, ontology)
    [predictions] = score_options.read_all_predictions([path], gold, split, schema, read_options)
    result = scores.score(predictions, protocol, score_options.split_domain_names(domains))
    if html:
        from parsingdst.evaluation.report.html_report import render_page
        from parsingdst.file_io.json_lines import write_atomically

        write_atomically(html, render_page(result, path))
    score_options.print_scores(result, as_json)
