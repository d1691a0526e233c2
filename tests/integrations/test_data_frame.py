import asyncio
from datetime import date, datetime

import pandas
import polars
import pyarrow
import pytest

from parsingdst import InputError
from parsingdst.dialogue.readers import ReadOptions
from parsingdst.integrations.data_frame import track_data_frame
from tests.batch.helpers import SCHEMA, AssignmentParser

COLUMNS = {
    "ticket_id": [7, 8, 7],
    "sent_at": [datetime(2026, 3, 1, 10, minute) for minute in (5, 2, 0)],
    "sender": ["Ann", "Bob", "Ann"],
    "message": ["guests=3", "day=tomorrow", "guests=2"],
    "csat": [4.5, None, None],
}
OPTIONS = ReadOptions(user_role="*")


@pytest.mark.parametrize("create_frame", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_track_data_frame_returns_same_kind_of_frame(create_frame):
    frame = create_frame(COLUMNS)
    result = track_data_frame(frame, SCHEMA, AssignmentParser(), read_options=OPTIONS)
    assert type(result) is type(frame)
    assert pyarrow.table(result).select(["id", "order.guests", "order.day", "csat"]).to_pydict() == {
        "id": ["7", "8"],
        "order.guests": [3, None],
        "order.day": [None, date(2026, 3, 2)],
        "csat": [4.5, None],
    }


def test_track_data_frame_reads_index_and_runs_inside_event_loop():
    async def run_cell():
        frame = pandas.DataFrame(COLUMNS).set_index("ticket_id")
        return track_data_frame(frame, SCHEMA, AssignmentParser(), read_options=OPTIONS, per="turn")

    result = asyncio.run(run_cell())
    assert (list(result["id"]), str(result["order.guests"].dtype)) == (["7", "7", "8"], "Int64")


def test_track_data_frame_reads_message_lists():
    frame = pyarrow.table({"messages": [[{"role": "user", "content": "guests=2"}]]}).to_pandas()
    assert list(track_data_frame(frame, SCHEMA, AssignmentParser())["order.guests"]) == [2]


def test_track_data_frame_rejects_other_objects():
    with pytest.raises(InputError, match=r"frame must be .* got Series"):
        track_data_frame(pandas.Series([1]))


def test_track_data_frame_never_merges_dialogues_of_unnamed_index():
    frame = pandas.DataFrame({"role": "user", "text": ["guests=1", "guests=2", "guests=3"]}, index=["a", "a", "b"])
    with pytest.raises(InputError, match="'index_0' may separate dialogues"):
        track_data_frame(frame, SCHEMA, AssignmentParser())
    table = track_data_frame(frame, SCHEMA, AssignmentParser(), read_options=ReadOptions(id_column="index_0"))
    assert list(table["order.guests"]) == [2, 3]
