import pytest

from parsingdst import Schema
from parsingdst.training.annotated.replay import replay_dialogue
from parsingdst.training.annotated.syntax import parse_dialogue

ORDER_SLOTS = {
    "items": {"type": "record", "multiple": True, "slots": {"dish": {"type": "choice", "values": ["taco", "burrito"]}}},
    "pickup": {"type": "time", "range": True},
    "guests": {"type": "integer"},
}
ORDER_DIALOGUE = """\
U: [tacos|items.1.dish=taco] for me and my wife, by [6pm|pickup:max] {implied guests=2}
A: We have [4pm|pickup#1] or [5pm|pickup#2].
U: the later one {pick 2}
A: Placed. {done order}
U: now a separate [burrito|items.1.dish] {reset order}
"""


@pytest.fixture(scope="session")
def order_examples():
    schema = Schema.from_dict({"domains": {"order": {"slots": ORDER_SLOTS}}})
    return replay_dialogue(parse_dialogue(ORDER_DIALOGUE, schema), schema, tasks_known=True).examples
