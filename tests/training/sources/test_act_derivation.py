from parsingdst import Schema
from parsingdst.dialogue.readers import Dialogue, Exchange
from parsingdst.training.sources.act_derivation import derive_examples
from tests.training.annotated_samples import get_span_text

INTEGER = {"type": "integer"}
SCHEMA = Schema.from_dict(
    {
        "domains": {
            "boat": {
                "slots": {
                    "time": {"type": "time"},
                    "people": INTEGER,
                    "hours": INTEGER,
                    "gear": {"multiple": True},
                    "price": INTEGER | {"range": True},
                }
            },
            "lunch": {
                "slots": {
                    "people": INTEGER,
                    "items": {"type": "record", "multiple": True, "slots": {"dish": {}, "count": INTEGER}},
                }
            },
        }
    }
)


def derive_labels(*exchanges):
    """Return the labels of each user example as (slot, bound or act, span text)."""
    return [
        {(label.slot, label.bound or label.act, get_span_text(example, label)) for label in example.labels}
        for example in derive_examples(Dialogue("d", exchanges), SCHEMA, {})
        if example.utterance.speaker == "user"
    ]


def test_derive_examples_explains_each_change_of_state():
    first = {"people": 2, "hours": 2, "gear": ["oars", "maps"]}
    second = first | {"time": "14:30"}
    third = {"people": 2, "time": "14:30", "gear": ["oars"]}
    assert derive_labels(
        Exchange("2 hours for 2 people, with oars and maps", gold={"boat": first}),
        Exchange("Fine.", "Is half past two OK?", gold={"boat": second}),
        Exchange("No maps, and forget the length.", gold={"boat": third}),
        Exchange("Lunch for all of them.", gold={"boat": third, "lunch": {"people": 2}}),
    ) == [
        {("hours", "set", "2"), ("people", "set", "2"), ("gear", "add", "oars"), ("gear", "add", "maps")},
        {("time", "take", None)},
        {("gear", "negate", "maps"), ("hours", "withdraw", None)},
        {("people", "refer", None)},
    ]


def test_derive_examples_skips_the_turn_after_an_unlabelled_one():
    state = {"boat": {"people": 3}}
    exchanges = Exchange("For three."), Exchange("Thanks.", gold=state), Exchange("Bye.", gold=state)
    assert derive_labels(*exchanges) == [set()]


def test_derive_examples_labels_the_bounds_of_a_range():
    assert derive_labels(
        Exchange("20 to 50", gold={"boat": {"price": {"min": 20, "max": 50}}}),
        Exchange("up to 60", gold={"boat": {"price": {"min": 20, "max": 60}}}),
        Exchange("exactly 40", gold={"boat": {"price": {"min": 40, "max": 40}}}),
        Exchange("double it", gold={"boat": {"price": {"min": 80, "max": 80}}}),
    ) == [
        {("price", "min", "20"), ("price", "max", "50")},
        {("price", "max", "60")},
        {("price", "set", "40")},
        {("price", "unsure", None)},
    ]


def test_derive_examples_numbers_records_as_the_message_found_them():
    assert derive_labels(
        Exchange("soup, 3 tacos", gold={"lunch": {"items": [{"dish": "soup"}, {"dish": "taco", "count": 3}]}}),
        Exchange("no soup, and make it 4", gold={"lunch": {"items": [{"dish": "taco", "count": 4}]}}),
    ) == [
        {("items[1].dish", "set", "soup"), ("items[2].dish", "set", "tacos"), ("items[2].count", "set", "3")},
        {("items[1]", "withdraw", None), ("items[2].count", "set", "4")},
    ]
