"""Scoring protocols: when a predicted value equals a gold value."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from parsingdst.errors import InputError
from parsingdst.evaluation.flat_state import FlatState, SlotKey
from parsingdst.evaluation.ontology import Ontology, normalize_gold_value
from parsingdst.file_io.json_lines import compute_hash, read_json, translate_format_errors

_ARTICLE = re.compile(r"^the\s+")
_VENUE_SUFFIX = re.compile(r"(?<=\S)\s+(hotel|restaurant|guest ?house|museum|theatre|cinema|gallery)$")
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+")
_DASHES = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}", "-"))
_SIGNIFICANT_CHARACTERS = re.compile(
    r"""
    [^\W_]+
    | (?<!\w) (?:-\.?|\.) (?=\d)    # a sign or a leading decimal point: -18, .5
    | (?<=\d) [.:/-] (?=\d)         # a separator between digits: 1.5, 9:30, 2027-03-04
    | (?<=\d) , (?!\d{3}\b) (?=\d)  # a decimal comma, but not a thousands separator
    | \+ | (?<=[^\W\d]) (?:\#|-$)   # +44, C++, C#, A-
    """,
    re.VERBOSE,
)


def format_value(value: Any, normalize_text: Callable[[str], str] = str) -> str:
    """Return the string that represents `value` in comparisons. `normalize_text` is applied to strings only."""
    match value:
        case str():
            return normalize_text(value)
        case bool():
            return "yes" if value else "no"
        case float():
            return str(round(value, 9) or 0).removesuffix(".0")
        case list():
            return ", ".join(sorted(format_value(item, normalize_text) for item in value))
        case dict() if value.keys() <= {"min", "max"}:
            low, high = (format_value(value[end], normalize_text) if end in value else "" for end in ("min", "max"))
            return low if low == high else f"{low}..{high}"
        case dict():
            fields = (f"{name}={format_value(item, normalize_text)}" for name, item in sorted(value.items()))
            return f"({', '.join(fields)})"
    return str(value)


@lru_cache(maxsize=2**16)
def clean_text(text: str) -> str:
    """Remove case, spacing, a leading article, a venue suffix and the punctuation that does not change a value."""
    lowered = unicodedata.normalize("NFC", text).lower().strip()
    if _EMAIL.fullmatch(lowered):
        return lowered
    stem = _VENUE_SUFFIX.sub("", _ARTICLE.sub("", lowered)).translate(_DASHES)
    return "".join(_SIGNIFICANT_CHARACTERS.findall(stem)) or lowered


class ScoringProtocol:
    """Compares values after normalizing the strings of both sides.

    Args:
        name: The name in reports and in the signature.
        normalize_text: Applied to each string of the predicted and gold states.
        uses_paper_slot_count: Count wrong slots for slot accuracy as the paper's scorer does.
    """

    caution: str | None = None

    def __init__(self, name: str, normalize_text: Callable[[str], str], *, uses_paper_slot_count: bool = False) -> None:
        self.name = self.signature = name
        self.uses_paper_slot_count = uses_paper_slot_count
        self._normalize_text = normalize_text

    def normalize_prediction(self, state: FlatState) -> dict[SlotKey, str]:
        return {key: format_value(value, self._normalize_text) for key, value in state.items()}

    def normalize_gold(self, state: FlatState) -> dict[SlotKey, set[str]]:
        """Return the correct predictions of each slot."""
        return {key: self._get_accepted_values(value) for key, value in state.items()}

    def is_match(self, predicted_value: Any, gold_value: Any) -> bool:
        return format_value(predicted_value, self._normalize_text) in self._get_accepted_values(gold_value)

    def validate_slots(self, slots: Iterable[SlotKey]) -> None:
        """Raise `InputError` if the protocol cannot score one of `slots`."""

    def _get_accepted_values(self, gold_value: Any) -> set[str]:
        """The gold string `a|b` accepts either alternative."""
        alternatives = gold_value.split("|") if isinstance(gold_value, str) and "|" in gold_value else []
        return {format_value(value, self._normalize_text) for value in (gold_value, *alternatives)}


class PaperProtocol(ScoringProtocol):
    """Maps each prediction to `ontology` as the paper's scorer does, then compares strings."""

    caution = "The paper protocol maps predictions to an ontology that was drawn from test labels."

    def __init__(self, ontology: Mapping[str, list[str]]) -> None:
        super().__init__("paper", normalize_gold_value, uses_paper_slot_count=True)
        self.signature = f"paper({compute_hash(ontology)})"
        self._ontology = Ontology(ontology)
        self._map_value = lru_cache(maxsize=None)(self._ontology.map_value)

    def normalize_prediction(self, state: FlatState) -> dict[SlotKey, str]:
        mapped = {key: self._map_value(key, format_value(value)) for key, value in state.items()}
        return {key: value for key, value in mapped.items() if value}

    def validate_slots(self, slots: Iterable[SlotKey]) -> None:
        if missing := sorted("-".join(key) for key in slots if not self._ontology.has_slot(key)):
            raise InputError(f"--ontology has no entry for these scored slots: {', '.join(missing)}")


def load_protocol(name: str = "clean", ontology: str | Path | None = None) -> ScoringProtocol:
    """Return a scoring protocol.

    Args:
        name: `clean`, `exact` or `paper`.
        ontology: A JSON file that maps each slot to its values. Required by `paper`, and rejected by the others.
    """
    if name not in ("exact", "clean", "paper"):
        raise InputError(f"unknown protocol {name!r}: choose exact, clean or paper")
    if name != "paper":
        if ontology:
            raise InputError(f"--ontology is read only by --protocol paper, got --protocol {name}")
        return ScoringProtocol(name, clean_text if name == "clean" else str, uses_paper_slot_count=name == "exact")
    if ontology is None:
        raise InputError("--protocol paper needs --ontology, a JSON file of each slot's values")
    with translate_format_errors(ontology, 'an ontology of the form {"hotel-area": ["north"]}'):
        return PaperProtocol(read_json(Path(ontology)))
