"""The `text` slot type."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from parsingdst.dialogue.slot_types.base import SlotType, ValueContext
from parsingdst.dialogue.slot_types.context_cues import build_word_set, collect_words, get_slot_words
from parsingdst.dialogue.slot_types.email import parse_email_address
from parsingdst.dialogue.slot_types.known_values import DOCTOR_WORDS, PERSON_WORDS, match_known_value, match_short_form
from parsingdst.dialogue.slot_types.patterns import compile_pattern
from parsingdst.dialogue.slot_types.spoken_forms import convert_spoken_digits, extend_dictated_span
from parsingdst.dialogue.value_types import Scalar

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Slot

_HONORIFIC = r"(?:[Mm]rs?|[Mm]s|Mx|Miss)\.? (?!and |.*\b(?i:ltd|limited|inc|llc|plc|corp|company|gmbh)\.?$)"
# A title is dropped only where the slot already says it, as a `doctor` slot does for "Dr".
_REDUNDANT_TITLES = (
    (re.compile(r"(?i:dr\.? |doctor |dr\.)(?=[^\W\d_][^\d@]+$)"), DOCTOR_WORDS),
    (re.compile(r"(?i:prof\.? |professor )(?=[^\W\d_][^\d@]+$)"), DOCTOR_WORDS | {"professor", "lecturer"}),
    (re.compile(rf"{_HONORIFIC}(?=[^\W\d_][^\s\d@&]+ [^\d@&]+$)"), PERSON_WORDS),  # "Mrs Lee" is not "Mr Lee"
    (re.compile(rf"{_HONORIFIC}(?=[^\W\d_][^\d@&]+$)"), frozenset({"surname", "lastname"})),
)
_VENUE_WORDS = build_word_set("hotel restaurant venue attraction lodging")
_MAX_CODE_LENGTH = 200


class TextType(SlotType):
    """Free text as it was said, or the catalog entry that it spells."""

    name = "text"
    example_value = "abc"
    needs_grounding = True

    def parse_value(self, slot: Slot, text: str, context: ValueContext) -> Scalar:
        slot_words = get_slot_words(slot, context)
        if known_value := match_known_value(slot, text, slot_words):
            return known_value
        if slot.catalog and (entry := match_short_form(slot, text, slot_words | collect_words(context.topic))):
            return entry
        if slot.pattern:
            pattern = compile_pattern(slot.pattern)
            spellings = _iter_code_spellings(extend_dictated_span(text, context), slot.sensitive)
            return next(filter(pattern.matches_text, spellings), text)
        if "email" in slot_words and "@" not in text and " dot " in text[:_MAX_CODE_LENGTH]:
            return parse_email_address(text) or text
        if slot_words & _VENUE_WORDS and _has_sentence_article(text, context):
            return text[len("the ") :]
        name = remove_redundant_title(text, slot_words)
        return text if name == text else match_known_value(slot, name, slot_words) or name

    def from_json_schema(self, node: Mapping[str, Any]) -> dict[str, Any] | None:
        return None  # the type of any node that no other type matches


def remove_redundant_title(text: str, slot_words: frozenset[str]) -> str:
    """Return `text` without the leading titles that the slot's name or description implies."""
    for title, role_words in _REDUNDANT_TITLES:
        if slot_words & role_words and (match := title.match(text)):
            return remove_redundant_title(text[match.end() :], slot_words) if len(text) <= _MAX_CODE_LENGTH else text
    return text


def _has_sentence_article(text: str, context: ValueContext) -> bool:
    """Return whether the "the" of a venue belongs to the sentence: "the Elm Lodge", "The Elm Lodge has rooms"."""
    if not re.match(r"[Tt]he [A-Z]\S* [A-Z]", text):
        return False
    return text[0] == "t" or re.search(rf"(?:^|[.!?] ){re.escape(text)} [a-z]", context.user_text) is not None


def _iter_code_spellings(text: str, is_case_sensitive: bool) -> Iterator[str]:
    """Yield `text`, then its spellings without an article, in upper case, and with dictated digits joined."""
    yield text
    if len(text) > _MAX_CODE_LENGTH:
        return
    text = re.sub(r"(?i)^the |^#", "", text)
    compact = re.sub(r"[ ()]|(?<=\w)-|, ", "", text)
    spellings = [text, compact]
    if not is_case_sensitive:
        spellings += [text.upper(), compact.upper()]
    yield from spellings
    dictated = convert_spoken_digits(text)
    if not re.search(r"[a-z]{4}", dictated):
        dictated = re.sub(r"[ ,-]", "", dictated)
        yield from (dictated, dictated.upper()) if not is_case_sensitive or dictated.isdecimal() else ()
