import pytest
from langchain.agents.middleware import PIIMiddleware
from langchain_core.messages import HumanMessage

from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import ValueContext, is_blank
from tests.dialogue.slot_types.helpers import MONDAY, REFUSED, assert_refused, parse_message

PERSONAL_DATA = {
    "email": "jo@example.com",
    "credit_card": "4111 1111 1111 1111",
    "ip": "192.0.2.7",
    "mac_address": "00:00:5e:00:53:0a",
    "url": "https://example.com/jo",
}


@pytest.mark.parametrize(
    ("raw", "user_text", "system_text", "expected"),
    [
        ("", "none", "", True),
        ("null", "a table for two", "", True),
        ("Null", "My surname is Null", "", False),
        ("none", "a table for two", "", True),
        ("none", "none of those tables", "", True),
        ("none", "no, a table for two", "For three?", True),
        ("none", "change that to none", "", False),
        ("none", "I don't have any allergies after all", "", False),
        ("none", "No", "Any allergies?", False),
        ("none", "", "", False),
        ("not mentioned", "", "", True),
    ],
)
def test_is_blank_separates_a_filler_from_the_users_word(raw, user_text, system_text, expected):
    context = ValueContext(MONDAY, user_text=user_text, system_text=system_text, slot_name="allergy")
    assert is_blank(Slot(), raw, context) is expected


def test_is_blank_keeps_a_listed_choice():
    assert is_blank(Slot(), "None")
    assert not is_blank(Slot(type="choice", values=["none", "some"]), "None")


def test_parse_value_reads_no_preference_unless_it_is_a_choice():
    assert parse_message("integer", "don't care", min=1) == "dontcare"
    assert parse_message("choice", "any", values=["Any", "all"]) == "Any"
    assert parse_message("text", "I don't know, [anywhere] is fine") == "dontcare"


def test_parse_value_refuses_ignorance():
    answers = ["I don't know", "no clue sorry", "not sure yet", "I can\u2019t remember", "idk", "I'd have to check"]
    assert_refused("text", [*answers, "I do not know my policy number", "unknown"])
    assert_refused("text", ["n/a", "don't have it, it's in the car"], slot_name="policy_number")
    assert parse_message("text", "[dontcare]", user_text="I don't know it, sorry") == REFUSED
    assert parse_message("text", "not sure if the gate is open", slot_name="notes") == "not sure if the gate is open"


@pytest.mark.parametrize("strategy", ["redact", "mask", "hash"])
@pytest.mark.parametrize("pii_type", PERSONAL_DATA)
def test_parse_value_refuses_the_output_of_pii_middleware(pii_type, strategy):
    state = {"messages": [HumanMessage(PERSONAL_DATA[pii_type])]}
    placeholder = PIIMiddleware(pii_type, strategy=strategy).before_model(state, None)["messages"][0].content
    for slot_type in ("text", "email", "phone"):
        assert parse_message(slot_type, f"[{placeholder}]", user_text=f"it is {placeholder}") == REFUSED


@pytest.mark.parametrize("fragment", ["REDACTED_EMAIL", "EMAIL", "a1b2c3d4", "***"])
def test_parse_value_refuses_part_of_a_placeholder(fragment):
    assert parse_message("text", fragment, user_text="[REDACTED_EMAIL] or <ip_hash:a1b2c3d4> or ***") == REFUSED


def test_parse_value_refuses_remark_for_identifier():
    assert_refused(
        "text", ["I lost it", "lost", "it's at home", "I never got one", "will send later"], slot_name="policy_number"
    )
    for code in ("AB-123", "it is four five", "TREAT ME", "summer", "a i b"):
        assert parse_message("text", code, slot_name="promo_code") == code


@pytest.mark.parametrize(
    ("slot_name", "message"),
    [
        ("issue", "[I forgot my password]"),
        ("email_subject", "[forgot my password]"),
        ("song", "play [Whatever] by Oasis"),
        ("song", "play [Who Knows]"),
        ("address", "[Forget Me Not Lane 4]"),
    ],
)
def test_parse_value_keeps_text_that_resembles_non_value(slot_name, message):
    assert f"[{parse_message('text', message, slot_name=slot_name)}]" in message
