from random import Random

from parsingdst.training.synthetic import booleans
from tests.training.annotated_samples import replay_markup

EXAMPLES = replay_markup("U: [3|boat.people] people").examples


def test_generate_example_labels_an_answer_by_the_meaning_of_the_slot(tmp_path, monkeypatch):
    table_path = tmp_path / "booleans.txt"
    table_path.write_text("".join(f"hot{n} | cold{n} | Hot{n}? | Cold{n}? | it boils | it freezes\n" for n in range(3)))
    monkeypatch.setattr(booleans, "_TABLE_PATH", table_path)
    generator, random = booleans.BooleanExampleGenerator(EXAMPLES), Random(0)
    combinations = set()
    for example in (generator.generate_example(random) for _ in range(1000)):
        if example.utterance.text in ("yes", "no"):
            [label] = example.labels
            is_direct = label.slot in example.utterance.system.lower()
            combinations.add((is_direct, example.utterance.text, label.act))
    assert combinations == {(True, "yes", "yes"), (True, "no", "no"), (False, "yes", "no"), (False, "no", "yes")}


def test_generate_example_adds_each_labelled_slot_to_the_schema():
    generator, random = booleans.BooleanExampleGenerator(EXAMPLES), Random(0)
    for example in (generator.generate_example(random) for _ in range(300)):
        assert all(label.slot in example.domains[label.domain].slots for label in example.labels)
