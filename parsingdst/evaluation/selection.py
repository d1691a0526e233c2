"""Select the dialogues of a run."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from parsingdst.dialogue.readers import Dialogue, ReadOptions, read_dialogues
from parsingdst.dialogue.schema import Schema
from parsingdst.errors import InputError, format_unknown_name
from parsingdst.evaluation.download import resolve_dataset_path
from parsingdst.evaluation.flat_state import flatten_state, is_record_list, normalize_dialogue_id
from parsingdst.file_io.json_lines import compute_hash


@dataclass(frozen=True)
class Selection:
    """The labelled dialogues of a data source. The filters apply in the order of the arguments.

    Args:
        data: A file, a directory, `multiwoz-2.4` or `multiwoz-2.1`.
        split: `train`, `dev` or `test`, for data that has several splits.
        domains: Keep the dialogues that have one of these gold domains, and score only these domains' slots.
        sample: Draw this many dialogues.
        seed: The seed of `sample`.
        limit: Keep the first dialogues.
        read_options: The format, encoding and columns of `data`, as for `read_dialogues`.
    """

    data: str | Path
    split: str | None = None
    domains: Collection[str] = ()
    sample: int | None = None
    seed: int = 0
    limit: int | None = None
    _: KW_ONLY
    read_options: ReadOptions = field(default_factory=ReadOptions)

    def load_dialogues(self, schema: Schema) -> tuple[list[Dialogue], list[InputError]]:
        """Return the selected dialogues, and an error for each that is skipped because it is invalid.

        Raises:
            InputError: No valid dialogue is selected.
        """
        if unknown_domains := set(self.domains) - schema.domains.keys():
            raise InputError(f"--domains: {format_unknown_name('domain', min(unknown_domains), schema.domains)}")
        errors: list[InputError] = []
        path = resolve_dataset_path(str(self.data))
        source = read_dialogues(path, split=self.split, options=self.read_options, on_error=errors.append)
        candidates: Iterable[Dialogue] = filter(self._is_selected, source)
        if self.sample:
            # Ranking by hash draws the same ids from any copy of the data, and a larger sample contains a smaller one.
            candidates = sorted(candidates, key=self._compute_rank)[: self.sample]
        dialogues = list(self._skip_invalid(islice(candidates, self.limit), schema, errors.append))
        if not dialogues:
            qualifier = f" about {', '.join(self.domains)}" if self.domains else ""
            raise errors[0] if errors else InputError(f"{self.data}: no dialogue{qualifier} has a gold state")
        return dialogues, errors

    def get_settings(self) -> dict[str, Any]:
        """Return the settings that must not change when a run is resumed."""
        return {
            "data": Path(self.data).name,
            "split": self.split,
            "about": ",".join(sorted(self.domains)),
            "sample": self.sample and f"{self.sample}@{self.seed}",
            "limit": self.limit,
        }

    def _is_selected(self, dialogue: Dialogue) -> bool:
        is_labelled = any(exchange.gold is not None for exchange in dialogue.exchanges)
        return is_labelled and (not self.domains or any(domain in self.domains for domain in dialogue.gold_domains))

    def _compute_rank(self, dialogue: Dialogue) -> str:
        return compute_hash([self.seed, normalize_dialogue_id(dialogue.id)])

    def _skip_invalid(
        self, dialogues: Iterable[Dialogue], schema: Schema, on_error: Callable[[InputError], None]
    ) -> Iterator[Dialogue]:
        seen_ids = set()
        for dialogue in dialogues:
            dialogue_id = normalize_dialogue_id(dialogue.id)
            if dialogue_id in seen_ids:
                on_error(
                    InputError(
                        f"{dialogue.exchanges[0].location or self.data}: two dialogues have the id {dialogue.id!r}"
                    )
                )
            elif error := next(self._find_gold_errors(dialogue, schema), None):
                on_error(error)
            else:
                seen_ids.add(dialogue_id)
                yield dialogue

    def _find_gold_errors(self, dialogue: Dialogue, schema: Schema) -> Iterator[InputError]:
        for exchange in dialogue.exchanges:
            for name in _find_unknown_slots(exchange.gold or {}, schema):
                yield InputError(
                    f"{exchange.location or self.data}: the gold slot {name} is not in the schema {schema.name!r}; "
                    "correct it, or name the data's schema with --schema"
                )


def _find_unknown_slots(state: dict[str, Any], schema: Schema) -> Iterator[str]:
    for key, value in flatten_state(state).items():
        if key not in schema.slots:
            yield ".".join(key)
        elif is_record_list(value):
            yield from (
                ".".join([*key, name]) for item in value for name in item if name not in schema.slots[key].slots
            )
