"""A small labelled data set, and a loopback model that parses it correctly."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from parsingdst.testing import acts

SCHEMA = """
name: camp
domains:
  pitch: {slots: {nights: {type: integer, max: 30}, from: {type: date}}}
  canoe: {slots: {seats: {type: integer}, notes: {multiple: true}}}
"""


def build_dialogue(number):
    """Turn t of dialogue n starts with "n.t" and requests 1 + n + t nights."""
    messages = []
    for turn in range(3):
        nights = 1 + number + turn
        messages += [
            {"role": "user", "content": f"{number}.{turn}: {nights} nights", "state": {"pitch": {"nights": nights}}},
            {"role": "assistant", "content": "Anything else?"},
        ]
    return {"id": f"camp-{number}", "messages": messages}


def return_gold_response(request):
    """Return the correct response, in the format of the pipeline that sent `request`."""
    system_prompt, user_prompt = (message["content"] for message in request["messages"])
    nights = re.findall(r"(\d+) nights", user_prompt)[-1:]
    if "CREATE TABLE" in system_prompt:
        return f"SELECT * FROM pitch WHERE nights = {nights[0]};"
    if "whole dialogue state" in system_prompt:
        return {"pitch": {"nights": nights[0], "from": None}, "canoe": None}
    if "response_format" in request:
        return acts(*(f"set pitch.nights {value}" for value in nights))
    return {"system": {}, "user": {"request": {"pitch": {"nights": nights}}}}


@dataclass
class EvaluationCase:
    directory: Path
    url: str
    cli: object
    respond = staticmethod(return_gold_response)

    def write_dialogues(self, dialogues):
        dialogues = map(build_dialogue, range(dialogues)) if isinstance(dialogues, int) else dialogues
        (self.directory / "camp.jsonl").write_text("\n".join(map(json.dumps, dialogues)))

    def build_arguments(self, *arguments, out="run"):
        paths = [self.directory / "camp.jsonl", "--schema", self.directory / "camp.yaml", "--out", self.directory / out]
        return [*map(str, ["evaluate", *paths, "--model", "m", "--base-url", self.url, *arguments])]

    def evaluate(self, *arguments, out="run"):
        return self.cli(*self.build_arguments("--json", *arguments, out=out))

    def read_lines(self, name, out="run"):
        return [json.loads(line) for line in (self.directory / out / name).read_text().splitlines()]


@pytest.fixture
def case(tmp_path, server, cli):
    """Two dialogues of three turns: ten calls under `default`."""
    server.answer = return_gold_response
    (tmp_path / "camp.yaml").write_text(SCHEMA)
    case = EvaluationCase(tmp_path, server.url, cli)
    case.write_dialogues(2)
    return case
