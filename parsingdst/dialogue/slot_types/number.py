"""The `number` and `integer` slot types."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from text_to_num import text2num

from parsingdst.dialogue.slot_types.base import EmbeddedType, InvalidValueError, SlotType, ValueContext
from parsingdst.dialogue.slot_types.constraints import resolve_limit
from parsingdst.dialogue.slot_types.context_cues import (
    SpanContext,
    find_span_contexts,
    get_question,
    get_slot_words,
    normalize_message,
    normalize_symbols,
)
from parsingdst.dialogue.slot_types.headcounts import is_headcount_slot, is_partial_count
from parsingdst.dialogue.slot_types.locales import get_locale_conventions
from parsingdst.dialogue.slot_types.numerals import NOT_A_NUMBER, SCALES, AmbiguousNumeralError, convert_number_words
from parsingdst.dialogue.slot_types.quantities import RATE_SUFFIX, QuantityTarget, parse_quantity
from parsingdst.dialogue.slot_types.relative_changes import split_relative_change
from parsingdst.dialogue.slot_types.units import find_unit, get_base_dimension, infer_slot_unit
from parsingdst.dialogue.value_types import Scalar

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_MAX_MAGNITUDE = 2**63  # checkpoints and tables store 64-bit integers
_CANONICAL_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?")
# A point before three digits is decimal unless the digits end in 0 or the currency is usually grouped with points.
_POSSIBLY_GROUPED = re.compile(
    r"\.\d\d0\b(?! ?(?:%|percent))|€|\b(?:euros?|eur|kr|dkk|nok|r\$|brl|idr|rp|tl|ars|cop|clp)\b"
)
_PREFIX = re.compile(
    r"(?P<change>\b(?:another|add|an extra|an additional|remove|(?:increase|reduce|decrease|raise|lower)"
    r"(?: it)? by) )?(?:\bminus |\bnegative |(?<![\w.])(?<![\w.] )-)?"
    r"(?:(?:\b[a-z]{1,2})?[$£€¥₹] ?|\b(?:usd|eur|gbp|cad|aud|nzd|chf|jpy|cny|inr|rs\.?) ?)?$"
)
_RANGE_TAIL = re.compile(r"(?: ?- ?| (?:to|and|or) )[$£€]?(\d[\d.,]*|[a-z]+(?:-[a-z]+)?)")
# Words that continue a number. With them a span is parsed whole, or refused.
_OPERATOR_BEFORE = re.compile(r"\b(?:half(?: of)?|double|twice|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)[ -]$")
_CONTINUATION = re.compile(
    r" and a (?:half|quarter)\b|/[2-8]\b(?!/)|'\d\d?\b| below zero\b|"
    r" (?:\d{3}|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)(?=[.!?]? ?$)"
)
_MINOR_TERM = re.compile(
    r" and a (?:half|quarter)\b|"
    r" ?(?:and )?\d\d?(?: ?(?:min(?:ute)?s?|inch(?:es)?|oz|lbs?)\b|(?<!and \d)(?<!and \d\d)(?=[.!]? ?$))"
)
_SUFFIX_WORDS = re.compile(r" ?([^\W\d_]+[23]?|[$£€¥₹%°]+[cf]?)(?: ([^\W\d_]+))?")
_NON_UNIT_SUFFIXES = (" in", " won", " second", " s", " d", " w", " try", " cop", " mad", " rub")
_RELATIVE_SUFFIX = re.compile(
    r" (?:more|fewer|less)\b(?! than| or)| (?:extra|additional)\b(?![ -](?:large|small|hot|long))"
)
# With these, "add 2" and "2 extra" give the slot's whole value.
_ADDITION_WORDS = frozenset({"extra", "additional", "add", "remove", "increase", "decrease", "deposit", "tip"})
_REPLACEMENT_CUE = re.compile(r"\b(?:instead|make (?:it|that)|i meant?|not \W?\d+)\b")
_RATE_SUFFIX = re.compile(RATE_SUFFIX)
_RATING = re.compile(r"(.+?)(?: ?/ ?| out of )(\w+)")
_RATING_WORDS = frozenset({"rating", "score", "star", "scale", "satisfaction", "pain", "nps"})


class NumberType(SlotType):
    """A number in the slot's unit. A whole number is stored as an `int`."""

    name = "number"
    example_value = "20"
    python_types: tuple[type, ...] = (float, int)
    sql_type = "real"
    embedded_type: EmbeddedType = "number"
    is_ordered = True

    def parse_value(self, slot: Slot, text: str, context: ValueContext) -> Scalar:
        phrase = _normalize_phrase(text)
        is_canonical = _CANONICAL_NUMBER.fullmatch(text) is not None
        span_contexts = find_span_contexts(phrase, context)
        if is_canonical and not span_contexts and not context.is_span:
            return self._to_scalar(Fraction(text))
        target = _build_target(slot, context)
        if is_canonical and not context.is_span:
            if _is_also_in_words(phrase, context, len(span_contexts)):
                return self._to_scalar(Fraction(text))
            if target.slot_words & _ADDITION_WORDS or _REPLACEMENT_CUE.search(normalize_message(context.user_text)):
                context = _disable_weak_relative_words(context, span_contexts)
        # The words next to a span belong to it: "[50] lbs", "[two] more". With several occurrences, any may be meant.
        phrases = {_extend_span(phrase, span_context, target, context) for span_context in span_contexts}
        if (
            is_headcount_slot(target.slot_words)
            and span_contexts
            and all(is_partial_count(phrase, found) for found in span_contexts)
        ):
            raise InvalidValueError("a count of only part of the party")
        extended_phrase = phrases.pop() if len(phrases) == 1 else phrase
        if is_canonical and extended_phrase == text and "." not in text:
            return self._to_scalar(Fraction(text))
        value = _parse_phrase(slot, _expand_million(extended_phrase, text, target), target, context)
        if is_canonical and not context.is_span and extended_phrase != text and value != Fraction(text):
            raise InvalidValueError("the words next to this number change its value")
        return self._to_scalar(value)

    def shift_value(self, slot: Slot, value: Any, amount: str, sign: int, context: ValueContext) -> Scalar:
        target = _build_target(slot, context)._replace(is_difference=True)
        phrase = _normalize_phrase(amount)
        phrases = {_extend_span(phrase, found, target, context) for found in find_span_contexts(phrase, context)}
        phrase = phrases.pop() if len(phrases) == 1 else phrase
        return self._to_scalar(_shift_number(slot, value, split_relative_change(phrase)[0], sign, target, context))

    def parse_bound(self, raw_bound: object) -> Scalar:
        with suppress(ValueError):
            if math.isfinite(bound := float(str(raw_bound))):
                return int(Fraction(str(raw_bound))) if bound.is_integer() else bound
        raise ValueError(f"write {raw_bound!r} as a number")

    def validate_slot(self, slot: Slot) -> None:
        """Accept any `unit`. One that Pint does not know, such as "pallets", matches only its own name."""

    def from_json_schema(self, node: Mapping[str, Any]) -> dict[str, Any] | None:
        return {"type": self.name} if node.get("type") == self.name else None

    def _to_scalar(self, value: Fraction) -> int | float:
        number = _to_number(value)
        if type(number) not in self.python_types:
            raise InvalidValueError("not one whole number")
        return number


