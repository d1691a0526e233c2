import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage, messages_to_dict

from parsingdst.dialogue.limits import MAX_UTTERANCE
from parsingdst.dialogue.message_content import extract_content_text
from parsingdst.dialogue.readers import read_dialogues
from parsingdst.errors import InputError


def make_user_message(content, **fields):
    return {"role": "user", "content": content, **fields}


def make_assistant_message(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def format_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


MESSAGES = [make_user_message("A table"), make_assistant_message("When?"), make_user_message("At 7")]
PAIRS = [(None, "A table"), ("When?", "At 7")]
LANGCHAIN = [
    SystemMessage("Be brief."),
    HumanMessage("A table", id="m1"),
    ToolMessage("{}", tool_call_id="c"),
    AIMessage("When?", id="m2"),
    HumanMessage("At 7", id="m3"),
]


@pytest.mark.parametrize(
    "content",
    [
        MESSAGES,
        [MESSAGES],
        {"messages": MESSAGES},
        [{"messages": MESSAGES}],
        {"dialogues": [{"messages": MESSAGES}]},
        format_json_lines(MESSAGES),
        format_json_lines(*MESSAGES),
        format_json_lines({"role": "assistant", "tool_calls": []}, *MESSAGES),
        "\ufeff\r\n" + format_json_lines({"messages": MESSAGES}).replace("\n", "\r\n\r\n"),
        {"Messages": [{"Role": m["role"].upper(), "Content": m["content"]} for m in MESSAGES]},
        {"conversations": [{"from": {"user": "human"}.get(m["role"], "gpt"), "value": m["content"]} for m in MESSAGES]},
        {
            "contents": [
                {"role": m["role"].replace("assistant", "model"), "parts": [{"text": m["content"]}]} for m in MESSAGES
            ]
        },
        [message.model_dump() for message in LANGCHAIN],
        messages_to_dict(LANGCHAIN),
        dumpd(LANGCHAIN),
    ],
)
def test_read_chat_logs_accepts_each_provider_format(read_pairs, content):
    assert read_pairs(content) == {"1": PAIRS}


def test_read_chat_logs_skips_prompts_and_tool_messages(read_pairs):
    log = [
        {"role": "system", "content": "Be brief."},
        make_user_message([{"type": "text", "text": "A table"}, {"type": "image_url", "image_url": {"url": "x"}}]),
        make_assistant_message(None, tool_calls=[{"id": "c"}]),
        {"role": "tool", "content": "19:00 is free"},
        make_assistant_message([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "One moment."}]),
        make_user_message([{"type": "tool_result", "content": "ok"}]),
        make_assistant_message("When?"),
        make_user_message("At 7"),
    ]
    assert read_pairs(log) == {"1": [(None, "A table"), ("One moment.\nWhen?", "At 7")]}


def test_read_chat_logs_makes_one_exchange_per_user_message(read_pairs):
    log = [
        make_assistant_message("Hello"),
        make_user_message("A table"),
        make_user_message(""),
        make_user_message(2),
        make_assistant_message("Done"),
    ]
    assert read_pairs(log) == {"1": [("Hello", "A table"), (None, ""), (None, "2")]}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("plain", "plain"),
        (None, ""),
        (["a", {"type": "text", "text": "b"}, {"type": "output_text", "text": "c"}], "a\nb\nc"),
        ([{"type": "text", "text": {"value": "a"}}], "a"),
        ([{"type": "reasoning", "text": "a"}, {"text": "b", "thought": True}, {"type": "tool_use"}], ""),
    ],
)
def test_extract_content_text_joins_text_blocks(content, text):
    assert extract_content_text(content) == text


@pytest.mark.parametrize("text", ["Café 東京 🍕", "[END] {x} <b>y</b> \x1b[31m", 'user: {"role": 1}', "a\u2028b"])
def test_read_chat_logs_preserves_text(read_pairs, text):
    assert read_pairs(json.dumps([make_user_message(text)], ensure_ascii=False)) == {"1": [(None, text)]}


def test_read_chat_logs_replaces_lone_surrogates(read_pairs):
    assert read_pairs([make_user_message("cut \ud83d")]) == {"1": [(None, "cut ?")]}


def test_read_dialogues_assigns_unique_ids_and_omits_dialogues_without_user(read_pairs):
    names = ["a", "a", None, 7, "a#2"]
    content = format_json_lines(
        *({"id": name, "messages": MESSAGES} for name in names), {"messages": [make_assistant_message("Hello?")]}
    )
    assert list(read_pairs(content)) == ["a", "a#2", "3", "7", "a#2#2"]


def test_read_dialogues_groups_json_messages_by_id(read_pairs):
    content = format_json_lines(
        *(make_user_message(text, id=text, session_id=name) for name, text in ["a1", "b2", "a3"])
    )
    assert read_pairs(content) == {"a": [(None, "1"), (None, "3")], "b": [(None, "2")]}


