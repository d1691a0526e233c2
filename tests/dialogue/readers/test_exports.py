"""Exports in the styles of help desks and chat tools."""

import json
from datetime import datetime
from uuid import UUID

import pyarrow
import pyarrow.parquet
import pytest

from parsingdst.dialogue.readers import iter_dialogues, iter_record_dialogues, read_dialogues

EXPECTED = {"a": [(None, "north"), ("Sure?", "south")]}
MESSAGES = ["a,user,north", "a,agent,Sure?", "a,user,south"]


def build_table(header, cells, order=(0, 1, 2)):
    return "\n".join([f"ticket_id,role,text,{header}", *(f"{MESSAGES[index]},{cells[index]}" for index in order)])


def get_errors(dialogues):
    return {dialogue.id: dialogue.error for dialogue in dialogues}


@pytest.mark.parametrize("value", ["NULL", "N/A", "-", "1.23457E+11", 1.2345678901234568e17])
def test_iter_record_dialogues_rejects_placeholder_or_rounded_id(value):
    rows = [{"ticket_id": ticket_id, "role": "user", "text": "Hi"} for ticket_id in ("a", value, value)]
    valid_error, error = get_errors(iter_record_dialogues(rows, "rows")).values()
    assert valid_error is None
    assert error.startswith(f"rows, row 2: the id {value!r} is missing or rounded")


@pytest.mark.parametrize("ids", [["a", "a", "", "", ""], ["b", "c", "d", "a", ""], ["a", "a", float("nan")]])
def test_iter_record_dialogues_rejects_user_row_without_id(ids):
    rows = [{"conversation_id": value, "role": "user", "text": "Hi"} for value in ids]
    assert "the row has no id" in get_errors(iter_record_dialogues(rows, "rows"))["a"]


def test_read_dialogues_decodes_binary_parquet_columns(tmp_path):
    ids = [UUID(int=2**128 - number) for number in (1, 2)]
    columns = {"chat_id": [value.bytes for value in ids], "role": [b"user"] * 2, "text": ["Café".encode()] * 2}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "log.parquet")
    texts = {dialogue.id: dialogue.exchanges[0].user for dialogue in read_dialogues(tmp_path / "log.parquet")}
    assert texts == {value.hex: "Café" for value in ids}


def test_read_dialogues_groups_by_deeply_nested_id(read_pairs):
    rows = ({"meta": {"conversation": {"id": name}}, "role": "user", "text": "Hi"} for name in "ab")
    assert list(read_pairs("\n".join(map(json.dumps, rows)))) == ["a", "b"]


@pytest.mark.parametrize("name", ["thread_id", "conversation_id"])
def test_read_dialogues_prefers_ticket_to_id_of_each_reply(read_pairs, read_error, name):
    assert read_pairs(build_table(name, "123")) == EXPECTED
    assert "--id-column" in read_error(f"{name},role,text\n1,user,A\n2,agent,B\n3,user,C\n4,agent,D")


def test_read_dialogues_rejects_two_customer_names_in_one_dialogue(read_error):
    assert "'Customer Name' may separate" in read_error(build_table("Customer Name", ["Ann", "Ann", "Bob"]))


def test_read_dialogues_prefers_role_column_to_name_column(read_pairs):
    content = "ticket,author,author_type,text\na,Ai,customer,north\na,Guest,agent,Sure?\na,Ai,customer,south"
    assert read_pairs(content) == EXPECTED


def test_read_dialogues_applies_role_option_to_any_role_column(read_pairs):
    content = build_table("author", ["Ann", "Triage", "Ann"])
    assert read_pairs(content, ignore_role="Triage") == {"a": [(None, "north"), (None, "south")]}


def test_read_dialogues_rejects_user_role_beside_customer_role(read_pairs, read_error):
    content = "ticket,sender_type,text\na,Contact,north\na,User,Sure?\na,Contact,south"
    assert "line 3: the role 'User' may be an agent" in read_error(content, user_role="Contact")
    assert read_pairs(content, user_role="Contact", assistant_role="User") == EXPECTED


@pytest.mark.parametrize(
    ("name", "public", "private"), [("public", "true", "FALSE"), ("Is Private", 0, 1), ("part_type", "comment", "note")]
)
def test_read_dialogues_skips_private_notes(read_pairs, name, public, private):
    assert read_pairs(build_table(name, [public] * 3) + f"\na,agent,Offer east,{private}\na,user,ok,{public}") == {
        "a": [*EXPECTED["a"], (None, "ok")]
    }


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 0, 2), (2, 0, 1)])
@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("seq", ["1", "2", "10"]),
        ("time", ["9:58 a.m.", "9:59 a.m.", "10:00 a.m."]),
        ("date,seq", [f"2027-03-01,{number}" for number in range(3)]),
        ("date,time", [f"2027-03-01 00:00:00,10:0{minute}" for minute in range(3)]),
        ("date,time", [f"2027-03-01,10:0{minute}:00 UTC" for minute in range(3)]),
    ],
)
def test_read_dialogues_sorts_shuffled_rows(read_pairs, header, cells, order):
    assert read_pairs(build_table(header, cells, order)) == EXPECTED


