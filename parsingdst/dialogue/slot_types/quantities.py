"""A phrase as a quantity in a slot's unit. Each word must be part of it, a known qualifier or a counted noun."""

import re
from fractions import Fraction
from typing import NamedTuple

from parsingdst.dialogue.slot_types.base import InvalidValueError
from parsingdst.dialogue.slot_types.context_cues import build_word_set
from parsingdst.dialogue.slot_types.headcounts import PERSON_NOUN, count_people, is_headcount_slot
from parsingdst.dialogue.slot_types.locales import LocaleConventions
from parsingdst.dialogue.slot_types.numerals import (
    NOT_A_NUMBER,
    SCALES,
    evaluate_amount,
    is_fraction,
    is_numeral,
    tokenize_quantity,
)
from parsingdst.dialogue.slot_types.units import Unit, convert_quantity, find_unit, get_base_dimension

_PERIOD_WORDS = {
    "hour": build_word_set("hour hr h hourly"),
    "day": build_word_set("day daily night nightly"),
    "week": build_word_set("week wk weekly pw"),
    "month": build_word_set("month mo monthly pm pcm"),
    "year": build_word_set("year yr yearly annual annually annum pa salary"),
    "person": build_word_set("person head each pp apiece unit"),
}
RATE_SUFFIX = (
    r"(?: ?/ ?| (?:per|an?|each|every) )"
    r"(?P<period>hour|hr|h|day|night|week|wk|month|mo|year|yr|annum|person|head|unit)\b"
    r"| ?(?<![a-z])(?P<adverb>hourly|daily|nightly|weekly|monthly|yearly|annually|pw|pcm|pp|each(?! way)|apiece)\b"
)
_RATE = re.compile(rf"(?:{RATE_SUFFIX})$")
_SPEED_UNIT = re.compile(r"(?:(?P<metric>kms?|kilomet(?:er|re)s?)|miles?)(?: ?/ ?| (?:per|an) )(?:hour|hr|h)\b")
_LEADING_FILLER = (
    r"about|around|approx(?:imately|\.)?|roughly|exactly|all|just|only|maybe|probably|say|like|for|it'?s|make it|"
    r"we are|we're|there are|a total of|(?:a )?(?:party|group|table|family) (?:of|for)|the|number|option"
)
_TRAILING_FILLER = (
    r"or so|including (?:me|myself)|instead|exactly|even|only|(?:in )?total|altogether|please|roughly|approx|ish"
)
_APPROXIMATION = re.compile(
    rf"^(?:(?:{_LEADING_FILLER})(?: |(?<=\.))|[~#=] ?)+|(?:,? (?:{_TRAILING_FILLER})|(?<=\d)-?ish)+$"
)
_COMPARATOR = re.compile(
    r"^(?:(?P<max>up to|at most|max(?:imum)?(?: of)?|not? more than|within)|(?P<below>under|below|less than)"
    r"|(?P<min>at least|min(?:imum)?(?: of)?|not? (?:less|fewer) than)|(?P<above>over|above|more than)) "
    r"|(?: (?P<max_suffix>max(?:imum)?|tops|at most|or less|or under)|"
    r" (?P<min_suffix>minimum|at least|or more)|(?P<plus>\+))$"
)
_IDIOMS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(?:an? )?(?:couple|pair)(?: of)?\b|^both(?: of)?\b|^twice$|^second(?=$| [a-z]+$)", "2"),
        (r"^(?:an? )?single\b|^once$", "1"),
        (r"^(?:no one|nobody|nothing|none|no|nil|naught)$", "0"),
        (r"^(?=hour and)", "an "),
        (r"^(?:minus|negative) ", "-"),
        (r"^(.+?) below zero$", r"-\1"),
        (r"\b(sq|cu|fl|rs|oz|lbs?|ft|mins?|hrs?)\.(?!\d)|(?<=\brs)\.", r"\1 "),
    )
]
_COUNTED_NOUNS = build_word_set(
    "star room bed bedroom bathroom bath ticket seat item piece pc unit time copy copies box boxes bag x of"
)
# Words that change a number. They never count as the slot's nouns, even if its description has them.
_OPERATOR_WORDS = build_word_set(
    "or to not no than more less fewer extra plus minus per each every over under above below and but times by off "
    "half double triple twice between from after before ago in pair pack couple few several last next another "
    "additional other"
)
_MONEY_WORDS = build_word_set(
    "amount amt price cost budget salary income revenue fee rent value loan pay payment spend deposit money cover "
    "coverage turnover balance worth funding valuation sum wage fare bill cash fund limit bid offer"
)
_PERCENT_WORDS = build_word_set(
    "percent percentage pct % rate discount vat tax apr interest tip share margin commission humidity abv score level "
    "threshold"
)
_WORK_WORDS = build_word_set("work worked leave pto billed billable effort estimate meeting shift overtime hire")
_MAXIMUM_WORDS = build_word_set("max maximum most budget limit cap ceiling top highest upper high")
_MINIMUM_WORDS = build_word_set("min minimum least lowest lower low")
_MINOR_UNITS = {
    "hour": Unit("time", "minute"),
    "minute": Unit("time", "second"),
    "foot": Unit("length", "inch"),
    "stone": Unit("mass", "pound"),
}
_MAX_UNIT_TOKENS = 2


