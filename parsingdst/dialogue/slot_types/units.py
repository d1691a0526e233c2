"""Units and currencies: their spellings, the unit that a slot implies, and conversion with Pint."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from parsingdst.dialogue.slot_types.base import InvalidValueError
from parsingdst.dialogue.slot_types.context_cues import (
    build_word_set,
    collect_words,
    normalize_symbols,
    split_identifier,
)

if TYPE_CHECKING:
    from pint import UnitRegistry


class Unit(NamedTuple):
    """A unit of measure or a currency.

    Attributes:
        dimension: A key of `_SPELLINGS`, or "other" for a unit that only Pint, or only the schema, knows.
        name: Pint's name of the unit. For a currency, the ISO 4217 codes that it may mean, separated by spaces.
    """

    dimension: str
    name: str


_DOLLARS = "USD CAD AUD NZD SGD HKD TWD"
# Pint parses too much of ordinary text ("a" is a year, "at" a pressure), so the everyday spellings are listed.
# A plural "s" is implied. Pint resolves any other unit on demand.
_SPELLINGS = {
    "currency": {
        f"{_DOLLARS} MXN ARS CLP COP": "$", _DOLLARS: "dollar, buck",
        "USD": "us$, us dollar, american dollar", "CAD": "c$, ca$, canadian dollar, canadian",
        "AUD": "a$, au$, australian dollar, australian", "NZD": "nz$", "SGD": "s$", "HKD": "hk$", "EUR": "€, euro",
        "GBP": "£, pound, quid, sterling, pounds sterling", "JPY CNY": "¥", "JPY": "yen", "CNY": "yuan, rmb",
        "INR": "₹", "INR PKR LKR NPR": "rs, rupee", "CHF": "franc, swiss franc", "KRW": "₩, won",
        "RUB": "₽, ruble, rouble", "MXN ARS CLP COP PHP": "peso", "BRL": "r$, reais", "ZAR": "rand", "PHP": "₱",
        "SEK NOK DKK ISK": "kr, krona, kronor, krone, kroner", "PLN": "zł, zloty", "TRY": "₺, lira", "THB": "฿, baht",
        "AED MAD": "dirham", "NGN": "₦, naira", "ILS": "₪, shekel", "MYR": "ringgit", "IDR": "rupiah", "VND": "₫, dong",
        "CZK": "koruna", "HUF": "forint", "SAR": "riyal", "BTC": "₿, bitcoin", "KWD BHD JOD TND RSD": "dinar",
        "KES UGX TZS": "shilling",
    },
    "subunit": {f"{_DOLLARS} EUR": "cent, ¢", "GBP": "p, pence, penny"},
    "time": {
        "millisecond": "ms, millisecond", "second": "s, sec, second", "minute": "m, min, minute", "hour": "h, hr, hour",
        "day": "d, day, night", "week": "w, wk, week", "fortnight": "fortnight",
    },
    "calendar": {"month": "mo, mth, month", "year": "y, yr, year, years old, year old, yo", "decade": "decade"},
    "length": {
        "millimeter": "mm, millimeter, millimetre", "centimeter": "cm, centimeter, centimetre",
        "meter": "m, mtr, meter, metre", "kilometer": "km, kilometer, kilometre", "inch": 'in, inch, inches, "',
        "foot": "ft, foot, feet, '", "yard": "yd, yard", "mile": "mi, mile",
    },
    "area": {
        "meter**2": "m2, sqm, sq m, square m, square meter, square metre, sq meter, sq metre",
        "foot**2": "ft2, sf, sqft, sq ft, sq feet, square ft, square foot, square feet",
        "kilometer**2": "km2, sq km", "acre": "acre", "hectare": "ha, hectare",
    },
    "volume": {
        "milliliter": "ml, cc, milliliter, millilitre", "centiliter": "cl", "kiloliter": "kl",
        "liter": "l, ltr, liter, litre",
        "meter**3": "m3, cbm, cubic meter, cubic metre", "foot**3": "cu ft, cubic foot, cubic feet",
        "yard**3": "cubic yard", "gallon": "gal, gallon", "pint": "pint", "quart": "quart",
        "fluid_ounce": "fl oz, fluid ounce", "US_liquid_gallon": "us gallon",
        "imperial_gallon": "imperial gallon, uk gallon",
    },
    "mass": {
        "microgram": "mcg, microgram", "milligram": "mg, milligram", "gram": "g, gm, gram, gramme",
        "kilogram": "kg, kilo, kilogram", "metric_ton": "t, tonne, metric ton", "ton": "ton", "ounce": "oz, ounce",
        "pound": "lb, pound", "stone": "st, stone",
    },
    "temperature": {
        "degC": "c, °c, ° c, degc, celsius, centigrade, degrees c, deg c, degrees celsius, degree celsius",
        "degF": "f, °f, ° f, degf, fahrenheit, degrees f, deg f, degrees fahrenheit, degree fahrenheit",
    },
    "angle": {"degree": "°, deg, degree"},
    "data": {
        "kilobyte": "kb, kilobyte", "megabyte": "mb, meg, megabyte", "gigabyte": "gb, gig, gigabyte",
        "terabyte": "tb, terabyte", "mebibyte": "mib", "gibibyte": "gib", "tebibyte": "tib",
    },
    "speed": {"mile/hour": "mph", "kilometer/hour": "kph, kmh, km/h"},
    "power": {"watt": "w, watt", "kilowatt": "kw, kilowatt", "horsepower": "hp, horsepower"},
    "energy": {"watt_hour": "wh", "kilowatt_hour": "kwh", "megawatt_hour": "mwh"},
    "bandwidth": {"kilobit/second": "kbps", "megabit/second": "mbps, meg", "gigabit/second": "gbps, gig"},
    "pressure": {"psi": "psi", "bar": "bar", "kilopascal": "kpa"},
    "ratio": {"percent": "%, pct, percent, per cent, percentage"},
}  # fmt: skip
# Units whose size depends on the country, by the locale's territory.
_REGIONAL_UNITS = {
    **{name: {"US": name, "GB": f"imperial_{name}"} for name in ("gallon", "pint", "quart", "fluid_ounce")},
    "ton": {"US": "short_ton"},
}
_AMBIGUOUS_CODES = ("TRY", "COP", "MAD", "PHP", "RUB")  # also words, so only their upper-case form is a currency
_MASS_WORDS = build_word_set("weight weigh mass heavy load payload bag baggage luggage")
_DURATION_WORDS = build_word_set("duration time wait eta delay")
_SIZE_WORDS = build_word_set("size height width length depth diameter waist chest")
# A unit in a description, unless it is one of several ("hours, months or pieces").
_DESCRIPTION_UNIT = re.compile(
    r"(?:\bin (?:whole )?|\bnumber of |\bhow many |\(|, |^)"
    r"(?=(?P<word>[^\s,.;()]++)(?!(?:, \w+)* or )(?P<next_word> [^\s,.;()]+)?)",
    re.IGNORECASE,
)


def _index_spellings() -> dict[str, list[Unit]]:
    index: dict[str, list[Unit]] = {}
    for dimension, units in _SPELLINGS.items():
        for name, spellings in units.items():
            for spelling in spellings.split(", "):
                is_countable = spelling[-1].isalpha() and len(spelling) > 1 and not spelling.endswith("s")
                for form in (spelling, f"{spelling}s") if is_countable else (spelling,):
                    index.setdefault(form, []).append(Unit(dimension, name))
    for code in " ".join(_SPELLINGS["currency"]).split():
        index[code if code in _AMBIGUOUS_CODES else code.lower()] = [Unit("currency", code)]
    return index


UNITS_BY_SPELLING = _index_spellings()


def get_base_dimension(unit: Unit) -> str:
    """Return the dimension of `unit`, with all money as "currency" and all durations as "time"."""
    return {"subunit": "currency", "calendar": "time"}.get(unit.dimension, unit.dimension)


def find_unit(spelling: str, target: Unit | None) -> Unit | None:
    """Return the unit with this `spelling`. `target` decides between meanings, as for "pound" and "m"."""
    units = UNITS_BY_SPELLING.get(spelling) or UNITS_BY_SPELLING.get(spelling.upper(), [])
    if target is None:
        return next(iter(units), None)
    if target.dimension == "temperature" and Unit("angle", "degree") in units:
        return target
    if target.dimension in ("other", "currency") and spelling.removesuffix("s") == target.name.lower().removesuffix(
        "s"
    ):
        return target
    return next((unit for unit in units if unit.dimension == target.dimension), next(iter(units), None))


@lru_cache(maxsize=4096)
def infer_slot_unit(declared_unit: str | None, slot_name: str, description: str) -> Unit | None:
    """Return the slot's declared unit, or the one in its name (`bag_kg`) or description ("in minutes")."""
    slot_words = collect_words(f"{slot_name} {description}")
    if declared_unit:
        return _resolve_slot_unit(declared_unit, slot_words) or _build_unlisted_unit(declared_unit)
    spellings = (*_iter_name_units(slot_name, slot_words), *_iter_description_units(description))
    return next(filter(None, (_resolve_slot_unit(spelling, slot_words) for spelling in spellings)), None)


