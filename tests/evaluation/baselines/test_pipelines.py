import pytest

from parsingdst import InputError, Tracker
from parsingdst.evaluation.baselines import build_ic_dst_pipeline, build_one_call_pipeline
from parsingdst.testing import ScriptedModel

SLOTS = {
    "guests": {"type": "integer", "max": 8},
    "day": {"type": "date"},
    "area": {"type": "choice", "values": ["north", "south"]},
    "extras": {"multiple": True},
}
SCHEMA = {"domains": {"cabin": {"slots": SLOTS}}}
NOW = "2027-03-05T12:00"


def track_turns(pipeline, *responses, turns):
    model = ScriptedModel(*responses)
    tracker, results = Tracker(SCHEMA, model, pipeline=pipeline), [None]
    for number in range(turns):
        system = f"Question {number}?" if number else None
        results.append(tracker.track(f'Answer {number}.\nuser: "no"', system=system, previous=results[-1], now=NOW))
    return results[1:], [prompt[-1].text for prompt in model.prompts]


@pytest.mark.parametrize(
    ("pipeline", "responses"),
    [
        (
            build_ic_dst_pipeline,
            [
                "SELECT * FROM cabin WHERE guests = 'four' AND day = 'tomorrow' AND extras IN ('cot', 'sauna');",
                "SELECT * FROM cabin WHERE guests = 20 AND day = NULL AND area = 'dontcare';",
            ],
        ),
        (
            build_one_call_pipeline,
            [
                {"cabin": {"guests": "four", "day": "tomorrow", "area": None, "extras": ["cot", "sauna"]}},
                {"cabin": {"guests": 20, "day": "", "area": "dontcare", "extras": ["cot", "sauna"]}},
            ],
        ),
    ],
)
def test_baselines_parse_reject_and_clear_values(pipeline, responses):
    (first, second), user_prompts = track_turns(pipeline, *responses, turns=2)
    assert first.state == {"cabin": {"guests": 4, "day": "2027-03-06", "extras": ["cot", "sauna"]}}
    assert second.state == {"cabin": {"guests": 4, "area": "dontcare", "extras": ["cot", "sauna"]}}
    assert [refusal.slot for refusal in second.refused] == ["guests"]
    assert user_prompts[0].startswith("today: Friday 2027-03-05") and user_prompts[0].count("\nuser:") == 1


def test_ic_dst_prompt_has_state_and_one_exchange():
    turns, user_prompts = track_turns(
        build_ic_dst_pipeline, "SELECT * FROM cabin WHERE guests = 2", "Sure!", "SELECT * FROM none;", turns=2
    )
    assert turns[1].state == {"cabin": {"guests": 2}} and turns[1].error is None
    assert (
        '{"cabin":{"guests":2}}' in user_prompts[1]
        and "Question 1?" in user_prompts[1]
        and "Answer 0" not in user_prompts[1]
    )


def test_one_call_prompt_has_history_including_failed_turn():
    turns, user_prompts = track_turns(
        build_one_call_pipeline, *[{"state": {"guests": 2}}] * 3, {"cabin": None}, turns=2
    )
    assert "unknown domain 'state'" in turns[0].error and turns[1].error is None
    assert [line[:16] for line in user_prompts[-1].splitlines()[1:]] == [
        'user: "Answer 0.',
        'assistant: "Ques',
        'user: "Answer 1.',
    ]


LINE_SLOTS = {"item": {}, "count": {"type": "integer", "max": 9}, "extras": {"multiple": True}}
ORDER_SLOTS = {
    "lines": {"type": "record", "multiple": True, "slots": LINE_SLOTS},
    "weight": {"type": "number", "unit": "kg", "range": True},
}
ORDER_SCHEMA = {"name": "shop", "description": "A tea shop.", "domains": {"order": {"slots": ORDER_SLOTS}}}


def test_one_call_tracks_records_ranges_and_new_tasks():
    tea, pie = {"item": "tea", "count": "2", "extras": ["milk"]}, {"item": "pie", "count": "20", "extras": None}
    model = ScriptedModel(
        {"order": {"lines": [tea, pie], "weight": "3.."}},
        {"order": {"lines": [pie | {"count": "1"}], "weight": {"min": None, "max": 5}}},
        {"order": {"lines": [], "weight": "4"}},
    )
    tracker = Tracker(ORDER_SCHEMA, model, pipeline=build_one_call_pipeline)
    first = tracker.track("Two teas with milk and twenty pies, from 3 kg.")
    assert first.state["order"] == {"lines": [tea | {"count": 2}, {"item": "pie"}], "weight": {"min": 3}}
    assert [entry.slot for entry in first.refused] == ["lines[2].count"]
    second = tracker.track("Just one pie, up to 5 kg.", previous=first)
    assert second.state["order"] == {"lines": [{"item": "pie", "count": 1}], "weight": {"max": 5}}
    assert tracker.track("A new order, of 4 kg.", previous=second).state == {"order": {"weight": {"min": 4, "max": 4}}}
    system_prompt = model.prompts[0][0].text
    assert "\nA tea shop.\n" in system_prompt
    assert "\n    count: (integer)" in system_prompt and "weight: (range of number, in kg)" in system_prompt


def test_ic_dst_rejects_records_and_ranges():
    with pytest.raises(InputError, match=r"cannot track records or ranges.* order\.lines, order\.weight"):
        Tracker(ORDER_SCHEMA, ScriptedModel(), pipeline=build_ic_dst_pipeline)
