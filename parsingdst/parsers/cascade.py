"""A parser that uses a second parser when the first is unsure."""

from contextlib import suppress

from parsingdst.errors import InputError, InvalidResponseError
from parsingdst.parsers.base import Parser, ParseResult, ParserOutput, Utterance, to_parse_result

DEFAULT_THRESHOLD = 0.9


class CascadeParser(Parser):
    """Returns the result of `first` when it is reliable, and otherwise that of `second`.

    The `default` pipeline gives each of the two parsers a node, and also uses `second` when a value is refused.

    Args:
        first: A cheap parser that returns a `ParseResult` with a calibrated confidence.
        second: The parser for the utterances that `first` is unsure of, or cannot read.
        threshold: The lowest confidence at which the result of `first` is used. Defaults to `DEFAULT_THRESHOLD`.
    """

    name = "cascade"

    def __init__(self, first: Parser, second: Parser, threshold: float | None = None) -> None:
        threshold = DEFAULT_THRESHOLD if threshold is None else threshold
        if not 0 <= threshold <= 1:
            raise InputError(f"the cascade threshold must be from 0 to 1, got {threshold!r}")
        self.first, self.second, self.threshold = first, second, threshold

    def parse(self, utterance: Utterance) -> ParserOutput:
        return self.parse_if_reliable(utterance) or self.second.parse(utterance)

    async def aparse(self, utterance: Utterance) -> ParserOutput:
        return await self.aparse_if_reliable(utterance) or await self.second.aparse(utterance)

    def parse_if_reliable(self, utterance: Utterance) -> ParseResult | None:
        """Return the result of `first`, or None if it fails, is below `threshold` or doubts a value."""
        with suppress(InvalidResponseError):
            return self._filter_reliable(self.first.parse(utterance))
        return None

    async def aparse_if_reliable(self, utterance: Utterance) -> ParseResult | None:
        """The async variant of `parse_if_reliable`."""
        with suppress(InvalidResponseError):
            return self._filter_reliable(await self.first.aparse(utterance))
        return None

    def _filter_reliable(self, output: ParserOutput) -> ParseResult | None:
        result = to_parse_result(output)
        return result if result.confidence >= self.threshold and not getattr(result.acts, "uncertain", None) else None
