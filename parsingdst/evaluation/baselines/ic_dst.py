"""`ic-dst` (Hu et al. 2022): the schema as SQL tables, and each turn's state change as a query on them."""

from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.state_updates import SlotUpdate, apply_updates
from parsingdst.dialogue.turn import PendingTurn
from parsingdst.errors import InputError
from parsingdst.evaluation.baselines.sql import format_tables, parse_query
from parsingdst.nodes.single_call import create_single_call_step
from parsingdst.nodes.step import Step
from parsingdst.parsers.choice import ModelChoice
from parsingdst.prompts.baselines import format_date_lines, render_baseline_prompt
from parsingdst.prompts.render import to_json


def build_ic_dst_pipeline(schema: Schema, model: ModelChoice) -> list[Step]:
    if unsupported_slots := [".".join(key) for key, slot in schema.slots.items() if slot.slots or slot.range]:
        raise InputError(
            f"ic-dst cannot track records or ranges, and schema {schema.name!r} has {', '.join(unsupported_slots)}; "
            "use --pipeline default or one-call"
        )
    system_prompt = render_baseline_prompt("ic_dst", schema, tables=format_tables(schema))

    def build_prompt(turn: PendingTurn) -> tuple[str, str]:
        fields = {"context": turn.state, "assistant": turn.system_text or "", "user": turn.user_text}
        lines = [f"{name}: {to_json(value)}" for name, value in fields.items()]
        return system_prompt, "\n".join([*format_date_lines(turn, schema), *lines, "SQL:"])

    def apply_response(turn: PendingTurn, response: str) -> PendingTurn:
        delta = parse_query(response, schema)
        updates = [SlotUpdate(*key, list(values) or None, "query", turn.user_text) for key, values in delta.items()]
        return apply_updates(turn, updates, schema, turn.now, "first valid")

    return [create_single_call_step("write_query", model.create_client(), build_prompt, apply_response)]
