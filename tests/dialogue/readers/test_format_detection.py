import pytest

PAIRS = [(None, "A table, please"), ("When?", "At 7:30")]
TABLE = 'role,content\nuser,"A table, please"\nassistant,When?\nuser,At 7:30\n'
TRANSCRIPT = "user: A table, please\nassistant: When?\nuser: At 7:30\n"


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n\r\n"),
        "Export of 1 March\n,\n" + TABLE + ",\nrole,content\n",
        "sep=;\nSpeaker;Text\nCustomer;A table, please\nAgent;When?\nCUSTOMER;At 7:30",
        "Message\tFrom\nA table, please\thuman\nWhen?\tAI\nAt 7:30\thuman\n",
        "Customer: Acme\n" + TABLE,
        TRANSCRIPT + "assistant: Booked.\n| Type | Value |\n|---|---|",
        TABLE.replace("assistant", "system"),
        TABLE.replace("content\n", "content\nsystem,Be brief.\ntool,{}\n"),
        'id,role,content\n1,user,"A table, please"\n2,bot,When?\n3,user,At 7:30\n',
        TRANSCRIPT,
        "\ufeff" + TRANSCRIPT.replace("\n", "\r\n\r\n"),
        TRANSCRIPT.replace("assistant", "System"),
        "Call log\nDate: 1 March\n\nCUSTOMER : A table, please\nAgent (Sam): When?\nCustomer:\nAt 7:30",
        "**User:** A table, please\n**Assistant**: When?\n**User:** At 7:30",
        "[10:01] user: A table, please\n[10:02] bot: When?\n10:03 AM - user: At 7:30",
        "\x1b[32muser\x1b[0m: A table, please\nassistant: When?\nuser: At 7:30",
    ],
)
def test_read_file_detects_tables_and_transcripts(read_pairs, content):
    assert read_pairs(content) == {"1": PAIRS}


@pytest.mark.parametrize(
    "content",
    [
        "id,role,content\na,user,1\na,user,2\nb,user,3\n",
        "id,role,content\na,user,1\nb,user,3\na,user,2\n",
        "id,role,content\na,user,1\n,user,2\nb,user,3\n",
        "id,Conversation ID,role,content\n1,a,user,1\n2,a,user,2\n3,b,user,3\n",
    ],
)
def test_read_file_groups_rows_by_dialogue(read_pairs, content):
    assert read_pairs(content) == {"a": [(None, "1"), (None, "2")], "b": [(None, "3")]}


def test_read_file_reads_multiline_cells_times_and_states(read_content):
    [dialogue] = read_content('role,content,time,state\r\nuser,"a\r\nb",2027-03-01 10:00,"{""d"": {""s"": 1}}"\r\n')
    [exchange] = dialogue.exchanges
    assert (exchange.user, exchange.now.isoformat(), exchange.gold) == ("a\nb", "2027-03-01T10:00:00", {"d": {"s": 1}})


def test_read_transcript_keeps_multiline_messages_and_times(read_content):
    [dialogue] = read_content(
        "assistant: Two:\n\n1. Elm\n- Guest: 2\nNote: cash only\n[2027-03-01 10:00] user: The first"
    )
    [exchange] = dialogue.exchanges
    assert exchange.system == "Two:\n1. Elm\n- Guest: 2\nNote: cash only"
    assert exchange.now.isoformat() == "2027-03-01T10:00:00"


@pytest.mark.parametrize(
    ("content", "start"),
    [
        ("role,content\nuser,A table, please\n", "log, line 2: more cells than columns"),
        ('role,content\nuser,"a\nb"\nuser,"c\nuser,d\n', "log, line 4: not valid CSV"),
        ("title\nrole,content\n\npilot,a\n", "log, line 4: unknown role 'pilot'"),
        ("role,content,Content\nuser,a,b\n", "log, line 1: there are two columns named 'content'"),
        ("role,words\nuser,a\n", "log, line 1: expected JSON, a CSV header with role and text columns"),
        ("Ann: a\nBob: b\n", "log, line 1: expected JSON"),
        ("user: a\nDr Bob: b\nuser: c\n", "log, line 2: unknown role 'Dr Bob'"),
        (TRANSCRIPT + "asistant: Done\n", "log, line 4: unknown role 'asistant'"),
        ("uesr: Hello\n" + TRANSCRIPT, "log, line 1: unknown role 'uesr'"),
    ],
)
def test_read_dialogues_error_names_location_and_cause(read_error, content, start):
    assert read_error(content).startswith(start)
