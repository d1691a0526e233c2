import pytest

from parsingdst import InputError, Schema
from parsingdst.parsers.base import Utterance
from parsingdst.parsers.embedded.domain_selection import MAX_DOMAIN_SLOTS, DomainSelector

DOMAIN_NAMES = ("kayak", "violin", "passport", "mortgage", "tattoo", "telescope", "wedding", "laptop", "skiing")


@pytest.mark.parametrize(
    ("text", "domain"), [("I need a new visa and passport photo", "passport"), ("My computer broke", "laptop")]
)
def test_select_domains_keeps_the_active_domain_and_adds_a_similar_one(text, domain):
    slots = {name: {} for name in ("date", "time", "customer", "price", "city", "notes")}
    names = [*(f"form_{number}" for number in range(40)), *DOMAIN_NAMES]
    selector = DomainSelector(Schema.from_dict({"domains": {name: {"slots": slots} for name in names}}))
    selected = selector.select_domains(Utterance("user", text, domains=["form_7"]), text)
    assert {domain, "form_7"} <= selected.keys()
    assert len(selected) <= 5


def test_domain_selector_rejects_a_domain_with_too_many_slots():
    slots = {f"s{number}": {} for number in range(MAX_DOMAIN_SLOTS + 1)}
    with pytest.raises(InputError, match="huge: the embedded parser reads at most 200 slots a domain, got 201"):
        DomainSelector(Schema.from_dict({"domains": {"huge": {"slots": slots}}}))


@pytest.mark.parametrize(("speaker", "domain_count"), [("user", 5), ("system", 2)])
def test_select_domains_selects_fewer_domains_for_the_assistant(speaker, domain_count):
    text = "Do you need a train too?"
    selected = DomainSelector(Schema.load("multiwoz")).select_domains(Utterance(speaker, text, domains=["hotel"]), text)
    assert {"hotel", "train"} <= selected.keys()
    assert len(selected) == domain_count
