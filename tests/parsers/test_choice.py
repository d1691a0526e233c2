import pytest

from parsingdst import InputError, ModelChoice, Tracker
from parsingdst.parsers.chat.default import DefaultParser
from parsingdst.testing import ScriptedModel, acts
from tests.lesson_schema import SCHEMA


@pytest.mark.parametrize("model", [None, "embedded"])
def test_model_choice_selects_embedded_parser(model):
    assert ModelChoice(model).is_embedded
    assert ModelChoice(model).create_parser(SCHEMA).name == "embedded"


def test_model_choice_wraps_each_client_of_parser_factory():
    def build_parser(schema, create_client):
        create_client("provider:small")
        return DefaultParser(schema, create_client(ScriptedModel(acts("set lesson.pupils 2"))))

    model_names = []
    choice = ModelChoice(build_parser, wrap_client=lambda client: model_names.append(client.model_name) or client)
    assert Tracker(SCHEMA, choice).track("Two.").state == {"lesson": {"pupils": 2}}
    assert model_names == ["provider:small", "ScriptedModel"]


def test_model_choice_refuses_factory_that_returns_no_parser():
    with pytest.raises(InputError, match="must return a Parser, got NoneType"):
        ModelChoice(lambda schema, create_client: None).create_parser(SCHEMA)


def test_model_choice_repr_omits_api_key():
    assert "secret" not in repr(ModelChoice("name", api_key="secret"))
