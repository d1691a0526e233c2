import re

import pytest

from parsingdst import InputError, Schema, Tracker
from parsingdst.dialogue.slot_types import SLOT_TYPES, InvalidValueError, SlotType, register_slot_type
from parsingdst.dialogue.slot_types.text import TextType
from parsingdst.testing import ScriptedModel, acts


class PostcodeType(SlotType):
    name = "postcode"
    example_value = "CB1 2AB"
    prompt_hint = "UK postcode"

    def parse_value(self, slot, text, context):
        if not (match := re.fullmatch(r"([A-Z]{1,2}\d[A-Z\d]?) ?(\d[A-Z]{2})", text.upper())):
            raise InvalidValueError("not a postcode")
        return f"{match[1]} {match[2]}"


@pytest.fixture
def schema():
    register_slot_type(PostcodeType())
    yield Schema.load({"domains": {"delivery": {"slots": {"postcode": {"type": "postcode"}}}}})
    del SLOT_TYPES["postcode"]


def test_register_slot_type_works_with_a_chat_model(schema):
    model = ScriptedModel([acts("set delivery.postcode cb12ab")])
    assert Tracker(schema, model).track("Send it to cb12ab").state == {"delivery": {"postcode": "CB1 2AB"}}
    assert "UK postcode" in str(model.prompts)


def test_register_slot_type_works_with_the_embedded_parser(schema):
    turn = Tracker(schema, "embedded").track("It's cb1 2ab", system="What is your postcode?")
    assert turn.state == {"delivery": {"postcode": "CB1 2AB"}}


@pytest.mark.parametrize(("slot_type", "message"), [(PostcodeType, "must be an instance"), (TextType(), "built-in")])
def test_register_slot_type_rejects_a_class_or_a_built_in_name(slot_type, message):
    with pytest.raises(InputError, match=message):
        register_slot_type(slot_type)
