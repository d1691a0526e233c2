from itertools import islice
from random import Random

import pytest

from parsingdst import Schema
from parsingdst.dialogue.readers import Dialogue, Exchange
from parsingdst.training.sources.corpora import Corpus
from parsingdst.training.sources.multiwoz import iter_multiwoz_examples
from parsingdst.training.sources.multiwoz_labels import correct_labels
from parsingdst.training.sources.sgd import iter_sgd_examples
from tests.training.annotated_samples import get_span_text

SOURCES = {
    "sgd": (iter_sgd_examples, {"set", "ask", "take", "confirm", "done"}),
    "multiwoz": (iter_multiwoz_examples, {"set", "take"}),
    "corpora": (lambda directory, random: Corpus(directory, "nlupp").iter_examples(random), {"set"}),
}


@pytest.mark.parametrize("name", SOURCES)
def test_iter_examples_yields_labels_of_the_shown_slots(data, name):
    iter_examples, expected_acts = SOURCES[name]
    labels = [
        (example, label) for example in islice(iter_examples(data / name, Random(0)), 200) for label in example.labels
    ]
    assert {label.act for _, label in labels} >= expected_acts
    assert sum(bool(get_span_text(example, label)) for example, label in labels) > 30
    assert all(label.slot in ("", *example.domains[label.domain].slots) for example, label in labels)


def test_correct_labels_moves_late_labels_and_adds_missing_ones():
    exchanges = (
        Exchange("a hotel in the north with parking", gold={}),
        Exchange("it does not matter .", "what price range ?", gold={"hotel": {"area": "north"}}),
    )
    first, second = correct_labels(Dialogue("d", exchanges), Schema.load("multiwoz"), {}).exchanges
    assert first.gold == {"hotel": {"area": "north", "parking": "yes"}}
    assert second.gold == {"hotel": first.gold["hotel"] | {"pricerange": "dontcare"}}
