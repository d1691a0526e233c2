"""The direction words of a relative change: "two more", "an extra night", "half an hour earlier"."""

import re

_INCREASE = re.compile(
    r"^(?:add|plus|(?:up|increase(?: it)?|raise(?: it)?|extend(?: it)?) by)\b|\banother\b|\b(?:extra|additional)\b"
    r"|(?<!\bor )(?<!\bno )(?<!\bnot )\b(?:more|higher|longer|later|bigger|larger|heavier|warmer)\b(?! than)"
)
_DECREASE = re.compile(
    r"^(?:remove|drop|subtract|take off|(?:down|reduce(?: it)?|decrease(?: it)?|lower(?: it)?|shorten(?: it)?) by)\b"
    r"|(?<!\bor )(?<!\bno )(?<!\bnot )"
    r"\b(?:less|fewer|lower|shorter|earlier|sooner|smaller|lighter|cheaper|cooler|colder)\b(?! than)"
)


def split_relative_change(phrase: str) -> tuple[str, int]:
    """Return the normalized `phrase` without its direction words, and their sign: 1, -1, or 0 if it has none."""
    for pattern, sign in ((_INCREASE, 1), (_DECREASE, -1)):
        amount, count = pattern.subn("", phrase)
        if count:
            amount = re.sub(r"^by |^an (?=one$|two|three|four|five|six|ten|\d|an? |half)", "", " ".join(amount.split()))
            return amount or ("1" if "another" in phrase else ""), sign
    return phrase.removeprefix("by "), 0
