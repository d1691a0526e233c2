"""`parsingdst compare`: the paired difference between two runs."""

from pathlib import Path
from typing import Annotated

import typer

from parsingdst.cli import options, score_options
from parsingdst.cli.read_options import add_read_options
from parsingdst.cli.terminal import print_json
from parsingdst.dialogue.readers.options import ReadOptions


@add_read_options
def compare(
    first: Annotated[Path, typer.Argument(metavar="A", help="A run directory, or anything else that score reads.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="Another. Differences are B minus A.")],
    gold: score_options.GoldOption = None,
    split: score_options.SplitOption = None,
    schema: score_options.SlotsOption = None,
    protocol_name: score_options.ProtocolOption = "clean",
    ontology: score_options.OntologyOption = None,
    domains: score_options.DomainsOption = "",
    as_json: options.JsonOption = False,
    *,
    read_options: ReadOptions,
) -> None:
    """Give the difference between two runs on the dialogues that they share, with its 95% interval."""
    from parsingdst.evaluation import scores
    from parsingdst.evaluation.protocols import load_protocol
    from parsingdst.evaluation.report.terminal_report import render_comparison_tables

    protocol = load_protocol(protocol_name, ontology)
    first_predictions, second_predictions = score_options.read_all_predictions(
        [first, second], gold, split, schema, read_options
    )
    comparison = scores.compare(
        first_predictions, second_predictions, protocol, score_options.split_domain_names(domains)
    )
    if as_json:
        print_json(comparison.as_json())
    else:
        score_options.print_tables(
            render_comparison_tables(comparison, str(first), str(second)), comparison.first, comparison.second
        )
