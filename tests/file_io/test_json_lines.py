import pytest

from parsingdst.file_io.json_lines import Journal, replace_atomically, write_atomically


def test_replace_atomically_keeps_old_content_after_error(tmp_path):
    write_atomically(tmp_path / "out.txt", "old")
    with pytest.raises(OSError, match="disk full"), replace_atomically(tmp_path / "out.txt") as temporary_path:
        temporary_path.write_text("partial")
        raise OSError("disk full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "old")]


def test_journal_recovers_from_incomplete_last_line(tmp_path):
    journal = Journal(tmp_path / "journal.jsonl")
    journal.path.write_text('{"a":1}\n{"b":')
    assert list(journal.read_records()) == list(journal.recover_records()) == [{"a": 1}]
    journal.append_record({"c": "\ud83d"})
    assert list(journal.read_records()) == [{"a": 1}, {"c": "\ud83d"}]
