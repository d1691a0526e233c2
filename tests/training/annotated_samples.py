"""A schema and a shortcut for the tests of annotated dialogues."""

from parsingdst import Schema
from parsingdst.training.annotated.replay import replay_dialogue
from parsingdst.training.annotated.syntax import parse_dialogue

SCHEMA = Schema.from_dict(
    {
        "domains": {
            "boat": {
                "slots": {
                    "model": {"entity": True},
                    "start": {"type": "time"},
                    "people": {"type": "integer", "max": 9},
                    "guide": {"type": "boolean"},
                    "gear": {"type": "choice", "multiple": True, "values": ["map", "wetsuit"]},
                    "price": {"type": "number", "range": True},
                    "lead name": {},
                }
            },
            "lunch": {
                "slots": {
                    "people": {"type": "integer"},
                    "items": {
                        "type": "record",
                        "multiple": True,
                        "slots": {"dish": {"type": "choice", "values": ["taco", "soup"]}, "count": {"type": "integer"}},
                    },
                }
            },
        }
    }
)


def replay_markup(markup):
    return replay_dialogue(parse_dialogue(markup, SCHEMA), SCHEMA, tasks_known=True)


def get_span_text(example, label):
    return label.span and example.utterance.text[slice(*label.span)]
