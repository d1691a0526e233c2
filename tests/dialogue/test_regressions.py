"""Faults that people reported in other trackers, each given correct acts."""

import pytest

from parsingdst import Tracker
from parsingdst.dialogue.readers import read_dialogues
from parsingdst.dialogue.slot_types import format_value
from parsingdst.dialogue.state_updates import diff_records, diff_states


def make_request_acts(domain, **slots):
    return {"request": {domain: slots}}


OFFER = {"info": {"hotel": {"name": "The Larchmere House"}}}

# For each dialogue, the acts of its messages in order: user, system, user.
ACTS = {
    "report-01": [make_request_acts("train", destination="Ellowmere")],
    "report-02": [
        make_request_acts("hotel", area="north"),
        {"ask_for": {"hotel": ["nights"]}},
        make_request_acts("hotel", nights="3"),
    ],
    "report-04": [
        make_request_acts("hotel", extras=["a cot", "parking"]),
        {"info": {"hotel": {"extras": ["cot", "parking"]}}},
        {"remove": {"hotel": {"extras": "the cot"}}, "add": {"hotel": {"extras": "breakfast"}}},
    ],
    "report-05": [
        make_request_acts("restaurant", people="4 people"),
        {},
        make_request_acts("restaurant", people="thirty"),
    ],
    "report-06": [make_request_acts("restaurant", people="2"), {"ask_for": {"restaurant": ["name"]}}, {}],
    "report-07": [make_request_acts("hotel", area="east"), {}, make_request_acts("hotel", budget="90 pounds")],
    "report-08": [
        make_request_acts("restaurant", people="2", date="Friday", time="19:00"),
        {"info": {"restaurant": {"people": "2", "date": "Friday", "time": "19:00"}}},
        make_request_acts("restaurant", date="Sunday", people="five of us"),
    ],
    "report-09": [
        {"domains": ["restaurant"]},
        {},
        make_request_acts("restaurant", area="centre") | {"exclude": {"restaurant": {"food": "Thai"}}},
    ],
    "report-10": [make_request_acts("restaurant", date="tomorrow")],
    "report-15": [make_request_acts("hotel", area="west"), OFFER, {"accept": {"hotel": ["name"]}}],
    "report-15b": [make_request_acts("hotel", area="west"), OFFER, {"reject": {"hotel": ["name"]}}],
    "report-16": [
        make_request_acts("train", departure="Corvenby", destination="Ellowmere", date="March 9th"),
        {},
        make_request_acts("train", leave_at="first"),
    ],
    "report-18": [
        make_request_acts("hotel", nights="2"),
        {},
        make_request_acts("hotel", area="anywhere"),
        {},
        make_request_acts("hotel", people="3 guests"),
    ],
}


def test_rules_give_gold_state_for_reported_faults(data):
    tracker = Tracker(data / "cases/reports.yaml")
    dialogues = list(read_dialogues(data / "cases/reports.jsonl"))
    assert {dialogue.id for dialogue in dialogues} == set(ACTS)
    for dialogue in dialogues:
        turn, acts = None, [None, *ACTS[dialogue.id]]
        for exchange, system_acts, user_acts in zip(dialogue.exchanges, acts[::2], acts[1::2], strict=True):
            turn = tracker.track(
                exchange.user,
                system=exchange.system,
                previous=turn,
                now=exchange.now,
                system_acts=system_acts,
                user_acts=user_acts,
            )
            assert turn.state == exchange.gold, dialogue.id


def derive_user_acts(old_state, new_state, schema):
    """Return the acts that a perfect chat model would give: each changed value as canonical text."""
    acts = {"request": {}, "withdraw": {}}
    for domain, slot, value, *_ in diff_states(old_state, new_state, "", ""):
        is_record_list = value and schema.slots[domain, slot].slots
        updates = (
            diff_records(old_state.get(domain, {}).get(slot, []), value, slot) if is_record_list else [(slot, value)]
        )
        for name, new_value in updates:
            if new_value is None:
                acts["withdraw"].setdefault(domain, []).append(name)
            else:
                items = new_value if isinstance(new_value, list) else [new_value]
                acts["request"].setdefault(domain, {})[name] = list(map(format_value, items))
    return acts


@pytest.mark.parametrize("pattern", ["reports2.yaml", "structured/*.yaml", "production/*.yaml"])
def test_rules_give_gold_state_for_correct_acts(data, pattern):
    schema_paths = sorted((data / "cases").glob(pattern))
    assert schema_paths
    for schema_path in schema_paths:
        tracker = Tracker(schema_path)
        for dialogue in read_dialogues(schema_path.with_suffix(".jsonl")):
            turn, state = None, {}
            for exchange in dialogue.exchanges:
                acts = derive_user_acts(state, exchange.gold, tracker.schema)
                turn = tracker.track(
                    exchange.user,
                    system=exchange.system,
                    previous=turn,
                    now=exchange.now,
                    system_acts={},
                    user_acts=acts,
                )
                assert (turn.state, turn.refused) == (exchange.gold, []), dialogue.id
                state = turn.state


@pytest.mark.parametrize(
    ("span", "expected"), [("12:45", "12:45"), ("00:45", "00:45"), ("0:45", "00:45"), ("5:15", "05:15")]
)
def test_time_span_is_read_on_24_hour_clock_under_midnight_minimum(span, expected):
    acts = make_request_acts("train", leaveat={"value": span, "said": span})
    assert Tracker("multiwoz").track(f"leave after {span}", user_acts=acts).state == {"train": {"leaveat": expected}}
