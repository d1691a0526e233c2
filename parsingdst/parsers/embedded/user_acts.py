"""From the predictions for a user's utterance to its acts. A doubtful change becomes an `uncertain` act."""

from collections import defaultdict
from typing import Any

from parsingdst.dialogue.acts import UserActs, to_list
from parsingdst.dialogue.schema import DONTCARE, Schema
from parsingdst.dialogue.state import SlotPath, get_records
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.calibration import STATELESS_KINDS, Calibration
from parsingdst.parsers.embedded.entity_linking import get_position_slot, get_stored_value
from parsingdst.parsers.embedded.predictions import Prediction
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.span_readings import parse_prediction

_SLOT_LIST_FIELDS = {"take": "accept", "decline": "reject", "withdraw": "withdraw", "undo": "undo", "ask": "ask"}
_CHANGING_FIELDS = ("request", "add", "remove", "accept", "pick", "withdraw", "undo", "refer", "uncertain")


def build_user_acts(
    predictions: list[Prediction], utterance: Utterance, schema: Schema, calibration: Calibration
) -> UserActs:
    """Return the acts of the calibrated `predictions`, under the thresholds of `calibration`."""
    builder = _UserActsBuilder(predictions, utterance, schema)
    doubted = []
    incomplete_positions = _find_incomplete_positions(predictions, schema, calibration)
    for prediction in predictions:
        is_harmless = prediction.kind in STATELESS_KINDS or prediction.act in ("deny", "reset")
        is_confident = prediction.confidence >= (0.5 if is_harmless else calibration.write_threshold)
        is_incomplete = prediction.act in ("set", "add") and prediction.position in incomplete_positions
        if is_confident and prediction.act != "value" and not is_incomplete:
            builder.add_act(prediction)
        elif prediction.confidence >= calibration.doubt_threshold and not is_harmless:
            doubted.append(prediction)
    for prediction in doubted:
        builder.add_doubt(prediction)
    return builder.build_acts()


def _find_incomplete_positions(
    predictions: list[Prediction], schema: Schema, calibration: Calibration
) -> set[SchemaPosition]:
    """Return each range with a doubted end and each list with a doubted item, whose other parts would look complete."""
    return {
        prediction.position
        for prediction in predictions
        if prediction.act in ("set", "add")
        and calibration.doubt_threshold <= prediction.confidence < calibration.write_threshold
        and (prediction.modifier in ("min", "max") or get_position_slot(schema, prediction.position).multiple)
    }


