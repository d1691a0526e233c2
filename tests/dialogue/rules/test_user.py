import pytest

from parsingdst import InputError, Mention, Turn
from tests.lesson_schema import ActSequenceDriver, nest_in_lesson

LIST = "Two are free:\n1. **Okafor** at 9am (piano)\n2. **Lindqvist** at 4pm (stays late)\nWhich one?"
OPTIONS = {"lesson": [{"teacher": "Okafor", "time": "9am"}, {"teacher": "Lindqvist", "time": "4pm"}]}


@pytest.fixture
def driver():
    return ActSequenceDriver()


def get_offered_slots(turn):
    return [option.slots for option in turn.offers.get("lesson", [])]


def test_set_types_writes_and_explains_value(driver):
    turn = driver.send_user(
        "Keys for two, tomorrow.", request=nest_in_lesson(instrument="keys", pupils="two", date="tomorrow")
    )
    assert turn.state == nest_in_lesson(instrument="Piano", pupils=2, date="2027-03-02")
    assert turn.to_record("d")["changes"][0] == {
        "domain": "lesson", "slot": "instrument", "old": None, "new": "Piano",
        "rule": "user request", "said": "Keys for two, tomorrow.",
    }  # fmt: skip
    assert (turn.turn, turn.domains, turn.missing) == (0, ["lesson"], {"lesson": ["teacher"]})


def test_offer_waits_until_accepted(driver):
    driver.send_system("Hello. Try Ms. Okafor. Shall I book?", info=nest_in_lesson(teacher="Ms. Okafor"))
    assert driver.send_user("Hold on.").state == {}
    turn = driver.send_user("Yes.", accept={"lesson": ["teacher"]})
    assert (turn.state, turn.offers) == (nest_in_lesson(teacher="Ms. Okafor"), {})
    assert (turn.changes[0].rule, turn.changes[0].said) == ("accepted offer", "Try Ms. Okafor.")


def test_pick_takes_every_slot_of_option(driver):
    assert driver.send_system(LIST, options=OPTIONS).offers["lesson"][1].said == "**Lindqvist** at 4pm (stays late)"
    turn = driver.send_user("The last one.", pick={"lesson": 2})
    assert (turn.state, turn.offers) == (nest_in_lesson(teacher="Lindqvist", time="16:00"), {})


def test_pick_follows_from_naming_option(driver):
    driver.send_system(LIST, options=OPTIONS)
    assert driver.send_user(request=nest_in_lesson(teacher="okafor")).state == nest_in_lesson(
        teacher="Okafor", time="09:00"
    )


def test_offer_with_several_values_becomes_ordered_options(driver):
    turn = driver.send_system(info=nest_in_lesson(teacher="Okafor", time=["9am", "4pm"]))
    assert get_offered_slots(turn) == [{"teacher": "Okafor", "time": "09:00"}, {"teacher": "Okafor", "time": "16:00"}]


@pytest.mark.parametrize("acts", [{"accept": {"lesson": ["teacher"]}}, {"pick": {"lesson": 3}}])
def test_accept_of_ambiguous_list_takes_nothing(driver, acts):
    driver.send_system(LIST, options=OPTIONS)
    turn = driver.send_user(**acts)
    assert (turn.state, len(get_offered_slots(turn))) == ({}, 2)
    assert [entry.slot for entry in turn.refused] == ["teacher"]


@pytest.mark.parametrize(("pupils", "state"), [("3", {"pupils": 3}), ("30", {})])
def test_set_overrides_part_of_accepted_offer(driver, pupils, state):
    driver.send_system(info=nest_in_lesson(teacher="Okafor", pupils="2"))
    turn = driver.send_user(accept={"lesson": ["teacher", "pupils"]}, request=nest_in_lesson(pupils=pupils))
    assert turn.state == nest_in_lesson(teacher="Okafor", **state)


def test_offer_replaces_older_offer(driver):
    driver.send_system(info=nest_in_lesson(teacher="Okafor", time="9am"))
    assert get_offered_slots(driver.send_system("Or at 11?", info=nest_in_lesson(time="11am"))) == [
        {"teacher": "Okafor", "time": "11:00"}
    ]
    assert get_offered_slots(driver.send_system("Or him?", info=nest_in_lesson(teacher="Lindqvist"))) == [
        {"teacher": "Lindqvist"}
    ]


