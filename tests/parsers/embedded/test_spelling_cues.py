import pytest

from parsingdst.dialogue.turn import OfferOption
from parsingdst.parsers.embedded.spelling_cues import compute_choice_odds, favor_named_option

OPTIONS = [
    OfferOption(slots={"room": room, "time": time}, said=room)
    for room, time in (("Harbour Suite 2", "10:00"), ("Garden Suite", "13:30"))
]


@pytest.mark.parametrize(
    ("text", "choices", "expected"),
    [
        ("Tues", ["Tuesday", "Thursday"], ["Tuesday"]),
        ("Friday", ["Thu", "Fri"], ["Fri"]),
        ("small", ["S", "M", "XS"], ["S"]),
        ("some old carpets", ["carpet", "old_furniture"], ["carpet"]),
        ("every other week", ["weekly", "fortnightly"], []),
        ("no leak", ["leak", "noise"], []),
    ],
)
def test_compute_choice_odds_favors_a_spelled_choice(text, choices, expected):
    odds = compute_choice_odds(text, choices)
    assert [choice for choice, value in zip(choices, odds, strict=True) if value > 1] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("harbour 2 please", [1]), ("1:30", [2]), ("the suite", []), ("2", []), ("not the garden", []), ("Garden?", [])],
)
def test_favor_named_option_raises_only_an_option_that_is_named_without_reservation(text, expected):
    scores = favor_named_option({1: 0.4, 2: 0.4}, text, OPTIONS)
    assert [number for number, score in scores.items() if score > 0.4] == expected
