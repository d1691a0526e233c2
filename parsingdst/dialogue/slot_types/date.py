"""The `date` slot type, and the evidence in a dialogue for the parts of a date that its phrase omits."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any

from parsingdst.dialogue.slot_types.base import InvalidValueError, SlotType, ValueContext
from parsingdst.dialogue.slot_types.calendar_words import (
    MONTH,
    MONTH_DAY,
    MONTH_NUMBERS,
    ORDINAL_SUFFIX,
    RANGE_CONNECTOR,
    TOMORROW,
    WEEKDAY,
)
from parsingdst.dialogue.slot_types.context_cues import (
    SpanContext,
    find_span_contexts,
    get_question,
    get_slot_words,
    normalize_message,
    normalize_symbols,
)
from parsingdst.dialogue.slot_types.date_phrases import (
    DateFrame,
    parse_date_phrase,
    parse_duration,
    parse_period_phrase,
)
from parsingdst.dialogue.slot_types.interval_slots import find_interval_partner
from parsingdst.dialogue.slot_types.locales import get_locale_conventions
from parsingdst.dialogue.slot_types.relative_changes import split_relative_change
from parsingdst.dialogue.slot_types.tense import Tense, infer_sentence_tense, infer_slot_tense
from parsingdst.dialogue.value_types import TODAY, Scalar

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_CANONICAL_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_MAX_MENTIONS = 20
_DATE_MENTION = re.compile(rf"{MONTH_DAY.pattern}|\b\d{{4}}-\d\d-\d\d\b")
_RELATIVE_MENTION = re.compile(
    rf"\b(?:(?:(?:this|next|last) )?{WEEKDAY}(?: (?:this|next|last) week)?|today|yesterday|{TOMORROW})\b"
)
_MONTH_MENTION = re.compile(rf"\b(?:in|for|of|during|early|late|mid|this|next)[ -]({MONTH})\b(?! \d\d?\b)")
_CONNECTOR = rf" ?(?:{RANGE_CONNECTOR}|and) ?(?:{WEEKDAY},? )?(?:the )?"
_FOLLOWS_CUE = re.compile(
    rf"^{_CONNECTOR}$|\b(?:leav\w+|out|back|return\w*|until|till?|through|end\w*|depart\w*|home)\b(?: [a-z]+){{0,3}} $"
)
_NEEDS_ORIGIN = re.compile(r"\b(?:after$|later$|next day|following)")
_CORRECTION_CUE = re.compile(r"\b(?:not|no|or|instead|actually|rather|sorry|meant?|make|move|change)\b")
_WEEK_MENTION = re.compile(r"\b(?:(?:next|last|this) week|week after next)\b")
_MONTH_REFERENCE = rf"(?:{MONTH}|(?:next|last|this|the) month)\b(?! (?:i|we|be|work)\b)"
_WEEKS_FROM = r"(?<!for )(?<!stay )(?:an?|\d|one|two|three) (?:weeks?|fortnight) (?:on|from)"
_YEAR_SUFFIX = r"(?:,? (?:19|20)\d\d\b(?= ?[^\w ]|$| (?:at|and|to|for|until|please)\b)| (?:last|next|this) year\b)"
# For each form of a span, the adjacent words that complete it.
_SPAN_EXTENSIONS = [
    (re.compile(form), re.compile(rf"(?:\b(?:{prefix}) )?$"), re.compile(suffix))
    for form, prefix, suffix in (
        (
            WEEKDAY,
            rf"this|next|last|easter|black|palm|ash|shrove|cyber|holiday|{_WEEKS_FROM}|"
            r"(?<!be )(?<!is )(?<!'s )(?<!ds )good|first|second|third|fourth|day (?:after|before)",
            r" after next| before last| in \w+ weeks| (?:week|after)(?=[,.!?]|$)|"
            rf",? (?:{MONTH_DAY.pattern})| the \d\d?{ORDINAL_SUFFIX}| (?:in|of) {_MONTH_REFERENCE}|",
        ),
        (rf"{TOMORROW}|today|yesterday", f"day (?:after|before)|{_WEEKS_FROM}", ""),
        (
            rf"(?:on )?(?:{WEEKDAY} )?(?:the )?\d\d?{ORDINAL_SUFFIX}?",
            MONTH,
            rf"(?: {WEEKDAY})?(?: of| in)? {_MONTH_REFERENCE}{_YEAR_SUFFIX}?|",
        ),
        (MONTH_DAY.pattern, "last", f"{_YEAR_SUFFIX}?"),
    )
]


class DateType(SlotType):
    """A date as "YYYY-MM-DD"."""

    name = "date"
    example_value = "next friday"
    prompt_hint = "YYYY-MM-DD"
    sql_type = "date"
    embedded_type = "date"
    is_ordered = True

    def parse_value(self, slot: Slot, text: str, context: ValueContext) -> Scalar:
        if _to_date(text):
            return text
        phrase = normalize_symbols(text)
        amount, sign = split_relative_change(phrase)
        if sign and _to_date(context.current_value) and parse_duration(amount):
            return self.shift_value(slot, context.current_value, amount, sign, context)
        frame = _build_frame(slot, context)
        # A phrase that occurs twice, as in "Friday to Friday", is read without its surroundings.
        if len(span_contexts := find_span_contexts(phrase, context)) == 1:
            phrase = _extend_span(phrase, span_contexts[0])
            frame = _add_message_evidence(frame, phrase, span_contexts[0])
        elif span_contexts and all(_extend_span(phrase, found) != phrase for found in span_contexts):
            raise InvalidValueError("ambiguous: the message has these words in several dates")
        if re.fullmatch(r"\d\d?/\d\d", phrase) and get_slot_words(slot, context) & {"expiry", "expiration", "expire"}:
            raise InvalidValueError("ambiguous: a month and a year, or a month and a day")
        return parse_date_phrase(_add_week(phrase, context), frame).isoformat()

    def parse_interval(self, slot: Slot, text: str, context: ValueContext) -> tuple[Scalar, Scalar] | None:
        period = parse_period_phrase(normalize_symbols(text), _build_frame(slot, context))
        return period and (period[0].isoformat(), period[1].isoformat())

    def shift_value(self, slot: Slot, value: Any, amount: str, sign: int, context: ValueContext) -> Scalar:
        phrase = split_relative_change(normalize_symbols(amount))[0]
        for span_context in find_span_contexts(phrase, context):  # "[five] more days"
            if unit := re.match(r"(?: more| extra| fewer)?( (?:day|night|week|month)s?)\b", span_context.after):
                phrase += unit[1]
                break
        if (duration := parse_duration(phrase)) is None:
            raise InvalidValueError("not a number of days, weeks, months or years")
        try:
            return (date.fromisoformat(value) + sign * duration).isoformat()
        except ValueError, OverflowError:
            raise InvalidValueError("not a date of the calendar") from None

    def parse_bound(self, raw_bound: object) -> Scalar:
        try:
            return TODAY if raw_bound == TODAY else date.fromisoformat(str(raw_bound)).isoformat()
        except ValueError:
            raise ValueError(f"write {raw_bound!r} as YYYY-MM-DD") from None


def _to_date(value: object) -> date | None:
    if isinstance(value, str) and _CANONICAL_DATE.fullmatch(value):
        with suppress(ValueError):
            return date.fromisoformat(value)
    return None


def _build_frame(slot: Slot, context: ValueContext) -> DateFrame:
    """Return the evidence from the slot, its siblings and the assistant's message."""
    limits = (_to_date(slot.min) or date.min, _to_date(slot.max) or date.max)
    frame = DateFrame(
        context.now.date(), get_locale_conventions(context.locale), _infer_tense(slot, context), limits=limits
    )
    system_text = normalize_message(context.system_text)
    mentioned = tuple(day for _, day in _find_dates(system_text, frame))
    months = {day.month for day in mentioned} or {MONTH_NUMBERS[name] for name in _MONTH_MENTION.findall(system_text)}
    current = context.current_value
    reference = _to_date(next(iter(current.values()), None) if isinstance(current, dict) else current)
    frame = replace(frame, mentioned=mentioned, month=months.pop() if len(months) == 1 else None, reference=reference)
    if partner := find_interval_partner(slot, context, lambda value: _to_date(value) is not None):
        day = _to_date(partner.value)
        return (
            replace(frame, start=day)
            if partner.order > 0
            else replace(frame, end=day)
            if partner.order
            else replace(frame, reference=reference or day)
        )
    return frame


