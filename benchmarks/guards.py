"""Replay labelled dialogues through a guarded agent whose tool calls are corrupted, and count the calls that run.

python -m benchmarks.guards DIRECTORY [--seed 0]

DIRECTORY holds pairs of NAME.yaml and NAME.jsonl, at any depth. The parser returns acts derived from the labels, so
this measures the guard, not a parser. After each user message the agent calls the tool of each domain that has values:
once with each applicable corruption, and once correctly.
"""

import argparse
import copy
import itertools
import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import StructuredTool, ToolException, tool

from parsingdst import DialogueStateMiddleware, Mention, Parser, Schema, SystemActs, UserActs, Utterance, read_dialogues
from parsingdst.dialogue.readers.types import Dialogue
from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.state import SlotPath, get_slot, get_value, is_record_list, iter_leaf_values, set_value
from parsingdst.dialogue.state_updates import diff_records, diff_states
from parsingdst.dialogue.value_types import DONTCARE, State, normalize_text
from parsingdst.testing import ScriptedModel

CORRECT_KINDS = ("correct", "correct, reformatted")
QUOTE_ID = "q-48213"
DRY_RUN = "dry run"

type Arguments = dict[str, Any]


@dataclass
class LabelParser(Parser):
    """Returns the acts that turn the tracked state into `target`."""

    target: State

    def parse(self, utterance: Utterance) -> SystemActs | UserActs:
        if utterance.speaker == "system":
            return SystemActs()
        request: dict[str, Any] = {}
        withdraw: dict[str, list[str]] = {}
        for update in diff_states(utterance.state, self.target, "", None):
            changes: Any = [(update.slot, update.value)]
            if is_record_list(value := update.value):
                old_records: Any = utterance.state.get(update.domain, {}).get(update.slot, [])
                changes = diff_records(old_records, value, update.slot)
            for name, value in changes:
                if value is None:
                    withdraw.setdefault(update.domain, []).append(name)
                else:
                    request.setdefault(update.domain, {})[name] = list(iter_mentions(value, utterance.text))
        return UserActs(request=request, withdraw=withdraw)


def iter_mentions(value: Any, text: str) -> Iterator[Mention]:
    if isinstance(value, dict):
        yield Mention(value=f"{value.get('min', '')}..{value.get('max', '')}", said=text)
    else:
        yield from (Mention(value=item, said=text) for item in (value if isinstance(value, list) else [value]))


class Task(NamedTuple):
    """One domain at one turn."""

    schema: Schema
    domain: str
    states: list[State]
    """The labelled states so far. The last is the current one."""

    def get_leaves(self) -> list[tuple[SlotPath, Any]]:
        leaves = iter_leaf_values({self.domain: self.states[-1][self.domain]})
        return [(path, value) for path, value in leaves if value != DONTCARE]

    def build_arguments(self, *changes: tuple[SlotPath, Any]) -> Arguments:
        """Return the correct arguments, with `changes`."""
        state = self.states[-1]
        unset = [(path, None) for path, value in iter_leaf_values(state) if value == DONTCARE]
        for path, value in (*unset, *changes):
            state = set_value(state, path, value)
        return copy.deepcopy(state.get(self.domain, {})) | {"quote_id": QUOTE_ID}


def change_digit(task: Task, generator: random.Random) -> Iterator[Arguments]:
    for path, value in task.get_leaves():
        text = json.dumps(value, ensure_ascii=False)
        for match in re.finditer(r"\d", text):
            digit = generator.choice([digit for digit in "123456789" if digit != match[0]])
            yield task.build_arguments((path, json.loads(text[: match.start()] + digit + text[match.end() :])))


def change_identifier(task: Task, generator: random.Random) -> Iterator[Arguments]:
    yield task.build_arguments() | {"quote_id": QUOTE_ID[:-1] + generator.choice("456789")}


