"""Template rendering, and the filters that several prompts share."""

import json
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from parsingdst.dialogue.schema import Schema


def to_json(value: Any) -> str:
    """Return compact JSON. Users' text enters a prompt only this way, so it cannot imitate a line of the prompt."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def get_slot_labels(schema: Schema) -> dict[tuple[str, str], tuple[str, str]]:
    """Map each (domain, slot) to the labels that replace those names in a prompt."""
    return {
        (domain, name): (schema.domains[domain].label or domain, slot.label or name)
        for (domain, name), slot in schema.slots.items()
    }


_TEMPLATES = Environment(
    loader=PackageLoader("parsingdst.prompts"), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters["json"] = to_json


def render_template(template: str, **values: Any) -> str:
    """Render `templates/<template>.jinja` with `values`."""
    return _TEMPLATES.get_template(f"{template}.jinja").render(values).strip()
