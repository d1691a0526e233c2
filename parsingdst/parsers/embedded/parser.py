"""The embedded parser: for each window, select the domains, encode the input, run the network and decode its output."""

import asyncio
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from parsingdst.dialogue.acts import SystemActs, UserActs
from parsingdst.dialogue.schema import Schema
from parsingdst.parsers.base import Parser, ParseResult, Utterance
from parsingdst.parsers.embedded.calibration import load_calibration
from parsingdst.parsers.embedded.conflict_resolution import merge_outputs
from parsingdst.parsers.embedded.domain_selection import DomainSelector
from parsingdst.parsers.embedded.input_encoding import EncodedInput
from parsingdst.parsers.embedded.language import LanguageChecker
from parsingdst.parsers.embedded.output_decoding import OutputDecoder
from parsingdst.parsers.embedded.polarity_cues import resolve_menu_answer
from parsingdst.parsers.embedded.predictions import DecodedOutput
from parsingdst.parsers.embedded.runtime import Runtime
from parsingdst.parsers.embedded.system_acts import build_system_acts
from parsingdst.parsers.embedded.user_acts import build_user_acts
from parsingdst.parsers.embedded.windows import split_windows
from parsingdst.parsers.embedded.word_embeddings import SHIPPED_MODEL_DIRECTORY


class EmbeddedParser(Parser):
    """Parses English on the CPU with a small network, and reports a calibrated confidence.

    Args:
        schema: The schema to parse against.
        model_directory: A directory that `parsingdst train` wrote. The default is the shipped model.
    """

    name = "embedded"

    def __init__(self, schema: Schema, model_directory: str | os.PathLike[str] | None = None) -> None:
        self._schema = schema
        self._domain_selector = DomainSelector(schema)
        self._language_checker = LanguageChecker(schema)
        self._runtime = _load_shipped_runtime() if model_directory is None else Runtime(Path(model_directory))
        self._calibration = load_calibration(Path(model_directory or SHIPPED_MODEL_DIRECTORY)).select_schema(
            schema.name
        )

    def parse(self, utterance: Utterance) -> ParseResult:
        """Return the acts of `utterance`. Raise `UnreadableTextError` if it is not English."""
        utterance = self._prepare_utterance(utterance)
        return self._build_result(self.decode_utterance(utterance), utterance)

    async def aparse(self, utterance: Utterance) -> ParseResult:
        """Only the network runs in a thread. The other steps are short, and would contend for the interpreter lock."""
        utterance = self._prepare_utterance(utterance)
        outputs = [
            OutputDecoder(encoded, await asyncio.to_thread(self._runtime.compute_outputs, encoded)).decode_output()
            for encoded in self._encode_windows(utterance)
        ]
        return self._build_result(merge_outputs(outputs, utterance, self._schema), utterance)

    def decode_utterance(self, utterance: Utterance) -> DecodedOutput:
        """Return the candidate acts of `utterance`, before calibration and thresholds."""
        outputs = [
            OutputDecoder(encoded, self._runtime.compute_outputs(encoded)).decode_output()
            for encoded in self._encode_windows(utterance)
        ]
        return merge_outputs(outputs, utterance, self._schema)

    def _prepare_utterance(self, utterance: Utterance) -> Utterance:
        self._language_checker.require_english(utterance)
        return resolve_menu_answer(utterance)

    def _encode_windows(self, utterance: Utterance) -> Iterator[EncodedInput]:
        for window in split_windows(utterance.text):
            domains = self._domain_selector.select_domains(utterance, utterance.text[window[0].start : window[-1].end])
            yield EncodedInput(domains, utterance, window)

    def _build_result(self, decoded: DecodedOutput, utterance: Utterance) -> ParseResult:
        calibration, speaker = self._calibration, utterance.speaker
        decoded = calibration.calibrate_output(decoded, utterance, self._schema)
        acts: SystemActs | UserActs
        if speaker == "system":
            acts = build_system_acts(
                decoded.predictions, utterance.text, self._schema, calibration.get_threshold(speaker)
            )
        else:
            acts = build_user_acts(decoded.predictions, utterance, self._schema, calibration)
        return ParseResult(acts, calibration.get_parse_confidence(speaker, decoded))


@cache
def _load_shipped_runtime() -> Runtime:
    return Runtime(SHIPPED_MODEL_DIRECTORY)
