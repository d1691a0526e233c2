import pytest

from parsingdst import Schema
from parsingdst.dialogue.readers import Dialogue, Exchange, read_dialogues
from parsingdst.dialogue.readers.multiwoz import SLOTS, normalize_multiwoz_state
from parsingdst.errors import InputError

FIRST, SECOND = {"hotel": {"pricerange": "cheap"}}, {"hotel": {"pricerange": "cheap", "people": "2"}}
EXPECTED = Dialogue(
    "X1.json", (Exchange("A cheap room", gold=FIRST), Exchange("Two", "For how many?", gold=SECOND)), ("hotel",)
)
TURNS = [("", "A cheap room", ""), ("For how many?", "Two", "2")]  # system, user, people


def make_multiwoz_log():
    log = []
    for (_, user, people), reply in zip(TURNS, ["For how many?", "Done"], strict=True):
        hotel = {"book": {"booked": [{}], "people": people}, "semi": {"pricerange": "cheap", "area": "not mentioned"}}
        log += [{"text": user, "metadata": {}}, {"text": reply, "metadata": {"hotel": hotel}}]
    return {"goal": {"hotel": {"info": {}}, "taxi": {}, "police": {"info": {}}, "message": ["Go"]}, "log": log}


def make_trade():
    turns = [
        {
            "system_transcript": system,
            "transcript": user,
            "belief_state": [{"slots": [["hotel-pricerange", "cheap"]]}, {"slots": [["hotel-book people", people]]}],
        }
        for system, user, people in TURNS
    ]
    return [{"dialogue_idx": "X1.json", "domains": ["hotel"], "dialogue": turns}]


def make_turn_list():
    return [
        {
            "ID": "X1.json",
            "turn_id": number,
            "domains": ["hotel"],
            "dialog": {"sys": ["", system], "usr": ["", user]},
            "slot_values": {"hotel-pricerange": "cheap", "hotel-book people": people},
        }
        for number, (system, user, people) in enumerate(TURNS)
    ]


def make_turns(first, second):
    return [
        {"speaker": "USER", "utterance": "A cheap room", **first},
        {"speaker": "SYSTEM", "utterance": "For how many?"},
        {"speaker": "USER", "utterance": "Two", **second},
    ]


def make_frames(service, values):
    return {"frames": [{"service": service, "state": {"slot_values": values}}]}


def make_multiwoz_2_2(name="X1.json"):
    first = {"hotel-pricerange": ["cheap"]}
    turns = make_turns(make_frames("hotel", first), make_frames("hotel", first | {"hotel-bookpeople": ["2"]}))
    return [{"dialogue_id": name, "services": ["hotel", "bus"], "turns": turns}]


def make_convlab(split="test", name="X1.json"):
    turns = make_turns(*({"state": {"hotel": {"price range": "cheap", "book people": people}}} for *_, people in TURNS))
    return [{"dataset": "multiwoz21", "data_split": split, "original_id": name, "domains": ["hotel"], "turns": turns}]


def read_ids(path, split=None):
    return [dialogue.id.removesuffix(".json") for dialogue in read_dialogues(path, split=split)]


@pytest.mark.parametrize(
    "content",
    [
        {"X1.json": make_multiwoz_log()},
        {"X1": make_multiwoz_log()},
        make_trade(),
        make_turn_list(),
        make_turn_list()[::-1],
        make_multiwoz_2_2(),
        make_convlab(),
    ],
)
def test_read_dialogues_gives_same_result_for_each_multiwoz_format(read_content, content):
    assert read_content(content) == [EXPECTED]


def test_read_dialogues_keeps_earlier_sgd_services_and_alternatives(read_content):
    turns = make_turns(
        make_frames("Inns_1", {"city": ["LA", "Los Angeles"]}), make_frames("Cabs_2", {"shared": ["False"]})
    )
    [dialogue] = read_content([{"dialogue_id": "1_0", "services": ["Inns_1", "Cabs_2"], "turns": turns}])
    assert dialogue.exchanges[1].gold == {"Inns_1": {"city": "LA|Los Angeles"}, "Cabs_2": {"shared": False}}
    assert (dialogue.id, dialogue.gold_domains) == ("1_0", ("Inns_1", "Cabs_2"))


@pytest.mark.parametrize(
    ("label", "raw_value", "expected"),
    [
        *(("hotel-area", raw_value, None) for raw_value in ["", "none", "Not mentioned"]),
        *(
            ("hotel-area", raw_value, "dontcare")
            for raw_value in ["dont care", "don't care", "do n't care", "do not care", "any"]
        ),
        ("hotel-parking", "free", "yes"),
        ("hotel-name", "Elm Lodge|none|elm lodge|Oak", "elm lodge|oak"),
        ("train-leaveAt", "9:30", "09:30"),
        ("train-leaveAt", "930", "09:30"),
        ("train-leaveAt", "after 15.45", "15:45"),
        ("taxi-arrive by", "5:45pm", "17:45"),
        ("restaurant-book time", "12 a.m.|8pm", "00:00|20:00"),
        ("restaurant-book time", "10", "10"),
        ("hospital-department", "neurology", None),
        ("train-ticket", "4 pounds", None),
    ],
)
def test_normalize_multiwoz_state_normalizes_values(label, raw_value, expected):
    values = [value for slots in normalize_multiwoz_state([(label, raw_value)]).values() for value in slots.values()]
    assert values == ([expected] if expected else [])


