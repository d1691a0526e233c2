from parsingdst import Tracker
from parsingdst.cli.turn_rendering import show_turn
from tests.batch.helpers import SCHEMA


def test_show_turn_prints_uncertain_values_and_completed_tasks(capsys):
    tracker = Tracker(SCHEMA)
    acts = {"request": {"order": {"guests": [2]}}, "uncertain": {"order": {"name": ["Ann"]}}}
    turn = tracker.track("2 for Ann", user_acts=acts)
    show_turn(turn)
    assert "uncertain  order.name = Ann" in capsys.readouterr().out
    show_turn(tracker.track("Thanks", system="Done.", previous=turn, system_acts={"done": ["order"]}, user_acts={}))
    output = capsys.readouterr().out
    assert "completed  order: guests=2" in output
    assert "status  order: completed" in output