class _UserActsBuilder:
    def __init__(self, predictions: list[Prediction], utterance: Utterance, schema: Schema) -> None:
        self._utterance, self._schema = utterance, schema
        self._fields: dict[str, Any] = defaultdict(dict)
        self._written: set[tuple[str, str]] = set()
        probable = [prediction for prediction in predictions if prediction.confidence >= 0.5]
        self._reset_domains = {prediction.position.domain for prediction in probable if prediction.act == "reset"}
        # A list with an item added or removed is edited, and not replaced.
        self._edited_lists = {prediction.position for prediction in probable if prediction.act in ("add", "negate")}
        self._named_items = {prediction.position[:2] for prediction in probable if self._adds_offered_item(prediction)}

    def add_act(self, prediction: Prediction) -> None:
        position, act = prediction.position, prediction.act
        domain, slot_name = position.domain, self._get_slot_name(position)
        if slot_name is None or (self._is_completed(domain) and self._is_repetition(prediction)):
            return
        if act in ("topic", "reset", "confirm", "deny"):
            self._fields["domains" if act == "topic" else act][domain] = None
        elif act == "pick":
            self._fields["pick"][domain] = position.option
        elif act == "refer":
            source_domain = next(name for name in self._schema.domains if str(prediction.value).startswith(f"{name}."))
            source = SchemaPosition(source_domain, str(prediction.value).removeprefix(f"{source_domain}."))
            source_name = self._get_slot_name(source) or source.slot
            self._fields["refer"].setdefault(domain, {})[slot_name] = f"{source_domain}.{source_name}"
        elif act in _SLOT_LIST_FIELDS:
            if act != "take" or position[:2] not in self._named_items:  # naming some offered items takes only those
                slot_names = self._fields[_SLOT_LIST_FIELDS[act]].setdefault(domain, [])
                slot_names += [slot_name] if slot_name not in slot_names else []
        else:
            value = DONTCARE if act == "dontcare" else prediction.get_act_value()
            self._fields[self._get_value_field(prediction)].setdefault(domain, {}).setdefault(slot_name, []).append(
                value
            )
        if act in ("set", "add", "dontcare", "refer", "take", "undo", "withdraw"):
            self._written.add(position[:2])

    def add_doubt(self, prediction: Prediction) -> None:
        """Mark the slots that `prediction` would change as uncertain, unless a confident act settles them."""
        domain, slot_name, option = position = prediction.position
        if prediction.act in ("pick", "take") and option:
            offered = self._utterance.offers[domain][option - 1].slots
            candidates = {name: to_list(value) for name, value in offered.items() if slot_name in ("", name)}
            if domain in self._fields["pick"]:
                return
        elif not slot_name or self._is_repetition(prediction):
            return
        elif prediction.confidence >= 0.5 and self._is_removal(prediction):
            # Like a doubted correction, it clears the old value: here the item, with the doubt on its list.
            self.add_act(prediction)
            candidates = {slot_name if prediction.act == "negate" else SlotPath.parse(domain, slot_name).slot: []}
        elif prediction.act in ("set", "add", "dontcare"):
            value = DONTCARE if prediction.act == "dontcare" else prediction.value
            candidates = {slot_name: [value] if prediction.modifier == "none" else []}
        elif prediction.act != "negate" or self._is_stored(prediction):
            candidates = {slot_name: []}
        else:
            return
        for name, values in candidates.items():
            position = SchemaPosition(domain, name)
            is_settled = (domain, name) in self._written and not get_position_slot(self._schema, position).multiple
            if not is_settled and (act_name := self._get_slot_name(position)):
                self._fields["uncertain"].setdefault(domain, {}).setdefault(act_name, []).extend(values)

    def build_acts(self) -> UserActs:
        fields = self._fields
        # The rules restart a completed task by default. Here that takes a predicted reset, so no value is lost unasked.
        changed_domains = (domain for field_name in _CHANGING_FIELDS for domain in fields[field_name])
        fields["reopen"] = dict.fromkeys(filter(self._is_completed, changed_domains))
        for field_name in ("domains", "reset", "reopen", "confirm", "deny"):
            fields[field_name] = list(fields[field_name])
        return UserActs(**fields)

    def _get_value_field(self, prediction: Prediction) -> str:
        is_list = get_position_slot(self._schema, prediction.position).multiple
        if prediction.act == "negate":
            return "remove" if is_list and self._is_stored(prediction) else "exclude"
        is_edit = prediction.act == "add" or (prediction.act == "set" and prediction.position in self._edited_lists)
        return "add" if is_list and is_edit else "request"

    def _get_slot_name(self, position: SchemaPosition) -> str | None:
        """Return the path of `position` in acts. After a reset, new records count from 1."""
        path = SlotPath.parse(position.domain, position.slot)
        if path.record_index is None or position.domain not in self._reset_domains:
            return position.slot
        index = path.record_index - len(get_records(self._utterance.state, path.domain, path.slot))
        return path._replace(record_index=index).name if index > 0 else None

    def _is_completed(self, domain: str) -> bool:
        return self._utterance.status.get(domain) == "completed" and domain not in self._reset_domains

    def _is_stored(self, prediction: Prediction) -> bool:
        stored_items = to_list(get_stored_value(self._utterance, prediction.position))
        return prediction.position.domain not in self._reset_domains and self._matches_item(prediction, stored_items)

    def _is_removal(self, prediction: Prediction) -> bool:
        """Return whether `prediction` removes a record, or an item of a list."""
        if prediction.act == "negate":
            return self._get_value_field(prediction) == "remove"
        return prediction.act == "withdraw" and prediction.position.slot.endswith("]")

    def _adds_offered_item(self, prediction: Prediction) -> bool:
        options = self._utterance.offers.get(prediction.position.domain, [])
        offered_items = [item for option in options for item in to_list(option.slots.get(prediction.position.slot))]
        return prediction.act == "add" and self._matches_item(prediction, offered_items)

    def _matches_item(self, prediction: Prediction, items: list[Any]) -> bool:
        if not items:
            return False
        value = str(parse_prediction(prediction, self._utterance, self._schema)).casefold()
        return any(str(item).casefold() == value for item in items)

    def _is_repetition(self, prediction: Prediction) -> bool:
        return prediction.act in ("set", "add") and prediction.modifier == "none" and self._is_stored(prediction)
