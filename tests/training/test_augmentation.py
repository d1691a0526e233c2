from random import Random

import pytest

from parsingdst.dialogue.state import SlotPath
from parsingdst.training.augmentation import Augmenter
from tests.training.annotated_samples import SCHEMA, get_span_text, replay_markup

EXAMPLES = replay_markup("""
U: Hello, [Maria Lopez|lead_name] here, <[34|price:max]> at most, with a guide {yes guide}
A: The [Otter|model] is free. Lunch? {ask items.1.dish}
U: yes, <[2|items.1.count]> [soups|items.1.dish=soup] {accept} {same lunch.people boat.people}
A: Noted.
U: is there somewhere to change
""").examples


@pytest.fixture(scope="module")
def variations():
    augmenter, random = Augmenter(EXAMPLES), Random(0)
    return [augmenter.augment_example(example, random) for example in EXAMPLES * 150]


def test_augment_example_is_seeded():
    first, second, third = (
        [Augmenter(EXAMPLES).augment_example(example, random) for example in EXAMPLES]
        for random in map(Random, (1, 1, 2))
    )
    assert first == second != third


def test_augment_example_moves_spans_with_the_text(variations):
    spans = [(example, label) for example in variations for label in example.labels if label.bound]
    assert len({get_span_text(example, label) for example, label in spans}) > 10
    for example, label in spans:
        assert f"<{get_span_text(example, label)}>" in example.utterance.text


def test_augment_example_renames_slots_in_labels_and_context(variations):
    for example in variations:
        utterance = example.utterance
        keys = [(label.domain, label.slot) for label in example.labels]
        keys += [tuple(label.value.split(".")) for label in example.labels if label.act == "refer"]
        keys += [
            (domain, name)
            for names in (utterance.state, utterance.ask_for)
            for domain in names
            for name in names[domain]
        ]
        keys += [(domain, name) for domain, options in utterance.offers.items() for name in options[0].slots]
        assert all(SlotPath.parse(domain, name).slot in example.domains[domain].slots for domain, name in keys)
    assert any("leadName" in example.domains["boat"].slots for example in variations)


def test_augment_example_inverts_the_label_of_a_negated_boolean_slot(variations):
    labels = {
        (label.slot, label.act) for example in variations for label in example.labels if label.act in ("yes", "no")
    }
    assert {act for _, act in labels} == {"yes", "no"}
    for name, act in labels:
        assert (act == "no") == any(word in name for word in ("no", "without", "skip"))


def test_augment_example_keeps_the_schema_on_request():
    augmenter, random = Augmenter(EXAMPLES, vary_schema=False), Random(0)
    assert all(augmenter.augment_example(example, random).domains == SCHEMA.domains for example in EXAMPLES * 20)


def test_augment_example_inverts_the_label_with_a_plain_answer():
    *_, example = replay_markup("A: Going alone? {ask guide}\nU: Yes, we know the lake {no guide}").examples
    augmenter, random = Augmenter([example], vary_schema=False), Random(0)
    variations = [augmenter.augment_example(example, random) for _ in range(50)]
    assert {(item.utterance.text[0].lower(), item.labels[0].act) for item in variations} == {("y", "no"), ("n", "yes")}
