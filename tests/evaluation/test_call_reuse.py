from tests.mock_server import Failure


def test_reuse_calls_sends_only_new_requests(case, server):
    case.evaluate("--limit", 1, out="first")
    server.requests.clear()
    reused = case.evaluate("--reuse-calls", case.directory / "first").json
    assert len(server.requests) == 5
    fresh = case.evaluate(out="fresh").json
    assert (reused["jga"], reused["per_turn"]["calls"]) == (1, fresh["per_turn"]["calls"])
    assert reused["per_turn"]["prompt_tokens"] == fresh["per_turn"]["prompt_tokens"]


def test_reuse_calls_serves_cascade_from_default_run(case, server):
    case.evaluate(out="default")
    server.script(Failure(401))
    result = case.evaluate("--cascade", "--cascade-threshold", 1, "--reuse-calls", case.directory / "default")
    assert (result.status, result.json["jga"]) == (0, 1) and "cascade:1.0" in result.json["signature"]
    assert sum(result.json["parsers"]["user"].values()) == 6


def test_reuse_calls_skips_responses_that_failed_a_turn(case, server):
    server.answer = lambda request: "No JSON." if "1.2:" in str(request) else case.respond(request)
    assert case.evaluate(out="first").json["failed_turns"] == 1
    server.answer = case.respond
    server.requests.clear()
    assert case.evaluate("--reuse-calls", case.directory / "first").json["jga"] == 1
    assert len(server.requests) == 1


def test_reuse_calls_rejects_run_of_other_model(case):
    case.evaluate(out="first")
    result = case.evaluate("--model", "other", "--reuse-calls", case.directory / "first")
    assert result.status == 1 and "its model is 'm', and this run's is 'other'" in result.err
