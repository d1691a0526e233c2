"""Step 1: validate the input and start the turn, with the previous turn as its context."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from parsingdst.dialogue.acts import SystemActs, UserActs
from parsingdst.dialogue.lifecycle import start_turn
from parsingdst.dialogue.limits import MAX_UTTERANCE
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.turn import PendingTurn, Turn, compute_checksum
from parsingdst.errors import InputError, format_validation_error
from parsingdst.file_io.text import replace_surrogates

NAME = "serialize_context"

_TURN_VERSION = Turn().version


class UtteranceTooLongError(InputError):
    """An utterance exceeds `MAX_UTTERANCE`. The end user causes it, so an integration fails the turn and continues."""


def serialize_context(inputs: Mapping[str, Any], schema: Schema) -> PendingTurn:
    """Return the pending turn for the graph input `inputs`."""
    user, system = _get_utterance_text(inputs, "user"), _get_utterance_text(inputs, "system")
    system_acts, user_acts = (
        _validate_input(SystemActs, inputs, "system_acts"),
        _validate_input(UserActs, inputs, "user_acts"),
    )
    if user is None and system is None and system_acts is None:
        raise InputError("a turn needs a 'user' message, a 'system' message, or both")
    previous = load_stored_turn(inputs, "dialogue_turn")
    turn = start_turn(previous, schema, parse_now(inputs.get("now")))
    if system_acts is not None or (system and not turn.matches_system_text(system)):
        text = system or ""
        turn = turn.replace(
            system_text=text,
            system_checksum=compute_checksum(text),
            system_acts=system_acts,
            filtered_acts=None,
            parsers={},
        )
    supplied_speakers = [
        speaker for speaker, acts in (("system", system_acts), ("user", user_acts)) if acts is not None
    ]
    # A prepared turn has had its system half, unless that failed.
    system_pending = turn.system_text is not None and turn.filtered_acts is None
    return turn.replace(
        user_text=user,
        user_acts=user_acts,
        supplied_speakers=supplied_speakers,
        context=turn.state,
        missing=previous.missing if previous else {},  # for the parsers; finalize_turn recomputes it
        initial_change_count=len(turn.changes),
        initial_refusal_count=len(turn.refused),
        system_pending=system_pending,
    )


def load_stored_turn(inputs: Mapping[str, Any], key: str) -> Turn | None:
    """Return the `Turn` stored in `inputs[key]`, or None."""
    stored = inputs.get(key)
    version = stored.get("version") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > _TURN_VERSION:
        raise InputError(
            f"{key} is stored in format {version}, and this release reads {_TURN_VERSION}: upgrade parsingdst"
        )
    return _validate_input(Turn, inputs, key)


def _get_utterance_text(inputs: Mapping[str, Any], key: str) -> str | None:
    text = inputs.get(key)
    if not isinstance(text, str | None):
        raise InputError(f"the {key} message must be a str, got {type(text).__name__}")
    if text and len(text) > MAX_UTTERANCE:
        raise UtteranceTooLongError(f"the {key} message has {len(text):,} characters; the limit is {MAX_UTTERANCE:,}")
    return text and replace_surrogates(text)


def _validate_input[T: BaseModel](model_class: type[T], inputs: Mapping[str, Any], key: str) -> T | None:
    try:
        return None if inputs.get(key) is None else model_class.model_validate(inputs[key])
    except ValidationError as error:
        raise InputError(format_validation_error(error, key)) from None


def parse_now(now: str | datetime | None) -> datetime:
    """Return `now` as a datetime, or the current local time if it is None."""
    try:
        return datetime.fromisoformat(str(now)) if now else datetime.now().astimezone()
    except ValueError:
        raise InputError(f"now must be an ISO 8601 timestamp, got {now!r}") from None
