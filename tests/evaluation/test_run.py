import json

import pytest

from parsingdst.evaluation import run_directory
from parsingdst.prompts import default as prompts
from tests.evaluation.helpers import build_user_message
from tests.mock_server import Failure


@pytest.mark.parametrize(
    ("pipeline", "calls"),
    [
        ("default", 10),
        ("paper", 10),
        ("paper-no-filter", 10),
        ("paper-no-framework", 6),
        ("ic-dst", 6),
        ("one-call", 6),
    ],
)
def test_evaluate_scores_and_counts_calls_of_every_pipeline(case, server, pipeline, calls):
    result = case.evaluate("--pipeline", pipeline)
    assert (result.status, result.json["turns"], result.json["jga"], len(server.requests)) == (0, 6, 1, calls)
    assert result.json["per_turn"]["calls"] == calls / 6
    assert result.json["per_turn"]["prompt_tokens"] == pytest.approx(100 * calls / 6)
    assert result.json == json.loads((case.directory / "run/scores.json").read_text())
    assert result.json == case.cli("score", case.directory / "run", "--json").json


def test_evaluate_predictions_equal_track_output(case):
    case.evaluate()
    schema = case.directory / "camp.yaml"
    tracked = case.cli("track", case.directory / "camp.jsonl", "--schema", schema, "--base-url", case.url, "--json")
    assert case.read_lines("predictions.jsonl") == list(map(json.loads, tracked.out.splitlines()))


def test_evaluate_records_every_request(case, server):
    case.evaluate("--concurrency", 1)
    lines = case.read_lines("calls.jsonl")
    prefixes = {line["prefix"]: line for line in lines if "call" not in line}
    calls = [line for line in lines if "call" in line]
    assert len(prefixes) == 2
    for call, request in zip(calls, server.requests, strict=True):
        assert prefixes[call["prefix"]]["messages"] + call["messages"] == request["messages"]
        assert prefixes[call["prefix"]]["response_format"] == request["response_format"]
        assert json.loads(call["reply"]) == case.respond(request)


@pytest.mark.parametrize("pipeline", ["default", "paper", "ic-dst", "one-call"])
def test_evaluate_sends_no_gold_state_to_model(case, server, pipeline):
    def capture_requests(gold, *arguments):
        case.write_dialogues(
            [{"messages": [build_user_message("2 nights", gold), build_user_message("3 nights", gold)]}]
        )
        server.requests.clear()
        case.evaluate("--pipeline", pipeline, *arguments, out=f"{min(gold)}{len(arguments)}")
        return json.dumps(server.requests)

    assert capture_requests({"pitch": {"nights": 29}}) == capture_requests({"canoe": {"seats": 17}})
    narrowed = capture_requests({"pitch": {"nights": 29}}, "--gold-domains")
    assert "pitch" in narrowed and "canoe" not in narrowed and "29" not in narrowed


@pytest.mark.parametrize("change", ["pipeline", "model", "limit", "gold-domains", "schema", "dialogues", "prompts"])
def test_evaluate_rejects_directory_with_other_settings(case, server, monkeypatch, change):
    case.evaluate()
    before = case.read_lines("predictions.jsonl"), len(server.requests)
    if change == "schema":
        (path := case.directory / "camp.yaml").write_text(path.read_text().replace("30", "31"))
    if change == "dialogues":
        (path := case.directory / "camp.jsonl").write_text(path.read_text().replace("else", "more"))
    if change == "prompts":
        monkeypatch.setattr(prompts, "render_system_prompt", lambda *arguments: "Be brief.")
    arguments = {"pipeline": ["paper"], "model": ["other"], "limit": [1], "gold-domains": []}
    result = case.evaluate(*([f"--{change}", *arguments[change]] if change in arguments else []))
    assert result.status == 1 and f"{change} was" in result.err and result.err.count("\n") == 1
    assert (case.read_lines("predictions.jsonl"), len(server.requests)) == before


def test_evaluate_rescores_finished_run_without_calls(case, server):
    first = case.evaluate().json
    again = case.evaluate("--protocol", "exact", "--concurrency", 1, "--timeout", 5).json
    assert len(server.requests) == 10 and again["per_turn"] == first["per_turn"]
    assert "protocol:exact" in again["signature"]


def test_evaluate_reuses_directory_without_results(case, server):
    server.script(Failure(404))
    assert case.evaluate("--model", "misspelt").status == 1
    server.answer = case.respond
    assert case.evaluate().status == 0


def test_evaluate_rejects_foreign_locked_and_newer_directories(case):
    assert "not a run directory" in case.evaluate(out=".").err
    with run_directory.lock_directory(case.directory / "run"):
        assert "another run is using" in case.evaluate().err
    case.evaluate()
    (manifest := case.directory / "run/run.json").write_text(manifest.read_text().replace('"format": 1', '"format": 2'))
    assert "format 2" in case.evaluate().err
