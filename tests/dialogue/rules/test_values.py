import pytest

from tests.dialogue.chat_driver import ChatDriver


@pytest.fixture
def driver():
    driver = ChatDriver()
    lines = ["items[1].dish soup", "items[1].quantity 3", "items[2].dish tea", "name Al", "joined 2020-01-01"]
    lines += ["sauces chili", "sauces garlic", "guests[1].name Jo", "guests[1].passport X123"]
    driver.send_user("3 soups and a tea for Al. Jo has X123", *(f"set shop.{line}" for line in lines))
    return driver


@pytest.mark.parametrize("line", ["remove shop.items[1]", "remove shop.items soup", "withdraw shop.items Soup"])
def test_apply_withdraw_removes_one_record_in_any_spelling_of_the_act(driver, line):
    driver.send_user("Drop the soup", line)
    assert driver.values["items"] == [{"dish": "tea"}]


@pytest.mark.parametrize(
    "line",
    [
        "add shop.items[1].quantity 1",
        "add shop.name Bo",
        "same shop.date shop.joined",
        "same shop.name shop.sauces",
        "undo shop",
        "undo shop.guests[1]",
    ],
)
def test_update_from_user_refuses_act_that_would_corrupt_state(driver, line):
    turn = driver.send_user("And Bo", line)
    assert (len(turn.refused), turn.changes) == (1, [])


def test_apply_undo_restores_only_the_named_record(driver):
    driver.send_user("All large", "set shop.items[*].size large")
    driver.send_user("Not the tea", "undo shop.items[2]")
    assert [item.get("size") for item in driver.values["items"]] == ["large", None]


def test_apply_undo_restores_removed_record(driver):
    driver.send_user("No soup", "withdraw shop.items[1]")
    driver.send_user("Put it back", "undo shop.items[1]")
    assert [item["dish"] for item in driver.values["items"]] == ["soup", "tea"]


def test_apply_same_omits_masked_field_of_earlier_task(driver):
    driver.send_system("Ordered.", "done shop")
    driver.send_user("Another one, for Bo", "set shop.name Bo")
    driver.send_user("Same guests", "same shop.guests shop.guests")
    assert driver.values["guests"] == [{"name": "Jo"}]


def test_apply_set_for_all_records_skips_cleared_ones(driver):
    driver.send_user(
        "Only cake, large", "withdraw shop.items", "set shop.items[1].dish cake", "set shop.items[*].size large"
    )
    assert driver.values["items"] == [{"dish": "cake", "size": "large"}]
    driver.send_user("Start over, all small", "reset shop", "set shop.items[*].size small")
    assert (driver.values, driver.refused_slots) == ({}, ["items[*].size"])


def test_apply_pick_reports_unknown_option(driver):
    driver.send_system("Under Bo or Cy?", "offer#1 shop.name Bo", "offer#2 shop.name Cy")
    driver.send_user("The third", "pick shop 3")
    assert driver.refused_slots == ["name"]
