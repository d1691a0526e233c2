"""A small schema with every kind of slot, and a driver that tracks acts without a model."""

from parsingdst import Schema, Tracker

NOW = "2027-03-01T10:00:00+00:00"  # a Monday

SCHEMA = Schema.from_dict(
    {
        "domains": {
            "lesson": {
                "description": "booking a music lesson",
                "slots": {
                    "teacher": {"entity": True, "required": True},
                    "instrument": {"type": "choice", "values": ["Piano", "cello"], "aliases": {"Piano": ["keys"]}},
                    "date": {"type": "date", "required": True},
                    "time": {"type": "time"},
                    "pupils": {"type": "integer", "min": 1, "max": 4},
                    "fee": {"type": "number", "offerable": False},
                    "online": {"type": "boolean"},
                    "styles": {"type": "choice", "values": ["jazz", "folk", "baroque"], "multiple": True},
                    "voucher": {"pattern": "[A-Z]{2}[0-9]+"},
                },
            },
            "ride": {
                "label": "lift",
                "slots": {"start": {"label": "from"}, "end": {"catalog": ["Harbour Square"]}, "date": {"type": "date"}},
            },
        }
    }
)


class ActSequenceDriver:
    """Tracks a conversation whose acts the test supplies."""

    def __init__(self, schema=SCHEMA, **options):
        self.tracker, self.turn = Tracker(schema, **options), None

    def send_system(self, text="…", **acts):
        self.turn = self.tracker.prepare(text, self.turn, system_acts=acts, now=NOW)
        return self.turn

    def send_user(self, text="…", **acts):
        self.turn = self.tracker.track(text, previous=self.turn, user_acts=acts, now=NOW)
        return self.turn


def nest_in_lesson(**slots):
    return {"lesson": slots}
