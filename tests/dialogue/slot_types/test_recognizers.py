from collections import Counter
from pathlib import Path
from runpy import run_path

import pytest

BENCHMARK = run_path(str(Path(__file__).parents[3] / "benchmarks/recognizers.py"))


@pytest.mark.parametrize("use_locale", [False, True])
def test_parse_value_is_right_or_refuses_on_recognizers_text(data, use_locale):
    outcomes = Counter(
        (language, result.outcome)
        for language in BENCHMARK["LOCALES"]
        for result in BENCHMARK["score_cases"](data / "recognizers", language, use_locale)
    )
    assert outcomes.total() == 1068
    assert sum(count for (_, outcome), count in outcomes.items() if outcome == "wrong") <= 10
    assert outcomes["en", "right"] >= 300