class QuantityTarget(NamedTuple):
    """What a slot expects of a quantity.

    Attributes:
        unit: The slot's declared or implied unit.
        slot_words: The words of the slot's name and description.
        conventions: The schema's locale.
        decimal_mark: The decimal mark of this phrase, or None if unknown.
        is_difference: Whether the phrase is the amount of a relative change.
    """

    unit: Unit | None = None
    slot_words: frozenset[str] = frozenset()
    conventions: LocaleConventions = LocaleConventions()
    decimal_mark: str | None = None
    is_difference: bool = False

    @property
    def is_money(self) -> bool:
        return get_base_dimension(self.unit) == "currency" if self.unit else bool(self.slot_words & _MONEY_WORDS)


def parse_quantity(text: str, target: QuantityTarget) -> Fraction:
    """Return the quantity in the normalized `text`, in the unit of `target`, or raise `InvalidValueError`."""
    if target.unit and target.unit.dimension == "speed":  # here "per hour" is part of the unit, and not a rate
        text = _SPEED_UNIT.sub(lambda match: "kph" if match["metric"] else "mph", text)
    text = _remove_qualifiers(text, target)
    if target.unit is None and (headcount := count_people(text, target.slot_words)) is not None:
        return Fraction(headcount)
    if re.fullmatch(r"no [a-z]+", text):  # "no children" is 0, but "no budget" is not
        is_plural = text.endswith(("s", "children", "people"))
        if is_plural and not target.is_money and not target.slot_words & _MAXIMUM_WORDS:
            text = "0" + text.removeprefix("no")
    for pattern, replacement in _IDIOMS:
        text = pattern.sub(replacement, text)
    return _QuantityParser(tokenize_quantity(text), target).parse_tokens()


def _remove_qualifiers(text: str, target: QuantityTarget) -> str:
    """Remove approximations, and comparators and rates that agree with the slot."""
    words = target.slot_words
    text = _APPROXIMATION.sub("", text)
    if comparator := _COMPARATOR.search(text):
        kind = comparator.lastgroup or ""
        own_words, opposite_words = (_MAXIMUM_WORDS, _MINIMUM_WORDS)[:: 1 if kind.startswith(("max", "below")) else -1]
        is_strict = kind in ("below", "above", "plus")
        if not words & own_words and (
            words & opposite_words or (is_strict and not (kind == "below" and target.is_money))
        ):
            raise InvalidValueError("a limit, not one number")
        text = _APPROXIMATION.sub("", text.replace(comparator[0], "", 1))
    while (rate := _RATE.search(text)) and not re.search(r"\b(half|quarter|of|and)$", text[: rate.start()]):
        period = rate["period"] or rate["adverb"]
        period_words = words - {target.unit.name} if target.unit else words  # `hours` is not a rate per hour
        slot_periods = [names for names in _PERIOD_WORDS.values() if period_words & names]
        if not any(period in names for names in slot_periods) and (slot_periods or "total" in words):
            is_per_person = period in _PERIOD_WORDS["person"]
            if "total" in words or not is_per_person:
                raise InvalidValueError("a rate for another period than the slot's")
        text = text[: rate.start()]
    return text