def test_offer_of_stored_value_ends_alternative(driver):
    driver.send_user(request=nest_in_lesson(time="7pm"))
    driver.send_system(info=nest_in_lesson(time="8pm"))
    driver.send_system("7 is free after all.", info=nest_in_lesson(time="7pm"))
    assert driver.send_user(accept={"lesson": ["time"]}).state == nest_in_lesson(time="19:00")


def test_offer_list_keeps_order_and_pairs(driver):
    driver.send_system(LIST, options=OPTIONS)
    assert get_offered_slots(driver.send_system(info=nest_in_lesson(online="yes")))[1] == {
        "teacher": "Lindqvist",
        "time": "16:00",
        "online": True,
    }
    assert get_offered_slots(driver.send_system(info=nest_in_lesson(teacher="Okafor"))) == [
        {"teacher": "Okafor", "time": "09:00", "online": True}
    ]
    turn = driver.send_system(not_available=nest_in_lesson(time="9am"), info=nest_in_lesson(time="11am"))
    assert get_offered_slots(turn) == [{"teacher": "Okafor", "time": "11:00", "online": True}]


def test_set_narrows_option_list(driver):
    driver.send_system(options={"lesson": [*OPTIONS["lesson"], {"teacher": "Okafor", "time": "9pm"}]})
    assert get_offered_slots(driver.send_user(request=nest_in_lesson(teacher="Okafor"))) == [
        {"time": "09:00"},
        {"time": "21:00"},
    ]


def test_set_reads_bare_hour_as_offered_time(driver):
    driver.send_system(info=nest_in_lesson(time=["8pm", "9pm"]))
    assert driver.send_user(request=nest_in_lesson(time="9")).state == nest_in_lesson(time="21:00")


def test_set_treats_punctuation_as_change(driver):
    driver.send_user(request=nest_in_lesson(teacher="a.okafor"))
    assert driver.send_user(request=nest_in_lesson(teacher="aokafor")).state == nest_in_lesson(teacher="aokafor")


def test_accept_ignores_refusal_of_earlier_edit(driver):
    driver.turn = driver.tracker.edit(nest_in_lesson(pupils=9), driver.send_system(info=nest_in_lesson(pupils="2")))
    assert driver.send_user(accept={"lesson": ["pupils"]}).state == nest_in_lesson(pupils=2)


def test_start_turn_reports_value_that_schema_forbids(driver):
    driver.turn = Turn(state=nest_in_lesson(pupils=9, instrument="tuba", fee="high", online=True))
    turn = driver.send_user()
    assert (turn.state, [refusal.slot for refusal in turn.refused]) == (
        nest_in_lesson(online=True),
        ["pupils", "instrument", "fee"],
    )


def test_unavailable_ends_offer(driver):
    driver.send_system(LIST, options=OPTIONS)
    assert get_offered_slots(driver.send_system(not_available=nest_in_lesson(teacher="Okafor"))) == [
        {"teacher": "Lindqvist", "time": "16:00"}
    ]


def test_decline_keeps_old_value(driver):
    driver.send_user(request=nest_in_lesson(time="7pm"))
    driver.send_system(info=nest_in_lesson(time="19:30"))
    turn = driver.send_user(reject={"lesson": ["time"]})
    assert (turn.state, turn.offers) == (nest_in_lesson(time="19:00"), {})


def test_decline_of_entity_ends_whole_option(driver):
    driver.send_system(info=nest_in_lesson(teacher="Okafor", time="9am"))
    assert driver.send_user(reject={"lesson": ["teacher"]}).offers == {}


@pytest.mark.parametrize("act", ["reject", "withdraw"])
def test_withdraw_clears_slot_and_empty_domain(driver, act):
    driver.send_user(request=nest_in_lesson(time="7pm"))
    turn = driver.send_user(**{act: {"lesson": ["time"]}})
    assert (turn.state, turn.changes[0].rule, turn.changes[0].old) == ({}, "withdrawn", "19:00")


