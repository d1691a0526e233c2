"""The `time` slot type: "7pm", "half past two", "tonight at 8"."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from parsingdst.dialogue.slot_types.base import InvalidValueError, SlotType, ValueContext
from parsingdst.dialogue.slot_types.calendar_words import RANGE_CONNECTOR
from parsingdst.dialogue.slot_types.clock_phrases import (
    MINUTES_PER_DAY,
    find_day_periods,
    find_explicit_times,
    parse_clock_phrase,
    remove_other_period_uses,
    select_by_period,
)
from parsingdst.dialogue.slot_types.constraints import find_constraint_violation
from parsingdst.dialogue.slot_types.context_cues import (
    SpanContext,
    build_word_set,
    collect_words,
    find_span_contexts,
    get_question,
    get_slot_words,
    normalize_message,
    normalize_symbols,
)
from parsingdst.dialogue.slot_types.interval_slots import find_interval_partner
from parsingdst.dialogue.slot_types.locales import get_locale_conventions
from parsingdst.dialogue.slot_types.quantities import QuantityTarget, parse_quantity
from parsingdst.dialogue.slot_types.relative_changes import split_relative_change
from parsingdst.dialogue.slot_types.tense import infer_sentence_tense, infer_slot_tense
from parsingdst.dialogue.slot_types.units import Unit
from parsingdst.dialogue.value_types import Scalar

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_CANONICAL_TIME = re.compile(r"(?:[01][0-9]|2[0-3]):[0-5][0-9]")
_ISO_TIME = re.compile(rf"(?:\d{{4}}-\d\d-\d\d[t ])?({_CANONICAL_TIME.pattern}):\d\d(?:\.\d+)?(?:z|[+-][\d:]+)?")
_MINUTES = QuantityTarget(Unit("time", "minute"), decimal_mark=".", is_difference=True)
_CLAUSE_BOUNDARY = re.compile(r",|\b(?:and|but|then)\b")
_RANGE_CONNECTOR = re.compile(rf" ?(?:{RANGE_CONNECTOR}|and) ?")
_BARE_CLOCK = r"((?:1[0-2]|[1-9])(?:[:.][0-5]\d)?)"
_CLOCK_BEFORE = re.compile(rf"(?<![\d:.]){_BARE_CLOCK} ?{RANGE_CONNECTOR} ?$")
_CLOCK_AFTER = re.compile(rf" ?{RANGE_CONNECTOR} ?{_BARE_CLOCK}\b(?![:.]\d)")
_24_HOUR_TIME = re.compile(r"(?<![\d:])(?:0\d|1[3-9]|2[0-3]):[0-5]\d\b")
_OFFSET_BEFORE = re.compile(
    r"\b(?:(?:\w+ past|half|quarter (?:to|of|after))|(?<!from )(?:five|ten|twenty) to|"
    r"\w+ (?:hours?|min\w*) (?:before|after)) $"
)
_MINUTES_AFTER = re.compile(r" (?:fifteen|thirty|forty[ -]five)\b(?= ?[ap]\.?m\b|[,.!?]|$)")
_NEGATION_BEFORE = re.compile(r"(?:\bnot|n't \w+|instead of|rather than)(?: at)? $")
_PERIOD_AFTER = re.compile(
    r" (?:tonight|at night|(?:in the|this|tomorrow|(?:on )?\w+day) (?:morning|evening|night))\b(?! (?:i|we)\b)"
)
_PERIOD_BEFORE = re.compile(r"\b(?:tonight|morning|evening|night|dinner)(?:,| at| around| by| for)? $")
_CORRECTION_CUE = re.compile(r"\b(?:not|instead|actually|or)\b", re.IGNORECASE)
_END_CUE = re.compile(
    r"\b(?:un?til+|til+|(?:back|end(?:s|ing)?|finish(?:es|ing)?|return(?:ing)?|done|out) (?:at|by|around)) $"
)
_EVENING_WORDS = build_word_set(
    "dinner supper drinks cocktails concert gig movie film theatre theater bedtime babysitter"
)
_DINING_WORDS = build_word_set("table restaurant dining bistro")
_MORNING_WORDS = build_word_set("breakfast brunch wake alarm sunrise dawn early")
_MAX_TOPIC_LENGTH = 500  # characters
_AMBIGUOUS_MINUTES = range(7 * 60, 9 * 60)  # both readings of 7:00 to 8:59 are common
_AMBIGUOUS = "ambiguous: am or pm"
_NIGHT_END = 6 * 60
_EVENING_START = 18 * 60


class TimeType(SlotType):
    """A time of day as "HH:MM"."""

    name = "time"
    example_value = "14:30"
    prompt_hint = "HH:MM"
    sql_type = "time"
    embedded_type = "time"
    is_ordered = True

    def parse_value(self, slot: Slot, text: str, context: ValueContext) -> Scalar:
        phrase = normalize_symbols(text)
        if iso_time := _ISO_TIME.fullmatch(phrase):
            return iso_time[1]
        span_contexts = find_span_contexts(phrase, context)
        is_final = _CANONICAL_TIME.fullmatch(text) is not None and not context.is_span
        if is_final and not span_contexts:
            return text
        amount, sign = split_relative_change(phrase)
        if sign:
            return self.shift_value(slot, context.current_value, amount, sign, context)
        if (
            phrase.startswith("half ")
            and "past" not in phrase
            and get_locale_conventions(context.locale).language != "en"
        ):
            raise InvalidValueError("ambiguous: half an hour before or after the hour, depending on the language")
        if len(span_contexts) == 1 and not is_final:
            phrase, span_contexts[0] = _extend_span(phrase, span_contexts[0])
        readings = parse_clock_phrase(phrase)
        if len(readings) > 1:
            stated = {_select_by_message(readings, span_context, is_final) for span_context in span_contexts}
            if len(stated) == 1 and (reading := stated.pop()) is not None:
                return _format_time(reading)
        return text if is_final else _format_time(_select_likeliest(slot, readings, phrase, context))

    def shift_value(self, slot: Slot, value: Any, amount: str, sign: int, context: ValueContext) -> Scalar:
        if (start := _to_minutes(value)) is None:
            raise InvalidValueError("a relative change, but the slot has no value")
        phrase = split_relative_change(normalize_symbols(amount))[0]
        minutes = parse_quantity(phrase, _MINUTES)
        has_unit = re.search(r"(?<![a-z])(?:h|hrs?|hours?|m|mins?|minutes?)(?![a-z])", phrase)
        if minutes.denominator != 1 or (not has_unit and minutes < 10):
            raise InvalidValueError("not a number of hours or minutes")
        if not 0 <= (end := start + sign * abs(int(minutes))) < MINUTES_PER_DAY:
            raise InvalidValueError("the change crosses midnight")
        return _format_time(end)

    def parse_bound(self, raw_bound: object) -> Scalar:
        try:
            return datetime.time.fromisoformat(str(raw_bound).zfill(5)).isoformat("minutes")
        except ValueError:
            raise ValueError(f"write {raw_bound!r} as HH:MM") from None


def _extend_span(phrase: str, span_context: SpanContext) -> tuple[str, SpanContext]:
    """Return `phrase` with the adjacent words that change it, as in "half past [6]", and the remaining context."""
    before, after = span_context
    prefix = match[0] if (match := _OFFSET_BEFORE.search(before[-32:])) else ""
    suffix = match[0] if (match := _MINUTES_AFTER.match(after)) else ""
    return prefix + phrase + suffix, SpanContext(before.removesuffix(prefix), after.removeprefix(suffix))


def _select_by_message(readings: list[int], span_context: SpanContext, is_final: bool) -> int | None:
    """Return the reading that the words around the span state, or None.

    A canonical time (`is_final`) that the user typed changes only for a part of the day that is adjacent to it.
    """
    before, after = span_context.clip_to_sentence()
    if is_final and _NEGATION_BEFORE.search(before):  # "not 10:30 pm, in the morning"
        return None
    if marker := re.match(r" ?([ap])(?:\.? ?m\b|\b(?! ))", after):
        return readings[marker[1] == "p"]
    if is_final:
        adjacent = _PERIOD_AFTER.match(after) or _PERIOD_BEFORE.search(remove_other_period_uses(before))
        periods = find_day_periods(f"at {adjacent[0].strip()}") if adjacent else []
        return select_by_period(readings, periods[0]) if periods else None
    earlier, later = find_explicit_times(before), find_explicit_times(after)
    clause_before, clause_after = _CLAUSE_BOUNDARY.split(before)[-1], _CLAUSE_BOUNDARY.split(after)[0]
    if earlier and (_RANGE_CONNECTOR.fullmatch(before[earlier[-1].end :]) or _END_CUE.search(before)):
        return _select_next(readings, earlier[-1].minutes, 1)  # "4pm til 8"
    if later and _RANGE_CONNECTOR.fullmatch(after[: later[0].start]):
        return _select_next(readings, later[0].minutes, -1)  # "7 to 9pm"
    periods = find_day_periods(clause_after)[:1] if not re.search(r"\d", clause_after[:12]) else []
    periods = periods or find_day_periods(clause_before)[-1:] or find_day_periods(clause_after)[:1]
    if not periods and not re.search(r"day\b|tomorrow", clause_before + clause_after):
        periods = list(set(find_day_periods(f"{span_context.before} {span_context.after}")))
    if len(periods) != 1:
        return None
    if periods == ["afternoon"] and readings[0] >= 9 * 60:  # "11:30 for afternoon tea" is not at 23:30
        return None
    if start := _CLOCK_BEFORE.search(before):  # "tomorrow morning 9 to 1"
        return _select_next(readings, select_by_period(parse_clock_phrase(start[1]), periods[0]), 1)
    return select_by_period(readings, periods[0])


def _select_likeliest(slot: Slot, readings: list[int], phrase: str, context: ValueContext) -> int:
    """Return the reading that the limits, the dialogue or the topic favor, or else the one in business hours."""
    readings = [
        time for time in readings if not find_constraint_violation(slot, _format_time(time), context)
    ] or readings
    if len(readings) == 1:
        return readings[0]
    if slot.min == "00:00" and ":" in phrase:  # that minimum asks for the 24-hour clock, on which 12:45 is after noon
        return readings[readings[0] < 60]
    for select_reading in (_select_by_dialogue, _select_by_interval, _select_by_topic, _select_by_other_time):
        if (reading := select_reading(slot, readings, phrase, context)) is not None:
            return reading
    morning, afternoon = readings
    if _format_time(afternoon) == slot.max and morning >= _NIGHT_END:  # nothing starts at closing time
        return morning
    if morning in _AMBIGUOUS_MINUTES:
        raise InvalidValueError(_AMBIGUOUS)
    return afternoon if morning < _AMBIGUOUS_MINUTES.start else morning


def _select_by_dialogue(slot: Slot, readings: list[int], phrase: str, context: ValueContext) -> int | None:
    """Use the assistant's question, the other end of the slot's interval, and the times under discussion."""
    if len(periods := set(find_day_periods(get_question(context)))) == 1:
        return select_by_period(readings, periods.pop())
    partner = find_interval_partner(slot, context, lambda value: _to_minutes(value) is not None)
    if partner and partner.order:
        return _select_next(readings, _to_minutes(partner.value) or 0, partner.order)
    if ":" in phrase and _24_HOUR_TIME.search(f"{context.user_text} {context.system_text}"):
        return readings[0] if readings[0] >= _NIGHT_END else None
    nearest = (
        _find_near_reading(readings, anchor) for anchor in _iter_anchors(context.current_value, context.system_text)
    )
    return next((reading for reading in nearest if reading is not None), None)


def _select_by_interval(slot: Slot, readings: list[int], phrase: str, context: ValueContext) -> int | None:
    """Use the other end of an interval without am or pm: "7-3" starts in the morning, "5 to 11" ends at night."""
    for before, after in find_span_contexts(phrase, context)[:1]:
        if (end := _CLOCK_AFTER.match(after)) and _NIGHT_END <= readings[0] > parse_clock_phrase(end[1])[0] % 720:
            return readings[0]
        if (start := _CLOCK_BEFORE.search(before)) and start[1] != phrase:
            start_context = replace(context, current_value=None, user_text=f"{start[0]}{phrase}")
            with suppress(InvalidValueError):
                start_time = _select_likeliest(slot, parse_clock_phrase(start[1]), start[1], start_context)
                return _select_next(readings, start_time, 1)
    return None


def _select_by_topic(slot: Slot, readings: list[int], phrase: str, context: ValueContext) -> int | None:
    """Use words such as "dinner" and "alarm" in the slot and the dialogue, and "today" with the current time."""
    question, slot_words = get_question(context), get_slot_words(slot, context)
    message = remove_other_period_uses(normalize_message(context.user_text)[:_MAX_TOPIC_LENGTH])
    words = slot_words | collect_words(f"{message} {question}")
    is_morning, is_evening = bool(words & _MORNING_WORDS), bool(words & _EVENING_WORDS)
    if is_morning != is_evening and readings[0] >= (60 if is_evening else 4 * 60):
        return readings[is_evening]
    if (words | collect_words(context.topic)) & _DINING_WORDS and not is_morning and readings[0] < 10 * 60:
        return readings[1]
    if "today" in words and readings[0] < context.now.hour * 60 <= readings[1] and readings[0] in _AMBIGUOUS_MINUTES:
        tense = infer_slot_tense(slot_words, question) or infer_sentence_tense(SpanContext(message, ""))
        return readings[tense != "past"]
    return None


def _select_by_other_time(slot: Slot, readings: list[int], phrase: str, context: ValueContext) -> int | None:
    """Use another time in the user's message."""
    for anchor in _iter_anchors(None, context.user_text):
        if (nearest := _find_near_reading(readings, anchor)) is not None:
            # "7am flight, cab at 5" and "drop off at 7am, pick up at 5" cannot be told apart.
            if nearest < min(anchor, 8 * 60) and not _CORRECTION_CUE.search(context.user_text):
                raise InvalidValueError(_AMBIGUOUS)
            return nearest
    return None