def test_multiwoz_slots_match_built_in_schema():
    assert {(domain, slot) for domain in SLOTS for slot in SLOTS[domain]} == Schema.load("multiwoz").slots.keys()


@pytest.mark.parametrize("suffix", ["json", "txt"])
def test_select_files_splits_official_release_by_id_lists(write_archive, write_file, suffix):
    members = {
        "WOZ/data.json": {f"{name}.json": make_multiwoz_log() for name in "ABC"},
        f"WOZ/valListFile.{suffix}": "B.json\n",
        f"WOZ/testListFile.{suffix}": "C.json\r\n",
        "WOZ/ontology.json": {},
    }
    data_json, *_ = [write_file(content, name) for name, content in members.items()]
    for path in (write_archive(members), data_json.parent, data_json):
        assert [read_ids(path, split) for split in ("train", "dev", "val", "test")] == [["A"], ["B"], ["B"], ["C"]]
    assert read_ids(write_archive(members)) == ["C"]
    assert read_ids(data_json) == ["A", "B", "C"]


def test_read_dialogues_selects_split_by_directory_or_record(write_file, tmp_path):
    write_file(make_multiwoz_2_2("A.json"), "set/train/dialogues_001.json")
    write_file(make_multiwoz_2_2("B.json"), "set/dev/dialogues_001.json")
    write_file([], "set/dev/schema.json")
    assert read_ids(tmp_path / "set", "dev") == read_ids(tmp_path / "set/dev") == ["B"]
    assert read_ids(write_file(make_convlab("train", "A") + make_convlab("validation", "B")), "dev") == ["B"]
    with pytest.raises(InputError, match="has no test split; choose dev or train"):
        read_ids(tmp_path / "set")


def test_read_dialogues_rejects_unavailable_split(write_file, write_archive):
    with pytest.raises(InputError, match="is not divided"):
        read_ids(write_file(make_trade()), "dev")
    with pytest.raises(InputError, match="unknown split 'exam'"):
        read_ids(write_file(make_trade()), "exam")
    with pytest.raises(InputError, match="the list of test ids is not in its directory"):
        read_ids(write_archive({"data.json": {"A": make_multiwoz_log()}, "valListFile.txt": "A"}), "train")


def test_read_dialogues_rejects_malformed_data_sets(read_error):
    assert (
        read_error([*make_trade(), {"dialogue": []}])
        == "log, item 2: not the TRADE format: the key 'dialogue_idx' is missing"
    )
    assert read_error({"X": {"log": [1]}}).startswith("log, dialogue 'X': not the MultiWOZ format")
    assert "unknown speaker 'PILOT'" in read_error(
        [{"dialogue_id": 1, "services": [], "turns": [{"speaker": "PILOT"}]}]
    )
    assert "'X1.json' lacks turn 0" in read_error(make_turn_list()[1:])
    assert read_error(make_turn_list() * 2) == "log, item 3: turn 0 of 'X1.json' is given twice"


@pytest.mark.parametrize(
    ("name", "dialogues", "turns"),
    [("2.4/test_dials", 999, 7368), ("2.4/dev100", 100, 731), ("2.4/dev_more", 178, 1283), ("2.1/dev", 999, 7365)],
)
def test_read_dialogues_counts_match_published_multiwoz(data, name, dialogues, turns):
    found = list(read_dialogues(data / f"multiwoz/{name}.json.gz"))
    assert (len(found), sum(len(dialogue.exchanges) for dialogue in found)) == (dialogues, turns)


def test_read_dialogues_agrees_across_published_formats(data):
    original, unified = (
        {dialogue.id: dialogue for dialogue in read_dialogues(data / f"multiwoz/samples/{name}.json")}
        for name in ("data", "convlab3_unified")
    )
    shared = original.keys() & unified.keys()
    assert shared
    for name in shared:
        assert original[name] == unified[name]


@pytest.mark.parametrize(
    ("schema", "dialogues"),
    [
        ("sgd/dev/schema.json", "sgd/dev/dialogues_010.json.gz"),
        ("multiwoz/samples/schema_2.2.json", "multiwoz/samples/dialogues_2.2.json"),
        ("cases/pizza.yaml", "cases/pizza.jsonl"),
    ],
)
def test_read_dialogues_gold_states_use_schema_slots(data, schema, dialogues):
    states = [exchange.gold for dialogue in read_dialogues(data / dialogues) for exchange in dialogue.exchanges]
    used = {(domain, slot) for state in states for domain in state for slot in state[domain]}
    assert used
    assert used <= Schema.load(data / schema).slots.keys()
