from datetime import timedelta
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from tests.dialogue.chat_driver import ChatDriver


class Item(BaseModel):
    dish_name: str = Field(alias="dish")


def test_edit_converts_python_values():
    driver = ChatDriver()
    driver.apply_edit(
        slots={"shop": {"price": Decimal("2.500"), "minutes": timedelta(hours=3), "items": [Item(dish="tea")]}}
    )
    assert driver.values == {"price": 2.5, "minutes": 180, "items": [{"dish": "tea"}]}


def test_edit_sets_and_clears_field_of_all_records():
    driver = ChatDriver()
    driver.apply_edit(slots={"shop": {"items": [{"dish": "tea", "quantity": 1}, {"dish": "soup", "quantity": 2}]}})
    driver.apply_edit(slots={"shop": {"items[*].size": "large", "items[*].quantity": None}})
    assert driver.values["items"] == [{"dish": "tea", "size": "large"}, {"dish": "soup", "size": "large"}]


@pytest.mark.parametrize("slots", [{"name": ["Al", "Bo"]}, {"name": "unknown"}, {"nmae": None}])
def test_edit_reports_value_that_it_does_not_write(slots):
    driver = ChatDriver()
    driver.apply_edit(slots={"shop": slots})
    assert (driver.values, driver.refused_slots) == ({}, list(slots))


def test_edit_refuses_several_values_for_a_field_of_a_whole_record():
    driver = ChatDriver()
    driver.apply_edit(slots={"shop": {"items": [{"dish": "tea", "quantity": [1, 2]}]}})
    assert (driver.values, driver.refused_slots) == ({"items": [{"dish": "tea"}]}, ["items[1].quantity"])
