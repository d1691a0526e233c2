"""A module is one function and the step that it follows. This one enforces a rule that a schema cannot state."""

from parsingdst import Module, Tracker
from parsingdst.testing import ScriptedModel, acts


def add_group_parking(turn):
    """Set `parking` for a party of eight or more, unless the user has said otherwise."""
    hotel = turn.state.get("hotel", {})
    if isinstance(hotel.get("people"), int) and hotel["people"] >= 8 and "parking" not in hotel:
        return {"state": turn.state | {"hotel": hotel | {"parking": True}}}
    return None


model = ScriptedModel(acts("set hotel.people twelve"))  # or a name, such as "provider:model"
tracker = Tracker("multiwoz", model, modules=[Module(add_group_parking, after="update_from_user")])

for change in tracker.track("Rooms for twelve, please.").changes:
    print(f"{change.domain}.{change.slot} = {change.new} ({change.rule})")
