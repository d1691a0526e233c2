"""The text of a chat message's content."""

from collections.abc import Mapping

_TEXT_BLOCK_TYPES = ("text", "input_text", "output_text")


def extract_content_text(content: object) -> str:
    """Return the text of `content`, which is a string or a list of blocks. Blocks are joined with newlines.

    Images, reasoning, tool calls and tool results are omitted.
    """
    if isinstance(content, list | tuple):
        return "\n".join(filter(None, map(_extract_block_text, content)))
    return _extract_block_text(content)


def _extract_block_text(block: object) -> str:
    if isinstance(block, Mapping):
        if block.get("type", "text") not in _TEXT_BLOCK_TYPES or block.get("thought"):
            return ""
        block = block.get("text")
        if isinstance(block, Mapping):  # OpenAI's threads API nests the text under "value"
            block = block.get("value")
    return str(block) if isinstance(block, str | int | float) else ""
