"""Pairs of slots that are the two ends of one interval, such as `check_in` and `check_out`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from parsingdst.dialogue.slot_types.base import ValueContext
from parsingdst.dialogue.slot_types.context_cues import build_word_set, split_identifier

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_START_WORDS = build_word_set(
    "in checkin start starts begin from since outbound outward pickup pick first open opens issue"
)
_END_WORDS = build_word_set(
    "out checkout end ends finish return returning inbound until till to dropoff drop last back close closes due"
)
# A hotel guest arrives before departing, and a passenger departs before arriving.
_TRAVEL_WORDS = build_word_set("arrival arrive arriving departure depart departing leave leaving")


class IntervalPartner(NamedTuple):
    """The value at the other end of a slot's interval.

    Attributes:
        value: The sibling's value.
        order: 1 if the slot's value follows it, -1 if it precedes it, and 0 if the names do not say.
    """

    value: Any
    order: int


def find_interval_partner(
    slot: Slot, context: ValueContext, has_same_type: Callable[[Any], bool]
) -> IntervalPartner | None:
    """Return the sibling that the slot's limits or the two names make the other end of its interval, or None."""
    siblings = {
        name: value for name, value in context.siblings.items() if name != context.slot_name and has_same_type(value)
    }
    for limit, order in ((slot.min, 1), (slot.max, -1)):
        if isinstance(limit, str) and limit in siblings:
            return IntervalPartner(siblings[limit], order)
    own_end = _classify_name(context.slot_name)
    for name, value in siblings.items():
        other_end = _classify_name(name)
        if own_end == 1 and (other_end in (-1, 0) or name in ("date", "time")):
            return IntervalPartner(value, 1)
        if own_end is not None and other_end is not None and (own_end != other_end or own_end == 0):
            return IntervalPartner(value, (own_end > other_end) - (own_end < other_end))
    return None


def _classify_name(name: str) -> int | None:
    """Return -1 for the name of a start, 1 for that of an end, 0 for an arrival or departure, and otherwise None."""
    words = set(split_identifier(name))
    return 1 if words & _END_WORDS else -1 if words & _START_WORDS else 0 if words & _TRAVEL_WORDS else None
