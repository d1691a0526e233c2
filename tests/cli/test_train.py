"""A few steps of training, from the command line to a model that tracks."""

import json

import pytest

from parsingdst import Tracker
from parsingdst.training import fine_tuning

SCHEMA = {"domains": {"order": {"slots": {"grind": {"type": "choice", "values": ["coarse", "fine"]}}}}}
# Jargon that the shipped model cannot know.
GRINDS = {"The Nigel special.": "coarse", "Do it how grandma likes it": "fine"}
TEACHER_RESPONSE = "---\nU: [coarse|grind]\n---\nA: Which grind? {ask grind}\nU: [fine|grind] please\n---\nU: [x|roast]"


@pytest.fixture
def run_train(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "_BATCH_SIZE", 4)
    monkeypatch.setattr(fine_tuning, "_MIN_LEARNING_RATE", 3e-4)
    schema_path = write_lines(tmp_path / "schema.json", [SCHEMA])
    return lambda *arguments: cli("train", "--schema", schema_path, "--out", tmp_path / "out", *arguments)


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_dialogues(directory, states):
    records = (
        {"id": f"d{index}", "messages": [{"role": "user", "content": text} | ({"state": state} if state else {})]}
        for index, (text, state) in enumerate(states.items())
    )
    return write_lines(directory / "dialogues.jsonl", records)


def track_grinds(model):
    tracker = Tracker(SCHEMA, model)
    return {text: tracker.track(text).state.get("order", {}).get("grind") for text in GRINDS}


def test_train_learns_from_the_output_of_track(run_train, tmp_path):
    labels = (
        {"id": f"d{index}", "turn": 0, "state": {"order": {"grind": grind}}}
        for index, grind in enumerate(GRINDS.values())
    )
    labels_path = write_lines(tmp_path / "labels.jsonl", labels)
    result = run_train(write_dialogues(tmp_path, dict.fromkeys(GRINDS)), "--labels", labels_path, "--steps", 56)
    assert result.status == 0, result.err
    assert not (tmp_path / "out" / fine_tuning.CHECKPOINT_FILE_NAME).exists()
    assert track_grinds(None) != GRINDS == track_grinds(tmp_path / "out")


def test_train_with_teacher_reuses_responses_and_scores_held_out_dialogues(run_train, server, tmp_path):
    server.script(TEACHER_RESPONSE)
    arguments = ("--teacher", "writer", "--base-url", server.url, "--dialogues", 10)
    generated = run_train(*arguments, "--generate-only")
    assert generated.out == "The teacher wrote 2 valid dialogues; 1 dropped.\n"
    assert "unknown slot 'roast'" in generated.err
    trained = run_train(*arguments, "--steps", 1)
    assert len(server.requests) == 1
    assert "Training on 1 labelled turns for 1 steps." in trained.out
    assert "Fine-tuned model on 1 held-out turns: JGA 100.0, slot precision 100.0, slot recall 100.0" in trained.out
    assert json.loads((tmp_path / "out/held_out.jsonl").read_text())["messages"][1]["content"] == "fine please"


@pytest.mark.parametrize(
    ("state", "error"),
    [
        (None, "no user message has a state"),
        ({"order": {"roast": "dark"}}, "dialogue 'd0', turn 0: the label order.roast = 'dark' is not a slot"),
        ({"order": {"grind": "whole"}}, "is not one of coarse, fine"),
    ],
)
def test_train_rejects_invalid_labels_before_any_request_or_write(run_train, server, tmp_path, state, error):
    result = run_train(write_dialogues(tmp_path, {"Hello": state}), "--teacher", "writer", "--base-url", server.url)
    assert result.status != 0
    assert error in result.err
    assert not server.requests
    assert not (tmp_path / "out").exists()


def test_train_rejects_labels_of_other_dialogues(run_train, tmp_path):
    labels_path = write_lines(tmp_path / "labels.jsonl", [{"id": "other", "turn": 0, "state": {}}])
    result = run_train(write_dialogues(tmp_path, {"Hi": None}), "--labels", labels_path)
    assert "line 1: the dialogues have no turn 0 of 'other'" in result.err


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((), "needs a FILE of labelled dialogues, --teacher, or both"),
        (("--teacher", "writer", "--labels", "labels.jsonl"), "--labels needs the FILE"),
        (("chats.jsonl", "--generate-only"), "need --teacher"),
        (("--teacher", "embedded"), "--teacher must be a chat model, got 'embedded'"),
    ],
)
def test_train_rejects_inconsistent_options(run_train, arguments, error):
    assert error in run_train(*arguments).err
