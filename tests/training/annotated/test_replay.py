import pytest

from parsingdst import InputError
from parsingdst.training.examples import Label
from tests.training.annotated_samples import replay_markup

BOOKING = """
U: [3|boat.people] of us, under [50|price:max]
A: [Otter|model#1] at [9:30|start#1] or [Heron|model#2] at [1pm|start#2]? A guide? {ask guide}
U: the second, but at [2pm|start] {pick 2} {no guide}
A: Book it? {confirm boat}
U: yes {accept boat}
A: Booked. {done boat}
U: [two more|boat.people:up] {reopen boat}
A: OK.
U: undo that {undo boat.people}
"""


def test_replay_dialogue_computes_gold_states_with_the_rules():
    states = [exchange.gold["boat"] for exchange in replay_markup(BOOKING).exchanges]
    assert states[1] == {"people": 3, "price": {"max": 50}, "model": "Heron", "start": "14:00", "guide": False}
    assert [state["people"] for state in states] == [3, 3, 3, 5, 3]


def test_replay_dialogue_gives_each_example_its_runtime_context():
    _, pick, confirmation, *_ = (
        example.utterance for example in replay_markup(BOOKING).examples if example.utterance.speaker == "user"
    )
    assert [option.slots["model"] for option in pick.offers["boat"]] == ["Otter", "Heron"]
    assert (pick.ask_for, pick.state["boat"]["people"]) == ({"boat": ["guide"]}, 3)
    assert confirmation.confirming == ["boat"]


def test_replay_dialogue_expands_pick_to_the_slots_that_are_not_overridden():
    labels = replay_markup(BOOKING).examples[2].labels
    assert [label for label in labels if label.act == "take"] == [Label("boat", "model", "take", option=2)]


def test_replay_dialogue_counts_records_as_the_message_found_them():
    markup = "U: [soup|items.1.dish], [taco|items.2.dish]\nA: OK\nU: no soup, [4|items.2.count] {withdraw items.1}"
    assert replay_markup(markup).exchanges[-1].gold == {"lunch": {"items": [{"dish": "taco", "count": 4}]}}


def test_replay_dialogue_reports_rejected_value_and_keeps_its_label():
    replayed = replay_markup("U: [12|boat.people]")
    assert (replayed.exchanges[0].gold, len(replayed.examples[0].labels)) == ({}, 1)
    assert [rejected.slot for rejected in replayed.rejected_values] == ["people"]


def test_replay_dialogue_rejects_consecutive_assistant_messages():
    with pytest.raises(InputError, match="two consecutive assistant messages"):
        replay_markup("A: Hello\nA: Anyone?\nU: hi")


def test_replay_dialogue_joins_the_ends_of_an_offered_range():
    replayed = replay_markup("U: hi\nA: Between [20|price:min] and [50|price:max]?\nU: ok {accept}")
    assert replayed.exchanges[-1].gold == {"boat": {"price": {"min": 20, "max": 50}}}
