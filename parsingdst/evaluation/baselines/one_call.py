"""`one-call`: the model reads the whole history, and returns the whole state as structured output."""

from collections.abc import Mapping
from typing import Any

from pydantic import RootModel

from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.slot_types import is_blank
from parsingdst.dialogue.state_updates import apply_updates, diff_states
from parsingdst.dialogue.turn import PendingTurn
from parsingdst.errors import InvalidResponseError, format_unknown_name
from parsingdst.nodes.single_call import create_single_call_step
from parsingdst.nodes.step import Step
from parsingdst.parsers.chat.output_parser import StrictJsonOutputParser
from parsingdst.parsers.choice import ModelChoice
from parsingdst.prompts.baselines import build_state_json_schema, format_date_lines, render_baseline_prompt
from parsingdst.prompts.render import to_json

type _Scalar = bool | int | float | str
type _FieldValue = _Scalar | list[_Scalar] | dict[str, _Scalar | None] | None
_RawState = RootModel[dict[str, dict[str, _FieldValue | list[dict[str, _FieldValue]]] | None]]
_STATE_PARSER: StrictJsonOutputParser[_RawState] = StrictJsonOutputParser(model_class=_RawState)


def build_one_call_pipeline(schema: Schema, model: ModelChoice) -> list[Step]:
    system_prompt = render_baseline_prompt("one_call", schema)

    def build_prompt(turn: PendingTurn) -> tuple[str, str]:
        return system_prompt, "\n".join([*format_date_lines(turn, schema), *turn.notes["history"]])

    def apply_response(turn: PendingTurn, response: str) -> PendingTurn:
        return replace_state(turn, _STATE_PARSER.parse(response).root, schema, "whole state")

    client, response_schema = model.create_client(), build_state_json_schema(schema)
    return [
        Step("keep_history", _append_history, "user"),
        create_single_call_step("write_state", client, build_prompt, apply_response, response_schema),
    ]


def replace_state(turn: PendingTurn, raw_state: Mapping[str, Any], schema: Schema, rule: str) -> PendingTurn:
    """Return `turn` with the whole state that a model wrote. A slot whose new value is invalid keeps its old one."""
    raw_state = {domain: values for domain, values in raw_state.items() if values}
    if unknown_domains := raw_state.keys() - schema.domains.keys():
        raise InvalidResponseError(format_unknown_name("domain", min(unknown_domains), schema.domains))
    state = {domain: _drop_unset(values, schema.domains[domain].slots) for domain, values in raw_state.items()}
    return apply_updates(turn, diff_states(turn.state, state, rule, turn.user_text), schema, turn.now, "first valid")


def _append_history(turn: PendingTurn) -> PendingTurn:
    """This is a separate step, so that the next prompt also has the exchange of a turn whose call fails."""
    texts = {"assistant": turn.system_text, "user": turn.user_text}
    lines = [f"{speaker}: {to_json(text)}" for speaker, text in texts.items() if text]
    return turn.replace(notes={**turn.notes, "history": [*turn.notes.get("history", []), *lines]})


def _drop_unset(values: Mapping[str, Any], slots: Mapping[str, Slot]) -> dict[str, Any]:
    """Remove unknown slots, and the nulls and blanks that strict structured output needs, in records too."""
    kept_values = {name: _clean_value(value, slots[name]) for name, value in values.items() if name in slots}
    return {name: value for name, value in kept_values.items() if value is not None}


def _clean_value(value: Any, slot: Slot) -> Any:
    match value:
        case list():
            return [item for raw_item in value if (item := _clean_value(raw_item, slot)) is not None] or None
        case dict() if slot.slots:
            return _drop_unset(value, slot.slots) or None
        case dict():
            return {end: bound for end, bound in value.items() if bound is not None} or None
    return None if value is None or is_blank(slot, value) else value
