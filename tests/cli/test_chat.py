import json

import pytest

from parsingdst.testing import acts

EXTENSIONS = """
from parsingdst import ActDefinition, Module, Parser, UserActs
from parsingdst.graph.pipelines import build_default_pipeline


class NorthParser(Parser):
    def parse(self, utterance):
        return UserActs(request={"hotel": {"area": "north"}})


parser = NorthParser()
modules = [Module(lambda turn: {"state": turn.state | {"taxi": {"leaveat": "9pm"}}}, "update_from_user", name="taxi")]
ignore_set = ActDefinition("set", "values", "states a wish", lambda turn, acts, schema: turn)


def build_pipeline(schema, model):
    return build_default_pipeline(schema, model, rules=[ignore_set])
"""


@pytest.fixture
def extensions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "extensions.py").write_text(EXTENSIONS)
    (tmp_path / "broken.py").write_text("1 / 0")


@pytest.mark.parametrize(
    ("arguments", "expected_state"),
    [
        ([], {"hotel": {"area": "north"}}),
        (["--module", "extensions.py:modules"], {"hotel": {"area": "north"}, "taxi": {"leaveat": "21:00"}}),
        (["--rules", "extensions.py:ignore_set"], {}),
        (["--pipeline", "extensions.py:build_pipeline"], {}),
    ],
)
def test_chat_loads_extensions_by_reference(cli, extensions, arguments, expected_state):
    assert (
        cli("chat", "--json", "--model", "extensions.py:parser", *arguments, stdin="Hi").json["state"] == expected_state
    )


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("extensions.py:module", "did you mean 'modules'"),
        ("absent.py:modules", "no such file"),
        ("extensions.py", "of the form file.py:name"),
        ("broken.py:modules", "ZeroDivisionError"),
        ("extensions.py:parser", "got NorthParser"),
    ],
)
def test_chat_reports_invalid_reference_in_one_line(cli, extensions, reference, message):
    result = cli("chat", "--module", reference)
    assert (result.status, len(result.err.splitlines())) == (1, 1)
    assert message in result.err


def test_chat_passes_cascade_and_api_key(cli, server):
    server.script(acts("set hotel.area north"))
    arguments = "--base-url", server.url, "--api-key", "k", "--cascade", "--cascade-threshold", 0.5
    result = cli(
        "chat", "--json", *arguments, stdin="Ich suche ein Hotel im Norden der Stadt, bitte.\n/reset\n/quit\nNot read."
    )
    assert json.loads(result.out)["state"] == {"hotel": {"area": "north"}}
    assert server.request_headers[0]["Authorization"] == "Bearer k"


def test_graph_command_draws_both_parsers_of_cascade(cli):
    assert "parse_user -. &nbsp;unsure&nbsp; .-> reparse_user;" in cli("graph", "--cascade").out


def test_chat_tracks_both_speakers_and_resets(cli, server):
    server.script(acts("offer hotel.name Elm Lodge"), acts("accept hotel.name"), acts())
    result = cli("chat", "--base-url", server.url, "--json", stdin="a: Try Elm Lodge.\nYes.\n/reset\nHello.\n")
    assert [json.loads(line)["state"] for line in result.out.splitlines()] == [{"hotel": {"name": "Elm Lodge"}}, {}]


@pytest.mark.parametrize("arguments", [[], ["--json"]])
def test_chat_masks_sensitive_values(cli, server, tmp_path, arguments):
    (tmp_path / "schema.yaml").write_text("domains: {login: {slots: {pin: {sensitive: true}}}}")
    server.script(acts("set login.pin 4821"))
    result = cli(
        "chat", "--schema", tmp_path / "schema.yaml", "--base-url", server.url, *arguments, stdin="It is 4821."
    )
    assert ("***" in result.out, "4821" in result.out) == (True, False)
