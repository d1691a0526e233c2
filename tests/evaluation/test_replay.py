import json

import pytest

from tests.mock_server import Failure


def test_replay_reproduces_run_without_model(case, server):
    server.answer = lambda request: Failure(500) if "0.1:" in str(request) else case.respond(request)
    first = case.evaluate()
    server.requests.clear()
    again = case.evaluate("--acts", case.directory / "run/acts.jsonl", out="replay")
    assert not server.requests and again.json["failed_turns"] == first.json["failed_turns"] == 1
    replayed, recorded = (case.read_lines("predictions.jsonl", name) for name in ("replay", "run"))
    assert [line | {"parsers": None} for line in replayed] == [line | {"parsers": None} for line in recorded]


@pytest.mark.parametrize(
    ("line", "arguments", "message"),
    [
        ({"id": "camp-0", "turn": 0}, [], "no acts for turn 1 of camp-0"),
        ({"id": "camp-0", "turn": 0, "user": {"wish": {}}}, [], "line 1: wish: Extra inputs"),
        ({"id": "camp-0", "turn": 0, "state": {}}, [], "line 1: not a line of acts"),
        ({}, ["--pipeline", "ic-dst"], "ic-dst has no acts"),
    ],
)
def test_read_acts_rejects_invalid_lines(case, line, arguments, message):
    (acts := case.directory / "acts.jsonl").write_text(json.dumps(line))
    result = case.evaluate("--acts", acts, *arguments)
    assert result.status == 1 and message in result.err


def test_replay_default_halves_errors_of_paper(data, cli, tmp_path):
    dev = data / "multiwoz/2.4"
    for name in ("paper", "default"):
        arguments = ["--acts", dev / "dev100.acts.jsonl", "--pipeline", name, "--out", tmp_path / name]
        table = cli("evaluate", dev / "dev100.json.gz", *arguments).out
        assert "Published zero-shot, 2.4" in table and "65.63" in table
    comparison = cli("compare", tmp_path / "paper", tmp_path / "default", "--json").json
    assert comparison["second"]["jga"] >= 0.77 and comparison["error_ratio"] <= 0.5
