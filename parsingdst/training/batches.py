"""Training examples as padded tensors, with the target of each head."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

import numpy as np
import torch
from torch import Tensor

from parsingdst.dialogue.schema import normalize_text
from parsingdst.dialogue.state import SlotPath, get_records
from parsingdst.parsers.embedded.heads import HEADS, MAX_OPTION_NUMBER
from parsingdst.parsers.embedded.input_encoding import FEATURE_COLUMNS, EncodedInput
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.parsers.embedded.schema_text import MAX_SEGMENT_TOKENS, Segment, embed_segment_choices
from parsingdst.parsers.embedded.windows import split_windows
from parsingdst.training.examples import Example, Label

IGNORE_INDEX = -100
TARGETS = ("pair", "choice", *(head for head in HEADS if head != "unlisted"))
LINK_LEVELS = 255  # links are stored as bytes

_ALIGNMENT = 8  # of padded lengths, which attention kernels require

Batch = dict[str, Tensor]


class EncodedExample:
    """The input and the targets of one example. Of a long utterance, it has the window with the first span.

    The "pair" target is a row, where 0 means no slot. The "choice" target is 1 plus a choice's column, where 0 means
    an unlisted value, and it competes with the choices of the segment in `choice_segments`.
    """

    def __init__(self, example: Example) -> None:
        span_starts = (label.span[0] for label in example.labels if label.span and not label.in_context)
        first_start = min(span_starts, default=0)
        window = next((words for words in split_windows(example.utterance.text) if words[-1].end > first_start), [])
        self.example = example
        self.input = EncodedInput(example.domains, example.utterance, window)
        self.input.features[:, FEATURE_COLUMNS["auxiliary"]] = example.is_auxiliary
        self.targets = {name: np.full(self.input.length, IGNORE_INDEX) for name in TARGETS}
        self.choice_segments = np.full(self.input.length, -1)
        self._set_default_targets()
        for label in shift_reset_records(example):
            option = label.option if example.utterance.speaker == "user" else None
            if (row := self.input.rows.get(SchemaPosition(label.domain, label.slot, option))) is not None:
                self._set_label_targets(label, row)

    def _set_target(self, head: str, rows: int | list[int], class_name: str) -> None:
        self.targets[head][rows] = HEADS[head].index(class_name)

    def _set_default_targets(self) -> None:
        example = self.example
        self.targets["pair"][[text_word.rows.start for text_word in self.input.words]] = 0
        for position, row in self.input.rows.items():
            if position.option:
                self._set_target("offer", row, "none")
            elif position.slot:
                self._set_target("gate", row, "none")
                if example.asks_known:
                    self._set_target("ask", row, "none")
            else:
                if example.topics is not None:
                    self._set_target("topic", row, "spoken" if position.domain in example.topics else "none")
                if example.tasks_known:
                    self._set_target("task", row, "none")
                    self._set_target("confirmation", row, "none")

    def _set_label_targets(self, label: Label, row: int) -> None:
        match label.act:
            case "unsure":
                self.targets["offer" if label.option else "gate"][row] = IGNORE_INDEX
            case "take" | "decline":
                self._set_target("offer", row, label.act)
            case "ask":
                self._set_target("ask", row, "ask")
            case "reset" | "reopen" | "done":
                self._set_target("task", row, label.act)
            case "confirm" | "deny":
                self._set_target("confirmation", row, label.act)
            case "set" | "add" | "negate":
                self._set_value_targets(label, row)
            case "refer":
                sources = self.input.slot_rows.items()
                source_rows = (row for source, row in sources if f"{source.domain}.{source.slot}" == label.value)
                self._set_target("gate", row, "refer")
                self.targets["pair"][row] = next(source_rows, IGNORE_INDEX)
            case _:
                self._set_target("gate", row, label.act)

    def _set_value_targets(self, label: Label, row: int) -> None:
        start, end = label.span or (0, 0)
        word_rows = [
            rows.start
            for word, rows, in_context in self.input.words
            if in_context == label.in_context and start < word.end and word.start < end
        ]
        if label.span and not word_rows:  # the span is in another window
            return
        self.targets["pair"][word_rows] = row
        self._set_target("edge", word_rows, "inside")
        self._set_target("edge", word_rows[:1], "begin")
        self._set_target("edit", word_rows, label.act)
        self._set_target("modifier", word_rows, label.bound or label.direction or "none")
        if self.example.utterance.speaker == "system" and any(other.option for other in self.example.labels):
            self._set_target(
                "option", word_rows, str(min(label.option, MAX_OPTION_NUMBER)) if label.option else "shared"
            )
        value_rows = word_rows
        if label.act != "negate":
            self._set_target("gate", row, "value")
            value_rows = [*word_rows, row]

        slot = self.input.slot_infos[SchemaPosition(label.domain, label.slot)].slot
        choices, columns = self.input.get_choices(row)
        if choices and (label.value is not None or not self.example.is_auxiliary):
            source_text = (self.example.utterance.system or "") if label.in_context else self.example.utterance.text
            choice = label.value or slot.canonical_values.get(normalize_text(source_text[start:end]))
            self.targets["choice"][value_rows] = 1 + columns.start + choices.index(choice) if choice in choices else 0
            self.choice_segments[value_rows] = self.input.segment_indexes[row]
        elif slot.type == "integer":
            is_implied = not label.span and label.value in HEADS["count"]
            self._set_target("count", row, label.value if is_implied and label.value else "none")


def shift_reset_records(example: Example) -> list[Label]:
    """Return the labels with input positions: after a reset, record 1 is the first new record of the input."""
    reset_domains = {label.domain for label in example.labels if label.act == "reset"}

    def shift_label(label: Label) -> Label:
        path = SlotPath.parse(label.domain, label.slot)
        if label.domain not in reset_domains or path.record_index is None:
            return label
        stored_count = len(get_records(example.utterance.state, path.domain, path.slot))
        return replace(label, slot=path._replace(record_index=path.record_index + stored_count).name)

    return list(map(shift_label, example.labels))


def create_batches(examples: list[Example], batch_size: int, random: Random) -> Iterator[Batch]:
    """Yield `examples` in batches of similar length, in random order."""
    encoded_examples = sorted(map(EncodedExample, examples), key=lambda example: example.input.length)
    groups = [encoded_examples[start : start + batch_size] for start in range(0, len(examples), batch_size)]
    random.shuffle(groups)
    return map(collate_examples, groups)


def collate_examples(examples: list[EncodedExample]) -> Batch:
    inputs = [example.input for example in examples]
    row_offsets = np.cumsum([0, *(len(encoded.rows) for encoded in inputs)])
    slot_indexes = [
        np.maximum(np.arange(encoded.length) - encoded.token_count, 0) + offset
        for encoded, offset in zip(inputs, row_offsets, strict=False)
    ]
    pointable = [np.isin(np.arange(encoded.length), [0, *encoded.slot_rows.values()]) for encoded in inputs]
    arrays = {
        **{f"target {name}": _pad([example.targets[name] for example in examples], IGNORE_INDEX) for name in TARGETS},
        "target segments": _pad([example.choice_segments for example in examples], -1),
        "is_pointable": _pad(pointable),
        "has_incomplete_labels": np.array([example.example.has_incomplete_labels for example in examples]),
        "token_ids": _pad([encoded.token_ids for encoded in inputs]),
        "position_ids": _pad([encoded.position_ids for encoded in inputs]),
        "segment_indexes": _pad([encoded.segment_indexes for encoded in inputs], -1),
        "features": _pad([encoded.features.astype(np.uint8) for encoded in inputs]),
        "links": _pad([(encoded.links * LINK_LEVELS).astype(np.uint8) for encoded in inputs], padded_axes=2),
        "static_vectors": np.concatenate([encoded.static_vectors for encoded in inputs]),
        "slot_indexes": _pad(slot_indexes),
        "choice_similarity": _pad([encoded.choice_similarity for encoded in inputs], padded_axes=2),
        "static_choice_vectors": _pad([embed_segment_choices(encoded.segments) for encoded in inputs]),
        **_pack_segments(inputs),
    }
    batch = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return {name: tensor.half() if tensor.is_floating_point() else tensor for name, tensor in batch.items()}


def _pack_segments(inputs: list[EncodedInput]) -> dict[str, np.ndarray]:
    """Pack the batch's distinct segments into rows of equal length, and index each example's tokens in them.

    A span is the start and end of a token range in the flattened rows.
    """
    segments = dict.fromkeys(segment for encoded in inputs for segment in encoded.segments)
    row_length = min(MAX_SEGMENT_TOKENS, _align(max(64, *(len(segment.token_ids) for segment in segments))))
    starts: dict[Segment, int] = {}
    end = 0
    for segment in segments:
        if end % row_length + len(segment.token_ids) > row_length:
            end += -end % row_length
        starts[segment] = end
        end += len(segment.token_ids)
    packed = np.zeros((3, end + -end % row_length), np.int64)
    for number, (segment, start) in enumerate(starts.items(), 1):
        length = len(segment.token_ids)
        packed[:, start : start + length] = [segment.token_ids, range(1, length + 1), [number] * length]

    token_indexes, token_segments, slot_spans, choice_spans, choice_segments = [], [], [], [], []
    for encoded in inputs:
        spans = np.array([(starts[segment], starts[segment] + len(segment.token_ids)) for segment in encoded.segments])
        token_indexes.append(np.concatenate([np.arange(start, end) for start, end in spans]))
        token_segments.append(np.repeat(np.arange(len(spans)), spans[:, 1] - spans[:, 0]))
        slot_spans.append(spans[encoded.segment_indexes[encoded.token_count :]])
        choices = [
            (starts[segment] + start, starts[segment] + end, index)
            for index, segment in enumerate(encoded.segments)
            for start, end in segment.choice_spans
        ]
        choice_table = np.array(choices, np.int64).reshape(-1, 3)
        choice_spans.append(choice_table[:, :2])
        choice_segments.append(choice_table[:, 2])
    return {
        "packed_segments": packed.reshape(3, -1, row_length),
        "schema_token_indexes": _pad(token_indexes),
        "schema_segment_indexes": _pad(token_segments, -2),
        "slot_spans": np.concatenate(slot_spans),
        "choice_spans": _pad(choice_spans),
        "choice_segments": _pad(choice_segments, -2),
    }


def _pad(arrays: list[np.ndarray], fill_value: int = 0, padded_axes: int = 1) -> np.ndarray:
    """Stack `arrays`, padding their first `padded_axes` axes."""
    lengths = [_align(max(array.shape[axis] for array in arrays)) for axis in range(padded_axes)]
    stacked = np.full((len(arrays), *lengths, *arrays[0].shape[padded_axes:]), fill_value, arrays[0].dtype)
    for destination, array in zip(stacked, arrays, strict=True):
        destination[tuple(map(slice, array.shape))] = array
    return stacked


def _align(length: int) -> int:
    return max(length + -length % _ALIGNMENT, _ALIGNMENT)
