from typing import Literal

import pytest
from pydantic import BaseModel, Field, field_validator, model_validator

from tests.cart_schema import CART_SCHEMA, nest_in_order
from tests.dialogue.chat_driver import ChatDriver
from tests.lesson_schema import ActSequenceDriver


@pytest.fixture
def driver():
    driver = ActSequenceDriver(CART_SCHEMA)
    driver.send_user(request=nest_in_order({"end": "2027-03-12", "start": "2027-03-10"}))
    return driver


def test_sibling_limit_refuses_new_value(driver):
    turn = driver.send_user(request=nest_in_order({"end": "2027-03-09"}))
    assert (turn.state["order"]["end"], turn.refused[0].slot) == ("2027-03-12", "end")


def test_sibling_limit_clears_value_that_moved_limit_passes(driver):
    turn = driver.send_user(request=nest_in_order({"start": "2027-03-20"}))
    assert (turn.state, turn.changes[-1].old) == (nest_in_order({"start": "2027-03-20"}), "2027-03-12")


def test_sibling_limit_lets_both_values_move_together(driver):
    dates = {"end": "2027-03-04", "start": "2027-03-02"}
    assert driver.send_user(request=nest_in_order(dates)).state == nest_in_order(dates)


def test_today_limit_does_not_clear_value_as_days_pass(driver):
    turn = driver.tracker.track(
        "…", previous=driver.turn, now="2027-06-01", user_acts={"request": {"order": {"name": "Al"}}}
    )
    assert turn.state["order"]["end"] == "2027-03-12"


class Party(BaseModel):
    adults: int
    children: int
    name: str
    needs_ride: bool = False
    address: str | None = None

    @model_validator(mode="after")
    def check_party(self):
        if self.children > 2 * self.adults:
            raise ValueError("too many children for each adult")
        if self.needs_ride and self.address is None:
            raise ValueError("a ride needs an address")
        return self


def test_model_validator_refuses_offending_value_only():
    driver = ActSequenceDriver(Party)
    (domain,) = driver.tracker.schema.domains
    driver.send_user(request={domain: {"adults": 1}})
    turn = driver.send_user(request={domain: {"children": 5, "name": "Al"}})
    assert turn.state == {domain: {"adults": 1, "name": "Al"}}
    assert (turn.refused[0].slot, "too many children" in turn.refused[0].reason) == ("children", True)


def test_model_validator_that_needs_unset_slot_makes_it_missing():
    driver = ActSequenceDriver(Party)
    (domain,) = driver.tracker.schema.domains
    turn = driver.send_user(request={domain: {"adults": 1, "children": 0, "name": "Al", "needs_ride": True}})
    assert (turn.refused, turn.missing, turn.status) == ([], {domain: ["address"]}, {domain: "collecting"})
    assert driver.send_user(request={domain: {"address": "1 Elm St"}}).as_model(Party).address == "1 Elm St"


class CardPayment(BaseModel):
    kind: Literal["card"]
    number: str


class CashPayment(BaseModel):
    kind: Literal["cash"]


class Pay(BaseModel):
    method: CardPayment | CashPayment = Field(discriminator="kind")

    @field_validator("method")
    @classmethod
    def reject_test_card(cls, method):
        if method.kind == "card" and method.number.startswith("9"):
            raise ValueError("a test card")
        return method


def test_commit_changes_rejects_fewest_changes():
    driver = ChatDriver(Pay)
    driver.send_user("Card 9111", "set pay.method_kind card", "set pay.method_number 9111")
    assert (driver.values, driver.refused_slots) == ({"method_kind": "card"}, ["method_number"])


def test_commit_changes_does_not_restore_value_of_completed_task():
    driver = ChatDriver(Pay)
    driver.send_user("Card 4111", "set pay.method_kind card", "set pay.method_number 4111")
    driver.send_system("Paid.", "done pay")
    turn = driver.send_user("Now card 9111", "set pay.method_kind card", "set pay.method_number 9111")
    assert (driver.values, turn.status) == ({"method_kind": "card"}, {"pay": "collecting"})


def test_commit_changes_does_not_restore_list_after_reset():
    driver = ChatDriver()
    driver.send_user("Eggs", "set shop.allergies eggs")
    driver.send_user(
        "Start over: soy, fish, milk", "reset shop", *(f"set shop.allergies {item}" for item in ("soy", "fish", "milk"))
    )
    assert (driver.values, driver.refused_slots) == ({}, ["allergies"])