def convert_quantity(
    amount: Fraction, unit: Unit, target: Unit, territory: str | None, is_difference: bool
) -> Fraction:
    """Return `amount` of `unit` in `target`, or raise `InvalidValueError`.

    Args:
        amount: The magnitude.
        unit: The unit that the user named.
        target: The slot's unit.
        territory: The locale's territory, which decides the size of a gallon or a ton.
        is_difference: Whether `amount` is a change, so that a temperature converts without an offset.
    """
    if unit == target:
        return amount
    if get_base_dimension(unit) == get_base_dimension(target) == "currency":
        if not set(unit.name.split()) & set(target.name.split()):
            raise InvalidValueError(f"not in the slot's currency, {_format_unit(target)}")
        return amount * Fraction(100) ** ((target.dimension == "subunit") - (unit.dimension == "subunit"))
    names = [_get_regional_name(name, territory) for name in (unit.name, target.name)]
    if unit.dimension == target.dimension or "other" in (unit.dimension, target.dimension):
        prefix = "delta_" if is_difference and target.dimension == "temperature" else ""
        if (conversion := _compute_conversion(*(prefix + name for name in names))) is not None:
            return amount * conversion[0] + conversion[1]
    raise InvalidValueError(f"not in a unit that converts exactly to {_format_unit(target)}")


