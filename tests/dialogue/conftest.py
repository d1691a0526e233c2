import json
import zipfile

import pytest

from parsingdst.dialogue.readers import ReadOptions, read_dialogues
from parsingdst.errors import InputError


def encode_content(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()


@pytest.fixture
def write_file(tmp_path):
    """Write bytes, text, or any other value as JSON."""

    def write_content(content, name="log"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_content(content))
        return path

    return write_content


@pytest.fixture
def write_archive(tmp_path):
    def write_members(members):
        with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, encode_content(content))
        return tmp_path / "all.zip"

    return write_members


@pytest.fixture
def read_content(write_file):
    def read_file(content, name="log", **options):
        return list(read_dialogues(write_file(content, name), options=ReadOptions(**options)))

    return read_file


@pytest.fixture
def read_pairs(read_content):
    """Return the `(system, user)` pairs of each dialogue, by id."""

    def read_file(content, name="log", **options):
        return {
            dialogue.id: [(exchange.system, exchange.user) for exchange in dialogue.exchanges]
            for dialogue in read_content(content, name, **options)
        }

    return read_file


@pytest.fixture
def read_error(read_content, tmp_path):
    """Return the message with which the content is rejected."""

    def read_file(content, name="log", **options):
        with pytest.raises(InputError) as caught:
            read_content(content, name, **options)
        assert str(caught.value).isprintable()
        return str(caught.value).removeprefix(f"{tmp_path}/")

    return read_file
