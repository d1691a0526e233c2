"""Matching a spelling to a slot's choices, aliases and catalog."""

import re
from typing import TYPE_CHECKING

from rapidfuzz import process
from rapidfuzz.distance import OSA

from parsingdst.dialogue.slot_types.context_cues import build_word_set
from parsingdst.dialogue.value_types import normalize_text

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

DOCTOR_WORDS = build_word_set(
    "doctor dr physician gp vet veterinarian dentist surgeon clinician practitioner consultant specialist therapist"
)
PERSON_WORDS = DOCTOR_WORDS | build_word_set(
    "person who whom surname lastname firstname fullname guest passenger patient customer client employee colleague "
    "manager contact recipient payee beneficiary assignee owner holder attendee student teacher tutor instructor "
    "professor stylist agent author driver member staff"
)
_THING_WORDS = build_word_set(
    "restaurant hotel venue place attraction city town station airport destination origin departure street product "
    "dish food cuisine topping item model brand company shop store branch course service room film movie"
)
_GENERIC_NOUNS = build_word_set(
    "restaurant hotel guesthouse inn lodge cafe bar museum gallery theatre theater cinema college airport station "
    "branch clinic hospital room ltd inc"
)
_PERSONAL_NAME = re.compile(r"(?!The )(?:[A-ZÀ-Þ][^\W\d_]*[.'-]? ?){1,4}+")
_MIN_TYPO_LENGTH = 5
_MIN_SUBSTITUTION_LENGTH = 8


def match_known_value(slot: Slot, text: str, slot_words: frozenset[str]) -> str | None:
    """Return the choice or catalog entry that `text` spells, allowing one typo unless it may be a person's name."""
    spelling = normalize_text(text)
    if spelling in slot.canonical_values or not slot.canonical_values:
        return slot.canonical_values.get(spelling)
    neighbors = process.extract(spelling, slot.canonical_values.keys(), scorer=OSA.distance, score_cutoff=1)
    matches = {
        slot.canonical_values[other]
        for other, _, _ in neighbors
        if _is_typo(text, spelling, other, bool(slot.values) or " " in text)
    }
    return match if len(matches) == 1 and not may_name_person(slot, match := matches.pop(), slot_words) else None


def match_short_form(slot: Slot, text: str, slot_words: frozenset[str]) -> str | None:
    """Return the one catalog entry that differs from `text` by a final generic noun, such as "restaurant".

    A noun of `text` is dropped only if `slot_words` has it: "Cambridge Airport" is not the station "Cambridge".
    """
    known_values, spelling = slot.canonical_values, normalize_text(text)
    stem, _, noun = text.rpartition(" ")
    if noun.lower() in _GENERIC_NOUNS & slot_words and (entry := known_values.get(normalize_text(stem))):
        return entry
    entries = {known_values[spelling + noun] for noun in _GENERIC_NOUNS if spelling + noun in known_values}
    if len(entries) != 1 or any(spelling in other and entry not in entries for other, entry in known_values.items()):
        return None
    entry = entries.pop()
    return (
        entry
        if normalize_text(entry.rpartition(" ")[0]) == spelling or entry.lower().endswith(" guest house")
        else None
    )


def may_name_person(slot: Slot, value: str, slot_words: frozenset[str]) -> bool:
    """Return whether `value` may be a person, for whom one letter is another person: Jon Smith and John Smith."""
    if slot_words & (PERSON_WORDS | _THING_WORDS | {"name"}):
        return bool(slot_words & PERSON_WORDS or not slot_words & _THING_WORDS)
    return (" " in value or not slot.values) and _PERSONAL_NAME.fullmatch(value) is not None


def _is_typo(text: str, spelling: str, known_spelling: str, allows_substitution: bool) -> bool:
    """One letter often makes another value: "Terminal 5", "Vitamin C", "asymmetric", "Ireland" for "Iceland"."""
    if re.findall(r"^.|\d", spelling) != re.findall(r"^.|\d", known_spelling):
        return False
    words = [normalize_text(word) for word in text.split() if word.lower() != "the"]
    # A final vowel marks a gender or another word: Michaela, Francesco.
    if any(word[-1] in "aeo" and spelling.replace(word, word[:-1]) == known_spelling for word in words):
        return False
    is_substitution = len(spelling) == len(known_spelling) and sorted(spelling) != sorted(known_spelling)
    if is_substitution and not allows_substitution:  # a catalog is open: Columbia may be missing beside Colombia
        return False
    shortest_length = min((len(word) for word in words if word not in known_spelling), default=0)
    return shortest_length >= (_MIN_SUBSTITUTION_LENGTH if is_substitution else _MIN_TYPO_LENGTH)