class _QuantityParser:
    """A parser of `[nouns] [sign] term {["and"] term} [nouns]`, where a term is `[currency] amount [unit]`."""

    def __init__(self, tokens: list[str], target: QuantityTarget) -> None:
        self._tokens = tokens
        self._target = target

    def parse_tokens(self) -> Fraction:
        while len(self._tokens) > 1 and self._is_noun(self._tokens[0]) and not find_unit(self._tokens[0], None):
            del self._tokens[0]  # "size 9"
        sign = self._take_sign()
        currency = self._take_currency_prefix()
        sign *= self._take_sign() if currency else 1
        amount = self._take_amount(has_currency=currency is not None)
        unit = self._take_unit()
        if amount is None and not (self._target.is_difference and unit):  # "an extra [night]"
            raise InvalidValueError(NOT_A_NUMBER)
        if currency and unit:
            self._convert_amount(Fraction(0), currency)  # "$50 CAD": both must agree with the slot
            if unit.dimension != "currency":
                raise InvalidValueError(NOT_A_NUMBER)
        unit = unit or currency
        total = self._convert_amount(sign * (Fraction(1) if amount is None else amount), unit)
        while unit and self._tokens and (self._tokens[0] in ("and", ",") or is_numeral(self._tokens[0])):
            amount, unit = self._take_minor_term(unit)
            total += sign * self._convert_amount(amount, unit)
        if not all(map(self._is_noun, self._tokens)) or self._tokens[-1:] == ["of"]:
            raise InvalidValueError(NOT_A_NUMBER)
        return total

    def _take_sign(self) -> int:
        return -1 if self._tokens[:1] in (["-"], ["+"]) and self._tokens.pop(0) == "-" else 1

    def _take_currency_prefix(self) -> Unit | None:
        unit = find_unit(self._tokens[0], self._target.unit) if len(self._tokens) > 1 else None
        if unit and unit.dimension == "currency":
            del self._tokens[0]
            return unit
        return None

    def _take_amount(self, has_currency: bool = False) -> Fraction | None:
        tokens, target, count = self._tokens, self._target, 0
        while count < len(tokens):
            if count and tokens[count] in ("m", "mm", "b") and (has_currency or target.is_money):
                tokens[count] = "bn" if tokens[count] == "b" else "mn"
            continues = tokens[count] == "and" and count and is_numeral("".join(tokens[count + 1 : count + 2]))
            if not (continues or is_numeral(tokens[count]) or tokens[count] in SCALES):
                break
            count += 1
        amount_tokens = tokens[:count]
        del tokens[:count]
        if not amount_tokens:
            return None
        self._check_scale_words(amount_tokens)
        amount = evaluate_amount(amount_tokens, target.decimal_mark)
        slot_scale = next(
            iter(target.slot_words & {"thousands", "millions", "billions"}), None
        )  # "revenue in millions"
        has_scale = any(SCALES.get(token, 0) >= 1000 for token in amount_tokens)
        return amount / SCALES[slot_scale] if slot_scale and has_scale else amount

    def _check_scale_words(self, tokens: list[str]) -> None:
        """Refuse a scale word that has another meaning here: "hundreds", a "5k" run, a French "billion"."""
        target = self._target
        dimension = target.unit.dimension if target.unit else None
        is_distance = (
            target.unit is not None
            and target.unit.name.endswith("meter")
            and not target.slot_words & {"mileage", "odometer"}
        )
        if (
            (tokens[0] in SCALES and tokens[0] not in ("dozen", "hundred", "thousand", "million"))
            or ("k" in tokens and (is_distance or dimension in ("mass", "temperature")) and not self._tokens)
            or ({"mil", "mill"} & set(tokens) and dimension in ("length", "volume"))
            or ({"mil", "billion", "billions", "trillion"} & set(tokens) and target.conventions.language != "en")
        ):
            raise InvalidValueError(NOT_A_NUMBER)

    def _take_unit(self) -> Unit | None:
        target_unit = self._target.unit
        for count in range(min(_MAX_UNIT_TOKENS, len(self._tokens)), 0, -1):
            if unit := find_unit(" ".join(self._tokens[:count]), target_unit):
                del self._tokens[:count]
                return unit
        if (
            target_unit
            and len(self._tokens) == 1
            and len(word := self._tokens[0]) > 4
            and word.isalpha()
            and not self._is_noun(word)
        ):
            return Unit("other", self._tokens.pop())  # a full name only: a symbol has lost its case, as in "Mbit"
        return None

    def _take_minor_term(self, major_unit: Unit) -> tuple[Fraction, Unit]:
        """Read the rest of "an hour and 20 minutes", "an hour and a half", "5 foot 6" or "25 pounds fifty"."""
        if not is_numeral(self._tokens[0]):
            del self._tokens[0]
        first_token = "".join(self._tokens[:1])
        amount, unit = self._take_amount(), self._take_unit()
        if amount is None:
            raise InvalidValueError(NOT_A_NUMBER)
        if unit is None and is_fraction(first_token):
            return amount, major_unit
        if unit is None and major_unit.dimension == "currency" and len(first_token) == 2:
            unit = Unit("subunit", major_unit.name)
        if unit is None and major_unit.name == "meter" and len(first_token) == 2:
            unit = Unit("length", "centimeter")
        unit = unit or _MINOR_UNITS.get(major_unit.name)
        territory = self._target.conventions.territory
        if unit is None or convert_quantity(amount, unit, major_unit, territory, is_difference=True) >= 1:
            raise InvalidValueError(NOT_A_NUMBER)
        return amount, unit

    def _convert_amount(self, amount: Fraction, unit: Unit | None) -> Fraction:
        target = self._target
        if unit is None:
            return amount
        if target.unit:
            is_work_time = amount.denominator > 1 or target.slot_words & _WORK_WORDS
            if unit.name in ("day", "week") and target.unit.name in ("hour", "minute") and is_work_time:
                raise InvalidValueError("ambiguous: a working day is not 24 hours")
            return convert_quantity(amount, unit, target.unit, target.conventions.territory, target.is_difference)
        if get_base_dimension(unit) == "currency" and not (
            is_headcount_slot(target.slot_words) and not target.is_money
        ):
            if unit.name == "GBP" and target.slot_words & {"weight", "mass"}:
                raise InvalidValueError("has a unit, but the slot has none")
            return amount / 100 if unit.dimension == "subunit" else amount
        is_percentage = unit.dimension == "ratio" and (not target.slot_words or target.slot_words & _PERCENT_WORDS)
        is_named = not target.is_money and any(
            find_unit(word, None) == unit for word in target.slot_words if word.endswith("s") and len(word) > 3
        )
        if is_percentage or is_named or unit.dimension == "angle":
            return amount
        raise InvalidValueError("has a unit, but the slot has none")

    def _is_noun(self, word: str) -> bool:
        """Return whether `word` names what the slot counts, and so leaves the number unchanged."""
        target, singular = self._target, word.removesuffix("s")
        if word in _OPERATOR_WORDS or word in SCALES or not word.isalpha():
            return word == "times" and len(self._tokens) == 1
        if target.slot_words & {word, singular, word.removesuffix("es")}:
            return True
        is_count = target.unit is None and not target.is_money
        return is_count and (word in _COUNTED_NOUNS or singular in _COUNTED_NOUNS or bool(PERSON_NOUN.fullmatch(word)))
