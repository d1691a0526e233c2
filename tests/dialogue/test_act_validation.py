import pytest

from tests.dialogue.chat_driver import ChatDriver


@pytest.fixture
def driver():
    driver = ChatDriver()
    lines = ["items[1].dish burger", "items[1].quantity 1", "allergies pine nuts", "sauces chili", "name Mcdonald"]
    driver.send_user("A burger with chili for Mcdonald, no pine nuts", *(f"set shop.{line}" for line in lines))
    return driver


@pytest.mark.parametrize(
    ("message", "slot", "value"),
    [
        ("Actually none", "allergies", "none"),
        ("I have no allergies after all", "allergies", "None"),
        ("Make it plain", "sauces", "none << plain"),
    ],
)
def test_check_user_clears_list_for_none(driver, message, slot, value):
    driver.send_user(message, f"set shop.{slot} {value}")
    assert slot not in driver.values
    assert not driver.refused_slots


def test_check_user_refuses_unsaid_none_for_stored_value(driver):
    driver.send_user("Scrap that", "set shop.allergies none", "set shop.name none", "set shop.price none")
    assert driver.refused_slots == ["allergies", "name"]
    assert driver.values["allergies"] == ["pine nuts"]


def test_check_user_keeps_correction_of_letter_case(driver):
    driver.send_user("It is McDonald, password Hunter2", "set shop.name McDonald", "set shop.password Hunter2")
    driver.send_user("Yes mcdonald, but hunter2", "set shop.name mcdonald", "set shop.password hunter2")
    assert (driver.values["name"], driver.values["password"]) == ("McDonald", "hunter2")


@pytest.mark.parametrize(
    ("message", "lines"),
    [
        ("Add 2 cokes and double the burger", ["items[1].quantity 2", "items[2].dish coke", "items[2].quantity 2"]),
        ("And 2 grand slams", ["items[2].dish grand slam", "items[2].quantity 2"]),
        ("In 2 hours 30 minutes", ["hours 2", "minutes 30"]),
    ],
)
def test_check_user_does_not_extend_number_with_value_of_other_slot(driver, message, lines):
    driver.send_user(message, *(f"set shop.{line}" for line in lines))
    assert not driver.refused_slots


@pytest.mark.parametrize(
    ("message", "line"), [("In 2 hours 30 minutes", "hours 2"), ("Add 2 burgers", "items[1].quantity 2")]
)
def test_check_user_refuses_copied_part_of_quantity(driver, message, line):
    driver.send_user(message, f"set shop.{line}")
    assert driver.refused_slots == [line.split()[0]]


@pytest.mark.parametrize("line", ["remove shop.allergies nuts", "remove shop.sauces hot", "withdraw shop.items meat"])
def test_check_user_reports_removal_that_matches_nothing(driver, line):
    driver.send_system("Shall I order?", "confirm shop")
    turn = driver.send_user("Yes, without the nuts, the hot one or the meat", "accept shop", line)
    assert (len(turn.refused), turn.changes, turn.status) == (1, [], {"shop": "ready"})
