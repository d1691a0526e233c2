import pytest

from parsingdst import InputError
from parsingdst.training.annotated.syntax import parse_dialogue
from parsingdst.training.examples import Label
from tests.training.annotated_samples import SCHEMA


def test_parse_dialogue_removes_markup_and_keeps_span_offsets():
    [message] = parse_dialogue("U: [Ann|lead_name] wants\n[suits|+gear=wetsuit], not a [Map|-gear] {no guide}", SCHEMA)
    assert message.text == "Ann wants\nsuits, not a Map"
    assert message.labels == (
        Label("boat", "lead name", "set", (0, 3)),
        Label("boat", "gear", "add", (10, 15), "wetsuit"),
        Label("boat", "gear", "negate", (23, 26), "map"),
        Label("boat", "guide", "no"),
    )


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("U: [2|items.3.count:up]", Label("lunch", "items[3].count", "set", (0, 1), direction="up")),
        ("U: [5|price:max]", Label("boat", "price", "set", (0, 1), bound="max")),
        ("U: x {withdraw items.1}", Label("lunch", "items[1]", "withdraw")),
        ("U: x {implied lunch.people=2}", Label("lunch", "people", "set", value="2")),
        ("U: x {same lunch.people boat.people}", Label("lunch", "people", "refer", value="boat.people")),
        ("U: x {decline boat}", Label("boat", "", "deny")),
        ("A: [X|model#2]", Label("boat", "model", "set", (0, 1), option=2)),
        ("A: x {done lunch}", Label("lunch", "", "done")),
    ],
)
def test_parse_dialogue_resolves_label(markup, expected):
    assert parse_dialogue(markup, SCHEMA)[0].labels == (expected,)


def test_parse_dialogue_resolves_shared_slot_name_to_latest_domain():
    [message] = parse_dialogue("U: [soup|items.1.dish] for [2|people]", SCHEMA)
    assert [label.domain for label in message.labels] == ["lunch", "lunch"]


@pytest.mark.parametrize(
    ("markup", "error"),
    [
        ("Here you are:\nU: hi", "must start with 'U:' or 'A:'"),
        ("U: [2|seats]", "unknown slot 'seats'"),
        ("U: [2|start.1]", "unknown slot 'start.1'"),
        ("U: [oars|gear=oars]", "'oars' is not a choice of 'gear'"),
        ("U: [soup|items]", "must name a field"),
        ("U: [2|start:min]", "needs a slot with `range: true`"),
        ("U: [2|model:up]", "needs a number, date or time slot"),
        ("U: sure {yes start}", "needs a boolean slot"),
        ("U: when? {ask start}", "invalid act 'ask start' for the speaker 'user'"),
        ("U: again {reset train}", "unknown domain 'train'"),
        ("U: that one {pick 2}", "no option 2 has been offered"),
        ("U: at 9|start]", "malformed label"),
        ("U: {yes guide}", "has no text"),
    ],
)
def test_parse_dialogue_rejects_invalid_markup(markup, error):
    with pytest.raises(InputError, match=error):
        parse_dialogue(markup, SCHEMA)