def test_read_chat_logs_reads_gold_states(read_content):
    state = {"table": {"people": 0, "outside": False, "day": None}, "taxi": {}}
    [dialogue] = read_content(
        [
            make_user_message("a", state=state),
            make_user_message("b", state={}),
            make_user_message("c"),
            make_user_message("d", state="delivered"),
        ]
    )
    assert [exchange.gold for exchange in dialogue.exchanges] == [
        {"table": {"people": 0, "outside": False}},
        {},
        None,
        None,
    ]
    assert dialogue.gold_domains == ("table",)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "2027-01-05T08:00:00-05:00"),
        ({"time": "10:32"}, "2027-01-05T08:00:00-05:00"),
        ({"timestamp": "2027-03-01T23:30:00+05:30"}, "2027-03-01T23:30:00+05:30"),
        ({"createdAt": 1803895200}, "2027-03-01T10:00:00+00:00"),
        ({"ts": 1803895200123}, "2027-03-01T10:00:00.123000+00:00"),
        ({"time": "Mon, 1 Mar 2027 10:00:00 +0100"}, "2027-03-01T10:00:00+01:00"),
        ({"date": "21/03/2027", "time": "2:05 PM"}, "2027-03-21T14:05:00"),
        ({"now": "2027/03/01 10:00 EST"}, "2027-03-01T10:00:00"),
    ],
)
def test_read_chat_logs_prefers_message_time_to_dialogue_time(read_content, fields, expected):
    [dialogue] = read_content(
        {"now": "2027-01-05T08:00:00-05:00", "messages": [make_user_message("Tomorrow", **fields)]}
    )
    assert dialogue.exchanges[0].now.isoformat() == expected


@pytest.mark.parametrize(
    ("content", "start"),
    [
        ("", "log: has no user messages"),
        ([], "log: has no user messages"),
        (format_json_lines({"messages": MESSAGES}) + '\n{"messages": [\n', "log, line 3, column 15: not valid JSON"),
        ('\n[\n{"role": "user",}]', "log, line 3, column"),
        (
            format_json_lines({"messages": MESSAGES}, {"msgs": []}),
            "log, line 2: expected a dialogue with a list of 'messages'",
        ),
        ({"messages": ["hi"]}, "log, message 1: expected a message"),
        (
            {"messages": [make_user_message("a"), {"role": "pilot", "content": "b"}]},
            "log, message 2: unknown role 'pilot'",
        ),
        ({"messages": [{"content": "a"}]}, "log, message 1: the message has no 'role'"),
        ({"messages": [{"role": "user"}]}, "log, message 1: the message has no 'content'"),
        ([make_user_message({"words": "a"})], "log, message 1: 'content' must be text"),
        (
            [make_user_message("a", state={"hotel-area": "north"})],
            "log, message 1: 'state' must be {domain: {slot: value}}",
        ),
        (
            [make_user_message("a", time="01/03/2027")],
            "log, message 1: the time '01/03/2027' could mean more than one day",
        ),
        ([make_user_message("a", time="March 5")], "log, message 1: the time 'March 5' could mean more than one day"),
        ([make_user_message("a", time="soon")], "log, message 1: cannot read the time 'soon'"),
        ([make_user_message("a" * (MAX_UTTERANCE + 1))], "log, message 1: the user's message has 50,001 characters"),
        (
            [*[make_assistant_message("a" * 30_000)] * 2, make_user_message("b")],
            "log, message 3: the assistant's text before it has 60,001",
        ),
        ("[" * 100_000, "log, line 1: nested too deeply"),
        ('{"id": ' + "9" * 5000 + "}", "log, line 1: contains a number with too many digits"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_read_dialogues_error_names_location_and_cause(read_error, content, start):
    assert read_error(content).startswith(start)


def test_read_dialogues_streams_json_lines(write_file):
    dialogues = read_dialogues(write_file(format_json_lines({"id": "a", "messages": MESSAGES}) + "broken\n"))
    assert next(dialogues).id == "a"
    with pytest.raises(InputError, match="line 2"):
        next(dialogues)


KEYS = "role content messages id now state text type log ID turn_id turns services dialogue dialogue_idx data"
JSON = st.recursive(
    st.sampled_from([None, True, 0, 1e30, "", "user", "assistant", "{", "2027-03-01", "1/2"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=12,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    JSON | st.builds(lambda content, state, now: [make_user_message(content, state=state, now=now)], JSON, JSON, JSON)
)
def test_read_dialogues_reads_or_rejects_any_json(read_content, document):
    try:
        dialogues = read_content(json.dumps(document))
    except InputError as error:
        assert str(error).isprintable()
    else:
        assert all(isinstance(exchange.user, str) for dialogue in dialogues for exchange in dialogue.exchanges)


def test_read_chat_logs_keeps_gold_records_and_ranges(read_content):
    state = {"order": {"items": [{"item": "tea", "extras": ["lemon"]}], "budget": {"max": 5}}}
    [dialogue] = read_content([make_user_message("a", state=state)])
    assert dialogue.exchanges[0].gold == state


def test_read_chat_logs_reads_id_time_and_metadata_under_other_names(read_content):
    record = {"metadata": {"ticket_id": 7}, "Started At": "2027-03-01 10:00", "csat": 4, "messages": MESSAGES}
    [dialogue] = read_content(record)
    assert (dialogue.id, dialogue.metadata, dialogue.exchanges[0].now.day) == ("7", {"csat": 4}, 1)


def test_read_chat_logs_rejects_unknown_time_field(read_error, read_content):
    record = {"beginn": "2027-03-01 10:00", "messages": MESSAGES}
    assert "pass --time-column 'beginn'" in read_error(record)
    assert read_content(record, time_column="beginn")[0].exchanges[0].now.day == 1
    assert read_content(record, time_column="none")[0].exchanges[0].now is None


def test_read_chat_logs_takes_date_order_from_later_lines(read_content):
    records = ({"now": now, "messages": MESSAGES} for now in ("3/4/2027", "21/3/2027"))
    assert [dialogue.exchanges[0].now.month for dialogue in read_content(format_json_lines(*records))] == [4, 3]
