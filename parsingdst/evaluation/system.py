"""The system under test: how to build its trackers, and the settings and hashes that identify it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import parsingdst
from parsingdst.batch.settings import hash_directories
from parsingdst.dialogue.rules.user import ActDefinition
from parsingdst.dialogue.schema import Schema
from parsingdst.errors import InputError, ModelError
from parsingdst.evaluation.baselines import BASELINES, get_pipeline_or_baseline
from parsingdst.file_io.json_lines import compute_hash
from parsingdst.file_io.python_objects import is_object_reference
from parsingdst.file_io.text import read_text
from parsingdst.graph.pipelines import Pipeline
from parsingdst.graph.tracker import Tracker
from parsingdst.nodes.module import Module
from parsingdst.parsers.chat.client import ChatClient, ResponseSchema
from parsingdst.parsers.choice import EMBEDDED, ModelChoice

_TRACKING_PACKAGES = ("dialogue", "prompts", "parsers", "nodes", "graph", "evaluation/baselines")

# The schema hash always has these keys, in this order. Any other key counts only if it is not at its default, so
# adding a key to `Slot` does not invalidate existing run directories.
_ALWAYS_HASHED_KEYS = (
    *("name", "type", "description", "label", "values", "aliases", "catalog", "examples", "min", "max", "pattern"),
    *("multiple", "required", "entity", "offerable"),
)


@dataclass(frozen=True)
class System:
    """The arguments of a `Tracker`, and two inputs that only an evaluation may give it.

    Args:
        schema: The loaded schema.
        model: The model or parser, with its settings. The calls of a `ParserFactory` are counted and cached too.
        pipeline: As for `Tracker`, or the name of a baseline.
        modules: As for `Tracker`.
        gold_domains: Restrict the schema to the gold domains of each dialogue, as the paper does.
        acts: A file of recorded acts, which replace the parser.
        rules: As for `Tracker`.
    """

    schema: Schema
    model: ModelChoice = field(default_factory=ModelChoice)
    pipeline: str | Pipeline = "default"
    modules: Sequence[Module | str] = ()
    gold_domains: bool = False
    acts: Path | None = None
    _: KW_ONLY
    rules: Sequence[ActDefinition | str] = ()

    def __post_init__(self) -> None:
        if self._is_builtin_pipeline:
            get_pipeline_or_baseline(str(self.pipeline))  # raises for an unknown name
        if self.acts and self.pipeline in BASELINES:
            raise InputError(f"{self.pipeline} has no acts, so it cannot replay --acts")

    def create_tracker(self, wrap_client: Callable[[ChatClient], ChatClient], domains: Iterable[str] = ()) -> Tracker:
        """Return a tracker of `domains` (default: all) whose chat clients are wrapped by `wrap_client`."""
        known_domains = self.schema.domains.keys() & set(domains)
        wrap_first = self.model.wrap_client or (lambda client: client)
        return Tracker(
            self.schema.select_domains(known_domains) if known_domains else self.schema,
            replace(self.model, wrap_client=lambda client: wrap_client(wrap_first(client))),
            pipeline=BASELINES.get(self.pipeline, self.pipeline) if isinstance(self.pipeline, str) else self.pipeline,
            modules=self.modules,
            rules=self.rules,
        )

    def get_settings(self) -> dict[str, Any]:
        """Return the settings that must not change when a run is resumed. They contain no key and no address."""
        model = self.model
        uses_chat_model = not (self.acts or model.is_embedded or model.is_custom_parser)
        threshold = "default" if model.cascade_threshold is None else str(model.cascade_threshold)
        return {
            "pipeline": _get_name(self.pipeline),
            "modules": ",".join(map(_get_name, self.modules)),
            "rules": ",".join(map(_get_name, self.rules)) or None,
            "model": self._get_model_name(),
            "cascade": threshold if model.cascade else None,
            "max-tokens": model.max_tokens if uses_chat_model else None,
            "output": model.output if uses_chat_model else None,
            "prompts": self._compute_prompt_hash() if uses_chat_model else None,
            "schema": f"{self.schema.name}({compute_hash(_dump_hashed_keys(self.schema))})",
            "gold-domains": self.gold_domains and "shown",
        }

    def compute_code_hash(self) -> str | None:
        """Return a hash of the tracking code, or None if the caller supplied code, whose changes it would miss."""
        if self.modules or self.rules or self.model.is_custom_parser or not self._is_builtin_pipeline:
            return None
        return hash_directories(Path(parsingdst.__file__).parent / package for package in _TRACKING_PACKAGES)

    @property
    def _is_builtin_pipeline(self) -> bool:
        return isinstance(self.pipeline, str) and not is_object_reference(self.pipeline)

    def _get_model_name(self) -> str:
        source = self.model.source
        if self.acts:
            return f"replay of {self.acts.name}({compute_hash(read_text(self.acts))})"
        if self.model.is_embedded:
            directory = Path(str(source))
            return EMBEDDED if source in (None, EMBEDDED) else f"{directory.name}({hash_directories([directory])})"
        if source is None:  # only the address identifies an unnamed model, and an address may contain a key
            return f"server({compute_hash(self.model.base_url)})"
        if self.model.is_custom_parser:
            return _get_name(source)
        return replace(self.model, cascade=False, wrap_client=None).create_client().model_name

    def _compute_prompt_hash(self) -> str:
        """Hash the first request that the pipeline makes for a fixed exchange, with and without a system utterance."""
        probe = _ProbeClient()
        model = replace(self.model, cascade=False, cascade_threshold=None)
        tracker = replace(self, model=model, modules=()).create_tracker(lambda client: probe)
        for system_text in ("Hello.", None):
            with suppress(ModelError):
                tracker.track("Hello.", system=system_text, now=datetime(2000, 1, 1))
        return compute_hash(probe.requests)


class _ProbeClient(ChatClient):
    """Records each request instead of sending it, and aborts the turn."""

    def __init__(self) -> None:
        self.requests: list[Any] = []

    def invoke_model(
        self,
        system_prompt: str,
        user_prompt: str,
        retry_errors: Sequence[str] = (),
        response_schema: ResponseSchema = None,
    ) -> str:
        self.requests.append([system_prompt, user_prompt, response_schema])
        raise ModelError("the probe sends no requests")


def _get_name(component: object) -> str:
    """Return the name of a pipeline, module, rule or parser. A `file.py:name` reference loses its directory."""
    if isinstance(component, str):
        return Path(component).name
    if isinstance(component, Module):
        return component.name or _get_name(component.function)
    return (
        component.name
        if isinstance(component, ActDefinition)
        else getattr(component, "__name__", type(component).__name__)
    )


def _dump_hashed_keys(model: BaseModel) -> dict[str, Any]:
    """Serialize a `Schema`, `Domain` or `Slot` for the schema hash."""
    fields = type(model).model_fields
    values = {name: getattr(model, name) for name in _ALWAYS_HASHED_KEYS if name in fields}
    values |= model.model_dump(exclude_defaults=True, exclude={*_ALWAYS_HASHED_KEYS, "domains", "slots"})
    for key in ("domains", "slots"):
        if children := getattr(model, key) if key in fields else None:
            values[key] = {name: _dump_hashed_keys(child) for name, child in children.items()}
    return values
