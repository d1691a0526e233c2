"""Find the identifiers in a tool's result, each with the labels by which a user would name it."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage
from pydantic.alias_generators import to_snake

from parsingdst.integrations.agent_tools import is_identifier_name
from parsingdst.integrations.message_history import get_text

CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d])[\w.:/-]+")  # one word with letters and digits

_LABEL_KEY = re.compile(r"(?:^|_)(?:name|nickname|title|label)$")
_KEYED_IDENTIFIER = re.compile(r"\b(?:\w+_)?id\b\W{1,4}(\w[\w-]*)", re.IGNORECASE)  # "id: 42"
_DELIMITED_WORD = re.compile(r"(?<=[(\[])[\w-]+(?=[)\]])|\b\w[\w-]*(?=: )")  # "Oak House (h-42)", "h-42: Oak House"


class ResultRecord(NamedTuple):
    """One JSON object, or one line of text."""

    identifiers: dict[str, str]
    """By key, in snake case."""
    labels: list[str]
    location: str
    """The message and the JSON path of the list that contains the record. Alternatives have the same one."""

    def get_identifier(self, argument_name: str) -> str | None:
        """Return the identifier that the argument `argument_name` would take, if the record has one."""
        name = to_snake(argument_name).removesuffix("s")
        keys = (name, name.rpartition("_")[2], "id")
        return next((self.identifiers[key] for key in keys if key in self.identifiers), None)


def iter_result_records(result: BaseMessage) -> Iterator[ResultRecord]:
    """Yield the records in the text and the artifact of `result`."""
    text = get_text(result)
    yield from _iter_json_records(getattr(result, "artifact", None), f"{result.id}.artifact")
    try:
        yield from _iter_json_records(json.loads(text), f"{result.id}.content")
    except ValueError, RecursionError:
        for line in re.split(r"[\n;]|(?<=[)}]),", text):
            identifiers = _KEYED_IDENTIFIER.findall(line) or list(filter(CODE.fullmatch, _DELIMITED_WORD.findall(line)))
            if len(identifiers) == 1:
                yield ResultRecord({"id": identifiers[0]}, [line], f"{result.id}.content")


def _iter_json_records(data: Any, location: str) -> Iterator[ResultRecord]:
    if isinstance(data, list):
        for item in data:
            yield from _iter_json_records(item, location)
    elif isinstance(data, Mapping):
        scalars = {to_snake(str(key)): value for key, value in data.items() if isinstance(value, str | int)}
        if identifiers := {key: str(value) for key, value in scalars.items() if is_identifier_name(key)}:
            texts = {key: value for key, value in scalars.items() if isinstance(value, str) and key not in identifiers}
            names = [text for key, text in texts.items() if _LABEL_KEY.search(key)]
            yield ResultRecord(identifiers, names or list(texts.values()), location)
        for key, value in data.items():
            yield from _iter_json_records(value, f"{location}.{key}")
