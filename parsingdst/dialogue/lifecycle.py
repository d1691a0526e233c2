"""The start and end of a turn: what it inherits, and what is derived from its state."""

from datetime import datetime
from typing import Any

from parsingdst.dialogue.acts import SlotNames, SlotValueLists, group_by_domain, iter_slot_values, to_list
from parsingdst.dialogue.masking import mask_turn
from parsingdst.dialogue.migration import migrate_turn
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.state import SlotPath
from parsingdst.dialogue.state_updates import get_slot_value
from parsingdst.dialogue.text_matching import truncate_quote
from parsingdst.dialogue.turn import PendingTurn, TaskStatus, Turn

_INHERITED_FIELDS = (
    *("state", "domains", "status", "offers", "excluded", "uncertain", "completed"),
    *("confirming", "muted_domains", "previous_values", "inert_message", "notes"),
)


def start_turn(previous: Turn | None, schema: Schema, now: datetime) -> PendingTurn:
    """Return the turn after `previous`, or `previous` itself if it was only prepared."""
    if previous is None:
        return PendingTurn(now=now)
    if previous.prepared:
        turn = PendingTurn(**{**vars(previous), "error": None, "now": now})
    else:
        turn = PendingTurn(
            turn=previous.turn + 1, now=now, **{name: vars(previous)[name] for name in _INHERITED_FIELDS}
        )
    return migrate_turn(turn, schema)


def rollback_turn(turn: PendingTurn) -> PendingTurn:
    """Return `turn` without the changes of the current pass."""
    return turn.replace(state=turn.context, changes=turn.changes[: turn.initial_change_count])


def finalize_turn(turn: PendingTurn, schema: Schema) -> Turn:
    """Return the result of `turn`, with its domains, missing slots and statuses, and with secrets masked."""
    domains = _find_current_domains(turn, schema)
    status, missing = _assess_domains(turn, domains, schema)
    if turn.user_text is not None:
        is_inert = not turn.error and len(turn.changes) == turn.initial_change_count
        turn = turn.replace(inert_message=truncate_quote(turn.user_text) if is_inert else None)
    turn = mask_turn(turn.replace(excluded=_get_remaining_exclusions(turn)), schema)
    derived: dict[str, Any] = {
        "domains": domains,
        "status": status,
        "missing": missing,
        "prepared": turn.user_text is None,
    }
    offset = turn.now.utcoffset()
    derived["utc_offset"] = None if offset is None else int(offset.total_seconds())
    if turn.user_text is not None:
        derived["muted_domains"] = []
    return Turn(**{name: vars(turn)[name] for name in Turn.model_fields} | derived)


def _find_current_domains(turn: PendingTurn, schema: Schema) -> list[str]:
    """Return the domains of the user's acts; if there are none, of the system's, the changes or the last turn."""
    mentioned = (acts.get_domains() for acts in (turn.user_acts, turn.system_acts) if acts)
    for names in (*mentioned, [change.domain for change in turn.changes], turn.domains):
        if domains := [name for name in dict.fromkeys(names) if name in schema.domains]:
            return domains
    return []


def _assess_domains(turn: PendingTurn, domains: list[str], schema: Schema) -> tuple[dict[str, TaskStatus], SlotNames]:
    """Return the status of each active domain, and the paths that it still needs."""
    statuses: dict[str, TaskStatus] = {name: status for name, status in turn.status.items() if status == "completed"}
    missing = {}
    for name in dict.fromkeys([*domains, *turn.state]):
        if name in statuses:
            continue
        domain, values = schema.domains[name], turn.state.get(name, {})
        violations = domain.find_violations(values, turn.now)
        # A doubt about a list leaves its items in the state, but they may be incomplete.
        has_doubtful_list = any(
            entry["domain"] == name and isinstance(values.get(SlotPath.parse(name, entry["slot"]).slot), list)
            for entry in turn.uncertain
        )
        if paths := list(dict.fromkeys([*domain.find_missing(values), *filter(None, violations)])):
            missing[name] = paths
        if paths or violations or has_doubtful_list:
            statuses[name] = "collecting"
        else:
            is_confirmed = turn.status.get(name) == "confirmed" and not (turn.error and turn.user_text is not None)
            statuses[name] = "confirmed" if is_confirmed else "ready"  # an unread message may have been a retraction
    return statuses, missing


def _get_remaining_exclusions(turn: Turn) -> SlotValueLists:
    """An exclusion ends when the user requests the value after all."""
    entries = (
        (domain, slot, [value for value in values if value not in to_list(get_slot_value(turn.state, domain, slot))])
        for domain, slot, values in iter_slot_values(turn.excluded)
    )
    return group_by_domain(entry for entry in entries if entry[2])