def _build_unlisted_unit(name: str) -> Unit:
    if not re.fullmatch("[A-Z]{3}", name):
        return Unit("other", name)
    from babel.numbers import is_currency

    return Unit("currency" if is_currency(name) else "other", name)


def _iter_name_units(slot_name: str, slot_words: frozenset[str]) -> Iterator[str]:
    """Yield the words of `slot_name` that may be its unit, likeliest first."""
    words = split_identifier(slot_name)
    words = words[: words.index("per")] if "per" in words else words
    if len(words) > 1:
        yield " ".join(words[-2:])
        is_abbreviation = {
            "in": bool(slot_words & _SIZE_WORDS),
            "min": bool(slot_words & _DURATION_WORDS) and "minimum" not in slot_words,
        }
        if is_abbreviation.get(words[-1], words[-1] in ("m", "g", "l", "c", "f", "h", "s")):
            yield words[-1]
    yield from filter(_is_unit_word, reversed(words))
    if "age" in words and not slot_words & {"month", "week", "day", "hour"}:
        yield "years"


def _iter_description_units(description: str) -> Iterator[str]:
    """Yield the words of `description` that may be the slot's unit, likeliest first."""
    for match in _DESCRIPTION_UNIT.finditer(description):
        if match["next_word"]:
            yield match["word"] + match["next_word"]
        if _is_unit_word(match["word"]) or (match[0] and match[0] != ", " and not match["next_word"]):
            yield match["word"]
    yield from re.findall(r"\b[A-Z]{3}\b|[$£€₹%]", description)


def _is_unit_word(spelling: str) -> bool:
    """Return whether `spelling` can only be a unit. In `day_rate`, `birth_year` and `price_min` it is not one."""
    spelling = spelling.lower()
    is_singular_period = any(get_base_dimension(unit) == "time" for unit in UNITS_BY_SPELLING.get(spelling, ()))
    if is_singular_period:
        return spelling in ("sec", "hr") or (spelling.endswith("s") and len(spelling) > 1)
    return len(spelling) > 1 and spelling not in (
        "in",
        "st",
        "won",
        "gig",
        "gigs",
        "rand",
        "yard",
        "meter",
        "degree",
        "bar",
        "bars",
    )


def _resolve_slot_unit(spelling: str, slot_words: frozenset[str]) -> Unit | None:
    units = UNITS_BY_SPELLING.get(spelling) or UNITS_BY_SPELLING.get(normalize_symbols(spelling).replace("_", " "))
    if not units:
        return None
    # As a slot's unit, "m" is a meter, "w" a watt, and "pounds" a mass only if the slot is about weight.
    return units[0] if units[0].dimension == "currency" and not slot_words & _MASS_WORDS else units[-1]


def _get_regional_name(name: str, territory: str | None) -> str:
    if name not in _REGIONAL_UNITS:
        return name
    if territory not in _REGIONAL_UNITS[name]:
        raise InvalidValueError(f"the size of a {name.replace('_', ' ')} depends on the country")
    return _REGIONAL_UNITS[name][territory]


def _format_unit(unit: Unit) -> str:
    return (
        unit.name
        if " " not in unit.name
        else _SPELLINGS.get(unit.dimension, {}).get(unit.name, unit.name).split(",")[0]
    )


@lru_cache(maxsize=1024)
def _compute_conversion(name: str, target_name: str) -> tuple[Fraction, Fraction] | None:
    """Return the factor and offset from `name` to `target_name`, or None if Pint cannot convert between them."""
    registry = _load_registry()
    try:
        offset, unit_value = (registry.convert(Fraction(amount), name, target_name) for amount in (0, 1))
    except Exception:  # Pint evaluates a unit as an expression, so a malformed one raises almost any error
        return None
    return Fraction(unit_value - offset), Fraction(offset)


@cache
def _load_registry() -> UnitRegistry[Any]:
    from pint import UnitRegistry

    return UnitRegistry(non_int_type=Fraction)