def test_read_dialogues_sorts_around_row_without_time(read_pairs):
    cells = [f"2027-03-01 10:0{minute}" for minute in range(3)]
    assert read_pairs(build_table("timestamp", cells, (0, 2, 1)) + "\na,agent,,") == EXPECTED


def test_read_dialogues_keeps_order_when_numbering_restarts(read_pairs):
    content = "ticket,seq,role,text\n" + "".join(f"a,{index % 3},user,{index}\n" for index in range(5))
    assert [user for _, user in read_pairs(content)["a"]] == list("01234")


def test_read_dialogues_reverses_rows_with_descending_message_ids(read_pairs):
    rows = [f"{message},{9 + index},2027-03-01" for index, message in enumerate([*MESSAGES, "a,agent,Done"])]
    assert read_pairs("\n".join(["ticket,role,text,message_id,date", *reversed(rows)])) == EXPECTED


def test_read_dialogues_rejects_ticket_time_that_hides_message_time(read_content, read_error):
    content = build_table("created_at,time", [f"2027-03-01 09:00,10:0{minute}" for minute in range(3)], (2, 1, 0))
    assert "'time' may be the time of the messages" in read_error(content)
    [dialogue] = read_content(content, time_column=["created_at", "time"])
    assert (dialogue.exchanges[-1].user, dialogue.exchanges[-1].now) == ("south", datetime(2027, 3, 1, 10, 2))


def test_read_dialogues_keeps_ticket_time_as_metadata(read_content):
    cells = [f"2027-03-01 10:0{minute},2027-02-01" for minute in range(3)]
    assert read_content(build_table("sent_at,created_at", cells))[0].metadata == {"created_at": "2027-02-01"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("202703011000", "2027-03-01T10:00:00"),
        ("20270301100005", "2027-03-01T10:00:05"),
        (1803895200000.0, "2027-03-01T10:00:00+00:00"),
        ("Mon Mar 01 2027 10:00:00 GMT+0100 (Central European Standard Time)", "2027-03-01T10:00:00+01:00"),
    ],
)
def test_iter_record_dialogues_parses_time(value, expected):
    [dialogue] = iter_record_dialogues([{"role": "user", "text": "Hi", "timestamp": value}], "rows")
    assert dialogue.exchanges[0].now.isoformat() == expected


def test_iter_dialogues_rejects_row_that_ends_before_text(write_file):
    errors = get_errors(iter_dialogues(write_file("ticket,role,text\na,user,Hi\nb,user")))
    assert errors["a"] is None
    assert "line 3: the row ends before its text" in errors["b"]


@pytest.mark.parametrize(
    ("title", "boundary"),
    [("", "-----"), ("Chat with Ann", "Chat with Bob"), ("", "=== Conversation 2 ==="), ("", "---\nSession B")],
)
def test_read_transcript_rejects_possible_dialogue_boundary(read_pairs, read_error, title, boundary):
    content = f"{title}\nuser: north\nagent: Sure?\n{boundary}\nuser: south\n"
    assert "may start another dialogue" in read_error(content)
    assert len(read_pairs(content, id_column="none")["1"]) == 2


def test_read_transcript_skips_rules_between_all_messages(read_pairs):
    assert read_pairs("user: north\n---\nagent: Sure?\n---\nuser: south\n---\n") == {"1": EXPECTED["a"]}


def test_read_transcript_splits_at_heading_with_subject(read_pairs):
    content = "Ticket #7 - Billing\nuser: north\n=====\nTicket #8 (Bob)\nuser: south\n"
    assert read_pairs(content) == {"7": [(None, "north")], "8": [(None, "south")]}


@pytest.mark.parametrize("sender", ["Sarah Price", "Sarah | Acme", "+44 7700 900123"])
def test_read_transcript_rejects_unknown_sender(read_error, sender):
    assert f"unknown role {sender!r}" in read_error(f"user: north\n{sender}: Sure?\nuser: south\n")


def test_read_transcript_skips_emoji_before_sender(read_pairs):
    assert read_pairs("user: north\n🤖 Bot: Sure?\nuser: south\n") == {"1": EXPECTED["a"]}


def test_iter_dialogues_continues_after_unreadable_file_and_names_each_file(write_file, tmp_path):
    for name, content in {"a.txt": "user: north", "b.txt": b"user: caf\xe9", "c.txt": "user: south"}.items():
        write_file(content, name)
    dialogues = list(iter_dialogues(tmp_path))
    assert [dialogue.metadata["file"] for dialogue in dialogues] == ["a.txt", "b.txt", "c.txt"]
    assert [len(dialogue.exchanges) for dialogue in dialogues] == [1, 0, 1]
    assert "b.txt: not UTF-8 text" in dialogues[1].error


def test_read_dialogues_omits_blank_time_column_from_metadata(read_content):
    assert read_content(build_table("timestamp", ["2027-03-01 10:00", "", ""]))[0].metadata == {}


def test_read_transcript_rejects_heading_with_subject_inside_message(read_error):
    content = "Ticket #7\nuser: I also have\nTicket #3 - still open\nagent: Noted\nuser: south\n"
    assert "line 3: may start another dialogue" in read_error(content)
