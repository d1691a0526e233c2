import json
from datetime import datetime, time

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from parsingdst.dialogue.readers import ReadOptions, iter_dialogues, read_dialogues
from parsingdst.errors import InputError

TWO_DIALOGUES = "a,user,A room\na,agent,When?\na,user,Monday\nb,user,A taxi\nb,agent,Where to?\n"
EXPECTED = {"a": [(None, "A room"), ("When?", "Monday")], "b": [(None, "A taxi")]}


def write_workbook(path, sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return path


@pytest.mark.parametrize("name", ["Ticket ID", "case_id", "callId", "Case Number", "ticket", "Zendesk Ticket ID", "id"])
def test_read_message_table_groups_by_known_id_column(read_pairs, name):
    assert read_pairs(f"{name},role,content\n{TWO_DIALOGUES}") == EXPECTED


@pytest.mark.parametrize("name", ["Vorgang", "customer_id", "phone", "statement_id", "parent_id", "comment_thread"])
def test_read_message_table_rejects_column_that_may_separate_dialogues(read_pairs, read_error, name):
    content = f"{name},role,content\n{TWO_DIALOGUES}"
    assert f"the column '{name}' may separate dialogues" in read_error(content)
    assert read_pairs(content, id_column=name) == EXPECTED
    assert list(read_pairs(content, id_column="none")) == ["1"]


@pytest.mark.parametrize(
    "content",
    [
        "turn,role,content\n1,user,a\n2,agent,b\n1,user,c\n",
        "id,role,content\n1,user,a\n2,agent,b\n1,user,c\n2,agent,d\n",
        "ref,role,content\nx,agent,a\n,user,b\ny,agent,c\n,user,d\n",
        "session_id,customer_id,role,content\n1,x,user,a\n1,x,agent,b\n1,y,user,c\n",
        "id,user,assistant\n1,a,b\n2,c,d\n",
    ],
)
def test_read_message_table_never_merges_customers_silently(read_error, content):
    assert "--id-column" in read_error(content)


def test_read_message_table_accepts_compound_id(read_pairs):
    content = "session_id,customer_id,role,content\n1,x,user,a\n1,y,user,b\n"
    assert list(read_pairs(content, id_column=["customer_id", "session_id"])) == ["x/1", "y/1"]


def test_read_message_table_ignores_message_attributes(read_pairs):
    content = ",message_id,sentiment,role,content\n0,m1,good,user,a\n1,m2,,agent,b\n2,m3,bad,user,c\n"
    assert read_pairs(content) == {"1": [(None, "a"), ("b", "c")]}


def test_read_message_table_keeps_per_dialogue_columns(read_content):
    content = "chat_id,seq,role,content,CSAT,mood\na,1,user,x,,up\na,2,agent,y,4,down\nb,1,user,z,,up\n"
    assert [dialogue.metadata for dialogue in read_content(content)] == [{"CSAT": "4"}, {"CSAT": None}]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("timestamp", ["2027-03-01T10:02", "2027-03-01T10:01", "2027-03-01T10:00"]),
        ("timestamp", ["2027-03-01T10:01", "2027-03-01T10:00", "2027-03-01T10:00"]),
        ("Sent (UTC)", ["1803895200.3", "1803895200.2", "1803895200.1"]),
        ("time", ["00:01", "23:59", "23:58"]),
        ("turn", [3, 2, 1]),
    ],
)
def test_read_message_table_reverses_newest_first_export(read_pairs, column, values):
    content = f"{column},role,content\n{{}},user,Monday\n{{}},agent,When?\n{{}},user,A room\n".format(*values)
    assert read_pairs(content) == {"1": EXPECTED["a"]}
    assert read_pairs(content, message_order="oldest-first")["1"][0] == (None, "Monday")


def test_read_message_table_orders_tied_times_like_other_dialogues(read_pairs):
    rows = [("a", "10:00", "2"), ("a", "10:00", "1"), ("b", "09:05", "2"), ("b", "09:00", "1")]
    content = "id,time,role,content\n" + "".join("{},2027-03-01 {},user,{}\n".format(*row) for row in rows)
    assert read_pairs(content) == dict.fromkeys("ab", [(None, "1"), (None, "2")])  # noqa: RUF024


