"""The grammar of dates. A phrase must match a rule completely, and a `DateFrame` supplies what it leaves out."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta
from dateutil.relativedelta import weekday as nth_weekday

from parsingdst.dialogue.slot_types.base import InvalidValueError
from parsingdst.dialogue.slot_types.calendar_words import (
    MONTH,
    MONTH_NUMBERS,
    ORDINAL_SUFFIX,
    TIME_EXPRESSION,
    TOMORROW,
    WEEKDAY,
    WEEKDAY_NUMBERS,
)
from parsingdst.dialogue.slot_types.holidays import find_holiday
from parsingdst.dialogue.slot_types.locales import LocaleConventions
from parsingdst.dialogue.slot_types.numerals import convert_number_words
from parsingdst.dialogue.slot_types.tense import Tense

NOT_A_DATE = "not one clear date"

_RECENT = timedelta(days=31)
_WEEK = timedelta(days=7)
_MAX_YEARS_AHEAD = 20  # for a two-digit year
_SHIFTS = {"this": 0, "next": 1, "last": -1}
_QUALIFIER_TENSES: dict[str, Tense] = {"next": "future", "last": "past"}
_NEAR_DAYS = {
    re.compile(rf"{TOMORROW}"): 1,
    re.compile(r"yesterday|yday|last night"): -1,
    re.compile(r"(?:earlier |later )?today|2day|tonight|tonite|(?:right )?now|this day"): 0,
}
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\bthis (?=morning|afternoon|evening)", "today "),
        (TIME_EXPRESSION.pattern, " "),
        (r"(?<!last) night$|\bfor \d+ (?:days?|nights?|weeks?)$", ""),
        (rf"(day|{TOMORROW}|tonight)'s\b", r"\1"),
        (r"(?<=[a-z])'(?=s| |$)|(?<=[a-z])\.(?!\d)|[!?*]|\.$", ""),
        (r"(?<=\d) ?([/.-]) ?(?=\d\d?\b(?! ?[a-z])|\d{4})", r"\1"),
        (rf"(?<=\d)({MONTH})", r" \1"),
        (rf"\b({MONTH})(?=\d)", r"\1 "),
        (r"[/.-](?= ?[a-z])|(?<=[a-z])[/.-]|[,()]", " "),
        (r"\b(?:the|of|on|please)\b", " "),
        (
            r"^\s*(?:(?:by|from|for|since|until|till?|starting|its|make it|maybe|say)\s+)+|"
            r"\s(?:onwards?|at\s+(?:latest|earliest))\s*$",
            "",
        ),
        (r"\bmonth end\b", "end month"),
        (r"\bupcoming\b", "coming"),
        (rf"\bend(?=\s+(?:(?:this|next|last)\s+)?(?:month|{MONTH})\b)", "last day"),
        (r"\b(?:a )?couple\b", "2"),
    )
]
_DAY = rf"(?P<day>\d\d?){ORDINAL_SUFFIX}?"
_YEAR = r"(?: (?:in )?(?P<year>\d{4}|'?\d\d|(?:19|20) \d\d|(?:this|next|last) year))?"
_MONTH_REFERENCE = rf"(?:in )?(?:(?P<month_shift>this|next|last) month|month|(?P<month>{MONTH})){_YEAR}"
_DURATION = r"(?:(?:\d{1,4}|an?) ?(?:day|night|week|wk|fortnight|month|year)s? ?(?:and )?)+"
_DURATION_TERM = re.compile(r"(\d+|an?) ?(day|night|week|wk|fortnight|month|year)")
_CALENDAR_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<month>{MONTH}) {_DAY}{_YEAR}",
        rf"{_DAY} (?:day )?{_MONTH_REFERENCE}",
        rf"(?P<month_shift>this|next|last) month {_DAY}",
        rf"(?P<year>\d{{4}}) (?P<month>{MONTH}) {_DAY}",
        r"(?P<year>\d{4})[/. -](?P<month>\d\d?)[/. -](?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        _DAY,
    )
]
_NUMERIC_DATE = re.compile(r"(\d\d?)([/. -])(\d\d?)(?:(?:\2| )(\d{4}|\d\d))?")
_NTH_WEEKDAY = re.compile(
    rf"(?:(?P<index>[1-4]){ORDINAL_SUFFIX}|last|final) (?P<weekday>{WEEKDAY}|day) {_MONTH_REFERENCE}"
)
_WEEKDAY_PHRASE = re.compile(
    r"(?:(?P<week_before>this|next|last) week )?(?:(?P<qualifier>this coming|this past|this|next|last|"
    rf"past|coming|following) )?(?P<weekday>{WEEKDAY})"
    r"(?: (?:(?P<week_after>this|next|last) week|"
    r"(?P<suffix>week after next|after next|before last|week|after|before|coming|just gone)))?"
)
_WEEKDAY_AND_DATE = re.compile(
    rf"(?:(?:this coming|this|next|last|coming) )?(?P<first>{WEEKDAY}) (?P<rest>.+)|"
    rf"(?P<start>.+ .+|[a-z]+) (?P<last>{WEEKDAY})"
)
_WEEKDAY_NEXT_TO_DATE = re.compile(rf"(?P<weekday>{WEEKDAY}) (?P<relation>after|before) (?P<origin>.+)")
_OFFSET_PHRASE = re.compile(
    rf"(?:(?P<weekday>{WEEKDAY}) )?(?P<preposition>in |after )?(?P<duration>{_DURATION}|(?:day|week) ?)"
    r"(?P<relation>ago|back|later|earlier|time|ahead|from|after|before)?(?: ?(?P<origin>.+))?"
)
_HOLIDAY_PHRASE = re.compile(rf"(?:(?P<shift>this|next|last) )?(?P<name>[a-z ]+?){_YEAR}")
_PERIOD_PHRASE = re.compile(
    r"(?:(?:any ?time|sometime|some time|during|in) "
    rf")*(?:(?:(?P<shift>this|next|last) )?(?P<period>weekend|week)|{_MONTH_REFERENCE})"
)


@dataclass(frozen=True)
class DateFrame:
    """What the dialogue says about a date, for the parts that its phrase omits.

    Attributes:
        today: The date of the message.
        conventions: The schema's locale.
        tense: Whether the date is known to be past or future. "birth" is past, and needs a year.
        start: A date that this one follows, such as the check-in for a check-out.
        end: A date that this one precedes.
        reference: A date that this one corrects or is close to.
        mentioned: The dates in the assistant's message.
        month: The one month under discussion.
        has_other_date: Whether the message has a date whose relation to this one is unknown.
        limits: The slot's literal `min` and `max`, which select a year.
    """

    today: date
    conventions: LocaleConventions = LocaleConventions()  # noqa: RUF009
    tense: Tense | None = None
    start: date | None = None
    end: date | None = None
    reference: date | None = None
    mentioned: tuple[date, ...] = ()
    month: int | None = None
    has_other_date: bool = False
    limits: tuple[date, date] = (date.min, date.max)

    @property
    def is_past(self) -> bool:
        return self.tense in ("past", "birth")


def parse_date_phrase(phrase: str, frame: DateFrame) -> date:
    """Return the date that the normalized `phrase` means, or raise `InvalidValueError`."""
    try:
        return _parse_date(_prepare_phrase(phrase, frame), frame)
    except InvalidValueError:
        raise
    except ValueError, OverflowError:
        raise InvalidValueError("not a date of the calendar") from None


def parse_period_phrase(phrase: str, frame: DateFrame) -> tuple[date, date] | None:
    """Return the first and last day of "next week", "this weekend" or "in May", or None for another phrase."""
    if not (match := _PERIOD_PHRASE.fullmatch(_prepare_phrase(phrase, frame))) or match[0] in ("week", "month"):
        return None
    if match["period"] == "weekend" and match["shift"] == "next" and frame.today.weekday() < 5:
        return None  # the coming weekend, or the one after it
    if match["period"]:
        monday = frame.today - timedelta(frame.today.weekday()) + _SHIFTS[match["shift"] or "this"] * _WEEK
        first, last = monday + timedelta(5 if match["period"] == "weekend" else 0), monday + timedelta(6)
    else:
        last = _resolve_in_month(
            match, replace(frame, tense=frame.tense or "future"), lambda first: first + relativedelta(day=31)
        )
        first = last.replace(day=1)
    return (frame.today if first < frame.today <= last and not frame.is_past else first), last


def parse_duration(phrase: str) -> relativedelta | None:
    """Return the duration in the normalized `phrase`, such as "2 weeks and a day", or None."""
    text = convert_number_words(re.sub(r"^(?:a )?couple(?: of)?", "2", phrase))
    text = f"1 {text}" if text.isalpha() else text
    return _sum_duration(text) if re.fullmatch(_DURATION, text) else None


def _prepare_phrase(phrase: str, frame: DateFrame) -> str:
    if frame.conventions.language != "en":
        names = {number: name for name, number in MONTH_NUMBERS.items()}
        local_months = frame.conventions.month_numbers
        phrase = re.sub(
            r"[^\W\d_]+", lambda word: names[local_months[word[0]]] if word[0] in local_months else word[0], phrase
        )
        phrase = re.sub(rf"\bde (?={MONTH}|\d{{4}})", "", phrase)
    text = convert_number_words(phrase)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def _parse_date(text: str, frame: DateFrame) -> date:
    for pattern, offset in _NEAR_DAYS.items():
        if pattern.fullmatch(text):
            return frame.today + timedelta(offset)
    if match := _WEEKDAY_PHRASE.fullmatch(text):
        return _resolve_weekday(match, frame)
    if match := _NTH_WEEKDAY.fullmatch(text):
        if match["weekday"] == "day":
            step = relativedelta(day=int(match["index"] or 31))
        else:
            weekday = nth_weekday(WEEKDAY_NUMBERS[match["weekday"]], int(match["index"] or -1))
            step = relativedelta(day=1 if match["index"] else 31, weekday=weekday)
        return _resolve_in_month(match, frame, lambda first: first + step)
    if match := _WEEKDAY_NEXT_TO_DATE.fullmatch(text):
        order = 1 if match["relation"] == "after" else -1
        return _find_weekday(_parse_date(match["origin"], frame), WEEKDAY_NUMBERS[match["weekday"]], order)
    if text in ("next day", "following day"):
        text = "day after"
    if (match := _OFFSET_PHRASE.fullmatch(text)) and (match["preposition"] or match["relation"] or match["origin"]):
        return _resolve_offset(match, frame)
    if (match := _HOLIDAY_PHRASE.fullmatch(text)) and (
        get_date := find_holiday(match["name"], frame.conventions.territory)
    ):
        tense = _QUALIFIER_TENSES.get(match["shift"], frame.tense)
        return _resolve_year(get_date, match["year"], replace(frame, tense=tense), allows_recent=False)
    if match := _WEEKDAY_AND_DATE.fullmatch(text):
        weekday_number = WEEKDAY_NUMBERS[match["first"] or match["last"]]
        rest = match["rest"] or match["start"]
        day = _parse_calendar_date(rest, frame, weekday_number) or _parse_date(rest, frame)
        if day.weekday() != weekday_number:
            raise InvalidValueError("the date falls on another weekday")
        return day
    qualifier, _, rest = text.partition(" ")
    if qualifier in ("last", "next", "this") and re.search(rf"\b{MONTH}\b", rest):  # "last March 3rd"
        text, frame = rest, replace(frame, tense=_QUALIFIER_TENSES.get(qualifier, frame.tense))
    if calendar_date := _parse_calendar_date(text, frame):
        return calendar_date
    raise InvalidValueError(NOT_A_DATE)


def _parse_calendar_date(text: str, frame: DateFrame, weekday: int | None = None) -> date | None:
    if (numeric := _NUMERIC_DATE.fullmatch(text)) and (numeric[2] != " " or numeric[4]):
        first, second = int(numeric[1]), int(numeric[3])
        is_day_first = frame.conventions.is_day_first if first != second and max(first, second) <= 12 else first > 12
        if is_day_first is None:
            raise InvalidValueError("ambiguous without a locale: the day or the month may be first")
        day, month = (first, second) if is_day_first else (second, first)
        return _resolve_year(lambda year: date(year, month, day), numeric[4], frame)
    if not (match := next(filter(None, (pattern.fullmatch(text) for pattern in _CALENDAR_DATES)), None)):
        return None
    day = int(match["day"])
    if len(match.groupdict()) == 1:
        return _resolve_day_of_month(day, weekday, frame)
    return _resolve_in_month(match, frame, lambda first: first.replace(day=day))


def _resolve_in_month(match: re.Match[str], frame: DateFrame, select_day: Callable[[date], date]) -> date:
    """Return the day that `select_day` picks, given the first day of the month that `match` names."""

    def get_date(first: date) -> date:
        if (day := select_day(first)).month != first.month:
            raise ValueError("the month has no such day")
        return day

    parts = match.groupdict()
    if not parts.get("month"):
        if parts.get("year"):
            raise InvalidValueError(NOT_A_DATE)
        return get_date(frame.today + relativedelta(months=_SHIFTS[parts["month_shift"] or "this"], day=1))
    month = MONTH_NUMBERS.get(parts["month"]) or int(parts["month"])
    return _resolve_year(
        lambda year: get_date(date(year, month, 1)), parts["year"], frame, allows_recent="day" in parts
    )


def _resolve_year(
    get_date: Callable[[int], date], year_text: str | None, frame: DateFrame, allows_recent: bool = True
) -> date:
    """Return the date in the given year, or else in the year that `frame` implies."""
    today = frame.today
    if year_text and year_text.endswith("year"):
        return get_date(today.year + _SHIFTS[year_text.split()[0]])
    if year_text:
        digits = re.sub(r"\D", "", year_text)
        if len(digits) == 4:
            if not 1800 <= int(digits) <= 2200:
                raise InvalidValueError(NOT_A_DATE)
            return get_date(int(digits))
        latest = min(today if frame.is_past else today + relativedelta(years=_MAX_YEARS_AHEAD), frame.limits[1])
        year = latest.year - (latest.year - int(digits)) % 100
        # A recent year stays recent under `max: today`, to be refused: only a birth can be a century ago.
        if frame.tense == "past" and latest.year - year > 100 - _MAX_YEARS_AHEAD:
            year += 100
        return get_date(year - 100 if frame.tense == "birth" and get_date(year) > today else year)
    if frame.tense == "birth":
        raise InvalidValueError("a date of birth needs a year")
    center = frame.start or frame.end or frame.reference or today
    days = _collect_dates(get_date, range(center.year - 4, center.year + 5))  # February 29 needs a leap year
    if offered := set(days) & set(frame.mentioned):
        return min(offered)
    days = [day for day in days if frame.limits[0] <= day <= frame.limits[1]] or days
    if frame.is_past:
        return max((day for day in days if day <= min(frame.end or today, today)), default=days[0])
    if frame.end:
        return max((day for day in days if day <= frame.end + _RECENT), default=days[0])
    if frame.reference and abs((nearest := _find_nearest(days, frame.reference)) - frame.reference) <= _RECENT:
        return nearest
    # A day of the last month stays in the past, where a limit refuses it: it is more often a slip than next year's.
    earliest = (frame.start or today) - (_RECENT if allows_recent else timedelta())
    return min((day for day in days if day >= earliest), default=days[-1])


def _resolve_day_of_month(day_number: int, weekday: int | None, frame: DateFrame) -> date:
    """Resolve "the 24th" or "Friday the 24th"."""
    if frame.tense == "birth":
        raise InvalidValueError("a date of birth needs a month and a year")

    def list_dates(center: date) -> list[date]:
        return _collect_dates(
            lambda shift: (center + relativedelta(months=shift)).replace(day=day_number), range(-2, 3)
        )

    offered = {day for day in frame.mentioned if day.day == day_number}
    if len(offered) == 1:
        return offered.pop()
    if reference := frame.reference:
        nearest = _find_nearest(list_dates(reference), reference)
        day = nearest if abs(nearest - reference) <= _WEEK else reference.replace(day=day_number)
        if (
            (frame.start or (date.min if frame.is_past or reference < frame.today else frame.today))
            <= day
            <= (frame.end or date.max)
        ):
            return day
    if frame.start:
        return min(day for day in list_dates(frame.start) if day >= frame.start)
    if frame.end:
        return max(day for day in list_dates(frame.end) if day <= frame.end)
    if month := frame.month:
        return _resolve_year(lambda year: date(year, month, day_number), None, frame)
    if frame.has_other_date and weekday is None:
        raise InvalidValueError("ambiguous: the month is not clear")
    days = list_dates(frame.today)
    past, future = [day for day in days if day <= frame.today][-1:], [day for day in days if day >= frame.today]
    candidates = past if frame.is_past else future[:2] + (past if frame.tense is None else [])
    return next((day for day in candidates if day.weekday() == weekday), candidates[0])


def _resolve_weekday(match: re.Match[str], frame: DateFrame) -> date:
    today, weekday = frame.today, WEEKDAY_NUMBERS[match["weekday"]]
    qualifier, suffix, week = match["qualifier"], match["suffix"], match["week_before"] or match["week_after"]
    in_this_week = today + timedelta(weekday - today.weekday())
    previous, following = _find_weekday(today, weekday, -1), _find_weekday(today, weekday, 1)
    if week:
        return in_this_week + _SHIFTS[week] * _WEEK
    if suffix in ("after", "before") or qualifier == "following":
        return _find_weekday(_get_origin(frame), weekday, -1 if suffix == "before" else 1)
    if suffix:
        by_suffix = {
            "week after next": in_this_week + 2 * _WEEK,
            "before last": previous - _WEEK,
            "just gone": previous,
            "coming": following,
        }
        return by_suffix.get(suffix, following + _WEEK)
    if qualifier in ("last", "past", "this past"):
        return previous
    if qualifier == "next":  # nobody calls tomorrow "next Tuesday"
        return following + _WEEK if following == in_this_week == today + timedelta(1) else following
    if qualifier:
        return (
            today
            if qualifier == "this" and in_this_week == today
            else previous
            if qualifier == "this" and frame.is_past
            else following
        )
    offered = {day for day in frame.mentioned if day.weekday() == weekday}
    if len(offered) == 1:
        return offered.pop()
    if frame.start and (frame.is_past or frame.start >= today):
        return _find_weekday(frame.start, weekday, 1)
    if frame.is_past:
        return previous
    if frame.end and frame.end - today > _WEEK:
        return _find_weekday(frame.end, weekday, -1)
    if reference := frame.reference:
        if abs(reference - today) > 2 * _WEEK and reference > today:
            raise InvalidValueError("ambiguous: the week is not clear")
        in_reference_week = reference + timedelta(weekday - reference.weekday())
        if reference - today > _WEEK:
            return in_reference_week
    return following


def _resolve_offset(match: re.Match[str], frame: DateFrame) -> date:
    """Resolve "in three days", "two weeks ago", "the day after Friday" or "a week tomorrow"."""
    duration = match["duration"].strip()
    step, relation = _sum_duration(f"1 {duration}" if duration.isalpha() else duration), match["relation"]
    if match["origin"] and relation in ("from", "after", "before", "ago", None):
        if relation is None and not re.fullmatch(r"\w+ (?:weeks?|fortnight)", duration):
            raise InvalidValueError(NOT_A_DATE)
        origin = _parse_date(match["origin"], frame)
    elif match["origin"] or relation == "from":
        raise InvalidValueError(NOT_A_DATE)
    else:
        needs_origin = relation in ("later", "earlier", "after", "before") or match["preposition"] == "after "
        origin = _get_origin(frame) if needs_origin else frame.today
    day = origin - step if relation in ("ago", "back", "before", "earlier") else origin + step
    return day + timedelta(WEEKDAY_NUMBERS[match["weekday"]] - day.weekday()) if match["weekday"] else day


def _get_origin(frame: DateFrame) -> date:
    """Return the date from which "the next day" or "two days later" counts."""
    if (
        origin := frame.reference
        or frame.start
        or frame.end
        or (frame.mentioned[0] if len(frame.mentioned) == 1 else None)
    ):
        return origin
    if frame.has_other_date or frame.mentioned or frame.is_past:
        raise InvalidValueError("relative to a date that is not known")
    return frame.today


def _sum_duration(text: str) -> relativedelta:
    total = relativedelta()
    for count_text, unit in _DURATION_TERM.findall(text):
        count = int(count_text) if count_text.isdecimal() else 1
        days = {"day": 1, "night": 1, "week": 7, "wk": 7, "fortnight": 14}.get(unit)
        total += (
            relativedelta(days=count * days) if days else relativedelta(months=count * (12 if unit == "year" else 1))
        )
    return total


def _find_weekday(origin: date, weekday: int, order: int) -> date:
    """Return the first such weekday after `origin` (`order` 1), or the last one before it (`order` -1)."""
    return origin + timedelta(order * (order * (weekday - origin.weekday()) % 7 or 7))


def _find_nearest(days: list[date], origin: date) -> date:
    return min(days, key=lambda day: abs(day - origin))


def _collect_dates(get_date: Callable[[int], date], arguments: Iterable[int]) -> list[date]:
    days = []
    for argument in arguments:
        with suppress(ValueError):
            days.append(get_date(argument))
    if not days:
        raise ValueError("no such day")
    return days
