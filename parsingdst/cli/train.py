"""`parsingdst train`: fine-tune the embedded parser on labelled dialogues, or on dialogues that a chat model writes."""

from importlib.util import find_spec
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from parsingdst.cli import options
from parsingdst.cli.read_options import add_read_options
from parsingdst.cli.terminal import escape_control_characters, print_error, show_progress
from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.errors import InputError

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Schema
    from parsingdst.parsers.choice import ModelChoice
    from parsingdst.training.annotated.replay import ReplayedDialogue
    from parsingdst.training.examples import Example

_MAX_PRINTED_ERRORS = 5
_PRINTED_METRICS = {"jga": "JGA", "slot_precision": "slot precision", "slot_recall": "slot recall"}


@add_read_options
def train(
    out: Annotated[Path, typer.Option(help="The directory for the model. An unfinished run in it is resumed.")],
    file: Annotated[
        str | None, typer.Argument(help="Dialogues whose user messages have a gold `state`, or --labels.")
    ] = None,
    schema: options.SchemaOption = "multiwoz",
    labels: Annotated[Path | None, typer.Option(help="Take the states from this output of `track --json`.")] = None,
    teacher: Annotated[
        str | None, typer.Option(help='A chat model, as "provider:model", that writes dialogues to train on.')
    ] = None,
    dialogues: Annotated[int, typer.Option(min=10, help="How many dialogues --teacher is asked for.")] = 600,
    generate_only: Annotated[
        bool, typer.Option("--generate-only", help="Stop when --teacher has written its dialogues.")
    ] = False,
    base_url: options.BaseUrlOption = None,
    api_key: options.ApiKeyOption = None,
    timeout: options.TimeoutOption = 600,
    max_tokens: Annotated[int, typer.Option(min=1, help="The token limit of one response of --teacher.")] = 16_000,
    concurrency: Annotated[int, typer.Option(min=1, help="Simultaneous requests.")] = options.CONCURRENCY,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: about eight passes over the dialogues.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed and data give the same model.")] = 0,
    *,
    read_options: ReadOptions,
) -> None:
    """Fine-tune the embedded parser for your schema; then use it with --model."""
    if file is None and teacher is None:
        raise InputError("train needs a FILE of labelled dialogues, --teacher, or both")
    if labels and file is None:
        raise InputError("--labels needs the FILE of dialogues that it labels")
    if teacher is None and (generate_only or base_url):
        raise InputError("--generate-only and --base-url need --teacher")
    if not generate_only and not (find_spec("torch") and find_spec("onnx")):
        raise InputError('training needs torch and onnx: install the `train` extra, as in pip install ".[train]"')
    from parsingdst.dialogue.readers import read_dialogues
    from parsingdst.dialogue.schema import Schema
    from parsingdst.parsers.choice import ModelChoice
    from parsingdst.training.held_out import HELD_OUT_FILE_NAME, split_held_out, write_held_out
    from parsingdst.training.pseudo_labels import apply_pseudo_labels
    from parsingdst.training.sources.labelled_dialogues import convert_dialogues

    loaded_schema = Schema.load(schema)
    examples: list[Example] = []
    held_out_dialogues: list[ReplayedDialogue] = []
    if file:  # before the first paid request, so that invalid labels cost nothing
        own_dialogues = list(read_dialogues(file, options=read_options))
        examples += convert_dialogues(
            apply_pseudo_labels(own_dialogues, labels) if labels else own_dialogues, loaded_schema
        )
    if teacher:
        choice = ModelChoice(teacher, base_url, timeout, max_tokens, api_key=api_key)
        if choice.is_embedded or choice.is_custom_parser:
            raise InputError(f"--teacher must be a chat model, got {teacher!r}")
        written_dialogues = _request_dialogues(loaded_schema, choice, out, dialogues, seed, concurrency)
        training_dialogues, held_out_dialogues = split_held_out(written_dialogues)
        examples += [example for dialogue in training_dialogues for example in dialogue.examples]
        write_held_out(held_out_dialogues, out / HELD_OUT_FILE_NAME)
    if generate_only:
        return
    _run_fine_tuning(loaded_schema, examples, out, steps, seed)
    if held_out_dialogues:
        from parsingdst.training.fine_tuning import recalibrate_model

        recalibrate_model(out, loaded_schema, [example for item in held_out_dialogues for example in item.examples])
        _print_scores(loaded_schema, out, out / HELD_OUT_FILE_NAME)


def _run_fine_tuning(
    schema: Schema, examples: list[Example], output_directory: Path, step_count: int | None, seed: int
) -> None:
    from parsingdst.training.fine_tuning import FineTuningRun

    run = FineTuningRun(schema, examples, step_count, seed)
    print(f"Training on {run.turn_count} labelled turns for {run.config.step_count} steps.", flush=True)
    with show_progress("steps", run.config.step_count) as advance:
        for previous_step, step in pairwise(chain([0], run.train_model(output_directory))):
            for _ in range(step - previous_step):
                advance()
    print(f"Saved. Use it with --model {escape_control_characters(output_directory)}", flush=True)


def _print_scores(schema: Schema, model_directory: Path, dialogues_path: Path) -> None:
    from parsingdst.training.held_out import score_model

    models: dict[str, str | Path] = {"Shipped": "embedded", "Fine-tuned": model_directory}
    for name, model in models.items():
        scores = score_model(schema, model, dialogues_path)
        figures = (
            f"{label} {100 * estimate.value:.1f}"
            for metric, label in _PRINTED_METRICS.items()
            if (estimate := scores.estimates.get((metric,)))
        )
        print(f"{name} model on {scores.turn_count} held-out turns: {', '.join(figures)}")


def _request_dialogues(
    schema: Schema, teacher: ModelChoice, output_directory: Path, dialogue_count: int, seed: int, concurrency: int
) -> list[ReplayedDialogue]:
    from parsingdst.training.teacher import count_requests, generate_dialogues

    with show_progress("requests", count_requests(dialogue_count)) as advance:
        result = generate_dialogues(
            schema,
            teacher.create_client(),
            output_directory,
            dialogue_count=dialogue_count,
            seed=seed,
            concurrency=concurrency,
            on_response=advance,
        )
    for error in result.errors[:_MAX_PRINTED_ERRORS]:
        print_error(f"dropped {error}")
    print(f"The teacher wrote {len(result.dialogues)} valid dialogues; {len(result.errors)} dropped.", flush=True)
    return result.dialogues
