"""The network's classification heads. Their order is part of the model format."""

from itertools import accumulate
from typing import Literal, get_args

type Modifier = Literal["none", "min", "max", "up", "down"]

MAX_COUNT = 12
MAX_OPTION_NUMBER = 6
MODIFIERS: tuple[Modifier, ...] = get_args(Modifier.__value__)

HEADS = {
    # For a word of a value:
    "edge": ("inside", "begin"),
    "edit": ("set", "add", "negate"),
    "modifier": MODIFIERS,
    "option": ("shared", *map(str, range(1, MAX_OPTION_NUMBER + 1))),
    # For a word of a value, or for a slot:
    "unlisted": ("unlisted",),  # competes with the slot's choices
    "count": ("none", *map(str, range(MAX_COUNT + 1))),  # an integer that is implied, as in "my wife and I"
    # For a slot or a record:
    "gate": ("none", "value", "dontcare", "withdraw", "yes", "no", "refer", "undo"),
    "ask": ("none", "ask"),
    # For an offered value:
    "offer": ("none", "take", "decline"),
    # For a domain:
    "topic": ("none", "spoken"),
    "task": ("none", "reset", "reopen", "done"),
    "confirmation": ("none", "confirm", "deny"),
}

_END_COLUMNS = dict(zip(HEADS, accumulate(map(len, HEADS.values())), strict=True))
HEAD_COLUMNS = {head: slice(end - len(HEADS[head]), end) for head, end in _END_COLUMNS.items()}
CLASS_COUNT = max(_END_COLUMNS.values())
