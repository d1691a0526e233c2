"""Score the date, time and number parsers on the cases of Microsoft's Recognizers-Text.

    python benchmarks/recognizers.py DIRECTORY [--locale] [--half even|odd] [--list wrong|refused]

DIRECTORY has en.jsonl, es.jsonl, fr.jsonl and de.jsonl. Each line has `type`, `text`, `now` and `expected`, the list of
acceptable values.
"""

import argparse
import json
import math
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from parsingdst.dialogue.schema import Slot
from parsingdst.dialogue.slot_types import InvalidValueError, ValueContext, parse_value

LOCALES = {"en": "en-US", "es": "es-ES", "fr": "fr-FR", "de": "de-DE"}
HALVES = {"even": slice(0, None, 2), "odd": slice(1, None, 2), None: slice(None)}


class CaseResult(NamedTuple):
    outcome: str  # "right", "refused" or "wrong"
    case: dict[str, Any]
    actual: object


def score_cases(
    directory: Path, language: str, use_locale: bool = False, half: str | None = None
) -> Iterator[CaseResult]:
    """Yield the result of each case of `language`. `half` selects the lines with an even or odd index."""
    for line in (directory / f"{language}.jsonl").read_text(encoding="utf-8").splitlines()[HALVES[half]]:
        case = json.loads(line)
        now = datetime.fromisoformat(case.get("now") or "2016-11-07")
        context = ValueContext(now, LOCALES[language] if use_locale else None, user_text=case["text"])
        try:
            actual = parse_value(Slot(type=case["type"]), case["text"], context)
        except InvalidValueError as error:
            yield CaseResult("refused", case, str(error))
        else:
            is_right = any(is_equal(actual, expected) for expected in case["expected"])
            yield CaseResult("right" if is_right else "wrong", case, actual)


def is_equal(actual: Any, expected: Any) -> bool:
    """Compare numbers to the 15 digits that the cases give."""
    return actual == expected if isinstance(actual, str) else math.isclose(actual, float(expected), rel_tol=1e-13)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--locale", action="store_true", help="give each language's locale to the parsers")
    parser.add_argument("--half", choices=["even", "odd"], help="score only the lines with such an index")
    parser.add_argument("--list", choices=["wrong", "refused"], help="print the cases with this outcome")
    arguments = parser.parse_args()
    for language in LOCALES:
        start = time.process_time()
        results = list(score_cases(arguments.directory, language, arguments.locale, arguments.half))
        microseconds = (time.process_time() - start) / len(results) * 1e6
        counts = Counter(result.outcome for result in results)
        outcomes = ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("right", "refused", "wrong"))
        print(f"{language}: {len(results)} cases, {outcomes}; {microseconds:.0f} µs of CPU time a case")
        for outcome, case, actual in results:
            if outcome == arguments.list:
                print(f"  {case['text']!r}: {actual}; expected {case['expected']}")


if __name__ == "__main__":
    main()
