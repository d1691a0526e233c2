import json

import pytest

from benchmarks import cases
from benchmarks.count_tokens import TurnCost
from benchmarks.peers import LatencyModel, count_run, format_tables
from parsingdst.prompts.render import to_json
from tests.evaluation.helpers import build_user_message


def test_count_run_counts_messages_and_response_schema(case, server):
    case.evaluate()
    sent = [message["content"] for request in server.requests for message in request["messages"]]
    sent += [to_json(request["response_format"]) for request in server.requests]
    counts = count_run(case.directory / "run", len, LatencyModel(1, float("inf"), float("inf"))).values()
    totals = {name: sum(dialogue[name,][0] for dialogue in counts) for name in ("prompt", "wait", "prepared_wait")}
    assert totals == {"prompt": len("".join(sent)), "wait": 10, "prepared_wait": 6}


@pytest.mark.parametrize(
    ("parsers", "prefixes", "waits"),
    [
        ({"system": "embedded", "user": "embedded"}, [], (0.5, 0.25)),
        ({"system": "embedded", "user": "chat"}, ["user"], (4.5, 4.25)),
        ({"system": "chat", "user": "embedded"}, ["system", "system"], (8.5, 0.25)),
        ({"user": "chat"}, ["user"], (4.25, 4.25)),
    ],
)
def test_latency_model_adds_calls_and_embedded_parses(parsers, prefixes, waits):
    turn = TurnCost(parsers, prefixes, [{"prompt": 100, "response": 20}] * len(prefixes))
    assert LatencyModel(1, 100, 10, 0.25).compute_waits(turn, uses_embedded_parser=True) == waits


def test_format_tables_pairs_runs_with_the_first(case):
    names = ("ic-dst", "default")
    for name in names:
        case.evaluate("--pipeline", name, out=name)
    latency = LatencyModel(1, float("inf"), float("inf"))
    last_row = format_tables({name: count_run(case.directory / name, len, latency) for name in names}).splitlines()[-1]
    assert last_row.startswith("| default | +0.0 |") and last_row.endswith("| 1.67 |")


@pytest.fixture
def run_cases(case, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(cases, "create_token_counter", lambda name: len)
        cases.main([str(case.directory), "--out", str(case.directory / "runs"), "--base-url", case.url, *arguments])
        return capsys.readouterr().out

    return run


def test_cases_pools_schemas_and_separates_long_dialogues(case, run_cases):
    (case.directory / "long.yaml").write_text((case.directory / "camp.yaml").read_text())
    messages = [build_user_message("2 nights", {"pitch": {"nights": 2 + (index >= 17)}}) for index in range(34)]
    (case.directory / "long.jsonl").write_text(json.dumps({"id": "camp-0", "messages": messages}))
    pooled, long = run_cases("--pipeline", "ic-dst").split("Over 30 user messages")
    assert "3 dialogues, 40 scored turns" in pooled and "| runs | 57.5 (" in pooled
    assert "1 dialogues, 34 scored turns" in long and "| runs | 50.0 |" in long


def test_trustcall_patches_records_and_resumes_on_cached_calls(case, server, run_cases):
    pytest.importorskip("trustcall")
    fields = {"size": {"type": "integer"}}
    slots = {
        "tents": {"type": "record", "multiple": True, "slots": fields},
        "nights": {"type": "integer", "range": True},
    }
    (case.directory / "camp.yaml").write_text(json.dumps({"domains": {"pitch": {"slots": slots}}}))
    first = {"tents": [{"size": 2}]}
    second = {"tents": [{"size": 2}, {"size": 4}], "nights": {"min": 3}}
    case.write_dialogues([{"messages": [build_user_message("Hi.", {"pitch": state}) for state in (first, second)]}])
    patches = [
        {"/pitch/tents": [{"size": 2}]},
        {"/pitch/tents/-": {"size": 4}, "/pitch/nights": {"min": 3}},
    ]
    server.script(
        *(
            {
                "json_doc_id": "State",
                "planned_edits": "Add.",
                "patches": [{"op": "add", "path": path, "value": value} for path, value in patch.items()],
            }
            for patch in patches
        )
    )
    for _ in range(2):
        output = run_cases("--pipeline", "trustcall")
        assert "| runs | 100.0 |" in output and "| runs | 1.00 |" in output and len(server.requests) == 2
    [counts] = count_run(case.directory / "runs", len, LatencyModel()).values()
    assert counts["response_schema",][0] == sum(len(to_json(request["tools"])) for request in server.requests)
    assert counts["messages",][0] >= sum(len(request["messages"][-1]["content"]) for request in server.requests)
