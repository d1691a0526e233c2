"""The results of the readers, and their intermediate forms."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from parsingdst.dialogue.limits import MAX_UTTERANCE
from parsingdst.errors import InputError
from parsingdst.file_io.text import replace_surrogates

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import State


@dataclass(frozen=True, slots=True)
class Exchange:
    """A user message, the assistant text before it, its timestamp, and the labelled state after it."""

    user: str
    system: str | None = None
    now: datetime | None = None
    gold: State | None = None
    location: str = field(default="", compare=False)
    """The file and line of the user message."""


@dataclass(frozen=True, slots=True)
class Dialogue:
    """One conversation. `gold_domains` are those of its goal, or else of its labels."""

    id: str
    exchanges: tuple[Exchange, ...]
    gold_domains: tuple[str, ...] = ()
    metadata: dict[str, Any] = field(default_factory=dict, compare=False)
    """The input's other per-dialogue columns."""
    error: str | None = None
    """Why the dialogue could not be read. It then has no exchanges. Only `iter_dialogues` yields such dialogues."""


class Record(NamedTuple):
    """A parsed JSON value or table row. If `error` is set, `value` has the fields that could be recovered."""

    location: str
    value: Any
    error: str | None = None


class LogEntry(NamedTuple):
    """A message, or a row with a message and its reply."""

    location: str
    messages: tuple[tuple[str, str], ...]
    """`(speaker, text)` pairs."""
    timestamp: str = ""
    sequence_number: float | None = None
    gold: State | None = None
    error: str | None = None
    unlisted_sender: str | None = None
    """The sender, if it is an assistant only because `user_role` does not list it."""
    sender: str = ""
    """The role as the input spells it."""


class MessageLog(NamedTuple):
    """The entries of one dialogue in file order, with unparsed timestamps."""

    id: str
    entries: list[LogEntry]
    metadata: dict[str, Any]
    timestamp: str = ""
    is_table: bool = False


def make_exchange(
    location: str, user: str, system: str | None, now: datetime | None = None, gold: State | None = None
) -> Exchange:
    """Return an `Exchange`, or raise `InputError` if `user` or `system` exceeds `MAX_UTTERANCE`."""
    system = _validate_utterance(system or "", location, "the assistant's text before it")
    return Exchange(_validate_utterance(user, location, "the user's message"), system or None, now, gold, location)


def remove_unset_values(labels: dict[str, Any]) -> Any:
    """Return `labels` as a state, without empty values, record fields and domains."""
    cleaned = {key: _clean_label(value) for key, value in labels.items()}
    return {key: value for key, value in cleaned.items() if value not in (None, "", [], {})}


def _clean_label(value: Any) -> Any:
    if isinstance(value, list):
        return [_clean_label(item) for item in value]
    return remove_unset_values(value) if isinstance(value, dict) else value


def _validate_utterance(text: str, location: str, description: str) -> str:
    text = text.strip()
    if len(text) > MAX_UTTERANCE:
        raise InputError(f"{location}: {description} has {len(text):,} characters; the limit is {MAX_UTTERANCE:,}")
    return replace_surrogates(text)
