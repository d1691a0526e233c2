"""Maps the sender of a message to a speaker."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from parsingdst.dialogue.readers.field_aliases import ASSISTANT_TITLES, SPEAKERS
from parsingdst.dialogue.readers.options import ReadOptions
from parsingdst.file_io.keys import normalize_key
from parsingdst.file_io.text import format_repr

_QUALIFIED_NAME = re.compile(r"([^(\[]{1,60})[(\[]([^)\]]{1,40})[)\]]")  # Sarah (Support)
_MAX_NAME_WORDS = 3


@lru_cache(maxsize=1024)
def resolve_speaker(sender: str, options: ReadOptions) -> str | None:
    """Return "user", "assistant", "system" or "other", or None if neither `options` nor the aliases know `sender`."""
    speakers = {_find_alias(name) for name in _split_sender(sender)[-2:]} - {None}
    return find_named_speaker(sender, options) or (speakers.pop() if len(speakers) == 1 else None)


@lru_cache(maxsize=1024)
def find_named_speaker(sender: str, options: ReadOptions) -> str | None:
    """Return the speaker that a role option other than `*` assigns to `sender`."""
    for name in _split_sender(sender):
        for speaker, patterns in _get_role_patterns(options).items():
            if any(pattern != "*" and _matches_pattern(name, pattern) for pattern in patterns):
                return speaker
    return None


def get_default_speaker(options: ReadOptions) -> str | None:
    """Return the speaker of senders that `resolve_speaker` does not know, if `options` determine one."""
    for speaker, patterns in _get_role_patterns(options).items():
        if "*" in patterns:
            return speaker
    return "assistant" if options.user_role and not options.assistant_role else None


def format_unknown_role(sender: object) -> str:
    return f"unknown role {format_repr(sender)}; name it with --user-role, --assistant-role or --ignore-role"


def _split_sender(sender: str) -> list[str]:
    qualified = _QUALIFIED_NAME.fullmatch(sender.strip())
    return [sender, *qualified.groups()] if qualified else [sender]


def _get_role_patterns(options: ReadOptions) -> dict[str, tuple[str, ...]]:
    patterns = {"other": options.ignore_role, "user": options.user_role, "assistant": options.assistant_role}
    return {speaker: tuple(roles) for speaker, roles in patterns.items()}


def _matches_pattern(name: str, pattern: str) -> bool:
    name, pattern = name.strip().casefold(), pattern.strip().casefold()
    return name == pattern or fnmatchcase(name, pattern.replace("[", "[[]"))


def _find_alias(name: str) -> str | None:
    if speaker := SPEAKERS.get(normalize_key(name)):
        return speaker
    words = re.findall(r"[^\W_]+", name.lower())
    has_title = 0 < len(words) <= _MAX_NAME_WORDS and not ASSISTANT_TITLES.isdisjoint((words[0], words[-1]))
    return "assistant" if has_title and not re.search("note|comment|internal|private", name.lower()) else None
