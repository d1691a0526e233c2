"""The chat-model parser of `default`."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from parsingdst.dialogue.acts import SystemActs, UserActs, iter_slot_keys
from parsingdst.dialogue.rules.user import USER_ACTS, ActDefinition
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.state import SlotPath, is_record_list
from parsingdst.dialogue.text_matching import extract_questions, summarize_message
from parsingdst.errors import InvalidResponseError
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.chat.act_decoding import UserActDecoder, decode_system_acts
from parsingdst.parsers.chat.act_lines import PromptNames, parse_act_lines
from parsingdst.parsers.chat.base import ChatParser
from parsingdst.parsers.chat.client import ChatClient, ResponseSchema
from parsingdst.prompts import default as prompts
from parsingdst.prompts.render import to_json
from parsingdst.prompts.schema_excerpt import Excerpt, SchemaExcerpts

# Retries for these reasons keep the compact response schema, since the response was well-formed.
_TOO_MANY_ACTS = "the response reached its maximum number of acts"
_DOMAIN_NOT_SHOWN = "the prompt now shows the slots of "

_RETRY_ACT_COUNT_FACTOR = 5
_SMALL_MODEL_ACT_COUNT = 8
_CONFIRMATION_ACTS = "accept DOMAIN, decline DOMAIN: says yes or no to `confirming`"


class DefaultParser(ChatParser):
    """Asks a chat model for the acts of one utterance, as a list of lines.

    Args:
        schema: The slots to track.
        client: The chat model's client.
        definitions: The user acts that the model may give.
    """

    def __init__(self, schema: Schema, client: ChatClient, definitions: Iterable[ActDefinition] = USER_ACTS) -> None:
        super().__init__(client)
        self._schema, self._definitions = schema, tuple(definitions)
        self._names, self._excerpts = PromptNames(schema), SchemaExcerpts(schema)
        self._decoder = UserActDecoder(schema, self._names, self._definitions)
        speakers = ("system", "user")
        self._instructions = {name: prompts.render_system_prompt(name, schema, self._definitions) for name in speakers}
        self._max_act_counts = {name: prompts.compute_max_act_count(name, schema) for name in speakers}
        self._is_small_model = False  # set when a response repeats itself up to its maximum length

    def build_prompt(self, utterance: Utterance) -> tuple[str, str, ResponseSchema]:
        """Put all that is constant in the system prompt, and the rest in the user prompt, with the message last."""
        excerpt = self._build_excerpt(utterance)
        system_parts = [self._instructions[utterance.speaker]]
        user_parts: list[str] = []
        (system_parts if excerpt.is_constant else user_parts).append(excerpt.text)
        if utterance.speaker == "user":
            user_parts.append("\n".join(self._describe_available_acts(utterance)))
        context = self._build_context(utterance) | {"message": utterance.text}
        lines = [f"{name}: {to_json(value)}" for name, value in context.items() if value or name == "message"]
        user_prompt = "\n\n".join([*filter(None, user_parts), "\n".join(lines)])
        return "\n\n".join(system_parts), user_prompt, self._build_response_schema(utterance)

    def decode_response(self, response: str, utterance: Utterance) -> SystemActs | UserActs:
        """Return the acts in `response`. Ask again if it may be incomplete."""
        lines = parse_act_lines(response, utterance.text)
        max_act_count = self._get_max_act_count(utterance)
        if len(lines) >= max_act_count:  # the model either repeats itself, or had more to say
            lines = list(dict.fromkeys(lines))
            if len(lines) == max_act_count:
                raise InvalidResponseError(_TOO_MANY_ACTS)
            self._is_small_model |= len(lines) < max_act_count
        if utterance.speaker == "system":
            return decode_system_acts(lines, self._names)
        acts = self._decoder.decode_lines(lines, utterance)
        if acts.domains and not utterance.retry_errors:
            shown_domains = self._build_excerpt(utterance).domains
            if hidden_domains := [domain for domain in acts.domains if domain not in shown_domains]:
                raise InvalidResponseError(_DOMAIN_NOT_SHOWN + to_json(hidden_domains))
        return acts

    def _build_excerpt(self, utterance: Utterance) -> Excerpt:
        domains = [*utterance.domains, *utterance.offers, *utterance.ask_for]
        if utterance.speaker == "system":
            return self._excerpts.build_system_excerpt(utterance.text, domains)
        for error in utterance.retry_errors:
            if error.startswith(_DOMAIN_NOT_SHOWN):
                domains = json.loads(error.removeprefix(_DOMAIN_NOT_SHOWN))
        asked_slots = {SlotPath.parse(*key)[:2] for key in iter_slot_keys(utterance.ask_for)}
        query = f"{utterance.text} {extract_questions(utterance.system or '')}"
        return self._excerpts.build_user_excerpt(query, domains, asked_slots)

    def _describe_available_acts(self, utterance: Utterance) -> list[str]:
        """Return the acts that only this dialogue's state makes possible."""
        preconditions = {
            "state": utterance.state or utterance.offers,
            "offers": utterance.offers,
            "completed": "completed" in utterance.status.values(),
        }
        lines = prompts.describe_acts(self._definitions, [name for name, value in preconditions.items() if value])
        return [*lines, _CONFIRMATION_ACTS] if utterance.confirming else lines

    def _build_context(self, utterance: Utterance) -> dict[str, Any]:
        format_domain = self._names.format_domain
        today = self._schema.has_date_slots and f"{utterance.now:%A %Y-%m-%d}"
        topic = len(self._schema.domains) > 1 and " ".join(map(format_domain, utterance.domains))
        if utterance.speaker == "system":
            state = {
                domain: {name: value for name, value in values.items() if self._schema.slots[domain, name].offerable}
                for domain, values in utterance.state.items()
            }
            return {"today": today, "state": self._label_values(state), "topic": topic}
        return {
            "today": today,
            "state": self._label_values(utterance.state),
            "completed": [format_domain(name) for name, status in utterance.status.items() if status == "completed"],
            "topic": topic,
            "offers": {
                format_domain(domain): {
                    number: self._label_slots(domain, option.slots) | {"said": option.said}
                    for number, option in enumerate(options, 1)
                }
                for domain, options in utterance.offers.items()
            },
            "unavailable": self._label_values(utterance.not_available),
            "confirming": [format_domain(domain) for domain in utterance.confirming],
            "earlier message": utterance.inert_message,
            "assistant": summarize_message(utterance.system or ""),
            "asked for": [
                f"{format_domain(domain)}.{self._names.format_slot(domain, name)}"
                for domain, name in iter_slot_keys(utterance.ask_for)
                if domain in self._schema.domains
            ],
        }

    def _label_values(self, state: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
        return {
            self._names.format_domain(domain): self._label_slots(domain, values)
            for domain, values in state.items()
            if values and domain in self._schema.domains
        }

    def _label_slots(self, domain: str, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return `values` under their prompt names. Each record has its own key, so the model need not count."""
        labelled: dict[str, Any] = {}
        for name, value in values.items():
            if not is_record_list(value) or (domain, name) not in self._schema.slots:
                labelled[self._names.format_slot(domain, name)] = value
                continue
            for index, record in enumerate(value, 1):
                key = self._names.format_slot(domain, f"{name}[{index}]")
                labelled[key] = {
                    self._names.format_slot(domain, f"{name}[{index}].{field}").removeprefix(f"{key}."): item
                    for field, item in record.items()
                }
        return labelled

    def _build_response_schema(self, utterance: Utterance) -> ResponseSchema:
        max_act_count = self._get_max_act_count(utterance)
        was_valid = all(error.startswith((_TOO_MANY_ACTS, _DOMAIN_NOT_SHOWN)) for error in utterance.retry_errors)
        if was_valid and not self._is_small_model:
            return prompts.build_response_schema(max_act_count)
        user_act_names = [definition.name for definition in self._definitions if definition.description]
        act_names = prompts.SYSTEM_ACT_NAMES if utterance.speaker == "system" else user_act_names
        return prompts.build_strict_response_schema(
            utterance.speaker, act_names, self._names.list_targets(), max_act_count
        )

    def _get_max_act_count(self, utterance: Utterance) -> int:
        count = self._max_act_counts[utterance.speaker]
        if self._is_small_model:
            return count if _TOO_MANY_ACTS in utterance.retry_errors else min(count, _SMALL_MODEL_ACT_COUNT)
        return count * _RETRY_ACT_COUNT_FACTOR if _TOO_MANY_ACTS in utterance.retry_errors else count
