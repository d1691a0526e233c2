"""Decide whether a tool call may run, given the dialogue state."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from langchain_core.messages import BaseMessage

from parsingdst.dialogue.schema import Domain, Slot
from parsingdst.dialogue.slot_types import ValueContext
from parsingdst.dialogue.state import SlotPath, set_value
from parsingdst.dialogue.turn import Turn, compute_checksum
from parsingdst.integrations.agent_tools import is_identifier_name
from parsingdst.integrations.argument_comparison import ArgumentComparison
from parsingdst.integrations.argument_sources import ArgumentSources
from parsingdst.integrations.message_cursor import MessageCursor
from parsingdst.integrations.message_history import get_text, is_user_message
from parsingdst.nodes.serialize_context import load_stored_turn

_ASK_TO_CONFIRM = "Read the values back to the user and ask for confirmation."


@dataclass(frozen=True)
class ToolGuard:
    """The check of one tool's calls against one domain."""

    domain_name: str
    domain: Domain
    tool_domain: Domain | None
    """The domain that the tool's own definition gives. It says which slots are arguments, and their defaults."""
    argument_names: Collection[str] = ()
    """The tool's arguments, including those whose type is too loose to give a slot of `tool_domain`."""
    needs_confirmation: bool = False
    locale: str | None = None
    agent_supplied_paths: Collection[str] = ()

    def find_objection(
        self, state: Mapping[str, Any], arguments: Mapping[str, Any], *, exempt_slots: Collection[str] = ()
    ) -> str | None:
        """Return why a call must not run, or None if it may.

        Args:
            state: The agent's state.
            arguments: The arguments of the call.
            exempt_slots: The slots that a reviewer has set, which are not compared.
        """
        turn = load_stored_turn(state, "dialogue_turn") or Turn()
        messages, name = state.get("messages") or [], self.domain_name
        cursor, status = MessageCursor.from_turn(turn), turn.status.get(name)
        if turn.error or not _includes_last_message(cursor, messages):
            return "The user's latest message could not be tracked. Tell the user, and ask them to send it again."
        if any(
            name in [*edit.get("slots", ()), *edit.get("completed", ())] for edit in state.get("dialogue_edits") or ()
        ):
            return "The application has just changed this task. Check the dialogue state before calling again."
        if status == "completed":
            return "This task is already completed. If the user wants it again, ask them to confirm that."
        if name in cursor.rolled_back_calls:
            return (
                "It may have already run for a message that was since edited or regenerated, which undoes nothing. "
                "Tell the user, and ask them to confirm that it should run again."
            )
        if _is_declined(turn, name):
            return "The user has just declined these values. Ask what they want instead."
        if differences := self._find_differences(turn, messages, arguments, exempt_slots):
            return f"It differs from the dialogue: {'; '.join(differences)}. Correct the arguments, or ask the user."
        if name in cursor.unverified_domains:
            return f"An earlier message could not be tracked, so the values may be out of date. {_ASK_TO_CONFIRM}"
        if self.needs_confirmation and status != "confirmed":
            if missing := turn.missing.get(name):
                return f"The user has not given {', '.join(missing)}. Ask for it, and then ask for confirmation."
            return f"The user has not confirmed these values. {_ASK_TO_CONFIRM}"
        return None

    def _find_differences(
        self, turn: Turn, messages: Sequence[BaseMessage], arguments: Mapping[str, Any], exempt_slots: Collection[str]
    ) -> list[str]:
        name = self.domain_name
        tool_slots = self.tool_domain.slots if self.tool_domain else {}
        slots = {key: slot for key, slot in self.domain.slots.items() if key in self.argument_names}
        slots |= _select_arguments(self.domain.slots, tool_slots)
        unchecked = [
            key
            for key, slot in tool_slots.items()
            if slot.required
            and key not in slots
            and not is_identifier_name(key)
            and f"{name}.{key}" not in self.agent_supplied_paths
        ]
        values = {name: turn.state.get(name, {})}
        unused = [
            key
            for key, slot in self.domain.slots.items()
            if key not in slots and (slot.required or key in values[name])
        ]
        if (unchecked and unused) or (arguments and not slots):  # The tool and the schema use different names.
            return [f"the arguments {unchecked or list(arguments)} cannot be checked, since {name!r} has no such slots"]
        slots = {key: slot for key, slot in slots.items() if key not in exempt_slots}
        slot_arguments = self._read_arguments(arguments)
        for path in self.domain.find_inactive_paths(values[name]):  # left over from another branch of a union
            values = set_value(values, SlotPath.parse(name, path), None)
        context = ValueContext(now=datetime.now().astimezone(), locale=self.locale)
        comparison = ArgumentComparison(context, ArgumentSources(name, turn, messages))
        differences = list(comparison.iter_differences(slots, values.get(name, {}), slot_arguments))
        differences += (
            f"the user ruled out this value of {key}"
            for key, excluded in turn.excluded.get(name, {}).items()
            if key in slots
            and comparison.contains_any(slots[key], slot_arguments.get(key, slots[key].default), excluded)
        )
        if turn.status.get(name) != "confirmed":  # The call would use the slot's old value, or its default.
            differences += (
                f"the user's latest value for {refusal.slot} was refused: {refusal.reason}"
                for refusal in turn.refused
                if refusal.domain == name and SlotPath.parse(name, refusal.slot).slot in slots
            )
        differences += (
            f"the user's value for {entry['slot']} is uncertain"
            for entry in turn.uncertain
            if entry["domain"] == name and SlotPath.parse(name, entry["slot"]).slot in slots
        )
        return differences

    def diff_arguments(self, old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
        """Return the value in the arguments `new`, or None, of each slot in which they differ from `old`."""
        old_values, new_values = self._read_arguments(old), self._read_arguments(new)
        return {
            name: new_values.get(name) for name in self.domain.slots if old_values.get(name) != new_values.get(name)
        }

    def _read_arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        values = self.domain.read_arguments(arguments)
        return values | self.tool_domain.read_arguments(arguments) if self.tool_domain else values


def _select_arguments(slots: Mapping[str, Slot], tool_slots: Mapping[str, Slot]) -> dict[str, Slot]:
    """Return those of `slots` that the tool has, each with the tool's default."""
    return {
        name: slot.model_copy(
            update={"default": tool_slot.default, "slots": _select_arguments(slot.slots, tool_slot.slots) or slot.slots}
        )
        for name, slot in slots.items()
        if (tool_slot := tool_slots.get(name))
    }


def _is_declined(turn: Turn, domain: str) -> bool:
    """Return whether the user's last message said no to a confirmation of `domain`, and changed none of its values."""
    is_corrected = any(change.domain == domain for change in turn.changes)
    return turn.user_acts is not None and domain in turn.user_acts.deny and not is_corrected


def _includes_last_message(cursor: MessageCursor, messages: Sequence[BaseMessage]) -> bool:
    """Return False if the last user message arrived or changed after the last model call, as in an interrupt."""
    message = next(filter(is_user_message, reversed(messages)), None)
    return message is None or (
        message.id in cursor.ids and cursor.text_checksum in (None, compute_checksum(get_text(message)))
    )