def _iter_anchors(current_value: object, message: str) -> Iterator[int]:
    """Yield the times under discussion: those of `current_value`, then those in `message`."""
    for value in current_value.values() if isinstance(current_value, dict) else (current_value,):
        if (minutes := _to_minutes(value)) is not None:
            yield minutes
    times = [time.minutes for time in find_explicit_times(normalize_message(message))]
    if len({time // 720 for time in times}) == 1:  # opening hours such as "9am to 9pm" favor neither reading
        yield from times


def _find_near_reading(readings: list[int], anchor: int) -> int | None:
    """Return the reading within three hours of `anchor`: four of an evening one, two if it is before dawn."""
    nearest = min(readings, key=lambda time: abs(time - anchor))
    max_distance = 120 if nearest < _NIGHT_END else 240 if anchor >= _EVENING_START else 180
    return nearest if abs(nearest - anchor) <= max_distance else None


def _select_next(readings: list[int], anchor: int, order: int) -> int:
    """Return the first reading after `anchor` (`order` 1) or the last one before it (`order` -1)."""
    return min(readings, key=lambda time: (order * (time - anchor) - 1) % MINUTES_PER_DAY)


def _to_minutes(value: object) -> int | None:
    return int(value[:2]) * 60 + int(value[3:]) if isinstance(value, str) and _CANONICAL_TIME.fullmatch(value) else None


def _format_time(minutes: int) -> str:
    return "{:02}:{:02}".format(*divmod(minutes, 60))
