"""Assignment of values to new records. The network finds a value's field more reliably than its record's number."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from parsingdst.parsers.embedded.input_encoding import EncodedInput
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.spans import Span
from parsingdst.parsers.embedded.word_embeddings import Floats

_SEPARATOR = re.compile(r"[,;.&+\n]|\b(?:and|plus|also|then|n)\b", re.IGNORECASE)
_BEAM_WIDTH = 32
_SMOOTHING = 0.03
# Prior odds of an assignment that does each of these.
_REPEATED_FIELD_ODDS = 0.01
_RETURN_ODDS = 0.15  # to an earlier record
_UNSEPARATED_ODDS = 0.05  # a change of record with no separator between the values


class NewRecords:
    """The fields of the new records in `encoded`, whose `pointers` have a column for no slot and one for each slot."""

    def __init__(self, encoded: EncodedInput, pointers: Floats) -> None:
        self._encoded, self._pointers = encoded, pointers
        self._columns = {position: column for column, position in enumerate(encoded.slot_rows, 1)}
        copies: dict[tuple[str, str], list[SchemaPosition]] = defaultdict(list)
        for position in encoded.slot_rows:
            if (info := encoded.slot_infos[position]).record and info.record.is_new:
                copies[position.domain, info.name].append(position)
        self._copies = {position: positions for positions in copies.values() for position in positions}

    def get_copies(self, position: SchemaPosition) -> list[SchemaPosition]:
        """Return the field at `position` in each new record. Any other slot is its own only copy."""
        return self._copies.get(position, [position])

    def pool_pointers(self) -> Floats:
        """Return the pointers with the probability of each field moved to the first new record."""
        pooled = self._pointers.copy()
        for position, (first, *_) in self._copies.items():
            if position != first:
                pooled[:, self._columns[first]] += pooled[:, self._columns[position]]
                pooled[:, self._columns[position]] = 0
        return pooled

    def assign_records(self, spans: list[Span]) -> list[Span]:
        """Return `spans`, found in the pooled pointers, with each new field in its most probable record."""
        indexes_by_list = defaultdict(list)
        for index, span in enumerate(spans):
            if span.position in self._copies:
                indexes_by_list[span.position.domain, span.position.slot.partition("[")[0]].append(index)
        assigned = list(spans)
        for indexes in indexes_by_list.values():
            for index, span in zip(indexes, self._search_assignment([spans[index] for index in indexes]), strict=True):
                assigned[index] = span
        return assigned

    def _search_assignment(self, spans: list[Span]) -> Iterator[Span]:
        """Run a beam search over record numbers, and yield each span with the marginal probability of its number."""
        beam: dict[tuple[int, ...], float] = {(): 1.0}
        for span in spans:
            rows = [text_word.rows.start for text_word in span.words]
            scores = self._pointers[rows][:, [self._columns[copy] for copy in self._copies[span.position]]].sum(0)
            probabilities = scores / scores.sum() + _SMOOTHING
            extended = {
                (*numbers, number): weight * float(probabilities[number]) * self._get_odds(spans, numbers, number)
                for numbers, weight in beam.items()
                for number in range(min(max(numbers, default=-1) + 2, len(probabilities)))
            }
            best = sorted(extended, key=extended.__getitem__, reverse=True)[:_BEAM_WIDTH]
            beam = {numbers: extended[numbers] / extended[best[0]] for numbers in best}
        assignments, weights = np.array(list(beam)), np.array(list(beam.values()))
        for span, numbers in zip(spans, assignments.T, strict=True):
            marginal = float(weights[numbers == numbers[0]].sum() / weights.sum())
            yield span._replace(position=self._copies[span.position][numbers[0]], record_probability=marginal)

    def _get_odds(self, spans: list[Span], numbers: tuple[int, ...], number: int) -> float:
        """Return the prior odds that the span after those with `numbers` belongs to record `number`."""
        if not numbers or self._encoded.utterance.speaker == "system":  # alternatives repeat the fields of one record
            return 1.0
        previous, span = spans[len(numbers) - 1 : len(numbers) + 1]
        taken = {(other.position, other_number) for other, other_number in zip(spans, numbers, strict=False)}
        is_repeated = (span.position, number) in taken and not self._encoded.slot_infos[span.position].slot.multiple
        gap = self._encoded.utterance.text[previous.words[-1].word.end : span.words[0].word.start]
        return (
            (_REPEATED_FIELD_ODDS if is_repeated else 1)
            * (_RETURN_ODDS if number < numbers[-1] else 1)
            * (_UNSEPARATED_ODDS if number != numbers[-1] and not _SEPARATOR.search(gap) else 1)
        )
