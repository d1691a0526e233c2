from datetime import datetime

import pytest

from parsingdst import Mention
from parsingdst.dialogue.edits import Edit
from tests.dialogue.chat_driver import ChatDriver
from tests.lesson_schema import NOW, SCHEMA, ActSequenceDriver, nest_in_lesson

BOOKING = nest_in_lesson(teacher="Okafor", date="2027-03-05", pupils=2)
LESSON = ["lesson"]


@pytest.fixture
def driver():
    driver = ActSequenceDriver()
    assert driver.send_user(request=BOOKING).status == {"lesson": "ready"}
    return driver


def apply_edit(driver, **fields):
    driver.turn = Edit.from_data(fields).apply_to(driver.turn, SCHEMA, datetime.fromisoformat(NOW))


def test_confirm_lasts_until_any_change(driver):
    driver.send_system(confirm=LESSON)
    assert driver.send_user(confirm=LESSON).status == {"lesson": "confirmed"}
    assert driver.send_user(request=nest_in_lesson(pupils=2)).status == {"lesson": "confirmed"}
    assert driver.send_user(request=nest_in_lesson(pupils=3)).status == {"lesson": "ready"}
    assert driver.send_user(undo={"lesson": ["pupils"]}).status == {"lesson": "ready"}


@pytest.mark.parametrize(
    "acts",
    [
        {"deny": LESSON},
        {"confirm": LESSON, "request": nest_in_lesson(pupils=3)},
        {"confirm": LESSON, "request": nest_in_lesson(pupils=30)},
        {"confirm": LESSON, "uncertain": nest_in_lesson(time="8pm")},
    ],
)
def test_confirm_needs_unqualified_yes(driver, acts):
    driver.send_system(confirm=LESSON)
    assert driver.send_user(**acts).status == {"lesson": "ready"}
    assert driver.send_user(confirm=LESSON).status == {"lesson": "ready"}


def test_confirm_needs_question_in_last_assistant_message(driver):
    driver.send_system(confirm=LESSON)
    driver.send_user()
    driver.send_system("Do you like jazz?")
    assert driver.send_user(confirm=LESSON).status == {"lesson": "ready"}


def test_confirm_is_void_after_edit(driver):
    driver.send_system(confirm=LESSON)
    apply_edit(driver, slots=nest_in_lesson(pupils=4))
    assert driver.send_user(confirm=LESSON).status == {"lesson": "ready"}


def test_confirm_takes_values_that_question_proposed(driver):
    driver.send_system(confirm=LESSON, info=nest_in_lesson(time="9am"))
    turn = driver.send_user(confirm=LESSON)
    assert (turn.status, turn.state["lesson"]["time"]) == ({"lesson": "confirmed"}, "09:00")


def test_done_keeps_values_and_offers_nothing(driver):
    turn = driver.send_system(done=LESSON, info=nest_in_lesson(time="9am"))
    assert (turn.state, turn.status, turn.offers) == (BOOKING, {"lesson": "completed"}, {})
    assert turn.completed == [{"domain": "lesson", "slots": BOOKING["lesson"], "turn": 1}]
    assert driver.send_user(ask={"lesson": ["price"]}).status == {"lesson": "completed"}


def test_request_after_done_starts_empty_and_can_copy(driver):
    driver.send_system(done=LESSON)
    turn = driver.send_user(request=nest_in_lesson(teacher="Bob"), refer=nest_in_lesson(pupils="lesson.pupils"))
    assert (turn.state, turn.missing) == (nest_in_lesson(teacher="Bob", pupils=2), {"lesson": ["date"]})
    turn = driver.send_user(refer=nest_in_lesson(date="lesson.date"))
    assert (turn.state["lesson"]["date"], turn.status) == ("2027-03-05", {"lesson": "ready"})


def test_request_that_repeats_completed_task_is_new_task(driver):
    driver.send_system(done=LESSON)
    assert driver.send_user(request=BOOKING).status == {"lesson": "ready"}


@pytest.mark.parametrize(
    "acts",
    [
        {"reopen": LESSON, "request": nest_in_lesson(pupils=3)},
        {"request": nest_in_lesson(pupils=Mention(value="one", direction="up"))},
    ],
)
def test_reopen_keeps_values(driver, acts):
    driver.send_system(done=LESSON)
    turn = driver.send_user(**acts)
    assert (turn.state["lesson"], turn.status) == (BOOKING["lesson"] | {"pupils": 3}, {"lesson": "ready"})


def test_reset_applies_before_other_acts(driver):
    driver.send_user(exclude=nest_in_lesson(instrument="cello"))
    turn = driver.send_user(reset=LESSON, request=nest_in_lesson(pupils=1))
    assert (turn.state, turn.excluded) == (nest_in_lesson(pupils=1), {})


@pytest.mark.parametrize("edit", [{"completed": LESSON}, {"slots": {"lesson": None}}])
def test_receipt_after_application_ends_task_offers_nothing(driver, edit):
    apply_edit(driver, **edit)
    assert driver.send_system(info=nest_in_lesson(teacher="Okafor", time="9am")).offers == {}
    driver.send_user()
    assert driver.send_system(info=nest_in_lesson(time="9am")).offers


def test_application_options_survive_and_follow_order_of_message(driver):
    options = [{"slots": {"voucher": "AB1"}, "said": "Spring"}, {"slots": {"voucher": "CD2"}, "said": "Autumn"}]
    apply_edit(driver, options={"lesson": options})
    driver.send_system("Autumn or Spring?", info=nest_in_lesson(teacher=["Autumn", "Spring"]))
    assert driver.send_user(pick={"lesson": 2}).state["lesson"]["voucher"] == "AB1"


def test_completed_keeps_last_ten_tasks(driver):
    for number in range(12):
        driver.send_system(f"Booked {number}.", done=LESSON)
        turn = driver.send_user(request=nest_in_lesson(teacher=f"T{number}"))
    assert [task["slots"]["teacher"] for task in turn.completed] == [f"T{number}" for number in range(1, 11)]


def test_apply_deny_ends_earlier_confirmation():
    driver = ChatDriver()
    driver.send_user("For Al", "set shop.name Al")
    driver.send_system("Shall I order?", "confirm shop")
    assert driver.send_user("Yes", "accept shop").status == {"shop": "confirmed"}
    assert driver.send_user("No, wait", "decline shop").status == {"shop": "ready"}


def test_update_from_system_ends_confirmation_when_it_asks_again(driver):
    driver.send_system(confirm=LESSON)
    driver.send_user(confirm=LESSON)
    driver.send_system("A fee applies. Still fine?", confirm=LESSON)
    assert driver.send_user("How much?").status == {"lesson": "ready"}


@pytest.mark.parametrize(("offers", "pupil_count"), [((), 2), (("offer lesson.pupils 3",), 3)])
def test_apply_confirm_repeats_completed_task(offers, pupil_count):
    driver = ChatDriver(SCHEMA)
    lines = ["set lesson.teacher Okafor", "set lesson.date 2027-03-05", "set lesson.pupils 2"]
    driver.send_user("Okafor on Friday for two", *lines)
    assert driver.send_system("Booked, all right?", "done lesson", "confirm lesson").confirming == []
    driver.send_user("Do that again")
    driver.send_system("Book it again?", "confirm lesson", *offers)
    assert driver.send_user("Yes", "accept lesson").status == {"lesson": "confirmed"}
    assert driver.values == BOOKING["lesson"] | {"pupils": pupil_count}
