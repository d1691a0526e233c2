"""Terminal output, with control characters in user text escaped."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from rich.console import Console

# Control characters except tab and newline, direction overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_control_characters(text: object) -> str:
    """Return `text` with control characters as JSON escapes, so that a terminal does not interpret them."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", str(text))


def get_console(stderr: bool = False) -> Console:
    """Return the console of a stream. It interprets no markup or emoji codes."""
    return _create_console(stderr)  # `cache` would treat `f(True)` and `f(stderr=True)` as different calls


@cache
def _create_console(stderr: bool) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_json(value: Any, stream: TextIO | None = None) -> None:
    """Write `value` as one line in one call, so that an interrupted run leaves no partial line."""
    stream = stream or sys.stdout
    stream.write(escape_control_characters(json.dumps(value, ensure_ascii=False)) + "\n")
    stream.flush()


def print_error(message: str) -> None:
    print(f"parsingdst: {escape_control_characters(' '.join(message.split()))}", file=sys.stderr)


@contextmanager
def show_progress(unit: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each `unit`. The count is shown only if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    count_column = TextColumn("{task.completed}" + (f"/{total}" if total else "") + f" {unit}")
    # On a shared terminal, results must print above the bar. Results for a pipe must bypass the bar's console.
    is_shared = sys.stdout.isatty()
    console = get_console(stderr=not is_shared)
    with Progress(
        BarColumn(), count_column, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=is_shared
    ) as bar:
        task = bar.add_task(unit, total=total)
        yield lambda: bar.advance(task)
