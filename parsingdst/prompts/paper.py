"""The prompts of `paper`: the parts and scenarios of its appendix A.3, with examples made from the schema."""

from parsingdst.dialogue.schema import Schema, Slot
from parsingdst.dialogue.slot_types import SLOT_TYPES
from parsingdst.prompts.render import render_template


def render_system_prompt(speaker: str, schema: Schema) -> str:
    """Return the system prompt for `speaker`: "system", "user", or "both" for the ablation with one call."""
    domains = {
        domain.label or domain_name: {slot.label or slot_name: slot for slot_name, slot in domain.slots.items()}
        for domain_name, domain in schema.domains.items()
    }
    samples = {
        domain: {name: [_get_example_value(slot)] for name, slot in slots.items()} for domain, slots in domains.items()
    }
    return render_template(f"paper_{speaker}", domains=domains, samples=samples)


def _get_example_value(slot: Slot) -> str:
    return next(iter(slot.examples or slot.values), None) or SLOT_TYPES[slot.type].example_value
