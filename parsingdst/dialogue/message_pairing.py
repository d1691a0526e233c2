"""Pairs each user message with the assistant text before it, for files and for agent histories."""

from collections.abc import Iterable, Iterator


def pair_messages[Message](
    messages: Iterable[tuple[str | None, str, Message]],
) -> Iterator[tuple[str | None, str | None, Message]]:
    """Yield `(system_text, user_text, message)` for each user message.

    `system_text` joins the non-blank assistant messages since the previous user message, or is None. Assistant text
    after the last user message is yielded last, with `user_text` None and the last of those assistant messages.

    Args:
        messages: `(speaker, text, message)` tuples. Speakers other than "user" and "assistant" are skipped.
    """
    replies: list[tuple[str, Message]] = []
    for speaker, text, message in messages:
        if speaker == "user":
            yield "\n".join(reply for reply, _ in replies) or None, text.strip(), message
            replies = []
        elif speaker == "assistant" and text.strip():
            replies.append((text.strip(), message))
    if replies:
        yield "\n".join(reply for reply, _ in replies), None, replies[-1][1]
