"""Odds from spelling, which the network underrates: an abbreviated choice, or an option that the user names."""

import re
from collections.abc import Sequence

import numpy as np

from parsingdst.dialogue.acts import to_list
from parsingdst.dialogue.slot_types import format_value
from parsingdst.dialogue.turn import OfferOption
from parsingdst.parsers.embedded.option_keywords import get_value_spellings
from parsingdst.parsers.embedded.word_embeddings import Floats, extract_keywords, split_identifier, split_words

_CHOICE_ODDS = 10.0
_OPTION_ODDS = 10.0
_MIN_PREFIX_LENGTH = 3
# With these, a named option is as often refused or asked about as it is picked.
_RESERVATION = re.compile(r"\?|n't\b|\b(?:no|not|dont|cant|never|but|except|other|hate|what\w*|how|is the|does)\b")


def compute_choice_odds(text: str, choices: Sequence[str]) -> Floats:
    """Return odds for each of `choices`: high if `text` has all its words, or is a short or long form of it."""
    words = _extract_stems(text)

    def is_spelled(choice: str) -> bool:
        stems = _extract_stems(split_identifier(choice))
        if len(words) == len(stems) == 1:  # "Tues" for Tuesday, "Friday" for Fri, "large" for L
            shorter, longer = sorted([*words, *stems], key=len)
            is_abbreviation = len(shorter) >= _MIN_PREFIX_LENGTH or len(choice) == 1
            return shorter == longer or (is_abbreviation and shorter.isalpha() and longer.startswith(shorter))
        return bool(stems) and set(stems) <= set(words)

    is_negated = not {"no", "not", "non", "without"}.isdisjoint(words)
    return np.array([_CHOICE_ODDS if not is_negated and is_spelled(choice) else 1 for choice in choices], np.float32)


def favor_named_option(scores: dict[int, float], text: str, options: Sequence[OfferOption]) -> dict[int, float]:
    """Return the pick `scores` by option number, shifted towards the only option whose values `text` names."""
    words = {word.strip(".,!") for word in text.lower().split()}
    names = [_extract_option_words(option) & words for option in options]
    numbers = [number for number, named in enumerate(names, 1) if named - set.intersection(*names)]
    if len(numbers) != 1 or numbers[0] not in scores or _RESERVATION.search(text.lower()):
        return scores
    weights = scores | {numbers[0]: scores[numbers[0]] * _OPTION_ODDS}
    total = sum(weights.values()) + max(1 - sum(scores.values()), 0)
    return {number: weight / total for number, weight in weights.items()}


def _extract_option_words(option: OfferOption) -> set[str]:
    """Return the words of the values of `option`, without bare numbers, which may be ordinals."""
    values = [item for value in option.slots.values() for item in to_list(value)]
    keywords = extract_keywords(split_identifier(" ".join(map(format_value, values))))
    spellings = (spelling for value in values for spelling in get_value_spellings(value))
    return {*keywords, *(spelling for spelling in spellings if not spelling.isalnum())}


def _extract_stems(text: str) -> list[str]:
    return [word.text.removesuffix("s") or "s" for word in split_words(text) if word.text.isalnum()]
