"""Picklable settings, from which each process builds the same tracker."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

from parsingdst.batch.call_cache import CallCache, RecordingClient
from parsingdst.batch.dialogue_tracking import TrackTurn, track_turn
from parsingdst.batch.resume_store import ResumeStore
from parsingdst.dialogue.schema import Schema, SchemaSource
from parsingdst.errors import InputError
from parsingdst.file_io.json_lines import compute_hash
from parsingdst.file_io.python_objects import is_object_reference
from parsingdst.graph.tracker import Tracker, TrackerOptions
from parsingdst.parsers.choice import ModelChoice, ModelSource

DEFAULT_CONCURRENCY = 8
_EMBEDDED_CONCURRENCY = 4  # for each process: enough to keep it busy while messages are in transit
_MIN_WORKER_CONCURRENCY = 4  # fewer concurrent model calls would leave a process idle
_PACKAGE_DIRECTORY = Path(__file__).parents[1]


@dataclass(frozen=True)
class TrackerSettings:
    """The arguments of `Tracker`."""

    schema: Schema
    schema_reference: str | None
    """A `file.py:name` source, which each process must load itself because it may register slot types."""
    model: ModelChoice
    options: dict[str, Any]
    """`pipeline`, `modules` and `rules`."""

    @classmethod
    def from_arguments(cls, schema: SchemaSource, model: ModelSource, **options: Unpack[TrackerOptions]) -> Self:
        """Validate the arguments by building a tracker, which loads no model."""
        arguments: dict[str, Any] = dict(options)
        pipeline_options = {name: tuple(arguments.pop(name, ())) for name in ("modules", "rules")}
        pipeline_options["pipeline"] = arguments.pop("pipeline", "default")
        choice = ModelChoice(model, **arguments)
        tracker = Tracker(schema, choice, **pipeline_options)  # type: ignore[arg-type]
        return cls(tracker.schema, str(schema) if is_object_reference(schema) else None, choice, pipeline_options)

    def create_turn_function(self, store: ResumeStore | None) -> TrackTurn:
        """Return a function that tracks one turn in this process, with its model calls cached in `store`."""
        is_cached = store is not None and not self.model.is_embedded
        choice = replace(self.model, wrap_client=RecordingClient) if is_cached else self.model
        tracker = Tracker(self.schema_reference or self.schema, choice, **self.options)
        if store is None or not is_cached:
            return partial(track_turn, tracker, None)
        cache = CallCache(
            store, self._hash_model(), stores_prompts=False, encrypts_responses=self.schema.has_sensitive_slots
        )
        return partial(track_turn, tracker, cache)

    def plan_workers(self, core_count: int, workers: int | None, concurrency: int | None) -> tuple[int, int]:
        """Return the number of processes and the total number of concurrent turns, applying the defaults."""
        for name, value in (("workers", workers), ("concurrency", concurrency)):
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, got {value!r}")
        if self.model.is_embedded:
            worker_count = workers or core_count
            concurrency = concurrency or worker_count * _EMBEDDED_CONCURRENCY
        else:
            concurrency = concurrency or DEFAULT_CONCURRENCY
            worker_count = workers or min(core_count, max(1, concurrency // _MIN_WORKER_CONCURRENCY))
        return min(worker_count, concurrency), concurrency

    def compute_code_hash(self) -> str | None:
        """Hash all that determines a turn. Return None if turns must not be journaled.

        Changes in the caller's own code cannot be detected, and a turn's state has sensitive values in full.
        """
        pipeline = self.options["pipeline"]
        is_built_in = getattr(pipeline, "__module__", "").startswith("parsingdst.") or (
            isinstance(pipeline, str) and not is_object_reference(pipeline)
        )
        has_own_code = self.schema_reference or self.options["modules"] or self.options["rules"] or not is_built_in
        if has_own_code or self.model.is_custom_parser or self.schema.has_sensitive_slots:
            return None
        source = self.model.source
        has_directory = self.model.is_embedded and isinstance(source, str | os.PathLike)
        directories = [_PACKAGE_DIRECTORY, *([Path(str(source))] if has_directory else [])]
        cascade = self.model.cascade, self.model.cascade_threshold
        pipeline_name = getattr(pipeline, "__name__", pipeline)
        return compute_hash(
            [hash_directories(directories), self.schema.model_dump(), pipeline_name, self._hash_model(), cascade]
        )

    def _hash_model(self) -> str:
        source = self.model.source
        name = getattr(source, "model_name", None) or getattr(source, "model", None) or self.model.model
        return compute_hash([name, self.model.base_url, self.model.max_tokens, self.model.output])


def hash_directories(directories: Iterable[Path]) -> str:
    """Return a hash of the content of all files under `directories`."""
    paths = (path for directory in directories for path in sorted(directory.rglob("*")))
    files = (path for path in paths if path.is_file() and "__pycache__" not in path.parts)
    return compute_hash([hashlib.sha256(path.read_bytes()).hexdigest() for path in files])
