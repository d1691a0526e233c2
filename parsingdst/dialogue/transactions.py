"""The end of a series of writes: constraints that span several values, and what a change does to its task."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile

from parsingdst.dialogue.acts import group_by_domain, iter_slot_values, to_list
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.slot_types import ValueContext, get_validation_error
from parsingdst.dialogue.state import (
    SlotPath,
    compact_records,
    get_records,
    get_siblings,
    get_slot,
    get_value,
    has_sensitive_part,
    iter_leaf_values,
    set_value,
)
from parsingdst.dialogue.turn import Change, OfferOption, RejectedValue, Turn
from parsingdst.dialogue.value_types import State

RESET_RULE, NEW_TASK_RULE = "reset", "new task"


def commit_changes[T: Turn](before: T, after: T, schema: Schema, now: datetime) -> T:
    """Return `after`, less the changes since `before` that break a constraint, with its records renumbered."""
    start = len(before.changes)
    if len(after.changes) == start:
        return after
    # A reset is not part of the transaction: rejecting a new value must not restore that of the previous task.
    resets = list(takewhile(lambda change: change.rule in (RESET_RULE, NEW_TASK_RULE), after.changes[start:]))
    initial_state = _Transaction(before.state, resets, schema, now).build_state()
    transaction = _Transaction(initial_state, after.changes[start + len(resets) :], schema, now)
    for domain in dict.fromkeys(change.domain for change in transaction.changes):
        transaction.enforce_max_items(domain)
        transaction.enforce_sibling_limits(domain)
        transaction.enforce_class_constraints(domain)
    state = transaction.build_state()
    turn = after.replace(
        state=compact_records(state),
        changes=[*before.changes, *resets, *transaction.changes],
        refused=[*after.refused, *transaction.rejected],
    )
    changed_domains = {
        domain for domain in (*before.state, *state) if before.state.get(domain) != turn.state.get(domain)
    }
    turn = turn.replace(
        status={domain: status for domain, status in turn.status.items() if domain not in changed_domains},
        confirming=[domain for domain in turn.confirming if domain not in changed_domains],
        previous_values=_update_previous_values(before, turn, schema),
    )
    return _drop_stale_indexes(turn, before.state, state)


class _Transaction:
    """The changes to one state, from which the invalid ones are removed."""

    def __init__(self, state: State, changes: list[Change], schema: Schema, now: datetime) -> None:
        self._initial_state, self._schema, self._now = state, schema, now
        self.changes = changes
        self.rejected: list[RejectedValue] = []

    def build_state(self, without: SlotPath | None = None) -> State:
        state = self._initial_state
        for change in self.changes:
            path = _get_path(change)
            if not (without and without.contains(path)):
                state = set_value(state, path, change.new)
        return state

    def enforce_max_items(self, domain: str) -> None:
        for name, slot in self._schema.domains[domain].slots.items():
            if slot.max_items is None and not slot.slots:
                continue
            state = self.build_state()
            numbers = [number for number, record in enumerate(get_records(state, domain, name), 1) if record]
            for number in numbers[slot.max_items :] if slot.max_items is not None else ():
                self._reject_changes(SlotPath(domain, name, number), f"more than the maximum of {slot.max_items} items")
            for path, value in iter_leaf_values({domain: {name: get_value(state, SlotPath(domain, name))}}):
                limit = (get_slot(self._schema, path) or slot).max_items
                if limit is not None and len(to_list(value)) > limit:
                    self._reject_changes(path, f"more than the maximum of {limit} items")

    def enforce_sibling_limits(self, domain: str) -> None:
        """A new value that breaks its limit is rejected. An old one whose limit has moved past it is cleared."""
        while violation := next(self._iter_sibling_violations(domain), None):
            path, reason = violation
            if not self._reject_changes(path, reason):
                old_value = get_value(self.build_state(), path)
                change = Change(
                    domain=domain, slot=path.name, old=old_value, new=None, rule=reason, said=self.changes[-1].said
                )
                self.changes = [*self.changes, change]

    def enforce_class_constraints(self, domain: str) -> None:
        """Reject the changes that make the validators of the schema's source class fail."""
        if not (violations := self._find_violations(self.build_state(), domain)):
            return
        inherited = set(self._find_violations(self._initial_state, domain).values())
        while reasons := [reason for reason in violations.values() if reason not in inherited]:
            paths = [path for path in dict.fromkeys(map(_get_path, self.changes)) if path.domain == domain]
            if not paths:
                return
            # Try the paths that the violations name first, and then the others from the latest.
            paths = [path for path in paths if path.name in violations] + paths[::-1]
            remaining_counts: dict[SlotPath, int] = {}
            for path in dict.fromkeys(paths):
                remaining_counts[path] = len(self._find_violations(self.build_state(path), domain))
                if not remaining_counts[path]:
                    break
            path = min(remaining_counts, key=remaining_counts.__getitem__)
            self._reject_changes(path, violations.get(path.name, reasons[0]))
            violations = self._find_violations(self.build_state(), domain)

    def _find_violations(self, state: State, domain: str) -> dict[str, str]:
        """A violation at an unset path asks for a value, so it belongs in `missing` and rejects nothing."""
        state = compact_records(state)
        violations = self._schema.domains[domain].find_violations(state.get(domain, {}), self._now)
        return {
            name: reason
            for name, reason in violations.items()
            if not name or get_value(state, SlotPath.parse(domain, name)) is not None
        }

    def _iter_sibling_violations(self, domain: str) -> Iterator[tuple[SlotPath, str]]:
        state = self.build_state()
        for path, value in iter_leaf_values({domain: state.get(domain, {})}):
            slot, siblings = get_slot(self._schema, path), get_siblings(state, path)
            if slot is None or not siblings.keys() & {slot.min, slot.max}:
                continue
            reason = get_validation_error(slot, value, ValueContext(self._now, siblings=siblings))
            # `today` is checked when a value is written, and not again as the days pass.
            if reason and reason != get_validation_error(slot, value, ValueContext(self._now)):
                yield path, reason

    def _reject_changes(self, path: SlotPath, reason: str) -> bool:
        """Remove the changes within `path`. Return whether there were any."""
        remaining = [change for change in self.changes if not path.contains(_get_path(change))]
        if len(remaining) == len(self.changes):
            return False
        value = get_value(self.build_state(), path)
        self.rejected.append(RejectedValue(domain=path.domain, slot=path.name, value=value, reason=reason))
        self.changes = remaining
        return True


