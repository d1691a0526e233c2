import pytest

from parsingdst.errors import InputError
from parsingdst.file_io import yaml_loader
from parsingdst.file_io.yaml_loader import read_document

ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.fixture
def read_content(tmp_path):
    def write_and_read(content, name="s.yaml"):
        (tmp_path / name).write_text(content)
        return read_document(tmp_path / name)

    return write_and_read


def test_read_document_keeps_yaml_scalars_as_strings(read_content):
    words = ["yes", "No", "off", "12:30", "007", "1.50", "null", "2027-03-01"]
    assert read_content(f"a: [{', '.join(words)}]\nb: null\nc:\nd: 'null'") == {
        "a": words,
        "b": None,
        "c": None,
        "d": "null",
    }


def test_read_document_supports_anchors_and_merge_keys(read_content):
    document = read_content("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: &a 4\ne: *a")
    assert (document["c"], document["e"]) == ({"x": "3", "y": "1", "z": "2"}, "4")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("s.yaml", "a: 1\na: 2", "line 2: the key 'a' is given twice"),
        ("s.json", '{"a": 1, "a": 2}', "the key 'a' is given twice"),
        ("s.yaml", "domains:\n\torder: {}", "line 2: not valid YAML .*not tabs"),
        ("s.yaml", "name: \x00", "control character"),
        ("s.yaml", "a: 1\n---\nb: 1", "line 3: a second YAML document"),
        ("s.yaml", "name: {{x}}", "a key must be text"),
        ("s.yaml", "name: !include x", "unknown tag '!include'"),
        ("s.yaml", "domains: &a [*a]", "the alias 'a' is undefined or recursive"),
        ("s.yaml", "<<: x", "only mappings can be merged"),
        ("s.yaml", ALIAS_BOMB, "more than 1,000,000 items"),
        ("s.yaml", "[" * 40 + "]" * 40, "nested more than 32 deep"),
        ("s.yaml", "[" * 100_000, "nest"),
        ("s.json", "[" * 100_000, "nested too deeply"),
        ("s.json", " ", "is empty"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_read_document_error_names_file_and_cause(read_content, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_content(content, name)


def test_read_document_rejects_file_above_size_limit(read_content, monkeypatch):
    monkeypatch.setattr(yaml_loader, "MAX_FILE_LENGTH", 2**20)
    with pytest.raises(InputError, match="larger than the limit of 1 MB"):
        read_content("#" * 2**21)