def test_read_message_table_reverses_on_request(read_pairs):
    content = "user,assistant\nMonday,Done\nA room,When?\n"
    assert read_pairs(content, message_order="newest-first") == {"1": EXPECTED["a"]}


def test_read_message_table_resolves_date_order(read_content, read_error):
    content = "id,date,role,content\na,3/4/2027,user,x\n"
    assert "pass --date-order" in read_error(content)
    assert read_content(content, date_order="day-first")[0].exchanges[0].now == datetime(2027, 4, 3)
    assert read_content(content + "b,3/21/2027,user,y\n")[0].exchanges[0].now == datetime(2027, 3, 4)
    assert "pass --date-order" in read_error(content + "b,3/21/2027,user,y\nc,21/3/2027,user,z\n")
    assert "is not day-first" in read_error(content + "b,3/21/2027,user,y\n", date_order="day-first")


def test_read_message_table_rejects_unknown_time_column(read_content, read_error):
    content = "Zeit,role,content\n2027-03-01 10:00,user,x\n"
    assert "pass --time-column 'Zeit', or --time-column none" in read_error(content)
    assert read_content(content, time_column="zeit")[0].exchanges[0].now == datetime(2027, 3, 1, 10)
    assert read_error(content, time_column="Uhr") == "log: --time-column is 'Uhr', but there is no such column"


def test_read_message_table_takes_missing_time_from_previous_message(read_content):
    [dialogue] = read_content("time,role,content\n2027-03-01 10:00,agent,Hi\n,user,Tomorrow\n")
    assert dialogue.exchanges[0].now == datetime(2027, 3, 1, 10)


@pytest.mark.parametrize(
    "options",
    [
        {"user_role": ["ann", "Bob"]},
        {"assistant_role": "Sam", "user_role": "*"},
        {"assistant_role": "S*", "user_role": ["A??", "bob"]},
    ],
)
def test_read_message_table_maps_named_senders(read_pairs, read_error, options):
    content = "Nr;Wer;Was\na;Ann;A room\na;Sam;When?\na;Ann;Monday\nb;Bob;A taxi\n"
    columns = {"id_column": "Nr", "role_column": "Wer", "text_column": "Was"}
    assert "--role-column and --text-column" in read_error(content, "log.csv")
    assert "line 2: unknown role 'Ann'; name it with --user-role" in read_error(content, **columns)
    assert "line 5: unknown role 'Bob'" in read_error(content, **columns, user_role="Ann")
    assert read_pairs(content, **columns, **options) == EXPECTED


@pytest.mark.parametrize("header", ["user,assistant", "Prompt,Response", "customer_message,bot_reply"])
def test_read_message_table_reads_message_and_reply_columns(read_pairs, header):
    assert read_pairs(f"session_id,{header}\na,A room,When?\nb,A taxi,\na,Monday,Done\n") == EXPECTED


@pytest.mark.parametrize(
    "bad_row",
    ["c,note,internal", "c,user,one, two", 'c,user,"unclosed', "c,,text", "c,user," + "x" * 200_000],
    ids=lambda row: row[:15],
)
def test_iter_dialogues_confines_bad_row_to_its_dialogue(write_file, bad_row):
    path = write_file(f"chat_id,role,content\nc,user,Hello\n{bad_row}\n{TWO_DIALOGUES}")
    invalid, *valid = iter_dialogues(path)
    assert (invalid.id, invalid.exchanges) == ("c", ())
    assert invalid.error.startswith(f"{path}, line 3: ")
    assert [(dialogue.id, len(dialogue.exchanges)) for dialogue in valid] == [("a", 2), ("b", 1)]


def test_iter_dialogues_finds_id_after_surplus_cells(write_file):
    dialogues = iter_dialogues(write_file("role,content,chat_id\nuser,x,a\nuser,y,b\nuser,one, two,a\n"))
    assert [(dialogue.id, bool(dialogue.error)) for dialogue in dialogues] == [("a", True), ("b", False)]


