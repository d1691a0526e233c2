"""A model directory, loaded into ONNX Runtime."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from parsingdst.errors import InputError
from parsingdst.parsers.embedded import format_1
from parsingdst.parsers.embedded.input_encoding import CHANNELS, FEATURE_COLUMNS, FEATURES, LINKS, EncodedInput
from parsingdst.parsers.embedded.model_outputs import ModelOutputs
from parsingdst.parsers.embedded.schema_text import Segment, embed_segment_choices
from parsingdst.parsers.embedded.word_embeddings import EMBEDDING_SIZE, Floats

# ONNX Runtime reads this variable on import. Without it, the import writes a device id and starts an uploader.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # for an application that imported ONNX Runtime first

MODEL_FILE_NAME = "parser.onnx"
MODEL_FORMAT = "2"

_CACHED_SEGMENTS = 8192  # a few kB each
_CACHED_SEGMENTS_WITH_KEYS = 256  # about 0.3 MB each, for a model that attends to the schema text
_CACHED_SCHEMAS = 8  # distinct sets of selected domains


class _EncodedSegment(NamedTuple):
    summary: Floats
    choice_vectors: Floats
    cache: list[Floats]
    """The keys of each schema layer, then the values."""


class Runtime:
    """Runs the model in `model_directory`, and caches its encoding of schema text. It is thread-safe."""

    def __init__(self, model_directory: Path) -> None:
        path = model_directory / MODEL_FILE_NAME
        if not path.is_file():
            raise InputError(f"{model_directory}: not a trained model, because it has no {MODEL_FILE_NAME}")
        options = onnxruntime.SessionOptions()
        # A second thread shortens a turn by a fifth, but a forked child then hangs when it exits.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = _create_session(path, options)
        self.model_format: str | None = self._session.get_modelmeta().custom_metadata_map.get("format")
        if self.model_format == "1":
            # Its 8-bit weights overflow on x86 processors without VNNI. Format 2 has 7-bit weights instead.
            options.add_session_config_entry("session.x64quantprecision", "1")
            self._session = _create_session(path, options)
        elif self.model_format != MODEL_FORMAT:
            raise InputError(
                f"{path}: has model format {self.model_format}, and this release reads formats 1 to {MODEL_FORMAT}"
            )
        shapes = {item.name: item.shape for item in self._session.get_inputs()}
        self._cache_shapes = {name: shape for name, shape in shapes.items() if "cache" in name}
        # A model may take only the first part of a choice vector, as the shipped one does.
        self._choice_size = shapes["choice_vectors"][1] if self.model_format == MODEL_FORMAT else 0
        segment_count = _CACHED_SEGMENTS_WITH_KEYS if self._cache_shapes else _CACHED_SEGMENTS
        self._get_segment = lru_cache(segment_count)(self._encode_segment)
        self._get_schema_inputs = lru_cache(_CACHED_SCHEMAS)(self._build_schema_inputs)

    def compute_outputs(self, encoded: EncodedInput) -> ModelOutputs:
        if self.model_format == "1":
            return format_1.convert_outputs(encoded, *self._session.run(None, format_1.build_inputs(encoded)))
        summaries, schema_inputs = self._get_schema_inputs(tuple(encoded.segments))
        slot_summaries = summaries[encoded.segment_indexes[encoded.token_count :]]
        inputs = {
            "token_ids": encoded.token_ids,
            "position_ids": encoded.position_ids,
            "segment_indexes": encoded.segment_indexes,
            "features": encoded.features,
            "links": encoded.links,
            "slot_vectors": np.hstack([encoded.static_vectors.reshape(len(encoded.rows), -1), slot_summaries]),
            "slot_indexes": np.maximum(np.arange(encoded.length) - encoded.token_count, 0),
            "choice_similarity": np.pad(encoded.choice_similarity, ((0, 0), (0, 1))),
        }
        classes, pairs, choices = self._session.run(list(ModelOutputs._fields), inputs | schema_inputs)
        return ModelOutputs(classes, pairs, choices[:, :-1])

    def _build_schema_inputs(self, segments: tuple[Segment, ...]) -> tuple[Floats, dict[str, np.ndarray]]:
        """Return the summary of each segment, and the inputs that depend only on `segments`."""
        encoded_segments = list(map(self._get_segment, segments))
        padding = np.zeros((1, self._choice_size), np.float32)  # the choice axis must not be empty
        inputs: dict[str, np.ndarray] = {
            "choice_vectors": np.concatenate([*(segment.choice_vectors for segment in encoded_segments), padding]),
            "schema_token_ids": np.concatenate([segment.token_ids for segment in segments]),
            "schema_segment_indexes": np.repeat(range(len(segments)), [len(segment.token_ids) for segment in segments]),
        }
        for index, name in enumerate(self._cache_shapes):
            inputs[name] = np.concatenate([segment.cache[index] for segment in encoded_segments], 1)
        return np.stack([segment.summary for segment in encoded_segments]), inputs

    def _encode_segment(self, segment: Segment) -> _EncodedSegment:
        """Run the network on `segment` alone: its only schema token is padding."""
        length = len(segment.token_ids)
        features = np.zeros((length, len(FEATURES)), np.float32)
        features[:, FEATURE_COLUMNS["schema text"]] = 1
        inputs = {
            "token_ids": np.array(segment.token_ids),
            "position_ids": np.arange(1, length + 1),
            "segment_indexes": np.full(length, -1),
            "features": features,
            "links": np.zeros((length, length, len(LINKS)), np.float32),
            "slot_vectors": np.zeros((1, (len(CHANNELS) + 1) * EMBEDDING_SIZE), np.float32),
            "slot_indexes": np.zeros(length, np.int64),
            "choice_similarity": np.zeros((length, 1), np.float32),
            "choice_vectors": np.zeros((1, self._choice_size), np.float32),
            "schema_token_ids": np.array([0]),
            "schema_segment_indexes": np.array([-2]),
            **{name: np.zeros((shape[0], 1, shape[2]), np.float32) for name, shape in self._cache_shapes.items()},
        }
        hidden, *cache = self._session.run(["hidden", *(f"new_{name}" for name in self._cache_shapes)], inputs)
        choice_states = np.array([hidden[start:end].mean(0) for start, end in segment.choice_spans], np.float32)
        choice_vectors = np.hstack([choice_states.reshape(-1, EMBEDDING_SIZE), embed_segment_choices([segment])])
        return _EncodedSegment(hidden.mean(0), choice_vectors[:, : self._choice_size], cache)


def _create_session(path: Path, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors have no narrower base class
        raise InputError(f"{path}: cannot be loaded ({str(error).splitlines()[0]})") from None
