import pytest

from parsingdst.dialogue.acts import Mention
from parsingdst.dialogue.turn import OfferOption
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.calibration import Calibration
from parsingdst.parsers.embedded.user_acts import build_user_acts

STATE = {"visit": {"day": "Monday", "herbs": ["basil"], "items": [{"dish": "soup"}]}}


@pytest.fixture
def build_acts(visit_schema):
    def build(*predictions, **context):
        utterance = Utterance("user", "", STATE, **context)
        calibration = Calibration(write_threshold=0.8, doubt_threshold=0.3)
        return build_user_acts(list(predictions), utterance, visit_schema, calibration).get_payloads()

    return build


@pytest.mark.parametrize(("confidence", "field_name"), [(0.9, "request"), (0.5, "uncertain"), (0.2, None)])
def test_build_user_acts_applies_both_thresholds(build_acts, make_prediction, confidence, field_name):
    expected = {field_name: {"visit": {"day": ["Friday"]}}} if field_name else {}
    assert build_acts(make_prediction("day", "Friday", confidence=confidence)) == expected


def test_build_user_acts_does_not_doubt_a_repeated_value(build_acts, make_prediction):
    assert build_acts(make_prediction("day", "monday", confidence=0.5)) == {}


@pytest.mark.parametrize("act", ["withdraw", "undo", "value"])
def test_build_user_acts_doubts_a_slot_without_a_candidate(build_acts, make_prediction, act):
    assert build_acts(make_prediction("day", act=act, confidence=0.6)) == {"uncertain": {"visit": {"day": []}}}


def test_build_user_acts_doubts_the_values_of_a_doubtful_pick(build_acts, make_prediction):
    offers = {"visit": [OfferOption(slots={"host": name}, said=name) for name in ("Lee", "Kim")]}
    pick = make_prediction("", act="pick", kind="offer", offer=2, confidence=0.6)
    assert build_acts(pick, offers=offers) == {"uncertain": {"visit": {"host": ["Kim"]}}}


def test_build_user_acts_edits_a_list_that_loses_an_item(build_acts, make_prediction):
    acts = build_acts(make_prediction("herbs", "basil", act="negate"), make_prediction("herbs", "mint"))
    assert acts == {"add": {"visit": {"herbs": ["mint"]}}, "remove": {"visit": {"herbs": ["basil"]}}}


def test_build_user_acts_passes_bounds_and_directions(build_acts, make_prediction):
    acts = build_acts(
        make_prediction("budget", "$50", kind="typed", modifier="max"),
        make_prediction("guests", "two", kind="typed", modifier="up"),
    )
    assert acts["request"]["visit"] == {
        "budget": [Mention(value="$50", said="$50", bound="max")],
        "guests": [Mention(value="two", said="two", direction="up")],
    }


def test_build_user_acts_counts_records_from_one_after_a_reset(build_acts, make_prediction):
    acts = build_acts(make_prediction("", act="reset", kind="task"), make_prediction("items[2].dish", "stew"))
    assert acts == {"reset": ["visit"], "request": {"visit": {"items[1].dish": ["stew"]}}}


@pytest.mark.parametrize(("day", "expected_fields"), [("Friday", {"request", "reopen"}), ("Monday", set())])
def test_build_user_acts_reopens_a_completed_task_only_for_a_change(build_acts, make_prediction, day, expected_fields):
    assert build_acts(make_prediction("day", day), status={"visit": "completed"}).keys() == expected_fields


@pytest.mark.parametrize(("confidence", "expected"), [(0.9, {"confirm": ["visit"]}), (0.7, {})])
def test_build_user_acts_confirms_only_when_confident(build_acts, make_prediction, confidence, expected):
    confirmation = make_prediction("", act="confirm", kind="task", confidence=confidence)
    assert build_acts(confirmation, confirming=["visit"]) == expected


def test_build_user_acts_doubts_a_range_with_one_doubtful_end(build_acts, make_prediction):
    acts = build_acts(
        make_prediction("budget", "10", kind="typed", modifier="min"),
        make_prediction("budget", "20", kind="typed", modifier="max", confidence=0.6),
    )
    assert acts == {"uncertain": {"visit": {"budget": []}}}


@pytest.mark.parametrize(("added_item", "is_accepted"), [("basil", True), ("mint", False)])
def test_build_user_acts_takes_offered_items_unless_one_is_named(build_acts, make_prediction, added_item, is_accepted):
    offers = {"visit": [OfferOption(slots={"herbs": ["mint", "lemon thyme"]}, said="Mint and lemon thyme?")]}
    predictions = make_prediction("herbs", added_item, act="add"), make_prediction("herbs", act="take", offer=1)
    assert ("accept" in build_acts(*predictions, offers=offers)) == is_accepted


def test_build_user_acts_doubts_a_list_with_one_doubtful_item(build_acts, make_prediction):
    predictions = (
        make_prediction("herbs", "mint", act="add"),
        make_prediction("herbs", "lemon thyme", act="add", confidence=0.6),
    )
    assert build_acts(*predictions) == {"uncertain": {"visit": {"herbs": ["mint", "lemon thyme"]}}}


def test_build_user_acts_applies_a_probable_removal_and_doubts_its_list(build_acts, make_prediction):
    assert build_acts(make_prediction("items[1]", act="withdraw", kind="gate", confidence=0.6)) == {
        "withdraw": {"visit": ["items[1]"]},
        "uncertain": {"visit": {"items": []}},
    }
    assert build_acts(make_prediction("herbs", "basil", act="negate", confidence=0.6)) == {
        "remove": {"visit": {"herbs": ["basil"]}},
        "uncertain": {"visit": {"herbs": []}},
    }