def _infer_tense(slot: Slot, context: ValueContext) -> Tense | None:
    today = context.now.date()
    if slot.min == TODAY or (_to_date(slot.min) or date.min) >= today:
        return "future"
    tense = infer_slot_tense(get_slot_words(slot, context), get_question(context))
    return tense or ("past" if slot.max == TODAY or (_to_date(slot.max) or date.max) <= today else None)


def _add_message_evidence(frame: DateFrame, phrase: str, span_context: SpanContext) -> DateFrame:
    """Add the tense of the date's sentence, and the dates and months before and after it."""
    before, after = span_context
    needs_origin = _NEEDS_ORIGIN.search(phrase) is not None
    tense = infer_sentence_tense(span_context.clip_to_sentence())
    frame = replace(frame, tense=tense if tense == "birth" and frame.tense != "future" else frame.tense or tense)
    if months := _MONTH_MENTION.findall(before):
        frame = replace(frame, month=MONTH_NUMBERS[months[-1]], reference=None)
    plain_frame = DateFrame(frame.today, frame.conventions, "past" if frame.is_past else frame.tense)
    later, earlier = _find_dates(after, plain_frame), _find_dates(before, plain_frame)
    if later and re.fullmatch(rf"(?:{_CONNECTOR}|,? or (?:the )?)", after[: later[0][0].start()]):
        return replace(frame, end=later[0][1], start=None, reference=None)  # "the 12th to the 16th of May"
    if earlier:
        between, day = before[earlier[-1][0].end() :], earlier[-1][1]
        if needs_origin or _FOLLOWS_CUE.search(between):
            return replace(
                frame,
                start=frame.start if frame.start and frame.start.timetuple()[1:3] == day.timetuple()[1:3] else day,
                end=None,
                reference=None,
            )
        if _CORRECTION_CUE.search(before[-60:]) and not frame.start:
            return replace(frame, reference=day)
        return replace(
            frame,
            has_other_date=day >= frame.today or frame.is_past,
            reference=None if frame.start else frame.reference,
        )
    mentions = list(_RELATIVE_MENTION.finditer(before))
    if (
        frame.start
        or frame.reference
        or not mentions
        or not (needs_origin or _FOLLOWS_CUE.search(before[mentions[-1].end() :]))
    ):
        return frame
    return replace(frame, start=parse_date_phrase(mentions[-1][0], plain_frame))  # "Friday to Monday"


