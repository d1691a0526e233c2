"""The formats of public data sets: MultiWOZ's data.json, TRADE, IC-DST, ConvLab-3, and SGD with MultiWOZ 2.2."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from parsingdst.dialogue.message_pairing import pair_messages
from parsingdst.dialogue.readers.multiwoz import filter_goal_domains, normalize_dialogue_id, normalize_multiwoz_state
from parsingdst.dialogue.readers.types import Dialogue, Exchange, Record, make_exchange, remove_unset_values
from parsingdst.errors import InputError
from parsingdst.file_io.json_lines import translate_format_errors
from parsingdst.file_io.text import format_repr

if TYPE_CHECKING:
    from parsingdst.dialogue.schema import Value

DatasetReader = Callable[[Iterable[Record]], Iterator[Dialogue]]


def find_dataset_reader(record: object) -> DatasetReader | None:
    """Return the reader for the data set format of `record`, if it has one."""
    if not isinstance(record, dict):
        return None
    if isinstance(first_value := next(iter(record.values()), None), dict) and isinstance(first_value.get("log"), list):
        return read_data_json
    readers: list[tuple[set[str], DatasetReader]] = [
        ({"dialogue_idx", "dialogue"}, partial(_parse_records, _parse_trade, "TRADE")),
        ({"ID", "turn_id", "dialog"}, read_turn_list),
        ({"dataset", "data_split", "turns"}, read_convlab),
        ({"services", "turns"}, partial(_parse_records, _parse_sgd, "SGD")),
    ]
    return next((reader for keys, reader in readers if record.keys() >= keys), None)


def read_data_json(records: Iterable[Record]) -> Iterator[Dialogue]:
    """MultiWOZ's mapping from ids to logs, in which a user turn's state is the metadata of the next system turn."""
    for location, dialogues, error in records:
        if error or not isinstance(dialogues, dict):
            yield Dialogue("", (), error=error or f"{location}: not the MultiWOZ format")
            continue
        for name, dialogue in dialogues.items():
            record = Record(f"{location}, dialogue {format_repr(name)}", dialogue)
            yield _parse_record(_parse_multiwoz_log, "MultiWOZ", record, normalize_dialogue_id(name))


def read_turn_list(records: Iterable[Record]) -> Iterator[Dialogue]:
    """IC-DST's lists, with one record for each turn, in any order."""
    turns_by_id: dict[str, list[Record]] = {}
    for record in records:
        name = record.value.get("ID") if isinstance(record.value, dict) else None
        turns_by_id.setdefault(normalize_dialogue_id(str(name)) if name else "", []).append(record)
    for name, turns in turns_by_id.items():
        yield _parse_record(_parse_turn_list, "IC-DST", Record(turns[-1].location, turns), name)


def read_convlab(records: Iterable[Record]) -> Iterator[Dialogue]:
    """ConvLab-3's unified format. Data sets other than MultiWOZ keep their own slot names."""
    return _parse_records(_parse_convlab, "ConvLab-3", records)


def filter_convlab_split(records: Iterable[Record], split: str) -> Iterator[Record]:
    label = "validation" if split == "dev" else split
    return (
        record for record in records if not isinstance(record.value, dict) or record.value.get("data_split") == label
    )


def _parse_records(parse: Callable[..., Dialogue], format_name: str, records: Iterable[Record]) -> Iterator[Dialogue]:
    return (_parse_record(parse, format_name, record) for record in records)


def _parse_record(parse: Callable[..., Dialogue], format_name: str, record: Record, *name: str) -> Dialogue:
    """Return `parse(value, location, *name)`, or an invalid dialogue if the record does not follow the format."""
    try:
        if record.error:
            raise InputError(record.error)
        with translate_format_errors(record.location, f"the {format_name} format"):
            return parse(record.value, record.location, *name)
    except InputError as error:
        return Dialogue("".join(name), (), error=str(error))


def _parse_multiwoz_log(dialogue: Any, location: str, name: str) -> Dialogue:
    log, exchanges = dialogue["log"], []
    for index in range(0, len(log), 2):
        labels = _iter_metadata_labels(log[index + 1]["metadata"]) if index + 1 < len(log) else None
        system = log[index - 1]["text"] if index else ""
        exchanges.append(
            make_exchange(
                location, log[index]["text"], system, gold=normalize_multiwoz_state(labels) if labels else None
            )
        )
    goal_domains = (domain for domain, goal in dialogue.get("goal", {}).items() if goal)
    return Dialogue(name, tuple(exchanges), filter_goal_domains(goal_domains))


