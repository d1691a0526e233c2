import copy
import re
from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from parsingdst import Tracker
from parsingdst.dialogue.acts import iter_slot_values, to_list
from parsingdst.dialogue.state import SlotPath, compact_records, set_value
from tests.cart_schema import CART_SCHEMA
from tests.lesson_schema import NOW, SCHEMA

TRACKERS = {pipeline: Tracker(SCHEMA, pipeline=pipeline) for pipeline in ("default", "paper")}
WORDS = ["Okafor", "keys", "cello", "2", "nine", "2.5", "7pm", "Friday", "yes", "jazz", "folk", "any", "AB1", "", "the"]

domains = st.sampled_from([*SCHEMA.domains, "other"])
names = st.sampled_from([*(name for _, name in SCHEMA.slots), "other"])
value = st.sampled_from(WORDS) | st.text(max_size=8) | st.integers(-3, 9) | st.booleans()
values = st.dictionaries(domains, st.dictionaries(names, st.lists(value, max_size=3), max_size=5))
slots = st.dictionaries(domains, st.lists(names, max_size=5))
options = st.dictionaries(domains, st.lists(st.dictionaries(names, value, max_size=3), max_size=3))
sources = st.sampled_from([".".join(key) for key in SCHEMA.slots])
system_acts = st.fixed_dictionaries({}, optional={"info": values, "not_available": values, "options": options})
user_acts = st.fixed_dictionaries(
    {"request": values},
    optional=dict.fromkeys(["add", "remove", "exclude"], values)
    | dict.fromkeys(["accept", "reject", "withdraw", "ask"], slots)
    | {
        "pick": st.dictionaries(domains, st.integers(-1, 3)),
        "refer": st.dictionaries(domains, st.dictionaries(names, sources)),
    },
)

VALIDATORS = {
    "teacher": lambda v: isinstance(v, str) and v.strip(),
    "instrument": lambda v: v in ("Piano", "cello"),
    "date": date.fromisoformat,
    "time": lambda v: re.fullmatch(r"([01]\d|2[0-3]):[0-5]\d", v),
    "pupils": lambda v: type(v) is int and 1 <= v <= 4,
    "fee": lambda v: type(v) in (int, float),
    "online": lambda v: type(v) is bool,
    "styles": lambda v: type(v) is list and v and len(set(v)) == len(v) and set(v) <= {"jazz", "folk", "baroque"},
    "voucher": lambda v: re.fullmatch("[A-Z]{2}[0-9]+", v),
}


@given(st.sampled_from(list(TRACKERS)), st.lists(st.tuples(system_acts, user_acts), min_size=1, max_size=3))
def test_tracker_keeps_state_valid_and_explained_for_any_acts(pipeline, exchanges):
    turn, replayed = None, {}
    for system, user in exchanges:
        inputs = {"previous": turn, "system_acts": system, "user_acts": user}
        before = copy.deepcopy(inputs)
        turn = TRACKERS[pipeline].track("u", system="s", now=NOW, **inputs)
        assert inputs == before
        assert all(turn.state.values())
        for domain, slot, stored in iter_slot_values(turn.state):
            assert (domain, slot) in SCHEMA.slots
            assert stored == "dontcare" or VALIDATORS.get(slot, VALIDATORS["teacher"])(stored)
        for change in turn.changes:
            assert replayed.get((change.domain, change.slot)) == change.old
            replayed[change.domain, change.slot] = change.new
        assert {key: new for key, new in replayed.items() if to_list(new)} == {
            (d, s): v for d, s, v in iter_slot_values(turn.state)
        }


CART_TRACKER = Tracker(CART_SCHEMA)
indexes = st.sampled_from(["1", "2", "3", "7", "*"])
record_paths = indexes.map("items[{}]".format)
cart_paths = st.sampled_from(["items", "pickup", "start", "end"]) | record_paths
cart_paths |= st.builds("items[{}].{}".format, indexes, st.sampled_from(["dish", "quantity", "extras", "other"]))
cart_words = st.sampled_from(
    ["taco", "soup", "tea", "2", "99", "salsa", "lime", "any", "18:00..", "Friday", "tomorrow"]
)
cart_values = st.fixed_dictionaries({"order": st.dictionaries(cart_paths, cart_words, max_size=6)})
cart_names = st.fixed_dictionaries({"order": st.lists(cart_paths, max_size=2)})
cart_system_acts = st.fixed_dictionaries({}, optional={"info": cart_values, "done": st.just(["order"])})
cart_user_acts = st.fixed_dictionaries(
    {"request": cart_values},
    optional=dict.fromkeys(["add", "remove", "exclude", "uncertain"], cart_values)
    | dict.fromkeys(["accept", "reject", "withdraw", "undo"], cart_names)
    | dict.fromkeys(["reset", "reopen"], st.just(["order"]))
    | {
        "refer": st.fixed_dictionaries(
            {"order": st.dictionaries(cart_paths, cart_paths.map("order.{}".format), max_size=1)}
        )
    },
)


@given(st.lists(st.tuples(cart_system_acts, cart_user_acts), min_size=1, max_size=5))
def test_tracker_keeps_records_valid_and_explained_for_any_acts(exchanges):
    turn, replayed = None, {}
    for system, user in exchanges:
        turn = CART_TRACKER.track("u", system="s", now=NOW, previous=turn, system_acts=system, user_acts=user)
        order = turn.state.get("order", {})
        items = order.get("items", [])
        assert items == "dontcare" or len(items) <= 4
        for item in [] if items == "dontcare" else items:
            assert item and item.keys() <= {"dish", "quantity", "extras"}
            assert item.get("dish", "tea") in ("taco", "soup", "tea", "dontcare")
            assert item.get("quantity", 1) in (*range(1, 10), "dontcare")
        assert "dontcare" in order.values() or order.get("start", "") <= order.get("end", "9")
        for change in turn.changes:
            replayed = set_value(replayed, SlotPath.parse(change.domain, change.slot), change.new)
        replayed = compact_records(replayed)
        assert replayed == turn.state
