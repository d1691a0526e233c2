import unicodedata

import pytest

from tests.dialogue.slot_types.helpers import REFUSED, assert_refused, assert_values, parse_message


def test_text_keeps_articles_and_titles():
    names = [
        "The Hague",
        "the Hague",
        "Dr Pepper",
        "Mr Kipling",
        "Miss Saigon",
        "Zoë 🎻",
        "MS 1234",
        "doctor visit",
        "Null",
    ]
    assert_values("text", {name: name for name in names}, slot_name="item")


def test_text_drops_a_title_that_the_slot_implies():
    assert_values("text", {"Dr. Okafor": "Okafor", "doctor Lee": "Lee", "Drummond": "Drummond"}, slot_name="doctor")
    assert_values("text", {"Mrs Helen Pappas": "Helen Pappas", "Mrs Pappas": "Mrs Pappas"}, slot_name="guest_name")
    assert_values("text", {"Miss Selfridge Ltd": "Miss Selfridge Ltd"}, slot_name="recipient")
    assert_values("text", {"Dr Pepper": "Dr Pepper"}, description="the drink that the customer wants")


def test_text_composes_accents():
    decomposed = unicodedata.normalize("NFD", "José Álvarez")
    assert parse_message("text", decomposed) == "José Álvarez"
    assert parse_message("text", decomposed.lower(), catalog=["José Álvarez"]) == "José Álvarez"


def test_text_matches_a_catalog_entry_with_one_typo():
    catalog = ["The Cambridge Belfry", "Golden Curry"]
    expected = {"cambridge belfy": catalog[0], "goldden curry": catalog[1], "Elm Lodge": "Elm Lodge"}
    assert_values("text", expected, catalog=catalog, description="name of the restaurant")


@pytest.mark.parametrize("options", [{}, {"slot_name": "recipient"}, {"description": "owner of the hotel"}])
@pytest.mark.parametrize("transform_case", [str, str.lower])
def test_text_does_not_match_another_person(options, transform_case):
    catalog = ["Michael Smith", "Ann Johnson", "Christine Lee", "Daniel Ortiz", "Brian Cole", "Sam Williams"]
    names = ["Michaela Smith", "Ann Johnston", "Christina Lee", "Daniela Ortiz", "Bryan Cole", "Sam William"]
    assert_values("text", {name: name for name in map(transform_case, names)}, catalog=catalog, **options)
    assert_refused("choice", map(transform_case, names), values=catalog, **options)


def test_text_is_respelled_only_to_fit_its_pattern():
    digits = {"five five five zero one four two": "5550142", "07700 900 315": "07700900315", "12.50123": REFUSED}
    assert_values("text", digits, pattern=r"\d{6,12}")
    assert_values(
        "text", {"ab 123": "AB123", "A B one two three": "AB123", "ABC123": REFUSED}, pattern="[A-Z]{2}[0-9]{3}"
    )


def test_choice_takes_the_schemas_spelling():
    expected = {
        "CENTER": "centre",
        "downtown": "centre",
        "olive": "Olives",
        "an x ray": "x-ray",
        "C#": "C#",
        "four": "4",
    }
    assert_values(
        "choice", expected, values=["centre", "Olives", "x-ray", "C++", "C#", "4"], aliases={"centre": "downtown"}
    )


def test_choice_refuses_a_neighboring_value():
    values = ["expensive", "large", "north", "terminal 4", "symmetric", "Vitamin D", "Iceland", "2", "new"]
    refused = [
        "inexpensive",
        "extra large",
        "south",
        "terminal 5",
        "asymmetric",
        "Vitamin C",
        "Ireland",
        "2 more",
        "not large",
    ]
    assert_refused("choice", refused, values=values)


def test_boolean_reads_words_and_numbered_menus():
    assert_values("boolean", {"Yes": True, "false": False, "no thanks": False, "maybe": REFUSED, "2": REFUSED})
    assert_values("boolean", {"1": False, "2": True}, system_text="Reminders? (1) No (2) Yes")


def test_email_is_lower_case_and_may_be_dictated():
    assert_values("email", {
        "Jo.Lee+tag@Example.COM": "jo.lee+tag@example.com", "<jo@example.co.uk>.": "jo@example.co.uk",
        "t dot ruiz at example dot com": "t.ruiz@example.com",
        "j o underscore lee at example.org": "jo_lee@example.org",
        "jo (at) example (dot) com": "jo@example.com", "sam ninety one at example dot com": "sam91@example.com",
        "o'neil@example.ie": "o'neil@example.ie", "dot at example dot com": "dot@example.com",
    })  # fmt: skip
    assert_refused("email", [
        "jo@example", "jo lee at example dot com", "jo@example.com or al@example.com", "jo..lee@example.com", "jo",
        "jo@example,com", "@example.com", "use 1jo@example.com", "jo@@example.com",
    ])  # fmt: skip


def test_phone_is_digits_and_may_be_dictated():
    assert_values("phone", {
        "(773) 555-0164": "7735550164", "+44 (0)20 7946 0018": "+442079460018", "It's 07700 900 315.": "07700900315",
        "five five five zero one four two": "5550142",
        "oh seven seven double oh nine double oh three one five": "07700900315",
        "plus one eight hundred five five five oh one twenty three": "+18005550123", "555\u20110142": "5550142",
        "triple five oh one forty two": "5550142", "oh [seven double five one four] two": "0755142",
    })  # fmt: skip
    assert_refused(
        "phone", ["12345", "555-0142 ext 12", "555-0142 or 555-0143", "ends in 0142", "1" * 16, "555-0142, 555-0143"]
    )


def test_text_drops_the_article_of_the_sentence_from_a_venue():
    expected = {"book [the Elm Lodge]": "Elm Lodge", "[The Elm Lodge] has rooms": "Elm Lodge", "The Ritz": "The Ritz"}
    assert_values("text", expected | {"book [The Old Mill]": "The Old Mill"}, description="name of the hotel")


def test_text_matches_the_one_catalog_entry_with_another_generic_noun():
    catalog = ["Bloomsbury Restaurant", "Meze Bar", "Stansted Airport", "Acorn Guest House", "Cambridge", "Dunbar"]
    catalog += ["London Airport", "London Bridge", "Michael Smith"]
    expected = {
        "the bloomsbury": catalog[0],
        "meze bar restaurant": catalog[1],
        "stansted": catalog[2],
        "acorn": catalog[3],
    }
    unchanged = ["London", "Cambridge Airport", "Bloomsbury Hotel", "Michael", "Dun"]
    assert_values("text", expected | {text: text for text in unchanged}, catalog=catalog, topic="restaurant")