def test_offer_skips_echoes_and_unofferable_slots(driver):
    driver.send_user(request=nest_in_lesson(pupils="2"))
    assert driver.send_system(info=nest_in_lesson(pupils="two", fee="40")).offers == {}
    assert driver.send_user(accept={"lesson": ["fee"]}).state == nest_in_lesson(pupils=2)


@pytest.mark.parametrize("value", [[], None, [None], [""], ["null"]])
def test_set_without_value_deletes_nothing(driver, value):
    driver.send_user(request=nest_in_lesson(teacher="Okafor"))
    turn = driver.send_user(request=nest_in_lesson(teacher=value))
    assert (turn.state, turn.changes, turn.refused) == (nest_in_lesson(teacher="Okafor"), [], [])


def test_ask_is_reported_for_one_turn(driver):
    turn = driver.send_user(ask={"lesson": ["phone number"]})
    assert (turn.state, turn.asked, turn.domains) == ({}, {"lesson": ["phone number"]}, ["lesson"])
    turn = driver.send_user("Nice weather.")
    assert (turn.asked, turn.domains) == ({}, ["lesson"])


def test_dontcare_does_not_fill_required_slot(driver):
    turn = driver.send_user(request=nest_in_lesson(teacher="any", styles="any"))
    assert (turn.state, turn.missing) == (
        nest_in_lesson(teacher="dontcare", styles="dontcare"),
        {"lesson": ["teacher", "date"]},
    )
    assert driver.send_user(add=nest_in_lesson(styles="jazz")).state["lesson"]["styles"] == ["jazz"]


def test_add_remove_and_set_edit_list(driver):
    driver.send_user(request=nest_in_lesson(styles=["jazz", "folk"]))
    assert driver.send_user(
        remove=nest_in_lesson(styles="jazz"), add=nest_in_lesson(styles="baroque")
    ).state == nest_in_lesson(styles=["folk", "baroque"])
    assert driver.send_user(request=nest_in_lesson(styles="jazz")).state == nest_in_lesson(styles=["jazz"])
    driver.send_system(info=nest_in_lesson(styles="folk"))
    assert driver.send_user(accept={"lesson": ["styles"]}).state == nest_in_lesson(styles=["jazz", "folk"])
    assert driver.send_user(remove=nest_in_lesson(styles=["jazz", "folk"])).state == {}


def test_exclude_lasts_until_value_is_requested(driver):
    driver.send_user(request=nest_in_lesson(instrument="cello"))
    driver.send_system(LIST, options=OPTIONS)
    turn = driver.send_user(exclude=nest_in_lesson(instrument="cello", teacher="Okafor"))
    assert (turn.state, turn.excluded) == ({}, nest_in_lesson(instrument=["cello"], teacher=["Okafor"]))
    assert [slots["teacher"] for slots in get_offered_slots(turn)] == ["Lindqvist"]
    assert driver.send_user(request=nest_in_lesson(instrument="cello")).excluded == nest_in_lesson(teacher=["Okafor"])


def test_same_copies_value_of_this_turn(driver):
    turn = driver.send_user(
        request=nest_in_lesson(date="Friday"), refer={"ride": {"date": "lesson.date", "end": "lesson.teacher"}}
    )
    assert turn.state["ride"] == {"date": "2027-03-05"}
    assert "same as lesson.date" in [change.rule for change in turn.changes]


def test_same_swaps_two_slots(driver):
    driver.send_user(request={"ride": {"start": "Mill Lane", "end": "Harbour Square"}})
    turn = driver.send_user(refer={"ride": {"start": "ride.end", "end": "ride.start"}})
    assert turn.state == {"ride": {"start": "Harbour Square", "end": "Mill Lane"}}


@pytest.mark.parametrize(
    ("slot", "good", "bad"), [("pupils", 2, "9"), ("instrument", "cello", "tuba"), ("voucher", "AB1", "1")]
)
def test_set_refuses_invalid_value_and_keeps_old_one(driver, slot, good, bad):
    driver.send_user(request=nest_in_lesson(**{slot: good}))
    turn = driver.send_user(request=nest_in_lesson(**{slot: bad}))
    assert (turn.state, turn.error) == (nest_in_lesson(**{slot: good}), None)
    assert [(refusal.slot, refusal.value) for refusal in turn.refused] == [(slot, bad)]


