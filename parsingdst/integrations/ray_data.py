"""Tracks dialogues on a Ray cluster, with the same per-dialogue code as a local run."""

import asyncio
import gc
import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import batched, chain
from pathlib import Path
from typing import Any, Unpack

from parsingdst.batch.dialogue_tracking import TrackTurn, TurnRecord, TurnRequest, track_or_reuse_turn
from parsingdst.batch.result_table import MetadataColumns, RowBuilder, RowUnit
from parsingdst.batch.results import TrackedTurn, iter_tracked_turns
from parsingdst.batch.resume_store import ResumeStore
from parsingdst.batch.settings import TrackerSettings
from parsingdst.dialogue.readers import Dialogue, ReadOptions, iter_record_dialogues
from parsingdst.dialogue.schema import SchemaSource
from parsingdst.errors import InputError, ParsingDSTError
from parsingdst.file_io.binary_tables import import_extra
from parsingdst.file_io.table_writers import build_arrow_table
from parsingdst.graph.tracker import TrackerOptions
from parsingdst.integrations.ray_cluster import connect_ray
from parsingdst.parsers.choice import ModelSource

_MIN_BLOCK_SIZE = 8  # dialogues
_BLOCKS_PER_ACTOR = 2  # in progress at a time, so that the end of one block leaves no capacity unused


def track_dataset(
    dataset: Any,
    schema: SchemaSource = "multiwoz",
    model: ModelSource = None,
    *,
    per: RowUnit = "dialogue",
    read_options: ReadOptions | None = None,
    now: datetime | None = None,
    workers: int | None = None,
    concurrency: int | None = None,
    **tracker_options: Unpack[TrackerOptions],
) -> Any:
    """Return a lazy Ray dataset with the table that `track --out` writes.

    The rows of `dataset` are grouped into dialogues by this process before the function returns. Tracking runs on the
    cluster when the result is consumed.

    Args:
        dataset: A `ray.data.Dataset` with a message or a dialogue on each row.
        schema: As for `Tracker`.
        model: As for `Tracker`. Give a chat model by name, because its object cannot be pickled.
        per: "dialogue" for one row with each dialogue's final state, or "turn" for one row for each user message.
        read_options: The columns and roles, where the defaults do not apply.
        now: The time of messages that have no timestamp. Defaults to the current time.
        workers: The number of actors, each of which takes one CPU. By default one for each CPU of the cluster.
        concurrency: The limit on concurrent model calls over all actors. The default is 8 for a chat model.
        tracker_options: The other keywords of `Tracker`.
    """
    settings = TrackerSettings.from_arguments(schema, model, **tracker_options)
    row_builder, metadata_columns = RowBuilder(settings.schema, per), MetadataColumns()
    dataset = dataset.copy(dataset)
    dataset.context.execution_options.preserve_order = True
    batches = dataset.iter_batches(batch_format="pyarrow")
    rows = chain.from_iterable(batch.to_pylist() for batch in batches)

    def iter_dialogues() -> Iterator[Dialogue]:
        for dialogue in iter_record_dialogues(rows, "the dataset", read_options):
            metadata_columns.add_values(dialogue.metadata)
            yield dialogue

    plan = _plan_actors(settings, workers, concurrency)
    dialogue_dataset = _create_dialogue_dataset(iter_dialogues(), plan)
    build_block = partial(_build_result_block, row_builder, metadata_columns.get_types())
    return _map_dialogues(dialogue_dataset, plan, _Job(settings, now or datetime.now().astimezone(), build_block))


class RayRun:
    """The counterpart of `LocalRun` for the cluster at `address`, which is as for `connect_ray`."""

    def __init__(
        self, dialogues: Iterable[Dialogue], workers: int | None, concurrency: int | None, address: str
    ) -> None:
        self._dialogues, self._workers, self._concurrency, self._address = dialogues, workers, concurrency, address

    def track_dialogues(
        self,
        settings: TrackerSettings,
        on_turn: Callable[[TrackedTurn], None],
        default_now: datetime,
        resume_directory: Path | None = None,
    ) -> None:
        """Call `on_turn` with each turn, in input order."""
        with ExitStack() as stack:
            stack.enter_context(connect_ray(self._address))
            plan = _plan_actors(settings, self._workers, self._concurrency)
            dataset = _create_dialogue_dataset(self._dialogues, plan)
            dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
            logging.getLogger("ray.data").setLevel(logging.ERROR)
            store = stack.enter_context(closing(_RemoteStore(resume_directory))) if resume_directory else None
            job = _Job(settings, default_now, None, store, settings.compute_code_hash() if store else None)
            batches = iter(_map_dialogues(dataset, plan, job).iter_batches(batch_size=None, batch_format="pyarrow"))
            stack.enter_context(closing(batches))
            for payload in chain.from_iterable(batch["payload"].to_pylist() for batch in batches):
                if isinstance(items := pickle.loads(payload), ParsingDSTError):
                    raise items
                for item in items:
                    on_turn(item)


@dataclass(frozen=True)
class _ActorPlan:
    actor_count: int
    actor_concurrency: int
    """A fixed share of the limit, which therefore holds without coordination, also when an actor is restarted."""


