import pytest

from parsingdst import Mention
from parsingdst.dialogue.state_updates import diff_records
from tests.cart_schema import CART_SCHEMA, nest_in_order
from tests.lesson_schema import ActSequenceDriver

TACO, SOUP, TEA = {"dish": "taco"}, {"dish": "soup"}, {"dish": "tea"}


@pytest.fixture
def driver():
    driver = ActSequenceDriver(CART_SCHEMA)
    driver.send_user(request=nest_in_order({"items[1].dish": "taco", "items[2].dish": "soup"}))
    return driver


def get_items(turn):
    return turn.state["order"]["items"]


def test_indexes_count_list_as_message_found_it(driver):
    request = nest_in_order({"items[2].quantity": "two", "items[9].dish": "tea"})
    turn = driver.send_user(withdraw={"order": ["items[1]"]}, request=request)
    assert get_items(turn) == [SOUP | {"quantity": 2}, TEA]
    assert [change.slot for change in turn.changes] == ["items[1]", "items[2].quantity", "items[3].dish"]


def test_wildcard_sets_remaining_and_new_records_but_not_exceptions(driver):
    request = nest_in_order({"items[*].quantity": 2, "items[3].dish": "tea", "items[2].quantity": 5})
    turn = driver.send_user(withdraw={"order": ["items[1]"]}, request=request)
    assert get_items(turn) == [SOUP | {"quantity": 5}, TEA | {"quantity": 2}]


def test_refused_field_is_left_out_and_reported_missing(driver):
    turn = driver.send_user(request=nest_in_order({"items[3].dish": "pizza", "items[3].quantity": 1}))
    assert (get_items(turn)[2], turn.refused[0].slot) == ({"quantity": 1}, "items[3].dish")
    assert (turn.missing, turn.status) == ({"order": ["items[3].dish"]}, {"order": "collecting"})


def test_empty_required_list_is_missing(driver):
    turn = driver.send_user(withdraw={"order": ["items[*]"]})
    assert (turn.state, turn.missing) == ({}, {"order": ["items"]})


def test_max_items_refuses_surplus_record(driver):
    turn = driver.send_user(add=nest_in_order({"items": [TEA, TEA, SOUP]}))
    assert (get_items(turn), turn.refused[0].slot) == ([TACO, SOUP, TEA, TEA], "items[5]")


def test_request_of_whole_list_replaces_it(driver):
    assert get_items(driver.send_user(request=nest_in_order({"items": [TEA]}))) == [TEA]


def test_same_copies_record_before_other_acts_change_it(driver):
    driver.send_user(add=nest_in_order({"items[1].extras": ["salsa", "lime"]}))
    turn = driver.send_user(
        refer=nest_in_order({"items[3]": "order.items[1]"}), remove=nest_in_order({"items[3].extras": "lime"})
    )
    assert get_items(turn)[2] == TACO | {"extras": ["salsa"]}


def test_offered_record_is_accepted_with_changes(driver):
    driver.send_system("Some tea?", info=nest_in_order({"items[3].dish": "tea", "items[3].quantity": 1}))
    turn = driver.send_user(accept={"order": ["items[3]"]}, request=nest_in_order({"items[3].quantity": 2}))
    assert (get_items(turn)[2], turn.offers) == (TEA | {"quantity": 2}, {})


def test_offered_record_ends_when_indexes_shift(driver):
    driver.send_system("Two soups?", info=nest_in_order({"items[2].quantity": 2}))
    assert driver.send_user(withdraw={"order": ["items[1]"]}).offers == {}


def test_undo_restores_removed_record(driver):
    driver.send_user(withdraw={"order": ["items[1]"]})
    assert get_items(driver.send_user(undo={"order": ["items"]})) == [TACO, SOUP]


def test_relative_change_uses_field_value(driver):
    driver.send_user(request=nest_in_order({"items[2].quantity": 3}))
    turn = driver.send_user(request=nest_in_order({"items[2].quantity": Mention(value="two", direction="up")}))
    assert get_items(turn)[1]["quantity"] == 5


def test_range_bound_keeps_other_end_unless_contradicted(driver):
    def set_bound(value, bound, direction=None):
        mention = Mention(value=value, bound=bound, direction=direction)
        return driver.send_user(request=nest_in_order({"pickup": mention})).state["order"]["pickup"]

    assert set_bound("6pm", "min") == {"min": "18:00"}
    assert set_bound("7pm", "max") == {"min": "18:00", "max": "19:00"}
    assert set_bound("an hour", "max", "up") == {"min": "18:00", "max": "20:00"}
    assert set_bound("5pm", "max") == {"max": "17:00"}


def test_edit_writes_records_as_field_changes(driver):
    turn = driver.tracker.edit(nest_in_order({"items": [SOUP | {"quantity": 99}, TEA]}), driver.turn)
    assert (get_items(turn), turn.refused[0].slot) == ([SOUP, TEA], "items[1].quantity")


@pytest.mark.parametrize(
    ("new_records", "expected"),
    [
        ([SOUP], [("items[1]", None)]),
        ([SOUP, TEA], [("items[1]", None), ("items[3].dish", "tea")]),
        ([TEA, TACO, SOUP], [("items[1].dish", "tea"), ("items[2].dish", "taco"), ("items[3].dish", "soup")]),
    ],
)
def test_diff_records_gives_minimal_paths(new_records, expected):
    assert list(diff_records([TACO, SOUP], new_records, "items")) == expected