def _update_previous_values(before: Turn, after: Turn, schema: Schema) -> State:
    """Return `previous_values` with the old value of each slot and field that changed. Secrets are not kept."""
    previous = {(domain, name): value for domain, name, value in iter_slot_values(after.previous_values)}
    for change in after.changes[len(before.changes) :]:
        path = _get_path(change)
        for changed_path in dict.fromkeys([SlotPath(path.domain, path.slot), path]):
            slot = get_slot(schema, changed_path)
            is_secret = slot is None or has_sensitive_part(slot)
            if changed_path.field or changed_path.record_index is None:
                previous[path.domain, changed_path.name] = None if is_secret else get_value(before.state, changed_path)  # type: ignore[assignment]
    return group_by_domain((domain, name, value) for (domain, name), value in previous.items() if value is not None)


def _drop_stale_indexes[T: Turn](turn: T, old_state: State, uncompacted_state: State) -> T:
    """Forget the offers, doubts and previous values whose record index may now mean another record."""
    resized, shifted = set(), set()
    for domain, slot in {(change.domain, _get_path(change).slot) for change in turn.changes}:
        old_count, records = len(get_records(old_state, domain, slot)), get_records(uncompacted_state, domain, slot)
        if {} in records or len(records) < old_count:
            shifted.add((domain, slot))
        elif len(records) > old_count:
            resized.add((domain, slot))
    if not resized and not shifted:
        return turn

    def is_stale(domain: str, name: str, lists: set[tuple[str, str]]) -> bool:
        path = SlotPath.parse(domain, name)
        return path.record_index is not None and path[:2] in lists

    def is_open(domain: str, option: OfferOption) -> bool:
        return not any(is_stale(domain, name, resized | shifted) for name in option.slots)

    offers = {domain: [item for item in options if is_open(domain, item)] for domain, options in turn.offers.items()}
    return turn.replace(
        offers={domain: options for domain, options in offers.items() if options},
        previous_values=group_by_domain(
            entry for entry in iter_slot_values(turn.previous_values) if not is_stale(*entry[:2], shifted)
        ),
        uncertain=[
            entry | {"slot": SlotPath.parse(entry["domain"], entry["slot"]).slot}
            if is_stale(entry["domain"], entry["slot"], shifted)
            else entry
            for entry in turn.uncertain
        ],
    )


def _get_path(change: Change) -> SlotPath:
    return SlotPath.parse(change.domain, change.slot)
