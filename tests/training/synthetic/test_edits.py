from dataclasses import replace
from random import Random

from parsingdst import Schema
from parsingdst.training.annotated.replay import replay_dialogue
from parsingdst.training.annotated.syntax import parse_dialogue
from parsingdst.training.synthetic.edits import EditDialogueGenerator
from tests.training.annotated_samples import get_span_text, replay_markup

EXAMPLES = replay_markup("""
U: [Otter|model] at [9am|start] for [Ann|lead_name], [20|price:min] to [50|price:max]
A: Lunch?
U: [2|items.1.count] [soup|items.1.dish] for [2|lunch.people]
""").examples


def generate_examples(examples, seed, dialogue_count):
    generator, random = EditDialogueGenerator(examples), Random(seed)
    return [example for _ in range(dialogue_count) for example in generator.generate_examples(random)]


def test_generate_examples_is_seeded():
    assert generate_examples(EXAMPLES, 1, 3) == generate_examples(EXAMPLES, 1, 3) != generate_examples(EXAMPLES, 2, 3)


def test_generate_examples_covers_the_structured_acts_and_leaves_no_markup():
    examples = generate_examples(EXAMPLES, 0, 200)
    labels = [label for example in examples for label in example.labels]
    assert {label.act for label in labels} >= {"undo", "withdraw", "reset", "reopen", "confirm", "deny", "done"}
    assert {label.bound or label.direction for label in labels} >= {"min", "max", "up", "down"}
    for example in examples:
        assert set(example.utterance.text).isdisjoint("[]{}|$")
        assert all(get_span_text(example, label).strip() for label in example.labels if label.span)


def test_generate_examples_ignores_values_that_contain_markup():
    [example] = replay_markup("U: [a-b|model]").examples
    assert generate_examples([replace(example, utterance=replace(example.utterance, text="a|b"))], 0, 5) == []


def test_generate_examples_identifies_a_record_by_a_single_valued_field():
    fields = {"tasks": {"multiple": True}, "room": {}}
    schema = Schema.from_dict(
        {"domains": {"clean": {"slots": {"jobs": {"type": "record", "multiple": True, "slots": fields}}}}}
    )
    markup = "U: [dust|+jobs.1.tasks] and [mop|+jobs.1.tasks] the [hall|jobs.1.room]"
    examples = replay_dialogue(parse_dialogue(markup, schema), schema, tasks_known=True).examples
    assert any(label.act == "negate" for example in generate_examples(examples, 0, 60) for label in example.labels)
