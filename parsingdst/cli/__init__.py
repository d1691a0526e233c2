"""The command line. Each command imports what is slow only when it runs, so that `--help` is instant."""

import gc
import io
import sys
from collections.abc import Callable

import typer

from parsingdst.cli.chat import run_chat
from parsingdst.cli.compare import compare
from parsingdst.cli.evaluate import evaluate
from parsingdst.cli.graph import draw_graph
from parsingdst.cli.score import score
from parsingdst.cli.terminal import print_error
from parsingdst.cli.track import track
from parsingdst.cli.train import train
from parsingdst.errors import ParsingDSTError

app = typer.Typer(
    help="Track what the user wants in a dialogue, with a reason for every change.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # a traceback's locals could show a key
    rich_markup_mode=None,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "track": track,
    "chat": run_chat,
    "evaluate": evaluate,
    "score": score,
    "compare": compare,
    "train": train,
    "graph": draw_graph,
}
for name, function in _COMMANDS.items():
    app.command(name)(function)


def main() -> None:
    """Run the command line. An expected error prints one line and exits with status 1."""
    gc.set_threshold(50_000)  # at the default threshold, garbage collection takes a seventh of a busy run
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON output must be UTF-8 in any locale
    try:
        app(prog_name="parsingdst")
    except (ParsingDSTError, OSError) as error:
        print_error(str(error))
        sys.exit(1)
