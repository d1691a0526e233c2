"""Exception classes and the formatting of their messages. Each message is one line with the location and the cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_MAX_INPUT_LENGTH = 60  # characters of an invalid input that a message repeats


class ParsingDSTError(Exception):
    """The base class of every exception that this package raises on purpose."""


class InputError(ParsingDSTError, ValueError):
    """A schema, file, module or argument is invalid."""


class ModelError(ParsingDSTError, RuntimeError):  # LangGraph's server shows the message of only a few classes
    """No model call can succeed (invalid key, unknown model, unreachable server, no quota), so the run stops."""


class InvalidResponseError(ParsingDSTError):
    """One response is unusable. The call is retried; after the last retry the turn fails and the run continues."""


class ModelUnavailableError(InvalidResponseError):
    """One call failed with a transient error after the client's own retries, so the turn fails without another."""


class UnreadableTextError(InvalidResponseError):
    """The parser can never read this text, for example because of its language. The turn fails without a retry."""


def format_unknown_name(kind: str, name: object, known: Iterable[str]) -> str:
    """Return a message saying that `name` is not a `kind`, with the closest name in `known`."""
    closest = get_close_matches(str(name).lower(), list(known), n=1, cutoff=0)
    return f"unknown {kind} {name!r}" + (f"; did you mean {closest[0]!r}?" if closest else "")


def format_validation_error(error: ValidationError, source: str = "") -> str:
    """Return the first failure in `error` as "source: field.path: cause, got input"."""
    detail = error.errors()[0]
    cause = detail["msg"].removeprefix("Value error, ")
    if detail["type"] not in ("value_error", "missing") and not isinstance(detail["input"], dict | list):
        cause += f", got {repr(detail['input'])[:_MAX_INPUT_LENGTH]}"
    return ": ".join(filter(None, [source, ".".join(map(str, detail["loc"])), cause]))
