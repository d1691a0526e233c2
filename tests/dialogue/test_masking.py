import pytest

from parsingdst.dialogue.masking import MASK, mask_state, mask_text
from tests.cart_schema import CART_SCHEMA, nest_in_order
from tests.dialogue.chat_driver import ChatDriver
from tests.lesson_schema import ActSequenceDriver

CARD = "4111111111111111"


def test_turn_holds_secret_only_in_state():
    driver = ActSequenceDriver(CART_SCHEMA)
    turns = [
        driver.send_user("I am Al, card four one one one…", request=nest_in_order({"name": "Al", "card": CARD})),
        driver.send_system("Charging 4111 1111 1111 1111.", info=nest_in_order({"card": CARD}), done=["order"]),
        driver.send_user("Use 4111222233334444", reopen=["order"], request=nest_in_order({"card": "4111222233334444"})),
    ]
    for turn in turns:
        assert turn.state["order"]["card"].startswith("4111")
        assert "4111" not in turn.model_dump_json(exclude={"state"})
    assert {change.said for change in turns[0].changes} == {MASK}
    assert turns[1].system_text == f"Charging {MASK}."


def test_mask_state_and_mask_text_leave_other_values():
    state = nest_in_order({"name": "Al", "card": CARD})
    assert mask_state(state, CART_SCHEMA) == nest_in_order({"name": "Al", "card": MASK})
    assert mask_text("Al: 4111-1111-1111-1111, ok", state, CART_SCHEMA) == f"Al: {MASK}, ok"


@pytest.mark.parametrize(
    ("secret", "lines"),
    [
        ("X123", ["set shop X123"]),
        ("X123", ["set shop.guests X123"]),
        ("X123", ["set shop.password X123", "set shop.price X123"]),
        ("X123", ["set shop.password X123", "ask shop whether X123 is valid"]),
        ("1984-07-23", ["set shop.born 1984-07-23", "set shop.joined 1980-01-01"]),
    ],
)
def test_mask_turn_hides_secret_in_refusals_and_questions(secret, lines):
    turn = ChatDriver().send_user(f"Al, {secret}", "set shop.name Al", *lines)
    assert turn.refused or turn.asked
    assert secret not in turn.model_dump_json(exclude={"state"})


def test_mask_turn_hides_secret_that_is_not_in_state():
    driver = ChatDriver()
    driver.send_user("Jo, X123", "set shop.guests[1].name Jo", "set shop.guests[1].passport X123")
    turns = [
        driver.send_user("Remove the one with X123", "withdraw shop.guests[1]"),
        driver.send_system("Is your password X123?", "offer shop.password X123"),
        driver.apply_edit(
            options={
                "shop": [{"password": "X123"}],
            },
            slots={"shop": {"pasword": "X123"}},
        ),
    ]
    assert all("X123" not in turn.model_dump_json() for turn in turns)
