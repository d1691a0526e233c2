"""Tracked turns in the form that is printed or written, with sensitive values masked."""

import re
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from parsingdst.batch.dialogue_tracking import TrackTurn, get_turn_error, track_dialogue
from parsingdst.dialogue.masking import MASK, mask_state, mask_text
from parsingdst.dialogue.readers import Dialogue, Exchange
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.turn import Turn
from parsingdst.file_io.keys import normalize_key

_DIGIT_RUN = re.compile(r"\d(?:[ ./-]?\d){2,}")


class TrackedTurn(NamedTuple):
    """One turn of a dialogue. A dialogue that could not be read has one item, without `exchange` and `turn`."""

    dialogue_id: str
    metadata: dict[str, Any]
    exchange: Exchange | None
    turn: Turn | None
    error: str | None
    """With the file and line."""
    is_last: bool


async def iter_tracked_turns(
    track: TrackTurn, schema: Schema, default_now: datetime, dialogue: Dialogue
) -> AsyncIterator[TrackedTurn]:
    """Yield the turns of `dialogue`. With sensitive slots they come at its end, when all values to mask are known."""
    if dialogue.error:
        metadata = _mask_metadata(dialogue.metadata, schema, str)
        yield TrackedTurn(dialogue.id, metadata, None, None, dialogue.error, True)
        return
    pending: list[TrackedTurn] = []
    indexes = iter(range(len(dialogue.exchanges)))
    async for record in track_dialogue(track, dialogue, default_now):
        exchange = dialogue.exchanges[index := next(indexes)]
        error = get_turn_error(record.result)
        is_last = index == len(dialogue.exchanges) - 1
        item = TrackedTurn(
            dialogue.id, dialogue.metadata, exchange, record.result, error and f"{exchange.location}: {error}", is_last
        )
        if schema.has_sensitive_slots:
            pending.append(item)
        else:
            yield item
    for item in _mask_dialogue(pending, schema):
        yield item


def _mask_dialogue(items: Sequence[TrackedTurn], schema: Schema) -> Iterator[TrackedTurn]:
    pairs = [(item.exchange, item.turn) for item in items if item.exchange and item.turn]
    states = list({repr(turn.state): turn.state for _, turn in pairs}.values())
    is_hidden = [_may_contain_secret(turn, schema) for _, turn in pairs]
    # A rejected secret is in no state, but the assistant may repeat it.
    hidden_texts = (exchange.user for (exchange, _), hidden in zip(pairs, is_hidden, strict=True) if hidden)
    hidden_numbers = {re.sub(r"\D", "", run) for text in hidden_texts for run in _DIGIT_RUN.findall(text)}

    def mask_secrets(text: str) -> str:
        for state in states:
            text = mask_text(text, state, schema)
        return _DIGIT_RUN.sub(lambda run: MASK if re.sub(r"\D", "", run[0]) in hidden_numbers else run[0], text)

    for item, (exchange, turn), hidden in zip(items, pairs, is_hidden, strict=True):
        user, system = (
            MASK if hidden else mask_secrets(exchange.user),
            exchange.system and mask_secrets(exchange.system),
        )
        changes = [change.model_copy(update={"said": mask_secrets(change.said)}) for change in turn.changes]
        yield item._replace(
            metadata=_mask_metadata(item.metadata, schema, mask_secrets),
            exchange=replace(exchange, user=user, system=system, gold=None),
            turn=turn.replace(state=mask_state(turn.state, schema), changes=changes, system_text=system),
        )


def _may_contain_secret(turn: Turn, schema: Schema) -> bool:
    """A secret may be spelled out, so a message that gives one, is asked for one or was not parsed is masked whole."""
    asked_slots = turn.system_acts.ask_for if turn.system_acts else {}
    probe = {domain: dict.fromkeys(slots, "value") for domain, slots in asked_slots.items()}
    values = [
        *(change.new for change in turn.changes),
        *(entry.value for entry in turn.refused),
        turn.user_acts and turn.user_acts.to_dict(),
        mask_state(probe, schema),
    ]
    return turn.error is not None or MASK in repr(values)


def _mask_metadata(metadata: dict[str, Any], schema: Schema, mask_secrets: Callable[[str], str]) -> dict[str, Any]:
    sensitive_keys = {normalize_key(name) for (_, name), slot in schema.slots.items() if slot.sensitive}

    def mask_cell(name: str, value: Any) -> Any:
        masked_text = MASK if normalize_key(name) in sensitive_keys else mask_secrets(str(value))
        return value if value is None or masked_text == str(value) else masked_text

    return {name: mask_cell(name, value) for name, value in metadata.items()}
