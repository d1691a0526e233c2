import pytest

from parsingdst.dialogue.schema import Slot
from parsingdst.parsers.embedded.modifier_cues import find_modifier_cue


@pytest.mark.parametrize(
    ("text", "is_range", "expected"),
    [
        ("under $[50]", True, "max"),
        ("don't want to go over [50]", True, "max"),
        ("no earlier than [10am]", True, "min"),
        ("not until [10am]", True, "min"),
        ("raise my cap by [15]", True, "up"),
        ("pick it up by [5]", True, "max"),
        ("between [6] and 8", True, "min"),
        ("between 6 and [8]", True, "max"),
        ("[80] to 160 acres", True, "min"),
        ("80 to [160] acres", True, "max"),
        ("[3] or more", True, "min"),
        ("change it to [4]", True, None),
        ("under [50]", False, None),
        ("[two] more please", False, "up"),
        ("[an hour] earlier", False, "down"),
        ("reduce it by [10]", False, "down"),
        ("[3] or more", False, None),
    ],
)
def test_find_modifier_cue_reads_the_words_around_a_value(text, is_range, expected):
    offsets = text.index("["), text.index("]") - 1
    plain_text = text.replace("[", "").replace("]", "")
    assert find_modifier_cue(plain_text, offsets, Slot(type="number", range=is_range), has_value=True) == expected
