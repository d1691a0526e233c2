from parsingdst import Tracker, Turn


def test_format_1_values_convert_to_new_slot_types():
    slots = {"email": {"type": "email"}, "rent": {"type": "number", "range": True}, "day": {"type": "date"}}
    stored_values = {"email": "Jo@Example.com", "rent_min": 900, "rent_max": 1200, "day": "Friday"}
    previous = Turn.model_validate({"version": 1, "state": {"flat": stored_values}})
    turn = Tracker({"domains": {"flat": {"slots": slots}}}).track("…", previous=previous, user_acts={})
    assert turn.state == {"flat": {"email": "jo@example.com", "rent": {"min": 900, "max": 1200}}}
    assert [(entry.slot, entry.value) for entry in turn.refused] == [("day", "Friday")]