@dataclass(frozen=True)
class _Job:
    settings: TrackerSettings
    default_now: datetime
    build_block: Callable[[list[list[TrackedTurn]]], Any] | None
    """Converts the turns of some dialogues to an Arrow table. If None, the turns or the error are pickled."""
    store: Any = None
    code_hash: str | None = None


class _TrackingActor:
    def __init__(self, pickled_job: bytes, concurrency: int) -> None:
        self._job: _Job = pickle.loads(pickled_job)
        self._limit = asyncio.Semaphore(concurrency)
        self._track: TrackTurn = self._job.settings.create_turn_function(self._job.store)
        if self._job.store and self._job.code_hash:
            self._track = partial(track_or_reuse_turn, self._track, self._job.store, self._job.code_hash)
        self._fatal_error: ParsingDSTError | None = None
        gc.set_threshold(50_000)

    async def __call__(self, batch: Any) -> Any:
        dialogues = map(pickle.loads, batch["payload"].to_pylist())
        results = await asyncio.gather(*map(self._track_dialogue, dialogues), return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException) and (self._job.build_block or not isinstance(result, ParsingDSTError)):
                raise result
        return self._job.build_block(results) if self._job.build_block else _pickle_block(results)  # type: ignore[arg-type]

    async def _track_dialogue(self, dialogue: Dialogue) -> list[TrackedTurn]:
        items = iter_tracked_turns(self._track_turn, self._job.settings.schema, self._job.default_now, dialogue)
        return [item async for item in items]

    async def _track_turn(self, request: TurnRequest) -> TurnRecord:
        async with self._limit:
            if self._fatal_error:  # such as a rejected API key: make no more calls
                raise self._fatal_error
            try:
                return await self._track(request)
            except ParsingDSTError as error:
                self._fatal_error = error
                raise


class _RemoteStore:
    """A `ResumeStore` in an actor on the driver's machine, so that the cluster needs no shared file system."""

    def __init__(self, directory: Path) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        on_this_node = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        actor_class: Any = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(ResumeStore)
        self._actor = actor_class.options(scheduling_strategy=on_this_node).remote(directory.resolve())

    def get_entry(self, key: str) -> Any:
        return self._call_actor("get_entry", key)

    def add_call(self, call: Any, prefix: Any) -> None:
        self._call_actor("add_call", call, prefix)

    def discard_calls(self, keys: list[str]) -> None:
        self._call_actor("discard_calls", keys)

    def add_turn(self, record: Any) -> None:
        self._actor.add_turn.remote(record)  # not awaited: a lost turn is repeated from cached calls

    def close(self) -> None:
        import ray

        ray.kill(self._actor)

    def _call_actor(self, method_name: str, *arguments: Any) -> Any:
        import ray

        return ray.get(getattr(self._actor, method_name).remote(*arguments))


def _plan_actors(settings: TrackerSettings, workers: int | None, concurrency: int | None) -> _ActorPlan:
    cpu_count = max(1, int(import_extra("ray", "ray").cluster_resources().get("CPU", 1)))
    if workers is not None and workers > cpu_count:
        raise InputError(f"workers must be at most the cluster's {cpu_count} CPUs, got {workers}")
    actor_count, concurrency = settings.plan_workers(cpu_count, workers, concurrency)
    return _ActorPlan(actor_count, concurrency // actor_count)


def _create_dialogue_dataset(dialogues: Iterable[Dialogue], plan: _ActorPlan) -> Any:
    """Put the dialogues into Ray's object store, which spills to disk."""
    ray = import_extra("ray", "ray")
    blocks = batched(dialogues, max(_MIN_BLOCK_SIZE, plan.actor_concurrency), strict=False)
    dataset = ray.data.from_arrow_refs([ray.put(_pickle_block(block)) for block in blocks])
    dataset.context.execution_options.preserve_order = True
    return dataset


def _map_dialogues(dataset: Any, plan: _ActorPlan, job: _Job) -> Any:
    ray = import_extra("ray", "ray")
    try:
        pickled_job = ray.cloudpickle.dumps(job)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"the tracker's arguments cannot be sent to Ray ({error}); give model by name") from None
    compute = ray.data.ActorPoolStrategy(
        size=plan.actor_count,
        max_concurrent_calls_per_actor=_BLOCKS_PER_ACTOR,
        max_tasks_in_flight_per_actor=_BLOCKS_PER_ACTOR,
    )
    return dataset.map_batches(
        _TrackingActor,
        fn_constructor_args=(pickled_job, plan.actor_concurrency),
        batch_size=None,
        batch_format="pyarrow",
        compute=compute,
        num_cpus=1,
    )


def _pickle_block(values: Iterable[object]) -> Any:
    return import_extra("pyarrow").table({"payload": [pickle.dumps(value) for value in values]})


def _build_result_block(
    builder: RowBuilder, metadata_types: dict[str, type], dialogues: list[list[TrackedTurn]]
) -> Any:
    rows = (
        builder.complete_row(row, items[0].metadata, metadata_types)
        for items in dialogues
        for row in builder.iter_rows(items)
    )
    return build_arrow_table(builder.get_columns(metadata_types), rows)
