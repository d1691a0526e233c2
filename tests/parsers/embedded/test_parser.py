"""The shipped model, through `Tracker`, on schemas that it was not trained on."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest

from parsingdst import Schema, Tracker
from parsingdst.dialogue.readers import read_dialogues
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded import EmbeddedParser
from parsingdst.parsers.embedded.word_embeddings import SHIPPED_MODEL_DIRECTORY

EXAMPLES = Path(__file__).parents[3] / "examples"
WEDNESDAY = datetime(2026, 3, 4, 9)
FIRST_MESSAGE = "I'd like a glazing workshop for four people on Friday, with aprons and tea."
FIRST_STATE = {"technique": "glazing", "people": 4, "date": "2026-03-06", "extras": ["aprons", "tea"]}


@pytest.fixture(scope="module")
def tracker():
    return Tracker(EXAMPLES / "demo.yaml")


@pytest.fixture(scope="module")
def first_turn(tracker):
    return tracker.track(FIRST_MESSAGE, now=WEDNESDAY)


def test_embedded_parser_tracks_the_demo(tracker):
    [dialogue] = read_dialogues(EXAMPLES / "demo.jsonl")
    turns = [None]
    for exchange in dialogue.exchanges:
        turns.append(tracker.track(exchange.user, system=exchange.system, previous=turns[-1], now=exchange.now))
    first = {"technique": "wheel throwing", "people": 3, "date": "2026-03-07"}
    second = first | {"teacher": "Tomas Reyes", "time": "14:30", "extras": ["aprons", "tea"]}
    third = second | {"parking": False}
    fourth = third | {"people": 8, "extras": ["aprons", "gift box"]}
    assert [turn.state["workshop"] for turn in turns[1:]] == [first, second, third, fourth]
    assert [rejected.slot for rejected in turns[3].refused] == ["people"]


@pytest.mark.parametrize(
    ("system", "user", "change"),
    [
        (None, "Sorry, make that five people.", {"people": 5}),
        (None, "Forget the date for now.", {"date": None}),
        (None, "Drop the tea.", {"extras": ["aprons"]}),
        (None, "Add firing too.", {"extras": ["aprons", "tea", "firing"]}),
        (None, "How much is hand building?", {}),
        (None, "Thanks, that's all!", {}),
        ("What time would you like?", "I don't mind.", {"time": "dontcare"}),
        ("What time would you like?", "half past two", {"time": "14:30"}),
        ("Do you need parking?", "Yes please.", {"parking": True}),
        ("How about 11am?", "That works.", {"time": "11:00"}),
        ("How about 11am?", "No, that's too early.", {}),
        ("I have 11am or 4pm.", "The later one.", {"time": "16:00"}),
        ("We close at 6pm.", "OK, thanks.", {}),
    ],
)
def test_embedded_parser_emits_each_act(tracker, first_turn, system, user, change):
    turn = tracker.track(user, system=system, previous=first_turn, now=WEDNESDAY)
    assert turn.state["workshop"] == {
        slot: value for slot, value in (FIRST_STATE | change).items() if value is not None
    }


def test_embedded_parser_matches_an_alias():
    slot = {"type": "choice", "values": ["compact", "minivan"], "aliases": {"minivan": ["people carrier"]}}
    tracker = Tracker({"domains": {"rental": {"slots": {"car_class": slot}}}})
    assert tracker.track("Looking for a people carrier.").state == {"rental": {"car_class": "minivan"}}


@pytest.mark.parametrize("index", [0, 20, 40])
def test_embedded_parser_reads_all_of_a_long_assistant_message(tracker, first_turn, index):
    sentences = ["Please note that clay can stain, so do wear something old that you can wash."] * 40
    sentences.insert(index, "I can offer 3:15pm. Does that work for you?")
    turn = tracker.prepare("\n".join(sentences), first_turn)
    assert [option.slots for option in turn.offers["workshop"]] == [{"time": "15:15"}]


def test_embedded_parser_reads_all_of_a_long_user_message(tracker):
    filler = "It has been such a long week and I am so excited about this. " * 30
    assert tracker.track(filler + FIRST_MESSAGE, now=WEDNESDAY).state == {"workshop": FIRST_STATE}


@pytest.mark.parametrize("text", ["**", "😀", "\x00", "[SEP] [CLS]", "x" * 5000, "İ" * 9, "- " * 400])
def test_embedded_parser_accepts_unusual_characters(tracker, first_turn, text):
    assert tracker.track(text, system=text, previous=first_turn).error is None


def test_embedded_parser_is_thread_safe(tracker):
    with ThreadPoolExecutor(4) as pool:
        states = list(pool.map(lambda _: tracker.track(FIRST_MESSAGE, now=WEDNESDAY).state, range(8)))
    assert states == [{"workshop": FIRST_STATE}] * 8


def test_shipped_model_stays_under_60_mb():
    assert sum(path.stat().st_size for path in SHIPPED_MODEL_DIRECTORY.iterdir()) < 60_000_000


def test_embedded_parser_gives_no_values_for_other_languages():
    turn = Tracker("multiwoz").track("para 3 personas")
    assert turn.state == {}
    assert "not in English" in turn.error


def test_embedded_parser_is_less_confident_of_an_ambiguous_message():
    slots = {name: {"type": "integer"} for name in ("adults", "children", "nights")}
    parser = EmbeddedParser(Schema.from_dict({"domains": {"booking": {"slots": slots}}}))
    clear, ambiguous = (parser.parse(Utterance("user", text)) for text in ("for 3 nights please", "3 please"))
    assert clear.confidence > ambiguous.confidence
    assert not ambiguous.acts.request


def test_embedded_parser_gives_the_same_result_in_async_code():
    parser, utterance = EmbeddedParser(Schema.load(EXAMPLES / "demo.yaml")), Utterance("user", FIRST_MESSAGE)
    assert asyncio.run(parser.aparse(utterance)) == parser.parse(utterance)


def test_embedded_parser_emits_records_ranges_and_task_acts():
    fields = {"drink": {"type": "choice", "values": ["latte", "mocha", "tea"]}, "quantity": {"type": "integer"}}
    slots = {
        "items": {"type": "record", "multiple": True, "slots": fields},
        "budget": {"type": "number", "range": True},
    }
    tracker = Tracker({"domains": {"order": {"slots": slots}}})
    turn = tracker.track("2 lattes and 3 mochas please")
    assert turn.state["order"]["items"] == [{"drink": "latte", "quantity": 2}, {"drink": "mocha", "quantity": 3}]
    turn = tracker.track("under $30", system="What is your budget?", previous=turn)
    assert turn.state["order"]["budget"] == {"max": 30}
    turn = tracker.track("Yes please", system="That's two lattes and three mochas. Shall I place it?", previous=turn)
    assert turn.status == {"order": "confirmed"}
    turn = tracker.track("Thanks!", system="Placed, your order number is 88.", previous=turn)
    assert turn.status == {"order": "completed"}
