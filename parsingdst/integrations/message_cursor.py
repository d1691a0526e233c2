"""The position of the tracker in a message history, stored in `Turn.notes`."""

from typing import Self

from pydantic import BaseModel

from parsingdst.dialogue.turn import Turn

# In the notes, the cursor is written atomically with the turn, and survives a parent graph that drops other keys.
CURSOR_KEY = "messages_read"


class MessageCursor(BaseModel):
    """Which messages a turn includes, and whether any could not be tracked."""

    ids: list[str] = []
    """The ids of the first and the most recent processed user messages."""
    checksum: int | None = None
    """The checksum of the history up to the last of them. It locates that message in a history without stable ids."""
    text_checksum: int | None = None
    """The checksum of that message alone."""
    tool_call_ids: list[str] = []
    """The tool calls after that message whose results have been applied."""
    failure_ids: list[str] = []
    """The ids of recent assistant messages that report a failed model call."""
    pending_count: int = 0
    """The number of user messages that wait for a retry."""
    unverified_domains: list[str] = []
    """Domains whose values may be stale, because a message was skipped since the user last set or confirmed any."""
    issued_calls: dict[str, str] = {}
    """The domain of each guarded call in the model's last message, by call id, until the next model call."""
    rolled_back_calls: dict[str, int] = {}
    """The domains whose guarded tool may have run in messages that are now deleted. Each has the number of the last
    user message at the time of the rollback: only a later message can confirm a second run."""

    @classmethod
    def from_turn(cls, turn: Turn | None) -> Self:
        """Return the cursor that `turn` stores, or one at the start of the history."""
        return cls.model_validate(turn.notes.get(CURSOR_KEY, {}) if turn else {})
