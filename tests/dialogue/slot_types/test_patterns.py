import pytest

from parsingdst.dialogue.slot_types import compile_pattern

ZOD_EMAIL = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$"


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"^([A-Za-z]+ ?)+$", "Christopher Alexander", "Christopher Alexander Montgomery-Smith"),
        (r"^\p{L}+$", "Zoë", "Zoë2"),
        (r"a|b", "b", "ab"),
        (r"(?i)[a-z]{2}\d", "AB1", "AB1\n"),
        (r"(?x) \d+ # digits", "12", "1 2"),
        (r"\A\d{,2}\Z", "12", "123"),
        (r"^[\w-.]+$", "a-b.c", "a b"),
        (r"^[^]{2}$", "a\n", "a"),
        (r"^\/{id}\u00e9[[&]$", "/{id}é[", "/idé["),
        (r"^(?<year>\d{4})\cI$", "2027\t", "2027"),
        (r"^(?=.*\d)(?=.*[A-Z]).{4,}$", "Ab12", "ab12"),
        (ZOD_EMAIL, "jo.lee@example.com", "jo..lee@example.com"),
        (r".+", "a", "\ud800"),
    ],
)
def test_compile_pattern_matches_whole_values(pattern, matching, other):
    assert compile_pattern(pattern).matches_text(matching)
    assert not compile_pattern(pattern).matches_text(other)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (r"(a)\1", "backreferences"),
        (r"a(?!b).", "look-around"),
        ("(a", "unclosed"),
        ("a)(b", "unopened"),
        ("[a", "unclosed"),
    ],
)
def test_compile_pattern_names_the_pattern_and_the_cause(pattern, cause):
    with pytest.raises(ValueError, match=f"^pattern .* is not a regular expression.*{cause}"):
        compile_pattern(pattern)
