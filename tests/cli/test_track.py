import csv
import json
import signal
import subprocess
import sys
import threading
from datetime import date, datetime, time

import openpyxl
import pyarrow.parquet
import pytest

from parsingdst.testing import acts
from tests.batch import helpers
from tests.batch.helpers import SCHEMA, read_json_lines, write_chat_log
from tests.mock_server import HANG, Failure, Reply

NORTH = acts("set hotel.area north")
CARD = "4111 1111 1111 1111"
ORDER = (
    "name==1+1;guests=3;day=2027-03-05;pickup=19:30;gift=yes;budget=..40;tags=tea;items[1].item=bun;items[1].count=2"
)


@pytest.fixture
def write_log(tmp_path):
    return lambda *dialogues: write_chat_log(tmp_path / "log.jsonl", *dialogues)


@pytest.fixture
def order_options(tmp_path):
    """The options for `SCHEMA` with `AssignmentParser`."""
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    (tmp_path / "parser.py").write_text(f"from {helpers.__name__} import AssignmentParser\nparser = AssignmentParser()")
    return "--schema", tmp_path / "schema.json", "--model", f"{tmp_path / 'parser.py'}:parser"


def get_user_prompt(request):
    return json.dumps(request["messages"][-1]["content"])


def start_track(*arguments):
    command = [sys.executable, "-m", "parsingdst", "track", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_track_prints_changes_reasons_and_missing_slots(cli, write_log, server):
    server.script(acts("set hotel.area north", "set hotel.stars 9"))
    status, out, _ = cli("track", write_log("[bold]North[/] 9 :smile:\x1b[2J"), "--base-url", server.url)
    assert status == 0
    assert "[bold]North[/] 9 :smile:\\u001b[2J" in out
    assert "hotel.area = north  (user request)" in out
    assert "above the maximum of 5" in out
    assert "status  hotel: collecting" in out
    assert "missing  hotel: day, people, stay" in out


def test_track_prints_records_and_ranges(cli, write_log, order_options):
    out = cli("track", write_log(ORDER), *order_options).out
    assert "changed  order.items[1].count = 2" in out
    assert "order.items[1]: item=bun, count=2" in out
    assert "budget=..40" in out


def test_track_keeps_newline_in_id_on_one_line(cli, tmp_path, order_options):
    (tmp_path / "log.csv").write_text('chat_id,role,text\n"a\n  changed  x",user,hi\n"b\nparsingdst: ok",note,hi')
    _, out, err = cli("track", tmp_path / "log.csv", *order_options)
    assert out.startswith("── a\\n  changed  x\n")
    assert "\nparsingdst: ok" not in err


def test_track_runs_dialogues_concurrently_and_prints_in_order(cli, write_log, server):
    last_arrived = threading.Event()

    def answer_after_last(request):
        if "final" in get_user_prompt(request):
            last_arrived.set()
        return NORTH if last_arrived.wait(10) else "the dialogues ran one at a time"

    server.answer = answer_after_last
    status, out, _ = cli("track", write_log("first", "second", "final"), "--base-url", server.url, "--json")
    assert (status, [line["id"] for line in read_json_lines(out)]) == (0, ["d0", "d1", "d2"])


def test_track_stops_at_once_for_rejected_key(cli, write_log, server):
    server.answer = lambda request: HANG if "slow" in get_user_prompt(request) else Failure(401)
    status, out, err = cli("track", write_log("slow", *["x"] * 100), "--base-url", server.url, "--concurrency", 2)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert len(server.requests) <= 2


def test_track_reports_bad_record_and_refused_message_by_line(cli, write_log, server, tmp_path):
    path = write_log(["north", "forbidden"], "north")
    path.write_text(path.read_text() + "\n{broken")
    refusal = Reply(None, "content_filter")
    server.answer = lambda request: refusal if "forbidden" in get_user_prompt(request) else NORTH
    status, _, err = cli("track", path, "--base-url", server.url, "--out", tmp_path / "out.jsonl")
    rows = read_json_lines((tmp_path / "out.jsonl").read_text())
    assert [(row["status"], row["hotel.area"]) for row in rows] == [
        ("failed", None),
        ("ok", "north"),
        ("invalid", None),
    ]
    assert status == 1
    assert "line 1, message 2: " in rows[0]["error"]
    assert all(row["error"] in err for row in (rows[0], rows[2]))
    assert "1 turn failed, and 1 dialogue could not be read" in err


def test_track_writes_typed_parquet(cli, write_log, order_options, tmp_path):
    result = cli("track", write_log(ORDER, "guests=dontcare"), *order_options, "--out", tmp_path / "out.parquet")
    first, second = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert result == (0, "", "")
    assert {name.removeprefix("order."): value for name, value in first.items() if name.startswith("order.")} == {
        "name": "=1+1",
        "guests": 3,
        "day": date(2027, 3, 5),
        "pickup": time(19, 30),
        "gift": True,
        "budget": {"min": None, "max": 40.0},
        "tags": ["tea"],
        "items": [{"item": "bun", "count": 2}],
    }
    assert (second["order.guests"], second["dontcare"]) == (None, "order.guests")
    assert not list(tmp_path.glob("*.resume"))


def test_track_writes_text_as_text_for_spreadsheets(cli, write_log, order_options, tmp_path):
    for name in ("out.xlsx", "out.csv"):
        assert cli("track", write_log(ORDER), *order_options, "--out", tmp_path / name).status == 0
    header, row = openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert (cells["order.name"].value, cells["order.name"].data_type) == ("=1+1", "s")
    assert (cells["order.guests"].value, cells["order.day"].value) == (3, datetime(2027, 3, 5))
    [row] = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (row["order.name"], row["order.pickup"], json.loads(row["order.tags"])) == ("'=1+1", "19:30", ["tea"])


def test_track_writes_turn_rows_with_input_columns(cli, order_options, tmp_path):
    (tmp_path / "log.csv").write_text(
        "case_id,role,text,csat,zip,status\n7,user,guests=2,4,007,open\n7,user,gift=no,,,"
    )
    cli("track", tmp_path / "log.csv", *order_options, "--out", tmp_path / "out.jsonl", "--per", "turn")
    rows = read_json_lines((tmp_path / "out.jsonl").read_text())
    assert [(row["turn"], row["user"], row["order.gift"]) for row in rows] == [
        (0, "guests=2", None),
        (1, "gift=no", False),
    ]
    assert {(row["csat"], row["zip"], row["status"], row["input:status"]) for row in rows} == {(4, "007", "ok", "open")}


def test_track_writes_support_sample_as_table(cli, data, server, tmp_path):
    files = data / "files"
    options = "--schema", files / "support.yaml", "--base-url", server.url, "--out", tmp_path / "out.csv"
    assert cli("track", files / "support.csv", *options).status == 0
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [(row["channel"], row["csat"]) for row in rows] == [("web", "3")] * 15


@pytest.mark.parametrize(
    ("name", "expected"),
    [("out.pdf", "suffix must be"), ("log.jsonl", "input file"), ("a/b.csv", "existing directory")],
)
def test_track_rejects_output_path_before_any_call(cli, write_log, server, tmp_path, name, expected):
    status, _, err = cli("track", write_log("north"), "--base-url", server.url, "--out", tmp_path / name)
    assert (status, expected in err, server.requests) == (1, True, [])


def test_track_masks_sensitive_values_in_all_output(cli, server, tmp_path):
    schema = {"domains": {"pay": {"slots": {"card": {"sensitive": True, "pattern": "[0-9 ]{19}"}}}}}
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    rows = [("user", "It is 5500 12"), ("agent", "5500-12 is too short"), ("user", CARD), ("agent", f"Got {CARD}")]
    lines = (f"{role},{text},paid by {CARD}" for role, text in [*rows, ("user", "Thanks")])
    (tmp_path / "log.csv").write_text("\n".join(["role,text,summary", *lines]))
    server.script(acts("set pay.card 5500 12"), acts(), acts(f"set pay.card {CARD}"), acts())
    arguments = "track", tmp_path / "log.csv", "--schema", tmp_path / "schema.json", "--base-url", server.url
    (tmp_path / "out").mkdir()
    results = [cli(*arguments, "--out", tmp_path / "out/table.csv", "--per", "turn", "--json") for _ in range(2)]
    assert (results[0] == results[1], len(server.requests)) == (True, 5)
    assert read_json_lines(results[0].out)[-1]["state"] == {"pay": {"card": "***"}}
    server.script(acts("set pay.card 5500 12"), acts(), acts(f"set pay.card {CARD}"), acts())
    texts = [results[0].out, cli(*arguments).out]
    texts += [path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert "Thanks" in texts[1]
    assert not [text for text in texts if "4111 1" in text or "5500 12" in text or "5500-12" in text]


def test_track_repeats_only_failed_and_changed_turns(cli, write_log, server, tmp_path):
    options = "--base-url", server.url, "--out", tmp_path / "out.csv"
    server.answer = lambda request: "prose" if "flaky" in get_user_prompt(request) else NORTH
    assert cli("track", write_log("north", "flaky north", "old north"), *options).status == 1
    server.requests.clear()
    server.script(NORTH)
    assert cli("track", write_log("north", "flaky north", "fresh north"), *options).status == 0
    assert sorted("flaky" in get_user_prompt(request) for request in server.requests) == [False, True]


def test_track_resumes_after_kill_without_repeating_calls(cli, write_log, server, tmp_path):
    is_blocked = threading.Semaphore(0)

    def answer_first_requests(request):
        if "late" not in get_user_prompt(request):
            return NORTH
        is_blocked.release()
        return HANG

    server.answer = answer_first_requests
    arguments = (
        write_log(*[["north", "north", "late north"]] * 4),
        "--base-url",
        server.url,
        "--out",
        tmp_path / "o.csv",
    )
    with start_track(*arguments, "--workers", 2) as process:
        assert all(is_blocked.acquire(timeout=120) for _ in range(4))
        assert "another run is using" in cli("track", *arguments).err
        process.kill()
        process.communicate(timeout=60)  # standard error closes only when the worker has exited too
    assert not (tmp_path / "o.csv").exists()
    server.requests.clear()
    server.script(NORTH)
    assert cli("track", *arguments).status == 0
    assert len(server.requests) == 4
    assert (tmp_path / "o.csv").read_text().count('"north"') == 4


@pytest.mark.parametrize("ending", ["ctrl-c", "closed pipe"])
def test_track_ends_cleanly_when_interrupted(write_log, server, ending):
    with start_track(write_log(*["x"] * 2000), "--base-url", server.url, "--json") as process:
        lines = [process.stdout.readline()]
        if ending == "ctrl-c":
            process.send_signal(signal.SIGINT)
            lines += process.stdout.readlines()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode != 0
    assert [json.loads(line)["id"] for line in lines] == [f"d{index}" for index in range(len(lines))]
