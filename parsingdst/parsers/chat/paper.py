"""The chat-model parser of `paper`: the appendix's JSON, as text."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from pydantic import BaseModel, field_validator

from parsingdst.dialogue.acts import (
    SlotNames,
    SlotValueLists,
    SystemActs,
    UserActs,
    group_by_domain,
    iter_slot_keys,
    iter_slot_values,
    to_list,
)
from parsingdst.dialogue.schema import DONTCARE, Schema
from parsingdst.dialogue.slot_types import format_value
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.chat.base import ChatParser
from parsingdst.parsers.chat.client import ChatClient, ResponseSchema
from parsingdst.parsers.chat.output_parser import StrictJsonOutputParser
from parsingdst.prompts import paper as prompts
from parsingdst.prompts.render import get_slot_labels, to_json

SlotKeyMap = Mapping[tuple[str, str], tuple[str, str]]


class _ActsJson(BaseModel, extra="forbid"):
    @field_validator("*", mode="before")
    @classmethod
    def _replace_empty(cls, act: Any) -> Any:
        return act or {}  # null and [] both mean no act


class SystemJson(_ActsJson):
    not_available: SlotValueLists = {}
    info: SlotValueLists = {}
    ask_for: SlotNames = {}


class UserJson(_ActsJson):
    reject: SlotNames = {}
    request: SlotValueLists = {}


class SystemResponse(BaseModel):
    system: SystemJson


class UserResponse(BaseModel):
    user: UserJson


class CombinedResponse(UserResponse):
    system: SystemJson = SystemJson()


class PaperParser(ChatParser):
    def __init__(self, schema: Schema, client: ChatClient) -> None:
        super().__init__(client)
        self._labels = get_slot_labels(schema)
        self._names = {
            alias: key
            for key, label in self._labels.items()
            for alias in product((key[0], label[0]), (key[1], label[1]))
        } | {label: key for key, label in self._labels.items()}
        self._system_prompts = {
            speaker: prompts.render_system_prompt(speaker, schema) for speaker in ("system", "user", "both")
        }

    def build_prompt(self, utterance: Utterance) -> tuple[str, str, ResponseSchema]:
        context = self._build_context(utterance)  # equation 1
        if utterance.info or utterance.not_available or utterance.ask_for:  # equation 5
            context["system"] = {
                "not_available": _rename_slot_values(utterance.not_available, self._labels),
                "info": _rename_slot_values(utterance.info, self._labels),
                "ask_for": _rename_slot_names(utterance.ask_for, self._labels),
            }
        user_prompt = f"context: {to_json(context)}\n{utterance.speaker}: {to_json(utterance.text)}\nJSON:"
        return self._system_prompts[utterance.speaker], user_prompt, None

    def decode_response(self, response: str, utterance: Utterance) -> SystemActs | UserActs:
        if utterance.speaker == "system":
            return self._convert_system_json(StrictJsonOutputParser(model_class=SystemResponse).parse(response).system)
        return self._convert_user_json(StrictJsonOutputParser(model_class=UserResponse).parse(response).user)

    def build_combined_prompt(self, utterance: Utterance) -> tuple[str, str]:
        """For the ablation without the framework: the context and both utterances in one prompt."""
        context, system, user = map(to_json, (self._build_context(utterance), utterance.system or "", utterance.text))
        return self._system_prompts["both"], f"context: {context}\nsystem: {system}\nuser: {user}\nJSON:"

    def decode_both(self, response: str) -> tuple[SystemActs, UserActs]:
        combined: CombinedResponse = StrictJsonOutputParser(model_class=CombinedResponse).parse(response)
        return self._convert_system_json(combined.system), self._convert_user_json(combined.user)

    def _build_context(self, utterance: Utterance) -> dict[str, Any]:
        formatted_state: SlotValueLists = group_by_domain(
            (domain, slot, ["any" if item == DONTCARE else format_value(item) for item in to_list(value)])
            for domain, slot, value in iter_slot_values(utterance.state)
        )
        return {"user": {"reject": {}, "request": _rename_slot_values(formatted_state, self._labels)}}

    def _convert_system_json(self, acts_json: SystemJson) -> SystemActs:
        return SystemActs(
            info=_rename_slot_values(acts_json.info, self._names),
            not_available=_rename_slot_values(acts_json.not_available, self._names),
            ask_for=_rename_slot_names(acts_json.ask_for, self._names),
        )

    def _convert_user_json(self, acts_json: UserJson) -> UserActs:
        return UserActs(
            request=_rename_slot_values(acts_json.request, self._names),
            reject=_rename_slot_names(acts_json.reject, self._names),
        )


def _rename_slot_values(values: SlotValueLists, names: SlotKeyMap) -> SlotValueLists:
    """Slots outside the schema, such as a phone number, are dropped."""
    return group_by_domain(
        (*names[domain, slot], raw_values)
        for domain, slot, raw_values in iter_slot_values(values)
        if (domain, slot) in names
    )


def _rename_slot_names(slots: SlotNames, names: SlotKeyMap) -> SlotNames:
    return {
        domain: list(slot_names)
        for domain, slot_names in group_by_domain(
            (*names[key], None) for key in iter_slot_keys(slots) if key in names
        ).items()
    }
