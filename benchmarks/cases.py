"""Evaluate one pipeline on a directory of NAME.yaml and NAME.jsonl pairs, and print the pooled figures.

    python -m benchmarks.cases cases/structured --out runs/structured/default --model provider:model

All dialogues of all schemas run concurrently. Each pair gets the run directory OUT/NAME, so the same command resumes,
and `benchmarks.peers` compares several values of OUT. Long dialogues are also reported separately.
"""

import argparse
import asyncio
from pathlib import Path

from benchmarks.count_tokens import DEFAULT_TOKENIZER, create_token_counter
from benchmarks.peers import LatencyModel, count_run, format_tables, select_long_dialogues
from parsingdst import Schema
from parsingdst.errors import InputError, ParsingDSTError
from parsingdst.evaluation.run import aevaluate
from parsingdst.evaluation.scores import Scores
from parsingdst.evaluation.selection import Selection
from parsingdst.evaluation.system import System
from parsingdst.parsers.choice import ModelChoice

LONG_DIALOGUE_MESSAGES = 30

_TRUSTCALL_PIPELINE = f"{Path(__file__).with_name('with_trustcall.py')}:trustcall"


async def evaluate_cases(arguments: argparse.Namespace) -> dict[str, Scores]:
    """Evaluate every pair in `arguments.cases`, and return the scores by name."""
    schema_paths = [path for path in sorted(arguments.cases.glob("*.yaml")) if path.with_suffix(".jsonl").exists()]
    if not schema_paths:
        raise InputError(f"{arguments.cases}: no pair of NAME.yaml and NAME.jsonl")
    model = ModelChoice(
        arguments.model,
        arguments.base_url,
        arguments.timeout,
        cascade=arguments.cascade,
        cascade_threshold=arguments.cascade_threshold,
    )
    pipeline = _TRUSTCALL_PIPELINE if arguments.pipeline == "trustcall" else arguments.pipeline
    systems = {path: System(Schema.load(path), model, pipeline) for path in schema_paths}
    runs = (
        aevaluate(
            system,
            Selection(path.with_suffix(".jsonl")),
            arguments.out / path.stem,
            concurrency=arguments.concurrency,
            reuse_calls=[directory / path.stem for directory in arguments.reuse_calls],
        )
        for path, system in systems.items()
    )
    return {path.stem: scores for path, scores in zip(systems, await asyncio.gather(*runs), strict=True)}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--pipeline", default="default", help="as for `parsingdst evaluate`, or trustcall")
    parser.add_argument("--model", help="default: the embedded parser")
    parser.add_argument("--base-url")
    parser.add_argument("--timeout", type=float, default=120)
    parser.add_argument("--cascade", action="store_true")
    parser.add_argument("--cascade-threshold", type=float)
    parser.add_argument("--reuse-calls", type=Path, action="append", default=[], help="the OUT of an earlier run")
    parser.add_argument("--concurrency", type=int, default=64, help="for each schema")
    parser.add_argument("--tokenizer", default=DEFAULT_TOKENIZER, help="a Hugging Face name or a tokenizer.json")
    arguments = parser.parse_args(argv)
    try:
        scores_by_name = asyncio.run(evaluate_cases(arguments))
    except ParsingDSTError as error:
        raise SystemExit(str(error)) from None
    for name, scores in scores_by_name.items():
        print(f"{name}: whole-state JGA {scores.estimates['jga',].value:.1%} of {scores.turn_count} turns")
    run = count_run(arguments.out, create_token_counter(arguments.tokenizer), LatencyModel())
    run = {key: counts for key, counts in run.items() if key[0] in scores_by_name}
    print(f"\nAll: {format_tables({arguments.out.name: run})}")
    if long_dialogues := select_long_dialogues(run, LONG_DIALOGUE_MESSAGES):
        print(f"\nOver {LONG_DIALOGUE_MESSAGES} user messages: {format_tables({arguments.out.name: long_dialogues})}")
    errors = [message for scores in scores_by_name.values() for message in scores.predictions.input_errors]
    errors += (message for scores in scores_by_name.values() for message in scores.predictions.turn_errors)
    if errors:
        raise SystemExit("\n".join(errors))


if __name__ == "__main__":
    main()
