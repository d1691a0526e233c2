"""A schema with a list of records, a range, a limit that names another slot, and a secret."""

from parsingdst import Schema

CART_SCHEMA = Schema.from_dict(
    {
        "domains": {
            "order": {
                "slots": {
                    "items": {
                        "type": "record",
                        "multiple": True,
                        "required": True,
                        "max_items": 4,
                        "slots": {
                            "dish": {"type": "choice", "values": ["taco", "soup", "tea"], "required": True},
                            "quantity": {"type": "integer", "min": 1, "max": 9},
                            "extras": {"type": "choice", "values": ["salsa", "lime"], "multiple": True},
                        },
                    },
                    "pickup": {"type": "time", "range": True},
                    "start": {"type": "date", "min": "today"},
                    "end": {"type": "date", "min": "start"},
                    "name": {},
                    "card": {"sensitive": True},
                }
            }
        }
    }
)


def nest_in_order(slots):
    return {"order": slots}
