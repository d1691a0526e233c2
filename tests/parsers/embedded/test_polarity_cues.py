import pytest

from parsingdst.dialogue.schema import Slot
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.polarity_cues import find_polarity_cue, resolve_menu_answer
from parsingdst.parsers.embedded.schema_positions import SchemaPosition, SlotInfo


@pytest.mark.parametrize(
    ("slot_name", "question", "answer", "expected"),
    [
        ("needs_parking", "Do you need parking?", "Nope, we'll walk", "no"),
        ("needs_parking", "Do you need parking?", "yes please", "yes"),
        ("needs_parking", "Do you need parking?", "no idea", None),
        ("needs_parking", "Can you manage without parking?", "yes", None),
        ("no_parking", "Do you need parking?", "yes", None),
        ("first_visit", "Have you been here before?", "Nope", None),
    ],
)
def test_find_polarity_cue_applies_only_to_a_question_in_the_slots_words(slot_name, question, answer, expected):
    utterance = Utterance("user", answer, system=question, ask_for={"visit": [slot_name]})
    info = SlotInfo(slot_name, Slot(type="boolean"), None)
    assert find_polarity_cue(utterance, SchemaPosition("visit", slot_name), info) == expected


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Parking? (1) Yes (2) No", "2", "No"),
        ("Parking?\n1. **No**\n2. **Yes**", "2.", "Yes"),
        ("Reply 1 for yes or 2 for no.", "1", "yes"),
        ("Parking? (1) Yes (2) No", "3", "3"),
        ("Which extras?\n1. No ice\n2. Lemon", "1", "1"),
        ("Parking? 1. Yes 2. No. Breakfast? 1. No 2. Yes", "1", "1"),
    ],
)
def test_resolve_menu_answer_replaces_a_number_with_its_item(question, answer, expected):
    assert resolve_menu_answer(Utterance("user", answer, system=question)).text == expected