def _extend_span(phrase: str, span_context: SpanContext) -> str:
    """Return `phrase` with the adjacent words that complete it: "last [Friday]", "[the 5th] of May"."""
    for form, prefix, suffix in _SPAN_EXTENSIONS:
        if form.fullmatch(phrase):
            matches = prefix.search(span_context.before[-32:]), suffix.match(span_context.after)
            return phrase.join(match[0] if match else "" for match in matches)
    return phrase


def _add_week(phrase: str, context: ValueContext) -> str:
    """Return a bare weekday with the one week under discussion: "Which day next week?" "Friday"."""
    message = normalize_message(context.user_text)
    if not re.fullmatch(f"(?:on )?{WEEKDAY}", phrase) or len(_RELATIVE_MENTION.findall(message)) > 1:
        return phrase
    sentences = [" ".join(found.clip_to_sentence()) for found in find_span_contexts(phrase, context)]
    weeks = set(_WEEK_MENTION.findall(" ".join(sentences)) or _WEEK_MENTION.findall(get_question(context)))
    is_adjacent = any(f"{phrase} {week}" in message for week in weeks)
    return f"{phrase} {weeks.pop()}" if len(weeks) == 1 and (is_adjacent or "last week" not in weeks) else phrase


def _find_dates(text: str, frame: DateFrame) -> list[tuple[re.Match[str], date]]:
    """Return each date with a month in the normalized `text`."""
    found = []
    for match, _ in zip(_DATE_MENTION.finditer(text), range(_MAX_MENTIONS), strict=False):
        with suppress(InvalidValueError):
            found.append((match, parse_date_phrase(match[0], frame)))
    return found
