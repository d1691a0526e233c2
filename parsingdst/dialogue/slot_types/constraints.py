"""A slot's constraints on one typed value: limits, `multiple_of`, lengths and `pattern`."""

from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal

from parsingdst.dialogue.slot_types.base import ValueContext
from parsingdst.dialogue.slot_types.patterns import compile_pattern
from parsingdst.dialogue.value_types import DONTCARE, TODAY

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot


def resolve_limit(slot: Slot, end: Literal["min", "max"], context: ValueContext | None) -> Any:
    """Return the value of the slot's `min` or `max`, or None if it has none or names a slot without a value."""
    limit = getattr(slot, end)
    if not is_limit_reference(limit):
        return limit
    if context is None:
        return None
    if limit == TODAY:
        return context.now.date().isoformat()
    sibling = context.siblings.get(limit)
    if isinstance(sibling, dict):  # any value in the sibling's range may become the limit, so the loosest applies
        return sibling.get(end)
    return None if sibling == DONTCARE or isinstance(sibling, list) else sibling


def is_limit_reference(limit: object) -> bool:
    """Return whether `limit` is "today" or a slot's name. Literal dates and times start with a digit."""
    return isinstance(limit, str) and not limit[:1].isdigit()


def find_constraint_violation(slot: Slot, value: Any, context: ValueContext | None) -> str | None:
    """Return the reason why `value` violates a constraint of `slot`, or None. `value` is a scalar or a range."""
    if isinstance(value, dict):
        if len(value) == 2 and value["min"] > value["max"]:
            return "the range ends before it starts"
        return next(filter(None, (find_constraint_violation(slot, end, context) for end in value.values())), None)
    if slot.min is not None and (minimum := resolve_limit(slot, "min", context)) is not None:
        if value < minimum:
            return f"below the minimum of {_format_limit(slot.min, minimum)}"
        if value == minimum and slot.exclusive_min:
            return f"not above the exclusive minimum of {_format_limit(slot.min, minimum)}"
    if slot.max is not None and (maximum := resolve_limit(slot, "max", context)) is not None:
        if value > maximum:
            return f"above the maximum of {_format_limit(slot.max, maximum)}"
        if value == maximum and slot.exclusive_max:
            return f"not below the exclusive maximum of {_format_limit(slot.max, maximum)}"
    if slot.multiple_of and Fraction(Decimal(str(value))) % Fraction(Decimal(str(slot.multiple_of))):
        return f"not a multiple of {slot.multiple_of}"
    if slot.min_length is not None and len(str(value)) < slot.min_length:
        return f"shorter than the minimum of {slot.min_length} characters"
    if slot.max_length is not None and len(str(value)) > slot.max_length:
        return f"longer than the maximum of {slot.max_length} characters"
    if slot.pattern and not compile_pattern(slot.pattern).matches_text(str(value)):
        return f"does not match the pattern {slot.pattern}"
    return None


def _format_limit(limit: object, value: object) -> str:
    return f"{value} ({limit})" if is_limit_reference(limit) else str(value)
