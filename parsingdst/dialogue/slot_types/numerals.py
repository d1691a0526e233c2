"""Numerals and number words as exact amounts: "1,200.50", "2.5k", "4 lakh", "one and a half million"."""

import re
from fractions import Fraction

from text_to_num import alpha2digit

from parsingdst.dialogue.slot_types.base import InvalidValueError
from parsingdst.file_io.text import replace_surrogates

SCALES = {
    **dict.fromkeys(("dozen", "doz", "dz"), 12),
    "hundred": 100,
    **dict.fromkeys(("thousand", "k", "grand"), 1000),
    **dict.fromkeys(("lakh", "lac"), 10**5),
    **dict.fromkeys(("million", "mil", "mill", "mn"), 10**6),
    **dict.fromkeys(("crore", "cr"), 10**7),
    **dict.fromkeys(("billion", "bn"), 10**9),
    "trillion": 10**12,
}
SCALES |= {f"{word}s": scale for word, scale in SCALES.items() if word not in ("k", "mil", "mill")}
NOT_A_NUMBER = "not one clear number"

_MAX_EXPONENT = 30
_WORD_FRACTION = "\N{DIVISION SIGN}"  # marks a fraction in words, which needs "and" after a whole number
_TERMINAL_SCALES = ("k", "grand", "mil", "mill", "mn", "bn")  # "2k5" and "two grand five" are not 2005
_DENOMINATORS = {"half": 2, "halves": 2, "quarter": 4, "quarters": 4}
_DENOMINATORS |= {
    f"{word}th{plural}": SCALES[word] for word in ("hundred", "thousand", "million", "billion") for plural in ("", "s")
}
# The library would read the "thousand" of "1.5 thousand" as a second number, and "two thirds" as "2 3rds".
_UNCONVERTED_WORD = re.compile(rf"\b({'|'.join([*SCALES, *_DENOMINATORS])}|and|point|seconds?|[a-z]+(?:th|rd|st)s)\b")
_FRACTION_PHRASE = re.compile(
    rf"(?<![\d.,/])\b(?:(?P<numerator>\d+|an?)[ -]+)?(?:(?P<word>{'|'.join(_DENOMINATORS)})|"
    r"(?P<ordinal>\d+)(?:th|rd|st)(?P<plural>s)?)\b"
    r"(?:[ -](?:of )?an?\b| of\b)?"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:(\d+) )?point ((?:(?:oh?|\d+)\b ?)+)", lambda match: f"{match[1] or ''}.{_join_digits(match[2])} "),
        (r"\b(\d+) over (\d+)\b", r"\1/\2"),
        (r"\ban?\b(?!\$)", "1"),
    )
]  # fmt: skip
_SPACED_DIGITS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:[ ']\d{3})+(?![\d/])")
_TOKEN = re.compile(
    rf"\d+[/{_WORD_FRACTION}]\d+|"
    r"(?:\d+(?:[.,]\d+)*|(?<![a-z])[.,]\d+)(?:(?:e|x10\^|\^)[+-]?\d+|(?:nd|rd|th)\b|(?<=1)st\b)?"
    r"|[a-z]{1,2}\$|k?m[23](?![\d.])|ft2\b|km/h|°[cf]\b|[^\W\d_]+|\S"
)
_NUMERAL = re.compile(r"(?P<digits>[\d.,]+)(?:(?P<operator>e|x10\^|\^)(?P<exponent>[+-]?\d+)|st|nd|rd|th)?")
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}")


class AmbiguousNumeralError(InvalidValueError):
    """A numeral such as "2.000", whose point is a decimal mark or a group separator depending on the locale."""


def convert_number_words(text: str) -> str:
    """Return `text` in lower case, with its number words as digits."""
    return str(alpha2digit(replace_surrogates(text.lower()), "en", 0))


