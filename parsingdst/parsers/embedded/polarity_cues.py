"""The polarity of a plain yes or no to a question that uses the slot's own words, or of a number in a menu."""

import re
from dataclasses import replace

from parsingdst.dialogue.text_matching import extract_questions
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.schema_positions import SchemaPosition, SlotInfo
from parsingdst.parsers.embedded.word_embeddings import extract_keywords, split_identifier

_ANSWER = re.compile(
    r"\W*(?:(?P<yes>y|yes|yeah|yep|yup|sure|please do)|n|no|nope|nah|not really|never)"
    r"(?: (?:please|pls|thanks|thank you))?\s*(?:[.,!;]|$|(?(yes)\b(?! not?\b| to\b)|(?:i|we|it|its)\b))",
    re.IGNORECASE,
)
# These can reverse the polarity between a question and a slot name, or make the answer choose between two.
_REVERSAL = re.compile(
    r"\b(?:no|not|non|without|skip\w*|waiv\w+|declin\w+|stop|missing|own|rather|out|off|mind|or|un\w+|dis\w+)\b|n't|free\b|less\b"
)
_GENERIC_WORDS = frozenset({"want", "wants", "need", "needs", "needed", "required", "include", "add", "requested"})
_STEM_LENGTH = 5
_MENU_ITEM = re.compile(r"(?<!\w)([12])(?:[.):\]]| for| [-=]) ?\**(yes|no)\b", re.IGNORECASE)


def resolve_menu_answer(utterance: Utterance) -> Utterance:
    """Return `utterance` with "No" as its text if it is "2" after "1. Yes 2. No", and so on."""
    if len(utterance.text) > len("(1).") or not utterance.system:
        return utterance
    items = _MENU_ITEM.findall(utterance.system)
    answers = dict(items)
    answer = answers.get(utterance.text.strip("(). ")) if len(answers) == len(items) == 2 else None
    return replace(utterance, text=answer) if answer else utterance


def find_polarity_cue(utterance: Utterance, position: SchemaPosition, info: SlotInfo) -> str | None:
    """Return "yes" or "no" if `utterance` starts with that answer to the only question, which names the slot.

    "Have you been here before?" does not name `first_visit`, so there the network alone decides.
    """
    if info.slot.type != "boolean" or not (answer := _ANSWER.match(utterance.text)):
        return None
    question, name = extract_questions(utterance.system or "").lower(), split_identifier(info.name).lower()
    keywords = [word for word in extract_keywords(name) if word not in _GENERIC_WORDS]
    is_named = bool(keywords) and all(re.search(rf"\b{word[:_STEM_LENGTH]}", question) for word in keywords)
    is_only_question = question.count("?") == 1 and utterance.ask_for == {position.domain: [position.slot]}
    if not is_named or not is_only_question or _REVERSAL.search(f"{name} {question}"):
        return None
    return "yes" if answer["yes"] else "no"
