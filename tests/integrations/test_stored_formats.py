"""Threads that earlier releases stored must open. A new format adds a file to stored/, and none is ever rewritten."""

import json
from pathlib import Path

import pytest

from parsingdst import InputError, Schema, Turn, build_graph
from parsingdst.testing import ScriptedModel, acts

STORED = Path(__file__).with_name("stored")


def load_thread(version, text):
    stored = json.loads((STORED / f"version-{version}.json").read_text())
    return stored | {"messages": [*stored["messages"], {"role": "user", "content": text}]}


@pytest.mark.parametrize("version", range(1, Turn().version + 1))
def test_stored_thread_continues_with_one_parse(build_app, version):
    app = build_app(ScriptedModel(acts("pick lodging 2"), acts()))
    turn = app.invoke(load_thread(version, "The second."))["dialogue_turn"]
    assert turn["state"] == {"hotel": {"area": "north", "parking": True, "people": 2, "stay": 3, "name": "Oak House"}}
    assert (turn["turn"], turn["error"], turn["excluded"]) == (2, None, {"hotel": {"pricerange": ["expensive"]}})


def test_stored_thread_of_a_newer_format_is_rejected(build_app, parser):
    stored = load_thread(1, "Hello.")
    stored["dialogue_turn"] |= {"version": 99, "state": ["of another shape"]}
    with pytest.raises(InputError, match=r"dialogue_turn is stored in format 99.*upgrade parsingdst"):
        build_app(parser).invoke(stored)
    with pytest.raises(InputError, match="format 99"):
        build_graph().invoke({"user": "Hello.", "dialogue_turn": stored["dialogue_turn"]})


def test_stored_slot_missing_from_the_schema_is_reported_once(parser):
    schema = Schema.load("multiwoz").model_dump()
    del schema["domains"]["hotel"]["slots"]["parking"]
    tracker, stored = build_graph(schema, parser), load_thread(1, "Hello.")
    result = tracker.invoke(stored)
    assert result["dialogue_state"] == {"hotel": {"area": "north", "people": 2, "stay": 3}}
    assert result["dialogue_turn"]["refused"] == [
        {"domain": "hotel", "slot": "parking", "value": True, "reason": "no longer a slot of the schema"}
    ]
    assert tracker.invoke(result | {"messages": [*stored["messages"], "Thanks."]})["dialogue_turn"]["refused"] == []
