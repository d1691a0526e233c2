"""Validate annotated files: `python -m parsingdst.training.annotated FILE...`."""

from pathlib import Path
from typing import Annotated

import typer

from parsingdst.training.annotated.corpus import read_annotated_file


def validate_files(
    paths: list[Path],
    show_rejected: Annotated[bool, typer.Option(help="Also list the labelled values that the rules reject.")] = False,
) -> None:
    """Print the errors and the counts of each file. The exit status is 1 if there is an error."""
    error_count = 0
    for path in paths:
        annotated_file = read_annotated_file(path)
        error_count += len(annotated_file.errors)
        for error in annotated_file.errors:
            print(error)
        for dialogue_id, (_, replayed) in annotated_file.dialogues.items():
            for rejected in replayed.rejected_values if show_rejected else ():
                print(f"{dialogue_id}: {rejected.slot} = {rejected.value!r} is {rejected.reason}")
        message_count = sum(len(replayed.exchanges) for _, replayed in annotated_file.dialogues.values())
        print(f"{path}: {len(annotated_file.dialogues)} valid dialogues, {message_count} user messages")
    raise typer.Exit(1 if error_count else 0)


if __name__ == "__main__":
    typer.run(validate_files)
