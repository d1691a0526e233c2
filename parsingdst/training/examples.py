"""Training examples: an utterance in its context, with labels that point into its text."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

from parsingdst.dialogue.acts import SlotNames, SystemActs
from parsingdst.dialogue.rules.offers import remove_slot_offer, update_from_system
from parsingdst.dialogue.schema import Domain, Schema, Value
from parsingdst.dialogue.turn import Offers, PendingTurn
from parsingdst.parsers.base import Speaker, Utterance

Span = tuple[int, int]
SlotAct = Literal["set", "add", "negate", "dontcare", "withdraw", "undo", "yes", "no", "refer", "ask", "unsure"]
OfferAct = Literal["take", "decline"]
DomainAct = Literal["reset", "reopen", "confirm", "deny", "done"]
Act = SlotAct | OfferAct | DomainAct

NOW = datetime(2024, 5, 15, 10, tzinfo=UTC)  # a fixed timestamp makes examples reproducible


@dataclass(frozen=True, slots=True)
class Label:
    """One act of an utterance on a slot or a domain. The act "unsure" masks the slot in the loss."""

    domain: str
    slot: str
    """A slot name or a record path such as `items[1].size`. Empty for a `DomainAct`."""
    act: Act
    span: Span | None = None
    value: str | None = None
    """The intended choice or implied value or, for "refer", the other "domain.slot"."""
    option: int | None = None
    """The option that is offered, taken or declined, counted from 1."""
    in_context: bool = False
    """Whether the span lies in the system utterance that the user answers."""
    bound: Literal["min", "max"] | None = None
    """The end of a range that the value sets."""
    direction: Literal["up", "down"] | None = None
    """If set, the value is the amount by which the slot changes."""


@dataclass(frozen=True, slots=True)
class Example:
    """An utterance, the domains that the parser is shown with it, and its labels."""

    domains: dict[str, Domain]
    utterance: Utterance
    labels: list[Label]
    topics: list[str] | None = None
    """The domains that the utterance is about, or None if unknown."""
    asks_known: bool = True
    """Whether the source labels questions."""
    has_incomplete_labels: bool = False
    """Whether the source often omits a label for a stated value."""
    tasks_known: bool = False
    """Whether the source labels each `DomainAct`."""
    is_auxiliary: bool = False
    """Whether the source is a public corpus, whose labelling conventions differ from the annotated dialogues'."""


@dataclass
class DialogueContext:
    """The parser's context in a dialogue whose source labels states, so that the user rules cannot be replayed."""

    state: dict[str, dict[str, Value]] = field(default_factory=dict)
    topics: list[str] = field(default_factory=list)
    offers: Offers = field(default_factory=dict)
    ask_for: SlotNames = field(default_factory=dict)
    system: str | None = None
    confirming: list[str] = field(default_factory=list)

    def build_utterance(self, speaker: Speaker, text: str) -> Utterance:
        state = {domain: dict(slots) for domain, slots in self.state.items() if slots}
        if speaker == "system":
            return Utterance(speaker, text, state, self.topics, now=NOW)
        utterance = Utterance(speaker, text, state, self.topics, dict(self.offers), self.ask_for, now=NOW)
        return replace(utterance, system=self.system, confirming=self.confirming)

    def add_offers(self, name: str, domain: Domain, options: list[dict[str, Value]]) -> None:
        """Add the options that the system proposed for the domain `name`, with the tracker's rules."""
        if options:
            turn = PendingTurn.model_construct(now=NOW, state=self.state, offers=self.offers, system_text=self.system)
            acts, schema = SystemActs(options={name: options}), Schema.model_construct(domains={name: domain})
            self.offers = update_from_system(turn, acts, schema).offers

    def set_value(self, domain: str, slot: str, value: Value | None) -> None:
        """Set or clear a slot, and remove its offers."""
        slots = self.state.setdefault(domain, {})
        if value is None:
            slots.pop(slot, None)
        else:
            slots[slot] = value
        self.offers = remove_slot_offer(self.offers, domain, slot)