def test_read_dialogues_reports_truncated_first_line_to_on_error(write_file):
    rows = [json.dumps({"case_id": name, "role": "user", "text": "Hello"}) for name in "aba"]
    errors = []
    dialogues = read_dialogues(write_file("\n".join([rows[0][:-9], *rows[1:]])), on_error=errors.append)
    assert [dialogue.id for dialogue in dialogues] == ["b"]
    assert ["line 1, column" in str(error) for error in errors] == [True]


def test_read_dialogues_reads_parquet_messages_and_dialogues(tmp_path):
    messages = [{"role": "user", "content": "A room"}]
    for rows in ([{"ticket_id": 7, "csat": 4.5} | messages[0]], [{"id": 7, "csat": 4.5, "messages": messages}]):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "log.parquet")
        [dialogue] = read_dialogues(tmp_path / "log.parquet")
        assert (dialogue.id, dialogue.metadata, dialogue.exchanges[0].user) == ("7", {"csat": 4.5}, "A room")


def test_read_dialogues_reads_typed_xlsx_cells(tmp_path):
    rows = [["Export"], [], ["Ticket", "Date", "Time", "Sender", "Message"]]
    rows += [[101, datetime(2027, 3, 1), time(9, 30), "Customer", text] for text in (4, "a\rb")]
    [dialogue] = read_dialogues(write_workbook(tmp_path / "log.xlsx", {"Notes": [["none"]], "Chats": rows}))
    assert (dialogue.id, [exchange.user for exchange in dialogue.exchanges]) == ("101", ["4", "a\rb"])
    assert dialogue.exchanges[0].now == datetime(2027, 3, 1, 9, 30)


def test_read_dialogues_requires_sheet_when_several_have_messages(tmp_path):
    path = write_workbook(tmp_path / "log.xlsx", {name: [["role", "text"], ["user", name]] for name in ("May", "June")})
    with pytest.raises(InputError, match="both 'May' and 'June' have messages; choose one with --sheet"):
        list(read_dialogues(path))
    assert next(read_dialogues(path, options=ReadOptions(sheet="June"))).exchanges[0].user == "June"


@pytest.mark.parametrize("options", [{"format": "pdf"}, {"delimiter": "::"}, {"date_order": "dmy"}])
def test_read_options_rejects_invalid_value(options):
    [(name, value)] = options.items()
    with pytest.raises(InputError, match=f"{name} must be .* got '{value}'"):
        ReadOptions(**options)


def test_read_message_table_rejects_user_row_without_id(read_error):
    assert read_error(f"chat_id,role,text\n{TWO_DIALOGUES},user,Mine\n").startswith("log, line 7: the row has no id")


def test_read_message_table_does_not_read_names_as_messages(read_pairs, read_error):
    assert read_pairs("user,question,answer\nAnn,A room,When?\n") == {"1": [(None, "A room")]}
    assert "--user-column" in read_error("customer,agent,notes\nAnn,Sam,A room\n", "log.csv")


def test_read_message_table_reads_spreadsheet_serial_time(read_content):
    [dialogue] = read_content("timestamp,role,text\n46447.4166666667,user,x\n")
    assert dialogue.exchanges[0].now == datetime(2027, 3, 1, 10)


@pytest.mark.parametrize(
    "content",
    [
        "Tag,time,role,text\n2027-03-01,10:00,user,a\n",
        "chat,created_at,Tag,role,text\n1,2027-03-01,2027-03-05 10:01,user,b\n1,2027-03-01,2027-03-05 10:00,user,a\n",
    ],
)
def test_read_message_table_rejects_unknown_column_that_dates_messages_better(read_error, content):
    assert "pass --time-column 'Tag'" in read_error(content)


@pytest.mark.parametrize("key", ["messages", "data"])
def test_read_message_table_groups_wrapped_json_rows(read_pairs, key):
    rows = [{"ticket_id": name, "role": "user", "text": name} for name in "ab"]
    assert read_pairs({key: rows}) == {"a": [(None, "a")], "b": [(None, "b")]}
