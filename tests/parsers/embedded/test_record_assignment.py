from parsingdst.parsers.base import Utterance


def test_assign_records_starts_a_record_when_a_field_repeats(decode_scripted):
    spans = {"2": "items[1].count", "soups": "items[1].dish", "3": "items[1].count", "pies": "items[2].dish"}
    predictions = decode_scripted(Utterance("user", "2 soups and 3 pies"), spans).predictions
    assert {prediction.position.slot: prediction.value for prediction in predictions} == {
        "items[1].count": "2",
        "items[1].dish": "soups",
        "items[2].count": "3",
        "items[2].dish": "pies",
    }


def test_assign_records_keeps_the_assistants_alternatives_in_one_record(decode_scripted):
    spans = {"soup": "items[1].dish", "pie": "items[1].dish"}
    predictions = decode_scripted(Utterance("system", "Would you like soup, or pie?"), spans).predictions
    assert [prediction.position.slot for prediction in predictions] == ["items[1].dish"] * 2
