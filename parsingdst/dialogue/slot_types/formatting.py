"""Typed values as text."""

from collections.abc import Mapping
from decimal import Decimal


def format_value(value: object) -> str:
    """Return `value` on one line: `yes`, `1200.5`, `a, b`, the range `3..5`, or the record `size: large, count: 2`."""
    match value:
        case list():
            return ("; " if any(isinstance(item, Mapping) for item in value) else ", ").join(map(format_value, value))
        case Mapping() if value and value.keys() <= {"min", "max"}:
            low, high = (format_value(value.get(end, "")) for end in ("min", "max"))
            return low if low == high else f"{low}..{high}"
        case Mapping():
            return ", ".join(f"{name}: {format_value(field)}" for name, field in value.items())
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{Decimal(str(value)):f}"
    return " ".join(str(value).split())
