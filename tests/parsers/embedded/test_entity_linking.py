import pytest

from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.entity_linking import expand_name


@pytest.mark.parametrize(("span", "expected"), [("Hale's", "Ann Hale"), ("Ann", "Ann Hale"), ("Ann Lee", "Ann Lee")])
def test_expand_name_restores_the_stored_name(visit_schema, make_prediction, span, expected):
    utterance = Utterance("system", span, state={"visit": {"host": "Ann Hale"}})
    assert expand_name(make_prediction("host", span), utterance, visit_schema).value == expected
