"""Map predicted values to a MultiWOZ ontology, with the same results as the scorer of the ParsingDST paper.

The corrections and the slot groups are those that `utils/typo_fix.py` in ToLightUpTheSky/ParsingDST applies.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import product

from parsingdst.dialogue.readers.multiwoz import normalize_slot_name
from parsingdst.evaluation.flat_state import SlotKey

# Slots whose values may gain or lose an article or a suffix.
_ENTITY_SLOTS = {
    *product(("attraction", "hotel", "restaurant"), ["name"]),
    *product(("taxi", "train"), ("departure", "destination")),
    ("attraction", "type"),
    ("restaurant", "food"),
}
# Slots that keep a value outside the ontology. `train.leaveat` is not one of them in the paper's scorer.
_OPEN_SLOTS = {("restaurant", "time"), ("taxi", "arriveby"), ("taxi", "leaveat"), ("train", "arriveby")}

_SUFFIXES = ("hotel", "restaurant", "cinema", "guest house", "theatre", "airport", "street", "gallery", "museum")
_ENTITY_STEM = re.compile(rf"(?:the )?+(.*?)(?: (?:{'|'.join(_SUFFIXES)}))?", re.DOTALL)
_POSSESSIVE = re.compile(r"'(?=s )| (?=s(?: |\Z))")
_CLOCK_TIME = re.compile(r"[^:]*?([^:]{1,2}:..)")

# Each ontology spelling, and the substrings that are replaced by it.
_WORD_VARIANTS = {
    "birmingham": ["bringham"],
    "brazilian": ["brazliian"],
    "el shaddia": ["el shaddai"],
    "fenditton": ["fen ditton"],
    "grafton": ["graffton"],
    "guest house": ["guesthouse"],
    "liverpool": ["liverpoool"],
    "peterborough": ["petersborough"],
    "stansted": ["stantsted"],
    "stevenage": ["steveage"],
    "stortford": ["shortford", "storthford"],
    "wednesday": ["wendesday"],
    "welsh": ["weish"],
}
# Each ontology value, and the whole values that are replaced by it.
_VALUE_VARIANTS = {
    "asian oriental": ["asian"],
    "cafe uno": ["caffe uno", "caffee uno"],
    "centre": ["center"],
    "cheap": ["affordable"],
    "christ college": ["christs college"],
    "churchills college": ["churchill college"],
    "gallery at 12 a high street": ["gallery at 12"],
    "good luck": ["good luck chinese food takeaway"],
    "saint johns chop house": ["saint johns chop shop house"],
    "saturday": ["sat"],
    "yes": ["free"],
}
# MultiWOZ 2.1 has the first spelling of each pair, and 2.4 the second.
_RELEASE_SPELLINGS = [
    ("portugese", "portuguese"),
    ("museum of archaelogy and anthropology", "museum of archaeology and anthropology"),
]


def normalize_gold_value(value: str) -> str:
    """The paper's copy of the data is in lower case and spells `guest house`. The original archives differ."""
    return value.lower().replace("guesthouse", "guest house")


class Ontology:
    """The values of each slot. A name is `domain-slot`, or as in any release: `train-leaveAt`, `hotel-semi-area`."""

    def __init__(self, values_by_name: Mapping[str, list[str]]) -> None:
        self._values: dict[SlotKey, set[str]] = defaultdict(set)
        for name, values in values_by_name.items():
            if not isinstance(values, list):
                raise TypeError(f"the values of {name!r} must be a list, got {type(values).__name__}")
            domain, _, slot = name.partition("-")
            for key in (normalize_slot_name(name.replace("-semi-", "-")), (domain, slot)):
                self._values[key].update(map(normalize_gold_value, values))
        all_values = set().union(*self._values.values())
        self._replacements = {variant: value for value, variants in _VALUE_VARIANTS.items() for variant in variants}
        for spellings in _RELEASE_SPELLINGS:
            self._replacements |= dict.fromkeys(spellings, spellings[spellings[0] not in all_values])

    def has_slot(self, key: SlotKey) -> bool:
        return key in self._values

    def map_value(self, key: SlotKey, text: str) -> str | None:
        """Return the ontology's value for the prediction `text` of slot `key`, or None if the prediction is dropped."""
        value = self._correct_spelling(text)
        if key not in self._values or value == "special":  # the paper's prompts use "special" for an unnamed value
            return None
        candidates = [value, *_generate_name_variants(value)] if key in _ENTITY_SLOTS else [value]
        match = next((name for name in candidates if key in _OPEN_SLOTS or name in self._values[key]), None)
        return match and match.partition("|")[0]

    def _correct_spelling(self, text: str) -> str:
        value = _POSSESSIVE.sub("", text.strip().lower())
        for spelling, variants in _WORD_VARIANTS.items():
            value = re.sub("|".join(variants), spelling, value)
        if clock_time := _CLOCK_TIME.match(value):
            value = clock_time[1].strip()
        return f"0{value}" if ":" in value and len(value) < 5 else self._replacements.get(value, value)


def _generate_name_variants(name: str) -> list[str]:
    stem = _ENTITY_STEM.fullmatch(name)[1]  # type: ignore[index]  # the pattern matches every string
    endings = ["", *(f" {suffix}" for suffix in _SUFFIXES)]
    return [article + stem + ending for article, ending in product(("", "the "), endings)]
