import json

import pytest

from parsingdst import InputError
from parsingdst.evaluation.protocols import load_protocol

NAME = ("hotel", "name")


def is_match(protocol, predicted, gold):
    return protocol.normalize_prediction({NAME: predicted})[NAME] in protocol.normalize_gold({NAME: gold})[NAME]


@pytest.mark.parametrize(
    ("predicted", "gold"),
    [
        ("The Elm Guest House", "elm"),
        ("elm guesthouse", "Elm hotel"),
        ("guesthouse", "guest house"),
        ("King's College", "kings college"),
        ("Café Ñ", "café ñ"),
        (True, "yes"),
        (4, "4"),
        (90.0, 90),
        (0.1 + 0.2, 0.3),
        (1200, "1,200"),
        (-18, "\N{MINUS SIGN}18"),
        ("AB-123", "ab 123"),
        ("Ann@Example.com", "ann@example.com"),
        ({"min": 3, "max": 5.0}, {"max": 5, "min": 3}),
        ({"min": 3, "max": 3}, 3),
        (["Ham", "olives"], ["olives", "ham"]),
        ("oak", "elm|oak"),
    ],
)
def test_clean_protocol_ignores_formatting(predicted, gold):
    assert is_match(load_protocol("clean"), predicted, gold)


@pytest.mark.parametrize(
    ("predicted", "gold"),
    [
        ("hotel", "guest house"),
        ("the museum", "the cinema"),
        ("elm museum hotel", "elm"),
        ("9:30", "930"),
        ("center", "centre"),
        ("theo", "o"),
        ("東京", "大阪"),
        (False, 0),
        (["ham"], ["ham", "olives"]),
    ],
)
def test_clean_protocol_distinguishes_values(predicted, gold):
    assert not is_match(load_protocol("clean"), predicted, gold)


def test_exact_protocol_compares_strings():
    exact = load_protocol("exact")
    assert is_match(exact, 4, "4") and is_match(exact, "oak", "elm|oak")
    assert not is_match(exact, "Elm", "elm")


def test_load_protocol_rejects_invalid_arguments(tmp_path):
    (path := tmp_path / "ontology.json").write_text(json.dumps(["hotel-area"]))
    for arguments, message in [
        (("fuzzy",), "unknown protocol"),
        (("paper",), "needs --ontology"),
        (("clean", path), "only by --protocol paper"),
        (("paper", path), "ontology.json: not an ontology"),
    ]:
        with pytest.raises(InputError, match=message):
            load_protocol(*arguments)


@pytest.mark.parametrize("protocol_name", ["clean", "exact"])
@pytest.mark.parametrize(
    ("predicted", "gold"),
    [
        (18, -18),
        (15, 1.5),
        ("18", "-18"),
        ("18", "\N{MINUS SIGN}18"),
        ("15 kg", "1.5 kg"),
        ("15", "1,5"),
        ("5", ".5"),
        ([1, 25], [1, 2.5]),
        ("2027-11-2", "2027-1-12"),
        ("ann.lee@example.com", "annlee@example.com"),
        ("+447700900123", "447700900123"),
        ("C#", "C++"),
        ("A+", "A-"),
        ("???", "!!!"),
        ({"min": 3}, {"max": 3}),
        ({"min": 3}, 3),
        ({"min": 1, "max": 25}, {"min": 12, "max": 5}),
        ({"min": -5, "max": 5}, {"min": 5, "max": 5}),
    ],
)
def test_protocol_compares_typed_values_as_typed(protocol_name, predicted, gold):
    protocol = load_protocol(protocol_name)
    assert not is_match(protocol, predicted, gold)
    assert is_match(protocol, predicted, predicted) and is_match(protocol, gold, gold)
