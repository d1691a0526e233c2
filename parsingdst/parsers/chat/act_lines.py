"""The response format of `default`: one line for each act, `ACT TARGET [VALUE [<< WORDS]]`."""

import re
from typing import Any, NamedTuple

from pydantic import BaseModel

from parsingdst.dialogue.acts import to_list
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.slot_types import format_value
from parsingdst.dialogue.state import SlotPath
from parsingdst.errors import InvalidResponseError, format_unknown_name
from parsingdst.parsers.chat.output_parser import StrictJsonOutputParser
from parsingdst.prompts.default import QUOTE_SEPARATOR
from parsingdst.prompts.schema_excerpt import get_prompt_name

_LINE = re.compile(r"\s*(?P<act>[^\s#]*)(?:\s?#(?P<option>\d{1,4}))?\s*(?P<target>\S*)\s*(?P<value>.*)", re.DOTALL)
_INDEX = re.compile(r"\[(\d+|\*)\]")


class ActLine(NamedTuple):
    """One act of a response. `target` is a domain or a slot as the prompt names it. `option` is 0 if not given."""

    act: str
    target: str
    value: str = ""
    said: str | None = None
    option: int = 0


class _ActObject(BaseModel):
    """An act under the strict response schema."""

    act: str
    slot: str
    value: Any = None
    option: int | None = None


class _Response(BaseModel):
    acts: list[str | _ActObject]


_RESPONSE_PARSER = StrictJsonOutputParser[_Response](model_class=_Response)


def parse_act_lines(response: str, message: str) -> list[ActLine]:
    """Return the acts in `response`, the model's answer for `message`."""
    lines = []
    for item in _RESPONSE_PARSER.parse(response).acts:
        if isinstance(item, _ActObject):
            act, target, option = item.act, item.slot, item.option
            values = [format_value(value) for value in to_list(item.value)] or [""]
        elif item.strip() and (match := _LINE.fullmatch(item)):
            act, target, option, values = match["act"], match["target"], int(match["option"] or 0), [match["value"]]
        else:
            continue
        for value in values:
            if QUOTE_SEPARATOR in value and value not in message:  # the user's own text may contain the separator
                value, _, said = value.partition(QUOTE_SEPARATOR)
                lines.append(ActLine(act, target, _strip_quotes(value), _strip_quotes(said), option or 0))
            else:
                lines.append(ActLine(act, target, _strip_quotes(value), None, option or 0))
    return lines


class PromptNames:
    """Translates between a schema's paths and the names that prompts show. The schema's own names resolve too."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._paths: dict[str, SlotPath] = {}
        for use_labels in (False, True):
            for domain_name, domain in schema.domains.items():
                prefix = get_prompt_name(domain_name, domain.label if use_labels else None)
                self._paths[prefix] = SlotPath(domain_name, "")
                for name, slot in domain.slots.items():
                    key = f"{prefix}.{get_prompt_name(name, slot.label if use_labels else None)}"
                    self._paths[key] = SlotPath(domain_name, name)
                    if slot.slots:
                        self._paths[f"{key}[]"] = SlotPath(domain_name, name, 1)
                    for field_name, field in slot.slots.items():
                        field_key = f"{key}[].{get_prompt_name(field_name, field.label if use_labels else None)}"
                        self._paths[field_key] = SlotPath(domain_name, name, 1, field_name)

    def find_path(self, target: str) -> SlotPath | None:
        """Return the path that `target` names, or None. A whole domain has the slot ""."""
        if target in self._paths and "[]" not in target:
            return self._paths[target]
        if not (index := _INDEX.search(target)) or not (path := self._paths.get(_INDEX.sub("[]", target, 1))):
            return None
        record_index = SlotPath.parse(path.domain, f"{path.slot}{index[0]}").record_index
        return path._replace(record_index=record_index) if record_index else None

    def resolve_path(self, target: str) -> SlotPath:
        """Return the path that `target` names, or raise `InvalidResponseError`."""
        if path := self.find_path(target):
            return path
        raise InvalidResponseError(
            format_unknown_name("slot", target, (key.replace("[]", "[1]") for key in self._paths))
        )

    def format_domain(self, domain: str) -> str:
        """Return the name under which prompts show `domain`."""
        return get_prompt_name(domain, self._schema.domains[domain].label)

    def format_slot(self, domain: str, name: str) -> str:
        """Return the name under which prompts show the slot or path `name`, without its domain."""
        path = SlotPath.parse(domain, name)
        if (slot := self._schema.slots.get(path[:2])) is None:
            return name
        field = path.field and path.field in slot.slots and get_prompt_name(path.field, slot.slots[path.field].label)
        return path._replace(slot=get_prompt_name(path.slot, slot.label), field=field or path.field).name

    def list_targets(self) -> list[str] | None:
        """Return every name that prompts show, or None if records make them countless."""
        if any(slot.slots for slot in self._schema.slots.values()):
            return None
        slots = [
            f"{self.format_domain(domain)}.{self.format_slot(domain, name)}" for domain, name in self._schema.slots
        ]
        return [*slots, *map(self.format_domain, self._schema.domains)]


def _strip_quotes(text: str) -> str:
    """Remove quotation marks that the model put around the whole of `text`."""
    text = text.strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"' and '"' not in text[1:-1]
    return text[1:-1] if is_quoted else text
