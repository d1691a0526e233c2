"""The life cycle of a domain's task: restart, amendment, confirmation and completion."""

from parsingdst.dialogue.acts import Mention, UserActs, iter_slot_values, to_list
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.state_updates import SlotUpdate, write_update
from parsingdst.dialogue.transactions import NEW_TASK_RULE, RESET_RULE
from parsingdst.dialogue.turn import CompletedTask, PendingTurn, Turn

_MAX_COMPLETED_TASKS = 10
_OFFER_RULES = ("accepted offer", "picked option")


def complete_task[T: Turn](turn: T, domain: str) -> T:
    """Return `turn` with `domain` completed. Its values stay in the state, and its offers end."""
    if turn.status.get(domain) == "completed":
        return turn
    task = CompletedTask(domain=domain, slots=turn.state.get(domain, {}), turn=turn.turn)
    turn = forget_task_context(turn, domain)
    return turn.replace(
        status=turn.status | {domain: "completed"}, completed=[*turn.completed, task][-_MAX_COMPLETED_TASKS:]
    )


def forget_task_context[T: Turn](turn: T, domain: str) -> T:
    """Return `turn` without the status, offers, exclusions and doubts of `domain`."""
    return turn.replace(
        **{
            field: {name: value for name, value in getattr(turn, field).items() if name != domain}
            for field in ("status", "offers", "excluded")
        },
        uncertain=[entry for entry in turn.uncertain if entry["domain"] != domain],
        confirming=[name for name in turn.confirming if name != domain],
    )


def find_restarted_domains(turn: Turn, acts: UserActs) -> list[str]:
    """Return the domains that start from empty slots: those reset, and completed ones that get a new request.

    An act that only makes sense for the old values, such as a removal or a confirmation, implies `reopen`.
    """
    relative = [
        domain
        for domain, _, values in iter_slot_values(acts.request)
        if any(isinstance(value, Mention) and value.direction for value in values)
    ]
    confirmed = [domain for domain in acts.confirm if domain in turn.confirming]
    amended = {*acts.reopen, *acts.remove, *acts.withdraw, *acts.undo, *relative, *confirmed}
    taken = [domain for domain in (*acts.accept, *acts.pick) if domain in turn.offers]
    requested = [*acts.request, *acts.add, *acts.refer, *acts.uncertain, *taken]
    implied = [domain for domain in requested if turn.status.get(domain) == "completed" and domain not in amended]
    return list(dict.fromkeys([*acts.reset, *implied]))


def apply_reset(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Clear each domain. Its offers stay only if the same message takes one."""
    for domain in acts.reset:
        rule = NEW_TASK_RULE if turn.status.get(domain) == "completed" else RESET_RULE
        for slot in turn.state.get(domain, {}):
            turn = write_update(turn, SlotUpdate(domain, slot, None, rule, turn.user_text), schema, turn.now)
        offers = turn.offers
        turn = forget_task_context(turn, domain)
        if acts.accept.get(domain) or domain in acts.pick:
            turn = turn.replace(offers=offers)
    return turn


def apply_reopen(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """End the status `completed`, and keep the values."""
    reopened = [domain for domain in acts.reopen if turn.status.get(domain) == "completed"]
    return turn.replace(status={domain: status for domain, status in turn.status.items() if domain not in reopened})


def apply_deny(turn: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """End the confirmation and the question that asked for it. The values stay."""
    return _revoke_confirmation(turn, set(acts.deny))


def settle_confirmations(before: PendingTurn, after: PendingTurn, acts: UserActs, schema: Schema) -> PendingTurn:
    """Confirm a domain only if the user agreed to exactly the values that the assistant asked about.

    Those include the assistant's own offers. Any other change, refusal or doubt in the message voids the yes.
    """
    disputed = {rejected.domain for rejected in after.refused[after.initial_refusal_count :]}
    disputed |= {*acts.uncertain, *acts.deny}
    after = _revoke_confirmation(after, disputed)
    disputed |= {change.domain for change in after.changes[len(before.changes) :] if change.rule not in _OFFER_RULES}
    proposals = before.system_acts
    for domain in acts.confirm:
        has_open_offer = domain in after.offers and proposals and (domain in proposals.info | proposals.options)
        if domain not in before.confirming or domain in disputed or has_open_offer:
            continue
        after = after.replace(
            status=after.status | {domain: "confirmed"},
            confirming=[name for name in after.confirming if name != domain],
            uncertain=[entry for entry in after.uncertain if entry["domain"] != domain],
        )
    return after


def get_proposed_slots(turn: PendingTurn, domain: str) -> list[str]:
    """Return the slots of `domain` that the assistant's last message gave a value for."""
    if turn.system_acts is None:
        return []
    options = to_list(turn.system_acts.options.get(domain))
    return list(dict.fromkeys(name for slots in (turn.system_acts.info.get(domain, {}), *options) for name in slots))


def _revoke_confirmation(turn: PendingTurn, domains: set[str]) -> PendingTurn:
    if not domains:
        return turn
    return turn.replace(
        status={name: status for name, status in turn.status.items() if name not in domains or status != "confirmed"},
        confirming=[name for name in turn.confirming if name not in domains],
    )
