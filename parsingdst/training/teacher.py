"""Annotated dialogues for a schema, written by a chat model. Each response is saved, so none is requested twice."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from parsingdst.dialogue.schema import Domain, Schema
from parsingdst.errors import InputError, InvalidResponseError, ModelError
from parsingdst.file_io.json_lines import compute_hash, write_atomically
from parsingdst.file_io.text import read_text
from parsingdst.prompts.teacher import render_teacher_prompts
from parsingdst.training.annotated.corpus import split_dialogues
from parsingdst.training.annotated.replay import ReplayedDialogue, replay_dialogue
from parsingdst.training.annotated.syntax import parse_dialogue

if TYPE_CHECKING:
    from parsingdst.parsers.chat.client import ChatClient

RESPONSE_DIRECTORY = "teacher"
DIALOGUES_PER_REQUEST = 10

_MAX_DOMAINS_PER_REQUEST = 3
_CODE_FENCE = re.compile(r"^```.*\n?", re.MULTILINE)


@dataclass
class TeacherDialogues:
    """The valid dialogues in request order, and one message for each invalid dialogue or unusable response."""

    dialogues: list[ReplayedDialogue] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def generate_dialogues(
    schema: Schema,
    client: ChatClient,
    output_directory: Path,
    *,
    dialogue_count: int,
    seed: int = 0,
    concurrency: int = 1,
    on_response: Callable[[], None] = lambda: None,
) -> TeacherDialogues:
    """Request dialogues, or read them from the responses that an earlier call saved, and validate them.

    Args:
        schema: The schema to write dialogues for.
        client: The chat model that writes them.
        output_directory: Each response is saved in its subdirectory `teacher`.
        dialogue_count: The number of dialogues to request, rounded up to a multiple of `DIALOGUES_PER_REQUEST`.
        seed: Varies the prompts.
        concurrency: The number of simultaneous requests.
        on_response: Called once for each finished request.

    Raises:
        ModelError: If the model is unavailable, or no dialogue is valid.
    """
    response_directory = output_directory / RESPONSE_DIRECTORY
    response_directory.mkdir(parents=True, exist_ok=True)

    def fetch_response(index: int) -> Path | InvalidResponseError:
        prompts = render_teacher_prompts(_select_domains(schema, index), DIALOGUES_PER_REQUEST, index, seed)
        path = response_directory / f"{index + 1:03}-{compute_hash([client.model_name, *prompts])}.txt"
        if not path.exists():
            try:
                write_atomically(path, client.invoke_model(*prompts))
            except InvalidResponseError as error:
                return error
        return path

    result = TeacherDialogues()
    seen_texts: set[str] = set()
    with ThreadPoolExecutor(concurrency) as executor:
        for response in executor.map(fetch_response, range(count_requests(dialogue_count))):
            on_response()
            if isinstance(response, InvalidResponseError):
                result.errors.append(f"unusable response: {response}")
                continue
            for number, text in enumerate(split_dialogues(_CODE_FENCE.sub("", read_text(response))), 1):
                try:
                    result.dialogues.append(_validate_dialogue(text.strip(), schema, seen_texts))
                except InputError as error:
                    result.errors.append(f"{response}, dialogue {number}: {error}")
    if not result.dialogues:
        raise ModelError(f"the teacher wrote no valid dialogue: {next(iter(result.errors), 'its responses are empty')}")
    return result


def count_requests(dialogue_count: int) -> int:
    return -(-dialogue_count // DIALOGUES_PER_REQUEST)


def _select_domains(schema: Schema, index: int) -> dict[str, Domain]:
    """Return the domains of request number `index`. Consecutive requests cycle through a large schema."""
    names = list(schema.domains)
    count = min(len(names), _MAX_DOMAINS_PER_REQUEST)
    selected = (names[(index * count + offset) % len(names)] for offset in range(count))
    return {name: schema.domains[name] for name in selected}


def _validate_dialogue(text: str, schema: Schema, seen_texts: set[str]) -> ReplayedDialogue:
    if text in seen_texts:
        raise InputError("it repeats an earlier dialogue")
    seen_texts.add(text)
    replayed = replay_dialogue(parse_dialogue(text, schema), schema, tasks_known=True)
    if not any(exchange.gold for exchange in replayed.exchanges):
        raise InputError("no label sets a slot")
    return replayed
