import json

import pytest

from parsingdst import InputError
from parsingdst.evaluation.predictions import read_predictions
from parsingdst.evaluation.protocols import PaperProtocol
from parsingdst.evaluation.scores import score

ONTOLOGY = {
    "hotel-name": ["elm guest house", "oak", "the kings inn"],
    "hotel-type": ["hotel", "guest house"],
    "hotel-area": ["centre"],
    "hotel-pricerange": ["cheap"],
    "hotel-parking": ["yes"],
    "hotel-book people": ["2"],
    "restaurant-book time": [],
    "restaurant-food": ["portugese"],
    "train-leaveat": ["09:05"],
    "train-destination": ["stansted airport"],
}


@pytest.mark.parametrize(
    ("name", "predicted", "expected"),
    [
        ("hotel.name", "The Elm", "elm guest house"),
        ("hotel.name", "elm guesthouse", "elm guest house"),
        ("hotel.name", "oak hotel", "oak"),
        ("hotel.name", "King's Inn", "the kings inn"),
        ("hotel.name", "pine lodge", None),
        ("hotel.type", "guesthouse", "guest house"),
        ("hotel.type", "the hotel", None),
        ("hotel.type", "guest house hotel", None),
        ("hotel.area", "center", "centre"),
        ("hotel.pricerange", "affordable", "cheap"),
        ("hotel.parking", "free", "yes"),
        ("hotel.parking", True, "yes"),
        ("hotel.parking", "valet", None),
        ("hotel.people", 2, "2"),
        ("hotel.book_people", 2, None),
        ("hotel.unknown", "yes", None),
        ("restaurant.time", "after 9:05 pm", "09:05"),
        ("restaurant.time", "noon|dusk", "noon"),
        ("restaurant.time", "special", None),
        ("restaurant.food", "portuguese", "portugese"),
        ("train.leaveat", "9:05", "09:05"),
        ("train.leaveat", "9:06", None),
        ("train.destination", "stantsted", "stansted airport"),
    ],
)
def test_paper_protocol_maps_or_drops_prediction(name, predicted, expected):
    key = tuple(name.split("."))
    assert PaperProtocol(ONTOLOGY).normalize_prediction({key: predicted}).get(key) == expected


def test_paper_protocol_accepts_spelling_of_original_archives():
    key, protocol = ("hotel", "type"), PaperProtocol({"hotel-semi-type": ["guesthouse"]})
    assert protocol.normalize_prediction({key: "guest house"})[key] in protocol.normalize_gold({key: "guesthouse"})[key]


def test_paper_protocol_ignores_spelling_of_ontology_keys(data):
    predictions = read_predictions(data / "multiwoz/scored-runs/a.json")
    ontology = json.loads((data / "multiwoz/2.4/ontology.json").read_text())

    def compute_jga(rename):
        protocol = PaperProtocol({rename(name): values for name, values in ontology.items()})
        return score(predictions, protocol).as_json()["jga"]

    expected = compute_jga(str)
    assert expected > 0.3
    assert compute_jga(lambda name: name.replace("leaveat", "leaveAt").replace("arriveby", "arriveBy")) == expected
    assert compute_jga(lambda name: name.replace("-", "-semi-").replace("semi-book ", "book-")) == expected
    assert compute_jga(lambda name: name.replace("pricerange", "price range").replace("book ", "book")) == expected
    with pytest.raises(InputError, match=r"no entry for these scored slots: train-leaveat$"):
        compute_jga(lambda name: name.replace("train-leaveat", "train-departs"))


def test_evaluate_rejects_incomplete_ontology_before_any_call(case, server):
    (path := case.directory / "ontology.json").write_text(json.dumps({"pitch-nights": ["1"], "pitch-from": []}))
    arguments = "--protocol", "paper", "--ontology", path
    assert "canoe-notes, canoe-seats" in case.evaluate(*arguments).err and not server.requests
    assert case.evaluate(*arguments, "--domains", "pitch").status == 0