def tokenize_quantity(text: str) -> list[str]:
    """Split normalized `text` into numerals, words and symbols. Number words other than scales become numerals."""
    text = _SPACED_DIGITS.sub(lambda digits: re.sub(r"\D", "", digits[0]), text)
    if not any(map(str.isalpha, text)):
        return _TOKEN.findall(text)
    text = re.sub(r"(?<=[a-z]) ?- ?(?=[a-z])", " ", text)
    text = re.sub(r"^-(?=[a-z])", "- ", text)
    parts = _UNCONVERTED_WORD.split(text)
    text = "".join(
        _convert_plural_ordinal(part) if index % 2 else convert_number_words(part) for index, part in enumerate(parts)
    )
    text = _FRACTION_PHRASE.sub(_rewrite_fraction, text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _TOKEN.findall(re.sub(r"(?<=\w)-(?=[a-z])", " ", text))


def is_numeral(token: str) -> bool:
    """Return whether `token`, from `tokenize_quantity`, is a numeral or a fraction."""
    return token.lstrip(".,")[:1].isdecimal()


def is_fraction(token: str) -> bool:
    """Return whether `token`, from `tokenize_quantity`, is a fraction."""
    return is_numeral(token) and ("/" in token or _WORD_FRACTION in token)


def evaluate_amount(tokens: list[str], decimal_mark: str | None) -> Fraction:
    """Return the value of `tokens`: numerals, scale words and "and".

    Raises:
        InvalidValueError: The tokens are not one number.
    """
    terms: list[Fraction] = []  # in descending order, to be summed
    scale = 0
    for previous, token, following in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token in SCALES:
            scale = SCALES[token]
            if previous == "and":
                raise InvalidValueError(NOT_A_NUMBER)
            multiplier = terms.pop() if terms else Fraction(1)
            while terms and terms[-1] < scale:
                multiplier += terms.pop()
            if terms and terms[-1] <= multiplier * scale:
                raise InvalidValueError(NOT_A_NUMBER)
            terms.append(multiplier * scale)
        elif token != "and":
            value = parse_numeral(token, decimal_mark, is_scaled=following in SCALES)
            if not terms:
                terms.append(value)
            elif is_fraction(token) and value < 1 and (previous == "and" or "/" in token):
                follows_scale = len(tokens) > 2 and tokens[tokens.index(token) - 2] in SCALES
                if follows_scale and following in SCALES:  # "a billion and a half million"
                    terms.append(value)
                else:  # "two and a half", "a million and a half"
                    terms[-1] += value * (scale if follows_scale and scale != 100 else 1)
            elif not is_fraction(token) and value < scale and _is_open_scale(tokens, previous):
                terms.append(value)
                scale = 0
            else:
                raise InvalidValueError(NOT_A_NUMBER)
    return sum(terms, Fraction(0))


def parse_numeral(token: str, decimal_mark: str | None, is_scaled: bool = False) -> Fraction:
    """Return the value of one numeral token.

    Args:
        token: A numeral or fraction from `tokenize_quantity`.
        decimal_mark: "." or ",", or None if unknown. It matters only for one separator before exactly three digits.
        is_scaled: Whether a scale word follows, as in "1.250 million".
    """
    if is_fraction(token):
        numerator, denominator = map(int, re.split(r"\D", token))
        if not denominator or ("/" in token and numerator >= denominator):  # "24/7", "50/50"
            raise InvalidValueError(NOT_A_NUMBER)
        return Fraction(numerator, denominator)
    if not (match := _NUMERAL.fullmatch(token)) or abs(int(match["exponent"] or 0)) > _MAX_EXPONENT:
        raise InvalidValueError(NOT_A_NUMBER)
    value = _parse_digits(match["digits"], decimal_mark or ("." if is_scaled else None))
    if match["operator"] == "^":
        return value ** int(match["exponent"]) if value else value
    return value * Fraction(10) ** int(match["exponent"] or 0)


def _parse_digits(digits: str, decimal_mark: str | None) -> Fraction:
    separators = re.findall(r"[.,]", digits)
    if not separators:
        return Fraction(int(digits))
    if _GROUPED_DIGITS.fullmatch(digits):
        if separators == ["."] and decimal_mark is None:
            raise AmbiguousNumeralError("ambiguous without a locale: the point may separate decimals or thousands")
        if separators != [decimal_mark]:
            return Fraction(int(re.sub(r"\D", "", digits)))
    whole, _, decimals = digits.rpartition(separators[-1])
    if len(separators) > 1 and (separators[-1] in whole or not _GROUPED_DIGITS.fullmatch(whole)):
        raise InvalidValueError(NOT_A_NUMBER)
    return Fraction(f"0{re.sub(r'\D', '', whole)}.{decimals}")


def _is_open_scale(tokens: list[str], previous: str) -> bool:
    """Return whether a smaller number may follow `previous`, as in "two hundred and five"."""
    return (previous == "and" or previous in SCALES) and not any(token in _TERMINAL_SCALES for token in tokens)


def _join_digits(digits: str) -> str:
    return re.sub("oh?", "0", digits).replace(" ", "")


def _convert_plural_ordinal(word: str) -> str:
    if word not in _DENOMINATORS and word.endswith(("ths", "rds", "sts")):
        return convert_number_words(word[:-1]) + "s"
    return word


def _rewrite_fraction(match: re.Match[str]) -> str:
    numerator = int(match["numerator"]) if (match["numerator"] or "").isdecimal() else 1
    is_plural = bool(match["plural"]) or (match["word"] or "").endswith("s")
    is_bare_ordinal = match["ordinal"] and not match["numerator"]
    if is_bare_ordinal or is_plural != (numerator != 1):  # "5th", "2 half days"
        return match[0]
    return f"{numerator}{_WORD_FRACTION}{match['ordinal'] or _DENOMINATORS[match['word']]} "
