import gzip
import json
import subprocess
import sys

import pytest

from parsingdst.dialogue.readers.multiwoz import SLOTS

GOLD = [
    {"id": name, "messages": [{"role": "user", "content": "Hello.", "state": {"hotel": {"area": area}}}]}
    for name, area in [("a.json", "north"), ("b.json", "south"), ("c.json", "east")]
]


def build_prediction(id, area, turn=0):
    return {"id": id, "turn": turn, "state": {"hotel": {"area": area}}}


def build_log_record(id, area):
    gold = {"hotel-area": "north", "hotel-book day": "monday"}
    return {"ID": id, "turn_id": 0, "domains": ["hotel"], "pred": gold | {"hotel-area": area}, "slot_values": gold}


@pytest.fixture
def write_records(tmp_path):
    def write_records(records, name="predictions.jsonl"):
        (tmp_path / name).write_text("\r\n\r\n".join(map(json.dumps, records)), encoding="utf-8-sig")
        return tmp_path / name

    return write_records


def test_score_matches_turns_by_id(cli, write_records):
    arguments = [
        "score",
        write_records([build_prediction("b", "west"), build_prediction("a", "North")]),
        "--gold",
        write_records(GOLD, "gold.jsonl"),
    ]
    scores = cli(*arguments, "--json").json
    assert (scores["jga"], scores["slot_accuracy"], scores["unpredicted_dialogues"]) == (0.5, 59 / 60, 1)
    assert "with no predictions, and so not scored: 1" in cli(*arguments).out


def test_score_reads_gold_from_ic_dst_log(cli, write_records, tmp_path):
    (log := tmp_path / "log.json.gz").write_bytes(gzip.compress(json.dumps([build_log_record("a", "north")]).encode()))
    assert cli("score", log, "--json").json["jga"] == 1
    assert cli("score", log, "--gold", write_records(GOLD, "gold.jsonl"), "--json").json["jga"] == 0


def test_score_paper_protocol_prints_caution(cli, write_records):
    ontology = write_records(
        [{f"{domain}-{slot}": ["north"] for domain in SLOTS for slot in SLOTS[domain]}], "ontology.json"
    )
    result = cli(
        "score", write_records([build_log_record("a", "north")]), "--protocol", "paper", "--ontology", ontology
    )
    assert "drawn from test labels" in " ".join(result.out.split()) and "protocol:paper(" in result.out


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "no predictions"),
        ([build_prediction("z", "north")], "dialogue z is not in the gold data"),
        ([build_prediction("a", "north", turn=1)], "turn 1 of a is not in the gold data"),
        (
            [build_prediction("a", "north"), build_prediction("a.json", "south")],
            "line 3: a second prediction for turn 0 of a",
        ),
        ([{"id": "a", "turn": 0}], "the key 'state' is missing"),
        ([{"id": "a", "turn": 0, "state": {"hotel-area": "north"}}], "line 1: not a prediction"),
        ([7], "line 1: not a prediction"),
        ([build_prediction("a", "north", turn=float("inf"))], "line 1: not a prediction"),
    ],
)
def test_score_reports_invalid_predictions_in_one_line(cli, write_records, records, message):
    result = cli("score", write_records(records), "--gold", write_records(GOLD, "gold.jsonl"))
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1) and message in result.err


def test_score_rejects_missing_turn(case, write_records):
    assert "no gold states" in case.cli("score", write_records([build_prediction("camp-0", "north")])).err
    result = case.cli(
        "score", write_records([build_prediction("camp-0", "north")]), "--gold", case.directory / "camp.jsonl"
    )
    assert "no prediction for turn 1 of camp-0" in result.err


def test_compare_returns_second_minus_first(cli, write_records):
    first = write_records([build_log_record("a", "west"), build_log_record("b", "west")], "first.jsonl")
    second = write_records([build_log_record("b", "west"), build_log_record("a", "north")], "second.jsonl")
    difference = cli("compare", first, second, "--json").json["difference"]
    assert (difference["jga"], difference["intervals"]["jga"]) == (0.5, [0, 1])
    assert "+50.0" in cli("compare", first, second).out


def test_score_does_not_import_langchain(write_records):
    command = [sys.executable, "-X", "importtime", "-c", "from parsingdst.cli import main; main()", "score"]
    result = subprocess.run(
        [*command, write_records([build_log_record("a", "north")])], capture_output=True, text=True, check=True
    )
    assert "evaluation.metrics" in result.stderr
    assert "langchain" not in result.stderr and "langgraph" not in result.stderr


@pytest.mark.parametrize(("command", "path_count"), [("score", 1), ("compare", 2)])
def test_read_all_predictions_reads_gold_with_input_options(cli, write_records, command, path_count):
    rows = [{"Vorgang": name, "role": "user", "text": "North", "state": {"hotel": {"area": "north"}}} for name in "ab"]
    predictions = write_records([build_prediction(name, "north") for name in "ab"])
    arguments = command, *[predictions] * path_count, "--gold", write_records(rows, "gold.jsonl")
    assert "--id-column" in cli(*arguments).err
    assert cli(*arguments, "--id-column", "Vorgang").status == 0
