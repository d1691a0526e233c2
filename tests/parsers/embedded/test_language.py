import pytest

from parsingdst import Schema
from parsingdst.errors import UnreadableTextError
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.language import LanguageChecker

CHECKER = LanguageChecker(
    Schema.from_dict({"domains": {"order": {"slots": {"dish": {"type": "choice", "values": ["quattro formaggi"]}}}}})
)


@pytest.mark.parametrize(
    "text",
    [
        "para 3 personas",
        "a las 7",
        "Je cherche un hôtel pour 3 personnes",
        "Ein Tisch für 4 um 19 Uhr",
        "pokój dla 2 osób",
        "Haluaisin varata pöydän kahdelle hengelle",
        "Номер на двоих",
        "3人です",
    ],
)
def test_require_english_rejects_other_languages(text):
    with pytest.raises(UnreadableTextError, match="not in English"):
        CHECKER.require_english(Utterance("user", text))


@pytest.mark.parametrize(
    "text",
    [
        "quattro formaggi",
        "Juan de la Cruz",
        "wojciech szczepanski",
        "12 Rue des Trois Frères",
        "two pain au chocolat, por favor",
        "my name is 田中",
        "para.dos@correo.es",
        "mon thru thurs",
        "👍",
    ],
)
def test_require_english_accepts_names_and_values_from_other_languages(text):
    assert CHECKER.require_english(Utterance("user", text)) is None