def test_edit_validates_like_user_value(driver):
    driver.turn = driver.tracker.edit(nest_in_lesson(pupils="two", instrument="tuba"), reason="profile")
    turn = driver.send_user(request=nest_in_lesson(online="yes"))
    assert (turn.turn, turn.state) == (0, nest_in_lesson(pupils=2, online=True))
    assert (turn.changes[0].rule, turn.changes[0].said, turn.refused[0].value) == (
        "set by the application",
        "profile",
        "tuba",
    )
    assert driver.tracker.edit(nest_in_lesson(pupils=None), turn).state == nest_in_lesson(online=True)


def test_turn_size_does_not_grow_with_conversation(driver):
    sizes = []
    for number in range(100, 200):
        driver.send_system(f"Try T{number}.", info=nest_in_lesson(teacher=f"T{number}"))
        sizes.append(len(driver.send_user(exclude={"ride": {"start": f"S{number}"}}).model_dump_json()))
    assert sizes[-1] <= sizes[30] + 5  # digits of the turn's number and checksum


def test_set_refuses_two_values_for_single_slot(driver):
    turn = driver.send_user(request=nest_in_lesson(instrument=["cello", "piano"]))
    assert (turn.state, turn.refused[0].reason) == ({}, "several values for a slot that takes one")


def test_undo_restores_previous_value_or_clears(driver):
    driver.send_user(request=nest_in_lesson(time="7pm", pupils=2))
    driver.send_user(request=nest_in_lesson(time="8pm"))
    driver.send_user()
    turn = driver.send_user(undo={"lesson": ["time", "pupils"]})
    assert (turn.state, turn.changes[0].rule) == (nest_in_lesson(time="19:00"), "undone")


def test_same_reports_empty_source(driver):
    turn = driver.send_user(refer={"ride": {"date": "lesson.date"}})
    assert turn.refused[0].reason == "lesson.date has no value to copy"


def test_uncertain_correction_clears_old_value_until_slot_is_set(driver):
    driver.send_user(request=nest_in_lesson(teacher="Okafor", date="Friday"))
    assert driver.send_user(uncertain=nest_in_lesson(teacher="okafor")).uncertain == []
    turn = driver.send_user(uncertain=nest_in_lesson(teacher="Lind"))
    assert (turn.missing, turn.status) == ({"lesson": ["teacher"]}, {"lesson": "collecting"})
    assert driver.send_user().uncertain == [{"domain": "lesson", "slot": "teacher", "value": "Lind"}]
    assert driver.send_user(request=nest_in_lesson(teacher="Lindqvist")).uncertain == []


def test_update_from_user_rejects_act_without_rule(driver):
    with pytest.raises(InputError, match="no rule handles an unknown act 'double'"):
        driver.send_user(custom={"double": {"lesson": ["pupils"]}})


def test_number_list_keeps_repeated_items():
    driver = ActSequenceDriver({"domains": {"trip": {"slots": {"ages": {"type": "integer", "multiple": True}}}}})
    assert driver.send_user(request={"trip": {"ages": [5, 5, 9]}}).state == {"trip": {"ages": [5, 5, 9]}}
    assert driver.send_user(remove={"trip": {"ages": 5}}).state == {"trip": {"ages": [5, 9]}}


@pytest.mark.parametrize("item", ["8080", Mention(value="8080", said="8080")])
def test_number_list_item_is_no_relative_change(item):
    driver = ActSequenceDriver({"domains": {"host": {"slots": {"ports": {"type": "integer", "multiple": True}}}}})
    driver.send_user(request={"host": {"ports": 443}})
    assert driver.send_user("add 8080", add={"host": {"ports": item}}).state == {"host": {"ports": [443, 8080]}}
    assert driver.send_user("remove 8080", remove={"host": {"ports": item}}).state == {"host": {"ports": [443]}}
