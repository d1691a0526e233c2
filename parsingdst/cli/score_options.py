"""The options, input and output that `evaluate`, `score` and `compare` share."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parsingdst.cli.terminal import escape_control_characters, get_console, print_json
from parsingdst.dialogue.readers.options import ReadOptions

if TYPE_CHECKING:
    from rich.console import RenderableType

    from parsingdst.evaluation.predictions import Predictions
    from parsingdst.evaluation.scores import Scores

ProtocolOption = Annotated[str, typer.Option("--protocol", help="How values are compared: exact, clean or paper.")]
OntologyOption = Annotated[
    Path | None, typer.Option("--ontology", help="Each slot's values, to which --protocol paper maps predictions.")
]
DomainsOption = Annotated[
    str, typer.Option("--domains", help="Score only these domains, comma-separated, on the dialogues about them.")
]
SplitOption = Annotated[
    str | None, typer.Option("--split", help="train, dev or test, for data that has several splits.")
]
GoldOption = Annotated[
    str | None,
    typer.Option("--gold", help="The data with the gold states. Default: those stored with the predictions."),
]
SlotsOption = Annotated[
    str | None,
    typer.Option("--schema", help="The schema whose slots count. Default: the run's, MultiWOZ's, or those labelled."),
]


def split_domain_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def read_all_predictions(
    paths: Iterable[Path], gold: str | None, split: str | None, schema: str | None, read_options: ReadOptions
) -> list[Predictions]:
    from parsingdst.evaluation.predictions import read_predictions

    dialogues = slots = None
    if gold:
        from parsingdst.dialogue.readers import read_dialogues
        from parsingdst.evaluation.download import resolve_dataset_path

        dialogues = list(read_dialogues(resolve_dataset_path(gold), split=split, options=read_options))
    if schema:
        from parsingdst.dialogue.schema import Schema

        slots = Schema.load(schema).slots
    return [read_predictions(path, dialogues, slots) for path in paths]


def print_scores(scores: Scores, as_json: bool) -> None:
    if as_json:
        print_json(scores.as_json())
        return
    from parsingdst.evaluation.report.terminal_report import render_score_tables

    print_tables(render_score_tables(scores), scores)


def print_tables(tables: Iterable[RenderableType], *signed_scores: Scores) -> None:
    for table in tables:
        get_console().print(table)
    for scores in signed_scores:
        get_console().print(f"Signature: {escape_control_characters(scores.signature)}", style="dim", soft_wrap=True)
