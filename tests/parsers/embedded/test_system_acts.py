import pytest

from parsingdst.parsers.embedded.system_acts import build_system_acts


def test_build_system_acts_groups_values_by_order_of_mention(visit_schema, make_prediction):
    mentions = [("host", "Lee"), ("code", "A"), ("code", "B"), ("host", "Kim"), ("code", "C"), ("day", "Friday")]
    acts = build_system_acts([make_prediction(*mention) for mention in mentions], "", visit_schema, 0.5)
    options = [(option["host"], option["code"], option["day"]) for option in acts.options["visit"]]
    assert options == [("Lee", "A", ["Friday"]), ("Lee", "B", ["Friday"]), ("Kim", "C", ["Friday"])]


def test_build_system_acts_groups_values_by_predicted_option(visit_schema, make_prediction):
    mentions = [("host", "Lee", 1), ("host", "Kim", 2), ("day", "Friday", 2)]
    predictions = [make_prediction(slot, value, option=option) for slot, value, option in mentions]
    acts = build_system_acts(predictions, "", visit_schema, 0.5)
    assert acts.options == {"visit": [{"host": ["Lee"]}, {"host": ["Kim"], "day": ["Friday"]}]}


@pytest.mark.parametrize("text", ["1. Lee\n2. ???\n3. Kim", "| Who |\n|---|\n| Lee |\n| ??? |\n| Kim |"])
def test_build_system_acts_keeps_the_number_of_an_unrecognized_item(visit_schema, make_prediction, text):
    predictions = [make_prediction("host", name, start=text.index(name)) for name in ("Lee", "Kim")]
    acts = build_system_acts(predictions, text, visit_schema, 0.5)
    assert acts.options == {"visit": [{"host": ["Lee"]}, {}, {"host": ["Kim"]}]}


@pytest.mark.parametrize(("text", "expected"), [("1. Lee", {"visit": {"host": ["Lee"]}}), ("Oh Lee", {})])
def test_build_system_acts_accepts_a_doubtful_value_only_in_a_list(visit_schema, make_prediction, text, expected):
    predictions = [make_prediction("host", "Lee", confidence=0.4, start=3)]
    assert build_system_acts(predictions, text, visit_schema, 0.5).info == expected


def test_build_system_acts_ignores_done_beside_a_question(visit_schema, make_prediction):
    done, question = make_prediction("", act="done", kind="task"), make_prediction("parking", act="ask", kind="hint")
    assert build_system_acts([done], "", visit_schema, 0.5).done == ["visit"]
    assert build_system_acts([done, question], "", visit_schema, 0.5).done == []
