"""The options that several commands share."""

from typing import TYPE_CHECKING, Annotated

import typer

from parsingdst.file_io.python_objects import is_object_reference

if TYPE_CHECKING:
    from parsingdst.graph.pipelines import Pipeline

SchemaOption = Annotated[str, typer.Option("--schema", help='A YAML or JSON schema file, or "multiwoz".')]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        envvar="PARSINGDST_MODEL",
        help='A chat model as "provider:model", a directory written by train, file.py:name, or "embedded" (default).',
    ),
]
BaseUrlOption = Annotated[
    str | None,
    typer.Option("--base-url", help="An OpenAI-compatible server, such as llama.cpp, vLLM or Ollama."),
]
ApiKeyOption = Annotated[
    str | None,
    typer.Option("--api-key", help="The model's key. With --base-url it defaults to PARSINGDST_API_KEY."),
]
CascadeOption = Annotated[
    bool, typer.Option("--cascade", help="Use the embedded parser first, and --model only when it is unsure.")
]
CascadeThresholdOption = Annotated[
    float | None,
    typer.Option("--cascade-threshold", min=0, max=1, help="The embedded parser's lowest accepted confidence."),
]
PipelineOption = Annotated[
    str,
    typer.Option(
        "--pipeline", help="default, paper, paper-no-filter, paper-no-framework, ic-dst, one-call or file.py:name."
    ),
]
ModulesOption = Annotated[
    list[str] | None, typer.Option("--module", help="A Module, or a list of them, as file.py:name. Repeatable.")
]
RulesOption = Annotated[
    list[str] | None, typer.Option("--rules", help="An ActDefinition, or a list of them, as file.py:name. Repeatable.")
]
ConcurrencyOption = Annotated[int, typer.Option("--concurrency", min=1, help="Dialogues tracked at the same time.")]
TimeoutOption = Annotated[float, typer.Option("--timeout", help="Seconds to wait for one response.")]
MaxTokensOption = Annotated[
    int | None,
    typer.Option("--max-tokens", min=1, help="The token limit of one response. By default it depends on the model."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]

CONCURRENCY = 8
TIMEOUT = 120.0


def resolve_pipeline(name: str) -> str | Pipeline:
    """Return the `pipeline` argument of `Tracker` for `--pipeline`, which also accepts the baselines."""
    from parsingdst.evaluation.baselines import get_pipeline_or_baseline

    return name if is_object_reference(name) else get_pipeline_or_baseline(name)
