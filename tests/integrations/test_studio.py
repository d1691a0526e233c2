"""`langgraph dev` serves langgraph.json with no key and no model."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

ROOT = Path(__file__).parents[2]
OFFLINE = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}
PIPELINE_NODES = {
    "serialize_context",
    "parse_system",
    "update_from_system",
    "filter_system",
    "parse_user",
    "update_from_user",
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    command = shutil.which("langgraph", path=Path(sys.executable).parent) or pytest.skip("needs the studio extra")
    directory = tmp_path_factory.mktemp("studio")  # away from a developer's .env and saved threads
    for name in ("parsingdst", "examples"):
        (directory / name).symlink_to(ROOT / name)
    shutil.copy(ROOT / "langgraph.json", directory)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PARSINGDST", "LANG", "OPENAI"))}
    arguments = [command, "dev", "--no-browser", "--no-reload", "--port", str(port)]
    log = directory / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(arguments, cwd=directory, env=env | OFFLINE, stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not is_listening(port):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            with get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None) as connected:
                yield connected
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_studio_draws_each_graph_with_its_input_schema(client):
    served = {assistant["graph_id"]: assistant["assistant_id"] for assistant in client.assistants.search()}
    assert served.keys() == {"default", "paper", "agent"}
    for name in ("default", "paper"):
        assert {node["id"] for node in client.assistants.get_graph(served[name])["nodes"]} >= PIPELINE_NODES
        input_schema = client.assistants.get_schemas(served[name])["input_schema"]
        assert all(
            {"type": "string"} in input_schema["properties"][field]["anyOf"] for field in ("user", "system", "now")
        )
        assert not input_schema.get("required")
    assert "tools" in {node["id"] for node in client.assistants.get_graph(served["agent"])["nodes"]}
    assert client.assistants.get_schemas(served["agent"])["input_schema"]["required"] == ["messages"]


def test_studio_runs_default_on_the_embedded_parser(client):
    thread = client.threads.create()["thread_id"]
    client.runs.wait(thread, "default", input={"user": "I need a guest house in the north."})
    result = client.runs.wait(thread, "default", input={"system": "How many people?", "user": "For 3 people, please."})
    assert result["dialogue_turn"]["turn"] == 1
    assert result["dialogue_state"]["hotel"].items() >= {"area": "north", "people": 3}.items()


def test_studio_queues_concurrent_messages(client):
    thread = client.threads.create()["thread_id"]
    inputs = [{"user": "", "user_acts": {"request": {"hotel": slots}}} for slots in ({"stars": 4}, {"stay": 2})]
    runs = [client.runs.create(thread, "default", input=item, multitask_strategy="enqueue") for item in inputs]
    assert client.runs.join(thread, runs[-1]["run_id"])["dialogue_state"] == {"hotel": {"stars": 4, "stay": 2}}


@pytest.mark.parametrize(("name", "run_input"), [("paper", {"user": "Hello."}), ("agent", {"messages": ["Hello."]})])
def test_studio_reports_a_missing_model(client, name, run_input):
    with pytest.raises(Exception, match=r"needs a chat model.*PARSINGDST_MODEL"):
        client.runs.wait(None, name, input=run_input)