def _parse_trade(dialogue: Any, location: str) -> Dialogue:
    exchanges = tuple(
        make_exchange(
            location,
            turn["transcript"],
            turn["system_transcript"],
            gold=normalize_multiwoz_state(label for belief in turn["belief_state"] for label in belief["slots"]),
        )
        for turn in dialogue["dialogue"]
    )
    return Dialogue(
        normalize_dialogue_id(dialogue["dialogue_idx"]), exchanges, filter_goal_domains(dialogue["domains"])
    )


def _parse_turn_list(turns: list[Record], last_location: str, name: str) -> Dialogue:
    exchanges: dict[int, Exchange] = {}
    for location, turn, error in turns:
        if error:
            raise InputError(error)
        with translate_format_errors(location, "the IC-DST format"):
            if (index := int(turn["turn_id"])) in exchanges:
                raise InputError(f"{location}: turn {index} of {format_repr(turn['ID'])} is given twice")
            gold = normalize_multiwoz_state(turn["slot_values"].items())
            exchanges[index] = make_exchange(location, turn["dialog"]["usr"][-1], turn["dialog"]["sys"][-1], gold=gold)
    if missing := [index for index in range(len(exchanges)) if index not in exchanges]:
        raise InputError(
            f"{last_location}: {format_repr(name)} lacks turn {missing[0]}; tracking needs whole dialogues"
        )
    ordered = tuple(exchanges[index] for index in sorted(exchanges))
    return Dialogue(name, ordered, filter_goal_domains(turns[-1].value["domains"]))


def _parse_convlab(dialogue: Any, location: str) -> Dialogue:
    is_multiwoz, exchanges = dialogue["dataset"].startswith("multiwoz"), []
    for system, turn in _iter_user_turns(dialogue["turns"]):
        gold = remove_unset_values(turn.get("state", {}))
        if is_multiwoz:
            labels = ((f"{domain}-{slot}", str(value)) for domain in gold for slot, value in gold[domain].items())
            gold = normalize_multiwoz_state(labels)
        exchanges.append(make_exchange(location, turn["utterance"], system, gold=gold))
    if is_multiwoz:
        name = normalize_dialogue_id(dialogue["original_id"])
        return Dialogue(name, tuple(exchanges), filter_goal_domains(dialogue["domains"]))
    return Dialogue(str(dialogue["dialogue_id"]), tuple(exchanges), tuple(dialogue.get("domains", ())))


def _parse_sgd(dialogue: Any, location: str) -> Dialogue:
    """Schema-Guided Dialogue, and MultiWOZ 2.2, whose ids end in `.json`."""
    name, services = str(dialogue["dialogue_id"]), dialogue["services"]
    is_multiwoz, exchanges = name.endswith(".json"), []
    labels: dict[str, dict[str, list[str]]] = {}  # a turn has frames only for the services that it mentions
    for system, turn in _iter_user_turns(dialogue["turns"]):
        labels |= {frame["service"]: frame["state"]["slot_values"] for frame in turn["frames"]}
        if is_multiwoz:
            gold = normalize_multiwoz_state(
                (slot, "|".join(values)) for slots in labels.values() for slot, values in slots.items()
            )
        else:
            gold = remove_unset_values(
                {
                    service: {slot: _convert_sgd_value(values) for slot, values in slots.items()}
                    for service, slots in labels.items()
                }
            )
        exchanges.append(make_exchange(location, turn["utterance"], system, gold=gold))
    return Dialogue(name, tuple(exchanges), filter_goal_domains(services) if is_multiwoz else tuple(services))


def _iter_metadata_labels(metadata: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for domain, sections in metadata.items():
        for section in sections.values():
            for slot, value in section.items():
                if value and slot != "booked":
                    yield f"{domain}-{slot}", "|".join(value) if isinstance(value, list) else value


def _iter_user_turns(turns: list[dict[str, Any]]) -> Iterator[tuple[str | None, dict[str, Any]]]:
    """Yield each user turn with the system text before it."""
    messages = []
    for turn in turns:
        if (speaker := {"user": "user", "system": "assistant"}.get(str(turn["speaker"]).lower())) is None:
            raise ValueError(f"unknown speaker {format_repr(turn['speaker'])}")
        messages.append((speaker, turn["utterance"], turn))
    return ((system, turn) for system, user, turn in pair_messages(messages) if user is not None)


def _convert_sgd_value(alternatives: list[str]) -> Value:
    return alternatives == ["True"] if alternatives in (["True"], ["False"]) else "|".join(alternatives)
