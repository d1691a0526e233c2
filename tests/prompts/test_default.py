import json
import os
from pathlib import Path

import pytest

from parsingdst import Schema, Tracker
from parsingdst.prompts import default, paper
from parsingdst.testing import ScriptedModel, acts
from tests.cart_schema import CART_SCHEMA
from tests.lesson_schema import NOW

SNAPSHOTS = Path(__file__).with_name("snapshots")


def assert_snapshot(name, text):
    path = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text + "\n", encoding="utf-8")
    assert text + "\n" == path.read_text(encoding="utf-8")


def capture_prompts(schema, user, system=None):
    model = ScriptedModel(acts(), acts())
    Tracker(schema, model).track(user, system=system, now=NOW)
    return ["\n\n---\n".join(message.text for message in messages) for messages in model.prompts]


@pytest.mark.parametrize("speaker", ["system", "user", "both"])
def test_paper_prompt_matches_snapshot(speaker):
    assert_snapshot(f"paper_{speaker}", paper.render_system_prompt(speaker, Schema.load("multiwoz")))


@pytest.mark.parametrize(("name", "schema"), [("default", "multiwoz"), ("records", CART_SCHEMA)])
def test_default_prompts_match_snapshots(name, schema):
    system_prompt, user_prompt = capture_prompts(schema, "Hello.", "How can I help?")
    assert_snapshot(f"{name}_system", system_prompt)
    assert_snapshot(f"{name}_user", user_prompt)


@pytest.mark.parametrize("speaker", ["system", "user"])
def test_strict_response_schema_is_valid_in_strict_mode(speaker):
    response_schema = default.build_strict_response_schema(speaker, ["set"], ["a.b"], 5)
    for part in (response_schema, response_schema["properties"]["acts"]["items"]):
        assert (part["additionalProperties"], part["required"]) == (False, list(part["properties"]))
    assert "$ref" not in json.dumps(response_schema)


def test_strict_response_schema_omits_oversized_enum():
    response_schema = default.build_strict_response_schema("user", ["set"], [f"a.s{n}" for n in range(1000)], 5)
    assert response_schema["properties"]["acts"]["items"]["properties"]["slot"] == {"type": "string"}


@pytest.mark.parametrize("slots_per_domain", [10, 1000])
def test_prompt_at_most_doubles_with_ten_times_the_slots(slots_per_domain):
    def build_prompt(slot_count):
        domains = {}
        for number in range(slot_count):
            slots = domains.setdefault(f"service_{number // slots_per_domain}", {"slots": {}})["slots"]
            slots[f"field_{number}"] = {"description": f"detail number {number} of the request"}
        slots["boat"] = {"description": "which kayak to hire"}
        return capture_prompts({"domains": domains}, "A red kayak, please.")[0]

    prompts = [build_prompt(slot_count) for slot_count in (90, 900, 9000)]
    assert all("which kayak to hire" in prompt for prompt in prompts)
    assert len(prompts[2]) < 2 * len(prompts[0])


def test_prompt_lists_matching_choices_of_long_list():
    values = [*(f"Town {number}" for number in range(9_999)), "Port Ellen"]
    schema = {"domains": {"trip": {"slots": {"to": {"type": "choice", "values": values}}}}}
    (prompt,) = capture_prompts(schema, "To port ellen.")
    assert "(Port Ellen|" in prompt
    assert len(prompt) < 1500
