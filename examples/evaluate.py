"""Evaluate two pipelines on four synthetic dialogues, and compare them. Recorded acts replace the model.

    python examples/evaluate.py runs

To use a model, omit `acts` and pass `ModelChoice("provider:model")` to `System`.
"""

import json
import sys
from pathlib import Path

from parsingdst import Schema
from parsingdst.evaluation.protocols import load_protocol
from parsingdst.evaluation.run import evaluate
from parsingdst.evaluation.scores import compare
from parsingdst.evaluation.selection import Selection
from parsingdst.evaluation.system import System

NAME, NUMBER, TIME = {"entity": True}, {"type": "integer"}, {"type": "time"}
SLOTS = {
    "cabin": {"name": NAME, "guests": NUMBER, "nights": NUMBER},
    "ferry": {"island": NAME, "time": TIME, "bikes": NUMBER},
    "dinner": {"place": NAME, "guests": NUMBER, "time": TIME},
}

# For each dialogue, its domain and turns: what the assistant said and proposed, what the user said, the user's act,
# and the change in the gold state. Two acts are wrong, to show errors in the report.
DIALOGUES = {
    "weekend": ("cabin", [
        (None, {}, "A cabin for four, please.", "request", {"guests": 4}, {"guests": 4}),
        ("Heron Hut is free.", {"name": "Heron Hut"}, "Has it a sauna?", "ask", ["sauna"], {}),
        ("No, but Otter Lodge has.", {"name": "Otter Lodge"}, "Book it.", "accept", ["name"], {"name": "Otter Lodge"}),
        ("For how long?", {}, "Friday to Sunday.", "request", {"nights": 3}, {"nights": 2}),
    ]),
    "day-trip": ("ferry", [
        (None, {}, "Two bikes to Skarn.", "request", {"island": "Skarn", "bikes": 2}, {"island": "Skarn", "bikes": 2}),
        ("There is a boat at 9:15.", {"time": "9:15"}, "That suits us.", "accept", ["time"], {"time": "09:15"}),
        ("Anything else?", {}, "Make it three bikes.", "request", {"bikes": 3}, {"bikes": 3}),
    ]),
    "birthday": ("dinner", [
        (None, {}, "A table for six at 7pm.", "request", {"guests": 6, "time": "7pm"}, {"guests": 6, "time": "19:00"}),
        ("Salt Barn has one.", {"place": "Salt Barn"}, "Is it loud?", "accept", ["place"], {}),
        ("Not very.", {}, "Then we'll take it.", "accept", ["place"], {"place": "Salt Barn"}),
    ]),
    "late-boat": ("ferry", [
        (None, {}, "I need to get to Holm tonight.", "request", {"island": "Holm"}, {"island": "Holm"}),
        ("The 21:40 calls at Skarn.", {"island": "Skarn"}, "Is there a cafe on board?", "ask", ["cafe"], {}),
        ("There is.", {}, "Good, the 21:40 then.", "request", {"time": "21:40"}, {"time": "21:40"}),
    ]),
}  # fmt: skip


def write_data(directory: Path) -> None:
    """Write the dialogues as a chat log with gold states, and their acts."""
    logs, acts = [], []
    for name, (domain, turns) in DIALOGUES.items():
        messages, gold = [], {}
        for index, (assistant, proposed, user, act, payload, gold_change) in enumerate(turns):
            gold = gold | gold_change
            messages += [{"role": "assistant", "content": assistant}] if assistant else []
            messages += [{"role": "user", "content": user, "state": {domain: gold}}]
            system = {"info": {domain: proposed}} if proposed else {}
            acts.append({"id": name, "turn": index, "system": system, "user": {act: {domain: payload}}})
        logs.append({"id": name, "messages": messages})
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "islands.jsonl").write_text("\n".join(map(json.dumps, logs)))
    (directory / "acts.jsonl").write_text("\n".join(map(json.dumps, acts)))


def main(directory: Path) -> None:
    write_data(directory)
    schema = Schema.load({"name": "islands", "domains": {name: {"slots": slots} for name, slots in SLOTS.items()}})
    runs = []
    for pipeline in ("paper", "default"):
        system = System(schema, pipeline=pipeline, acts=directory / "acts.jsonl")
        scores = evaluate(system, Selection(directory / "islands.jsonl"), directory / pipeline)
        print(f"{pipeline}: whole-state JGA {scores.as_json()['jga']:.0%}; see {directory / pipeline / 'report.html'}")
        runs.append(scores.predictions)
    difference = compare(*runs, load_protocol("clean")).difference["jga",]
    print(
        f"default minus paper: {difference.value:+.0%} (95% interval {difference.low:+.0%} to {difference.high:+.0%})"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "runs"))
