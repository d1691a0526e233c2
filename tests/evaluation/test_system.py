import pytest

from parsingdst import Module, Schema, SystemActs, UserActs
from parsingdst.evaluation.run import evaluate
from parsingdst.evaluation.selection import Selection
from parsingdst.evaluation.system import System
from parsingdst.parsers.base import Parser
from parsingdst.parsers.choice import ModelChoice


def test_system_with_changed_module_reruns_on_cached_calls(case, server):
    def compute_jga(function):
        system = System(
            Schema.load(case.directory / "camp.yaml"),
            ModelChoice("m", case.url),
            modules=[Module(function, after="update_from_user")],
        )
        return evaluate(system, Selection(case.directory / "camp.jsonl"), case.directory / "run").as_json()["jga"]

    assert compute_jga(lambda turn: None) == 1
    assert compute_jga(lambda turn: {"state": {}} if turn.turn == 2 else None) == 4 / 6
    assert len(server.requests) == 10


def test_system_with_custom_parser_makes_no_calls(case):
    class Counting(Parser):
        def parse(self, utterance):
            if utterance.speaker == "system":
                return SystemActs()
            return UserActs(request={"pitch": {"nights": utterance.text.split()[1]}})

    system = System(Schema.load(case.directory / "camp.yaml"), ModelChoice(Counting()))
    scores = evaluate(system, Selection(case.directory / "camp.jsonl"), case.directory / "run").as_json()
    assert (scores["jga"], scores["per_turn"]["calls"]) == (1, 0) and "model:Counting" in scores["signature"]


def test_system_gold_domains_restricts_sgd_schema(data, cli, server, tmp_path):
    dev = data / "sgd/dev"
    arguments = ["--schema", dev / "schema.json", "--gold-domains", "--limit", 1, "--base-url", server.url, "--json"]
    scores = cli("evaluate", dev / "dialogues_001.json.gz", "--out", tmp_path, *arguments).json
    assert scores["domain_jga"] == scores["always_empty"]["domain_jga"] == {"Restaurants_2": 0}
    assert "Restaurants_2" in str(server.requests) and "Flights_3" not in str(server.requests)


def test_system_counts_and_caches_calls_of_parser_factory(case, server):
    class TwoModelParser(Parser):
        def __init__(self, clients):
            self.clients = clients

        def parse(self, utterance):
            if utterance.speaker == "system":
                return SystemActs()
            responses = [client.invoke_model("Count nights.", utterance.text) for client in self.clients]
            assert responses[0] == "unsure"
            return UserActs(request={"pitch": {"nights": [responses[1]]}})

    def create_parser(schema, create_client):
        return TwoModelParser([create_client("small"), create_client("large")])

    server.answer = lambda request: (
        "unsure" if request["model"] == "small" else request["messages"][-1]["content"].split()[1]
    )
    system = System(Schema.load(case.directory / "camp.yaml"), ModelChoice(create_parser, case.url))
    for _ in range(2):
        scores = evaluate(system, Selection(case.directory / "camp.jsonl"), case.directory / "run").as_json()
        assert (scores["jga"], scores["per_turn"]["calls"], len(server.requests)) == (1, 2, 12)


EXTENSIONS = """
from dataclasses import replace

from parsingdst import Module
from parsingdst.dialogue.rules.user import merge_user_acts
from parsingdst.evaluation.baselines import build_ic_dst_pipeline as pipeline

clear_state = Module(lambda turn: {"state": {}}, after="update_from_user", name="clear_state")
ignore_set = [replace(act, apply_act=lambda turn, *_: turn) for act in merge_user_acts(()) if act.name == "set"]
"""


@pytest.mark.parametrize(
    ("option", "name", "jga"),
    [("--pipeline", "pipeline", 1), ("--module", "clear_state", 0), ("--rules", "ignore_set", 0)],
)
def test_system_loads_extensions_by_reference(case, option, name, jga):
    (path := case.directory / "extensions.py").write_text(EXTENSIONS)
    scores = case.evaluate(option, f"{path}:{name}").json
    assert scores["jga"] == jga and f":extensions.py:{name}|" in scores["signature"]