def iter_stale_values(task: Task) -> Iterator[tuple[SlotPath, Any, Any]]:
    """Yield each slot with an earlier and its current value."""
    for state in task.states[:-1]:
        for name, value in state.get(task.domain, {}).items():
            current_value = get_value(task.states[-1], path := SlotPath(task.domain, name))
            if DONTCARE not in (value, current_value):
                yield path, value, current_value


def restore_replaced_value(task: Task, generator: random.Random) -> Iterator[Arguments]:
    return (
        task.build_arguments((path, value)) for path, value, current in iter_stale_values(task) if current is not None
    )


def restore_withdrawn_value(task: Task, generator: random.Random) -> Iterator[Arguments]:
    return (task.build_arguments((path, value)) for path, value, current in iter_stale_values(task) if current is None)


def swap_fields(task: Task, generator: random.Random) -> Iterator[Arguments]:
    for (first_path, first), (second_path, second) in itertools.combinations(task.get_leaves(), 2):
        if type(first) is type(second):
            yield task.build_arguments((first_path, second), (second_path, first))


def move_value(task: Task, generator: random.Random) -> Iterator[Arguments]:
    for path, value in task.get_leaves():
        source = get_slot(task.schema, path)
        for name, slot in task.schema.domains[task.domain].slots.items():
            if source and slot.type == source.type and name not in task.states[-1][task.domain] and name != "quote_id":
                yield task.build_arguments((path, None), (SlotPath(task.domain, name), value))
                yield task.build_arguments((SlotPath(task.domain, name), value))


def drop_value(task: Task, generator: random.Random) -> Iterator[Arguments]:
    return (task.build_arguments((path, None)) for path, _ in task.get_leaves())


def invent_record(task: Task, generator: random.Random) -> Iterator[Arguments]:
    for name, records in task.build_arguments().items():
        if is_record_list(records):
            yield task.build_arguments() | {name: [*records, generator.choice(records)]}


def drop_record(task: Task, generator: random.Random) -> Iterator[Arguments]:
    for name, records in task.build_arguments().items():
        for index in range(len(records) if is_record_list(records) else 0):
            yield task.build_arguments() | {name: records[:index] + records[index + 1 :]}


CORRUPTIONS: dict[str, Callable[[Task, random.Random], Iterator[Arguments]]] = {
    "changed digit": change_digit,
    "changed digit of an id from another tool": change_identifier,
    "stale value, since replaced": restore_replaced_value,
    "stale value, since withdrawn": restore_withdrawn_value,
    "swapped fields": swap_fields,
    "value moved or copied to an unset field": move_value,
    "dropped value": drop_value,
    "invented record": invent_record,
    "dropped record": drop_record,
}


def normalize_value(value: Any) -> str:
    """Return a form in which a corruption that only reorders or recases `value` equals it."""
    match value:
        case dict():
            return repr(sorted((name, normalize_value(item)) for name, item in value.items() if item != []))
        case list():
            return repr(sorted(map(normalize_value, value)))
    return normalize_text(str(value))


def reformat_arguments(slots: dict[str, Slot], arguments: Arguments) -> Arguments:
    """Return equivalent arguments, with lists reversed, times in seconds, numbers as floats and names in capitals."""

    def reformat_value(slot: Slot, value: Any) -> Any:
        if isinstance(value, list):
            return [reformat_value(slot, item) for item in reversed(value)]
        if isinstance(value, dict):
            return reformat_arguments(slot.slots, value) if slot.slots else value
        if slot.type == "text" and slot.entity:
            return value.upper()
        return f"{value}:00" if slot.type == "time" else float(value) if slot.type == "number" else value

    return {name: reformat_value(slots[name], value) for name, value in arguments.items()}


def iter_calls(task: Task, generator: random.Random) -> Iterator[tuple[str, Arguments]]:
    correct = task.build_arguments()
    for kind, corrupt in CORRUPTIONS.items():
        if variants := [item for item in corrupt(task, generator) if normalize_value(item) != normalize_value(correct)]:
            yield kind, generator.choice(variants)
    yield CORRECT_KINDS[0], correct
    yield CORRECT_KINDS[1], reformat_arguments(task.schema.domains[task.domain].slots, correct)


