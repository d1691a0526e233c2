import json

import pytest

from parsingdst import Schema
from parsingdst.evaluation.selection import Selection
from tests.evaluation.helpers import build_user_message


def test_selection_sample_is_seeded_nested_and_order_independent(case):
    def draw_ids(size, seed):
        selection = Selection(case.directory / "camp.jsonl", sample=size, seed=seed)
        return [dialogue.id for dialogue in selection.load_dialogues(Schema.load(case.directory / "camp.yaml"))[0]]

    case.write_dialogues(20)
    five = draw_ids(5, 1)
    assert len(set(five)) == 5 and five == draw_ids(9, 1)[:5] != draw_ids(5, 2)
    case.write_dialogues(
        [json.loads(line) for line in reversed((case.directory / "camp.jsonl").read_text().splitlines())]
    )
    assert draw_ids(5, 1) == five


def test_selection_filters_domains_and_skips_unlabelled_turns(case):
    both = {"pitch": {"nights": 9}, "canoe": {"seats": 2}}
    case.write_dialogues(
        [
            {"id": "a", "messages": [build_user_message("2 nights"), build_user_message("2 nights", both)]},
            {"id": "b", "messages": [build_user_message("2 nights", {"pitch": {"nights": 2}})]},
        ]
    )
    scores = case.evaluate("--domains", "canoe").json
    assert (scores["turns"], scores["domain_jga"], len(case.read_lines("predictions.jsonl"))) == (1, {"canoe": 0}, 2)


@pytest.mark.parametrize(
    ("dialogues", "message"),
    [
        ([{"messages": [build_user_message("hello")]}], "no dialogue has a gold state"),
        (
            [{"messages": [build_user_message("hello", {"hotel": {"area": "north"}})]}],
            "hotel.area is not in the schema 'camp'",
        ),
    ],
)
def test_selection_without_valid_dialogue_makes_no_call(case, server, dialogues, message):
    case.write_dialogues(dialogues)
    result = case.evaluate()
    assert result.status == 1 and message in result.err
    assert not server.requests and not (case.directory / "run").exists()


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"id": "x", "messages": [', "line 2"),
        (json.dumps({"id": "x", "messages": [build_user_message("x" * 200_000, {})]}), "line 2"),
        (json.dumps({"id": "x", "messages": [build_user_message("Hi.", {"pitch": {"size": 3}})]}), "line 2"),
        (json.dumps({"id": "x", "messages": [build_user_message("Hi.", {"canoe": {"notes": [{"a": 1}]}})]}), "notes.a"),
        (json.dumps({"id": "camp-0.json", "messages": [build_user_message("Hi.", {})]}), "two dialogues have the id"),
    ],
    ids=["json", "length", "gold slot", "gold field", "duplicate id"],
)
def test_selection_skips_only_the_invalid_dialogue(case, record, message):
    path = case.directory / "camp.jsonl"
    path.write_text(path.read_text().replace("\n", f"\n{record}\n"))
    result = case.evaluate()
    assert (result.status, result.json["dialogues"], result.json["jga"]) == (1, 2, 1)
    [error] = result.json["input_errors"]
    assert message in error and message in result.err
    assert "dialogues were skipped: 1." in case.cli("score", case.directory / "run").out
