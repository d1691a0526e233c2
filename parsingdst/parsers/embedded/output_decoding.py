"""Decoding of one window's logits into predictions, each with the probabilities that support it."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from parsingdst.dialogue.schema import normalize_text
from parsingdst.dialogue.slot_types import SLOT_TYPES
from parsingdst.parsers.embedded.heads import HEAD_COLUMNS, HEADS, MODIFIERS, Modifier
from parsingdst.parsers.embedded.input_encoding import LINK_COLUMNS, EncodedInput
from parsingdst.parsers.embedded.interval_assignment import assign_intervals
from parsingdst.parsers.embedded.model_outputs import ModelOutputs
from parsingdst.parsers.embedded.modifier_cues import find_modifier_cue
from parsingdst.parsers.embedded.polarity_cues import find_polarity_cue
from parsingdst.parsers.embedded.predictions import DecodedOutput, Prediction, Reading
from parsingdst.parsers.embedded.record_assignment import NewRecords
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.spans import Span, extract_span_text, find_spans
from parsingdst.parsers.embedded.spelling_cues import compute_choice_odds, favor_named_option
from parsingdst.parsers.embedded.word_embeddings import Floats

_MIN_PROBABILITY = 0.15  # below which a class is no candidate
_CUE_WEIGHT = 4.0  # of cue words, where the network's probabilities have a total weight of 1
# A whole imperative clause, so that "don't start over" and "my classes start again in May" do not match.
_RESET_CUE = re.compile(
    r"(?:^|[.,;!] *)(?:(?:no|ok|okay|actually|just|please|let'?s|can we|i want to) )*"
    r"(?:start (?:all )?(?:over|again|afresh|from scratch)"
    r"|(?:scrap|forget|clear|cancel) (?:everything|it all|all of (?:it|that)|the whole thing))"
    r"(?: please)? *(?:[.,;:!?]|$)",
    re.IGNORECASE,
)
_ARTICLES = {"a", "an", "An", "the", "The"}  # no value without their noun; "A" can be one


class OutputDecoder:
    """Decodes the `outputs` that the network computed for `encoded`."""

    def __init__(self, encoded: EncodedInput, outputs: ModelOutputs) -> None:
        self._encoded, self._outputs = encoded, outputs
        self._heads = {head: _softmax(outputs.classes[:, columns]) for head, columns in HEAD_COLUMNS.items()}
        self._pointers = _softmax(outputs.pairs[:, [0, *encoded.slot_rows.values()]])
        self._new_records = NewRecords(encoded, self._pointers)
        self._is_user = encoded.utterance.speaker == "user"

    def decode_output(self) -> DecodedOutput:
        begin_probabilities = self._heads["edge"][:, HEADS["edge"].index("begin")]
        spans = find_spans(self._encoded, self._new_records.pool_pointers(), begin_probabilities)
        spans = assign_intervals(self._new_records.assign_records(spans), self._encoded, self._pointers)
        predictions = [prediction for span in spans if (prediction := self._decode_span(span))]
        valued = {prediction.position for prediction in predictions if prediction.act != "negate"}
        for position, row in self._encoded.slot_rows.items():
            has_span = not valued.isdisjoint(self._new_records.get_copies(position))
            if (gate_prediction := self._decode_gate(position, row, has_span)) is not None:
                predictions.append(gate_prediction)
        for domain in self._encoded.domains:
            predictions += self._decode_offers(domain, valued)
        completeness = self._compute_completeness(predictions, spans)
        for position, row in self._encoded.rows.items():
            for head in () if position.option else ("ask",) if position.slot else ("topic", "task", "confirmation"):
                class_name, probability = self._get_best_act(head, row)
                if head == "task" and self._is_user and self._has_reset_cue(position.domain):
                    class_name, probability = "reset", self._add_cue("task", row, "reset")
                if probability > _MIN_PROBABILITY and (
                    head in ("ask", "topic") or self._is_possible(position, class_name)
                ):
                    act, kind = (head, "hint") if head in ("ask", "topic") else (class_name, "task")
                    predictions.append(Prediction(position, act, kind, (probability, probability, 1)))
        return DecodedOutput(predictions, completeness)

    def _is_possible(self, position: SchemaPosition, task_act: str) -> bool:
        """Return whether this speaker can perform `task_act` now. `reopen` follows from a change, so it is not read."""
        if not self._is_user:
            return task_act in ("confirm", "done")
        if task_act in ("confirm", "deny"):
            return position.domain in self._encoded.utterance.confirming
        return task_act == "reset" and position.domain in self._encoded.utterance.state

    def _has_reset_cue(self, domain: str) -> bool:
        """The cue applies to the most recently discussed domain, unless cancelling is a task or an answer there."""
        utterance = self._encoded.utterance
        if utterance.domains[:1] != [domain] or not (cue := _RESET_CUE.search(utterance.text)):
            return False
        return "cancel" not in cue[0].lower() or "cancel" not in f"{utterance.system} {self._encoded.domains}".lower()

    def _add_cue(self, head: str, row: int, class_name: str) -> float:
        return (self._get_probability(head, row, class_name) + _CUE_WEIGHT) / (1 + _CUE_WEIGHT)

    def _get_probability(self, head: str, row: int, class_name: str) -> float:
        return float(self._heads[head][row, HEADS[head].index(class_name)])

    def _get_best_class(self, head: str, rows: list[int]) -> tuple[str, float]:
        probabilities = self._heads[head][rows].mean(0)
        return HEADS[head][int(probabilities.argmax())], float(probabilities.max())

    def _get_best_act(self, head: str, row: int) -> tuple[str, float]:
        """Return the most probable class other than "none"."""
        probabilities = self._heads[head][row, 1:]
        return HEADS[head][1 + int(probabilities.argmax())], float(probabilities.max())

    def _decode_span(self, span: Span) -> Prediction | None:
        _, slot, stored_value, _ = self._encoded.slot_infos[span.position]
        offsets = span.words[0].word.start, span.words[-1].word.end
        source_text = self._encoded.get_source_text(span.words[0])
        value = extract_span_text(source_text, offsets, slot)
        is_text = SLOT_TYPES[slot.type].embedded_type == "text"
        if slot.type == "boolean" or slot.slots or (is_text and value in _ARTICLES):
            return None

        rows = [text_word.rows.start for text_word in span.words]
        act, value_probability = self._get_best_class("edit", rows)
        if not slot.multiple and act != "negate":
            act, value_probability = "set", 1 - float(self._heads["edit"][rows, -1].mean())
        modifier: Modifier = "none"
        if SLOT_TYPES[slot.type].is_ordered:
            probabilities = self._heads["modifier"][rows].mean(0)
            if not slot.range:  # "after 5" sets a plain slot
                probabilities = np.array([probabilities[:3].sum(), 0, 0, *probabilities[3:]])
            can_change = stored_value is not None or any(
                position[:2] == span.position[:2] for position in self._encoded.rows if position.option
            )
            if cue := find_modifier_cue(source_text, offsets, slot, can_change):
                probabilities[MODIFIERS.index(cue)] += _CUE_WEIGHT
            modifier = MODIFIERS[int(probabilities.argmax())]
            value_probability *= float(probabilities.max() / probabilities.sum())
        if slot.values:
            value, choice_probability = self._resolve_choice(span, value, rows)
            value_probability *= choice_probability
        gate_rows = (self._encoded.rows[copy] for copy in self._new_records.get_copies(span.position))
        gate_probability = max(self._get_probability("gate", row, "value") for row in gate_rows)
        gate_probability = span.slot_probability if act == "negate" else gate_probability
        option = HEADS["option"].index(self._get_best_class("option", rows)[0]) if not self._is_user else 0
        evidence = span.slot_probability, gate_probability, value_probability * span.record_probability
        kind = "text" if is_text else "choice" if slot.values else "typed"
        readings = tuple(
            Reading(extract_span_text(source_text, extent, slot), extent, probability)
            for extent, probability in ({} if slot.values else span.extents).items()
        )
        return Prediction(span.position, act, kind, evidence, value, modifier, option, offsets, readings=readings)

    def _resolve_choice(self, span: Span, text: str, rows: list[int]) -> tuple[str, float]:
        """Return the choice that `text` spells or paraphrases. Unlisted text is returned, for validation to reject."""
        canonical_values = self._encoded.slot_infos[span.position].slot.canonical_values
        if choice := canonical_values.get(normalize_text(text)):
            return choice, next(iter(span.extents.values())) ** 0.25
        first, last = span.words[0].rows.start, span.words[-1].rows.stop
        for spelling in sorted(
            self._encoded.phrase_rows.keys() & canonical_values.keys(), key=lambda key: (-len(key), key)
        ):
            if any(phrase.start <= first and last <= phrase.stop for phrase in self._encoded.phrase_rows[spelling]):
                return canonical_values[spelling], 1.0  # the span is a part or the plural of this choice
        choice, probability = self._choose(self._encoded.rows[span.position], rows, text)
        return choice or text, probability

    def _choose(self, slot_row: int, rows: list[int], text: str = "") -> tuple[str | None, float]:
        """Return the choice of the slot at `slot_row` that `rows` and their `text` predict. None is unlisted."""
        choices, columns = self._encoded.get_choices(slot_row)
        logits = np.hstack(
            [self._outputs.classes[rows, HEAD_COLUMNS["unlisted"]], self._outputs.choices[rows, columns]]
        )
        weights = _softmax(logits).mean(0)
        if text:
            weights[1:] *= compute_choice_odds(text, choices)
        return (None, *choices)[int(weights.argmax())], float(weights.max() / weights.sum())

    def _decode_gate(self, position: SchemaPosition, row: int, has_span: bool) -> Prediction | None:
        act, probability = self._get_best_act("gate", row)
        slot = self._encoded.slot_infos[position].slot
        if self._is_user and (
            cue := find_polarity_cue(self._encoded.utterance, position, self._encoded.slot_infos[position])
        ):
            act, probability = cue, self._add_cue("gate", row, cue)
        if probability < _MIN_PROBABILITY or (has_span and (act == "value" or probability < 0.5)):
            return None
        if act in ("yes", "no"):
            evidence = (probability, probability, 1.0)
            return Prediction(position, "set", "boolean", evidence, act == "yes") if slot.type == "boolean" else None
        if act == "refer":
            return self._decode_reference(position, row, probability)
        if act != "value":
            return Prediction(position, act, "gate", (probability, probability, 1))
        value, value_probability = None, 1.0
        if slot.values:
            value, value_probability = self._choose(row, [row])
        elif slot.type == "integer":
            count, value_probability = self._get_best_class("count", [row])
            value = None if count == "none" else count
        if value is None:
            return Prediction(position, "value", "missing", (probability, probability, 1))
        act = "add" if slot.multiple else "set"
        return Prediction(position, act, "implied", (probability, probability, value_probability), value)

    def _decode_reference(self, position: SchemaPosition, row: int, probability: float) -> Prediction:
        """The source is a slot that has a value, is on offer, or gets a value in this window."""
        encoded = self._encoded
        valued = {other[:2] for other, info in encoded.slot_infos.items() if info.value is not None}
        sources = [
            source
            for source, source_row in encoded.slot_rows.items()
            if source != position
            and not encoded.slot_infos[source].slot.slots
            and (source[:2] in valued or self._get_probability("gate", source_row, "value") > 0.5)
        ]
        if not sources:
            return Prediction(position, "value", "missing", (probability, probability, 1))
        probabilities = _softmax(self._outputs.pairs[row, [encoded.slot_rows[source] for source in sources]])
        source = sources[int(probabilities.argmax())]
        source_value = encoded.slot_infos[source].value
        is_equivalent = [
            other == source or (source_value is not None and encoded.slot_infos[other].value == source_value)
            for other in sources
        ]
        evidence = probability, probability, float(probabilities[is_equivalent].sum())
        return Prediction(position, "refer", "gate", evidence, f"{source.domain}.{source.slot}")

    def _decode_offers(self, domain: str, valued: set[SchemaPosition]) -> Iterator[Prediction]:
        """Yield a pick among several options or, without one, what is taken and declined slot by slot."""
        rows = {
            position: row
            for position, row in self._encoded.rows.items()
            if position.option and position.domain == domain
        }
        take_probabilities = defaultdict(list)
        for position, row in rows.items():
            # "The second, but at 8" overrides a slot.
            if position.option and position._replace(option=None) not in valued:
                take_probabilities[position.option].append(self._get_probability("offer", row, "take"))
        scores = {option: float(np.mean(probabilities)) for option, probabilities in take_probabilities.items()}
        has_alternatives = len({position.option for position in rows}) > 1
        if has_alternatives:
            scores = favor_named_option(scores, self._encoded.utterance.text, self._encoded.utterance.offers[domain])
        ranking = sorted(scores, key=scores.__getitem__, reverse=True)
        if has_alternatives and ranking:
            best, runner_up = scores[ranking[0]], scores[ranking[1]] if len(ranking) > 1 else 0
            if best > max(_MIN_PROBABILITY, runner_up + 0.1):
                is_contradicted = self._is_pick_contradicted(rows, ranking[0])
                evidence = best, best, (1 - runner_up) * (0.4 if is_contradicted else 1)
                yield Prediction(SchemaPosition(domain, option=ranking[0]), "pick", "offer", evidence)
                if best > 0.5:
                    return
        for position, row in rows.items():
            act, probability = self._get_best_act("offer", row)
            if probability > _MIN_PROBABILITY:
                yield Prediction(position, act, "offer" if act == "take" else "decline", (probability, probability, 1))

    def _is_pick_contradicted(self, rows: dict[SchemaPosition, int], option: int | None) -> bool:
        """Return whether the user spells a value that only another option has, and none that only `option` has."""
        user_rows = [text_word.rows.start for text_word in self._encoded.words if not text_word.in_context]
        spelled_rows: dict[int | None, set[int]] = defaultdict(set)
        for position, row in rows.items():
            links = self._encoded.links[user_rows, row, LINK_COLUMNS["spells value"]]
            spelled_rows[position.option].update(np.flatnonzero(links).tolist())
        # A single word, such as "2" or "one", may be an ordinal.
        return any(
            spelled_rows[option] < other and len(other - spelled_rows[option]) > 1 for other in spelled_rows.values()
        )

    def _compute_completeness(self, predictions: list[Prediction], spans: list[Span]) -> float:
        predicted_slots = {prediction.position[:2] for prediction in predictions}
        picked_domains = {prediction.position.domain for prediction in predictions if prediction.act == "pick"}
        span_rows = {text_word.rows.start for span in spans for text_word in span.words}
        word_rows = [rows.start for _, rows, _ in self._encoded.words if rows.start not in span_rows]
        completeness = float(self._pointers[word_rows, 0].min(initial=1))
        for position, row in self._encoded.rows.items() if self._is_user else ():
            if position.slot and position[:2] not in predicted_slots:
                if not position.option:
                    completeness *= self._get_probability("gate", row, "none")
                elif position.domain not in picked_domains:
                    completeness *= 1 - self._get_probability("offer", row, "take")
        return completeness


def _softmax(logits: Floats) -> Floats:
    exponentials = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities: Floats = exponentials / exponentials.sum(-1, keepdims=True)
    return probabilities
