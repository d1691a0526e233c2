import pytest

from parsingdst.evaluation.predictions import Predictions
from parsingdst.evaluation.protocols import load_protocol
from parsingdst.evaluation.report.formatting import build_published_table, format_summary_lines
from parsingdst.evaluation.report.published import DOMAINS
from parsingdst.evaluation.scores import score
from parsingdst.evaluation.turn_comparison import DialoguePrediction, TurnPrediction


def score_turns(settings, parser_names):
    turns = [TurnPrediction(index, {}, {}, parsers=(("user", name),)) for index, name in enumerate(parser_names)]
    slots = [(domain, "name") for domain in DOMAINS]
    return score(Predictions([DialoguePrediction("d", ("hotel",), turns)], slots, settings), load_protocol())


@pytest.mark.parametrize(
    ("settings", "parser_name", "label"),
    [
        ({"pipeline": "default", "model": "embedded"}, "other", "default (supervised)"),
        ({"pipeline": "default", "model": "tuned(0123456789ab)"}, "other", "default (supervised)"),
        ({"pipeline": "default", "model": "m", "cascade": "default"}, "embedded", "cascade (supervised)"),
        ({}, "embedded", "these predictions (supervised)"),
        ({"pipeline": "default", "model": "replay of acts.jsonl(0123456789ab)"}, "other", "default (replayed)"),
        ({"pipeline": "default", "model": "server(0123456789ab)"}, "chat", "default"),
    ],
)
def test_build_published_table_labels_supervised_rows(settings, parser_name, label):
    scores = score_turns(settings, [parser_name])
    *published_titles, _ = sections = build_published_table(scores)
    assert sections["Measured here"][-1].label == label
    assert all("zero-shot" in title for title in published_titles)
    assert ("not zero-shot" in " ".join(format_summary_lines(scores))) == ("supervised" in label)


def test_format_summary_lines_counts_parsers():
    scores = score_turns({}, ["embedded", "chat", "embedded"])
    assert scores.as_json()["parsers"] == {"user": {"chat": 1, "embedded": 2}}
    assert "User messages by parser: chat 1, embedded 2." in format_summary_lines(scores)
