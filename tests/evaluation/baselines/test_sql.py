import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parsingdst import Schema
from parsingdst.errors import InvalidResponseError
from parsingdst.evaluation.baselines.sql import format_tables, parse_query

SCHEMA = Schema.from_dict(
    {
        "domains": {
            "hotel": {"slots": {"name": {}, "day": {}, "extras": {"multiple": True}, "check in": {"type": "time"}}},
            "Train": {"slots": {"day": {"type": "choice", "values": ["new year's"], "description": "a\nb"}, "to": {}}},
        }
    }
)


@pytest.mark.parametrize(
    ("response", "delta"),
    [
        ("SELECT * FROM none;", {}),
        ("SELECT * FROM hotel", {}),
        ("```sql\nselect * from hotel where name = 'Bed and Bob''s; 2'\n```", {"hotel.name": ["Bed and Bob's; 2"]}),
        ("SELECT * FROM hotel WHERE name = elm lodge AND day = 3", {"hotel.name": ["elm lodge"], "hotel.day": ["3"]}),
        ('SELECT * FROM hotel WHERE "check in" >= 09:30;', {"hotel.check in": ["09:30"]}),
        ("SELECT * FROM hotel WHERE name IS NULL AND day = 'null'", {"hotel.name": [], "hotel.day": ["null"]}),
        ("SELECT * FROM hotel WHERE extras IN ('cot', 'sea view')", {"hotel.extras": ["cot", "sea view"]}),
        (
            "SELECT * FROM hotel AS h, train t WHERE t.day = 'a' AND h.day = 'b' AND to = 'c';",
            {"Train.day": ["a"], "hotel.day": ["b"], "Train.to": ["c"]},
        ),
        (
            "SELECT * FROM hotel WHERE day = 'a'; SELECT * FROM Train WHERE Train.day = 'b';",
            {"hotel.day": ["a"], "Train.day": ["b"]},
        ),
        ("SELECT * FROM hotel WHERE name = 'king's inn' AND day <> 'a'", {"hotel.name": ["king's inn"]}),
        ("SELECT * FROM hotel WHERE day = 'a' OR day = 'b' AND name IS NOT NULL", {"hotel.day": ["a"]}),
        ("SELECT * FROM hotel WHERE day = 'a' LIMIT 1", {"hotel.day": ["a"]}),
        ("SELECT * FROM hotel WHERE phone = '1' AND day = 'a'; DROP TABLE hotel;", {"hotel.day": ["a"]}),
    ],
)
def test_parse_query_returns_delta(response, delta):
    assert {".".join(key): values for key, values in parse_query(response, SCHEMA).items()} == delta


@pytest.mark.parametrize(
    "response", ["I would look for a hotel.", "DELETE FROM hotel", "SELECT * FROM hotel WHERE name"]
)
def test_parse_query_rejects_other_responses(response):
    with pytest.raises(InvalidResponseError):
        parse_query(response, SCHEMA)


@given(st.lists(st.sampled_from(["hotel", "name", "WHERE", "AND", "AS", "=", "'", '"', "`", ".", ",", "(", ";"])))
def test_parse_query_returns_schema_slots_or_raises(words):
    try:
        delta = parse_query("SELECT * FROM " + " ".join(words), SCHEMA)
    except InvalidResponseError as error:
        assert "\n" not in str(error)
    else:
        assert delta.keys() <= SCHEMA.slots.keys()


def test_format_tables_returns_valid_sql():
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(format_tables(Schema.load("multiwoz")))
        assert database.execute("SELECT count(*) FROM sqlite_master").fetchone() == (5,)
    assert "IN ('new year''s', 'dontcare')), -- a b" in format_tables(SCHEMA)