class IntegerType(NumberType):
    """A whole number. A conversion that leaves a fraction is refused, not rounded."""

    name = "integer"
    example_value = "3"
    python_types = (int,)
    sql_type = "integer"
    embedded_type = "integer"


def parse_number(text: str, slot_words: frozenset[str] = frozenset()) -> int | float | None:
    """Return the one number in `text`, or None. Beside it may stand common counted nouns and any of `slot_words`."""
    try:
        target = QuantityTarget(slot_words=slot_words, decimal_mark=".")
        return _to_number(parse_quantity(_normalize_phrase(text), target)) if len(text) <= 200 else None
    except InvalidValueError:
        return None


def _to_number(value: Fraction) -> int | float:
    if abs(value) >= _MAX_MAGNITUDE:
        raise InvalidValueError("too large for a 64-bit number")
    number = float(value)
    return int(value) if value.denominator == 1 else int(number) if number.is_integer() else number


def _is_also_in_words(numeral: str, context: ValueContext, occurrence_count: int) -> bool:
    """Return whether the message also spells `numeral` out, so that its digits may be about something else."""
    if numeral == "1":  # "one" is more often a pronoun
        return False
    converted = replace(context, user_text=convert_number_words(normalize_message(context.user_text)))
    return len(find_span_contexts(numeral, converted)) > occurrence_count


def _disable_weak_relative_words(context: ValueContext, span_contexts: list[SpanContext]) -> ValueContext:
    """Return `context` without a value to change, unless the number is followed by "more", "fewer" or "less"."""
    is_relative = any(re.match(r" (?:more|fewer|less)\b", found.after) for found in span_contexts)
    return context if is_relative else replace(context, current_value=None)


def _normalize_phrase(text: str) -> str:
    return normalize_symbols(text).strip(" *").rstrip(".,!?;")


def _expand_million(phrase: str, text: str, target: QuantityTarget) -> str:
    """Return `phrase` with "M" as a scale word, if the original `text` has it in upper case and it is no unit."""
    is_unit = target.unit is not None and target.unit.dimension in ("length", "time")
    return re.sub(r"(?<=\d)m\b", "mn", phrase) if not is_unit and re.search(r"\dM\b", text) else phrase


def _build_target(slot: Slot, context: ValueContext) -> QuantityTarget:
    conventions = get_locale_conventions(context.locale)
    unit = infer_slot_unit(slot.unit, context.slot_name, slot.description)
    slot_words = get_slot_words(slot, context)
    if asked := re.search(r"\bhow many (\w+)", get_question(context)):
        slot_words |= {asked[1].removesuffix("s")} if slot_words and not find_unit(asked[1], None) else set()
        if unit is None and (
            not slot_words or slot_words & {"duration", "length", "stay", "term", "weight", "distance"}
        ):
            unit = infer_slot_unit(None, asked[1], "")
    return QuantityTarget(unit, slot_words, conventions, conventions.decimal_mark)


