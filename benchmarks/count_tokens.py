"""Count the tokens of finished runs with one tokenizer, whatever their servers reported.

    python -m benchmarks.count_tokens runs/ic-dst runs/default

A prompt is its messages plus its response schema or tools, as compact JSON. The few tokens that a server's chat
template adds to each message are not counted.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import Tokenizer

from parsingdst.evaluation.metrics import MetricCounts, compute_estimates, resample_metrics
from parsingdst.evaluation.run_directory import CALLS, TURNS
from parsingdst.file_io.json_lines import read_records
from parsingdst.prompts.render import to_json

DEFAULT_TOKENIZER = "openai-community/gpt2"

_TOKEN_CATEGORIES = ("system_prompt", "response_schema", "messages", "prompt", "response", "total")

type TokenCounter = Callable[[str], int]


class TurnCost(NamedTuple):
    """The model calls behind one turn's prediction, retries included."""

    parsers: dict[str, str]
    call_prefixes: list[str]  # for each call, the hash of its system prompt and response schema
    call_tokens: list[dict[str, int]]  # for each call, the token count of each category


def create_token_counter(tokenizer_name: str) -> TokenCounter:
    """Return a token counter for a Hugging Face name or a tokenizer.json. The tokenizer loads at first use."""

    @cache
    def load_tokenizer() -> Any:
        load = Tokenizer.from_file if Path(tokenizer_name).is_file() else Tokenizer.from_pretrained
        return load(tokenizer_name).compile()

    return cache(lambda text: len(load_tokenizer().encode(text, add_special_tokens=False).ids))


def read_turn_costs(directory: Path, count_tokens: TokenCounter) -> dict[str, list[TurnCost]]:
    """Return the cost of each turn of the run in `directory`, by dialogue id."""
    lines = [line for _, line in read_records(directory / CALLS)]
    calls = {line["call"]: line for line in lines if "call" in line}
    prefixes = {line["prefix"]: line for line in lines if "prefix" in line and "call" not in line}
    latest_turns = {(line["id"], line["result"].get("turn", 0)): line for _, line in read_records(directory / TURNS)}
    costs = defaultdict(list)
    for (dialogue_id, _), turn in latest_turns.items():
        turn_calls = [calls[key] for key in turn["calls"]]
        tokens = [_count_call_tokens(call, prefixes[call["prefix"]], count_tokens) for call in turn_calls]
        costs[dialogue_id].append(
            TurnCost(turn["result"].get("parsers", {}), [call["prefix"] for call in turn_calls], tokens)
        )
    return costs


def _count_call_tokens(call: dict[str, Any], prefix: dict[str, Any], count_tokens: TokenCounter) -> dict[str, int]:
    counts = {
        "system_prompt": sum(count_tokens(_get_text(message)) for message in prefix["messages"]),
        "response_schema": sum(
            count_tokens(to_json(prefix[key])) for key in ("response_format", "tools") if key in prefix
        ),
        "messages": sum(count_tokens(_get_text(message)) for message in call["messages"]),
    }
    prompt_count, response_count = sum(counts.values()), count_tokens(call["reply"])
    return counts | {"prompt": prompt_count, "response": response_count, "total": prompt_count + response_count}


def _get_text(message: dict[str, Any]) -> str:
    content = message["content"] or ""
    text = content if isinstance(content, str) else "".join(block.get("text", "") for block in content)
    return text + "".join(call["function"]["arguments"] for call in message.get("tool_calls", ()))


def count_dialogue_tokens(turns: list[TurnCost]) -> MetricCounts:
    """Return the totals of one dialogue over its turn count, so that each metric is a mean per turn."""
    totals = sum((Counter(tokens, calls=1) for turn in turns for tokens in turn.call_tokens), Counter())
    return {(name,): (totals[name], len(turns)) for name in ("calls", *_TOKEN_CATEGORIES)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", nargs="+", type=Path, help="run directories")
    parser.add_argument("--tokenizer", default=DEFAULT_TOKENIZER, help="a Hugging Face name or a tokenizer.json")
    arguments = parser.parse_args()
    count_tokens = create_token_counter(arguments.tokenizer)
    for directory in arguments.runs:
        dialogues = [turns for _, turns in sorted(read_turn_costs(directory, count_tokens).items())]
        estimates = compute_estimates(resample_metrics(list(map(count_dialogue_tokens, dialogues))))
        means = {name: round(estimate.value, 2) for (name,), estimate in estimates.items()}
        intervals = {name: [round(low, 2), round(high, 2)] for (name,), (_, low, high) in estimates.items()}
        header = {"run": str(directory), "tokenizer": arguments.tokenizer, "turns": sum(map(len, dialogues))}
        print(json.dumps(header | means | {"intervals": intervals}))


if __name__ == "__main__":
    main()
