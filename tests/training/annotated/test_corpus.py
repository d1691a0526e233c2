from pathlib import Path

import pytest
import typer

from parsingdst import InputError
from parsingdst.training.annotated.__main__ import validate_files
from parsingdst.training.annotated.corpus import load_corpus, read_annotated_file

HEADER = "===\ndomains:\n  {}:\n    slots:\n      size: {{type: integer}}\n"
DIALOGUE = "---\nU: [2|size]\n"


def test_load_corpus_splits_the_repository_data_by_schema():
    corpus = load_corpus(Path(__file__).parents[3] / "data/annotated")
    train_names, held_out_names = (
        {next(iter(example.domains)) for example in part} for part in (corpus.train, corpus.held_out)
    )
    assert train_names.isdisjoint(held_out_names)
    assert 0.05 < len(corpus.held_out) / len(corpus.train) < 0.15
    exchange_count = sum(len(dialogue.exchanges) for _, dialogue in corpus.held_out_dialogues)
    assert exchange_count == sum(example.utterance.speaker == "user" for example in corpus.held_out)


@pytest.mark.parametrize(("receipt", "expected"), [("", False), ("A: Done. {done shoes}\n", True)])
def test_read_annotated_file_masks_task_acts_unless_the_file_labels_them(tmp_path, receipt, expected):
    path = tmp_path / "a.txt"
    path.write_text(HEADER.format("shoes") + DIALOGUE + DIALOGUE + receipt)
    _, replayed = read_annotated_file(path).dialogues["a/1/1"]
    assert replayed.examples[0].tasks_known is expected


def test_validate_files_reports_every_error_with_its_location(tmp_path, capsys):
    path = tmp_path / "a.txt"
    path.write_text("===\ndomains: [\n" + DIALOGUE + HEADER.format("shoes") + DIALOGUE + "---\nU: [2|width]\n")
    with pytest.raises(typer.Exit) as exit_info:
        validate_files([path])
    output = capsys.readouterr().out
    assert exit_info.value.exit_code == 1
    assert "a.txt, schema 1: " in output
    assert "a.txt, schema 2, dialogue 2: unknown slot 'width'" in output
    assert "1 valid dialogues" in output


def test_load_corpus_rejects_empty_directory_and_invalid_file(tmp_path):
    with pytest.raises(InputError, match="no annotated"):
        load_corpus(tmp_path)
    (tmp_path / "a.txt").write_text("U: hi")
    with pytest.raises(InputError, match="must start with a '===' line"):
        load_corpus(tmp_path)