def _extend_span(phrase: str, span_context: SpanContext, target: QuantityTarget, context: ValueContext) -> str:
    """Return `phrase` with the adjacent sign, scale, unit, rate and relative word that could change its value."""
    before, after = span_context
    has_number = isinstance(context.current_value, int | float) and not target.is_difference
    match = _PREFIX.search(before, max(len(before) - 24, 0))
    prefix = "" if not match else match[0] if has_number else match[0].removeprefix(match["change"] or "")
    if tail := _RANGE_TAIL.match(after):  # the first number of "2-3k" and "1 to 2 hours" shares the suffix
        own_number, other_number = parse_number(phrase), parse_number(tail[1])
        is_bare = convert_number_words(phrase)[-1].isdigit() and ("and" not in tail[0] or "between" in before[-12:])
        if is_bare and own_number and other_number and own_number < other_number:
            after = after[tail.end() :]
    if operator := _OPERATOR_BEFORE.search(before[-12:]):
        prefix = operator[0]
    suffix = continuation[0] if (continuation := _CONTINUATION.match(after)) else ""
    after = re.sub(r"^(?:-| of | in (?=dollars|euros|pounds|yen))(?=[a-z]{3})", " ", after.removeprefix(suffix))
    while words := _SUFFIX_WORDS.match(after):
        length = next((end for end in (words.end(), words.end(1)) if _is_number_suffix(after[:end], target)), 0)
        if not length:
            break
        suffix, after = suffix + after[:length], after[length:]
    if target.unit and not target.is_money and (phrase + suffix)[-1].isalpha() and (minor := _MINOR_TERM.match(after)):
        suffix += minor[0]
    elif target.slot_words & _RATING_WORDS and (scale := re.match(r" out of \w+", after)):
        suffix += scale[0]
    elif (target.is_money or target.unit) and (rate := _RATE_SUFFIX.match(after)):
        suffix += rate[0]
    elif has_number and (relative := _RELATIVE_SUFFIX.match(after)):
        suffix += relative[0]
    return prefix + phrase + suffix


def _is_number_suffix(suffix: str, target: QuantityTarget) -> bool:
    word = suffix.strip()
    if word in SCALES or (word == "m" and target.is_money):
        return target.is_money or word not in ("mil", "mill", "cr")
    if word in ("%", "percent") and target.is_money:
        return True
    # A short word after a space is more often ordinary text: "2 in total", "3 won".
    if target.unit is None or suffix in _NON_UNIT_SUFFIXES:
        return False
    unit = find_unit(word, target.unit)
    return unit is not None and get_base_dimension(unit) == get_base_dimension(target.unit)


def _parse_phrase(slot: Slot, phrase: str, target: QuantityTarget, context: ValueContext) -> Fraction:
    amount, sign = split_relative_change(phrase)
    if sign:
        if not isinstance(context.current_value, int | float):
            raise InvalidValueError("a relative change, but the slot has no value")
        return _shift_number(slot, context.current_value, amount, sign, target._replace(is_difference=True), context)
    if is_headcount_slot(target.slot_words) and re.match(r"[+-]|minus", phrase) and context.current_value is not None:
        raise InvalidValueError("ambiguous: a change or a new count")
    if (rating := _RATING.fullmatch(phrase)) and target.slot_words & _RATING_WORDS:
        if slot.max is not None and parse_number(rating[2]) != slot.max:
            raise InvalidValueError(f"not on the slot's scale, which ends at {slot.max}")
        phrase = rating[1]
    if target.conventions.language != "en":
        with suppress(ValueError):  # not number words, or not a language of the library
            return Fraction(text2num(phrase, target.conventions.language))
    return _parse_amount(slot, phrase, target, context)


def _parse_amount(slot: Slot, phrase: str, target: QuantityTarget, context: ValueContext) -> Fraction:
    try:
        return parse_quantity(phrase, target)
    except AmbiguousNumeralError:
        decimal_reading = parse_quantity(phrase, target._replace(decimal_mark="."))
        if not _POSSIBLY_GROUPED.search(phrase):
            return decimal_reading
        # A maximum decides nothing: the user may have asked for too much.
        minimum = resolve_limit(slot, "min", context)
        if minimum is not None and decimal_reading < minimum and not target.is_difference:
            return parse_quantity(phrase, target._replace(decimal_mark=","))
        raise


def _shift_number(
    slot: Slot, value: float, amount: str, sign: int, target: QuantityTarget, context: ValueContext
) -> Fraction:
    difference = _parse_amount(slot, amount, target, context)
    is_ambiguous_percentage = re.search(r"%|percent", amount) and target.is_money
    if difference < 0 < sign or is_ambiguous_percentage:
        raise InvalidValueError(NOT_A_NUMBER)
    return Fraction(str(value)) + sign * abs(difference)
