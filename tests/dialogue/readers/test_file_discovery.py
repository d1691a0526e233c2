import bz2
import gzip
import io
import lzma
import sys

import pytest

from parsingdst.dialogue.readers import read_dialogues
from parsingdst.errors import InputError
from parsingdst.file_io import text

LOG = b'{"id": "a", "messages": [{"role": "user", "content": "Hello"}]}\n'


def read_ids(path, **options):
    return [dialogue.id for dialogue in read_dialogues(path, **options)]


@pytest.mark.parametrize(("module", "suffix"), [(gzip, "gz"), (bz2, "bz2"), (lzma, "XZ")])
def test_read_dialogues_decompresses_by_suffix(write_file, module, suffix):
    assert read_ids(write_file(module.compress(LOG), f"log.jsonl.{suffix}")) == ["a"]


def test_read_dialogues_leaves_standard_input_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LOG)))
    assert read_ids("-") == ["a"]
    assert not sys.stdin.closed


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_read_dialogues_decodes_with_explicit_encoding(read_pairs, read_error, encoding):
    content = "user: Café".encode(encoding)
    assert read_error(content).startswith("log: not UTF-8 text; name its encoding with --encoding")
    assert read_pairs(content, encoding=encoding) == {"1": [(None, "Café")]}
    assert read_error(content, encoding="klingon") == "unknown encoding 'klingon'"


def test_read_dialogues_skips_byte_order_marks_of_concatenated_files(write_file):
    assert read_ids(write_file((b"\xef\xbb\xbf" + LOG) * 2)) == ["a", "a#2"]


def test_select_files_sorts_by_name(write_file, write_archive):
    members = {"logs/b.txt": "user: Hi", "logs/a.jsonl": LOG, "logs/README.txt": "Logs", "logs/.hidden.json": "x"}
    paths = [write_file(content, name) for name, content in members.items()]
    assert (
        read_ids(paths[0].parent) == read_ids(write_archive(members | {"__MACOSX/logs/._a.jsonl": "x"})) == ["a", "2"]
    )


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        (gzip.compress(LOG, mtime=0)[:-12], "log.gz", "damaged or truncated"),
        (b"PK\x03\x04 and no more", "log.zip", "damaged or truncated"),
        (LOG, "log.xlsx", "not a valid xlsx file"),
        (LOG, "log.parquet", "not a valid Parquet file"),
    ],
)
def test_read_dialogues_rejects_damaged_files(read_error, content, name, expected):
    assert read_error(content, name).startswith(f"{name}: {expected}")


def test_select_files_rejects_paths_without_dialogues(tmp_path, write_archive):
    with pytest.raises(InputError, match="absent: No such file"):
        read_ids(tmp_path / "absent")
    with pytest.raises(InputError, match=r"has no \.json"):
        read_ids(tmp_path)
    with pytest.raises(InputError, match="has no"):
        read_ids(write_archive({"//a.json": LOG}))


def test_read_dialogues_enforces_size_limits(monkeypatch, write_file, write_archive, read_error):
    monkeypatch.setattr(text, "MAX_BYTES", 2**20)
    blank = b"\n" * (2**20 + 1)
    assert read_error(gzip.compress(LOG + blank), "log.gz") == "log.gz: decompresses to more than the limit of 1 MB"
    assert read_error(b"[" + blank) == read_error(b"a" * len(blank)) == "log: larger than the limit of 1 MB"
    with pytest.raises(InputError, match="decompresses to more than"):
        read_ids(write_archive({"a.json": blank[: 2**19], "b.json": blank[2**19 :]}))
    assert read_ids(write_file(LOG + b"".join([b" " * 2**19 + b"\n"] * 3))) == [
        "a"
    ]  # plain lines have no limit in total
