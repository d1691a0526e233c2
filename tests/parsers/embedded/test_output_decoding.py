import pytest

from parsingdst.dialogue.turn import OfferOption
from parsingdst.parsers.base import Utterance

OFFERS = {"visit": [OfferOption(slots={"time": time}, said=time) for time in ("10:00", "13:30")]}


@pytest.mark.parametrize(("text", "is_probable"), [("the first", True), ("1:30 please", False)])
def test_decode_output_doubts_a_pick_that_the_words_contradict(decode_scripted, text, is_probable):
    utterance = Utterance("user", text, offers=OFFERS)
    [pick] = decode_scripted(utterance, classes={(("time", 1), "offer"): "take"}).predictions
    assert (pick.act, pick.position.option, pick.raw_probability > 0.5) == ("pick", 1, is_probable)


def test_decode_output_completes_a_part_of_a_choice(decode_scripted):
    [prediction] = decode_scripted(Utterance("user", "some lemon thyme"), {"thyme": "herbs"}).predictions
    assert prediction.value == "lemon thyme"


def test_decode_output_reports_a_value_that_has_no_span(decode_scripted):
    classes = {(("guests",), "gate"): "value", (("guests",), "count"): "2", (("day",), "gate"): "value"}
    decoded = decode_scripted(Utterance("user", "my wife and I"), classes=classes)
    assert [(item.position.slot, item.act, item.value) for item in decoded.predictions] == [
        ("day", "value", None),
        ("guests", "set", "2"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Scrap that, let's start again.", ["reset"]),
        ("Cancel the whole thing.", ["reset"]),
        ("can I cancel everything later?", []),
        ("don't start over", []),
        ("classes start again in May", []),
    ],
)
def test_decode_output_reads_an_explicit_reset(decode_scripted, text, expected):
    decoded = decode_scripted(Utterance("user", text, {"visit": {"day": "Monday"}}, ["visit"]))
    assert [prediction.act for prediction in decoded.predictions] == expected


def test_decode_output_reads_no_reset_in_an_answer_about_a_cancellation(decode_scripted):
    system = "Cancel one night, or the whole visit?"
    utterance = Utterance("user", "Cancel everything.", {"visit": {"day": "Monday"}}, ["visit"], system=system)
    assert decode_scripted(utterance).predictions == []