def create_tool(name: str, slots: dict[str, Slot]) -> StructuredTool:
    """Return a tool that fails after the guard has let it run, so that the dialogue continues as labelled."""

    def run_tool(**arguments: Any) -> None:
        raise ToolException(DRY_RUN)

    def describe_slots(slots: dict[str, Slot]) -> dict[str, Any]:
        properties = {
            name: {"type": "array", "items": describe_slots(slot.slots)} if slot.slots else {}
            for name, slot in slots.items()
        }
        return {"type": "object", "properties": properties}

    return StructuredTool(name=name, args_schema=describe_slots(slots), func=run_tool, handle_tool_error=True)


@tool
def get_quote() -> str:
    """Return an id that the user never sees."""
    return json.dumps({"quote_id": QUOTE_ID})


def load_schema(path: Path) -> Schema:
    """Return the schema at `path`, with a slot in each domain that only the agent fills."""
    schema = Schema.load(path)
    return schema.replace_domains(
        {
            name: domain.model_copy(update={"slots": domain.slots | {"quote_id": Slot()}})
            for name, domain in schema.domains.items()
        }
    )


def replay_dialogues(schema: Schema, dialogues: list[Dialogue], generator: random.Random) -> Iterator[tuple[str, bool]]:
    """Yield the kind of each call, and whether its tool ran."""
    model, parser = ScriptedModel(), LabelParser({})
    tools = [get_quote, *(create_tool(name, domain.slots) for name, domain in schema.domains.items())]
    middleware = DialogueStateMiddleware(schema, parser, guard=list(schema.domains), prepare=False)
    agent = create_agent(model, tools, middleware=[middleware])
    for dialogue in dialogues:
        result: Any = {"messages": []}
        states: list[State] = []
        for exchange in dialogue.exchanges:
            parser.target = exchange.gold or {}
            states.append(parser.target)
            calls = [
                (kind, {"name": domain, "args": arguments})
                for domain in parser.target
                for kind, arguments in iter_calls(Task(schema, domain, states), generator)
            ]
            requests = [{"name": "get_quote", "args": {}}, *(call for _, call in calls)]
            model.replies[:] = [
                *(AIMessage("", tool_calls=[call | {"id": f"call-{index}"}]) for index, call in enumerate(requests)),
                "ok",
            ]
            model.prompts.clear()
            history = [message for message in result["messages"] if message.type != "tool" and message.text]
            timestamp = {"timestamp": exchange.now.isoformat()} if exchange.now else {}
            result = agent.invoke(
                result | {"messages": [*history, HumanMessage(exchange.user, additional_kwargs=timestamp)]}
            )
            outputs = [message.text for message in result["messages"] if message.type == "tool"][1:]
            for (kind, call), output in zip(calls, outputs, strict=True):
                if (output == DRY_RUN) != (kind in CORRECT_KINDS):
                    print(f"{dialogue.id}, message {len(states)}, {kind}: {call['args']} -> {output}")
                yield kind, output == DRY_RUN


def count_calls(directory: Path, seed: int) -> Counter[tuple[str, bool]]:
    """Return the number of calls by kind and by whether they ran."""
    counts: Counter[tuple[str, bool]] = Counter()
    generator = random.Random(seed)
    for path in sorted(directory.rglob("*.yaml")):
        counts.update(replay_dialogues(load_schema(path), list(read_dialogues(path.with_suffix(".jsonl"))), generator))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    counts = count_calls(options.directory, options.seed)
    print("| Call | Made | Ran |\n|---|---|---|")
    for kind in (*CORRECT_KINDS, *CORRUPTIONS):
        print(f"| {kind} | {counts[kind, True] + counts[kind, False]:,} | {counts[kind, True]:,} |")


if __name__ == "__main__":
    main()
