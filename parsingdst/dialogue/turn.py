"""A turn's result, which is also all that the next turn needs of the past."""

import zlib
from datetime import datetime, timedelta, timezone
from typing import Any, Literal, Self, TypedDict, overload

from pydantic import BaseModel, ConfigDict, Field, field_validator

from parsingdst.dialogue.acts import SlotNames, SlotValueLists, SystemActs, UserActs
from parsingdst.dialogue.value_types import Record, State, Value

TaskStatus = Literal["collecting", "ready", "confirmed", "completed"]

_RECORDED_FIELDS = {
    *("turn", "state", "changes", "domains", "offers", "excluded", "asked", "missing", "refused", "error"),
    *("status", "completed", "uncertain", "parsers"),
}


def compute_checksum(text: str) -> int:
    """Return the CRC-32 of `text`."""
    return zlib.crc32(text.encode(errors="replace"))


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class Change(_FrozenModel):
    """One change of a slot, record or field, with the rule that made it and the words behind it."""

    domain: str
    slot: str
    old: Value | Record | None
    new: Value | Record | None
    rule: str
    said: str


class RejectedValue(_FrozenModel):
    """A value that was not written, and the reason."""

    domain: str
    slot: str
    value: Value | Record | None
    reason: str


class OfferOption(_FrozenModel):
    """One alternative that the assistant proposed and the user has not yet taken."""

    slots: dict[str, Value]
    said: str


class UncertainValue(TypedDict):
    """A value that the parser doubted, so it was not written."""

    domain: str
    slot: str
    value: Value | None


class CompletedTask(TypedDict):
    """A domain's values at the time when its task finished."""

    domain: str
    slots: dict[str, Value]
    turn: int


Offers = dict[str, list[OfferOption]]


class Turn(_FrozenModel):
    """The dialogue after one user message."""

    version: Literal[2] = 2
    """The format of the stored form, `model_dump()`."""
    turn: int = 0
    """The number of the user message, from 0."""
    state: State = Field(default_factory=dict)
    """Domain to slot to typed value. Empty domains are omitted."""
    changes: list[Change] = Field(default_factory=list)
    """This turn's changes, in order."""
    domains: list[str] = Field(default_factory=list)
    """The domains under discussion."""
    status: dict[str, TaskStatus] = Field(default_factory=dict)
    """The status of each domain that has a value or is under discussion."""
    offers: Offers = Field(default_factory=dict)
    """For each domain, the pending options."""
    excluded: SlotValueLists = Field(default_factory=dict)
    """Values that the user ruled out."""
    asked: SlotNames = Field(default_factory=dict)
    """What the user asked about in this turn."""
    missing: SlotNames = Field(default_factory=dict)
    """The paths of required slots and fields that are unset."""
    refused: list[RejectedValue] = Field(default_factory=list)
    """The values of this turn that were not written."""
    uncertain: list[UncertainValue] = Field(default_factory=list)
    """Values that the parser doubted. An entry stays until its slot is written, or its domain is confirmed or reset."""
    completed: list[CompletedTask] = Field(default_factory=list)
    """The last ten finished tasks, oldest first."""
    error: str | None = None
    """Why the turn failed."""
    parsers: dict[str, str] = Field(default_factory=dict)
    """For each speaker, the name of the parser that read the utterance."""
    confirming: list[str] = Field(default_factory=list)
    """Domains whose current values the assistant has just asked the user to confirm."""
    muted_domains: list[str] = Field(default_factory=list)
    """Domains in which the next assistant message makes no offers: it is a receipt, or presents given options."""
    previous_values: dict[str, dict[str, Value]] = Field(default_factory=dict)
    """For `undo`: the value that each slot or field had before its last change."""
    inert_message: str | None = None
    """The last user message if it changed nothing, as a question does. The next one may refer to it: "add that"."""
    utc_offset: int | None = None
    """The offset of the message's time from UTC, in seconds. `as_model` gives it to an aware datetime."""
    system_text: str | None = None
    """What the assistant said before this user message."""
    system_checksum: int | None = None
    """The checksum of the original `system_text`, which a module may have rewritten."""
    system_acts: SystemActs | None = None
    """The acts of the assistant's message."""
    filtered_acts: SystemActs | None = None
    """The part of `system_acts` that the user parser may see."""
    user_acts: UserActs | None = None
    """The acts of the user's message."""
    prepared: bool = False
    """True while the turn has begun and still waits for its user message."""
    notes: dict[str, Any] = Field(default_factory=dict)
    """JSON that modules keep from turn to turn."""

    @field_validator("version", mode="before")
    @classmethod
    def _migrate_version(cls, version: Any) -> Any:
        """Format 2 only adds fields to format 1."""
        return 2 if version == 1 else version

    @overload
    def as_model[M](self, model_class: type[M], *, partial: bool = False, domain: str | None = None) -> M: ...
    @overload
    def as_model(self, model_class: Any, *, partial: bool = False, domain: str | None = None) -> Any: ...
    def as_model(self, model_class: Any, *, partial: bool = False, domain: str | None = None) -> Any:
        """Return a domain's values as an instance of the class that the schema was made from.

        Args:
            model_class: A pydantic model, or another schema source that describes one domain.
            partial: Return what is known so far, although required values are missing.
            domain: The domain to read, if its name is not the one that `model_class` gives.
        """
        from parsingdst.dialogue.model_binding import build_model  # loads the schema sources

        zone = None if self.utc_offset is None else timezone(timedelta(seconds=self.utc_offset))
        return build_model(model_class, self.state, partial=partial, domain=domain, timezone=zone, status=self.status)

    def to_record(self, id: str) -> dict[str, Any]:
        """Return the line that `track --json` prints for dialogue `id`."""
        return {"id": id, **self.model_dump(include=_RECORDED_FIELDS)}

    def matches_system_text(self, system: str | None) -> bool:
        """Return whether `system` is the assistant message that began this turn."""
        return system == self.system_text or (system is not None and compute_checksum(system) == self.system_checksum)

    def replace(self, **fields: Any) -> Self:
        """Return a copy with `fields` changed."""
        return self.model_copy(update=fields)


class PendingTurn(Turn):
    """A turn in progress: the argument of each rule, step and module."""

    user_text: str | None = None
    """The user's message; None while only the system half runs."""
    now: datetime
    """The time that relative dates count from."""
    supplied_speakers: list[str] = Field(default_factory=list)
    """The speakers whose acts the caller supplied, so that no parser reads their utterances."""
    system_pending: bool = False
    """Whether the system half runs in this pass."""
    context: State = Field(default_factory=dict)
    """The state at the start of this pass, which is what parsers are shown."""
    initial_change_count: int = 0
    """The length of `changes` at the start of this pass."""
    initial_refusal_count: int = 0
    """The length of `refused` at the start of this pass. Later entries come from this message."""
    retry_errors: list[str] = Field(default_factory=list)
    """Why the earlier responses to the running step were unusable."""
