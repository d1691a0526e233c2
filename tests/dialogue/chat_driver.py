"""A conversation through a scripted chat model, and a schema with most kinds of slot."""

from datetime import datetime

from parsingdst import Tracker
from parsingdst.dialogue.edits import Edit
from parsingdst.testing import ScriptedModel, acts

NOW = datetime(2027, 3, 1, 10)
SHOP_SLOTS = {
    "items": {"type": "record", "multiple": True, "slots": {"dish": {}, "size": {}, "quantity": {"type": "integer"}}},
    "guests": {"type": "record", "multiple": True, "slots": {"name": {}, "passport": {"sensitive": True}}},
    "allergies": {"multiple": True, "max_items": 2},
    "sauces": {"type": "choice", "values": ["chili", "garlic"], "multiple": True},
    "name": {},
    "password": {"sensitive": True},
    "born": {"type": "date", "sensitive": True},
    "joined": {"type": "date", "min": "born"},
    "date": {"type": "date", "min": "today"},
    "hours": {"type": "integer"},
    "minutes": {"type": "integer"},
    "price": {"type": "number"},
}
SHOP_SCHEMA = {"domains": {"shop": {"slots": SHOP_SLOTS}}}


class ChatDriver:
    """Tracks a conversation whose act lines the test supplies."""

    def __init__(self, schema=SHOP_SCHEMA):
        self.model = ScriptedModel()
        self.tracker, self.turn = Tracker(schema, self.model), None

    @property
    def values(self):
        """The state of the only domain."""
        return next(iter(self.turn.state.values()), {})

    @property
    def refused_slots(self):
        return [entry.slot for entry in self.turn.refused]

    def send_system(self, text, *lines):
        self.model.replies.append(acts(*lines))
        return self._store_turn(self.tracker.prepare(text, self.turn, now=NOW))

    def send_user(self, text, *lines):
        self.model.replies.append(acts(*lines))
        return self._store_turn(self.tracker.track(text, previous=self.turn, now=NOW))

    def apply_edit(self, **fields):
        return self._store_turn(Edit.from_data(fields).apply_to(self.turn, self.tracker.schema, NOW))

    def _store_turn(self, turn):
        assert turn.error is None
        self.turn = turn
        return turn
