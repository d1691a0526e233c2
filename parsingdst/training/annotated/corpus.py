"""Read annotated files, and split their schemas into a training part and a held-out part."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from parsingdst.dialogue.readers import Dialogue
from parsingdst.dialogue.schema import Schema
from parsingdst.errors import InputError
from parsingdst.file_io.text import read_text
from parsingdst.training.annotated.replay import ReplayedDialogue, replay_dialogue
from parsingdst.training.annotated.syntax import parse_dialogue
from parsingdst.training.examples import Example

HELD_OUT_PERCENT = 9

_SCHEMA_SEPARATOR = re.compile(r"^===.*\n", re.MULTILINE)
_DIALOGUE_SEPARATOR = re.compile(r"^--- *\n", re.MULTILINE)
_TASK_LABEL = re.compile(r"\{(?:confirm|done) ")
_MAX_FILE_LENGTH = 2**24


@dataclass
class AnnotatedFile:
    """The valid dialogues of a file by ID, and one error message for each invalid schema or dialogue."""

    dialogues: dict[str, tuple[Schema, ReplayedDialogue]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)


@dataclass
class AnnotatedCorpus:
    """Examples to train on, and the examples and gold dialogues of the held-out schemas."""

    train: list[Example] = field(default_factory=list)
    held_out: list[Example] = field(default_factory=list)
    held_out_dialogues: list[tuple[Schema, Dialogue]] = field(default_factory=list)


def load_corpus(directory: Path) -> AnnotatedCorpus:
    """Read every `*.txt` file in `directory`. Raise `InputError` if there is none, or if a dialogue is invalid."""
    if not (paths := sorted(directory.glob("*.txt"))):
        raise InputError(f"{directory}: no annotated *.txt files")
    corpus = AnnotatedCorpus()
    for annotated_file in map(read_annotated_file, paths):
        if annotated_file.errors:
            raise InputError(annotated_file.errors[0])
        for dialogue_id, (schema, replayed) in annotated_file.dialogues.items():
            if is_held_out(schema):
                corpus.held_out += replayed.examples
                corpus.held_out_dialogues.append((schema, Dialogue(dialogue_id, tuple(replayed.exchanges))))
            else:
                corpus.train += replayed.examples
    return corpus


def is_held_out(schema: Schema) -> bool:
    """Decide by a hash of the first domain's name, so that adding files never moves a schema to the other part."""
    return zlib.crc32(next(iter(schema.domains)).encode()) % 100 < HELD_OUT_PERCENT


def read_annotated_file(path: Path) -> AnnotatedFile:
    """Parse and replay the dialogues in `path`. A dialogue's ID is `FILE_STEM/SCHEMA_NUMBER/DIALOGUE_NUMBER`."""
    try:
        text = read_text(path, _MAX_FILE_LENGTH)
    except InputError as error:
        return AnnotatedFile(errors=[str(error)])
    tasks_known = _TASK_LABEL.search(text) is not None
    result = AnnotatedFile()
    preamble, *blocks = _SCHEMA_SEPARATOR.split(text)
    if preamble.strip() or not blocks:
        result.errors.append(f"{path}: the file must start with a '===' line")
    for schema_number, block in enumerate(blocks, 1):
        header, *dialogue_texts = _DIALOGUE_SEPARATOR.split(block)
        try:
            schema = Schema.from_dict(yaml.load(header, yaml.CBaseLoader))
        except (InputError, yaml.YAMLError) as error:
            result.errors.append(f"{path}, schema {schema_number}: {error}")
            continue
        for number, dialogue_text in enumerate(dialogue_texts, 1):
            try:
                replayed = replay_dialogue(parse_dialogue(dialogue_text, schema), schema, tasks_known)
                result.dialogues[f"{path.stem}/{schema_number}/{number}"] = (schema, replayed)
            except InputError as error:
                result.errors.append(f"{path}, schema {schema_number}, dialogue {number}: {error}")
    return result


def split_dialogues(text: str) -> Iterator[str]:
    """Yield the nonempty parts of `text` between `---` lines."""
    return filter(str.strip, _DIALOGUE_SEPARATOR.split(text))
