import pytest

from parsingdst.parsers.base import Utterance


@pytest.mark.parametrize(
    ("text", "fragment", "slot", "expected"),
    [
        ("call +1 (415) 555-0199 please", "555", "phone", "+1 (415) 555-0199"),
        ("it's (020) 7946 0958.", "7946", "phone", "(020) 7946 0958"),
        ("mail jo.o'neil+x@mail.co.uk, thanks", "jo.o'neil+x@mail", "email", "jo.o'neil+x@mail.co.uk"),
        ("order SH-4471/B please", "4471", "code", "SH-4471/B"),
        ("ring 0412 883 907", "ring 0412", "phone", "0412 883 907"),
        ("by a Fenella Marsh", "a Fenella Marsh", "host", "Fenella Marsh"),
        ("an hour and 20 minutes", "20 minutes", "guests", "an hour and 20 minutes"),
        ("two hundred and five of us", "two hundred", "guests", "two hundred and five"),
        ("March twenty first", "March twenty", "day", "March twenty first"),
        ("um, one thirty eight dollars", "thirty eight", "guests", "one thirty eight"),
        ("at 7:30pm then", "7:30pm", "time", "7:30pm"),
        ("ask for Jose\u0301 please", "Jose", "host", "Jose\u0301"),
    ],
)
def test_find_spans_does_not_cut_an_identifier(decode_scripted, text, fragment, slot, expected):
    [prediction] = decode_scripted(Utterance("user", text), {fragment: slot}).predictions
    assert prediction.value == expected


def test_find_spans_leaves_an_adjacent_number_to_its_own_slot(decode_scripted):
    decoded = decode_scripted(Utterance("user", "555 0199 4 guests"), {"555 0199": "phone", "4": "guests"})
    assert [prediction.value for prediction in decoded.predictions] == ["555 0199", "4"]
