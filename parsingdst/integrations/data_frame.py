"""Tracks the dialogues in a pandas or Polars data frame, or in an Arrow table."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Unpack

from parsingdst.batch.local_run import LocalRun
from parsingdst.batch.result_table import MetadataColumns, ResultTable, RowBuilder, RowUnit
from parsingdst.batch.settings import TrackerSettings
from parsingdst.dialogue.readers import ReadOptions, iter_record_dialogues
from parsingdst.dialogue.schema import SchemaSource
from parsingdst.errors import InputError
from parsingdst.file_io.binary_tables import import_extra
from parsingdst.file_io.table_writers import build_arrow_table
from parsingdst.graph.tracker import TrackerOptions
from parsingdst.parsers.choice import ModelSource

_CHUNK_SIZE = 4096


def track_data_frame[Frame](
    frame: Frame,
    schema: SchemaSource = "multiwoz",
    model: ModelSource = None,
    *,
    per: RowUnit = "dialogue",
    read_options: ReadOptions | None = None,
    now: datetime | None = None,
    workers: int | None = None,
    concurrency: int | None = None,
    **tracker_options: Unpack[TrackerOptions],
) -> Frame:
    """Return the table that `track --out` writes, as a frame of the same library as `frame`.

    Args:
        frame: A pandas or Polars `DataFrame`, or an Arrow `Table`, with a message or a dialogue on each row.
        schema: As for `Tracker`.
        model: As for `Tracker`. An object that cannot be pickled, such as a chat model, runs in this process only.
        per: "dialogue" for one row with each dialogue's final state, or "turn" for one row for each user message.
        read_options: The columns and roles, where the defaults do not apply.
        now: The time of messages that have no timestamp. Defaults to the current time.
        workers: The number of processes. By default one for each core, or one for a small frame.
        concurrency: The limit on concurrent model calls over all processes. The default is 8 for a chat model.
        tracker_options: The other keywords of `Tracker`.

    Raises:
        InputError: The frame as a whole cannot be read. An invalid dialogue instead gets a row with its `error`.
        ModelError: No model call can succeed.
    """
    libraries = {base.__module__.partition(".")[0] for base in type(frame).__mro__}
    library = next((name for name in ("pandas", "polars", "pyarrow") if name in libraries), None)
    if library is None or not hasattr(frame, "shape") or len(frame.shape) != 2:
        raise InputError(f"frame must be a pandas or Polars DataFrame or an Arrow Table, got {type(frame).__name__}")
    pyarrow = import_extra("pyarrow")
    settings = TrackerSettings.from_arguments(schema, model, **tracker_options)
    table = ResultTable(RowBuilder(settings.schema, per), MetadataColumns(), [])
    dialogues = iter_record_dialogues(_iter_rows(frame, library), "the data frame", read_options)
    with LocalRun(dialogues, workers, concurrency) as run:
        run.track_dialogues(settings, table.add_turn, now or datetime.now().astimezone())
    result = build_arrow_table(table.get_columns(), table.iter_rows())
    if library == "pandas":  # NumPy's types would turn an integer column with a missing value into floats
        pandas = import_extra("pandas")
        nullable_types = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
        result = result.to_pandas(types_mapper=nullable_types.get)
    elif library == "polars":
        result = import_extra("polars").from_arrow(result)
    return result  # type: ignore[no-any-return]


def _iter_rows(frame: Any, library: str) -> Iterator[dict[str, Any]]:
    if library == "polars":
        yield from frame.fill_nan(None).iter_rows(named=True)
    elif library == "pyarrow":
        for batch in frame.to_batches(_CHUNK_SIZE):
            yield from batch.to_pylist()
    else:
        # An unnamed index level that repeats its values may identify the dialogues, as after `concat(keys=...)`.
        names = [
            f"index_{level}" if name is None and frame.index.get_level_values(level).has_duplicates else name
            for level, name in enumerate(frame.index.names)
        ]
        frame = frame.set_axis(frame.index.set_names(names))
        index_names = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(index_names) if index_names else frame
        if frame.columns.has_duplicates:
            raise InputError(f"frame has two columns named {frame.columns[frame.columns.duplicated()][0]!r}")
        for start in range(0, len(frame), _CHUNK_SIZE):
            chunk = frame.iloc[start : start + _CHUNK_SIZE].astype(object)
            for row in chunk.where(chunk.notna(), None).to_dict("records"):
                # A list column that was read from Parquet contains NumPy arrays.
                yield {str(name): cell.tolist() if hasattr(cell, "tolist") else cell for name, cell in row.items()}
