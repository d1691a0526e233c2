"""Render a run as one self-contained HTML page."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from parsingdst.dialogue.masking import MASK
from parsingdst.evaluation.flat_state import SlotKey, get_slot_key, normalize_dialogue_id, remove_record_index
from parsingdst.evaluation.protocols import format_value
from parsingdst.evaluation.report import formatting, published
from parsingdst.evaluation.report.error_analysis import ERROR_KINDS, SlotError, count_slot_outcomes, find_slot_errors
from parsingdst.evaluation.run_directory import ACTS, DIALOGUES, PREDICTIONS, read_manifest
from parsingdst.evaluation.scores import Scores
from parsingdst.file_io.json_lines import read_records

_TEMPLATE_DIRECTORY = Path(__file__).parent
_NO_RULE = "no rule fired"


class _ReportTurn(NamedTuple):
    exchange: dict[str, Any]
    acts: dict[str, Any]
    result: dict[str, Any]
    is_scored: bool
    errors: list[SlotError]

    @property
    def causes(self) -> list[tuple[SlotKey, str, str]]:
        """The slot, kind and rule of each new error. Record indexes are removed, since errors have the gold ones."""
        rules = {
            remove_record_index((change["domain"], change["slot"])): change["rule"] for change in self.result["changes"]
        }
        new_errors = [(remove_record_index(error.key), error) for error in self.errors if error.is_new]
        return [
            (key, error.kind, rules.get(key) or rules.get(get_slot_key(error.key), _NO_RULE))
            for key, error in new_errors
        ]


def render_page(scores: Scores, directory: Path) -> str:
    """Return the report on `scores`, with the dialogues, acts and changes of the run in `directory`."""
    dialogues = dict(_read_dialogues(scores, directory))
    causes = [cause for turns in dialogues.values() for turn in turns for cause in turn.causes]
    outcomes = count_slot_outcomes(scores.iter_turns())
    script = (_TEMPLATE_DIRECTORY / "page.js").read_text(encoding="utf-8")
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=formatting.format_percent, interval=formatting.format_interval, value=format_value, act=_format_act
    )
    return environment.get_template("page.html").render(
        scores=scores,
        settings=scores.predictions.settings,
        formatting=formatting,
        published=published,
        slots={domain: list(group) for domain, group in groupby(outcomes.items(), lambda item: item[0][0])},
        kind_counts=Counter(kind for _, kind, _ in causes),
        rule_counts=Counter(rule for _, _, rule in causes),
        slot_counts=Counter(".".join(key) for key, _, _ in causes),
        kind_descriptions=ERROR_KINDS,
        dialogues=dialogues,
        mask=MASK,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _read_dialogues(scores: Scores, directory: Path) -> Iterator[tuple[str, list[_ReportTurn]]]:
    acts, results = (
        {(record["id"], record["turn"]): record for _, record in read_records(directory / file_name)}
        for file_name in (ACTS, PREDICTIONS)
    )
    sensitive_keys = {tuple(key) for key in read_manifest(directory).get("sensitive", ())}

    def mask_error(error: SlotError) -> SlotError:
        if remove_record_index(error.key) not in sensitive_keys:
            return error
        return error._replace(predicted=error.predicted and MASK, gold=error.gold and MASK)

    for _, dialogue in read_records(directory / DIALOGUES):
        dialogue_id = dialogue["id"]
        if comparisons := scores.turn_comparisons.get(normalize_dialogue_id(dialogue_id)):
            indexes = (turn.prediction.turn_index for turn in comparisons)
            errors = dict(zip(indexes, find_slot_errors(comparisons), strict=True))
            turns = [
                _ReportTurn(
                    exchange,
                    acts[dialogue_id, index],
                    results[dialogue_id, index],
                    index in errors,
                    [*map(mask_error, errors.get(index, ()))],
                )
                for index, exchange in enumerate(dialogue["turns"])
            ]
            yield dialogue_id, turns


def _format_act(payload: Any, path: str = "") -> str:
    """Format `{"hotel": {"area": ["north"]}}` as `hotel.area = north`, and `{"hotel": ["day"]}` as `hotel: day`."""
    if isinstance(payload, dict):
        return "; ".join(_format_act(value, f"{path}.{key}" if path else key) for key, value in payload.items())
    items = payload if isinstance(payload, list) else [payload]
    text = ", ".join(f"({_format_act(item)})" if isinstance(item, dict) else format_value(item) for item in items)
    return f"{path}{' = ' if '.' in path else ': '}{text}" if path else text
