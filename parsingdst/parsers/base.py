"""The interface of every parser: an utterance and its context go in, acts come out."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from parsingdst.dialogue.acts import SlotNames, SlotValueLists, SystemActs, UserActs
from parsingdst.dialogue.schema import State
from parsingdst.dialogue.turn import Offers

Speaker = Literal["system", "user"]

# The entries of `Turn.parsers` for an utterance that was not parsed.
PARSE_FAILED = "failed"  # another attempt may succeed
PARSE_UNREADABLE = "unreadable"  # another attempt would fail too


@dataclass(frozen=True)
class Utterance:
    """One message, with the part of the dialogue that a parser may see.

    Args:
        speaker: "user", or "system" for the assistant.
        text: The message.
        state: The dialogue state before the message.
        domains: The domains under discussion.
        offers: The pending options of each domain.
        ask_for: The slots that the assistant's preceding message asked for. Empty in a system utterance.
        info: The proposals of that message that passed `filter_system`.
        not_available: The values that it reported as unavailable.
        system: Its text.
        now: The reference time for relative dates.
        retry_errors: Why earlier attempts at this utterance failed, oldest first.
        status: The task status of each domain, as in `Turn.status`.
        confirming: The domains whose values the assistant has asked the user to confirm.
        missing: The required slots that are unset.
        inert_message: The user's previous message, if it changed nothing, as a question does.
    """

    speaker: Speaker
    text: str
    state: State = field(default_factory=dict)
    domains: list[str] = field(default_factory=list)
    offers: Offers = field(default_factory=dict)
    ask_for: SlotNames = field(default_factory=dict)
    info: SlotValueLists = field(default_factory=dict)
    not_available: SlotValueLists = field(default_factory=dict)
    system: str | None = None
    now: datetime = field(default_factory=lambda: datetime.now().astimezone())
    retry_errors: list[str] = field(default_factory=list)
    status: Mapping[str, str] = field(default_factory=dict)
    confirming: list[str] = field(default_factory=list)
    missing: SlotNames = field(default_factory=dict)
    inert_message: str | None = None


class ParseResult(NamedTuple):
    """The acts of one utterance, with the parser's confidence.

    Args:
        acts: `SystemActs` or `UserActs`, as the utterance's speaker requires.
        confidence: The probability, from 0 to 1, that the whole parse is right.
    """

    acts: SystemActs | UserActs
    confidence: float = 1.0


type ParserOutput = SystemActs | UserActs | ParseResult


def to_parse_result(output: ParserOutput) -> ParseResult:
    """Return what `Parser.parse` returned as a `ParseResult`. Bare acts have confidence 1."""
    return output if isinstance(output, ParseResult) else ParseResult(output)


class Parser(ABC):
    """Translates one utterance into acts. It is bound to one schema, and may be called from many threads.

    Attributes:
        name: Recorded in `Turn.parsers`. Defaults to the name of the class.
    """

    name = ""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = cls.name or cls.__name__

    @abstractmethod
    def parse(self, utterance: Utterance) -> ParserOutput:
        """Return the acts of `utterance`, alone or in a `ParseResult`.

        Raises:
            InvalidResponseError: The step is retried, twice at most, with the message in `utterance.retry_errors`.
            UnreadableTextError: The parser cannot read this text, so the step fails without a retry.
        """

    async def aparse(self, utterance: Utterance) -> ParserOutput:
        """The async variant of `parse`. By default it runs `parse` in a thread."""
        return await asyncio.to_thread(self.parse, utterance)
