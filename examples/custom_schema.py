"""A pydantic model as the schema, and an instance of it as the result. A YAML file or a tool works too."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from parsingdst import Tracker
from parsingdst.testing import ScriptedModel, acts


class BikeHire(BaseModel):
    """Hiring bicycles by the day."""

    day: date
    bikes: int = Field(ge=1, le=6, description="number of bicycles")
    extras: list[Literal["helmet", "lock", "child seat"]] = []


model = ScriptedModel(  # or a name of the form "provider:model"
    acts("set bike_hire.day tomorrow", "set bike_hire.bikes nine", "add bike_hire.extras helmets"),
    acts("offer bike_hire.bikes 6"),
    acts("accept bike_hire.bikes", "add bike_hire.extras lock"),
)
tracker = Tracker(BikeHire, model)

turn = tracker.track("Nine bikes for tomorrow, with helmets.", now="2027-05-14T10:00")
print("refused:", [f"{refused.value}: {refused.reason}" for refused in turn.refused], "missing:", turn.missing)

turn = tracker.track("Fine, and add a lock.", system="We can do 6 at most.", previous=turn)
print("state:", turn.state)
print("instance:", repr(turn.as_model(BikeHire)))
