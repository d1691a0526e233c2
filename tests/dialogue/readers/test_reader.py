"""The expected results for the sample exports."""

from datetime import date

import pytest

from parsingdst.dialogue.readers import iter_dialogues


@pytest.fixture
def read_sample(data):
    return lambda name: list(iter_dialogues(data / "files" / name))


@pytest.mark.parametrize(
    ("name", "turn_counts"),
    [
        ("by_Ticket_ID.csv", [2, 2]),
        ("ticket_rows.jsonl", [1, 1]),
        ("pairs.csv", [2]),
        ("named_sender.csv", [1, 1]),
        ("agent_2.txt", [1]),
    ],
)
def test_iter_dialogues_separates_dialogues_and_speakers(read_sample, name, turn_counts):
    dialogues = read_sample(name)
    assert [len(dialogue.exchanges) for dialogue in dialogues] == turn_counts
    assert not any("\n" in exchange.user for dialogue in dialogues for exchange in dialogue.exchanges)


def test_iter_dialogues_names_unclear_sender_and_option(read_sample):
    [dialogue] = read_sample("named_agent.txt")
    assert "'Sarah'" in dialogue.error
    assert "--assistant-role" in dialogue.error


def test_iter_dialogues_orders_and_dates_messages(read_sample):
    assert read_sample("newest_first.csv")[0].exchanges[-1].user.endswith("south.")
    assert [dialogue.exchanges[0].now.month for dialogue in read_sample("us_dates.csv")] == [3, 3]
    assert read_sample("timecol.csv")[0].exchanges[0].now.date() == date(2026, 3, 1)


@pytest.mark.parametrize(("name", "line"), [("bad_mid.csv", 10), ("bad_mid.jsonl", 5), ("bad_role.jsonl", 5)])
def test_iter_dialogues_continues_after_bad_record(read_sample, name, line):
    dialogues = read_sample(name)
    assert [dialogue.id for dialogue in dialogues] == [f"d{index}" for index in range(10)]
    assert [f"line {line}" in dialogue.error for dialogue in dialogues if dialogue.error] == [True]


def test_iter_dialogues_keeps_support_columns(read_sample):
    assert [dialogue.metadata for dialogue in read_sample("support.csv")] == [{"channel": "web", "csat": "3"}] * 15
